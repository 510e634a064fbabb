/* The grammar of FROM: tables, nested SELECTs, and the joins between them. */
#include "ext/parse/syntax.h"

void parse_table_name(struct parser *parser, const char **database, const char **table) {
  *database = NULL;
  *table = parser_name(parser);
  if (parser_accept(parser, ".")) {
    *database = *table;
    *table = parser_name(parser);
  }
}

static void parse_table(struct parser *parser, struct syntax_source *source) {
  parse_table_name(parser, &source->database, &source->table);
  if (token_is(parser->token, "("))
    WORKSPACE_FAIL(parser->work,
                   "the table-valued function %.100s() is not supported; copy its rows to a temp "
                   "table, and read that",
                   source->table);
  if (!source->database)
    APPEND(parser->work, parser->tables.items, parser->tables.count, source->table);
}

/* SELECT * FROM the sources. */
static const struct syntax_select *select_all(struct parser *parser, struct syntax_from from) {
  struct syntax_select *select = workspace_allocate(parser->work, 1, sizeof *select);
  APPEND(parser->work, select->results, select->result_count, (struct syntax_result){0});
  select->from = from;
  return select;
}

const struct syntax_select *parse_table_as_select(struct parser *parser) {
  struct syntax_source *source = workspace_allocate(parser->work, 1, sizeof *source);
  parse_table(parser, source);
  parser->select_count++;
  return select_all(parser, (struct syntax_from){.count = 1, .items = source});
}

/* One source in parentheses is that source. */
static void parse_parenthesized(struct parser *parser, struct syntax_source *source) {
  if (parser_at_select(parser)) {
    source->select = parse_select(parser);
  } else {
    parser_nest(parser);
    struct syntax_from inner = parse_from(parser);
    parser->nesting--;
    if (inner.count == 1)
      *source = inner.items[0];
    else
      source->nested = inner;
  }
  parser_expect(parser, ")");
}

/* SQLite forgets an alias inside parentheses, as in `v, (t AS a)`, unless they begin the list. */
static void parse_source(struct parser *parser, struct syntax_source *source, bool is_first) {
  if (parser_accept(parser, "("))
    parse_parenthesized(parser, source);
  else
    parse_table(parser, source);
  const char *alias = parse_alias(parser);
  source->alias = alias || !is_first ? alias : source->alias;
  if (alias && source->nested.count) {
    source->select = select_all(parser, source->nested);
    source->nested.count = 0;
    source->was_join = true;
  }
  if (token_is(parser->token, "INDEXED"))
    WORKSPACE_FAIL(parser->work,
                   "INDEXED BY is not supported; leave it out, since gpusort uses no index");
  if (source->table && parser_accept(parser, "NOT"))
    parser_expect(parser, "INDEXED");
}

/* A comma, or JOIN with the words before it in any order. False if neither comes next. */
static bool parse_join(struct parser *parser, struct syntax_join *join) {
  *join = (struct syntax_join){0};
  if (parser_accept(parser, ","))
    return true;
  bool inner = false, outer = false;
  int words = 0;
  for (; words < 3; words++) {
    if (parser_accept(parser, "NATURAL"))
      join->natural = true;
    else if (parser_accept(parser, "LEFT"))
      join->keeps_left = true;
    else if (parser_accept(parser, "RIGHT"))
      join->keeps_right = true;
    else if (parser_accept(parser, "FULL"))
      join->keeps_left = join->keeps_right = true;
    else if (parser_accept(parser, "OUTER"))
      outer = true;
    else if (parser_accept(parser, "INNER"))
      inner = true;
    else if (parser_accept(parser, "CROSS"))
      inner = join->cross = true;
    else
      break;
  }
  if (words == 0)
    return parser_accept(parser, "JOIN");
  if (join->keeps_left || join->keeps_right ? inner : outer)
    parser_fail(parser, "a kind of join that exists");
  parser_expect(parser, "JOIN");
  return true;
}

struct name_list parse_names(struct parser *parser) {
  struct name_list names = {0};
  do {
    APPEND(parser->work, names.items, names.count, parser_name(parser));
    workspace_limit(parser->work, names.count, LIMIT_COLUMNS, "names in a list");
  } while (parser_accept(parser, ","));
  parser_expect(parser, ")");
  return names;
}

static void parse_constraint(struct parser *parser, struct syntax_join *join) {
  if (parser_accept(parser, "ON")) {
    join->on = parse_expression(parser);
  } else if (parser_accept(parser, "USING")) {
    parser_expect(parser, "(");
    join->using = parse_names(parser);
  }
  if (join->natural && (join->on || join->using.count))
    WORKSPACE_FAIL(parser->work, "a NATURAL join may not have an ON or USING clause");
}

struct syntax_from parse_from(struct parser *parser) {
  struct syntax_from from = {.start = parser->token.start};
  struct syntax_join join = {0};
  do {
    workspace_limit(parser->work, from.count + 1, LIMIT_SOURCES, "tables in a join");
    from.items = workspace_grow(parser->work, from.items, from.count, sizeof *from.items);
    struct syntax_source *source = &from.items[from.count++];
    parse_source(parser, source, from.count == 1);
    source->join = join;
    if (from.count > 1)
      parse_constraint(parser, &source->join);
    else if (source->nested.count) /* parentheses around the first join mean nothing */
      from = (struct syntax_from){source->nested.count, source->nested.items, .start = from.start};
  } while (parse_join(parser, &join));
  from.end = parser->token.start;
  return from;
}
