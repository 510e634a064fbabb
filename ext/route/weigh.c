#include "ext/route/weigh.h"

#include <math.h>
#include <stdio.h>

#include "ext/route/router.h"
#include "ext/route/sampler.h"
#include "ext/route/skim.h"
#include "ext/route/takeover.h"

/* The kernels may use this many times what SQLite is known to need, less what has been lost
 * already. With a load and SQLite's own run, a wrong guess then takes about 2.5 times as long. */
static const double KERNEL_BUDGET = 1.3;

/* But they get twice their estimate, unless they are on trial against a SQLite that has been timed.
 * They also get as long again as a load for ranking what it brings, and this much for cold caches.
 */
static const double COLD_MS = 2;

/* Data changes, so SQLite is timed again once the kernels have run for this many times what that
 * would cost. */
static const double PROBE_COST = 16;

static bool find_route(struct relay *relay) {
  const char *sql = sqlite3_sql(relay->watch.statement);
  return relay->route ||
         (sql && (relay->route = router_find(relay->watch.connection, sql, statement_length(sql),
                                             relay->watch.use == USED_AS_PART)));
}

/* This may expire the statement, so it must not be running. */
static bool read_values(struct relay *relay) {
  if (relay->has_values)
    return true;
  if (!route_copy_values(relay->route, relay->watch.statement, relay->copies, &relay->copy_count,
                         &relay->status))
    return false;
  relay->values = values_of(relay->copy_count, relay->copies);
  return relay->has_values = true;
}

static bool can_be_stopped(const struct relay *relay) {
  return relay->watch.connection->watcher && !relay->route->eluded && !relay->consumer &&
         !relay->route->is_part;
}

/* The same values again need no head start. Nor does one scan of a table, if it is cached. */
static struct evidence gather_evidence(struct relay *relay, const struct experience *past) {
  struct watch *watch = &relay->watch;
  const struct route *route = relay->route;
  const struct examination *found = &route->examination;
  struct evidence evidence = {.head_start_ms = can_be_stopped(relay) ? QUICK_MS : 0};
  evidence.plan_ms = watch->rows && !relay->consumer ? 0 : found->cost.ms;
  if (!evidence.head_start_ms || (found->outline.count == 1 && !past->load_ms))
    evidence.sure_ms = evidence.plan_ms;
  if (relay->has_values &&
      (route->slow_values == relay->values.hash || route->slow_values == ANY_VALUES))
    evidence.sure_ms = MAXIMUM(evidence.sure_ms, route->slow_ms);
  return evidence;
}

/* What SQLite took under another plan says nothing of this one. */
static void update_experience(struct relay *relay, const struct run *run, struct experience *past) {
  struct route *route = relay->route;
  const struct examination *found = &route->examination;
  double probe_ms = can_be_stopped(relay) ? 4 * past->kernel_ms[0] + QUICK_MS
                                          : MAXIMUM(experience_sqlite_ms(past), route->slow_ms);
  bool replanned = run && past->plan && past->plan != found->plan.hash;
  if (past->unprobed_ms > PROBE_COST * probe_ms || (replanned && !found->plan.follows_values))
    past->sqlite_ms[0] = past->sqlite_ms[1] = past->unprobed_ms = route->slow_ms = 0;
  if (run && route->slow_plan != found->plan.hash && route->slow_values == relay->values.hash)
    route->slow_ms = 0;
  past->plan = run ? found->plan.hash : past->plan;
  past->load_ms = run && !(run->cost.may_only_fetch && past->kernel_ms[0]) ? run->cost.load_ms : 0;
  past->run_ms = run ? run->cost.run_ms : INFINITY;
  past->plan_ms = found->outline.count == 1 ? found->cost.ms : 0;
  past->unweighed_ms = 0;
}

