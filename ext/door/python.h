/* The router's side of gpusort.connect. python.c explains it. */
#ifndef GPUSORT_DOOR_PYTHON_H
#define GPUSORT_DOOR_PYTHON_H

#include "ext/vtab/connection.h"

/* Serves the errand that this thread has posted, if any. It fails only as status_is_final says. */
void python_serve_errand(struct connection *connection, struct status *status);

/* Whether the replacement that this thread is beginning is the package's, which will start the
 * original itself if the kernels do not run. It is true once. */
bool python_starts_original(const struct connection *connection);

/* Whether the replacement that this thread is running has been accepted. */
void python_note_run(const struct connection *connection, bool accepted);

#endif
