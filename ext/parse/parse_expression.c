/* The grammar of expressions, by precedence climbing. */
#include <stdlib.h>

#include "ext/parse/syntax.h"
#include "ext/plan/precedence.h"

static const struct syntax *parse_above(struct parser *parser, enum precedence floor);

static struct syntax *make(struct parser *parser, enum syntax_kind kind) {
  struct syntax *syntax = workspace_allocate(parser->work, 1, sizeof *syntax);
  syntax->kind = kind;
  syntax->depth = 1;
  return syntax;
}

static void limit_depth(struct parser *parser, int depth) {
  workspace_limit(parser->work, depth, LIMIT_DEPTH, "levels in an expression");
}

OUT_OF_LINE static struct syntax *add(struct parser *parser, struct syntax *parent,
                                      const struct syntax *operand) {
  APPEND(parser->work, parent->operands, parent->count, operand);
  parent->collates |= operand->collates;
  parent->calls |= operand->calls;
  parent->depth = MAXIMUM(parent->depth, operand->depth + 1);
  limit_depth(parser, parent->depth);
  return parent;
}

static struct syntax *wrap(struct parser *parser, enum syntax_kind kind,
                           const struct syntax *operand) {
  return add(parser, make(parser, kind), operand);
}

static struct syntax *operate(struct parser *parser, enum operation operation,
                              const struct syntax *first) {
  struct syntax *syntax = wrap(parser, SYNTAX_OPERATION, first);
  syntax->operation = operation;
  return syntax;
}

static struct syntax *make_call(struct parser *parser, const char *name) {
  struct syntax *call = make(parser, SYNTAX_CALL);
  call->text = name;
  call->calls = strcmp(name, "||") != 0;
  return call;
}

/* After an opening parenthesis: a SELECT, and the closing one. */
static struct syntax *parse_subquery(struct parser *parser, struct syntax *parent) {
  parent->select = parse_select(parser);
  parser_expect(parser, ")");
  return parent;
}

static void parse_list(struct parser *parser, struct syntax *parent) {
  if (token_is(parser->token, ")"))
    return;
  do
    add(parser, parent, parse_expression(parser));
  while (parser_accept(parser, ","));
}

OUT_OF_LINE static const struct syntax *parse_literal(struct parser *parser,
                                                      enum syntax_kind kind) {
  struct token token = parser_take(parser);
  struct syntax *literal = make(parser, kind);
  char *out = workspace_allocate(parser->work, token.length + 1, 1);
  literal->text = out;
  for (size_t i = 0; i < token.length; i++)
    if (kind != SYNTAX_NUMBER || token.start[i] != '_')
      *out++ = token.start[i];
  return literal;
}

/* As in SQLite, ? and a new name take the number after the highest so far. */
OUT_OF_LINE static const struct syntax *parse_parameter(struct parser *parser) {
  struct syntax *parameter = make(parser, SYNTAX_PARAMETER);
  struct name_list *known = &parser->parameters;
  struct token token = parser_take(parser);
  const char *name = workspace_copy(parser->work, token.start, token.length);
  long number = *name == '?' && name[1] ? strtol(name + 1, NULL, 10) : known->count + 1;
  for (int i = 0; *name != '?' && i < known->count; i++)
    if (known->items[i] && strcmp(known->items[i], name) == 0)
      number = i + 1;
  if (number < 1)
    WORKSPACE_FAIL(parser->work, "parameters are numbered from ?1");
  if (number > LIMIT_PARAMETERS && !parser->any_parameters)
    WORKSPACE_FAIL(parser->work,
                   "%.40s is parameter %ld, and there may be only %d; put the values in a temp "
                   "table, and read that",
                   name, number, LIMIT_PARAMETERS);
  parameter->number = (int)MINIMUM(number, LIMIT_PARAMETERS);
  APPEND(parser->work, parser->uses.items, parser->uses.count,
         (struct parameter_use){token, parameter->number});
  while (known->count < parameter->number)
    APPEND(parser->work, known->items, known->count, NULL);
  if (!known->items[parameter->number - 1])
    known->items[parameter->number - 1] =
        *name == '?' ? workspace_format(parser->work, "?%ld", number) : name;
  return parameter;
}

static const struct syntax *parse_case(struct parser *parser) {
  struct syntax *syntax = make(parser, SYNTAX_CASE);
  if (!token_is(parser->token, "WHEN"))
    add(parser, syntax, parse_expression(parser));
  parser_expect(parser, "WHEN");
  do {
    add(parser, syntax, parse_expression(parser));
    parser_expect(parser, "THEN");
    add(parser, syntax, parse_expression(parser));
  } while (parser_accept(parser, "WHEN"));
  add(parser, syntax,
      parser_accept(parser, "ELSE") ? parse_expression(parser) : make(parser, SYNTAX_NULL));
  parser_expect(parser, "END");
  return syntax;
}

