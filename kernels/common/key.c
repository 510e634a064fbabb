#include "kernels/common/key.h"

/* The values of the tags in `tags` lie between two sources, already flipped. */
struct band {
  unsigned tags;
  uint64_t low, high;
};

enum { ROUNDING_BIAS = 512, ROUNDING_WIDTH = 11 };

static uint64_t integer_as_real_ordinal(uint64_t ordinal) {
  return real_ordinal(real_to_bits((double)(int64_t)(ordinal ^ SIGN_BIT)));
}

static struct band band_of(const struct summary *summary, unsigned tags, bool descending) {
  struct band band = {tags & summary->tags, UINT64_MAX, 0};
  for (int tag = 0; tag <= TAG_CODE; tag++) {
    if (!(band.tags & 1U << tag))
      continue;
    uint64_t low = summary->low[tag], high = summary->high[tag];
    if (tag == TAG_INTEGER && band.tags == HAS_NUMBER) {
      low = integer_as_real_ordinal(low);
      high = integer_as_real_ordinal(high);
    }
    band.low = MINIMUM(band.low, descending ? ~high : low);
    band.high = MAXIMUM(band.high, descending ? ~low : high);
  }
  return band;
}

static void set_offsets(struct key_field *field, unsigned tags, uint64_t offset) {
  for (int tag = 0; tag <= TAG_CODE; tag++)
    if (tags & 1U << tag)
      field->offset[tag] = offset;
}

static void append(struct key_layout *layout, struct key_field field, int width) {
  if (width == 0)
    return;
  field.width = (uint8_t)width;
  layout->fields[layout->field_count++] = field;
  layout->width += width;
}

/* Lays the bands end to end in one field if they fit, and otherwise numbers them in another. */
static void append_bands(struct key_layout *layout, struct key_field field,
                         const struct band *bands, int count) {
  unsigned __int128 total = 0;
  for (int i = 0; i < count; i++)
    total += (unsigned __int128)(bands[i].high - bands[i].low) + 1;
  bool together = total <= (unsigned __int128)UINT64_MAX + 1;

  struct key_field band_number = {.vector = field.vector, .source = KEY_TAG};
  uint64_t next = 0, largest = 0;
  for (int i = 0; i < count; i++) {
    uint64_t last = next + (bands[i].high - bands[i].low);
    set_offsets(&field, bands[i].tags, next - bands[i].low);
    set_offsets(&band_number, bands[i].tags, (uint64_t)i);
    largest = MAXIMUM(largest, last);
    next = together ? last + 1 : 0;
  }
  if (!together)
    append(layout, band_number, bit_width((uint64_t)count - 1));
  append(layout, field, bit_width(largest));
}

static bool integers_fit_doubles(const struct summary *summary) {
  const uint64_t exact = (uint64_t)1 << 53;
  return summary->low[TAG_INTEGER] >= SIGN_BIT - exact &&
         summary->high[TAG_INTEGER] <= SIGN_BIT + exact;
}

void key_layout_add(struct key_layout *layout, const struct vector *vector,
                    const struct summary *summary, bool descending, bool nulls_last) {
  const unsigned order[] = {nulls_last ? 0 : HAS_NULL, descending ? HAS_CODE : HAS_NUMBER,
                            descending ? HAS_NUMBER : HAS_CODE, nulls_last ? HAS_NULL : 0};
  struct band bands[LENGTH_OF(order)];
  int count = 0;
  for (size_t i = 0; i < LENGTH_OF(order); i++)
    if (order[i] & summary->tags)
      bands[count++] = band_of(summary, order[i], descending);

  bool mixed = (summary->tags & HAS_NUMBER) == HAS_NUMBER;
  struct key_field field = {.vector = *vector,
                            .flip = descending ? UINT64_MAX : 0,
                            .source = mixed ? KEY_AS_REAL : KEY_ORDINAL};
  append_bands(layout, field, bands, count);
  if (mixed && !integers_fit_doubles(summary)) {
    field.source = KEY_ROUNDING;
    set_offsets(&field, ~0U, ROUNDING_BIAS + descending);
    append(layout, field, ROUNDING_WIDTH);
  }
}
