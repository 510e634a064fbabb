#include "kernels/common/resources.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "kernels/common/control.h"

/* Of a path or a line. PATH_MAX would take much of a small stack. */
enum { TEXT_BYTES = 1024 };

/* The reserve is this share of a limit, up to so many bytes. */
enum { RESERVE_SHARE = 8, LARGEST_RESERVE = 512 << 20 };

/* A thread takes 72 MiB of address space for its stack and its arena of malloc. Threads get at most
 * a quarter of what there is. */
enum { ADDRESSES_FOR_A_THREAD = 4 * (72 << 20) };

/* Where a version of cgroups keeps its figures. */
struct hierarchy {
  const char *controller; /* also its folder; "" for version 2 */
  const char *limits[2], *usage, *cached_files[2];
  const char *quota, *period;
  int period_column;
};

static const struct hierarchy hierarchies[] = {
    {"",
     {"memory.max", "memory.high"},
     "memory.current",
     {"active_file ", "inactive_file "},
     "cpu.max",
     "cpu.max",
     1},
    {"memory",
     {"memory.limit_in_bytes"},
     "memory.usage_in_bytes",
     .cached_files = {"total_active_file ", "total_inactive_file "}},
    {"cpu", .quota = "cpu.cfs_quota_us", .period = "cpu.cfs_period_us"}};

static FILE *open_in(const char *folder, const char *name) {
  char path[TEXT_BYTES];
  return name && snprintf(path, sizeof path, "%s/%s", folder, name) < TEXT_BYTES ? fopen(path, "re")
                                                                                 : NULL;
}

/* A number on the first line of folder/name that starts with `key`; column 0 follows the key. -1 if
 * there is none, as where a limit is "max". The name may be NULL. */
static int64_t read_number(const char *folder, const char *name, const char *key, int column) {
  FILE *file = open_in(folder, name);
  if (!file)
    return -1;
  char line[256];
  bool found = false;
  while (!found && fgets(line, sizeof line, file))
    found = strncmp(line, key, strlen(key)) == 0;
  fclose(file);
  int64_t number = -1;
  char *next = line + strlen(key);
  for (int i = 0; found && i <= column; i++) {
    next += strspn(next, " ");
    number = isdigit((unsigned char)*next) ? strtoll(next, &next, 10) : -1;
  }
  return number;
}

/* A line of /proc/self/cgroup is as "4:cpu,cpuacct:/a/b". Returns its "a/b" if it is for this
 * controller, and otherwise NULL. A process outside its cgroup namespace, at "/../x", can see none
 * of its ancestors. */
static const char *path_for(const char *line, const char *controller) {
  const char *name = strchr(line, ':'), *end = name ? strstr(name + 1, ":/") : NULL;
  if (!end || strcmp(end, ":/..") == 0 || strncmp(end, ":/../", 5) == 0)
    return NULL;
  while (name < end) {
    size_t length = strcspn(++name, ",:");
    if (length == strlen(controller) && strncmp(name, controller, length) == 0)
      return end + 2;
    name += length;
  }
  return NULL;
}

typedef void cgroup_visitor(const char *folder, const struct hierarchy *hierarchy, void *context);

/* A container may have its own cgroup mounted at the top, and yet be told the host's path to it.
 * The folders of that path are then missing, and the walk finds the limits when it reaches the top.
 */
static void visit_ancestors(const char *root, const struct hierarchy *hierarchy, const char *path,
                            cgroup_visitor *visit, void *context) {
  char folder[TEXT_BYTES];
  int length = snprintf(folder, sizeof folder, "%s/sys/fs/cgroup/%s%s%s", root,
                        hierarchy->controller, *path ? "/" : "", path);
  if (length >= TEXT_BYTES)
    return;
  char *below_top = folder + length - strlen(path) - (*path != 0);
  visit(folder, hierarchy, context);
  for (char *slash; (slash = strrchr(below_top, '/'));) {
    *slash = '\0';
    visit(folder, hierarchy, context);
  }
}

