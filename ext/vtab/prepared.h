/* A gpusort table's definition, bound and optimized, with the tables that it reads.
 *
 * It is counted by reference: when a definition is bound again, running queries keep the old one.
 */
#ifndef GPUSORT_VTAB_PREPARED_H
#define GPUSORT_VTAB_PREPARED_H

#include "ext/plan/plan.h"
#include "ext/vtab/base_table.h"

struct prepared_table {
  struct base_table *base;
  /* The snapshot of a statement that writes, for as long as one of its scans holds it. */
  struct {
    struct snapshot *snapshot;
    const sqlite3_stmt *statement;
    int holders;
  } writer;
};

/* A table or a view that was named without its database. */
struct bare_name {
  const struct schema *found;
  struct bare_name *next;
};

struct prepared {
  int references;
  struct connection *connection;
  struct arena arena;
  const struct plan *plan;
  bool hooked; /* a hook has had the plan; it does not when the plan is bound again */
  const char *plan_text;
  struct schema declared;        /* the result's columns, and then its rowid */
  struct prepared_table *tables; /* beside the plan's */
  struct bare_name *bare_names;
  struct column *constants; /* or NULL */
  uint64_t constants_epoch;
  bool may_delegate; /* see function_list_may_delegate; found with the constants */

  /* What tells that it may be outdated: a statement that SQLite prepares again when a function or
   * a collation is replaced or a view's schema changes, and the functions as last probed. */
  sqlite3_stmt *sentinel;
  int preparations;
  uint64_t function_forms;
  bool views_checked; /* since a statement on the table was last prepared */
};

/* Changes a plan between binding and optimizing. */
struct plan_hook {
  bool (*run)(const struct plan_hook *hook, struct arena *arena, struct plan *plan,
              struct status *status);
};

/* Where a definition stands, which decides what its names may mean. */
struct location {
  const char *database, *name; /* of the gpusort table */
  bool creating;
  bool routed;                  /* it is no table, but one of the application's statements */
  const struct plan_hook *hook; /* may be NULL */
};

/* NULL on failure. */
struct prepared *prepared_create(struct connection *connection, const struct location *location,
                                 const char *definition, struct status *status);
struct prepared *prepared_retain(struct prepared *prepared);
void prepared_release(struct prepared *prepared); /* NULL is allowed */

/* An authorizer may answer each statement differently, so it is asked again after this. */
void prepared_forget_access(struct prepared *prepared);

/* From inside a running statement: finds out whether, since it was bound, the application has
 * replaced or restored one of its functions, one of its views has changed, or a name has come to
 * mean another database's table. Fails if it compares under a collation that the application has
 * redefined. */
bool prepared_check(struct prepared *prepared, bool *outdated, struct status *status);

#endif
