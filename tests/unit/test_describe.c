/* What source_describe says of tables, and what it refuses. */
#include "tests/support/source_rig.h"

static const struct schema *describe(struct site *site, const char *database, const char *table,
                                     const char *self) {
  return source_describe(site->db, &site->arena, database, table, self, &site->control.status);
}

static void create(struct site *site, const char *definition) {
  site_run(site->db, "DROP TABLE IF EXISTS t; CREATE TABLE t%s", definition);
  site_use(site, "t");
}

/* What SQLite makes of 1.0 and '1' in the table's one column. */
static enum affinity observed_affinity(struct site *site) {
  site_run(site->db, "INSERT INTO t VALUES (1.0), ('1')");
  return (enum affinity)site_integer(
      site->db,
      "SELECT CASE (SELECT group_concat(typeof(c)) FROM t) WHEN 'real,text' THEN 1 "
      "WHEN 'text,text' THEN 2 WHEN 'integer,integer' THEN 3 WHEN 'real,real' THEN 5 END");
}

static void affinities_are_those_that_sqlite_applies(void **state) {
  struct site *site = *state;
  static const char *const definitions[] = {
      "(c)",
      "(c INT)",
      "(c FLOATING POINT)",
      "(c varchar(10))",
      "(c CLOB)",
      "(c BLOB TEXT)",
      "(c BLOB)",
      "(c double precision)",
      "(c STRING)",
      "(c DECIMAL(10, 5))",
      "(c ANY)",
      "(c HIDDEN)",
      "(c ANY) STRICT",
      "(c \"any\")/* ) */strict",
      "(c ANY /* ) STRICT */)",
      "(c ANY DEFAULT ') STRICT')",
      "(c ANY PRIMARY KEY ON CONFLICT IGNORE) STRICT, WITHOUT ROWID",
      "(c ANY CONSTRAINT strict CHECK (1))"};
  for (size_t i = 0; i < LENGTH_OF(definitions); i++) {
    create(site, definitions[i]);
    enum affinity affinity = site->schema->columns[0].affinity;
    if ((affinity == AFFINITY_INTEGER ? AFFINITY_NUMERIC : affinity) != observed_affinity(site))
      fail_msg("%s has affinity %d", definitions[i], affinity);
  }
}

static void the_rowid_is_found_under_a_name_that_reaches_it(void **state) {
  struct site *site = *state;
  static const struct {
    const char *definition, *name;
    int index;
  } cases[] = {{"(a, b)", "rowid", 2},
               {"(a, b INTEGER PRIMARY KEY)", "b", 1},
               {"(a INTEGER, PRIMARY KEY (a DESC))", "a", 0},
               {"(a INTEGER PRIMARY KEY DESC)", "rowid", 1},
               {"(a INT PRIMARY KEY)", "rowid", 1},
               {"(a INTEGER, b, PRIMARY KEY (a, b))", "rowid", 2},
               {"(RowId)", "_rowid_", 1},
               {"(rowid, _ROWID_)", "oid", 2},
               {"(rowid, _rowid_, oid)", NULL, -1},
               {"(rowid, _rowid_, oid INTEGER PRIMARY KEY)", "oid", 2},
               {"(a INTEGER PRIMARY KEY) without rowid", NULL, -1},
               {"(without_rowid)", "rowid", 1}};
  for (size_t i = 0; i < LENGTH_OF(cases); i++) {
    create(site, cases[i].definition);
    assert_int_equal(site->schema->rowid, cases[i].index);
    if (cases[i].name)
      assert_string_equal(site->schema->columns[cases[i].index].name, cases[i].name);
  }
}

static int compare_nothing(void *context, int a_bytes, const void *a, int b_bytes, const void *b) {
  (void)context, (void)a_bytes, (void)a, (void)b_bytes, (void)b;
  return 0;
}

static void odd_names_collations_and_generated_columns_are_kept(void **state) {
  struct site *site = *state;
  sqlite3_create_collation(site->db, "mine", SQLITE_UTF8, NULL, compare_nothing);
  site_run(site->db, "PRAGMA encoding = 'UTF-16be';"
                     "CREATE TABLE [It's \"a\"; %%s](\"a\"\"b\" COLLATE noCase, [] COLLATE RTRIM, "
                     "`select` COLLATE mine, v AS (1), s AS (2) STORED);"
                     "INSERT INTO [It's \"a\"; %%s] VALUES (1, 'two', 3.5)");
  site_use(site, "it's \"A\"; %s");
  const struct schema *schema = site->schema;
  assert_string_equal(schema->table, "It's \"a\"; %s");
  assert_int_equal(schema->encoding, ENCODING_UTF16BE);
  assert_int_equal(schema->column_count, 5);
  assert_string_equal(schema->columns[0].name, "a\"b");
  assert_int_equal(schema->columns[0].collation, COLLATION_NOCASE);
  assert_int_equal(schema->columns[1].collation, COLLATION_RTRIM);
  assert_int_equal(schema->columns[2].collation, COLLATION_OTHER);
  assert_string_equal(schema->columns[2].collation_name, "mine");
  assert_int_equal(schema->columns[3].collation, COLLATION_BINARY);
  assert_loads(site, "virtual generated column");
}

