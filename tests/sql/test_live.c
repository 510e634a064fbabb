/* Several threads compare gpusort with stock SQLite while another process writes.
 *
 * GPUSORT_SEED chooses the writer's work, and GPUSORT_ROUNDS how long the test goes on. */
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "tests/support/sql.h"
#include "tests/support/writer.h"

enum { READERS = 4, TRANSACTIONS = 40 };

static const char *const selects[] = {
    "SELECT kind, count(*), total(x), max(name), sum(extra) FROM t GROUP BY kind",
    "SELECT id, x, name FROM t ORDER BY name DESC, id LIMIT 40",
    "SELECT id, substr(body, -800) FROM t WHERE body NOT NULL",
    "SELECT lower(kind), count(*), min(x), max(x) FROM t WHERE name LIKE '%7%' GROUP BY 1",
    "SELECT count(DISTINCT kind COLLATE NOCASE), min(id), max(id), min(name), max(x) FROM t",
    "SELECT kind, count(*), total(x), min(name), sum(length(body)) FROM w GROUP BY kind",
    "SELECT name, id, x FROM w WHERE x < 20 ORDER BY 1, 2",
    "SELECT count(*), total(t.x + w.x) FROM t JOIN w USING (name)"};

/* It is stored, and used outside any transaction, where there is nothing to compare it with. */
static const char create_balance[] =
    "CREATE VIRTUAL TABLE balance USING gpusort(SELECT commits, (SELECT total(x) FROM t) + (SELECT "
    "total(x) FROM w) - x FROM totals)";

struct reader {
  pthread_t thread;
  sqlite3 *db;
  sqlite3_stmt *balance;
  struct writer writer;
  uint64_t seed;
  int incremental, whole;
  char failure[400];
};

static bool run(struct reader *reader, const char *sql) {
  if (sqlite3_exec(reader->db, sql, NULL, NULL, NULL) != SQLITE_OK)
    snprintf(reader->failure, sizeof reader->failure, "%s, in: %s", sqlite3_errmsg(reader->db),
             sql);
  return !*reader->failure;
}

static int64_t integer_of(const struct reader *reader, const char *sql) {
  sqlite3_stmt *statement;
  sqlite3_prepare_v2(reader->db, sql, -1, &statement, NULL);
  int64_t integer = sqlite3_step(statement) == SQLITE_ROW ? sqlite3_column_int64(statement, 0) : -1;
  sqlite3_finalize(statement);
  return integer;
}

static void count_reading(struct reader *reader) {
  int64_t kind = integer_of(reader, "SELECT CASE WHEN read = 'all' THEN 2 ELSE read_reason != 'the "
                                    "cache is up to date' END FROM gpu_stats ORDER BY id DESC");
  reader->incremental += kind == 1;
  reader->whole += kind == 2;
}

static void let_writer_step(struct reader *reader) {
  if (!writer_allow_step(reader->writer))
    snprintf(reader->failure, sizeof reader->failure, "the writer has gone");
  usleep((useconds_t)random_below(&reader->seed, 4000));
}

static void compare(struct reader *reader) {
  let_writer_step(reader);
  size_t which = random_below(&reader->seed, COUNT_OF(selects));
  char sql[40];
  snprintf(sql, sizeof sql, "SELECT * FROM gpu_v%zu", which);
  struct answer ours = answer_of(reader->db, sql, NULL),
                stock = answer_of(reader->db, selects[which], NULL);
  if (ours.code != SQLITE_OK || stock.code != SQLITE_OK || answer_difference(&ours, &stock) >= 0) {
    sql_show_difference(&ours, &stock);
    snprintf(reader->failure, sizeof reader->failure, "the answers differ, in: %s", selects[which]);
  }
  count_reading(reader);
  answer_free(&ours);
  answer_free(&stock);
}

