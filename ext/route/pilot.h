/* A pilot run: SQLite runs its own plan for a statement on a thin sample of the rows, and is timed.
 *
 * That shows the work in inner loops and correlated subqueries, which a plan alone does not. One
 * outer loop lets through a row in 32, and the time spent on each of those counts 32 times. Nothing
 * is assumed of rows that the loop has not reached, so a pilot run finds only time that SQLite
 * would surely spend, but for the luck of the sample. docs/internals/router.md has the reasoning.
 */
#ifndef GPUSORT_ROUTE_PILOT_H
#define GPUSORT_ROUTE_PILOT_H

#include "ext/route/gates.h"

/* Returns the time that SQLite is shown to need, or 0 if no pilot run can be made. It stops on
 * reaching `goal_ms`, or once it has cost a sixth of what it has found or of `known_ms`, the
 * estimate so far. It fails as the sampler does. */
double pilot_run(const struct sampler *sampler, const struct sqlite_plan *plan, bool may_stop,
                 double known_ms, double goal_ms);

/* The SQL function GATE_FUNCTION. Outside a pilot run it is an error. */
void pilot_pass_gate(sqlite3_context *context, int count, sqlite3_value **arguments);

#endif
