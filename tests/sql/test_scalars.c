/* Each function that the kernels have, against the host's own, on generated values.
 *
 * GPUSORT_SEED and GPUSORT_ROWS choose other values, and more of them. */
#include <time.h>

#include "tests/support/random_table.h"

#define SERIES                                                                                     \
  "WITH RECURSIVE series(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM series WHERE i < %d) "

static int setting(const char *name, int usual) {
  const char *text = getenv(name);
  return text ? (int)strtol(text, NULL, 10) : usual;
}

/* The table t, with these columns made by these expressions. Materializing keeps each draw. */
static sqlite3 *open_with(void **state, const char *columns, const char *values) {
  static uint64_t seed;
  seed = (uint64_t)setting("GPUSORT_SEED", 1);
  sqlite3 *db = sql_db(state);
  random_functions_register(db, &seed);
  sql_run(db, sql_format("CREATE TABLE t(%s);" SERIES "INSERT INTO t SELECT %s FROM series",
                         columns, setting("GPUSORT_ROWS", 6000), values));
  return db;
}

/* The columns come too, so that a difference shows its arguments. An error in one row would leave
 * all the others uncompared, so there must be none. */
static void assert_all_like_stock(sqlite3 *db, const char *const *expressions, size_t count) {
  for (size_t i = 0; i < count; i++) {
    assert_select_like_stock(db, sql_format("SELECT *, %s FROM t", expressions[i]));
    sql_run(db, sql_format("SELECT %s FROM t", expressions[i]));
  }
}

#define ASSERT_ALL_LIKE_STOCK(db, ...)                                                             \
  assert_all_like_stock(db, (const char *[]){__VA_ARGS__},                                         \
                        sizeof((const char *[]){__VA_ARGS__}) / sizeof(char *))

static bool last_query_asked_the_host(sqlite3 *db) {
  return strstr(sql_text(db, "SELECT plan FROM gpu_stats ORDER BY id DESC LIMIT 1"), "host SQL");
}

/* Agreement would prove nothing if the host had computed every row. */
static void assert_all_in_kernels(sqlite3 *db, const char *const *expressions, size_t count) {
  for (size_t i = 0; i < count; i++) {
    assert_select_like_stock(db, sql_format("SELECT %s FROM t", expressions[i]));
    if (last_query_asked_the_host(db))
      fail_msg("the host computed %s", expressions[i]);
  }
}

#define ASSERT_ALL_IN_KERNELS(db, ...)                                                             \
  assert_all_in_kernels(db, (const char *[]){__VA_ARGS__},                                         \
                        sizeof((const char *[]){__VA_ARGS__}) / sizeof(char *))

/* Letters of one to four bytes, a NUL, and bytes that are not UTF-8. */
#define PIECE                                                                                      \
  "pick('', '', 'a', 'a', 'b', 'A', 'B', 'ab', ' ', '_', '%', '1', '-', ']', 'é', 'É', '中', "  \
  "'😀', "                                                                                       \
  "'abcdefghijk', pick('x', char(0), CAST(pick(x'80', x'c3', x'e4b8', x'c080', x'ff', x'eda080', " \
  "x'c3a9a9', x'efbfbd', x'c280') AS TEXT)))"
#define SHORT_TEXT PIECE "||" PIECE
#define LONG_TEXT SHORT_TEXT "||" SHORT_TEXT "||" SHORT_TEXT
#define OR_ANYTHING(text)                                                                          \
  "iif(draw(12), " text ", pick(NULL, draw(2000) - 99, draw(999) / 8.0, 0.1 * draw(9), "           \
  "CAST(" SHORT_TEXT " AS BLOB)))"
#define POSITION                                                                                   \
  "iif(draw(12), draw(25) - 12, pick(NULL, '2', 'x', 2.7, 1 << 31, -(1 << 40), x'32', "            \
  "-9223372036854775808))"

