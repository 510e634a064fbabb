#include "ext/execute/load/load.h"

#include "ext/execute/load/early_upload.h"
#include "ext/execute/load/refresh.h"

static const char *name_of(const struct execution *execution, int table, int column) {
  return execution->query->plan->tables[table]->columns[column].name;
}

/* The columns of one table that the execution does not hold yet. */
struct wanted {
  struct execution *execution;
  int table;
  struct snapshot *snapshot;
  int *columns, count;
  struct column **values; /* room for as many */
  const char *why_all;    /* the reason, should they have to be loaded whole */
};

static struct cached_column **place_of(const struct wanted *wanted, int index) {
  return &wanted->execution->table_columns[wanted->table][wanted->columns[index]];
}

static const char *wanted_name(const struct wanted *wanted, int index) {
  return name_of(wanted->execution, wanted->table, wanted->columns[index]);
}

static bool take_cached(struct wanted *wanted) {
  int missing = 0;
  for (int i = 0; i < wanted->count; i++) {
    if (!*place_of(wanted, i) &&
        !execution_find(wanted->execution, wanted->table, wanted_name(wanted, i), false,
                        place_of(wanted, i)))
      return false;
    if (!*place_of(wanted, i))
      wanted->columns[missing++] = wanted->columns[i];
  }
  wanted->count = missing;
  return true;
}

static bool is_complete(const struct wanted *wanted) {
  return wanted->count == 0 && wanted->snapshot->counted;
}

/* Compares the table's pages with those of its latest version, and takes over that one's columns.
 */
static bool inherit(struct wanted *wanted) {
  struct execution *execution = wanted->execution;
  const struct query *query = execution->query;
  const struct page_map *old;
  struct table_version *predecessor =
      snapshot_predecessor(wanted->snapshot, wanted->count == 0, &old);
  if (!predecessor)
    return true;
  struct spans *spans = NULL;
  bool listed = false,
       ok = query->host->compare(query->context, wanted->table, old, &spans, &listed);
  if (!spans && wanted->snapshot->file.placed)
    wanted->why_all = "the pages cannot be compared";
  if (spans && spans_change_nothing(spans))
    reading_add(&execution->reading,
                (struct reading){READ_NOTHING, listed ? "the log lists no change to the table"
                                                      : "comparing every page found no change"});
  else if (spans)
    reading_add(&execution->reading,
                (struct reading){READ_CHANGED_PAGES,
                                 listed ? "the log lists them" : "found by comparing every page"});
  snapshot_inherit(wanted->snapshot, predecessor, spans, listed);
  return ok;
}

/* Kernels search a rowid column, so damage must not put it out of order. */
static bool check_rowids(struct execution *execution, const struct stale_column *stale,
                         const struct column *patch) {
  const uint64_t *old = stale->cached->column->values.bits, *fresh = patch->values.bits;
  const uint64_t *last = NULL;
  for (size_t i = 0, row = 0; i <= stale->spans->count; i++) {
    struct span span =
        i < stale->spans->count ? stale->spans->items[i] : (struct span){0, stale->spans->rows, 0};
    const uint64_t *runs[] = {fresh, old + span.old_first};
    const size_t counts[] = {span.first - row, span.count};
    for (int run = 0; run < 2; run++) {
      if (counts[run] && runs[run] && last && (int64_t)*last >= (int64_t)*runs[run])
        return status_fail(execution->status, STATUS_CORRUPT,
                           "database disk image is malformed: rowids are out of order");
      last = counts[run] ? runs[run] + counts[run] - 1 : last;
    }
    fresh += counts[0];
    row = (size_t)span.first + span.count;
  }
  return true;
}

/* These stale columns lack the same rows, which are read in one pass. */
static bool refresh_together(struct wanted *wanted, struct stale_column *stale, const int *columns,
                             int count) {
  struct execution *execution = wanted->execution;
  const struct query *query = execution->query;
  struct load_report report;
  bool ok;
  WITH_ROOM(execution, ok,
            query->host->load(query->context, wanted->table, columns, count, stale->spans,
                              wanted->values, &report));
  if (!ok || report.declined)
    return ok;
  snapshot_note_read(wanted->snapshot, wanted->snapshot->rows, report.provenance);
  reading_add(&execution->reading,
              (struct reading){READ_CHANGED_PAGES, snapshot_was_listed_by_log(wanted->snapshot)
                                                       ? "the log lists them"
                                                       : "found by comparing every page"});
  for (int i = 0; i < count; i++) {
    struct cached_column **place = &execution->table_columns[wanted->table][columns[i]];
    ok = ok &&
         (columns[i] != query->plan->tables[wanted->table]->rowid ||
          check_rowids(execution, &stale[i], wanted->values[i])) &&
         stale_refresh(execution, wanted->table, &stale[i], wanted->values[i], place);
    wanted->why_all = *place ? wanted->why_all : "a new load takes less memory";
    column_release(wanted->values[i]);
  }
  return ok;
}

