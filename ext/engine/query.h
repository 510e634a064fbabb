/* What the engine is asked: a plan, the outer query's additions to it, and the way to the data. */
#ifndef GPUSORT_ENGINE_QUERY_H
#define GPUSORT_ENGINE_QUERY_H

#include "ext/engine/cache.h"
#include "ext/plan/comparison.h"
#include "ext/plan/plan.h"

/* The engine's way to SQLite. Columns are indexes into the plan's schema. Failures are left in the
 * query's control. */
struct query_host {
  /* Whole columns of the snapshot, and its number of rows. Fails once the table has changed. */
  bool (*load)(void *context, const int *columns, int count, struct column **out, uint32_t *rows);
  bool (*fetch)(void *context, const int *columns, int count, const int64_t *rowids, uint32_t rows,
                struct column **out);
  /* Whether a column that query_needs did not list may be read after all. */
  bool (*admit)(void *context, int column);
  struct column *(*evaluate)(void *context, const struct expr_sql *sql,
                             struct column *const *inputs, uint32_t count);
  struct column *(*convert)(void *context, const struct column *column, enum conversion conversion);
};

/* A test from the outer WHERE. It is a hint: SQLite tests the rows again, so the engine applies it
 * only where that cannot lose one. */
struct condition {
  int output; /* what it tests */
  enum affinity affinity;
  enum comparison comparison;
  enum collation collation;
  /* What is known of the other side: that it has no affinity of its own; and, further, that it is a
   * literal or parameter in the user's own words, so that the collation is certain. */
  bool literal, plain;
  int value_count;
  const struct datum *values;  /* with the subject's affinity, wherever that is sure to apply */
  const struct datum *numbers; /* the same with numeric affinity */
};

struct query {
  const struct plan *plan;
  const struct column *constants; /* from constants_fold */
  struct snapshot *snapshot;
  struct control *control;
  const struct query_host *host;
  void *context;

  int condition_count;
  const struct condition *conditions;
  /* Then perhaps a STEP_SORT, or a STEP_GROUP whose slots follow query_position_slot. With no keys
   * and no rows, that gives no row. */
  const struct step *outer;
  /* Hints: the first row whose values will be read, and the number of rows that will be stepped
   * through, or 0 if that is unknown. */
  uint32_t first_read, limit;

  int output_count;
  const struct expr *const *outputs; /* NULL for those that will not be read */
  int rare_output;                   /* probably not read, so not loaded until it is; or -1 */
};

/* The slot that numbers the plan's own rows from 1, before any outer condition or step. */
static inline int query_position_slot(const struct plan *plan) {
  return plan->slot_count;
}

static inline int query_slot_count(const struct query *query) {
  return query->plan->slot_count + 1 + (query->outer ? query->outer->function_count : 0);
}

/* What a query does with a slot. */
enum { NEED_SHOWN = 1, NEED_COMPUTED = 2 };

/* Sets those bits for each of query_slot_count slots, in zeroed memory. A function whose slot has
 * none is not computed. */
void query_needs(const struct query *query, uint8_t *needs);

/* The values of a plan's constant expressions, by their id. Their strings share one ranked
 * dictionary, so that the kernels can choose between them. Only the plan, control, host and context
 * of the query are used. NULL on failure. */
struct column *constants_fold(const struct query *query);

#endif
