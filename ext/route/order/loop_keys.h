/* The order in which one of SQLite's loops gives a table's rows.
 *
 * The plan's text names the index, and PRAGMA index_xinfo has its columns. Only the bytecode shows
 * the loop's direction, and the columns of an automatic index. */
#ifndef GPUSORT_ORDER_LOOP_KEYS_H
#define GPUSORT_ORDER_LOOP_KEYS_H

#include "ext/plan/planner.h"
#include "ext/route/order/loop_nest.h"

/* How SQLite orders the rows that tie on some keys. */
enum tie_order {
  TIES_UNKNOWN,
  TIES_AS_THEY_COME, /* from the kernels' node */
  TIES_REVERSED,     /* the opposite of that; only a loop has it */
  TIES_NONE
};

struct loop_keys {
  int count;
  struct sort_key *items;
  enum tie_order ties;
};

/* Set the first two members and zero the rest. A failure jumps to the planner's escape, after which
 * `statement` is the caller's to finalize. */
struct loop_reader {
  const struct loop_nest *nest;
  const struct plan *plan;
  sqlite3_stmt *statement;
  bool has_lists, has_row_lists; /* IN or OR; and IN with a row value */
  bool goes_back;                /* over anything */
  bool goes_back_over_own;       /* over a list, a subquery or an automatic index */
  bool moves_nulls;              /* a loop over an index has a pass of its own for the NULLs */
  bool may_skip_nulls;           /* and it leaps over equal keys */
  bool may_leap_from_null;       /* a loop that leaps so is on the right of a LEFT JOIN */
  bool may_miss_null;            /* an IN looks for one at the wrong end of an index */
  bool may_seek_max;             /* the loop that is being read */
  int unread_indexes;            /* automatic ones, whose columns were not made out */
  int expr_count, cursor_count;
  const struct expr **exprs; /* all that the statement has */
  struct table_cursor *cursors;
};

void loop_reader_begin(struct loop_reader *reader);

/* `may_seek_max` is whether the loop's SELECT may be one that asks only for a max. */
struct loop_keys loop_keys_find(struct loop_reader *reader, const struct node *scan,
                                struct level_loop loop, bool may_seek_max);

#endif
