#include "kernels/common/frame_steps.h"

static bool run(struct job *job, struct frame_pass *pass, enum frame_step_kind step, size_t count) {
  pass->step = step;
  return job->backend->kernels->step_frames(job, pass, (uint32_t)count);
}

/* A step for each item, which may find its argument invalid. */
static bool run_checked(struct job *job, struct frame_pass *pass, enum frame_step_kind step,
                        bool *valid) {
  const struct kernels *kernels = job->backend->kernels;
  uint64_t invalid = 0;
  bool ok = (pass->invalid = job_allocate(job, 1, sizeof invalid)) &&
            kernels->clear(job, pass->invalid, sizeof invalid) &&
            run(job, pass, step, pass->frames.count) &&
            kernels->download(job, &invalid, pass->invalid, sizeof invalid);
  job_release(job, pass->invalid);
  *valid = !invalid;
  return ok;
}

bool frames_find(struct job *job, const struct frame_request *request, struct frames *frames) {
  struct frame_pass pass = {.frames = *frames, .request = *request};
  if (!(pass.items = job_allocate(job, frames->count, 2 * sizeof *pass.items)))
    return false;
  frames->firsts = pass.items;
  frames->ends = pass.ends = pass.items + frames->count;
  job_note(job, "frames");
  return run(job, &pass, FRAME_bound_frame, frames->count);
}

/* Replaces each of `count` sums by the total of those before it. It changes the pass's `sums`. */
static bool scan(struct job *job, struct frame_pass *pass, struct partial_sum *sums,
                 uint32_t count) {
  uint32_t blocks = (uint32_t)divide_up(count, FRAME_BLOCK);
  struct partial_sum *block_sums = job_allocate(job, blocks, sizeof *block_sums);
  pass->sums = sums;
  pass->block_sums = block_sums;
  pass->sum_count = count;
  if (!block_sums || !run(job, pass, FRAME_scan_sums, blocks) ||
      (blocks > 1 && !scan(job, pass, block_sums, blocks)))
    return false;
  pass->sums = sums;
  pass->block_sums = block_sums;
  bool ok = blocks == 1 || run(job, pass, FRAME_add_block_sum, count);
  job_release(job, block_sums);
  return ok;
}

static bool run_sum(struct job *job, const struct sum_pass *sum, const void *context) {
  const struct frames *frames = context;
  struct frame_pass pass = {.frames = *frames, .sum = *sum, .sum_count = frames->count + 1};
  uint32_t blocks = (uint32_t)divide_up(pass.sum_count, FRAME_BLOCK);
  struct partial_sum *sums = job_allocate(job, (size_t)pass.sum_count + blocks, sizeof *sums);
  if (!sums)
    return false;
  struct partial_sum *block_sums = sums + pass.sum_count;
  pass.sums = sums;
  pass.block_sums = block_sums;
  if (!run(job, &pass, FRAME_scan_terms, blocks) || !scan(job, &pass, block_sums, blocks))
    return false;
  pass.sums = sums;
  pass.block_sums = block_sums;
  return run(job, &pass, FRAME_sum_frame, frames->count);
}

bool frames_sum(struct job *job, const struct frames *frames, const struct sum_request *request,
                struct output out) {
  job_note(job, "prefix sums");
  return sum_passes_run(job, request, frames->count, out, frames->count, run_sum, frames);
}

bool frames_extreme(struct job *job, const struct frames *frames, const struct vector *values,
                    bool greatest, bool latest, uint32_t *items) {
  uint32_t blocks = (uint32_t)divide_up(frames->count, FRAME_BLOCK);
  int levels = bit_width(blocks);
  struct frame_pass pass = {.frames = *frames,
                            .values = *values,
                            .items = items,
                            .greatest = greatest,
                            .latest = latest,
                            .block_count = blocks};
  job_note(job, "range extremes");
  if (!(pass.masks = job_allocate(job, frames->count + (size_t)blocks * levels, sizeof(uint32_t))))
    return false;
  pass.spans = pass.masks + frames->count;
  bool ok = run(job, &pass, FRAME_mask_block, blocks);
  for (pass.level = 1; ok && pass.level < levels; pass.level++)
    ok = run(job, &pass, FRAME_double_spans, blocks + 1 - (1U << pass.level));
  ok = ok && run(job, &pass, FRAME_find_extreme, frames->count);
  job_release(job, pass.masks);
  return ok;
}

static bool build_wavelet_matrix(struct job *job, struct frame_pass *pass) {
  uint32_t count = pass->frames.count, blocks = pass->block_count;
  uint32_t *ranks = job_allocate(job, count, 2 * sizeof *ranks);
  struct partial_sum *zeros = ranks ? job_allocate(job, blocks, sizeof *zeros) : NULL;
  bool ok = zeros && job->backend->kernels->invert(job, pass->order, count, ranks);
  for (int turn = 0; ok && turn < pass->level_count; turn++) {
    pass->level = pass->level_count - 1 - turn;
    pass->ranks = ranks + (size_t)count * (turn % 2);
    pass->items = ranks + (size_t)count * (1 - turn % 2);
    pass->sums = zeros;
    ok = run(job, pass, FRAME_collect_bits, blocks) && scan(job, pass, zeros, blocks) &&
         run(job, pass, FRAME_count_zeros, blocks) && run(job, pass, FRAME_split_by_bit, count);
  }
  job_release(job, zeros);
  job_release(job, ranks);
  return ok;
}

/* The output holds each frame's count of numbers until its result takes that place. */
bool frames_percentile(struct job *job, const struct frames *frames, const struct vector *values,
                       const uint32_t *order, double percent, struct output out) {
  struct frame_pass pass = {.frames = *frames,
                            .values = *values,
                            .out = out,
                            .block_count = frames->count / FRAME_BLOCK + 1,
                            .level_count = bit_width(frames->count),
                            .order = order,
                            .number_counts = out.bits,
                            .percent = percent};
  job_note(job, "wavelet matrix");
  bool ok =
      frames_sum(job, frames, &(struct sum_request){SUM_COUNT, values, NULL}, out) &&
      (pass.cells =
           job_allocate(job, (size_t)pass.block_count * pass.level_count, sizeof *pass.cells)) &&
      build_wavelet_matrix(job, &pass) && run(job, &pass, FRAME_find_percentile, frames->count);
  job_release(job, pass.cells);
  return ok;
}

bool frames_pick(struct job *job, const struct frames *frames, const struct vector *places,
                 uint32_t *items, bool *valid) {
  struct frame_pass pass = {.frames = *frames, .items = items};
  if (places)
    pass.values = *places;
  return run_checked(job, &pass, FRAME_pick_item, valid);
}

bool frames_shift(struct job *job, const struct frames *frames, const struct vector *offsets,
                  bool lag, uint32_t *items) {
  struct frame_pass pass = {
      .frames = *frames, .values = *offsets, .items = items, .backwards = lag};
  return run(job, &pass, FRAME_shift_item, frames->count);
}

bool frames_tile(struct job *job, const struct frames *frames, const struct vector *tiles,
                 uint64_t *out, bool *valid) {
  struct frame_pass pass = {.frames = *frames, .values = *tiles, .out.bits = out};
  return run_checked(job, &pass, FRAME_tile_item, valid);
}

bool frames_share(struct job *job, const struct frames *frames, bool cumulative, uint64_t *out) {
  struct frame_pass pass = {.frames = *frames, .out.bits = out, .cumulative = cumulative};
  return run(job, &pass, FRAME_share_item, frames->count);
}
