/* Columns of each kind that takes a different path through the row kernels. */
#ifndef GPUSORT_TESTS_SAMPLES_H
#define GPUSORT_TESTS_SAMPLES_H

#include "tests/support/rig.h"

enum sample_kind {
  SAMPLE_SMALL_INTEGERS,   /* near zero, with many ties */
  SAMPLE_NONZERO_INTEGERS, /* up to 51 bits, and NULL */
  SAMPLE_EDGE_INTEGERS,
  SAMPLE_NONZERO_REALS,
  SAMPLE_REALS_AND_NULL,
  SAMPLE_EDGE_REALS,
  SAMPLE_EDGES, /* integers, reals and NULL */
  SAMPLE_NUMBER_KINDS,
  SAMPLE_CODES = SAMPLE_NUMBER_KINDS,
  SAMPLE_EDGES_AND_CODES,
  SAMPLE_KINDS
};

/* NULL, and the numbers at which arithmetic changes its behaviour. */
extern const size_t sample_edge_count;
struct value sample_edge(size_t index);

struct value sample_value(enum sample_kind kind, uint64_t *seed);

/* Host arrays, which the caller frees. */
void *sample_array(size_t count, size_t item_bytes);
struct value *sample_values(enum sample_kind kind, size_t count, uint64_t *seed);
uint32_t *sample_permutation(size_t count, uint64_t *seed);

/* As rig_vector; if `indirect`, the values are stored shuffled and reached through rows. */
struct vector sample_vector(struct job *job, const struct value *values, size_t count,
                            bool indirect);

/* Fail the case, naming `what` and the first item that differs in any bit. */
void sample_expect_values(struct job *job, struct output out, const struct value *expected,
                          size_t count, const char *what);
void sample_expect_items(struct job *job, const uint32_t *items, const uint32_t *expected,
                         size_t count, const char *what);

#endif