static void names_resolve_as_in_a_temp_view(void **state) {
  struct site *site = *state;
  site_run(site->db, "ATTACH '' AS One; ATTACH '' AS two; CREATE TABLE two.t(a);"
                     "CREATE TABLE one.t(a)");
  assert_string_equal(describe(site, NULL, "t", NULL)->database, "One");
  site_run(site->db, "CREATE TABLE main.t(a); CREATE TEMP TABLE t(a)");
  assert_string_equal(describe(site, NULL, "t", "g")->database, "temp");
  assert_string_equal(describe(site, NULL, "t", "T")->database, "main");
  assert_string_equal(describe(site, "TWO", "t", NULL)->database, "two");
  assert_string_equal(describe(site, "Temp", "t", NULL)->database, "temp");
  assert_failed(site, describe(site, "three", "t", NULL), STATUS_ERROR, "no such table: three.t");
  assert_failed(site, describe(site, NULL, "u", NULL), STATUS_ERROR, "no such table: u");
}

static void tables_named_like_pragmas_change_nothing(void **state) {
  struct site *site = *state;
  site_run(site->db,
           "CREATE VIEW pragma_table_xinfo AS SELECT 1; CREATE TABLE pragma_index_list(a);"
           "CREATE TABLE pragma_database_list(a)");
  create(site, "(a INTEGER PRIMARY KEY, b)");
  assert_int_equal(site->schema->column_count, 2);
  assert_int_equal(site->schema->rowid, 0);
}

/* A module whose tables describe "t" as they connect. */
struct spy {
  struct site *site;
  int connections, calls;
  const struct schema *schema;
};

static int spy_connect(sqlite3 *db, void *context, int count, const char *const *arguments,
                       sqlite3_vtab **table, char **message) {
  (void)count, (void)message;
  struct spy *spy = context;
  spy->connections++;
  spy->schema = describe(spy->site, NULL, "t", arguments[2]);
  *table = calloc(1, sizeof **table);
  return sqlite3_declare_vtab(db, "CREATE TABLE x(a)");
}

static int spy_disconnect(sqlite3_vtab *table) {
  free(table);
  return SQLITE_OK;
}

static void spy_call(sqlite3_context *context, int count, sqlite3_value **arguments) {
  (void)count, (void)arguments;
  ((struct spy *)sqlite3_user_data(context))->calls++;
}

static void install_spy(struct spy *spy) {
  static const sqlite3_module module = {.xCreate = spy_connect,
                                        .xConnect = spy_connect,
                                        .xDisconnect = spy_disconnect,
                                        .xDestroy = spy_disconnect};
  sqlite3_create_module(spy->site->db, "spy", &module, spy);
  sqlite3_create_function(spy->site->db, "spy", 0, SQLITE_UTF8, spy, spy_call, NULL, NULL);
}

static void a_table_being_created_can_share_its_sources_name(void **state) {
  struct spy spy = {.site = *state};
  install_spy(&spy);
  site_run(spy.site->db, "CREATE TABLE t(a, b); CREATE VIRTUAL TABLE temp.t USING spy");
  assert_int_equal(spy.connections, 1);
  assert_done(spy.site, spy.schema);
  assert_string_equal(spy.schema->database, "main");
}

static void views_and_virtual_tables_are_left_untouched(void **state) {
  struct site *site = *state;
  struct spy spy = {.site = site};
  install_spy(&spy);
  create(site, "(a)");
  assert_loads(site, NULL);
  site_run(site->db, "DROP TABLE t; CREATE VIEW t AS SELECT spy() AS a GROUP BY 1");
  assert_string_equal(describe(site, NULL, "t", NULL)->view,
                      "CREATE VIEW t AS SELECT spy() AS a GROUP BY 1");
  assert_failed(site, site_load(site, NULL, 0), STATUS_ERROR, "main.t is a view");
  assert_int_equal(spy.calls, 0);

  /* Made by another connection, it is not yet connected in this one. */
  struct site elsewhere = {.db = site_connect(site->path)};
  struct spy other = {.site = &elsewhere};
  install_spy(&other);
  site_run(elsewhere.db, "DROP VIEW t; CREATE VIRTUAL TABLE t USING spy");
  arena_clear(&elsewhere.arena);
  sqlite3_close(elsewhere.db);
  assert_failed(site, site_load(site, NULL, 0), STATUS_ERROR, "main.t is a virtual table");
  assert_failed(site, describe(site, NULL, "t", NULL), STATUS_ERROR, "main.t is a virtual table");

  site_run(site->db, "PRAGMA writable_schema = ON; UPDATE sqlite_master SET rootpage = 1, "
                     "sql = 'CREATE  VIRTUAL TABLE t USING spy'; PRAGMA writable_schema = RESET");
  assert_null(describe(site, NULL, "t", NULL));
  assert_int_equal(spy.connections, 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {SITE_TEST(affinities_are_those_that_sqlite_applies),
                                     SITE_TEST(the_rowid_is_found_under_a_name_that_reaches_it),
                                     SITE_TEST(odd_names_collations_and_generated_columns_are_kept),
                                     SITE_TEST(names_resolve_as_in_a_temp_view),
                                     SITE_TEST(tables_named_like_pragmas_change_nothing),
                                     SITE_TEST(a_table_being_created_can_share_its_sources_name),
                                     SITE_TEST(views_and_virtual_tables_are_left_untouched)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
