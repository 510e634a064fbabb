/* The GPU's steps of a join. kernels/common/join.h says what each does. */
#ifndef GPUSORT_CUDA_JOIN_CUH
#define GPUSORT_CUDA_JOIN_CUH

#include "kernels/common/join.h"
#include "kernels/cuda/kernels.cuh"
#include "kernels/cuda/tile.cuh"

bool cuda_join_build(struct job *job, const struct key_layout *keys, uint32_t probe_count,
                     struct join_table *table);
bool cuda_join_probe(struct job *job, const struct join_probe *probe, enum join_probe_mode mode,
                     struct join_hits *hits);
bool cuda_join_probe_least(struct job *job, const struct join_probe *probe, uint32_t *least);
bool cuda_join_find_runs(struct job *job, const uint32_t *ids, uint32_t count, uint32_t run_count,
                         struct join_run *runs);
bool cuda_join_pick_first(struct job *job, const struct join_matches *matches, uint32_t *out);
bool cuda_join_count_pairs(struct job *job, struct join_expansion *expansion, bool *unmatched);
bool cuda_join_write_pairs(struct job *job, const struct join_expansion *expansion);

/* Sets `count` words. Unlike cudaMemsetAsync, it overlaps with the launches on either side. */
bool cuda_join_fill(struct job *job, void *words, uint32_t word, size_t count);

/* atomicMin, but looking first, so that the many items of one key do not queue at its address. */
static __device__ __forceinline__ void lower_shared(uint32_t *least, uint32_t item) {
  if (item < __ldcg(least))
    atomicMin(least, item);
}

#endif
