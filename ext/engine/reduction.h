/* Reductions of values that SQLite has handed over one by one, on the chosen backend. */
#ifndef GPUSORT_ENGINE_REDUCTION_H
#define GPUSORT_ENGINE_REDUCTION_H

#include "ext/engine/report.h"

/* The vector is flat, on the host. Both add to the report. */

/* Adds numbers to the sum. */
bool reduction_accumulate(struct engine *engine, struct control *control,
                          const struct vector *values, uint32_t count, struct exact_sum *sum,
                          struct report *report);

/* The items at places first to first + wanted - 1 in ascending order. */
bool reduction_select(struct engine *engine, struct control *control, const struct vector *values,
                      uint32_t count, uint32_t first, uint32_t wanted, uint32_t *items,
                      struct report *report);

#endif
