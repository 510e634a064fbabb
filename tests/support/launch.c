#include "tests/support/launch.h"

#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static int folder_length(const char *library) {
  const char *slash = strrchr(library, '/');
  return slash ? (int)(slash + 1 - library) : 0;
}

const char *build_file(const char *name) {
  return sql_format("%.*s%s", folder_length(sql_library()), sql_library(), name);
}

const char *launch(const char *arguments) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  skip();
#endif
  char output[4000];
  FILE *pipe =
      popen(sql_format("unset LD_PRELOAD GPUSORT_SETTINGS GPUSORT_BACKEND; exec %s %s 2>&1",
                       build_file("bin/gpusort"), arguments),
            "r");
  assert_non_null(pipe);
  output[fread(output, 1, sizeof output - 1, pipe)] = '\0';
  int status = pclose(pipe);
  return sql_format("%s%s %d", output, WIFEXITED(status) ? "status" : "signal",
                    WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
}

void relaunch_self(char **arguments) {
  char command[4096];
  if (getenv("GPUSORT_ALLOW_CONTROL"))
    return;
  snprintf(command, sizeof command, "%.*sbin/gpusort", folder_length(sql_library()), sql_library());
  setenv("ASAN_OPTIONS", "verify_asan_link_order=0", 0);
  execl(command, command, "--allow-control", "--set", "route=always", arguments[0], arguments[1],
        (char *)NULL);
  perror(command);
  exit(EXIT_FAILURE);
}
