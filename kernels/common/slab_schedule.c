#include "kernels/common/slab_schedule.h"

struct schedule {
  const struct sort_policy *policy;
  uint32_t slabs;
  uint32_t ready_slabs; /* those that need no pad launch */
  uint32_t block;       /* slabs */
  unsigned unjoined;    /* side streams with steps that the first stream has not awaited */
  slab_step_runner *run;
  void *context;
};

/* Launches one step, so that those after it on the same stream have nothing more to await. */
static bool issue(struct schedule *schedule, struct slab_step *step, enum slab_stage stage) {
  step->stage = stage;
  bool succeeded = schedule->run(schedule->context, step);
  schedule->unjoined &= ~step->awaited;
  if (step->stream != SLAB_STREAM_FULL)
    schedule->unjoined |= 1U << step->stream;
  step->awaited = 0;
  return succeeded;
}

/* Sorts the spans of the step's slabs, whose halves are sorted if they exceed a block. */
static bool sort_spans(struct schedule *schedule, struct slab_step step) {
  if (step.first == step.end)
    return true;
  if (step.span <= schedule->block) {
    step.span = MINIMUM(step.span, 1U << bit_width(step.end - step.first - 1));
    step.pads = schedule->policy->fused_ends;
    return issue(schedule, &step, SLAB_BLOCK_SORT);
  }
  for (enum slab_stage stage = SLAB_FLIP_MERGE; step.span > schedule->block;
       stage = SLAB_HALF_MERGE) {
    step.levels = MINIMUM(bit_width(step.span / schedule->block) - 1, SLAB_MERGE_LEVELS);
    if (!issue(schedule, &step, stage))
      return false;
    step.span >>= step.levels;
  }
  return issue(schedule, &step, SLAB_BLOCK_CLEAN);
}

/* A round before the last. Its fractional span has work only if it reaches into its upper half.
 * That span takes in slabs from the first stream, but gives none back until the last round. */
static bool sort_round(struct schedule *schedule, uint32_t span) {
  uint32_t full_end = schedule->ready_slabs / span * span;
  bool fraction_sorted = span > schedule->block && schedule->slabs - full_end <= span / 2;
  uint32_t end = fraction_sorted ? full_end : schedule->slabs;
  if (schedule->policy->streams == 1)
    return sort_spans(schedule, (struct slab_step){.end = end, .span = span});

  unsigned padding = schedule->unjoined & 1U << SLAB_STREAM_PAD;
  struct slab_step fractional = {.stream = SLAB_STREAM_FRACTIONAL,
                                 .awaited = padding ? padding : 1U << SLAB_STREAM_FULL,
                                 .first = full_end,
                                 .end = end,
                                 .span = span};
  return sort_spans(schedule, fractional) &&
         sort_spans(schedule, (struct slab_step){.end = full_end, .span = span});
}

static bool pad(struct schedule *schedule) {
  struct slab_step step = {.first = schedule->ready_slabs, .end = schedule->slabs, .span = 1};
  if (schedule->policy->streams > 1) {
    step.stream = SLAB_STREAM_PAD;
    step.awaited = 1U << SLAB_STREAM_FULL;
  }
  return step.first == step.end || issue(schedule, &step, SLAB_PAD);
}

bool slab_schedule(uint32_t count, const struct sort_policy *policy, slab_step_runner *run,
                   void *context) {
  uint32_t slabs = (uint32_t)divide_up(count, SLAB_WORDS);
  struct schedule schedule = {.policy = policy,
                              .slabs = slabs,
                              .ready_slabs = policy->fused_ends ? slabs : count / SLAB_WORDS,
                              .block = (uint32_t)policy->threads_per_block * SLAB_ROWS / SLAB_WORDS,
                              .run = run,
                              .context = context};
  if (count == 0)
    return true;
  if (!pad(&schedule))
    return false;
  uint32_t span = schedule.block;
  for (; span < slabs; span *= 2)
    if (!sort_round(&schedule, span))
      return false;

  struct slab_step last = {
      .awaited = schedule.unjoined, .end = slabs, .span = span, .transposes = policy->fused_ends};
  struct slab_step transpose = {.end = slabs, .span = 1};
  return sort_spans(&schedule, last) &&
         (policy->fused_ends || issue(&schedule, &transpose, SLAB_TRANSPOSE));
}
