/* Looks items up in the table of a join on equality.
 *
 * A block of keys goes through a few short loops, each of which keeps some for the next. None has a
 * branch that depends on a key, so their cost does not depend on guessing which keys match, and
 * their cache misses overlap. */
#include "kernels/cpu/join_table.h"

#include <stdatomic.h>

/* Items are numbered from the start of their range. */
typedef uint16_t place;
_Static_assert(BLOCK_GRAIN <= UINT16_MAX + 1, "a range's places fit");

/* At -O3 GCC does not unroll, and these loops are short enough for their own counting to matter. */
#define UNROLLED _Pragma("GCC unroll 4")

/* One thread's state, from block to block. */
struct prober {
  struct join_table table;
  const struct join_probe *probe;
  bool all_matched; /* in the last block, so that a filter would probably be wasted */
  uint64_t keys[BLOCK_ITEMS];
};

/* Given an answer for each candidate, keeps the candidates that have found an item. */
static inline size_t keep_found(size_t count, place *restrict places, uint32_t *restrict found) {
  uint32_t matched = 0;
  for (size_t i = 0; i < count; i++)
    matched += found[i] != ROW_NONE;
  if (matched == count)
    return count;
  size_t kept = 0;
  UNROLLED for (size_t i = 0; i < count; i++) {
    uint32_t item = found[i];
    places[kept] = places[i];
    found[kept] = item;
    kept += item != ROW_NONE;
  }
  return kept;
}

static inline size_t list_all(size_t count, place *places) {
  for (size_t i = 0; i < count; i++)
    places[i] = (place)i;
  return count;
}

/* Each probe_ function lists the places in the block of the keys that match, and the item that each
 * has found. It returns how many, and may write as many as the block has. */

static inline size_t probe_direct(const struct prober *prober, size_t count, place *restrict places,
                                  uint32_t *restrict found) {
  const uint32_t *items = prober->table.items;
  if (prober->all_matched) {
    UNROLLED for (size_t i = 0; i < count; i++) {
      found[i] = items[prober->keys[i]];
    }
    return keep_found(list_all(count, places), places, found);
  }
  size_t matched = 0;
  UNROLLED for (size_t i = 0; i < count; i++) {
    uint32_t item = items[prober->keys[i]];
    places[matched] = (place)i;
    found[matched] = item;
    matched += item != ROW_NONE;
  }
  return matched;
}

static inline size_t probe_ranked(const struct prober *prober, size_t count, place *restrict places,
                                  uint32_t *restrict found) {
  const uint64_t *filter = prober->table.filter, *keys = prober->keys;
  const uint32_t *items = prober->table.items;
  if (prober->all_matched) {
    /* An absent key's rank may be one past the items, which is still within the table's block. */
    UNROLLED for (size_t i = 0; i < count; i++) {
      found[i] = items[rank_of(filter, keys[i])] | (is_ranked(filter, keys[i]) - 1);
    }
    return keep_found(list_all(count, places), places, found);
  }
  size_t matched = 0;
  UNROLLED for (size_t i = 0; i < count; i++) {
    places[matched] = (place)i;
    matched += is_ranked(filter, keys[i]);
  }
  for (size_t i = 0; i < matched; i++)
    found[i] = items[rank_of(filter, keys[places[i]])];
  return matched;
}

/* The plain lookup, for the few keys that the loops below leave undecided. */
static inline uint32_t look_up(const struct prober *prober, size_t item, uint64_t key,
                               bool compare) {
  const struct join_table *table = &prober->table;
  uint64_t hash = join_hash(key), signature = join_signature(table, key, hash);
  for (size_t slot = join_home_slot(table, hash); table->slots[slot] != UINT64_MAX;
       slot = join_next_slot(table, slot)) {
    uint32_t other = join_slot_item(table, table->slots[slot], signature);
    if (other != ROW_NONE &&
        (!compare ||
         key_compare_across(prober->probe->keys, item, prober->probe->table_keys, other) == 0))
      return other;
  }
  return ROW_NONE;
}

/* Checks matches of signatures against the keys themselves, and returns how many are left. */
static OUT_OF_LINE size_t confirm(const struct prober *prober, size_t first, size_t count,
                                  place *places, uint32_t *found) {
  const struct join_probe *probe = prober->probe;
  uint64_t own[BLOCK_ITEMS], other[BLOCK_ITEMS];
  for (int start = 0; count && start < probe->keys->width; start += 64) {
    int width = MINIMUM(probe->keys->width - start, 64);
    const uint64_t *keys = probe->keys->width <= 64 ? prober->keys : own;
    if (keys == own)
      key_block_read(probe->keys, first, first + places[count - 1] + 1, start, width, own);
    key_block_gather(probe->table_keys, found, count, start, width, other);
    for (size_t i = 0; i < count; i++)
      if (keys[places[i]] != other[i])
        found[i] = look_up(prober, first + places[i], prober->keys[places[i]], true);
    count = keep_found(count, places, found);
  }
  return count;
}

