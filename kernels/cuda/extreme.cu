/* The earliest item with the least or greatest value: of everything, of each group, and running. */
#include "kernels/cuda/reduce_scan.cuh"
#include "kernels/cuda/reduce_slots.cuh"

struct scan_extremes {
  using state = struct extreme;
  struct vector values;
  bool greatest;
  uint32_t *items;

  __device__ state combine(state a, state b) const {
    return extreme_better(a, b, greatest);
  }
  __device__ void load(const struct scan_shape &shape, const uint32_t *places, const uint32_t *,
                       state *states) const {
    uint32_t ordered[BATCH];
    struct value loaded[BATCH];
    batch_look_up(shape.order, places, ordered);
    batch_load(values, ordered, loaded);
    FOR_BATCH(i) {
      states[i] = extreme_make(loaded[i], ordered[i], greatest);
    }
  }
  __device__ void write(size_t output, state best) const {
    items[output] = extreme_item(best);
  }
};

/* The best item has the least word of its sort key and then its number. Atomics take 64 bits, so a
 * longer word takes two rounds: one for its leading bits, and one among the items that tie there.
 */
struct slot_extremes : keep_least<unsigned long long> {
  struct key_layout key;
  struct vector values;
  const uint32_t *item_slots;
  const state *leaders; /* the table of the first round, in the second */
  bool leading;

  __device__ void load(const uint32_t *items, uint32_t *slots, state *states) const {
    struct value loaded[BATCH];
    unsigned __int128 words[BATCH] = {};
    batch_look_up(item_slots, items, slots);
    batch_load(values, items, loaded);
    for (int index = 0; index < key.field_count; index++) {
      const struct key_field *field = &key.fields[index];
      FOR_BATCH(i) {
        words[i] = words[i] << field->width | key_field_encode(field, loaded[i]);
      }
    }
    FOR_BATCH(i) {
      unsigned __int128 word = ~(words[i] << 32 | items[i]);
      state lead = (state)(word >> MAXIMUM(key.width - 32, 0));
      bool competes = loaded[i].tag != TAG_NULL && (!leaders || leaders[slots[i]] == lead);
      states[i] = !competes ? 0 : leading ? lead : (state)word;
    }
  }
};

static __global__ void write_winners(const slot_extremes::state *table, struct groups groups,
                                     uint32_t *items) {
  wait_for_predecessor();
  size_t group = map_index();
  if (group < groups.count)
    items[group] = ~(uint32_t)table[groups.group_slots[group]];
}

static bool slotted_extremes(struct job *job, const struct groups *groups,
                             const struct vector *values, const struct summary *summary,
                             bool greatest, uint32_t count, uint32_t *items) {
  size_t mark = job->block_count;
  slot_extremes operation = {{}, {}, *values, groups->item_slots, NULL, true};
  key_layout_add(&operation.key, values, summary, greatest, true);
  slot_extremes::state *table = slots_fill(job, "extremes", operation, groups->slot_count, count);
  if (table && operation.key.width > 32) {
    operation.leaders = table;
    operation.leading = false;
    table = slots_fill(job, "extremes", operation, groups->slot_count, count);
  }
  bool launched = table && cuda_launch(job, "extremes", map_shape(groups->count), write_winners,
                                       table, *groups, items);
  job_rewind(job, mark);
  return launched;
}

bool cuda_group_extreme(struct job *job, const struct groups *groups, const struct vector *values,
                        const struct summary *summary, bool greatest, uint32_t count,
                        uint32_t *items) {
  job_note(job, "extremes");
  if (groups->form == GROUPS_SLOTTED)
    return slotted_extremes(job, groups, values, summary, greatest, count, items);
  return (groups->form == GROUPS_SORTED && count == 0) ||
         scan_run(job, "extremes", scan_extremes{*values, greatest, items},
                  scan_shape_of_groups(groups, count));
}

bool cuda_running_extreme(struct job *job, const struct segments *partitions,
                          const struct vector *values, bool greatest, uint32_t count,
                          uint32_t *items) {
  job_note(job, "running extreme");
  return scan_run(job, "a running extreme", scan_extremes{*values, greatest, items},
                  scan_shape_of_window(partitions, count));
}
