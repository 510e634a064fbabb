/* gpusort's C interface: registering it, and taking a SELECT's result as Arrow columns. Everything
 * else about it is SQL.
 *
 * A program that links it statically calls this before opening any connection:
 *
 *   sqlite3_auto_extension((void (*)(void))sqlite3_gpusort_init);
 *
 * Build with the flags from `pkg-config --cflags --libs gpusort`. */
#ifndef GPUSORT_H
#define GPUSORT_H

#include <sqlite3.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define GPUSORT_API __attribute__((visibility("default")))

/* Registers gpusort on a connection. It is for SQLite to call, since gpusort reaches SQLite only
 * through `api`. Without one it returns SQLITE_MISUSE: so it does when called directly with NULL,
 * and in a SQLite built with SQLITE_OMIT_LOAD_EXTENSION. */
GPUSORT_API int sqlite3_gpusort_init(sqlite3 *db, char **message, const sqlite3_api_routines *api);

/* Apache Arrow's C data and stream interfaces. Their specification fixes these names and layouts,
 * and the guards, which let this header stand beside any other that declares them. */
#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE

#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
  const char *format, *name, *metadata;
  int64_t flags, n_children;
  struct ArrowSchema **children, *dictionary;
  void (*release)(struct ArrowSchema *);
  void *private_data;
};

struct ArrowArray {
  int64_t length, null_count, offset, n_buffers, n_children;
  const void **buffers;
  struct ArrowArray **children, *dictionary;
  void (*release)(struct ArrowArray *);
  void *private_data;
};
#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE

struct ArrowArrayStream {
  int (*get_schema)(struct ArrowArrayStream *, struct ArrowSchema *out);
  int (*get_next)(struct ArrowArrayStream *, struct ArrowArray *out);
  const char *(*get_last_error)(struct ArrowArrayStream *);
  void (*release)(struct ArrowArrayStream *);
  void *private_data;
};
#endif

/* All the rows of a SELECT, as columns. It owns its memory and never changes, so it outlives its
 * connection, and any thread may read or free it. */
typedef struct gpusort_result gpusort_result;

/* Runs a prepared SELECT with the values that are bound to it, and leaves it reset. Its connection
 * must have gpusort.
 *
 * Returns SQLITE_OK and sets *result; or returns an error, which sqlite3_errmsg explains, and sets
 * *result to NULL. SQLITE_MISUSE has no message: an argument is NULL, the statement is half read,
 * or gpusort has never been registered. */
GPUSORT_API int gpusort_query(sqlite3_stmt *statement, gpusort_result **result);

/* Opens a stream over the result, which has one batch. There may be any number of them. Streams,
 * schemas and arrays each last until they are released, even if the result is freed first. Returns
 * SQLITE_OK or SQLITE_NOMEM. */
GPUSORT_API int gpusort_result_stream(gpusort_result *result, struct ArrowArrayStream *stream);

GPUSORT_API void gpusort_result_free(gpusort_result *result); /* NULL is allowed */

#ifdef __cplusplus
}
#endif

#endif
