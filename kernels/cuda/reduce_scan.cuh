/* A segmented scan, which writes a result for each place or for each segment.
 *
 * Each block owns a chunk of places. One kernel reduces the open end of every chunk. The next takes
 * in the ends that reach its chunk, and scans it. So short segments are read once, and so are long
 * ones whose totals alone are wanted. No block waits for another, and the scratch is a few KiB.
 *
 * An operation has:
 *   state                               all zero is the identity
 *   combine(a, b)                       associative and commutative
 *   load(shape, places, segments, out)  the states of a batch
 *   write(output, state) */
#ifndef GPUSORT_CUDA_REDUCE_SCAN_CUH
#define GPUSORT_CUDA_REDUCE_SCAN_CUH

#include "kernels/cuda/reduce.cuh"

#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>

enum { SCAN_THREADS = 256, SCAN_TILE = SCAN_THREADS * BATCH, SCAN_BLOCKS_PER_MULTIPROCESSOR = 12 };

/* The result is thread 0's. */
template <typename Operation, typename State = typename Operation::state>
static __device__ __forceinline__ State combine_block(const Operation &operation, State state) {
  using block_reduce = cub::BlockReduce<State, SCAN_THREADS>;
  __shared__ typename block_reduce::TempStorage storage;
  return block_reduce(storage).Reduce(
      state, [&](const State &a, const State &b) { return operation.combine(a, b); });
}

template <typename Operation, typename State = typename Operation::state>
static __device__ __forceinline__ State combine_carries(const Operation &operation,
                                                        const State *carries, size_t first,
                                                        size_t end) {
  State state = {};
  for (size_t chunk = first + threadIdx.x; chunk < end; chunk += SCAN_THREADS)
    state = operation.combine(state, carries[chunk]);
  return combine_block(operation, state);
}

/* The last chunk has no open end. If it is launched, it is reduced whole. */
template <typename Operation, typename State = typename Operation::state>
static __global__ void __launch_bounds__(SCAN_THREADS)
    reduce_open_ends(IN_PLACE Operation operation, IN_PLACE struct scan_shape shape,
                     size_t chunk_size, State *carries) {
  wait_for_predecessor();
  size_t first = blockIdx.x * chunk_size, end = MINIMUM(first + chunk_size, shape.count);
  uint32_t segment = 0;
  if (end < shape.count) {
    first = scan_open_start(&shape, first, end);
    segment = scan_segment_at(&shape, end);
  }
  State total = {};
  for (size_t place = first + threadIdx.x; place < end; place += SCAN_TILE) {
    uint32_t places[BATCH], segments[BATCH];
    State states[BATCH];
    uint32_t remaining = batch_places(place, SCAN_THREADS, end, places);
    FOR_BATCH(i) {
      segments[i] = segment;
    }
    operation.load(shape, places, segments, states);
    FOR_BATCH(i) {
      if (i * SCAN_THREADS < remaining)
        total = operation.combine(total, states[i]);
    }
  }
  total = combine_block(operation, total);
  if (threadIdx.x == 0)
    carries[blockIdx.x] = total;
}

template <typename Operation, typename State = typename Operation::state>
static __global__ void __launch_bounds__(SCAN_THREADS)
    write_single(IN_PLACE Operation operation, const State *carries, size_t chunks) {
  wait_for_predecessor();
  State total = combine_carries(operation, carries, 0, chunks);
  if (threadIdx.x == 0)
    operation.write(0, total);
}

template <typename State>
struct in_segment {
  State state;
  uint32_t segment;
};

template <typename Operation, typename State = typename Operation::state>
static __global__ void __launch_bounds__(SCAN_THREADS, 2)
    scan_chunks(IN_PLACE Operation operation, IN_PLACE struct scan_shape shape, size_t chunk_size,
                const State *carries) {
  using item = in_segment<State>;
  using block_scan = cub::BlockScan<item, SCAN_THREADS, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ typename block_scan::TempStorage storage;
  __shared__ State carried_in;
  auto join = [&](const item &a, const item &b) {
    return a.segment == b.segment ? item{operation.combine(a.state, b.state), b.segment} : b;
  };
  wait_for_predecessor();
  size_t first = blockIdx.x * chunk_size, end = MINIMUM(first + chunk_size, shape.count);
  end = shape.running ? end : scan_open_start(&shape, first, end);
  if (first == end)
    return;
  item carry = {{}, scan_segment_at(&shape, first)};
  size_t start = scan_segment_start(&shape, carry.segment);
  if (start < first) {
    State total = combine_carries(operation, carries, start / chunk_size, blockIdx.x);
    if (threadIdx.x == 0)
      carried_in = total;
    __syncthreads();
    carry.state = carried_in;
  }
  auto take_carry = [&](const item &tile) {
    item before = carry;
    carry = join(carry, tile);
    return before;
  };

  for (; first < end; first += SCAN_TILE) {
    size_t place = first + threadIdx.x * BATCH;
    uint32_t places[BATCH], segments[BATCH + 1];
    State states[BATCH];
    item items[BATCH];
    batch_places(MINIMUM(place, end - 1), 1, end, places);
    FOR_BATCH(i) {
      segments[i] = scan_segment_at(&shape, places[i]);
    }
    segments[BATCH] = scan_segment_at(&shape, MINIMUM(place + BATCH, end - 1));
    operation.load(shape, places, segments, states);
    FOR_BATCH(i) {
      items[i] = {states[i], segments[i]};
    }
    block_scan(storage).InclusiveScan(items, items, join, take_carry);
    FOR_BATCH(i) {
      bool wanted = shape.running || segments[i] != segments[i + 1] || place + i + 1 == end;
      if (place + i < end && wanted)
        operation.write(shape.running ? place + i : segments[i], items[i].state);
    }
    __syncthreads();
  }
}

template <typename Operation, typename State = typename Operation::state>
static bool scan_run(struct job *job, const char *name, const Operation &operation,
                     const struct scan_shape &shape) {
  size_t most_chunks = (size_t)cuda_of(job)->multiprocessors * SCAN_BLOCKS_PER_MULTIPROCESSOR;
  size_t chunk_size = chunk_size_for(shape.count, SCAN_TILE, most_chunks);
  size_t chunks = divide_up(shape.count, chunk_size);
  State *carries = (State *)job_allocate(job, most_chunks, sizeof(State));
  bool single = !shape.running && !shape.segments.ids;
  size_t reduced = single || chunks == 0 ? chunks : chunks - 1;
  bool launched = carries &&
                  cuda_launch(job, name, {reduced, SCAN_THREADS}, reduce_open_ends<Operation>,
                              operation, shape, chunk_size, carries) &&
                  (single ? cuda_launch(job, name, {1, SCAN_THREADS}, write_single<Operation>,
                                        operation, carries, chunks)
                          : cuda_launch(job, name, {chunks, SCAN_THREADS}, scan_chunks<Operation>,
                                        operation, shape, chunk_size, carries));
  job_release(job, carries);
  return launched;
}

#endif
