/* Sorts items as packed words: leading key bits above the item's number. No two words are equal, so
 * even an unstable sort gives the stable order, and a pass moves 8 bytes an item, or only 4.
 *
 * A round packs, sorts, and mends what still ties; long runs that tie go to another round. */
#include "kernels/common/slab_schedule.h"
#include "kernels/cuda/order_round.cuh"

enum { THREADS = 256, ITEMS = 4, TILE = THREADS * ITEMS };

/* A survey takes some 20 us, as long as two radix passes over this many words. */
enum { SURVEY_MIN_COUNT = 1 << 19 };

/* Without a survey, the bits to sort beyond those that count the items: a double's sign and
 * exponent may tell nothing. */
enum { SPARE_BITS = 12 };

/* A later round finds its items in the words of the round before. */
template <typename Word>
static __global__ void __launch_bounds__(THREADS)
    pack_words(const __grid_constant__ struct key_layout keys, order_task task,
               struct sort_round round, const Word *earlier, Word *words) {
  wait_for_predecessor();
  const struct word_format &format = round.format;
  uint32_t base = blockIdx.x * TILE, last = MINIMUM(round.size.items - base, TILE) - 1;
  uint32_t indexes[ITEMS], items[ITEMS], runs[ITEMS] = {};
#pragma unroll
  for (int i = 0; i < ITEMS; i++)
    indexes[i] = base + min(i * THREADS + threadIdx.x, last);
  if (round.source == FROM_RUNS) {
    runs_holding(round.taken.runs, round.size.runs, indexes, runs);
#pragma unroll
    for (int i = 0; i < ITEMS; i++)
      indexes[i] += round.taken.runs[runs[i]].source - round.taken.runs[runs[i]].offset;
  }
#pragma unroll
  for (int i = 0; i < ITEMS; i++)
    items[i] = round.source == FROM_TASK ? task_item(task, indexes[i])
                                         : word_item(format, earlier[indexes[i]]);
  uint64_t windows[ITEMS];
  key_windows(keys, items, format.start, format.key_bits, windows);
#pragma unroll
  for (int i = 0; i < ITEMS; i++) {
    uint64_t leading = (uint64_t)runs[i] << format.key_bits | windows[i];
    if (i * THREADS + threadIdx.x <= last)
      words[base + i * THREADS + threadIdx.x] = (Word)(leading << format.item_bits | items[i]);
  }
  if (round.found.tally && blockIdx.x == 0 && threadIdx.x == 0)
    *round.found.tally = *round.taken.tally = {};
}

template <typename Word>
static __global__ void __launch_bounds__(THREADS)
    unpack_words(order_task task, struct sort_round round, const Word *sorted) {
  wait_for_predecessor();
  size_t first = (size_t)blockIdx.x * TILE + threadIdx.x;
  Word words[ITEMS];
#pragma unroll
  for (int i = 0; i < ITEMS; i++)
    words[i] = sorted[MINIMUM(first + i * THREADS, round.size.items - 1)];
#pragma unroll
  for (int i = 0; i < ITEMS; i++)
    if (first + i * THREADS < round.size.items)
      task_place(task, word_place(round, words[i], (uint32_t)first + i * THREADS),
                 word_item(round.format, words[i]));
}

/* Places words that are sorted on the whole of their keys. */
template <typename Word>
static bool unpack(struct job *job, const order_task &task, const struct sort_round &round,
                   const Word *sorted) {
  return cuda_launch(job, "unpack_words", {divide_up(round.size.items, TILE), THREADS},
                     unpack_words<Word>, task, round, sorted);
}

static bool slab_suits(const struct job *job, uint32_t count) {
  const struct sort_policy *policy = &job->policies->sort;
  return policy->algorithm == SORT_AUTO ? count <= (uint32_t)policy->slab_max_rows
                                        : policy->algorithm == SORT_SLAB;
}

/* Whether the sort is one that may skip low bits: it is stable, and ties are packed in order. */
static bool may_skip_bits(const struct job *job, const order_task &task,
                          const struct sort_round &round) {
  return !slab_suits(job, round.size.items) && !(round.source == FROM_TASK && task.list);
}

template <typename Word>
struct buffers {
  Word *words, *spare;
};

/* Leaves the round's sorted words in buffers->words, where the round before left its own. */
template <typename Word>
static bool pack_and_sort(struct job *job, const struct key_layout *keys, const order_task &task,
                          const struct sort_round &round, buffers<Word> *buffers) {
  const struct word_format &format = round.format;
  uint32_t count = round.size.items;
  bool by_slabs = slab_suits(job, count);
  bool by_buckets = by_slabs && job->policies->sort.partition && count >= PARTITION_MIN_COUNT &&
                    count <= PARTITION_MAX_COUNT;
  bool in_place = by_slabs && !by_buckets && round.source == FROM_TASK;
  Word *packed = in_place ? buffers->words : buffers->spare;
  if (!cuda_launch(job, "pack_words", {divide_up(count, TILE), THREADS}, pack_words<Word>, *keys,
                   task, round, buffers->words, packed))
    return false;
  if (by_buckets)
    return slab_partition_sort(job, packed, buffers->words, count);
  if (by_slabs)
    return slab_sort(job, packed, buffers->words, count);
  *buffers = {packed, buffers->words};
  return radix_sort(job, &buffers->words, &buffers->spare, count,
                    may_skip_bits(job, task, round) ? format.item_bits + format.unsorted_bits : 0,
                    format.item_bits + format.key_bits + format.run_bits);
}

