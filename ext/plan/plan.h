/* A checked query: a tree of nodes over tables.
 *
 * A node makes rows out of its inputs' rows, and may add columns of its own. An expression names a
 * column by the id of the node that added it. Each row comes from one row of the input (for a
 * group, its first or the one that a function picks), so a column stays readable in every node
 * above. That is all that nesting, GROUP BY keys and DISTINCT need. Only a projection, a union, and
 * the right input of a join that merely tests for a match hide the columns below them.
 *
 * Nodes are immutable once the plan is bound. An optimizer pass copies those that it changes, and a
 * copy keeps the id. */
#ifndef GPUSORT_PLAN_PLAN_H
#define GPUSORT_PLAN_PLAN_H

#include "ext/plan/dialect.h"
#include "ext/plan/expr.h"
#include "kernels/common/frame_terms.h"

struct sort_key {
  const struct expr *expr;
  enum collation collation; /* never COLLATION_OTHER */
  bool descending, nulls_last;
};

enum function_kind {
  FUNCTION_COUNT, /* no argument for count(*) */
  FUNCTION_SUM,
  FUNCTION_TOTAL,
  FUNCTION_AVG,
  FUNCTION_MIN,
  FUNCTION_MAX,
  FUNCTION_PERCENTILE, /* `other` is the percentage, a constant; median has 50 */
  FUNCTION_CONCAT,     /* `other` is the separator */
  /* In windows only. */
  FUNCTION_NTH_VALUE, /* `other` is the place; first_value has 1 */
  FUNCTION_LAST_VALUE,
  /* These ignore the frame. */
  FUNCTION_ROW_NUMBER,
  FUNCTION_RANK,
  FUNCTION_DENSE_RANK,
  FUNCTION_PERCENT_RANK,
  FUNCTION_CUME_DIST,
  FUNCTION_NTILE,
  /* The argument `offset` rows on, or NULL: lag is negative. With `other`, that many times as far.
   */
  FUNCTION_SHIFT,
  FUNCTION_DIFFERENCE /* `other` minus a shift by `offset`; with `swapped`, the shift minus `other`
                       */
};

static inline bool function_is_aggregate(enum function_kind kind) {
  return kind <= FUNCTION_CONCAT;
}

static inline bool function_is_extreme(enum function_kind kind) {
  return kind == FUNCTION_MIN || kind == FUNCTION_MAX;
}

/* The first four take one pass along the rows. */
enum frame {
  FRAME_PARTITION, /* all of it */
  FRAME_PEERS,     /* from its start to the row's last peer */
  FRAME_RUNNING,   /* from its start to the row */
  FRAME_SLIDING,   /* the row and `offset` before it */
  FRAME_BOUNDED    /* any other, by `bounds` */
};

struct frame_clause {
  enum frame_unit unit;
  enum frame_bound start, end;
  enum frame_exclusion exclusion;
  const struct expr *start_offset, *end_offset; /* constants, or NULL */
};

static inline bool frame_clauses_equal(const struct frame_clause *a, const struct frame_clause *b) {
  return a->unit == b->unit && a->start == b->start && a->end == b->end &&
         a->exclusion == b->exclusion && a->start_offset == b->start_offset &&
         a->end_offset == b->end_offset;
}

bool sort_keys_equal(const struct sort_key *a, const struct sort_key *b, int count);

/* An aggregate or a window function. */
struct function {
  enum function_kind kind;
  int position; /* of its result, among its node's columns */
  const struct expr *argument, *other;
  enum collation collation; /* of min, max and DISTINCT */
  enum frame frame;
  struct frame_clause bounds;
  int64_t offset; /* within 2^32 - 2 of 0 */
  bool swapped, distinct;
  bool has_running_total; /* it is SQLite's sum, total or avg, and not the gpu_ one */
  int order_count;
  struct sort_key *order; /* of group_concat */
  /* Of a group's min or max: it is one of the group's pickers, and so is computed even if its
   * result is not read. `filter` is then its FILTER, which `argument` has taken in. */
  bool picks_row;
  const struct expr *filter;
};

/* A min or max that has a say in which row stands for a group.
 *
 * SQLite asks each in turn whether a row is its best so far, or it has had only NULLs. The group
 * shows the last row for which the last answer was yes. A picker that skips the row, for its FILTER
 * or its DISTINCT, leaves the answer as it was. */
struct picker {
  int position; /* of the function's result */
  bool distinct;
  bool resets; /* before its FILTER is tested, the answer is yes for the group's first row alone */
};

/* Which row stands for a group, unless a picker chooses one. */
enum shown_row {
  SHOWS_FIRST_ROW,
  SHOWS_LAST_ROW,
  SHOWS_EITHER_ROW /* the query fails unless the keys of a group's rows are identical */
};

