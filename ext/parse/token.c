#include "ext/parse/token.h"

bool names_equal(const char *a, const char *b) {
  while (*a && ascii_upper(*a) == ascii_upper(*b))
    a++, b++;
  return !*a && !*b;
}

static bool is_hex_digit(char letter) {
  return ascii_is_digit(letter) || (ascii_upper(letter) >= 'A' && ascii_upper(letter) <= 'F');
}

static bool starts_word(char letter) {
  return (ascii_upper(letter) >= 'A' && ascii_upper(letter) <= 'Z') || letter == '_' ||
         (unsigned char)letter >= 0x80;
}

static const char *skip_word(const char *at) {
  while (starts_word(*at) || ascii_is_digit(*at) || *at == '$')
    at++;
  return at;
}

static const char *skip_spaces(const char *at) {
  for (;;) {
    if (*at == ' ' || (*at >= '\t' && *at <= '\r')) {
      at++;
    } else if (at[0] == '-' && at[1] == '-') {
      at += strcspn(at, "\n");
    } else if (at[0] == '/' && at[1] == '*' && at[2]) {
      const char *end = strstr(at + 2, "*/");
      at = end ? end + 2 : at + strlen(at);
    } else if (at[0] == '\xef' && at[1] == '\xbb' && at[2] == '\xbf') {
      at += 3; /* a byte order mark */
    } else {
      return at;
    }
  }
}

/* An underscore may stand between two digits. */
static const char *skip_digits(const char *at, bool (*is_digit)(char)) {
  while (is_digit(*at))
    at += at[1] == '_' && is_digit(at[2]) ? 2 : 1;
  return at;
}

static struct token spanning(enum token_kind kind, const char *start, const char *end) {
  return (struct token){kind, start, (size_t)(end - start)};
}

static struct token read_number(const char *start) {
  const char *at;
  if (start[0] == '0' && ascii_upper(start[1]) == 'X' && is_hex_digit(start[2])) {
    at = skip_digits(start + 2, is_hex_digit);
  } else {
    at = skip_digits(start, ascii_is_digit);
    if (*at == '.')
      at = skip_digits(at + 1, ascii_is_digit);
    if (ascii_upper(*at) == 'E') {
      const char *exponent = at + 1 + (at[1] == '+' || at[1] == '-');
      if (ascii_is_digit(*exponent))
        at = skip_digits(exponent, ascii_is_digit);
    }
  }
  const char *end = skip_word(at);
  return spanning(end == at ? TOKEN_NUMBER : TOKEN_ILLEGAL, start, end);
}

static struct token read_quoted(const char *start) {
  int closer = *start == '[' ? ']' : *start;
  for (const char *at = start + 1; (at = strchr(at, closer)); at += 2)
    if (closer == ']' || at[1] != closer)
      return spanning(closer == '\'' ? TOKEN_STRING : TOKEN_QUOTED, start, at + 1);
  return spanning(TOKEN_ILLEGAL, start, start + strlen(start));
}

static struct token read_blob(const char *start) {
  const char *at = start + 2;
  while (is_hex_digit(*at))
    at++;
  bool legal = *at == '\'' && (at - start) % 2 == 0;
  return spanning(legal ? TOKEN_BLOB : TOKEN_ILLEGAL, start, at + (*at != '\0'));
}

static struct token read_parameter(const char *start) {
  if (*start == '?')
    return spanning(TOKEN_PARAMETER, start, start + 1 + strspn(start + 1, "0123456789"));
  /* Tcl's forms, $a::b and $a(b), are not read. */
  const char *end = skip_word(start + 1);
  bool legal = end > start + 1 && *end != '(' && *end != ':';
  return spanning(legal ? TOKEN_PARAMETER : TOKEN_ILLEGAL, start, end);
}

static struct token read_symbol(const char *start) {
  static const char pairs[][3] = {"->", "||", "<=", "<>", "<<", ">=", ">>", "==", "!="};
  for (size_t i = 0; i < LENGTH_OF(pairs); i++)
    if (start[0] == pairs[i][0] && start[1] == pairs[i][1])
      return spanning(TOKEN_SYMBOL, start, start + 2 + (i == 0 && start[2] == '>'));
  return spanning(strchr("(),.;+-*/%=<>&|~", *start) ? TOKEN_SYMBOL : TOKEN_ILLEGAL, start,
                  start + 1);
}

