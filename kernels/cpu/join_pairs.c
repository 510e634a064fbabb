/* Turns runs of matches into pairs. */
#include "kernels/cpu/join.h"

#include <stdatomic.h>

enum { TILE_ENTRIES = 16 << 10, PIECE_PAIRS = 256 << 10, SHORT_RUN = 16, RUNS_AHEAD = 16 };

struct run_finding {
  const uint32_t *ids;
  uint32_t count;
  struct join_run *runs;
};

static void find_runs_in_range(void *context, size_t first, size_t end, int worker) {
  (void)worker;
  const struct run_finding finding = *(const struct run_finding *)context;
  const uint32_t *ids = finding.ids;
  uint32_t changes[BLOCK_ITEMS] = {0};
  for (; first < end; first += BLOCK_ITEMS) {
    size_t count = 0;
    for (size_t i = MAXIMUM(first, 1); i < first + block_size(first, end); i++) {
      changes[count] = (uint32_t)i;
      count += ids[i] != ids[i - 1];
    }
    for (size_t i = 0; i < count; i++)
      finding.runs[ids[changes[i] - 1]].end = finding.runs[ids[changes[i]]].start = changes[i];
  }
  if (end == finding.count)
    finding.runs[ids[end - 1]].end = finding.count;
}

bool cpu_join_find_runs(struct job *job, const uint32_t *ids, uint32_t count, uint32_t run_count,
                        struct join_run *runs) {
  struct run_finding finding = {ids, count, runs};
  return cpu_fill(job, runs, 0, run_count * sizeof *runs) &&
         control_ranges(job->control, count, BLOCK_GRAIN, find_runs_in_range, &finding);
}

struct picking {
  struct join_matches matches;
  uint32_t *out;
};

static void pick_range(void *context, size_t first, size_t end, int worker) {
  (void)worker;
  const struct picking picking = *(const struct picking *)context;
  for (size_t i = first; i < end; i++)
    picking.out[i] = join_first_match(&picking.matches, i);
}

bool cpu_join_pick_first(struct job *job, const struct join_matches *matches, uint32_t *out) {
  struct picking picking = {*matches, out};
  return control_ranges(job->control, matches->count, BLOCK_GRAIN, pick_range, &picking);
}

struct counting {
  const struct join_expansion *expansion;
  atomic_bool unmatched;
};

static void count_tiles(void *context, size_t first, size_t end, int worker) {
  (void)worker;
  struct counting *counting = context;
  const struct join_expansion expansion = *counting->expansion;
  for (; first < end; first += TILE_ENTRIES) {
    uint64_t matched = 0, unmatched = 0;
    for (size_t i = first; i < MINIMUM(first + TILE_ENTRIES, end); i++) {
      struct join_run run = join_run_of(&expansion.matches, i);
      matched += run.end - run.start;
      unmatched += run.end == run.start;
    }
    expansion.tile_starts[first / TILE_ENTRIES + 1] = matched + (expansion.or_none ? unmatched : 0);
    if (unmatched)
      counting->unmatched = true;
  }
}

bool cpu_join_count_pairs(struct job *job, struct join_expansion *expansion, bool *unmatched) {
  uint32_t count = expansion->matches.count, tiles = (uint32_t)divide_up(count, TILE_ENTRIES);
  uint64_t *starts = expansion->tile_starts = job_allocate(job, tiles + 1, sizeof *starts);
  struct counting counting = {expansion, false};
  if (!starts || !control_ranges(job->control, count, BLOCK_GRAIN, count_tiles, &counting))
    return false;
  starts[0] = 0;
  for (uint32_t tile = 0; tile < tiles; tile++)
    starts[tile + 1] += starts[tile];
  expansion->tile_count = tiles;
  expansion->pairs.total = starts[tiles];
  *unmatched = counting.unmatched;
  return true;
}

/* Writes pairs `at` to at + count - 1 of the window: one left item, and the items from a place on.
 */
static inline void write_run(const struct join_pairs *pairs, size_t at, size_t count, uint32_t left,
                             const uint32_t *items, uint32_t place) {
  if (pairs->left)
    for (size_t i = 0; i < count; i++)
      pairs->left[at + i] = left;
  if (items)
    memcpy(pairs->right + at, items + place, count * sizeof *items);
  else
    for (size_t i = 0; i < count; i++)
      pairs->right[at + i] = place + (uint32_t)i;
}

BLOCK_LOOPS static void write_piece(void *context, size_t number, int worker) {
  (void)worker;
  const struct join_expansion expansion = *(const struct join_expansion *)context;
  const struct join_matches *matches = &expansion.matches;
  const struct join_piece piece = join_piece_at(&expansion, PIECE_PAIRS, number);
  if (piece.first >= piece.end)
    return;
  uint64_t to_skip = piece.first - expansion.tile_starts[piece.tile];
  size_t at = piece.first - expansion.first, end = piece.end - expansion.first;
  for (size_t entry = (size_t)piece.tile * TILE_ENTRIES; at < end; entry++) {
    if (matches->ids && matches->runs && entry + 2 * RUNS_AHEAD < matches->count) {
      uint32_t id = matches->ids[entry + 2 * RUNS_AHEAD];
      __builtin_prefetch(matches->runs + (id == ROW_NONE ? 0 : id));
    }
    if (matches->rights && entry + RUNS_AHEAD < matches->count)
      __builtin_prefetch(matches->rights + join_run_of(matches, entry + RUNS_AHEAD).start);
    struct join_run run = join_run_of(matches, entry);
    bool none = expansion.or_none && run.start == run.end;
    size_t count = run.end - run.start + none, skipped = MINIMUM(to_skip, count);
    to_skip -= skipped;
    count = MINIMUM(count - skipped, end - at);
    uint32_t left = matches->lefts ? matches->lefts[entry] : (uint32_t)entry;
    uint32_t place = none ? 0 : run.start + (uint32_t)skipped;
    /* A fixed length needs no branch that depends on the run. Later runs overwrite the excess. */
    if (count <= SHORT_RUN && end - at >= SHORT_RUN && matches->right_count - place >= SHORT_RUN)
      write_run(&expansion.pairs, at, SHORT_RUN, left, matches->rights, place);
    else
      write_run(&expansion.pairs, at, count, left, none ? NULL : matches->rights, place);
    if (none)
      expansion.pairs.right[at] = ROW_NONE;
    at += count;
  }
}

bool cpu_join_write_pairs(struct job *job, const struct join_expansion *expansion) {
  struct join_expansion context = *expansion;
  size_t pieces = join_piece_count(expansion, PIECE_PAIRS);
  /* A few pairs are not worth starting a thread for. */
  if (expansion->matches.count > TILE_ENTRIES || expansion->pairs.count > BLOCK_GRAIN)
    return control_each(job->control, pieces, write_piece, &context);
  for (size_t piece = 0; piece < pieces; piece++)
    write_piece(&context, piece, 0);
  return true;
}
