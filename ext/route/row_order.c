#include "ext/route/row_order.h"

#include <limits.h>

#include "ext/plan/key_reads.h"
#include "ext/route/loop_keys.h"

/* What is read of a node's rows, above it. */
enum need { NEEDS_COUNT, NEEDS_ROWS, NEEDS_ORDER };

/* SQLite's order for the rows of `top`. The keys cost nothing until a node is made to sort by them.
 */
struct ordered {
  const struct node *top;
  int count;
  struct order_key {
    struct sort_key key;
    int loop; /* its place in the level, by which a join merges the keys of its inputs */
  } * keys;
  enum tie_order ties;
  int loop;    /* the one that orders the ties, or fails to */
  bool sorted; /* the rows are in the order of the keys already */
};

/* Where a node stands. */
struct position {
  struct plan_line *level;
  enum need need;
  bool under_distinct, under_sort; /* in the same level */
};

struct follower {
  struct plan *plan;
  struct planner *planner;
  struct loop_reader reader;
  bool is_part;
  bool sorter_mixes_ties; /* it has worker threads */
  struct ordered *shared; /* by id: a shared input, once it has been followed */
  int number_count;
  const struct node **numbers; /* which have been added */
};

static struct ordered follow(struct follower *all, const struct node *node, struct position at);

static struct ordered unknown(const struct node *top) {
  return (struct ordered){top, .ties = TIES_UNKNOWN, .loop = -1};
}

static struct ordered in_order(const struct node *top) {
  return (struct ordered){top, .ties = TIES_AS_THEY_COME};
}

static bool is_in_order(struct ordered rows) {
  return rows.ties != TIES_UNKNOWN && (!rows.count || rows.sorted);
}

static _Noreturn void refuse(const struct follower *all, const char *what, const char *remedy) {
  WORKSPACE_FAIL(
      all->planner->work,
      "the order in which SQLite's plan meets the rows is not known, and decides %s (%s)", what,
      remedy);
}

/* The scan that it is a column of, or whose rows it numbers; otherwise NULL. */
static const struct node *scan_of(const struct follower *all, const struct expr *expr) {
  if (expr->kind != EXPR_COLUMN)
    return NULL;
  const struct node *node = expr->node < all->plan->id_count ? all->plan->by_id[expr->node] : NULL;
  for (int i = 0; !node && i < all->number_count; i++)
    node = all->numbers[i]->id == expr->node ? all->numbers[i]->inputs[0] : NULL;
  return node && node->kind == NODE_SCAN ? node : NULL;
}

/* The same, if it is the rowid or that number. The two are in the same order. */
static const struct node *scan_keyed_by(const struct follower *all, const struct expr *expr) {
  const struct node *scan = scan_of(all, expr);
  return scan && (expr->node != scan->id || expr->position == all->plan->tables[scan->table]->rowid)
             ? scan
             : NULL;
}

/* Whether rows that tie on the node's keys tie on this one too. */
static bool is_decided(const struct follower *all, const struct node *node, struct sort_key key) {
  const struct node *scan = scan_of(all, key.expr);
  bool decided = key.expr->constant;
  for (int i = 0; !decided && i < node->key_count; i++) {
    struct sort_key known = node->keys[i];
    decided = known.expr == key.expr
                  ? known.collation == COLLATION_BINARY || known.collation == key.collation
                  : scan && scan == scan_keyed_by(all, known.expr);
  }
  return decided;
}

static bool decides_all(const struct follower *all, const struct node *node,
                        const struct node *other) {
  for (int i = 0; i < other->key_count; i++)
    if (!is_decided(all, node, other->keys[i]))
      return false;
  return true;
}

/* Appends the keys that the node's do not decide, and returns how many those are. */
static int append_keys(struct follower *all, struct node *node, struct ordered rows) {
  struct workspace *work = all->planner->work;
  int before = node->key_count;
  node->keys = workspace_copy_list(work, node->keys, before, sizeof *node->keys);
  for (int i = 0; i < rows.count; i++)
    if (!is_decided(all, node, rows.keys[i].key))
      APPEND(work, node->keys, node->key_count, rows.keys[i].key);
  return node->key_count - before;
}

