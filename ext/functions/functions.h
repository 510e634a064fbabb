/* The SQL functions and status tables, which each register themselves on a connection. */
#ifndef GPUSORT_FUNCTIONS_FUNCTIONS_H
#define GPUSORT_FUNCTIONS_FUNCTIONS_H

#include "ext/vtab/connection.h"

int sums_register(struct connection *connection);
int extremes_register(struct connection *connection);
int percentiles_register(struct connection *connection);
int control_functions_register(struct connection *connection);
int routing_register(struct connection *connection);
int listings_register(struct connection *connection);

/* For a function that may have effects, whose statement the router must then not start again. */
static inline struct connection *connection_of(sqlite3_context *context) {
  struct connection *connection =
      ((const struct registered_function *)sqlite3_user_data(context))->connection;
  connection->control_calls++;
  return connection;
}

/* NULL on failure. `what` names what the function needs. */
const char *text_argument(sqlite3_context *context, sqlite3_value *value, const char *what,
                          struct status *status);

#endif
