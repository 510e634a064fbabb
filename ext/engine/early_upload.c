#include "ext/engine/early_upload.h"

/* Smaller copies cost more in calls than they hide. */
enum { SMALLEST_COPY_ROWS = 1 << 17 };

static bool goes_to_gpu(const struct run *run, int column) {
  return run->needs[column] & NEED_COMPUTED &&
         run->query->plan->schema->columns[column].affinity != AFFINITY_TEXT;
}

/* With the upload hidden, only the size of the table decides. */
static bool allocate(struct early_upload *upload, size_t total_rows) {
  struct run *run = upload->run;
  struct status *status = &upload->control.status;
  size_t bytes = total_rows * sizeof(uint64_t);
  struct workload work = {.rows = (uint32_t)total_rows};
  for (int i = 0; i < upload->count; i++)
    work.bytes += goes_to_gpu(run, upload->columns[i]) ? bytes : 0;
  struct choice choice;
  if (!work.bytes || !engine_choose(run->engine, &work, &choice, status) ||
      choice.backend->on_host ||
      !(upload->blocks =
            arena_allocate(&run->arena, (size_t)upload->count, sizeof *upload->blocks, status)))
    return false;
  upload->total_rows = total_rows;
  upload->job = (struct job){.backend = choice.backend,
                             .control = &upload->control,
                             .policies = &run->engine->settings.policies};
  for (int i = 0; i < upload->count; i++)
    if (goes_to_gpu(run, upload->columns[i]) &&
        !(upload->blocks[i] = backend_allocate(choice.backend, bytes, status)))
      return false;
  return true;
}

static void copy_rows(void *listener, const struct output *columns, size_t rows,
                      size_t total_rows) {
  struct early_upload *upload = listener;
  size_t first = upload->copied_rows;
  if (upload->given_up || rows < first + SMALLEST_COPY_ROWS)
    return;
  bool ok = upload->blocks ? total_rows == upload->total_rows : allocate(upload, total_rows);
  for (int i = 0; ok && i < upload->count; i++)
    ok = !upload->blocks[i] || upload->job.backend->kernels->upload(
                                   &upload->job, upload->blocks[i] + first, columns[i].bits + first,
                                   (rows - first) * sizeof(uint64_t));
  upload->copied_rows = rows;
  upload->given_up = !ok;
}

void early_upload_begin(struct early_upload *upload, struct run *run, const int *columns,
                        int count) {
  *upload = (struct early_upload){
      .run = run, .columns = columns, .count = count, .control = {.threads = 1}};
  run->control->rows_ready = copy_rows;
  run->control->listener = upload;
}

void early_upload_end(struct early_upload *upload) {
  struct run *run = upload->run;
  run->control->rows_ready = NULL;
  upload->control.threads = run->control->threads;
  for (int i = 0; upload->blocks && i < upload->count; i++) {
    struct cached *cached = run->slots[upload->columns[i]].series.cached;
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
