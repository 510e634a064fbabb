/* Values and surroundings of the scalar functions, which run on both backends.
 *
 * A function gives SQLite's answer for ordinary arguments. It returns scalar_odd() wherever that
 * answer is an error, or differs between versions or builds of SQLite, or would take much code. The
 * host's SQLite then computes that row. So giving up is never wrong, only slow. Throughout this
 * folder, "odd" means a case that is given up in this way. Text is UTF-8. */
#ifndef GPUSORT_SCALAR_SCALAR_H
#define GPUSORT_SCALAR_SCALAR_H

#include "kernels/common/value.h"

enum scalar_type {
  SCALAR_NULL = TAG_NULL,
  SCALAR_INTEGER = TAG_INTEGER,
  SCALAR_REAL = TAG_REAL,
  SCALAR_TEXT = TAG_CODE,
  SCALAR_ODD = TAG_ERROR, /* never an argument */
  SCALAR_BLOB,
  SCALAR_MODIFIER /* of a date, parsed ahead of time: see modifier.h */
};

struct scalar {
  uint64_t bits; /* as in a value, or the address of a string's bytes */
  uint32_t length;
  uint32_t type;
};

/* What the functions must know of the host's SQLite. */
struct scalar_dialect {
  int version;                         /* as from sqlite3_libversion_number */
  int real_digits;                     /* SQLITE_DBCONFIG_FP_DIGITS, or 0 if it has none */
  int longest_string, longest_pattern; /* its limits */
};

/* From `start` until the next span's, local time is `offset` ahead of UTC. Both are seconds. */
struct zone_span {
  int64_t start, offset;
};

/* Local time on some days, counted from 1970. */
struct zone {
  int first_day, end_day;
  uint32_t span_count;
  const struct zone_span *spans;
};

/* The same for all items. */
struct scalar_environment {
  struct scalar_dialect dialect;
  int64_t now; /* Julian day in milliseconds, or 0 if it is not known */
  struct zone zone;
};

/* One item's evaluation. */
struct scalar_context {
  const struct scalar_environment *environment;
  uint8_t *room, *room_end; /* for the strings that it builds */
  int missing_day;          /* if not 0, it gave up only because the zone lacks this day */
};

HOST_DEVICE struct scalar scalar_make(enum scalar_type type, uint64_t bits, uint32_t length) {
  struct scalar scalar = {bits, length, (uint32_t)type};
  return scalar;
}

HOST_DEVICE struct scalar scalar_null(void) {
  return scalar_make(SCALAR_NULL, 0, 0);
}

HOST_DEVICE struct scalar scalar_odd(void) {
  return scalar_make(SCALAR_ODD, 0, 0);
}

HOST_DEVICE struct scalar scalar_integer(int64_t integer) {
  return scalar_make(SCALAR_INTEGER, (uint64_t)integer, 0);
}

/* Of a value that is no code. An error becomes odd. */
HOST_DEVICE struct scalar scalar_of_value(struct value value) {
  return scalar_make((enum scalar_type)value.tag, value.bits, 0);
}

/* Of NULL or a number. */
HOST_DEVICE struct value scalar_value(struct scalar scalar) {
  return value_make((enum tag)scalar.type, scalar.bits);
}

HOST_DEVICE struct scalar scalar_real(double real) {
  return scalar_of_value(value_real(real));
}

HOST_DEVICE struct scalar scalar_text(const uint8_t *bytes, size_t length) {
  return scalar_make(SCALAR_TEXT, (uintptr_t)bytes, (uint32_t)length);
}

HOST_DEVICE const uint8_t *scalar_bytes(struct scalar string) {
  return (const uint8_t *)(uintptr_t)string.bits; // NOLINT(performance-no-int-to-ptr)
}

HOST_DEVICE bool scalar_is_number(struct scalar scalar) {
  return scalar.type == SCALAR_INTEGER || scalar.type == SCALAR_REAL;
}

HOST_DEVICE bool scalar_is_string(struct scalar scalar) {
  return scalar.type == SCALAR_TEXT || scalar.type == SCALAR_BLOB;
}

HOST_DEVICE bool room_holds(const struct scalar_context *context, size_t length) {
  return length <= (size_t)(context->room_end - context->room);
}

