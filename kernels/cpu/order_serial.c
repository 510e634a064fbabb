/* One thread's share of a sort: packing items into words, and mending the runs that tie. */
#include "kernels/common/serial_sort.h"
#include "kernels/cpu/key_block.h"
#include "kernels/cpu/order.h"

enum {
  SHORT_RUN = 3, /* up to this many items, comparing whole keys beats packing them again */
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

/* Sorted words, from `next` to end - 1, whose ties have yet to be sorted from key bit `start`. */
struct tied {
  uint32_t next, end;
  int start;
};

/* Whether any words tie. The runs lie anywhere in memory, so this also asks for the keys that will
 * part them, and the misses overlap. */
static bool prefetch_ties(const struct packing *packing, const uint64_t *words, struct tied tied) {
  const struct key_field *field = packing->keys->fields;
  for (int start = tied.start; start >= field->width; field++)
    start -= field->width;
  const struct vector *vector = &field->vector;
  uint64_t mask = packing_item_mask(packing);
  bool any = false;
  for (uint32_t i = tied.next; i + 1 < tied.end; i++)
    if ((words[i] ^ words[i + 1]) <= mask) {
      any = true;
      for (uint32_t j = i; j <= i + 1; j++)
        __builtin_prefetch(vector->bits +
                           (vector->rows ? vector->rows[words[j] & mask] : words[j] & mask));
      /* A long run prefetches for itself. */
      if (i + SHORT_RUN < tied.end && (words[i] ^ words[i + SHORT_RUN]) <= mask)
        while (i + 1 < tied.end && (words[i] ^ words[i + 1]) <= mask)
          i++;
    }
  return any;
}

/* Moves past the next run of ties, and returns its length: 0 if there is none. */
static uint32_t next_run(const uint64_t *words, uint64_t item_mask, struct tied *tied) {
  uint32_t first = tied->next;
  while (first + 1 < tied->end && (words[first] ^ words[first + 1]) > item_mask)
    first++;
  if (first + 1 >= tied->end)
    return 0;
  uint32_t end = first + 2;
  while (end < tied->end && (words[first] ^ words[end]) <= item_mask)
    end++;
  tied->next = end;
  return end - first;
}

void order_words(const struct packing *packing, uint64_t *words, uint64_t *spare, uint32_t count,
                 int start, uint32_t *items) {
  uint32_t mask = packing_item_mask(packing);
  struct tied nested[MOST_WINDOWS];
  int depth = 0;
  for (uint32_t first = 0;;) {
    word_sort(packing->simd, words + first, spare, count, packing->item_bits);
    packing->simd->unpack(words + first, count, mask, items + first);
    struct tied tied = {first, first + count, start + packing_width(packing, start)};
    if (tied.start < packing->keys->width && prefetch_ties(packing, words, tied))
      nested[depth++] = tied;

    do {
      if (!depth)
        return;
      count = next_run(words, mask, &nested[depth - 1]);
      first = nested[depth - 1].next - count;
      if (!count)
        depth--;
      else if (count <= SHORT_RUN)
        serial_items_stable_sort(items + first, count, packing->keys);
    } while (count <= SHORT_RUN);
    start = nested[depth - 1].start;
    order_pack(packing, items, first, count, start, words + first);
  }
}

uint32_t order_sample_place(uint32_t count, uint32_t parts, uint32_t index) {
  uint64_t mixed = ((uint64_t)count << 32 | index) * 0x9e3779b97f4a7c15;
  mixed = (mixed ^ mixed >> 32) * 0x9e3779b97f4a7c15 >> 32;
  uint64_t first = (uint64_t)count * index / parts, end = (uint64_t)count * (index + 1) / parts;
  return (uint32_t)(first + (mixed * (end - first) >> 32));
}
