#include "ext/parse/parse.h"

/* The tree points into a copy of the text, to name result columns. */
static struct parser *begin(struct workspace *work, const char *text) {
  size_t length = strnlen(text, LIMIT_TEXT_BYTES + 1);
  workspace_limit(work, length, LIMIT_TEXT_BYTES, "bytes of text");
  struct parser *parser = workspace_allocate(work, 1, sizeof *parser);
  *parser = (struct parser){work, .token = token_read(workspace_copy(work, text, length))};
  return parser;
}

static void expect_end(struct parser *parser, const char *expected) {
  if (token_is(parser->token, ";") && token_after(parser->token).kind == TOKEN_END)
    parser_take(parser);
  if (parser->token.kind != TOKEN_END)
    parser_fail(parser, expected);
}

struct definition parse_definition(struct workspace *work, const char *text) {
  struct parser *parser = begin(work, text);
  struct definition definition = {0};
  if (parser_at_select(parser))
    definition.select = parse_select(parser);
  else if (token_is_name(parser->token))
    parse_table_name(parser, &definition.table.database, &definition.table.table);
  else
    parser_fail(parser, "a table's name or a SELECT");
  expect_end(parser, definition.select ? "the end of the SELECT" : "only a table's name");
  definition.parameters = parser->parameters;
  definition.uses = parser->uses;
  return definition;
}

bool text_resembles_select(const char *text) {
  struct parser parser = {.token = token_read(text)};
  return token_is(parser.token, "SELECT") || (parser_at_select(&parser) && strchr(text, '('));
}

/* SQLite stores the statement from the view's own name on, after these two words. */
const struct syntax_common_table *parse_view(struct workspace *work, const char *sql, int nesting,
                                             int depth) {
  struct parser *parser = begin(work, sql);
  struct syntax_common_table *view = workspace_allocate(work, 1, sizeof *view);
  parser->nesting = nesting;
  parser->depth = depth;
  parser_expect(parser, "CREATE");
  parser_expect(parser, "VIEW");
  view->name = parser_name(parser);
  if (parser_accept(parser, "("))
    view->columns = parse_names(parser);
  parser_expect(parser, "AS");
  view->select = parse_select(parser);
  expect_end(parser, "the end of the view");
  if (parser->parameters.count)
    WORKSPACE_FAIL(work, "the view %.100s has a parameter", view->name);
  return view;
}
