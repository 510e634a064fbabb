#include "ext/execute/join/match.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "ext/column/builder.h"
#include "ext/execute/expression/predicate.h"
#include "ext/execute/expression/subprogram.h"
#include "ext/execute/join/join_keys.h"
#include "ext/execute/relation/row_error.h"

enum {
  /* A lot is the pairs that are tested at once. The kernel starts afresh for each lot, so a lot is
   * also several times the rows of the two sides, if memory allows. */
  LEAST_LOT = 1 << 22,
  LOT_PER_ROW = 4,
  ROUND_GROWTH = 4,
  /* A lot's lists, and what testing them takes. */
  BYTES_PER_TESTED_PAIR = 64
};

/* More than any thread or card makes and reads. */
static const double CPU_PAIRS_PER_MS = 3e5, GPU_PAIRS_PER_MS = 1e8;

/* Too large for a small stack. */
struct matcher {
  struct execution *execution;
  const struct relation *relations[2];
  struct join_terms terms;
  struct join_side sides[2];
  enum side probing;    /* the kernel's left */
  uint64_t most_tested; /* each_lot gives up at once if there are more pairs */
  bool gave_up;
  struct join_call call;
};

static uint64_t usual_pairs(const struct matcher *matcher) {
  return LOT_PER_ROW *
         ((uint64_t)matcher->sides[SIDE_LEFT].rows.count + matcher->sides[SIDE_RIGHT].rows.count);
}

/* Pairs are counted before they are made, so a run with a time limit can give up at once. */
static double affordable_pairs(const struct execution *execution) {
  const struct control *control = execution->control;
  double rate =
      execution->job.backend->on_host ? CPU_PAIRS_PER_MS * control->threads : GPU_PAIRS_PER_MS;
  return control->time_left_ms ? MAXIMUM(control->time_left_ms * rate, LEAST_LOT) : INFINITY;
}

static bool call_kernel(struct matcher *matcher, enum match_kind kind, uint64_t first,
                        uint64_t wanted, bool all_or_none, struct join_pairs *pairs) {
  struct execution *execution = matcher->execution;
  struct join_request *request = &matcher->call.request;
  request->kind = kind;
  request->first = first;
  request->wanted = (uint32_t)MINIMUM(wanted, COLUMN_ROW_LIMIT);
  request->all_or_none = all_or_none;
  double most = affordable_pairs(execution);
  request->wanted = (uint32_t)MINIMUM(request->wanted, most);
  return control_continue(execution->control) &&
         execution->kernels->join(&execution->job, request, pairs) &&
         (!wanted || pairs->total > matcher->most_tested ||
          (double)(pairs->total - first) <= most || control_run_out_of_time(execution->control));
}

static void release_sides(struct matcher *matcher) {
  relation_release(matcher->execution, &matcher->sides[SIDE_LEFT].rows);
  relation_release(matcher->execution, &matcher->sides[SIDE_RIGHT].rows);
}

/* The larger side probes, unless the kernel can give the answer itself with the left. */
static bool prepare(struct matcher *matcher, bool ranged, bool prefers_left) {
  const struct join_terms *terms = &matcher->terms;
  const struct join_side *sides = matcher->sides;
  release_sides(matcher);
  if (!join_sides_prepare(matcher->execution, matcher->relations, terms, ranged, matcher->sides))
    return false;
  bool stays = (prefers_left && terms->other_count == 0) ||
               sides[SIDE_LEFT].rows.count >= sides[SIDE_RIGHT].rows.count;
  matcher->probing = ranged ? !terms->bounded : stays ? SIDE_LEFT : SIDE_RIGHT;
  return join_call_prepare(matcher->execution, terms, ranged, sides, matcher->probing,
                           &matcher->call);
}

/* A range costs a sort, which is wasted if the equalities alone leave few pairs. */
static bool choose_keys(struct matcher *matcher, bool prefers_left) {
  struct join_terms *terms = &matcher->terms;
  if (join_terms_have_range(terms) && terms->equality_count) {
    struct join_pairs counted;
    if (!prepare(matcher, false, false) || !call_kernel(matcher, MATCH_PAIRS, 0, 0, true, &counted))
      return false;
    if (counted.total <= usual_pairs(matcher)) {
      join_terms_drop_range(terms);
      return true;
    }
  }
  return prepare(matcher, join_terms_have_range(terms), prefers_left);
}

