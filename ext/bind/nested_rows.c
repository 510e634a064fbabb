#include "ext/bind/nested_rows.h"

#include "ext/bind/arms.h"
#include "ext/bind/moved_conditions.h"

static const char COMPARISON_DIFFERS[] =
    "a column of a nested SELECT has another affinity or collation in some arm of a compound, or "
    "another value before its affinity is applied, and SQLite's plan decides which a comparison "
    "sees; CAST it to one type in every arm";
static const char VALUE_DIFFERS[] =
    "a column of a nested SELECT has values that its affinity would change, and SQLite's plan "
    "decides whether it does; put a unary + before the result, or CAST it to INTEGER or TEXT";

/* Only text and blobs sort after infinity. */
const struct expr *test_for_number(struct planner *planner, const struct expr *value) {
  const struct expr *infinity =
      make_expr(planner, &(struct expr){EXPR_LITERAL, .text = "9e999"}, MAY_BE_NUMBER);
  return make_binary(planner, OP_LESS_EQUAL, value, infinity);
}

static const struct expr *if_number(struct planner *planner, const struct expr *value,
                                    const struct expr *instead) {
  const struct expr *is_number = test_for_number(planner, value);
  return make_choice(planner, &is_number, &instead, 1, value);
}

/* The least and the greatest integer are left as REALs. */
static const struct expr *whole_reals_to_integers(struct planner *planner,
                                                  const struct expr *value) {
  const struct expr *whole = make_unary(planner, OP_TO_INTEGER, value);
  const struct expr *is_whole =
      make_binary(planner, OP_AND, make_binary(planner, OP_EQUAL, whole, value),
                  make_binary(planner, OP_GREATER, whole, make_integer(planner, INT64_MIN)));
  return make_choice(planner, &is_whole, &whole, 1, value);
}

/* As a table's column would store it. Adding 0 drops the sign of -0.0. */
static const struct expr *apply_affinity(struct planner *planner, const struct term *term) {
  const struct expr *value = make_conversion(planner, term->expr, term->affinity);
  if (term->affinity != AFFINITY_REAL)
    return term->affinity == AFFINITY_TEXT ? value : whole_reals_to_integers(planner, value);
  const struct expr *zero = make_integer(planner, 0);
  if (expr_is_operation(value, OP_TO_REAL))
    return make_binary(planner, OP_ADD, value, zero);
  return if_number(planner, value,
                   make_binary(planner, OP_ADD, make_unary(planner, OP_TO_REAL, value), zero));
}

static bool applies_affinity(const struct scope *scope, unsigned runs) {
  return runs == RUNS_MATERIALIZED && scope->binder->catalog->dialect->version / 1000 == 3040;
}

/* Every version makes a REAL of an integer that it reads from a column of REAL affinity. */
const struct expr *nested_value(struct scope *scope, const struct term *term, unsigned run) {
  struct planner *planner = scope->planner;
  if (term->fit == FIT_EXACT || term->affinity < AFFINITY_TEXT || run == RUNS_FLATTENED)
    return term->expr;
  if (applies_affinity(scope, run))
    return apply_affinity(planner, term);
  return term->affinity == AFFINITY_REAL && term->fit == FIT_LOOSE
             ? if_number(planner, term->expr, make_unary(planner, OP_TO_REAL, term->expr))
             : term->expr;
}

const struct expr *kind_of_number(struct planner *planner, const struct expr *value) {
  const struct expr *zero = make_binary(planner, OP_MULTIPLY, value, make_integer(planner, 0));
  return make_binary(planner, OP_DIVIDE,
                     make_binary(planner, OP_ADD, zero, make_integer(planner, 1)),
                     make_integer(planner, 2));
}

static struct node *assertion_on_top(struct scope *scope, struct bound_rows *rows,
                                     struct node **assertion, const char *refusal) {
  if (!*assertion)
    rows->top = *assertion = make_assertion(scope->planner, rows->top, refusal);
  return *assertion;
}

struct conversion_of_rows {
  struct scope *scope;
  const struct nesting *nesting;
  struct bound_rows *rows;
  struct node *same_values, *same_comparisons, *moved_conditions; /* each made when it is needed */
};

static struct node *where_conditions_move(struct conversion_of_rows *all) {
  assertion_on_top(all->scope, all->rows, &all->moved_conditions, COMPARISON_DIFFERS);
  all->moved_conditions->lets_filters_pass = true;
  return all->moved_conditions;
}

static void require_identical(struct conversion_of_rows *all, const struct expr *a,
                              const struct expr *b) {
  struct planner *planner = all->scope->planner;
  struct node *assertion =
      assertion_on_top(all->scope, all->rows, &all->same_values, VALUE_DIFFERS);
  node_add_condition(planner, assertion, make_binary(planner, OP_IS, a, b));
  node_add_condition(
      planner, assertion,
      make_binary(planner, OP_IS, kind_of_number(planner, a), kind_of_number(planner, b)));
}

/* Before 3.40, a comparison applies the column's affinity to its values, but an automatic index
 * holds them as they are. A routed statement must find the rows that SQLite's plan does. */
