/* The CPU's kernels `join` and `first_of_pairs`. */
#include "kernels/cpu/join.h"

bool cpu_join(struct job *job, const struct join_request *request, struct join_pairs *pairs) {
  static const struct join_steps steps = {.swap_ratio = 4,
                                          .build = cpu_join_build,
                                          .probe = cpu_join_probe,
                                          .probe_least = cpu_join_probe_least,
                                          .find_runs = cpu_join_find_runs,
                                          .search = cpu_join_search,
                                          .pick_first = cpu_join_pick_first,
                                          .count_pairs = cpu_join_count_pairs,
                                          .write_pairs = cpu_join_write_pairs};
  return join_by_steps(job, &steps, request, pairs);
}

struct lowering {
  const uint32_t *lefts, *rights;
  uint32_t *out;
};

static void lower_range(void *context, size_t first, size_t end, int worker) {
  (void)worker;
  const struct lowering pairs = *(const struct lowering *)context;
  if (pairs.lefts)
    for (size_t i = first; i < end; i++)
      lower_shared(&pairs.out[pairs.lefts[i]], pairs.rights[i]);
  else
    for (size_t i = first; i < end; i++)
      pairs.out[i] = MINIMUM(pairs.out[i], pairs.rights[i]);
}

bool cpu_first_of_pairs(struct job *job, const uint32_t *lefts, const uint32_t *rights,
                        uint32_t pair_count, bool again, uint32_t count, uint32_t *out) {
  struct lowering pairs = {lefts, rights, out};
  return (again || cpu_fill(job, out, 0xff, count * sizeof *out)) &&
         control_ranges(job->control, pair_count, BLOCK_GRAIN, lower_range, &pairs);
}
