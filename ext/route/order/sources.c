/* The order of what stands in FROM: tables, nested SELECTs, joins and UNION ALL. */
#include <limits.h>

#include "ext/route/order/ordered.h"

struct ordered follow_scan(struct follower *all, const struct node *scan, struct position at) {
  struct level_loop loop =
      level_find_loop(at.level, all->plan->tables[scan->table]->database, scan->name);
  bool is_indexed = loop.access && strstr(loop.access, " INDEX ");
  if (is_indexed && (at.need != NEEDS_ORDER || all->is_part))
    return order_unknown(scan);
  struct loop_keys keys = loop_keys_find(&all->reader, scan, loop, at.under_aggregate);
  struct ordered rows = {scan, .ties = keys.ties, .loop = loop.place};
  for (int i = 0; i < keys.count; i++)
    order_add_key(all, &rows, keys.items[i], loop.place);
  if (keys.ties != TIES_REVERSED)
    return rows;
  return all->is_part ? order_unknown(scan) : order_numbered(all, rows);
}

void follow_count_unnamed(const struct node *node, const struct nested_select *nested, int *sure,
                          int *unsure) {
  for (; nested; nested = nested->inner)
    if (!nested->name && nested->may_stand_apart)
      ++*(nested->may_be_flattened ? unsure : sure);
  *sure += node->pass_count;
  *unsure += node->may_be_repeated || node->shares_input ? LIMIT_SELECTS : 0;
  int inputs = node->kind == NODE_JOIN && node->join >= JOIN_FIRST && !node->is_set_operation
                   ? 1
                   : node->input_count;
  for (int i = 0; !node->shares_input && i < inputs; i++)
    follow_count_unnamed(node->inputs[i], node->inputs[i]->nested, sure, unsure);
}

/* To the level around it, a SELECT that is not flattened is one loop. */
static struct ordered as_loop(struct follower *all, struct ordered rows,
                              const struct plan_line *level, const char *name) {
  if (rows.ties == TIES_NONE && !rows.count) /* it has one row at most */
    return rows;
  struct level_loop loop =
      name ? level_find_loop(level, NULL, name) : (struct level_loop){.place = -1};
  if (!loop.access || text_after(loop.access, " USING ") || all->reader.goes_back_over_own)
    rows = order_unknown(rows.top);
  rows.keys = workspace_copy_list(all->planner->work, rows.keys, rows.count, sizeof *rows.keys);
  for (int i = 0; i < rows.count; i++)
    rows.keys[i].loop = loop.place;
  rows.loop = loop.place;
  return rows;
}

static struct ordered follow_apart(struct follower *all, const struct node *node,
                                   const struct nested_select *nested, struct position at) {
  const char *name = nested->alias;
  struct position inside = {.need = at.need};
  if (nested->name)
    inside.level = level_of_named(at.level, nested->name, false);
  else if (node->kind != NODE_VALUES || node->row_count == 1 ||
           !level_says(at.level, "VALUES CLAUSE"))
    inside.level = level_take_unnamed(at.level, &name);
  return as_loop(all, follow_nested(all, node, nested->inner, inside), at.level, name);
}

/* Where the binder cannot tell whether SQLite flattens it, the plan's text may. */
static struct ordered follow_source(struct follower *all, const struct node *node,
                                    const struct nested_select *nested, struct position at) {
  bool apart = nested->may_stand_apart;
  if (apart && nested->may_be_flattened && nested->name) {
    apart = level_of_named(at.level, nested->name, false) ||
            level_find_loop(at.level, NULL, nested->alias).place >= 0;
    apart &= level_says(at.level, "MATERIALIZE") || level_says(at.level, "CO-ROUTINE");
  } else if (apart && nested->may_be_flattened) {
    int sure = 0, unsure = 0, found = level_count_unnamed(at.level);
    follow_count_unnamed(node, nested, &sure, &unsure);
    apart = found > sure;
    if (apart && (found != sure + unsure || level_loop_count(at.level) != 1)) {
      if (at.level)
        at.level->unnamed_taken = INT_MAX;
      at.level = NULL;
    }
  }
  if (apart)
    return follow_apart(all, node, nested, at);
  struct ordered rows = follow_nested(all, node, nested->inner, at);
  /* Its ORDER BY becomes that of the query around it. */
  return nested->may_keep_order && (at.under_distinct || at.under_join) ? order_unknown(rows.top)
                                                                        : rows;
}

