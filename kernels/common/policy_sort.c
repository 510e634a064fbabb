#include "kernels/common/policy.h"

static const struct policy_choice block_sizes[] = {{256, NULL}};

const struct policy_field sort_policy_fields[] = {
    {"sort.threads_per_block", "threads in a block of the sort kernels",
     offsetof(struct policies, sort.threads_per_block), block_sizes, LENGTH_OF(block_sizes)},
    {0}};

struct sort_policy sort_policy_default(int compute_capability) {
  (void)compute_capability;
  return (struct sort_policy){.threads_per_block = 256};
}
