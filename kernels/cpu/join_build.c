/* Builds the table of a join on equality.
 *
 * Each slot ends up with the least of its items, whatever order the threads run in. */
#include "kernels/cpu/join_table.h"

#include <stdatomic.h>

/* docs/internals/join-kernels.md gives the reasons for these. */
enum {
  DIRECT_SLOTS_PER_ITEM = 8,
  CACHED_SLOTS = 1 << 16,
  RANKED_KEYS_PER_ITEM = 64, /* of both sides */
  BLOOM_KEYS_PER_WORD = 4,
  BLOOM_WORD_LIMIT = 1 << 19,
  SHARED_BUILD_ITEMS = 2 * BLOCK_GRAIN
};

struct building {
  struct join_table table;
  const struct key_layout *keys;
  bool shared; /* among threads, which takes atomic instructions */
  atomic_bool repeated;
};

static inline void set_bits(uint64_t *word, uint64_t bits, bool shared) {
  if (!shared)
    *word |= bits;
  else if (~__atomic_load_n(word, __ATOMIC_RELAXED) & bits)
    __atomic_fetch_or(word, bits, __ATOMIC_RELAXED);
}

/* Fills a direct table, or a ranked one whose keys repeat. */
BLOCK_LOOPS static void lower_items(void *context, size_t first, size_t end, int worker) {
  (void)worker;
  struct building *building = context;
  const struct join_table table = building->table;
  uint32_t before = ROW_NONE; /* as long as every slot was empty */
  for (uint64_t keys[BLOCK_ITEMS]; first < end; first += BLOCK_ITEMS) {
    size_t count = block_size(first, end);
    read_keys(building->keys, first, count, keys);
    if (table.form == JOIN_RANKED)
      for (size_t i = 0; i < count; i++)
        keys[i] = rank_of(table.filter, keys[i]);
    if (building->shared)
      for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(&table.items[keys[MINIMUM(i + BLOCK_PREFETCH, count - 1)]]);
        before &= lower_shared(&table.items[keys[i]], (uint32_t)(first + i));
      }
    else
      for (size_t i = 0; i < count; i++) {
        uint32_t least = table.items[keys[i]];
        table.items[keys[i]] = MINIMUM(least, (uint32_t)(first + i));
        before &= least;
      }
  }
  if (before != ROW_NONE)
    building->repeated = true;
}

/* ---- Ranked tables ---- */

/* Keys often come in order, so the bits of one word are collected before they are stored. */
BLOCK_LOOPS static void mark_keys(void *context, size_t first, size_t end, int worker) {
  (void)worker;
  const struct building *building = context;
  uint64_t *filter = building->table.filter, keys[BLOCK_ITEMS], bits[BLOCK_ITEMS] = {0};
  for (; first < end; first += BLOCK_ITEMS) {
    size_t count = block_size(first, end), last = 0;
    read_keys(building->keys, first, count, keys);
    uint64_t collected = 0, word = keys[0] / RANKED_KEYS;
    for (size_t i = 0; i < count; i++) {
      uint64_t key = keys[i], another = key / RANKED_KEYS != word;
      last += another;
      keys[last] = word = key / RANKED_KEYS;
      bits[last] = collected = (collected & (another - 1)) | (uint64_t)1 << key % RANKED_KEYS;
    }
    for (size_t i = 0; i <= last; i++)
      set_bits(&filter[keys[i]], bits[i], building->shared);
  }
}

struct ranking {
  uint64_t *filter;
  uint64_t distinct;
};

BLOCK_LOOPS static void rank_words(void *context, size_t first, size_t end, int worker) {
  (void)worker;
  struct ranking *ranking = context;
  uint64_t *filter = ranking->filter, distinct = ranking->distinct;
  for (size_t i = first; i < end; i++) {
    uint64_t bits = filter[i];
    filter[i] = bits | distinct << 32;
    distinct += (uint64_t)__builtin_popcountll(bits);
  }
  ranking->distinct = distinct;
}

BLOCK_LOOPS static void place_items(void *context, size_t first, size_t end, int worker) {
  (void)worker;
  const struct building *building = context;
  const struct join_table table = building->table;
  for (uint64_t keys[BLOCK_ITEMS]; first < end; first += BLOCK_ITEMS) {
    size_t count = block_size(first, end);
    read_keys(building->keys, first, count, keys);
    for (size_t i = 0; i < count; i++)
      table.items[rank_of(table.filter, keys[i])] = (uint32_t)(first + i);
  }
}

/* ---- Hashed tables ---- */

