/* The SQL has no more parentheses than it needs, and chains print flat, because the parser of
 * SQLite before 3.46 has a stack of only 100 entries. */
#include "ext/plan/print.h"

#include <inttypes.h>
#include <stdio.h>

enum { MOST_ARGUMENTS = 100 }; /* in a call; SQLite allows 127 */

static void print_bytes(struct printer *printer, const char *bytes, size_t length) {
  if (!printer->failed && printer->length + length >= printer->capacity) {
    printer->capacity = 2 * (printer->length + length) + 64;
    char *text = arena_allocate(printer->arena, printer->capacity, 1, printer->status);
    if (text && printer->length)
      memcpy(text, printer->text, printer->length);
    printer->text = text;
    printer->failed = !text;
  }
  if (printer->failed)
    return;
  memcpy(printer->text + printer->length, bytes, length);
  printer->length += length;
}

void print_text(struct printer *printer, const char *text) {
  print_bytes(printer, text, strlen(text));
}

void print_integer(struct printer *printer, int64_t integer) {
  char digits[24];
  snprintf(digits, sizeof digits, "%" PRId64, integer);
  print_text(printer, digits);
}

void print_name(struct printer *printer, const char *name) {
  static const char word[] = "0123456789_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
  if (*name > '9' && !name[strspn(name, word)] && strcmp(name, "NULL") != 0 &&
      strcmp(name, "NOT") != 0 && strcmp(name, "CASE") != 0) {
    print_text(printer, name);
    return;
  }
  print_text(printer, "\"");
  for (const char *at = name; *at; at++)
    print_bytes(printer, *at == '"' ? "\"\"" : at, *at == '"' ? 2 : 1);
  print_text(printer, "\"");
}

void print_collated(struct printer *printer, const struct expr *expr, enum collation collation,
                    enum precedence floor) {
  static const char *const clauses[] = {[COLLATION_BINARY] = " COLLATE BINARY",
                                        [COLLATION_NOCASE] = " COLLATE NOCASE",
                                        [COLLATION_RTRIM] = " COLLATE RTRIM"};
  bool named = collation != COLLATION_BINARY || printer->names_binary;
  print_expr(printer, expr, named ? PRECEDENCE_COLLATE : floor);
  print_text(printer, named ? clauses[collation] : "");
}

static const struct spelling {
  const char *text;
  enum precedence precedence; /* PRECEDENCE_ANY if it is a function */
} spellings[OP_CHOOSE + 1] = {
    [OP_NOT] = {"NOT ", PRECEDENCE_NOT},
    [OP_IS_NULL] = {" IS NULL", PRECEDENCE_EQUALITY},
    [OP_ABS] = {"abs", PRECEDENCE_ANY},
    [OP_BIT_NOT] = {"~", PRECEDENCE_UNARY},
    [OP_ADD] = {"+", PRECEDENCE_SUM},
    [OP_SUBTRACT] = {"-", PRECEDENCE_SUM},
    [OP_MULTIPLY] = {"*", PRECEDENCE_PRODUCT},
    [OP_DIVIDE] = {"/", PRECEDENCE_PRODUCT},
    [OP_REMAINDER] = {"%", PRECEDENCE_PRODUCT},
    [OP_BIT_AND] = {"&", PRECEDENCE_BITS},
    [OP_BIT_OR] = {"|", PRECEDENCE_BITS},
    [OP_SHIFT_LEFT] = {"<<", PRECEDENCE_BITS},
    [OP_SHIFT_RIGHT] = {">>", PRECEDENCE_BITS},
    [OP_EQUAL] = {"=", PRECEDENCE_EQUALITY},
    [OP_NOT_EQUAL] = {"!=", PRECEDENCE_EQUALITY},
    [OP_LESS] = {"<", PRECEDENCE_ORDER},
    [OP_LESS_EQUAL] = {"<=", PRECEDENCE_ORDER},
    [OP_GREATER] = {">", PRECEDENCE_ORDER},
    [OP_GREATER_EQUAL] = {">=", PRECEDENCE_ORDER},
    [OP_IS] = {"IS", PRECEDENCE_EQUALITY},
    [OP_IS_NOT] = {"IS NOT", PRECEDENCE_EQUALITY},
    [OP_AND] = {"AND", PRECEDENCE_AND},
    [OP_OR] = {"OR", PRECEDENCE_OR},
    [OP_COALESCE] = {"coalesce", PRECEDENCE_ANY},
    [OP_NULLIF] = {"nullif", PRECEDENCE_ANY},
    [OP_LEAST] = {"min", PRECEDENCE_ANY},
    [OP_GREATEST] = {"max", PRECEDENCE_ANY},
};

