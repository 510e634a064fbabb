/* The limits that a container or a service manager puts on this process through cgroup v2. The
 * machine's own figures do not show them, and the kernel kills a process that passes memory.max. */
#ifndef GPUSORT_EXECUTE_CGROUP_H
#define GPUSORT_EXECUTE_CGROUP_H

#include <stdint.h>

struct allowance {
  int processors;
  int64_t memory_bytes;
};

/* Lowers the allowance to the least cpu.max, rounded up, and the least memory.max of the process's
 * cgroup and its ancestors. A file that is missing or makes no sense sets no limit. `root` is the
 * folder that holds proc and sys: "" except in tests. */
void cgroup_restrict(const char *root, struct allowance *allowance);

#endif
