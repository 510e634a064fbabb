/* A gpusort virtual table: its definition, bound to its source. */
#ifndef GPUSORT_API_TABLE_H
#define GPUSORT_API_TABLE_H

#include "ext/api/connection.h"
#include "ext/engine/result.h"
#include "ext/source/source.h"

/* One source table, shared by the virtual tables over it so that they share its cached columns. */
struct origin {
  int references;
  struct source *source;
  struct snapshot *snapshot; /* the latest that can be shared, or NULL */
};

struct table {
  sqlite3_vtab base;
  struct connection *connection;
  struct table *next;
  struct arena arena;
  const char *database, *name, *definition;
  const char *declaration; /* as given to SQLite */

  /* These are NULL while the source is missing. The table is connected even so, since only then
   * can it be dropped. */
  const struct plan *plan;
  const char *plan_text;
  const struct expr *rowid;
  struct origin *origin;

  struct column *constants;
  uint64_t constants_epoch;
  sqlite3_stmt *echo; /* SELECT ?1, once a condition has needed it */
  int shape_count;
  struct shape **shapes;

  struct cursor *newest_cursor; /* until its first xFilter */
  /* The snapshot of a statement that writes, for as long as one of its scans holds it. */
  struct {
    struct snapshot *snapshot;
    const sqlite3_stmt *statement;
    int64_t total_changes;
    int holders;
  } writer;
};

/* Binds a table whose source was missing, or fails with what is still wrong. */
bool table_revive(struct table *table, struct status *status);

/* The table that an unqualified or schema-qualified name means in SQL. NULL on failure. */
struct table *table_find(struct connection *connection, const char *name, struct status *status);

/* Finishes a string, and moves it into the table's arena. NULL on failure. */
const char *table_keep_text(struct table *table, sqlite3_str *builder, struct status *status);

void table_forget_declarations(struct connection *connection);

/* The rowid counts as one more column, after the others. */
static inline int table_rowid_column(const struct table *table) {
  return table->plan->column_count;
}

static inline int table_fail(struct table *table, const struct status *status) {
  return error_to_sqlite(status, &table->base.zErrMsg);
}

#endif
