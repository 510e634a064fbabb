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
  return may;
}

struct namesake_search {
  const struct follower *all;
  const struct expr *key, *column;
  bool found;
};

static void compare_places(void *context, const struct expr *leaf) {
  struct namesake_search *search = context;
  const struct expr *column = search->column;
  search->found |=
      leaf->kind == EXPR_COLUMN && column->kind == EXPR_COLUMN && leaf->node != column->node &&
      (leaf->position == column->position ||
       (order_scan_keyed_by(search->all, leaf) && order_scan_keyed_by(search->all, column)));
}

static void search_key(void *context, const struct expr *leaf) {
  struct namesake_search *search = context;
  search->column = leaf;
  expr_visit_leaves(search->key, compare_places, search);
}

/* It may not tell which table a column is of, when it asks whether the key is the argument. */
static bool may_concatenate_its_key(const struct follower *all, const struct function *function) {
  struct namesake_search search = {all, .key = function->order_count == 1 ? function->order->expr
                                                                          : NULL};
  if (search.key)
    expr_visit_leaves(function->argument, search_key, &search);
  return search.found;
}

static bool is_equality(const struct expr *expr) {
  return expr_is_operation(expr, OP_EQUAL) || expr_is_operation(expr, OP_IS);
}

/* Whether they have a column in common, and one of them joins it to another. */
static bool form_a_chain(const struct expr *one, const struct expr *other) {
  bool shares = false, joins = false;
  for (int i = 0; i < 2; i++)
    for (int k = 0; k < 2; k++)
      if (one->operands[i] == other->operands[k] && one->operands[i]->kind == EXPR_COLUMN) {
        shares = true;
        joins |= !one->operands[!i]->constant || !other->operands[!k]->constant;
      }
  return shares && joins;
}

/* SQLite may then use one equality's value under the other's collation. */
static bool equates_under_two_collations(const struct follower *all) {
  const struct expr *const *exprs = all->reader.exprs;
  for (int i = 0; i < all->reader.expr_count; i++) {
    if (!is_equality(exprs[i]) || exprs[i]->collation == COLLATION_BINARY)
      continue;
    workspace_spend(all->planner->work, all->reader.expr_count);
    for (int k = 0; k < all->reader.expr_count; k++)
      if (is_equality(exprs[k]) && exprs[k]->collation != exprs[i]->collation &&
          form_a_chain(exprs[i], exprs[k]))
        return true;
  }
  return false;
}

/* It then loses the mark that makes a whole number a REAL. */
static bool may_store_computed_real(const struct follower *all) {
  const struct plan *plan = all->plan;
  for (int i = 0; i < all->reader.expr_count; i++) {
    const struct expr *expr = all->reader.exprs[i];
    const struct node *scan = order_scan_of(all, expr);
    const struct table *table = scan ? (const struct table *)plan->tables[scan->table] : NULL;
    if (table && table->schema.columns[expr->position].affinity == AFFINITY_REAL &&
        table->storage[expr->position].field == FIELD_COMPUTED)
      return plan_says(all, "TEMP B-TREE") || plan_says(all, "MATERIALIZE") ||
             plan_says(all, "(subquery-") || plan_says(all, "SUBQUERY ") || all->is_part;
  }
  return false;
}

/* If a range of an index stands in for the pattern, SQLite tests that only after it has added the
 * row of NULLs. Its plan marks the right side of a LEFT JOIN from 3.39. */
static bool may_test_a_pattern_late(const struct follower *all) {
  const struct plan *plan = all->plan;
  bool matches = false, is_outer = false, searches = false;
  for (int i = 0; i < plan->call_count; i++)
    matches |= strcmp(plan->calls[i].name, "like") == 0 || strcmp(plan->calls[i].name, "glob") == 0;
  for (int i = 0; i < plan->node_count; i++)
    is_outer |= plan->nodes[i]->kind == NODE_JOIN &&
                (plan->nodes[i]->join == JOIN_LEFT || plan->nodes[i]->join == JOIN_FULL);
  bool is_unmarked = sqlite3_libversion_number() < 3039000 || plan_says(all, "RIGHT-JOIN");
  for (const struct plan_line *line = all->reader.nest->top->following; line;
       line = line->following)
    searches |= strstr(line->text, ">? AND ") && (is_unmarked || strstr(line->text, " LEFT-JOIN"));
  return matches && is_outer && searches;
}

/* SQLite keeps a group's columns, and a co-routine's, in registers that all their uses share. */
static bool may_give_registers(const struct node *node) {
  bool may = node->kind == NODE_GROUP || node->shares_input;
  for (const struct nested_select *nested = node->nested; nested; nested = nested->inner)
    may |= nested->may_stand_apart;
  for (int i = 0; !may && i < node->input_count; i++)
    may = node_shows_input(node, i) && may_give_registers(node->inputs[i]);
  return may;
}

static bool may_convert_in_place(const struct node *join) {
  for (int i = 0; i < join->member_count; i++) {
    const struct expr *test = join->conditions[i];
    const struct expr *value = test->operand_count ? test->operands[0] : test;
    if (value->kind == EXPR_CONVERT && value->operands[0]->kind == EXPR_COLUMN)
      return may_give_registers(join->inputs[0]);
  }
  return false;
}

/* The binder gives a compound this hidden column if its arms compare differently. */
static bool has_unlike_arms(const struct node *node) {
  return node->kind == NODE_UNION && strcmp(node->output_names[node->column_count - 1], "arm") == 0;
}