static void text_functions_match(void **state) {
  sqlite3 *db = open_with(state, "a, b, c, n, m",
                          OR_ANYTHING(LONG_TEXT) ", " OR_ANYTHING(SHORT_TEXT) ", " OR_ANYTHING(
                              PIECE) ", " POSITION ", " POSITION);
  ASSERT_ALL_LIKE_STOCK(db, "length(a)", "lower(a)", "upper(a)", "substr(a, n)", "substr(a, n, m)",
                        "substring(b, 2, 1)", "instr(a, b)", "instr(a, c)", "trim(a)", "trim(a, b)",
                        "ltrim(a, c)", "rtrim(a, b)", "replace(a, c, b)", "replace(a, 'a', '')",
                        "a || b", "n || c || m", "typeof(a)", "typeof(c || n)", "CAST(a AS TEXT)",
                        "CAST(a AS BLOB)", "substr(a, instr(a, c) + 1, length(b))",
                        "upper(printf('%s-', b)) || quote(n)");
  if (sqlite3_libversion_number() >= 3043000)
    ASSERT_ALL_LIKE_STOCK(db, "octet_length(a)");
}

/* Every string of up to five bytes from each class that UTF-8 has, well formed or not. */
static void malformed_text_is_counted_as_the_host_counts_it(void **state) {
  sqlite3 *db = sql_db(state);
  sql_run(db, "CREATE TABLE byte AS SELECT CAST(column1 AS TEXT) AS b FROM "
              "(VALUES (x'61'), (x'00'), (x'80'), (x'bf'), (x'c3'), (x'e4'), (x'f0'), (x'ff'));"
              "CREATE TABLE t AS WITH RECURSIVE strings(a, n) AS (SELECT '', 0 UNION ALL "
              "SELECT a || b, n + 1 FROM strings, byte WHERE n < 5) SELECT a FROM strings");
  ASSERT_ALL_LIKE_STOCK(db, "length(a)", "length('eight of them' || a)", "substr(a, 1, 1)",
                        "substr(a, 2)", "substr(a, 2, 2)", "substr(a, -2)", "substr(a, 4, -2)",
                        "instr(a, 'a')", "ltrim(a, substr(a, 1, 2))", "trim(a || 'a', a)",
                        "a LIKE '___'", "a LIKE '%_a'", "a GLOB '?*[^a]?'");
}

static void operators_take_text_that_is_built(void **state) {
  sqlite3 *db = open_with(state, "a, b, c TEXT COLLATE NOCASE, n INTEGER",
                          OR_ANYTHING(SHORT_TEXT) ", " OR_ANYTHING(
                              SHORT_TEXT) ", " PIECE ", pick(NULL, draw(12), 'NA')");
  ASSERT_ALL_LIKE_STOCK(
      db, "lower(a) = b", "upper(a) < b COLLATE NOCASE", "a || ' ' >= b COLLATE RTRIM",
      "c = trim(a)", "n = substr(a, 1, 1)", "lower(a) IS NULL", "trim(a) IS b",
      "lower(a) IN ('a', 'ab', 1, NULL)", "trim(a) NOT IN (b, c, 'a')", "nullif(lower(a), b)",
      "nullif(c, a)", "coalesce(a, c, 'none')", "CASE WHEN a THEN b WHEN n THEN c ELSE 'x' END",
      "CASE lower(a) WHEN 'a' THEN n WHEN c THEN a END", "min(a, b)", "max(a, b, n)", "min(c, a)",
      "max(c, 'a', 'A')", "min(upper(a) COLLATE NOCASE, a)", "max(n, 3), min(n, 3.0)",
      "min(a, b, c, n, 1, 2, 3, 4, 'a')", "NOT trim(a)", "trim(a) AND lower(b)",
      "lower(a) BETWEEN c AND b", "a < b", "a & n", "~a");
}

#define PATTERN_PIECE                                                                              \
  "pick(" PIECE ", " PIECE                                                                         \
  ", '%', '%', '_', '*', '*', '?', '!', '[', '[^', '[a-b]', '[]a]', '[a-]', '[é-中]')"

static void patterns_match(void **state) {
  sqlite3 *db =
      open_with(state, "a, b, p, e",
                OR_ANYTHING(LONG_TEXT) ", " OR_ANYTHING(SHORT_TEXT) ", " OR_ANYTHING(
                    PATTERN_PIECE "||" PATTERN_PIECE
                                  "||" PATTERN_PIECE) ", pick('!', '!', 'a', '%', '_', 'é', NULL)");
  ASSERT_ALL_LIKE_STOCK(db, "a LIKE p", "b LIKE p", "a LIKE '%' || p || '%'", "b LIKE p ESCAPE e",
                        "a LIKE '%' || p ESCAPE '!'", "a NOT LIKE '%ab%é%'", "a LIKE b || '%'",
                        "a GLOB p", "b GLOB p", "a GLOB '*' || p || '*'", "b GLOB '[' || a || ']*'",
                        "a GLOB '*[^a-z]?'");
  assert_select_like_stock(db, "SELECT b LIKE p ESCAPE 'two' FROM t");
  sqlite3_limit(db, SQLITE_LIMIT_LIKE_PATTERN_LENGTH, 3);
  assert_select_like_stock(db, "SELECT a LIKE '%ab%' FROM t");
  ASSERT_ALL_LIKE_STOCK(db, "a LIKE '%a%'");
}

