/* Sets the limits of an engine's backends. Each is the least of its setting and of the
 * *capacity*: the memory that is available, together with what gpusort has there already. On the
 * host, SQLite's hard heap limit bounds that too.
 *
 * With a setting at its default, the process takes half of the capacity, and so leaves as much
 * as it takes. Several processes thus settle on equal shares. A value that the user sets may take
 * all.
 *
 * Finding what is available takes time, so a query does that only once it expects much memory, or
 * if the cache has grown enough since the last look. */
#ifndef GPUSORT_ENGINE_MEMORY_LIMIT_H
#define GPUSORT_ENGINE_MEMORY_LIMIT_H

#include "ext/engine/engine.h"

/* After a change of a setting or of the GPU's backend. It evicts nothing. */
void memory_limit_apply(struct engine *engine);

/* Begins a query, mostly with no regard yet to what the host has available. */
void memory_limit_begin(struct engine *engine, struct control *control);

/* Looks at what the borrowed GPU has available now, and evicts what is then over the limit. */
void memory_limit_review_gpu(struct engine *engine);

/* Whether `ulimit` leaves enough address space for the kernels to run beside SQLite, which must be
 * able to run the statement after them. It evicts what is over the share of that space. */
bool memory_limit_leaves_addresses(struct engine *engine);

/* Before a query: the most that it could have on the host. It evicts nothing. */
size_t memory_limit_foresee(struct engine *engine, size_t expected_bytes);

#endif
