#include "ext/route/order/row_order.h"

#include <limits.h>

#include "ext/plan/key_reads.h"
#include "ext/route/order/ordered.h"

struct ordered follow_input(struct follower *all, struct node *node, struct position at,
                            enum need need) {
  at.need = need;
  order_refuse_faulty_keys(all, node, at.level);
  struct ordered rows = follow_tree(all, node->inputs[0], at);
  node->inputs[0] = rows.top;
  bool sorts = node->kind == NODE_SORT || node->kind == NODE_WINDOW || node->kind == NODE_GROUP;
  return sorts && node->key_count && all->sorter_mixes_ties ? order_unknown(rows.top) : rows;
}

static bool depends_on_peer_order(const struct function *function) {
  if (function->kind >= FUNCTION_RANK && function->kind <= FUNCTION_CUME_DIST)
    return false;
  return function->kind >= FUNCTION_CONCAT || function->collation != COLLATION_BINARY ||
         function->frame == FRAME_RUNNING || function->frame == FRAME_SLIDING ||
         (function->frame == FRAME_BOUNDED && function->bounds.unit == UNIT_ROWS);
}

/* Each pass reads a SELECT of SQLite's making, which has the pass's keys as its ORDER BY. */
static struct plan_line *level_below(const struct node *window, struct plan_line *level) {
  const char *name;
  int sure = 0, unsure = 0, passes = window->pass_count;
  if (window->may_be_repeated && window->is_first_window) {
    follow_count_unnamed(window->inputs[0], window->inputs[0]->nested, &sure, &unsure);
    passes = unsure ? INT_MAX : MAXIMUM(passes, level_count_unnamed(level) - sure);
  }
  while (level && passes--)
    level = level_take_unnamed(level, &name);
  return level;
}

static struct ordered follow_window(struct follower *all, struct node *window, struct position at) {
  bool depends = false;
  for (int i = 0; i < window->function_count; i++)
    depends |= depends_on_peer_order(&window->functions[i]);
  at.level = level_below(window, at.level);
  at.under_sort = window->key_count;
  at.under_join = at.under_distinct = false;
  struct ordered rows =
      follow_input(all, window, at, depends || at.need == NEEDS_ORDER ? NEEDS_ORDER : NEEDS_ROWS);
  if (window->may_be_repeated && !(window->is_first_window && window->is_last_window))
    rows = order_unknown(rows.top);
  window->tie_count = rows.sorted && order_is_kept(rows) ? 0 : order_append_keys(all, window, rows);
  if (rows.ties != TIES_UNKNOWN)
    return order_as_it_is(window);
  window->checks = CHECK_VALUES | (depends ? CHECK_ORDER : 0);
  return depends ? order_as_it_is(window) : order_of_sort(all, window, TIES_UNKNOWN);
}

static bool only_filters(const struct node *node) {
  return node->kind == NODE_FILTER || node->kind == NODE_ASSERT ||
         (node->kind == NODE_JOIN && node->join >= JOIN_FIRST);
}

/* The GROUP BY or DISTINCT whose rows these are, or NULL. */
static const struct node *grouping_of(const struct node *node) {
  while (only_filters(node))
    node = node->inputs[0];
  return node->kind == NODE_GROUP || node->kind == NODE_DISTINCT ? node : NULL;
}