/* One block holds both buffers, and both lists of runs if the round is to be mended. */
template <typename Word>
static bool allocate_scratch(struct job *job, bool mends, struct sort_round *round,
                             buffers<Word> *buffers) {
  size_t room = divide_up(round->size.items, SLAB_WORDS) * SLAB_WORDS;
  size_t runs = round->size.items / SHORT_RUN;
  size_t list_bytes = mends ? sizeof(struct run_tally) + runs * sizeof(struct tie_run) : 0;
  Word *words = (Word *)job_allocate(job, 2, room * sizeof(Word) + list_bytes);
  if (!words)
    return false;
  *buffers = {words, words + room};
  if (mends) {
    struct run_tally *tallies = (struct run_tally *)(words + 2 * room);
    round->taken = {(struct tie_run *)(tallies + 2), tallies};
    round->found = {round->taken.runs + runs, tallies + 1};
  }
  return true;
}

/* For a round that sorts the whole key. */
template <typename Word>
static bool sort_at_once(struct job *job, const struct key_layout *keys, const order_task &task,
                         struct sort_round round) {
  buffers<Word> buffers;
  return allocate_scratch(job, false, &round, &buffers) &&
         pack_and_sort(job, keys, task, round, &buffers) && unpack(job, task, round, buffers.words);
}

/* For keys that fit two words, and would mostly tie in the first: sorts on the trailing bits, and
 * then stably on the leading ones. Whole bytes of those save a radix pass. */
static bool sort_trailing_bits_first(struct job *job, const struct key_layout *keys,
                                     const order_task &task, struct sort_round leading) {
  int room = leading.format.key_bits;
  leading.format.key_bits = MAXIMUM(room / 8 * 8, keys->width - room);
  struct sort_round trailing = leading;
  trailing.format = word_format_make(keys->width, leading.format.key_bits, 1, task.item_bits);
  leading.source = FROM_ALL_WORDS;
  buffers<uint64_t> buffers;
  return allocate_scratch(job, false, &leading, &buffers) &&
         pack_and_sort(job, keys, task, trailing, &buffers) && control_continue(job->control) &&
         pack_and_sort(job, keys, task, leading, &buffers) &&
         unpack(job, task, leading, buffers.words);
}

static int bits_decided(const struct word_format &format) {
  return format.start + format.key_bits - format.unsorted_bits;
}

static bool sort_in_rounds(struct job *job, const struct key_layout *keys, const order_task &task,
                           struct sort_round round) {
  buffers<uint64_t> buffers;
  if (!allocate_scratch(job, true, &round, &buffers))
    return false;
  while (pack_and_sort(job, keys, task, round, &buffers)) {
    int decided = bits_decided(round.format);
    if (decided == keys->width)
      return unpack(job, task, round, buffers.words);
    struct run_tally left;
    if (!order_mend(job, keys, task, &round, buffers.words, &left) ||
        !control_continue(job->control))
      return false;
    if (left.runs == 0)
      return true;
    round.source = FROM_RUNS;
    round.size = left;
    round.format = word_format_make(keys->width, decided, left.runs, task.item_bits);
    if (may_skip_bits(job, task, round))
      word_format_limit(&round.format, keys->width, bit_width(left.items - 1) + SPARE_BITS);
  }
  return false;
}

static bool choose_and_sort(struct job *job, const struct key_layout *keys,
                            const order_task &task) {
  struct sort_round round = {};
  round.format = word_format_make(keys->width, 0, 1, task.item_bits);
  round.size = {task.count, 1};
  round.source = FROM_TASK;
  if (keys->width + task.item_bits <= 32)
    return sort_at_once<uint32_t>(job, keys, task, round);
  if (may_skip_bits(job, task, round)) {
    int telling_bits = task.item_bits + SPARE_BITS, room = round.format.key_bits;
    if (task.count >= SURVEY_MIN_COUNT && keys->width > 32) {
      const uint8_t *shared_bits = order_survey(job, keys, task.count);
      if (!shared_bits)
        return false;
      if (keys->width <= 2 * room && survey_foresees_long_runs(shared_bits, task.count, room))
        return sort_trailing_bits_first(job, keys, task, round);
      telling_bits = survey_telling_bits(shared_bits, task.count);
    }
    word_format_limit(&round.format, keys->width, telling_bits);
  }
  return bits_decided(round.format) == keys->width ? sort_at_once<uint64_t>(job, keys, task, round)
                                                   : sort_in_rounds(job, keys, task, round);
}

bool order_by_words(struct job *job, const struct key_layout *keys, order_task task) {
  size_t mark = job->block_count;
  bool succeeded = choose_and_sort(job, keys, task);
  job_rewind(job, mark);
  return succeeded;
}
