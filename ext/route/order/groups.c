/* The order that GROUP BY and DISTINCT need of their rows, and the one that they give. */
#include "ext/route/order/ordered.h"

static bool shows_order(const struct function *function) {
  return function->kind == FUNCTION_CONCAT ||
         (function_is_extreme(function->kind) && function->collation != COLLATION_BINARY);
}

static bool aggregates_show_order(const struct node *group) {
  for (int i = 0; i < group->function_count; i++)
    if (shows_order(&group->functions[i]))
      return true;
  return false;
}

static bool has_spellings(const struct node *node) {
  for (int i = 0; i < node->key_count; i++)
    if (node->keys[i].collation != COLLATION_BINARY)
      return true;
  return false;
}

/* Whether the order within a group is likely to show. If not, it can only through 1 and 1.0. */
static bool group_shows_order(const struct follower *all, const struct node *group) {
  bool shows = aggregates_show_order(group);
  for (int i = 0; i < group->bare_count; i++)
    shows |= !order_decides(all, group, (struct sort_key){.expr = group->bare[i]});
  return shows;
}

/* Gives each group its rows in SQLite's order, or checks that it makes no difference. */
static void order_within_groups(struct follower *all, struct node *group, struct ordered rows,
                                bool shows) {
  struct ordered within = {group->inputs[0], .ties = rows.ties, .sorted = rows.sorted};
  for (int i = 0; i < rows.count; i++)
    if (!order_decides(all, group, rows.keys[i].key))
      order_add_key(all, &within, rows.keys[i].key, 0);
  if (order_is_kept(within))
    return;
  bool known = shows && rows.ties != TIES_UNKNOWN;
  if (known && (!group->picker_count || aggregates_show_order(group))) {
    group->inputs[0] = order_sort(all, within).top;
    return;
  }
  group->checks = CHECK_VALUES | (shows && group->bare_count ? CHECK_ORDER : 0);
  /* Mostly one row has a group's min or max, and finding that out costs less than a sort. */
  for (int i = 0; known && i < within.count; i++)
    APPEND(all->planner->work, group->fallback_keys, group->fallback_count, within.keys[i].key);
  struct node *check = NULL;
  for (const struct function *function = group->functions;
       function < group->functions + group->function_count; function++) {
    if (!shows_order(function))
      continue;
    if (!check) {
      struct ordered grouped = order_of_sort(all, group, TIES_UNKNOWN);
      for (int i = 0; i < within.count; i++)
        order_add_key(all, &grouped, within.keys[i].key, 0);
      group->inputs[0] = check =
          order_check_ties(all, order_sort(all, within).top, grouped,
                           "the order in group_concat, or which spelling is the min or max");
    }
    bool sorts_itself = function->order_count && function->order->expr == function->argument &&
                        function->order->collation == COLLATION_BINARY;
    order_add_shown(all, check, sorts_itself ? NULL : function->argument);
    order_add_shown(all, check, function->other);
    for (int i = 0; !sorts_itself && i < function->order_count; i++)
      order_add_shown(all, check, function->order[i].expr);
  }
}

/* The arms of a merge take their compound's ORDER BY, which may turn the groups round. */
static bool may_take_directions(const struct follower *all, const struct node *group,
                                const struct plan_line *level) {
  bool merged = level->parent && text_after(level->parent->text, "MERGE");
  for (int i = 0; merged && i < all->plan->node_count; i++) {
    const struct node *sort = all->plan->nodes[i];
    for (int k = 0; sort->kind == NODE_SORT && k < sort->key_count; k++)
      if (sort->keys[k].descending && sort->key_count <= group->key_count)
        return true;
  }
  return false;
}

/* The key of the group that orders its rows as this one does. Its expression is NULL if none does.
 */
static struct sort_key as_group_key(const struct follower *all, const struct node *group,
                                    struct sort_key key) {
  const struct node *scan = order_scan_keyed_by(all, key.expr);
  const struct expr *found = NULL;
  for (const struct sort_key *own = group->keys; own < group->keys + group->key_count; own++)
    if (scan ? scan == order_scan_keyed_by(all, own->expr)
             : own->expr == key.expr && own->collation == key.collation)
      found = own->expr;
  key.expr = found;
  return key;
}

/* With no sorter, the groups come as their rows do, so any row of a group can stand for it. Mostly
 * that is the order of the group's own keys, in some sequence and direction. */