/* With no text for what is neither an operator nor a function. */
static struct spelling spelling_of(const struct expr *expr) {
  if (expr->kind == EXPR_OPERATION)
    return spellings[expr->operation];
  if (expr->kind == EXPR_IN)
    return (struct spelling){"IN", PRECEDENCE_EQUALITY};
  if (expr->kind != EXPR_CALL)
    return (struct spelling){0};
  bool infix = expr->text[0] == '|' || expr->text[0] == '-';
  return (struct spelling){expr->text, infix ? PRECEDENCE_CONCATENATION : PRECEDENCE_ANY};
}

static bool is_cast(const struct expr *expr) {
  return expr->kind == EXPR_CAST || expr_is_operation(expr, OP_TO_INTEGER) ||
         expr_is_operation(expr, OP_TO_REAL);
}

static bool is_comparison(const struct expr *expr) {
  return expr->kind == EXPR_IN ||
         (expr->kind == EXPR_OPERATION && operation_is_comparison(expr->operation));
}

/* A comparison would take the affinity of a bare CAST, and takes the first operand's COLLATE before
 * any other. */
static void print_operand(struct printer *printer, const struct expr *parent, int index,
                          enum precedence floor) {
  const struct expr *operand = parent->operands[index];
  if (printer->for_host && is_comparison(parent) && is_cast(operand))
    print_text(printer, "+");
  bool collates = parent->kind == EXPR_IN ||
                  (parent->kind == EXPR_OPERATION && operation_collates(parent->operation)) ||
                  (parent->kind == EXPR_CALL &&
                   (strcmp(parent->text, "min") == 0 || strcmp(parent->text, "max") == 0));
  if (index == 0 && collates)
    print_collated(printer, operand, parent->collation, floor);
  else
    print_expr(printer, operand, floor);
}

/* The operands from `first` on, in parentheses. */
static void print_list(struct printer *printer, const struct expr *expr, int first) {
  print_text(printer, "(");
  for (int i = first; i < expr->operand_count; i++) {
    print_text(printer, i > first ? ", " : "");
    print_operand(printer, expr, i, PRECEDENCE_ANY);
  }
  print_text(printer, ")");
}

/* Prints at most `room` arguments. */
static void print_coalesced(struct printer *printer, const struct expr *expr, int room) {
  if (room > 2 && expr_is_operation(expr->operands[0], OP_COALESCE))
    print_coalesced(printer, expr->operands[0], room - 1);
  else
    print_expr(printer, expr->operands[0], PRECEDENCE_ANY);
  print_text(printer, ", ");
  print_expr(printer, expr->operands[1], PRECEDENCE_ANY);
}

static void print_case(struct printer *printer, const struct expr *expr) {
  print_text(printer, "CASE");
  for (; expr_is_operation(expr, OP_CHOOSE); expr = expr->operands[0]) {
    print_text(printer, " WHEN ");
    print_expr(printer, expr->operands[1], PRECEDENCE_ANY);
    print_text(printer, " THEN ");
    print_expr(printer, expr->operands[2], PRECEDENCE_ANY);
  }
  if (expr->kind != EXPR_VALUE || expr->value.tag != TAG_NULL) {
    print_text(printer, " ELSE ");
    print_expr(printer, expr, PRECEDENCE_ANY);
  }
  print_text(printer, " END");
}

static void print_cast(struct printer *printer, const struct expr *expr) {
  static const char *const endings[] = {[AFFINITY_BLOB] = " AS BLOB)",
                                        [AFFINITY_TEXT] = " AS TEXT)",
                                        [AFFINITY_NUMERIC] = " AS NUMERIC)"};
  print_text(printer, "CAST(");
  print_expr(printer, expr->operands[0], PRECEDENCE_ANY);
  print_text(printer, expr->kind == EXPR_CAST         ? endings[expr->affinity]
                      : expr->operation == OP_TO_REAL ? " AS REAL)"
                                                      : " AS INTEGER)");
}

/* SQL has no operator that applies an affinity. But a comparison with a CAST applies NUMERIC, and
 * so tells whether the CAST is what the affinity would give; and only blobs sort from x'' on. A
 * subquery names a larger operand v, so that it is printed once. */
/* SQLite 3.54 compares a long integer that ends in a NUL as a REAL, but casts it to an integer. */
static void print_conversion(struct printer *printer, const struct expr *expr) {
  static const struct {
    const char *name, *sql;
  } forms[] = {
      [CONVERT_NUMERIC_AFFINITY] = {"numeric",
                                    "CASE WHEN v = CAST(v AS NUMERIC) THEN CAST(v AS NUMERIC) "
                                    "WHEN v = CAST(v AS REAL) THEN CAST(v AS REAL) ELSE v END"},
      [CONVERT_TEXT_AFFINITY] = {"text", "CASE WHEN v >= x'' THEN v ELSE CAST(v AS TEXT) END"},
      [CONVERT_OPERAND] = {"operand", "(v * 1)"},
      [CONVERT_ADDEND] = {"addend", "sum(v)"}};
  const struct expr *operand = expr->operands[0];
  const char *sql = forms[expr->conversion].sql;
  if (!printer->for_host) {
    print_text(printer, forms[expr->conversion].name);
    print_list(printer, expr, 0);
  } else if (operand->operand_count == 0 && expr->conversion != CONVERT_ADDEND) {
    for (const char *name; (name = strchr(sql, 'v')); sql = name + 1) {
      print_bytes(printer, sql, name - sql);
      print_expr(printer, operand, PRECEDENCE_ANY);
    }
    print_text(printer, sql);
  } else {
    print_text(printer, "(SELECT ");
    print_text(printer, sql);
    print_text(printer, " FROM (SELECT ");
    print_expr(printer, operand, PRECEDENCE_ANY);
    print_text(printer, " AS v))");
  }
}

