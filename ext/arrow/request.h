/* How a call from C or Python reaches gpusort's side of a connection.
 *
 * The caller posts a request for its own thread, and then runs the SQL function gpu_query, which
 * serves it. So no address passes through SQL in either direction, and when other SQL calls the
 * function it finds no request, and fails.
 *
 * Python's modules hide their statements, so they send the text, in three steps:
 *
 *   gpu_query()      prepares it, to learn its parameters, and writes `binding`
 *   `binding`        names the same parameters, and hands each to gpu_query(number, value)
 *   gpu_query()      runs it */
#ifndef GPUSORT_ARROW_REQUEST_H
#define GPUSORT_ARROW_REQUEST_H

#include "ext/vtab/connection.h"

struct arrow_request {
  struct arrow_request *outer; /* that this thread had posted before */
  sqlite3_stmt *statement;     /* from C; or NULL, and then: */
  const char *sql;
  char *binding;
  int value_count;
  sqlite3_value **values;

  bool reached, served;
  struct gpusort_result *result; /* for the caller to take */
};

int arrow_request_register(struct connection *connection);

/* Requests are withdrawn in the reverse order, on the same thread. That frees all but the result.
 */
void arrow_request_post(struct arrow_request *request);
void arrow_request_withdraw(struct arrow_request *request);

#endif
