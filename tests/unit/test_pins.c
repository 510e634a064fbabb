/* Pins, epochs and access: whatever changes the rows is noticed, and the authorizer is obeyed. */
#include "tests/support/source_rig.h"
#include "tests/support/sql.h"

static struct site *fill(void **state) {
  struct site *site = *state;
  site_run(site->db, "CREATE TABLE t(id INTEGER PRIMARY KEY, a, b TEXT); CREATE TABLE other(a);"
                     "INSERT INTO t VALUES (1, 10, 'x'), (2, 20, 'y')");
  site_use(site, "t");
  return site;
}

static struct source_state pin(struct site *site) {
  struct source_state state;
  assert_done(site, source_pin(site->source, &state, &site->control.status));
  return state;
}

/* A file that has only just changed may change again unseen, so its epoch moves at each pin. */
static struct source_state look(struct site *site) {
  sql_let_files_age();
  struct source_state state = pin(site);
  source_unpin(site->source);
  return state;
}

/* Checks whether the rows may have changed since *earlier, and brings that up to date. */
static void assert_moved(struct site *site, struct source_state *earlier, bool moved) {
  struct source_state now = look(site);
  assert_true(now.cacheable);
  assert_int_equal(now.data_epoch != earlier->data_epoch, moved);
  *earlier = now;
}

static bool check(struct site *site, int column, bool *hidden) {
  pin(site);
  bool ok = source_check(site->source, site->schema, &column, 1, hidden, &site->control.status);
  source_unpin(site->source);
  return ok;
}

static void every_commit_moves_the_epoch_and_reading_does_not(void **state) {
  struct site *site = fill(state);
  sqlite3 *other = site_connect(site->path);
  for (int wal = 0; wal < 2; wal++) {
    site_run(site->db, "PRAGMA journal_mode = %s", wal ? "WAL" : "DELETE");
    struct source_state seen = look(site);
    assert_loads(site, NULL);
    assert_moved(site, &seen, false);
    site_run(site->db, "UPDATE t SET a = a + 1");
    assert_moved(site, &seen, true);
    site_run(other, "UPDATE t SET a = a + 1");
    uint64_t schema_epoch = seen.schema_epoch;
    assert_moved(site, &seen, true);
    assert_int_equal(seen.schema_epoch, schema_epoch);
    site_run(other, "CREATE INDEX i%d ON t(a)", wal);
    assert_moved(site, &seen, true);
    assert_int_not_equal(seen.schema_epoch, schema_epoch);
    site_run(site->db, "VACUUM");
    assert_moved(site, &seen, true);
    assert_moved(site, &seen, false);
  }
  sqlite3_close(other);
}

static void a_write_transaction_is_not_cacheable(void **state) {
  struct site *site = fill(state);
  struct source_state seen = look(site);
  site_run(site->db, "BEGIN; DELETE FROM t WHERE id = 1");
  assert_false(look(site).cacheable);
  assert_loads(site, "write transaction");
  site_run(site->db, "ROLLBACK");
  assert_moved(site, &seen, false);
  site_run(site->db, "CREATE TEMP TABLE u(a); BEGIN; INSERT INTO u VALUES (1)");
  assert_loads(site, NULL);
}

static void another_database_under_the_same_name_is_noticed(void **state) {
  struct site *site = *state;
  struct source_state seen = {0};
  for (int i = 0; i < 3; i++) {
    site_run(site->db, "ATTACH ':memory:' AS x; CREATE TABLE x.t(a); INSERT INTO t VALUES (%d)", i);
    if (i == 0)
      site_use(site, "t");
    assert_moved(site, &seen, true);
    for (int j = 0; j < 2; j++) {
      sqlite3_int64 bytes;
      unsigned char *image = sqlite3_serialize(site->db, "x", &bytes, 0);
      sqlite3_deserialize(site->db, "x", image, bytes, bytes, SQLITE_DESERIALIZE_FREEONCLOSE);
      assert_moved(site, &seen, true);
      assert_moved(site, &seen, false);
    }
    assert_loads(site, "in-memory or temporary database");
    site_run(site->db, "DETACH x");
  }
  assert_failed(site, site_load(site, NULL, 0), STATUS_ERROR, "no such table: x.t");
}

