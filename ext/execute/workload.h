/* Sizes up a query, for the choice of a backend. */
#ifndef GPUSORT_EXECUTE_WORKLOAD_H
#define GPUSORT_EXECUTE_WORKLOAD_H

#include "ext/execute/relation/execution.h"

/* Until its keys are loaded, a GROUP BY counts as a sort. */
enum effort workload_effort(const struct execution *execution);

/* Whether the kernels read a table's column. One that is only shown can stay on the host. */
static inline bool workload_reads(const struct execution *execution, int table, int column) {
  return execution->usage.of_table[table][column] & (USED_BY_NODE | USED_IN_OUTPUT);
}

/* Once the tables' columns are loaded. */
struct workload workload_measure(const struct execution *execution);

#endif
