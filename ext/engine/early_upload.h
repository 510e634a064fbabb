/* Copies columns of numbers to the GPU while the rest of their rows are still being read, if the
 * query is going to run there. Private to the engine.
 *
 * It is an attempt only: whatever goes wrong, a column is simply uploaded when it is needed. */
#ifndef GPUSORT_ENGINE_EARLY_UPLOAD_H
#define GPUSORT_ENGINE_EARLY_UPLOAD_H

#include "ext/engine/run.h"

struct early_upload {
  struct run *run;
  const int *columns;
  int count;
  uint64_t **blocks; /* one or NULL for each column, once the first rows have come */
  size_t total_rows, copied_rows;
  bool given_up;
  struct control control; /* of one thread, since the others are reading */
  struct job job;
};

/* Listens to the run's control during one load of these source columns. */
void early_upload_begin(struct early_upload *upload, struct run *run, const int *columns,
                        int count);

/* Completes the copies of those that the run now holds. */
void early_upload_end(struct early_upload *upload);

#endif
