/* The exact sum of a whole vector, in one pass and one launch.
 *
 * Each block adds its share in registers, reduces it by warps, and adds it atomically to the
 * backend's zeroed memory, in whatever order blocks finish. Those additions are of integers, so the
 * order cannot show. The last block takes the total out, which leaves zeros again, and rounds it.
 */
#include "kernels/common/sum_pass.h"
#include "kernels/cuda/reduce.cuh"

enum {
  MOST_THREADS = 512,
  THREADS_PER_MULTIPROCESSOR = 1024,
  DIGIT_BITS = 32,
  LOWEST_DIGIT_EXPONENT = -64 * EXACT_SUM_ONES,
  MOST_DIGITS = 2 * EXACT_SUM_DIGITS,
  COLUMN_BYTES = 40 << 10 /* with the rest, under the 48 KiB that any block may have */
};

/* A total is added in pieces with room above them, so that no atomic has to return a carry. */
enum lane { LANE_LOW, LANE_MIDDLE, LANE_HIGH, LANE_COUNTS, LANE_COUNT };

struct totals {
  unsigned long long lanes[LANE_COUNT];
  double plain; /* for fast sums */
  unsigned finished_blocks;
  unsigned long long digits[MOST_DIGITS];
};
static_assert(sizeof(struct totals) <= CUDA_ZEROED_BYTES, "the totals must fit");

struct sum_task {
  struct sum_pass pass;
  size_t count;
  struct totals *totals;
  void *mailbox; /* if set, takes the partial_sum or the exact_sum, and pass.out is unused */
  bool early_trigger;
};

template <typename Number>
static __device__ __forceinline__ Number add_across_warp(Number number) {
  for (int distance = WARP / 2; distance; distance /= 2)
    number += __shfl_xor_sync(FULL_WARP, number, distance);
  return number;
}

/* Adds each of a thread's numbers across the block, and then to its place in `totals`. */
template <typename Number, int COUNT>
static __device__ __forceinline__ void add_to_totals(const Number (&numbers)[COUNT],
                                                     Number *totals) {
  __shared__ Number warp_sums[MOST_THREADS / WARP][COUNT];
#pragma unroll
  for (int i = 0; i < COUNT; i++) {
    Number sum = add_across_warp(numbers[i]);
    if (threadIdx.x % WARP == 0)
      warp_sums[threadIdx.x / WARP][i] = sum;
  }
  __syncthreads();
  if (threadIdx.x < COUNT) {
    Number sum = 0;
    for (unsigned warp = 0; warp < blockDim.x / WARP; warp++)
      sum += warp_sums[warp][threadIdx.x];
    atomicAdd(&totals[threadIdx.x], sum);
  }
}

/* Adds in the block's sums. True for the first warp of the last block, which sees every addition
 * that any block made before it called this. */
static __device__ __forceinline__ bool hand_in(struct totals *totals, struct partial_sum sum) {
  unsigned long long lanes[LANE_COUNT] = {(uint32_t)sum.total.low, sum.total.low >> 32,
                                          sum.total.high, sum.counts};
  add_to_totals(lanes, totals->lanes);
  if (threadIdx.x >= WARP)
    return false;
  __syncwarp();
  unsigned earlier = 0;
  if (threadIdx.x == 0) {
    __threadfence();
    earlier = atomicInc(&totals->finished_blocks, gridDim.x - 1);
  }
  if (__shfl_sync(FULL_WARP, earlier, 0) != gridDim.x - 1)
    return false;
  __threadfence();
  __syncwarp();
  return true;
}

static __device__ __forceinline__ uint64_t take_word(void *word) {
  return atomicExch((unsigned long long *)word, 0);
}

/* For one thread. */
static __device__ __forceinline__ struct partial_sum take_partial(struct totals *totals) {
  uint64_t lanes[LANE_COUNT];
#pragma unroll
  for (int i = 0; i < LANE_COUNT; i++)
    lanes[i] = take_word(&totals->lanes[i]);
  struct partial_sum sum = {{lanes[LANE_LOW], lanes[LANE_HIGH]}, lanes[LANE_COUNTS]};
  wide_add(&sum.total, (__int128)lanes[LANE_MIDDLE] << 32);
  return sum;
}

static __device__ __forceinline__ void finish(const struct sum_task &task, enum term_kind kind,
                                              struct partial_sum sum) {
  if (!hand_in(task.totals, sum) || threadIdx.x != 0)
    return;
  sum = take_partial(task.totals);
  if (task.mailbox)
    *(struct partial_sum *)task.mailbox = sum;
  else
    sum_write(&task.pass, kind, 0, sum);
}

