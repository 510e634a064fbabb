/* gpu_min and gpu_max, which always compare as BINARY.
 *
 * A step cannot tell whether rows will later leave a window, so it keeps every value that could
 * then become the extreme: those that no later value beats, in the order they came. */
#include <stdlib.h>

#include "ext/api/aggregate.h"

struct candidate {
  struct datum datum; /* owns its string */
  uint64_t arrival;
};

struct extreme_state {
  struct aggregate aggregate;
  bool knows_encoding;
  struct candidate *candidates;
  size_t first, end, capacity;
  uint64_t arrived, left;
};

/* BINARY compares text as it is stored. */
static bool learn_encoding(struct extreme_state *state, struct status *status) {
  char name[PRAGMA_WORD_BYTES];
  if (!sqlite_pragma(state->aggregate.binding->connection->db, "main", "encoding", name, status))
    return false;
  state->aggregate.encoding = strcmp(name, "UTF-16le") == 0   ? ENCODING_UTF16LE
                              : strcmp(name, "UTF-16be") == 0 ? ENCODING_UTF16BE
                                                              : ENCODING_UTF8;
  state->knows_encoding = true;
  return true;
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
  int type = sqlite3_value_type(value);
  if (type == SQLITE_NULL)
    return true;
  if (type == SQLITE_TEXT && !state->knows_encoding && !learn_encoding(state, status))
    return false;
  enum encoding encoding = state->aggregate.encoding;
  if (!sqlite_read_value(value, encoding, &next.datum))
    return status_no_memory(status);
  int better = state->aggregate.binding->function->variant == FUNCTION_MAX ? 1 : -1;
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
    sqlite_result(context, &state->candidates[state->first].datum, state->aggregate.encoding);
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

int extremes_register(struct connection *connection) {
  static const struct sql_function functions[] = {
      {"gpu_min", 1, AGGREGATE_FLAGS, FUNCTION_MIN, extreme_step, extreme_final, extreme_value,
       extreme_inverse},
      {"gpu_max", 1, AGGREGATE_FLAGS, FUNCTION_MAX, extreme_step, extreme_final, extreme_value,
       extreme_inverse}};
  return connection_add_functions(connection, functions, LENGTH_OF(functions));
}
