/* Takes a SELECT's result as Arrow columns, and prints the trades above a price, dearest first.
 *
 *   cc columns.c $(pkg-config --cflags --libs gpusort) -o columns */
#include <gpusort.h>
#include <stdio.h>

static const char script[] =
    "CREATE TABLE trades(symbol TEXT NOT NULL, price REAL NOT NULL);"
    "INSERT INTO trades VALUES ('ash', 12.5), ('birch', 40.25), ('cedar', 7), ('elm', 19);";

static const char query[] = "SELECT symbol, price FROM trades WHERE price > ? ORDER BY price DESC";

/* A program would more often hand the stream to an Arrow library, which reads its schema. */
static void print_trades(struct ArrowArrayStream *stream) {
  struct ArrowArray batch;
  while (stream->get_next(stream, &batch) == 0 && batch.release) {
    const int64_t *offsets = batch.children[0]->buffers[1];
    const char *symbols = batch.children[0]->buffers[2];
    const double *prices = batch.children[1]->buffers[1];
    for (int64_t row = 0; row < batch.length; row++)
      printf("%.*s %g\n", (int)(offsets[row + 1] - offsets[row]), symbols + offsets[row],
             prices[row]);
    batch.release(&batch);
  }
  stream->release(stream);
}

int main(void) {
  sqlite3_auto_extension((void (*)(void))sqlite3_gpusort_init);

  sqlite3 *db;
  sqlite3_stmt *statement = NULL;
  gpusort_result *result = NULL;
  if (sqlite3_open(":memory:", &db) != SQLITE_OK ||
      sqlite3_exec(db, script, NULL, NULL, NULL) != SQLITE_OK ||
      sqlite3_prepare_v2(db, query, -1, &statement, NULL) != SQLITE_OK ||
      sqlite3_bind_int(statement, 1, 10) != SQLITE_OK ||
      gpusort_query(statement, &result) != SQLITE_OK)
    fprintf(stderr, "%s\n", sqlite3_errmsg(db));
  sqlite3_finalize(statement);
  sqlite3_close(db);

  /* The result does not need its connection. */
  struct ArrowArrayStream stream;
  int code = result ? gpusort_result_stream(result, &stream) : SQLITE_ERROR;
  if (code == SQLITE_OK)
    print_trades(&stream);
  gpusort_result_free(result);
  return code != SQLITE_OK;
}
