#include "ext/arrow/unicode.h"

enum { FIRST_HIGH_SURROGATE = 0xd800, FIRST_LOW_SURROGATE = 0xdc00, SURROGATES_END = 0xe000 };

static const uint64_t HIGH_BITS = 0x8080808080808080;

static uint64_t word_at(const uint8_t *bytes) {
  uint64_t word;
  memcpy(&word, bytes, sizeof word);
  return word;
}

bool utf8_is_ascii(const uint8_t *bytes, size_t length) {
  uint64_t all = 0;
  size_t at = 0;
  for (; at + 16 <= length; at += 16)
    all |= word_at(bytes + at) | word_at(bytes + at + 8);
  for (; at < length; at++)
    all |= bytes[at];
  return !(all & HIGH_BITS);
}

/* The length of the character of several bytes that starts here, or 0 if it is not valid. */
static size_t character_length(const uint8_t *bytes, size_t left) {
  static const uint32_t least_point[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
  size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
  if (utf8_continues(bytes[0]) || bytes[0] >= 0xf8 || length > left)
    return 0;
  uint32_t point = bytes[0] & (0x7fU >> length);
  for (size_t i = 1; i < length; i++) {
    if (!utf8_continues(bytes[i]))
      return 0;
    point = point << 6 | (bytes[i] & 0x3f);
  }
  bool surrogate = point >= FIRST_HIGH_SURROGATE && point < SURROGATES_END;
  return point >= least_point[length] && point <= 0x10ffff && !surrogate ? length : 0;
}

bool utf8_is_valid(const uint8_t *bytes, size_t length) {
  size_t step = 1;
  for (size_t at = 0; step && at < length; at += step)
    step = bytes[at] >= 0x80 ? character_length(bytes + at, length - at)
           : at + 8 <= length && !(word_at(bytes + at) & HIGH_BITS) ? 8
                                                                    : 1;
  return step;
}

static size_t write_utf8(uint32_t point, uint8_t *out) {
  static const uint8_t first_bytes[] = {[1] = 0, [2] = 0xc0, [3] = 0xe0, [4] = 0xf0};
  size_t length = 1U + (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
  if (!out)
    return length;
  for (size_t i = length; i-- > 1; point >>= 6)
    out[i] = (uint8_t)(0x80 | (point & 0x3f));
  out[0] = (uint8_t)(first_bytes[length] | point);
  return length;
}

size_t utf16_to_utf8(struct string text, enum encoding encoding, uint8_t *out) {
  size_t length = 0;
  for (size_t at = 0; at + 2 <= text.length; at += 2) {
    uint32_t point = code_unit_at(text.bytes + at, encoding);
    uint32_t next = at + 4 <= text.length ? code_unit_at(text.bytes + at + 2, encoding) : 0;
    if (point >= FIRST_HIGH_SURROGATE && point < FIRST_LOW_SURROGATE &&
        next >= FIRST_LOW_SURROGATE && next < SURROGATES_END) {
      point = 0x10000 + ((point - FIRST_HIGH_SURROGATE) << 10) + (next - FIRST_LOW_SURROGATE);
      at += 2;
    }
    length += write_utf8(point, out ? out + length : NULL);
  }
  return length;
}