/* Returns whether the key was there already. */
static inline bool insert(const struct join_table *table, const struct key_layout *keys,
                          size_t slot, uint64_t signature, uint32_t item, bool shared) {
  uint64_t entry = signature | item;
  for (;;) {
    uint64_t seen = __atomic_load_n(&table->slots[slot], __ATOMIC_RELAXED);
    uint32_t other = join_slot_item(table, seen, signature);
    bool same = other != ROW_NONE && (table->exact || key_compare(keys, item, other) == 0);
    if (!same && seen != UINT64_MAX) {
      slot = join_next_slot(table, slot);
    } else if (seen < entry) {
      return true;
    } else if (!shared) {
      table->slots[slot] = entry;
      return same;
    } else if (__atomic_compare_exchange_n(&table->slots[slot], &seen, entry, true,
                                           __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
      return same;
    }
  }
}

BLOCK_LOOPS static void insert_items(void *context, size_t first, size_t end, int worker) {
  (void)worker;
  struct building *building = context;
  const struct join_table table = building->table;
  bool repeated = false, shared = building->shared;
  for (uint64_t keys[BLOCK_ITEMS], hashes[BLOCK_ITEMS]; first < end; first += BLOCK_ITEMS) {
    size_t count = block_size(first, end);
    read_keys(building->keys, first, count, keys);
    for (size_t i = 0; i < count; i++) {
      hashes[i] = join_hash(keys[i]);
      block_prefetch(&table.slots[join_home_slot(&table, hashes[i])]);
    }
    for (size_t i = 0; table.filter && i < count; i++)
      set_bits(&table.filter[bloom_word(&table, hashes[i])], bloom_bits(hashes[i]), shared);
    for (size_t i = 0; i < count; i++)
      repeated |= insert(&table, building->keys, join_home_slot(&table, hashes[i]),
                         join_signature(&table, keys[i], hashes[i]), (uint32_t)(first + i), shared);
  }
  if (repeated)
    building->repeated = true;
}

/* ---- The whole ---- */

static void choose_form(struct join_table *table, int width, uint32_t probe_count) {
  size_t count = table->count, both = count + probe_count;
  size_t keys = width <= 32 ? (size_t)1 << width : SIZE_MAX;
  if (keys <= DIRECT_SLOTS_PER_ITEM * count || keys <= MINIMUM(both, CACHED_SLOTS)) {
    table->form = JOIN_DIRECT;
    table->slot_count = keys;
  } else if (keys <= RANKED_KEYS_PER_ITEM * both) {
    table->form = JOIN_RANKED;
    table->slot_count = count;
    table->filter_words = divide_up(keys, RANKED_KEYS);
  } else {
    table->form = JOIN_HASHED;
    table->slot_count = join_hashed_slot_count(count);
    size_t words = (size_t)1 << bit_width(count / BLOOM_KEYS_PER_WORD);
    table->filter_words = words <= BLOOM_WORD_LIMIT && probe_count > count ? words : 0;
  }
}

static bool over_items(struct job *job, struct building *building, control_range *range,
                       bool threaded) {
  return control_ranges_on(job->control, threaded ? CONTROL_MAX_THREADS : 1, building->table.count,
                           BLOCK_GRAIN, range, building);
}

static bool build_ranked(struct job *job, struct building *building) {
  const struct join_table *table = &building->table;
  struct ranking ranking = {table->filter, 0};
  if (!over_items(job, building, mark_keys, building->shared) ||
      !control_ranges_on(job->control, 1, table->filter_words, BLOCK_GRAIN, rank_words, &ranking))
    return false;
  if (ranking.distinct == table->count)
    return over_items(job, building, place_items, true);
  return cpu_fill(job, table->items, 0xff, ranking.distinct * sizeof *table->items) &&
         over_items(job, building, lower_items, building->shared);
}

bool cpu_join_build(struct job *job, const struct key_layout *keys, uint32_t probe_count,
                    struct join_table *table) {
  choose_form(table, keys->width, probe_count);
  size_t words = table->form == JOIN_HASHED ? table->slot_count : divide_up(table->slot_count, 2);
  if (!(table->slots = job_allocate(job, words + table->filter_words + 1, sizeof *table->slots)))
    return false;
  table->filter = table->filter_words ? table->slots + words : NULL;
  table->unique = (uint32_t *)(table->slots + words + table->filter_words);

  bool shared = job->control->threads > 1 && table->count >= SHARED_BUILD_ITEMS;
  struct building building = {*table, keys, shared, false};
  if (!cpu_fill(job, table->filter, 0, table->filter_words * sizeof *table->filter))
    return false;
  bool built =
      table->form == JOIN_RANKED
          ? build_ranked(job, &building)
          : cpu_fill(job, table->slots, 0xff, words * sizeof *table->slots) &&
                over_items(job, &building, table->form == JOIN_HASHED ? insert_items : lower_items,
                           shared);
  *table->unique = !building.repeated;
  return built;
}