static void add_key(struct follower *all, struct ordered *rows, struct sort_key key, int loop) {
  APPEND(all->planner->work, rows->keys, rows->count, (struct order_key){key, loop});
}

/* The rows of a node that has sorted them by its keys. */
static struct ordered sorted_by(struct follower *all, const struct node *node,
                                enum tie_order ties) {
  struct ordered rows = {node, .ties = ties, .sorted = true};
  for (int i = 0; ties == TIES_UNKNOWN && i < node->key_count; i++)
    add_key(all, &rows, node->keys[i], 0);
  rows.ties = ties == TIES_UNKNOWN ? ties : TIES_AS_THEY_COME;
  return rows;
}

/* The same order, by keys that no longer depend on the order that the kernels' rows are in. */
static struct ordered numbered(struct follower *all, struct ordered rows) {
  bool back = rows.ties == TIES_REVERSED;
  if (rows.ties != TIES_AS_THEY_COME && !back)
    return rows;
  struct node *number = make_node(all->planner, NODE_NUMBER, rows.top);
  const struct expr *place = make_column(all->planner, number, 0, MAY_BE_NUMBER, NULL, NULL);
  number->column_count = 1;
  rows.top = number;
  APPEND(all->planner->work, all->numbers, all->number_count, rows.top);
  rows.keys = workspace_copy_list(all->planner->work, rows.keys, rows.count, sizeof *rows.keys);
  add_key(all, &rows, (struct sort_key){place, COLLATION_BINARY, back, back}, rows.loop);
  rows.ties = TIES_NONE;
  rows.sorted = false;
  return rows;
}

static struct ordered sort_rows(struct follower *all, struct ordered rows) {
  if (!rows.count || rows.sorted)
    return rows;
  struct node *sort = make_node(all->planner, NODE_SORT, rows.top);
  append_keys(all, sort, rows);
  return sorted_by(all, sort, rows.ties);
}

/* The caller appends to its keys what must be identical in the rows that tie. */
static struct node *check_ties(struct follower *all, const struct node *input, struct ordered rows,
                               const char *what) {
  struct node *check = make_node(all->planner, NODE_TIES, input);
  append_keys(all, check, rows);
  check->partition_count = check->key_count;
  check->refusal = what;
  return check;
}

static void add_shown(struct follower *all, struct node *check, const struct expr *expr) {
  if (expr && !expr->constant)
    APPEND(all->planner->work, check->keys, check->key_count, (struct sort_key){.expr = expr});
}

static struct ordered follow_input(struct follower *all, struct node *node, struct position at,
                                   enum need need) {
  at.need = need;
  struct ordered rows = follow(all, node->inputs[0], at);
  node->inputs[0] = rows.top;
  bool sorts = node->kind == NODE_SORT || node->kind == NODE_WINDOW || node->kind == NODE_GROUP;
  return sorts && node->key_count && all->sorter_mixes_ties ? unknown(rows.top) : rows;
}

static struct ordered follow_scan(struct follower *all, const struct node *scan,
                                  struct position at) {
  struct level_loop loop =
      level_find_loop(at.level, all->plan->tables[scan->table]->database, scan->name);
  bool is_indexed = loop.access && strstr(loop.access, " INDEX ");
  if (is_indexed && (at.need != NEEDS_ORDER || all->is_part))
    return unknown(scan);
  struct loop_keys keys = loop_keys_find(&all->reader, scan, loop);
  struct ordered rows = {scan, .ties = keys.ties, .loop = loop.place};
  for (int i = 0; i < keys.count; i++)
    add_key(all, &rows, keys.items[i], loop.place);
  if (keys.ties != TIES_REVERSED)
    return rows;
  return all->is_part ? unknown(scan) : numbered(all, rows);
}

