/* The tables that a SELECT names, with their sizes, found from its syntax alone. Binding it would
 * take longer than SQLite takes over many a query. */
#ifndef GPUSORT_ROUTE_OUTLINE_H
#define GPUSORT_ROUTE_OUTLINE_H

#include "ext/parse/parse.h"
#include "ext/source/table_size.h"

/* SQLite gets through a smaller table in about the time that a first load takes to begin. */
enum { LARGE_TABLE_ROWS = 20000, LARGE_TABLE_BYTES = 4 << 20 };

/* One reference to an ordinary table in a FROM. */
struct table_ref {
  const struct syntax_source *source;
  const struct syntax_select *select; /* whose FROM it is in */
  const struct syntax *aggregate; /* one of that SELECT's, or else of a SELECT around it; or NULL */
  struct table_size size;
  bool aggregated;    /* that SELECT makes one row of all its rows */
  bool seeks_extreme; /* its aggregates are all min, or all max */
  bool in_subquery;   /* of an expression, as opposed to one in a FROM */
  bool first_only;    /* it is in an EXISTS or a scalar subquery, which may stop at a row */
  bool optional;      /* it is in a subquery that SQLite may never need, as under CASE */
};

struct outline {
  const struct syntax_select *select;
  struct parameter_uses uses;
  int count;
  struct table_ref *refs; /* through views too */
  int name_count;
  const char **names; /* of the tables and views that it looks for in the schema */
  bool combines;      /* rows, by an aggregate, a window, GROUP BY or DISTINCT */
  bool has_window;
  bool may_pass_pointer; /* a parameter goes straight to one of the application's functions */
  bool stops_at_top, stops_inside; /* where a LIMIT may end a loop early */
};

/* It lives in the arena. Fails with STATUS_ERROR if the text is outside gpusort's grammar. */
bool outline_make(sqlite3 *db, struct arena *arena, struct known_sizes *sizes, const char *sql,
                  struct outline *outline, struct status *status);

static inline bool table_ref_is_large(const struct table_ref *ref) {
  return ref && (ref->size.rows >= LARGE_TABLE_ROWS || ref->size.bytes >= LARGE_TABLE_BYTES);
}

/* The reference to a table with this name, or NULL. */
const struct table_ref *outline_find(const struct outline *outline, const char *table);

#endif
