/* Sorts strings with the CPU backend's integer sort, a word at a time.
 *
 * A run is a range of places whose strings agree up to some depth. A round skips whatever else all
 * of them share, packs the next bytes into a key, sorts by it, and leaves the ties as new runs. The
 * key is a number in the base of the bytes that occur, so it holds 15 hexadecimal digits and not 8.
 * Long runs take a round with all threads; the rest are shared out, each to be finished by one. */
#include "ext/column/dictionary.h"
#include "kernels/common/memory.h"
#include "kernels/kernels.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { SHORT_RUN = 8, PREFETCH_DISTANCE = 16 };

struct sort {
  const struct entry *const *entries;
  uint32_t count, grain;
  /* By place. */
  uint32_t *items;
  bool *starts;
  uint32_t *depths; /* at the first place of a run that is not yet in order, its depth plus one */

  atomic_bool occurs[256];
  uint16_t digits[256]; /* from 1, as 0 is the end of the string */
  uint64_t base;
  uint32_t key_digits;
  uint64_t powers[64];

  struct policies policies;
  struct sorter *sorters; /* one for each worker */
};

/* One thread's means of sorting. */
struct sorter {
  struct control control;
  struct job job;
};

struct round {
  const struct sort *sort;
  uint32_t first, count, depth;
  _Atomic uint32_t shared; /* bytes from the depth on */
  uint64_t *keys;          /* by place before the round */
  uint32_t *order, *items;
};

static void find_bytes(void *context, size_t first, size_t end, int worker) {
  (void)worker;
  struct sort *sort = context;
  bool occurs[256] = {0};
  for (size_t i = first; i < end; i++) {
    struct string string = entry_string(sort->entries[i]);
    for (uint32_t at = 0; at < string.length; at++)
      occurs[string.bytes[at]] = true;
    sort->items[i] = (uint32_t)i;
    sort->starts[i] = i == 0;
    sort->depths[i] = i == 0;
  }
  for (int byte = 0; byte < 256; byte++)
    if (occurs[byte] && !sort->occurs[byte])
      sort->occurs[byte] = true;
}

/* The top bit of a key is left to tell blobs from text. */
static void choose_digits(struct sort *sort) {
  uint16_t next = 1;
  for (int byte = 0; byte < 256; byte++)
    sort->digits[byte] = sort->occurs[byte] ? next++ : 0;
  sort->base = MAXIMUM(next, 2);
  sort->powers[0] = 1;
  for (uint64_t power = 1; power <= SIGN_BIT / sort->base;)
    sort->powers[++sort->key_digits] = power *= sort->base;
}

/* The string at a place, while those that follow it, up to `end`, are fetched. */
static inline struct string string_at(const struct sort *sort, size_t place, size_t end,
                                      uint32_t depth) {
  if (place + 2 * PREFETCH_DISTANCE < end)
    __builtin_prefetch(&sort->entries[sort->items[place + 2 * PREFETCH_DISTANCE]]);
  if (place + PREFETCH_DISTANCE < end) {
    const struct entry *later = sort->entries[sort->items[place + PREFETCH_DISTANCE]];
    __builtin_prefetch(later);
    __builtin_prefetch(later->bytes + depth);
  }
  struct string string = entry_string(sort->entries[sort->items[place]]);
  return (struct string){string.bytes + depth, string.length - depth, string.blob};
}

static void find_shared(void *context, size_t first, size_t end, int worker) {
  (void)worker;
  struct round *round = context;
  struct string leader = string_at(round->sort, round->first, 0, round->depth);
  uint32_t known = round->shared, shared = MINIMUM(known, leader.length);
  for (size_t i = first; i < end && shared; i++) {
    struct string other =
        string_at(round->sort, round->first + i, round->first + end, round->depth);
    shared = MINIMUM(shared, other.length);
    if (memcmp(leader.bytes, other.bytes, shared) != 0)
      for (shared = 0; leader.bytes[shared] == other.bytes[shared];)
        shared++;
  }
  while (shared < known && !atomic_compare_exchange_weak(&round->shared, &known, shared)) {
  }
}