/* The SELECTs that a tree has in FROM or for its windows, and that have no name. */
static void count_unnamed(const struct node *node, const struct nested_select *nested, int *sure,
                          int *unsure) {
  for (; nested; nested = nested->inner)
    if (!nested->name && nested->may_stand_apart)
      ++*(nested->may_be_flattened ? unsure : sure);
  *sure += node->pass_count;
  *unsure += node->may_be_repeated ? LIMIT_SELECTS : 0;
  int inputs = node->kind == NODE_JOIN && node->join >= JOIN_FIRST && !node->is_set_operation
                   ? 1
                   : node->input_count;
  for (int i = 0; i < inputs; i++)
    count_unnamed(node->inputs[i], node->inputs[i]->nested, sure, unsure);
}

static struct ordered follow_nested(struct follower *all, const struct node *node,
                                    const struct nested_select *nested, struct position at);

/* To the level around it, a SELECT that is not flattened is one loop. */
static struct ordered as_loop(struct follower *all, struct ordered rows,
                              const struct plan_line *level, const char *name) {
  if (rows.ties == TIES_NONE && !rows.count) /* it has one row at most */
    return rows;
  struct level_loop loop =
      name ? level_find_loop(level, NULL, name) : (struct level_loop){.place = -1};
  if (!loop.access || text_after(loop.access, " USING ") || all->reader.goes_back_over_own)
    rows = unknown(rows.top);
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
    count_unnamed(node, nested, &sure, &unsure);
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
  return nested->may_keep_order && (at.under_distinct || level_loop_count(at.level) > 1)
             ? unknown(rows.top)
             : rows;
}

static const char *first_name(const struct node *node) {
  while (node->kind != NODE_SCAN && node->input_count && !node->shares_input)
    node = node->inputs[0];
  return node->kind == NODE_SCAN ? node->name : NULL;
}

static const struct node *follow_subquery(struct follower *all, const struct node *top,
                                          enum need need) {
  const char *name = first_name(top);
  struct position at = {name ? level_of_subquery(all->reader.nest->top, name) : NULL, .need = need};
  return follow(all, top, at).top;
}

static struct ordered follow_subquery_join(struct follower *all, struct node *join,
                                           struct position at) {
  struct ordered rows = follow_input(all, join, at, MAXIMUM(at.need, NEEDS_ROWS));
  join->inputs[0] = rows.top;
  rows.top = join;
  join->inputs[1] =
      join->is_set_operation
          ? follow(all, join->inputs[1], (struct position){at.level, .need = NEEDS_ROWS}).top
          : follow_subquery(all, join->inputs[1],
                            join->join == JOIN_FIRST ? NEEDS_ORDER
                            : join->member_count     ? NEEDS_ROWS
                                                     : NEEDS_COUNT);
  return rows;
}

/* SQLite leaves out a LEFT JOIN that can change no result. */
static bool is_left_out(const struct node *join, const struct plan_line *level) {
  const struct node *right = join->inputs[1];
  return join->join == JOIN_LEFT && right->kind == NODE_SCAN && level &&
         !level_says(level, right->name) && !level_says(level, "MULTI-INDEX");
}

static struct ordered follow_join(struct follower *all, struct node *join, struct position at) {
  bool left_out = is_left_out(join, at.level);
  struct ordered sides[2], rows = {join, .ties = TIES_NONE, .loop = INT_MAX};
  at.need = MAXIMUM(at.need, NEEDS_ROWS);
  for (int i = 0; i < 2; i++) {
    sides[i] = follow(all, join->inputs[i], at);
    sides[i] = at.need == NEEDS_ORDER ? numbered(all, sides[i]) : unknown(sides[i].top);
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
      return all->is_part ? unknown(join) : rows;
    if (next[0] == next[1]) /* two sources of one name, and one loop */
      return unknown(join);
    add_key(all, &rows, sides[side].keys[taken[side]++].key, next[side]);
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
    *rows = follow(all, input, at);
  }
  return *rows;
}