static bool has_sound_equality(const struct join_terms *terms) {
  for (int i = 0; i < terms->equality_count; i++)
    if (!terms->equalities[i].condition->may_fail)
      return true;
  return false;
}

/* A key has failed on some row. SQLite might not have reached it, so the key is now tested only on
 * the pairs that the other conditions leave, unless that could be every pair. */
static bool do_without_failing_keys(struct matcher *matcher, const struct match_request *request,
                                    bool prefers_left) {
  struct execution *execution = matcher->execution;
  bool few_pairs = (uint64_t)request->left->count * request->right->count <= LEAST_LOT;
  memset(matcher->sides, 0, sizeof matcher->sides);
  return (few_pairs || has_sound_equality(&matcher->terms)) &&
         row_error_retract(execution->status) &&
         join_terms_sort(execution, matcher->relations, request->conditions,
                         request->condition_count, true, &matcher->terms) &&
         prepare(matcher, false, prefers_left);
}

static struct matcher *matcher_open(struct execution *execution,
                                    const struct match_request *request, bool prefers_left) {
  struct matcher *matcher = calloc(1, sizeof *matcher);
  if (!matcher) {
    status_no_memory(execution->status);
    return NULL;
  }
  matcher->execution = execution;
  matcher->most_tested = UINT64_MAX;
  matcher->relations[SIDE_LEFT] = request->left;
  matcher->relations[SIDE_RIGHT] = request->right;
  if (join_terms_sort(execution, matcher->relations, request->conditions, request->condition_count,
                      false, &matcher->terms) &&
      (choose_keys(matcher, prefers_left) ||
       do_without_failing_keys(matcher, request, prefers_left)))
    return matcher;
  free(matcher);
  return NULL;
}

static bool matcher_close(struct matcher *matcher, bool ok) {
  if (ok)
    release_sides(matcher);
  free(matcher);
  return ok;
}

/* Whether the kernel's left items are the left rows, and its pairs need no test. */
static bool is_direct(const struct matcher *matcher) {
  return matcher->probing == SIDE_LEFT && !matcher->sides[SIDE_LEFT].items &&
         matcher->terms.other_count == 0;
}

static size_t most_pairs(const struct execution *execution) {
  return MINIMUM(execution->job.backend->limit / (2 * sizeof(uint32_t)), COLUMN_ROW_LIMIT);
}

static bool check_size(struct execution *execution, uint64_t rows, bool exact) {
  const struct limit_source *source = execution->job.backend->limit_source;
  if (rows > COLUMN_ROW_LIMIT)
    return status_fail(execution->status, STATUS_ERROR,
                       "a join gives %s%" PRIu64 " rows, and at most %u can be numbered; check its "
                       "conditions, or filter or group its tables first",
                       exact ? "" : "over ", rows, COLUMN_ROW_LIMIT);
  return rows <= most_pairs(execution) ||
         status_fail(execution->status, STATUS_LIMIT,
                     "a join gives %s%" PRIu64 " rows, which is too many for %s; check its "
                     "conditions, or %s",
                     exact ? "" : "over ", rows, source->name, source->remedy);
}

/* From the kernel's items to the two relations' rows. */
static bool to_rows(const struct matcher *matcher, const struct join_pairs *found,
                    struct row_pairs *pairs) {
  bool swapped = matcher->probing == SIDE_RIGHT;
  *pairs = (struct row_pairs){found->count, .right_gaps = found->gaps};
  return rows_compose(matcher->execution, matcher->sides[SIDE_LEFT].items,
                      swapped ? found->right : found->left, found->count, &pairs->left) &&
         rows_compose(matcher->execution, matcher->sides[SIDE_RIGHT].items,
                      swapped ? found->left : found->right, found->count, &pairs->right);
}

static bool all_at_once(struct matcher *matcher, enum match_kind kind, struct row_pairs *pairs) {
  struct join_pairs found;
  return call_kernel(matcher, kind, 0, most_pairs(matcher->execution), true, &found) &&
         check_size(matcher->execution, found.total, true) && to_rows(matcher, &found, pairs);
}

