/* The kernels' budget is spent by the process's processor time, of which a run takes more on a busy
 * machine or a shared card. A test of where a statement goes stops that clock. */
#ifndef GPUSORT_TESTS_PROCESSOR_CLOCK_H
#define GPUSORT_TESTS_PROCESSOR_CLOCK_H

#include <stdbool.h>

/* Call it only between two runs. */
void processor_clock_stop(bool stopped);

#endif
