#include "ext/route/run.h"

#include <stdlib.h>

#include "ext/execute/constants.h"
#include "ext/route/kernel_cost.h"
#include "ext/route/kernel_memory.h"

/* A run may be expected to take this many times SQLite's least time. */
static const double TOLERANCE = 1.1;

/* A run whose time cannot be foreseen is given up after this share of SQLite's. It is tried if it
 * may take half of that. */
static const double RISKED_SHARE = 0.2;

/* Time in SQLite pays for a load only if the kernels would then be this many times as fast. */
static const double WORTHWHILE_GAIN = 2;

/* A run that has proved slow is tried again after this many times its length in SQLite. */
static const double RETRY_COST = 8;

static struct status *status_of(struct run *run) {
  return &run->reads.watched.control.status;
}

static bool read_parameters(struct run *run, const struct values *values) {
  const struct plan *plan = run->query.plan;
  struct datum datums[LIMIT_PARAMETERS];
  bool calls_application = false;
  for (int i = 0; i < plan->call_count; i++)
    calls_application |= plan->calls[i].replaced;
  for (int i = 0; i < plan->parameter_count; i++) {
    datums[i] = (struct datum){.value = value_null()};
    if (i < values->count && !sqlite_read_value(values->items[i], plan->encoding, &datums[i]))
      return status_no_memory(status_of(run));
    if (calls_application && i < values->count && datums[i].value.tag == TAG_NULL)
      return status_fail(
          status_of(run), STATUS_ERROR,
          "a NULL parameter may be a pointer for one of the application's functions");
  }
  return !plan->parameter_count ||
         (run->query.parameters = run->parameters = constants_column(
              run->query.control, datums, (uint32_t)plan->parameter_count, plan->encoding));
}

/* Finding that a function has been replaced binds the plan again, which the route has to follow. */
static bool prepare_query(struct run *run, const struct values *values) {
  struct route *route = run->route;
  struct query *query = &run->query;
  prepared_forget_access(run->prepared);
  if (!read_set_make_query(&run->reads, &run->arena, UINT64_MAX, 0, query))
    return false;
  if (run->reads.prepared != run->prepared) {
    route->preparations = -1;
    return status_fail(status_of(run), STATUS_ERROR, "a function or a view has just changed");
  }
  query->output_count = query->plan->column_count;
  query->on_demand = NULL;
  query->reads_all = true;
  query->checks_ties = (const uint8_t *)arena_copy(&run->arena, route->examination.checks_ties,
                                                   (size_t)query->plan->id_count, status_of(run));
  return query->checks_ties && read_parameters(run, values) &&
         read_set_take_snapshots(&run->reads, query, NULL) &&
         (read_set_is_shared(&run->reads) ||
          status_fail(status_of(run), STATUS_ERROR,
                      "a write transaction is open, or the authorizer hides a column"));
}

/* A run that only past runs in SQLite have paid for is stopped once it has used up their time. */
static bool is_worth_it(struct run *run, const struct values *values) {
  struct route *route = run->route;
  struct experience *past = &route->experience;
  struct kernel_cost cost;
  if (route->examination.setting == ROUTE_ALWAYS)
    return true;
  if (!kernel_cost_estimate(&run->reads, &run->query, &route->examination.outline,
                            &route->examination.cost, &cost))
    return false;
  double run_ms = past->kernel_ms ? past->kernel_ms : cost.run_ms, total_ms = cost.load_ms + run_ms;
  past->least_ms = MINIMUM(run_ms, cost.run_ms);
  bool predictable = !cost.unbounded || past->kernel_ms;
  bool pays = route_stock_takes(
      route, values, total_ms / (predictable ? TOLERANCE : RISKED_SHARE / 2), status_of(run));
  double stock_ms = route_stock_ms(route, values);
  if (pays && !predictable)
    run->reads.watched.deadline_ms = engine_now_ms() + past->credit_ms + stock_ms * RISKED_SHARE;
  if (pays || status_is_final(status_of(run)))
    return pays;
  if (past->least_ms * WORTHWHILE_GAIN > stock_ms)
    return route_decline(route, "SQLite is expected to be about as quick");
  if (past->kernel_ms > stock_ms && past->credit_ms < RETRY_COST * past->kernel_ms)
    return route_decline(route, "its last run in the kernels took longer than SQLite may");
  if (past->credit_ms < total_ms)
    return route_decline(
        route,
        predictable
            ? "loading its columns would take longer than SQLite does, until it has been repeated"
            : "its joins may have too many pairs, so SQLite is timed first");
  run->reads.watched.deadline_ms = engine_now_ms() + past->credit_ms + stock_ms;
  return true;
}

static bool will_fit(struct run *run) {
  const struct examination *found = &run->route->examination;
  return kernel_memory_suffices(&run->reads, &run->query, &found->outline, &found->cost);
}

static bool compute(struct run *run) {
  struct result *result = run->result =
      result_open(&run->route->connection->engine, &run->query, true);
  if (result && run->route->consumer)
    return run->route->consumer->take(run->route->consumer, result, run->query.control);
  for (int i = 0; result && result->count && i < run->query.output_count; i++)
    if (!result_fill(result, i, 0) ||
        (result->columns[i].tags & HAS_ERROR && !result_check_errors(result, i)))
      return false;
  return result;
}

static bool execute(struct run *run) {
  struct experience *past = &run->route->experience;
  bool ok = compute(run);
  if (run->reads.watched.timed_out)
    status_fail(status_of(run), STATUS_LIMIT,
                "the kernels took longer than its runs in SQLite had");
  if (!status_is_final(status_of(run)))
    past->failures = ok ? 0 : past->failures + 1;
  past->credit_ms = 0;
  run->reads.new_snapshots = false;
  return ok;
}

struct run *run_open(struct route *route, const struct values *values, bool only_weigh,
                     struct status *status) {
  if (!route_examine(route, values, false, status) || !route_is_promising(route, values, status) ||
      !route_bind(route, values, status) || !route_is_promising(route, values, status))
    return NULL;
  struct run *run = malloc(sizeof *run);
  if (!run) {
    route_decline(route, "out of memory");
    return NULL;
  }
  *run = (struct run){route_retain(route), .prepared = route->vtab->prepared};
  route->open_runs++;
  read_set_begin(&run->reads, route->vtab);
  if (prepare_query(run, values) && is_worth_it(run, values) && will_fit(run) &&
      (only_weigh || execute(run)))
    return run;
  *status = *status_of(run);
  result_close(run->result, NULL);
  run->result = NULL;
  run_close(run, 0);
  route_excuse(route, status);
  return NULL;
}

static void record(struct run *run, int64_t rows_out) {
  struct route *route = run->route;
  struct report report = {0};
  double returning_ms = kernel_cost_of_rows(run->result->count, run->query.output_count);
  result_close(run->result, &report);
  route->experience.kernel_ms = KERNEL_FLOOR_MS + report.run_ms + returning_ms;
  history_add(&route->connection->history,
              &(struct record){.name = route->sql,
                               .plan = {run->prepared->plan_text, report.kernels},
                               .reason = {report.reason, run->reads.report.reason},
                               .reader = run->reads.report.reader,
                               .rows_out = rows_out,
                               .report = &report});
}

void run_close(struct run *run, int64_t rows_out) {
  if (!run)
    return;
  if (run->result)
    record(run, rows_out);
  column_release(run->parameters);
  read_set_end(&run->reads);
  arena_clear(&run->arena);
  run->route->open_runs--;
  route_release(run->route);
  free(run);
}