/* Matches signatures alone. Most keys are decided by their first two slots. */
static inline void search_slots(const struct prober *prober, const uint64_t *keys, size_t count,
                                uint32_t *restrict found) {
  const struct join_table table = prober->table;
  uint64_t homes[BLOCK_ITEMS], seconds[BLOCK_ITEMS], *firsts = homes;
  uint8_t undecided[BLOCK_ITEMS];
  for (size_t i = 0; i < count; i++)
    homes[i] = join_hash(keys[i]);
  for (size_t i = 0; i < count; i++) {
    homes[i] = join_home_slot(&table, homes[i]);
    block_prefetch(&table.slots[homes[i]]);
  }
  for (size_t i = 0; i < count; i++) {
    seconds[i] = table.slots[join_next_slot(&table, homes[i])];
    firsts[i] = table.slots[homes[i]];
  }
  for (size_t i = 0; i < count; i++) {
    uint64_t signature = join_signature(&table, keys[i], join_hash(keys[i]));
    uint64_t item = MINIMUM(firsts[i] ^ signature, seconds[i] ^ signature);
    found[i] = item < table.count ? (uint32_t)item : ROW_NONE;
    undecided[i] = (item >= table.count) & (MAXIMUM(firsts[i], seconds[i]) != UINT64_MAX);
  }
  for (const uint8_t *next = undecided;
       (next = memchr(next, 1, count - (size_t)(next - undecided))); next++)
    found[next - undecided] = look_up(prober, 0, keys[next - undecided], false);
}

static inline size_t probe_hashed(const struct prober *prober, size_t count, place *restrict places,
                                  uint32_t *restrict found) {
  const struct join_table table = prober->table;
  if (!table.filter || prober->all_matched) {
    search_slots(prober, prober->keys, count, found);
    return keep_found(list_all(count, places), places, found);
  }
  uint64_t bits[BLOCK_ITEMS], *keys = bits;
  uint32_t words[BLOCK_ITEMS];
  for (size_t i = 0; i < count; i++) {
    uint64_t hash = join_hash(prober->keys[i]);
    words[i] = (uint32_t)bloom_word(&table, hash);
    bits[i] = bloom_bits(hash);
  }
  size_t candidates = 0;
  UNROLLED for (size_t i = 0; i < count; i++) {
    places[candidates] = (place)i;
    candidates += !(bits[i] & ~table.filter[words[i]]);
  }
  for (size_t i = 0; i < candidates; i++)
    keys[i] = prober->keys[places[i]];
  search_slots(prober, keys, candidates, found);
  return keep_found(candidates, places, found);
}

BLOCK_LOOPS static size_t probe_block(struct prober *prober, size_t first, size_t count,
                                      place *places, uint32_t *found) {
  read_keys(prober->probe->keys, first, count, prober->keys);
  size_t matched = prober->table.form == JOIN_DIRECT   ? probe_direct(prober, count, places, found)
                   : prober->table.form == JOIN_RANKED ? probe_ranked(prober, count, places, found)
                                                       : probe_hashed(prober, count, places, found);
  if (!prober->table.exact)
    matched = confirm(prober, first, matched, places, found);
  prober->all_matched = matched == count;
  return matched;
}

static void prober_start(struct prober *prober, const struct join_probe *probe) {
  prober->table = *probe->table;
  prober->probe = probe;
  prober->all_matched = false;
}

/* ---- An answer for each item ---- */

struct probing {
  const struct join_probe *probe;
  uint32_t *out;
  atomic_uint matched;
};

static void answer_each(void *context, size_t first, size_t end, int worker) {
  (void)worker;
  struct probing *probing = context;
  struct prober prober;
  prober_start(&prober, probing->probe);
  place places[BLOCK_ITEMS] = {0};
  uint32_t found[BLOCK_ITEMS], in_range = 0;
  for (; first < end; first += BLOCK_ITEMS) {
    uint32_t *out = probing->out + first;
    size_t count = block_size(first, end),
           matched = probe_block(&prober, first, count, places, out);
    in_range += (uint32_t)matched;
    if (matched == count)
      continue;
    memcpy(found, out, matched * sizeof *out);
    memset(out, 0xff, count * sizeof *out);
    for (size_t i = 0; i < matched; i++)
      out[places[i]] = found[i];
  }
  probing->matched += in_range;
}

