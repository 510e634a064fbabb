#include "kernels/common/policy.h"

static const struct policy_choice block_sizes[] = {
    {128, NULL}, {256, NULL}, {DIFFERENCE_THREAD_LIMIT, NULL}};
static const struct policy_choice run_lengths[] = {{2, NULL}, {4, NULL}, {8, NULL}};
static const struct policy_choice algorithms[] = {{ACCESS_DIRECT, "direct"},
                                                  {ACCESS_VECTORIZED, "vectorized"},
                                                  {ACCESS_TRANSPOSED, "transposed"}};
static const struct policy_choice modifiers[] = {{LOAD_DEFAULT, "default"},
                                                 {LOAD_CACHE_ALL, "ca"},
                                                 {LOAD_CACHE_GLOBAL, "cg"},
                                                 {LOAD_STREAMING, "cs"}};
static const struct policy_choice switches[] = {{0, NULL}, {1, NULL}};

#define FIELD(name, meaning, choices)                                                              \
  {                                                                                                \
    "adjacent_difference." #name, meaning, offsetof(struct policies, adjacent_difference.name),    \
        choices, LENGTH_OF(choices)                                                                \
  }

const struct policy_field difference_policy_fields[] = {
    FIELD(threads_per_block, "threads in a block of the adjacent difference kernel", block_sizes),
    FIELD(items_per_thread, "neighbouring rows that each thread subtracts", run_lengths),
    FIELD(load_algorithm, "how a thread reads its rows", algorithms),
    FIELD(load_modifier, "how reads are cached: at all levels, in L2 only, or streaming",
          modifiers),
    FIELD(store_algorithm, "how a thread writes its rows", algorithms),
    FIELD(early_trigger, "whether the next kernel may launch while this one runs", switches),
    {0}};

/* From `make bench-kernels ARGS='difference difference-policies'` on an H200, the only card
 * measured. For 2^24 reals this was the best of 324 policies, at 80.8 us; two dozen were within 1
 * us of it, all but one with 4 items, and the worst took 230. In a chain of calls the early trigger
 * made no difference beyond the noise, at any size from 2^4 to 2^26. */
struct difference_policy difference_policy_default(int compute_capability) {
  (void)compute_capability;
  return (struct difference_policy){.threads_per_block = 128,
                                    .items_per_thread = 4,
                                    .load_algorithm = ACCESS_VECTORIZED,
                                    .load_modifier = LOAD_CACHE_GLOBAL,
                                    .store_algorithm = ACCESS_VECTORIZED,
                                    .early_trigger = 0};
}
