/* gpu_route: what it sends to the kernels, and that the application cannot tell. */
#include "tests/support/routing.h"

enum { SMALL = 300, LARGE = 200000 };

static void heavy_statements_on_large_tables_run_in_the_kernels(void **state) {
  sqlite3 *db = open_routed(state, LARGE, "auto");
  assert_runs(
      db,
      "SELECT id, x - lag(x) OVER (PARTITION BY k ORDER BY x) AS d FROM t ORDER BY d DESC LIMIT 3",
      NULL, "kernels");
  assert_runs(db, "SELECT sum(x) FROM t", NULL, "kernels");
  assert_runs(db, "select gpu_sum(x) from t; -- all of it", NULL, "kernels");
  assert_runs(db, "SELECT max(x) FROM t", NULL, "kernels");
  assert_runs(db, "SELECT round(max(x), 2), 1 FROM t", NULL, "kernels");
  assert_runs(db, "SELECT id, x FROM t ORDER BY x DESC LIMIT 5 OFFSET 7", NULL, "kernels");
  sql_run(db, "CREATE VIEW v AS SELECT k, x FROM t inner_name WHERE x > 5");
  assert_runs(db, "SELECT k, count(*) FROM v GROUP BY k", NULL, "kernels");
  assert_runs(db, "SELECT max(x + k) FROM v", NULL, "kernels");
  sql_run(db, "CREATE VIEW sums AS SELECT k, sum(x) FROM t GROUP BY k");
  assert_runs(db, "SELECT * FROM sums", NULL, "kernels");
  assert_null(strstr(sql_text(db, "SELECT gpu_explain('SELECT sum(x) FROM t')"), "SQLite"));
  assert_contains(routed(db, "SELECT sum(x) FROM t; DROP TABLE t"), "); DROP TABLE t");
}

static void the_rest_stay_and_say_why(void **state) {
  sqlite3 *db = open_routed(state, LARGE, "auto");
  sql_run(db, "CREATE TABLE few(a)");
  assert_stays(db, "DELETE FROM t WHERE x > (SELECT avg(x) FROM t)", "not a SELECT");
  assert_stays(db, "PRAGMA query_only = ON", "not a SELECT");
  assert_int_equal(sql_integer(db, "PRAGMA query_only"), 0);
  assert_stays(db, "SELECT * FROM t", "only hands over");
  assert_stays(db, "SELECT count(*) FROM few", "small");
  assert_stays(db, "SELECT * FROM t ORDER BY ts DESC LIMIT 3", "an order that SQLite has");
  assert_stays(db, "SELECT max(ts) FROM t", "an index answers it");
  assert_stays(db, "SELECT max(id) FROM t", "an index answers it");
  assert_stays(db, "SELECT count(*) FROM t WHERE id = 7", "an index answers it");
  assert_stays(db, "SELECT x FROM t ORDER BY random()", "random");
  assert_string_equal(
      routed(db, "WITH c AS (SELECT sum(x) FROM t) INSERT INTO few SELECT * FROM c"),
      "WITH c AS (SELECT sum(x) FROM t) INSERT INTO few SELECT * FROM c");
  assert_string_equal(routed(db, "SELECT sum(nothing_such) FROM t"),
                      "SELECT sum(nothing_such) FROM t");
  assert_refused(db, "SELECT gpu_route(NULL)", "needs a statement");
  sql_run(db, "SELECT gpu_config('route', 'off')");
  assert_stays(db, "SELECT sum(x) FROM t", "route is off");
  assert_refused(db, "CREATE VIEW v AS SELECT gpu_route('SELECT 1'); SELECT * FROM v",
                 "unsafe use");
}

/* No plan tells how long a range is, or whether a LIMIT is reached. */
static void what_its_plan_does_not_prove_slow_is_routed_by_experience(void **state) {
  static const char *const slow[][2] = {
      {"SELECT k, sum(x) FROM t WHERE ts >= :from AND ts < :to GROUP BY k", "0, 999999"},
      {"SELECT id FROM t WHERE x + k = ?", "-1"},
      {"SELECT DISTINCT k FROM t LIMIT ?", "11"}};
  sqlite3 *db = open_routed(state, LARGE, "auto");
  for (size_t i = 0; i < COUNT_OF(slow); i++) {
    assert_contains(sql_text(db, sql_format("SELECT gpu_explain(%Q)", slow[i][0])),
                    "starts in SQLite");
    assert_runs(db, slow[i][0], slow[i][1], "");
    for (int turn = 0; turn < 200 && strcmp(last_run(db), "kernels") != 0; turn++)
      assert_runs(db, slow[i][0], slow[i][1], "");
    assert_string_equal(last_run(db), "kernels");
  }
}

