/* Combines the items of each slot into a table in global memory, by atomics.
 *
 * Atomics on one address take turns, so three things stand in front of the table. A thread combines
 * items for as long as they have the same slot. A block has a cache in shared memory, where the
 * first slot to reach an entry keeps it: a frequent slot comes early. And when slots are few, each
 * has several entries, for different lanes.
 *
 * An operation has:
 *   state, cell                  the second for shared memory; all zero is the identity of each
 *   combine(a, b), is_identity(state), read(cell)
 *   add_to_cell(cell, state), add_to_table(entry, state)      atomically
 *   load(items, slots, states)   of a batch */
#ifndef GPUSORT_CUDA_REDUCE_SLOTS_CUH
#define GPUSORT_CUDA_REDUCE_SLOTS_CUH

#include "kernels/cuda/reduce.cuh"

/* One block on each multiprocessor: the fewest caches to empty into the table. */
enum { SLOT_THREADS = 1024, SLOT_TILE = SLOT_THREADS * BATCH, MOST_CACHE_ENTRIES = 4096 };

template <typename Operation>
struct cache_entry {
  typename Operation::cell cell;
  uint32_t owner; /* the slot plus one; unused if every slot has entries of its own */
};

struct cache_shape {
  uint32_t entries, copies; /* powers of two */
  bool contested;
};

template <typename Operation, typename State = typename Operation::state>
static __device__ __forceinline__ void add_to_slot(cache_entry<Operation> *cache,
                                                   struct cache_shape shape, State *table,
                                                   uint32_t slot, State state) {
  if (Operation::is_identity(state))
    return;
  uint32_t copy = threadIdx.x & (shape.copies - 1);
  cache_entry<Operation> *entry = &cache[(slot * shape.copies + copy) & (shape.entries - 1)];
  uint32_t owner = shape.contested ? atomicCAS(&entry->owner, 0, slot + 1) : 0;
  if (owner == 0 || owner == slot + 1)
    Operation::add_to_cell(&entry->cell, state);
  else
    Operation::add_to_table(&table[slot], state);
}

template <typename Operation, typename State = typename Operation::state>
static __global__ void __launch_bounds__(SLOT_THREADS)
    fill_slots(IN_PLACE Operation operation, size_t count, size_t chunk_size,
               struct cache_shape shape, State *table) {
  extern __shared__ uint64_t cache_memory[];
  cache_entry<Operation> *cache = (cache_entry<Operation> *)cache_memory;
  for (uint32_t i = threadIdx.x; i < shape.entries; i += SLOT_THREADS)
    cache[i] = {};
  __syncthreads();
  wait_for_predecessor();

  size_t first = blockIdx.x * chunk_size, end = MINIMUM(first + chunk_size, count);
  State held = {};
  uint32_t held_slot = 0;
  for (size_t item = first + threadIdx.x; item < end; item += SLOT_TILE) {
    uint32_t items[BATCH], slots[BATCH];
    State states[BATCH];
    uint32_t remaining = batch_places(item, SLOT_THREADS, end, items);
    operation.load(items, slots, states);
    FOR_BATCH(i) {
      if (i * SLOT_THREADS >= remaining)
        break;
      if (slots[i] != held_slot) {
        add_to_slot(cache, shape, table, held_slot, held);
        held = {};
        held_slot = slots[i];
      }
      held = Operation::combine(held, states[i]);
    }
  }
  add_to_slot(cache, shape, table, held_slot, held);
  __syncthreads();

  for (uint32_t i = threadIdx.x; i * shape.copies < shape.entries; i += SLOT_THREADS) {
    State state = {};
    for (uint32_t copy = 0; copy < shape.copies; copy++) {
      uint32_t staggered = (copy + i) & (shape.copies - 1); /* over the banks */
      state = Operation::combine(state, Operation::read(cache[i * shape.copies + staggered].cell));
    }
    if (!Operation::is_identity(state))
      Operation::add_to_table(&table[shape.contested ? cache[i].owner - 1 : i], state);
  }
}

/* Returns the table, which the caller releases, or NULL on failure. */
template <typename Operation, typename State = typename Operation::state>
static State *slots_fill(struct job *job, const char *name, const Operation &operation,
                         uint32_t slot_count, uint32_t count) {
  const struct cuda_backend *cuda = cuda_of(job);
  const size_t entry_bytes = sizeof(cache_entry<Operation>);
  uint32_t room = (uint32_t)1 << (bit_width(cuda->shared_memory_limit / entry_bytes) - 1);
  room = MINIMUM(room, (uint32_t)MOST_CACHE_ENTRIES);
  uint32_t entries = MINIMUM(room, slot_count * WARP);
  struct cache_shape cache = {entries, MAXIMUM(entries / slot_count, 1), slot_count > entries};
  size_t chunk_size = chunk_size_for(count, SLOT_TILE, (size_t)cuda->multiprocessors);
  launch_shape shape = {divide_up(count, chunk_size), SLOT_THREADS, entries * entry_bytes};

  /* The attribute is shared by every connection, so it is always given the same value. */
  State *table = (State *)job_allocate(job, slot_count, sizeof(State));
  bool launched =
      table &&
      cuda_check(job,
                 cudaFuncSetAttribute(fill_slots<Operation>,
                                      cudaFuncAttributeMaxDynamicSharedMemorySize,
                                      (int)(room * entry_bytes)),
                 name) &&
      cuda_check(job, cudaMemsetAsync(table, 0, slot_count * sizeof(State), cuda_stream(job)),
                 name) &&
      cuda_launch(job, name, shape, fill_slots<Operation>, operation, count, chunk_size, cache,
                  table);
  return launched ? table : NULL;
}

/* The part of an operation that keeps the least word, as its complement so that zero is none. */
template <typename Word>
struct keep_least {
  using state = Word;
  using cell = Word;

  static __device__ Word combine(Word a, Word b) {
    return MAXIMUM(a, b);
  }
  static __device__ bool is_identity(Word word) {
    return word == 0;
  }
  static __device__ Word read(Word word) {
    return word;
  }
  static __device__ void add_to_cell(Word *target, Word word) {
    atomicMax(target, word);
  }
  static __device__ void add_to_table(Word *target, Word word) {
    atomicMax(target, word);
  }
};

#endif
