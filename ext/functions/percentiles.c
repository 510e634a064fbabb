/* gpu_median and gpu_percentile.
 *
 * An aggregate's numbers are buffered, and the kernels select from them. A window asks for a result
 * at every row, so from the first time it does they are kept in order. */
#include <math.h>
#include <stdlib.h>

#include "ext/engine/memory_limit.h"
#include "ext/engine/reduction.h"
#include "ext/functions/aggregate.h"
#include "kernels/common/percentile.h"
#include "kernels/common/serial_sort.h"

/* Fewer are not worth a line of gpu_stats, of which a GROUP BY would write one for each group. */
enum { RECORDED_COUNT = 256 };

struct percentile_state {
  struct aggregate aggregate;
  bool has_percent;
  double percent;
  uint64_t *numbers; /* see encode */
  size_t count, capacity;
  size_t ordered; /* how many at the front */
};

/* Numbers are kept as their ordinals, which the kernels can order as codes. */
static uint64_t encode(sqlite3_value *value) {
  return real_ordinal(real_to_bits(sqlite3_value_double(value)));
}

/* The first place whose number is not below this one, among those in order. */
static size_t place_of(const struct percentile_state *state, uint64_t number) {
  size_t low = 0, high = state->ordered;
  while (low < high) {
    size_t middle = low + (high - low) / 2;
    if (state->numbers[middle] < number)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

/* A frame of ROWS gains one number at a time, and a frame of RANGE or GROUPS any number. */
static void put_in_order(struct percentile_state *state) {
  uint64_t *numbers = state->numbers;
  size_t ordered = state->ordered, added = state->count - ordered;
  if (added == 1) {
    uint64_t number = numbers[ordered];
    size_t place = place_of(state, number);
    memmove(numbers + place + 1, numbers + place, (ordered - place) * sizeof number);
    numbers[place] = number;
  } else if (added) {
    serial64_sort(numbers + ordered, (uint32_t)added);
    serial64_inplace_merge(numbers, (uint32_t)ordered, (uint32_t)state->count);
  }
  state->ordered = state->count;
}

static bool make_room(struct percentile_state *state, struct status *status) {
  if (state->count < state->capacity)
    return true;
  struct engine *engine = &state->aggregate.registered->connection->engine;
  size_t capacity = MINIMUM(state->capacity * 2 + 16, ROW_NONE - 1);
  size_t limit = memory_limit_foresee(engine, capacity * sizeof *state->numbers);
  const char *name = state->aggregate.registered->function->name;
  if (capacity <= state->count)
    return status_fail(status, STATUS_LIMIT, "%s needs more than 4294967294 values", name);
  capacity = MINIMUM(capacity, limit / sizeof *state->numbers);
  if (capacity <= state->count)
    return status_fail(status, STATUS_LIMIT, "%s needs more than %s; %s", name,
                       engine->cpu->limit_source->name, engine->cpu->limit_source->remedy);
  uint64_t *larger = realloc(state->numbers, capacity * sizeof *larger);
  if (!larger)
    return status_no_memory(status);
  state->numbers = larger;
  state->capacity = capacity;
  return true;
}

static bool add(struct percentile_state *state, sqlite3_value *value, double percent,
                struct status *status) {
  if (state->has_percent && percent != state->percent)
    return status_fail(status, STATUS_ERROR,
                       "the second argument of percentile must be the same for all rows");
  state->has_percent = true;
  state->percent = percent;
  int type = sqlite3_value_type(value);
  if (type == SQLITE_NULL)
    return true;
  bool string = type == SQLITE_TEXT || type == SQLITE_BLOB;
  if (string || isinf(sqlite3_value_double(value)))
    return percentile_refuse(string, status);
  if (!make_room(state, status))
    return false;
  state->numbers[state->count++] = encode(value);
  return true;
}

static void percentile_step(sqlite3_context *context, int count, sqlite3_value **arguments) {
  struct status status;
  double percent = 50;
  if (count == 2) {
    int type = sqlite3_value_numeric_type(arguments[1]);
    bool number = type == SQLITE_INTEGER || type == SQLITE_FLOAT;
    if (!percent_from_value(number ? value_real(sqlite3_value_double(arguments[1])) : value_null(),
                            &percent, &status)) {
      error_to_result(&status, context);
      return;
    }
  }
  struct percentile_state *state =
      aggregate_step(context, sizeof *state, arguments[0], count == 2 ? percent : NO_PERCENT);
  if (state && !add(state, arguments[0], percent, &status))
    aggregate_fail(&state->aggregate, &status, context);
}

static void percentile_inverse(sqlite3_context *context, int count, sqlite3_value **arguments) {
  (void)count;
  struct percentile_state *state = sqlite3_aggregate_context(context, 0);
  if (!state || sqlite3_value_type(arguments[0]) == SQLITE_NULL)
    return;
  put_in_order(state);
  size_t place = place_of(state, encode(arguments[0]));
  if (place < state->count)
    memmove(state->numbers + place, state->numbers + place + 1,
            (--state->count - place) * sizeof *state->numbers);
  state->ordered = state->count;
}

static void return_between(const struct percentile_state *state, size_t lower, size_t upper,
                           double fraction, sqlite3_context *context) {
  aggregate_return(percentile_interpolate(real_from_ordinal(state->numbers[lower]),
                                          real_from_ordinal(state->numbers[upper]), fraction),
                   context);
}

static void percentile_value(sqlite3_context *context) {
  struct percentile_state *state = sqlite3_aggregate_context(context, 0);
  if (!state || state->count == 0)
    return;
  put_in_order(state);
  struct percentile_places places = percentile_locate(state->percent, state->count);
  return_between(state, places.lower, places.upper, places.fraction, context);
}

static void select_result(struct percentile_state *state, sqlite3_context *context) {
  struct connection *connection = state->aggregate.registered->connection;
  struct vector numbers = {.bits = state->numbers, .tag = TAG_CODE};
  struct watched_control watched;
  struct report report = {0};
  struct percentile_places places = percentile_locate(state->percent, state->count);
  uint32_t items[2], wanted = (uint32_t)(places.upper - places.lower) + 1;
  watched_control_begin(&watched, connection);
  if (reduction_select(&connection->engine, &watched.control, &numbers, (uint32_t)state->count,
                       (uint32_t)places.lower, wanted, items, &report))
    return_between(state, items[0], items[wanted - 1], places.fraction, context);
  else
    error_to_result(&watched.control.status, context);
  watched_control_end(&watched);
  if (state->count >= RECORDED_COUNT || connection->engine.settings.backend == BACKEND_GPU)
    aggregate_record(&state->aggregate, &report);
}

static void percentile_final(sqlite3_context *context) {
  struct percentile_state *state = sqlite3_aggregate_context(context, 0);
  if (!state)
    return;
  if (!aggregate_end(&state->aggregate, context) && state->count) {
    if (state->ordered)
      percentile_value(context);
    else
      select_result(state, context);
  }
  free(state->numbers);
}

int percentiles_register(struct connection *connection) {
  static const struct sql_function functions[] = {
      {"gpu_median", 1, AGGREGATE_FLAGS, FUNCTION_PERCENTILE, percentile_step, percentile_final,
       percentile_value, percentile_inverse},
      {"gpu_percentile", 2, AGGREGATE_FLAGS, FUNCTION_PERCENTILE, percentile_step, percentile_final,
       percentile_value, percentile_inverse}};
  return connection_add_functions(connection, functions, LENGTH_OF(functions));
}
