/* The tables that the cache has columns of. Connections to one file find the same ones. */
#ifndef GPUSORT_CACHE_CACHED_TABLE_H
#define GPUSORT_CACHE_CACHED_TABLE_H

#include "ext/cache/cache.h"
#include "ext/cache/file_version.h"

/* A table without an inode is a new one, which nobody else can find. So is one with no identity at
 * all, which is for one statement and cannot be read again. NULL on failure. */
struct cached_table *cached_table_open(const struct table_identity *identity,
                                       struct status *status);

/* After the last user, its columns stay for as long as any table of the file is open, if `keep`.
 * NULL is allowed. */
void cached_table_close(struct cached_table *table, bool keep);

bool cached_table_is(const struct cached_table *table,
                     const struct table_identity *identity); /* or NULL */

/* Drops its columns, or with `whole_file` also those of the file's tables that nobody has open.
 * Returns how many the cache could have used. NULL is allowed. */
int cached_table_evict(struct cached_table *table, const struct cache *cache, bool whole_file);

/* Shows the latest columns that the cache may use. The visitor must not call into the cache. */
typedef void cached_visitor(void *context, const struct cached_column *cached, size_t device_bytes);
void cached_table_visit(const struct cached_table *table, const struct cache *cache,
                        cached_visitor *visit, void *context);

#endif