/* SQLite reads a table in memory no more slowly than gpusort could load it. */
static void a_statement_that_comes_back_earns_its_load(void **state) {
  sqlite3 *db = sql_db(state);
  sql_run(db, sql_format("ATTACH %Q AS file; CREATE TABLE t AS SELECT * FROM file.t",
                         routing_create(LARGE)));
  const char *sql = "SELECT sum(x) FROM t";
  assert_runs(db, sql, NULL, "sqlite: loading its columns");
  for (int turn = 0; turn < 200 && !kernel_runs(db); turn++)
    assert_runs(db, sql, NULL, "");
  assert_true(kernel_runs(db) > 0);
}

static void names_types_and_parameters_are_the_originals(void **state) {
  sqlite3 *db = open_routed(state, SMALL, "always");
  assert_runs(db,
              "SELECT *, rowid, x, x, t.k+ 1, CAST(x AS TEXT), day AS \"a \"\"b\"\" [date]\", "
              "(SELECT min(day) FROM t) FROM t ORDER BY x",
              NULL, "kernels");
  assert_runs(db, "SELECT ?, :a, ?5, @b, ?, :a, $c, ?1, count(*) FROM t",
              "1, 'a', 3, 4, NULL, x'00', 2.5, 'it''s'", "kernels");
  assert_runs(db, "SELECT name, count(*) FROM t WHERE name != 'it''s;' GROUP BY name -- the end",
              NULL, "kernels");
  assert_stays(db, "SELECT count(*) FROM t WHERE k IN (?, ?16)", "more than 15 parameters");
}

static void text_parameters_keep_their_encoding(void **state) {
  static const char *const encodings[] = {"UTF-16le", "UTF-16be"};
  for (size_t i = 0; i < COUNT_OF(encodings); i++) {
    sqlite3 *db = sql_db(state);
    sql_run(db, sql_format("PRAGMA encoding = %Q; SELECT gpu_config('route', 'always');"
                           "CREATE TABLE t(s); INSERT INTO t VALUES ('s7'), ('s11'), ('é7')",
                           encodings[i]));
    assert_runs(db, "SELECT s, s = ?1, s > ?1, s LIKE ?2, length(?1), s || ?2 FROM t",
                "'s11', '%7'", "kernels");
  }
}

static void errors_are_sqlites_own(void **state) {
  sqlite3 *db = open_routed(state, SMALL, "always");
  assert_runs(db, "SELECT sum(x + 9223372036854770000) FROM t", NULL, "sqlite: integer overflow");
  assert_runs(db, "SELECT id, abs(-9223372036854775807 - (id = 200)) FROM t", NULL, "sqlite");
  assert_runs(db, "SELECT json(name) FROM t ORDER BY 1", NULL, "sqlite");
  assert_runs(db, "SELECT x FROM t ORDER BY x LIMIT ?", "'many'", "sqlite");
  sql_run(db, "SELECT gpu_config('host_memory_limit', 100)");
  assert_runs(db, "SELECT k, sum(ts) FROM t GROUP BY k", NULL, "host_memory_limit");
}

static void transactions_are_the_connections_own(void **state) {
  sqlite3 *db = open_routed(state, SMALL, "always"), *other = sql_open_stock(sql_file("routed.db"));
  const char *sql = "SELECT k, sum(x) FROM t GROUP BY k";
  sql_run(db, "PRAGMA journal_mode = WAL");
  assert_runs(db, sql, NULL, "kernels");
  sql_run(db, "BEGIN; UPDATE t SET x = x + 1");
  assert_runs(db, sql, NULL, "sqlite: a write transaction is open");
  sql_run(db, "ROLLBACK; BEGIN; SELECT count(*) FROM t");
  sql_run(other, "DELETE FROM t WHERE k = 3");
  assert_runs(db, sql, NULL, "kernels");
  sql_run(db, "COMMIT");
  assert_runs(db, sql, NULL, "kernels");
  assert_int_equal(sqlite3_txn_state(db, NULL), SQLITE_TXN_NONE);
}

static void a_lock_or_a_read_only_file_is_met_as_sqlite_meets_it(void **state) {
  const char *path = routing_create(SMALL), *sql = "SELECT sum(x) FROM t";
  sqlite3 *db = sql_open(state, sql_format("file:%s?mode=ro", path)), *other = sql_open_stock(path);
  sql_run(db, "SELECT gpu_config('route', 'always'); PRAGMA query_only = ON");
  assert_runs(db, sql, NULL, "kernels");
  const char *replacement = routed(db, sql);
  sql_run(other, "BEGIN EXCLUSIVE");
  assert_same_answers(answer_of(db, replacement, NULL), answer_of(db, sql, NULL));
  sql_run(other, "COMMIT");
  assert_int_equal(sql_integer(db, "SELECT count(*) FROM temp.sqlite_master"), 0);
}

