/* One thread's share of a sort: packing items into words, and mending the runs that tie. */
#include "kernels/common/serial_sort.h"
#include "kernels/cpu/key_block.h"
#include "kernels/cpu/order.h"

enum {
  SHORT_RUN = 3, /* up to this many items, comparing whole keys beats packing them again */
  QUEUED_RUNS = 8,
  PREFETCHED_ITEMS = 32, /* of each run; a longer one prefetches for itself */
  MOST_WINDOWS = KEY_FIELD_LIMIT * 64 / 32
};

void order_pack(const struct packing *packing, const uint32_t *listed, uint32_t first,
                uint32_t count, int start, uint64_t *words) {
  int width = packing_width(packing, start);
  for (size_t done = 0; done < count; done += KEY_BLOCK) {
    size_t place = first + done, length = MINIMUM(count - done, KEY_BLOCK);
    const uint32_t *items = listed ? listed + place : NULL;
    if (items)
      key_block_gather(packing->keys, items, length, start, width, words + done);
    else
      key_block_read(packing->keys, place, place + length, start, width, words + done);
    packing->simd->pack(words + done, length, packing->item_bits, items, (uint32_t)place);
  }
}

struct run {
  uint32_t first, count;
};

/* Sorted words whose ties have yet to be sorted from key bit `start`: the queued runs, and any
 * from `next` to end - 1. */
struct ties {
  uint32_t next, end;
  int start, queued;
  struct run runs[QUEUED_RUNS];
};

/* The keys that part the runs lie anywhere in memory. Asking for several runs' at once lets the
 * misses overlap. */
static void queue_runs(const struct packing *packing, const uint64_t *words, struct ties *ties) {
  const struct key_field *field = packing->keys->fields;
  for (int start = ties->start; start >= field->width; field++)
    start -= field->width;
  uint64_t mask = packing_item_mask(packing);
  size_t next = ties->next, end = ties->end;
  while (ties->queued < QUEUED_RUNS) {
    while (next + 1 < end && (words[next] ^ words[next + 1]) > mask)
      next++;
    if (next + 1 >= end)
      break;
    size_t first = next;
    for (; next < end && (words[first] ^ words[next]) <= mask; next++)
      if (next - first < PREFETCHED_ITEMS) {
        size_t item = words[next] & mask;
        __builtin_prefetch(field->vector.bits +
                           (field->vector.rows ? field->vector.rows[item] : item));
      }
    ties->runs[ties->queued++] = (struct run){(uint32_t)first, (uint32_t)(next - first)};
  }
  ties->next = (uint32_t)next;
}

/* Sorts short runs until it meets a long one. Its count is 0 if there is none. */
static struct run next_long_run(const struct packing *packing, const uint64_t *words,
                                uint32_t *items, struct ties *ties) {
  for (;;) {
    if (!ties->queued)
      queue_runs(packing, words, ties);
    if (!ties->queued)
      return (struct run){0, 0};
    struct run run = ties->runs[--ties->queued];
    if (run.count > SHORT_RUN)
      return run;
    serial_items_stable_sort(items + run.first, run.count, packing->keys);
  }
}

void order_words(const struct packing *packing, uint64_t *words, uint64_t *spare, uint32_t count,
                 int start, uint32_t *items) {
  struct ties nested[MOST_WINDOWS];
  int depth = 0;
  for (struct run run = {0, count};;) {
    word_sort(packing->simd, words + run.first, spare, run.count, packing->item_bits);
    packing->simd->unpack(words + run.first, run.count, packing_item_mask(packing),
                          items + run.first);
    start += packing_width(packing, start);
    if (start < packing->keys->width)
      nested[depth++] =
          (struct ties){.next = run.first, .end = run.first + run.count, .start = start};

    while (depth && !(run = next_long_run(packing, words, items, &nested[depth - 1])).count)
      depth--;
    if (!depth)
      return;
    start = nested[depth - 1].start;
    order_pack(packing, items, run.first, run.count, start, words + run.first);
  }
}

uint32_t order_sample_place(uint32_t count, uint32_t parts, uint32_t index) {
  uint64_t mixed = ((uint64_t)count << 32 | index) * 0x9e3779b97f4a7c15;
  mixed = (mixed ^ mixed >> 32) * 0x9e3779b97f4a7c15 >> 32;
  uint64_t first = (uint64_t)count * index / parts, end = (uint64_t)count * (index + 1) / parts;
  return (uint32_t)(first + (mixed * (end - first) >> 32));
}
