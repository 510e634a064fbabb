/* A copy of a statement in which every loop passes its rows through a gate, for a pilot run.
 *
 * A gate is a term of WHERE, `gpu_gate(number, t._rowid_)`, that comes before the statement's own.
 * SQLite therefore calls it for each row that it visits in t. The term is marked as always true, so
 * that the planner chooses as it would without it. */
#ifndef GPUSORT_ROUTE_GATES_H
#define GPUSORT_ROUTE_GATES_H

#include "ext/route/sampler.h"

#define GATE_FUNCTION "gpu_gate"

/* Gate i is on reference i of the outline. Only those that are `wanted` are written. The copy has
 * been checked to have the same loops as `plan`, and to read no large table out of sight of its
 * gate. NULL if there is no such copy. */
sqlite3_stmt *gates_prepare(const struct sampler *sampler, const struct sqlite_plan *plan,
                            const bool *wanted);

#endif
