/* Aggregates that stock SQLite lacks, written to be plainly right rather than fast.
 *
 * oracle_sum, oracle_total and oracle_avg are sum, total and avg with one rounding, of the exact
 * sum. running_sum, running_total and running_avg are the same, but keep the type and the
 * infinities of SQLite's running total. oracle_percentile(x, p) and oracle_median(x) expect finite
 * numbers and NULLs. All are window functions too. */
#ifndef GPUSORT_TESTS_ORACLE_H
#define GPUSORT_TESTS_ORACLE_H

#include <sqlite3.h>

void oracle_register(sqlite3 *db);

#endif
