#include "ext/execute/aggregate/running_total.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "ext/execute/relation/ties.h"

/* With any EXCLUDE clause, SQLite adds each frame up afresh. */
static bool slides(const struct function *function) {
  return function->frame == FRAME_SLIDING ||
         (function->frame == FRAME_BOUNDED && function->bounds.start != BOUND_UNBOUNDED &&
          function->bounds.exclusion == EXCLUDE_UNSAID);
}

bool running_total_may_overflow(const struct array *addends) {
  return addends->summary.tags & HAS_REAL &&
         addends->summary.highest_bit + bit_width(addends->count) >= DBL_MAX_EXP;
}

static bool may_be_infinite(const struct summary *summary) {
  return summary->tags & HAS_REAL && (isinf(real_from_ordinal(summary->low[TAG_REAL])) ||
                                      isinf(real_from_ordinal(summary->high[TAG_REAL])));
}

/* For each row, how many REALs its partition has had so far. `part` is scratch. */
static bool count_reals(struct execution *execution, const struct segments *partitions,
                        const struct array *addends, struct subprogram *part,
                        struct array *counts) {
  struct array is_real;
  struct output out;
  subprogram_is_real(part, addends);
  if (!subprogram_evaluate(execution, part, &is_real) ||
      !array_allocate(execution, addends->count, HAS_INTEGER, true, counts, &out))
    return false;
  array_bound_integers(&is_real, 0, 1);
  struct sum_request request = {SUM_SUM, &is_real.vector, &is_real.summary};
  return execution->kernels->running_sum(&execution->job, partitions, &request, UNBOUNDED_PRECEDING,
                                         addends->count, out);
}

static bool type_may_linger(const struct function *function, const struct array *addends) {
  return function->has_running_total && function->kind == FUNCTION_SUM && slides(function) &&
         (addends->tags & HAS_NUMBER) == HAS_NUMBER;
}

/* A frame that ends after the partition's first REAL holds either that, or only later values. */
bool running_total_keep_type(struct execution *execution, const struct function *function,
                             const struct aggregation *over, struct array *addends) {
  if (!type_may_linger(function, addends))
    return true;
  struct array counts;
  struct subprogram *parts = subprogram_allocate(execution, 3), *real = parts ? parts + 2 : NULL;
  bool ok = parts && count_reals(execution, aggregation_partitions(over), addends, parts, &counts);
  if (ok) {
    subprogram_input(parts, addends);
    subprogram_input(parts + 1, &counts);
    subprogram_input(real, addends);
    ok = subprogram_apply(execution, OP_TO_REAL, &real, 1) &&
         subprogram_apply(execution, OP_CHOOSE, (struct subprogram *[]){parts, parts + 1, real},
                          3) &&
         subprogram_evaluate(execution, parts, addends) && array_summarize(execution, addends, 0);
  }
  free(parts);
  return ok;
}

bool running_total_rounds_integers(const struct function *function, const struct array *addends) {
  const int64_t most = (int64_t)1 << DBL_MANT_DIG;
  const struct summary *summary = &addends->summary;
  return type_may_linger(function, addends) && summary->tags & HAS_INTEGER &&
         (summary->low[TAG_INTEGER] < value_ordinal(value_integer(-most)) ||
          summary->high[TAG_INTEGER] > value_ordinal(value_integer(most)));
}

bool running_total_keep_digits(struct execution *execution, const struct array *totals,
                               struct array *result) {
  struct subprogram *parts = subprogram_allocate(execution, 3);
  if (!parts)
    return false;
  subprogram_input(parts, result);
  subprogram_is_real(parts + 1, result);
  subprogram_input(parts + 2, totals);
  bool ok = subprogram_apply(execution, OP_CHOOSE,
                             (struct subprogram *[]){parts, parts + 1, parts + 2}, 3) &&
            subprogram_evaluate(execution, parts, result);
  free(parts);
  return ok;
}

/* The rest goes through the rows on the host, as SQLite would. */
struct replay {
  struct execution *execution;
  const struct function *function;
  const struct aggregation *over;
  struct vector addends;
  struct output results;
  const uint32_t *firsts, *ends; /* of each row's frame, if `over` has frames */
};

/* In these two versions, the correction for rounding makes NaN of any infinity. */
static bool loses_infinities(const struct execution *execution) {
  int version = execution->query->dialect.version;
  return version == 3043000 || version == 3043001;
}

static double addend_at(const struct replay *replay, uint32_t item) {
  return value_as_real(vector_at(&replay->addends, item));
}

static void keep_unless_finite(struct replay *replay, uint32_t result, double total) {
  if (!isfinite(total))
    output_set(replay->results, result,
               loses_infinities(replay->execution) ? value_null() : value_real(total));
}

struct total {
  double sum;
  bool has_just_overflown; /* with the last value that was added */
};

static void total_add(struct total *total, const struct replay *replay, uint32_t item) {
  if (vector_at(&replay->addends, item).tag == TAG_NULL)
    return;
  double addend = addend_at(replay, item);
  total->has_just_overflown =
      isfinite(total->sum) && isfinite(addend) && isinf(total->sum + addend);
  total->sum += addend;
}

/* From 3.43 to 3.45.2, the correction for rounding makes NaN of a total that has just overflown. */
static void keep_total(struct replay *replay, uint32_t result, struct total total) {
  int version = replay->execution->query->dialect.version;
  bool lost = total.has_just_overflown && version >= 3043000 && version < 3045003;
  keep_unless_finite(replay, result, lost ? NAN : total.sum);
}

