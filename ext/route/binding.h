/* A route's plan for the kernels, which gives its rows in the order of SQLite's own plan. */
#ifndef GPUSORT_ROUTE_BINDING_H
#define GPUSORT_ROUTE_BINDING_H

#include "ext/source/bound_values.h"
#include "ext/vtab/vtab.h"

struct route;

struct binding {
  struct vtab *vtab; /* NULL until it is bound */
  /* It is prepared again whenever the statement itself would be. */
  sqlite3_stmt *sentinel;
  int preparations;   /* the sentinel's, when it was bound; set it to -1 to have it bound again */
  uint64_t plan_hash; /* of SQLite's plan, which it follows */
  uint64_t values;    /* the hash of the last that gave that plan */
  int workers;        /* the threads that SQLite's sorter may use */
  uint64_t signature;
  int open_runs; /* which use `vtab` */
};

/* Binds an examined route, or does so again if the schema or SQLite's plan has changed. False if
 * the run stays in SQLite, or if it has failed. */
bool route_bind(struct route *route, const struct values *values, struct status *status);

/* Fails unless the authorizer allows each of the plan's calls. */
bool binding_may_call(const struct route *route, const struct plan *plan, struct status *status);

/* A plan of the caller's own, as route_bind would make it with no values. NULL on failure. */
struct prepared *binding_explain(struct route *route, struct status *status);

void binding_clear(struct binding *binding);

/* A hash of a statement's column names and declared types. */
uint64_t signature_of(sqlite3_stmt *statement);

/* "" if there is none. */
const char *declared_type(sqlite3_stmt *statement, int column);

#endif