static void visit_cgroups(const char *root, cgroup_visitor *visit, void *context) {
  FILE *file = open_in(root, "proc/self/cgroup");
  if (!file)
    return;
  for (char line[TEXT_BYTES]; fgets(line, sizeof line, file);) {
    line[strcspn(line, "\n")] = '\0';
    for (size_t i = 0; i < LENGTH_OF(hierarchies); i++) {
      const char *path = path_for(line, hierarchies[i].controller);
      if (path)
        visit_ancestors(root, &hierarchies[i], path, visit, context);
    }
  }
  fclose(file);
}

static int64_t memory_limit(const char *folder, const struct hierarchy *hierarchy) {
  int64_t least = INT64_MAX;
  for (size_t i = 0; i < LENGTH_OF(hierarchy->limits); i++) {
    int64_t limit = read_number(folder, hierarchy->limits[i], "", 0);
    least = limit >= 0 ? MINIMUM(least, limit) : least;
  }
  return least;
}

static void apply_limits(const char *folder, const struct hierarchy *hierarchy, void *context) {
  struct resources *resources = context;
  int64_t bytes = memory_limit(folder, hierarchy);
  resources->memory_bytes = MINIMUM(resources->memory_bytes, bytes);
  int64_t quota = read_number(folder, hierarchy->quota, "", 0);
  int64_t period =
      quota > 0 ? read_number(folder, hierarchy->period, "", hierarchy->period_column) : 0;
  if (period > 0 && (quota - 1) / period < resources->processors)
    resources->processors = (int)((quota - 1) / period + 1);
}

void resources_restrict(const char *root, struct resources *resources) {
  visit_cgroups(root, apply_limits, resources);
}

struct spare {
  int64_t bytes, machine_bytes;
};

static void lower_spare(struct spare *spare, int64_t limit, int64_t available) {
  available -= MINIMUM(limit / RESERVE_SHARE, LARGEST_RESERVE);
  spare->bytes = MINIMUM(spare->bytes, MAXIMUM(available, 0));
}

static void apply_usage(const char *folder, const struct hierarchy *hierarchy, void *context) {
  struct spare *spare = context;
  int64_t limit = memory_limit(folder, hierarchy);
  if (limit >= spare->machine_bytes)
    return;
  int64_t used = read_number(folder, hierarchy->usage, "", 0);
  for (size_t i = 0; i < LENGTH_OF(hierarchy->cached_files); i++) {
    int64_t cached = read_number(folder, "memory.stat", hierarchy->cached_files[i], 0);
    used -= MAXIMUM(cached, 0);
  }
  lower_spare(spare, limit, limit - MAXIMUM(used, 0));
}

static int64_t machine_bytes(void) {
  return (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
}

int64_t resources_spare_bytes(const char *root) {
  int64_t total = machine_bytes(),
          kibibytes = read_number(root, "proc/meminfo", "MemAvailable:", 0);
  struct spare spare = {INT64_MAX, total};
  lower_spare(&spare, total, kibibytes >= 0 ? kibibytes * 1024 : total);
  visit_cgroups(root, apply_usage, &spare);
  return spare.bytes;
}

/* `column` is where /proc/self/statm has the pages that count against it. */
static int64_t left_of(int resource, int column) {
  struct rlimit limit;
  if (getrlimit(resource, &limit) != 0 || limit.rlim_cur >= INT64_MAX)
    return INT64_MAX;
  int64_t used = read_number("/proc/self", "statm", "", column) * sysconf(_SC_PAGESIZE);
  return MAXIMUM((int64_t)limit.rlim_cur - MAXIMUM(used, 0), 0);
}

int64_t resources_address_space(void) {
  int64_t all = left_of(RLIMIT_AS, 0), data = left_of(RLIMIT_DATA, 5);
  return MINIMUM(all, data);
}

struct resources resources_without_cgroups(void) {
  int64_t helpers = left_of(RLIMIT_AS, 0) / ADDRESSES_FOR_A_THREAD;
  int processors = control_processors();
  return (struct resources){(int)MINIMUM(processors, helpers + 1), machine_bytes()};
}