static bool test_pairs(struct matcher *matcher, struct row_pairs *pairs) {
  struct execution *execution = matcher->execution;
  struct relation joined;
  uint32_t *items;
  if (!relation_join(execution, matcher->relations[SIDE_LEFT], matcher->relations[SIDE_RIGHT],
                     pairs, &joined) ||
      !predicate_find_rows(execution, &joined, matcher->terms.others, matcher->terms.other_count,
                           &items, &pairs->count))
    return false;
  relation_release(execution, &joined);
  return rows_compose(execution, pairs->left, items, pairs->count, &pairs->left) &&
         rows_compose(execution, pairs->right, items, pairs->count, &pairs->right);
}

/* Hands each lot's matches to `take`, which retains any list that it keeps. */
typedef bool lot_taker(struct execution *execution, const struct row_pairs *pairs, void *context);

static bool each_lot(struct matcher *matcher, lot_taker *take, void *context) {
  struct execution *execution = matcher->execution;
  uint64_t affordable = execution->job.backend->limit / BYTES_PER_TESTED_PAIR + 1;
  uint64_t lot = MINIMUM(MAXIMUM(usual_pairs(matcher), LEAST_LOT), affordable), first = 0;
  size_t floor = execution->job.block_count, held = execution->held_count;
  struct join_pairs found;
  do {
    struct row_pairs pairs;
    struct arena mark = execution->arena;
    if (!call_kernel(matcher, MATCH_PAIRS, first, lot, false, &found))
      return false;
    matcher->gave_up = found.total > matcher->most_tested;
    if (!matcher->gave_up && !(to_rows(matcher, &found, &pairs) && test_pairs(matcher, &pairs) &&
                               take(execution, &pairs, context)))
      return false;
    arena_rewind(&execution->arena, mark);
    execution_release_nameless(execution, held);
    execution_collect(execution, floor);
  } while (!matcher->gave_up && (first += found.count) < found.total);
  return true;
}

struct collection {
  struct row_pairs pairs; /* retained */
  size_t capacity;
};

/* NULL lists 0, 1, 2... */
static bool copy_list(struct execution *execution, uint32_t *to, const uint32_t *from,
                      uint32_t count) {
  return (from || (from = rows_range(execution, 0, count))) &&
         execution->kernels->copy(&execution->job, to, from, count * sizeof *to);
}

static void keep_lists(struct execution *execution, struct collection *all, const uint32_t *left,
                       const uint32_t *right) {
  job_drop(&execution->job, all->pairs.left);
  job_drop(&execution->job, all->pairs.right);
  job_retain(&execution->job, all->pairs.left = left);
  job_retain(&execution->job, all->pairs.right = right);
}

static bool collect(struct execution *execution, const struct row_pairs *pairs, void *context) {
  struct collection *all = context;
  uint64_t before = all->pairs.count, count = before + pairs->count;
  if (!check_size(execution, count, false))
    return false;
  if (before == 0) {
    keep_lists(execution, all, pairs->left, pairs->right);
  } else if (count > MAXIMUM(all->capacity, before)) {
    all->capacity = MINIMUM(2 * count, most_pairs(execution));
    uint32_t *left = execution_allocate_rows(execution, all->capacity);
    uint32_t *right = left ? execution_allocate_rows(execution, all->capacity) : NULL;
    if (!right || !copy_list(execution, left, all->pairs.left, all->pairs.count) ||
        !copy_list(execution, right, all->pairs.right, all->pairs.count))
      return false;
    keep_lists(execution, all, left, right);
  }
  all->pairs.count = (uint32_t)count;
  return before == 0 || pairs->count == 0 ||
         (copy_list(execution, (uint32_t *)all->pairs.left + before, pairs->left, pairs->count) &&
          copy_list(execution, (uint32_t *)all->pairs.right + before, pairs->right, pairs->count));
}

static bool find_pairs(struct matcher *matcher, struct row_pairs *pairs) {
  if (matcher->terms.other_count == 0)
    return all_at_once(matcher, MATCH_PAIRS, pairs);
  struct collection all = {0};
  if (!each_lot(matcher, collect, &all))
    return false;
  *pairs = all.pairs;
  keep_lists(matcher->execution, &all, NULL, NULL);
  return true;
}

