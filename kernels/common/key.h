/* Sort and group keys as one string of bits.
 *
 * Each key becomes one to three unsigned fields, as narrow as its summary allows, with direction
 * and NULL placement folded in. Two items compare as the concatenations of their fields do, so a
 * kernel may work on any window of those bits and know nothing of types. */
#ifndef GPUSORT_COMMON_KEY_H
#define GPUSORT_COMMON_KEY_H

#include "kernels/common/summary.h"

BEGIN_C

/* A layout travels as a kernel argument, which bounds it. The engine folds longer lists of keys. */
enum { KEY_LIMIT = 6, KEY_FIELD_LIMIT = 3 * KEY_LIMIT };

enum key_source {
  KEY_ORDINAL,  /* the value's ordinal */
  KEY_AS_REAL,  /* the same, of the nearest double: integers mixed with reals */
  KEY_ROUNDING, /* what KEY_AS_REAL lost of an integer past 2^53 */
  KEY_TAG       /* nothing but the offset: tags whose ranges do not fit one field together */
};

/* The field is (source ^ flip) + offset[tag], modulo 2^64. */
struct key_field {
  struct vector vector;
  uint64_t flip; /* all ones for a descending key */
  uint64_t offset[TAG_CODE + 1];
  uint8_t source;
  uint8_t width; /* 1 to 64 */
};

/* Zeroed, it has no keys, and all items tie. */
struct key_layout {
  int field_count;
  int width; /* of all fields */
  struct key_field fields[KEY_FIELD_LIMIT];
};

/* Appends a less significant key, which holds no TAG_ERROR; at most KEY_LIMIT times. A key that
 * can take only one value adds no field. */
void key_layout_add(struct key_layout *layout, const struct vector *vector,
                    const struct summary *summary, bool descending, bool nulls_last);

HOST_DEVICE uint64_t key_field_encode(const struct key_field *field, struct value value) {
  uint64_t source = 0;
  if (field->source == KEY_AS_REAL && value.tag == TAG_INTEGER)
    source = real_ordinal(real_to_bits(value_as_real(value)));
  else if (field->source <= KEY_AS_REAL)
    source = value_ordinal(value);
  else if (field->source == KEY_ROUNDING && value.tag == TAG_INTEGER)
    source = (uint64_t)integer_rounding_error((int64_t)value.bits);
  return (source ^ field->flip) + field->offset[value.tag];
}

HOST_DEVICE uint64_t key_field_at(const struct key_field *field, size_t item) {
  return key_field_encode(field, vector_at(&field->vector, item));
}

/* Bits start to start + width - 1 of an item's key, counted from the most significant. The width
 * is at most 64, and the window lies within the layout's. */
HOST_DEVICE uint64_t key_window(const struct key_layout *layout, size_t item, int start,
                                int width) {
  uint64_t window = 0;
  for (const struct key_field *field = layout->fields; width > 0; field++) {
    int available = field->width - start;
    if (available <= 0) {
      start = -available;
      continue;
    }
    int taken = MINIMUM(available, width);
    uint64_t leading = key_field_at(field, item) << (64 - available);
    window = (window << (taken - 1) << 1) | leading >> (64 - taken);
    width -= taken;
    start = 0;
  }
  return window;
}

/* Negative, zero or positive as a's item sorts before, with or after b's, on the fields that `a`
 * has. The two layouts were built from the same summaries. */
HOST_DEVICE int key_compare_across(const struct key_layout *a, size_t a_item,
                                   const struct key_layout *b, size_t b_item) {
  for (int i = 0; i < a->field_count; i++) {
    uint64_t left = key_field_at(&a->fields[i], a_item);
    uint64_t right = key_field_at(&b->fields[i], b_item);
    if (left != right)
      return left < right ? -1 : 1;
  }
  return 0;
}

/* The same for two items of one layout. */
HOST_DEVICE int key_compare(const struct key_layout *layout, size_t a, size_t b) {
  return key_compare_across(layout, a, layout, b);
}

END_C

#endif
