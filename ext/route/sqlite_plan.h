/* How SQLite itself would run a statement, read from EXPLAIN QUERY PLAN. That text is meant for
 * people, so a line that is not understood counts for no work and for no known order. */
#ifndef GPUSORT_ROUTE_SQLITE_PLAN_H
#define GPUSORT_ROUTE_SQLITE_PLAN_H

#include "ext/route/outline.h"
#include "ext/source/bound_values.h"

enum loop_kind {
  LOOP_OTHER, /* over a subquery's rows, or over the matches of an OR */
  LOOP_SCAN,  /* over all of a table or an index */
  LOOP_RANGE, /* over a part of one */
  LOOP_POINT, /* one row, by rowid or from the end of an index */
  LOOP_BUILD  /* through an index that SQLite first builds from the whole table */
};

struct sqlite_loop {
  int level;
  const char *text;
  enum loop_kind kind;
  const struct table_ref *ref; /* NULL if the table is not known */
  bool ambiguous;              /* that is one of several references with the same name and table */
  bool outermost;              /* in its level */
  bool indexed, covering;
};

/* The loops of one SELECT, after flattening. */
struct sqlite_level {
  int id, loop_count;
  bool groups, orders; /* all its rows go through a sorter, for GROUP BY or for ORDER BY */
  bool in_subquery;    /* of an expression */
};

struct sqlite_plan {
  int loop_count, level_count;
  struct sqlite_loop *loops;
  struct sqlite_level *levels; /* the outermost is first */
  int sorted_groupings;
  bool recurses, materializes;
  bool sorts;          /* anything, even in part */
  bool in_table_order; /* every table is read in the order of its rowids */
  bool follows_values; /* other values could give another plan */
  uint64_t indexes; /* the sum of a hash of each loop that uses a stored index or seeks a rowid */
  uint64_t hash;    /* of its lines */
};

/* It lives in the arena. The outline may be NULL. */
bool sqlite_plan_read(sqlite3 *db, struct arena *arena, const char *sql,
                      const struct outline *outline, const struct values *values,
                      struct sqlite_plan *plan, struct status *status);

#endif
