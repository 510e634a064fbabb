/* One step per group for gpu_ aggregates over a gpusort table.
 *
 * SQLite has no aggregate pushdown, but a table and an aggregate can cooperate. When the running
 * statement is of a form that allows it, the cursor reduces each group in the kernels and yields
 * just its first row, marking the values with a subtype. An aggregate that sees the mark takes its
 * final result, and ignores any further rows. Only when every aggregate has does the cursor skip
 * the rest of the group; otherwise the rows follow one by one. */
#ifndef GPUSORT_VTAB_ONE_STEP_H
#define GPUSORT_VTAB_ONE_STEP_H

#include "ext/execute/result.h"
#include "ext/vtab/arguments.h"

enum { ONE_STEP_CALLS = 32 };

struct one_step {
  const struct statement *statement;
  const struct function *functions; /* the statement's calls, and then count(*) */
  struct query query;
  struct result *groups;
  uint32_t group;
  uint32_t taken; /* a bit for each call that has this group's result */
};

/* For a plain statement that is reading the table: whether its FROM names it, and not a view. */
bool statement_names_table(const struct vtab *vtab, const struct statement *statement, bool *same,
                           struct status *status);

/* Examines the running statement, if that might help. *statement is set if it is plain and reads
 * this very table. *declined is why its gpu_ aggregates, if it has any, must go row by row. */
bool one_step_examine(struct vtab *vtab, const struct pushdown *pushdown, struct arena *arena,
                      const struct statement **statement, const char **declined,
                      struct status *status);

/* Reduces the groups of `rows`, a query whose outputs have room for the calls and one more. The
 * result is exact only if the constraints were. */
bool one_step_open(struct one_step *step, struct engine *engine, const struct statement *statement,
                   const struct query *rows, struct arena *arena);

/* The place of the current group's first row among all the rows. */
bool one_step_first_row(struct one_step *step, struct engine *engine, struct report *report,
                        uint32_t *row);

/* Marks a value that xColumn has just returned. */
void one_step_offer(struct one_step *step, struct connection *connection, int column,
                    sqlite3_context *context);

static inline bool one_step_all_taken(const struct one_step *step) {
  return step->taken == UINT32_MAX >> (ONE_STEP_CALLS - step->statement->call_count);
}

/* In place of the percentage, for every aggregate but gpu_percentile. */
enum { NO_PERCENT = -1 };

enum offer { OFFER_NONE, OFFER_TAKEN, OFFER_FAILED };

/* For an aggregate's first step: the group's final result, if the argument carries an offer of it.
 */
enum offer one_step_take(struct connection *connection, enum function_kind kind, double percent,
                         sqlite3_value *argument, struct datum *result, enum encoding *encoding,
                         struct status *status);

#endif
