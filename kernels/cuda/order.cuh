/* What the parts of cuda_order share. */
#ifndef GPUSORT_CUDA_ORDER_CUH
#define GPUSORT_CUDA_ORDER_CUH

#include "kernels/common/order_plan.h"
#include "kernels/cuda/launch.cuh"

/* Places first to first + wanted - 1 of the order of some items, by key and then by item. */
struct order_task {
  const uint32_t *list; /* the items, in any order; NULL for 0 to count - 1 */
  uint32_t count;
  int item_bits; /* enough for every item */
  uint32_t first, wanted;
  uint32_t *out;
};

/* order.cu: by whichever sort suits the size. */
bool order_by_sorting(struct job *job, const struct key_layout *keys, order_task task);

/* order_select.cu: cuts the task down to candidates for its places, which come from the job. It
 * leaves a wide range, or one that its sample missed, as it is. */
bool order_narrow(struct job *job, const struct key_layout *keys, order_task *task);

/* order_pairs.cu: one or two launches, for few items and keys of at most 64 bits. */
enum { RANK_SORT_MAX_COUNT = 24576 }; /* at 32,768 it took 42 us on an H200, and the slabs 32 */
bool order_by_ranking(struct job *job, const struct key_layout *keys, order_task task);

/* order_pairs.cu: surveys items 0 to count - 1, and waits for the GPU. Returns their shared bits,
 * as order_plan.h describes them, in the mailbox; NULL on failure. */
const uint8_t *order_survey(struct job *job, const struct key_layout *keys, uint32_t count);

/* order_words.cu: any task, by sorting packed words. */
bool order_by_words(struct job *job, const struct key_layout *keys, order_task task);

/* slab.cu: sorts 32-bit or 64-bit words. `out` has room for whole slabs, and may be `in`. */
template <typename Word>
bool slab_sort(struct job *job, const Word *in, Word *out, uint32_t count);

/* slab_partition.cu: the same, for PARTITION_MIN_COUNT to PARTITION_MAX_COUNT unequal words, which
 * it shuffles. `out` is other memory. */
template <typename Word>
bool slab_partition_sort(struct job *job, Word *words, Word *out, uint32_t count);

/* radix.cu: sorts stably on bits low to high - 1, and may swap the two buffers. */
template <typename Word>
bool radix_sort(struct job *job, Word **words, Word **spare, uint32_t count, int low, int high);

static __device__ __forceinline__ uint32_t task_item(const order_task &task, size_t position) {
  return task.list ? task.list[position] : (uint32_t)position;
}

static __device__ __forceinline__ void task_place(const order_task &task, uint32_t place,
                                                  uint32_t item) {
  if (place - task.first < task.wanted)
    task.out[place - task.first] = item;
}

/* key_window for several items, with all their loads of a field in flight together. */
template <int COUNT>
static __device__ __forceinline__ void key_windows(const struct key_layout &keys,
                                                   const uint32_t (&items)[COUNT], int start,
                                                   int width, uint64_t (&windows)[COUNT]) {
#pragma unroll
  for (int i = 0; i < COUNT; i++)
    windows[i] = 0;
  for (const struct key_field *field = keys.fields; width > 0; field++) {
    int available = field->width - start;
    start = MAXIMUM(-available, 0);
    if (available <= 0)
      continue;
    const struct vector &vector = field->vector;
    uint32_t rows[COUNT];
    struct value values[COUNT];
#pragma unroll
    for (int i = 0; i < COUNT; i++)
      rows[i] = vector.rows ? vector.rows[items[i]] : items[i];
#pragma unroll
    for (int i = 0; i < COUNT; i++)
      values[i] = {vector.bits[rows[i]], vector.tags ? vector.tags[rows[i]] : vector.tag};

    int taken = MINIMUM(available, width);
    uint64_t mask = UINT64_MAX >> (64 - taken);
    auto append = [&](int i, uint64_t encoded) {
      windows[i] = windows[i] << taken % 64 | (encoded >> (available - taken) & mask);
    };
    if (field->source == KEY_ORDINAL && !vector.tags) {
      /* The usual case, where the tests of source and tag leave the loop. */
#pragma unroll
      for (int i = 0; i < COUNT; i++)
        append(i, key_field_encode(field, {values[i].bits, vector.tag}));
    } else {
#pragma unroll
      for (int i = 0; i < COUNT; i++)
        append(i, key_field_encode(field, values[i]));
    }
    width -= taken;
  }
}

#endif