/* A type's affinity is that of the first of these which its text contains. */
static enum affinity affinity_of_type(struct parser *parser, const char *start, const char *end) {
  static const struct {
    const char *part;
    enum affinity affinity;
  } rules[] = {{"INT", AFFINITY_INTEGER}, {"CHAR", AFFINITY_TEXT}, {"CLOB", AFFINITY_TEXT},
               {"TEXT", AFFINITY_TEXT},   {"BLOB", AFFINITY_BLOB}, {"REAL", AFFINITY_REAL},
               {"FLOA", AFFINITY_REAL},   {"DOUB", AFFINITY_REAL}, {"", AFFINITY_NUMERIC}};
  char *text = workspace_allocate(parser->work, end - start + 1, 1);
  for (const char *at = start; at < end; at++)
    text[at - start] = (char)ascii_upper(*at);
  size_t rule = 0;
  while (!strstr(text, rules[rule].part))
    rule++;
  return rules[rule].affinity;
}

/* SQLite reads all of a type's text, comments too, unless the first word is quoted. Then it reads
 * only that. */
OUT_OF_LINE static enum affinity parse_type(struct parser *parser) {
  struct token first = parser->token, last = {.start = first.start};
  while (token_is_bare_name(parser->token))
    last = parser_take(parser);
  if (parser_accept(parser, "(")) {
    do {
      if (!parser_accept(parser, "+"))
        parser_accept(parser, "-");
      if (parser->token.kind != TOKEN_NUMBER)
        parser_fail(parser, "a number");
      parser_take(parser);
    } while (parser_accept(parser, ","));
    last = parser->token;
    parser_expect(parser, ")");
  }
  if (last.length && first.kind != TOKEN_WORD)
    last = first;
  return affinity_of_type(parser, first.start, last.start + last.length);
}

static const struct syntax *parse_cast(struct parser *parser) {
  parser_expect(parser, "(");
  struct syntax *cast = wrap(parser, SYNTAX_CAST, parse_expression(parser));
  parser_expect(parser, "AS");
  cast->affinity = parse_type(parser);
  parser_expect(parser, ")");
  return cast;
}

/* FILTER and OVER are keywords only where a clause could follow; elsewhere they are aliases. */
OUT_OF_LINE static bool accept_clause(struct parser *parser, const char *keyword, bool or_name) {
  if (!token_is(parser->token, keyword))
    return false;
  struct token next = token_after(parser->token);
  return (token_is(next, "(") || (or_name && token_is_name(next))) &&
         parser_accept(parser, keyword);
}

OUT_OF_LINE static const struct syntax_window *parse_over(struct parser *parser) {
  /* One window inside another is never legal, and these frames are large. */
  workspace_limit(parser->work, ++parser->open_windows, LIMIT_NESTING, "windows inside windows");
  struct syntax_window *window = workspace_allocate(parser->work, 1, sizeof *window);
  *window = token_is(parser->token, "(")
                ? parse_window(parser)
                : (struct syntax_window){.base = parser_name(parser), .only_base = true};
  parser->open_windows--;
  parser->windowed = true;
  return window;
}

static void parse_call_clauses(struct parser *parser, struct syntax *call) {
  if (accept_clause(parser, "FILTER", false)) {
    parser_expect(parser, "(");
    parser_expect(parser, "WHERE");
    call->filter = parse_expression(parser);
    parser_expect(parser, ")");
  }
  if (accept_clause(parser, "OVER", true))
    call->window = parse_over(parser);
}

static const struct syntax *parse_call(struct parser *parser, const char *name) {
  struct syntax *call = make_call(parser, name);
  if (!parser_accept(parser, "*")) {
    call->distinct = !parser_accept(parser, "ALL") && parser_accept(parser, "DISTINCT");
    parse_list(parser, call);
  }
  workspace_limit(parser->work, call->count, LIMIT_ARGUMENTS, "arguments in a call");
  call->order = parse_keys(parser, "ORDER");
  parser_expect(parser, ")");
  parse_call_clauses(parser, call);
  return call;
}

