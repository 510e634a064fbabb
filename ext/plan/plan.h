/* A checked query: a list of steps over one table.
 *
 * Level 0 is the source's rows, and step i turns level i into level i + 1. Each row of a level
 * comes from one row of the level before (for a group, its first), so a slot stays readable at
 * every later level. That is all that nesting, GROUP BY keys and DISTINCT need.
 *
 * The first slots are the schema's columns, by index. Steps add one for each function. */
#ifndef GPUSORT_PLAN_PLAN_H
#define GPUSORT_PLAN_PLAN_H

#include "ext/plan/expr.h"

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
  /* In groups only. */
  FUNCTION_COUNT_DISTINCT,
  FUNCTION_PERCENTILE, /* `other` is the percentage, a constant; median has 50 */
  /* In windows only. */
  FUNCTION_ROW_NUMBER,
  FUNCTION_RANK,
  FUNCTION_DENSE_RANK,
  FUNCTION_SHIFT,     /* the argument `offset` rows on, or NULL: lag is negative */
  FUNCTION_DIFFERENCE /* `other` minus that shift; with `swapped`, the shift minus `other` */
};

enum frame {
  FRAME_PARTITION, /* all of it */
  FRAME_PEERS,     /* from its start to the row's last peer */
  FRAME_RUNNING,   /* from its start to the row */
  FRAME_SLIDING    /* the row and `offset` before it; count, sum, total and avg only */
};

struct function {
  enum function_kind kind;
  int slot; /* where the result is, from the step's level on */
  const struct expr *argument, *other;
  enum collation collation; /* of min, max and count(DISTINCT) */
  enum frame frame;
  int64_t offset; /* within 2^32 - 2 of 0 */
  bool swapped;
};

enum step_kind {
  STEP_FILTER,   /* the rows where `condition` is true */
  STEP_GROUP,    /* a row for each value of the keys, in key order; with no keys, always one row */
  STEP_DISTINCT, /* the first row with each value of the keys, in the order they came */
  STEP_WINDOW,   /* the rows in stable key order; the first partition_count keys partition them */
  STEP_SORT,     /* the rows in stable key order */
  STEP_LIMIT     /* constants `limit` and `offset`, under SQLite's rules; `offset` may be NULL */
};

struct step {
  enum step_kind kind;
  const struct expr *condition, *limit, *offset;
  int key_count, partition_count, function_count;
  const struct sort_key *keys;
  const struct function *functions;
};

/* A result column. A source column keeps its affinity, and anything else is AFFINITY_BLOB. */
struct plan_column {
  struct schema_column declared; /* named as in a view */
  const struct expr *expr;
};

struct plan {
  const struct schema *schema;
  int step_count, column_count, slot_count, expr_count;
  const struct step *steps;
  const struct plan_column *columns;
  const struct expr *rowid; /* the source's, for gpusort(table) if it has one; otherwise NULL */
  /* The names of the SQL functions that printing its expressions may call. */
  int call_count;
  const char *const *calls;
};

/* The steps in words, such as "filter x > 5; group by k: sum(x)"; empty for none. NULL on failure.
 */
const char *plan_describe(struct arena *arena, const struct plan *plan, struct status *status);

#endif