static void a_shared_cache_is_read_through_sql(void **state) {
  struct site *site = *state;
  char *uri = sqlite3_mprintf("file:%s?cache=shared", site->path);
  site_reopen(site, uri);
  fill(state);
  sqlite3 *other = site_connect(uri);
  sqlite3_free(uri);
  assert_loads(site, "shared cache");
  site_run(site->db, "PRAGMA read_uncommitted = ON");
  site_run(other, "BEGIN; UPDATE t SET a = 0");
  assert_false(look(site).cacheable);
  assert_loads(site, "read_uncommitted");
  sqlite3_close(other);
}

static void a_lock_is_held_from_the_first_pin_to_the_last_unpin(void **state) {
  struct site *site = fill(state);
  sqlite3 *other = site_connect(site->path);
  pin(site);
  pin(site);
  source_unpin(site->source);
  assert_int_equal(sqlite3_exec(other, "DELETE FROM t", NULL, NULL, NULL), SQLITE_BUSY);
  int busy = 0;
  for (sqlite3_stmt *next = NULL; (next = sqlite3_next_stmt(site->db, next));)
    busy += sqlite3_stmt_busy(next) && source_holds(site->source, next);
  assert_int_equal(busy, 2);
  source_unpin(site->source);
  site_run(other, "DELETE FROM t");
  sqlite3_close(other);
}

static void nested_pins_keep_the_snapshot_but_see_the_connections_own_changes(void **state) {
  struct site *site = fill(state);
  site_run(site->db, "PRAGMA journal_mode = WAL");
  struct source_state seen = pin(site);
  site_run(site->db, "INSERT INTO t VALUES (3, 30, 'z')");
  assert_moved(site, &seen, true);
  assert_loads(site, "the transaction's place in the WAL is not known");
  site_run(site->db, "BEGIN; ALTER TABLE t RENAME a TO c");
  assert_failed(site, site_load(site, NULL, 0), STATUS_ERROR, "no column \"a\" in main.t");
  site_run(site->db, "ROLLBACK");
  seen = look(site);

  sqlite3 *other = site_connect(site->path);
  site_run(other, "DELETE FROM t");
  sqlite3_close(other);
  assert_moved(site, &seen, false);
  assert_done(site, site_load(site, NULL, 0));
  assert_int_equal(site->report.rows, 3);
  source_unpin(site->source);
  assert_moved(site, &seen, true);
}

static void columns_are_found_by_name_in_a_new_table(void **state) {
  struct site *site = fill(state);
  site_run(site->db, "DROP TABLE t; CREATE TABLE t(new, B varchar, id INTEGER PRIMARY KEY, A);"
                     "INSERT INTO t VALUES (1, 2, 3, 4)");
  assert_done(site, site_load(site, NULL, 0));
  assert_columns(site, site->columns, 3, "SELECT id, a, b FROM t");

  static const char *const changes[][2] = {
      {"(id INTEGER PRIMARY KEY, a)", "no column \"b\" in main.t"},
      {"(id INTEGER PRIMARY KEY, a, b INT)", "\"b\" of main.t has changed its type"},
      {"(id INTEGER PRIMARY KEY, a COLLATE NOCASE, b TEXT)", "has changed its collation"},
      {"(id INTEGER, a, b TEXT)", "\"id\" of main.t is no longer the rowid"}};
  for (size_t i = 0; i < LENGTH_OF(changes); i++) {
    site_run(site->db, "DROP TABLE t; CREATE TABLE t%s", changes[i][0]);
    bool hidden, ok = check(site, 0, &hidden) && check(site, 1, &hidden) && check(site, 2, &hidden);
    assert_failed(site, ok, STATUS_ERROR, changes[i][1]);
    assert_failed(site, site_load(site, NULL, 0), STATUS_ERROR, changes[i][1]);
  }
  site_run(site->db, "DROP TABLE t");
  assert_failed(site, site_load(site, NULL, 0), STATUS_ERROR, "no such table: main.t");
}

