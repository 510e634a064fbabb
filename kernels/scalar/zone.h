/* The process's time zone, as a table that the kernels can search. */
#ifndef GPUSORT_SCALAR_ZONE_H
#define GPUSORT_SCALAR_ZONE_H

#include "kernels/common/job.h"
#include "kernels/scalar/scalar.h"

/* Makes the zone, which may be zeroed, reach from first_day to last_day as well. Its spans are the
 * job's. */
bool zone_extend(struct job *job, struct zone *zone, int first_day, int last_day);

#endif
