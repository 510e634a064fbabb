/* Two virtual tables of N rows (id, k, ts, x, s) that read no storage:
 *
 *   standard_rows(N)  the standard table. A row depends on its id alone, so every machine gets the
 *                     same data, and a small table is the start of a larger one.
 *   idle_rows(N)      does no work, which leaves the cost of SQLite handing rows over. */
#ifndef GPUSORT_BENCH_RUNNER_ROWS_H
#define GPUSORT_BENCH_RUNNER_ROWS_H

#include <sqlite3.h>
#include <stdint.h>

int rows_register(sqlite3 *db);

/* The finaliser of SplitMix64: each bit of the result depends on every bit of `word`. */
static inline uint64_t rows_mix(uint64_t word) {
  word = (word ^ word >> 30) * 0xbf58476d1ce4e5b9;
  word = (word ^ word >> 27) * 0x94d049bb133111eb;
  return word ^ word >> 31;
}

#endif
