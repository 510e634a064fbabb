/* Seeded random tables, and what a writer of queries needs to know about their columns. */
#ifndef GPUSORT_TESTS_RANDOM_TABLE_H
#define GPUSORT_TESTS_RANDOM_TABLE_H

#include "tests/support/sql.h"

enum { RELATION_COLUMNS = 80, COLUMN_SAMPLES = 6 };

/* Each flag errs on the safe side, which for a computed column is false. */
struct relation_column {
  const char *name;  /* as SQL */
  bool canonical;    /* values that tie are identical: no 1 beside 1.0, or 'a' beside 'A' */
  bool finite;       /* nothing but finite numbers and NULLs */
  bool adds_exactly; /* stock's sum of any of the values has no rounding or overflow */
  const char *samples[COLUMN_SAMPLES]; /* literals from the data, or NULL pointers */
};

/* A table, or the result of a SELECT. */
struct relation {
  const char *from; /* as it is written in FROM */
  int column_count;
  int key_count; /* no two rows tie on the first so many columns */
  bool ordered;  /* the order of its rows is promised */
  bool has_rowid;
  struct relation_column columns[RELATION_COLUMNS];
};

/* Adds two functions for making data: draw(n), a seeded integer below n (or any, for 0), and
 * pick(a, b, ...). `seed` must outlive their use. */
void random_functions_register(sqlite3 *db, uint64_t *seed);

/* Creates the table `t`, using those functions. Its first column here is `id`, which rises in the
 * order of a scan. Returns the SQL that it ran. */
const char *random_table_create(sqlite3 *db, uint64_t *seed, int rows, struct relation *table);

#endif
