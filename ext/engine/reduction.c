#include "ext/engine/reduction.h"

#include "ext/engine/memory_limit.h"
#include "kernels/common/exact_sum.h"

struct reduction {
  const struct vector *host;
  uint32_t count;
  bool (*reduce)(struct job *job, const struct vector *values, const struct summary *summary,
                 struct reduction *reduction);
  struct exact_sum *sum;
  uint32_t first, wanted, *items;
};

static const void *upload(struct job *job, const void *host, size_t count, size_t item_bytes) {
  void *copy = job_allocate(job, count, item_bytes);
  return copy && job->backend->kernels->upload(job, copy, host, count * item_bytes) ? copy : NULL;
}

static bool reduce_on(struct job *job, struct reduction *reduction) {
  struct vector values = *reduction->host;
  struct summary summary;
  if (!job->backend->on_host &&
      (!(values.bits = upload(job, values.bits, reduction->count, sizeof *values.bits)) ||
       (values.tags && !(values.tags = upload(job, values.tags, reduction->count, 1)))))
    return false;
  return job->backend->kernels->summarize(job, &values, reduction->count, &summary) &&
         reduction->reduce(job, &values, &summary, reduction);
}

static bool reduce(struct engine *engine, struct control *control, struct reduction *reduction,
                   struct report *report) {
  double start = control_now_ms();
  size_t bytes = (size_t)reduction->count * (sizeof(uint64_t) + 1);
  struct workload work = {.rows = reduction->count, .bytes = bytes, .upload_bytes = bytes};
  struct choice choice;
  memory_limit_begin(engine, control);
  if (!engine_choose(engine, &work, &choice, &control->status))
    return false;
  struct allocations allocations = {.began_ms = start};
  bool ok;
  do {
    struct job job = {
        .backend = choice.backend, .control = control, .policies = &engine->settings.policies};
    if ((ok = reduce_on(&job, reduction)))
      report_add_job(report, &choice, &job);
    allocations_end_job(&allocations, &job);
  } while (!ok && engine_fall_back(engine, &control->status, &choice));
  engine_end_work(engine, &allocations);
  report->rows_in += reduction->count;
  report->run_ms += control_now_ms() - start;
  return ok;
}

/* A job that fails must leave the sum as it was. */
static bool accumulate(struct job *job, const struct vector *values, const struct summary *summary,
                       struct reduction *reduction) {
  struct exact_sum part = {0};
  if (!job->backend->kernels->accumulate(job, values, summary, reduction->count, &part))
    return false;
  exact_sum_merge(reduction->sum, &part);
  return true;
}

bool reduction_accumulate(struct engine *engine, struct control *control,
                          const struct vector *values, uint32_t count, struct exact_sum *sum,
                          struct report *report) {
  struct reduction reduction = {.host = values, .count = count, .reduce = accumulate, .sum = sum};
  return reduce(engine, control, &reduction, report);
}

static bool select_places(struct job *job, const struct vector *values,
                          const struct summary *summary, struct reduction *reduction) {
  const struct kernels *kernels = job->backend->kernels;
  struct key_layout layout = {0};
  key_layout_add(&layout, values, summary, false, false);
  uint32_t *items = job_allocate(job, reduction->wanted, sizeof *items);
  return items &&
         kernels->order(job, &layout, reduction->count, reduction->first, reduction->wanted,
                        items) &&
         kernels->download(job, reduction->items, items, reduction->wanted * sizeof *items);
}

bool reduction_select(struct engine *engine, struct control *control, const struct vector *values,
                      uint32_t count, uint32_t first, uint32_t wanted, uint32_t *items,
                      struct report *report) {
  struct reduction reduction = {values,           count,         select_places, .first = first,
                                .wanted = wanted, .items = items};
  return reduce(engine, control, &reduction, report);
}
