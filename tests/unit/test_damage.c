/* Damaged pages and failed reads end in an error, never in a crash or a loop. */
#include "tests/support/source_rig.h"

#include "ext/source/page.h"

#include <fcntl.h>
#include <unistd.h>

enum { PAGE = 512, ROOT = 2, FIELD_COUNT = 4 };

/* A copy of the file in memory. */
struct image {
  struct site *site;
  uint8_t *bytes;
  sqlite3_int64 size;
  atomic_int reads;
  int failing_read; /* from 1; 0 for none */
};

static bool read_image(void *context, void *to, size_t bytes, uint64_t offset,
                       struct status *status) {
  struct image *image = context;
  if (++image->reads == image->failing_read)
    return status_fail(status, STATUS_HOST, "disk I/O error");
  memcpy(to, image->bytes + offset, bytes);
  return true;
}

/* The first row, and every 50th, overflows. */
static void fill(struct site *site, int rows) {
  site_run(
      site->db,
      "PRAGMA page_size = %d; CREATE TABLE t(a, s, r REAL);" SERIES
      "INSERT INTO t SELECT i, printf('%%.*c', iif(i %% 50 = 1, 1400, 30), 's'), i FROM series",
      PAGE, rows);
}

static struct image copy_image(struct site *site) {
  struct image image = {.site = site};
  image.bytes = sqlite3_serialize(site->db, "main", &image.size, 0);
  return image;
}

static bool load(struct image *image) {
  static const struct btree_field fields[FIELD_COUNT] = {{.position = -1},
                                                         {0, .default_known = true},
                                                         {1, .default_known = true},
                                                         {2, true, .default_known = true}};
  struct page_map *map = NULL;
  struct btree_request request = {
      {{read_image, image, PAGE, (uint32_t)(image->size / PAGE)}, ROOT, false},
      ENCODING_UTF8,
      fields,
      FIELD_COUNT,
      &map,
      NULL};
  struct column *columns[FIELD_COUNT];
  struct btree_result result;
  image->reads = 0;
  bool ok = btree_load(&image->site->control, &request, columns, &result);
  page_map_free(map);
  for (int i = 0; ok && i < FIELD_COUNT; i++)
    column_release(columns[i]);
  return ok;
}

static uint8_t *page_at(const struct image *image, uint32_t number) {
  return image->bytes + (size_t)(number - 1) * PAGE;
}

static uint8_t *cell_at(uint8_t *page, size_t cell) {
  return page + load_16(page + (page[0] == PAGE_LEAF ? LEAF_HEADER : INTERIOR_HEADER) + 2 * cell);
}

static uint8_t *child_at(const struct image *image, uint8_t *page, size_t cell) {
  return page_at(image, load_32(cell_at(page, cell)));
}

/* Writes a big-endian number, expects the fault, and takes the damage back. */
static void assert_caught(struct image *image, uint8_t *at, int bytes, uint32_t number,
                          const char *fault) {
  uint8_t saved[4];
  memcpy(saved, at, (size_t)bytes);
  for (int i = 0; i < bytes; i++)
    at[i] = (uint8_t)(number >> 8 * (bytes - 1 - i));
  assert_failed(image->site, load(image), STATUS_CORRUPT, fault);
  memcpy(at, saved, (size_t)bytes);
}

static void each_kind_of_damage_is_named(void **state) {
  fill(*state, 9000);
  struct image image = copy_image(*state);
  uint8_t *root = page_at(&image, ROOT), *parent = child_at(&image, root, 0);
  uint8_t *first = child_at(&image, parent, 0), *leaf = child_at(&image, parent, 1);
  assert_true(parent[0] == PAGE_INTERIOR && leaf[0] == PAGE_LEAF);
  assert_done(image.site, load(&image));

  assert_caught(&image, cell_at(root, 0), 4, ROOT, "malformed");
  assert_caught(&image, root + 8, 4, ROOT, "is not a leaf");
  assert_caught(&image, root + 8, 4, load_32(cell_at(parent, 0)), "is not an interior page");
  assert_caught(&image, root + INTERIOR_HEADER, 2, PAGE - 3, "has a cell out of range");
  assert_caught(&image, cell_at(parent, 1), 4, 0, "page 0 is out of range");
  assert_caught(&image, cell_at(parent, 1), 4, 1, "page 1 is out of range");
  assert_caught(&image, cell_at(parent, 1), 4, UINT32_MAX, "is out of range");
  assert_caught(&image, cell_at(parent, 2), 4, load_32(cell_at(parent, 1)), "out of order");
  assert_caught(&image, root + 8, 4, load_32(cell_at(root, 0)), "out of order");
  assert_caught(&image, leaf, 1, 10, "is not a leaf");
  assert_caught(&image, leaf + 3, 2, 0, "is not a leaf");
  assert_caught(&image, leaf + 3, 2, 0xffff, "is not a leaf");
  assert_caught(&image, leaf + LEAF_HEADER, 2, PAGE, "has a cell out of range");
  assert_caught(&image, leaf + LEAF_HEADER, 2, 2, "has a cell out of range");

  /* A cell here is its size, its rowid, the header's size, and then the types. */
  assert_caught(&image, cell_at(leaf, 0), 1, 127, "has a damaged record");
  assert_caught(&image, cell_at(leaf, 0) + 2, 1, 127, "has a damaged record");
  assert_caught(&image, cell_at(leaf, 0) + 2, 1, 0, "has a damaged record");
  assert_caught(&image, cell_at(leaf, 0) + 4, 1, 127, "has a damaged record");
  assert_caught(&image, cell_at(leaf, 0) + 4, 1, 15, "has a damaged record");
  assert_caught(&image, cell_at(first, 0), 4, UINT32_MAX, "has a damaged record");
  /* The first cell ends the page, with the link to its overflow. */
  assert_caught(&image, first + PAGE - 4, 4, 0, "page 0 is out of range");
  assert_caught(&image, page_at(&image, load_32(first + PAGE - 4)), 4, 1 << 20, "out of range");
  sqlite3_free(image.bytes);
}

