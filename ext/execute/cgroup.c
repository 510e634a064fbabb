#include "ext/execute/cgroup.h"

#include <ctype.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The rest of the first line of folder/name that starts with `prefix`, without its newline. It lies
 * in `line`. NULL if there is none. */
static char *find_line(const char *folder, const char *name, const char *prefix,
                       char line[PATH_MAX]) {
  FILE *file =
      snprintf(line, PATH_MAX, "%s/%s", folder, name) < PATH_MAX ? fopen(line, "re") : NULL;
  if (!file)
    return NULL;
  bool found = false;
  while (!found && fgets(line, PATH_MAX, file))
    found = strncmp(line, prefix, strlen(prefix)) == 0;
  fclose(file);
  if (!found)
    return NULL;
  line[strcspn(line, "\n")] = '\0';
  return line + strlen(prefix);
}

/* memory.max holds "BYTES", and cpu.max "QUOTA PERIOD". The first word is "max" for no limit. */
static void apply_limits(const char *folder, struct allowance *allowance, char line[PATH_MAX]) {
  char *text = find_line(folder, "memory.max", "", line);
  int64_t bytes = text && isdigit((unsigned char)*text) ? strtoll(text, NULL, 10) : INT64_MAX;
  if (bytes < allowance->memory_bytes)
    allowance->memory_bytes = bytes;

  text = find_line(folder, "cpu.max", "", line);
  int64_t quota = text ? strtoll(text, &text, 10) : 0;
  int64_t period = quota > 0 ? strtoll(text, NULL, 10) : 0;
  if (period > 0 && (quota - 1) / period < allowance->processors)
    allowance->processors = (int)((quota - 1) / period + 1);
}

/* A container may have its own cgroup mounted at the top, and yet be told the host's path to it.
 * The folders of that path are then missing, and the walk finds the limits when it reaches the top.
 */
void cgroup_restrict(const char *root, struct allowance *allowance) {
  char line[PATH_MAX], folder[PATH_MAX];
  const char *path = find_line(root, "proc/self/cgroup", "0::/", line);
  /* A process outside its cgroup namespace, at "/../x", can see none of its ancestors. */
  if (!path || strcmp(path, "..") == 0 || strncmp(path, "../", 3) == 0)
    return;
  if (snprintf(folder, sizeof folder, "%s/sys/fs/cgroup%s%s", root, *path ? "/" : "", path) >=
      PATH_MAX)
    return;
  char *below_top = folder + strlen(root) + strlen("/sys/fs/cgroup");
  apply_limits(folder, allowance, line);
  for (char *slash; (slash = strrchr(below_top, '/'));) {
    *slash = '\0';
    apply_limits(folder, allowance, line);
  }
}
