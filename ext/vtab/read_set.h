/* One reader's hold on all that a gpusort table reads: the plan, and a pin and a snapshot for each
 * of its tables. Every table is pinned before any is read, so they are all of one moment. */
#ifndef GPUSORT_VTAB_READ_SET_H
#define GPUSORT_VTAB_READ_SET_H

#include "ext/engine/report.h"
#include "ext/execute/relation/query.h"
#include "ext/vtab/vtab.h"

struct table_hold {
  bool pinned;
  struct source_state state;
  /* What is read holds for this statement alone: the authorizer hides a column, or one of the
   * application's functions generates one. */
  bool transient;
  bool hidden;         /* it is the first of those */
  bool updated;        /* a scan must see what the running statement has changed so far */
  bool read_each_time; /* and so must each later scan of the same loop */
  uint64_t rows_read_again;
  bool may_need_sql; /* to read some column that the query may use */
};

struct read_set {
  struct vtab *vtab;
  struct watched_control watched;
  struct prepared *prepared; /* from the first read_set_make_query on */
  struct table_hold *holds;
  struct snapshot **snapshots;
  struct column *constants;
  /* A private snapshot cannot tell when the table has changed, so it loads only while it is new. */
  bool new_snapshots;
  bool scanner_sought;   /* since the snapshots were last chosen */
  sqlite3_stmt *scanner; /* as running_scanner gives it */
  bool has_equality;     /* the outer query has one on the gpusort table */
  bool one_row;          /* the one table's snapshot is just the row with this rowid */
  int64_t rowid;
  int64_t now;                 /* 0 until the clock is read */
  uint64_t clock_serial;       /* of the reading that it shares, or 0 */
  struct report preloaded;     /* for a statement that writes, until a scan has recorded it */
  struct source_report report; /* of the loads so far; no reader before */
};

/* The set stays where it is until it has been ended. */
void read_set_begin(struct read_set *set, struct vtab *vtab);
void read_set_end(struct read_set *set);

/* A query of the table with the columns in `columns_used` and the rowid as outputs, and room for
 * `spare_outputs` more. It has no snapshots yet. */
bool read_set_make_query(struct read_set *set, struct arena *arena, uint64_t columns_used,
                         int spare_outputs, struct query *query);

/* Checks freshness and access, and gives the query the snapshots that it must see. With `rowid`, it
 * wants that one row, which may then be all that the snapshot has. */
bool read_set_take_snapshots(struct read_set *set, struct query *query, const int64_t *rowid);

/* In place of that, only fails if the authorizer hides a column that the query reads. */
bool read_set_check_shown(struct read_set *set, const struct query *query);

/* Whether later statements may use all the snapshots. */
bool read_set_is_shared(const struct read_set *set);

/* Whether the running statement changes a table between one scan and the next, which must see it.
 */
bool read_set_is_read_each_time(const struct read_set *set);

/* The executor's way to SQLite, whose context is a read set. host.c has it. */
extern const struct query_host read_set_host;

#endif
