/* Columns kept between queries, for the whole process: on the host and, once used there, on the
 * GPU.
 *
 * Each counts against the limits of the process, and of the connection that brought it in. The
 * least recently used one that no query holds makes room. Results are never kept. snapshot.h says
 * how a column is found, and device_copy.h how it gets to a GPU.
 *
 * Any thread may call these, with a cache that no other thread is using. */
#ifndef GPUSORT_CACHE_CACHE_H
#define GPUSORT_CACHE_CACHE_H

#include "ext/column/column.h"
#include "kernels/kernels.h"

/* One connection's share. The backend stays its owner's. */
struct cache {
  struct backend *cpu;
  int device;
  int user_bit; /* its bit in a column's `users`. Beyond 64 connections, some have the same */
  struct budget host_budget, device_budget;
};

/* The CPU backend is charged to the cache's budget from now on. */
void cache_open(struct cache *cache, struct backend *cpu);

/* Others may go on using the columns that it brought in. */
void cache_close(struct cache *cache);

/* Releases its unused copies on the device so far, and leaves the rest to the process. */
void cache_choose_device(struct cache *cache, int device);

/* A backend on that device is charged to the cache from now on. An integrated one's bytes count
 * among the host's. */
void cache_use_gpu(struct cache *cache, struct backend *gpu, bool integrated);

/* What a computed column's values depend on, besides its inputs. */
struct function_scope {
  struct scalar_dialect dialect;
  bool own_functions; /* or anything else that only this connection has */
};

/* Whoever holds it may read the first three members and the name. */
struct cached_column {
  struct column *column;
  bool derived;              /* the name is an expression's, not a source column's */
  const struct cache *owner; /* the only one that may use it, or NULL for any */

  struct function_scope scope;
  struct cached_column *previous, *next; /* in the process */
  struct cached_table *table;            /* while it has listings */
  int holders, listings;
  uint64_t used_at, users;
  struct budget *payer; /* NULL once that connection has closed */
  size_t host_bytes;
  struct device_copy *copies;
  bool uploading;
  char name[];
};

/* It was computed for some rows of one query, and can never be found again. */
static inline bool cached_is_nameless(const struct cached_column *cached) {
  return cached->derived && !cached->name[0];
}

struct column_label {
  const char *name;
  bool derived, own; /* see `owner` */
};

/* Takes over the column, also on failure, and returns it held. It lives for as long as it is held
 * or a snapshot lists it. */
struct cached_column *cache_add(struct cache *cache, struct column_label label,
                                struct column *column, struct status *status);

void cached_release(struct cached_column *cached); /* NULL is allowed */

/* Sets the control's room to the bytes that new columns may take. */
void cache_offer_room(const struct cache *cache, struct control *control);

/* Evicts until that has at least doubled, as far as possible. False if nothing could go. */
bool cache_make_room(struct cache *cache);

/* Evicts until the backend, one of the cache's, is within its limit, as far as possible. */
void cache_fit(struct cache *cache, struct backend *backend);

/* Drops the columns that only this connection may use. */
void cache_evict_own(const struct cache *cache);

/* Drops the columns that this connection has used, and that no query holds. False if there are
 * none.
 */
bool cache_evict_used(const struct cache *cache);

#endif
