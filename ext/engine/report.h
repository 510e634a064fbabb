/* What a query has done, for gpu_stats. */
#ifndef GPUSORT_ENGINE_REPORT_H
#define GPUSORT_ENGINE_REPORT_H

#include "ext/engine/choice.h"

/* How much of its tables a query had to decode, and why. Zeroed, it is nothing, for no reason. */
struct reading {
  enum read_amount { READ_NOTHING, READ_CHANGED_PAGES, READ_ALL } amount;
  const char *reason; /* static */
};

/* Keeps the larger amount, and the first reason for it. */
static inline void reading_add(struct reading *reading, struct reading more) {
  if (more.amount > reading->amount || !reading->reason)
    *reading = more;
}

/* What a query's jobs did. Start with zeroes. */
struct report {
  const char *backend; /* of the last job */
  char reason[sizeof((struct choice *)0)->reason], kernels[200];
  uint64_t rows_in;
  double load_ms, run_ms;
  size_t peak_bytes;
  struct reading reading;
};

void report_add_job(struct report *report, const struct choice *choice, const struct job *job);

#endif
