/* Row expressions that the host's SQLite computes. Those of built-in functions alone are shared
 * among threads, each with a connection of its own. */
#ifndef GPUSORT_SOURCE_EVALUATOR_H
#define GPUSORT_SOURCE_EVALUATOR_H

#include "ext/column/column.h"
#include "ext/plan/print.h"
#include "ext/source/sqlite.h"

/* One for each connection. It owns the messages that TAG_ERROR values point to, and keeps no
 * statement between calls. */
struct evaluator;

struct evaluator *evaluator_open(sqlite3 *db, struct status *status);
void evaluator_close(struct evaluator *evaluator); /* NULL is allowed */

/* The SQL's value for each of `count` rows, with inputs[i] as parameter i + 1. An input of one
 * row is the same for all. With one other input each thread runs it once for each distinct value,
 * up to a million of them. A row that fails, or has a failed input, gives TAG_ERROR. NULL on
 * failure. */
struct column *evaluator_run(struct evaluator *evaluator, struct control *control,
                             const struct expr_sql *sql, struct column *const *inputs,
                             uint32_t count, enum encoding encoding);

/* The column converted. Values that the conversion leaves alone cost no SQL. NULL on failure. */
struct column *evaluator_convert(struct evaluator *evaluator, struct control *control,
                                 const struct column *column, enum conversion conversion,
                                 enum encoding encoding);

#endif
