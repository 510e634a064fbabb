/* Builds and probes the table of a join on equality.
 *
 * The table, its filter and its flag `unique` all start as ones, so that one launch clears them.
 * The filter has a bit for each possible key, which is zero if the key is present. */
#include "kernels/cuda/join.cuh"
#include "kernels/cuda/marks.cuh"

/* docs/internals/join-kernels.md gives the reasons for these. */
enum {
  ALWAYS_DIRECT_KEYS = 1 << 23,
  DIRECT_KEYS_PER_ITEM = 16,
  FILTER_KEYS_PER_PROBE = 64,
  FILTER_KEY_LIMIT = 1 << 27
};

#define FOR_ITEMS(j) _Pragma("unroll") for (int j = 0; j < THREAD_ITEMS; j++)

/* The key of each item. One that is wider than 64 bits is folded into as many. */
static __device__ __forceinline__ void
read_keys(const struct key_layout &layout, struct strip strip, uint64_t (&keys)[THREAD_ITEMS]) {
  FOR_ITEMS(j) keys[j] = 0;
  for (int i = 0; i < layout.field_count; i++) {
    const struct key_field &field = layout.fields[i];
    struct value values[THREAD_ITEMS];
    strip_load(strip, field.vector, values);
    if (i)
      FOR_ITEMS(j) keys[j] = layout.width > 64 ? join_hash(keys[j]) : keys[j] << field.width;
    if (field.source == KEY_ORDINAL && !field.vector.tags && field.vector.tag == TAG_INTEGER)
      FOR_ITEMS(j) keys[j] += (values[j].bits ^ SIGN_BIT ^ field.flip) + field.offset[TAG_INTEGER];
    else
      FOR_ITEMS(j) keys[j] += key_field_encode(&field, values[j]);
  }
}

static __device__ __noinline__ bool same_key(const struct key_layout &a, uint32_t a_item,
                                             const struct key_layout &b, uint32_t b_item) {
  return key_compare_across(&a, a_item, &b, b_item) == 0;
}

/* The kernels are compiled for each way of looking a key up. */
enum lookup { DIRECT, HASHED, HASHED_AND_COMPARED };

#define FOR_TABLE(kernel, table)                                                                   \
  ((table)->form == JOIN_DIRECT ? kernel<DIRECT>                                                   \
   : (table)->exact             ? kernel<HASHED>                                                   \
                                : kernel<HASHED_AND_COMPARED>)

/* ---- Building ---- */

/* Returns whether the key was there already. A slot never changes its key, so a stale look at one
 * that is taken is as good as a fresh one. */
template <enum lookup lookup>
static __device__ __forceinline__ bool insert(const struct join_table &table,
                                              const struct key_layout &layout, uint32_t item,
                                              uint64_t signature, size_t slot, uint64_t seen) {
  unsigned long long *slots = (unsigned long long *)table.slots, entry = signature | item;
  for (;; slot = join_next_slot(&table, slot), seen = __ldcg(&slots[slot])) {
    if (seen == UINT64_MAX && (seen = atomicCAS(&slots[slot], UINT64_MAX, entry)) == UINT64_MAX)
      return false;
    uint32_t other = join_slot_item(&table, seen, signature);
    if (other != ROW_NONE && (lookup == HASHED || same_key(layout, item, layout, other))) {
      if (entry < seen)
        atomicMin(&slots[slot], entry);
      return true;
    }
  }
}

template <enum lookup lookup>
static __global__ void __launch_bounds__(TILE_THREADS)
    build_table(const __grid_constant__ struct key_layout layout, struct join_table table) {
  struct strip strip = strip_of_tile(blockIdx.x, table.count);
  uint64_t keys[THREAD_ITEMS];
  bool repeated = false;
  wait_for_predecessor();
  read_keys(layout, strip, keys);
  if constexpr (lookup == DIRECT) {
    /* Looking first keeps the many items of one key from queueing at its address. */
    uint32_t seen[THREAD_ITEMS];
    FOR_ITEMS(j) seen[j] = __ldcg(&table.items[keys[j]]);
    FOR_ITEMS(j) {
      if (strip.holds(j) && strip.item(j) < seen[j])
        seen[j] = atomicMin(&table.items[keys[j]], strip.item(j));
    }
    FOR_ITEMS(j) repeated |= strip.holds(j) && seen[j] != ROW_NONE;
  } else {
    uint64_t seen[THREAD_ITEMS];
    FOR_ITEMS(j) seen[j] = __ldcg(&table.slots[join_home_slot(&table, join_hash(keys[j]))]);
    FOR_ITEMS(j) {
      if (!strip.holds(j))
        continue;
      uint64_t hash = join_hash(keys[j]);
      bool known =
          insert<lookup>(table, layout, strip.item(j), join_signature(&table, keys[j], hash),
                         join_home_slot(&table, hash), seen[j]);
      if (!known && table.filter)
        atomicAnd((uint32_t *)table.filter + keys[j] / 32, ~(1U << keys[j] % 32));
      repeated |= known;
    }
  }
  if (__syncthreads_or(repeated) && threadIdx.x == 0)
    *table.unique = 0;
}

