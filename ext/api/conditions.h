/* From xFilter's arguments to the engine's conditions and hints. */
#ifndef GPUSORT_API_CONDITIONS_H
#define GPUSORT_API_CONDITIONS_H

#include "ext/api/shape.h"
#include "ext/parse/statement.h"

/* One condition for each of the shape's tests, in the arena. `statement` is the running one if it
 * is plain and reads this table, and otherwise NULL. For `probing` a lookup, a long IN beside other
 * tests is left to SQLite. NULL on failure. */
struct condition *conditions_read(struct table *table, const struct shape *shape,
                                  const struct statement *statement, sqlite3_value **arguments,
                                  bool probing, struct arena *arena, struct status *status);

/* Whether knowing the statement could let more of the tests be applied. */
bool conditions_need_statement(const struct table *table, const struct shape *shape);

/* Whether every test of the statement has reached the table. */
bool conditions_cover_statement(const struct table *table, const struct shape *shape,
                                const struct statement *statement);

/* Sets the query's first_read and limit. */
void conditions_read_limit(const struct shape *shape, sqlite3_value **arguments,
                           struct query *query);

#endif