static const struct syntax *parse_name_or_call(struct parser *parser) {
  struct token token = parser->token;
  const char *text = parser_name(parser);
  if (token_is(token, "CURRENT_TIME") || token_is(token, "CURRENT_DATE") ||
      token_is(token, "CURRENT_TIMESTAMP"))
    return make_call(parser, text);
  if (parser_accept(parser, "("))
    return parse_call(parser, text);
  struct syntax *name = make(parser, SYNTAX_NAME);
  name->text = text;
  name->quoted = token.kind != TOKEN_WORD;
  while (!name->database && parser_accept(parser, ".")) {
    name->database = name->table;
    name->table = name->text;
    name->text = parser_name(parser);
  }
  return name;
}

static const struct syntax *parse_parenthesized(struct parser *parser) {
  parser_expect(parser, "(");
  if (parser_at_select(parser))
    return parse_subquery(parser, make(parser, SYNTAX_SUBQUERY));
  const struct syntax *inside = parse_expression(parser);
  if (token_is(parser->token, ",")) {
    struct syntax *row = wrap(parser, SYNTAX_ROW, inside);
    while (parser_accept(parser, ","))
      add(parser, row, parse_expression(parser));
    workspace_limit(parser->work, row->count, LIMIT_KEYS, "values in a row");
    inside = row;
  }
  parser_expect(parser, ")");
  return inside;
}

static void require_one_width(struct parser *parser, const struct syntax *rows) {
  for (int i = 0; i < rows->count; i++)
    if (rows->operands[i]->kind != SYNTAX_ROW ||
        rows->operands[i]->count != rows->operands[0]->count)
      WORKSPACE_FAIL(parser->work,
                     "all the rows of VALUES or IN must have the same number of values");
}

const struct syntax *parse_rows(struct parser *parser) {
  struct syntax *rows = make(parser, SYNTAX_ROW);
  do {
    parser_expect(parser, "(");
    struct syntax *row = wrap(parser, SYNTAX_ROW, parse_expression(parser));
    while (parser_accept(parser, ","))
      add(parser, row, parse_expression(parser));
    parser_expect(parser, ")");
    add(parser, rows, row);
  } while (parser_accept(parser, ","));
  require_one_width(parser, rows);
  return rows;
}

static const struct syntax *parse_operand(struct parser *parser) {
  struct token token = parser->token;
  if (token.kind == TOKEN_NUMBER)
    return parse_literal(parser, SYNTAX_NUMBER);
  if (token.kind == TOKEN_BLOB)
    return parse_literal(parser, SYNTAX_BLOB);
  if (token.kind == TOKEN_PARAMETER)
    return parse_parameter(parser);
  if (token.kind == TOKEN_STRING && !token_is(token_after(token), "."))
    return parse_literal(parser, SYNTAX_STRING);
  if (parser_accept(parser, "CAST"))
    return parse_cast(parser);
  if (token_is_name(token))
    return parse_name_or_call(parser);
  if (token_is(token, "("))
    return parse_parenthesized(parser);
  if (parser_accept(parser, "NULL"))
    return make(parser, SYNTAX_NULL);
  if (parser_accept(parser, "CASE"))
    return parse_case(parser);
  if (parser_accept(parser, "NOT"))
    return operate(parser, OP_NOT, parse_above(parser, PRECEDENCE_NOT));
  if (parser_accept(parser, "~"))
    return operate(parser, OP_BIT_NOT, parse_above(parser, PRECEDENCE_UNARY));
  if (parser_accept(parser, "-"))
    return wrap(parser, SYNTAX_MINUS, parse_above(parser, PRECEDENCE_UNARY));
  if (parser_accept(parser, "+"))
    return wrap(parser, SYNTAX_PLUS, parse_above(parser, PRECEDENCE_UNARY));
  if (parser_accept(parser, "EXISTS")) {
    parser_expect(parser, "(");
    return parse_subquery(parser, make(parser, SYNTAX_EXISTS));
  }
  parser_fail(parser, "an expression");
}

enum infix_form {
  INFIX_BINARY,
  INFIX_CHAIN, /* AND and OR */
  INFIX_CALL,
  INFIX_COLLATE,
  INFIX_IS,
  INFIX_NULL_TEST,
  INFIX_NOT,
  /* These may follow NOT. */
  INFIX_BETWEEN,
  INFIX_IN,
  INFIX_MATCH
};

