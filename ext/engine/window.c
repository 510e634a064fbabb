/* A window: one sort, and then each function along the sorted rows. */
#include "ext/engine/run.h"

struct window {
  struct segments partitions, peers; /* found only if a function needs them */
  bool partitioned;
};

static bool needs_peers(const struct function *function) {
  return function->kind == FUNCTION_RANK || function->kind == FUNCTION_DENSE_RANK ||
         (function->kind <= FUNCTION_MAX && function->frame == FRAME_PEERS);
}

static bool rank(struct run *run, const struct function *function, const struct window *window,
                 struct series *result) {
  enum rank_function kind = function->kind == FUNCTION_ROW_NUMBER ? RANK_ROW_NUMBER
                            : function->kind == FUNCTION_RANK     ? RANK_RANK
                                                                  : RANK_DENSE_RANK;
  struct output out;
  if (!run_allocate_series(run, run_count(run), HAS_INTEGER, false, result, &out))
    return false;
  result->summarized = true;
  result->summary = summary_empty();
  summary_add(&result->summary, value_integer(1));
  summary_add(&result->summary, value_integer(run_count(run)));
  return run->kernels->rank(&run->job, kind, &window->partitions, &window->peers, run_count(run),
                            out.bits);
}

/* Ranked, so that comparing a string with its neighbour stays in the kernels. */
static bool shift(struct run *run, const struct function *function, const struct window *window,
                  struct series *result) {
  uint32_t count = run_count(run), *items = run_allocate_rows(run, count);
  return items &&
         series_of_expr(run, function->argument, transform_rank(COLLATION_BINARY), result) &&
         run->kernels->shift(&run->job, &window->partitions, function->offset, count, items) &&
         series_pick(run, result, items, count);
}

static bool difference(struct run *run, const struct function *function,
                       const struct window *window, struct series *result) {
  struct series left, right;
  if (!series_of_expr(run, function->other, TRANSFORM_OPERAND, &left))
    return false;
  right = left;
  if (function->argument != function->other &&
      !series_of_expr(run, function->argument, TRANSFORM_OPERAND, &right))
    return false;
  struct difference_request request = {.offset = function->offset,
                                       .swapped = function->swapped,
                                       .partitions =
                                           window->partitioned ? &window->partitions : NULL};
  unsigned tags = HAS_NULL | HAS_REAL | (left.tags & right.tags & HAS_INTEGER) |
                  ((left.tags | right.tags) & HAS_ERROR);
  struct output out;
  return series_vector(run, &left, &request.left) && series_vector(run, &right, &request.right) &&
         run_allocate_series(run, run_count(run), tags, true, result, &out) &&
         run->kernels->adjacent_difference(&run->job, &request, run_count(run), out);
}

static bool aggregate(struct run *run, const struct function *function, const struct window *window,
                      struct series *result) {
  const struct segments *partitions = &window->partitions;
  uint32_t count = run_count(run);
  if (function->frame == FRAME_PARTITION) {
    struct groups groups = {.form = GROUPS_SORTED,
                            .count = partitions->count,
                            .first_items = partitions->starts,
                            .segments = *partitions};
    return run_aggregate(run, function, &(struct aggregation){.groups = &groups}, result) &&
           series_select(run, result, partitions->ids, count);
  }
  uint32_t preceding =
      function->frame == FRAME_SLIDING ? (uint32_t)function->offset : UNBOUNDED_PRECEDING;
  if (!run_aggregate(run, function,
                     &(struct aggregation){.partitions = partitions, .preceding = preceding},
                     result))
    return false;
  if (function->frame != FRAME_PEERS)
    return true;
  uint32_t *last_peers = run_allocate_rows(run, count);
  return last_peers && run->kernels->segment_ends(&run->job, &window->peers, count, last_peers) &&
         series_select(run, result, last_peers, count);
}

static bool compute(struct run *run, const struct function *function, const struct window *window,
                    struct series *result) {
  switch (function->kind) {
  case FUNCTION_ROW_NUMBER:
  case FUNCTION_RANK:
  case FUNCTION_DENSE_RANK:
    return rank(run, function, window, result);
  case FUNCTION_SHIFT:
    return shift(run, function, window, result);
  case FUNCTION_DIFFERENCE:
    return difference(run, function, window, result);
  default:
    return aggregate(run, function, window, result);
  }
}

/* Sorts, pushes the sorted rows, and finds the edges that the functions need. */
static bool arrange(struct run *run, const struct step *step, struct window *window) {
  bool partitions = false, peers = false;
  window->partitioned = step->partition_count > 0;
  for (int i = 0; i < step->function_count; i++) {
    const struct function *function = &step->functions[i];
    if (run->needs[function->slot]) {
      partitions = partitions || window->partitioned || function->kind != FUNCTION_DIFFERENCE;
      peers = peers || needs_peers(function);
    }
  }

  const struct sort_key *order_keys = step->keys + step->partition_count;
  int order_count = step->key_count - step->partition_count;
  int deciding = keys_that_matter(run, order_keys, order_count);
  struct keys partition_keys, all_keys;
  partition_keys.count = 0;
  if (!keys_add(run, &partition_keys, step->keys, step->partition_count))
    return false;
  all_keys = partition_keys;
  const uint32_t *order = NULL;
  if (!keys_add(run, &all_keys, order_keys, deciding) ||
      (all_keys.count && !(order = keys_order(run, &all_keys, 0, run_count(run)))) ||
      (partitions && !keys_split(run, &partition_keys, order, &window->partitions)) ||
      (peers && !(keys_add(run, &all_keys, order_keys + deciding, order_count - deciding) &&
                  keys_split(run, &all_keys, order, &window->peers))))
    return false;
  run_push(run, order, run_count(run));
  run->in_source_order = run->in_source_order && !order;
  return true;
}

bool run_window(struct run *run, const struct step *step) {
  struct window window = {0};
  if (!arrange(run, step, &window))
    return false;
  size_t floor = run->job.block_count;
  for (int i = 0; i < step->function_count; i++) {
    struct slot *slot = &run->slots[step->functions[i].slot];
    if (!run->needs[step->functions[i].slot])
      continue;
    if (!compute(run, &step->functions[i], &window, &slot->series))
      return false;
    slot->ready = true;
    slot->level = run->top;
    run_sweep(run, floor);
  }
  return true;
}
