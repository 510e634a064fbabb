/* Plans in which SQLite is known to give another answer than SQL asks for. A program gets SQLite's
 * answer on every run, so these are not routed. docs/differences.md lists them. */
#include "ext/route/order/ordered.h"
#include "ext/source/table.h"

static bool plan_says(const struct follower *all, const char *words) {
  for (const struct plan_line *line = all->reader.nest->top->following; line;
       line = line->following)
    if (strstr(line->text, words))
      return true;
  return false;
}

static const struct expr *below_projections(const struct plan *plan, const struct expr *expr) {
  const struct node *node = expr->kind == EXPR_COLUMN ? plan->by_id[expr->node] : NULL;
  return node && node->kind == NODE_PROJECT ? below_projections(plan, node->outputs[expr->position])
                                            : expr;
}

static bool is_sorted_otherwise(const struct plan *plan, const struct node *sort,
                                struct sort_key key) {
  for (int i = 0; i < sort->key_count; i++)
    if (sort->keys[i].collation != key.collation &&
        below_projections(plan, sort->keys[i].expr) == below_projections(plan, key.expr))
      return true;
  return false;
}

/* From 3.47, SQLite takes a nested SELECT's order for one that it needs, whatever its collation.
 * Any column of a part may be sorted outside it. */
static bool may_mistake_order(const struct follower *all, int place) {
  const struct plan *plan = all->plan;
  const struct node *sort = plan->nodes[place];
  bool may = false;
  for (int i = place + 1; i < plan->node_count; i++)
    for (int k = 0; k < plan->nodes[i]->key_count; k++)
      may |= is_sorted_otherwise(plan, sort, plan->nodes[i]->keys[k]);
  for (int i = 0; all->is_part && i < plan->column_count; i++)
    may |= is_sorted_otherwise(
        plan, sort,
        (struct sort_key){plan->columns[i].expr, .collation = plan->columns[i].declared.collation});
  return may && sqlite3_libversion_number() >= 3047000;
}

static void note_column(void *context, const struct expr *leaf) {
  uint64_t *places = context;
  *places += (uint64_t)leaf->position + 1;
}

/* It may not tell which table a column is of, when it asks whether the key is the argument. */
static bool may_concatenate_its_key(const struct function *function) {
  uint64_t key = 0, argument = 0;
  if (function->order_count != 1 || function->order->expr == function->argument)
    return false;
  expr_visit_leaves(function->order->expr, note_column, &key);
  expr_visit_leaves(function->argument, note_column, &argument);
  return key == argument;
}

/* It then loses the mark that makes a whole number a REAL. */
static bool may_store_computed_real(const struct follower *all) {
  const struct plan *plan = all->plan;
  for (int i = 0; i < PLANNER_BUCKETS; i++)
    for (const struct expr *expr = plan->planner->buckets[i]; expr; expr = expr->next) {
      const struct node *scan =
          expr->kind == EXPR_COLUMN && expr->node < plan->id_count ? plan->by_id[expr->node] : NULL;
      const struct table *table =
          scan && scan->kind == NODE_SCAN ? (const struct table *)plan->tables[scan->table] : NULL;
      if (table && table->schema.columns[expr->position].affinity == AFFINITY_REAL &&
          table->storage[expr->position].field == FIELD_COMPUTED)
        return plan_says(all, "TEMP B-TREE") || plan_says(all, "MATERIALIZE") ||
               plan_says(all, "(subquery-") || plan_says(all, "SUBQUERY ") || all->is_part;
    }
  return false;
}

static const char *find_fault(const struct follower *all) {
  bool is_old = sqlite3_libversion_number() < 3054000;
  if (all->reader.may_skip_nulls)
    return "lose rows under DISTINCT with NULLS FIRST or LAST (use SQLite 3.54 or later)";
  if (all->reader.may_miss_null)
    return "miss a NULL in a DESC index that serves an IN (use SQLite 3.54 or later)";
  if (all->reader.has_row_lists && plan_says(all, "REUSE LIST SUBQUERY"))
    return "repeat rows for an IN of row values (use EXISTS)";
  if (is_old && may_store_computed_real(all))
    return "turn a generated REAL into an INTEGER (use SQLite 3.54 or later)";
  for (int i = 0; i < all->plan->node_count; i++) {
    const struct node *node = all->plan->nodes[i];
    if (node->kind == NODE_SORT && may_mistake_order(all, i))
      return "take a nested SELECT's order for one under another collation (use one collation)";
    for (int k = 0; is_old && k < node->function_count; k++)
      if (may_concatenate_its_key(&node->functions[k]))
        return "give group_concat's key in place of its value (use SQLite 3.54 or later)";
  }
  return NULL;
}

static _Noreturn void refuse(const struct follower *all, const char *fault) {
  WORKSPACE_FAIL(all->planner->work, "this SQLite's plan may %s", fault);
}

void order_refuse_faulty_plan(const struct follower *all) {
  const char *fault = find_fault(all);
  if (fault)
    refuse(all, fault);
}

static bool is_converted(const struct plan *plan, const struct expr *column) {
  for (int i = 0; column && column->kind == EXPR_COLUMN && i < PLANNER_BUCKETS; i++)
    for (const struct expr *expr = plan->planner->buckets[i]; expr; expr = expr->next)
      if (expr->kind == EXPR_CONVERT && expr->operands[0] == column)
        return true;
  return false;
}

/* SQLite takes a column for a constant if it is equated with one, even after a conversion that
 * makes '7' and '07' equal. */
void order_refuse_faulty_keys(const struct follower *all, const struct node *node,
                              const struct plan_line *level) {
  const char *sorter = node->kind == NODE_GROUP      ? "B-TREE FOR GROUP BY"
                       : node->kind == NODE_DISTINCT ? "B-TREE FOR DISTINCT"
                                                     : "B-TREE FOR ORDER BY";
  if (sqlite3_libversion_number() >= 3054000 || (node->key_count && level_says(level, sorter)))
    return;
  bool converted = !node->key_count && node->function_count == 1 &&
                   function_is_extreme(node->functions->kind) &&
                   is_converted(all->plan, node->functions->argument);
  for (int i = 0; i < node->key_count; i++)
    converted |= is_converted(all->plan, node->keys[i].expr);
  if (converted)
    refuse(all, "not sort by a text that it compares as a number (use SQLite 3.54 or later)");
}
