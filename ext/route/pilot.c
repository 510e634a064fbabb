#include "ext/route/pilot.h"

#include <time.h>

#include "ext/column/hash.h"
#include "ext/engine/engine.h"
#include "ext/route/sqlite_cost.h"

enum {
  THINNING = 32,
  FEWEST_THINNED_ROWS = 1000,
  /* Neighbouring rows share pages, so a sample of lone rows would seem slower than it is. After a
   * loop's first rows, which must soon show something, they pass or fail in blocks. */
  LONE_ROWS = 1024,
  BLOCK_ROWS = 16,
  /* So that a few heavy rows do not stand for many, this many are needed to reach the goal. */
  FEWEST_SLOW_ROWS = 16,
  CALLS_PER_CHECK = 128
};

/* What a pilot run may cost: a share of SQLite's time, and a little more. */
static const double COST_SHARE = 1.0 / 6, FREE_MS = 0.1;

/* Less than this may be an index search that ends sooner than a pilot run could be prepared. */
static const double LEAST_KNOWN_MS = 0.1;

/* A sample misses the caches more often than a whole run, so only this share of its time counts. */
static const double TRUSTED_SHARE = 0.6;

/* The time between two gates is less that of the gate itself. It is cut off where it is more likely
 * that the thread was not running. */
static const double GATE_MS = 60e-6, LONGEST_STEP_MS = 0.03;

/* The least that SQLite takes over a row. So short a step cannot be told from the gate's own time.
 */
static const double SHORTEST_STEP_MS = 20e-6;

struct gate {
  bool thins;
  bool leads;    /* it is the first in its nest of loops that thins */
  double weight; /* the rows that each one which passes stands for; 0 if its time does not count */
  bool inherits; /* the weight of the gate before it, since it is repeated for that one's row */
  bool builds;   /* it has yet to finish building an index, and thins only until then */
  bool finishes_build; /* whatever that costs, as it is a small part of building the whole index */
  double sure_ms; /* that SQLite will spend in its loop if it gets there; 0 once that is counted */
  uint64_t calls;
};

struct pilot {
  int gate_count;
  struct gate *gates, *last;
  uint64_t calls;
  double goal_ms, known_ms;
  double started_ms;        /* on the processor's clock */
  double weight, passed_ms; /* of the row that last passed a gate, and when that was */

  /* SQLite's time, as far as it has been seen. A row is one that a leading gate has passed. */
  double sure_ms;                 /* of the gates that have been reached */
  double row_ms, weighted_row_ms; /* the present row's */
  double weighted_ms;             /* of the rows before it */
  double limited_ms;              /* likewise, with the share of each row limited */
};

static _Thread_local struct pilot *running;