bool cuda_join_build(struct job *job, const struct key_layout *layout, uint32_t probe_count,
                     struct join_table *table) {
  size_t count = table->count, keys = layout->width <= 32 ? (size_t)1 << layout->width : SIZE_MAX;
  size_t affordable =
      MINIMUM(FILTER_KEYS_PER_PROBE * (count + probe_count), (size_t)FILTER_KEY_LIMIT);
  if (keys <= DIRECT_KEYS_PER_ITEM * count ||
      keys <= MINIMUM(affordable, (size_t)ALWAYS_DIRECT_KEYS)) {
    table->form = JOIN_DIRECT;
    table->slot_count = keys;
  } else {
    table->form = JOIN_HASHED;
    table->slot_count = join_hashed_slot_count(count);
    table->filter_words = keys <= affordable ? divide_up(keys, 64) : 0;
  }
  size_t words = table->form == JOIN_HASHED ? table->slot_count : table->slot_count / 2;
  size_t all_words = words + table->filter_words + 1;
  if (!(table->slots = (uint64_t *)job_allocate(job, all_words, sizeof *table->slots)))
    return false;
  table->filter = table->filter_words ? table->slots + words : NULL;
  table->unique = (uint32_t *)(table->slots + words + table->filter_words);
  return cuda_join_fill(job, table->slots, UINT32_MAX, 2 * all_words) &&
         cuda_launch(job, "building a join's table", {divide_up(count, TILE_ITEMS), TILE_THREADS},
                     FOR_TABLE(build_table, table), *layout, *table);
}

/* ---- Probing ---- */

/* A join_probe that can be a kernel's argument. */
struct prober {
  struct join_table table;
  uint32_t count;
  struct key_layout keys, table_keys;
};

static struct prober prober_of(const struct join_probe *probe) {
  return {*probe->table, probe->count, *probe->keys, *probe->table_keys};
}

/* Drops the candidates whose keys are not the items'. A key of up to 64 bits is whole in `keys`, so
 * only the table's side is read, and for all of a thread's items at once. */
static __device__ __forceinline__ void confirm(const struct prober &prober, struct strip strip,
                                               const uint64_t (&keys)[THREAD_ITEMS],
                                               uint32_t (&candidates)[THREAD_ITEMS]) {
  const struct key_layout &layout = prober.table_keys;
  if (layout.width > 64) {
    FOR_ITEMS(j) {
      if (candidates[j] != ROW_NONE && !same_key(prober.keys, strip.item(j), layout, candidates[j]))
        candidates[j] = ROW_NONE;
    }
    return;
  }
  uint64_t theirs[THREAD_ITEMS] = {};
  for (int i = 0; i < layout.field_count; i++) {
    const struct key_field &field = layout.fields[i];
    struct value values[THREAD_ITEMS];
    FOR_ITEMS(j)
    values[j] = vector_at(&field.vector, candidates[j] == ROW_NONE ? 0 : candidates[j]);
    FOR_ITEMS(j)
    theirs[j] = (i ? theirs[j] << field.width : 0) + key_field_encode(&field, values[j]);
  }
  FOR_ITEMS(j) candidates[j] = theirs[j] == keys[j] ? candidates[j] : ROW_NONE;
}

/* Each round takes one step for all of a thread's items that are still searching, so that their
 * loads overlap. */
