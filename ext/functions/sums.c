/* gpu_sum, gpu_total, gpu_avg and gpu_count.
 *
 * Values are buffered and reduced by the kernels. A small group, or a window, would only pay for
 * that, so there each value goes straight into the same exact sum. */
#include <stdlib.h>

#include "ext/engine/reduction.h"
#include "ext/execute/aggregate/sum.h"
#include "ext/functions/aggregate.h"
#include "kernels/common/exact_sum.h"

enum {
  UNBUFFERED_VALUES = 256,
  CPU_BUFFER = 4096,   /* stays in the nearest caches */
  GPU_BUFFER = 1 << 18 /* hides the cost of a launch */
};

struct addends {
  uint32_t count, capacity;
  unsigned tags;
  struct output values;
  struct report report;
  uint64_t storage[];
};

struct sum_state {
  struct aggregate aggregate;
  struct addends *buffer;
  bool windowed;
  struct exact_sum sum;
};

/* What sum() makes of a value. */
static inline struct value addend_of(sqlite3_value *value) {
  int type = sqlite3_value_numeric_type(value);
  if (type == SQLITE_INTEGER)
    return value_integer(sqlite3_value_int64(value));
  return type == SQLITE_NULL ? value_null() : value_real(sqlite3_value_double(value));
}

static bool flush(struct sum_state *state, sqlite3_context *context) {
  struct addends *buffer = state->buffer;
  if (!buffer || buffer->count == 0)
    return true;
  struct connection *connection = state->aggregate.registered->connection;
  struct vector values = {.bits = buffer->values.bits,
                          .tags = buffer->tags == HAS_NUMBER ? buffer->values.tags : NULL,
                          .tag = buffer->values.tags[0]};
  struct control control = {.threads = 1};
  bool ok = reduction_accumulate(&connection->engine, &control, &values, buffer->count, &state->sum,
                                 &buffer->report);
  buffer->count = buffer->tags = 0;
  if (!ok)
    aggregate_fail(&state->aggregate, &control.status, context);
  return ok;
}

/* Short of memory, the sum simply stays unbuffered. */
static void consider_buffering(struct sum_state *state) {
  bool gpu = state->aggregate.registered->connection->engine.settings.backend == BACKEND_GPU;
  if (state->windowed || state->sum.count != (gpu ? 0 : UNBUFFERED_VALUES))
    return;
  uint32_t capacity = gpu ? GPU_BUFFER : CPU_BUFFER;
  struct addends *buffer = state->buffer =
      malloc(sizeof *buffer + capacity * (sizeof *buffer->storage + 1));
  if (buffer)
    *buffer = (struct addends){
        .capacity = capacity, .values = {buffer->storage, (uint8_t *)(buffer->storage + capacity)}};
}

static void sum_step(sqlite3_context *context, int count, sqlite3_value **arguments) {
  (void)count;
  struct sum_state *state = aggregate_step(context, sizeof *state, arguments[0], NO_PERCENT);
  struct value value = state ? addend_of(arguments[0]) : value_null();
  if (value.tag == TAG_NULL)
    return;
  if (!state->buffer)
    consider_buffering(state);
  struct addends *buffer = state->buffer;
  if (!buffer || state->windowed) {
    exact_sum_add(&state->sum, value);
    return;
  }
  buffer->tags |= 1U << value.tag;
  output_set(buffer->values, buffer->count++, value);
  if (buffer->count == buffer->capacity)
    flush(state, context);
}

static void sum_inverse(sqlite3_context *context, int count, sqlite3_value **arguments) {
  (void)count;
  struct sum_state *state = sqlite3_aggregate_context(context, 0);
  if (state && flush(state, context)) {
    state->windowed = true;
    exact_sum_remove(&state->sum, addend_of(arguments[0]));
  }
}

static void return_sum(struct sum_state *state, sqlite3_context *context) {
  static const struct exact_sum nothing;
  const struct registered_function *registered = sqlite3_user_data(context);
  enum function_kind kind = (enum function_kind)registered->function->variant;
  if (!state || flush(state, context))
    aggregate_return(exact_sum_result(state ? &state->sum : &nothing, function_as_sum(kind)),
                     context);
}

static void sum_value(sqlite3_context *context) {
  struct sum_state *state = sqlite3_aggregate_context(context, 0);
  if (state)
    state->windowed = true;
  return_sum(state, context);
}

static void sum_final(sqlite3_context *context) {
  struct sum_state *state = sqlite3_aggregate_context(context, 0);
  if (!state || !aggregate_end(&state->aggregate, context))
    return_sum(state, context);
  if (state && state->buffer) {
    aggregate_record(&state->aggregate, &state->buffer->report);
    free(state->buffer);
  }
}

struct count_state {
  struct aggregate aggregate;
  int64_t count;
};

static void count_step(sqlite3_context *context, int count, sqlite3_value **arguments) {
  (void)count;
  struct count_state *state = aggregate_step(context, sizeof *state, arguments[0], NO_PERCENT);
  if (state)
    state->count += sqlite3_value_type(arguments[0]) != SQLITE_NULL;
}

static void count_inverse(sqlite3_context *context, int count, sqlite3_value **arguments) {
  (void)count;
  struct count_state *state = sqlite3_aggregate_context(context, 0);
  if (state)
    state->count -= sqlite3_value_type(arguments[0]) != SQLITE_NULL;
}

static void count_value(sqlite3_context *context) {
  struct count_state *state = sqlite3_aggregate_context(context, 0);
  if (!state || !aggregate_end(&state->aggregate, context))
    sqlite3_result_int64(context, state ? state->count : 0);
}

int sums_register(struct connection *connection) {
  static const struct sql_function functions[] = {
      {"gpu_sum", 1, AGGREGATE_FLAGS, FUNCTION_SUM, sum_step, sum_final, sum_value, sum_inverse},
      {"gpu_total", 1, AGGREGATE_FLAGS, FUNCTION_TOTAL, sum_step, sum_final, sum_value,
       sum_inverse},
      {"gpu_avg", 1, AGGREGATE_FLAGS, FUNCTION_AVG, sum_step, sum_final, sum_value, sum_inverse},
      {"gpu_count", 1, AGGREGATE_FLAGS, FUNCTION_COUNT, count_step, count_value, count_value,
       count_inverse}};
  return connection_add_functions(connection, functions, LENGTH_OF(functions));
}
