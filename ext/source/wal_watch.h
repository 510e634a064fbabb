/* Works out where in the write-ahead log a connection's read transaction is, which SQLite does not
 * say. docs/internals/reading.md gives the proofs. */
#ifndef GPUSORT_SOURCE_WAL_WATCH_H
#define GPUSORT_SOURCE_WAL_WATCH_H

#include "ext/source/database_file.h"

/* Zeroed, it has seen nothing. */
struct wal_watch {
  bool has_earlier, has_latest;
  struct wal_state earlier; /* from before the present transaction began */
  struct wal_state latest;  /* from inside a transaction, which had this data version */
  unsigned data_version;
};

/* Reads the log's state, in a transaction or outside one. False if there is none to read. */
bool wal_watch_look(struct wal_watch *watch, const struct database_file *file);

/* Takes over another watch's state from before the present transaction, unless its own is later. */
void wal_watch_learn(struct wal_watch *watch, const struct wal_watch *other);

/* In a transaction: true if its position is proved. `began_here` says that the caller has just
 * begun it. */
bool wal_watch_place(struct wal_watch *watch, const struct database_file *file, bool began_here,
                     struct log_position *position);

#endif