static void check_balance(struct reader *reader) {
  let_writer_step(reader);
  int64_t commits = integer_of(reader, "SELECT commits FROM totals");
  if (sqlite3_step(reader->balance) != SQLITE_ROW)
    snprintf(reader->failure, sizeof reader->failure, "%s, in the balance",
             sqlite3_errmsg(reader->db));
  else if (sqlite3_column_int64(reader->balance, 0) < commits ||
           sqlite3_column_double(reader->balance, 1) != 0)
    snprintf(reader->failure, sizeof reader->failure, "the balance is stale or torn");
  sqlite3_reset(reader->balance);
  count_reading(reader);
}

static void *keep_reading(void *pointer) {
  struct reader *reader = pointer;
  for (int turn = 0; turn < TRANSACTIONS && !*reader->failure; turn++) {
    uint64_t style = random_below(&reader->seed, 10);
    if (!run(reader, style == 0 ? "BEGIN; SELECT count(*) FROM other" : "BEGIN"))
      break;
    compare(reader);
    for (int again = 0; style == 1 && again < 4 && !*reader->failure; again++) {
      usleep(15000); /* the snapshot grows old */
      compare(reader);
    }
    if (run(reader, "COMMIT") && style > 6)
      check_balance(reader);
  }
  return NULL;
}

static struct reader open_reader(void **state, const char *path, struct writer writer,
                                 uint64_t seed) {
  sqlite3 *db = sql_open_stock(path);
  sqlite3_busy_timeout(db, 60000);
  sql_load(state, db);
  for (size_t i = 0; i < COUNT_OF(selects); i++)
    sql_run(db,
            sql_format("CREATE VIRTUAL TABLE temp.gpu_v%d USING gpusort(%s)", (int)i, selects[i]));
  return (struct reader){.db = db,
                         .balance = sql_prepare(db, "SELECT * FROM balance"),
                         .writer = writer,
                         .seed = seed};
}

static int setting(const char *name, int usual) {
  const char *text = getenv(name);
  return text ? (int)strtol(text, NULL, 10) : usual;
}

static void answers_are_stocks_whatever_the_writer_does(void **state) {
  const char *path = sql_file("live.db");
  uint64_t seed = (uint64_t)setting("GPUSORT_SEED", 1);
  sqlite3 *keeper = sql_db(state);
  writer_create(path);
  sqlite3 *creator = sql_open(state, path);
  sql_run(creator, create_balance);
  sql_close(creator);
  /* Detached, it keeps the columns from round to round without keeping the file open. */
  sql_run(keeper, sql_format("ATTACH %Q AS far; CREATE VIRTUAL TABLE temp.g USING gpusort(far.t); "
                             "SELECT sum(x) FROM g; DETACH far",
                             path));
  int incremental = 0, whole = 0;
  for (int round = 0; round < setting("GPUSORT_ROUNDS", 10); round++) {
    writer_rearrange(path, round);
    struct writer writer = writer_start(path, random_next(&seed));
    struct reader readers[READERS];
    for (int i = 0; i < READERS; i++)
      readers[i] = open_reader(state, path, writer, random_next(&seed));
    for (int i = 0; i < READERS; i++)
      assert_int_equal(pthread_create(&readers[i].thread, NULL, keep_reading, &readers[i]), 0);
    for (int i = 0; i < READERS; i++)
      pthread_join(readers[i].thread, NULL);
    writer_stop(writer);
    for (int i = 0; i < READERS; i++) {
      assert_string_equal(readers[i].failure, "");
      incremental += readers[i].incremental;
      whole += readers[i].whole;
      sql_close(readers[i].db);
    }
  }
  print_message("%d refreshes were incremental, and %d read all\n", incremental, whole);
  assert_true(incremental > whole);
}

int main(int count, char **arguments) {
  const struct CMUnitTest tests[] = {
      SQL_ON_BOTH_BACKENDS(answers_are_stocks_whatever_the_writer_does)};
  cmocka_set_test_filter(count > 1 ? arguments[1] : NULL);
  return cmocka_run_group_tests(tests, NULL, NULL);
}