/* Waiting for the disk is no cost, since a run in SQLite will then not have to. */
static double processor_ms(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

static double share_of_row_ms(const struct pilot *pilot) {
  double limited_ms = MINIMUM(pilot->weighted_row_ms, pilot->goal_ms / FEWEST_SLOW_ROWS);
  return MAXIMUM(limited_ms, pilot->row_ms);
}

static double shown_ms(const struct pilot *pilot) {
  return pilot->sure_ms + pilot->limited_ms + share_of_row_ms(pilot);
}

static bool is_over(const struct pilot *pilot) {
  if (pilot->last->builds && pilot->last->finishes_build)
    return shown_ms(pilot) >= pilot->goal_ms;
  double likely_ms =
      MAXIMUM(pilot->known_ms, pilot->sure_ms + pilot->weighted_ms + pilot->weighted_row_ms);
  return shown_ms(pilot) >= pilot->goal_ms ||
         processor_ms() - pilot->started_ms > likely_ms * COST_SHARE + FREE_MS;
}

static void count_step(struct pilot *pilot, double now_ms) {
  double step_ms = MINIMUM(now_ms - pilot->passed_ms - GATE_MS, LONGEST_STEP_MS);
  pilot->row_ms += MAXIMUM(step_ms, SHORTEST_STEP_MS);
  pilot->weighted_row_ms += MAXIMUM(step_ms * TRUSTED_SHARE, SHORTEST_STEP_MS) * pilot->weight;
}

static void begin_row(struct pilot *pilot) {
  pilot->limited_ms += share_of_row_ms(pilot);
  pilot->weighted_ms += pilot->weighted_row_ms;
  pilot->row_ms = pilot->weighted_row_ms = 0;
}

/* SQLite builds an index in one pass, so that is done when any other gate is called. From then on
 * the gate sees only the rows that it let into the index. */
static void change_gate(struct pilot *pilot, struct gate *gate) {
  struct gate *last = pilot->last;
  if (!last || (last->builds && last->finishes_build))
    pilot->started_ms = processor_ms();
  if (last && last->builds)
    last->builds = last->thins = false;
  pilot->sure_ms += gate->sure_ms;
  gate->sure_ms = 0;
  pilot->last = gate;
}

static bool passes(struct pilot *pilot, int number) {
  struct gate *gate = &pilot->gates[number];
  if (gate != pilot->last)
    change_gate(pilot, gate);
  uint64_t salt = (uint64_t)(number + 1) << 48;
  uint64_t row = gate->calls++, block = row < LONE_ROWS ? row : LONE_ROWS + row / BLOCK_ROWS;
  bool chosen = !gate->thins || hash_mix(block + salt) % THINNING == 0;
  double weight = !chosen || gate->builds ? 0 : gate->inherits ? pilot->weight : gate->weight;
  double now_ms = weight || pilot->weight ? control_now_ms() : 0;
  if (pilot->weight)
    count_step(pilot, now_ms);
  if (chosen && gate->leads)
    begin_row(pilot);
  pilot->weight = weight;
  pilot->passed_ms = now_ms;
  return chosen;
}

void pilot_pass_gate(sqlite3_context *context, int count, sqlite3_value **arguments) {
  struct pilot *pilot = running;
  int number = count ? sqlite3_value_int(arguments[0]) : -1;
  if (!pilot || number < 0 || number >= pilot->gate_count) {
    sqlite3_result_error(context, "gpusort: " GATE_FUNCTION " is for the router's own use", -1);
    return;
  }
  sqlite3_result_int(context, passes(pilot, number));
  if (++pilot->calls % CALLS_PER_CHECK)
    return;
  if (is_over(pilot))
    sqlite3_result_error(context, "gpusort: the pilot run is over", -1);
  pilot->passed_ms = control_now_ms();
}

/* Leaving out rows would change what a subquery gives, or put off the row at which SQLite stops. In
 * a left join it makes rows of NULLs, which a test for NULL may pass on to work that is not real.
 */
static bool may_thin(const struct sqlite_plan *plan, const struct outline *outline,
                     const struct sqlite_loop *loop, bool may_stop) {
  const struct sqlite_level *level = &plan->levels[loop->level];
  return loop->ref && !loop->ambiguous && !level->in_subquery && !level->repeated &&
         !(loop->left_joined && outline->tests_for_null) && loop->kind != LOOP_POINT &&
         loop->ref->size.rows >= FEWEST_THINNED_ROWS && !sqlite_loop_may_skip(loop) &&
         sqlite_loop_finishes(plan, outline, loop, may_stop);
}

/* The first long loop of a level is thinned, and so is every index that would take long to build.
 * Returns whether there is reason to think that the level has much to do. */
static bool thin_level(struct pilot *pilot, const struct sqlite_plan *plan,
                       const struct outline *outline, int level, bool may_stop) {
  double weight = 0;
  bool promising = false;
  for (int i = 0; i < plan->loop_count; i++) {
    const struct sqlite_loop *loop = &plan->loops[i];
    if (loop->level != level || !loop->ref || loop->ambiguous)
      continue;
    struct gate *gate = &pilot->gates[loop->ref - outline->refs];
    if ((!weight || loop->kind == LOOP_BUILD) && may_thin(plan, outline, loop, may_stop)) {
      gate->thins = true;
      gate->finishes_build = sqlite_cost_is_mostly_building(loop);
      gate->leads = !weight;
      /* A row goes on from a left join whether or not its match has been left out. */
      weight = MAXIMUM(weight, 1) * (loop->left_joined ? 1 : THINNING);
      promising |= loop->kind != LOOP_RANGE || pilot->known_ms >= LEAST_KNOWN_MS;
    }
    gate->weight = weight;
  }
  return promising;
}

/* Returns whether the reference needs its gate: a search for one rowid ends by itself. */
static bool place_gate(struct gate *gate, const struct sqlite_plan *plan,
                       const struct table_ref *ref) {
  int loops = 0, points = 0, repeated = 0;
  for (int i = 0; i < plan->loop_count; i++) {
    const struct sqlite_loop *loop = &plan->loops[i];
    if (!sqlite_loop_may_read(loop, ref))
      continue;
    loops++;
    points += loop->kind == LOOP_POINT && loop->constraints;
    const struct sqlite_level *level = &plan->levels[loop->level];
    repeated += level->repeated || (loop->ambiguous && !loop->outermost && !level->in_subquery);
    gate->builds |= loop->kind == LOOP_BUILD;
  }
  gate->inherits = loops && repeated == loops && !gate->builds && !ref->seldom;
  return !loops || points < loops;
}

/* The sampler has already shown what one loop over a table with rowids does. */
static bool may_find_more(const struct sqlite_plan *plan, const struct outline *outline) {
  return plan->loop_count > 1 || (outline->count == 1 && outline->refs->size.without_rowid);
}

/* Only a gate can stop a pilot run, and a loop over a subquery's rows has none. One pass over those
 * takes no longer than making them did, but one such loop inside another may. */
static bool can_be_stopped(const struct sqlite_plan *plan) {
  int ungated = 0;
  bool nested = false;
  for (int i = 0; i < plan->loop_count; i++) {
    const struct sqlite_loop *loop = &plan->loops[i];
    if (loop->ref || strcmp(loop->text, "MULTI-INDEX OR") == 0)
      continue;
    ungated++;
    nested |= !loop->outermost || plan->levels[loop->level].repeated;
  }
  return !plan->recurses && !plan->reads_virtual_table && !(nested && ungated > 1);
}

static sqlite3_stmt *prepare_pilot(struct pilot *pilot, const struct sampler *sampler,
                                   const struct sqlite_plan *plan, bool may_stop) {
  const struct outline *outline = sampler->outline;
  size_t count = (size_t)outline->count;
  pilot->gates = arena_allocate(sampler->arena, count, sizeof *pilot->gates, sampler->status);
  bool *wanted =
      pilot->gates ? arena_allocate(sampler->arena, count, sizeof *wanted, sampler->status) : NULL;
  bool promising = false;
  for (int level = 0; wanted && level < plan->level_count; level++)
    promising |= thin_level(pilot, plan, outline, level, may_stop);
  for (int i = 0; wanted && i < plan->loop_count; i++) {
    const struct sqlite_loop *loop = &plan->loops[i];
    double sure_ms = loop->ambiguous ? 0 : sqlite_cost_once_reached(sampler, plan, loop, may_stop);
    if (sure_ms)
      pilot->gates[loop->ref - outline->refs].sure_ms = sure_ms;
    promising |= sure_ms >= pilot->goal_ms;
  }
  for (size_t i = 0; promising && i < count; i++)
    wanted[i] = place_gate(&pilot->gates[i], plan, &outline->refs[i]);
  return promising ? gates_prepare(sampler, plan, wanted) : NULL;
}

double pilot_run(const struct sampler *sampler, const struct sqlite_plan *plan, bool may_stop,
                 double known_ms, double goal_ms) {
  struct pilot pilot = {sampler->outline->count, .goal_ms = goal_ms, .known_ms = known_ms};
  /* The application's functions may have effects. */
  if (sampler->outline->calls_application || !may_find_more(plan, sampler->outline) ||
      !can_be_stopped(plan))
    return 0;
  sqlite3_stmt *statement = prepare_pilot(&pilot, sampler, plan, may_stop);
  bool ok = statement && values_bind(sampler->values, statement, sampler->status);
  struct pilot *outer = running;
  running = &pilot;
  while (ok && sqlite_next(statement, &ok, sampler->status))
    ;
  running = outer;
  sqlite3_finalize(statement);
  sampler_give_up(sampler);
  return status_is_final(sampler->status) ? 0 : shown_ms(&pilot);
}
