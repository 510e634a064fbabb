/* Ordering on the GPU: selection first, while it pays, and then the sort that suits what is left.
 * docs/internals/sorting.md describes the whole. */
#include "kernels/cuda/kernels.cuh"
#include "kernels/cuda/order.cuh"

static __global__ void count_up(order_task task) {
  wait_for_predecessor();
  size_t i = map_index();
  if (i < task.wanted)
    task.out[i] = task.first + (uint32_t)i;
}

bool order_by_sorting(struct job *job, const struct key_layout *keys, order_task task) {
  if (job->policies->sort.algorithm == SORT_AUTO && task.count <= RANK_SORT_MAX_COUNT &&
      keys->width <= 64)
    return order_by_ranking(job, keys, task);
  return order_by_words(job, keys, task);
}

bool cuda_order(struct job *job, const struct key_layout *keys, uint32_t count, uint32_t first,
                uint32_t wanted, uint32_t *items) {
  order_task task = {NULL, count, bit_width((count - 1) | 1), first, wanted, items};
  if (wanted == 0 || keys->width == 0)
    return cuda_launch(job, "count_up", map_shape(wanted), count_up, task);

  size_t mark = job->block_count;
  for (uint32_t before = 0; task.count != before;) {
    before = task.count;
    if (!order_narrow(job, keys, &task))
      return false;
  }
  if (!order_by_sorting(job, keys, task))
    return false;
  job_rewind(job, mark);
  return true;
}