/* Brings the wanted columns that are stale up to date, in groups that lack the same rows. */
static bool refresh_stale(struct wanted *wanted) {
  struct execution *execution = wanted->execution;
  struct stale_column *stale = execution_allocate(execution, (size_t)wanted->count, sizeof *stale);
  int *columns = execution_allocate(execution, (size_t)wanted->count, sizeof *columns);
  bool ok = stale && columns;
  for (int first = 0; ok && first < wanted->count; first++) {
    int count = 0;
    for (int i = first; i < wanted->count; i++) {
      if (*place_of(wanted, i) ||
          !stale_find(execution, wanted->table, wanted_name(wanted, i), false, &stale[count])) {
        if (i == first)
          break;
      } else if (spans_match(stale[count].spans, stale->spans)) {
        columns[count++] = wanted->columns[i];
      } else {
        stale_release(&stale[count]);
      }
    }
    ok = count == 0 || refresh_together(wanted, stale, columns, count);
    while (count)
      stale_release(&stale[--count]);
  }
  return ok;
}

static bool read_whole(struct wanted *wanted) {
  struct execution *execution = wanted->execution;
  const struct query *query = execution->query;
  struct load_report report;
  struct early_upload upload;
  bool ok;
  early_upload_begin(&upload, execution, wanted->table, wanted->columns, wanted->count);
  WITH_ROOM(execution, ok,
            query->host->load(query->context, wanted->table, wanted->columns, wanted->count, NULL,
                              wanted->values, &report));
  int loaded = ok ? wanted->count : 0;
  if (ok) {
    if (!wanted->snapshot->counted)
      memset(wanted->snapshot->stats, 0, sizeof *wanted->snapshot->stats);
    snapshot_note_read(wanted->snapshot, report.rows, report.provenance);
    reading_add(&execution->reading, (struct reading){READ_ALL, wanted->why_all});
  }
  for (int i = 0; i < loaded; i++)
    if (ok)
      ok = (*place_of(wanted, i) =
                execution_adopt(execution, wanted->values[i], wanted->table,
                                (struct column_label){wanted_name(wanted, i), false, report.own}));
    else
      column_release(wanted->values[i]);
  early_upload_end(&upload);
  return ok;
}

static bool could_inherit_all(const struct wanted *wanted) {
  for (int i = 0; i < wanted->count; i++)
    if (!snapshot_has(wanted->snapshot, wanted_name(wanted, i), false))
      return false;
  return true;
}

/* Whoever had the turn before may have done some of it. */
static bool read_in_turn(struct wanted *wanted) {
  if (wanted->snapshot->shared)
    wanted->why_all = !wanted->snapshot->file.placed
                          ? "the transaction's place in the WAL is not known"
                      : could_inherit_all(wanted) && wanted->count ? "too many rows have changed"
                                                                   : "not in the cache";
  return inherit(wanted) && take_cached(wanted) && refresh_stale(wanted) && take_cached(wanted) &&
         (is_complete(wanted) || read_whole(wanted));
}

bool load_columns(struct execution *execution, int table, const int *columns, int count) {
  struct wanted wanted = {execution,
                          table,
                          execution->query->snapshots[table],
                          execution_allocate(execution, (size_t)count, sizeof *columns),
                          count,
                          NULL,
                          "this read cannot be cached"};
  for (int i = 0; wanted.columns && i < count; i++)
    wanted.columns[i] = columns[i];
  if (!wanted.columns || !take_cached(&wanted))
    return false;
  if (is_complete(&wanted))
    return true;
  double start = control_now_ms();
  if (!(wanted.values =
            execution_allocate(execution, (size_t)wanted.count, sizeof *wanted.values)) ||
      !snapshot_take_turn(wanted.snapshot, execution->control))
    return false;
  bool ok = read_in_turn(&wanted);
  snapshot_end_turn(wanted.snapshot);
  execution->load_ms += control_now_ms() - start;
  return ok;
}

struct cached_column *load_on_demand(struct execution *execution, int table, int column) {
  const struct query *query = execution->query;
  if (!execution->table_columns[table][column] && query->host->admit(query->context, table, column))
    load_columns(execution, table, &column, 1);
  return execution->table_columns[table][column];
}
