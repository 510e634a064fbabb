/* Values a block at a time: few enough to stay in the first cache, and enough that a loop chosen
 * for their tags pays for the choice. The loops are written for the compiler to vectorize. Where
 * none fits, operations.h is applied to each value. */
#ifndef GPUSORT_CPU_BLOCK_H
#define GPUSORT_CPU_BLOCK_H

#include "kernels/common/operations.h"
#include "kernels/common/summary.h"

/* Compiles a function, and all that it calls, once for each width of vector. ThreadSanitizer cannot
 * run the loader's choice among them. */
#if defined(__x86_64__) && __GNUC__ >= 12 && !defined(__SANITIZE_THREAD__)
#define BLOCK_LOOPS                                                                                \
  __attribute__((flatten, target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define BLOCK_LOOPS __attribute__((flatten))
#endif

enum {
  BLOCK_ITEMS = 512,
  BLOCK_GRAIN = 128 * BLOCK_ITEMS, /* a thread's share at a time */
  BLOCK_PREFETCH = 64              /* items ahead, for indirect reads */
};

/* Into the second cache, which can have more misses outstanding than the first: a random gather of
 * ten million values took 39 ms on an EPYC core this way, and 63 ms the other. */
static inline void block_prefetch(const void *address) {
  __builtin_prefetch(address, 0, 2);
}

/* Points into a vector, or into a buffer. */
struct block {
  const uint64_t *bits; /* NULL if `tags` holds an enum truth for each item instead */
  const uint8_t *tags;
  unsigned present; /* the HAS_ bits of the tags that may occur */
};

struct block_buffer {
  _Alignas(64) uint64_t bits[BLOCK_ITEMS];
  uint8_t tags[BLOCK_ITEMS];
};

/* The size of the block at `first`, of items that end before `end`. */
static inline size_t block_size(size_t first, size_t end) {
  return MINIMUM(end - first, (size_t)BLOCK_ITEMS);
}

/* Copies items first to end - 1 to the start of `out`, with NULL for ROW_NONE. It prefetches the
 * items before `horizon`. */
void block_gather(const struct vector *vector, size_t first, size_t end, size_t horizon,
                  struct output out);

/* The block at `first`, of items that end before `end`. */
struct block block_read(const struct vector *vector, size_t first, size_t end,
                        struct block_buffer *buffer);
struct block block_constant(struct value value, size_t count, struct block_buffer *buffer);
struct block block_rows(const struct vector *input, size_t first, size_t count,
                        struct block_buffer *buffer);

/* The block that has just been written to a buffer. */
struct block block_of_buffer(const struct block_buffer *buffer, size_t count);

/* A block in either form, as values or as truths. The buffer may be the block's own. Truths make a
 * code or an error false. */
struct block block_values(struct block block, size_t count, struct block_buffer *buffer);
struct block block_truths(struct block block, size_t count, struct block_buffer *buffer);

/* The rest take values, unless they say otherwise, and write to a buffer that holds no operand. */

void block_write(struct block block, size_t count, struct output out, size_t first);
void block_summarize(struct block block, size_t count, struct summary *summary);

/* NULL wherever the two ids differ. */
struct block block_where_equal(struct block block, const uint32_t *ids, const uint32_t *other_ids,
                               size_t count, struct block_buffer *buffer);

/* Sets changed[i] to 1 where the field differs between item i and the one before, which is
 * `previous` for the first. Returns the last item's field. */
struct key_field;
uint64_t block_mark_changes(struct block block, const struct key_field *field, uint64_t previous,
                            size_t count, uint8_t *changed);

struct block block_unary(int operation, struct block a, size_t count, struct block_buffer *buffer);
struct block block_binary(int operation, struct block a, struct block b, size_t count,
                          struct block_buffer *buffer);
struct block block_choose(struct block otherwise, struct block condition, struct block then,
                          size_t count, struct block_buffer *buffer);

/* OP_NOT, OP_AND or OP_OR of truths. OP_NOT ignores b. */
struct block block_logic(int operation, struct block a, struct block b, size_t count,
                         struct block_buffer *buffer);

/* A test's outcome for each ordinal from low to low + size - 1, and then for all others. */
struct test_table {
  const uint8_t *truths; /* NULL for no table */
  uint64_t low, size;
};

/* There is a table, or none, for each of the test's ranges. */
struct block block_test(const struct test *test, const struct test_table *tables, struct block a,
                        size_t count, struct block_buffer *buffer);

#endif
