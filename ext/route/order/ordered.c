#include "ext/route/order/ordered.h"

_Noreturn void order_refuse(const struct follower *all, const char *what, const char *remedy) {
  WORKSPACE_FAIL(
      all->planner->work,
      "the order in which SQLite's plan meets the rows is not known, and decides %s (%s)", what,
      remedy);
}

const struct node *order_scan_of(const struct follower *all, const struct expr *expr) {
  if (expr->kind != EXPR_COLUMN)
    return NULL;
  const struct node *node = expr->node < all->plan->id_count ? all->plan->by_id[expr->node] : NULL;
  for (int i = 0; !node && i < all->number_count; i++)
    node = all->numbers[i]->id == expr->node ? all->numbers[i]->inputs[0] : NULL;
  return node && node->kind == NODE_SCAN ? node : NULL;
}

const struct node *order_scan_keyed_by(const struct follower *all, const struct expr *expr) {
  const struct node *scan = order_scan_of(all, expr);
  return scan && (expr->node != scan->id || expr->position == all->plan->tables[scan->table]->rowid)
             ? scan
             : NULL;
}

bool order_decides(const struct follower *all, const struct node *node, struct sort_key key) {
  const struct node *scan = order_scan_of(all, key.expr);
  bool decided = key.expr->constant;
  for (int i = 0; !decided && i < node->key_count; i++) {
    struct sort_key known = node->keys[i];
    decided = known.expr == key.expr
                  ? known.collation == COLLATION_BINARY || known.collation == key.collation
                  : scan && scan == order_scan_keyed_by(all, known.expr);
  }
  return decided;
}

bool order_decides_all(const struct follower *all, const struct node *node,
                       const struct node *other) {
  for (int i = 0; i < other->key_count; i++)
    if (!order_decides(all, node, other->keys[i]))
      return false;
  return true;
}

int order_append_keys(struct follower *all, struct node *node, struct ordered rows) {
  struct workspace *work = all->planner->work;
  int before = node->key_count;
  node->keys = workspace_copy_list(work, node->keys, before, sizeof *node->keys);
  for (int i = 0; i < rows.count; i++)
    if (!order_decides(all, node, rows.keys[i].key))
      APPEND(work, node->keys, node->key_count, rows.keys[i].key);
  return node->key_count - before;
}

void order_add_key(struct follower *all, struct ordered *rows, struct sort_key key, int loop) {
  APPEND(all->planner->work, rows->keys, rows->count, (struct order_key){key, loop});
}

struct ordered order_of_sort(struct follower *all, const struct node *node, enum tie_order ties) {
  struct ordered rows = {node, .ties = ties, .sorted = true};
  for (int i = 0; ties == TIES_UNKNOWN && i < node->key_count; i++)
    order_add_key(all, &rows, node->keys[i], 0);
  rows.ties = ties == TIES_UNKNOWN ? ties : TIES_AS_THEY_COME;
  return rows;
}

struct ordered order_numbered(struct follower *all, struct ordered rows) {
  bool back = rows.ties == TIES_REVERSED;
  if (rows.ties != TIES_AS_THEY_COME && !back)
    return rows;
  struct node *number = make_node(all->planner, NODE_NUMBER, rows.top);
  const struct expr *place = make_column(all->planner, number, 0, MAY_BE_NUMBER, NULL, NULL);
  number->column_count = 1;
  rows.top = number;
  APPEND(all->planner->work, all->numbers, all->number_count, rows.top);
  rows.keys = workspace_copy_list(all->planner->work, rows.keys, rows.count, sizeof *rows.keys);
  order_add_key(all, &rows, (struct sort_key){place, COLLATION_BINARY, back, back}, rows.loop);
  rows.ties = TIES_NONE;
  rows.sorted = false;
  return rows;
}

struct ordered order_sort(struct follower *all, struct ordered rows) {
  if (!rows.count || rows.sorted)
    return rows;
  struct node *sort = make_node(all->planner, NODE_SORT, rows.top);
  order_append_keys(all, sort, rows);
  return order_of_sort(all, sort, rows.ties);
}

struct node *order_check_ties(struct follower *all, const struct node *input, struct ordered rows,
                              const char *what) {
  struct node *check = make_node(all->planner, NODE_TIES, input);
  order_append_keys(all, check, rows);
  check->partition_count = check->key_count;
  check->refusal = what;
  return check;
}

void order_add_shown(struct follower *all, struct node *check, const struct expr *expr) {
  if (expr && !expr->constant)
    APPEND(all->planner->work, check->keys, check->key_count, (struct sort_key){.expr = expr});
}
