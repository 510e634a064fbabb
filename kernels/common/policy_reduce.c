#include "kernels/common/policy.h"

static const struct policy_choice block_sizes[] = {{256, NULL}};

const struct policy_field reduce_policy_fields[] = {
    {"reduce.threads_per_block", "threads in a block of the sum kernels",
     offsetof(struct policies, reduce.threads_per_block), block_sizes, LENGTH_OF(block_sizes)},
    {0}};

struct reduce_policy reduce_policy_default(int compute_capability) {
  (void)compute_capability;
  return (struct reduce_policy){.threads_per_block = 256};
}
