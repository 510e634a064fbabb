/* Exact sums in 128-bit accumulators, for kernels that keep one for each group or item.
 *
 * A pass turns each value into a term, adds terms as integers, and writes each output from its
 * partial sum. Ordinary data takes one pass. Values whose exponents span more than a window of
 * about 100 bits take a pass for each window, from the lowest up, so that memory does not grow with
 * the span. Later passes overwrite the outputs that integers alone, or infinities, decide. */
#ifndef GPUSORT_COMMON_SUM_PASS_H
#define GPUSORT_COMMON_SUM_PASS_H

#include "kernels/common/exact_sum.h"

BEGIN_C

enum term_kind {
  TERM_COUNT,   /* nothing but the counts; the values' bits are not read */
  TERM_INTEGER, /* the integer itself */
  TERM_REAL,    /* the value in units, found by floating-point addition: all fit the window */
  TERM_WINDOW,  /* the value's bits within the window */
  TERM_INFINITY /* 1 in the low half for Inf, and in the high half for -Inf */
};

/* TERM_REAL cuts a value into two pieces of this many bits, and TERM_INTEGER may be cut too. The
 * pieces of PIECE_RUN values can be added in 64 bits. */
enum { PIECE_BITS = 50, PIECE_RUN = 512 };

struct sum_pass {
  struct vector values;
  struct output out;
  enum sum_function function;
  enum term_kind kind;
  int lowest, highest; /* finite values are multiples of 2^lowest, and below 2^highest */
  int unit, width;     /* the window: `width` bits from 2^unit up */
  bool mixed, infinite;
  double high_bias, low_bias; /* for TERM_REAL: their last places are the units of the pieces */
  int64_t *between;           /* with out.bits, each output's rounder from one window to the next */
};

/* All zero is the sum of nothing. */
struct partial_sum {
  struct wide total;
  uint64_t counts; /* numbers in the low half, and the REALs among them in the high half */
};

/* The first pass over `count` items, with no output. */
struct sum_pass sum_pass_first(const struct sum_request *request, uint32_t count);

/* Runs a pass. `context` is the caller's own. */
typedef bool sum_pass_runner(struct job *job, const struct sum_pass *pass, const void *context);

/* Runs every pass that it takes to write `outputs` sums of `count` items. */
bool sum_passes_run(struct job *job, const struct sum_request *request, uint32_t count,
                    struct output out, uint32_t outputs, sum_pass_runner *run, const void *context);

/* Whether a first pass is the only one. */
HOST_DEVICE bool sum_pass_suffices(const struct sum_pass *pass) {
  return !pass->infinite && pass->highest - pass->lowest <= pass->width;
}

HOST_DEVICE bool sum_pass_only_reals(const struct sum_pass *pass) {
  return pass->kind == TERM_REAL && !pass->mixed;
}

/* A count of values that all have one tag. */
HOST_DEVICE bool sum_pass_reads_nothing(const struct sum_pass *pass) {
  return pass->kind == TERM_COUNT && !pass->values.tags;
}

/* For job_note. */
static inline const char *sum_name(enum sum_function function) {
  return function == SUM_COUNT ? "count" : "exact sum";
}

HOST_DEVICE void partial_sum_add(struct partial_sum *into, struct partial_sum other) {
  wide_add(&into->total, wide_number(other.total));
  into->counts += other.counts;
}

HOST_DEVICE void partial_sum_subtract(struct partial_sum *from, struct partial_sum other) {
  wide_add(&from->total, -wide_number(other.total));
  from->counts -= other.counts;
}

HOST_DEVICE uint64_t partial_counts_of(unsigned tag) {
  return (uint64_t)(tag == TAG_REAL) << 32 | (tag != TAG_NULL);
}

/* Sums of biased pieces. Finding them takes no shift by a variable and no sign extension, so the
 * loop runs in vector registers. */
struct pieces {
  uint64_t high, low;
};

HOST_DEVICE void pieces_add_real(struct pieces *pieces, const struct sum_pass *pass, double real) {
  double high = real + pass->high_bias;
  pieces->high += real_to_bits(high);
  pieces->low += real_to_bits(real - (high - pass->high_bias) + pass->low_bias);
}

HOST_DEVICE void pieces_add_integer(struct pieces *pieces, uint64_t bits) {
  pieces->high += (bits ^ SIGN_BIT) >> PIECE_BITS;
  pieces->low += bits & (((uint64_t)1 << PIECE_BITS) - 1);
}

/* The total of the `count` values that were added, at most PIECE_RUN. */
HOST_DEVICE struct wide pieces_total(struct pieces pieces, const struct sum_pass *pass,
                                     enum term_kind kind, uint64_t count) {
  pieces.high -=
      count * (kind == TERM_REAL ? real_to_bits(pass->high_bias) : SIGN_BIT >> PIECE_BITS);
  pieces.low -= count * (kind == TERM_REAL ? real_to_bits(pass->low_bias) : 0);
  int64_t high = (int64_t)pieces.high + ((int64_t)pieces.low >> PIECE_BITS);
  struct wide total = {(pieces.high << PIECE_BITS) + pieces.low,
                       (uint64_t)(high >> (64 - PIECE_BITS))};
  return total;
}

