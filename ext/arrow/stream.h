/* A result through Arrow's C stream interface: one batch, which is a struct of its columns.
 *
 * Nothing is copied. A reader may move a child out of its parent, so each child holds a reference
 * of its own. */
#ifndef GPUSORT_ARROW_STREAM_H
#define GPUSORT_ARROW_STREAM_H

#include "ext/arrow/arrow_result.h"
#include "include/gpusort.h"

/* False if out of memory. */
bool arrow_stream_open(struct gpusort_result *result, struct ArrowArrayStream *stream);

#endif