struct token token_read(const char *text) {
  const char *start = skip_spaces(text);
  if (!*start)
    return spanning(TOKEN_END, start, start);
  if (ascii_upper(*start) == 'X' && start[1] == '\'')
    return read_blob(start);
  if (starts_word(*start))
    return spanning(TOKEN_WORD, start, skip_word(start));
  if (ascii_is_digit(start[*start == '.']))
    return read_number(start);
  if (strchr("'\"`[", *start))
    return read_quoted(start);
  return strchr("?:@$", *start) ? read_parameter(start) : read_symbol(start);
}

/* The words are in alphabetical order. */
static bool is_among(struct token token, const char *const *words, size_t count) {
  int initial = ascii_upper(*token.start);
  for (size_t i = 0; i < count && words[i][0] <= initial; i++)
    if (words[i][0] == initial && token_is(token, words[i]))
      return true;
  return false;
}

bool token_is_name(struct token token) {
  static const char *const reserved[] = {
      "ADD",     "ALL",        "ALTER",       "AND",     "AS",       "AUTOINCREMENT",
      "BETWEEN", "CASE",       "CHECK",       "COLLATE", "COMMIT",   "CONSTRAINT",
      "CREATE",  "DEFAULT",    "DEFERRABLE",  "DELETE",  "DISTINCT", "DROP",
      "ELSE",    "ESCAPE",     "EXCEPT",      "EXISTS",  "FOREIGN",  "FROM",
      "GROUP",   "HAVING",     "IN",          "INDEX",   "INSERT",   "INTERSECT",
      "INTO",    "IS",         "ISNULL",      "JOIN",    "LIMIT",    "NOT",
      "NOTHING", "NOTNULL",    "NULL",        "ON",      "OR",       "ORDER",
      "PRIMARY", "REFERENCES", "RETURNING",   "SELECT",  "SET",      "TABLE",
      "THEN",    "TO",         "TRANSACTION", "UNION",   "UNIQUE",   "UPDATE",
      "USING",   "VALUES",     "WHEN",        "WHERE"};
  if (token.kind == TOKEN_WORD)
    return !is_among(token, reserved, LENGTH_OF(reserved));
  return token.kind == TOKEN_QUOTED || token.kind == TOKEN_STRING;
}

bool token_is_bare_name(struct token token) {
  static const char *const follow_tables[] = {"CROSS", "FULL",    "INDEXED", "INNER",
                                              "LEFT",  "NATURAL", "OUTER",   "RIGHT"};
  if (token_is(token, "WINDOW")) {
    struct token name = token_after(token);
    return !token_is_name(name) || !token_is(token_after(name), "AS");
  }
  return token_is_name(token) && !is_among(token, follow_tables, LENGTH_OF(follow_tables));
}

struct token parser_take(struct parser *parser) {
  struct token taken = parser->token;
  parser->token = token_after(taken);
  return taken;
}

bool parser_accept(struct parser *parser, const char *text) {
  if (!token_is(parser->token, text))
    return false;
  parser_take(parser);
  return true;
}

void parser_expect(struct parser *parser, const char *text) {
  if (!parser_accept(parser, text))
    parser_fail(parser, workspace_format(parser->work, "\"%s\"", text));
}

const char *parser_name(struct parser *parser) {
  if (!token_is_name(parser->token))
    parser_fail(parser, "a name");
  struct token token = parser_take(parser);
  if (token.kind == TOKEN_WORD)
    return workspace_copy(parser->work, token.start, token.length);
  char *name = workspace_allocate(parser->work, token.length, 1), *out = name;
  char closer = token.start[token.length - 1];
  for (size_t i = 1; i + 1 < token.length; i += token.start[i] == closer ? 2 : 1)
    *out++ = token.start[i];
  return name;
}

void parser_fail(struct parser *parser, const char *expected) {
  struct token token = parser->token;
  int shown = (int)MINIMUM(token.length, 40);
  if (token.kind == TOKEN_ILLEGAL)
    WORKSPACE_FAIL(parser->work, "unrecognized token \"%.*s\"", shown, token.start);
  if (token.kind == TOKEN_END)
    WORKSPACE_FAIL(parser->work, "syntax error at the end: expected %s", expected);
  WORKSPACE_FAIL(parser->work, "syntax error near \"%.*s\": expected %s", shown, token.start,
                 expected);
}
