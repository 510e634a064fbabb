/* From an expression's syntax to its node, spelling out SQLite's affinities and collations. */
#include "ext/parse/scope.h"

static const struct expr *integer(struct scope *scope, int64_t number) {
  return draft_value(scope->draft, value_integer(number));
}

static const struct expr *literal(struct scope *scope, const char *text, unsigned may) {
  draft_spend(scope->draft, strlen(text));
  return draft_node(scope->draft, &(struct expr){.kind = EXPR_LITERAL, .text = text}, may);
}

static const struct expr *bind_number(struct scope *scope, const struct syntax *number,
                                      bool negated) {
  draft_spend(scope->draft, strlen(number->text));
  int64_t whole;
  if (syntax_integer(number, negated, &whole))
    return integer(scope, whole);
  const char *text = negated ? workspace_format(scope->work, "-%s", number->text) : number->text;
  if (strpbrk(text, "xX"))
    WORKSPACE_FAIL(scope->work, "the hex literal %.40s does not fit in 64 bits", text);
  return literal(scope, text, MAY_BE_NUMBER);
}

static const struct expr *bind_string(struct scope *scope, const char *quoted) {
  unsigned may = MAY_BE_TEXT;
  if (strpbrk(quoted, "0123456789") && !quoted[strspn(quoted, "'0123456789+-.eE \t\n\v\f\r")])
    may |= MAY_SPELL_NUMBER;
  if (names_equal(quoted, "'now'") || names_equal(quoted, "'localtime'") ||
      names_equal(quoted, "'utc'"))
    may |= MAY_SAY_NOW;
  if (names_equal(quoted, "'subsec'") || names_equal(quoted, "'subsecond'"))
    may |= MAY_SAY_SUBSEC;
  return literal(scope, quoted, may);
}

static const struct scope_column *find_column(struct scope *scope, const struct syntax *name) {
  const struct scope_column *column = scope_find_input(scope, name);
  return column ? column : scope_find_alias(scope, name);
}

static bool is_truth(struct scope *scope, const struct syntax *syntax) {
  return syntax_spells_truth(syntax) && !find_column(scope, syntax);
}

static struct term bind_name(struct scope *scope, const struct syntax *name) {
  const struct scope_column *column = find_column(scope, name);
  if (column)
    return column->term;
  if (is_truth(scope, name))
    return (struct term){.expr = integer(scope, names_equal(name->text, "true"))};
  const struct schema *schema = scope->draft->schema;
  const char *text = name->text;
  if (name->table)
    text = workspace_format(scope->work, "%s.%s", name->table, text);
  if (name->database)
    text = workspace_format(scope->work, "%s.%s", name->database, text);
  if (scope->select->inner)
    WORKSPACE_FAIL(scope->work, "no column \"%.100s\" in the nested SELECT", text);
  WORKSPACE_FAIL(scope->work, "no column \"%.100s\" in %s.%s", text, schema->database,
                 schema->table);
}

static enum affinity comparison_affinity(enum affinity left, enum affinity right) {
  if (left == AFFINITY_NONE || right == AFFINITY_NONE || MAXIMUM(left, right) >= AFFINITY_NUMERIC)
    return MAXIMUM(left, right);
  return AFFINITY_BLOB;
}

static const struct expr *compare(struct scope *scope, enum operation operation, struct term left,
                                  struct term right) {
  enum affinity affinity = comparison_affinity(left.affinity, right.affinity);
  bool by_left = left.collates || (!right.collates && left.collation);
  const struct expr *operands[] = {draft_convert(scope->draft, left.expr, affinity),
                                   draft_convert(scope->draft, right.expr, affinity)};
  struct expr shape = {
      .kind = EXPR_OPERATION, .operation = operation, .operand_count = 2, .operands = operands};
  shape.collation = scope_collation(scope, by_left ? left.collation : right.collation,
                                    node_of(operands[0])->may & node_of(operands[1])->may);
  return draft_node(scope->draft, &shape, MAY_BE_NUMBER);
}