/* The text that has been written at the start of the room, up to `end`. SQLite checks its limit on
 * length against buffers that are a little longer than their text. */
HOST_DEVICE struct scalar room_take(struct scalar_context *context, uint8_t *end) {
  struct scalar text = scalar_text(context->room, (size_t)(end - context->room));
  context->room = end;
  return text.length + 128 < (uint32_t)context->environment->dialect.longest_string ? text
                                                                                    : scalar_odd();
}

/* Returns the end of the copy. */
HOST_DEVICE uint8_t *bytes_copy(uint8_t *to, const uint8_t *from, size_t length) {
#ifdef __CUDA_ARCH__
  for (size_t i = 0; i < length; i++)
    to[i] = from[i];
#else
  memcpy(to, from, length);
#endif
  return to + length;
}

HOST_DEVICE bool bytes_equal(const uint8_t *a, const uint8_t *b, size_t length) {
  size_t i = 0;
  while (i < length && a[i] == b[i])
    i++;
  return i == length;
}

/* The first byte from `at` on that is a, b or NUL; or else `end`. */
HOST_DEVICE const uint8_t *bytes_find(const uint8_t *at, const uint8_t *end, uint8_t a, uint8_t b) {
#ifndef __CUDA_ARCH__
  /* Subtracting 1 from each byte of a word sets the high bit of the first that is zero. */
  const uint64_t ones = 0x0101010101010101;
  for (uint64_t word; end - at >= 8; at += 8) {
    memcpy(&word, at, sizeof word);
    uint64_t x = word ^ a * ones, y = word ^ b * ones;
    uint64_t found = (((x - ones) & ~x) | ((y - ones) & ~y) | ((word - ones) & ~word)) & ones << 7;
    if (found)
      return at + __builtin_ctzll(found) / 8;
  }
#endif
  while (at < end && *at != a && *at != b && *at)
    at++;
  return at;
}

HOST_DEVICE bool byte_is_digit(unsigned byte) {
  return byte - '0' < 10;
}

HOST_DEVICE bool byte_is_space(unsigned byte) {
  return byte == ' ' || byte - '\t' < 5;
}

/* In UTF-8, any byte of a character but its first. */
HOST_DEVICE bool byte_is_continuation(unsigned byte) {
  return (byte & 0xc0) == 0x80;
}

HOST_DEVICE uint32_t letter_lower(uint32_t letter) {
  return letter - 'A' < 26 ? letter + 32 : letter;
}

HOST_DEVICE uint32_t letter_upper(uint32_t letter) {
  return letter - 'a' < 26 ? letter - 32 : letter;
}

/* SQLite takes any byte from 0xc0 on, and all the continuation bytes after it, for one character.
 */
HOST_DEVICE const uint8_t *character_skip(const uint8_t *at, const uint8_t *end) {
  if (*at++ >= 0xc0)
    while (at < end && byte_is_continuation(*at))
      at++;
  return at;
}

/* A place in a text that is being parsed. */
struct reader {
  const uint8_t *at, *end;
};

HOST_DEVICE struct reader reader_of(struct scalar text) {
  struct reader reader = {scalar_bytes(text), scalar_bytes(text) + text.length};
  return reader;
}

/* NUL at the end. */
HOST_DEVICE uint8_t reader_peek(const struct reader *reader) {
  return reader->at < reader->end ? *reader->at : 0;
}

/* The byte is not NUL. */
HOST_DEVICE bool reader_accept(struct reader *reader, uint8_t byte) {
  bool found = reader_peek(reader) == byte;
  reader->at += found;
  return found;
}

HOST_DEVICE void reader_skip_spaces(struct reader *reader) {
  while (byte_is_space(reader_peek(reader)))
    reader->at++;
}

/* Takes the word, which is in lower case, if it comes next in any case. */
HOST_DEVICE bool reader_accept_word(struct reader *reader, const char *word) {
  const uint8_t *at = reader->at;
  for (; *word; word++, at++)
    if (at == reader->end || letter_lower(*at) != (uint8_t)*word)
      return false;
  reader->at = at;
  return true;
}

HOST_DEVICE bool reader_rest_is(struct reader reader, const char *word) {
  return reader_accept_word(&reader, word) && reader.at == reader.end;
}

#endif
