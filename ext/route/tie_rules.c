#include "ext/route/tie_rules.h"

#include "ext/execute/relation/ties.h"

struct rules {
  const struct plan *plan;
  const struct sqlite_plan *sqlite;
  int windows, keyed_groups;
  uint8_t *in_order; /* by id: the node's rows come in SQLite's order */
  uint8_t *checks;   /* a condition that is true sets CHECK_ORDER */
  struct status *status;
};

/* Whether rows that tie on the node's keys are equal in the expression, under that collation. */
static bool has_key(const struct node *node, const struct expr *expr, enum collation collation) {
  for (int i = 0; i < node->key_count; i++)
    if (node->keys[i].expr == expr &&
        (node->keys[i].collation == COLLATION_BINARY || node->keys[i].collation == collation))
      return true;
  return expr->constant;
}

static bool has_keys_of(const struct node *node, const struct node *other) {
  for (int i = 0; i < other->key_count; i++)
    if (!has_key(node, other->keys[i].expr, other->keys[i].collation))
      return false;
  return true;
}

static bool input_is_in_order(const struct rules *rules, const struct node *node) {
  return rules->in_order[node->inputs[0]->id];
}

/* From 3.47, SQLite may read a materialized SELECT from its end, to get the opposite order or a
 * lone min or max. A node comes after its inputs in the plan. */
static bool may_be_read_backwards(const struct plan *plan, const struct node *sort) {
  bool wanted = false;
  for (int i = plan->node_count - 1; plan->nodes[i] != sort; i--) {
    const struct node *node = plan->nodes[i];
    wanted |= node->kind == NODE_SORT || node->kind == NODE_WINDOW ||
              (node->kind == NODE_GROUP && !node->key_count && node->function_count == 1 &&
               function_is_extreme(node->functions->kind));
  }
  return wanted && sqlite3_libversion_number() >= 3047000;
}

/* SQLite may drop the ORDER BY of a nested SELECT, and run several windows in another order. A
 * table with no rowid may be read backwards. */
static bool comes_in_order(const struct rules *rules, const struct node *node) {
  switch (node->kind) {
  case NODE_SCAN:
    return rules->sqlite->in_table_order && rules->plan->tables[node->table]->rowid >= 0;
  case NODE_VALUES:
    return true;
  case NODE_GROUP:
    return !node->key_count || rules->sqlite->sorted_groupings >= rules->keyed_groups;
  case NODE_SORT:
    return node->limit && input_is_in_order(rules, node) &&
           !may_be_read_backwards(rules->plan, node);
  case NODE_WINDOW:
    return rules->windows == 1 && input_is_in_order(rules, node);
  case NODE_FILTER:
  case NODE_ASSERT:
  case NODE_DISTINCT:
  case NODE_LIMIT:
  case NODE_NUMBER:
  case NODE_PROJECT:
    return input_is_in_order(rules, node);
  default:
    return false;
  }
}

static bool refuse(const struct rules *rules, const char *what) {
  return status_fail(rules->status, STATUS_ERROR,
                     "the order in which SQLite's plan meets the rows decides %s", what);
}

static bool depends_on_peer_order(const struct function *function) {
  if (function->kind >= FUNCTION_RANK && function->kind <= FUNCTION_CUME_DIST)
    return false;
  return function->kind >= FUNCTION_CONCAT || function->collation != COLLATION_BINARY ||
         function->frame == FRAME_RUNNING || function->frame == FRAME_SLIDING ||
         (function->frame == FRAME_BOUNDED && function->bounds.unit == UNIT_ROWS);
}

/* Another window does not move this one's ties if it sorts by none but this one's keys. */
static bool peers_are_in_order(const struct rules *rules, const struct node *window) {
  for (int i = 0; i < rules->plan->node_count; i++)
    if (rules->plan->nodes[i]->kind == NODE_WINDOW && rules->plan->nodes[i]->id != window->id &&
        !has_keys_of(window, rules->plan->nodes[i]))
      return false;
  while (window->inputs[0]->kind == NODE_WINDOW)
    window = window->inputs[0];
  return input_is_in_order(rules, window);
}

static bool rule_window(const struct rules *rules, const struct node *window) {
  if (peers_are_in_order(rules, window))
    return true;
  rules->checks[window->id] = CHECK_VALUES;
  for (int i = 0; i < window->function_count; i++)
    rules->checks[window->id] |= depends_on_peer_order(&window->functions[i]);
  return true;
}

