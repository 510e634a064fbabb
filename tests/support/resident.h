/* How much memory a process has. */
#ifndef GPUSORT_TESTS_RESIDENT_H
#define GPUSORT_TESTS_RESIDENT_H

#include <stdint.h>
#include <sys/types.h>

#define MIB (INT64_C(1) << 20)

/* A figure of /proc/PID/FILE in bytes, such as "RssAnon:" of "status". 0 if there is none. */
int64_t resident_figure(pid_t process, const char *file, const char *name);

/* What it has written, apart from files. */
static inline int64_t resident_bytes(pid_t process) {
  return resident_figure(process, "status", "RssAnon:");
}

/* A sanitizer has an allocator of its own, and much memory beside the program's. */
void resident_skip_under_sanitizer(void);

#endif
