/* Chooses the backend for one query, and the CPU once the GPU has failed it. */
#ifndef GPUSORT_ENGINE_CHOICE_H
#define GPUSORT_ENGINE_CHOICE_H

#include "ext/engine/engine.h"

enum effort {
  EFFORT_SCAN,   /* filters and sums */
  EFFORT_SELECT, /* a top N, or groups with narrow keys */
  EFFORT_SORT
};

/* What a query asks of a backend. */
struct workload {
  uint32_t rows;
  enum effort effort;  /* of its hardest node */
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

#endif