static const char *first_name(const struct node *node) {
  while (node->kind != NODE_SCAN && node->input_count && !node->shares_input)
    node = node->inputs[0];
  return node->kind == NODE_SCAN ? node->name : NULL;
}

const struct node *follow_subquery(struct follower *all, const struct node *top, enum need need) {
  const char *name = first_name(top);
  struct position at = {name ? level_of_subquery(all->reader.nest->top, name) : NULL, .need = need};
  return follow_tree(all, top, at).top;
}

struct ordered follow_subquery_join(struct follower *all, struct node *join, struct position at) {
  struct ordered rows = follow_input(all, join, at, MAXIMUM(at.need, NEEDS_ROWS));
  join->inputs[0] = rows.top;
  rows.top = join;
  join->inputs[1] =
      join->is_set_operation
          ? follow_tree(all, join->inputs[1], (struct position){at.level, .need = NEEDS_ROWS}).top
          : follow_subquery(all, join->inputs[1],
                            join->join == JOIN_FIRST ? NEEDS_ORDER
                            : join->member_count     ? NEEDS_ROWS
                                                     : NEEDS_COUNT);
  return rows;
}

/* SQLite leaves out a LEFT JOIN that can change no result. The loop over a SELECT that is not
 * flattened has that SELECT's name, so the lack of its table's name shows nothing. */
static bool is_left_out(const struct node *join, const struct plan_line *level) {
  const struct node *right = join->inputs[1];
  for (const struct nested_select *nested = right->nested; nested; nested = nested->inner)
    if (nested->may_stand_apart)
      return false;
  return join->join == JOIN_LEFT && right->kind == NODE_SCAN && level &&
         !level_reads(level, right->name) && !level_says(level, right->name) &&
         !level_says(level, "MULTI-INDEX");
}

/* Before 3.42, a Bloom filter tells text apart by its length. Before 3.40, SQLite may also infer an
 * equality from two that have different collations. */
static bool may_lose_padded_text(const struct follower *all, const struct plan_line *level) {
  int version = sqlite3_libversion_number();
  return all->planner->collations & 1U << COLLATION_RTRIM && version < 3042000 &&
         (version < 3040000 || !level || level_says(level, " AUTOMATIC ") ||
          level_says(level, "BLOOM FILTER"));
}

struct ordered follow_join(struct follower *all, struct node *join, struct position at) {
  if (may_lose_padded_text(all, at.level))
    WORKSPACE_FAIL(all->planner->work,
                   "it joins and compares under RTRIM, and this SQLite's plan decides which rows "
                   "match; use SQLite 3.42 or later");
  at.under_join = true;
  bool left_out = is_left_out(join, at.level);
  struct ordered sides[2], rows = {join, .ties = TIES_NONE, .loop = INT_MAX};
  at.need = MAXIMUM(at.need, NEEDS_ROWS);
  for (int i = 0; i < 2; i++) {
    sides[i] = follow_tree(all, join->inputs[i], at);
    sides[i] = at.need == NEEDS_ORDER ? order_numbered(all, sides[i]) : order_unknown(sides[i].top);
    join->inputs[i] = sides[i].top;
    if (sides[i].ties == TIES_UNKNOWN && !(i && left_out)) {
      rows.ties = TIES_UNKNOWN;
      rows.loop = MINIMUM(rows.loop, sides[i].loop);
    }
  }
  for (int taken[2] = {0, 0};;) {
    int next[2];
    for (int i = 0; i < 2; i++)
      next[i] = taken[i] < sides[i].count ? sides[i].keys[taken[i]].loop : INT_MAX;
    int side = next[1] < next[0];
    if (next[side] == INT_MAX || next[side] > rows.loop)
      return all->is_part ? order_unknown(join) : rows;
    if (next[0] == next[1]) /* two sources of one name, and one loop */
      return order_unknown(join);
    order_add_key(all, &rows, sides[side].keys[taken[side]++].key, next[side]);
  }
}

