/* The router's side of the launcher's door. */
#ifndef GPUSORT_ROUTE_VISIT_H
#define GPUSORT_ROUTE_VISIT_H

#include "ext/door.h"
#include "ext/vtab/connection.h"

void door_open(struct door *door, struct connection *connection);

/* Binding a status as this kind of pointer makes `SELECT gpu_route(?)` fail as the status says. */
#define FAILURE_POINTER "gpusort failure"

#endif