#define DIGITS(most) "substr(printf('%019d', abs(draw(0) / 2)), -1 - draw(" #most "))"
// clang-format off
#define NUMERAL \
  "pick('', '', '', '-', '+', ' ')" \
  " || pick('', '0', " DIGITS(3) ", " DIGITS(8) ", " DIGITS(19) ")" \
  " || pick('', '.', '.' || " DIGITS(3) ", '.' || " DIGITS(9) ", '.' || " DIGITS(17) ")" \
  " || iif(draw(5), '', pick('e', 'E-', 'e+', 'e-') || pick('', draw(5), draw(30), draw(400)))" \
  " || iif(draw(8), '', pick(' ', 'x', ' kg', '.5', char(0), char(9), ' ' || char(0)))"
// clang-format on
#define NUMBER                                                                                     \
  "pick(draw(200) - 100, draw(0), draw(100000) / 1000.0 - 50, draw(2000) / 16.0 - 60, "            \
  "draw(1000000000000) / pow(10, draw(18)), draw(0) / 7.0 * pow(10, draw(40) - 30), "              \
  "(draw(2000) * 10 + 5) / pow(10, 1 + draw(6)), pow(10, draw(24) - 7), "                          \
  "pick(0.0, -0.0, 9e999, -9e999, 0.49999999999999994, 4503599627370497.0, -9223372036854775808, " \
  "NULL, 'NA', '', x'31'))"

static void numbers_and_their_text_match(void **state) {
  sqlite3 *db =
      open_with(state, "s, x, n, i INTEGER",
                NUMERAL ", " NUMBER
                        ", iif(draw(20), draw(8), pick(NULL, -1, 14, 40, '2', 1 << 40)), draw(9)");
  ASSERT_ALL_LIKE_STOCK(db, "CAST(s AS REAL)", "CAST(s AS INTEGER)", "CAST(s AS NUMERIC)",
                        "trim(s) + 0", "trim(s) * 1.5", "s % 7", "s >> 2", "s | 1", "abs(s)",
                        "i < s", "i < lower(s)", "CAST(x AS TEXT)", "length(x)", "x || ''",
                        "CAST(x AS NUMERIC)", "round(x)", "round(x, n)", "round(x, 2)",
                        "round(s, 1)", "floor(x)", "ceil(x)", "trunc(x)", "ceiling(s)", "sqrt(x)",
                        "sqrt(s)", "sign(x)", "sign(s)", "typeof(x)", "min(x, 1), max(x, 0.0, i)",
                        "min(i, n), max(i * 0.5, 2.0)");
  assert_select_like_stock(db, "SELECT s, sum(s), total(lower(s)) FROM t GROUP BY rowid");
}

#define TWO(most) "printf('%02d', draw(" #most "))"
#define DAY                                                                                        \
  "printf('%04d-%02d-%02d', iif(draw(9), 1960 + draw(90), pick(draw(10001), 1000, 9999)), "        \
  "iif(draw(50), 1 + draw(12), draw(14)), iif(draw(3), 1 + draw(28), 28 + draw(5)))"
// clang-format off
#define CLOCK \
  TWO(25) " || ':' || " TWO(61) \
  " || iif(draw(5), ':' || " TWO(61) " || pick('', '', '.' || " DIGITS(3) ", '.' || " DIGITS(11) \
  ", pick('.', '.9995', '.9999', '.0005')), '')" \
  " || iif(draw(3), '', pick('Z', 'z', ' ', '+00:00', ' -' || " TWO(16) " || ':30', '+02:00 '" \
  ", '+0200', 'x'))"