bool match_select(struct execution *execution, const uint32_t *list, uint32_t count, bool present,
                  uint32_t **items, uint32_t *kept) {
  struct subprogram *test = subprogram_allocate(execution, 1);
  bool ok = test && subprogram_has_row(execution, test, list, count) &&
            (present || subprogram_apply(execution, OP_NOT, &test, 1)) &&
            subprogram_filter(execution, test, items, kept);
  free(test);
  return ok;
}

/* A join of the left rows' numbers with the pairs' puts the pairs in order. With
 * MATCH_PAIRS_OR_NONE it also adds the rows that have none. */
static bool order_by_left(struct matcher *matcher, enum match_kind kind, struct row_pairs *pairs) {
  struct execution *execution = matcher->execution;
  uint32_t count = matcher->relations[SIDE_LEFT]->count;
  struct join_call *call = &matcher->call;
  struct array rows, matched;
  struct summary summary = summary_empty();
  struct join_pairs found;
  summary_add(&summary, value_integer(0));
  summary_add(&summary, value_integer(count));
  if (!array_of_row_numbers(execution, NULL, false, count, 0, &rows) ||
      !array_of_row_numbers(execution, pairs->left, false, pairs->count, 0, &matched))
    return false;
  call->left.field_count = call->left.width = call->right.field_count = call->right.width = 0;
  key_layout_add(&call->left, &rows.vector, &summary, false, false);
  key_layout_add(&call->right, &matched.vector, &summary, false, false);
  call->request = (struct join_request){
      .left_count = count, .right_count = pairs->count, .left = &call->left, .right = &call->right};
  if (!call_kernel(matcher, kind, 0, most_pairs(execution), true, &found) ||
      !check_size(execution, found.total, true))
    return false;
  *pairs = (struct row_pairs){found.count, found.left, pairs->right, .right_gaps = found.gaps};
  return rows_compose(execution, pairs->right, found.right, found.count, &pairs->right);
}

/* A range gives its rows in the order of their values. */
bool match_pairs(struct execution *execution, const struct match_request *request,
                 struct row_pairs *pairs) {
  struct matcher *matcher = matcher_open(execution, request, false);
  if (!matcher)
    return false;
  bool reorder = request->keeps_left_order && join_terms_have_range(&matcher->terms) &&
                 matcher->probing == SIDE_RIGHT;
  return matcher_close(matcher, find_pairs(matcher, pairs) &&
                                    (!reorder || order_by_left(matcher, MATCH_PAIRS, pairs)));
}

/* `inner` is the pairs that match. */
static bool add_unmatched_right(struct execution *execution, uint32_t right_count,
                                const struct row_pairs *inner, struct row_pairs *pairs) {
  const struct kernels *kernels = execution->kernels;
  uint32_t *firsts = execution_allocate_rows(execution, right_count), *unmatched, count;
  const uint32_t *lefts = inner->left ? inner->left : rows_range(execution, 0, inner->count);
  if (!firsts || !lefts ||
      !kernels->first_of_pairs(&execution->job, inner->right, lefts, inner->count, false,
                               right_count, firsts) ||
      !match_select(execution, firsts, right_count, false, &unmatched, &count) ||
      !check_size(execution, (uint64_t)pairs->count + count, true))
    return false;
  uint32_t total = pairs->count + count, *left = execution_allocate_rows(execution, total);
  uint32_t *right = left ? execution_allocate_rows(execution, total) : NULL;
  if (!right || !kernels->first_of_pairs(&execution->job, NULL, lefts, 0, false, total, left) ||
      !copy_list(execution, left, pairs->left, pairs->count) ||
      !copy_list(execution, right, pairs->right, pairs->count) ||
      !copy_list(execution, right + pairs->count, unmatched, count))
    return false;
  *pairs = (struct row_pairs){total, left, right, count > 0, pairs->right_gaps};
  return true;
}

static bool find_outer(struct matcher *matcher, bool full, struct row_pairs *pairs) {
  if (!full && is_direct(matcher))
    return all_at_once(matcher, MATCH_PAIRS_OR_NONE, pairs);
  struct row_pairs inner;
  if (!find_pairs(matcher, &inner))
    return false;
  *pairs = inner;
  return order_by_left(matcher, MATCH_PAIRS_OR_NONE, pairs) &&
         (!full || add_unmatched_right(matcher->execution, matcher->relations[SIDE_RIGHT]->count,
                                       &inner, pairs));
}