static const struct expr *bind_is(struct scope *scope, const struct syntax *syntax,
                                  const struct term *terms) {
  struct draft *draft = scope->draft;
  const struct expr *left = terms[0].expr, *right = terms[1].expr;
  if (right->kind == EXPR_VALUE && right->value.tag == TAG_NULL) {
    const struct expr *is_null = draft_unary(draft, OP_IS_NULL, left);
    return syntax->operation == OP_IS ? is_null : draft_unary(draft, OP_NOT, is_null);
  }
  if (is_truth(scope, syntax_without_collate(syntax->operands[1]))) {
    const struct expr *negation = draft_unary(draft, OP_NOT, left);
    return draft_binary(draft, syntax->operation, negation, integer(scope, !right->value.bits));
  }
  return compare(scope, syntax->operation, terms[0], terms[1]);
}

static const struct expr **allocate_exprs(struct scope *scope, int count) {
  return workspace_allocate(scope->work, count, sizeof(struct expr *));
}

static const struct expr *bind_operation(struct scope *scope, const struct syntax *syntax,
                                         const struct term *terms) {
  enum operation operation = syntax->operation;
  if (syntax->count == 1)
    return draft_unary(scope->draft, operation, terms[0].expr);
  if (operation == OP_IS || operation == OP_IS_NOT)
    return bind_is(scope, syntax, terms);
  if (operation >= OP_EQUAL && operation <= OP_GREATER_EQUAL)
    return compare(scope, operation, terms[0], terms[1]);
  if (operation == OP_SUBTRACT)
    return bind_subtraction(scope, terms[0].expr, terms[1].expr);
  const struct expr **operands = allocate_exprs(scope, syntax->count);
  for (int i = 0; i < syntax->count; i++)
    operands[i] = terms[i].expr;
  return draft_chain(scope->draft, operation, operands, syntax->count);
}

/* Only the left operand's affinity and collation count, unless the list is one constant. */
static const struct expr *bind_in(struct scope *scope, const struct term *terms, int count) {
  if (count == 1)
    return integer(scope, 0);
  const char *collation = terms[0].collation;
  if (count == 2 && terms[1].expr->level < 0 && terms[1].collates && !terms[0].collates)
    collation = terms[1].collation;
  const struct expr **operands = allocate_exprs(scope, count);
  unsigned listed = 0;
  for (int i = 0; i < count; i++) {
    operands[i] = draft_convert(scope->draft, terms[i].expr, terms[0].affinity);
    listed |= i ? node_of(operands[i])->may : 0;
  }
  struct expr shape = {.kind = EXPR_IN, .operand_count = count, .operands = operands};
  shape.collation = scope_collation(scope, collation, node_of(operands[0])->may & listed);
  return draft_node(scope->draft, &shape, MAY_BE_NUMBER);
}

static const struct expr *bind_between(struct scope *scope, const struct term *terms) {
  const struct expr *low = compare(scope, OP_GREATER_EQUAL, terms[0], terms[1]);
  return draft_binary(scope->draft, OP_AND, low, compare(scope, OP_LESS_EQUAL, terms[0], terms[2]));
}

static const struct expr *bind_case(struct scope *scope, const struct term *terms, int count) {
  bool has_base = count % 2 == 0;
  int arms = (count - 1) / 2;
  const struct expr **conditions = allocate_exprs(scope, arms);
  const struct expr **values = allocate_exprs(scope, arms);
  for (int i = 0; i < arms; i++) {
    const struct term *arm = &terms[has_base + 2 * i];
    conditions[i] = has_base ? compare(scope, OP_EQUAL, terms[0], arm[0]) : arm[0].expr;
    values[i] = arm[1].expr;
  }
  return draft_choice(scope->draft, conditions, values, arms, terms[count - 1].expr);
}

static const struct expr *bind_cast(struct scope *scope, const struct expr *operand,
                                    enum affinity affinity) {
  if (affinity == AFFINITY_INTEGER || affinity == AFFINITY_REAL)
    return draft_unary(scope->draft, affinity == AFFINITY_REAL ? OP_TO_REAL : OP_TO_INTEGER,
                       operand);
  unsigned may = node_of(operand)->may & ~MAY_BE_ANYTHING;
  may |= affinity == AFFINITY_TEXT      ? MAY_BE_TEXT | MAY_SPELL_NUMBER
         : affinity == AFFINITY_NUMERIC ? MAY_BE_NUMBER
                                        : 0;
  struct expr shape = {
      .kind = EXPR_CAST, .affinity = affinity, .operand_count = 1, .operands = &operand};
  return draft_node(scope->draft, &shape, may);
}