// clang-format on
#define TIME_VALUE                                                                                 \
  "pick(" DAY ", " DAY " || pick(' ', 'T', '  ', '') || " CLOCK ", " DAY " || ' ' || " CLOCK       \
  ", " CLOCK                                                                                       \
  ", 2440000 + draw(30000000000) / 1e6, draw(5400000), pick(NULL, '', 'NA', ' 2020-01-01', "       \
  "'2020-1-1', '2459000.5', 'é', CAST('2020-01-01' AS BLOB), '2020-01-01' || char(0)))"
#define UNIX_TIME                                                                                  \
  "pick(draw(2200000000), draw(2200000000000) / 1000.0, draw(2200000000000000) / 1e6, "            \
  "draw(500000000000) - 230000000000, '' || draw(2000000000), draw(9), NULL, 'NA')"
#define MODIFIER                                                                                   \
  "pick(pick('+', '-', '') || pick(draw(40), draw(4000), draw(4000) / 16.0, draw(9999) / 1000.0) " \
  "|| pick(' ', ' ', '  ', '') || pick('day', 'days', 'hours', 'MINUTES', 'seconds', 'months', "   \
  "'month', 'years', 'weeks'), pick('+', '-') || draw(30) || ' months', 'weekday ' || draw(8), "   \
  "'start of ' || pick('day', 'month', 'YEAR', 'week'), pick('+', '-', '') || " CLOCK ", "         \
  "pick('subsec', 'auto', 'julianday', 'unixepoch', 'floor', 'ceiling', '+0001-02-03', '', NULL, " \
  "3))"

static void dates_match(void **state) {
  sqlite3 *db =
      open_with(state, "d, u, m, k, f",
                TIME_VALUE ", " UNIX_TIME ", " MODIFIER ", " MODIFIER
                           ", iif(draw(30), 'a%' || substr('defFGgHIjJklmMpPRsSTuUVwWY%q', 1 + "
                           "draw(29), 1), pick('', NULL, 7))");
  ASSERT_ALL_LIKE_STOCK(db, "date(d)", "time(d)", "datetime(d)", "julianday(d)", "unixepoch(d)",
                        "strftime(f, d)", "strftime('%Y-%m-%dT%H:%M:%f %j %w %W %s', d)",
                        "julianday(d, m)", "strftime('%Y-%m-%d %H:%M:%f', d, m)",
                        "datetime(d, m, k)", "julianday(d, m, k)", "unixepoch(d, k)",
                        "time(d, 'subsec')", "strftime(f, d, m)", "datetime(u, 'unixepoch')",
                        "julianday(u, 'unixepoch', m)", "strftime('%s %f', u, 'auto')",
                        "date(u, m)", "date(d, 'start of month', '+1 month', '-1 day')",
                        "datetime(strftime('%s', d) / 600 * 600, 'unixepoch')");
}

static void an_amount_past_64_bits_is_no_modifier(void **state) {
  sqlite3 *db = sql_db(state);
  sql_run(db, "CREATE TABLE t(n); INSERT INTO t VALUES ('+18446744073709551616'), "
              "('-18446744073709551616'), ('18446744073709551617'), ('-0'), ('-00'), ('-0.0')");
  ASSERT_ALL_LIKE_STOCK(db, "date('2024-01-31', n || ' days')", "date(2460000, n || ' months')");
}

#define ATOM                                                                                       \
  "iif(draw(60), pick(draw(2000) - 9, draw(9999) / 8.0, '1e' || draw(9), 'true', 'false', "        \
  "'null', "                                                                                       \
  "'\"é' || draw(9) || '\"', '\"\"', '\"a\\n\\u00e9\"', '[]', '{ }', '-0', "                      \
  "'12345678901234567890'), "                                                                      \
  "pick('01', '1.', '.5', 'TRUE', 'nul', '\"\\x\"', '\"' || char(9) || '\"', '', '1e', '[1,]'))"
#define LABEL                                                                                      \
  "pick('\"a\"', '\"b\"', ' \"a\" ', '\"ab\"', '\"b\"', iif(draw(9), '\"c_1\"', '\"\\u0061\"'))"
#define CONTAINER(member)                                                                          \
  "iif(draw(3), '{' || " LABEL " || ':' || " member " || ', ' || " LABEL " || ': ' || " member     \
  " || '}', '[' || " member " || ' ,' || " member " || ']')"

