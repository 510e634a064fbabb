/* A program whose own names are ones that gpusort uses inside, as another extension's would be. */
#include <gpusort.h>
#include <stdio.h>

const sqlite3_api_routines *sqlite3_api;
int connection_open, status_fail;

int main(void) {
  sqlite3_auto_extension((void (*)(void))sqlite3_gpusort_init);
  sqlite3 *db;
  sqlite3_stmt *sum = NULL;
  sqlite3_open(":memory:", &db);
  sqlite3_prepare_v2(db, "SELECT gpu_sum(column1) FROM (VALUES (1), (2))", -1, &sum, NULL);
  if (sqlite3_step(sum) == SQLITE_ROW && !sqlite3_api)
    printf("sum %d, direct call: %s\n", sqlite3_column_int(sum, 0),
           sqlite3_errstr(sqlite3_gpusort_init(db, NULL, NULL)));
  sqlite3_finalize(sum);
  return sqlite3_close(db);
}
