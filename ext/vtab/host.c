/* What the executor asks of SQLite: rows of the pinned tables, and values of expressions. */
#include "ext/vtab/clock.h"

static struct control *control_of(struct read_set *set) {
  return &set->watched.control;
}

static struct source *source_of(const struct read_set *set, int table) {
  return set->prepared->tables[table].base->source;
}

static const struct schema *schema_of(const struct read_set *set, int table) {
  return set->prepared->plan->tables[table];
}

/* Columns that are read later than the first must still be of the same rows. */
static bool check_unchanged(struct read_set *set, int table) {
  struct status *status = &control_of(set)->status;
  const struct snapshot *snapshot = set->snapshots[table];
  struct source_state now = {0};
  if (set->new_snapshots)
    return true;
  if (snapshot->shared) {
    if (!source_pin(source_of(set, table), &now, status))
      return false;
    source_unpin(source_of(set, table));
  }
  return (now.cacheable && now.data_epoch == snapshot->epoch) ||
         status_fail(status, STATUS_ERROR,
                     "%s changed while a query on %s was half read; run the query again",
                     snapshot->source, set->vtab->name);
}

static bool fetch(void *context, int table, const int *columns, int count, const int64_t *rowids,
                  uint32_t rows, struct column **out) {
  struct read_set *set = context;
  return check_unchanged(set, table) &&
         source_fetch(source_of(set, table), control_of(set), schema_of(set, table), columns, count,
                      rowids, rows, out);
}

/* The rowid is among the columns, and is NULL if there is no such row. */
static bool load_one_row(struct read_set *set, const int *columns, int count, struct column **out,
                         uint32_t *rows) {
  if (!fetch(set, 0, columns, count, &set->rowid, 1, out))
    return false;
  for (int i = 0; i < count; i++)
    if (columns[i] == schema_of(set, 0)->rowid)
      *rows = out[i]->summary.tags == HAS_INTEGER;
  set->report = (struct source_report){*rows, "sql", .reason = "one rowid"};
  return true;
}

static struct source_pages pages_of(const struct read_set *set, int table,
                                    const struct spans *spans) {
  return (struct source_pages){&set->snapshots[table]->file, snapshot_map(set->snapshots[table]),
                               spans};
}

static bool check_loaded(struct read_set *set, int table, const struct source_report *report) {
  const struct snapshot *snapshot = set->snapshots[table];
  struct status *status = &control_of(set)->status;
  return !snapshot->counted || snapshot->rows == report->rows ||
         status_fail(status, STATUS_CORRUPT,
                     "%s had %u rows and now has %u, with no commit between", snapshot->source,
                     snapshot->rows, report->rows);
}

static bool load(void *context, int table, const int *columns, int count, const struct spans *spans,
                 struct column **out, struct load_report *loaded) {
  struct read_set *set = context;
  struct source_pages pages = pages_of(set, table, spans);
  struct source_report report;
  *loaded = (struct load_report){.provenance = FROM_SQL};
  if (set->one_row)
    return load_one_row(set, columns, count, out, &loaded->rows);
  watched_control_set_loading(&set->watched, true);
  bool ok = check_unchanged(set, table) &&
            source_load(source_of(set, table), control_of(set), schema_of(set, table), columns,
                        count, &pages, out, &report);
  watched_control_set_loading(&set->watched, false);
  if (!ok)
    return false;
  *loaded = (struct load_report){spans && report.reason, report.rows,
                                 report.reason          ? FROM_SQL
                                 : report.read_overflow ? FROM_OVERFLOW_PAGES
                                                        : FROM_LEAVES,
                                 report.own};
  if (!set->report.reason) /* the slow reader is the one worth reporting */
    set->report = report;
  if (spans || check_loaded(set, table, &report))
    return true;
  for (int i = 0; i < count; i++)
    column_release(out[i]);
  return false;
}

static bool compare(void *context, int table, const struct page_map *old, struct spans **spans,
                    bool *listed_by_log) {
  struct read_set *set = context;
  struct source_pages pages = pages_of(set, table, NULL);
  watched_control_set_loading(&set->watched, true);
  bool ok = check_unchanged(set, table) && source_compare(source_of(set, table), control_of(set),
                                                          &pages, old, spans, listed_by_log);
  watched_control_set_loading(&set->watched, false);
  return ok;
}

static bool admit(void *context, int table, int column) {
  struct read_set *set = context;
  struct status *status = &control_of(set)->status;
  const struct schema *schema = schema_of(set, table);
  bool hidden;
  return source_check(source_of(set, table), schema, &column, 1, &hidden, status) &&
         (!hidden || status_fail(status, STATUS_ERROR, "the authorizer hides %s of %s",
                                 schema->columns[column].name, set->snapshots[table]->source));
}

static struct column *evaluate(void *context, const struct expr_sql *sql,
                               struct column *const *inputs, uint32_t count) {
  struct read_set *set = context;
  return evaluator_run(set->vtab->connection->evaluator, control_of(set), sql, inputs, count,
                       set->prepared->plan->encoding);
}

static struct column *convert(void *context, const struct column *column,
                              enum conversion conversion) {
  struct read_set *set = context;
  return evaluator_convert(set->vtab->connection->evaluator, control_of(set), column, conversion,
                           set->prepared->plan->encoding);
}

static int64_t now(void *context) {
  return clock_read(context);
}

const struct query_host read_set_host = {load, compare, fetch, admit, evaluate, convert, now};
