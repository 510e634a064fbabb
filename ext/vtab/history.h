/* The most recent runs of a connection, for gpu_stats. */
#ifndef GPUSORT_VTAB_HISTORY_H
#define GPUSORT_VTAB_HISTORY_H

#include "ext/engine/report.h"

enum { HISTORY_LENGTH = 100 };

struct history_entry {
  int64_t id;
  char *name; /* owns the next two as well */
  const char *plan, *reason;
  const char *backend, *reader; /* static; no reader if nothing was loaded */
  struct reading reading;
  bool is_statement, in_sqlite;
  int64_t rows_in, rows_out, peak_bytes;
  double load_ms, run_ms;
};

/* Zeroed, it is empty. Run number `id` is at id % HISTORY_LENGTH. */
struct history {
  int64_t last_id;
  int64_t kernel_runs; /* ever, as opposed to those that the router left to SQLite */
  struct history_entry entries[HISTORY_LENGTH];
};

enum { RECORD_PARTS = 4 };

struct record {
  const char *name; /* of a gpusort table, or else the SQL of a statement */
  /* Each is joined with "; ", passing over parts that are NULL or empty. */
  const char *plan[RECORD_PARTS], *reason[RECORD_PARTS];
  const char *reader;
  int64_t rows_out;
  bool is_statement, in_sqlite;
  const struct report *report;
};

/* Short of memory, the run goes unrecorded: that is no reason to fail a query. */
void history_add(struct history *history, const struct record *record);
void history_clear(struct history *history);

#endif