/* One malformed document fails a whole query, so those are asked for one at a time. */
static void values_come_out_of_json(void **state) {
  sqlite3 *db = open_with(state, "d, p, k",
                          "iif(draw(20), " CONTAINER("pick(" ATOM ", " CONTAINER(
                              ATOM) ")") ", pick(NULL, 7, " ATOM ")) || "
                                         "iif(draw(50), pick('', ' '), pick(',', ']', char(0))), "
                                         "'$' || pick('', '.a', '.b', '[0]', '[1]', "
                                         "'.c_1', '[2]', '.\"a\"') || pick('', '.a', '.b', '[1]', "
                                         "'[#-1]'), pick('a', 'b', 'c_1', 0, 1, '0', NULL)");
  sql_run(db, "CREATE TABLE malformed AS SELECT d FROM t WHERE NOT json_valid(d) LIMIT 150;"
              "DELETE FROM t WHERE NOT json_valid(d)");
  ASSERT_ALL_LIKE_STOCK(db, "json_extract(d, p)", "d ->> p", "d ->> 'b'", "d ->> 1",
                        "d -> '$.a' ->> '$'", "d ->> k");
  assert_select_like_stock(db, "SELECT d ->> -1 FROM t");
  assert_select_like_stock(db, "SELECT json_extract(d, '$.a.') FROM t");
  assert_select_like_stock(db, "SELECT json_extract(d, 'a') FROM t");
  for (int row = 1; row <= 150; row++)
    assert_select_like_stock(
        db, sql_format("SELECT d, d ->> '$.a' FROM malformed WHERE rowid = %d", row));
}

static void set_zone(const char *zone) {
  if (zone)
    setenv("TZ", zone, 1);
  else
    unsetenv("TZ");
  tzset();
}

/* Half of the moments lie within two days of a change of the clocks in one of the zones. */
static void local_time_matches(void **state) {
  static const char *const zones[] = {"UTC0", "EST5EDT,M3.2.0,M11.1.0",
                                      "CET-1CEST,M3.5.0,M10.5.0/3",
                                      "<+1030>-10:30<+11>-11,M10.1.0,M4.1.0", "Pacific/Apia"};
  sqlite3 *db = open_with(
      state, "u, d, m",
      "pick(draw(2300000000) - 50000000, pick(1710054000, 1730613600, 1711846800, 1729990800, "
      "1712415600, 1325239200) + pick(draw(345600) - 172800, draw(3) - 1, (draw(9) - 4) * 1800)) + "
      "pick(0, 0, draw(1000) / 1000.0), " TIME_VALUE
      ", pick('localtime', 'utc', 'subsec', '+1 day')");
  for (size_t i = 0; i < COUNT_OF(zones); i++) {
    set_zone(zones[i]);
    ASSERT_ALL_LIKE_STOCK(db, "strftime('%Y-%m-%d %H:%M:%f', u, 'unixepoch', 'localtime')",
                          "julianday(u, 'unixepoch', 'localtime')",
                          "julianday(u, 'unixepoch', 'utc')",
                          "datetime(datetime(u, 'unixepoch'), 'utc')", "datetime(d, 'localtime')",
                          "julianday(d, 'utc')", "datetime(d, m, 'localtime')",
                          "datetime(u, 'unixepoch', 'localtime', m)",
                          "unixepoch(u, 'unixepoch', 'localtime', 'start of day', 'utc')");
  }
  set_zone(NULL);
}