struct rule {
  int action;
  const char *column;
  int verdict;
};

static int authorize(void *context, int action, const char *table, const char *column,
                     const char *database, const char *trigger) {
  (void)table, (void)database, (void)trigger;
  const struct rule *rule = context;
  bool applies = action == rule->action && (!rule->column || strcmp(column, rule->column) == 0);
  return applies ? rule->verdict : SQLITE_OK;
}

static void the_authorizer_can_hide_or_deny_each_column(void **state) {
  struct site *site = fill(state);
  bool hidden;
  for (int column = 0; column < 3; column++) {
    struct rule rule = {SQLITE_READ, site->schema->columns[column].name, SQLITE_IGNORE};
    assert_true(check(site, column, &hidden) && !hidden);
    sqlite3_set_authorizer(site->db, authorize, &rule);
    assert_true(check(site, column, &hidden) && hidden);
    assert_true(check(site, (column + 1) % 3, &hidden) && !hidden);
    assert_loads(site, "authorizer");
    assert_int_equal(site->columns[column]->summary.tags, HAS_NULL);

    rule.verdict = SQLITE_OK;
    assert_true(check(site, column, &hidden) && !hidden);
    rule.verdict = SQLITE_DENY;
    source_forget_access(site->source);
    assert_failed(site, check(site, column, &hidden), STATUS_HOST, "is prohibited");
    assert_failed(site, site_load(site, NULL, 0), STATUS_HOST, "is prohibited");
    sqlite3_set_authorizer(site->db, NULL, NULL);
  }
}

static void pages_are_read_though_an_authorizer_forbids_pragmas(void **state) {
  struct site *site = fill(state);
  for (int verdict = SQLITE_DENY; verdict <= SQLITE_IGNORE; verdict++) {
    struct rule rule = {SQLITE_PRAGMA, NULL, verdict};
    sqlite3_set_authorizer(site->db, authorize, &rule);
    assert_true(look(site).cacheable);
    assert_loads(site, NULL);
    sqlite3_set_authorizer(site->db, NULL, NULL);
  }
}

static void fetch_follows_the_rowids_and_gives_nulls_for_missing_rows(void **state) {
  struct site *site = fill(state);
  pin(site);
  assert_done(site, source_fetch(site->source, &site->control, site->schema, (int[]){2, 1}, 2,
                                 (int64_t[]){2, 7, 1, 2}, 4, site->columns));
  site->count = 2;
  source_unpin(site->source);
  assert_columns(site, site->columns, 2, "VALUES ('y', 20), (NULL, NULL), ('x', 10), ('y', 20)");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      SITE_TEST(every_commit_moves_the_epoch_and_reading_does_not),
      SITE_TEST(a_write_transaction_is_not_cacheable),
      SITE_TEST(another_database_under_the_same_name_is_noticed),
      SITE_TEST(a_shared_cache_is_read_through_sql),
      SITE_TEST(a_lock_is_held_from_the_first_pin_to_the_last_unpin),
      SITE_TEST(nested_pins_keep_the_snapshot_but_see_the_connections_own_changes),
      SITE_TEST(columns_are_found_by_name_in_a_new_table),
      SITE_TEST(the_authorizer_can_hide_or_deny_each_column),
      SITE_TEST(pages_are_read_though_an_authorizer_forbids_pragmas),
      SITE_TEST(fetch_follows_the_rowids_and_gives_nulls_for_missing_rows)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