static bool may_be_indexed_unconverted(const struct conversion_of_rows *all,
                                       const struct term *term) {
  const struct catalog *catalog = all->scope->binder->catalog;
  unsigned runs = all->nesting->runs;
  bool may_be_inner_loop =
      runs & RUNS_MATERIALIZED || (runs != RUNS_FLATTENED && all->scope->environment.subquery);
  return catalog->trusted && catalog->dialect->version < 3040000 && may_be_inner_loop &&
         term->fit == FIT_LOOSE && term->affinity >= AFFINITY_TEXT;
}

static void require_conversion_to_keep(struct conversion_of_rows *all, const struct term *term) {
  struct planner *planner = all->scope->planner;
  node_add_condition(planner,
                     assertion_on_top(all->scope, all->rows, &all->same_values, VALUE_DIFFERS),
                     make_binary(planner, OP_IS, term->expr,
                                 make_conversion(planner, term->expr, term->affinity)));
}

static void convert_value(struct conversion_of_rows *all, struct term *term) {
  const struct expr *value = NULL;
  if (may_be_indexed_unconverted(all, term))
    require_conversion_to_keep(all, term);
  for (unsigned run = RUNS_FLATTENED; run <= RUNS_MATERIALIZED; run *= 2) {
    if (!(all->nesting->runs & run))
      continue;
    const struct expr *own = nested_value(all->scope, term, run);
    if (value && own != value)
      require_identical(all, value, own);
    value = value ? value : own;
  }
  if (value == term->expr)
    return;
  if (applies_affinity(all->scope, all->nesting->runs))
    term->fit = FIT_EXACT;
  term->expr =
      all->nesting->takes_conditions
          ? make_variants(all->scope->planner, where_conditions_move(all), value, term->expr)
          : value;
}

/* Once a compound's rows have left a SELECT that is not flattened, only a condition that is moved
 * can still reach its arms. */
static void place_comparisons(struct conversion_of_rows *all, struct term *term) {
  unsigned runs = all->nesting->runs;
  bool is_own = !term->arms->assertion;
  if (!(runs & RUNS_FLATTENED) && !all->nesting->takes_conditions) {
    term->arms = NULL;
    return;
  }
  if (!is_own && (runs == RUNS_FLATTENED || term->arms->compared == COMPARED_OUTSIDE))
    return;
  struct column_arms *arms = workspace_copy_list(all->scope->work, term->arms, 1, sizeof *arms);
  bool flattens = runs & RUNS_FLATTENED && all->scope->binder->catalog->dialect->version < 3040000;
  arms->compared = !flattens                ? COMPARED_OUTSIDE
                   : runs == RUNS_FLATTENED ? COMPARED_IN_ARMS
                                            : COMPARED_SOMEWHERE;
  arms->assertion =
      arms->compared == COMPARED_OUTSIDE && !arms->has_levels
          ? where_conditions_move(all)
          : assertion_on_top(all->scope, all->rows, &all->same_comparisons, COMPARISON_DIFFERS);
  arms->asserted_kind = arms->kind;
  term->arms = arms;
}

void nested_rows_convert(struct scope *scope, const struct nesting *nesting,
                         struct bound_rows *rows) {
  struct conversion_of_rows all = {scope, nesting, .rows = rows};
  if (!nesting->takes_conditions && !(nesting->runs & RUNS_FLATTENED))
    node_list_add(scope->work, &scope->binder->fences, rows->top);
  for (int i = 0; i < rows->columns.count; i++) {
    struct term *term = &rows->columns.items[i].term;
    if (!(nesting->runs & RUNS_FLATTENED))
      term->shape = SHAPE_COLUMN;
    else if (term->shape < SHAPE_COLUMN)
      term->shape = nesting->runs == RUNS_FLATTENED ? SHAPE_OTHER : SHAPE_COLUMN_UNLESS_FLATTENED;
    convert_value(&all, term);
    if (term->arms)
      place_comparisons(&all, term);
  }
}

bool is_null_over_no_rows(struct scope *scope, const struct expr *expr, int first_id) {
  if (expr->kind == EXPR_VARIANTS)
    return is_null_over_no_rows(scope, expr->operands[0], first_id);
  bool strict = expr->kind == EXPR_CONVERT || expr->kind == EXPR_CAST ||
                (expr->kind == EXPR_OPERATION && expr->operation <= OP_GREATER_EQUAL &&
                 expr->operation != OP_IS_NULL);
  for (int i = 0; strict && !expr->constant && i < expr->operand_count; i++)
    if (is_null_over_no_rows(scope, expr->operands[i], first_id))
      return true;
  return expr->kind == EXPR_COLUMN && expr->node >= first_id &&
         !node_list_has(scope->work, &scope->binder->unsure_over_no_rows, expr->node);
}

void nested_rows_hide(struct scope *scope, struct bound_rows *rows, int column,
                      struct node **project, bool unsure) {
  if (!*project) {
    rows->top = *project = make_node(scope->planner, NODE_PROJECT, rows->top);
    (*project)->shows_bare_columns = true;
    if (unsure)
      node_list_add(scope->work, &scope->binder->unsure_over_no_rows, *project);
  }
  struct scope_column *hidden = &rows->columns.items[column];
  hidden->term.expr = node_add_output(scope->planner, *project, hidden->term.expr, hidden->name);
}
