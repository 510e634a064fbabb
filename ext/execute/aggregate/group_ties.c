#include "ext/execute/aggregate/group_ties.h"

#include "ext/execute/expression/twins.h"

/* The function that picks the row, if it is the group's only min or max. */
static const struct function *sole_picker(const struct node *group) {
  const struct function *picker = NULL;
  int extremes = 0;
  for (int i = 0; i < group->function_count; i++) {
    extremes += function_is_extreme(group->functions[i].kind);
    picker = group->functions[i].picks_row ? &group->functions[i] : picker;
  }
  return extremes == 1 && picker && !picker->filter && !group->pickers->distinct ? picker : NULL;
}

/* One row holds each group's extreme if each picked row, joined to all the rows on the keys and
 * the argument, meets only itself. */
static bool picks_are_unique(struct execution *execution, const struct function *picker,
                             const struct aggregation *over, const uint32_t *picked, bool *unique) {
  struct keys keys = *over->keys;
  struct key_layout all, picks;
  struct join_request request = {MATCH_PAIRS, over->rows->count,  over->groups->count, &all,
                                 &picks,      .all_or_none = true};
  struct join_pairs pairs;
  if (!keys_add_argument(execution, &keys, picker) ||
      !keys_layout(execution, &keys, NULL, request.left_count, &all) ||
      !keys_layout(execution, &keys, picked, request.right_count, &picks) ||
      !execution->kernels->join(&execution->job, &request, &pairs))
    return false;
  *unique = pairs.total == over->groups->count;
  return true;
}

/* Rows are divided by a node's first `key_count` keys, and then by some more expressions. */
struct division {
  const struct node *node;
  int key_count, more_count;
  const struct expr *const *more;
  bool exact; /* twins are told apart */
};

static bool count_groups(struct execution *execution, const struct relation *rows,
                         struct division division, uint32_t *count) {
  int total = division.key_count + division.more_count;
  struct sort_key *list = execution_allocate(execution, (size_t)total, sizeof *list);
  struct keys keys;
  struct groups groups;
  if (!list)
    return false;
  for (int i = 0; i < total; i++)
    list[i] = i < division.key_count
                  ? division.node->keys[i]
                  : (struct sort_key){.expr = division.more[i - division.key_count]};
  keys_begin(&keys, rows);
  keys.exact = division.exact;
  if (!keys_add(execution, &keys, list, total) ||
      !keys_group(execution, &keys, NULL, rows->count, &groups))
    return false;
  *count = groups.count;
  return true;
}

bool ties_check_rows(struct execution *execution, const struct node *node,
                     const struct relation *rows) {
  struct division tied = {node, .key_count = node->partition_count};
  struct division identical = {node, node->key_count, .exact = true};
  uint32_t runs = rows->count, kinds = 0;
  return (rows->count < 2 || count_groups(execution, rows, tied, &runs)) &&
         (runs == rows->count || count_groups(execution, rows, identical, &kinds)) &&
         (kinds <= runs || ties_decide(execution, node->refusal));
}

/* The columns are the same throughout each group if adding them to the keys splits none. */
static bool columns_are_alike(struct execution *execution, const struct node *group,
                              const struct aggregation *over, bool *same) {
  const struct expr **read = execution_allocate(execution, (size_t)group->bare_count, sizeof *read);
  struct division division = {group, group->key_count, 0, read, true};
  for (int i = 0; read && i < group->bare_count; i++) {
    const uint8_t *used = execution->usage.of_node[group->bare[i]->node]; /* NULL if it is pruned */
    if (used && used[group->bare[i]->position])
      read[division.more_count++] = group->bare[i];
  }
  uint32_t count;
  if (!read || !count_groups(execution, over->rows, division, &count))
    return false;
  *same = count == over->groups->count;
  return true;
}

