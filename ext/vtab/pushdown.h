/* What SQLite's planner hands down: the form of an outer query, without its values. */
#ifndef GPUSORT_VTAB_PUSHDOWN_H
#define GPUSORT_VTAB_PUSHDOWN_H

#include "ext/vtab/vtab.h"

enum { PUSHDOWN_LAST_BIT = 63 };

struct pushdown_key {
  int column, descending;
};

/* It travels in xBestIndex's text, so it lasts just as long as the statement. */
struct pushdown {
  uint64_t columns_used;     /* bit 63 stands for every column from that one on */
  uint64_t columns_declined; /* the table's when this was planned; see row_values.h */
  /* A bit for each parameter that has an argument, and for each of those that SQLite tests again.
   * The arguments below are numbered from the end of these. */
  unsigned parameters_given, parameters_tested;
  int test_count, key_count;
  int limit_argument, offset_argument; /* -1 if SQLite offered none */
  struct constraint *tests;            /* with no values; test i takes argument i of xFilter */
  struct pushdown_key *keys;
  const char *text; /* the whole plan in words */
};

static inline int pushdown_parameter_count(const struct pushdown *pushdown) {
  return __builtin_popcount(pushdown->parameters_given);
}

static inline uint64_t pushdown_bit(int column) {
  return (uint64_t)1 << MINIMUM(column, PUSHDOWN_LAST_BIT);
}

static inline bool pushdown_uses(uint64_t columns_used, int column) {
  return columns_used & pushdown_bit(column);
}

/* Reads what xBestIndex gave as idxNum and idxStr. NULL on failure. */
const struct pushdown *pushdown_decode(struct arena *arena, int words_length, const char *text,
                                       struct status *status);

int pushdown_best_index(sqlite3_vtab *base, sqlite3_index_info *info);

#endif
