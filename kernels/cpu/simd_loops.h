/* The loops of `struct simd` that a compiler can vectorize unaided. Each level includes this after
 * defining SIMD_TARGET as its function attribute, and lists SIMD_LOOPS in its table. */
#ifndef GPUSORT_CPU_SIMD_LOOPS_H
#define GPUSORT_CPU_SIMD_LOOPS_H

#include "kernels/cpu/simd.h"

#ifndef SIMD_TARGET
#define SIMD_TARGET
#endif
#define SIMD_INLINED static inline __attribute__((always_inline)) SIMD_TARGET

enum { GROUP = 64, WORDS_IN_LINE = 8, WORDS_AHEAD = 512 };

/* At -O2, GCC vectorizes only a loop whose count it knows, so this one goes by groups, and the
 * remainder has a loop of its own. `before_group` may use `done`. */
#define FOR_EACH_AFTER(before_group, i, count, ...)                                                \
  do {                                                                                             \
    size_t done = 0;                                                                               \
    for (; done + GROUP <= (count); done += GROUP) {                                               \
      before_group;                                                                                \
      for (size_t lane = 0; lane < GROUP; lane++) {                                                \
        size_t i = done + lane;                                                                    \
        __VA_ARGS__;                                                                               \
      }                                                                                            \
    }                                                                                              \
    for (size_t i = done; (i) < (count); (i)++) {                                                  \
      __VA_ARGS__;                                                                                 \
    }                                                                                              \
  } while (0)
#define FOR_EACH(...) FOR_EACH_AFTER((void)0, __VA_ARGS__)

/* The processor's own prefetching stops at each page, and whenever the caller turns to other work.
 */
SIMD_INLINED void prefetch_group(const uint64_t *words) {
#pragma GCC unroll 8
  for (size_t i = 0; i < GROUP; i += WORDS_IN_LINE)
    __builtin_prefetch(words + WORDS_AHEAD + i);
}

SIMD_INLINED uint64_t all_if(bool condition) {
  return 0 - (uint64_t)condition;
}

/* key_field_encode of KEY_ORDINAL or KEY_AS_REAL, with masks for branches. */
SIMD_INLINED uint64_t encode(const struct key_field *field, uint64_t bits, uint64_t tag,
                             bool as_real) {
  uint64_t integer = all_if(tag == TAG_INTEGER), real = all_if(tag == TAG_REAL);
  uint64_t number = integer | real, code = all_if(tag == TAG_CODE);
  if (as_real)
    bits ^= (bits ^ real_to_bits((double)(int64_t)bits)) & integer;
  uint64_t negative = all_if(bits >> 63) & (as_real ? number : real);
  uint64_t ordinal = ((bits ^ negative) - negative) ^ (SIGN_BIT & number & ~negative);
  const uint64_t *offset = field->offset;
  return (ordinal ^ field->flip) + ((offset[TAG_INTEGER] & integer) | (offset[TAG_REAL] & real) |
                                    (offset[TAG_CODE] & code) |
                                    (offset[TAG_NULL] & ~(number | code)));
}

/* The one tag other than NULL among these, or TAG_COUNT if there are several. */
SIMD_INLINED uint8_t common_tag(const uint8_t *tags, size_t count) {
  uint8_t greatest = 0, least_less_one = UINT8_MAX; /* NULL wraps round, out of the way */
  FOR_EACH(i, count, greatest = MAXIMUM(greatest, tags[i]),
           least_less_one = MINIMUM(least_less_one, (uint8_t)(tags[i] - 1)));
  return (uint8_t)(least_less_one + 1) == greatest ? greatest : TAG_COUNT;
}

