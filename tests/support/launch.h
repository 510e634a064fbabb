/* Runs the gpusort command of the build that is being tested. */
#ifndef GPUSORT_TESTS_LAUNCH_H
#define GPUSORT_TESTS_LAUNCH_H

#include "tests/support/sql.h"

/* A path in that build's folder. */
const char *build_file(const char *name);

/* What the command prints to both streams, and then how it ended, as "status 0" or "signal 15".
 * Other programs are not built with the sanitizers, and cannot load a library that is, so there it
 * skips the case. */
const char *launch(const char *arguments);

/* Starts this program again under the command, with every statement routed, unless it is there
 * already. */
void relaunch_self(char **arguments);

#endif
