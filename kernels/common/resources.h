/* How much of the machine this process may use. A container or a service manager sets limits
 * through cgroups, of version 1 or 2. The machine's own figures do not show those, and the kernel
 * throttles or kills a process that passes them.
 *
 * The least limit of the process's cgroup and its ancestors holds. A file that is missing or makes
 * no sense sets no limit. `root` is the folder that holds proc and sys: "" except in tests. */
#ifndef GPUSORT_COMMON_RESOURCES_H
#define GPUSORT_COMMON_RESOURCES_H

#include <stdint.h>

struct resources {
  int processors;
  int64_t memory_bytes;
};

/* The machine's figures, as far as the process's affinity and resource limits allow them. */
struct resources resources_without_cgroups(void);

/* Lowers it to the cgroups' limits. A share of a processor is rounded up. */
void resources_restrict(const char *root, struct resources *resources);

/* The bytes that the process could write now and still leave a reserve, in the machine and in each
 * cgroup. Cached files count as free, and swap does not. It takes about 0.1 ms. */
int64_t resources_spare_bytes(const char *root);

/* The bytes that RLIMIT_AS and RLIMIT_DATA let it still allocate, or INT64_MAX. */
int64_t resources_address_space(void);

#endif
