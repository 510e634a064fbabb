/* The inside of the cache. One lock guards all that is here, apart from page maps, and is never
 * held over a read, a kernel or a call into SQLite. */
#ifndef GPUSORT_CACHE_INTERNAL_H
#define GPUSORT_CACHE_INTERNAL_H

#include <pthread.h>
#include <sys/queue.h>
#include <sys/types.h>

#include "ext/cache/snapshot.h"

/* A column that a version has, or had when it was last brought up to date. */
struct version_column {
  struct version_column *next;
  struct cached_column *cached;
  struct spans *spans; /* from the column's rows to the version's; NULL if they are the same */
  bool untraced; /* from SQL, or from pages that no later map watches, so it is not inherited */
};

/* One state of a table's rows. */
struct table_version {
  SLIST_ENTRY(table_version) link; /* of the table */
  int references;
  uint64_t serial;
  struct file_version file;
  bool counted;
  uint32_t rows;
  struct version_column *columns;

  /* The map belongs to whoever has the table's turn. */
  struct page_map *map;
  size_t map_bytes;
  bool mapped;
  bool listed_by_log;      /* how its changes were found */
  struct spans *to_latest; /* once it is not the latest; NULL if the way there is not known */
};

struct cached_table {
  SLIST_ENTRY(cached_table) link; /* if it has an inode */
  int references;
  bool lasting; /* later statements may use it, and what is evicted can be read again */
  struct table_identity identity;
  SLIST_HEAD(, table_version) versions;
  struct table_version *latest; /* the last that was read, which it keeps; or NULL */

  /* Whose turn it is to read or rank, if `busy`. */
  bool busy;
  pthread_t thread;
  pid_t process;
  char sql[];
};

void cache_lock(void);
void cache_unlock(void);

/* Releases the lock until another thread calls cache_wake, or for a moment. False on an interrupt.
 */
bool cache_wait(struct control *control);
void cache_wake(void);

/* The rest need the lock. */

/* Bytes on the host that no connection pays for. Negative ones are given back. */
void cache_charge(ptrdiff_t bytes);

void cached_hold(struct cached_column *cached, const struct cache *user);
void cached_free_if_unused(struct cached_column *cached);

/* Takes the column out of one version, or out of all. */
void version_column_remove(struct version_column **link);
void cached_unlist(struct cached_column *cached);

/* Drops the version's reference, and with the last its columns. */
void version_release(struct cached_table *table, struct table_version *version);
void table_set_latest(struct cached_table *table, struct table_version *version); /* or NULL */

/* The column's copies on a device; with a payer, only those that it pays for. */
enum { ANY_DEVICE = -1 };
bool copies_exist(const struct cached_column *cached, int device, const struct budget *payer);
void copies_release(struct cached_column *cached, int device, const struct budget *payer);

size_t copies_bytes(const struct cached_column *cached, int device);

/* From now on, only the process pays for what that budget has on a device. */
void copies_forget_payer(const struct budget *payer);

#endif