static void assert_expired(sqlite3_stmt *statement) {
  assert_int_equal(sqlite3_step(statement), SQLITE_SCHEMA);
  sqlite3_reset(statement);
}

static void a_replacement_follows_the_schema_or_expires(void **state) {
  sqlite3 *db = open_routed(state, SMALL, "always"), *other = sql_open_stock(sql_file("routed.db"));
  const char *star = "SELECT * FROM t ORDER BY x LIMIT 2", *sum = "SELECT sum(x) FROM t";
  sqlite3_stmt *stars = sql_prepare(db, routed(db, star)), *sums = sql_prepare(db, routed(db, sum));
  assert_same_answers(answer_rest(stars), answer_of(db, star, NULL));
  sql_run(other, "ALTER TABLE t ADD COLUMN more DEFAULT 5");
  assert_expired(stars);
  assert_runs(db, star, NULL, "kernels");
  assert_same_answers(answer_rest(sums), answer_of(db, sum, NULL));
  sql_run(db, "CREATE TEMP TABLE t AS SELECT 7 AS x");
  assert_string_equal(sql_rest(sums), "7");
  sql_run(db, "DROP TABLE t; DROP TABLE t");
  assert_same_answers(answer_rest(sums), answer_of(db, sum, NULL));
}

static void times_user_data(sqlite3_context *context, int count, sqlite3_value **arguments) {
  (void)count;
  sqlite3_result_int64(context,
                       sqlite3_value_int64(arguments[0]) * *(int *)sqlite3_user_data(context));
}

static int backwards(void *context, int left_length, const void *left, int right_length,
                     const void *right) {
  (void)context;
  return memcmp(right, left, (size_t)(left_length < right_length ? left_length : right_length));
}

static void the_applications_functions_and_collations_are_used(void **state) {
  static int factors[] = {2, 3};
  sqlite3 *db = open_routed(state, SMALL, "always");
  for (int i = 0; i < 2; i++) {
    sqlite3_create_function(db, "Scale", 1, SQLITE_UTF8 | SQLITE_DETERMINISTIC, factors + i,
                            times_user_data, NULL, NULL);
    for (int turn = 0; turn < 4; turn++)
      assert_runs(db, "SELECT scale(k), sum(scale(x)) FROM t GROUP BY 1", NULL, "kernels");
  }
  assert_string_equal(routed(db, "SELECT sum(scale(?)) FROM t"), "SELECT sum(scale(?)) FROM t");
  assert_runs(db, "SELECT sum(abs(x)) FROM t", NULL, "kernels");
  sqlite3_create_function(db, "abs", -1, SQLITE_UTF8 | SQLITE_DETERMINISTIC, factors,
                          times_user_data, NULL, NULL);
  assert_runs(db, "SELECT sum(abs(x)) FROM t", NULL, "");
  assert_runs(db, "SELECT sum(abs(x)) FROM t", NULL, "kernels");
  sqlite3_create_function(db, "fickle", 1, SQLITE_UTF8, factors, times_user_data, NULL, NULL);
  assert_stays(db, "SELECT sum(fickle(x)) FROM t", "not deterministic");
  sqlite3_create_collation(db, "backwards", SQLITE_UTF8, NULL, backwards);
  assert_stays(db, "SELECT name FROM t ORDER BY name COLLATE backwards", "backwards");
}

struct ruling {
  int action, verdict;
  const char *prefix; /* of the table's, the column's or the function's name */
};

static int rule(void *context, int action, const char *first, const char *second,
                const char *database, const char *view) {
  (void)database, (void)view;
  const struct ruling *ruling = context;
  const char *glob = sql_format("%s*", ruling->prefix);
  return action == ruling->action && ((first && !sqlite3_strglob(glob, first)) ||
                                      (second && !sqlite3_strglob(glob, second)))
             ? ruling->verdict
             : SQLITE_OK;
}

static int allow_only_reads(void *verdict, int action, const char *first, const char *second,
                            const char *database, const char *view) {
  (void)first, (void)second, (void)database, (void)view;
  bool reads = action == SQLITE_SELECT || action == SQLITE_READ || action == SQLITE_FUNCTION;
  return reads ? SQLITE_OK : *(const int *)verdict;
}

