/* A window: one sort, and then each function along the sorted rows. */
#include "ext/execute/aggregate/aggregate.h"
#include "ext/execute/aggregate/group_ties.h"
#include "ext/execute/aggregate/window_frame.h"
#include "ext/execute/operators/operator.h"

struct window {
  const struct relation *rows;       /* in order */
  struct segments partitions, peers; /* found only if a function needs them */
  bool partitioned, out_of_order;
};

static bool needs_peers(const struct function *function) {
  if (function->frame == FRAME_BOUNDED)
    return function->bounds.unit != UNIT_ROWS || function->bounds.exclusion >= EXCLUDE_GROUP;
  return function->frame == FRAME_PEERS ||
         (function->kind >= FUNCTION_RANK && function->kind <= FUNCTION_CUME_DIST);
}

static struct frames edges_of(const struct window *window) {
  return (struct frames){window->rows->count, window->partitions, .peers = window->peers};
}

/* A function's second argument, or ntile's only one, for a kernel to check. */
static bool read_numbers(struct execution *execution, const struct window *window,
                         const struct expr *expr, struct vector *numbers) {
  struct array array;
  return evaluate_expr(execution, window->rows, expr, TRANSFORM_OPERAND, &array) &&
         array_summarize(execution, &array, 0) && array_vector(execution, &array, numbers);
}

static bool share(struct execution *execution, const struct function *function,
                  const struct window *window, struct array *result) {
  struct frames edges = edges_of(window);
  struct output out;
  return array_allocate(execution, edges.count, HAS_REAL, false, result, &out) &&
         frames_share(&execution->job, &edges, function->kind == FUNCTION_CUME_DIST, out.bits);
}

static bool tile(struct execution *execution, const struct function *function,
                 const struct window *window, struct array *result) {
  struct frames edges = edges_of(window);
  struct vector tiles;
  struct output out;
  bool valid;
  return read_numbers(execution, window, function->argument, &tiles) &&
         array_allocate(execution, edges.count, HAS_INTEGER, false, result, &out) &&
         frames_tile(&execution->job, &edges, &tiles, out.bits, &valid) &&
         (valid || status_fail(execution->status, STATUS_ERROR,
                               "argument of ntile must be a positive integer"));
}

static bool rank(struct execution *execution, const struct function *function,
                 const struct window *window, struct array *result) {
  enum rank_function kind = function->kind == FUNCTION_ROW_NUMBER ? RANK_ROW_NUMBER
                            : function->kind == FUNCTION_RANK     ? RANK_RANK
                                                                  : RANK_DENSE_RANK;
  struct output out;
  if (!array_allocate(execution, window->rows->count, HAS_INTEGER, false, result, &out))
    return false;
  array_bound_integers(result, 1, window->rows->count);
  return execution->kernels->rank(&execution->job, kind, &window->partitions, &window->peers,
                                  window->rows->count, out.bits);
}

static bool find_shifted(struct execution *execution, const struct function *function,
                         const struct window *window, uint32_t *items) {
  struct frames edges = edges_of(window);
  struct vector offsets;
  if (!function->other)
    return execution->kernels->shift(&execution->job, &window->partitions, function->offset,
                                     edges.count, items);
  return read_numbers(execution, window, function->other, &offsets) &&
         frames_shift(&execution->job, &edges, &offsets, function->offset < 0, items);
}

/* Ranked, so that comparing a string with its neighbour stays in the kernels. */
static bool shift(struct execution *execution, const struct function *function,
                  const struct window *window, struct array *result) {
  uint32_t count = window->rows->count, *items = execution_allocate_rows(execution, count);
  return items &&
         evaluate_expr(execution, window->rows, function->argument,
                       transform_rank(COLLATION_BINARY), result) &&
         find_shifted(execution, function, window, items) &&
         array_gather(execution, result, items, count);
}

static bool subtract_strings(struct execution *execution, const struct function *function,
                             const struct window *window, struct array *result) {
  struct array sides[2];
  struct function neighbour = {FUNCTION_SHIFT, .argument = function->argument,
                               .offset = function->offset};
  return evaluate_expr(execution, window->rows, function->other, TRANSFORM_NONE,
                       &sides[function->swapped]) &&
         shift(execution, &neighbour, window, &sides[!function->swapped]) &&
         evaluate_on_strings(execution, OP_SUBTRACT, sides, result);
}

static bool difference(struct execution *execution, const struct function *function,
                       const struct window *window, struct array *result) {
  struct array left, right;
  if (!evaluate_expr(execution, window->rows, function->other, TRANSFORM_OPERAND, &left))
    return false;
  right = left;
  if (function->argument != function->other &&
      !evaluate_expr(execution, window->rows, function->argument, TRANSFORM_OPERAND, &right))
    return false;
  if ((left.lost_sign && right.tags & HAS_REAL) || (right.lost_sign && left.tags & HAS_REAL))
    return subtract_strings(execution, function, window, result);
  struct difference_request request = {.offset = function->offset,
                                       .swapped = function->swapped,
                                       .partitions =
                                           window->partitioned ? &window->partitions : NULL};
  unsigned tags = HAS_NULL | HAS_REAL | (left.tags & right.tags & HAS_INTEGER) |
                  ((left.tags | right.tags) & HAS_ERROR);
  struct output out;
  return array_vector(execution, &left, &request.left) &&
         array_vector(execution, &right, &request.right) &&
         array_allocate(execution, window->rows->count, tags, true, result, &out) &&
         execution->kernels->adjacent_difference(&execution->job, &request, window->rows->count,
                                                 out);
}