enum node_kind {
  NODE_SCAN,   /* the rows of plan->tables[table]; its columns are the schema's entries */
  NODE_FILTER, /* the rows where all the conditions are true */
  NODE_ASSERT, /* the same rows; fails with `refusal` unless the conditions are true in them all */
  /* The same rows. Fails, saying that ties decide `refusal`, unless those that tie on the first
   * partition_count keys are identical in the other keys. */
  NODE_TIES,
  NODE_GROUP,    /* a row for each value of the keys, in key order; with no keys, one row */
  NODE_DISTINCT, /* the first row with each value of the keys, in the order they came */
  NODE_WINDOW,   /* the rows in stable key order; the first partition_count keys partition them */
  NODE_SORT,     /* the rows in stable key order, and then perhaps limited */
  NODE_LIMIT,    /* constants `limit` and `offset`, under SQLite's rules; `offset` may be NULL */
  NODE_NUMBER,   /* the same rows, with a column that numbers them from 1 */
  NODE_PROJECT,  /* the same rows, with `outputs` as their only columns */
  NODE_UNION,    /* the rows of each input in turn, with that input's row of `outputs` */
  NODE_VALUES,   /* `row_count` rows of constant `outputs` */
  NODE_JOIN,     /* see enum join_kind */
  /* These two make a correlated subquery an ordinary join. The first has the same rows as its
   * input, and a column that is equal where the keys are identical. The second has a row for each
   * value of that column, which is its column 0, and then has the keys. It runs later, in the
   * subquery. */
  NODE_CORRELATE,
  NODE_DOMAIN
};

/* Rows of two inputs match if all the conditions are true. */
enum join_kind {
  JOIN_INNER, /* every combination that matches, of any number of inputs, in an order of its own */
  /* The rest keep the order of the left input. */
  JOIN_LEFT,  /* every pair, and a left row with no match beside NULLs */
  JOIN_FULL,  /* and then the right rows with no match */
  JOIN_FIRST, /* each left row beside its first match, or NULLs */
  /* These hide the right input's columns. */
  JOIN_SEMI, /* the left rows that have a match */
  JOIN_ANTI, /* those that have none */
  JOIN_MARK  /* all of them, with a column that is 1 if there is a match and 0 if not */
};

/* A node's input may not be in the order that SQLite's would be. The query then fails if that order
 * decides one of these. */
enum {
  CHECK_ORDER = 1,      /* which rows are kept or shown, or what a window function sees */
  CHECK_VALUES = 2,     /* which of two equal values is shown, and whether a sum overflows */
  CHECK_AS_UNSORTED = 4 /* of a LIMIT: all its rows tie, even if a sort stands below it */
};

/* A SELECT in FROM, or an arm of a compound, whose top a node is. It is what a routed statement
 * needs to find that SELECT in SQLite's plan. */
struct nested_select {
  const char *name,
      *alias; /* NULL if it has none; the alias is the name, unless there is another */
  bool may_be_flattened, may_stand_apart, may_keep_order;
  int arm, arm_count;                /* the count is 0 unless it is an arm */
  const struct nested_select *inner; /* another that has the same top, or NULL */
};

struct node {
  enum node_kind kind;
  int id;
  int column_count; /* of its own */
  int input_count;
  const struct node **inputs;
  int height;
  unsigned checks;                    /* CHECK_ bits, in a routed statement */
  const char *name;                   /* for people; may be NULL */
  const struct nested_select *nested; /* the outermost, or NULL */

  int table;
  int condition_count;
  const struct expr **conditions;
  int key_count, partition_count;
  struct sort_key *keys;
  int tie_count;  /* of a window: its last keys, which order the peers without dividing them */
  int pass_count; /* of a window: how many SQLite makes for it, one for each frame */
  /* Of a window: an ORDER BY may name its SELECT's window functions, for which SQLite makes more
   * passes, among the others. */
  bool may_be_repeated;
  bool is_first_window, is_last_window; /* of its SELECT, to run */
  bool may_be_dropped, may_be_kept;     /* by SQLite, of a nested SELECT's sort */
  int function_count;
  struct function *functions;
  const struct expr *limit, *offset;
  bool needs_a_row; /* a group with no keys gives no row if it has none */
  /* Columns of the input are read above a group that does not have them as keys, or above a
   * projection. */
  bool shows_bare_columns;
  int bare_count;
  const struct expr **bare; /* of a group: those columns */
  struct picker *pickers;
  int picker_count;
  enum shown_row shown_row;
  /* Of a group: if one of its checks fails, the rows are sorted by these and grouped again. */
  int fallback_count;
  struct sort_key *fallback_keys;
  bool is_set_operation; /* it is the group or the join of a UNION, INTERSECT or EXCEPT */

  /* SQLite may test a condition from above on the rows that go in. That changes the result if the
   * condition tells apart rows that are equal here, as it may 1 and 1.0. So the query fails if one
   * of these varies within a group or a partition, or is true of a pair that a join matches. */
  const struct expr **watches;
  int watch_count;
  bool applies_watches; /* SQLite is sure to test them there, so a DISTINCT does the same instead */

