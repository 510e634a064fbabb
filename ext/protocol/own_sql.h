/* The statements that gpusort prepares on the application's connection begin with this. It shows in
 * a trace, and the launcher hides statements by it. */
#ifndef GPUSORT_PROTOCOL_OWN_SQL_H
#define GPUSORT_PROTOCOL_OWN_SQL_H

#include <stdbool.h>
#include <string.h>

#define OWN_SQL "/* gpusort */ "

/* The text may be NULL. */
static inline bool is_own_sql(const char *sql) {
  return sql && strncmp(sql, OWN_SQL, strlen(OWN_SQL)) == 0;
}

/* And its virtual tables are declared with this. */
#define OWN_TABLE "CREATE TABLE gpusort("

/* Those that call gpu_query, or hand it parameters, begin with this. */
#define FETCHING_SQL OWN_SQL "SELECT 1 "

#endif
