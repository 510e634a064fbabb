/* What the files of the pass share: an order as a list of keys, and the way through the plan. */
#ifndef GPUSORT_ORDER_ORDERED_H
#define GPUSORT_ORDER_ORDERED_H

#include "ext/route/order/loop_keys.h"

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
  bool under_join, under_distinct, under_sort, under_aggregate; /* in the same level */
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

static inline struct ordered order_unknown(const struct node *top) {
  return (struct ordered){top, .ties = TIES_UNKNOWN, .loop = -1};
}

static inline struct ordered order_as_it_is(const struct node *top) {
  return (struct ordered){top, .ties = TIES_AS_THEY_COME};
}

static inline bool order_is_kept(struct ordered rows) {
  return rows.ties != TIES_UNKNOWN && (!rows.count || rows.sorted);
}

/* Fails because an order that is not known decides `what`. */
_Noreturn void order_refuse(const struct follower *all, const char *what, const char *remedy);

/* Fails if SQLite's plan is one in which it is known to go wrong. */
void order_refuse_faulty_plan(const struct follower *all);

/* The same for the sorting of one node's rows. */
void order_refuse_faulty_keys(const struct follower *all, const struct node *node,
                              const struct plan_line *level);

/* The scan that it is a column of, or whose rows it numbers; otherwise NULL. */
const struct node *order_scan_of(const struct follower *all, const struct expr *expr);

/* The scan whose rowid it is, or whose rows it numbers; otherwise NULL. The two are in the same
 * order. */
const struct node *order_scan_keyed_by(const struct follower *all, const struct expr *expr);

/* Whether rows that tie on the node's keys tie on this one too. */
bool order_decides(const struct follower *all, const struct node *node, struct sort_key key);

bool order_decides_all(const struct follower *all, const struct node *node,
                       const struct node *other);

/* Appends the keys that the node's do not decide, and returns how many those are. */
int order_append_keys(struct follower *all, struct node *node, struct ordered rows);

void order_add_key(struct follower *all, struct ordered *rows, struct sort_key key, int loop);

/* The rows of a node that has sorted them by its keys. */
struct ordered order_of_sort(struct follower *all, const struct node *node, enum tie_order ties);

/* The same order, by keys that no longer depend on the order that the kernels' rows are in. */
struct ordered order_numbered(struct follower *all, struct ordered rows);

/* Puts the rows in the order of the keys, if they are not. */
struct ordered order_sort(struct follower *all, struct ordered rows);

/* A NODE_TIES on the keys of `rows`. The second adds what must be identical in the rows that tie.
 */
struct node *order_check_ties(struct follower *all, const struct node *input, struct ordered rows,
                              const char *what);
void order_add_shown(struct follower *all, struct node *check, const struct expr *expr);

/* Each of these changes a tree to follow SQLite's plan, and gives the order of its rows. The first
 * is for any node, and the second for its first input. */
struct ordered follow_tree(struct follower *all, const struct node *node, struct position at);
struct ordered follow_input(struct follower *all, struct node *node, struct position at,
                            enum need need);
struct ordered follow_node(struct follower *all, struct node *node, struct position at);
struct ordered follow_group(struct follower *all, struct node *group, struct position at);
struct ordered follow_distinct(struct follower *all, struct node *distinct, struct position at);
struct ordered follow_scan(struct follower *all, const struct node *scan, struct position at);
const struct node *follow_subquery(struct follower *all, const struct node *top, enum need need);
struct ordered follow_subquery_join(struct follower *all, struct node *join, struct position at);
struct ordered follow_join(struct follower *all, struct node *join, struct position at);
struct ordered follow_project(struct follower *all, struct node *project, struct position at);
struct ordered follow_union(struct follower *all, struct node *node, struct position at);
struct ordered follow_nested(struct follower *all, const struct node *node,
                             const struct nested_select *nested, struct position at);

/* Counts the SELECTs with no name that SQLite is sure to run for a tree, and those that it may. */
void follow_count_unnamed(const struct node *node, const struct nested_select *nested, int *sure,
                          int *unsure);

#endif
