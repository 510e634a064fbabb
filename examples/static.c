/* A program with gpusort linked in. It prints the three dearest of some trades, and their total.
 *
 *   cc static.c $(pkg-config --cflags --libs gpusort) -o static */
#include <gpusort.h>
#include <stdio.h>

static const char script[] =
    "CREATE TABLE trades(symbol TEXT, price REAL);"
    "INSERT INTO trades VALUES ('ash', 12.5), ('birch', 40.25), ('cedar', 7), ('elm', 19);"
    "CREATE VIRTUAL TABLE temp.fast USING gpusort(trades);"
    "SELECT symbol, price FROM fast ORDER BY price DESC LIMIT 3;"
    "SELECT 'total', gpu_sum(price) FROM fast;";

static int print_row(void *file, int count, char **values, char **names) {
  (void)names;
  for (int i = 0; i < count; i++)
    fprintf(file, "%s%c", values[i] ? values[i] : "NULL", i + 1 < count ? ' ' : '\n');
  return 0;
}

int main(void) {
  /* From here on, every connection that the program opens has gpusort. */
  sqlite3_auto_extension((void (*)(void))sqlite3_gpusort_init);

  sqlite3 *db;
  int code = sqlite3_open(":memory:", &db);
  if (code == SQLITE_OK)
    code = sqlite3_exec(db, script, print_row, stdout, NULL);
  if (code != SQLITE_OK)
    fprintf(stderr, "%s\n", sqlite3_errmsg(db));
  sqlite3_close(db);
  return code != SQLITE_OK;
}