/* Takes over the run. */
static void run_kernels(struct relay *relay, struct run *run, struct experience *past,
                        const struct evidence *evidence) {
  struct watch *watch = &relay->watch;
  struct route *route = relay->route;
  double known_ms = MAXIMUM(MAXIMUM(evidence->sure_ms, evidence->plan_ms),
                            MAXIMUM(watch->reached_ms, experience_sqlite_ms(past)));
  double least_ms = 2 * MAXIMUM(past->kernel_ms[0], past->run_ms);
  if (!past->kernel_ms[0] && known_ms == experience_sqlite_ms(past))
    least_ms = MINIMUM(least_ms, KERNEL_BUDGET * known_ms);
  double budget_ms =
      MAXIMUM(KERNEL_BUDGET * known_ms - watch->lost_ms, least_ms + run->cost.load_ms + COLD_MS);
  bool ok = run_execute(run, relay_is_forced(relay) ? INFINITY : budget_ms, relay->consumer,
                        &relay->status) &&
            takeover_follows_on(relay, run);
  if (ok) {
    relay->run = run;
    relay->skipped = watch->rows;
    route->slow_values = relay->values.hash;
    route->slow_plan = route->examination.plan.hash;
    route->slow_ms = known_ms;
    if (watch->reached_ms)
      route->slow_start = !watch->rows && watch->reached_ms >= run->run_ms;
    experience_add_kernel_run(past, run->run_ms);
    return;
  }
  /* One slow run does not outweigh those that the kernels have won with the same values. */
  bool timed_out = run->reads.watched.timed_out,
       forgiven = timed_out && !past->failures && past->kernel_ms[0] && route->slow_ms &&
                  route->slow_values == relay->values.hash;
  watch->lost_ms += run->run_ms;
  if (!status_is_final(&relay->status))
    experience_add_failure(past, forgiven ? 0 : watch->lost_ms);
  watch->allowed_ms = timed_out && !forgiven ? past->debt_ms : INFINITY;
  watch->scan_rows = 0;
  run_close(run, -1);
}

/* *passing is set if what stands in the way says nothing of the next run. */
static struct run *open_run(struct relay *relay, bool may_run, bool *passing) {
  struct route *route = relay->route;
  struct status *status = &relay->status;
  if ((may_run && !read_values(relay)) || !route_examine(route, &relay->values, false, status))
    return NULL;
  if ((*passing = sqlite3_txn_state(route->connection->db, "main") == SQLITE_TXN_WRITE)) {
    route_decline(route, "a write transaction is open; commit it first");
    return NULL;
  }
  if (!route->binding.vtab && !route_bind(route, &relay->values, status))
    return NULL;
  takeover_pin(relay);
  if (status_is_final(status) || !route_bind(route, &relay->values, status))
    return NULL;
  /* A statement learns of a new schema only by running. */
  if (route->binding.signature == signature_of(relay->watch.statement))
    return run_open(route, &relay->values, status);
  route_decline(route, "the schema has just changed");
  *passing = true;
  return NULL;
}

/* A sample is taken only if it could shorten the budget. */
static void set_budget(struct relay *relay, const struct experience *past,
                       struct evidence *evidence) {
  struct watch *watch = &relay->watch;
  struct route *route = relay->route;
  const struct examination *found = &route->examination;
  watch->allowed_ms = relay_is_forced(relay) ? 0 : experience_patience(past, evidence);
  if (watch->allowed_ms > MAXIMUM(4 * watch->reached_ms, QUICK_MS) && found->cost.filtered &&
      found->cost.match_ms && relay->has_values && (!watch->rows || relay->consumer)) {
    evidence->plan_ms += found->cost.match_ms *
                         sampler_matches(route->connection->db, &found->outline,
                                         found->cost.filtered, &relay->values, &relay->status);
    if (!status_is_final(&relay->status))
      relay->status.code = STATUS_OK;
    watch->allowed_ms = relay->status.code ? INFINITY : experience_patience(past, evidence);
  }
  watch->scan_rows = found->cost.first_scan_rows;
  watch->haste = experience_haste(past, evidence);
  route_decline(route, "%s", past->debt_ms > past->credit_ms ? past->reason : "");
}