static __device__ __forceinline__ void begin(const struct sum_task &task) {
  wait_for_predecessor();
  if (task.early_trigger)
    trigger_successor();
}

/* Flat vectors with one type of number. NULLs have zero bits, so tags are only counted. */

template <int WIDTH>
struct alignas(WIDTH * sizeof(uint64_t)) packet {
  uint64_t bits[WIDTH];
};

/* Gives `add` this thread's ITEMS values of each of the block's tiles, with zeros past the end. */
template <int ITEMS, int WIDTH, typename Add>
static __device__ __forceinline__ void for_each_tile(const struct sum_task &task, Add add) {
  const uint64_t *bits = task.pass.values.bits;
  size_t tile = blockDim.x * ITEMS, first = blockIdx.x * tile;
  uint64_t loaded[ITEMS];
  for (; first + tile <= task.count; first += gridDim.x * tile) {
    const packet<WIDTH> *packets = (const packet<WIDTH> *)(bits + first) + threadIdx.x;
#pragma unroll
    for (int i = 0; i < ITEMS / WIDTH; i++) {
      packet<WIDTH> one = packets[i * blockDim.x];
      memcpy(&loaded[i * WIDTH], &one, sizeof one);
    }
    add(loaded);
  }
  if (first >= task.count)
    return;
#pragma unroll
  for (int i = 0; i < ITEMS; i++) {
    size_t item = first + threadIdx.x + i * blockDim.x;
    loaded[i] = item < task.count ? bits[item] : 0;
  }
  add(loaded);
}

/* This thread's share of the values that are not NULL. */
static __device__ __forceinline__ uint32_t count_values(const struct sum_task &task) {
  static_assert(TAG_NULL == 0 && TAG_CODE < 4, "a tag's two low bits tell it from NULL");
  const struct vector &values = task.pass.values;
  size_t thread = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
  if (!values.tags)
    return thread == 0 && values.tag != TAG_NULL ? (uint32_t)task.count : 0;
  size_t packets = task.count / sizeof(packet<2>), rest = packets * sizeof(packet<2>) + thread;
  uint32_t found = rest < task.count && values.tags[rest] != TAG_NULL;
#pragma unroll 4
  for (size_t i = thread; i < packets; i += (size_t)gridDim.x * blockDim.x) {
    packet<2> tags = ((const packet<2> *)values.tags)[i];
    for (uint64_t word : tags.bits)
      found += __popcll((word | word >> 1) & 0x0101010101010101);
  }
  return found;
}

template <enum term_kind KIND, int ITEMS, int WIDTH>
static __global__ void __launch_bounds__(MOST_THREADS, THREADS_PER_MULTIPROCESSOR / MOST_THREADS)
    sum_flat(IN_PLACE struct sum_task task) {
  begin(task);
  uint64_t each = partial_counts_of(KIND == TERM_REAL ? TAG_REAL : TAG_INTEGER);
  struct partial_sum sum = {{0, 0}, count_values(task) * each};
  if (KIND != TERM_COUNT)
    for_each_tile<ITEMS, WIDTH>(task, [&](const uint64_t(&loaded)[ITEMS]) {
      struct pieces pieces = {0, 0};
#pragma unroll
      for (uint64_t bits : loaded)
        if (KIND == TERM_REAL)
          pieces_add_real(&pieces, &task.pass, real_from_bits(bits));
        else
          pieces_add_integer(&pieces, bits);
      wide_add(&sum.total, wide_number(pieces_total(pieces, &task.pass, KIND, ITEMS)));
    });
  finish(task, KIND, sum);
}

template <int ITEMS, int WIDTH>
static __global__ void __launch_bounds__(MOST_THREADS, THREADS_PER_MULTIPROCESSOR / MOST_THREADS)
    sum_fast(IN_PLACE struct sum_task task) {
  begin(task);
  struct partial_sum counted = {{0, 0}, count_values(task)};
  double total[1] = {0};
  for_each_tile<ITEMS, WIDTH>(task, [&](const uint64_t(&loaded)[ITEMS]) {
#pragma unroll
    for (uint64_t bits : loaded)
      total[0] += real_from_bits(bits);
  });
  add_to_totals(total, &task.totals->plain);
  if (!hand_in(task.totals, counted) || threadIdx.x != 0)
    return;
  double plain = real_from_bits(take_word(&task.totals->plain));
  uint64_t numbers = take_word(&task.totals->lanes[LANE_COUNTS]);
  output_set(task.pass.out, 0, sum_from_total(task.pass.function, plain, numbers));
}