/* A correlated subquery with no LIMIT gives the first row that its join matches. */
static struct ordered keep_first_row(struct follower *all, struct ordered rows) {
  rows = sort_rows(all, rows);
  if (rows.ties != TIES_UNKNOWN)
    return in_order(rows.top);
  struct node *limit = make_node(all->planner, NODE_LIMIT, rows.top);
  limit->limit = make_integer(all->planner, 1);
  limit->checks = CHECK_ORDER;
  return in_order(limit);
}

static struct ordered follow_project(struct follower *all, struct node *project,
                                     struct position at) {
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
    return unknown(project);
  for (int i = 0; i < rows.count; i++) {
    struct sort_key key = rows.keys[i].key;
    key.expr = node_add_output(all->planner, project, key.expr, NULL);
    add_key(all, &outside, key, rows.keys[i].loop);
  }
  return outside;
}

static struct ordered follow_union(struct follower *all, struct node *node, struct position at) {
  bool known = true;
  at.need = MAXIMUM(at.need, NEEDS_ROWS);
  for (int i = 0; i < node->input_count; i++) {
    struct ordered rows = follow(all, node->inputs[i], at);
    rows = at.need == NEEDS_ORDER && rows.ties != TIES_UNKNOWN ? sort_rows(all, rows) : rows;
    node->inputs[i] = rows.top;
    known &= is_in_order(rows);
  }
  return known ? in_order(node) : unknown(node);
}

static bool shows_order(const struct function *function) {
  return function->kind == FUNCTION_CONCAT ||
         (function_is_extreme(function->kind) && function->collation != COLLATION_BINARY);
}

static bool has_spellings(const struct node *node) {
  for (int i = 0; i < node->key_count; i++)
    if (node->keys[i].collation != COLLATION_BINARY)
      return true;
  return false;
}

/* Whether the order within a group is likely to show. If not, it can only through 1 and 1.0. */
static bool group_shows_order(const struct follower *all, const struct node *group) {
  bool shows = false;
  for (int i = 0; i < group->function_count; i++)
    shows |= shows_order(&group->functions[i]);
  for (int i = 0; i < group->bare_count; i++)
    shows |= !is_decided(all, group, (struct sort_key){.expr = group->bare[i]});
  return shows;
}