static void an_authorizer_that_allows_only_reads_is_named_as_the_reason(void **state) {
  const char *path = routing_create(SMALL);
  int verdicts[] = {SQLITE_DENY, SQLITE_IGNORE};
  for (size_t i = 0; i < COUNT_OF(verdicts); i++) {
    sqlite3 *db = sql_open(state, path);
    sql_run(db, "SELECT gpu_config('route', 'always')");
    sqlite3_set_authorizer(db, allow_only_reads, &verdicts[i]);
    assert_stays(db, "SELECT k, count(*) FROM t GROUP BY k", "the authorizer refuses the pragmas");
    sql_close(db);
  }
}

static void the_authorizer_has_its_way(void **state) {
  static struct ruling rulings[] = {
      {SQLITE_READ, SQLITE_IGNORE, "x"},       {SQLITE_READ, SQLITE_DENY, "x"},
      {SQLITE_FUNCTION, SQLITE_IGNORE, "sum"}, {SQLITE_FUNCTION, SQLITE_IGNORE, "abs"},
      {SQLITE_FUNCTION, SQLITE_DENY, "sum"},   {SQLITE_READ, SQLITE_IGNORE, "gpu_rows"},
      {SQLITE_READ, SQLITE_DENY, "gpu_rows"},  {SQLITE_READ, SQLITE_DENY, "sqlite_"},
      {SQLITE_READ, SQLITE_IGNORE, "sqlite_"}, {SQLITE_PRAGMA, SQLITE_DENY, ""},
      {SQLITE_PRAGMA, SQLITE_IGNORE, ""},      {SQLITE_FUNCTION, SQLITE_IGNORE, "gpu_median"}};
  sqlite3 *db = open_routed(state, SMALL, "always");
  const char *sql = "SELECT k, sum(abs(x)), gpu_median(x) FROM t GROUP BY k";
  for (size_t i = 0; i < COUNT_OF(rulings); i++) {
    sqlite3_set_authorizer(db, NULL, NULL);
    assert_runs(db, sql, NULL, "");
    sqlite3_stmt *before = sql_prepare(db, routed(db, sql));
    sqlite3_set_authorizer(db, rule, &rulings[i]);
    struct answer kept = answer_rest(before);
    if (kept.code == SQLITE_SCHEMA || kept.code == SQLITE_AUTH ||
        (kept.error && strstr(kept.error, "not authorized")))
      answer_free(&kept);
    else
      assert_same_answers(kept, answer_of(db, sql, NULL));
    assert_same_answers(answer_of(db, routed(db, sql), NULL), answer_of(db, sql, NULL));
  }
}

static void what_is_hidden_during_gpu_route_stays_hidden(void **state) {
  static struct ruling rulings[] = {{SQLITE_READ, SQLITE_IGNORE, "x"},
                                    {SQLITE_FUNCTION, SQLITE_IGNORE, "sum"},
                                    {SQLITE_FUNCTION, SQLITE_IGNORE, "current_date"}};
  static const char *const statements[] = {
      "SELECT k, sum(x), min(day < current_date) FROM t GROUP BY k",
      "SELECT json_array(total) FROM (SELECT sum(x) AS total FROM t GROUP BY k)"};
  sqlite3 *db = open_routed(state, SMALL, "always");
  for (size_t i = 0; i < COUNT_OF(rulings) * COUNT_OF(statements); i++) {
    const char *sql = statements[i % COUNT_OF(statements)];
    struct ruling ruling = rulings[i / COUNT_OF(statements)];
    ruling.verdict = SQLITE_OK;
    sqlite3_set_authorizer(db, rule, &ruling);
    assert_runs(db, sql, NULL, "kernels");
    ruling.verdict = SQLITE_IGNORE;
    sqlite3_stmt *ours = sql_prepare(db, routed(db, sql)), *stock = sql_prepare(db, sql);
    ruling.verdict = SQLITE_OK;
    assert_same_answers(answer_rest(ours), answer_rest(stock));
    sqlite3_set_authorizer(db, NULL, NULL);
  }
}

static int rule_inside_w(void *verdict, int action, const char *table, const char *column,
                         const char *database, const char *inside) {
  (void)table, (void)database;
  return action == SQLITE_READ && inside && strcmp(inside, "w") == 0 && strcmp(column, "x") == 0
             ? *(const int *)verdict
             : SQLITE_OK;
}

