/* One SQL value on the host, and SQLite's order of values. */
#ifndef GPUSORT_COLUMN_DATUM_H
#define GPUSORT_COLUMN_DATUM_H

#include "kernels/common/value.h"

enum collation {
  COLLATION_BINARY,
  COLLATION_NOCASE,
  COLLATION_RTRIM,
  COLLATION_OTHER /* the application's own: gpusort never compares under it */
};

extern const char *const collation_names[COLLATION_OTHER];

/* In any letter case. NULL means BINARY. */
enum collation collation_named(const char *name);

enum encoding { ENCODING_UTF8, ENCODING_UTF16LE, ENCODING_UTF16BE };

static inline uint32_t code_unit_at(const uint8_t *bytes, enum encoding encoding) {
  int high = encoding == ENCODING_UTF16LE;
  return encoding == ENCODING_UTF8 ? bytes[0] : (uint32_t)bytes[high] << 8 | bytes[!high];
}

/* Text stays in the database's encoding, because BINARY compares the stored bytes. */
struct string {
  const uint8_t *bytes; /* borrowed; not terminated; never NULL */
  uint32_t length;
  bool blob;
};

static inline struct string string_of_text(const char *text) {
  return (struct string){(const uint8_t *)text, (uint32_t)strlen(text), false};
}

struct datum {
  struct value value;   /* with TAG_CODE, the bits mean nothing */
  struct string string; /* with TAG_CODE */
};

/* Negative, zero or positive. Text sorts before blobs. */
int string_compare(struct string a, struct string b, enum collation collation,
                   enum encoding encoding);
int datum_compare(const struct datum *a, const struct datum *b, enum collation collation,
                  enum encoding encoding);

/* Writes bytes whose BINARY order is the text's order under NOCASE or RTRIM, and returns how many:
 * at most one and a half times its length. */
size_t string_collation_key(struct string text, enum collation collation, enum encoding encoding,
                            uint8_t *key);

/* False only if numeric affinity certainly leaves the string as it is. */
bool string_may_be_number(struct string string, enum encoding encoding);

/* Whether it is a word that sends a date function to the clock or the time zone, such as 'now'. */
bool string_may_tell_time(struct string string, enum encoding encoding);

#endif