static bool may_be_flattened(const struct plan *plan, const struct node *shared) {
  bool may = false;
  for (int i = 0; i < plan->node_count; i++) {
    const struct node *node = plan->nodes[i];
    const struct nested_select *own =
        node->shares_input && node->inputs[0] == shared ? node->nested : NULL;
    while (own && own->inner)
      own = own->inner;
    may |= own && own->may_be_flattened;
  }
  return may;
}

/* A shared input is followed once, so each place must read the same materialized rows. */
static struct ordered follow_shared(struct follower *all, const struct node *project) {
  const struct node *input = project->inputs[0];
  struct ordered *rows = &all->shared[input->id];
  if (!rows->top) {
    struct position at = {level_of_named(all->reader.nest->top, project->name, true),
                          .need = NEEDS_ORDER};
    at.level = may_be_flattened(all->plan, input) ? NULL : at.level;
    *rows = follow_tree(all, input, at);
  }
  return *rows;
}

/* A correlated subquery with no LIMIT gives the first row that its join matches. */
static struct ordered keep_first_row(struct follower *all, struct ordered rows) {
  rows = order_sort(all, rows);
  if (rows.ties != TIES_UNKNOWN)
    return order_as_it_is(rows.top);
  struct node *limit = make_node(all->planner, NODE_LIMIT, rows.top);
  limit->limit = make_integer(all->planner, 1);
  limit->checks = CHECK_ORDER | (rows.count ? 0 : CHECK_AS_UNSORTED);
  return order_as_it_is(limit);
}

struct ordered follow_project(struct follower *all, struct node *project, struct position at) {
  struct ordered rows =
      project->shares_input ? follow_shared(all, project) : follow_input(all, project, at, at.need);
  if (project->is_subquery && at.need == NEEDS_ORDER)
    rows = keep_first_row(all, rows);
  struct ordered outside = rows;
  project->inputs[0] = rows.top;
  outside.top = project;
  outside.count = 0;
  outside.keys = NULL;
  if (rows.count && at.need != NEEDS_ORDER)
    return order_unknown(project);
  for (int i = 0; i < rows.count; i++) {
    struct sort_key key = rows.keys[i].key;
    key.expr = node_add_output(all->planner, project, key.expr, NULL);
    order_add_key(all, &outside, key, rows.keys[i].loop);
  }
  return outside;
}

struct ordered follow_union(struct follower *all, struct node *node, struct position at) {
  bool known = true;
  at.need = MAXIMUM(at.need, NEEDS_ROWS);
  for (int i = 0; i < node->input_count; i++) {
    struct ordered rows = follow_tree(all, node->inputs[i], at);
    rows = at.need == NEEDS_ORDER && rows.ties != TIES_UNKNOWN ? order_sort(all, rows) : rows;
    node->inputs[i] = rows.top;
    known &= order_is_kept(rows);
  }
  return known ? order_as_it_is(node) : order_unknown(node);
}

struct ordered follow_nested(struct follower *all, const struct node *node,
                             const struct nested_select *nested, struct position at) {
  if (!nested)
    return follow_node(all, (struct node *)node, at);
  if (!nested->arm_count)
    return follow_source(all, node, nested, at);
  at.level = level_of_arm(at.level, nested->arm, nested->arm_count);
  return follow_nested(all, node, nested->inner, at);
}
