/* Dividing items into groups, and the percentile of each. */
#include "kernels/common/percentile.h"
#include "kernels/cuda/reduce_scan.cuh"
#include "kernels/cuda/reduce_slots.cuh"

/* To group and sum 10 million items on an H200 took 650 us in 2^21 slots, and 940 in 2^22, where
 * the table outgrows the cache; by sorting, 830. */
enum { WIDEST_SLOTTED = 21 };

/* Writes each item's slot, and finds each slot's earliest item. */
struct assign_slots : keep_least<uint32_t> {
  struct key_layout keys;
  uint32_t *item_slots;

  __device__ void load(const uint32_t *items, uint32_t *slots, uint32_t *states) const {
    FOR_BATCH(i) {
      slots[i] = 0;
      states[i] = ~items[i];
    }
    for (int index = 0; index < keys.field_count; index++) {
      const struct key_field *field = &keys.fields[index];
      struct value values[BATCH];
      batch_load(field->vector, items, values);
      FOR_BATCH(i) {
        slots[i] = slots[i] << field->width | (uint32_t)key_field_encode(field, values[i]);
      }
    }
    FOR_BATCH(i) {
      item_slots[items[i]] = slots[i];
    }
  }
};

/* Counts the slots in use up to each one, which makes it a group. */
struct number_groups {
  using state = uint32_t;
  const uint32_t *table;
  struct groups groups;
  uint32_t *group_count;

  static __device__ uint32_t combine(uint32_t a, uint32_t b) {
    return a + b;
  }
  __device__ void load(const struct scan_shape &, const uint32_t *slots, const uint32_t *,
                       uint32_t *states) const {
    FOR_BATCH(i) {
      states[i] = table[slots[i]] != 0;
    }
  }
  __device__ void write(size_t slot, uint32_t used) const {
    if (table[slot]) {
      groups.first_items[used - 1] = ~table[slot];
      groups.group_slots[used - 1] = (uint32_t)slot;
    }
    if (slot + 1 == groups.slot_count)
      *group_count = used;
  }
};

bool cuda_group(struct job *job, const struct key_layout *keys, uint32_t count,
                struct groups *groups) {
  uint32_t slot_count = groups_slot_count(keys, count, WIDEST_SLOTTED);
  if (!slot_count)
    return groups_by_sorting(job, keys, count, groups);
  if (!groups_allocate_slotted(job, slot_count, count, groups))
    return false;
  uint32_t *group_count = (uint32_t *)cuda_of(job)->mailbox;
  uint32_t *table =
      slots_fill(job, "grouping", assign_slots{{}, *keys, groups->item_slots}, slot_count, count);
  if (!table ||
      !scan_run(job, "grouping", number_groups{table, *groups, group_count},
                scan_shape_of_window(NULL, slot_count)) ||
      !cuda_wait(job))
    return false;
  groups->count = *group_count;
  job_release(job, table);
  return true;
}

static __global__ void write_percentiles(struct vector sorted, struct segments segments,
                                         double percent, struct output out) {
  wait_for_predecessor();
  size_t i = map_index();
  if (i < segments.count)
    output_set(out, i,
               percentile_of_sorted(&sorted, segments.starts[i], segments.starts[i + 1], percent));
}

bool cuda_percentile(struct job *job, const struct vector *sorted, const struct segments *segments,
                     double percent, struct output out) {
  job_note(job, "percentile");
  return cuda_launch(job, "a percentile", map_shape(segments->count), write_percentiles, *sorted,
                     *segments, percent, out);
}