static void make_keys(void *context, size_t first, size_t end, int worker) {
  (void)worker;
  const struct round *round = context;
  const struct sort *sort = round->sort;
  for (size_t i = first; i < end; i++) {
    struct string rest = string_at(sort, round->first + i, round->first + end, round->depth);
    uint32_t length = MINIMUM(rest.length, sort->key_digits);
    uint64_t key = rest.blob ? SIGN_BIT : 0;
    for (uint32_t at = 0; at < length; at++)
      key += sort->digits[rest.bytes[at]] * sort->powers[sort->key_digits - 1 - at];
    round->keys[i] = key;
    round->items[i] = sort->items[round->first + i];
  }
}

/* Ties whose last digit is the end of the string are equal, and need nothing more. */
static void apply_order(void *context, size_t first, size_t end, int worker) {
  (void)worker;
  const struct round *round = context;
  const struct sort *sort = round->sort;
  const uint32_t *order = round->order;
  bool first_round = round->depth == round->shared; /* so items are their own places */
  uint64_t key = round->keys[order[first]], before = first ? round->keys[order[first - 1]] : ~key;
  for (size_t i = first; i < end; i++) {
    __builtin_prefetch(&round->keys[order[MINIMUM(i + PREFETCH_DISTANCE, end - 1)]]);
    uint64_t after = i + 1 < round->count ? round->keys[order[i + 1]] : ~key;
    bool open = key != before && key == after && (key & ~SIGN_BIT) % sort->base != 0;
    sort->items[round->first + i] = first_round ? order[i] : round->items[order[i]];
    if (i > 0)
      sort->starts[round->first + i] = key != before;
    sort->depths[round->first + i] = open ? round->depth + sort->key_digits + 1 : 0;
    before = key;
    key = after;
  }
}

static bool order_keys(struct job *job, const struct round *round) {
  const struct kernels *kernels = job->backend->kernels;
  struct vector keys = {.bits = round->keys, .tag = TAG_CODE};
  struct key_layout layout = {0};
  struct summary summary;
  if (!kernels->summarize(job, &keys, round->count, &summary))
    return false;
  key_layout_add(&layout, &keys, &summary, false, false);
  return kernels->order(job, &layout, round->count, 0, round->count, round->order);
}

static bool sort_round(const struct sort *sort, struct job *job, uint32_t first, uint32_t count) {
  struct round round = {sort, first, count, sort->depths[first] - 1, .shared = UINT32_MAX};
  struct control *control = job->control;
  if (!control_ranges(control, count, sort->grain, find_shared, &round))
    return false;
  round.depth += round.shared;
  bool ok = (round.keys = job_allocate(job, count, sizeof *round.keys)) &&
            (round.order = job_allocate(job, count, sizeof *round.order)) &&
            (round.items = job_allocate(job, count, sizeof *round.items)) &&
            control_ranges(control, count, sort->grain, make_keys, &round) &&
            order_keys(job, &round) &&
            control_ranges(control, count, sort->grain, apply_order, &round);
  job_rewind(job, 0);
  return ok;
}

static int compare_strings(struct string a, struct string b) {
  return string_compare(a, b, COLLATION_BINARY, ENCODING_UTF8);
}

static void sort_by_insertion(const struct sort *sort, uint32_t first, uint32_t count) {
  uint32_t depth = sort->depths[first] - 1, *items = sort->items;
  for (uint32_t next = first + 1; next < first + count; next++) {
    struct string string = string_at(sort, next, 0, depth);
    uint32_t item = items[next], place = next;
    int order = 1;
    for (; place > first; place--) {
      if ((order = compare_strings(string_at(sort, place - 1, 0, depth), string)) <= 0)
        break;
      items[place] = items[place - 1];
      sort->starts[place] = place - 1 == first || sort->starts[place - 1];
    }
    items[place] = item;
    if (place > first)
      sort->starts[place] = order != 0;
  }
  sort->depths[first] = 0;
}

