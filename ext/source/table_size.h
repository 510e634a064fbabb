/* Roughly how large a table is, in some tens of microseconds and without reading its rows. */
#ifndef GPUSORT_SOURCE_TABLE_SIZE_H
#define GPUSORT_SOURCE_TABLE_SIZE_H

#include "ext/plan/arena.h"
#include "ext/source/sqlite.h"

struct table_size {
  const char *database; /* NULL if there is no such table or view */
  const char *view;     /* the CREATE statement, if it is a view */
  double rows, bytes;   /* of its leaves; both 0 if they cannot be told */
  bool has_pages;       /* that the page reader can read */
  bool without_rowid;
};

/* Recent answers for tables in main. One is good for a moment, unless the connection sees a commit.
 * Zeroed, it has none. */
struct known_sizes {
  double now_ms; /* for the caller to set */
  struct known_size {
    struct table_size size;
    double until_ms;
    unsigned version;
    char name[60];
  } places[16];
};

/* `database` may be NULL. The strings are in the arena. */
bool table_measure(sqlite3 *db, struct arena *arena, struct known_sizes *known,
                   const char *database, const char *name, struct table_size *size,
                   struct status *status);

/* The least and the greatest rowid. */
bool table_rowid_range(sqlite3 *db, const char *database, const char *name, int64_t range[2],
                       struct status *status);

#endif