template <enum lookup lookup>
static __device__ __forceinline__ void look_up(const struct prober &prober, struct strip strip,
                                               uint32_t (&found)[THREAD_ITEMS]) {
  const struct join_table &table = prober.table;
  uint64_t keys[THREAD_ITEMS];
  read_keys(prober.keys, strip, keys);
  if constexpr (lookup == DIRECT) {
    FOR_ITEMS(j) found[j] = table.items[keys[j]];
  } else {
    unsigned searching = (1 << THREAD_ITEMS) - 1;
    FOR_ITEMS(j) found[j] = ROW_NONE;
    if (table.filter)
      FOR_ITEMS(j) searching ^= (((uint32_t *)table.filter)[keys[j] / 32] >> keys[j] % 32 & 1) << j;
    if (!searching)
      return;
    size_t slots[THREAD_ITEMS];
    uint64_t signatures[THREAD_ITEMS];
    FOR_ITEMS(j) {
      uint64_t hash = join_hash(keys[j]);
      slots[j] = join_home_slot(&table, hash);
      signatures[j] = join_signature(&table, keys[j], hash);
    }
    while (searching) {
      uint64_t seen[THREAD_ITEMS];
      FOR_ITEMS(j) seen[j] = searching >> j & 1 ? table.slots[slots[j]] : UINT64_MAX;
      uint32_t candidates[THREAD_ITEMS];
      bool any = false;
      FOR_ITEMS(j) {
        candidates[j] = join_slot_item(&table, seen[j], signatures[j]);
        any |= candidates[j] != ROW_NONE;
      }
      if (lookup == HASHED_AND_COMPARED && any)
        confirm(prober, strip, keys, candidates);
      FOR_ITEMS(j) {
        if (candidates[j] != ROW_NONE)
          found[j] = candidates[j];
        if (found[j] != ROW_NONE || seen[j] == UINT64_MAX)
          searching &= ~(1U << j);
        slots[j] = join_next_slot(&table, slots[j]);
      }
    }
  }
}

/* Writes what each item finds; or if `inverted`, the least item that finds each of the table's. */
template <enum lookup lookup>
static __global__ void __launch_bounds__(TILE_THREADS)
    probe_each(const __grid_constant__ struct prober prober, bool inverted, uint32_t *out) {
  struct strip strip = strip_of_tile(blockIdx.x, prober.count);
  uint32_t found[THREAD_ITEMS];
  wait_for_predecessor();
  look_up<lookup>(prober, strip, found);
  FOR_ITEMS(j) {
    if (!inverted && strip.holds(j))
      out[strip.item(j)] = found[j];
    else if (inverted && found[j] != ROW_NONE)
      lower_shared(&out[found[j]], strip.item(j));
  }
}

/* Marks the items that match too. If `sparse`, it skips lines of the output that have no match. */
template <enum lookup lookup>
static __global__ void __launch_bounds__(TILE_THREADS)
    probe_and_mark(const __grid_constant__ struct prober prober, struct marks marks, bool sparse,
                   uint32_t *out, uint32_t *host_unique) {
  marks_make(marks, [&](struct strip strip) {
    uint32_t found[THREAD_ITEMS];
    unsigned matched = 0;
    look_up<lookup>(prober, strip, found);
    FOR_ITEMS(j) {
      matched |= (found[j] != ROW_NONE) << j;
      if ((!sparse || __any_sync(FULL_WARP, found[j] != ROW_NONE)) && strip.holds(j))
        out[strip.item(j)] = found[j];
    }
    return matched;
  });
  if (blockIdx.x == 0 && threadIdx.x == 0)
    *host_unique = *prober.table.unique;
}

static bool launch_probe(struct job *job, const struct join_probe *probe, bool inverted,
                         uint32_t *out) {
  return cuda_launch(job, "probing a join's table",
                     {divide_up(probe->count, TILE_ITEMS), TILE_THREADS},
                     FOR_TABLE(probe_each, probe->table), prober_of(probe), inverted, out);
}

bool cuda_join_probe_least(struct job *job, const struct join_probe *probe, uint32_t *least) {
  return cuda_join_fill(job, least, ROW_NONE, probe->table->count) &&
         launch_probe(job, probe, true, least);
}

bool cuda_join_probe(struct job *job, const struct join_probe *probe, enum join_probe_mode mode,
                     struct join_hits *hits) {
  uint32_t *found = (uint32_t *)job_allocate(job, probe->count, sizeof *found);
  *hits = {probe->count, 0, false, NULL, found};
  if (!found || mode == PROBE_EACH)
    return found && launch_probe(job, probe, false, found);

  uint32_t *unique = (uint32_t *)((char *)cuda_of(job)->mailbox + CUDA_MAILBOX_BYTES / 2);
  struct marks marks;
  struct segments matched = {};
  if (!marks_begin(job, probe->count, &marks) ||
      !cuda_launch(job, "probing a join's table", {marks.blocks, TILE_THREADS},
                   FOR_TABLE(probe_and_mark, probe->table), prober_of(probe), marks,
                   mode == PROBE_MATCHED, found, unique) ||
      !marks_count(job, &marks, &matched))
    return false;
  hits->matched = matched.count;
  hits->repeated = !*unique;
  if (mode == PROBE_COUNTED || matched.count == probe->count)
    return true;
  if (!marks_list(job, &marks, &matched) ||
      !(hits->found = (uint32_t *)job_allocate(job, matched.count, sizeof *found)) ||
      !cuda_compose(job, found, matched.starts, matched.count, hits->found))
    return false;
  hits->count = matched.count;
  hits->items = matched.starts;
  job_release(job, found);
  return true;
}
