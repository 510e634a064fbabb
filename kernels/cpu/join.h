/* The CPU's steps of a join. kernels/common/join.h says what each does. */
#ifndef GPUSORT_CPU_JOIN_H
#define GPUSORT_CPU_JOIN_H

#include "kernels/common/join.h"
#include "kernels/cpu/block.h"
#include "kernels/cpu/kernels.h"

bool cpu_join_build(struct job *job, const struct key_layout *keys, uint32_t probe_count,
                    struct join_table *table);
bool cpu_join_probe(struct job *job, const struct join_probe *probe, enum join_probe_mode mode,
                    struct join_hits *hits);
bool cpu_join_probe_least(struct job *job, const struct join_probe *probe, uint32_t *least);
bool cpu_join_find_runs(struct job *job, const uint32_t *ids, uint32_t count, uint32_t run_count,
                        struct join_run *runs);
bool cpu_join_search(struct job *job, const struct join_request *request,
                     const struct join_sorted *sorted, struct join_run *runs);
bool cpu_join_pick_first(struct job *job, const struct join_matches *matches, uint32_t *out);
bool cpu_join_count_pairs(struct job *job, struct join_expansion *expansion, bool *unmatched);
bool cpu_join_write_pairs(struct job *job, const struct join_expansion *expansion);

/* *least = MINIMUM(*least, item), while other threads do the same. Returns what was there. */
static inline uint32_t lower_shared(uint32_t *least, uint32_t item) {
  uint32_t seen = __atomic_load_n(least, __ATOMIC_RELAXED);
  while (item < seen && !__atomic_compare_exchange_n(least, &seen, item, true, __ATOMIC_RELAXED,
                                                     __ATOMIC_RELAXED)) {
  }
  return seen;
}

#endif
