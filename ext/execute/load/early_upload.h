/* Copies columns of numbers to the GPU while the rest of their rows are still being read, if the
 * query is going to run there.
 *
 * It is an attempt only: whatever goes wrong, a column is simply uploaded when it is needed. */
#ifndef GPUSORT_LOAD_EARLY_UPLOAD_H
#define GPUSORT_LOAD_EARLY_UPLOAD_H

#include "ext/execute/relation/execution.h"

struct early_upload {
  struct execution *execution;
  int table;
  const int *columns;
  int count;
  uint64_t **blocks; /* one or NULL for each column, once the first rows have come */
  size_t total_rows, copied_rows;
  bool given_up;
  struct control control; /* of one thread, since the others are reading */
  struct job job;
};

/* Listens to the execution's control during one load of these columns of a table. */
void early_upload_begin(struct early_upload *upload, struct execution *execution, int table,
                        const int *columns, int count);

/* Completes the copies of those that the execution now holds. */
void early_upload_end(struct early_upload *upload);

#endif
