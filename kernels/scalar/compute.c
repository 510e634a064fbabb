/* Repeats a pass of a scalar program until it has had all that it needs: enough space for its
 * distinct strings, and local time for all its days. Neither is known beforehand. */
#include "kernels/kernels.h"
#include "kernels/scalar/zone.h"

/* The first pass has space for this many strings of this many words, and each after it for more. */
enum { FIRST_STRINGS = 1 << 17, FIRST_STRING_WORDS = 12, GROWTH = 8 };

/* Half of what a tally can count, since threads go on adding for a moment after an overflow. */
#define MOST_WORDS ((size_t)1 << 31)

static bool upload_program(struct job *job, struct scalar_program *program) {
  const struct kernels *kernels = job->backend->kernels;
  size_t step_bytes = program->length * sizeof *program->steps;
  uint8_t *block = job_allocate(job, step_bytes + program->byte_count, 1);
  if (!block || !kernels->upload(job, block, program->steps, step_bytes) ||
      !kernels->upload(job, block + step_bytes, program->bytes, program->byte_count))
    return false;
  program->steps = (const struct scalar_step *)block;
  program->bytes = block + step_bytes;
  return true;
}

/* The slots follow the tally in one block, so that one call clears both. */
static bool run_pass(struct job *job, struct scalar_pass *pass, uint32_t count,
                     struct scalar_tally *tally) {
  const struct kernels *kernels = job->backend->kernels;
  size_t bytes = sizeof *tally + pass->slot_count * sizeof *pass->slots;
  job_release(job, pass->words);
  if (!(pass->words = job_allocate(job, pass->word_capacity, sizeof *pass->words)) ||
      !(pass->tally = job_allocate(job, bytes, 1)))
    return false;
  pass->slots = (uint64_t *)(pass->tally + 1);
  if (!kernels->clear(job, pass->tally, bytes) || !kernels->interpret(job, pass, count) ||
      !kernels->download(job, tally, pass->tally, sizeof *tally))
    return false;
  job_release(job, pass->tally);
  return true;
}

static size_t slots_for(size_t strings) {
  return (size_t)2 << bit_width(MAXIMUM(strings, 1) - 1);
}

static bool make_more_space(struct job *job, struct scalar_pass *pass, uint32_t count) {
  if (pass->word_capacity == MOST_WORDS && pass->slot_count == slots_for(count))
    return status_fail(&job->control->status, STATUS_LIMIT,
                       "an expression gives more than %zu bytes of distinct text", MOST_WORDS * 4);
  size_t slot_count = MINIMUM(pass->slot_count * GROWTH, slots_for(count));
  size_t growth = MAXIMUM(slot_count / pass->slot_count, 2);
  pass->word_capacity = (uint32_t)MINIMUM(pass->word_capacity * growth, MOST_WORDS);
  pass->slot_count = slot_count;
  return true;
}

bool scalar_compute(struct job *job, const struct scalar_program *program, uint32_t count,
                    struct output out, struct scalar_results *results) {
  struct scalar_pass pass = {*program, .out = out};
  struct scalar_tally tally;
  struct zone *zone = &pass.program.environment.zone;
  if (program->gives_strings) {
    pass.slot_count = slots_for(MINIMUM(count, FIRST_STRINGS));
    pass.word_capacity = (uint32_t)pass.slot_count / 2 * FIRST_STRING_WORDS + program->room / 4;
  }
  if (!upload_program(job, &pass.program) ||
      !(pass.odd_items = job_allocate(job, count, sizeof *pass.odd_items)))
    return false;
  do {
    if (!run_pass(job, &pass, count, &tally) ||
        (tally.overflown && !make_more_space(job, &pass, count)) ||
        (tally.last_missing_day &&
         !zone_extend(job, zone, (int)~tally.first_missing_day, (int)tally.last_missing_day)))
      return false;
  } while (tally.overflown || tally.last_missing_day);
  job_release(job, pass.program.steps);
  job_release(job, zone->spans);
  *results = (struct scalar_results){(unsigned)tally.tags,
                                     (uint32_t)tally.odd_count,
                                     pass.odd_items,
                                     (uint32_t)(tally.strings >> 32),
                                     (uint32_t)tally.strings * sizeof *pass.words,
                                     pass.words};
  return true;
}
