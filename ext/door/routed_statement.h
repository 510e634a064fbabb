/* The router's side of router_api.h. */
#ifndef GPUSORT_DOOR_ROUTED_STATEMENT_H
#define GPUSORT_DOOR_ROUTED_STATEMENT_H

#include "ext/protocol/router_api.h"
#include "ext/route/route.h"

void router_api_open(struct router_api *api, struct connection *connection);

/* Binding a status as this kind of pointer makes `SELECT gpu_route(?)` fail as the status says. */
#define FAILURE_POINTER "gpusort failure"

#endif