  bool lets_filters_pass; /* an assertion need not see the rows that a filter above it drops */
  const char *refusal;    /* what an assertion fails with */

  int row_count;               /* of `outputs`, each of which has column_count expressions */
  const struct expr **outputs; /* NULL for a column that nothing reads */
  const char **output_names;
  bool is_subquery;  /* it is the result of one that gives a single row */
  bool shares_input; /* other projections have the same input, which runs once */

  enum join_kind join;
  /* An IN's own equalities are the first conditions, each with the left input's value first. If no
   * row matches but one might, because some of those are NULL, the mark is NULL and an anti join
   * drops the row. */
  int member_count;
  int correlation; /* a domain's NODE_CORRELATE */
};

/* A result column. It is declared with AFFINITY_BLOB if it has none, as a table's would be. */
struct plan_column {
  struct schema_column declared; /* named as in a view */
  const struct expr *expr;
  enum affinity affinity; /* what it would have as a column of a nested SELECT */
  bool has_collation;
  /* It may hold values that its affinity would change, or come from arms of other affinities. What
   * a query around it sees then depends on how SQLite runs the two. */
  bool has_loose_affinity;
};

static inline bool node_checks(const struct node *node, unsigned check) {
  return node->checks & check;
}

static inline int node_output_count(const struct node *node) {
  return node->row_count * node->column_count;
}

/* Whether the columns of input i can be read above the node. */
static inline bool node_shows_input(const struct node *node, int input) {
  return node->kind == NODE_JOIN      ? input == 0 || node->join < JOIN_SEMI
         : node->kind == NODE_PROJECT ? node->shows_bare_columns
                                      : node->kind != NODE_UNION;
}

struct plan_parameter {
  const char *name;
  const char *column_name; /* the same, unless a result has it */
  bool used;               /* a number may be left out, as ?2 is between ?1 and ?3 */
};

/* What the authorizer said of a view's column. */
struct view_column {
  const char *name;
  bool hidden;
};

struct plan_view {
  const struct schema *schema;
  int column_count;
  struct view_column *columns; /* those that the query names */
  const char *first_column;    /* of all that the view has */
};

/* What a view or a table of WITH reads of one source, or with no source what it calls. SQLite tells
 * the authorizer that view's name too. */
struct inner_uses {
  const char *inside;
  const struct schema *source;
  int count;
  struct inner_use {
    const char *name;
    int argument_count;
    bool needs_window;
  } * items;
};

struct plan {
  struct planner *planner; /* which made it, and which the optimizer goes on with */
  enum encoding encoding;
  int table_count;
  const struct schema **tables; /* each once, however often it is scanned */

  const struct schema *mirrored; /* the table or view of gpusort(table); otherwise NULL */

  const struct node *root;
  int column_count;
  struct plan_column *columns;
  /* For gpusort(table), the table's rowid if it has one. Otherwise the root is a NODE_NUMBER, and
   * this is its column. */
  const struct expr *rowid;

  int subquery_count;
  const struct node **subqueries; /* projections, each the root of a tree of its own */
  int parameter_count;
  struct plan_parameter *parameters;
  int view_count, inner_count;
  struct plan_view *views;
  struct inner_uses *inner_uses;
  int call_count;
  struct call *calls; /* each once */

  /* From plan_index. */
  int id_count, expr_count, node_count;
  const struct node **by_id;
  const struct node **nodes; /* each after its inputs and its subqueries */
  int variable_count;
  const struct expr **variables; /* the constants that vary, each after those that it needs */
};

static inline bool plan_has_node(const struct plan *plan, enum node_kind kind) {
  for (int i = 0; i < plan->node_count; i++)
    if (plan->nodes[i]->kind == kind)
      return true;
  return false;
}

static inline bool plan_calls_application(const struct plan *plan) {
  for (int i = 0; i < plan->call_count; i++)
    if (plan->calls[i].replaced)
      return true;
  return false;
}

/* Whether it is every row of one table, in order. */
static inline bool plan_is_whole_table(const struct plan *plan) {
  return (plan->root->kind == NODE_NUMBER ? plan->root->inputs[0] : plan->root)->kind == NODE_SCAN;
}

static inline bool plan_has_table_rowid(const struct plan *plan) {
  return plan->root->kind == NODE_SCAN;
}

/* Visits each of a function's expressions that is not NULL. */
void function_visit(const struct function *function, expr_visitor *visit, void *context);

/* Visits the leaves of a node's expressions. With `used`, which has an entry for each of its
 * columns, it passes over those that are computed for a column whose entry is 0. */
void node_visit_leaves(const struct node *node, const uint8_t *used, expr_visitor *visit,
                       void *context);

/* A node above the plan's root or above another such, for one run. NULL on failure. */
enum { MOST_OUTER_NODES = 2 };
struct node *node_create_outer(struct arena *arena, const struct plan *plan, enum node_kind kind,
                               const struct node *input, struct status *status);

#endif