bool match_outer(struct execution *execution, const struct match_request *request, bool full,
                 struct row_pairs *pairs) {
  struct matcher *matcher = matcher_open(execution, request, !full);
  return matcher && matcher_close(matcher, find_outer(matcher, full, pairs));
}

struct firsts {
  uint32_t *of_left, count;
  bool begun;
};

static bool lower_firsts(struct execution *execution, const struct row_pairs *pairs,
                         void *context) {
  struct firsts *firsts = context;
  const uint32_t *right = pairs->right ? pairs->right : rows_range(execution, 0, pairs->count);
  bool again = firsts->begun;
  firsts->begun = true;
  return right &&
         execution->kernels->first_of_pairs(&execution->job, pairs->left, right, pairs->count,
                                            again, firsts->count, firsts->of_left);
}

static bool find_firsts(struct matcher *matcher, uint32_t **of_left) {
  struct execution *execution = matcher->execution;
  struct firsts firsts = {.count = matcher->relations[SIDE_LEFT]->count};
  struct join_pairs found;
  struct row_pairs pairs;
  bool by_kernel = matcher->probing == SIDE_LEFT && matcher->terms.other_count == 0;
  if (by_kernel &&
      !(call_kernel(matcher, MATCH_FIRST, 0, 0, false, &found) && to_rows(matcher, &found, &pairs)))
    return false;
  if (by_kernel && is_direct(matcher)) {
    *of_left = (uint32_t *)pairs.right;
    return true;
  }
  return (*of_left = firsts.of_left = execution_allocate_rows(execution, firsts.count)) &&
         (by_kernel ? lower_firsts(execution, &pairs, &firsts)
                    : each_lot(matcher, lower_firsts, &firsts));
}

/* With `gave_up`, it may find nothing and set that, if there are very many pairs to test. */
static bool firsts_at_once(struct execution *execution, const struct match_request *request,
                           uint32_t **firsts, bool *gave_up) {
  struct matcher *matcher = matcher_open(execution, request, true);
  if (!matcher)
    return false;
  if (gave_up)
    matcher->most_tested = ROUND_GROWTH * usual_pairs(matcher);
  bool ok = find_firsts(matcher, firsts);
  if (gave_up)
    *gave_up = matcher->gave_up;
  return matcher_close(matcher, ok);
}

/* Tries a few right rows, and then ever more of them for just the left rows that still have no
 * match. So, as in SQLite, a search that soon succeeds costs little. */
static bool firsts_in_rounds(struct execution *execution, const struct match_request *request,
                             uint32_t *firsts) {
  uint32_t *unmatched = NULL, left_count = request->left->count, count = left_count;
  for (uint64_t first = 0, size = ROUND_GROWTH; count && first < request->right->count;
       first += size, size *= ROUND_GROWTH) {
    uint32_t tried = (uint32_t)MINIMUM(size, request->right->count - first), *found;
    const uint32_t *rows = rows_range(execution, (uint32_t)first, tried), *matches;
    struct relation left, right;
    struct match_request round = {&left, &right, request->conditions, request->condition_count,
                                  false};
    if (!rows || !relation_select(execution, request->left, unmatched, count, true, &left) ||
        !relation_select(execution, request->right, rows, tried, true, &right) ||
        !firsts_at_once(execution, &round, &found, NULL) ||
        !rows_compose(execution, rows, found, count, &matches) ||
        !execution->kernels->first_of_pairs(&execution->job, unmatched, matches, count, first > 0,
                                            left_count, firsts) ||
        !match_select(execution, firsts, left_count, false, &unmatched, &count))
      return false;
    relation_release(execution, &left);
    relation_release(execution, &right);
  }
  return true;
}

bool match_first(struct execution *execution, const struct match_request *request,
                 uint32_t **firsts) {
  bool gave_up;
  return firsts_at_once(execution, request, firsts, &gave_up) &&
         (!gave_up || firsts_in_rounds(execution, request, *firsts));
}
