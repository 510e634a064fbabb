/* The GPU's kernels `join` and `first_of_pairs`, and its search for ranges. */
#include "kernels/cuda/join.cuh"

enum { FILL_WORDS = 8 };

static __global__ void fill_words(uint32_t *words, uint32_t word, size_t count) {
  wait_for_predecessor();
  trigger_successor();
  size_t first = (size_t)blockIdx.x * MAP_THREADS * FILL_WORDS + threadIdx.x;
  for (int j = 0; j < FILL_WORDS; j++)
    if (first + j * MAP_THREADS < count)
      words[first + j * MAP_THREADS] = word;
}

bool cuda_join_fill(struct job *job, void *words, uint32_t word, size_t count) {
  return cuda_launch(job, "clearing a table", map_shape(divide_up(count, FILL_WORDS)), fill_words,
                     (uint32_t *)words, word, count);
}

static __global__ void read_leading(const __grid_constant__ struct key_layout keys,
                                    struct join_sorted sorted) {
  wait_for_predecessor();
  size_t i = map_index();
  if (i < sorted.count)
    sorted.leading[i] = key_window(&keys, sorted.items[i], 0, min(keys.width, 64));
}

/* One bound at a time, since three layouts do not fit in 4 KiB of arguments. */
static __global__ void search_bound(const __grid_constant__ struct key_layout right,
                                    const __grid_constant__ struct key_layout bounds,
                                    struct join_sorted sorted, bool high, bool excluded,
                                    uint32_t count, struct join_run *runs) {
  wait_for_predecessor();
  size_t i = map_index();
  if (i < count)
    (high ? runs[i].end : runs[i].start) =
        join_search(&sorted, &right, &bounds, i, high != excluded);
}

static bool search(struct job *job, const struct join_request *request,
                   const struct join_sorted *sorted, struct join_run *runs) {
  uint32_t count = request->left_count;
  return cuda_launch(job, "a range join", map_shape(sorted->count), read_leading, *request->right,
                     *sorted) &&
         cuda_launch(job, "a range join", map_shape(count), search_bound, *request->right,
                     *request->left, *sorted, false, request->low_excluded, count, runs) &&
         cuda_launch(job, "a range join", map_shape(count), search_bound, *request->right,
                     *request->left_high, *sorted, true, request->high_excluded, count, runs);
}

bool cuda_join(struct job *job, const struct join_request *request, struct join_pairs *pairs) {
  static const struct join_steps steps = {.swap_ratio = 4,
                                          .swap_count = 1 << 21,
                                          .build = cuda_join_build,
                                          .probe = cuda_join_probe,
                                          .probe_least = cuda_join_probe_least,
                                          .find_runs = cuda_join_find_runs,
                                          .search = search,
                                          .pick_first = cuda_join_pick_first,
                                          .count_pairs = cuda_join_count_pairs,
                                          .write_pairs = cuda_join_write_pairs};
  return join_by_steps(job, &steps, request, pairs);
}

/* A join's pairs come in order, so most can see that the pair before them is better. */
static __global__ void lower_firsts(const uint32_t *lefts, const uint32_t *rights, uint32_t count,
                                    uint32_t *out) {
  wait_for_predecessor();
  size_t i = map_index();
  if (i >= count)
    return;
  if (!lefts)
    out[i] = min(out[i], rights[i]);
  else if (i == 0 || lefts[i - 1] != lefts[i] || rights[i - 1] > rights[i])
    lower_shared(&out[lefts[i]], rights[i]);
}

bool cuda_first_of_pairs(struct job *job, const uint32_t *lefts, const uint32_t *rights,
                         uint32_t pair_count, bool again, uint32_t count, uint32_t *out) {
  return (again || cuda_join_fill(job, out, ROW_NONE, count)) &&
         cuda_launch(job, "first_of_pairs", map_shape(pair_count), lower_firsts, lefts, rights,
                     pair_count, out);
}