static bool replay_groups(struct replay *replay) {
  struct execution *execution = replay->execution;
  const struct aggregation *over = replay->over;
  const uint32_t *groups = groups_of_rows_on_host(execution, over->groups, over->rows->count);
  struct total *totals =
      groups ? job_allocate(&execution->host_job, over->groups->count, sizeof *totals) : NULL;
  if (!totals)
    return false;
  memset(totals, 0, over->groups->count * sizeof *totals);
  for (uint32_t item = 0; item < over->rows->count; item++)
    total_add(&totals[groups[item]], replay, item);
  for (uint32_t group = 0; group < over->groups->count; group++)
    keep_total(replay, group, totals[group]);
  return true;
}

static uint32_t frame_end(const struct replay *replay, uint32_t item) {
  return replay->ends ? replay->ends[item] : item + 1;
}

/* Every frame of the partition starts with it. */
static void replay_growing_frames(struct replay *replay, uint32_t start, uint32_t end) {
  struct total total = {0};
  for (uint32_t item = start, added = start; item < end; item++) {
    for (; added < frame_end(replay, item); added++)
      total_add(&total, replay, added);
    keep_total(replay, item, total);
  }
}

static bool refuse(const struct replay *replay) {
  return status_fail(
      replay->execution->status, STATUS_ERROR,
      "a window's sum nears infinity, where SQLite's depends on the order in which "
      "it adds and removes rows; write gpu_sum, gpu_total or gpu_avg, which are exact");
}

/* The finite values of some neighbouring rows, by sign. */
struct extent {
  long double positive, negative;
};

static void extent_change(struct extent *extent, double addend, int times) {
  if (isfinite(addend))
    *(addend > 0 ? &extent->positive : &extent->negative) += times * fabsl(addend);
}

/* SQLite may add a frame's new rows before it removes the last frame's old ones, or after. So no
 * part of the two frames together may overflow. */
static bool replay_moving_frames(struct replay *replay, uint32_t start, uint32_t end) {
  struct extent extent = {0, 0};
  bool spoiled = false;
  for (uint32_t item = start, added = start, removed = start; item < end; item++) {
    uint32_t first = replay->firsts ? replay->firsts[item]
                                    : item - MINIMUM(item - start, replay->over->preceding);
    for (; added < frame_end(replay, item); added++)
      extent_change(&extent, addend_at(replay, added), 1);
    if (extent.positive > DBL_MAX || extent.negative > DBL_MAX)
      return refuse(replay);
    for (; removed < first; removed++) {
      extent_change(&extent, addend_at(replay, removed), -1);
      spoiled |= slides(replay->function) && isinf(addend_at(replay, removed));
    }
    if (spoiled && replay->over->ends_before_start && replay->function->kind == FUNCTION_TOTAL)
      return refuse(replay);
    struct value exact = {replay->results.bits[item], replay->results.tags[item]};
    keep_unless_finite(replay, item, spoiled ? NAN : value_as_real(exact));
  }
  return true;
}

static bool replay_window(struct replay *replay) {
  struct execution *execution = replay->execution;
  const struct frames *frames = replay->over->frames;
  const struct frame_clause *bounds = &replay->function->bounds;
  const struct segments *partitions = aggregation_partitions(replay->over);
  size_t bytes = replay->over->rows->count * sizeof(uint32_t);
  const uint32_t *starts = execution_download(execution, partitions->starts,
                                              ((size_t)partitions->count + 1) * sizeof *starts);
  if (!starts ||
      (frames && !((replay->firsts = execution_download(execution, frames->firsts, bytes)) &&
                   (replay->ends = execution_download(execution, frames->ends, bytes)))))
    return false;
  bool grows =
      !slides(replay->function) &&
      (!frames || (bounds->start == BOUND_UNBOUNDED && bounds->exclusion < EXCLUDE_CURRENT_ROW));
  for (uint32_t i = 0; i < partitions->count; i++)
    if (grows)
      replay_growing_frames(replay, starts[i], starts[i + 1]);
    else if (!replay_moving_frames(replay, starts[i], starts[i + 1]))
      return false;
  return true;
}

static bool replay_and_replace(struct replay *replay, const struct array *addends,
                               struct array *result) {
  struct execution *execution = replay->execution;
  struct job *job = &execution->job, *host_job = &execution->host_job;
  uint32_t count = result->count;
  struct vector exact;
  struct output out;
  return (replay->results.bits = job_allocate(host_job, count, sizeof(uint64_t))) &&
         (replay->results.tags = job_allocate(host_job, count, 1)) &&
         array_to_host(execution, addends, &replay->addends) &&
         array_to_host(execution, result, &exact) &&
         execution->engine->cpu->kernels->gather(host_job, &exact, count, replay->results) &&
         (replay->over->groups ? replay_groups(replay) : replay_window(replay)) &&
         array_allocate(execution, count, result->tags | HAS_REAL | HAS_NULL, true, result, &out) &&
         execution->kernels->upload(job, out.bits, replay->results.bits,
                                    count * sizeof *out.bits) &&
         execution->kernels->upload(job, out.tags, replay->results.tags, count);
}

bool running_total_keep_infinities(struct execution *execution, const struct function *function,
                                   const struct aggregation *over, const struct array *addends,
                                   struct array *result) {
  if (!function->has_running_total || !addends->count)
    return true;
  bool overflows = running_total_may_overflow(addends);
  if (overflows && over->out_of_order)
    return ties_decide(execution, "whether a sum overflows");
  if (!overflows &&
      !(may_be_infinite(&addends->summary) && (slides(function) || loses_infinities(execution))))
    return true;
  size_t mark = execution->host_job.block_count;
  job_note(&execution->job, "running totals");
  bool ok =
      replay_and_replace(&(struct replay){execution, function, .over = over}, addends, result);
  execution_rewind_host(execution, mark);
  return ok;
}
