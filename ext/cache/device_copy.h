/* A cached column's copy on a GPU. Every connection on that device uses the same one. The caller
 * holds the column, and a job on the GPU has the cache's backend. */
#ifndef GPUSORT_CACHE_DEVICE_COPY_H
#define GPUSORT_CACHE_DEVICE_COPY_H

#include "ext/cache/cache.h"
#include "ext/column/splice.h"

bool cached_is_on_device(const struct cached_column *cached, const struct cache *cache);
bool cached_has_device_strings(const struct cached_column *cached, const struct cache *cache);

/* The column in the job's backend, uploaded if need be. */
bool cached_vector(struct cached_column *cached, struct job *job, struct vector *vector);

/* The entries of its dictionary, by code, likewise. */
bool cached_strings(struct cached_column *cached, struct job *job,
                    const struct entry *const **strings);

/* Takes over a block of the job's GPU for the column's bits, of which `copied` are there. */
bool cached_finish_upload(struct cached_column *cached, struct job *job, uint64_t *bits,
                          size_t copied);

/* The copy for `column`, which the splice has made of a column that is on the device. Only what is
 * fresh is uploaded. NULL on failure. */
struct device_copy *device_copy_splice(struct job *job, const struct cached_column *old,
                                       const struct splice *splice, const struct column *column);

/* Takes over the copy, which may be NULL. So may the column, and the copy is then released. */
void cached_adopt_copy(struct cached_column *cached, struct device_copy *copy);

#endif
