/* A libFuzzer target for the reader of write-ahead logs, and for following a table through one.
 *
 * The input is the start of a log's index, then a database file, then the log. Pages have 512
 * bytes, and the table has its root on page 2. The table is loaded from the file alone, and brought
 * up to date from the log. That must give what loading it through the log does. */
#include "ext/source/wal.h"

#include <stdlib.h>

#include "ext/column/splice.h"

enum {
  PAGE = 512,
  INDEX_BYTES = 512,
  FILE_PAGES = 16,
  LOG_START = INDEX_BYTES + FILE_PAGES * PAGE,
  FIELD_COUNT = 3
};

static const uint8_t *input;
static size_t input_size;
static uint32_t region[WAL_REGION_BYTES / sizeof(uint32_t)];

static bool read_part(size_t start, size_t end, void *to, size_t bytes, uint64_t offset,
                      struct status *status) {
  if (bytes > BTREE_READ_LIMIT)
    abort();
  if (offset + bytes > end - start)
    return status_fail(status, STATUS_CORRUPT, "cut short");
  memcpy(to, input + start + offset, bytes);
  return true;
}

static bool read_file(void *context, void *to, size_t bytes, uint64_t offset,
                      struct status *status) {
  (void)context;
  return read_part(INDEX_BYTES, LOG_START, to, bytes, offset, status);
}

static bool read_log(void *context, void *to, size_t bytes, uint64_t offset,
                     struct status *status) {
  (void)context;
  return read_part(LOG_START, input_size, to, bytes, offset, status);
}

static const uint32_t *map_region(void *context, uint32_t number) {
  (void)context;
  return number < 3 ? region : NULL;
}

static bool load(struct control *control, struct btree tree, struct page_map **map,
                 const struct spans *spans, struct column **columns) {
  static const struct btree_field fields[FIELD_COUNT] = {
      {0, .default_known = true}, {1, .default_known = true}, {3, .default_known = true}};
  struct btree_result result;
  bool ok = btree_load(
      control, &(struct btree_request){tree, ENCODING_UTF8, fields, FIELD_COUNT, map, spans},
      columns, &result);
  if (!ok && control->status.code != STATUS_CORRUPT && control->status.code != STATUS_LIMIT)
    abort();
  return ok;
}

static void check_same(const struct column *a, const struct column *b) {
  if (!a || a->count != b->count || a->summary.tags != b->summary.tags)
    abort();
  for (uint32_t row = 0; row < a->count; row++) {
    struct datum x = column_at(a, row), y = column_at(b, row);
    if (x.value.tag != y.value.tag ||
        (x.value.tag == TAG_CODE
             ? string_compare(x.string, y.string, COLLATION_BINARY, ENCODING_UTF8) != 0
             : x.value.bits != y.value.bits))
      abort();
  }
}

/* Takes over the old column. */
static void check_splice(struct control *control, struct column *old, const struct spans *spans,
                         const struct column *patch, const struct column *expected) {
  if (old->dictionary && old->count % 2) {
    struct column *ranked = column_rank(control, old, COLLATION_BINARY);
    column_release(old);
    old = ranked;
  }
  struct splice splice;
  if (!old || !splice_plan(control, old, spans, patch, &splice))
    abort();
  struct column *column =
      splice.outcome == SPLICE_READY ? splice_apply(control, &splice, old, true) : NULL;
  if (splice.outcome != SPLICE_WASTEFUL)
    check_same(splice.outcome == SPLICE_SAME ? old : column, expected);
  splice_clear(&splice);
  column_release(column);
  column_release(old);
}

static void follow(struct btree before, struct btree after, const uint8_t *written) {
  struct control control = {.threads = 2, .room = 64 << 20};
  struct page_map *maps[3] = {NULL};
  struct column *old[FIELD_COUNT] = {NULL}, *patch[FIELD_COUNT] = {NULL},
                *whole[FIELD_COUNT] = {NULL};
  struct spans *spans = NULL;
  bool ok = load(&control, after, &maps[0], NULL, whole) &&
            load(&control, before, &maps[1], NULL, old) &&
            btree_compare(&control, &after, maps[1], written, &maps[2], &spans) &&
            load(&control, after, &maps[2], spans, patch);
  for (int i = 0; i < FIELD_COUNT; i++) {
    if (ok)
      check_splice(&control, old[i], spans, patch[i], whole[i]);
    else
      column_release(old[i]);
    column_release(patch[i]);
    column_release(whole[i]);
  }
  for (size_t i = 0; i < LENGTH_OF(maps); i++)
    page_map_free(maps[i]);
  spans_release(spans);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  static const struct wal wal = {map_region, read_log, NULL};
  struct wal_state state;
  if (size < LOG_START)
    return 0;
  input = bytes;
  input_size = size;
  memcpy(region, bytes, INDEX_BYTES);
  memcpy(region + 12, bytes, 48); /* the header's second copy */
  if (!wal_read_state(&wal, &state))
    return 0;
  struct btree before = {{read_file, NULL, PAGE, FILE_PAGES}, 2, !(bytes[INDEX_BYTES + PAGE] & 1)},
               after = before;
  struct log_position start = {.salts = {state.position.salts[0], state.position.salts[1]}};
  struct wal_view view;
  struct status status;
  bool usable;
  if (wal_view_open(&view, &wal, &state.position, &after.file, &usable, &status) && usable) {
    uint8_t *written = wal_list_writes(&wal, &start, &state.position, &after.file);
    follow(before, after, written);
    free(written);
  }
  wal_view_close(&view);
  return 0;
}
