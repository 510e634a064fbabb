/* Everything that a statement returned, kept exactly: values, storage classes and order.
 *
 * Nothing here calls cmocka, so threads and forked children may use it. */
#ifndef GPUSORT_TESTS_ANSWER_H
#define GPUSORT_TESTS_ANSWER_H

#include <sqlite3.h>
#include <stdbool.h>
#include <stddef.h>

/* SQLite 3.38, the oldest that gpusort supports, cannot answer RIGHT JOIN, FULL JOIN, IS DISTINCT
 * FROM, or HAVING without GROUP BY. */
static inline bool stock_has_syntax_of_3_39(void) {
  return sqlite3_libversion_number() >= 3039000;
}

struct answer {
  int code;    /* SQLITE_OK, or what stopped the statement */
  char *error; /* its message, or NULL */
  size_t row_count;
  struct answer_row *rows;
  char *bytes;
};

/* Runs one statement. `parameters` is NULL, or a list of SQL expressions to bind in turn. */
struct answer answer_of(sqlite3 *db, const char *sql, const char *parameters);

/* The rows that a prepared statement has yet to return. It is left reset. */
struct answer answer_rest(sqlite3_stmt *statement);

void answer_free(struct answer *answer);

/* Puts the rows in an order that depends on their contents alone. */
void answer_sort(struct answer *answer);

/* The first row that differs or that only one of them has; -1 if there is none. */
ptrdiff_t answer_difference(const struct answer *left, const struct answer *right);

/* Up to `count` rows as SQL literals, like "1, 2.0, 'a'; NULL, x'00', 9e999". For free(). */
char *answer_print(const struct answer *answer, size_t first, size_t count);

#endif