/* The first place from `place` on at which a run starts, or `end`. */
static uint32_t next_start(const struct sort *sort, uint32_t place, uint32_t end) {
  const bool *start = memchr(sort->starts + place, true, end - place);
  return start ? (uint32_t)(start - sort->starts) : end;
}

/* Works on the runs between two starts until none is left with more than `least` strings. */
static bool sort_runs(const struct sort *sort, struct job *job, uint32_t place, uint32_t end,
                      uint32_t least) {
  while (place < end) {
    if (!sort->depths[place]) {
      place++;
      continue;
    }
    uint32_t count = next_start(sort, place + 1, end) - place;
    if (count <= least)
      place += count;
    else if (count <= SHORT_RUN)
      sort_by_insertion(sort, place, count);
    else if (!sort_round(sort, job, place, count))
      return false;
  }
  return true;
}

static bool open_job(struct job *job, struct control *control, const struct sort *sort) {
  *job = (struct job){cpu_backend_open(&control->status), control, .policies = &sort->policies};
  return job->backend;
}

static void close_job(struct job *job) {
  if (!job->backend)
    return;
  job_end(job);
  job->backend->kernels->close(job->backend);
}

struct shares {
  const struct sort *sort;
  uint32_t *edges; /* starts, about a grain apart */
};

static void sort_share(void *context, size_t task, int worker) {
  const struct shares *shares = context;
  struct sorter *sorter = &shares->sort->sorters[worker];
  sorter->control.threads = 1;
  if (sorter->control.status.code == STATUS_OK &&
      (sorter->job.backend || open_job(&sorter->job, &sorter->control, shares->sort)))
    sort_runs(shares->sort, &sorter->job, shares->edges[task], shares->edges[task + 1], 0);
}

static bool sort_short_runs(struct control *control, struct sort *sort) {
  size_t tasks = divide_up(sort->count, sort->grain),
         workers = MINIMUM(tasks, (size_t)control->threads);
  struct shares shares = {sort, calloc(tasks + 1, sizeof *shares.edges)};
  sort->sorters = calloc(workers, sizeof *sort->sorters);
  bool ok = (shares.edges && sort->sorters) || status_no_memory(&control->status);
  for (size_t i = 1; ok && i <= tasks; i++) {
    uint32_t place = (uint32_t)MINIMUM(i * sort->grain, sort->count);
    shares.edges[i] = next_start(sort, MAXIMUM(place, shares.edges[i - 1]), sort->count);
  }
  ok = ok && control_each(control, tasks, sort_share, &shares);
  for (size_t i = 0; sort->sorters && i < workers; i++) {
    close_job(&sort->sorters[i].job);
    if (ok && sort->sorters[i].control.status.code != STATUS_OK) {
      control->status = sort->sorters[i].control.status;
      ok = false;
    }
  }
  free(sort->sorters);
  free(shares.edges);
  return ok;
}

static bool sort_long_runs(struct control *control, const struct sort *sort) {
  struct job job = {0};
  uint32_t least = 2 * sort->grain;
  bool ok = sort->count <= least ||
            (open_job(&job, control, sort) && sort_runs(sort, &job, 0, sort->count, least));
  close_job(&job);
  return ok;
}

bool entries_sort(struct control *control, const struct entry *const *entries, uint32_t count,
                  uint32_t grain, uint32_t *items, bool *starts) {
  if (count == 0)
    return true;
  struct sort sort = {entries, count, grain, items, starts, .policies = policies_default(0)};
  sort.depths = memory_allocate(count * sizeof *sort.depths);
  if (!sort.depths)
    return status_no_memory(&control->status);
  bool ok = control_ranges(control, count, grain, find_bytes, &sort);
  choose_digits(&sort);
  ok = ok && sort_long_runs(control, &sort) && sort_short_runs(control, &sort);
  memory_release(sort.depths);
  return ok;
}