static const struct infix {
  char text[8];
  enum precedence precedence;
  enum infix_form form;
  enum operation operation;
} infixes[] = {
    {"AND", PRECEDENCE_AND, INFIX_CHAIN, OP_AND},
    {"OR", PRECEDENCE_OR, INFIX_CHAIN, OP_OR},
    {"=", PRECEDENCE_EQUALITY, INFIX_BINARY, OP_EQUAL},
    {"==", PRECEDENCE_EQUALITY, INFIX_BINARY, OP_EQUAL},
    {"!=", PRECEDENCE_EQUALITY, INFIX_BINARY, OP_NOT_EQUAL},
    {"<>", PRECEDENCE_EQUALITY, INFIX_BINARY, OP_NOT_EQUAL},
    {"<", PRECEDENCE_ORDER, INFIX_BINARY, OP_LESS},
    {"<=", PRECEDENCE_ORDER, INFIX_BINARY, OP_LESS_EQUAL},
    {">", PRECEDENCE_ORDER, INFIX_BINARY, OP_GREATER},
    {">=", PRECEDENCE_ORDER, INFIX_BINARY, OP_GREATER_EQUAL},
    {"&", PRECEDENCE_BITS, INFIX_BINARY, OP_BIT_AND},
    {"|", PRECEDENCE_BITS, INFIX_BINARY, OP_BIT_OR},
    {"<<", PRECEDENCE_BITS, INFIX_BINARY, OP_SHIFT_LEFT},
    {">>", PRECEDENCE_BITS, INFIX_BINARY, OP_SHIFT_RIGHT},
    {"+", PRECEDENCE_SUM, INFIX_BINARY, OP_ADD},
    {"-", PRECEDENCE_SUM, INFIX_BINARY, OP_SUBTRACT},
    {"*", PRECEDENCE_PRODUCT, INFIX_BINARY, OP_MULTIPLY},
    {"/", PRECEDENCE_PRODUCT, INFIX_BINARY, OP_DIVIDE},
    {"%", PRECEDENCE_PRODUCT, INFIX_BINARY, OP_REMAINDER},
    {"ISNULL", PRECEDENCE_EQUALITY, INFIX_NULL_TEST, OP_IS},
    {"NOTNULL", PRECEDENCE_EQUALITY, INFIX_NULL_TEST, OP_IS_NOT},
    {"||", PRECEDENCE_CONCATENATION, .form = INFIX_CALL},
    {"->", PRECEDENCE_CONCATENATION, .form = INFIX_CALL},
    {"->>", PRECEDENCE_CONCATENATION, .form = INFIX_CALL},
    {"COLLATE", PRECEDENCE_COLLATE, .form = INFIX_COLLATE},
    {"IS", PRECEDENCE_EQUALITY, .form = INFIX_IS},
    {"NOT", PRECEDENCE_EQUALITY, .form = INFIX_NOT},
    {"BETWEEN", PRECEDENCE_EQUALITY, .form = INFIX_BETWEEN},
    {"IN", PRECEDENCE_EQUALITY, .form = INFIX_IN},
    {"LIKE", PRECEDENCE_EQUALITY, .form = INFIX_MATCH},
    {"GLOB", PRECEDENCE_EQUALITY, .form = INFIX_MATCH},
    {"REGEXP", PRECEDENCE_EQUALITY, .form = INFIX_MATCH},
    {"MATCH", PRECEDENCE_EQUALITY, .form = INFIX_MATCH},
};

OUT_OF_LINE static const struct infix *find_infix(struct token token) {
  int initial = ascii_upper(*token.start);
  for (size_t i = 0; i < LENGTH_OF(infixes); i++)
    if (infixes[i].text[0] == initial && token_is(token, infixes[i].text))
      return &infixes[i];
  return NULL;
}

static const struct syntax *parse_is(struct parser *parser, const struct syntax *left) {
  bool negated = parser_accept(parser, "NOT");
  if (parser_accept(parser, "DISTINCT")) {
    parser_expect(parser, "FROM");
    negated = !negated;
  }
  return add(parser, operate(parser, negated ? OP_IS_NOT : OP_IS, left),
             parse_above(parser, PRECEDENCE_EQUALITY));
}

static const struct syntax *parse_between(struct parser *parser, const struct syntax *left) {
  struct syntax *between = wrap(parser, SYNTAX_BETWEEN, left);
  add(parser, between, parse_above(parser, PRECEDENCE_AND));
  parser_expect(parser, "AND");
  return add(parser, between, parse_above(parser, PRECEDENCE_EQUALITY));
}

/* A list of rows is VALUES. */
OUT_OF_LINE static void list_to_values(struct parser *parser, struct syntax *in) {
  struct syntax *rows = make(parser, SYNTAX_ROW);
  struct syntax_select *select = workspace_allocate(parser->work, 1, sizeof *select);
  for (int i = 1; i < in->count; i++)
    add(parser, rows, in->operands[i]);
  require_one_width(parser, rows);
  select->values = rows;
  parser->select_count++;
  in->kind = SYNTAX_IN_SELECT;
  in->select = select;
  in->count = 1;
}

