#include "tests/support/workload.h"

#include <stdio.h>

int sqlite3_gpusort_init(sqlite3 *db, char **message, const sqlite3_api_routines *api);

const struct workload_query workload_queries[] = {
    {.pattern = "SELECT * FROM @t WHERE x > 10 ORDER BY x DESC LIMIT 5"},
    {.pattern = "SELECT k, @sum(x), @max(s) FROM @t WHERE s > 'a' AND k IN (1, 3, 6) GROUP BY k"},
    {.select = "SELECT id, x - lag(x) OVER (PARTITION BY k ORDER BY s, id) AS d FROM t",
     .pattern = "SELECT * FROM @v ORDER BY d, id LIMIT 7"},
    {.pattern = "SELECT rowid, s, n FROM @t ORDER BY s COLLATE NOCASE, n DESC, k, x, s, n, id"},
    {.pattern = "SELECT id, x, n FROM @t ORDER BY k, n, s DESC, x"},
    {.pattern = "SELECT * FROM @t WHERE id = 7"},
    {.pattern = "SELECT a.id, sum(b.id) FROM t a CROSS JOIN @t b ON b.k = a.k AND b.x >= a.x WHERE "
                "a.id < 6 GROUP BY 1"},
    {.pattern = "SELECT @sum(n), @avg(x), @min(s), @count(n) FROM t"},
    {.pattern = "SELECT @max(s) OVER w, @sum(x) OVER w FROM t WHERE id < 9 WINDOW w AS (ORDER BY "
                "id ROWS 2 PRECEDING)"},
    {.pattern = "SELECT gpu_median(id) FROM t", .stock = "SELECT avg(id) FROM t"},
    {.pattern = "SELECT gpu_median(id) FROM gpu_t", .stock = "SELECT avg(id) FROM t"},
    {.select =
         "SELECT substr(s, 1, 2) AS p, count(DISTINCT n) AS c, sum(n + 1) AS z, min(s COLLATE "
         "NOCASE) AS m, "
         "round(avg(x), 1) AS r FROM t WHERE s LIKE '%1%' OR k IN (2, 5) GROUP BY 1 HAVING c > 0",
     .pattern = "SELECT * FROM @v"},
    {.select = "SELECT id, rank() OVER w AS r, sum(x) OVER w AS z, lead(s, 2, 'none') OVER w AS l, "
               "max(x) OVER (PARTITION BY k) AS m "
               "FROM t WINDOW w AS (PARTITION BY k ORDER BY n)",
     .pattern = "SELECT id, r, z, m FROM @v WHERE r < 40 ORDER BY id"},
    {.select = "SELECT DISTINCT k, CASE WHEN x > 50 THEN 'high' ELSE 'low' END AS c FROM t LIMIT "
               "'9' OFFSET 1",
     .pattern = "SELECT * FROM @v"},
    {.select =
         "SELECT a.id, b.s, c.x FROM t a JOIN t b ON b.id = a.n AND b.s <> a.s "
         "LEFT JOIN (SELECT * FROM t WHERE id < 9) c ON c.k = a.k AND c.x > b.x WHERE a.id % 5 = 0",
     .pattern = "SELECT * FROM @v ORDER BY 1, 2, 3"},
    {.select = "WITH few AS (SELECT * FROM t WHERE id < 6) "
               "SELECT id, (SELECT max(s) FROM few f WHERE f.x >= t.x) AS m FROM t "
               "WHERE n NOT IN (SELECT k FROM few) AND x > (SELECT avg(x) FROM few) "
               "AND EXISTS (SELECT 1 FROM few f WHERE upper(f.s) < upper(t.s) OR f.k = t.k)",
     .pattern = "SELECT * FROM @v ORDER BY 1"},
    {.select = "SELECT s FROM t UNION SELECT upper(s) FROM t EXCEPT VALUES ('a1'), ('B2')",
     .pattern = "SELECT * FROM @v ORDER BY 1"},
    {.select = "SELECT count(*), max(s) FROM t WHERE k > :k AND s < :s || '5'",
     .pattern = "SELECT * FROM gpu_v(2, 'b')",
     .stock = "SELECT count(*), max(s) FROM t WHERE k > 2 AND s < 'b5'"},
    {.select =
         "SELECT replace(s, 'a', x / 3) AS p, date(id * 99999, 'unixepoch', 'localtime') AS d, "
         "hex(s) || k AS h, "
         "group_concat(DISTINCT n) AS c, id, max(x) FROM t WHERE trim(s) != 'b1' GROUP BY 1, 2, 3",
     .pattern = "SELECT * FROM @v LIMIT 20"},
    {.select =
         "SELECT id, sum(x) OVER w, min(s) OVER w, nth_value(n, 2) OVER w, group_concat(s) OVER w, "
         "ntile(3) OVER w FROM t WINDOW w AS (ORDER BY x RANGE BETWEEN 9 PRECEDING AND 2 FOLLOWING "
         "EXCLUDE TIES)",
     .pattern = "SELECT * FROM @v ORDER BY id LIMIT 20"},
    {.select = "SELECT k, lower(max(s)) AS m FROM t GROUP BY k",
     .pattern = "SELECT k FROM @v WHERE m IN (SELECT s FROM t UNION SELECT s FROM @t) ORDER BY k"},
    {0}};

