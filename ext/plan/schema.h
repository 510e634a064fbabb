/* What a plan knows of a table that it reads. */
#ifndef GPUSORT_PLAN_SCHEMA_H
#define GPUSORT_PLAN_SCHEMA_H

#include "ext/column/datum.h"

enum affinity {
  AFFINITY_NONE, /* an expression; no table column has it */
  AFFINITY_BLOB, /* an untyped column */
  AFFINITY_TEXT,
  AFFINITY_NUMERIC,
  AFFINITY_INTEGER,
  AFFINITY_REAL
};

struct schema_column {
  const char *name;
  enum affinity affinity;
  enum collation collation;
  const char *collation_name;
};

struct schema {
  const char *database, *table; /* as SQLite spells them */
  enum encoding encoding;
  int column_count; /* what `*` gives */
  /* If the table has a rowid that SQL can name, its index in `columns`: the INTEGER PRIMARY KEY, or
   * else one more entry, at column_count. Otherwise -1. */
  int rowid;
  const struct schema_column *columns;
  const char *view; /* the CREATE statement, if it is a view; it then has no columns here */
};

/* SQL's names for the rowid, unless a column has taken them. */
static const char *const ROWID_NAMES[] = {"rowid", "_rowid_", "oid"};

/* The length of `columns`. */
static inline int schema_entry_count(const struct schema *schema) {
  return schema->column_count + (schema->rowid == schema->column_count);
}

#endif
