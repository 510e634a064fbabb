/* The functions that measure, cut and build text. As in SQLite, those that count characters stop at
 * a NUL, and those that work on bytes do not. */
#ifndef GPUSORT_SCALAR_TEXT_H
#define GPUSORT_SCALAR_TEXT_H

#include "kernels/scalar/convert.h"

/* Makes the arguments text. False if one is odd or else NULL, which is then in texts[0]. */
HOST_DEVICE bool all_as_text(struct scalar_context *context, const struct scalar *arguments,
                             int count, struct scalar *texts) {
  uint32_t failure = SCALAR_TEXT;
  for (int i = 0; i < count; i++) {
    texts[i] = as_text(context, arguments[i]);
    if (texts[i].type != SCALAR_TEXT && failure != SCALAR_ODD)
      failure = texts[i].type;
  }
  if (failure != SCALAR_TEXT)
    texts[0] = scalar_make((enum scalar_type)failure, 0, 0);
  return failure == SCALAR_TEXT;
}

/* Moves on by up to `count` characters, and returns how many there were. The result is negative if
 * it meets continuation bytes in a row that continue nothing: SQLite 3.54 counts them as one
 * character, and older versions as one each. */
HOST_DEVICE int64_t characters_skip(struct reader *reader, int64_t count) {
  int64_t skipped = 0;
#ifndef __CUDA_ARCH__
  /* Eight at a time, while each byte is from 1 to 127. */
  const uint64_t ones = 0x0101010101010101;
  for (uint64_t word; count - skipped >= 8 && reader->end - reader->at >= 8; skipped += 8) {
    memcpy(&word, reader->at, sizeof word);
    if ((word | (word - ones)) & ones << 7)
      break;
    reader->at += 8;
  }
#endif
  for (uint8_t first; skipped < count && (first = reader_peek(reader)); skipped++) {
    reader->at = character_skip(reader->at, reader->end);
    if (byte_is_continuation(first) && byte_is_continuation(reader_peek(reader)))
      return -1;
  }
  return skipped;
}

/* Negative if it is odd. */
HOST_DEVICE int64_t string_length(struct scalar string) {
  struct reader reader = reader_of(string);
  return string.type == SCALAR_BLOB ? string.length : characters_skip(&reader, INT64_MAX);
}

SCALAR_FUNCTION(length) {
  struct scalar string = scalar_text_affinity(context, arguments, 1);
  if (!scalar_is_string(string))
    return string;
  int64_t length = string_length(string);
  return length < 0 ? scalar_odd() : scalar_integer(length);
}

SCALAR_FUNCTION(octet_length) {
  struct scalar string = scalar_text_affinity(context, arguments, 1);
  return scalar_is_string(string) ? scalar_integer(string.length) : string;
}

/* Eight bytes of a string, with zeros past its end, as an integer that orders as they do. */
SCALAR_FUNCTION(word_at) {
  uint64_t word = 0;
  for (uint64_t at = arguments[1].bits; at < arguments[1].bits + 8; at++)
    word = word << 8 | (at < arguments[0].length ? scalar_bytes(arguments[0])[at] : 0);
  return scalar_make(SCALAR_INTEGER, word ^ SIGN_BIT, 0);
}

/* Characters, or a blob's bytes, from `first` to end - 1, as far as there are any. */
HOST_DEVICE struct scalar string_slice(struct scalar string, int64_t first, int64_t end) {
  first = MINIMUM(MAXIMUM(first, 0), (int64_t)string.length);
  end = MAXIMUM(end, first);
  if (string.type == SCALAR_BLOB)
    return scalar_make(SCALAR_BLOB, string.bits + (uint64_t)first,
                       (uint32_t)(MINIMUM(end, (int64_t)string.length) - first));
  struct reader reader = reader_of(string);
  if (characters_skip(&reader, first) < 0)
    return scalar_odd();
  const uint8_t *start = reader.at;
  return characters_skip(&reader, end - first) < 0
             ? scalar_odd()
             : scalar_text(start, (size_t)(reader.at - start));
}

SCALAR_FUNCTION(substr) {
  /* Older versions keep only 32 bits of a position. */
  const int64_t farthest = 1000000000;
  struct scalar start = as_integer(arguments[1]);
  struct scalar size = count == 3 ? as_integer(arguments[2])
                                  : scalar_integer(context->environment->dialect.longest_string);
  struct scalar string = scalar_text_affinity(context, arguments, 1);
  if (start.type == SCALAR_NULL || size.type == SCALAR_NULL || string.type == SCALAR_NULL)
    return scalar_null();
  int64_t first = (int64_t)start.bits, length = (int64_t)size.bits;
  if (start.type == SCALAR_ODD || size.type == SCALAR_ODD || !scalar_is_string(string) ||
      (string.type == SCALAR_BLOB && !string.length) || first < -farthest || first > farthest ||
      length < -farthest || length > INT32_MAX)
    return scalar_odd();
  if (first >= 0) {
    first--;
  } else {
    int64_t whole = string_length(string);
    if (whole < 0)
      return scalar_odd();
    first += whole;
  }
  return string_slice(string, MINIMUM(first, first + length), MAXIMUM(first, first + length));
}