HOST_DEVICE struct wide sum_real_term(const struct sum_pass *pass, double real) {
  struct pieces pieces = {0, 0};
  pieces_add_real(&pieces, pass, real);
  return pieces_total(pieces, pass, TERM_REAL, 1);
}

HOST_DEVICE __int128 sum_window_term(const struct sum_pass *pass, struct value value) {
  struct number_parts parts = number_parts_of(value);
  int shift = parts.exponent - pass->unit;
  if (shift <= -64 || shift >= pass->width)
    return 0;
  __int128 bits = shift < 0 ? parts.mantissa >> -shift : wide_shift_left(parts.mantissa, shift);
  bits &= wide_shift_left(1, pass->width) - 1;
  return parts.negative ? -bits : bits;
}

/* `kind` is the pass's own, apart so that a loop can make it a constant. */
HOST_DEVICE struct partial_sum sum_term(const struct sum_pass *pass, enum term_kind kind,
                                        struct value value) {
  struct partial_sum term = {{0, 0}, partial_counts_of(value.tag)};
  if (kind == TERM_INTEGER) {
    term.total = wide_make((int64_t)value.bits);
  } else if (kind == TERM_REAL) {
    bool convert = pass->mixed && value.tag == TAG_INTEGER;
    term.total = sum_real_term(pass, convert ? value_as_real(value) : real_from_bits(value.bits));
  } else if (kind == TERM_WINDOW) {
    term.total = wide_make(sum_window_term(pass, value));
  } else if (kind == TERM_INFINITY) {
    struct number_parts parts = number_parts_of(value);
    term.total.low = parts.infinite && !parts.negative;
    term.total.high = parts.infinite && parts.negative;
  }
  return term;
}

/* Takes one window's sum into an output's rounder. True after the last, with `leading` set. */
HOST_DEVICE bool sum_write_window(const struct sum_pass *pass, size_t output, __int128 total,
                                  struct leading_bits *leading) {
  enum { EXPONENT_BITS = 12, EXPONENTS = 1 << EXPONENT_BITS };
  struct rounder rounder = {{0, 0}, 0};
  if (pass->unit > pass->lowest) {
    int64_t packed = pass->between[output];
    rounder.leading.mantissa = (int64_t)pass->out.bits[output];
    rounder.leading.exponent = (int)(packed & (EXPONENTS - 1)) - EXPONENTS / 2;
    rounder.carry = packed >> EXPONENT_BITS;
  }
  bool last = pass->unit + pass->width >= pass->highest;
  rounder_push(&rounder, total, pass->unit, last ? 0 : pass->width);
  pass->out.bits[output] = (uint64_t)rounder.leading.mantissa;
  pass->between[output] = rounder.carry * EXPONENTS + rounder.leading.exponent + EXPONENTS / 2;
  *leading = rounder.leading;
  return last;
}

/* Writes what this pass knows of an output, given the sum of its terms. */
HOST_DEVICE void sum_write(const struct sum_pass *pass, enum term_kind kind, size_t output,
                           struct partial_sum sum) {
  uint32_t numbers = (uint32_t)sum.counts, reals = (uint32_t)(sum.counts >> 32);
  __int128 total = wide_number(sum.total);
  struct leading_bits leading;
  struct value value;
  if (kind == TERM_COUNT) {
    value = value_integer(numbers);
  } else if (kind == TERM_INFINITY) {
    if (total == 0)
      return;
    value = sum_of_infinities(sum.total.low != 0, sum.total.high != 0);
  } else if (kind == TERM_WINDOW && pass->between) {
    if (!sum_write_window(pass, output, total, &leading))
      return;
    value = sum_from_total(pass->function, leading_bits_round(leading), numbers);
  } else if (kind == TERM_INTEGER && reals) {
    return;
  } else if (pass->function == SUM_SUM && numbers && !reals) {
    value = wide_to_integer(kind == TERM_INTEGER ? total : total >> -pass->unit);
  } else {
    leading = leading_bits_of(sum.total, pass->unit);
    value = sum_from_total(pass->function, leading_bits_round(leading), numbers);
  }
  output_set(pass->out, output, value);
}

/* Takes in the sum of a pass that suffices. */
HOST_DEVICE void exact_sum_add_partial(struct exact_sum *sum, const struct sum_pass *pass,
                                       struct partial_sum partial) {
  sum->count += (uint32_t)partial.counts;
  sum->real_count += partial.counts >> 32;
  exact_sum_add_word(sum, partial.total.low, pass->unit);
  exact_sum_add_word(sum, (int64_t)partial.total.high, pass->unit + 64);
}

END_C

#endif
