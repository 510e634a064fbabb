/* Binding a SELECT inside an expression.
 *
 * One that reads nothing around it and gives one row is a constant, computed once before the query.
 * Any other is the right input of a join, and still reads the left input's columns as they are. The
 * optimizer makes the two independent. */
#include "ext/bind/arms.h"
#include "ext/bind/binder.h"
#include "ext/bind/moved_conditions.h"

static struct subquery *open_subquery(struct scope *scope) {
  struct subquery *subquery = workspace_allocate(scope->work, 1, sizeof *subquery);
  subquery->outer = scope;
  subquery->first_id = scope->planner->id_count;
  return subquery;
}

static struct bound_rows bind_inside(struct subquery *subquery, const struct syntax_select *select,
                                     enum purpose purpose) {
  struct environment environment = subquery->outer->environment;
  environment.subquery = subquery;
  environment.nesting = NULL;
  return bind_select(subquery->outer->binder, select, environment, purpose);
}

static const char *next_name(struct scope *scope) {
  return workspace_format(scope->work, "subquery%d", ++scope->binder->subquery_count);
}

static struct node *add_join(struct subquery *subquery, enum join_kind kind,
                             const struct node *right) {
  struct scope *scope = subquery->outer;
  struct node *join = subquery->join = make_node(scope->planner, NODE_JOIN, NULL);
  join->join = kind;
  join->name = kind == JOIN_MARK ? next_name(scope) : NULL;
  join->column_count = kind == JOIN_MARK;
  subquery->right = right;
  subquery->result_node = kind == JOIN_MARK ? join->id : right->id;
  /* If this SELECT is flattened into an aggregate of no rows, SQLite runs the subquery on NULLs. */
  if (nesting_may_flatten_over_no_rows(scope->environment.nesting))
    node_list_add(scope->work, &scope->binder->unsure_over_no_rows,
                  kind == JOIN_MARK ? join : right);
  APPEND(scope->work, scope->subqueries, scope->subquery_count, subquery);
  return join;
}

static struct term mark_of(const struct subquery *subquery) {
  return (struct term){
      .expr = make_column(subquery->outer->planner, subquery->join, 0, MAY_BE_NUMBER, NULL, NULL),
      .stage = subquery->stage};
}

/* The columns of the first row, or NULLs. */
OUT_OF_LINE static struct term first_row_of(struct subquery *subquery, struct bound_rows rows) {
  struct scope *scope = subquery->outer;
  struct plan *plan = scope->binder->plan;
  rows = bind_projection(scope, rows, next_name(scope), false);
  ((struct node *)rows.top)->is_subquery = true;
  if (subquery->crossings)
    add_join(subquery, JOIN_FIRST, rows.top);
  else
    APPEND(scope->work, plan->subqueries, plan->subquery_count, rows.top);
  struct term *fields = workspace_allocate(scope->work, rows.columns.count, sizeof *fields);
  for (int i = 0; i < rows.columns.count; i++) {
    const struct term *result = &rows.columns.items[i].term;
    struct expr constant = {.kind = EXPR_SUBQUERY, .node = rows.top->id, .position = i};
    fields[i] =
        (struct term){subquery->crossings ? result->expr
                                          : make_expr(scope->planner, &constant, result->expr->may),
                      result->collation,
                      result->affinity,
                      subquery->stage,
                      result->collates,
                      .fit = result->fit};
  }
  /* A single value has its result's affinity, but no collation. */
  struct term term = {fields->expr, .affinity = fields->affinity, .stage = subquery->stage,
                      .fit = fields->fit};
  term.width = rows.columns.count > 1 ? rows.columns.count : 0;
  term.fields = fields;
  term.is_row_subquery = term.width;
  return term;
}

struct term bind_scalar_subquery(struct scope *scope, const struct syntax_select *select) {
  struct subquery *subquery = open_subquery(scope);
  return first_row_of(subquery, bind_inside(subquery, select, AS_FIRST_ROW));
}

OUT_OF_LINE static struct term existence_of(struct subquery *subquery, const struct node *top) {
  struct planner *planner = subquery->outer->planner;
  if (subquery->crossings) {
    add_join(subquery, JOIN_MARK, top);
    return mark_of(subquery);
  }
  struct scope_column one = {.name = "found", .term.expr = make_integer(planner, 1)};
  const struct expr *found = first_row_of(subquery, (struct bound_rows){top, {1, &one}}).expr;
  return (struct term){.expr = make_unary(planner, OP_NOT, make_unary(planner, OP_IS_NULL, found))};
}