SIMD_INLINED void append_part(const struct field_part *part, const uint64_t *restrict bits,
                              const uint8_t *restrict tags, size_t count,
                              uint64_t *restrict windows, bool leading) {
  const struct key_field field = *part->field;
  uint64_t taken = part->taken, left = 64 - field.width + part->skipped, right = 64 - taken;
  uint8_t tag = tags ? common_tag(tags, count) : field.vector.tag;
#define APPEND(encoded)                                                                            \
  FOR_EACH_AFTER(prefetch_group(bits + done), i, count,                                            \
                 windows[i] = (leading ? 0 : windows[i] << taken) | (encoded) << left >> right)
  if (field.source == KEY_ORDINAL && tag != TAG_COUNT) {
    uint64_t flip = field.flip ^ (tag == TAG_INTEGER ? SIGN_BIT : 0), offset = field.offset[tag];
    /* A NULL's bits are 0, so it comes out a fixed distance from where it should. */
    uint64_t null_error =
        key_field_encode(&field, value_null()) - key_field_encode(&field, value_make(tag, 0));
    if (tag == TAG_REAL && tags)
      APPEND(encode(&field, bits[i], TAG_REAL, false) + (null_error & all_if(!tags[i])));
    else if (tag == TAG_REAL)
      APPEND(encode(&field, bits[i], TAG_REAL, false));
    else if (tags)
      APPEND((bits[i] ^ flip) + offset + (null_error & all_if(!tags[i])));
    else
      APPEND((bits[i] ^ flip) + offset);
  } else if (field.source == KEY_ORDINAL) {
    APPEND(encode(&field, bits[i], tags[i], false));
  } else if (field.source == KEY_AS_REAL && tags) {
    APPEND(encode(&field, bits[i], tags[i], true));
  } else {
    APPEND(key_field_encode(&field, value_make(tags ? tags[i] : tag, bits[i])));
  }
#undef APPEND
}

static SIMD_TARGET void append(const struct field_part *part, const uint64_t *restrict bits,
                               const uint8_t *restrict tags, size_t count,
                               uint64_t *restrict windows) {
  if (part->leading)
    append_part(part, bits, tags, count, windows, true);
  else
    append_part(part, bits, tags, count, windows, false);
}

static SIMD_TARGET void pack(uint64_t *restrict words, size_t count, int shift,
                             const uint32_t *restrict items, uint32_t first) {
  if (items)
    FOR_EACH(i, count, words[i] = words[i] << shift | items[i]);
  else
    FOR_EACH(i, count, words[i] = words[i] << shift | (first + i));
}

static SIMD_TARGET void unpack(const uint64_t *restrict words, size_t count, uint32_t mask,
                               uint32_t *restrict items) {
  FOR_EACH(i, count, items[i] = (uint32_t)words[i] & mask);
}

static SIMD_TARGET struct word_range range_of(const uint64_t *words, size_t count) {
  uint64_t low = UINT64_MAX, high = 0;
  FOR_EACH(i, count, low = MINIMUM(low, words[i]), high = MAXIMUM(high, words[i]));
  return (struct word_range){low, high};
}

static SIMD_TARGET unsigned steps(const uint64_t *words, size_t count) {
  size_t pairs = count ? count - 1 : 0, up = 0, down = 0;
  FOR_EACH(i, pairs, up += words[i + 1] > words[i], down += words[i] > words[i + 1]);
  return (up ? STEP_UP : 0) | (up + down < pairs ? STEP_LEVEL : 0) | (down ? STEP_DOWN : 0);
}

static SIMD_TARGET size_t within(const uint64_t *words, size_t count, struct word_range range,
                                 uint32_t first, uint32_t *items, uint32_t *below) {
  size_t listed = 0, lesser = 0;
  for (size_t start = 0; start < count; start += 64) {
    const uint64_t *group = words + start;
    uint64_t inside = 0;
#define TEST(i)                                                                                    \
  (lesser += group[i] < range.low,                                                                 \
   inside |= (uint64_t)((group[i] >= range.low) & (group[i] <= range.high)) << (i))
    if (count - start >= 64)
      for (uint64_t i = 0; i < 64; i++)
        TEST(i);
    else
      for (uint64_t i = 0; i < count - start; i++)
        TEST(i);
#undef TEST
    for (; inside; inside &= inside - 1)
      items[listed++] = first + (uint32_t)start + (uint32_t)__builtin_ctzll(inside);
  }
  *below += (uint32_t)lesser;
  return listed;
}

#define SIMD_LOOPS                                                                                 \
  .append = append, .pack = pack, .unpack = unpack, .range = range_of, .steps = steps,             \
  .within = within

#endif
