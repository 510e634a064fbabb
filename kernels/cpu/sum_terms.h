/* The terms of a sum, a block at a time. All that depends on the kind of pass is here, in vector
 * code where it can be, and leaves the kernels only integers to add. */
#ifndef GPUSORT_CPU_SUM_TERMS_H
#define GPUSORT_CPU_SUM_TERMS_H

#include "kernels/common/sum_pass.h"
#include "kernels/cpu/reduce.h"

/* Terms, or sums of them. */
struct terms {
  _Alignas(64) uint64_t low[REDUCE_BLOCK];
  uint64_t high[REDUCE_BLOCK], counts[REDUCE_BLOCK];
};

static inline struct partial_sum terms_at(const struct terms *terms, size_t i) {
  return (struct partial_sum){{terms->low[i], terms->high[i]}, terms->counts[i]};
}

static inline void terms_set(struct terms *terms, size_t i, struct partial_sum sum) {
  terms->low[i] = sum.total.low;
  terms->high[i] = sum.total.high;
  terms->counts[i] = sum.counts;
}

/* Up to REDUCE_BLOCK terms, from place `first` of an optional order. */
void terms_load(const struct sum_pass *pass, const uint32_t *order, size_t first, size_t count,
                struct terms *terms);

/* The sum of any number of them. */
struct partial_sum terms_add_up(const struct sum_pass *pass, const uint32_t *order, size_t first,
                                size_t end);

/* sum_write, for `count` outputs from `first`. */
void terms_write(const struct sum_pass *pass, const struct terms *sums, size_t first, size_t count);

#endif