static const char *find_fault_before_3_42(const struct follower *all) {
  const struct plan *plan = all->plan;
  bool converts = false, fixes_a_column = false, mixes = false, skips_in_union = false;
  for (int i = 0; i < all->reader.expr_count; i++) {
    const struct expr *expr = all->reader.exprs[i];
    converts |= expr->kind == EXPR_CONVERT && !expr->constant;
    fixes_a_column |= is_equality(expr) && !expr->constant &&
                      (expr->operands[0]->constant || expr->operands[1]->constant);
  }
  for (int i = 0; i < plan->node_count; i++) {
    const struct node *node = plan->nodes[i];
    mixes |= has_unlike_arms(node);
    skips_in_union |=
        node->kind == NODE_LIMIT && node->offset && node->inputs[0]->kind == NODE_UNION;
  }
  if (mixes && fixes_a_column && plan_has_node(plan, NODE_JOIN))
    return "carry a constant into a UNION ALL under the wrong affinity (use SQLite 3.42 or later)";
  if (sqlite3_libversion_number() >= 3040000)
    return NULL;
  if (converts && plan_says(all, "BLOOM FILTER"))
    return "lose rows in a Bloom filter on a text that it compares as a number (use SQLite 3.40 or "
           "later)";
  if (skips_in_union && plan_has_node(plan, NODE_SORT))
    return "exceed the LIMIT of a UNION ALL that has an OFFSET (use SQLite 3.40 or later)";
  return NULL;
}

static const char *find_fault(const struct follower *all) {
  bool is_old = sqlite3_libversion_number() < 3054000;
  if (all->reader.may_skip_nulls)
    return "lose rows under DISTINCT with NULLS FIRST or LAST (use SQLite 3.54 or later)";
  if (all->reader.may_miss_null)
    return "miss a NULL in a DESC index that serves an IN (use SQLite 3.54 or later)";
  if (all->reader.has_row_lists && plan_says(all, "REUSE LIST SUBQUERY"))
    return "repeat rows for an IN of row values (use EXISTS)";
  if (all->reader.may_leap_from_null && sqlite3_libversion_number() < 3050004)
    return "add rows to a LEFT JOIN under DISTINCT (use SQLite 3.50.4 or later)";
  if (may_test_a_pattern_late(all))
    return "drop the unmatched rows of an outer join that searches an index for a LIKE (put + "
           "before the column)";
  if (equates_under_two_collations(all))
    return "mix up two collations under which a column is equated (give both one COLLATE)";
  if (is_old && may_store_computed_real(all))
    return "turn a generated REAL into an INTEGER (use SQLite 3.54 or later)";
  for (int i = 0; i < all->plan->node_count; i++) {
    const struct node *node = all->plan->nodes[i];
    if (node->kind == NODE_SORT && sqlite3_libversion_number() >= 3047000 &&
        may_mistake_order(all, i))
      return "take a nested SELECT's order for one under another collation (use one collation)";
    if (is_old && may_convert_in_place(node))
      return "keep the conversion that an IN makes of a column (CAST the column, or use SQLite "
             "3.54 or later)";
    for (int k = 0; is_old && k < node->function_count; k++)
      if (may_concatenate_its_key(all, &node->functions[k]))
        return "give group_concat's key in place of its value (use SQLite 3.54 or later)";
  }
  return sqlite3_libversion_number() < 3042000 ? find_fault_before_3_42(all) : NULL;
}

static _Noreturn void refuse(const struct follower *all, const char *fault) {
  WORKSPACE_FAIL(all->planner->work, "this SQLite's plan may %s", fault);
}

void order_refuse_faulty_plan(const struct follower *all) {
  const char *fault = find_fault(all);
  if (fault)
    refuse(all, fault);
}

static bool is_converted(const struct follower *all, const struct expr *column) {
  for (int i = 0; column->kind == EXPR_COLUMN && i < all->reader.expr_count; i++)
    if (all->reader.exprs[i]->kind == EXPR_CONVERT && all->reader.exprs[i]->operands[0] == column)
      return true;
  return false;
}

/* SQLite takes a column for a constant if it is equated with one, even after a conversion that
 * makes '7' and '07' equal. It may then leave out a sorter, or under a LIMIT leave an inner loop at
 * the first row that sorts too late. */
void order_refuse_faulty_keys(const struct follower *all, const struct node *node,
                              const struct plan_line *level) {
  const char *sorter = node->kind == NODE_GROUP      ? "B-TREE FOR GROUP BY"
                       : node->kind == NODE_DISTINCT ? "B-TREE FOR DISTINCT"
                                                     : "B-TREE FOR ORDER BY";
  bool may_skip = node->kind == NODE_SORT && level_loop_count(level) > 1 &&
                  plan_has_node(all->plan, NODE_LIMIT);
  if (sqlite3_libversion_number() >= 3054000 ||
      (node->key_count && level_says(level, sorter) && !may_skip))
    return;
  const struct function *lone = node->function_count == 1 ? node->functions : NULL;
  bool converted = lone &&
                   (lone->distinct || (!node->key_count && function_is_extreme(lone->kind))) &&
                   !level_says(level, "(DISTINCT)") && is_converted(all, lone->argument);
  for (int i = 0; i < node->key_count; i++)
    converted |= is_converted(all, node->keys[i].expr);
  if (converted)
    refuse(all, "not sort by a text that it compares as a number (use SQLite 3.54 or later)");
}
