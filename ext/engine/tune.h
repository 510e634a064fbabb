/* Measures the kernels' policies and crossovers on this machine. */
#ifndef GPUSORT_ENGINE_TUNE_H
#define GPUSORT_ENGINE_TUNE_H

#include "ext/engine/engine.h"

/* Applies the best that it finds on the engine's GPU, which is open. On failure, or an interrupt,
 * the settings stay as they were. */
bool engine_tune(struct engine *engine, struct control *control);

#endif