static void a_replacement_shows_nothing_that_was_hidden_when_it_was_prepared(void **state) {
  static const char *const statements[] = {
      "WITH w AS (SELECT k, max(x) AS m FROM t GROUP BY k) SELECT m FROM w",
      "WITH w AS (SELECT k, max(x) AS m FROM t GROUP BY k) SELECT json_array(m) FROM w"};
  sqlite3 *db = open_routed(state, SMALL, "always");
  for (int i = 0; i < 8; i++) {
    const char *sql = statements[i % 2];
    struct ruling ruling = {SQLITE_READ, SQLITE_OK, "x"};
    if (i & 2)
      sqlite3_set_authorizer(db, rule, &ruling);
    else
      sqlite3_set_authorizer(db, rule_inside_w, &ruling.verdict);
    assert_runs(db, sql, NULL, "kernels");
    const char *replacement = routed(db, sql);
    ruling.verdict = i & 4 ? SQLITE_DENY : SQLITE_IGNORE;
    sqlite3_stmt *ours = sql_prepare(db, replacement);
    ruling.verdict = SQLITE_OK;
    assert_int_equal(sqlite3_step(ours), SQLITE_ERROR);
    assert_contains(sqlite3_errmsg(db), "the authorizer rules otherwise");
    sqlite3_set_authorizer(db, NULL, NULL);
  }
}

static void a_routed_table_of_with_expires_under_a_rule_of_its_own(void **state) {
  const char *sql =
      "WITH w AS (SELECT k, max(x) AS m FROM t GROUP BY k) SELECT json_array(m) FROM w";
  sqlite3 *db = open_routed(state, SMALL, "always");
  int verdicts[] = {SQLITE_IGNORE, SQLITE_DENY};
  for (size_t i = 0; i < COUNT_OF(verdicts); i++) {
    sqlite3_set_authorizer(db, NULL, NULL);
    assert_runs(db, sql, NULL, "kernels");
    sqlite3_stmt *kept = sql_prepare(db, routed(db, sql));
    sqlite3_set_authorizer(db, rule_inside_w, &verdicts[i]);
    assert_int_equal(sqlite3_step(kept), SQLITE_SCHEMA);
    assert_string_equal(routed(db, sql), sql);
  }
}

static int stop_at_zero(void *calls_left) {
  return --*(int *)calls_left == 0;
}

static void a_progress_handler_stops_a_run_for_good(void **state) {
  sqlite3 *db = open_routed(state, LARGE, "auto");
  const char *sql =
      "SELECT max(d) FROM (SELECT printf('%d', x - lag(x) OVER (ORDER BY x, day)) AS d FROM t)";
  sqlite3_stmt *statement = sql_prepare(db, routed(db, sql));
  int calls_left;
  sqlite3_progress_handler(db, 1000, stop_at_zero, &calls_left);
  for (int calls = 1; calls <= 2; calls++) {
    calls_left = calls;
    assert_int_equal(sqlite3_step(statement), SQLITE_INTERRUPT);
    assert_string_equal(sqlite3_errmsg(db), "interrupted");
    assert_int_equal(calls_left, 0);
    sqlite3_reset(statement);
  }
  assert_same_answers(answer_rest(statement), answer_of(db, sql, NULL));
  assert_string_equal(last_run(db), "kernels");
}

static void a_supported_part_is_routed(void **state) {
  sqlite3 *db = open_routed(state, LARGE, "auto");
  const char *const statements[] = {
      "SELECT json_group_object(k, total) FROM (SELECT k, sum(x) AS total FROM t WHERE x > ? GROUP "
      "BY k) WHERE total > ?",
      "WITH sums(a, b) AS (SELECT name, sum(x) FROM t WHERE x > :x GROUP BY 1) SELECT "
      "json_array(b), a FROM sums WHERE +a = 'a' OR b < :y",
      "SELECT k, json_array(n = '20000', c = '3') FROM (SELECT k, count(*) AS n, CAST(k AS INT) AS "
      "c FROM t WHERE ? < ? GROUP BY k)",
      "SELECT sum(x) FROM t WHERE x > ? UNION ALL SELECT value FROM json_each('[1]') WHERE ?"};
  for (size_t i = 0; i < COUNT_OF(statements); i++) {
    assert_runs(db, statements[i], "3, 5", "kernels");
    assert_contains(sql_text(db, sql_format("SELECT gpu_explain(%Q)", statements[i])),
                    "only parts");
  }
  const char *const staying[] = {
      "WITH t AS (SELECT value AS x FROM json_each('[1]')) SELECT * FROM (SELECT sum(x) FROM t)",
      "SELECT json_array(n) FROM (SELECT ts, count(*) AS n FROM t GROUP BY ts) WHERE ts = 5 AND "
      "EXISTS (SELECT 1 FROM json_each('[1]'))",
      "SELECT n FROM (SELECT k, count(*) AS n FROM t GROUP BY k) JOIN json_each('[1]') ON value = "
      "k",
      "SELECT (SELECT json_array(n) FROM (SELECT sum(x + value) AS n FROM t)) FROM "
      "json_each('[1]')"};
  for (size_t i = 0; i < COUNT_OF(staying); i++)
    assert_stays(db, staying[i], "not supported");
}

