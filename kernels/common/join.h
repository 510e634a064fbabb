/* A join as a few steps, which each backend implements and join_by_steps puts together.
 * docs/internals/join-kernels.md describes the whole. */
#ifndef GPUSORT_COMMON_JOIN_H
#define GPUSORT_COMMON_JOIN_H

#include "kernels/kernels.h"

BEGIN_C

/* ---- Tables, which give the least item that has a key ---- */

enum join_form {
  JOIN_DIRECT, /* the key indexes an array of items */
  JOIN_RANKED, /* the key indexes a bitmap, and its bit's rank an array of items; on the CPU only */
  JOIN_HASHED  /* linear probing */
};

/* An empty slot is all ones. A hashed slot holds a signature above an item. The signature is the
 * key if that fits. Otherwise it is part of the key's hash, and the keys are compared as well. */
struct join_table {
  enum join_form form;
  uint32_t count; /* of the items that it was built from */
  int item_bits;
  bool exact; /* signatures are keys */
  size_t slot_count;
  union {
    uint32_t *items;
    uint64_t *slots;
  };
  /* The rest is the backend's own. */
  uint32_t *unique; /* not zero if no two items have one key */
  /* A bitmap that turns away absent keys, or most of them; may be NULL. */
  uint64_t *filter;
  size_t filter_words;
};

/* Chains are short in a table that is a quarter full. A large one saves memory instead. */
HOST_DEVICE size_t join_hashed_slot_count(size_t count) {
  return count * (count <= 1 << 21 ? 4 : 3);
}

/* No two keys have the same hash. */
HOST_DEVICE uint64_t join_hash(uint64_t key) {
  key *= 0x9e3779b97f4a7c15;
  return (key ^ key >> 32) * 0xd6e8feb86659fd93;
}

/* With the item's bits zero. */
HOST_DEVICE uint64_t join_signature(const struct join_table *table, uint64_t key, uint64_t hash) {
  return (table->exact ? key : hash) << table->item_bits;
}

HOST_DEVICE size_t join_home_slot(const struct join_table *table, uint64_t hash) {
#ifdef __CUDA_ARCH__
  return __umul64hi(hash, table->slot_count);
#else
  return (size_t)((unsigned __int128)hash * table->slot_count >> 64);
#endif
}

HOST_DEVICE size_t join_next_slot(const struct join_table *table, size_t slot) {
  return slot + 1 == table->slot_count ? 0 : slot + 1;
}

/* The item in a slot, or ROW_NONE if it is empty or has another signature. */
HOST_DEVICE uint32_t join_slot_item(const struct join_table *table, uint64_t slot,
                                    uint64_t signature) {
  return (slot ^ signature) < table->count ? (uint32_t)(slot ^ signature) : ROW_NONE;
}

enum join_probe_mode {
  PROBE_EACH,    /* an answer for each item, with no wait */
  PROBE_COUNTED, /* the same, and the number that matched */
  PROBE_MATCHED  /* answers for only the items that matched, and their number */
};

/* Items of one side, looked up in a table of the other or of the same. */
struct join_probe {
  const struct join_table *table;
  const struct key_layout *table_keys, *keys;
  uint32_t count;
};

struct join_hits {
  uint32_t count;   /* of answers */
  uint32_t matched; /* of those, unless the mode is PROBE_EACH */
  bool repeated;    /* two of the table's items have one key; unless the mode is PROBE_EACH */
  uint32_t *items;  /* the item that each answer is for; NULL if every item has one */
  uint32_t *found;  /* the table's least item with that key, or ROW_NONE */
};

/* ---- Matches, before they are written out as pairs ---- */

/* Places start to end - 1 of a list of right items. It is empty unless start < end. */
struct join_run {
  uint32_t start, end;
};

/* Each of `count` entries is a left item and the run of its matches. */
struct join_matches {
  uint32_t count, right_count;
  const uint32_t *lefts; /* NULL if entry i is left item i */
  /* Each entry's run number, or ROW_NONE for no run. NULL if entry i has run i. */
  const uint32_t *ids;
  /* If NULL, run i is place i alone; with no ids either, every entry has all the places. */
  const struct join_run *runs;
  const uint32_t *rights; /* the item at each of right_count places; NULL for the place itself */
};

HOST_DEVICE struct join_run join_run_of(const struct join_matches *matches, size_t entry) {
  struct join_run run = {0, matches->ids ? 0 : matches->right_count};
  uint32_t id = matches->ids ? matches->ids[entry] : (uint32_t)entry;
  if (id == ROW_NONE)
    return run;
  if (matches->runs) {
    run = matches->runs[id];
    run.end = MAXIMUM(run.start, run.end);
  } else if (matches->ids) {
    run.start = id;
    run.end = id + 1;
  }
  return run;
}

HOST_DEVICE uint32_t join_first_match(const struct join_matches *matches, size_t entry) {
  struct join_run run = join_run_of(matches, entry);
  if (run.start == run.end)
    return ROW_NONE;
  return matches->rights ? matches->rights[run.start] : run.start;
}

