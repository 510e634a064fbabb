/* One SELECT through both ways into the kernels, gpusort(...) and the router, beside stock SQLite.
 */
#ifndef GPUSORT_TESTS_INTERFACES_H
#define GPUSORT_TESTS_INTERFACES_H

#include "tests/support/sql.h"

enum outcome {
  OUTCOME_WRONG,   /* it has been shown on stderr */
  OUTCOME_KERNELS, /* they gave stock's rows */
  OUTCOME_DECLINED /* gpusort(...) refused, or the router left it to SQLite */
};

/* The rows may come in any order. A refusal must have `refusal` in its message. */
enum outcome outcome_in_table(sqlite3 *db, const char *select, const char *refusal);

/* Sets `route` to always. */
enum outcome outcome_routed(sqlite3 *db, const char *select);

/* The kernels give stock's rows both ways. Stock must not fail. The SELECT must be one that the
 * router looks at, with a sort, an aggregate or a window. */
void assert_kernels_match(sqlite3 *db, const char *select);

/* The same in gpusort(...), while routed it need only have stock's rows. */
void assert_table_matches(sqlite3 *db, const char *select);

/* gpusort(...) accepts it, and refuses it on this data; routed, it has stock's rows from SQLite. */
void assert_declined(sqlite3 *db, const char *select, const char *refusal);

#endif
