#include "ext/execute/ties.h"

bool ties_need_outputs(const struct query *query) {
  for (int i = 0; query->checks_ties && i < query->plan->node_count; i++)
    if (query->plan->nodes[i]->bare_count &&
        query->checks_ties[query->plan->nodes[i]->id] & CHECK_ORDER)
      return true;
  return false;
}

bool ties_decide(struct execution *execution, const char *what) {
  return status_fail(execution->status, STATUS_ERROR,
                     "ties decide %s, and SQLite's plan may break them another way", what);
}

/* Sets *tied if the row at this place is in one run with the next. */
static bool look_at_edge(struct execution *execution, const struct segments *runs, uint32_t place,
                         bool *tied) {
  const uint32_t *ids = execution_download(execution, runs->ids + place, 2 * sizeof *ids);
  *tied |= ids && ids[0] == ids[1];
  return ids;
}

bool ties_cut_page(struct execution *execution, const struct node *sort,
                   const struct relation *input, uint32_t first, uint32_t wanted,
                   struct relation *out) {
  uint32_t before = first > 0, after = first + wanted < input->count,
           count = before + wanted + after;
  uint32_t *order =
      order_rows(execution, input, sort->keys, sort->key_count, first - before, count);
  struct relation page;
  struct segments runs;
  struct keys keys;
  keys_begin(&keys, &page);
  if (!order || !relation_select(execution, input, order, count, false, &page) ||
      !keys_add(execution, &keys, sort->keys, sort->key_count) ||
      !keys_split(execution, &keys, NULL, &runs))
    return false;
  bool tied = runs.count == 1;
  if ((!tied && before && !look_at_edge(execution, &runs, 0, &tied)) ||
      (!tied && after && !look_at_edge(execution, &runs, count - 2, &tied)) ||
      (tied && !ties_decide(execution, "which rows LIMIT keeps")) ||
      !relation_slice(execution, &page, before, wanted, out))
    return false;
  relation_release(execution, &page);
  return true;
}

/* The function that picks the row, if it is the group's only min or max. */
static const struct function *sole_picker(const struct node *group) {
  const struct function *picker = NULL;
  int extremes = 0;
  for (int i = 0; i < group->function_count; i++) {
    extremes += function_is_extreme(group->functions[i].kind);
    picker = group->functions[i].picks_row ? &group->functions[i] : picker;
  }
  return extremes == 1 && picker && !picker->filter ? picker : NULL;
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

/* The columns are the same throughout each group if adding them to the keys splits none. */
static bool columns_are_alike(struct execution *execution, const struct node *group,
                              const struct aggregation *over, bool *same) {
  int count = group->key_count;
  struct sort_key *list =
      execution_allocate(execution, (size_t)count + (size_t)group->bare_count, sizeof *list);
  struct keys keys;
  struct groups groups;
  if (!list)
    return false;
  for (int i = 0; i < group->key_count; i++)
    list[i] = group->keys[i];
  for (int i = 0; i < group->bare_count; i++)
    if (execution->usage.of_node[group->bare[i]->node][group->bare[i]->position])
      list[count++] = (struct sort_key){.expr = group->bare[i], .collation = COLLATION_BINARY};
  keys_begin(&keys, over->rows);
  keys.exact = true;
  if (!keys_add(execution, &keys, list, count) ||
      !keys_group(execution, &keys, NULL, over->rows->count, &groups))
    return false;
  *same = groups.count == over->groups->count;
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

bool ties_check_key_types(struct execution *execution, const struct node *node,
                          const struct keys *keys, const struct groups *groups) {
  bool mixed = false;
  for (int i = 0; i < keys->count; i++)
    mixed |= (keys->items[i].array.tags & HAS_NUMBER) == HAS_NUMBER;
  if (!mixed || !ties_are_checked(execution, node, CHECK_KEY_TYPES))
    return true;
  struct keys typed = {keys->relation, .exact = true};
  struct groups split;
  return keys_add(execution, &typed, node->keys, node->key_count) &&
         keys_group(execution, &typed, NULL, keys->relation->count, &split) &&
         (split.count == groups->count ||
          ties_decide(execution, "whether a key is an integer or a real"));
}