struct term bind_exists(struct scope *scope, const struct syntax_select *select) {
  struct subquery *subquery = open_subquery(scope);
  return existence_of(subquery, bind_inside(subquery, select, AS_EXISTENCE).top);
}

/* In the versions that move an IN, a compound's column has no affinity that would change its own
 * values. So what is equal outside is equal in every arm, unless the member had to be converted. */
static const struct node *require_unconverted(struct scope *scope, const struct node *members,
                                              const struct term *field, const struct term *member) {
  if (!field->arms || member->affinity >= AFFINITY_NUMERIC || field->affinity == member->affinity)
    return members;
  const struct expr *converted = make_conversion(scope->planner, member->expr, field->affinity);
  if (converted == member->expr)
    return members;
  struct node *assertion = make_assertion(scope->planner, members, field->arms->assertion->refusal);
  node_add_condition(scope->planner, assertion,
                     make_binary(scope->planner, OP_IS, converted, member->expr));
  return assertion;
}

OUT_OF_LINE static struct term membership_of(struct subquery *subquery, const struct term *left,
                                             struct bound_rows rows, bool may_drop_rows) {
  struct scope *scope = subquery->outer;
  int width = MAXIMUM(left->width, 1);
  if (rows.columns.count != width)
    WORKSPACE_FAIL(scope->work, "the SELECT after IN has %d columns, and must have %d",
                   rows.columns.count, width);
  bool may_move =
      !subquery->crossings && scope->binder->catalog->dialect->version >= MOVES_SUBQUERIES;
  for (int i = 0; may_move && i < width; i++)
    rows.top = require_unconverted(scope, rows.top, left->width ? &left->fields[i] : left,
                                   &rows.columns.items[i].term);
  struct node *join = add_join(subquery, JOIN_MARK, rows.top);
  for (int i = 0; i < width; i++) {
    const struct term *field = left->width ? &left->fields[i] : left;
    APPEND(scope->work, subquery->reads, subquery->read_count, field->expr);
    struct term sides[] = {*arms_keep_outside(scope, field, may_move && may_drop_rows),
                           *arms_keep_outside(scope, &rows.columns.items[i].term, false)};
    sides[0].fit = sides[1].fit = FIT_EXACT; /* SQLite's index converts every value */
    APPEND(scope->work, join->conditions, join->condition_count,
           bind_comparison(scope, OP_EQUAL, sides, sides + 1));
  }
  join->member_count = width;
  subquery->stage = MAXIMUM(subquery->stage, left->stage);
  return mark_of(subquery);
}

/* Whether the term is the condition, or is reached from it through AND and OR alone. */
static bool is_positive_term(const struct syntax *condition, const struct syntax *term) {
  bool found = condition == term;
  bool logic = condition && condition->kind == SYNTAX_OPERATION &&
               (condition->operation == OP_AND || condition->operation == OP_OR);
  for (int i = 0; logic && !found && i < condition->count; i++)
    found = is_positive_term(condition->operands[i], term);
  return found;
}

struct term bind_in_select(struct scope *scope, const struct syntax *in, const struct term *left) {
  struct subquery *subquery = open_subquery(scope);
  struct bound_rows rows =
      bind_inside(subquery, in->select ? in->select : in->operands[1]->select, AS_SET);
  return membership_of(subquery, left, rows, !is_positive_term(scope->select->where, in));
}

struct subquery *subquery_of(const struct scope *scope, const struct expr *column) {
  workspace_spend(scope->work, scope->subquery_count);
  for (int i = 0; column->kind == EXPR_COLUMN && i < scope->subquery_count; i++)
    if (scope->subqueries[i]->result_node == column->node)
      return scope->subqueries[i];
  return NULL;
}

static void join_if_needed(void *context, const struct expr *leaf) {
  struct scope *scope = context;
  struct subquery *subquery = subquery_of(scope, leaf);
  if (!subquery || subquery->join->input_count)
    return;
  for (int i = 0; i < subquery->read_count; i++)
    subqueries_join(scope, subquery->reads[i]);
  node_add_input(scope->planner, subquery->join, scope->top);
  node_add_input(scope->planner, subquery->join, subquery->right);
  scope->top = subquery->join;
}

void subqueries_join(struct scope *scope, const struct expr *expr) {
  if (scope->subquery_count)
    expr_visit_leaves(expr, join_if_needed, scope);
}