/* SQLite would get another answer from each of these if it ran the nested SELECT or arm alone. */
static void a_part_stays_if_what_is_around_it_reaches_inside(void **state) {
  static const char *const statements[] = {
      "SELECT json_array(p, c) FROM (SELECT iif(id % 2, 0, 0.0) AS p, count(*) AS c FROM t GROUP "
      "BY 1) WHERE p LIKE '0.%'",
      "SELECT json_array(p) FROM (SELECT DISTINCT iif(id % 2, 0, 0.0) AS p FROM t) WHERE typeof(p) "
      "= 'real'",
      "SELECT json_array(s) FROM (SELECT k, sum(iif(k = 1, 1 << 62, 1)) AS s FROM t GROUP BY k) "
      "WHERE k > 1",
      "SELECT json_array(n / 7) FROM (SELECT CAST(json_array_length('[1]') AS REAL) AS n UNION ALL "
      "SELECT count(*) FROM t GROUP BY k)",
      "SELECT json_array(1) WHERE 'A' IN (SELECT 'x' UNION ALL SELECT max('a' || substr(k, 9)) "
      "COLLATE NOCASE FROM t)",
      "SELECT json_array(1) UNION SELECT DISTINCT iif(id % 2, 0, 0.0) FROM t WHERE x + id > 0"};
  sqlite3 *db = open_routed(state, SMALL, "always");
  for (size_t i = 0; i < COUNT_OF(statements); i++)
    assert_stays(db, statements[i], "not supported");
}

static void a_part_expires_with_its_schema_and_leaves_a_compounds_order_alone(void **state) {
  sqlite3 *db = open_routed(state, SMALL, "always");
  const char *sql =
      "SELECT json_array(n) FROM (SELECT k, count(*) AS n FROM t GROUP BY k) WHERE n > 0 LIMIT 1";
  sqlite3_stmt *statement = sql_prepare(db, routed(db, sql));
  assert_string_equal(sql_rest(statement), "'[30]'");
  sql_run(db, "CREATE INDEX t_k ON t(k)");
  assert_expired(statement);
  assert_stays(db,
               "SELECT x AS a, count(*) FROM t GROUP BY x UNION ALL SELECT value, 2 AS x FROM "
               "json_each('[1]') ORDER BY x DESC LIMIT 2",
               "not supported");
}

static void a_compound_keeps_the_collation_that_sqlites_plan_gives_it(void **state) {
  sqlite3 *db = open_routed(state, SMALL, "always");
  sql_run(db, "CREATE TABLE names(exact, loose COLLATE NOCASE);"
              "INSERT INTO names VALUES ('a', 'b'), ('A', 'B');"
              "CREATE VIEW twice AS SELECT * FROM names UNION ALL SELECT * FROM names");
  static const char *const statements[] = {
      "SELECT exact FROM names UNION SELECT loose FROM twice",
      "SELECT loose FROM names UNION SELECT exact FROM twice",
      "SELECT exact FROM names UNION SELECT loose FROM twice UNION SELECT 'c'",
      "SELECT exact FROM names EXCEPT SELECT loose FROM (SELECT * FROM twice)",
      "SELECT count(*) FROM (SELECT exact FROM names UNION SELECT loose FROM twice)"};
  for (size_t i = 0; i < COUNT_OF(statements); i++)
    assert_same_answers(answer_of(db, routed(db, statements[i]), NULL),
                        answer_of(db, statements[i], NULL));
  assert_runs(db, "SELECT exact FROM names UNION SELECT exact FROM twice", NULL, "kernels");
}

static void a_part_that_comes_late_expires_before_the_first_row(void **state) {
  static const char *const endings[] = {"", " LIMIT 4", " LIMIT 1, 1 + 2 -- few",
                                        " LIMIT 9 OFFSET 2"};
  sqlite3 *db = open_routed(state, SMALL, "always"), *other = sql_open_stock(sql_file("routed.db"));
  for (size_t i = 0; i < COUNT_OF(endings); i++) {
    const char *sql = sql_format(
        "SELECT json_array(1), 0 UNION ALL SELECT k, sum(x) FROM t GROUP BY k UNION ALL SELECT "
        "json_array(2), 0%s",
        endings[i]);
    assert_runs(db, sql, NULL, "kernels");
    sqlite3_stmt *statement = sql_prepare(db, routed(db, sql));
    sql_run(other, sql_format("CREATE TABLE unrelated%d(a)", (int)i));
    assert_expired(statement);

    /* As in SQLite, a statement that has begun goes on to its end. */
    sqlite3_stmt *ours = sql_prepare(db, routed(db, sql)), *stock = sql_prepare(db, sql);
    assert_int_equal(sqlite3_step(ours), SQLITE_ROW);
    assert_int_equal(sqlite3_step(stock), SQLITE_ROW);
    struct answer expected = answer_rest(stock);
    sql_run(db, sql_format("CREATE TABLE own%d(a)", (int)i));
    assert_same_answers(answer_rest(ours), expected);
  }
}

