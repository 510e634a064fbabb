/* The constants whose values differ between runs: parameters, subqueries that read nothing around
 * them, and expressions of those. Nothing that depends on one is cached. */
#ifndef GPUSORT_EXECUTE_VARIABLES_H
#define GPUSORT_EXECUTE_VARIABLES_H

#include "ext/execute/relation/execution.h"

/* Computes those that the query uses, before any node that reads one runs. */
bool variables_compute(struct execution *execution);

#endif
