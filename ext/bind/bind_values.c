/* Binding VALUES, which to SQLite is a UNION ALL with an arm for each row. */
#include "ext/bind/arms.h"
#include "ext/bind/binder.h"

/* Each row becomes a SELECT with no FROM. */
static void bind_values_as_union(struct scope *scope, struct node *values) {
  values->kind = NODE_UNION;
  for (int row = 0; row < values->row_count; row++) {
    struct node *one_row = make_node(scope->planner, NODE_VALUES, NULL);
    one_row->row_count = 1;
    scope->top = one_row;
    for (int column = 0; column < values->column_count; column++)
      subqueries_join(scope, values->outputs[row * values->column_count + column]);
    node_add_input(scope->planner, values, scope->top);
  }
}

struct value_rows {
  struct scope *scope;
  int row_count, width;
  struct term *terms; /* a column at a time */
};

static struct term *term_at(const struct value_rows *values, int row, int column) {
  return &values->terms[(size_t)column * values->row_count + row];
}

static bool row_is_constant(const struct value_rows *values, int row, bool without_affinity) {
  const struct syntax *syntax = values->scope->select->values->operands[row];
  for (int i = 0; i < values->width; i++) {
    const struct term *term = term_at(values, row, i);
    if (!is_seen_as_constant(values->scope, syntax->operands[i], term->expr) ||
        (without_affinity && term->affinity))
      return false;
  }
  return true;
}

/* From 3.46, SQLite makes one subquery of a run of constant rows that starts with no affinity, and
 * reads it as it would a table. It does not in a view, or after a WITH. */
static void join_runs_of_constants(struct value_rows *values) {
  const struct scope *scope = values->scope;
  if (scope->binder->catalog->dialect->version < 3046000 || scope->environment.home ||
      scope->select->after_with)
    return;
  for (int first = 0, end; first < values->row_count; first = end) {
    end = first + 1;
    if (!row_is_constant(values, first, true))
      continue;
    while (end < values->row_count && row_is_constant(values, end, false))
      end++;
    for (int column = 0; end > first + 1 && column < values->width; column++) {
      const char *collation = term_at(values, first, column)->collation;
      for (int row = first; row < end; row++)
        *term_at(values, row, column) =
            (struct term){term_at(values, row, column)->expr, collation ? collation : "BINARY",
                          .looks = looks_of_affinity(AFFINITY_NONE)};
    }
  }
}

/* The expressions go in `outputs`, a column at a time, with each hidden column after its own. */
static void add_column(struct value_rows *values, struct node *node, int column,
                       enum purpose purpose, const struct expr **outputs) {
  struct scope *scope = values->scope;
  const struct term *terms = term_at(values, 0, column);
  const struct expr **own = outputs + (size_t)node->column_count * values->row_count;
  struct scope_column result = {.name = workspace_format(scope->work, "column%d", column + 1)};
  struct column_arms *arms = NULL;
  if (purpose >= AS_SET)
    result.term = arms_take_last(terms, values->row_count);
  else
    arms = arms_merge(scope, terms, values->row_count, &result.term, own + values->row_count);
  if (values->row_count == 1) /* it may be an arm of a compound */
    result.term = (struct term){NULL,
                                terms->collation,
                                terms->affinity,
                                .collates = terms->collates,
                                .shape = terms->shape,
                                .fit = terms->fit};
  unsigned may = 0;
  for (int row = 0; row < values->row_count; row++)
    may |= (own[row] = terms[row].expr)->may;
  result.term.looks =
      values->row_count == 1 ? terms->looks : looks_of_affinity(result.term.affinity);
  result.term.expr = make_column(scope->planner, node, node->column_count, may, NULL, NULL);
  APPEND(scope->work, node->output_names, node->column_count, result.name);
  if (arms) {
    arms->kind = make_column(scope->planner, node, node->column_count, MAY_BE_NUMBER, NULL, NULL);
    APPEND(scope->work, node->output_names, node->column_count, "arm");
    result.term.arms = values->row_count > 1 ? arms : NULL;
  }
  scope_add_result(scope->work, &scope->results, result);
}

void bind_values(struct scope *scope, enum purpose purpose) {
  const struct syntax *rows = scope->select->values;
  struct node *node = make_node(scope->planner, NODE_VALUES, NULL);
  struct value_rows values = {scope, rows->count, .width = rows->operands[0]->count};
  size_t count = (size_t)values.row_count * values.width;
  const struct expr **by_column = workspace_allocate(scope->work, 2 * count, sizeof *by_column);
  values.terms = workspace_allocate(scope->work, count, sizeof *values.terms);
  for (int row = 0; row < values.row_count; row++)
    for (int column = 0; column < values.width; column++)
      *term_at(&values, row, column) =
          bind_before(scope, rows->operands[row]->operands[column], STAGE_GROUPS, "VALUES");
  join_runs_of_constants(&values);
  for (int column = 0; column < values.width; column++)
    add_column(&values, node, column, purpose, by_column);
  node->row_count = values.row_count;
  node->outputs = workspace_allocate(scope->work, node_output_count(node), sizeof *node->outputs);
  bool constant = true;
  for (int i = 0; i < node_output_count(node); i++) {
    node->outputs[i] =
        by_column[(size_t)(i % node->column_count) * node->row_count + i / node->column_count];
    constant &= node->outputs[i]->constant;
  }
  if (!constant)
    bind_values_as_union(scope, node);
  scope->top = node;
}
