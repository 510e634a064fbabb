/* The settings of the sum kernels, and their defaults. */
#include "kernels/common/policy.h"

static const struct policy_choice block_sizes[] = {{128, NULL}, {256, NULL}, {512, NULL}};
static const struct policy_choice thread_items[] = {{4, NULL}, {8, NULL}, {16, NULL}};
static const struct policy_choice load_items[] = {{1, NULL}, {2, NULL}, {4, NULL}};
static const struct policy_choice switches[] = {{0, NULL}, {1, NULL}};

#define FIELD(member) "reduce." #member, .offset = offsetof(struct policies, reduce.member)
#define CHOICES(array) .choices = (array), .choice_count = LENGTH_OF(array)

const struct policy_field reduce_policy_fields[] = {
    {FIELD(threads_per_block), CHOICES(block_sizes),
     .meaning = "threads in a block of the sum kernel"},
    {FIELD(items_per_thread), CHOICES(thread_items),
     .meaning = "values that a thread of the sum kernel loads before it adds them"},
    {FIELD(items_per_vector_load), CHOICES(load_items),
     .meaning = "neighbouring values in one load of the sum kernel"},
    {FIELD(early_trigger), CHOICES(switches),
     .meaning = "whether the next kernel may be launched while a sum still runs"},
    {FIELD(gpu_min_rows), .meaning = "the fewest rows for which auto sums on the GPU"},
    {0}};

/* Measured on an H200 by `make bench-kernels ARGS='sum sum-policies'`, and used for every card. Of
 * 2^26 items, this shape took 126.5 us, the least; 4 items a thread took 132 to 142, and the rest
 * about 129. The early trigger made no difference. gpu_tune() puts the crossover with 16 cores at
 * 98,304 or 131,072 rows. */
struct reduce_policy reduce_policy_default(int compute_capability) {
  (void)compute_capability;
  return (struct reduce_policy){.threads_per_block = 256,
                                .items_per_thread = 16,
                                .items_per_vector_load = 4,
                                .early_trigger = 0,
                                .gpu_min_rows = 98304};
}