static void replacements_are_made_after_sqlite3_deserialize(void **state) {
  sqlite3 *db = open_routed(state, SMALL, "always"), *file = sql_open_stock(sql_file("routed.db"));
  for (int i = 0; i < 12; i++) {
    assert_runs(db, sql_format("SELECT k, sum(x) FROM t WHERE x > %d GROUP BY k", i), NULL,
                "kernels");
    sqlite3_int64 bytes;
    unsigned char *image = sqlite3_serialize(file, "main", &bytes, 0);
    assert_int_equal(
        sqlite3_deserialize(db, "main", image, bytes, bytes, SQLITE_DESERIALIZE_FREEONCLOSE),
        SQLITE_OK);
  }
  assert_runs(db, "SELECT sum(x) FROM t", NULL, "kernels");
  assert_rows(db, "PRAGMA journal_size_limit", "-1");
}

static void what_sqlite_may_skip_is_not_counted_as_work(void **state) {
  sqlite3 *db = open_routed(state, LARGE, "auto");
  sql_run(db,
          "CREATE INDEX few ON t(x) WHERE day < '1970-01-02'; CREATE INDEX t_k ON t(k); ANALYZE");
  static const char *const quick[] = {
      "SELECT max(ts) FROM t WHERE ts < 190000", "SELECT min(id) FROM t WHERE id > 5",
      "SELECT sum(x) FROM t WHERE day < '1970-01-02'", "SELECT DISTINCT k FROM t",
      "SELECT coalesce(1, (SELECT sum(ts + x) FROM t))"};
  for (size_t i = 0; i < COUNT_OF(quick); i++)
    assert_same_answers(answer_of(db, routed(db, quick[i]), NULL), answer_of(db, quick[i], NULL));
  assert_int_equal(kernel_runs(db), 0);
}

static void no_other_database_is_opened_or_locked(void **state) {
  sqlite3 *db = open_routed(state, SMALL, "always"), *other = sql_open_stock(sql_file("routed.db"));
  assert_runs(db, "SELECT sum(x) FROM t", NULL, "kernels");
  assert_rows(db, "SELECT name FROM pragma_database_list", "'main'");
  sql_run(db, "CREATE TEMP TABLE z AS SELECT 1 AS a; ATTACH '' AS more; CREATE TABLE more.y AS "
              "SELECT 2 AS a");
  sql_run(other, "BEGIN EXCLUSIVE");
  assert_rows(db, routed(db, "SELECT sum(a) FROM z"), "1");
  assert_rows(db, routed(db, "SELECT sum(a) FROM y"), "2");
}

static void a_database_that_comes_before_a_source_is_not_locked(void **state) {
  sqlite3 *db = open_routed(state, SMALL, "always"), *other = sql_open_stock(sql_file("near.db"));
  sql_run(db,
          sql_format("ATTACH %Q AS near; CREATE TABLE near.z(a); ATTACH '' AS far;"
                     "CREATE TABLE far.y AS SELECT 2 AS a; CREATE VIEW far.v AS SELECT a FROM y",
                     sql_file("near.db")));
  sql_run(other, "BEGIN EXCLUSIVE");
  assert_runs(db, "SELECT sum(x * a) FROM t, y", NULL, "kernels");
  assert_runs(db, "SELECT sum(x * a) FROM t, v", NULL, "kernels");
}

static void the_modules_may_be_dropped_under_a_run(void **state) {
  sqlite3 *db = open_routed(state, SMALL, "always");
  const char *sql = "SELECT id FROM t ORDER BY id DESC LIMIT 2";
  sqlite3_stmt *statement = sql_prepare(db, routed(db, sql));
  assert_int_equal(sqlite3_step(statement), SQLITE_ROW);
  sqlite3_drop_modules(db, NULL);
  assert_string_equal(sql_rest(statement), "299");
  assert_string_equal(routed(db, sql), sql);
}

