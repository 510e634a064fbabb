/* A finished result: named columns of equal length. It is counted by reference, from any thread. */
#ifndef GPUSORT_ARROW_ARROW_RESULT_H
#define GPUSORT_ARROW_ARROW_RESULT_H

#include "ext/arrow/arrow_column.h"
#include "ext/execute/result.h"
#include "ext/source/sqlite.h"

struct gpusort_result {
  atomic_int references;
  int count;
  struct arrow_field {
    char *name; /* valid UTF-8, and unlike the others */
    int suffix; /* the number that was added to make it so, or 0 */
    struct arrow_column *column;
  } fields[];
};

/* Each of these takes the names and the declared types from the statement, and is NULL on failure.
 */

/* From a whole result of the engine's. Column i is its output outputs[i], or with no list output i.
 * Sets *unfit if it fails because Arrow cannot hold the values. */
struct gpusort_result *arrow_result_of_engine(sqlite3_stmt *statement, struct result *result,
                                              const int *outputs, struct control *control,
                                              bool *unfit);

/* To save memory, it releases each column when it has finished with it, and leaves NULL. */
struct gpusort_result *arrow_result_of_columns(sqlite3_stmt *statement, struct column **columns,
                                               struct control *control);

/* If the result is larger than this, or than those just before it, freeing it gives its pages back
 * to the system. */
void arrow_result_limit_kept_pages(struct gpusort_result *result, size_t most_bytes);

struct gpusort_result *arrow_result_retain(struct gpusort_result *result);
void arrow_result_release(struct gpusort_result *result); /* NULL is allowed */

#endif
