#include "kernels/cpu/marks.h"

#include <endian.h>

enum { WORD_BITS = 64, DENSE_WORD = 10, NIBBLE = 4 };

struct search {
  marks_marker *marker;
  const void *context;
  uint64_t *words;
  uint32_t *before; /* marks ahead of each range, and then in all */
  struct segments *found;
};

/* The multiplication lines up the low bits of eight bytes in the top byte. */
static inline uint64_t pack_word(const uint8_t *bytes) {
  uint64_t word = 0;
  for (int i = 0; i < WORD_BITS; i += 8) {
    uint64_t eight;
    memcpy(&eight, bytes + i, sizeof eight);
    word |= ((le64toh(eight) & 0x0101010101010101) * 0x0102040810204080 >> 56) << i;
  }
  return word;
}

BLOCK_LOOPS void marks_append(struct marks *marks, const uint8_t *bytes, size_t count) {
  for (size_t i = 0; i < count; i += WORD_BITS) {
    uint64_t word = 0;
    if (count - i >= WORD_BITS)
      word = pack_word(bytes + i);
    else
      for (size_t j = i; j < count; j++)
        word |= (uint64_t)(bytes[j] & 1) << (j - i);
    *marks->next_word++ = word;
    marks->count += (uint32_t)__builtin_popcountll(word);
  }
}

static void mark_range(void *context, size_t first, size_t end, int worker) {
  (void)worker;
  const struct search *search = context;
  struct marks marks = {search->words + first / WORD_BITS, 0};
  search->marker(search->context, first, end, &marks);
  search->before[first / BLOCK_GRAIN + 1] = marks.count;
}

/* Without a branch, but it may write a nibble's worth past the word's items. */
static inline uint32_t *list_dense_word(uint64_t word, uint32_t item, uint32_t *out) {
  static const uint32_t places[16][NIBBLE] = {
      {0}, {0},    {1},    {0, 1},    {2},    {0, 2},    {1, 2},    {0, 1, 2},
      {3}, {0, 3}, {1, 3}, {0, 1, 3}, {2, 3}, {0, 2, 3}, {1, 2, 3}, {0, 1, 2, 3}};
  for (int i = 0; i < WORD_BITS; i += NIBBLE) {
    unsigned nibble = word >> i & 15;
    for (int j = 0; j < NIBBLE; j++)
      out[j] = item + (uint32_t)i + places[nibble][j];
    out += __builtin_popcount(nibble);
  }
  return out;
}

static inline void number_word(uint64_t word, uint32_t id, size_t count, uint32_t *ids) {
  if (!word)
    for (size_t i = 0; i < count; i++)
      ids[i] = id;
  else
    for (size_t i = 0; i < count; i++, word >>= 1)
      ids[i] = id += word & 1;
}

BLOCK_LOOPS static void list_range(void *context, size_t first, size_t end, int worker) {
  (void)worker;
  const struct search *search = context;
  const struct segments found = *search->found;
  uint32_t *out = found.starts + search->before[first / BLOCK_GRAIN];
  const uint32_t *out_end = found.starts + search->before[first / BLOCK_GRAIN + 1];
  for (size_t item = first; item < end; item += WORD_BITS) {
    uint64_t word = search->words[item / WORD_BITS];
    if (found.ids)
      number_word(word, (uint32_t)(out - found.starts) - 1, MINIMUM(end - item, (size_t)WORD_BITS),
                  found.ids + item);
    if (__builtin_popcountll(word) >= DENSE_WORD && out_end - out >= WORD_BITS + NIBBLE)
      out = list_dense_word(word, (uint32_t)item, out);
    else
      for (; word; word &= word - 1)
        *out++ = (uint32_t)item + (uint32_t)__builtin_ctzll(word);
  }
}

bool marks_find(struct job *job, marks_marker *marker, const void *context, uint32_t count,
                bool with_ids, struct segments *found) {
  size_t words = divide_up(count, WORD_BITS), ranges = divide_up(count, BLOCK_GRAIN);
  struct search search = {marker, context, NULL, NULL, found};
  if (!(search.words = job_allocate(job, words + ranges + 1, sizeof *search.words)))
    return false;
  search.before = (uint32_t *)(search.words + words);
  if (!control_ranges(job->control, count, BLOCK_GRAIN, mark_range, &search))
    return false;
  search.before[0] = 0;
  for (size_t i = 0; i < ranges; i++)
    search.before[i + 1] += search.before[i];

  *found = (struct segments){.count = search.before[ranges]};
  if (!(found->starts = job_allocate(job, (size_t)found->count + 1, sizeof *found->starts)) ||
      (with_ids && !(found->ids = job_allocate(job, count, sizeof *found->ids))))
    return false;
  found->starts[found->count] = count;
  /* A short list is not worth starting threads for. */
  int threads = !with_ids && found->count + words <= BLOCK_GRAIN ? 1 : CONTROL_MAX_THREADS;
  if (!control_ranges_on(job->control, threads, count, BLOCK_GRAIN, list_range, &search))
    return false;
  job_release(job, search.words);
  return true;
}
