#include "kernels/cpu/key_block.h"

#include "kernels/cpu/simd.h"

enum { PREFETCH_DISTANCE = 32 };

static void gather_values(const struct vector *vector, const uint32_t *indexes, size_t count,
                          uint64_t *bits, uint8_t *tags) {
  for (size_t i = 0; i < count; i++) {
    __builtin_prefetch(vector->bits + indexes[MINIMUM(i + PREFETCH_DISTANCE, count - 1)]);
    bits[i] = vector->bits[indexes[i]];
  }
  if (vector->tags)
    for (size_t i = 0; i < count; i++)
      tags[i] = vector->tags[indexes[i]];
}

/* For up to KEY_BLOCK items: those listed, or else those from `first`. */
static void append_field(const struct field_part *part, const uint32_t *items, size_t first,
                         size_t count, uint64_t *windows) {
  const struct simd *simd = simd_level(0);
  const struct vector *vector = &part->field->vector;
  if (!items && !vector->rows) {
    const uint8_t *tags = vector->tags ? vector->tags + first : NULL;
    simd->append(part, vector->bits + first, tags, count, windows);
    return;
  }
  uint32_t rows[KEY_BLOCK];
  const uint32_t *indexes = items ? items : vector->rows + first;
  if (items && vector->rows) {
    for (size_t i = 0; i < count; i++)
      rows[i] = vector->rows[items[i]];
    indexes = rows;
  }
  uint64_t bits[KEY_BLOCK];
  uint8_t tags[KEY_BLOCK];
  gather_values(vector, indexes, count, bits, tags);
  simd->append(part, bits, vector->tags ? tags : NULL, count, windows);
}

static void read_windows(const struct key_layout *keys, const uint32_t *items, size_t first,
                         size_t count, int start, int width, uint64_t *windows) {
  if (width == 0) {
    memset(windows, 0, count * sizeof *windows);
    return;
  }
  struct field_part head = {.field = keys->fields, .skipped = start, .leading = true};
  while (head.skipped >= head.field->width)
    head.skipped -= head.field++->width;

  for (size_t done = 0; done < count; done += KEY_BLOCK) {
    struct field_part part = head;
    for (int missing = width; missing > 0;) {
      part.taken = MINIMUM(part.field->width - part.skipped, missing);
      append_field(&part, items ? items + done : NULL, first + done,
                   MINIMUM(count - done, KEY_BLOCK), windows + done);
      missing -= part.taken;
      part = (struct field_part){.field = part.field + 1};
    }
  }
}

void key_block_read(const struct key_layout *keys, size_t first, size_t end, int start, int width,
                    uint64_t *windows) {
  read_windows(keys, NULL, first, end - first, start, width, windows);
}

void key_block_gather(const struct key_layout *keys, const uint32_t *items, size_t count, int start,
                      int width, uint64_t *windows) {
  read_windows(keys, items, 0, count, start, width, windows);
}
