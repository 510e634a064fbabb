/* Another process that does to a database all that a writer can, chosen by a seed.
 *
 * The table t has a rowid and the table w has none. Every commit leaves their sums of x, and a
 * count of commits, in the table `totals`. */
#ifndef GPUSORT_TESTS_WRITER_H
#define GPUSORT_TESTS_WRITER_H

#include <stdbool.h>
#include <sys/types.h>

#include "tests/support/test.h"

/* No connection to the file may be open across any of these calls, since each forks. */

void writer_create(const char *path);

/* What needs the file to itself: another journal mode and vacuum mode, or a copy in its place. */
void writer_rearrange(const char *path, int round);

struct writer {
  pid_t process;
  int tickets;
};

/* It is now and then killed in the middle of a commit, and begins again. */
struct writer writer_start(const char *path, uint64_t seed);

/* Lets it take one more step, without waiting for that. So it keeps pace with readers on any
 * machine.
 */
bool writer_allow_step(struct writer writer);

/* Fails the case if the writer met an error other than a lock. Connections may be open. */
void writer_stop(struct writer writer);

#endif
