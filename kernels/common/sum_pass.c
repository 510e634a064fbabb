/* Chooses the passes of a sum from the summary of its values. */
#include "kernels/common/sum_pass.h"

#include <float.h>
#include <math.h>

/* What rounder_push accepts, which leaves a 128-bit sum room for a carry and a sign. */
enum { SUM_BITS = 124 };

/* The bits in the largest magnitude of an integer. */
static int integer_width(const struct summary *summary) {
  struct value least = value_make(TAG_INTEGER, summary->low[TAG_INTEGER] ^ SIGN_BIT);
  struct value greatest = value_make(TAG_INTEGER, summary->high[TAG_INTEGER] ^ SIGN_BIT);
  return bit_width(number_parts_of(least).mantissa | number_parts_of(greatest).mantissa);
}

/* Adding this to a much smaller number leaves that number, in units, in the low bits. */
static double bias_for(int unit) {
  return 1.5 * power_of_two(unit + DBL_MANT_DIG - 1);
}

static void plan_reals(struct sum_pass *pass, const struct summary *summary) {
  pass->mixed = summary->tags & HAS_INTEGER;
  pass->infinite = isinf(real_from_ordinal(summary->low[TAG_REAL])) ||
                   isinf(real_from_ordinal(summary->high[TAG_REAL]));
  if (summary->lowest_bit <= summary->highest_bit) {
    pass->lowest = summary->lowest_bit;
    pass->highest = summary->highest_bit;
  }
  int integer_bits = pass->mixed ? integer_width(summary) : 0;
  if (pass->mixed) {
    pass->lowest = MINIMUM(pass->lowest, 0);
    pass->highest = MAXIMUM(pass->highest, integer_bits);
  }
  pass->unit = pass->lowest;
  pass->kind = TERM_WINDOW;
  bool biases_are_finite = pass->unit + PIECE_BITS + DBL_MANT_DIG < DBL_MAX_EXP;
  if (sum_pass_suffices(pass) && integer_bits <= DBL_MANT_DIG && biases_are_finite) {
    pass->kind = TERM_REAL;
    pass->high_bias = bias_for(pass->unit + PIECE_BITS);
    pass->low_bias = bias_for(pass->unit);
  }
}

struct sum_pass sum_pass_first(const struct sum_request *request, uint32_t count) {
  struct sum_pass pass = {.values = {.tag = TAG_INTEGER},
                          .function = request->function,
                          .kind = TERM_COUNT,
                          .width = MINIMUM(2 * PIECE_BITS, SUM_BITS - bit_width(count))};
  if (request->values)
    pass.values = *request->values;
  if (request->function == SUM_COUNT) {
    pass.values.bits = NULL;
    pass.values.rows = pass.values.tags ? pass.values.rows : NULL;
  } else if (request->summary->tags & HAS_REAL) {
    plan_reals(&pass, request->summary);
  } else {
    pass.kind = TERM_INTEGER;
  }
  return pass;
}

/* False after the last. */
static bool next_pass(struct sum_pass *pass) {
  bool windowed = pass->kind == TERM_WINDOW && pass->between;
  if (windowed && pass->unit + pass->width < pass->highest)
    pass->unit += pass->width;
  else if (windowed && pass->mixed && pass->function == SUM_SUM)
    pass->kind = TERM_INTEGER;
  else if (pass->infinite && pass->kind != TERM_INFINITY)
    pass->kind = TERM_INFINITY;
  else
    return false;
  return true;
}

bool sum_passes_run(struct job *job, const struct sum_request *request, uint32_t count,
                    struct output out, uint32_t outputs, sum_pass_runner *run,
                    const void *context) {
  if (outputs == 0)
    return true;
  size_t mark = job->block_count;
  struct sum_pass pass = sum_pass_first(request, count);
  pass.out = out;
  if (pass.highest - pass.lowest > pass.width) {
    pass.between = job_allocate(job, outputs, sizeof *pass.between);
    if (!pass.between)
      return false;
    job_note(job, "wide exponents");
  }
  size_t pass_mark = job->block_count;
  while (run(job, &pass, context)) {
    job_rewind(job, pass_mark);
    if (!next_pass(&pass)) {
      job_rewind(job, mark);
      return true;
    }
    if (!control_continue(job->control))
      break;
  }
  return false;
}
