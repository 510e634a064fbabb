/* Dividing items into groups, and the percentile of each. */
#include "kernels/common/percentile.h"
#include "kernels/cpu/key_block.h"
#include "kernels/cpu/reduce.h"

/* To group and sum 10 million items on an EPYC took 165 ms of processor time in 2^18 slots, 260 in
 * 2^19 and 290 in 2^20, and about 265 by sorting, which can also use more threads. */
enum { WIDEST_SLOTTED = 19 };

/* The tables hold the complement of each slot's earliest item, which is 0 for ROW_NONE. */
struct slotting {
  const struct key_layout *keys;
  struct groups *groups;
  struct slot_tables tables;
};

static void assign_slots(void *context, size_t first, size_t end, int worker) {
  const struct slotting *slotting = context;
  uint32_t *table = slot_table(&slotting->tables, worker);
  uint32_t *item_slots = slotting->groups->item_slots;
  bool large = slotting->groups->slot_count > REDUCE_CHUNK;
  uint64_t slots[KEY_BLOCK];
  for (; first < end; first += KEY_BLOCK) {
    size_t count = MINIMUM(KEY_BLOCK, end - first);
    key_block_read(slotting->keys, first, first + count, 0, slotting->keys->width, slots);
    for (size_t i = 0; i < count; i++) {
      item_slots[first + i] = (uint32_t)slots[i];
      uint32_t earliest = table[slots[i]], item = ~(uint32_t)(first + i);
      /* In a small table a branch is soon always right; in a large one it would stall the loads. */
      if (large || !earliest)
        table[slots[i]] = MAXIMUM(earliest, item);
    }
  }
}

static void number_groups(const struct slot_tables *tables, struct groups *groups) {
  uint32_t count = 0;
  for (uint32_t slot = 0; slot < groups->slot_count; slot++) {
    uint32_t earliest = 0;
    for (int worker = 0; worker < tables->count; worker++)
      earliest = MAXIMUM(earliest, ((const uint32_t *)slot_table(tables, worker))[slot]);
    groups->first_items[count] = ~earliest;
    groups->group_slots[count] = slot;
    count += earliest != 0;
  }
  groups->count = count;
}

bool cpu_group(struct job *job, const struct key_layout *keys, uint32_t count,
               struct groups *groups) {
  uint32_t slot_count = groups_slot_count(keys, count, WIDEST_SLOTTED);
  if (!slot_count)
    return groups_by_sorting(job, keys, count, groups);
  struct slotting slotting = {.keys = keys, .groups = groups};
  if (!groups_allocate_slotted(job, slot_count, count, groups) ||
      !slot_tables_fill(job, &slotting.tables, slot_count, sizeof(uint32_t), count, assign_slots,
                        &slotting))
    return false;
  number_groups(&slotting.tables, groups);
  job_release(job, slotting.tables.memory);
  return true;
}

struct percentiles {
  const struct vector *sorted;
  const uint32_t *starts;
  double percent;
  struct output out;
};

static void write_percentiles(void *context, size_t first, size_t end, int worker) {
  (void)worker;
  const struct percentiles *task = context;
  for (size_t i = first; i < end; i++)
    output_set(
        task->out, i,
        percentile_of_sorted(task->sorted, task->starts[i], task->starts[i + 1], task->percent));
}

bool cpu_percentile(struct job *job, const struct vector *sorted, const struct segments *segments,
                    double percent, struct output out) {
  struct percentiles task = {sorted, segments->starts, percent, out};
  job_note(job, "percentile");
  return control_ranges(job->control, segments->count, REDUCE_CHUNK / 4, write_percentiles, &task);
}
