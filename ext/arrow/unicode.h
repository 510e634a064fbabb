/* SQLite stores any bytes as text, but Arrow's readers rely on valid UTF-8. */
#ifndef GPUSORT_ARROW_UNICODE_H
#define GPUSORT_ARROW_UNICODE_H

#include "ext/column/datum.h"

/* Whether the byte is one that cannot start a character. */
static inline bool utf8_continues(uint8_t byte) {
  return (byte & 0xc0) == 0x80;
}

bool utf8_is_ascii(const uint8_t *bytes, size_t length);

/* Overlong forms, surrogates and anything above U+10FFFF are not valid. NUL is. */
bool utf8_is_valid(const uint8_t *bytes, size_t length);

/* Returns the length in UTF-8, and writes the text unless `out` is NULL. A surrogate with no
 * partner is written as itself, which is not valid. An odd last byte is dropped, as SQLite drops
 * it. */
size_t utf16_to_utf8(struct string text, enum encoding encoding, uint8_t *out);

#endif