/* Any other vector: with rows, with integers among reals, or not aligned. */

template <typename Add>
static __device__ __forceinline__ void for_each_value(const struct sum_task &task, Add add) {
  size_t tile = blockDim.x * BATCH;
  for (size_t item = blockIdx.x * tile + threadIdx.x; item < task.count; item += gridDim.x * tile) {
    uint32_t items[BATCH];
    struct value values[BATCH];
    uint32_t remaining = batch_places(item, blockDim.x, task.count, items);
    batch_load(task.pass.values, items, values);
    FOR_BATCH(i) {
      if (i * blockDim.x < remaining)
        add(values[i]);
    }
  }
}

static __global__ void __launch_bounds__(MOST_THREADS, THREADS_PER_MULTIPROCESSOR / MOST_THREADS)
    sum_any(IN_PLACE struct sum_task task) {
  begin(task);
  struct partial_sum sum = {};
  for_each_value(task, [&](struct value value) {
    partial_sum_add(&sum, sum_term(&task.pass, task.pass.kind, value));
  });
  finish(task, task.pass.kind, sum);
}

/* Infinities, or exponents too far apart for 128 bits. Each thread has a column of digits in shared
 * memory, with 32 spare bits each, so that no values can make threads wait for each other. */

struct digit_range {
  int exponent; /* of the first digit */
  int count;
};

static __device__ void finish_wide(const struct sum_task &task, struct digit_range range) {
  __shared__ int64_t digits[MOST_DIGITS];
  __shared__ struct exact_sum sum;
  for (int digit = threadIdx.x; digit <= range.count; digit += WARP)
    digits[digit] = (int64_t)take_word(&task.totals->digits[digit]);
  __syncwarp();
  if (threadIdx.x != 0)
    return;
  struct partial_sum tallies = take_partial(task.totals);
  sum = {(uint32_t)tallies.counts,
         tallies.counts >> 32,
         {tallies.total.low, tallies.total.high},
         0,
         {}};
  for (int digit = 0; digit <= range.count; digit++)
    exact_sum_add_word(&sum, digits[digit], range.exponent + digit * DIGIT_BITS);
  if (task.mailbox)
    *(struct exact_sum *)task.mailbox = sum;
  else
    output_set(task.pass.out, 0, exact_sum_result(&sum, task.pass.function));
}

static __global__ void __launch_bounds__(MOST_THREADS)
    sum_wide(IN_PLACE struct sum_task task, struct digit_range range) {
  extern __shared__ int64_t columns[];
  for (int digit = 0; digit < range.count; digit++)
    columns[digit * blockDim.x + threadIdx.x] = 0;
  begin(task);
  struct partial_sum tallies = {};
  for_each_value(task, [&](struct value value) {
    partial_sum_add(&tallies, sum_term(&task.pass, TERM_INFINITY, value));
    struct number_parts parts = number_parts_of(value);
    if (parts.mantissa == 0)
      return;
    unsigned place = (unsigned)(parts.exponent - range.exponent);
    __int128 bits = wide_shift_left(parts.mantissa, place % DIGIT_BITS);
    bits = parts.negative ? -bits : bits;
    int64_t *column = &columns[place / DIGIT_BITS * blockDim.x + threadIdx.x];
    column[0] += (uint32_t)bits;
    column[blockDim.x] += (uint32_t)(bits >> DIGIT_BITS);
    column[2 * blockDim.x] += (int64_t)(bits >> 2 * DIGIT_BITS);
  });
  __syncthreads();
  for (int digit = threadIdx.x / WARP; digit < range.count; digit += blockDim.x / WARP) {
    int64_t sum = 0;
    for (unsigned i = threadIdx.x % WARP; i < blockDim.x; i += WARP)
      sum += columns[digit * blockDim.x + i];
    sum = add_across_warp(sum);
    if (threadIdx.x % WARP == 0 && sum) {
      atomicAdd(&task.totals->digits[digit], (uint32_t)sum);
      atomicAdd(&task.totals->digits[digit + 1], sum >> DIGIT_BITS);
    }
  }
  if (hand_in(task.totals, tallies))
    finish_wide(task, range);
}

