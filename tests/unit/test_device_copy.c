/* Who pays for a column's copy on a GPU. Host memory stands in for the card's. */
#include "ext/cache/device_copy.h"
#include "ext/column/builder.h"
#include "tests/support/test.h"

struct connection {
  struct control control;
  struct cache cache;
  struct job job; /* on the card */
};

static void open_connection(struct connection *connection) {
  *connection = (struct connection){.control = {.threads = 1, .room = SIZE_MAX}};
  struct backend *card = cpu_backend_open(&connection->control.status);
  card->on_host = false;
  cache_open(&connection->cache, cpu_backend_open(&connection->control.status));
  cache_use_gpu(&connection->cache, card, false);
  connection->job = (struct job){.backend = card, .control = &connection->control};
}

static void close_backends(struct connection *connection) {
  job_end(&connection->job);
  connection->job.backend->kernels->close(connection->job.backend);
  connection->cache.cpu->kernels->close(connection->cache.cpu);
}

static struct column *column_of(struct connection *connection, const char *text) {
  struct builder *builder = builder_open(&connection->control, 1, 1, 1, ENCODING_UTF8);
  struct datum datum = {value_make(TAG_CODE, 0), {(const uint8_t *)text, strlen(text), false}};
  struct column *column = NULL;
  assert_true(builder_set(builder, 0, 0, &datum) && builder_finish(builder, 1, &column));
  builder_close(builder);
  return column;
}

static struct cached_column *add(struct connection *connection, struct column *column) {
  return cache_add(&connection->cache, (struct column_label){.name = "s"}, column,
                   &connection->control.status);
}

/* The second connection appends a row. Its copy shares the first one's block of strings, and for a
 * moment no cached column leads to that block. The first connection closes just then. */
static void a_closed_connection_is_never_charged(void **state) {
  (void)state;
  struct connection first, second;
  open_connection(&first);
  open_connection(&second);
  const struct entry *const *strings;
  struct cached_column *old = add(&first, column_of(&first, "old"));
  assert_true(cached_strings(old, &first.job, &strings));

  struct spans *spans = spans_create(1, 2, 1);
  spans_add(spans, (struct span){0, 0, 1});
  struct column *patch = column_of(&second, "new");
  struct splice splice;
  assert_true(splice_plan(&second.control, old->column, spans, patch, &splice));
  struct column *column = splice_apply(&second.control, &splice, old->column, false);
  struct device_copy *copy = device_copy_splice(&second.job, old, &splice, column);
  assert_non_null(copy);
  job_end(&second.job);
  cached_release(old);
  cache_close(&first.cache);
  size_t at_close = first.cache.device_budget.own;
  assert_true(at_close > 0);

  struct cached_column *cached = add(&second, column);
  cached_adopt_copy(cached, copy);
  assert_true(cached_has_device_strings(cached, &second.cache));
  assert_true(cached_strings(cached, &second.job, &strings));
  assert_memory_equal(strings[0]->bytes, "old", 3);
  assert_memory_equal(strings[1]->bytes, "new", 3);
  cached_release(cached);
  assert_int_equal(first.cache.device_budget.own, at_close);
  assert_int_equal(*second.cache.device_budget.process, 0);

  splice_clear(&splice);
  column_release(patch);
  spans_release(spans);
  cache_close(&second.cache);
  close_backends(&first);
  close_backends(&second);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(a_closed_connection_is_never_charged)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