static struct ordered follow_sort(struct follower *all, struct node *sort, struct position at) {
  if (sort->may_be_dropped && !sort->may_be_kept)
    return follow_input(all, sort, at, at.need);
  const struct node *grouping = grouping_of(sort->inputs[0]);
  bool reads_first_row = false;
  for (int i = 0; grouping && grouping->kind == NODE_DISTINCT && i < sort->key_count; i++)
    reads_first_row |= !order_decides(all, grouping, sort->keys[i]) &&
                       !expr_is_decided_by(sort->keys[i].expr, grouping->keys, grouping->key_count);
  bool total = grouping && !reads_first_row && order_decides_all(all, sort, grouping);
  at.under_sort = true;
  bool wanted = at.need == NEEDS_ORDER && !sort->may_be_dropped;
  struct ordered rows = follow_input(all, sort, at, wanted && !total ? NEEDS_ORDER : NEEDS_ROWS);
  /* Under a LIMIT, SQLite may leave an inner loop early, and never meet a DISTINCT row's first. */
  bool may_skip = all->reader.has_lists || level_loop_count(at.level) > 1;
  if (wanted && reads_first_row && (grouping->checks || may_skip))
    order_refuse(all, "where a DISTINCT row is sorted", "put only its result columns in ORDER BY");
  if (!wanted)
    return order_unknown(sort);
  if (!total && !order_is_kept(rows))
    order_append_keys(all, sort, rows);
  return order_of_sort(all, sort, total ? TIES_NONE : rows.ties);
}

/* Whether rows that tie in the result can differ only as 1 and 1.0 do. */
static bool hides_its_ties(const struct follower *all, const struct node *limit) {
  const struct node *sort = limit->inputs[0];
  bool hides = all->plan->root->inputs[0] == limit && sort->kind == NODE_SORT;
  for (int i = 0; hides && i < all->plan->column_count; i++)
    hides = order_decides(all, sort, (struct sort_key){.expr = all->plan->columns[i].expr});
  return hides;
}

static struct ordered follow_limit(struct follower *all, struct node *limit, struct position at) {
  bool counts = at.need == NEEDS_COUNT;
  bool sorts_itself = limit->inputs[0]->kind == NODE_SORT && !limit->inputs[0]->nested;
  struct ordered rows = follow_input(all, limit, at, counts ? NEEDS_ROWS : NEEDS_ORDER);
  if (counts)
    return order_unknown(limit);
  /* SQLite may flatten it into a query that sorts, and then keeps the first rows of that. */
  rows = at.under_sort ? order_unknown(rows.top) : order_sort(all, rows);
  limit->inputs[0] = rows.top;
  if (rows.ties == TIES_UNKNOWN)
    limit->checks = !rows.count && !sorts_itself ? CHECK_ORDER | CHECK_AS_UNSORTED
                    : hides_its_ties(all, limit) ? CHECK_VALUES
                                                 : CHECK_ORDER;
  rows.top = limit;
  return rows;
}

/* The plan is fresh from the binder, so its nodes are changed where they are. */
struct ordered follow_node(struct follower *all, struct node *node, struct position at) {
  switch (node->kind) {
  case NODE_SCAN:
    return follow_scan(all, node, at);
  case NODE_VALUES:
    return node->row_count == 1 ? (struct ordered){node, .ties = TIES_NONE} : order_as_it_is(node);
  case NODE_JOIN:
    return (node->join < JOIN_FIRST ? follow_join : follow_subquery_join)(all, node, at);
  case NODE_PROJECT:
    return follow_project(all, node, at);
  case NODE_UNION:
    return follow_union(all, node, at);
  case NODE_GROUP:
    return follow_group(all, node, at);
  case NODE_DISTINCT:
    return follow_distinct(all, node, at);
  case NODE_WINDOW:
    return follow_window(all, node, at);
  case NODE_SORT:
    return follow_sort(all, node, at);
  case NODE_LIMIT:
    return follow_limit(all, node, at);
  default: {
    struct ordered rows = follow_input(all, node, at, MAXIMUM(at.need, NEEDS_ROWS));
    rows.top = node;
    return rows;
  }
  }
}

struct ordered follow_tree(struct follower *all, const struct node *node, struct position at) {
  return follow_nested(all, node, node->nested, at);
}

/* The kind of the step before this one in its own SELECT, apart from filters and subqueries; or
 * NODE_SCAN if that is its FROM. */
static enum node_kind step_before(const struct node *node) {
  do
    node = node->inputs[0];
  while (!node->nested && only_filters(node));
  return node->nested || node->is_set_operation || node->kind == NODE_JOIN ||
                 node->kind == NODE_UNION
             ? NODE_SCAN
             : node->kind;
}

