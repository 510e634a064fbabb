/* The differential tests' common part: rounds on random tables, random SQL, and the comparison.
 *
 * GPUSORT_SEED is the first round's seed, and GPUSORT_ROUNDS the number of rounds. A round depends
 * on its seed alone, so a mismatch is repeated by the seed that it prints and one round. If
 * GPUSORT_KEEP names a new file, the database is copied there. */
#ifndef GPUSORT_TESTS_TRIAL_H
#define GPUSORT_TESTS_TRIAL_H

#include "tests/support/random_table.h"

struct trial {
  sqlite3 *db;
  uint64_t first_seed, seed;
  int rows;
  struct relation table; /* t, which gpu_t mirrors */
  const char *schema;    /* shown on a mismatch */

  const struct relation *scope;         /* where "$c" finds columns */
  const struct relation_column *column; /* the last one chosen */
  const char *parameters;               /* of the query being written */
  bool may_bind;
  int depth;

  int compared, excused;
};

/* Calls `round` on one table after another: mostly small, or with `large` a few large ones. */
void trial_run(void **state, bool large, int rounds, void (*round)(struct trial *));

/* GPUSORT_SEED, and GPUSORT_ROUNDS or else `usual`: for a test that makes its own tables. */
uint64_t trial_first_seed(void);
uint64_t trial_round_count(int usual);

int trial_below(struct trial *trial, int bound);

/* Random SQL from a form, in which "[a;b;c]" is one of a, b and c, and "$" starts a rule:
 *   $c  a column                        $k  the last column again
 *   $u  a column that is canonical      $f  one that is finite      $x  one that adds exactly
 *   $v  a literal or parameter, often equal to one of the last column's values
 *   $K  ", a, b": the key columns, which make an order total
 * Where no column has the trait, an expression that has it stands in. trial.c lists the rest.
 * An alternative that starts with "^" needs SQLite 3.39, and is never chosen on 3.38. */
const char *trial_write(struct trial *trial, const char *form);

/* Runs a pattern (see sql.h) both ways, and fails the case unless the answers are the same. */
void trial_compare(struct trial *trial, const char *pattern, bool in_order);
void trial_compare_sql(struct trial *trial, const char *our_sql, const char *stock_sql,
                       bool in_order);

_Noreturn void trial_fail(const struct trial *trial, const char *sql, const char *message);

#endif
