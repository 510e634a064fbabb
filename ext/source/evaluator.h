/* Row expressions that only the host's SQLite can compute: text functions, dates, casts of text. */
#ifndef GPUSORT_SOURCE_EVALUATOR_H
#define GPUSORT_SOURCE_EVALUATOR_H

#include "ext/plan/column.h"
#include "ext/plan/plan.h"
#include "ext/source/sqlite.h"

/* One for each connection. It owns the messages that TAG_ERROR values point to, and keeps no
 * statement between calls. */
struct evaluator;

struct evaluator *evaluator_open(sqlite3 *db, struct status *status);
void evaluator_close(struct evaluator *evaluator); /* NULL is allowed */

/* Our statements count as top level, so this stands in for the checks that SQLite makes of a
 * schema: it fails if the plan calls a function that this SQLite lacks, or that the application has
 * replaced by one that is direct-only or not deterministic, or is not innocuous while the schema is
 * untrusted. */
bool evaluator_check(struct evaluator *evaluator, const struct plan *plan, struct status *status);

/* The SQL's value for each of `count` rows, with inputs[i] as parameter i + 1. With one input it
 * runs once for each distinct value, up to a million of them. A row that fails, or has a failed
 * input, gives TAG_ERROR. NULL on failure. */
struct column *evaluator_run(struct evaluator *evaluator, struct control *control,
                             const struct expr_sql *sql, struct column *const *inputs,
                             uint32_t count, enum encoding encoding);

/* The column converted. Values that the conversion leaves alone cost no SQL. NULL on failure. */
struct column *evaluator_convert(struct evaluator *evaluator, struct control *control,
                                 const struct column *column, enum conversion conversion,
                                 enum encoding encoding);

#endif
