/* The grammar of a SELECT and its clauses. */
#include "ext/parse/syntax.h"

bool parser_at_select(const struct parser *parser) {
  struct token token = parser->token;
  if (token_is(token, "WITH")) /* also a legal name */
    return token_is_name(token_after(token));
  return token_is(token, "SELECT") || token_is(token, "VALUES");
}

OUT_OF_LINE struct syntax_keys parse_keys(struct parser *parser, const char *clause) {
  struct syntax_keys keys = {0};
  if (!parser_accept(parser, clause))
    return keys;
  parser_expect(parser, "BY");
  do {
    struct syntax_key key = {.expr = parse_expression(parser)};
    if (strcmp(clause, "ORDER") == 0) {
      key.descending = !parser_accept(parser, "ASC") && parser_accept(parser, "DESC");
      key.nulls_last = key.descending;
      if (parser_accept(parser, "NULLS")) {
        key.nulls_last = parser_accept(parser, "LAST");
        if (!key.nulls_last)
          parser_expect(parser, "FIRST");
      }
    }
    APPEND(parser->work, keys.items, keys.count, key);
    workspace_limit(parser->work, keys.count, LIMIT_KEYS, "keys in a clause");
  } while (parser_accept(parser, ","));
  return keys;
}

/* `unbounded` is the direction that may follow UNBOUNDED. */
static enum frame_bound parse_bound(struct parser *parser, const char *unbounded,
                                    const struct syntax **offset) {
  if (parser_accept(parser, "UNBOUNDED")) {
    parser_expect(parser, unbounded);
    return BOUND_UNBOUNDED;
  }
  if (parser_accept(parser, "CURRENT")) {
    parser_expect(parser, "ROW");
    return BOUND_CURRENT;
  }
  *offset = parse_expression(parser);
  if (parser_accept(parser, "FOLLOWING"))
    return BOUND_FOLLOWING;
  parser_expect(parser, "PRECEDING");
  return BOUND_PRECEDING;
}

static bool is_frame_unit(struct token token) {
  return token_is(token, "ROWS") || token_is(token, "RANGE") || token_is(token, "GROUPS");
}

static void parse_frame(struct parser *parser, struct syntax_window *window) {
  struct token unit = parser_take(parser);
  window->framed = true;
  window->unit = token_is(unit, "ROWS")    ? UNIT_ROWS
                 : token_is(unit, "RANGE") ? UNIT_RANGE
                                           : UNIT_GROUPS;
  bool between = parser_accept(parser, "BETWEEN");
  window->start = parse_bound(parser, "PRECEDING", &window->start_offset);
  if (between) {
    parser_expect(parser, "AND");
    window->end = parse_bound(parser, "FOLLOWING", &window->end_offset);
  }
  if (!parser_accept(parser, "EXCLUDE"))
    return;
  if (parser_accept(parser, "NO")) {
    parser_expect(parser, "OTHERS");
    window->exclusion = EXCLUDE_NO_OTHERS;
  } else if (parser_accept(parser, "CURRENT")) {
    parser_expect(parser, "ROW");
    window->exclusion = EXCLUDE_CURRENT_ROW;
  } else if (parser_accept(parser, "GROUP")) {
    window->exclusion = EXCLUDE_GROUP;
  } else {
    parser_expect(parser, "TIES");
    window->exclusion = EXCLUDE_TIES;
  }
}

struct syntax_window parse_window(struct parser *parser) {
  struct syntax_window window = {
      .unit = UNIT_RANGE, .start = BOUND_UNBOUNDED, .end = BOUND_CURRENT};
  parser_expect(parser, "(");
  struct token token = parser->token;
  if (token_is_name(token) && !token_is(token, "PARTITION") && !is_frame_unit(token))
    window.base = parser_name(parser);
  window.partition = parse_keys(parser, "PARTITION");
  window.order = parse_keys(parser, "ORDER");
  if (is_frame_unit(parser->token))
    parse_frame(parser, &window);
  parser_expect(parser, ")");
  return window;
}

OUT_OF_LINE static void parse_window_clause(struct parser *parser, struct syntax_select *select) {
  do {
    const char *name = parser_name(parser);
    parser_expect(parser, "AS");
    struct syntax_window window = parse_window(parser);
    window.name = name;
    APPEND(parser->work, select->windows, select->window_count, window);
    workspace_limit(parser->work, select->window_count, LIMIT_WINDOWS, "named windows");
  } while (parser_accept(parser, ","));
}

const char *parse_alias(struct parser *parser) {
  return parser_accept(parser, "AS") || token_is_bare_name(parser->token) ? parser_name(parser)
                                                                          : NULL;
}

static struct syntax_result parse_result(struct parser *parser) {
  struct syntax_result result = {.start = parser->token.start};
  struct token next = token_after(parser->token);
  if (token_is(next, ".") && token_is(token_after(next), "*")) {
    result.star_table = parser_name(parser);
    parser_take(parser);
  }
  if (parser_accept(parser, "*"))
    return result;
  result.expr = parse_expression(parser);
  result.end = parser->token.start;
  result.alias = parse_alias(parser);
  return result;
}

void parser_nest(struct parser *parser) {
  workspace_limit(parser->work, ++parser->nesting, LIMIT_NESTING, "nested SELECTs");
}

