/* From an expression's syntax to its node, spelling out SQLite's affinities and collations. */
#include "ext/bind/binder.h"

static const struct expr *literal(struct scope *scope, const char *text, unsigned may) {
  workspace_spend(scope->work, strlen(text));
  return make_expr(scope->planner, &(struct expr){.kind = EXPR_LITERAL, .text = text}, may);
}

static const struct expr *bind_number(struct scope *scope, const struct syntax *number,
                                      bool negated) {
  workspace_spend(scope->work, strlen(number->text));
  int64_t whole;
  if (syntax_integer(number, negated, &whole))
    return make_integer(scope->planner, whole);
  const char *text = negated ? workspace_format(scope->work, "-%s", number->text) : number->text;
  if (strpbrk(text, "xX"))
    WORKSPACE_FAIL(scope->work, "the hex literal %.40s does not fit in 64 bits", text);
  return literal(scope, text, MAY_BE_NUMBER);
}

static const struct expr *bind_string(struct scope *scope, const char *quoted) {
  unsigned may = MAY_BE_TEXT;
  if (strpbrk(quoted, "0123456789") && !quoted[strspn(quoted, "'0123456789+-.eE \t\n\v\f\r")])
    may |= MAY_SPELL_NUMBER;
  if (names_equal(quoted, "'now'"))
    may |= MAY_SAY_NOW;
  if (names_equal(quoted, "'localtime'") || names_equal(quoted, "'utc'"))
    may |= MAY_NAME_ZONE;
  if (names_equal(quoted, "'subsec'") || names_equal(quoted, "'subsecond'"))
    may |= MAY_SAY_SUBSEC;
  return literal(scope, quoted, may);
}

OUT_OF_LINE static struct term bind_name(struct scope *scope, const struct syntax *name) {
  struct term term;
  if (scope_resolve(scope, name, &term))
    return term;
  if (syntax_spells_truth(name))
    return (struct term){.expr = make_integer(scope->planner, names_equal(name->text, "true")),
                         .is_truth = true,
                         .looks = LOOKS_LIKE_NUMBER};
  const char *text = name->text;
  if (name->table)
    text = workspace_format(scope->work, "%s.%s", name->table, text);
  if (name->database)
    text = workspace_format(scope->work, "%s.%s", name->database, text);
  const struct schema *schema = scope->source_count == 1 ? scope->sources->schema : NULL;
  if (schema)
    WORKSPACE_FAIL(scope->work, "no column \"%.100s\" in %s.%s", text, schema->database,
                   schema->table);
  WORKSPACE_FAIL(scope->work, "no column \"%.100s\"%s", text,
                 scope->source_count == 1 ? " in the nested SELECT"
                 : scope->source_count    ? " in any table of FROM"
                                          : "");
}

static const struct expr *bind_is(struct scope *scope, const struct syntax *syntax,
                                  const struct term *terms) {
  struct planner *planner = scope->planner;
  const struct expr *left = terms[0].expr, *right = terms[1].expr;
  if (terms[0].width || terms[1].width)
    return bind_comparison(scope, syntax->operation, terms, terms + 1);
  if (right->kind == EXPR_VALUE && right->value.tag == TAG_NULL) {
    const struct expr *is_null = make_unary(planner, OP_IS_NULL, left);
    return syntax->operation == OP_IS ? is_null : make_unary(planner, OP_NOT, is_null);
  }
  if (terms[1].is_truth) {
    const struct expr *negation = make_unary(planner, OP_NOT, left);
    return make_binary(planner, syntax->operation, negation,
                       make_integer(scope->planner, !right->value.bits));
  }
  return bind_comparison(scope, syntax->operation, &terms[0], &terms[1]);
}

static const struct expr **allocate_exprs(struct scope *scope, int count) {
  return workspace_allocate(scope->work, count, sizeof(struct expr *));
}

static const struct expr *bind_operation(struct scope *scope, const struct syntax *syntax,
                                         const struct term *terms) {
  enum operation operation = syntax->operation;
  if (syntax->count == 1)
    return make_unary(scope->planner, operation, terms[0].expr);
  if (operation == OP_IS || operation == OP_IS_NOT)
    return bind_is(scope, syntax, terms);
  if (operation >= OP_EQUAL && operation <= OP_GREATER_EQUAL)
    return bind_comparison(scope, operation, &terms[0], &terms[1]);
  if (operation == OP_SUBTRACT)
    return bind_subtraction(scope, terms[0], terms[1]);
  const struct expr **operands = allocate_exprs(scope, syntax->count);
  for (int i = 0; i < syntax->count; i++)
    operands[i] = terms[i].expr;
  return make_chain(scope->planner, operation, operands, syntax->count);
}

