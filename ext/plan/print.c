/* Printing expressions and plans: as SQL for the host to run, or in words for people.
 *
 * The SQL has no more parentheses than it needs, and chains print flat, because the parser of
 * SQLite before 3.46 has a stack of only 100 entries. */
#include <inttypes.h>
#include <stdio.h>

#include "ext/plan/plan.h"
#include "ext/plan/precedence.h"

enum { MOST_ARGUMENTS = 100 }; /* in a call; SQLite allows 127 */

struct printer {
  struct arena *arena;
  struct status *status;
  bool failed; /* from then on, nothing is added */
  char *text;
  size_t length, capacity;
  /* For people. */
  const struct schema *schema;
  const struct plan *plan; /* to name functions' slots */
  /* For the host, if there is no schema. */
  bool names_binary; /* some COLLATE might otherwise spread to a comparison under BINARY */
  int *slots, slot_count;
};

static void print(struct printer *printer, const struct expr *expr, enum precedence floor);

static void put_bytes(struct printer *printer, const char *bytes, size_t length) {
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

static void put(struct printer *printer, const char *text) {
  put_bytes(printer, text, strlen(text));
}

static void put_integer(struct printer *printer, int64_t integer) {
  char digits[24];
  snprintf(digits, sizeof digits, "%" PRId64, integer);
  put(printer, digits);
}

/* Quoted wherever it could be read as something else. */
static void put_name(struct printer *printer, const char *name) {
  static const char word[] = "0123456789_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
  if (*name > '9' && !name[strspn(name, word)] && strcmp(name, "NULL") != 0 &&
      strcmp(name, "NOT") != 0 && strcmp(name, "CASE") != 0) {
    put(printer, name);
    return;
  }
  put(printer, "\"");
  for (const char *at = name; *at; at++)
    put_bytes(printer, *at == '"' ? "\"\"" : at, *at == '"' ? 2 : 1);
  put(printer, "\"");
}

static void print_collated(struct printer *printer, const struct expr *expr,
                           enum collation collation, enum precedence floor) {
  static const char *const clauses[] = {[COLLATION_BINARY] = " COLLATE BINARY",
                                        [COLLATION_NOCASE] = " COLLATE NOCASE",
                                        [COLLATION_RTRIM] = " COLLATE RTRIM"};
  bool named = collation != COLLATION_BINARY || printer->names_binary;
  print(printer, expr, named ? PRECEDENCE_COLLATE : floor);
  put(printer, named ? clauses[collation] : "");
}

static void print_shift(struct printer *printer, const struct function *function) {
  int64_t rows = function->offset < 0 ? -function->offset : function->offset;
  put(printer, function->offset < 0 ? "lag(" : "lead(");
  print(printer, function->argument, PRECEDENCE_ANY);
  if (rows != 1) {
    put(printer, ", ");
    put_integer(printer, rows);
  }
  put(printer, ")");
}

static void print_function(struct printer *printer, const struct function *function) {
  static const char *const openings[] = {[FUNCTION_COUNT] = "count(",
                                         [FUNCTION_SUM] = "sum(",
                                         [FUNCTION_TOTAL] = "total(",
                                         [FUNCTION_AVG] = "avg(",
                                         [FUNCTION_MIN] = "min(",
                                         [FUNCTION_MAX] = "max(",
                                         [FUNCTION_COUNT_DISTINCT] = "count(DISTINCT ",
                                         [FUNCTION_PERCENTILE] = "percentile(",
                                         [FUNCTION_ROW_NUMBER] = "row_number(",
                                         [FUNCTION_RANK] = "rank(",
                                         [FUNCTION_DENSE_RANK] = "dense_rank("};
  if (function->kind == FUNCTION_SHIFT) {
    print_shift(printer, function);
  } else if (function->kind == FUNCTION_DIFFERENCE && function->swapped) {
    print_shift(printer, function);
    put(printer, " - ");
    print(printer, function->other, PRECEDENCE_PRODUCT);
  } else if (function->kind == FUNCTION_DIFFERENCE) {
    print(printer, function->other, PRECEDENCE_SUM);
    put(printer, " - ");
    print_shift(printer, function);
  } else {
    put(printer, openings[function->kind]);
    if (function->argument)
      print_collated(printer, function->argument, function->collation, PRECEDENCE_ANY);
    else if (function->kind == FUNCTION_COUNT)
      put(printer, "*");
    if (function->other) {
      put(printer, ", ");
      print(printer, function->other, PRECEDENCE_ANY);
    }
    put(printer, ")");
  }
}

static void print_slot(struct printer *printer, const struct expr *expr, enum precedence floor) {
  if (printer->slots) {
    int index = 0;
    while (index < printer->slot_count && printer->slots[index] != expr->slot)
      index++;
    if (index == printer->slot_count)
      printer->slots[printer->slot_count++] = expr->slot;
    put(printer, "?");
    put_integer(printer, index + 1);
  } else if (expr->level == 0 || !printer->plan) {
    put_name(printer, printer->schema->columns[expr->slot].name);
  } else {
    /* A step's slots are consecutive. */
    const struct function *functions = printer->plan->steps[expr->level - 1].functions;
    const struct function *function = &functions[expr->slot - functions[0].slot];
    bool enclosed = function->kind == FUNCTION_DIFFERENCE && floor > PRECEDENCE_SUM;
    put(printer, enclosed ? "(" : "");
    print_function(printer, function);
    put(printer, enclosed ? ")" : "");
  }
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

const char *expr_called_name(const struct expr *expr) {
  struct spelling spelling = spelling_of(expr);
  /* To SQLite, -> and ->> are functions. */
  bool calls = !spelling.precedence || (expr->kind == EXPR_CALL && expr->text[0] == '-');
  return calls ? spelling.text : NULL;
}

static bool is_operation(const struct expr *expr, enum operation operation) {
  return expr->kind == EXPR_OPERATION && expr->operation == operation;
}

static bool is_cast(const struct expr *expr) {
  return expr->kind == EXPR_CAST || is_operation(expr, OP_TO_INTEGER) ||
         is_operation(expr, OP_TO_REAL);
}

static bool is_comparison(const struct expr *expr) {
  return expr->kind == EXPR_IN || (expr->kind == EXPR_OPERATION && expr->operation >= OP_EQUAL &&
                                   expr->operation <= OP_IS_NOT);
}

/* A comparison would take the affinity of a bare CAST, and takes the first operand's COLLATE before
 * any other. */
static void print_operand(struct printer *printer, const struct expr *parent, int index,
                          enum precedence floor) {
  const struct expr *operand = parent->operands[index];
  if (!printer->schema && is_comparison(parent) && is_cast(operand))
    put(printer, "+");
  bool collates = is_comparison(parent) || is_operation(parent, OP_NULLIF) ||
                  (parent->kind == EXPR_CALL &&
                   (strcmp(parent->text, "min") == 0 || strcmp(parent->text, "max") == 0));
  if (index == 0 && collates)
    print_collated(printer, operand, parent->collation, floor);
  else
    print(printer, operand, floor);
}

/* The operands from `first` on, in parentheses. */
static void print_list(struct printer *printer, const struct expr *expr, int first) {
  put(printer, "(");
  for (int i = first; i < expr->operand_count; i++) {
    put(printer, i > first ? ", " : "");
    print_operand(printer, expr, i, PRECEDENCE_ANY);
  }
  put(printer, ")");
}

/* Prints at most `room` arguments. */
static void print_coalesced(struct printer *printer, const struct expr *expr, int room) {
  if (room > 2 && is_operation(expr->operands[0], OP_COALESCE))
    print_coalesced(printer, expr->operands[0], room - 1);
  else
    print(printer, expr->operands[0], PRECEDENCE_ANY);
  put(printer, ", ");
  print(printer, expr->operands[1], PRECEDENCE_ANY);
}

static void print_case(struct printer *printer, const struct expr *expr) {
  put(printer, "CASE");
  for (; is_operation(expr, OP_CHOOSE); expr = expr->operands[0]) {
    put(printer, " WHEN ");
    print(printer, expr->operands[1], PRECEDENCE_ANY);
    put(printer, " THEN ");
    print(printer, expr->operands[2], PRECEDENCE_ANY);
  }
  if (expr->kind != EXPR_VALUE || expr->value.tag != TAG_NULL) {
    put(printer, " ELSE ");
    print(printer, expr, PRECEDENCE_ANY);
  }
  put(printer, " END");
}

static void print_cast(struct printer *printer, const struct expr *expr) {
  static const char *const endings[] = {[AFFINITY_BLOB] = " AS BLOB)",
                                        [AFFINITY_TEXT] = " AS TEXT)",
                                        [AFFINITY_NUMERIC] = " AS NUMERIC)"};
  put(printer, "CAST(");
  print(printer, expr->operands[0], PRECEDENCE_ANY);
  put(printer, expr->kind == EXPR_CAST         ? endings[expr->affinity]
               : expr->operation == OP_TO_REAL ? " AS REAL)"
                                               : " AS INTEGER)");
}

/* SQL has no operator that applies an affinity. But a comparison with a CAST applies NUMERIC, and
 * so tells whether the CAST is what the affinity would give; and only blobs sort from x'' on. A
 * subquery names a larger operand v, so that it is printed once. */
static void print_conversion(struct printer *printer, const struct expr *expr) {
  static const struct {
    const char *name, *sql;
  } forms[] = {
      [CONVERT_NUMERIC_AFFINITY] =
          {"numeric", "CASE WHEN v = CAST(v AS NUMERIC) THEN CAST(v AS NUMERIC) ELSE v END"},
      [CONVERT_TEXT_AFFINITY] = {"text", "CASE WHEN v >= x'' THEN v ELSE CAST(v AS TEXT) END"},
      [CONVERT_OPERAND] = {"operand", "(v * 1)"},
      [CONVERT_ADDEND] = {"addend", "sum(v)"}};
  const struct expr *operand = expr->operands[0];
  const char *sql = forms[expr->conversion].sql;
  if (printer->schema) {
    put(printer, forms[expr->conversion].name);
    print_list(printer, expr, 0);
  } else if (operand->operand_count == 0 && expr->conversion != CONVERT_ADDEND) {
    for (const char *name; (name = strchr(sql, 'v')); sql = name + 1) {
      put_bytes(printer, sql, name - sql);
      print(printer, operand, PRECEDENCE_ANY);
    }
    put(printer, sql);
  } else {
    put(printer, "(SELECT ");
    put(printer, sql);
    put(printer, " FROM (SELECT ");
    print(printer, operand, PRECEDENCE_ANY);
    put(printer, " AS v))");
  }
}

static void print_operator(struct printer *printer, const struct expr *expr,
                           struct spelling spelling) {
  bool prefix = is_operation(expr, OP_NOT) || is_operation(expr, OP_BIT_NOT);
  put(printer, prefix ? spelling.text : "");
  print_operand(printer, expr, 0, spelling.precedence);
  if (expr->operand_count == 1) {
    put(printer, prefix ? "" : spelling.text);
    return;
  }
  put(printer, " ");
  put(printer, spelling.text);
  put(printer, " ");
  if (expr->kind == EXPR_IN)
    print_list(printer, expr, 1);
  else
    print_operand(printer, expr, 1, spelling.precedence + 1);
}

/* In parentheses if its operator binds more loosely than `floor`. */
static void print(struct printer *printer, const struct expr *expr, enum precedence floor) {
  struct spelling spelling = spelling_of(expr);
  if (spelling.precedence) {
    put(printer, spelling.precedence < floor ? "(" : "");
    print_operator(printer, expr, spelling);
    put(printer, spelling.precedence < floor ? ")" : "");
  } else if (is_operation(expr, OP_COALESCE)) {
    put(printer, "coalesce(");
    print_coalesced(printer, expr, MOST_ARGUMENTS);
    put(printer, ")");
  } else if (spelling.text) {
    put(printer, spelling.text);
    print_list(printer, expr, 0);
  } else if (is_cast(expr)) {
    print_cast(printer, expr);
  } else if (expr->kind == EXPR_OPERATION) {
    print_case(printer, expr);
  } else if (expr->kind == EXPR_CONVERT) {
    print_conversion(printer, expr);
  } else if (expr->kind == EXPR_SLOT) {
    print_slot(printer, expr, floor);
  } else if (expr->kind == EXPR_LITERAL) {
    put(printer, expr->text);
  } else if (expr->value.tag == TAG_NULL) {
    put(printer, "NULL");
  } else {
    put_integer(printer, (int64_t)expr->value.bits);
  }
}

/* Notes whether anything collates, and returns how many times slots are read. */
static size_t survey(struct printer *printer, const struct expr *expr) {
  size_t reads = expr->kind == EXPR_SLOT;
  printer->names_binary |= expr->collation != COLLATION_BINARY;
  for (int i = 0; i < expr->operand_count; i++)
    reads += survey(printer, expr->operands[i]);
  return reads;
}

bool expr_print_sql(struct arena *arena, const struct expr *expr, struct expr_sql *sql,
                    struct status *status) {
  struct printer printer = {.arena = arena, .status = status};
  printer.slots = arena_allocate(arena, survey(&printer, expr), sizeof *printer.slots, status);
  if (!printer.slots)
    return false;
  print(&printer, expr, PRECEDENCE_ANY);
  *sql = (struct expr_sql){printer.text, printer.slot_count, printer.slots};
  return !printer.failed;
}

const char *expr_describe(struct arena *arena, const struct expr *expr, const struct schema *schema,
                          struct status *status) {
  struct printer printer = {.arena = arena, .status = status, .schema = schema};
  print(&printer, expr, PRECEDENCE_ANY);
  return printer.text;
}

static void print_keys(struct printer *printer, const char *opening, const struct step *step,
                       int first, int end) {
  for (int i = first; i < end; i++) {
    const struct sort_key *key = &step->keys[i];
    put(printer, i == first ? opening : ", ");
    print_collated(printer, key->expr, key->collation, PRECEDENCE_ANY);
    put(printer, key->descending ? " DESC" : "");
    if (key->nulls_last != key->descending)
      put(printer, key->nulls_last ? " NULLS LAST" : " NULLS FIRST");
  }
}

static void print_step(struct printer *printer, const struct step *step) {
  static const char *const names[] = {
      [STEP_FILTER] = "filter ", [STEP_GROUP] = "group", [STEP_DISTINCT] = "distinct",
      [STEP_WINDOW] = "window",  [STEP_SORT] = "sort",   [STEP_LIMIT] = "limit "};
  put(printer, step->kind == STEP_GROUP && !step->key_count ? "aggregate" : names[step->kind]);
  if (step->condition || step->limit)
    print(printer, step->condition ? step->condition : step->limit, PRECEDENCE_ANY);
  if (step->offset) {
    put(printer, " offset ");
    print(printer, step->offset, PRECEDENCE_ANY);
  }
  print_keys(printer, " partition by ", step, 0, step->partition_count);
  print_keys(printer, step->kind == STEP_WINDOW ? " order by " : " by ", step,
             step->partition_count, step->key_count);
  for (int i = 0; i < step->function_count; i++) {
    const struct function *function = &step->functions[i];
    put(printer, i ? ", " : ": ");
    print_function(printer, function);
    if (function->frame == FRAME_SLIDING) {
      put(printer, " of last ");
      put_integer(printer, function->offset + 1);
    } else if (function->frame != FRAME_PARTITION) {
      put(printer, function->frame == FRAME_PEERS ? " running with peers" : " running");
    }
  }
}

const char *plan_describe(struct arena *arena, const struct plan *plan, struct status *status) {
  struct printer printer = {.arena = arena, .status = status, .schema = plan->schema, .plan = plan};
  put(&printer, "");
  for (int i = 0; i < plan->step_count; i++) {
    put(&printer, i ? "; " : "");
    print_step(&printer, &plan->steps[i]);
  }
  return printer.text;
}