/* Otherwise a small file could hold a great many long strings. */
static void rows_cannot_share_an_overflow_chain(void **state) {
  struct site *site = *state;
  site_run(site->db,
           "PRAGMA page_size = %d; CREATE TABLE t(a); INSERT INTO t VALUES (zeroblob(%d))", PAGE,
           20 * (PAGE - 4) + 40);
  struct image image = copy_image(site);
  uint8_t *leaf = page_at(&image, ROOT), *cell = cell_at(leaf, 0);
  size_t size = (size_t)(leaf + PAGE - cell), offset = PAGE - 2 * size;
  memcpy(leaf + offset, cell, size);
  leaf[offset + 2]++; /* the rowid */
  leaf[LEAF_HEADER + 2] = (uint8_t)(offset >> 8);
  leaf[LEAF_HEADER + 3] = (uint8_t)offset;
  assert_caught(&image, leaf + 3, 2, 2, "used twice");
  sqlite3_free(image.bytes);
}

/* The one chain runs from page 3 to the end of the file, and only the field behind it is read. */
static void every_link_that_was_followed_is_watched(void **state) {
  struct site *site = *state;
  enum { LINKS = 80 };
  site_run(site->db,
           "PRAGMA page_size = %d; CREATE TABLE t(a, b); INSERT INTO t VALUES (zeroblob(%d), 7)",
           PAGE, LINKS * (PAGE - 4) + 40);
  struct image image = copy_image(site);
  struct btree tree = {{read_image, &image, PAGE, ROOT + LINKS}, ROOT, false};
  struct page_map *map = NULL, *later;
  struct btree_request request = {tree, ENCODING_UTF8, &(struct btree_field){.position = 1},
                                  1,    &map,          NULL};
  struct column *column;
  assert_done(site, btree_load(&site->control, &request, &column, &(struct btree_result){0}));
  assert_int_equal(column->values.bits[0], 7);
  assert_true(image.reads < LINKS / 4);
  for (uint32_t page = ROOT + 1; page <= ROOT + LINKS; page++)
    for (int variant = 0; variant < 4; variant++) {
      bool in_link = variant % 2;
      uint8_t *byte = page_at(&image, page) + (in_link ? 3 : 4);
      uint8_t *written = variant / 2 ? page_set_create(ROOT + LINKS) : NULL;
      struct spans *spans;
      if (written)
        page_set_add(written, page);
      *byte ^= 1;
      assert_done(site, btree_compare(&site->control, &tree, map, written, &later, &spans));
      *byte ^= 1;
      assert_int_equal(spans_gap_rows(spans), in_link || page == ROOT + LINKS);
      spans_release(spans);
      page_map_free(later);
      free(written);
    }
  column_release(column);
  page_map_free(map);
  sqlite3_free(image.bytes);
}

static void random_damage_is_survived(void **state) {
  struct site *site = *state;
  fill(site, 120);
  struct image image = copy_image(site);
  uint64_t seed = 1;
  int caught = 0;
  for (int round = 0; round < 6000; round++) {
    uint8_t *at = image.bytes + PAGE + random_below(&seed, (uint64_t)image.size - PAGE - 8);
    uint64_t saved, noise = random_next(&seed) | (round % 3 ? 0 : 0x8080808080808080);
    memcpy(&saved, at, sizeof saved);
    memcpy(at, &noise, 1 + random_below(&seed, 8));
    if (!load(&image)) {
      assert_failed(site, false, STATUS_CORRUPT, "malformed");
      caught++;
    }
    memcpy(at, &saved, sizeof saved);
  }
  assert_true(caught > 300);
  sqlite3_free(image.bytes);
}

static void any_read_may_fail(void **state) {
  fill(*state, 6000);
  struct image image = copy_image(*state);
  image.site->control.threads = 1; /* which reads the least, as it never counts for another */
  assert_done(image.site, load(&image));
  image.site->control.threads = 3;
  for (image.failing_read = image.reads; image.failing_read > 0;
       image.failing_read = image.failing_read * 7 / 8)
    assert_failed(image.site, load(&image), STATUS_HOST, "disk I/O error");
  sqlite3_free(image.bytes);
}

static void both_readers_call_a_damaged_file_corrupt(void **state) {
  struct site *site = *state;
  fill(site, 120);
  site_reopen(site, ":memory:");
  int file = open(site->path, O_WRONLY);
  assert_int_equal(pwrite(file, "\377\377\377\377", 4, PAGE + 8), 4);
  close(file);
  site_reopen(site, site->path);
  site_use(site, "t");
  assert_failed(site, site_load(site, NULL, 0), STATUS_CORRUPT, "page 4294967295");
  site_run(site->db, "PRAGMA read_uncommitted = ON");
  assert_failed(site, site_load(site, NULL, 0), STATUS_CORRUPT, "malformed");
}

int main(void) {
  const struct CMUnitTest tests[] = {SITE_TEST(each_kind_of_damage_is_named),
                                     SITE_TEST(rows_cannot_share_an_overflow_chain),
                                     SITE_TEST(every_link_that_was_followed_is_watched),
                                     SITE_TEST(random_damage_is_survived),
                                     SITE_TEST(any_read_may_fail),
                                     SITE_TEST(both_readers_call_a_damaged_file_corrupt)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