/* From 3.39, SQLite's parser writes FALSE for IN (), and TRUE for NOT IN (). From 3.50.2 it does so
 * only if the operand calls no function. */
static struct term bind_empty_in(struct scope *scope, const struct syntax *in) {
  int version = scope->binder->catalog->dialect->version;
  return (struct term){.expr = make_integer(scope->planner, in->operation == OP_NOT),
                       .is_truth = version >= 3039000 && (version < 3050002 || !in->calls)};
}

static const struct expr *bind_between(struct scope *scope, const struct term *terms) {
  const struct expr *low = bind_comparison(scope, OP_GREATER_EQUAL, &terms[0], &terms[1]);
  return make_binary(scope->planner, OP_AND, low,
                     bind_comparison(scope, OP_LESS_EQUAL, &terms[0], &terms[2]));
}

static const struct expr *bind_case(struct scope *scope, const struct term *terms, int count) {
  bool has_base = count % 2 == 0;
  int arms = (count - 1) / 2;
  const struct expr **conditions = allocate_exprs(scope, arms);
  const struct expr **values = allocate_exprs(scope, arms);
  for (int i = 0; i < arms; i++) {
    const struct term *arm = &terms[has_base + 2 * i];
    conditions[i] = has_base ? bind_comparison(scope, OP_EQUAL, &terms[0], &arm[0]) : arm[0].expr;
    values[i] = arm[1].expr;
  }
  return make_choice(scope->planner, conditions, values, arms, terms[count - 1].expr);
}

static uint8_t looks_of_case(const struct term *terms, int count) {
  uint8_t looks = terms[count - 1].looks;
  for (int i = count - 2; i > 0; i -= 2)
    looks |= terms[i].looks;
  return looks;
}

/* NULL if the operation is sure to be the same as a term of WHERE. */
static const struct expr *bind_as_condition(struct scope *scope, const struct syntax *syntax,
                                            const struct term *terms) {
  if (terms->width && (syntax->operation == OP_EQUAL || syntax->operation == OP_IS))
    return bind_split_equality(scope, syntax->operation, terms);
  bool differs = false;
  for (int i = 0; syntax->operation == OP_AND && i < syntax->count; i++)
    differs |= terms[i].as_condition != NULL;
  if (!differs)
    return NULL;
  const struct expr **operands = allocate_exprs(scope, syntax->count);
  for (int i = 0; i < syntax->count; i++)
    operands[i] = term_as_condition(terms[i]);
  return make_chain(scope->planner, OP_AND, operands, syntax->count);
}

static const struct expr *bind_cast(struct scope *scope, const struct expr *operand,
                                    enum affinity affinity) {
  if (affinity == AFFINITY_INTEGER || affinity == AFFINITY_REAL)
    return make_unary(scope->planner, affinity == AFFINITY_REAL ? OP_TO_REAL : OP_TO_INTEGER,
                      operand);
  unsigned may = operand->may & ~MAY_BE_ANYTHING;
  may |= affinity == AFFINITY_TEXT      ? MAY_BE_TEXT | MAY_SPELL_NUMBER
         : affinity == AFFINITY_NUMERIC ? MAY_BE_NUMBER
                                        : 0;
  struct expr pattern = {
      .kind = EXPR_CAST, .affinity = affinity, .operand_count = 1, .operands = &operand};
  return make_expr(scope->planner, &pattern, may);
}

struct term term_derive(const struct expr *expr, const struct syntax *syntax,
                        const struct term *operands) {
  struct term term = {.expr = expr};
  for (int i = syntax->count; i-- > 0;) {
    term.stage = MAXIMUM(term.stage, operands[i].stage);
    if (syntax->collates && operands[i].collates) {
      term.collation = operands[i].collation;
      term.collates = true;
    }
  }
  return term;
}

static struct term bind_value_or_row(struct scope *scope, const struct syntax *syntax);

