/* What one connection's queries share: settings, the two backends, and the column cache.
 *
 * The engine knows neither SQLite nor CUDA. It is used by one thread at a time. */
#ifndef GPUSORT_ENGINE_ENGINE_H
#define GPUSORT_ENGINE_ENGINE_H

#include "ext/engine/settings.h"
#include "kernels/kernels.h"

struct engine {
  struct settings settings, defaults;
  struct backend *cpu;
  struct backend *gpu; /* NULL until a query needs it */
  int open_runs;       /* any may hold a column that has a copy there */
  struct cached *cache;
  uint64_t clock;   /* counts uses of the cache */
  double waited_ms; /* on the CPU, for work that was big enough for a GPU */
};

bool engine_open(struct engine *engine, struct status *status);
void engine_close(struct engine *engine); /* after every snapshot and result */

/* Sets a setting, and makes the backends follow it. */
bool engine_configure(struct engine *engine, int setting, const char *text, struct status *status);

/* Starts CUDA or waits for it. NULL, with STATUS_DEVICE, if there is no GPU. */
struct backend *engine_gpu(struct engine *engine, struct status *status);

enum effort {
  EFFORT_SCAN,   /* filters and sums */
  EFFORT_SELECT, /* a top N, or groups with narrow keys */
  EFFORT_SORT
};

/* What a query asks of a backend. */
struct workload {
  uint32_t rows;
  enum effort effort;  /* of its hardest step */
  size_t bytes;        /* of its columns */
  size_t upload_bytes; /* of those that are not on the GPU */
  double waited_ms;    /* what this table's earlier queries have taken on the CPU */
};

struct choice {
  struct backend *backend;
  bool deserves_gpu; /* it stays on the CPU only until CUDA is up, or the columns are there */
  char reason[200];
};

/* Fails only under backend = 'gpu', when there is none. */
bool engine_choose(struct engine *engine, const struct workload *work, struct choice *choice,
                   struct status *status);

/* After a GPU run has failed: true if the CPU should take over, with `choice` saying why. */
bool engine_fall_back(struct engine *engine, struct status *status, struct choice *choice);

/* Reports how long a query took that deserved a GPU. Enough of that starts CUDA. */
void engine_waited(struct engine *engine, double milliseconds);

/* What a query's jobs did. Start with zeroes. */
struct report {
  const char *backend; /* of the last job */
  char reason[sizeof((struct choice *)0)->reason], kernels[200];
  uint64_t rows_in;
  double load_ms, run_ms;
  size_t peak_bytes;
};

void report_add_job(struct report *report, const struct choice *choice, const struct job *job);

double engine_now_ms(void);

#endif
