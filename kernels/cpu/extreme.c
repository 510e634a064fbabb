/* The earliest item with the least or greatest value: of everything, of each group, and running. */
#include "kernels/cpu/reduce.h"

struct search {
  const struct vector *values;
  bool greatest;
  uint32_t *items;
  const struct groups *groups;
  struct slot_tables tables;
  struct scan_shape shape;
  struct extreme *carries; /* out of each chunk but the last */
};

static inline void keep_better(struct extreme *best, struct extreme challenger, bool greatest) {
  if (extreme_beats(challenger, *best, greatest))
    *best = challenger;
}

/* Whether a value is sure to lose to one of an earlier item, as most do. */
static inline bool plainly_loses(struct value value, const struct extreme *best, uint64_t flip) {
  return value.tag == best->tag &&
         (value_ordinal(value) ^ flip) >= (value_ordinal(value_make(value.tag, best->bits)) ^ flip);
}

static void fill_slots(void *context, size_t first, size_t end, int worker) {
  const struct search *search = context;
  struct extreme *table =
      (struct extreme *)search->tables.entries + (size_t)worker * search->tables.stride;
  const uint32_t *slots = search->groups->item_slots;
  uint64_t flip = search->greatest ? UINT64_MAX : 0;
  struct reduce_block block;
  for (; first < end; first += REDUCE_BLOCK) {
    size_t count = MINIMUM(REDUCE_BLOCK, end - first);
    struct vector flat = reduce_block_load(search->values, NULL, first, count, &block);
    for (size_t i = 0; i < count; i++) {
      struct value value = {flat.bits[i], flat.tags ? flat.tags[i] : flat.tag};
      if (!plainly_loses(value, &table[slots[first + i]], flip))
        keep_better(&table[slots[first + i]], extreme_make(value, first + i), search->greatest);
    }
  }
}

static void write_slots(void *context, size_t first, size_t end, int worker) {
  (void)worker;
  const struct search *search = context;
  const struct extreme *entries = search->tables.entries;
  for (size_t group = first; group < end; group++) {
    struct extreme best = {0};
    for (size_t i = 0; i < (size_t)search->tables.count; i++)
      keep_better(&best, entries[i * search->tables.stride + search->groups->group_slots[group]],
                  search->greatest);
    search->items[group] = extreme_item(best);
  }
}

/* Goes on from `best` over places first to end - 1, and returns the last segment's best so far.
 * Within a segment, items ascend. */
static struct extreme scan_places(const struct search *search, size_t first, size_t end,
                                  struct extreme best, uint32_t *items) {
  const struct scan_shape shape = search->shape;
  uint64_t flip = search->greatest ? UINT64_MAX : 0;
  size_t segment = scan_segment_at(&shape, first);
  size_t segment_end = scan_segment_start(&shape, segment + 1);
  struct reduce_block block;
  for (; first < end; first += REDUCE_BLOCK) {
    size_t count = MINIMUM(REDUCE_BLOCK, end - first);
    struct vector flat = reduce_block_load(search->values, shape.order, first, count, &block);
    for (size_t i = 0, place = first; i < count; i++, place++) {
      if (place == segment_end) {
        best = (struct extreme){0};
        segment_end = shape.segments.starts[++segment + 1];
      }
      struct value value = {flat.bits[i], flat.tags ? flat.tags[i] : flat.tag};
      if (!plainly_loses(value, &best, flip))
        keep_better(&best, extreme_make(value, shape.order ? shape.order[place] : place),
                    search->greatest);
      if (items && (shape.running || place + 1 == segment_end))
        items[shape.running ? place : segment] = extreme_item(best);
    }
  }
  return best;
}

static void reduce_open_end(void *context, size_t chunk, int worker) {
  (void)worker;
  const struct search *search = context;
  size_t first = chunk * REDUCE_CHUNK, end = first + REDUCE_CHUNK;
  search->carries[chunk] = scan_places(search, scan_open_start(&search->shape, first, end), end,
                                       (struct extreme){0}, NULL);
}

static void scan_chunk(void *context, size_t first, size_t end, int worker) {
  (void)worker;
  const struct search *search = context;
  struct extreme carry = first ? search->carries[first / REDUCE_CHUNK - 1] : (struct extreme){0};
  if (!search->shape.running)
    end = scan_open_start(&search->shape, first, end);
  scan_places(search, first, end, carry, search->items);
}

static bool run_scan(struct job *job, struct search *search) {
  const struct scan_shape *shape = &search->shape;
  size_t carry_count = shape->count ? (shape->count - 1) / REDUCE_CHUNK : 0;
  if (carry_count) {
    search->carries = job_allocate(job, carry_count, sizeof *search->carries);
    if (!search->carries || !control_each(job->control, carry_count, reduce_open_end, search))
      return false;
  }
  for (size_t chunk = 1, first = REDUCE_CHUNK; chunk < carry_count; chunk++, first += REDUCE_CHUNK)
    if (scan_open_start(shape, 0, first + REDUCE_CHUNK) < first)
      keep_better(&search->carries[chunk], search->carries[chunk - 1], search->greatest);
  bool finished = control_ranges(job->control, shape->count, REDUCE_CHUNK, scan_chunk, search);
  job_release(job, search->carries);
  return finished;
}

bool cpu_group_extreme(struct job *job, const struct groups *groups, const struct vector *values,
                       const struct summary *summary, bool greatest, uint32_t count,
                       uint32_t *items) {
  (void)summary;
  struct search search = {.values = values, .greatest = greatest, .items = items, .groups = groups};
  job_note(job, "extremes");
  if (groups->form != GROUPS_SLOTTED) {
    if (groups->form == GROUPS_SINGLE)
      items[0] = ROW_NONE;
    search.shape = scan_shape_of_groups(groups, count);
    return run_scan(job, &search);
  }
  bool finished =
      slot_tables_fill(job, &search.tables, groups->slot_count, sizeof(struct extreme), count,
                       fill_slots, &search) &&
      control_ranges(job->control, groups->count, REDUCE_CHUNK / 4, write_slots, &search);
  job_release(job, search.tables.entries);
  return finished;
}

bool cpu_running_extreme(struct job *job, const struct segments *partitions,
                         const struct vector *values, bool greatest, uint32_t count,
                         uint32_t *items) {
  struct search search = {.values = values,
                          .greatest = greatest,
                          .items = items,
                          .shape = scan_shape_of_window(partitions, count)};
  job_note(job, "running extreme");
  return run_scan(job, &search);
}