/* What a statement makes of a part's rows may depend on whether SQLite merges the two, which it
 * cannot do once the part is routed. It may also drop an ORDER BY that has no LIMIT or GROUP BY. */
static void follow_as_part(struct follower *all) {
  const struct plan *plan = all->plan;
  for (int i = 0; i < plan->column_count; i++)
    if (plan->columns[i].has_loose_affinity)
      WORKSPACE_FAIL(all->planner->work,
                     "SQLite's plan decides what affinity the column \"%.100s\" has",
                     plan->columns[i].declared.name);
  for (int i = 0; i < plan->node_count; i++) {
    struct node *node = (struct node *)plan->nodes[i];
    node->may_be_kept = node->kind == NODE_SORT;
    node->may_be_dropped = node->kind == NODE_SORT && step_before(node) != NODE_GROUP;
    if (node->kind == NODE_LIMIT)
      ((struct node *)node->inputs[0])->may_be_dropped = false;
  }
}

static void check_result(struct follower *all, struct node *root, struct ordered rows) {
  if (!rows.count)
    order_refuse(all, "the order of the result", "add an ORDER BY");
  /* The last sort stays on top, where it is done a batch at a time. */
  struct node *above = rows.top->kind == NODE_SORT ? (struct node *)rows.top : root;
  struct node *check = order_check_ties(all, above->inputs[0], rows, "the order of the result");
  for (int i = 0; i < all->plan->column_count; i++)
    order_add_shown(all, check, all->plan->columns[i].expr);
  above->inputs[0] = check;
}

static void follow_plan(struct follower *all) {
  struct plan *plan = all->plan;
  struct node *root = (struct node *)plan->root;
  const struct node *top = root->inputs[0];
  struct position at = {all->reader.nest->top, .need = NEEDS_ORDER};
  loop_reader_begin(&all->reader);
  order_refuse_faulty_plan(all);
  if (all->is_part) {
    follow_as_part(all);
    at.under_sort = top->kind != NODE_LIMIT || top->nested || step_before(top) == NODE_SCAN;
  }
  for (int i = 0; i < plan->subquery_count; i++) {
    const struct node *subquery = plan->subqueries[i];
    bool tests_existence = subquery->column_count == 1 && subquery->outputs[0]->constant;
    if (plan->by_id[subquery->id])
      follow_subquery(all, subquery, tests_existence ? NEEDS_COUNT : NEEDS_ROWS);
  }
  struct ordered rows = order_sort(all, follow_tree(all, top, at));
  root->inputs[0] = rows.top;
  if (rows.ties == TIES_UNKNOWN)
    check_result(all, root, rows);
  plan_index(plan);
  /* A condition from around a part may tell apart values that it takes as equal. */
  for (int i = 0; all->is_part && i < plan->node_count; i++)
    if (plan->nodes[i]->kind != NODE_SORT && plan->nodes[i]->kind != NODE_LIMIT)
      ((struct node *)plan->nodes[i])->checks |= CHECK_VALUES;
}

static bool follow_or_fail(struct follower *all) {
  struct workspace *work = all->planner->work;
  if (setjmp(work->escape))
    return false;
  all->shared = workspace_allocate(work, all->plan->id_count, sizeof *all->shared);
  follow_plan(all);
  return true;
}

bool row_order_follow(struct arena *arena, struct plan *plan, const struct loop_nest *nest,
                      bool is_part, struct status *status) {
  struct workspace work = {.arena = arena, .status = status};
  struct follower all = {plan,
                         plan->planner,
                         {nest, .plan = plan},
                         is_part,
                         .sorter_mixes_ties =
                             sqlite3_limit(nest->db, SQLITE_LIMIT_WORKER_THREADS, -1) > 0};
  plan->planner->work = &work;
  bool ok = follow_or_fail(&all);
  plan->planner->work = NULL;
  sqlite3_finalize(all.reader.statement);
  return ok;
}