/* Where the needle, which is not empty, next starts; or else `end`. */
HOST_DEVICE const uint8_t *needle_find(const uint8_t *at, const uint8_t *end,
                                       struct scalar needle) {
  const uint8_t *bytes = scalar_bytes(needle);
  for (; (at = bytes_find(at, end, *bytes, *bytes)) + needle.length <= end; at++)
    if (bytes_equal(at, bytes, needle.length))
      return at;
  return end;
}

SCALAR_FUNCTION(instr) {
  struct scalar texts[2];
  if (!all_as_text(context, arguments, 2, texts))
    return texts[0];
  if (!texts[1].length)
    return scalar_integer(1);
  if (byte_is_continuation(*scalar_bytes(texts[1]))) /* it could match inside a character */
    return scalar_odd();
  struct reader reader = reader_of(texts[0]);
  const uint8_t *found = needle_find(reader.at, reader.end, texts[1]);
  if (found == reader.end)
    return scalar_integer(0);
  int64_t place = 1;
  while (reader.at < found)
    place += !byte_is_continuation(*++reader.at);
  return scalar_integer(place);
}

HOST_DEVICE struct scalar text_in_case(struct scalar_context *context, struct scalar argument,
                                       bool upper) {
  struct scalar text = as_text(context, argument);
  if (text.type != SCALAR_TEXT)
    return text;
  if (!room_holds(context, text.length))
    return scalar_odd();
  const uint8_t *bytes = scalar_bytes(text);
  uint8_t *out = context->room;
  for (uint32_t i = 0; i < text.length; i++)
    out[i] = (uint8_t)(upper ? letter_upper(bytes[i]) : letter_lower(bytes[i]));
  return room_take(context, out + text.length);
}

SCALAR_FUNCTION(lower) {
  return text_in_case(context, arguments[0], false);
}

SCALAR_FUNCTION(upper) {
  return text_in_case(context, arguments[0], true);
}

/* The length of the set's first character that the text starts with, or ends with; or else 0. */
HOST_DEVICE size_t trim_length(struct reader text, struct reader set, bool at_end) {
  while (reader_peek(&set)) {
    const uint8_t *character = set.at;
    set.at = character_skip(set.at, set.end);
    ptrdiff_t length = set.at - character;
    if (length <= text.end - text.at &&
        bytes_equal(at_end ? text.end - length : text.at, character, (size_t)length))
      return (size_t)length;
  }
  return 0;
}

HOST_DEVICE_CALL struct scalar text_trim(struct scalar_context *context,
                                         const struct scalar *arguments, int count, bool start,
                                         bool end) {
  struct scalar texts[2] = {scalar_null(), scalar_text((const uint8_t *)" ", 1)};
  if (!all_as_text(context, arguments, MINIMUM(count, 2), texts))
    return texts[0];
  struct reader text = reader_of(texts[0]), set = reader_of(texts[1]);
  for (size_t length; start && (length = trim_length(text, set, false));)
    text.at += length;
  for (size_t length; end && (length = trim_length(text, set, true));)
    text.end -= length;
  return scalar_text(text.at, (size_t)(text.end - text.at));
}

SCALAR_FUNCTION(trim) {
  return text_trim(context, arguments, count, true, true);
}

SCALAR_FUNCTION(ltrim) {
  return text_trim(context, arguments, count, true, false);
}

SCALAR_FUNCTION(rtrim) {
  return text_trim(context, arguments, count, false, true);
}

SCALAR_FUNCTION(replace) {
  struct scalar texts[3];
  /* With an empty pattern, the type of the result depends on the version. */
  struct reader pattern = reader_of(arguments[1]);
  if (arguments[1].type == SCALAR_TEXT && !reader_peek(&pattern))
    return scalar_odd();
  if (!all_as_text(context, arguments, 3, texts))
    return texts[0];
  struct reader text = reader_of(texts[0]);
  uint8_t *out = context->room;
  for (;;) {
    const uint8_t *found = needle_find(text.at, text.end, texts[1]);
    if (found - text.at + texts[2].length > context->room_end - out)
      return scalar_odd();
    out = bytes_copy(out, text.at, (size_t)(found - text.at));
    if (found == text.end)
      return room_take(context, out);
    out = bytes_copy(out, scalar_bytes(texts[2]), texts[2].length);
    text.at = found + texts[1].length;
  }
}

SCALAR_FUNCTION(concatenate) {
  struct scalar texts[2];
  if (!all_as_text(context, arguments, 2, texts))
    return texts[0];
  if (!room_holds(context, (size_t)texts[0].length + texts[1].length))
    return scalar_odd();
  uint8_t *middle = bytes_copy(context->room, scalar_bytes(texts[0]), texts[0].length);
  return room_take(context, bytes_copy(middle, scalar_bytes(texts[1]), texts[1].length));
}

#endif