struct term term_derive(const struct expr *expr, const struct syntax *syntax,
                        const struct term *operands) {
  for (int i = 0; syntax->collates && i < syntax->count; i++)
    if (operands[i].collates)
      return (struct term){expr, operands[i].collation, AFFINITY_NONE, true};
  return (struct term){.expr = expr};
}

struct term *bind_operands(struct scope *scope, const struct syntax *syntax) {
  struct term *terms = workspace_allocate(scope->work, syntax->count, sizeof *terms);
  for (int i = 0; i < syntax->count; i++)
    terms[i] = bind_term(scope, syntax->operands[i]);
  return terms;
}

static struct term bind_operator(struct scope *scope, const struct syntax *syntax) {
  const struct term *terms = bind_operands(scope, syntax);
  const struct expr *expr = terms[0].expr;
  switch (syntax->kind) {
  case SYNTAX_COLLATE:
    return (struct term){expr, syntax->text, terms[0].affinity, true};
  case SYNTAX_PLUS:
    return (struct term){expr, terms[0].collation, AFFINITY_NONE, syntax->collates};
  case SYNTAX_CAST:
    return (struct term){bind_cast(scope, expr, syntax->affinity), terms[0].collation,
                         syntax->affinity, syntax->collates};
  case SYNTAX_MINUS:
    expr = draft_binary(scope->draft, OP_SUBTRACT, integer(scope, 0), expr);
    break;
  case SYNTAX_BETWEEN:
    expr = bind_between(scope, terms);
    break;
  case SYNTAX_IN:
    expr = bind_in(scope, terms, syntax->count);
    break;
  case SYNTAX_CASE:
    expr = bind_case(scope, terms, syntax->count);
    break;
  default:
    expr = bind_operation(scope, syntax, terms);
  }
  return term_derive(expr, syntax, terms);
}

static struct term bind_any(struct scope *scope, const struct syntax *syntax) {
  switch (syntax->kind) {
  case SYNTAX_NULL:
    return (struct term){.expr = draft_value(scope->draft, value_null())};
  case SYNTAX_NUMBER:
    return (struct term){.expr = bind_number(scope, syntax, false)};
  case SYNTAX_STRING:
    return (struct term){.expr = bind_string(scope, syntax->text)};
  case SYNTAX_BLOB:
    return (struct term){.expr = literal(scope, syntax->text, 0)};
  case SYNTAX_PARAMETER:
    WORKSPACE_FAIL(scope->work, "a parameter (%.40s) is not supported; " USE_OUTER_QUERY,
                   syntax->text);
  case SYNTAX_NAME:
    return bind_name(scope, syntax);
  case SYNTAX_CALL:
    return bind_call(scope, syntax);
  default:
    if (syntax->kind == SYNTAX_MINUS && syntax->operands[0]->kind == SYNTAX_NUMBER)
      return (struct term){.expr = bind_number(scope, syntax->operands[0], true)};
    return bind_operator(scope, syntax);
  }
}

/* A named window is bound anew for each call that uses it, and below that call, so the limits on
 * the text bound neither the work nor the depth. */
struct term bind_term(struct scope *scope, const struct syntax *syntax) {
  workspace_limit(scope->work, ++scope->depth, LIMIT_DEPTH, "levels in an expression");
  draft_spend(scope->draft, LIMIT_EFFORT / LIMIT_PLAN_SIZE); /* so a walk ends at the plan's size */
  struct term term = bind_any(scope, syntax);
  scope->depth--;
  return term;
}

struct term bind_before(struct scope *scope, const struct syntax *syntax, int level,
                        const char *place) {
  struct term term = bind_term(scope, syntax);
  scope_require_before(scope, term.expr, level, place);
  return term;
}