OUT_OF_LINE static void parse_limit(struct parser *parser, struct syntax_select *select) {
  select->limit = parse_expression(parser);
  if (parser_accept(parser, "OFFSET")) {
    select->offset = parse_expression(parser);
  } else if (parser_accept(parser, ",")) {
    select->offset = select->limit;
    select->limit = parse_expression(parser);
  }
}

OUT_OF_LINE static void parse_results(struct parser *parser, struct syntax_select *select) {
  select->distinct = !parser_accept(parser, "ALL") && parser_accept(parser, "DISTINCT");
  parser->windowed = false;
  do
    APPEND(parser->work, select->results, select->result_count, parse_result(parser));
  while (parser_accept(parser, ","));
  select->windowed = parser->windowed;
}

/* One arm of a compound: all but WITH, ORDER BY and LIMIT. */
static struct syntax_select *parse_core(struct parser *parser) {
  struct syntax_select *select = workspace_allocate(parser->work, 1, sizeof *select);
  workspace_limit(parser->work, ++parser->select_count, LIMIT_SELECTS, "SELECTs");
  if (parser_accept(parser, "VALUES")) {
    select->values = parse_rows(parser);
    select->after_with = parser->had_with;
    return select;
  }
  parser_expect(parser, "SELECT");
  parse_results(parser, select);
  if (parser_accept(parser, "FROM"))
    select->from = parse_from(parser);
  if (parser_accept(parser, "WHERE"))
    select->where = parse_expression(parser);
  select->group = parse_keys(parser, "GROUP");
  if (parser_accept(parser, "HAVING"))
    select->having = parse_expression(parser);
  if (parser_accept(parser, "WINDOW"))
    parse_window_clause(parser, select);
  return select;
}

static bool parse_operator(struct parser *parser, enum compound_operator *op) {
  if (parser_accept(parser, "UNION"))
    *op = parser_accept(parser, "ALL") ? COMPOUND_UNION_ALL : COMPOUND_UNION;
  else if (parser_accept(parser, "INTERSECT"))
    *op = COMPOUND_INTERSECT;
  else if (parser_accept(parser, "EXCEPT"))
    *op = COMPOUND_EXCEPT;
  else
    return false;
  return true;
}

static struct syntax_select *parse_compound(struct parser *parser) {
  struct syntax_select *first = parse_core(parser);
  enum compound_operator op;
  if (!parse_operator(parser, &op))
    return first;
  struct syntax_select *compound = workspace_allocate(parser->work, 1, sizeof *compound);
  APPEND(parser->work, compound->arms, compound->arm_count,
         (struct syntax_arm){COMPOUND_UNION_ALL, first});
  do
    APPEND(parser->work, compound->arms, compound->arm_count,
           (struct syntax_arm){op, parse_core(parser)});
  while (parse_operator(parser, &op));
  return compound;
}

/* Whether a table is recursive shows when it is bound, so RECURSIVE by itself means nothing. */
OUT_OF_LINE static struct syntax_common_table *parse_with(struct parser *parser, int *count) {
  struct syntax_common_table *tables = NULL;
  parser_accept(parser, "RECURSIVE");
  parser->had_with = true;
  do {
    tables = workspace_grow(parser->work, tables, *count, sizeof *tables);
    struct syntax_common_table *table = &tables[(*count)++];
    table->name = parser_name(parser);
    for (int i = 0; i + 1 < *count; i++)
      if (names_equal(tables[i].name, table->name))
        WORKSPACE_FAIL(parser->work, "WITH has two tables named \"%.100s\"", table->name);
    if (parser_accept(parser, "("))
      table->columns = parse_names(parser);
    parser_expect(parser, "AS");
    table->materialized = parser_accept(parser, "MATERIALIZED");
    table->not_materialized = !table->materialized && parser_accept(parser, "NOT");
    if (table->not_materialized)
      parser_expect(parser, "MATERIALIZED");
    parser_expect(parser, "(");
    table->select = parse_select(parser);
    parser_expect(parser, ")");
  } while (parser_accept(parser, ","));
  return tables;
}

static void count_uses(struct parser *parser, struct syntax_select *select, int first_name) {
  for (int i = 0; i < select->common_table_count; i++) {
    int uses = 0;
    workspace_spend(parser->work, parser->tables.count - first_name);
    for (int k = first_name; k < parser->tables.count; k++)
      uses += names_equal(parser->tables.items[k], select->common_tables[i].name);
    select->common_tables[i].named_twice = uses > 1;
  }
}

const struct syntax_select *parse_select(struct parser *parser) {
  bool outer_windowed = parser->windowed;
  int first_name = parser->tables.count, table_count = 0;
  const char *start = parser->token.start;
  parser_nest(parser);
  struct syntax_common_table *tables =
      parser_accept(parser, "WITH") ? parse_with(parser, &table_count) : NULL;
  struct syntax_select *select = parse_compound(parser);
  select->common_tables = tables;
  select->common_table_count = table_count;
  parser->windowed = false;
  if (!(select->arm_count ? select->arms[select->arm_count - 1].select : select)->values) {
    select->order = parse_keys(parser, "ORDER");
    select->windowed |= parser->windowed;
    if (parser_accept(parser, "LIMIT"))
      parse_limit(parser, select);
  }
  count_uses(parser, select, first_name);
  select->start = start;
  select->end = parser->token.start;
  parser->windowed = outer_windowed;
  parser->nesting--;
  return select;
}
