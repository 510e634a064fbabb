#include "ext/execute/load/early_upload.h"

/* Smaller copies cost more in calls than they hide, and larger ones would put off an interrupt. */
enum { SMALLEST_COPY_ROWS = 1 << 17, LARGEST_COPY_ROWS = 1 << 20 };

static bool goes_to_gpu(const struct early_upload *upload, int column) {
  const struct execution *execution = upload->execution;
  return kernels_read_column(execution, upload->table, column) &&
         execution->query->plan->tables[upload->table]->columns[column].affinity != AFFINITY_TEXT;
}

static bool allocate(struct early_upload *upload, struct backend *gpu, size_t total_rows) {
  struct execution *execution = upload->execution;
  struct status *status = &upload->control.status;
  upload->total_rows = total_rows;
  upload->job = (struct job){.backend = gpu,
                             .control = &upload->control,
                             .policies = &execution->engine->settings.policies};
  upload->blocks =
      arena_allocate(&execution->arena, (size_t)upload->count, sizeof *upload->blocks, status);
  for (int i = 0; upload->blocks && i < upload->count; i++)
    if (goes_to_gpu(upload, upload->columns[i]) &&
        !(upload->blocks[i] = backend_allocate(gpu, total_rows * sizeof(uint64_t), status)))
      return false;
  return upload->blocks;
}

/* The upload counts as free. While CUDA is still starting, this is asked again as rows come. */
static void consider(struct early_upload *upload, size_t total_rows) {
  struct execution *execution = upload->execution;
  struct workload work = {.rows = (uint32_t)total_rows,
                          .effort = execution->hooks->effort(execution)};
  for (int i = 0; i < upload->count; i++)
    work.bytes += goes_to_gpu(upload, upload->columns[i]) ? total_rows * sizeof(uint64_t) : 0;
  struct choice choice;
  upload->given_up = !work.bytes ||
                     !engine_choose(execution->engine, &work, &choice, &upload->control.status) ||
                     (choice.backend->on_host ? !choice.deserves_gpu
                                              : !allocate(upload, choice.backend, total_rows));
}

static void copy_rows(void *listener, const struct output *columns, size_t rows,
                      size_t total_rows) {
  struct early_upload *upload = listener;
  size_t first = upload->copied_rows;
  if (upload->given_up || rows < first + SMALLEST_COPY_ROWS)
    return;
  if (!upload->blocks)
    consider(upload, total_rows);
  if (upload->given_up || !upload->blocks)
    return;
  rows = MINIMUM(rows, first + LARGEST_COPY_ROWS);
  bool ok = total_rows == upload->total_rows;
  for (int i = 0; ok && i < upload->count; i++)
    ok = !upload->blocks[i] || upload->job.backend->kernels->upload(
                                   &upload->job, upload->blocks[i] + first, columns[i].bits + first,
                                   (rows - first) * sizeof(uint64_t));
  upload->copied_rows = rows;
  upload->given_up = !ok;
}

void early_upload_begin(struct early_upload *upload, struct execution *execution, int table,
                        const int *columns, int count) {
  *upload = (struct early_upload){.execution = execution,
                                  .table = table,
                                  .columns = columns,
                                  .count = count,
                                  .control = {.threads = 1}};
  execution->control->rows_ready = copy_rows;
  execution->control->listener = upload;
}

void early_upload_end(struct early_upload *upload) {
  struct execution *execution = upload->execution;
  execution->control->rows_ready = NULL;
  upload->control = *execution->control;
  for (int i = 0; upload->blocks && i < upload->count; i++) {
    struct cached_column *cached = execution->table_columns[upload->table][upload->columns[i]];
    /* Codes change when the workers' dictionaries are merged. */
    if (upload->blocks[i] && !upload->given_up && cached &&
        cached->column->count == upload->total_rows && !cached->column->dictionary)
      cached_finish_upload(cached, &upload->job, upload->blocks[i], upload->copied_rows);
    else
      backend_release(upload->job.backend, upload->blocks[i],
                      upload->total_rows * sizeof(uint64_t));
  }
  job_end(&upload->job);
}