static void lower_found(void *context, size_t first, size_t end, int worker) {
  (void)worker;
  const struct probing *probing = context;
  struct prober prober;
  prober_start(&prober, probing->probe);
  place places[BLOCK_ITEMS] = {0};
  for (uint32_t found[BLOCK_ITEMS]; first < end; first += BLOCK_ITEMS) {
    size_t matched = probe_block(&prober, first, block_size(first, end), places, found);
    for (size_t i = 0; i < matched; i++)
      lower_shared(&probing->out[found[i]], (uint32_t)first + places[i]);
  }
}

bool cpu_join_probe_least(struct job *job, const struct join_probe *probe, uint32_t *least) {
  struct probing probing = {probe, least, 0};
  return cpu_fill(job, least, 0xff, probe->table->count * sizeof *least) &&
         control_ranges(job->control, probe->count, BLOCK_GRAIN, lower_found, &probing);
}

/* ---- Only the items that match ----
 *
 * Each range packs its matches at the start of its part of two scratch arrays, and touches no more
 * of them than that. If every item matches, one of the two is the answer already. */

struct selecting {
  const struct join_probe *probe;
  place *places;
  uint32_t *found;
  uint32_t *before; /* matches ahead of each range, and then in all */
  struct join_hits *hits;
};

BLOCK_LOOPS static void select_range(void *context, size_t first, size_t end, int worker) {
  (void)worker;
  const struct selecting selecting = *(const struct selecting *)context;
  struct prober prober;
  prober_start(&prober, selecting.probe);
  place places[BLOCK_ITEMS] = {0}, *range_places = selecting.places + first;
  size_t kept = 0;
  for (size_t done = 0; first + done < end; done += BLOCK_ITEMS) {
    size_t count = block_size(first + done, end);
    size_t matched =
        probe_block(&prober, first + done, count, places, selecting.found + first + kept);
    /* Places are written only once an item has failed to match. */
    if (kept + matched < done + count) {
      if (kept == done)
        list_all(kept, range_places);
      for (size_t i = 0; i < matched; i++)
        range_places[kept + i] = (place)(done + places[i]);
    }
    kept += matched;
  }
  selecting.before[first / BLOCK_GRAIN + 1] = (uint32_t)kept;
}

BLOCK_LOOPS static void collect_range(void *context, size_t first, size_t end, int worker) {
  (void)worker;
  const struct selecting selecting = *(const struct selecting *)context;
  size_t at = selecting.before[first / BLOCK_GRAIN];
  size_t count = selecting.before[first / BLOCK_GRAIN + 1] - at;
  uint32_t *items = selecting.hits->items + at;
  memcpy(selecting.hits->found + at, selecting.found + first, count * sizeof *selecting.found);
  if (count == end - first)
    for (size_t i = 0; i < count; i++)
      items[i] = (uint32_t)(first + i);
  else
    for (size_t i = 0; i < count; i++)
      items[i] = (uint32_t)first + selecting.places[first + i];
}

static bool select_matched(struct job *job, const struct join_probe *probe,
                           struct join_hits *hits) {
  size_t count = probe->count, ranges = divide_up(count, BLOCK_GRAIN);
  struct selecting selecting = {.probe = probe, .found = hits->found, .hits = hits};
  if (!(selecting.before = job_allocate(job, ranges + 1 + divide_up(count, 2), sizeof(uint32_t))))
    return false;
  selecting.places = (place *)(selecting.before + ranges + 1);
  if (!control_ranges(job->control, count, BLOCK_GRAIN, select_range, &selecting))
    return false;
  selecting.before[0] = 0;
  for (size_t i = 0; i < ranges; i++)
    selecting.before[i + 1] += selecting.before[i];
  hits->count = hits->matched = selecting.before[ranges];

  if (hits->count < count) {
    int threads = hits->count > 2 * BLOCK_GRAIN ? CONTROL_MAX_THREADS : 1;
    if (!(hits->items = job_allocate(job, hits->count, sizeof *hits->items)) ||
        !(hits->found = job_allocate(job, hits->count, sizeof *hits->found)) ||
        !control_ranges_on(job->control, threads, count, BLOCK_GRAIN, collect_range, &selecting))
      return false;
    job_release(job, selecting.found);
  }
  job_release(job, selecting.before);
  return true;
}

bool cpu_join_probe(struct job *job, const struct join_probe *probe, enum join_probe_mode mode,
                    struct join_hits *hits) {
  *hits = (struct join_hits){.count = probe->count, .repeated = !*probe->table->unique};
  if (!(hits->found = job_allocate(job, probe->count, sizeof *hits->found)))
    return false;
  if (mode == PROBE_MATCHED)
    return select_matched(job, probe, hits);
  struct probing probing = {probe, hits->found, 0};
  if (!control_ranges(job->control, probe->count, BLOCK_GRAIN, answer_each, &probing))
    return false;
  hits->matched = probing.matched;
  return true;
}