static const struct syntax *parse_in(struct parser *parser, const struct syntax *left) {
  struct syntax *in = wrap(parser, SYNTAX_IN_SELECT, left);
  if (token_is_name(parser->token)) {
    in->select = parse_table_as_select(parser);
    return in;
  }
  parser_expect(parser, "(");
  if (parser_at_select(parser))
    return parse_subquery(parser, in);
  in->kind = SYNTAX_IN;
  parse_list(parser, in);
  parser_expect(parser, ")");
  in->collates &= in->count > 1; /* with an empty list, SQLite keeps only the answer */
  if (in->count > 1 && in->operands[1]->kind == SYNTAX_ROW)
    list_to_values(parser, in);
  return in;
}

/* `a LIKE b ESCAPE c` is like(b, a, c). */
static const struct syntax *parse_match(struct parser *parser, const char *name,
                                        const struct syntax *left) {
  struct syntax *call = make_call(parser, name);
  add(parser, call, parse_above(parser, PRECEDENCE_EQUALITY));
  add(parser, call, left);
  if (parser_accept(parser, "ESCAPE"))
    add(parser, call, parse_above(parser, PRECEDENCE_EQUALITY));
  return call;
}

/* To SQLite, NOT IN () is TRUE, and not the negation of FALSE. */
OUT_OF_LINE static const struct syntax *negate(struct parser *parser, const struct syntax *test) {
  if (test->kind != SYNTAX_IN || test->count > 1)
    return operate(parser, OP_NOT, test);
  struct syntax *negated = make(parser, SYNTAX_IN);
  *negated = *test;
  negated->operation = OP_NOT;
  return negated;
}

/* Takes an operator and what follows it. */
static const struct syntax *parse_infix(struct parser *parser, const struct infix *infix,
                                        const struct syntax *left) {
  parser_take(parser);
  struct syntax *syntax;
  switch (infix->form) {
  case INFIX_BINARY:
  case INFIX_CHAIN:
    syntax = operate(parser, infix->operation, left);
    do
      add(parser, syntax, parse_above(parser, infix->precedence));
    while (infix->form == INFIX_CHAIN && parser_accept(parser, infix->text));
    return syntax;
  case INFIX_CALL:
    syntax = add(parser, make_call(parser, infix->text), left);
    return add(parser, syntax, parse_above(parser, infix->precedence));
  case INFIX_COLLATE:
    syntax = wrap(parser, SYNTAX_COLLATE, left);
    syntax->text = parser_name(parser);
    syntax->collates = true;
    return syntax;
  case INFIX_IS:
    return parse_is(parser, left);
  case INFIX_NULL_TEST:
    return add(parser, operate(parser, infix->operation, left), make(parser, SYNTAX_NULL));
  case INFIX_NOT:
    if (parser_accept(parser, "NULL"))
      return add(parser, operate(parser, OP_IS_NOT, left), make(parser, SYNTAX_NULL));
    infix = find_infix(parser->token);
    if (!infix || infix->form <= INFIX_NOT)
      parser_fail(parser, "IN, BETWEEN, LIKE, GLOB or NULL");
    return negate(parser, parse_infix(parser, infix, left));
  case INFIX_BETWEEN:
    return parse_between(parser, left);
  case INFIX_IN:
    return parse_in(parser, left);
  default:
    return parse_match(parser, infix->text, left);
  }
}

/* Until it is an operand, an expression is the parser's to change. */
static const struct syntax *place(const struct parser *parser, const struct syntax *syntax,
                                  const char *start) {
  struct syntax *unfinished = (struct syntax *)syntax;
  unfinished->start = start;
  unfinished->end = parser->token.start;
  return syntax;
}

/* An expression whose operators all bind more tightly than `floor`. */
static const struct syntax *parse_above(struct parser *parser, enum precedence floor) {
  limit_depth(parser, ++parser->depth);
  const char *start = parser->token.start;
  const struct syntax *left = place(parser, parse_operand(parser), start);
  for (const struct infix *infix; (infix = find_infix(parser->token)) && infix->precedence > floor;)
    left = place(parser, parse_infix(parser, infix, left), start);
  parser->depth--;
  return left;
}

const struct syntax *parse_expression(struct parser *parser) {
  return parse_above(parser, PRECEDENCE_ANY);
}
