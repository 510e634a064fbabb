#include "ext/route/experience.h"

#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "ext/column/hash.h"
#include "ext/parse/redact.h"

/* SQLite's budget, over the kernels' estimate. A takeover just before its end loses a quarter. */
static const double PATIENCE = 4;

/* The same if it is projected to need twice the estimate, which is usually so. */
static const double SHORT_PATIENCE = 0.7;

/* The kernels start if they may take this many times SQLite's least time. */
static const double TOLERANCE = 1.1;

/* Runs in SQLite pay for a load if the kernels are then this many times as fast. Until those have
 * been timed twice, their estimate may be twice too high. It knows nothing of what a join's filters
 * leave, so a SQLite that has been timed twice is raced even against eight times its time. */
static const double GAIN = 1.25, UNSURE_GAIN = 0.5, UNTRIED_GAIN = 0.125;

/* The next attempt after a failure waits for SQLite to spend this many times what was lost, and
 * twice as long after each further one. */
static const double RETRY_COST = 16;

static struct experience shapes[1024];
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void lock(void) {
  pthread_mutex_lock(&mutex);
}

static void unlock(void) {
  pthread_mutex_unlock(&mutex);
}

__attribute__((constructor)) static void survive_forks(void) {
  pthread_atfork(lock, unlock, unlock);
}

uint64_t experience_shape(sqlite3 *db, const char *sql, int kind) {
  const char *file = sqlite3_db_filename(db, "main");
  char *redacted = redact_sql(sql, false);
  uint64_t shape = hash_mix(file && *file ? hash_string(string_of_text(file)) : (uintptr_t)db);
  for (const char *at = redacted ? redacted : sql; *at && *at != ';'; at++)
    shape = *at == ' ' ? shape : hash_mix(shape + (uint8_t)*at);
  free(redacted);
  return hash_mix(shape + (uint64_t)kind);
}

struct experience experience_read(uint64_t shape) {
  lock();
  const struct experience *kept = &shapes[shape % LENGTH_OF(shapes)];
  struct experience past = kept->shape == shape ? *kept : (struct experience){.shape = shape};
  unlock();
  return past;
}

void experience_write(const struct experience *past) {
  lock();
  shapes[past->shape % LENGTH_OF(shapes)] = *past;
  unlock();
}

static void add_sample(double *samples, double ms) {
  samples[1] = samples[0];
  samples[0] = ms;
}

void experience_add_sqlite_run(struct experience *past, double ms) {
  add_sample(past->sqlite_ms, ms);
  past->credit_ms += ms >= QUICK_MS ? ms : 0;
  past->unweighed_ms += ms;
  past->unprobed_ms = 0;
}

void experience_add_kernel_run(struct experience *past, double ms) {
  add_sample(past->kernel_ms, ms);
  past->unprobed_ms += ms;
  past->loads = past->load_ms ? MINIMUM(past->loads + 1, 3) : 0;
  past->load_ms = past->credit_ms = past->debt_ms = past->failures = 0;
}

void experience_add_failure(struct experience *past, double lost_ms) {
  past->debt_ms = RETRY_COST * lost_ms * (1 << MINIMUM(past->failures, 10));
  past->credit_ms = 0;
  past->failures++;
}

double experience_sqlite_ms(const struct experience *past) {
  return MINIMUM(past->sqlite_ms[0], past->sqlite_ms[1]);
}

/* A first run also ranks dictionaries and computes columns, which are then kept. */
double experience_kernel_ms(const struct experience *past) {
  const double *samples = past->kernel_ms;
  return !samples[0] || past->run_ms == INFINITY
             ? past->run_ms
             : MINIMUM(samples[0], samples[1] ? samples[1] : past->run_ms);
}

struct haste experience_haste(const struct experience *past, const struct evidence *evidence) {
  double cost_ms = past->load_ms + experience_kernel_ms(past), wait_ms = SHORT_PATIENCE * cost_ms;
  wait_ms = MAXIMUM(evidence->plan_ms >= wait_ms ? 0 : wait_ms, QUICK_MS);
  return (struct haste){MAXIMUM(wait_ms, past->debt_ms - past->credit_ms), 2 * cost_ms};
}

/* `timed_ms` is what SQLite has taken, and `least_ms` what it is only expected to. */
static bool may_gain(const struct experience *past, double timed_ms, double least_ms) {
  double run_ms = experience_kernel_ms(past);
  return MAXIMUM(timed_ms, least_ms) >= run_ms * (past->kernel_ms[1] ? GAIN : UNSURE_GAIN) ||
         (!past->kernel_ms[0] && timed_ms >= run_ms * UNTRIED_GAIN);
}

/* Beside a busy writer, a load may serve only one run. Its price then rises to that of a failure.
 */
static double price_of_load(const struct experience *past) {
  return past->load_ms * (past->loads < 2 ? 1 : past->loads == 2 ? PATIENCE : RETRY_COST);
}

double experience_patience(const struct experience *past, const struct evidence *evidence) {
  double run_ms = experience_kernel_ms(past), cost_ms = past->load_ms + run_ms,
         recalled_ms = experience_sqlite_ms(past), wait_ms = PATIENCE * cost_ms;
  double least_ms = MAXIMUM(evidence->sure_ms, evidence->plan_ms),
         saved_ms = recalled_ms - evidence->head_start_ms;
  bool has_paid = past->credit_ms >= price_of_load(past) + (recalled_ms >= QUICK_MS ? 0 : run_ms) &&
                  may_gain(past, past->kernel_ms[1] ? saved_ms : recalled_ms, least_ms);
  if (has_paid || MAXIMUM(evidence->plan_ms * TOLERANCE, saved_ms / GAIN) >= cost_ms)
    wait_ms = 0;
  wait_ms = evidence->sure_ms * TOLERANCE >= MAXIMUM(cost_ms, QUICK_MS)
                ? 0
                : MAXIMUM(wait_ms, evidence->head_start_ms);
  /* An attempt that would fall due in the middle of a run is made at its start. */
  double owed_ms = past->debt_ms - past->credit_ms;
  return owed_ms > recalled_ms ? MAXIMUM(wait_ms, owed_ms) : wait_ms;
}

void experience_explain_patience(const struct experience *past, double spent_ms,
                                 char reason[REASON_BYTES]) {
  if (past->credit_ms < price_of_load(past) && may_gain(past, spent_ms, 0))
    snprintf(
        reason, REASON_BYTES,
        "loading its columns would take about %.1f ms, which its runs in SQLite had yet to pay "
        "for; repeat it, or start with route=always",
        past->load_ms);
  else
    snprintf(reason, REASON_BYTES,
             "SQLite had not proved slower than the kernels, which need about %.1f ms",
             experience_kernel_ms(past));
}
