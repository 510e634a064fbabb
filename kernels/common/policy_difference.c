#include "kernels/common/policy.h"

static const struct policy_choice block_sizes[] = {{256, NULL}};

const struct policy_field difference_policy_fields[] = {
    {"adjacent_difference.threads_per_block",
     "threads in a block of the adjacent difference kernels",
     offsetof(struct policies, adjacent_difference.threads_per_block), block_sizes,
     LENGTH_OF(block_sizes)},
    {0}};

struct difference_policy difference_policy_default(int compute_capability) {
  (void)compute_capability;
  return (struct difference_policy){.threads_per_block = 256};
}
