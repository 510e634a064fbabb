/* From xFilter's arguments to constraints and hints. */
#ifndef GPUSORT_VTAB_ARGUMENTS_H
#define GPUSORT_VTAB_ARGUMENTS_H

#include "ext/bind/statement.h"
#include "ext/execute/relation/query.h"
#include "ext/vtab/pushdown.h"

/* One constraint for each of the pushdown's tests, in the arena. `statement` is the running one if
 * it is plain and reads this table, and otherwise NULL. NULL on failure. */
struct constraint *arguments_read_constraints(struct vtab *vtab, const struct pushdown *pushdown,
                                              const struct statement *statement,
                                              sqlite3_value **arguments, struct arena *arena,
                                              struct status *status);

/* The same for a probe of a lookup, as constraint_judge_probe needs them. An IN of more than
 * `most_values` may be left to SQLite. */
struct constraint *arguments_read_probe(struct vtab *vtab, const struct pushdown *pushdown,
                                        sqlite3_value **arguments, int most_values,
                                        struct arena *arena, struct status *status);

/* Whether knowing the statement could let more of the tests be applied. */
bool constraints_need_statement(const struct vtab *vtab, const struct pushdown *pushdown);

/* Whether every test of the statement has reached the table. */
bool constraints_cover_statement(const struct pushdown *pushdown,
                                 const struct statement *statement);

/* Sets the query's first_read and limit. */
void arguments_read_limit(const struct pushdown *pushdown, sqlite3_value **arguments,
                          struct query *query);

#endif
