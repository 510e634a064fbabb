#include "ext/column/datum.h"

static uint32_t unit_bytes(enum encoding encoding) {
  return encoding == ENCODING_UTF8 ? 1 : 2;
}

/* Yields the bytes whose BINARY order is a text's order under NOCASE or RTRIM. SQLite has both for
 * UTF-8 alone, and converts other text to it. */
struct key_reader {
  const uint8_t *next, *end;
  enum encoding encoding;
  bool fold, past_nul;
  uint32_t pending; /* the rest of a UTF-8 sequence, lowest byte first */
};

/* Like SQLite, takes whatever follows a surrogate as its partner. */
static uint32_t read_utf16(struct key_reader *reader) {
  uint32_t point = code_unit_at(reader->next, reader->encoding);
  reader->next += 2;
  if (point >= 0xd800 && point < 0xe000 && reader->next < reader->end) {
    point =
        0x10000 + ((point & 0x3ff) << 10) + (code_unit_at(reader->next, reader->encoding) & 0x3ff);
    reader->next += 2;
  }
  return point;
}

static struct key_reader key_reader_open(struct string text, enum collation collation,
                                         enum encoding encoding) {
  uint32_t unit = unit_bytes(encoding);
  const uint8_t *end = text.bytes + (text.length & (0 - unit));
  struct key_reader reader = {text.bytes, end, encoding, collation == COLLATION_NOCASE, false, 0};
  if (collation == COLLATION_RTRIM && encoding == ENCODING_UTF8) {
    while (reader.end > reader.next && reader.end[-1] == ' ')
      reader.end--;
  } else if (collation == COLLATION_RTRIM) {
    /* Forwards, because a space after a stray surrogate is no space. */
    struct key_reader ahead = reader;
    for (reader.end = reader.next; ahead.next < end;)
      if (read_utf16(&ahead) != ' ')
        reader.end = ahead.next;
  }
  return reader;
}

static int read_utf8(struct key_reader *reader) {
  if (reader->pending) {
    int byte = (int)(reader->pending & 0xff);
    reader->pending >>= 8;
    return byte;
  }
  if (reader->next == reader->end)
    return -1;
  if (reader->encoding == ENCODING_UTF8)
    return *reader->next++;
  static const uint8_t lead[] = {0, 0xc0, 0xe0, 0xf0};
  uint32_t point = read_utf16(reader);
  int following = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
  for (int i = 0; i < following; i++, point >>= 6)
    reader->pending = reader->pending << 8 | 0x80 | (point & 0x3f);
  return (int)(lead[following] | point);
}

static uint8_t fold(uint8_t byte) {
  return (uint8_t)(byte + ((uint8_t)(byte - 'A') <= 'Z' - 'A') * ('a' - 'A'));
}

const char *const collation_names[] = {
    [COLLATION_BINARY] = "BINARY", [COLLATION_NOCASE] = "NOCASE", [COLLATION_RTRIM] = "RTRIM"};

/* Not strcasecmp, for which I and i differ in some locales. */
static bool equal_when_folded(const char *a, const char *b) {
  while (*a && fold((uint8_t)*a) == fold((uint8_t)*b))
    a++, b++;
  return !*a && !*b;
}

enum collation collation_named(const char *name) {
  enum collation collation = COLLATION_BINARY;
  while (name && collation < COLLATION_OTHER &&
         !equal_when_folded(name, collation_names[collation]))
    collation++;
  return collation;
}

/* -1 at the end. NOCASE sees nothing past a NUL but the length. */
static inline int key_reader_next(struct key_reader *reader) {
  int byte = read_utf8(reader);
  if (!reader->fold || byte < 0)
    return byte;
  reader->past_nul |= byte == 0;
  return reader->past_nul ? 0 : fold((uint8_t)byte);
}

size_t string_collation_key(struct string text, enum collation collation, enum encoding encoding,
                            uint8_t *key) {
  struct key_reader reader = key_reader_open(text, collation, encoding);
  size_t length = (size_t)(reader.end - reader.next);
  if (encoding == ENCODING_UTF8 && !memchr(text.bytes, 0, length)) {
    for (size_t i = 0; i < length; i++)
      key[i] = reader.fold ? fold(text.bytes[i]) : text.bytes[i];
    return length;
  }
  length = 0;
  for (int byte; (byte = key_reader_next(&reader)) >= 0;)
    key[length++] = (uint8_t)byte;
  return length;
}

int string_compare(struct string a, struct string b, enum collation collation,
                   enum encoding encoding) {
  if (a.blob != b.blob)
    return a.blob - b.blob;
  if (a.blob || collation == COLLATION_BINARY) {
    int order = memcmp(a.bytes, b.bytes, MINIMUM(a.length, b.length));
    return order ? order : (a.length > b.length) - (a.length < b.length);
  }
  struct key_reader left = key_reader_open(a, collation, encoding);
  struct key_reader right = key_reader_open(b, collation, encoding);
  for (;;) {
    int byte = key_reader_next(&left), order = byte - key_reader_next(&right);
    if (order || byte < 0)
      return order;
  }
}

int datum_compare(const struct datum *a, const struct datum *b, enum collation collation,
                  enum encoding encoding) {
  if (a->value.tag == TAG_CODE && b->value.tag == TAG_CODE)
    return string_compare(a->string, b->string, collation, encoding);
  return value_compare(a->value, b->value);
}

/* A number has a digit, and nothing but spaces, a point, an exponent and signs, each of which comes
 * first or starts the exponent: that rules out dates. Some versions stop reading at a NUL. */
bool string_may_be_number(struct string string, enum encoding encoding) {
  if (string.blob)
    return false;
  uint32_t unit = unit_bytes(encoding), previous = ' ';
  bool digits = false;
  for (uint32_t at = 0; at + unit <= string.length; at += unit) {
    uint32_t c = code_unit_at(string.bytes + at, encoding);
    if (c == 0)
      break;
    bool digit = c >= '0' && c <= '9', space = c == ' ' || (c >= '\t' && c <= '\r');
    bool sign = (c == '+' || c == '-') && (!digits || (previous | 0x20) == 'e');
    if (!digit && !space && !sign && c != '.' && !(digits && (c | 0x20) == 'e'))
      return false;
    digits |= digit;
    previous = c;
  }
  return digits;
}

bool string_may_tell_time(struct string string, enum encoding encoding) {
  static const char *const words[] = {"now", "utc", "subsec", "subsecond", "localtime"};
  uint32_t unit = unit_bytes(encoding);
  for (size_t i = 0; i < LENGTH_OF(words); i++) {
    size_t length = strlen(words[i]), same = 0;
    bool ends =
        string.length == length * unit || (string.length >= (length + 1) * unit &&
                                           !code_unit_at(string.bytes + length * unit, encoding));
    while (ends && same < length &&
           (code_unit_at(string.bytes + same * unit, encoding) | 0x20) == (uint32_t)words[i][same])
      same++;
    if (same == length)
      return true;
  }
  return false;
}
