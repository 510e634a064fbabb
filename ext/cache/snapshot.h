/* One connection's view of one state of a table, and the cached columns that it can find there.
 *
 * Connections at the same state share a version of the table. A new version inherits the columns of
 * the latest one. Each stays stale, with the spans of the rows that it still has right, until a
 * query wants it and fills the gaps. */
#ifndef GPUSORT_CACHE_SNAPSHOT_H
#define GPUSORT_CACHE_SNAPSHOT_H

#include "ext/cache/cached_table.h"
#include "ext/cache/page_map.h"
#include "ext/column/spans.h"

/* The rows for which something has been worked out, because it was not cached. */
struct row_count {
  uint32_t hash, run; /* of its name, and the last that counted */
  uint64_t in_earlier_runs, in_this_run;
  bool too_large; /* to cache */
};

/* What one connection has spent on a table since its columns were last loaded whole. */
struct access_stats {
  double fetch_cost;            /* on fetching rows by rowid, instead of loading their columns */
  double waited_ms;             /* see struct workload */
  struct row_count counts[128]; /* by a hash of the name */
};

/* The count under this name, for the caller to add to. A later call may forget it. */
struct row_count *access_stats_row_count(struct access_stats *stats, const char *name,
                                         uint32_t run);

struct snapshot {
  /* For its maker to set. They outlast it. */
  struct cache *cache;
  const char *source; /* "main.trades" */
  struct access_stats *stats;
  uint64_t epoch;
  struct file_version file;
  struct function_scope scope;

  /* Whether later statements may use it. A private one cannot be read again, so it keeps its
   * columns. */
  bool shared;
  bool untraced; /* it has used a column that cannot be inherited, so neither can those it lists */
  bool counted;
  uint32_t rows;
  int references;
  struct cached_table *table;
  struct table_version *version;
  uint64_t serial; /* the version's, which no other has */
};

/* A snapshot like `model`, of the table's version that has the model's serial or matches its file.
 * If there is none, it makes one. With no table, it is private, with `stats` of its own. NULL
 * on failure. */
struct snapshot *snapshot_open(const struct snapshot *model, struct cached_table *table,
                               struct status *status);
struct snapshot *snapshot_retain(struct snapshot *snapshot);
void snapshot_release(struct snapshot *snapshot); /* NULL is allowed */

/* A column that is up to date, held; or NULL. */
struct cached_column *snapshot_find(struct snapshot *snapshot, const char *name, bool derived);

/* A stale one, likewise. The caller releases the spans. */
struct cached_column *snapshot_find_stale(struct snapshot *snapshot, const char *name, bool derived,
                                          struct spans **spans);

/* Whether a source column is there, or could be inherited. */
bool snapshot_has(const struct snapshot *snapshot, const char *name, bool up_to_date);

/* Whether its rows are counted, or can be by following a change. */
bool snapshot_can_inherit(const struct snapshot *snapshot);

/* Lists a held column as up to date, in place of any of that name. False if out of memory. */
bool snapshot_list(struct snapshot *snapshot, struct cached_column *cached);

/* Unlists a stale column. True if the caller is then its only user. */
bool snapshot_withdraw(struct snapshot *snapshot, struct cached_column *cached);

/* One thread at a time reads or ranks a table, so that what several want is done once. Waiting for
 * the turn can be interrupted. It updates `counted` and `rows`, as does snapshot_count. */
bool snapshot_take_turn(struct snapshot *snapshot, struct control *control);
void snapshot_end_turn(struct snapshot *snapshot);
void snapshot_count(struct snapshot *snapshot);

/* The rest need the turn. */

struct page_map **snapshot_map(struct snapshot *snapshot);

/* The version to inherit from, if there is none of the rows yet and that has columns to leave,
 * or only the count is wanted; or NULL. It stays until snapshot_inherit, which must follow. */
struct table_version *snapshot_predecessor(struct snapshot *snapshot, bool for_count,
                                           const struct page_map **map);

/* With the snapshot's new map in place, and the spans from the predecessor's rows, which it takes
 * over. With NULL spans, nothing is inherited. */
void snapshot_inherit(struct snapshot *snapshot, struct table_version *predecessor,
                      struct spans *spans, bool listed_by_log);

bool snapshot_was_listed_by_log(const struct snapshot *snapshot);

/* Before listing what was read: says how many rows the table has, and where they came from. */
enum provenance { FROM_LEAVES, FROM_OVERFLOW_PAGES, FROM_SQL };
void snapshot_note_read(struct snapshot *snapshot, uint32_t rows, enum provenance provenance);

#endif