static void print_operator(struct printer *printer, const struct expr *expr,
                           struct spelling spelling) {
  bool prefix = expr_is_operation(expr, OP_NOT) || expr_is_operation(expr, OP_BIT_NOT);
  print_text(printer, prefix ? spelling.text : "");
  print_operand(printer, expr, 0, spelling.precedence);
  if (expr->operand_count == 1) {
    print_text(printer, prefix ? "" : spelling.text);
    return;
  }
  print_text(printer, " ");
  print_text(printer, spelling.text);
  print_text(printer, " ");
  if (expr->kind == EXPR_IN)
    print_list(printer, expr, 1);
  else
    print_operand(printer, expr, 1, spelling.precedence + 1);
}

void print_expr(struct printer *printer, const struct expr *expr, enum precedence floor) {
  struct spelling spelling = spelling_of(expr);
  if (spelling.precedence) {
    print_text(printer, spelling.precedence < floor ? "(" : "");
    print_operator(printer, expr, spelling);
    print_text(printer, spelling.precedence < floor ? ")" : "");
  } else if (expr_is_operation(expr, OP_COALESCE)) {
    print_text(printer, "coalesce(");
    print_coalesced(printer, expr, MOST_ARGUMENTS);
    print_text(printer, ")");
  } else if (spelling.text) {
    print_text(printer, spelling.text);
    print_list(printer, expr, 0);
  } else if (is_cast(expr)) {
    print_cast(printer, expr);
  } else if (expr->kind == EXPR_OPERATION) {
    print_case(printer, expr);
  } else if (expr->kind == EXPR_CONVERT) {
    print_conversion(printer, expr);
  } else if (expr_is_input(expr)) {
    printer->print_input(printer, expr, floor);
  } else if (expr->kind == EXPR_LITERAL) {
    print_text(printer, expr->text);
  } else if (expr->value.tag == TAG_NULL) {
    print_text(printer, "NULL");
  } else {
    print_integer(printer, (int64_t)expr->value.bits);
  }
}

/* Notes whether anything collates, and returns how many times inputs are read. */
static size_t survey(struct printer *printer, const struct expr *expr) {
  size_t reads = expr_is_input(expr);
  printer->names_binary |= expr->collation != COLLATION_BINARY;
  for (int i = 0; i < expr->operand_count; i++)
    reads += survey(printer, expr->operands[i]);
  return reads;
}

static int index_of_input(const struct expr_sql *sql, const struct expr *input) {
  int index = 0;
  while (index < sql->input_count && sql->inputs[index] != input)
    index++;
  return index;
}

static void print_parameter(struct printer *printer, const struct expr *input,
                            enum precedence floor) {
  (void)floor;
  struct expr_sql *sql = printer->context;
  int index = index_of_input(sql, input);
  if (index == sql->input_count)
    sql->inputs[sql->input_count++] = input;
  print_text(printer, "?");
  print_integer(printer, index + 1);
}

bool expr_print_sql(struct arena *arena, const struct expr *expr, struct expr_sql *sql,
                    struct status *status) {
  struct printer printer = {arena, status, print_parameter, sql, .for_host = true};
  *sql = (struct expr_sql){
      .inputs = arena_allocate(arena, survey(&printer, expr), sizeof *sql->inputs, status),
      .built_in = !expr->replaced};
  if (sql->inputs)
    print_expr(&printer, expr, PRECEDENCE_ANY);
  return (sql->text = printer.text);
}

struct naming {
  const struct expr_sql *sql;
  const char *const *names;
};

static void print_named(struct printer *printer, const struct expr *input, enum precedence floor) {
  (void)floor;
  const struct naming *naming = printer->context;
  print_name(printer, naming->names[index_of_input(naming->sql, input)]);
}

const char *expr_describe(struct arena *arena, const struct expr *expr, const struct expr_sql *sql,
                          const char *const *names, struct status *status) {
  struct printer printer = {arena, status, print_named, .context = &(struct naming){sql, names}};
  print_expr(&printer, expr, PRECEDENCE_ANY);
  return printer.text;
}