static void ordinary_values_never_reach_the_host(void **state) {
  sqlite3 *db = open_with(
      state, "s, n, x, price TEXT, u, d, micro",
      "pick('Größe ', 'Price of ', ' Цена/', NULL) || draw(100000), draw(1000) - 9, draw(99999) / "
      "100.0, "
      "iif(draw(9), printf('%.2f', draw(99999) / 100.0), 'NA'), 1700000000 + draw(40000000), "
      "iif(draw(9), datetime(1700000000 + draw(40000000), 'unixepoch'), ''), "
      "'2024-02-29T10:20:30.' || (100 + draw(800)) || '123+02:00'");
  set_zone("EST5EDT,M3.2.0,M11.1.0");
  ASSERT_ALL_IN_KERNELS(
      db, "s LIKE '%of 1_%'", "s LIKE 'größe!%' ESCAPE '!'", "s GLOB '*[0-4]'", "length(s)",
      "substr(s, -3)", "instr(s, '/')", "lower(s), upper(s)",
      "trim(s), ltrim(s, 'P'), rtrim(s, '0')", "replace(s, 'e', 'ee')", "s || n || x",
      "CAST(price AS REAL), CAST(price AS INTEGER)", "CAST(price AS NUMERIC)", "CAST(n AS TEXT)",
      "price * 2", "round(x), round(x + 0.001, 1)", "min(n, x), max(s, price)", "price & 3",
      "floor(x), ceil(x), sqrt(n), sign(n), typeof(s)",
      "date(d), time(d), datetime(d, '+90 minutes')", "strftime('%Y-%W %H', u, 'unixepoch')",
      "julianday(micro), unixepoch(micro)", "date(2460000.5 + n)",
      "date(d, 'weekday 1', n || ' days')", "date(d, '-' || abs(n % 3) || ' days')",
      "date(u, 'unixepoch', 'localtime', 'start of month')",
      "datetime('2024-01-15', (n % 9) || ' hours', 'utc')",
      "julianday(lead(d) OVER (ORDER BY rowid)) - julianday(d)", "coalesce(s, 'row ' || n)",
      "('{\"a\": [1, ' || x || ']}') ->> '$.a[1]'");
  set_zone(NULL);
}

static void many_and_long_strings_are_built(void **state) {
  sqlite3 *db = sql_db(state);
  sql_run(db, sql_format("CREATE TABLE t(n); " SERIES "INSERT INTO t SELECT i FROM series;"
                         "CREATE TABLE long(s);" SERIES
                         "INSERT INTO long SELECT printf('%%.*c', i * i / 9, 'x') || i FROM series",
                         300000, 1000));
  assert_select_like_stock(
      db, "SELECT count(DISTINCT v), min(v), max(v) FROM (SELECT n || ' is a number that has been "
          "given a tail, to outgrow the first guess' AS v FROM t)");
  assert_false(last_query_asked_the_host(db));
  assert_select_like_stock(
      db, "SELECT nullif(n % 9, 0) || char(0) || substr(n * 7919 % 30011 || char(0), 1, n % 7) || "
          "iif(n % 2, char(0), '') AS v, count(*) FROM t GROUP BY v");
  assert_select_like_stock(db, "SELECT upper(s) || lower(s) FROM long WHERE rowid < 300");
  assert_select_like_stock(db, "SELECT replace(upper(s), 'X', 'xyz') FROM long");
  sqlite3_limit(db, SQLITE_LIMIT_LENGTH, 150000);
  assert_select_like_stock(db, "SELECT length(s || s) FROM long");
}

static void a_long_integer_that_ends_in_a_nul_compares_as_in_stock(void **state) {
  sqlite3 *db = sql_db(state);
  sql_run(db,
          "CREATE TABLE t(i INT, s TEXT); INSERT INTO t SELECT column1, '-66050319876054189' || "
          "char(0) FROM (VALUES (-66050319876054189), (-66050319876054190), (-66050319876054192))");
  ASSERT_ALL_LIKE_STOCK(db, "i < lower(s)", "i = lower(s)", "i > lower(s)");
}

int main(int count, char **arguments) {
  const struct CMUnitTest tests[] = {
      SQL_ON_BOTH_BACKENDS(a_long_integer_that_ends_in_a_nul_compares_as_in_stock),
      SQL_ON_BOTH_BACKENDS(text_functions_match),
      SQL_ON_BOTH_BACKENDS(malformed_text_is_counted_as_the_host_counts_it),
      SQL_ON_BOTH_BACKENDS(operators_take_text_that_is_built),
      SQL_ON_BOTH_BACKENDS(patterns_match),
      SQL_ON_BOTH_BACKENDS(numbers_and_their_text_match),
      SQL_ON_BOTH_BACKENDS(dates_match),
      SQL_ON_BOTH_BACKENDS(an_amount_past_64_bits_is_no_modifier),
      SQL_ON_BOTH_BACKENDS(values_come_out_of_json),
      SQL_ON_BOTH_BACKENDS(local_time_matches),
      SQL_ON_BOTH_BACKENDS(ordinary_values_never_reach_the_host),
      SQL_ON_BOTH_BACKENDS(many_and_long_strings_are_built)};
  cmocka_set_test_filter(count > 1 ? arguments[1] : NULL);
  return cmocka_run_group_tests(tests, NULL, NULL);
}
