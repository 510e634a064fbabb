/* Sizes up a query, for the choice of a backend. */
#ifndef GPUSORT_EXECUTE_WORKLOAD_H
#define GPUSORT_EXECUTE_WORKLOAD_H

#include "ext/execute/relation/execution.h"

/* Until its keys are loaded, a GROUP BY counts as a sort. */
enum effort workload_effort(const struct execution *execution);

/* Once the tables' columns are loaded. */
struct workload workload_measure(const struct execution *execution);

#endif
