/* The earliest item with the least or greatest value: of everything, of each group, and running. */
#include "kernels/cpu/block.h"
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

/* A block of extremes, without their items. */
struct candidates {
  uint64_t merits[REDUCE_BLOCK];
  uint8_t tags[REDUCE_BLOCK];
};

BLOCK_LOOPS static void load_candidates(const struct search *search, size_t first, size_t count,
                                        struct candidates *restrict candidates) {
  struct reduce_block block;
  const struct vector flat =
      reduce_block_load(search->values, search->shape.order, first, count, &block);
  if (flat.tags)
    memcpy(candidates->tags, flat.tags, count);
  else
    memset(candidates->tags, flat.tag, count);
  bool greatest = search->greatest;
  for (size_t i = 0; i < count; i++)
    candidates->merits[i] =
        extreme_make(value_make(candidates->tags[i], flat.bits[i]), 0, greatest).merit;
}

/* Whether no candidate can beat an earlier best, as soon holds for most blocks of a long segment.
 */
BLOCK_LOOPS static bool all_lose(const struct candidates *candidates, size_t count,
                                 struct extreme best) {
  uint8_t threats = 0;
  for (size_t i = 0; i < count; i++) {
    uint8_t tag = candidates->tags[i];
    threats |= (tag != TAG_NULL) & ((tag != best.tag) | (candidates->merits[i] > best.merit));
  }
  return !threats;
}

/* Takes in a later item. Most lose to a value of their own tag, and the rest are mostly NULL. */
static inline void challenge(struct extreme *best, const struct candidates *candidates, size_t i,
                             size_t item, bool greatest) {
  struct extreme challenger = {candidates->merits[i], (uint32_t)item, candidates->tags[i]};
  if (__builtin_expect(challenger.tag == best->tag && challenger.merit <= best->merit, true))
    return;
  if (challenger.tag == best->tag || best->tag == TAG_NULL)
    *best = challenger;
  else if (challenger.tag != TAG_NULL)
    *best = extreme_better(*best, challenger, greatest);
}

static void fill_slots(void *context, size_t first, size_t end, int worker) {
  const struct search *search = context;
  struct extreme *table = slot_table(&search->tables, worker);
  struct candidates candidates;
  for (; first < end; first += REDUCE_BLOCK) {
    size_t count = MINIMUM(REDUCE_BLOCK, end - first);
    const uint32_t *slots = search->groups->item_slots + first;
    slot_table_prefetch(&search->tables, worker, slots, count);
    load_candidates(search, first, count, &candidates);
    for (size_t i = 0; i < count; i++)
      challenge(&table[slots[i]], &candidates, i, first + i, search->greatest);
  }
}

static void write_slots(void *context, size_t first, size_t end, int worker) {
  (void)worker;
  const struct search *search = context;
  for (size_t group = first; group < end; group++) {
    struct extreme best = {0};
    for (int owner = 0; owner < search->tables.count; owner++) {
      const struct extreme *table = slot_table(&search->tables, owner);
      best = extreme_better(best, table[search->groups->group_slots[group]], search->greatest);
    }
    search->items[group] = extreme_item(best);
  }
}

/* Goes on from `best` over places first to end - 1, and returns the last segment's best so far.
 * Within a segment, items ascend. `items` may be NULL. */
static struct extreme scan_places(const struct search *search, size_t first, size_t end,
                                  struct extreme best, uint32_t *items) {
  const struct scan_shape shape = search->shape;
  size_t segment = scan_segment_at(&shape, first);
  size_t segment_end = scan_segment_start(&shape, segment + 1);
  struct candidates candidates;
  for (; first < end; first += REDUCE_BLOCK) {
    size_t block_end = MINIMUM(first + REDUCE_BLOCK, end);
    load_candidates(search, first, block_end - first, &candidates);
    if (block_end < segment_end && all_lose(&candidates, block_end - first, best)) {
      for (size_t place = first; items && shape.running && place < block_end; place++)
        items[place] = extreme_item(best);
      continue;
    }
    for (size_t place = first; place < block_end;) {
      if (place == segment_end) {
        best = (struct extreme){0};
        segment_end = scan_segment_start(&shape, ++segment + 1);
      }
      for (size_t stop = MINIMUM(segment_end, block_end); place < stop; place++) {
        challenge(&best, &candidates, place - first, shape.order ? shape.order[place] : place,
                  search->greatest);
        if (items && shape.running)
          items[place] = extreme_item(best);
      }
      if (items && !shape.running)
        items[segment] = extreme_item(best);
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
      search->carries[chunk] =
          extreme_better(search->carries[chunk - 1], search->carries[chunk], search->greatest);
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
  job_release(job, search.tables.memory);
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