/* From 3.41, x IN ((SELECT ...)) tests every row of the SELECT, and not just the first. */
static bool is_in_select(const struct scope *scope, const struct syntax *in) {
  return in->kind == SYNTAX_IN_SELECT ||
         (in->kind == SYNTAX_IN && in->count == 2 && in->operands[1]->kind == SYNTAX_SUBQUERY &&
          scope->binder->catalog->dialect->version >= 3041000);
}

static bool may_be_row(const struct syntax *parent, int operand) {
  if (parent->kind == SYNTAX_CASE) /* the base, and each WHEN */
    return parent->count % 2 == 0 && (operand == 0 || (operand % 2 && operand < parent->count - 1));
  return parent->kind == SYNTAX_BETWEEN || (parent->kind == SYNTAX_IN && parent->count == 1) ||
         (parent->kind == SYNTAX_OPERATION && operation_is_comparison(parent->operation));
}

OUT_OF_LINE static void require_value(struct scope *scope, const struct term *term) {
  if (term->width)
    WORKSPACE_FAIL(scope->work, "row value misused: %d values stand where there must be one",
                   term->width);
}

struct term *bind_operands(struct scope *scope, const struct syntax *syntax) {
  struct term *terms = workspace_allocate(scope->work, syntax->count, sizeof *terms);
  for (int i = 0; i < syntax->count; i++) {
    int first_subquery = scope->subquery_count;
    terms[i] = bind_value_or_row(scope, syntax->operands[i]);
    if (i > 0 && scope->subquery_count > first_subquery)
      guard_subqueries(scope, syntax, terms, i, first_subquery);
    if (!may_be_row(syntax, i))
      require_value(scope, &terms[i]);
  }
  return terms;
}

OUT_OF_LINE static struct term bind_in(struct scope *scope, const struct syntax *in) {
  struct term *left = workspace_allocate(scope->work, 1, sizeof *left);
  *left = bind_value_or_row(scope, in->operands[0]);
  return bind_in_select(scope, in, left);
}

OUT_OF_LINE static struct term bind_operator(struct scope *scope, const struct syntax *syntax,
                                             const struct term *terms) {
  struct term term = terms[0];
  const struct expr *expr = term.expr;
  switch (syntax->kind) {
  case SYNTAX_COLLATE:
    term.collation = syntax->text;
    term.collates = true;
    term.shape = term.shape == SHAPE_CAST ? SHAPE_OTHER : term.shape;
    return term;
  case SYNTAX_PLUS:
    return (struct term){expr,
                         term.collation,
                         AFFINITY_NONE,
                         .stage = term.stage,
                         .collates = syntax->collates,
                         .looks = term.looks,
                         .is_nested_rowid = term.is_nested_rowid,
                         .is_windowed_rowid = term.is_windowed_rowid};
  case SYNTAX_CAST:
    return (struct term){bind_cast(scope, expr, syntax->affinity),
                         term.collation,
                         syntax->affinity,
                         term.stage,
                         syntax->collates,
                         .shape = SHAPE_CAST,
                         .fit = syntax->affinity == AFFINITY_NUMERIC ||
                                        syntax->affinity == AFFINITY_REAL
                                    ? FIT_NUMBER
                                    : FIT_EXACT,
                         .is_nested_rowid = term.is_nested_rowid,
                         .is_windowed_rowid = term.is_windowed_rowid};
  case SYNTAX_ROW:
    term = term_derive(expr, syntax, terms);
    term.width = syntax->count;
    term.fields = terms;
    return term;
  case SYNTAX_MINUS:
    expr = make_binary(scope->planner, OP_SUBTRACT, make_integer(scope->planner, 0), expr);
    break;
  case SYNTAX_BETWEEN:
    expr = bind_between(scope, terms);
    break;
  case SYNTAX_IN:
    if (syntax->count == 1)
      return bind_empty_in(scope, syntax);
    expr = bind_in_list(scope, syntax, terms);
    break;
  case SYNTAX_CASE:
    term = term_derive(bind_case(scope, terms, syntax->count), syntax, terms);
    term.looks = looks_of_case(terms, syntax->count);
    return term;
  default:
    term = term_derive(bind_operation(scope, syntax, terms), syntax, terms);
    term.as_condition = bind_as_condition(scope, syntax, terms);
    term.as_condition = term.as_condition == term.expr ? NULL : term.as_condition;
    return term;
  }
  return term_derive(expr, syntax, terms);
}