static void a_forged_ticket_runs_nothing_but_a_select(void **state) {
  sqlite3 *db = open_routed(state, SMALL, "always");
  const char *replacement = routed(db, "SELECT sum(x) FROM t");
  int head = (int)(strstr(replacement, "wSELECT") - replacement);
  static const char *const forged[] = {"wDELETE FROM t')", "wPRAGMA query_only = ON')",
                                       "wWITH c AS (SELECT 1) DELETE FROM t')", "w')", "')"};
  for (size_t i = 0; i < COUNT_OF(forged); i++)
    assert_refused(db, sql_format("%.*s%s", head, replacement, forged[i]),
                   "not a statement from gpu_route");
  assert_int_equal(sql_integer(db, "SELECT count(*) FROM t"), SMALL);
  assert_int_equal(sql_integer(db, "PRAGMA query_only"), 0);
  assert_refused(db, sql_format("CREATE VIEW v AS %s; SELECT * FROM v", replacement), "unsafe use");
}

static void many_statements_take_bounded_memory_and_expire_none(void **state) {
  sqlite3 *db = open_routed(state, SMALL, "always");
  sqlite3_stmt *half_read =
      sql_prepare(db, routed(db, "SELECT id FROM t ORDER BY id DESC LIMIT 3"));
  const char *early = routed(db, "SELECT max(x) FROM t");
  assert_int_equal(sqlite3_step(half_read), SQLITE_ROW);
  int64_t settled = 0;
  for (int i = 0; i < 3000; i++) {
    assert_int_equal(
        sql_integer(db, routed(db, sql_format("SELECT count(*) + %d FROM t", 1000 + i))),
        SMALL + 1000 + i);
    settled = i == 1000 ? sqlite3_memory_used() : settled;
  }
  assert_in_range(sqlite3_memory_used(), 0, settled + 20000);
  assert_string_equal(sql_rest(half_read), "299; 298");
  assert_same_answers(answer_of(db, early, NULL), answer_of(db, "SELECT max(x) FROM t", NULL));
}

int main(int count, char **arguments) {
  const struct CMUnitTest tests[] = {
      SQL_ON_BOTH_BACKENDS(heavy_statements_on_large_tables_run_in_the_kernels),
      SQL_ON_CPU(the_rest_stay_and_say_why),
      SQL_ON_CPU(a_compound_keeps_the_collation_that_sqlites_plan_gives_it),
      SQL_ON_CPU(what_its_plan_does_not_prove_slow_is_routed_by_experience),
      SQL_ON_CPU(a_statement_that_comes_back_earns_its_load),
      SQL_ON_BOTH_BACKENDS(names_types_and_parameters_are_the_originals),
      SQL_ON_CPU(text_parameters_keep_their_encoding),
      SQL_ON_CPU(errors_are_sqlites_own),
      SQL_ON_BOTH_BACKENDS(transactions_are_the_connections_own),
      SQL_ON_CPU(a_lock_or_a_read_only_file_is_met_as_sqlite_meets_it),
      SQL_ON_CPU(a_replacement_follows_the_schema_or_expires),
      SQL_ON_BOTH_BACKENDS(the_applications_functions_and_collations_are_used),
      SQL_ON_CPU(the_authorizer_has_its_way),
      SQL_ON_CPU(what_is_hidden_during_gpu_route_stays_hidden),
      SQL_ON_CPU(a_replacement_shows_nothing_that_was_hidden_when_it_was_prepared),
      SQL_ON_CPU(a_routed_table_of_with_expires_under_a_rule_of_its_own),
      SQL_ON_CPU(an_authorizer_that_allows_only_reads_is_named_as_the_reason),
      SQL_ON_CPU(a_progress_handler_stops_a_run_for_good),
      SQL_ON_CPU(a_supported_part_is_routed),
      SQL_ON_CPU(a_part_stays_if_what_is_around_it_reaches_inside),
      SQL_ON_CPU(a_part_expires_with_its_schema_and_leaves_a_compounds_order_alone),
      SQL_ON_CPU(a_part_that_comes_late_expires_before_the_first_row),
      SQL_ON_CPU(replacements_are_made_after_sqlite3_deserialize),
      SQL_ON_CPU(what_sqlite_may_skip_is_not_counted_as_work),
      SQL_ON_CPU(no_other_database_is_opened_or_locked),
      SQL_ON_CPU(a_database_that_comes_before_a_source_is_not_locked),
      SQL_ON_CPU(the_modules_may_be_dropped_under_a_run),
      SQL_ON_CPU(a_forged_ticket_runs_nothing_but_a_select),
      SQL_ON_CPU(many_statements_take_bounded_memory_and_expire_none)};
  sqlite3_config(SQLITE_CONFIG_URI, 1);
  cmocka_set_test_filter(count > 1 ? arguments[1] : NULL);
  return cmocka_run_group_tests(tests, NULL, NULL);
}
