/* One ordinary table on one connection. All the gpusort tables over it share this, and so share its
 * cached columns. */
#ifndef GPUSORT_VTAB_BASE_TABLE_H
#define GPUSORT_VTAB_BASE_TABLE_H

#include "ext/cache/snapshot.h"
#include "ext/source/bytecode.h"
#include "ext/source/source.h"
#include "ext/vtab/connection.h"

/* The version of the table that the connection last read, which holds for as long as the epoch
 * does.
 */
struct last_read {
  bool known;
  uint64_t epoch, serial;
  struct file_version file;
  struct cached_table *table; /* one of the two below */
};

struct base_table {
  SLIST_ENTRY(base_table) link; /* on the connection */
  int references;
  struct source *source;
  /* In the cache: as the whole process has it, and for states that cannot be shared. Or NULL. */
  struct cached_table *shared, *own;
  struct last_read last;
  uint64_t schema_epoch; /* that the connection's own columns belong to */
  struct access_stats stats;
  const char *name, *full_name; /* "trades" and "main.trades" */
  char database[];
};

/* NULL on failure. */
struct base_table *base_table_acquire(struct connection *connection, const struct schema *schema,
                                      struct status *status);
void base_table_release(struct connection *connection, struct base_table *table); /* or NULL */

/* Whether the instruction opens the pinned table for writing, or empties it. */
bool base_table_is_written_by(const struct base_table *table, const struct bytecode *code);

/* The snapshot of the pinned table at base->last, whose version must be set and is completed if it
 * is not yet known. NULL on failure. */
struct snapshot *base_table_open_snapshot(struct base_table *table, struct snapshot model,
                                          struct status *status);

#endif
