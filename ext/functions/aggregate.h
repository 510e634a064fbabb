/* What the gpu_ aggregates share. Each works on any table, and as a window function. */
#ifndef GPUSORT_FUNCTIONS_AGGREGATE_H
#define GPUSORT_FUNCTIONS_AGGREGATE_H

#include "ext/execute/relation/row_error.h"
#include "ext/functions/functions.h"
#include "ext/vtab/one_step.h"

/* Their variant is an enum function_kind. They read a one-step cursor's mark, which is a subtype,
 * but must not declare SQLITE_SUBTYPE: a window would then compute the argument again for the row
 * that leaves its frame, and might remove another value than it added. */
#define AGGREGATE_FLAGS (SQLITE_DETERMINISTIC | SQLITE_INNOCUOUS)

/* The start of each aggregate's state. */
struct aggregate {
  const struct registered_function *registered; /* set by the first step */
  bool failed;
  /* The group's final result has come from a one-step cursor, and further rows do not count. */
  bool taken;
  enum encoding encoding;
  struct datum result; /* owns its string */
};

/* On the first step: takes the group's result if it is on offer. */
void aggregate_begin(struct aggregate *aggregate, sqlite3_context *context, sqlite3_value *argument,
                     double percent);

/* The state for a step, or NULL if the step has nothing to do. */
static inline void *aggregate_step(sqlite3_context *context, int state_bytes,
                                   sqlite3_value *argument, double percent) {
  struct aggregate *aggregate = sqlite3_aggregate_context(context, state_bytes);
  if (!aggregate)
    sqlite3_result_error_nomem(context);
  else if (!aggregate->registered)
    aggregate_begin(aggregate, context, argument, percent);
  return aggregate && !aggregate->taken && !aggregate->failed ? aggregate : NULL;
}

void aggregate_fail(struct aggregate *aggregate, const struct status *status,
                    sqlite3_context *context);

/* For xFinal. True if nothing is left to compute: the result was taken, and has been returned, or
 * the statement has failed. */
bool aggregate_end(struct aggregate *aggregate, sqlite3_context *context);

/* Returns a number, NULL, or the error that the value stands for. */
void aggregate_return(struct value value, sqlite3_context *context);

/* Records in gpu_stats that buffered values were reduced, if any were. */
void aggregate_record(const struct aggregate *aggregate, const struct report *report);

/* Gives a datum a string of its own, to be released with datum_release. False if out of memory. */
bool datum_own(struct datum *datum);
void datum_release(struct datum *datum);

#endif
