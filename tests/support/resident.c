#include "tests/support/resident.h"

#include <dlfcn.h>
#include <stdio.h>

#include "tests/support/test.h"

int64_t resident_figure(pid_t process, const char *file, const char *name) {
  char text[200];
  snprintf(text, sizeof text, "/proc/%d/%s", (int)process, file);
  FILE *lines = fopen(text, "r");
  int64_t kibibytes = 0;
  while (lines && fgets(text, sizeof text, lines))
    if (strncmp(text, name, strlen(name)) == 0)
      kibibytes = strtoll(text + strlen(name), NULL, 10);
  if (lines)
    fclose(lines);
  return kibibytes * 1024;
}

void resident_skip_under_sanitizer(void) {
  if (dlsym(RTLD_DEFAULT, "__sanitizer_get_heap_size"))
    skip();
}
