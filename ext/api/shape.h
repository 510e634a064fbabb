/* What SQLite's planner hands down: the form of an outer query, without its values. */
#ifndef GPUSORT_API_SHAPE_H
#define GPUSORT_API_SHAPE_H

#include "ext/api/table.h"

/* Test i takes argument i of xFilter. Columns include table_rowid_column. */
struct shape_test {
  int column;
  enum comparison comparison;
  enum collation collation;
  int literal; /* the other side is a literal string */
};

struct shape_key {
  int column, descending;
};

/* A table keeps each shape once, and xFilter's idxNum is its number there. */
struct shape {
  uint64_t columns_used; /* bit 63 stands for every column from that one on */
  int test_count, key_count;
  int limit_argument, offset_argument; /* -1 if SQLite offered none */
  struct shape_test *tests;
  struct shape_key *keys;
  const char *text; /* the whole plan in words */
};

static inline bool shape_uses(uint64_t columns_used, int column) {
  return columns_used >> MINIMUM(column, 63) & 1;
}

int shape_best_index(sqlite3_vtab *base, sqlite3_index_info *info);

#endif