static struct ordered order_of_runs(struct follower *all, struct node *group, struct ordered rows) {
  struct node leading = {0}, own = {0};
  rows = order_numbered(all, rows);
  for (int i = 0; i < rows.count && !order_decides_all(all, &leading, group); i++) {
    struct sort_key key = as_group_key(all, group, rows.keys[i].key);
    APPEND(all->planner->work, leading.keys, leading.key_count, rows.keys[i].key);
    if (key.expr)
      APPEND(all->planner->work, own.keys, own.key_count, key);
  }
  bool total = order_decides_all(all, &leading, group);
  if (total && own.key_count && own.key_count == leading.key_count) {
    group->keys = own.keys;
    group->key_count = own.key_count;
    return order_as_it_is(group);
  }
  group->inputs[0] = rows.top;
  return (struct ordered){
      group, leading.key_count,
      workspace_copy_list(all->planner->work, rows.keys, leading.key_count, sizeof *rows.keys),
      .ties = total ? TIES_NONE : rows.ties};
}

/* A walk could meet a shared input many times. From 3.52, a set operation merges sorted arms. */
static bool may_have_sort(const struct node *node) {
  bool has = node->kind == NODE_SORT || node->shares_input ||
             (node->is_set_operation && sqlite3_libversion_number() >= 3052000);
  for (int i = 0; !has && i < node->input_count; i++)
    has = may_have_sort(node->inputs[i]);
  return has;
}

static bool asks_for_null(const struct expr *expr) {
  bool asks = expr_is_operation(expr, OP_IS_NULL) || expr_is_operation(expr, OP_IS);
  for (int i = 0; expr_is_operation(expr, OP_AND) && i < expr->operand_count; i++)
    asks |= asks_for_null(expr->operands[i]);
  return asks;
}

/* A walk could meet a shared input many times. */
static bool may_keep_only_nulls(const struct node *node) {
  bool may = node->shares_input;
  for (int i = 0; !may && i < node->condition_count; i++)
    may = asks_for_null(node->conditions[i]);
  for (int i = 0; !may && i < node->input_count; i++)
    may = may_keep_only_nulls(node->inputs[i]);
  return may;
}

struct ordered follow_group(struct follower *all, struct node *group, struct position at) {
  bool shows = group_shows_order(all, group);
  bool sorts = group->is_set_operation || level_says(at.level, "B-TREE FOR GROUP BY");
  /* From 3.47, it takes a nested SELECT's order for the groups', and then leaves out their ORDER BY
   * even if that goes the other way. */
  if (group->key_count && !sorts && at.under_sort && !level_says(at.level, "ORDER BY") &&
      sqlite3_libversion_number() >= 3047000 && may_have_sort(group))
    order_refuse(all, "whether it sorts the groups",
                 "leave out the nested SELECT's ORDER BY, or use UNION ALL");
  bool in_runs = group->key_count && !sorts && at.need == NEEDS_ORDER;
  at.under_distinct = false;
  at.under_aggregate = !group->key_count;
  struct ordered rows = follow_input(all, group, at, shows || in_runs ? NEEDS_ORDER : NEEDS_ROWS);
  struct ordered groups =
      !group->key_count          ? (struct ordered){group, .ties = TIES_NONE}
      : in_runs && !all->is_part ? order_of_runs(all, group, rows)
      : sorts && (group->is_set_operation || !may_take_directions(all, group, at.level))
          ? order_as_it_is(group)
          : order_unknown(group);
  /* For a lone min or max, SQLite may read just one end of an index, or one row if all are NULL. */
  bool seeks = !group->key_count && group->picker_count && level_says(at.level, "SEARCH ") &&
               (rows.count || may_keep_only_nulls(group));
  order_within_groups(all, group, seeks ? order_unknown(rows.top) : rows, shows);
  return groups;
}

struct ordered follow_distinct(struct follower *all, struct node *distinct, struct position at) {
  bool wanted = at.need == NEEDS_ORDER, spelled = has_spellings(distinct), keeps = true;
  at.under_distinct = true;
  struct ordered rows =
      follow_input(all, distinct, at, wanted || spelled ? NEEDS_ORDER : NEEDS_ROWS);
  /* Rows that are equal tie on keys which they decide, so those can be sorted afterwards. */
  struct node leading = {0};
  while (leading.key_count < rows.count &&
         (keeps = order_decides(all, distinct, rows.keys[leading.key_count].key)))
    APPEND(all->planner->work, leading.keys, leading.key_count, rows.keys[leading.key_count].key);
  if (rows.ties == TIES_UNKNOWN ||
      (!keeps && !spelled && order_decides_all(all, &leading, distinct))) {
    distinct->checks = CHECK_VALUES;
    rows.count = leading.key_count;
    rows.keys = workspace_copy_list(all->planner->work, rows.keys, rows.count, sizeof *rows.keys);
    rows.ties = order_decides_all(all, &leading, distinct) ? TIES_NONE : TIES_UNKNOWN;
  } else if (!keeps) {
    rows = order_sort(all, rows);
  }
  distinct->inputs[0] = rows.top;
  rows.top = distinct;
  return rows;
}
