/* gpu_min and gpu_max, which always compare as BINARY.
 *
 * A step cannot tell whether rows will later leave a window, so it keeps every value that could
 * then become the extreme: those that no later value beats, in the order they came. */
#include <stdlib.h>

#include "ext/functions/aggregate.h"

struct candidate {
  struct datum datum; /* owns its string */
  uint64_t arrival;
};

struct extreme_state {
  struct aggregate aggregate;
  struct candidate *candidates;
  size_t first, end, capacity;
  uint64_t arrived, left;
};

/* BINARY compares text as it is stored. Each function is registered for all three encodings, and
 * SQLite calls the one for the database's. */
static enum encoding encoding_of(const struct extreme_state *state) {
  int flags = state->aggregate.registered->function->flags & ENCODING_FLAGS;
  return flags == SQLITE_UTF16LE   ? ENCODING_UTF16LE
         : flags == SQLITE_UTF16BE ? ENCODING_UTF16BE
                                   : ENCODING_UTF8;
}

static bool make_room(struct extreme_state *state) {
  size_t count = state->end - state->first;
  if (state->end < state->capacity)
    return true;
  if (count >= state->capacity / 2) {
    size_t capacity = state->capacity * 2 + 8;
    struct candidate *larger = realloc(state->candidates, capacity * sizeof *larger);
    if (!larger)
      return false;
    state->candidates = larger;
    state->capacity = capacity;
  }
  memmove(state->candidates, state->candidates + state->first, count * sizeof *state->candidates);
  state->first = 0;
  state->end = count;
  return true;
}

static bool add(struct extreme_state *state, sqlite3_value *value, struct status *status) {
  struct candidate next = {.arrival = state->arrived++};
  if (sqlite3_value_type(value) == SQLITE_NULL)
    return true;
  enum encoding encoding = encoding_of(state);
  if (!sqlite_read_value(value, encoding, &next.datum))
    return status_no_memory(status);
  int better = state->aggregate.registered->function->variant == FUNCTION_MAX ? 1 : -1;
  while (state->end > state->first) {
    struct datum *last = &state->candidates[state->end - 1].datum;
    int order = datum_compare(&next.datum, last, COLLATION_BINARY, encoding);
    if ((order > 0) - (order < 0) != better)
      break;
    datum_release(last);
    state->end--;
  }
  if (!make_room(state) || !datum_own(&next.datum))
    return status_no_memory(status);
  state->candidates[state->end++] = next;
  return true;
}

static void extreme_step(sqlite3_context *context, int count, sqlite3_value **arguments) {
  (void)count;
  struct extreme_state *state = aggregate_step(context, sizeof *state, arguments[0], NO_PERCENT);
  struct status status;
  if (state && !add(state, arguments[0], &status))
    aggregate_fail(&state->aggregate, &status, context);
}

static void extreme_inverse(sqlite3_context *context, int count, sqlite3_value **arguments) {
  (void)count;
  (void)arguments;
  struct extreme_state *state = sqlite3_aggregate_context(context, 0);
  if (!state)
    return;
  if (state->first < state->end && state->candidates[state->first].arrival == state->left)
    datum_release(&state->candidates[state->first++].datum);
  state->left++;
}

static void extreme_value(sqlite3_context *context) {
  const struct extreme_state *state = sqlite3_aggregate_context(context, 0);
  if (state && state->first < state->end)
    sqlite_result(context, &state->candidates[state->first].datum, encoding_of(state));
}

static void extreme_final(sqlite3_context *context) {
  struct extreme_state *state = sqlite3_aggregate_context(context, 0);
  if (!state)
    return;
  if (!aggregate_end(&state->aggregate, context))
    extreme_value(context);
  while (state->first < state->end)
    datum_release(&state->candidates[state->first++].datum);
  free(state->candidates);
}

#define EXTREME(name, kind, encoding)                                                              \
  {                                                                                                \
    name, 1, AGGREGATE_FLAGS | (encoding), kind, extreme_step, extreme_final, extreme_value,       \
        extreme_inverse                                                                            \
  }

int extremes_register(struct connection *connection) {
  static const struct sql_function functions[] = {EXTREME("gpu_min", FUNCTION_MIN, SQLITE_UTF8),
                                                  EXTREME("gpu_min", FUNCTION_MIN, SQLITE_UTF16LE),
                                                  EXTREME("gpu_min", FUNCTION_MIN, SQLITE_UTF16BE),
                                                  EXTREME("gpu_max", FUNCTION_MAX, SQLITE_UTF8),
                                                  EXTREME("gpu_max", FUNCTION_MAX, SQLITE_UTF16LE),
                                                  EXTREME("gpu_max", FUNCTION_MAX, SQLITE_UTF16BE)};
  return connection_add_functions(connection, functions, LENGTH_OF(functions));
}