const struct workload_query workload_refreshed = {
    .select = "SELECT upper(s), sum(x), max(id), min(s COLLATE NOCASE), count(n) FROM t WHERE s || "
              "k NOT LIKE '%9' GROUP BY 1 HAVING max(s) > ''",
    .pattern = "SELECT * FROM @v"};

const char workload_commit[] =
    "INSERT INTO t SELECT max(id) + 1, 1, NULL, 2, 'B' || max(id) FROM t;"
    "DELETE FROM t WHERE id = (SELECT min(id) FROM t); UPDATE t SET x = x + 1 WHERE id % 1000 = "
    "999";

const char *workload_create(int rows) {
  const char *path = sql_file(sql_format("workload%d.db", rows));
  sqlite3 *db = sql_open_stock(path);
  sql_run(db,
          sql_format("CREATE TABLE t(id INTEGER PRIMARY KEY, k INTEGER, x REAL, n INTEGER, s TEXT);"
                     "WITH RECURSIVE c(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM c WHERE i < %d) "
                     "INSERT INTO t SELECT i, i %% 7, (i * 7919 %% 1009) / 4.0, "
                     "CASE i %% 9 WHEN 0 THEN 'NA' WHEN 1 THEN NULL ELSE i %% 11 END, "
                     "char(97 + i %% 3) || (i * 31 %% 40) FROM c",
                     rows));
  sql_close(db);
  return path;
}

struct answer workload_expected(const char *path, const struct workload_query *query) {
  sqlite3 *db = sql_open_stock(path);
  if (query->select && !query->stock)
    sql_run(db, sql_format("CREATE TEMP VIEW v AS %s", query->select));
  struct answer answer =
      answer_of(db, query->stock ? query->stock : sql_for_stock(query->pattern), NULL);
  assert_int_equal(answer.code, SQLITE_OK);
  assert_true(answer.row_count > 0);
  sql_close(db);
  return answer;
}

static const sqlite3_api_routines *routines;

static int capture_routines(sqlite3 *db, char **message, const sqlite3_api_routines *api) {
  (void)db;
  (void)message;
  routines = api;
  return SQLITE_OK;
}

int workload_register(sqlite3 *db) {
  if (!routines) {
    sqlite3 *scratch;
    sqlite3_auto_extension((void (*)(void))capture_routines);
    sqlite3_open(":memory:", &scratch);
    sqlite3_close(scratch);
    sqlite3_reset_auto_extension();
  }
  char *message = NULL;
  int code = sqlite3_gpusort_init(db, &message, routines);
  sqlite3_free(message);
  return code;
}

int workload_prepare(sqlite3 *db, const struct workload_query *query) {
  char create[1000];
  snprintf(create, sizeof create,
           "CREATE VIRTUAL TABLE IF NOT EXISTS temp.gpu_t USING gpusort(t);"
           "CREATE VIRTUAL TABLE IF NOT EXISTS temp.gpu_v USING gpusort(%s)",
           query->select ? query->select : "t");
  return sqlite3_exec(db, create, NULL, NULL, NULL);
}

void workload_assert_right(const struct workload_query *query, const struct answer *ours,
                           const struct answer *expected) {
  if (ours->code == SQLITE_OK && answer_difference(ours, expected) < 0)
    return;
  sql_show_difference(ours, expected);
  fail_msg("in: %s", query->pattern);
}