/* Entries are counted a tile at a time, and then written out in pieces. */
struct join_expansion {
  struct join_matches matches;
  bool or_none; /* an entry with no match makes one pair */
  uint32_t tile_count;
  uint64_t *tile_starts; /* each tile's first pair, and then the total */
  uint64_t first;        /* of the window */
  struct join_pairs pairs;
};

/* Pairs first to end - 1 of the whole join, all from one tile. It is empty unless first < end. */
struct join_piece {
  uint32_t tile;
  uint64_t first, end;
};

HOST_DEVICE size_t join_piece_count(const struct join_expansion *expansion, uint32_t piece_pairs) {
  return expansion->tile_count + divide_up(expansion->pairs.count, piece_pairs);
}

/* The window is cut where each tile starts, and after every `piece_pairs` pairs. So no piece has
 * many entries or many pairs, however the matches are spread. The first pieces start at the cuts of
 * the first kind, and the rest at those of the second. */
HOST_DEVICE struct join_piece join_piece_at(const struct join_expansion *expansion,
                                            uint32_t piece_pairs, size_t number) {
  const uint64_t *starts = expansion->tile_starts, window = expansion->first;
  struct join_piece piece = {0, 0, 0};
  if (number < expansion->tile_count) {
    piece.tile = (uint32_t)number;
    piece.first = starts[number];
    if (piece.first <= window)
      return piece;
    piece.end = window + divide_up(piece.first - window, piece_pairs) * piece_pairs;
  } else {
    piece.first = window + (number - expansion->tile_count) * piece_pairs;
    piece.end = piece.first + piece_pairs;
    for (uint32_t size = expansion->tile_count; size > 1; size -= size / 2)
      piece.tile += starts[piece.tile + size / 2] <= piece.first ? size / 2 : 0;
  }
  piece.end = MINIMUM(piece.end, window + expansion->pairs.count);
  piece.end = MINIMUM(piece.end, starts[piece.tile + 1]);
  return piece;
}

/* ---- Ranges ---- */

/* The right side in key order. */
struct join_sorted {
  uint32_t count;
  uint32_t *items;
  uint64_t *leading; /* up to 64 leading bits of the key at each place */
};

/* The number of places whose keys are below an item's bound, or with `or_equal`, not above it. */
HOST_DEVICE uint32_t join_search(const struct join_sorted *sorted, const struct key_layout *right,
                                 const struct key_layout *bounds, size_t item, bool or_equal) {
  if (bounds->width == 0)
    return or_equal ? sorted->count : 0;
  int width = MINIMUM(bounds->width, 64), ignored = MINIMUM(right->width, 64) - width;
  uint64_t bound = key_window(bounds, item, 0, width);
  uint32_t low = 0, high = sorted->count;
  while (low < high) {
    uint32_t middle = low + (high - low) / 2;
    uint64_t key = sorted->leading[middle] >> ignored;
    int order = (bound > key) - (bound < key);
    if (order == 0 && bounds->width > 64)
      order = key_compare_across(bounds, item, right, sorted->items[middle]);
    if (order + or_equal > 0)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

/* ---- The steps ---- */

/* Steps allocate from the job, and may leave their scratch memory for join_by_steps to release. */
struct join_steps {
  /* The table is built from the left side if the right has this many times as many items, and at
   * least `swap_count`. */
  uint32_t swap_ratio, swap_count;
  /* Chooses the form of a table whose count, item_bits and `exact` are set, and fills it. All its
   * memory is one block, which starts at `slots`. */
  bool (*build)(struct job *job, const struct key_layout *keys, uint32_t probe_count,
                struct join_table *table);
  bool (*probe)(struct job *job, const struct join_probe *probe, enum join_probe_mode mode,
                struct join_hits *hits);
  /* least[i] = the least item whose probe finds the table's item i, or else ROW_NONE. */
  bool (*probe_least)(struct job *job, const struct join_probe *probe, uint32_t *least);
  /* runs[id] = the places of `id` among ascending ids, for each id below run_count. */
  bool (*find_runs)(struct job *job, const uint32_t *ids, uint32_t count, uint32_t run_count,
                    struct join_run *runs);
  /* Fills sorted->leading, and then each left item's run of places. Neither side is empty. */
  bool (*search)(struct job *job, const struct join_request *request,
                 const struct join_sorted *sorted, struct join_run *runs);
  /* out[i] = join_first_match(matches, i). */
  bool (*pick_first)(struct job *job, const struct join_matches *matches, uint32_t *out);
  /* Sets the tiles and pairs.total, and says whether any entry has no match. There are entries. */
  bool (*count_pairs)(struct job *job, struct join_expansion *expansion, bool *unmatched);
  /* Fills the lists of a window that is not empty. pairs.left may be NULL. */
  bool (*write_pairs)(struct job *job, const struct join_expansion *expansion);
};

/* The kernel `join`. */
bool join_by_steps(struct job *job, const struct join_steps *steps,
                   const struct join_request *request, struct join_pairs *pairs);

END_C

#endif
