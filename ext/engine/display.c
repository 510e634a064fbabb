#include "ext/engine/display.h"

enum {
  /* Fetching a row costs about as much as loading this many. */
  FETCH_COST = 256,
  /* Preparing the statement costs about as much as fetching this many. */
  FETCH_OVERHEAD_ROWS = 8,
  SMALLEST_TABLE = 65536,
  MOST_ROWS = 65536
};

static bool fetching_pays(const struct snapshot *snapshot, uint32_t rows) {
  return snapshot->rows >= SMALLEST_TABLE && rows <= MOST_ROWS &&
         (snapshot->fetched_rows + rows) * FETCH_COST < snapshot->rows;
}

static bool is_cached(const struct run *run, int column) {
  return cache_find(run->query->snapshot, run->query->plan->schema->columns[column].name, false);
}

static bool result_may_be_small(const struct query *query) {
  const struct snapshot *snapshot = query->snapshot;
  return snapshot->shared && query->plan->schema->rowid >= 0 &&
         (!snapshot->counted || fetching_pays(snapshot, 0)) &&
         (query->limit || query->condition_count || query->plan->step_count);
}

/* An authorizer may keep the rowid from a query that does not name it. */
static bool may_read_rowid(struct run *run) {
  bool admitted = run->query->host->admit(run->query->context, run->query->plan->schema->rowid);
  run->status->code = STATUS_OK;
  return admitted;
}

bool display_load_sources(struct display *display, struct run *run, bool may_fetch) {
  const struct schema *schema = run->query->plan->schema;
  int total = schema_entry_count(schema);
  int *now = arena_allocate(&run->arena, 2 * (size_t)total, sizeof *now, run->status);
  if (!now)
    return false;
  int now_count = 0;
  bool only_numbers = true;
  display->columns = now + total;
  may_fetch = may_fetch && result_may_be_small(run->query);
  for (int i = 0; i < total; i++) {
    if (may_fetch && run->needs[i] == NEED_SHOWN && i != schema->rowid && !is_cached(run, i)) {
      display->columns[display->count++] = i;
      only_numbers = only_numbers && schema->columns[i].affinity >= AFFINITY_NUMERIC;
    } else if (run->needs[i]) {
      now[now_count++] = i;
    }
  }
  /* Fetching needs the rowids, which cost what one column of numbers does. */
  if (display->count && ((display->count == 1 && only_numbers) || !may_read_rowid(run)))
    while (display->count)
      now[now_count++] = display->columns[--display->count];
  if (display->count && !run->needs[schema->rowid])
    now[now_count++] = schema->rowid;
  return run_load(run, now, now_count);
}

static bool load_after_all(struct display *display, struct run *run) {
  if (display->count && !run_load(run, display->columns, display->count))
    return false;
  display->count = 0;
  display->expected_rows = 0;
  return true;
}

bool display_decide(struct display *display, struct run *run, uint32_t result_rows) {
  const struct query *query = run->query;
  uint32_t end = query->limit ? MINIMUM(query->limit, result_rows) : result_rows;
  display->expected_rows = end - MINIMUM(query->first_read, end);
  return (display->count && fetching_pays(query->snapshot, display->expected_rows)) ||
         load_after_all(display, run);
}

static bool fetch(struct display *display, struct run *run, struct column **fetched) {
  const struct query *query = run->query;
  uint32_t rows = run_count(run);
  struct series series;
  struct vector host;
  int64_t *rowids = job_allocate(&run->host_job, rows, sizeof *rowids);
  if (!rowids || !series_of_slot(run, query->plan->schema->rowid, &series) ||
      !series_to_host(run, &series, rows, &host))
    return false;
  for (uint32_t i = 0; i < rows; i++)
    rowids[i] = (int64_t)vector_at(&host, i).bits;
  double start = engine_now_ms();
  bool ok;
  RUN_WITH_ROOM(
      run, ok,
      query->host->fetch(query->context, display->columns, display->count, rowids, rows, fetched));
  run->load_ms += engine_now_ms() - start;
  query->snapshot->fetched_rows += rows + FETCH_OVERHEAD_ROWS;
  job_note(&run->job, "fetch by rowid");
  return ok;
}

bool display_supply_batch(struct display *display, struct run *run) {
  if (display->count == 0 || run_count(run) > display->expected_rows)
    return load_after_all(display, run);
  struct column **fetched =
      arena_allocate(&run->arena, (size_t)display->count, sizeof *fetched, run->status);
  if (!fetched || !fetch(display, run, fetched))
    return false;
  display->expected_rows = 0;
  return run_adopt_sources(run, display->columns, fetched, display->count, run->top);
}

void display_forget_batch(const struct display *display, struct run *run) {
  for (int i = 0; i < display->count; i++)
    run->slots[display->columns[i]] = (struct slot){0};
}
