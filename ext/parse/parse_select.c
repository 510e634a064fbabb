/* The grammar of a SELECT and its clauses, and of the module's argument. */
#include "ext/parse/parse.h"
#include "ext/parse/syntax.h"

bool parser_at_select(const struct parser *parser) {
  struct token token = parser->token;
  if (token_is(token, "WITH")) /* also a legal name */
    return token_is_name(token_after(token));
  return token_is(token, "SELECT") || token_is(token, "VALUES");
}

/* `clause` BY and its terms, if that comes next. */
static struct syntax_keys parse_keys(struct parser *parser, const char *clause) {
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
    const struct syntax *end_offset;
    parser_expect(parser, "AND");
    window->end = parse_bound(parser, "FOLLOWING", &end_offset);
  }
  if (!parser_accept(parser, "EXCLUDE"))
    return;
  window->excludes = !parser_accept(parser, "NO");
  if (!window->excludes)
    parser_expect(parser, "OTHERS");
  else if (parser_accept(parser, "CURRENT"))
    parser_expect(parser, "ROW");
  else if (!parser_accept(parser, "GROUP"))
    parser_expect(parser, "TIES");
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

static void parse_window_clause(struct parser *parser, struct syntax_select *select) {
  do {
    const char *name = parser_name(parser);
    parser_expect(parser, "AS");
    struct syntax_window window = parse_window(parser);
    window.name = name;
    APPEND(parser->work, select->windows, select->window_count, window);
    workspace_limit(parser->work, select->window_count, LIMIT_STEPS, "named windows");
  } while (parser_accept(parser, ","));
}

static const char *parse_alias(struct parser *parser) {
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

void parse_table_name(struct parser *parser, const char **database, const char **table) {
  *database = NULL;
  *table = parser_name(parser);
  if (parser_accept(parser, ".")) {
    *database = *table;
    *table = parser_name(parser);
  }
}

static void count_nesting(struct parser *parser) {
  workspace_limit(parser->work, ++parser->select_count, LIMIT_SELECTS, "nested SELECTs");
}

static void refuse_join(struct parser *parser) {
  static const char *const joins[] = {",",    "JOIN",    "CROSS", "FULL", "INNER",
                                      "LEFT", "NATURAL", "OUTER", "RIGHT"};
  for (size_t i = 0; i < LENGTH_OF(joins); i++)
    if (token_is(parser->token, joins[i]))
      WORKSPACE_FAIL(parser->work, "a join is not supported; " USE_OUTER_QUERY);
}

/* What follows FROM, in any number of parentheses. */
static void parse_source(struct parser *parser, struct syntax_select *select) {
  struct workspace *work = parser->work;
  if (parser_accept(parser, "(")) {
    if (parser_at_select(parser)) {
      select->inner = parse_select(parser);
    } else {
      count_nesting(parser);
      parse_source(parser, select);
    }
    parser_expect(parser, ")");
  } else {
    parse_table_name(parser, &select->database, &select->table);
    if (token_is(parser->token, "("))
      WORKSPACE_FAIL(work, "a table-valued function is not supported; " USE_OUTER_QUERY);
  }
  const char *alias = parse_alias(parser);
  select->alias = alias ? alias : select->alias;
  if (token_is(parser->token, "INDEXED"))
    WORKSPACE_FAIL(work, "INDEXED BY is not supported; leave it out, since gpusort uses no index");
  if (!select->inner && parser_accept(parser, "NOT"))
    parser_expect(parser, "INDEXED");
  refuse_join(parser);
}

static void parse_limit(struct parser *parser, struct syntax_select *select) {
  select->limit = parse_expression(parser);
  if (parser_accept(parser, "OFFSET")) {
    select->offset = parse_expression(parser);
  } else if (parser_accept(parser, ",")) {
    select->offset = select->limit;
    select->limit = parse_expression(parser);
  }
}

const struct syntax_select *parse_select(struct parser *parser) {
  struct workspace *work = parser->work;
  count_nesting(parser);
  if (token_is(parser->token, "WITH"))
    WORKSPACE_FAIL(work, "WITH is not supported; nest the SELECT in FROM, or " USE_OUTER_QUERY);
  if (token_is(parser->token, "VALUES"))
    WORKSPACE_FAIL(work, "VALUES is not supported; " USE_OUTER_QUERY);
  parser_expect(parser, "SELECT");
  struct syntax_select *select = workspace_allocate(work, 1, sizeof *select);
  select->distinct = !parser_accept(parser, "ALL") && parser_accept(parser, "DISTINCT");
  parser->windowed = false;
  do
    APPEND(work, select->results, select->result_count, parse_result(parser));
  while (parser_accept(parser, ","));
  select->windowed = parser->windowed;
  if (parser->token.kind == TOKEN_END)
    WORKSPACE_FAIL(work, "a SELECT without FROM is not supported; name a table to read");
  parser_expect(parser, "FROM");
  parse_source(parser, select);
  parser->windowed = false;
  if (parser_accept(parser, "WHERE"))
    select->where = parse_expression(parser);
  select->group = parse_keys(parser, "GROUP");
  if (parser_accept(parser, "HAVING"))
    select->having = parse_expression(parser);
  if (parser_accept(parser, "WINDOW"))
    parse_window_clause(parser, select);
  select->order = parse_keys(parser, "ORDER");
  select->windowed |= parser->windowed;
  if (parser_accept(parser, "LIMIT"))
    parse_limit(parser, select);
  struct token token = parser->token;
  if (token_is(token, "UNION") || token_is(token, "INTERSECT") || token_is(token, "EXCEPT"))
    WORKSPACE_FAIL(work, "a compound SELECT (%.*s) is not supported; " USE_OUTER_QUERY,
                   (int)token.length, token.start);
  return select;
}

static void read_definition(struct workspace *work, const char *text,
                            struct definition *definition) {
  size_t length = strnlen(text, LIMIT_TEXT_BYTES + 1);
  workspace_limit(work, length, LIMIT_TEXT_BYTES, "bytes of text");
  /* The tree points into the text, to name result columns. */
  struct parser parser = {.work = work, .token = token_read(workspace_copy(work, text, length))};
  if (parser_at_select(&parser)) {
    const struct syntax_select *select = parse_select(&parser), *innermost = select;
    while (innermost->inner)
      innermost = innermost->inner;
    *definition = (struct definition){innermost->database, innermost->table, select};
  } else if (token_is_name(parser.token)) {
    definition->select = NULL;
    parse_table_name(&parser, &definition->database, &definition->table);
  } else {
    parser_fail(&parser, "a table's name or a SELECT");
  }
  if (parser.token.kind != TOKEN_END)
    parser_fail(&parser, definition->select ? "the end of the SELECT" : "only a table's name");
}

bool parse_definition(struct arena *arena, const char *text, struct definition *definition,
                      struct status *status) {
  struct workspace work = {.arena = arena, .status = status};
  if (setjmp(work.escape))
    return false;
  read_definition(&work, text, definition);
  return true;
}
