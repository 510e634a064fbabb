/* Sorts items as packed words: leading key bits above the item's number. No two words are equal, so
 * even an unstable sort gives the stable order, and a pass moves 8 bytes an item, or only 4.
 *
 * A round packs, sorts, and mends what still ties; long runs that tie go to another round. */
#include "kernels/common/slab_schedule.h"
#include "kernels/cuda/order_round.cuh"

enum { THREADS = 256, ITEMS = 4, TILE = THREADS * ITEMS };

/* A survey costs about as much as one radix pass over half this many words. */
enum { SURVEY_MIN_COUNT = 1 << 21 };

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
  uint32_t items[ITEMS], runs[ITEMS] = {};
#pragma unroll
  for (int i = 0; i < ITEMS; i++) {
    uint32_t index = base + min(i * THREADS + threadIdx.x, last);
    if (round.is_first) {
      items[i] = task_item(task, index);
    } else {
      runs[i] = run_holding(round.taken.runs, round.size.runs, index);
      const struct tie_run *run = &round.taken.runs[runs[i]];
      items[i] = word_item(format, earlier[run->source + (index - run->offset)]);
    }
  }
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

/* Places words that are sorted on the whole of their keys. */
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

static bool slab_suits(const struct job *job, uint32_t count) {
  const struct sort_policy *policy = &job->policies->sort;
  return policy->algorithm == SORT_AUTO ? count <= (uint32_t)policy->slab_max_rows
                                        : policy->algorithm == SORT_SLAB;
}

/* A first round over a list is the only one whose items do not ascend as packed. */
static bool items_ascend(const order_task &task, const struct sort_round &round) {
  return !(round.is_first && task.list);
}

/* Spares the radix sort the passes that would separate too few items to pay. */
static bool limit_passes(struct job *job, const struct key_layout *keys, const order_task &task,
                         struct sort_round *round) {
  uint32_t count = round->size.items;
  if (slab_suits(job, count) || !items_ascend(task, *round))
    return true;
  int telling_bits = bit_width(count - 1) + SPARE_BITS;
  if (round->is_first && count >= SURVEY_MIN_COUNT && round->format.key_bits > 32 &&
      !order_survey(job, keys, count, &telling_bits))
    return false;
  word_format_limit(&round->format, keys->width, telling_bits);
  return true;
}

/* Leaves the round's sorted words in *words, which holds those of the round before, if any. */
template <typename Word>
static bool pack_and_sort(struct job *job, const struct key_layout *keys, const order_task &task,
                          const struct sort_round &round, Word **words, Word **spare) {
  const struct word_format &format = round.format;
  uint32_t count = round.size.items;
  bool by_slabs = slab_suits(job, count);
  Word *packed = by_slabs && round.is_first ? *words : *spare;
  if (!cuda_launch(job, "pack_words", {divide_up(count, TILE), THREADS}, pack_words<Word>, *keys,
                   task, round, *words, packed))
    return false;
  if (by_slabs)
    return slab_sort(job, packed, *words, count);
  *spare = *words;
  *words = packed;
  return radix_sort(job, words, spare, count,
                    items_ascend(task, round) ? format.item_bits + format.unsorted_bits : 0,
                    format.item_bits + format.key_bits + format.run_bits);
}

/* Takes all the scratch memory in one block: two buffers of words, and two lists of runs if the
 * first round can leave any. */
template <typename Word>
static Word *allocate_scratch(struct job *job, bool mends, struct sort_round *round, Word **spare) {
  size_t room = divide_up(round->size.items, SLAB_WORDS) * SLAB_WORDS;
  size_t runs = round->size.items / SHORT_RUN;
  size_t list_bytes = mends ? sizeof(struct run_tally) + runs * sizeof(struct tie_run) : 0;
  Word *words = (Word *)job_allocate(job, 2, room * sizeof(Word) + list_bytes);
  if (!words)
    return NULL;
  *spare = words + room;
  if (mends) {
    struct run_tally *tallies = (struct run_tally *)(*spare + room);
    round->taken = {(struct tie_run *)(tallies + 2), tallies};
    round->found = {round->taken.runs + runs, tallies + 1};
  }
  return words;
}

static int bits_decided(const struct word_format &format) {
  return format.start + format.key_bits - format.unsorted_bits;
}

template <typename Word>
static bool sort_in_rounds(struct job *job, const struct key_layout *keys, const order_task &task,
                           struct sort_round round) {
  Word *spare,
      *words = allocate_scratch(job, bits_decided(round.format) < keys->width, &round, &spare);
  while (words && pack_and_sort(job, keys, task, round, &words, &spare)) {
    int decided = bits_decided(round.format);
    if (decided == keys->width)
      return cuda_launch(job, "unpack_words", {divide_up(round.size.items, TILE), THREADS},
                         unpack_words<Word>, task, round, words);
    /* Only a key that fits gets 32-bit words, so these have 64 bits. */
    struct run_tally left;
    if (!order_mend(job, keys, task, &round, (const uint64_t *)words, &left))
      return false;
    if (left.runs == 0)
      return true;
    round.is_first = false;
    round.size = left;
    round.format = word_format_make(keys->width, decided, left.runs, task.item_bits);
    if (!control_continue(job->control) || !limit_passes(job, keys, task, &round))
      return false;
  }
  return false;
}

bool order_by_words(struct job *job, const struct key_layout *keys, order_task task) {
  size_t mark = job->block_count;
  struct sort_round round = {};
  round.format = word_format_make(keys->width, 0, 1, task.item_bits);
  round.size = {task.count, 1};
  round.is_first = true;
  bool succeeded = keys->width + task.item_bits <= 32
                       ? sort_in_rounds<uint32_t>(job, keys, task, round)
                       : limit_passes(job, keys, task, &round) &&
                             sort_in_rounds<uint64_t>(job, keys, task, round);
  job_rewind(job, mark);
  return succeeded;
}
