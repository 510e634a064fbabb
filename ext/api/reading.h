/* One reader's hold on a table's source: the pin, the snapshot, and the engine's way to SQLite. */
#ifndef GPUSORT_API_READING_H
#define GPUSORT_API_READING_H

#include "ext/api/table.h"

struct table_reading {
  struct table *table;
  struct watched_control watched;
  bool pinned, shares_with_writer;
  struct source_state state;
  struct snapshot *snapshot;
  struct column *constants;
  /* A private snapshot cannot tell when the table has changed, so it loads only while it is new. */
  bool new_snapshot;
  bool one_row; /* the snapshot is just the row with this rowid */
  int64_t rowid;
  struct source_report report; /* of the last load; no reader before */
};

/* The reading stays where it is until it has been ended. */
void reading_begin(struct table_reading *reading, struct table *table);
void reading_end(struct table_reading *reading);

/* A query of the table with the columns in `columns_used` and the rowid as outputs, and room for
 * `spare_outputs` more. It has no snapshot yet. */
bool reading_make_query(struct table_reading *reading, struct arena *arena, uint64_t columns_used,
                        int spare_outputs, struct query *query);

/* Checks freshness and access, and gives the query the snapshot that it must see. With `rowid`, it
 * wants that one row, which may then be all that the snapshot has. */
bool reading_take_snapshot(struct table_reading *reading, struct query *query,
                           const int64_t *rowid);

/* The one statement that is running, apart from our own; NULL if there are several. */
sqlite3_stmt *reading_running_statement(const struct connection *connection);

#endif
