/* A gpusort virtual table. */
#ifndef GPUSORT_VTAB_VTAB_H
#define GPUSORT_VTAB_VTAB_H

#include "ext/vtab/estimate.h"
#include "ext/vtab/prepared.h"

enum { RESTARTS_REMEMBERED = 32 };

/* What row_values.h keeps for a table. Its sets of columns have bits as in colUsed. */
struct row_value_history {
  uint64_t once_unusable; /* the columns whose equality has ever been offered as unusable */
  uint64_t declined;      /* those whose equalities are declined until a cursor next opens */
  /* The last statements to start again, which may be finalized by now, and how many steps each had
   * made when last seen at rest. */
  struct restart {
    const sqlite3_stmt *statement;
    int steps;
  } restarts[RESTARTS_REMEMBERED];
  unsigned restart_count;
};

/* A statement's use of the table's results that have no affinity, as bits of colUsed. */
struct compared_results {
  uint64_t with_text; /* unconverted, with something of TEXT affinity */
  uint64_t equated;   /* with something else, which may then stand for them */
};

/* What no_affinity.h has found, by the statements that were running. */
struct examined_statement {
  uint64_t key;
  struct compared_results results;
};

/* The last xOpen that no_affinity.h has passed. */
struct checked_open {
  const struct cursor *cursor; /* NULL once it has closed, and then the rest is void */
  uint64_t key;
  sqlite3_stmt *only; /* its statement, if no other was running and a cursor was open already */
  const void *frame;
};

struct vtab {
  sqlite3_vtab base;
  struct connection *connection;
  struct arena arena;
  const char *database, *name, *definition;
  const char *declaration; /* as given to SQLite */
  bool routed;

  /* NULL while a table that it reads is missing. It is connected even so, since only then can it be
   * dropped. */
  struct prepared *prepared;

  sqlite3_stmt *echo;       /* SELECT ?1, once a constraint has needed it */
  uint64_t columns_planned; /* the colUsed of every statement so far */
  struct row_value_history row_values;
  struct examined_statement examined[64];
  struct checked_open checked_open;
  struct cursor *newest_cursor; /* until its first xFilter */
  struct estimate_series estimates;
};

int vtab_module_register(struct connection *connection);

/* A table that SQLite does not know of, for a routed SELECT, which must outlast it. NULL on
 * failure. */
struct vtab *vtab_open_routed(struct connection *connection, const char *select,
                              const struct plan_hook *hook, struct status *status);
void vtab_close_routed(struct vtab *vtab); /* NULL is allowed */

/* Binds a table whose source was missing, or fails with what is still wrong. */
bool vtab_revive(struct vtab *vtab, struct status *status);

/* Binds it afresh. It must come out with the columns that SQLite was told of. */
bool vtab_bind_again(struct vtab *vtab, struct status *status);

/* The table that an unqualified or schema-qualified name means in SQL. NULL on failure. */
struct vtab *vtab_find(struct connection *connection, const char *name, struct status *status);

void vtab_forget_declarations(struct connection *connection);

/* The rowid counts as one more column, after the others. */
static inline int vtab_rowid_column(const struct vtab *vtab) {
  return vtab->prepared->declared.rowid;
}

/* Whether it is the rowid, or a column that stands for it. */
static inline bool vtab_is_rowid(const struct vtab *vtab, int column) {
  const struct plan *plan = vtab->prepared->plan;
  return column == vtab_rowid_column(vtab) || plan->columns[column].expr == plan->rowid;
}

static inline const struct schema_column *vtab_column(const struct vtab *vtab, int column) {
  return &vtab->prepared->declared.columns[column];
}

/* Whether gpusort may compare under it. */
static inline bool vtab_has_collation(const struct vtab *vtab, enum collation collation) {
  return collation != COLLATION_OTHER &&
         !(vtab->connection->functions.redefined_collations >> collation & 1);
}

static inline enum encoding vtab_encoding(const struct vtab *vtab) {
  return vtab->prepared->declared.encoding;
}

static inline int vtab_fail(struct vtab *vtab, const struct status *status) {
  return error_to_sqlite(status, &vtab->base.zErrMsg);
}

#endif
