/* How the page reader's workers share a table: none waits for another, and rows are announced only
 * once they are in place. */
#include "tests/support/source_rig.h"

#include "ext/source/page.h"

#include <time.h>
#include <unistd.h>

enum { PAGE = 4096, ROOT = 2, ROWS = 30000 /* some 14 batches */, PATIENCE_SECONDS = 30 };

/* A copy of the file in memory. Only a batch reads several pages at once. */
struct image {
  struct site *site;
  uint8_t *bytes;
  sqlite3_int64 size;
  int stalled_read; /* of several pages, from 1; it lasts until the last batch is read. 0 for none
                     */
  enum { HEADERS_RIGHT, HEADERS_CHANGED, HEADERS_UNREADABLE } headers;
  atomic_int long_reads;
  atomic_bool released, timed_out;
  size_t announced;
  bool announced_wrongly;
};

static void stall(struct image *image) {
  time_t deadline = time(NULL) + PATIENCE_SECONDS;
  while (!image->released && time(NULL) < deadline)
    usleep(1000);
  image->timed_out = !image->released;
}

static bool read_image(void *context, void *to, size_t bytes, uint64_t offset,
                       struct status *status) {
  struct image *image = context;
  if (bytes > PAGE && ++image->long_reads == image->stalled_read)
    stall(image);
  /* The file's last pages but a few are leaves of the last batch or two. */
  if (bytes > PAGE && offset + bytes + 4 * PAGE >= (uint64_t)image->size)
    image->released = true;
  memcpy(to, image->bytes + offset, bytes);
  if (bytes == LEAF_HEADER && image->headers == HEADERS_CHANGED)
    ((uint8_t *)to)[4]--; /* the count of cells */
  if (bytes == LEAF_HEADER && image->headers == HEADERS_UNREADABLE) {
    image->released = true;
    return status_fail(status, STATUS_HOST, "disk I/O error");
  }
  return true;
}

static void check_announcement(void *listener, const struct output *columns, size_t rows,
                               size_t total_rows) {
  struct image *image = listener;
  image->announced_wrongly |= total_rows != ROWS || rows < image->announced || rows > ROWS;
  for (; image->announced < rows; image->announced++)
    image->announced_wrongly |= columns[0].bits[image->announced] != 7 * (image->announced + 1);
}

static struct image make_image(struct site *site) {
  site_run(site->db,
           "PRAGMA page_size = %d; CREATE TABLE t(a, s);" SERIES
           "INSERT INTO t SELECT 7 * i, printf('%%100d', i %% 1000) FROM series",
           PAGE, ROWS);
  site_use(site, "t");
  struct image image = {.site = site};
  image.bytes = sqlite3_serialize(site->db, "main", &image.size, 0);
  return image;
}

/* If it succeeds, checks the columns and what was announced. */
static bool load(struct image *image, int threads) {
  static const struct btree_field fields[] = {{.position = 0}, {.position = 1}, {.position = -1}};
  struct site *site = image->site;
  struct page_map *map = NULL;
  struct btree_request request = {
      {{read_image, image, PAGE, (uint32_t)(image->size / PAGE)}, ROOT, false},
      ENCODING_UTF8,
      fields,
      LENGTH_OF(fields),
      &map,
      NULL};
  struct column *columns[LENGTH_OF(fields)];
  struct btree_result result;
  site->control.threads = threads;
  site->control.rows_ready = check_announcement;
  site->control.listener = image;
  bool ok = btree_load(&site->control, &request, columns, &result);
  page_map_free(map);
  assert_false(image->timed_out);
  if (!ok)
    return false;
  assert_false(image->announced_wrongly);
  assert_columns(site, columns, LENGTH_OF(fields), "SELECT a, s, rowid FROM t");
  for (size_t i = 0; i < LENGTH_OF(fields); i++)
    column_release(columns[i]);
  return true;
}

static void the_others_go_on_while_one_worker_is_stalled(void **state) {
  struct image original = make_image(*state);
  for (int threads = 2; threads <= 4; threads++)
    for (int read = 1; read <= 9; read += 4) {
      struct image image = original;
      image.stalled_read = read;
      assert_done(image.site, load(&image, threads));
    }
  sqlite3_free(original.bytes);
}

static void counting_for_a_stalled_worker_may_fail(void **state) {
  struct image image = make_image(*state);
  image.stalled_read = 1;
  image.headers = HEADERS_UNREADABLE;
  assert_failed(image.site, load(&image, 2), STATUS_HOST, "disk I/O error");
  sqlite3_free(image.bytes);
}

/* Otherwise one batch's rows would overwrite the next one's, or run past the end. */
static void two_counts_of_a_batch_must_agree(void **state) {
  struct image image = make_image(*state);
  image.stalled_read = 1;
  image.headers = HEADERS_CHANGED;
  assert_failed(image.site, load(&image, 2), STATUS_CORRUPT, "changed while it was read");
  sqlite3_free(image.bytes);
}

static void rows_are_announced_as_they_are_stored(void **state) {
  struct image original = make_image(*state);
  for (int threads = 1; threads <= 8; threads++) {
    struct image image = original;
    assert_done(image.site, load(&image, threads));
    /* With helpers, the calling thread may get no batch to announce from. */
    assert_true(threads > 1 || image.announced == ROWS);
  }
  sqlite3_free(original.bytes);
}

int main(void) {
  const struct CMUnitTest tests[] = {SITE_TEST(the_others_go_on_while_one_worker_is_stalled),
                                     SITE_TEST(counting_for_a_stalled_worker_may_fail),
                                     SITE_TEST(two_counts_of_a_batch_must_agree),
                                     SITE_TEST(rows_are_announced_as_they_are_stored)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
