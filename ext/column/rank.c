/* Ranking: a collation becomes BINARY by rewriting the strings, which are then sorted and numbered.
 */
#include "ext/column/builder.h"
#include "ext/column/dictionary.h"
#include "ext/column/recode.h"
#include "kernels/common/memory.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { GRAIN = 1 << 16, PREFETCH_DISTANCE = 16 };

/* A task that reads whole strings takes this many, or fewer if they are long or some threads would
 * have none. */
enum { TASK_STRINGS = 1 << 15, TASK_BYTES = 2 << 20, LEAST_TASK_STRINGS = 1 << 12 };

/* About the most that sorting and numbering hold at once, for each string. */
enum { SCRATCH_BYTES = 48 };

struct ranking {
  const struct dictionary *dictionary;
  enum collation collation;

  const struct entry **keys; /* by code, unless the collation is BINARY */
  struct pool *pools;        /* each worker's rewritten strings */
  atomic_bool out_of_memory;

  uint32_t *codes; /* in order */
  bool *starts;
  uint32_t *first_ranks; /* for each range of places, the distinct strings before it */
  uint32_t *ranks;       /* by code */
  struct dictionary *ranked;
};

static void rewrite_strings(void *context, size_t first, size_t end, int worker) {
  struct ranking *ranking = context;
  struct pool pool = ranking->pools[worker];
  for (size_t code = first; code < end; code++) {
    struct string text = entry_string(ranking->keys[code] = ranking->dictionary->entries[code]);
    if (text.blob)
      continue;
    size_t longest = (size_t)text.length + text.length / 2;
    struct entry *key = longest <= INT32_MAX ? pool_reserve(&pool, longest) : NULL;
    if (!key) {
      ranking->out_of_memory = true;
      break;
    }
    size_t length =
        string_collation_key(text, ranking->collation, ranking->dictionary->encoding, key->bytes);
    if (length == text.length && memcmp(key->bytes, text.bytes, length) == 0)
      continue;
    key->header = (uint32_t)length * 2;
    pool_commit(&pool, key);
    ranking->keys[code] = key;
  }
  ranking->pools[worker] = pool;
}

static bool sort_codes(struct control *control, struct ranking *ranking) {
  const struct dictionary *dictionary = ranking->dictionary;
  uint32_t count = dictionary->count;
  size_t average_bytes = dictionary_bytes(dictionary) / (count + 1);
  uint32_t grain = (uint32_t)MINIMUM(TASK_BYTES / (average_bytes + 1) + 1, TASK_STRINGS);
  grain = MINIMUM(grain, MAXIMUM(count / (uint32_t)control->threads, LEAST_TASK_STRINGS));
  if (ranking->collation == COLLATION_BINARY)
    return entries_sort(control, dictionary->entries, count, grain, ranking->codes,
                        ranking->starts);

  ranking->keys = memory_allocate(count * sizeof *ranking->keys);
  ranking->pools = calloc((size_t)control->threads, sizeof *ranking->pools);
  bool ok = ((ranking->keys && ranking->pools) || status_no_memory(&control->status)) &&
            control_ranges(control, count, grain, rewrite_strings, ranking) &&
            (!ranking->out_of_memory || status_no_memory(&control->status)) &&
            entries_sort(control, ranking->keys, count, grain, ranking->codes, ranking->starts);
  for (int i = 0; ranking->pools && i < control->threads; i++)
    pool_clear(&ranking->pools[i]);
  free(ranking->pools);
  memory_release(ranking->keys);
  return ok;
}

static void count_starts(void *context, size_t first, size_t end, int worker) {
  (void)worker;
  const struct ranking *ranking = context;
  uint32_t count = 0;
  for (size_t place = first; place < end; place++)
    count += ranking->starts[place];
  ranking->first_ranks[first / GRAIN + 1] = count;
}

static void assign_ranks(void *context, size_t first, size_t end, int worker) {
  (void)worker;
  const struct ranking *ranking = context;
  const struct entry *const *entries = ranking->dictionary->entries;
  uint32_t next = ranking->first_ranks[first / GRAIN];
  for (size_t place = first; place < end; place++) {
    uint32_t code = ranking->codes[place];
    uint32_t later = ranking->codes[MINIMUM(place + PREFETCH_DISTANCE, end - 1)];
    __builtin_prefetch(&entries[later]);
    __builtin_prefetch(&ranking->ranks[later], 1);
    if (ranking->starts[place])
      ranking->ranked->entries[next++] = entries[code];
    ranking->ranks[code] = next - 1;
  }
}

static bool sort_and_number(struct control *control, struct ranking *ranking) {
  uint32_t count = ranking->dictionary->count;
  size_t ranges = divide_up(count, GRAIN);
  if (!column_fits(control, (size_t)count * SCRATCH_BYTES))
    return false;
  ranking->codes = memory_allocate(count * sizeof *ranking->codes);
  ranking->starts = memory_allocate(count * sizeof *ranking->starts);
  ranking->ranks = memory_allocate(count * sizeof *ranking->ranks);
  ranking->first_ranks = calloc(ranges + 1, sizeof *ranking->first_ranks);
  if (!ranking->codes || !ranking->starts || !ranking->ranks || !ranking->first_ranks)
    return status_no_memory(&control->status);
  if (!sort_codes(control, ranking) ||
      !control_ranges(control, count, GRAIN, count_starts, ranking))
    return false;
  for (size_t i = 0; i < ranges; i++)
    ranking->first_ranks[i + 1] += ranking->first_ranks[i];
  ranking->ranked =
      dictionary_derive(ranking->dictionary, ranking->first_ranks[ranges], &control->status);
  if (!ranking->ranked)
    return false;
  ranking->ranked->ranked = ranking->collation;
  return control_ranges(control, count, GRAIN, assign_ranks, ranking);
}

struct dictionary *dictionary_rank(struct control *control, const struct dictionary *dictionary,
                                   enum collation collation, uint32_t **ranks) {
  struct ranking ranking = {dictionary, .collation = collation};
  bool ok = sort_and_number(control, &ranking);
  memory_release(ranking.codes);
  memory_release(ranking.starts);
  free(ranking.first_ranks);
  if (ok) {
    *ranks = ranking.ranks;
    return ranking.ranked;
  }
  memory_release(ranking.ranks);
  dictionary_release(ranking.ranked);
  return NULL;
}

struct column *column_rank(struct control *control, const struct column *column,
                           enum collation collation) {
  if (dictionary_is_ranked(column->dictionary, collation))
    return column_retain((struct column *)column);
  uint32_t *ranks = NULL;
  struct dictionary *dictionary = dictionary_rank(control, column->dictionary, collation, &ranks);
  struct column *ranked = dictionary ? column_map_codes(control, column, ranks, dictionary) : NULL;
  memory_release(ranks);
  dictionary_release(dictionary);
  return ranked;
}