bool ties_check_bare_columns(struct execution *execution, const struct node *group,
                             const struct aggregation *over, const uint32_t *picked) {
  const struct function *picker = sole_picker(group);
  bool same = over->rows->count <= over->groups->count;
  return (same || !picker || picks_are_unique(execution, picker, over, picked, &same)) &&
         (same || columns_are_alike(execution, group, over, &same)) &&
         (same || ties_decide(execution, "which row of a group is shown"));
}

/* A GROUP BY's key under another collation than BINARY is one of its bare columns. */
static bool may_differ_in_spelling(const struct node *node) {
  bool shows_keys =
      node->kind == NODE_DISTINCT || node->is_set_operation || node->shown_row == SHOWS_EITHER_ROW;
  for (int i = 0; shows_keys && i < node->key_count; i++)
    if (node->keys[i].collation != COLLATION_BINARY)
      return true;
  return false;
}

bool ties_may_differ(struct execution *execution, const struct node *node, const struct keys *keys,
                     bool *differ) {
  *differ = may_differ_in_spelling(node);
  return *differ || keys_find_twins(execution, keys, differ);
}

static int dividing_keys(const struct node *node) {
  return node->kind == NODE_WINDOW ? node->partition_count : node->key_count;
}

static bool count_identical_keys(struct execution *execution, const struct node *node,
                                 const struct relation *rows, uint32_t *count) {
  struct division division = {node, dividing_keys(node), .exact = true};
  const struct expr **spelled =
      execution_allocate(execution, (size_t)node->key_count, sizeof *spelled);
  for (int i = 0; spelled && may_differ_in_spelling(node) && i < node->key_count; i++)
    if (node->keys[i].collation != COLLATION_BINARY)
      spelled[division.more_count++] = node->keys[i].expr;
  division.more = spelled;
  return spelled && count_groups(execution, rows, division, count);
}

static bool refuse_either_row(struct execution *execution, const struct node *group) {
  return status_fail(
      execution->status, STATUS_ERROR,
      "%s that are equal but not the same, such as 1 and 1.0, and %s",
      group->is_set_operation ? "a compound SELECT has rows" : "a group has keys",
      group->is_set_operation
          ? "which it keeps depends on whether SQLite drops its ORDER BY; leave that out"
          : "beside min or max SQLite takes a computed key from another row than the columns; "
            "compute the key in a MATERIALIZED table of WITH");
}

bool ties_check_keys(struct execution *execution, const struct node *node, const struct keys *keys,
                     uint32_t group_count) {
  bool routed = node_checks(node, CHECK_VALUES), differ = false;
  bool identical = routed || node->shown_row == SHOWS_EITHER_ROW;
  bool watches = node->watch_count && !node->applies_watches;
  if ((identical || watches) && !ties_may_differ(execution, node, keys, &differ))
    return false;
  if (!differ)
    return true;
  uint32_t count;
  struct division watched = {node, dividing_keys(node), node->watch_count, node->watches, false};
  if (identical && !count_identical_keys(execution, node, keys->relation, &count))
    return false;
  if (identical && count > group_count)
    return routed ? ties_decide(execution, "which of two equal values is shown")
                  : refuse_either_row(execution, node);
  return !watches || (count_groups(execution, keys->relation, watched, &count) &&
                      (count <= group_count || ties_refuse_watched(execution, node)));
}

bool ties_check_argument(struct execution *execution, const struct function *function,
                         const struct aggregation *over) {
  struct keys keys = *over->keys;
  struct groups equal, identical;
  bool found;
  if (!keys_add_argument(execution, &keys, function) ||
      !array_find_twins(execution, &keys.items[keys.count - 1].array, &found))
    return false;
  if (!found)
    return true;
  if (!keys_group(execution, &keys, NULL, over->rows->count, &equal))
    return false;
  keys = *over->keys;
  keys.exact = true;
  return keys_add_argument(execution, &keys, function) &&
         keys_group(execution, &keys, NULL, over->rows->count, &identical) &&
         (identical.count == equal.count ||
          ties_decide(execution, "which of two equal values is aggregated first"));
}