bool weigh_run(struct relay *relay, bool may_run) {
  struct watch *watch = &relay->watch;
  watch->recalled = true;
  watch->allowed_ms = INFINITY;
  if (!(relay->weighed = find_route(relay)))
    return false;
  struct route *route = relay->route;
  watcher_mute(watch->connection, true);
  sqlite_take_stop(watch->connection->db);
  bool passing = false;
  struct run *run = open_run(relay, may_run, &passing);
  /* It may have come up as any error. */
  if (sqlite_take_stop(watch->connection->db) || watch_is_interrupted(watch)) {
    route->examination.at_ms = 0;
    status_fail(&relay->status, STATUS_INTERRUPTED, "interrupted");
    run_close(run, -1);
    run = NULL;
  }
  struct experience past = experience_read(route->shape);
  update_experience(relay, run, &past);
  struct evidence evidence = gather_evidence(relay, &past);
  watch->vetted = run;
  watch->unguarded &= !run;
  if (run)
    set_budget(relay, &past, &evidence);
  watcher_mute(watch->connection, false);
  /* Starting again loses a stopped run's time, which may be as much as the kernels need. */
  double ms = may_run ? watch->reached_ms : watch->spent_ms - watch->first_row_ms;
  bool spent = (may_run ? 4 * ms : ms) >= watch->allowed_ms || watch_is_hopeless(watch, ms);
  if (spent && may_run)
    run_kernels(relay, run, &past, &evidence);
  else
    run_close(run, -1);
  if (!watch->rows)
    takeover_unpin(relay);
  snprintf(past.reason, sizeof past.reason, "%s", relay->run ? "" : route->reason);
  if (!passing && !status_is_final(&relay->status))
    experience_write(&past);
  return spent;
}

/* One that cannot be run whole may have parts that its next run routes. */
bool weigh_half_read_run(struct relay *relay) {
  struct watch *watch = &relay->watch;
  if (watch->pinned) {
    takeover_note_row(relay);
    return true;
  }
  bool spent = weigh_run(relay, false);
  if (watch->allowed_ms != INFINITY && takeover_prepare(relay))
    return spent;
  watch->unguarded |= relay->route && relay->route->examination.unsupported;
  watch->allowed_ms = INFINITY;
  if (watch->unguarded && relay->route) {
    struct experience past = experience_read(relay->route->shape);
    memcpy(past.reason, relay->route->reason, sizeof past.reason);
    experience_write(&past);
  }
  return false;
}

bool weigh_is_due(struct relay *relay) {
  struct route *route = relay->route;
  if (relay_is_forced(relay) || !route)
    return relay_is_forced(relay);
  const struct examination *found = &route->examination;
  if (route->slow_last || (route->has_parts && relay->offers_parts))
    return true;
  if (relay->has_values || relay->consumer)
    return read_values(relay) &&
           (route_examine(route, &relay->values, false, &relay->status)
                ? found->cost.ms >= QUICK_MS || relay->values.hash == route->slow_values
                : found->unsupported && relay->offers_parts);
  return (found->cost.ms >= QUICK_MS && found->outline.count == 1) ||
         (route->slow_ms && read_values(relay) && relay->values.hash == route->slow_values);
}

/* A run that was slow, and that nothing could have stopped, has the next one weighed first. */
void weigh_record_run(struct relay *relay, char reason[REASON_BYTES]) {
  struct watch *watch = &relay->watch;
  bool slow = watch->spent_ms >= QUICK_MS;
  bool eluded = slow && (!watch->connection->watcher || watch->unguarded ||
                         (!watch->pinned && watch_has_eluded(watch)));
  bool stays = relay->route && relay->route->examination.stays;
  if (slow || (!stays && (relay->weighed || (relay->route && !watch->connection->watcher))))
    watch_record(watch, relay->weighed || stays ? relay->route->reason : NULL, reason);
  if (!(eluded ? find_route(relay) : relay->route != NULL))
    return;
  struct route *route = relay->route;
  route->slow_last = eluded;
  route->eluded = slow ? eluded : route->eluded;
  if (eluded || (relay->has_values && route->slow_values == relay->values.hash)) {
    route->slow_values = relay->has_values ? relay->values.hash : ANY_VALUES;
    route->slow_plan = route->examination.plan.hash;
    route->slow_ms = eluded ? watch->spent_ms : 0;
    route->slow_start = watch->first_row_ms > watch->spent_ms / 2;
  }
}

void weigh_record_unread_rows(struct relay *relay) {
  struct route *route = relay->route;
  if (route->slow_start)
    return;
  struct experience past = experience_read(route->shape);
  past.sqlite_ms[0] = past.sqlite_ms[1] = route->slow_ms = 0;
  route->slow_last = false;
  experience_write(&past);
}
