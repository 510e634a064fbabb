/* A connection's routes, of which it keeps the most recently used. */
#ifndef GPUSORT_ROUTE_ROUTER_H
#define GPUSORT_ROUTE_ROUTER_H

#include "ext/route/route.h"

int router_register(struct connection *connection);

/* The route for this text, retained. NULL if out of memory. */
struct route *router_find(struct connection *connection, const char *sql, size_t length,
                          bool is_part);

/* The same for a statement whose result is wanted as columns, which has other costs. */
struct route *router_find_for_columns(struct connection *connection, const char *sql,
                                      size_t length);

/* The same, but NULL if there is none yet. */
struct route *router_peek(struct connection *connection, const char *sql, size_t length,
                          enum use use);

bool router_has_routes(const struct connection *connection);

/* Each lasts only until the statements that use it are finalized. */
void router_forget_routes(const struct connection *connection);

struct known_sizes *router_sizes(const struct connection *connection);

/* SQLite refuses to close a connection that has statements, but disconnects its virtual tables
 * first. So a route may keep statements only while there is one whose disconnection drops them. */
bool router_may_keep_statements(struct connection *connection, struct status *status);
bool router_is_anchored(const struct connection *connection);

#endif
