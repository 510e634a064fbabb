/* A table's definition: its schema, and what the readers need besides. */
#ifndef GPUSORT_SOURCE_TABLE_H
#define GPUSORT_SOURCE_TABLE_H

#include "ext/source/source.h"

/* table_xinfo's result columns, and its `hidden` for a generated column that is not stored. */
enum { INFO_NAME = 1, INFO_TYPE = 2, INFO_DEFAULT = 4, INFO_KEY = 5, INFO_HIDDEN = 6 };
enum { HIDDEN_VIRTUAL = 2 };

enum { FIELD_ROWID = -1, FIELD_COMPUTED = -2 };

struct column_storage {
  int field; /* its position in the records, or one of the above */
  bool has_default, generated;
};

struct table {
  struct schema schema;
  const struct column_storage *storage; /* beside schema.columns */
  const char *sql;                      /* the CREATE statement */
  const char *key_index;                /* holds the rows of a WITHOUT ROWID table; else NULL */
  uint32_t root_page;
};

/* The present definition of an ordinary table. If `earlier` is not NULL and still describes it, the
 * result shares its memory, its `sql` included. */
bool table_describe(sqlite3 *db, struct arena *arena, const char *database, const char *name,
                    const struct table *earlier, struct table *table, struct status *status);

/* Of a column with this declared type, in a STRICT table or another. */
enum affinity affinity_of_type(const char *type, bool strict);

#endif