static bool rule_group(const struct rules *rules, const struct node *group) {
  if (input_is_in_order(rules, group))
    return true;
  for (int i = 0; i < group->function_count; i++) {
    const struct function *function = &group->functions[i];
    if (function->kind == FUNCTION_CONCAT &&
        !(function->order_count && function->order->expr == function->argument &&
          function->order->collation == COLLATION_BINARY))
      return refuse(rules, "the order in group_concat");
    if (function_is_extreme(function->kind) && function->collation != COLLATION_BINARY)
      return refuse(rules, "which of the strings that tie is the min or max");
  }
  rules->checks[group->id] = CHECK_VALUES | (group->bare_count ? CHECK_ORDER : 0);
  return true;
}

/* Rows that tie in the last sort differ only as 1 and 1.0 do if it has every result among its keys.
 */
static bool hides_its_ties(const struct plan *plan, const struct node *sort) {
  bool hides = plan->root->inputs[0] == sort;
  for (int i = 0; hides && i < plan->column_count; i++)
    hides = has_key(sort, plan->columns[i].expr, COLLATION_BINARY);
  return hides;
}

static bool rule_sort(const struct rules *rules, const struct node *sort) {
  if (sort->inputs[0]->kind == NODE_DISTINCT && !has_keys_of(sort->inputs[0], sort))
    return refuse(rules, "where a DISTINCT row is sorted");
  if (sort->limit && !input_is_in_order(rules, sort))
    rules->checks[sort->id] = hides_its_ties(rules->plan, sort) ? CHECK_VALUES : CHECK_ORDER;
  return true;
}

/* A subquery that is sorted is expected to have several rows, and its check would list them all. */
static bool rule_join(const struct rules *rules, const struct node *join) {
  const struct node *right = join->join == JOIN_FIRST ? join->inputs[1] : NULL;
  rules->checks[join->id] = right != NULL;
  while (right && (right->kind == NODE_PROJECT || right->kind == NODE_FILTER))
    right = right->inputs[0];
  return !right || right->kind != NODE_SORT || refuse(rules, "which row a subquery gives");
}

static bool rule_node(const struct rules *rules, const struct node *node) {
  switch (node->kind) {
  case NODE_WINDOW:
    return rule_window(rules, node);
  case NODE_GROUP:
    return rule_group(rules, node);
  case NODE_SORT:
    return rule_sort(rules, node);
  case NODE_JOIN:
    return rule_join(rules, node);
  case NODE_DISTINCT:
    rules->checks[node->id] = input_is_in_order(rules, node) ? 0 : CHECK_VALUES;
    return true;
  case NODE_LIMIT:
    rules->checks[node->id] = !input_is_in_order(rules, node);
    return true;
  default:
    return true;
  }
}

/* What a statement makes of a part's rows may depend on whether SQLite merges the two, which it
 * cannot do once the part is routed. */
static bool rule_part(const struct rules *rules) {
  const struct plan *plan = rules->plan;
  for (int i = 0; i < plan->column_count; i++)
    if (plan->columns[i].has_loose_affinity)
      return status_fail(rules->status, STATUS_ERROR,
                         "SQLite's plan decides what affinity the column \"%.100s\" has",
                         plan->columns[i].declared.name);
  for (int i = 0; i < plan->node_count; i++)
    if (plan->nodes[i]->kind != NODE_SORT)
      rules->checks[plan->nodes[i]->id] |= CHECK_VALUES;
  return rules->in_order[plan->root->id] || refuse(rules, "the order of its rows");
}

const uint8_t *tie_rules_apply(struct arena *arena, const struct plan *plan,
                               const struct sqlite_plan *sqlite, bool is_part,
                               struct status *status) {
  uint8_t *flags = arena_allocate(arena, 2 * (size_t)plan->id_count, sizeof *flags, status);
  if (!flags)
    return NULL;
  struct rules rules = {plan, sqlite, .in_order = flags + plan->id_count, .checks = flags,
                        .status = status};
  for (int i = 0; i < plan->node_count; i++) {
    rules.windows += plan->nodes[i]->kind == NODE_WINDOW;
    rules.keyed_groups += plan->nodes[i]->kind == NODE_GROUP && plan->nodes[i]->key_count;
  }
  for (int i = 0; i < plan->node_count; i++) {
    if (!rule_node(&rules, plan->nodes[i]))
      return NULL;
    rules.in_order[plan->nodes[i]->id] = comes_in_order(&rules, plan->nodes[i]);
  }
  return !is_part || rule_part(&rules) ? flags : NULL;
}
