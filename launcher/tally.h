/* The time that statements have taken, for --report.
 *
 * It is in a file that the command and all its processes map, so it outlasts one that is killed.
 * Its size is fixed: a statement that finds no room takes the place of one that has taken less
 * time. */
#ifndef GPUSORT_LAUNCHER_TALLY_H
#define GPUSORT_LAUNCHER_TALLY_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum { TALLY_ENTRIES = 4096 };

struct tally_entry {
  uint64_t hash, kernel_runs, sqlite_runs;
  double ms, longest_ms;
  char sql[320], reason[256]; /* why the longest of the runs in SQLite was there */
};

struct tally {
  pthread_mutex_t lock;
  uint64_t connections, kernel_runs, sqlite_runs;
  double ms;
  char failure[256]; /* why gpusort could not be loaded, if it could not */
  struct tally_entry entries[TALLY_ENTRIES];
};

/* With `create`, it fills the empty file first. NULL on failure, with errno set. */
struct tally *tally_map(const char *path, bool create);

/* `failure` is NULL if gpusort was loaded. */
void tally_add_connection(struct tally *tally, const char *failure);

/* `reason` is NULL for a run in the kernels. */
void tally_add_run(struct tally *tally, const char *sql, double ms, const char *reason);

/* Once the processes have ended. */
void tally_print(struct tally *tally, FILE *out);

#endif