/* The number that a minus sign is part of, or NULL. From 3.46, SQLite reads - +1 as -1. */
static const struct syntax *negated_number(const struct scope *scope, const struct syntax *minus) {
  const struct syntax *operand = minus->operands[0];
  while (operand->kind == SYNTAX_PLUS && scope->binder->catalog->dialect->version >= 3046000)
    operand = operand->operands[0];
  return operand->kind == SYNTAX_NUMBER ? operand : NULL;
}

OUT_OF_LINE static struct term bind_literal(struct scope *scope, const struct syntax *syntax) {
  switch (syntax->kind) {
  case SYNTAX_NULL:
    return (struct term){.expr = make_value(scope->planner, value_null())};
  case SYNTAX_NUMBER:
    return (struct term){.expr = bind_number(scope, syntax, false)};
  case SYNTAX_MINUS:
    return (struct term){.expr = bind_number(scope, negated_number(scope, syntax), true)};
  case SYNTAX_STRING:
    return (struct term){.expr = bind_string(scope, syntax->text)};
  case SYNTAX_BLOB:
    return (struct term){.expr = literal(scope, syntax->text, MAY_SAY_ANY_WORD)};
  default: {
    struct expr parameter = {.kind = EXPR_PARAMETER, .position = syntax->number - 1};
    return (struct term){.expr =
                             make_expr(scope->planner, &parameter, MAY_BE_ANYTHING | MAY_SAY_NOW)};
  }
  }
}

static struct term bind_any(struct scope *scope, const struct syntax *syntax) {
  switch (syntax->kind) {
  case SYNTAX_NAME:
    return bind_name(scope, syntax);
  case SYNTAX_CALL:
    return bind_call(scope, syntax);
  case SYNTAX_SUBQUERY:
    return bind_scalar_subquery(scope, syntax->select);
  case SYNTAX_EXISTS:
    return bind_exists(scope, syntax->select);
  default:
    if (syntax->kind <= SYNTAX_PARAMETER ||
        (syntax->kind == SYNTAX_MINUS && negated_number(scope, syntax)))
      return bind_literal(scope, syntax);
    if (is_in_select(scope, syntax))
      return bind_in(scope, syntax);
    return bind_operator(scope, syntax, bind_operands(scope, syntax));
  }
}

static uint8_t looks_of(const struct syntax *syntax, const struct term *term) {
  switch (syntax->kind) {
  case SYNTAX_NULL:
  case SYNTAX_BLOB:
    return 0;
  case SYNTAX_STRING:
    return LOOKS_LIKE_TEXT;
  case SYNTAX_NAME:
  case SYNTAX_COLLATE:
  case SYNTAX_PLUS:
  case SYNTAX_CASE:
    return term->looks;
  case SYNTAX_CALL:
    return looks_of_affinity(strcmp(syntax->text, "||") == 0 ? AFFINITY_TEXT : AFFINITY_NONE);
  case SYNTAX_PARAMETER:
  case SYNTAX_CAST:
  case SYNTAX_SUBQUERY:
    return looks_of_affinity(term->affinity);
  default:
    return LOOKS_LIKE_NUMBER;
  }
}

/* A named window is bound anew for each call that uses it, and below that call, so the limits on
 * the text bound neither the work nor the depth. */
static struct term bind_value_or_row(struct scope *scope, const struct syntax *syntax) {
  workspace_limit(scope->work, ++scope->binder->depth, LIMIT_DEPTH, "levels in an expression");
  workspace_spend(scope->work,
                  LIMIT_EFFORT / LIMIT_PLAN_SIZE); /* so a walk ends at the plan's size */
  struct term term = bind_any(scope, syntax);
  term.looks = looks_of(syntax, &term);
  scope->binder->depth--;
  return term;
}

struct term bind_term(struct scope *scope, const struct syntax *syntax) {
  struct term term = bind_value_or_row(scope, syntax);
  require_value(scope, &term);
  return term;
}

struct term bind_before(struct scope *scope, const struct syntax *syntax, enum stage stage,
                        const char *place) {
  struct term term = bind_term(scope, syntax);
  scope_require_before(scope, term, stage, place);
  return term;
}
