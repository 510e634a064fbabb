/* Notices when a statement runs code of the application's that may have effects, so that the router
 * does not start it again.
 *
 * Each function that is not deterministic is registered through a stub, which counts its calls. A
 * virtual table's methods cannot be stood in for safely, so the router is told when one connects.
 */
#ifndef GPUSORT_LAUNCHER_EFFECTS_H
#define GPUSORT_LAUNCHER_EFFECTS_H

#include <stdint.h>

/* For router_api's count_effects. */
uint64_t effects_count(void);

#endif