/* Enough blocks to fill the card once, or to give each a tile. Even no items need one. */
static launch_shape shape_for(const struct job *job, size_t count, int threads, int items) {
  size_t resident = (size_t)cuda_of(job)->multiprocessors * (THREADS_PER_MULTIPROCESSOR / threads);
  size_t tiles = divide_up(count, (size_t)threads * items);
  return {MAXIMUM(MINIMUM(tiles, resident), 1), threads};
}

static bool launch_wide(struct job *job, const struct sum_task &task) {
  /* A mantissa may end in 52 zeros, and one of 64 bits reaches into three digits. */
  int lowest = MAXIMUM(task.pass.lowest - 52, (int)LOWEST_DIGIT_EXPONENT);
  struct digit_range range = {lowest, (task.pass.highest - lowest) / DIGIT_BITS + 3};
  int threads = job->policies->reduce.threads_per_block;
  while (threads * range.count * sizeof(int64_t) > COLUMN_BYTES)
    threads /= 2;
  launch_shape shape = shape_for(job, task.count, threads, BATCH);
  shape.shared_bytes = threads * range.count * sizeof(int64_t);
  job_note(job, "wide exponents");
  return cuda_launch(job, "a sum", shape, sum_wide, task, range);
}

typedef void sum_kernel(struct sum_task task);

template <int ITEMS, int WIDTH>
static sum_kernel *flat_kernel(enum term_kind kind, bool fast) {
  return fast                   ? sum_fast<ITEMS, WIDTH>
         : kind == TERM_REAL    ? sum_flat<TERM_REAL, ITEMS, WIDTH>
         : kind == TERM_INTEGER ? sum_flat<TERM_INTEGER, ITEMS, WIDTH>
                                : sum_flat<TERM_COUNT, 1, 1>;
}

template <int ITEMS>
static sum_kernel *flat_kernel(int width, enum term_kind kind, bool fast) {
  return width == 1   ? flat_kernel<ITEMS, 1>(kind, fast)
         : width == 2 ? flat_kernel<ITEMS, 2>(kind, fast)
                      : flat_kernel<ITEMS, 4>(kind, fast);
}

static bool launch_sum(struct job *job, const struct sum_pass &pass, uint32_t count,
                       void *mailbox) {
  const struct reduce_policy *policy = &job->policies->reduce;
  struct sum_task task = {pass, count, (struct totals *)cuda_of(job)->zeroed, mailbox,
                          policy->early_trigger != 0};
  int items = policy->items_per_thread, width = policy->items_per_vector_load;
  bool flat = !pass.values.rows && !pass.mixed &&
              (uintptr_t)pass.values.bits % (width * sizeof(uint64_t)) == 0 &&
              (uintptr_t)pass.values.tags % sizeof(packet<2>) == 0;
  bool reals = pass.kind == TERM_REAL || pass.kind == TERM_WINDOW;
  bool fast = job->policies->fast_sums && flat && reals && !mailbox;
  job_note(job, fast ? "fast sum" : sum_name(pass.function));
  if (!fast && !sum_pass_suffices(&pass))
    return launch_wide(job, task);
  if (!fast && (!flat || pass.kind == TERM_WINDOW))
    return cuda_launch(job, "a sum", shape_for(job, count, policy->threads_per_block, BATCH),
                       sum_any, task);
  sum_kernel *kernel = items == 4   ? flat_kernel<4>(width, pass.kind, fast)
                       : items == 8 ? flat_kernel<8>(width, pass.kind, fast)
                                    : flat_kernel<16>(width, pass.kind, fast);
  return cuda_launch(job, "a sum", shape_for(job, count, policy->threads_per_block, items), kernel,
                     task);
}

bool cuda_single_sum(struct job *job, const struct sum_request *request, uint32_t count,
                     struct output out) {
  struct sum_pass pass = sum_pass_first(request, count);
  pass.out = out;
  return launch_sum(job, pass, count, NULL);
}

bool cuda_accumulate(struct job *job, const struct vector *values, const struct summary *summary,
                     uint32_t count, struct exact_sum *sum) {
  struct sum_request request = {SUM_SUM, values, summary};
  struct sum_pass pass = sum_pass_first(&request, count);
  void *mailbox = cuda_of(job)->mailbox;
  if (!launch_sum(job, pass, count, mailbox) || !cuda_wait(job))
    return false;
  if (sum_pass_suffices(&pass))
    exact_sum_add_partial(sum, &pass, *(const struct partial_sum *)mailbox);
  else
    exact_sum_merge(sum, (const struct exact_sum *)mailbox);
  return true;
}
