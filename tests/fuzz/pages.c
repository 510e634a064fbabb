/* A libFuzzer target for the page parser.
 *
 * The input is a database file whose table has its root on page 2, so a small real one is a good
 * seed. Only a few bytes of page 1 count: they give the page size and choose the fields. */
#include "ext/source/page.h"

#include <stdlib.h>

enum { HEADER_PAGE_SIZE = 16, HEADER_CHOICES = 24, FIELD_COUNT = 5, ROOM = 64 << 20 };

struct image {
  const uint8_t *bytes;
  size_t size;
};

static bool read_image(void *context, void *to, size_t bytes, uint64_t offset,
                       struct status *status) {
  (void)status;
  const struct image *image = context;
  if (bytes > BTREE_READ_LIMIT || offset + bytes > image->size)
    abort();
  memcpy(to, image->bytes + offset, bytes);
  return true;
}

/* Every value lies within the summary, and every string can be read. */
static void check_column(struct control *control, const struct column *column, uint32_t rows) {
  if (column->count != rows)
    abort();
  for (uint32_t row = 0; row < rows; row++) {
    struct value value = column_at(column, row).value;
    uint64_t ordinal = value_ordinal(value);
    if (value.tag > TAG_CODE || ordinal < column->summary.low[value.tag] ||
        ordinal > column->summary.high[value.tag])
      abort();
  }
  if (column->dictionary)
    column_release(column_rank(control, column, (enum collation)(rows % COLLATION_OTHER)));
}

/* What could be loaded can be compared with itself, and has not changed. */
static void check_unchanged(struct control *control, const struct btree *tree,
                            const struct page_map *old) {
  struct page_map *map;
  struct spans *spans;
  if (!btree_compare(control, tree, old, NULL, &map, &spans) || !spans_change_nothing(spans))
    abort();
  spans_release(spans);
  page_map_free(map);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  if (size < 512)
    return 0;
  uint32_t page_size = 512U << bit_width(bytes[HEADER_PAGE_SIZE] >> 2);
  page_size = load_16(bytes + HEADER_PAGE_SIZE) == 1 ? 65536 : page_size;
  const uint8_t *choices = bytes + HEADER_CHOICES;
  struct btree_field fields[FIELD_COUNT];
  for (int i = 0; i < FIELD_COUNT; i++) {
    struct datum fallback = {value_make(TAG_CODE, 0), {choices, (uint32_t)i, false}};
    fields[i] =
        (struct btree_field){i - 1 + choices[i] / 4, choices[i] & 1, !(choices[i] & 2), fallback};
  }
  struct image image = {bytes, size};
  struct page_map *map = NULL;
  struct btree tree = {{read_image, &image, page_size, (uint32_t)(size / page_size)},
                       2,
                       size > page_size && !(bytes[page_size] & 1)};
  struct btree_request request = {
      tree, (enum encoding)(choices[FIELD_COUNT] % 3), fields, FIELD_COUNT, &map, NULL};
  struct control control = {.threads = 2, .room = ROOM};
  struct column *columns[FIELD_COUNT];
  struct btree_result result;
  if (!btree_load(&control, &request, columns, &result)) {
    if (control.status.code != STATUS_CORRUPT && control.status.code != STATUS_LIMIT)
      abort();
    return 0;
  }
  for (int i = 0; !result.needs_defaults && i < FIELD_COUNT; i++) {
    check_column(&control, columns[i], result.rows);
    column_release(columns[i]);
  }
  if (map)
    check_unchanged(&control, &tree, map);
  page_map_free(map);
  return 0;
}