static bool aggregate_partitions(struct execution *execution, const struct function *function,
                                 const struct window *window, struct array *result) {
  const struct segments *partitions = &window->partitions;
  uint32_t count = window->rows->count;
  struct groups groups = {.form = GROUPS_SORTED,
                          .count = partitions->count,
                          .first_items = partitions->starts,
                          .segments = *partitions};
  struct keys keys = {window->rows, .count = partitions->count != 1};
  struct array *ids = &keys.items[0].array;
  if (function->kind > FUNCTION_MAX && keys.count) {
    if (!array_of_row_numbers(execution, partitions->ids, false, count, 0, ids))
      return false;
    array_bound_integers(ids, 0, partitions->count);
  }
  struct aggregation over = {window->rows, &groups, &keys, .out_of_order = window->out_of_order};
  return aggregate_rows(execution, function, &over, result) &&
         array_take(execution, result, partitions->ids, count);
}

static bool aggregate_along(struct execution *execution, const struct function *function,
                            const struct window *window, struct array *result) {
  const struct segments *partitions = &window->partitions;
  uint32_t count = window->rows->count;
  uint32_t preceding =
      function->frame == FRAME_SLIDING ? (uint32_t)function->offset : UNBOUNDED_PRECEDING;
  struct aggregation over = {window->rows, .partitions = partitions, .preceding = preceding,
                             .out_of_order = window->out_of_order};
  if (!aggregate_rows(execution, function, &over, result))
    return false;
  if (function->frame != FRAME_PEERS)
    return true;
  uint32_t *last_peers = execution_allocate_rows(execution, count);
  return last_peers &&
         execution->kernels->segment_ends(&execution->job, &window->peers, count, last_peers) &&
         array_take(execution, result, last_peers, count);
}

static bool compute(struct execution *execution, const struct node *node,
                    const struct function *function, const struct window *window,
                    struct array *result) {
  struct frames edges = edges_of(window);
  if (function->frame == FRAME_BOUNDED)
    return window_frame_compute(execution, node, function, window->rows, &edges, result);
  switch (function->kind) {
  case FUNCTION_ROW_NUMBER:
  case FUNCTION_RANK:
  case FUNCTION_DENSE_RANK:
    return rank(execution, function, window, result);
  case FUNCTION_PERCENT_RANK:
  case FUNCTION_CUME_DIST:
    return share(execution, function, window, result);
  case FUNCTION_NTILE:
    return tile(execution, function, window, result);
  case FUNCTION_SHIFT:
    return shift(execution, function, window, result);
  case FUNCTION_DIFFERENCE:
    return difference(execution, function, window, result);
  default:
    return (function->frame == FRAME_PARTITION ? aggregate_partitions : aggregate_along)(
        execution, function, window, result);
  }
}

/* Sorts the rows, and finds the edges that the functions need. */
static bool arrange(struct execution *execution, const struct node *node,
                    const struct relation *input, struct window *window, struct relation *out) {
  bool partitions = false, peers = false;
  window->partitioned = node->partition_count > 0;
  for (int i = 0; i < node->function_count; i++) {
    const struct function *function = &node->functions[i];
    if (column_is_used(execution, node, function->position)) {
      partitions = partitions || window->partitioned || function->kind != FUNCTION_DIFFERENCE;
      peers = peers || needs_peers(function);
    }
  }

  const struct sort_key *order_keys = node->keys + node->partition_count;
  int order_count = node->key_count - node->partition_count;
  int deciding = keys_that_matter(execution, input, order_keys, order_count);
  struct keys partition_keys, all_keys;
  keys_begin(&partition_keys, input);
  if (!keys_add(execution, &partition_keys, node->keys, node->partition_count))
    return false;
  all_keys = partition_keys;
  const uint32_t *order = NULL;
  int peer_count = order_count - node->tie_count, sorted = MINIMUM(deciding, peer_count);
  if (!keys_add(execution, &all_keys, order_keys, sorted))
    return false;
  struct keys peer_keys = all_keys;
  if (!keys_add(execution, &all_keys, order_keys + sorted, deciding - sorted) ||
      (all_keys.count && !(order = keys_order(execution, &all_keys, 0, input->count))) ||
      (partitions && !keys_split(execution, &partition_keys, order, &window->partitions)) ||
      (peers && !(keys_add(execution, &peer_keys, order_keys + sorted, peer_count - sorted) &&
                  keys_split(execution, &peer_keys, order, &window->peers))))
    return false;
  if (partitions && window->partitioned &&
      !ties_check_keys(execution, node, &partition_keys, window->partitions.count))
    return false;
  if (node_checks(node, CHECK_ORDER)) {
    struct segments runs;
    if (!keys_add(execution, &all_keys, order_keys + deciding, order_count - deciding) ||
        !keys_split(execution, &all_keys, order, &runs) ||
        (runs.count < input->count &&
         !ties_decide(execution, node->refusal ? node->refusal : "a window function's value")))
      return false;
  }
  window->rows = out;
  return relation_select(execution, input, order, input->count, false, out);
}

bool operator_window(struct execution *execution, const struct node *node,
                     const struct relation *inputs, struct relation *out) {
  struct window window = {.out_of_order = node_checks(node, CHECK_VALUES)};
  if (!arrange(execution, node, inputs, &window, out))
    return false;
  struct column_set *results = relation_add_columns(execution, out, node->id, node->column_count);
  size_t floor = execution->job.block_count;
  for (int i = 0; results && i < node->function_count; i++) {
    const struct function *function = &node->functions[i];
    struct array result;
    if (!column_is_used(execution, node, function->position))
      continue;
    if (!compute(execution, node, function, &window, &result))
      return false;
    column_set_put(execution, results, function->position, &result);
    execution_collect(execution, floor);
  }
  return results;
}
