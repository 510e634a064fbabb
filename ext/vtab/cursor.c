/* Steps through a scan's rows. xNext and xColumn run once for each value that SQLite reads, so they
 * do nothing that a batch could have done. */
#include "ext/vtab/cursor.h"

#include <stdlib.h>

#include "ext/execute/relation/row_error.h"
#include "ext/vtab/no_affinity.h"
#include "ext/vtab/parameters.h"
#include "ext/vtab/running.h"
#include "ext/vtab/scan.h"

struct cursor {
  sqlite3_vtab_cursor base;
  struct matches rows; /* `first` is the current one */
  uint32_t started_at;
  struct one_step *one_step;
  struct scan *scan;
  bool inherited; /* the scan is an earlier cursor's, and may be of another loop */
};

static struct vtab *vtab_of(const struct cursor *cursor) {
  return (struct vtab *)cursor->base.pVtab;
}

static int fail(struct cursor *cursor) {
  return vtab_fail(vtab_of(cursor), scan_status(cursor->scan));
}

int cursor_open(sqlite3_vtab *vtab, sqlite3_vtab_cursor **out) {
  struct status status;
  struct cursor *cursor = calloc(1, sizeof *cursor);
  if (!cursor)
    return SQLITE_NOMEM;
  if (!no_affinity_check_equated((struct vtab *)vtab, cursor, &status)) {
    free(cursor);
    return vtab_fail((struct vtab *)vtab, &status);
  }
  ((struct vtab *)vtab)->newest_cursor = cursor;
  ((struct vtab *)vtab)->row_values.declined = 0;
  *out = &cursor->base;
  return SQLITE_OK;
}

/* Counts the rows handed over since the last start, including the one that the cursor is on. */
static void count_rows(struct cursor *cursor) {
  if (cursor->scan)
    cursor->scan->rows_out +=
        MINIMUM(cursor->rows.first + 1, cursor->rows.end) - cursor->started_at;
  cursor->rows = (struct matches){0};
  cursor->started_at = 0;
  cursor->one_step = NULL;
}

/* For each run of a correlated subquery, SQLite opens a new cursor and then closes the old one. The
 * scan passes from one to the other, so that its lookup is built once. A scan that no loop has
 * claimed may be another statement's, so it passes on again only within one statement. */
int cursor_close(sqlite3_vtab_cursor *base) {
  struct cursor *cursor = (struct cursor *)base, *heir = vtab_of(cursor)->newest_cursor;
  count_rows(cursor);
  no_affinity_close(vtab_of(cursor), cursor);
  if (heir == cursor)
    vtab_of(cursor)->newest_cursor = NULL;
  if (heir && heir != cursor && !heir->scan &&
      (!cursor->inherited || running_statement(vtab_of(cursor)->connection))) {
    heir->scan = cursor->scan;
    heir->inherited = true;
  } else {
    scan_destroy(cursor->scan);
  }
  free(cursor);
  return SQLITE_OK;
}

int cursor_filter(sqlite3_vtab_cursor *base, int words_length, const char *plan_text, int count,
                  sqlite3_value **arguments) {
  (void)count;
  struct cursor *cursor = (struct cursor *)base;
  struct vtab *vtab = vtab_of(cursor);
  if (vtab->newest_cursor == cursor)
    vtab->newest_cursor = NULL;
  count_rows(cursor);
  if (cursor->inherited && cursor->scan && cursor->scan->plan_text != plan_text) {
    scan_destroy(cursor->scan);
    cursor->scan = NULL;
  }
  cursor->inherited = false;
  if (!cursor->scan && !(cursor->scan = scan_create(vtab)))
    return SQLITE_NOMEM;
  struct matches rows;
  if (!scan_start(cursor->scan, words_length, plan_text, arguments, &rows))
    return fail(cursor);
  cursor->rows = rows;
  cursor->started_at = rows.first;
  cursor->one_step = cursor->scan->one_step.groups ? &cursor->scan->one_step : NULL;
  return SQLITE_OK;
}

static int next_group(struct cursor *cursor) {
  struct one_step *step = cursor->one_step;
  if (one_step_all_taken(step)) {
    step->group = ++cursor->rows.first;
    step->taken = 0;
    return SQLITE_OK;
  }
  struct matches rows;
  count_rows(cursor);
  if (!scan_go_row_by_row(cursor->scan, &rows))
    return fail(cursor);
  cursor->rows = rows;
  cursor->started_at = rows.first;
  return SQLITE_OK;
}

int cursor_next(sqlite3_vtab_cursor *base) {
  struct cursor *cursor = (struct cursor *)base;
  if (cursor->one_step)
    return next_group(cursor);
  cursor->rows.first++;
  return SQLITE_OK;
}

int cursor_at_end(sqlite3_vtab_cursor *base) {
  const struct cursor *cursor = (const struct cursor *)base;
  return cursor->rows.first >= cursor->rows.end;
}

static inline bool read_column(struct cursor *cursor, int column, struct datum *datum) {
  const struct matches *rows = &cursor->rows;
  return result_read(rows->result, column, rows->list ? rows->list[rows->first] : rows->first,
                     datum) &&
         (datum->value.tag != TAG_ERROR || value_fail(datum->value, scan_status(cursor->scan)));
}

int cursor_column(sqlite3_vtab_cursor *base, sqlite3_context *context, int column) {
  struct cursor *cursor = (struct cursor *)base;
  struct datum datum;
  int parameter = parameter_of_column(cursor->scan->query.plan, column);
  if (parameter >= 0)
    datum = column_at(cursor->scan->parameters, (size_t)parameter);
  else if (!read_column(cursor, column, &datum))
    return fail(cursor);
  if (datum.value.tag == TAG_INTEGER)
    sqlite3_result_int64(context, (int64_t)datum.value.bits);
  else if (datum.value.tag == TAG_REAL)
    sqlite3_result_double(context, real_from_bits(datum.value.bits));
  else
    sqlite_result(context, &datum, vtab_encoding(vtab_of(cursor)));
  if (cursor->one_step)
    one_step_offer(cursor->one_step, vtab_of(cursor)->connection, column, context);
  return SQLITE_OK;
}

int cursor_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *rowid) {
  struct cursor *cursor = (struct cursor *)base;
  struct datum datum;
  if (!read_column(cursor, vtab_rowid_column(vtab_of(cursor)), &datum))
    return fail(cursor);
  *rowid = (sqlite3_int64)datum.value.bits;
  return SQLITE_OK;
}
