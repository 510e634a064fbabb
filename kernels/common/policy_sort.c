#include "kernels/common/policy.h"

static const struct policy_choice algorithms[] = {
    {SORT_AUTO, "auto"}, {SORT_SLAB, "slab"}, {SORT_RADIX, "radix"}};
static const struct policy_choice block_sizes[] = {{128, NULL}, {256, NULL}, {512, NULL}};
static const struct policy_choice stream_counts[] = {{1, NULL}, {3, NULL}};
static const struct policy_choice off_or_on[] = {{0, NULL}, {1, NULL}};

const struct policy_field sort_policy_fields[] = {
    {"sort.algorithm", "the GPU's sort: chosen by size, or one of the two at every size",
     offsetof(struct policies, sort.algorithm), algorithms, LENGTH_OF(algorithms)},
    {"sort.gpu_min_rows", "the fewest rows that backend 'auto' gives to the GPU",
     offsetof(struct policies, sort.gpu_min_rows), NULL, 0},
    {"sort.slab_max_rows", "the most rows that sort.algorithm 'auto' gives to the slab sort",
     offsetof(struct policies, sort.slab_max_rows), NULL, 0},
    {"sort.partition", "whether the slab sort cuts up to 524288 rows into buckets, and merges none",
     offsetof(struct policies, sort.partition), off_or_on, LENGTH_OF(off_or_on)},
    {"sort.threads_per_block", "threads in a block of the slab sort, with 8 keys each",
     offsetof(struct policies, sort.threads_per_block), block_sizes, LENGTH_OF(block_sizes)},
    {"sort.streams", "streams on which the slab sort overlaps full and fractional launches",
     offsetof(struct policies, sort.streams), stream_counts, LENGTH_OF(stream_counts)},
    {"sort.fused_ends", "whether the slab sort pads in its first kernel and transposes in its last",
     offsetof(struct policies, sort.fused_ends), off_or_on, LENGTH_OF(off_or_on)},
    {"sort.early_trigger", "whether a slab kernel lets the next one start before it has ended",
     offsetof(struct policies, sort.early_trigger), off_or_on, LENGTH_OF(off_or_on)},
    {0}};

/* What gpu_tune() finds on an H200 with 16 cores. docs/internals/sorting.md has the measurements.
 */
struct sort_policy sort_policy_default(int compute_capability) {
  (void)compute_capability;
  return (struct sort_policy){.algorithm = SORT_AUTO,
                              .gpu_min_rows = 3072,
                              .slab_max_rows = 1 << 19,
                              .partition = 1,
                              .threads_per_block = 512,
                              .streams = 1,
                              .fused_ends = 1,
                              .early_trigger = 0};
}