/* Gives each group its rows in SQLite's order, or checks that it makes no difference. */
static void order_within_groups(struct follower *all, struct node *group, struct ordered rows,
                                bool shows) {
  struct ordered within = {group->inputs[0], .ties = rows.ties, .sorted = rows.sorted};
  for (int i = 0; i < rows.count; i++)
    if (!is_decided(all, group, rows.keys[i].key))
      add_key(all, &within, rows.keys[i].key, 0);
  if (is_in_order(within))
    return;
  if (shows && rows.ties != TIES_UNKNOWN) {
    group->inputs[0] = sort_rows(all, within).top;
    return;
  }
  group->checks = CHECK_VALUES | (shows && group->bare_count ? CHECK_ORDER : 0);
  struct node *check = NULL;
  for (const struct function *function = group->functions;
       function < group->functions + group->function_count; function++) {
    if (!shows_order(function))
      continue;
    if (!check) {
      struct ordered grouped = sorted_by(all, group, TIES_UNKNOWN);
      for (int i = 0; i < within.count; i++)
        add_key(all, &grouped, within.keys[i].key, 0);
      group->inputs[0] = check =
          check_ties(all, sort_rows(all, within).top, grouped,
                     "the order in group_concat, or which spelling is the min or max");
    }
    bool sorts_itself = function->order_count && function->order->expr == function->argument &&
                        function->order->collation == COLLATION_BINARY;
    add_shown(all, check, sorts_itself ? NULL : function->argument);
    add_shown(all, check, function->other);
    for (int i = 0; !sorts_itself && i < function->order_count; i++)
      add_shown(all, check, function->order[i].expr);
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
  const struct node *scan = scan_keyed_by(all, key.expr);
  const struct expr *found = NULL;
  for (const struct sort_key *own = group->keys; own < group->keys + group->key_count; own++)
    if (scan ? scan == scan_keyed_by(all, own->expr)
             : own->expr == key.expr && own->collation == key.collation)
      found = own->expr;
  key.expr = found;
  return key;
}

/* With no sorter, the groups come as their rows do, so any row of a group can stand for it. Mostly
 * that is the order of the group's own keys, in some sequence and direction. */
static struct ordered order_of_runs(struct follower *all, struct node *group, struct ordered rows) {
  struct node leading = {0}, own = {0};
  rows = numbered(all, rows);
  for (int i = 0; i < rows.count && !decides_all(all, &leading, group); i++) {
    struct sort_key key = as_group_key(all, group, rows.keys[i].key);
    APPEND(all->planner->work, leading.keys, leading.key_count, rows.keys[i].key);
    if (key.expr)
      APPEND(all->planner->work, own.keys, own.key_count, key);
  }
  bool total = decides_all(all, &leading, group);
  if (total && own.key_count && own.key_count == leading.key_count) {
    group->keys = own.keys;
    group->key_count = own.key_count;
    return in_order(group);
  }
  group->inputs[0] = rows.top;
  return (struct ordered){
      group, leading.key_count,
      workspace_copy_list(all->planner->work, rows.keys, leading.key_count, sizeof *rows.keys),
      .ties = total ? TIES_NONE : rows.ties};
}

static bool has_sort(const struct node *node) {
  bool has = node->kind == NODE_SORT;
  for (int i = 0; !has && i < node->input_count; i++)
    has = has_sort(node->inputs[i]);
  return has;
}

static struct ordered follow_group(struct follower *all, struct node *group, struct position at) {
  bool shows = group_shows_order(all, group);
  bool sorts = group->is_set_operation || level_says(at.level, "B-TREE FOR GROUP BY");
  /* From 3.47, it takes a nested SELECT's order for the groups', and then leaves out their ORDER BY
   * even if that goes the other way. */
  if (group->key_count && !sorts && at.under_sort && !level_says(at.level, "ORDER BY") &&
      sqlite3_libversion_number() >= 3047000 && has_sort(group))
    refuse(all, "whether it sorts the groups", "leave out the nested SELECT's ORDER BY");
  bool in_runs = group->key_count && !sorts && at.need == NEEDS_ORDER;
  at.under_distinct = false;
  struct ordered rows = follow_input(all, group, at, shows || in_runs ? NEEDS_ORDER : NEEDS_ROWS);
  struct ordered groups =
      !group->key_count          ? (struct ordered){group, .ties = TIES_NONE}
      : in_runs && !all->is_part ? order_of_runs(all, group, rows)
      : sorts && (group->is_set_operation || !may_take_directions(all, group, at.level))
          ? in_order(group)
          : unknown(group);
  /* For a lone min or max, SQLite may read just one end of an index. */
  bool seeks =
      !group->key_count && group->picker_count && rows.count && level_says(at.level, "SEARCH ");
  order_within_groups(all, group, seeks && group->function_count == 1 ? unknown(rows.top) : rows,
                      shows);
  return groups;
}

static struct ordered follow_distinct(struct follower *all, struct node *distinct,
                                      struct position at) {
  bool wanted = at.need == NEEDS_ORDER, spelled = has_spellings(distinct), keeps = true;
  at.under_distinct = true;
  struct ordered rows =
      follow_input(all, distinct, at, wanted || spelled ? NEEDS_ORDER : NEEDS_ROWS);
  /* Rows that are equal tie on keys which they decide, so those can be sorted afterwards. */
  struct node leading = {0};
  while (leading.key_count < rows.count &&
         (keeps = is_decided(all, distinct, rows.keys[leading.key_count].key)))
    APPEND(all->planner->work, leading.keys, leading.key_count, rows.keys[leading.key_count].key);
  if (rows.ties == TIES_UNKNOWN || (!keeps && !spelled && decides_all(all, &leading, distinct))) {
    distinct->checks = CHECK_VALUES;
    rows.count = leading.key_count;
    rows.keys = workspace_copy_list(all->planner->work, rows.keys, rows.count, sizeof *rows.keys);
    rows.ties = decides_all(all, &leading, distinct) ? TIES_NONE : TIES_UNKNOWN;
  } else if (!keeps) {
    rows = sort_rows(all, rows);
  }
  distinct->inputs[0] = rows.top;
  rows.top = distinct;
  return rows;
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
    count_unnamed(window->inputs[0], window->inputs[0]->nested, &sure, &unsure);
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
  at.under_distinct = false;
  struct ordered rows =
      follow_input(all, window, at, depends || at.need == NEEDS_ORDER ? NEEDS_ORDER : NEEDS_ROWS);
  if (window->may_be_repeated && !(window->is_first_window && window->is_last_window))
    rows = unknown(rows.top);
  window->tie_count = rows.sorted && is_in_order(rows) ? 0 : append_keys(all, window, rows);
  if (rows.ties != TIES_UNKNOWN)
    return in_order(window);
  window->checks = CHECK_VALUES | (depends ? CHECK_ORDER : 0);
  return depends ? in_order(window) : sorted_by(all, window, TIES_UNKNOWN);
}

/* The GROUP BY or DISTINCT whose rows these are, or NULL. */
static const struct node *grouping_of(const struct node *node) {
  while (node->kind == NODE_FILTER || node->kind == NODE_ASSERT ||
         (node->kind == NODE_JOIN && node->join >= JOIN_FIRST))
    node = node->inputs[0];
  return node->kind == NODE_GROUP || node->kind == NODE_DISTINCT ? node : NULL;
}

static struct ordered follow_sort(struct follower *all, struct node *sort, struct position at) {
  if (sort->may_be_dropped && !sort->may_be_kept)
    return follow_input(all, sort, at, at.need);
  const struct node *grouping = grouping_of(sort->inputs[0]);
  bool reads_first_row = false;
  for (int i = 0; grouping && grouping->kind == NODE_DISTINCT && i < sort->key_count; i++)
    reads_first_row |= !is_decided(all, grouping, sort->keys[i]) &&
                       !expr_is_decided_by(sort->keys[i].expr, grouping->keys, grouping->key_count);
  bool total = grouping && !reads_first_row && decides_all(all, sort, grouping);
  at.under_sort = true;
  bool wanted = at.need == NEEDS_ORDER && !sort->may_be_dropped;
  struct ordered rows = follow_input(all, sort, at, wanted && !total ? NEEDS_ORDER : NEEDS_ROWS);
  /* Under a LIMIT, SQLite may leave an inner loop early, and never meet a DISTINCT row's first. */
  bool may_skip = all->reader.has_lists || level_loop_count(at.level) > 1;
  if (wanted && reads_first_row && (grouping->checks || may_skip))
    refuse(all, "where a DISTINCT row is sorted", "put only its result columns in ORDER BY");
  if (!wanted)
    return unknown(sort);
  if (!total && !is_in_order(rows))
    append_keys(all, sort, rows);
  return sorted_by(all, sort, total ? TIES_NONE : rows.ties);
}

/* Whether rows that tie in the result can differ only as 1 and 1.0 do. */
static bool hides_its_ties(const struct follower *all, const struct node *limit) {
  const struct node *sort = limit->inputs[0];
  bool hides = all->plan->root->inputs[0] == limit && sort->kind == NODE_SORT;
  for (int i = 0; hides && i < all->plan->column_count; i++)
    hides = is_decided(all, sort, (struct sort_key){.expr = all->plan->columns[i].expr});
  return hides;
}

static struct ordered follow_limit(struct follower *all, struct node *limit, struct position at) {
  bool counts = at.need == NEEDS_COUNT;
  struct ordered rows = follow_input(all, limit, at, counts ? NEEDS_ROWS : NEEDS_ORDER);
  if (counts)
    return unknown(limit);
  /* SQLite may flatten it into a query that sorts, and then keeps the first rows of that. */
  rows = at.under_sort ? unknown(rows.top) : sort_rows(all, rows);
  limit->inputs[0] = rows.top;
  if (rows.ties == TIES_UNKNOWN)
    limit->checks = hides_its_ties(all, limit) ? CHECK_VALUES : CHECK_ORDER;
  rows.top = limit;
  return rows;
}

/* The plan is fresh from the binder, so its nodes are changed where they are. */
static struct ordered follow_node(struct follower *all, struct node *node, struct position at) {
  switch (node->kind) {
  case NODE_SCAN:
    return follow_scan(all, node, at);
  case NODE_VALUES:
    return node->row_count == 1 ? (struct ordered){node, .ties = TIES_NONE} : in_order(node);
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

static struct ordered follow_nested(struct follower *all, const struct node *node,
                                    const struct nested_select *nested, struct position at) {
  if (!nested)
    return follow_node(all, (struct node *)node, at);
  if (!nested->arm_count)
    return follow_source(all, node, nested, at);
  at.level = level_of_arm(at.level, nested->arm, nested->arm_count);
  return follow_nested(all, node, nested->inner, at);
}

static struct ordered follow(struct follower *all, const struct node *node, struct position at) {
  return follow_nested(all, node, node->nested, at);
}

/* What a statement makes of a part's rows may depend on whether SQLite merges the two, which it
 * cannot do once the part is routed. It may also drop the part's ORDER BY. */
static void follow_as_part(struct follower *all) {
  const struct plan *plan = all->plan;
  for (int i = 0; i < plan->column_count; i++)
    if (plan->columns[i].has_loose_affinity)
      WORKSPACE_FAIL(all->planner->work,
                     "SQLite's plan decides what affinity the column \"%.100s\" has",
                     plan->columns[i].declared.name);
  for (int i = 0; i < plan->node_count; i++) {
    struct node *node = (struct node *)plan->nodes[i];
    node->may_be_dropped = node->may_be_kept = node->kind == NODE_SORT;
    if (node->kind == NODE_LIMIT)
      ((struct node *)node->inputs[0])->may_be_dropped = false;
  }
}

static void follow_plan(struct follower *all) {
  struct plan *plan = all->plan;
  struct node *root = (struct node *)plan->root;
  loop_reader_begin(&all->reader);
  if (all->is_part)
    follow_as_part(all);
  for (int i = 0; i < plan->subquery_count; i++)
    if (plan->by_id[plan->subqueries[i]->id])
      follow_subquery(all, plan->subqueries[i],
                      plan->subqueries[i]->column_count == 1 &&
                              plan->subqueries[i]->outputs[0]->constant
                          ? NEEDS_COUNT
                          : NEEDS_ROWS);
  struct ordered rows =
      sort_rows(all, follow(all, root->inputs[0],
                            (struct position){all->reader.nest->top, .need = NEEDS_ORDER}));
  root->inputs[0] = rows.top;
  if (rows.ties == TIES_UNKNOWN && !rows.count)
    refuse(all, "the order of the result", "add an ORDER BY");
  if (rows.ties == TIES_UNKNOWN) {
    /* The last sort stays on top, where it is done a batch at a time. */
    struct node *above = rows.top->kind == NODE_SORT ? (struct node *)rows.top : root;
    struct node *check = check_ties(all, above->inputs[0], rows, "the order of the result");
    for (int i = 0; i < plan->column_count; i++)
      add_shown(all, check, plan->columns[i].expr);
    above->inputs[0] = check;
  }
  plan_index(plan);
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
