/* Exact sums on the CPU: of everything, of each group, and running. */
#include "kernels/cpu/sum_terms.h"

/* At memory speed, fewer items than this are summed before a thread has started. */
enum { ACCUMULATE_GRAIN = 1 << 18 };

/* One sum of everything, in one pass whatever the exponents. */

struct accumulation {
  struct sum_pass pass;
  struct exact_sum *sums; /* one for each worker */
};

static void accumulate_range(void *context, size_t first, size_t end, int worker) {
  const struct accumulation *task = context;
  const struct sum_pass *pass = &task->pass;
  if (sum_pass_suffices(pass)) {
    exact_sum_add_partial(&task->sums[worker], pass, terms_add_up(pass, NULL, first, end));
    return;
  }
  struct exact_sum sum = {0};
  for (size_t i = first; i < end; i++)
    exact_sum_add(&sum, vector_at(&pass->values, i));
  exact_sum_merge(&task->sums[worker], &sum);
}

static bool accumulate(struct job *job, const struct sum_request *request, uint32_t count,
                       struct exact_sum *sum) {
  struct accumulation task = {sum_pass_first(request, count), sum};
  job_note(job, sum_name(request->function));
  if (count <= ACCUMULATE_GRAIN || sum_pass_reads_nothing(&task.pass)) {
    accumulate_range(&task, 0, count, 0);
    return true;
  }
  size_t workers = (size_t)job->control->threads;
  task.sums = job_allocate(job, workers, sizeof *task.sums);
  if (!task.sums)
    return false;
  memset(task.sums, 0, workers * sizeof *task.sums);
  if (!control_ranges(job->control, count, ACCUMULATE_GRAIN, accumulate_range, &task))
    return false;
  for (size_t i = 0; i < workers; i++)
    exact_sum_merge(sum, &task.sums[i]);
  job_release(job, task.sums);
  return true;
}

bool cpu_accumulate(struct job *job, const struct vector *values, const struct summary *summary,
                    uint32_t count, struct exact_sum *sum) {
  return accumulate(job, &(struct sum_request){SUM_SUM, values, summary}, count, sum);
}

/* Slotted groups. */

struct slotted_sum {
  const struct groups *groups;
  uint32_t count;
  const struct sum_pass *pass;
  struct slot_tables tables;
};

static void fill_slots(void *context, size_t first, size_t end, int worker) {
  const struct slotted_sum *task = context;
  struct partial_sum *table = slot_table(&task->tables, worker);
  struct terms terms;
  for (; first < end; first += REDUCE_BLOCK) {
    size_t count = MINIMUM(REDUCE_BLOCK, end - first);
    const uint32_t *slots = task->groups->item_slots + first;
    slot_table_prefetch(&task->tables, worker, slots, count);
    terms_load(task->pass, NULL, first, count, &terms);
    if (task->pass->kind == TERM_COUNT)
      for (size_t i = 0; i < count; i++)
        table[slots[i]].counts += terms.counts[i];
    else
      for (size_t i = 0; i < count; i++)
        partial_sum_add(&table[slots[i]], terms_at(&terms, i));
  }
}

static void write_slots(void *context, size_t first, size_t end, int worker) {
  (void)worker;
  const struct slotted_sum *task = context;
  struct terms sums;
  for (; first < end; first += REDUCE_BLOCK) {
    size_t count = MINIMUM(REDUCE_BLOCK, end - first);
    for (size_t i = 0; i < count; i++) {
      struct partial_sum sum = {{0, 0}, 0};
      for (int owner = 0; owner < task->tables.count; owner++) {
        const struct partial_sum *table = slot_table(&task->tables, owner);
        partial_sum_add(&sum, table[task->groups->group_slots[first + i]]);
      }
      terms_set(&sums, i, sum);
    }
    terms_write(task->pass, &sums, first, count);
  }
}

static bool run_slotted(struct job *job, const struct sum_pass *pass, const void *context) {
  struct slotted_sum task = *(const struct slotted_sum *)context;
  task.pass = pass;
  return slot_tables_fill(job, &task.tables, task.groups->slot_count, sizeof(struct partial_sum),
                          task.count, fill_slots, &task) &&
         control_ranges(job->control, task.groups->count, REDUCE_CHUNK / 4, write_slots, &task);
}

/* Sorted groups and running sums. A sliding frame gains one term and loses one at each place. */

struct sum_scan {
  struct scan_shape shape;
  size_t frame; /* the most items in one sum */
  const struct sum_pass *pass;
  struct partial_sum *carries; /* out of each chunk but the last */
};

/* The sum or else zero, with no branch for short segments to mispredict. */
static inline struct partial_sum kept_if(bool condition, struct partial_sum sum) {
  uint64_t mask = 0 - (uint64_t)condition;
  return (struct partial_sum){{sum.total.low & mask, sum.total.high & mask}, sum.counts & mask};
}

/* What places first to end - 1, of one segment, add to the sum of the frame. */
static struct partial_sum sum_gained(const struct sum_scan *scan, size_t first, size_t end) {
  if (first == end)
    return (struct partial_sum){{0, 0}, 0};
  const struct scan_shape *shape = &scan->shape;
  struct partial_sum sum = terms_add_up(scan->pass, shape->order, first, end);
  size_t full = scan_segment_start(shape, scan_segment_at(shape, first)) + scan->frame;
  if (full < end)
    partial_sum_subtract(&sum, terms_add_up(scan->pass, NULL, MAXIMUM(first, full) - scan->frame,
                                            end - scan->frame));
  return sum;
}

static void reduce_open_end(void *context, size_t chunk, int worker) {
  (void)worker;
  const struct sum_scan *scan = context;
  size_t first = chunk * REDUCE_CHUNK, end = first + REDUCE_CHUNK;
  scan->carries[chunk] = sum_gained(scan, scan_open_start(&scan->shape, first, end), end);
}

/* Takes from each term the one that leaves the frame at its place. */
static void subtract_leaving(const struct sum_scan *scan, size_t first, size_t end,
                             struct terms *terms) {
  size_t from = MAXIMUM(first, scan->frame), frame = scan->frame;
  if (from >= end)
    return;
  struct terms leaving;
  terms_load(scan->pass, NULL, from - frame, end - from, &leaving);
  const uint32_t *ids = scan_block_ids(&scan->shape, from);
  const uint32_t *leaving_ids = scan_block_ids(&scan->shape, from - frame);
  for (size_t i = 0; i < end - from; i++) {
    struct partial_sum term = terms_at(terms, from - first + i);
    partial_sum_subtract(&term, kept_if(ids[i] == leaving_ids[i], terms_at(&leaving, i)));
    terms_set(terms, from - first + i, term);
  }
}

static void scan_chunk(void *context, size_t first, size_t end, int worker) {
  (void)worker;
  const struct sum_scan *scan = context;
  const struct scan_shape *shape = &scan->shape;
  struct partial_sum sum =
      first ? scan->carries[first / REDUCE_CHUNK - 1] : (struct partial_sum){{0, 0}, 0};
  end = shape->running ? end : scan_open_start(shape, first, end);
  uint32_t segment = scan_segment_at(shape, first);
  struct terms terms;
  for (; first < end; first += REDUCE_BLOCK) {
    size_t count = MINIMUM(REDUCE_BLOCK, end - first);
    terms_load(scan->pass, shape->order, first, count, &terms);
    subtract_leaving(scan, first, first + count, &terms);
    const uint32_t *ids = scan_block_ids(shape, first);
    bool running = shape->running;
    for (size_t i = 0; i < count; i++) {
      sum = kept_if(ids[i] == segment, sum);
      segment = ids[i];
      partial_sum_add(&sum, terms_at(&terms, i));
      terms_set(&terms, running ? i : segment - ids[0], sum);
    }
    if (running) {
      terms_write(scan->pass, &terms, first, count);
    } else {
      bool open = first + count < end && ids[count] == segment;
      terms_write(scan->pass, &terms, ids[0], segment - ids[0] + !open);
    }
  }
}

static bool run_scan(struct job *job, const struct sum_pass *pass, const void *context) {
  struct sum_scan scan = *(const struct sum_scan *)context;
  const struct scan_shape *shape = &scan.shape;
  size_t carry_count = divide_up(shape->count, REDUCE_CHUNK) - 1;
  scan.pass = pass;
  if (carry_count) {
    scan.carries = job_allocate(job, carry_count, sizeof *scan.carries);
    if (!scan.carries || !control_each(job->control, carry_count, reduce_open_end, &scan))
      return false;
  }
  for (size_t chunk = 1, first = REDUCE_CHUNK; chunk < carry_count; chunk++, first += REDUCE_CHUNK)
    if (scan_open_start(shape, 0, first + REDUCE_CHUNK) < first)
      partial_sum_add(&scan.carries[chunk], scan.carries[chunk - 1]);
  return control_ranges(job->control, shape->count, REDUCE_CHUNK, scan_chunk, &scan);
}

static void write_sizes(void *context, size_t first, size_t end, int worker) {
  (void)worker;
  const struct sum_scan *scan = context;
  const struct sum_pass *pass = scan->pass;
  const uint32_t *starts = scan->shape.segments.starts;
  for (size_t i = first; i < end; i++)
    output_set(pass->out, i,
               value_integer(pass->values.tag == TAG_NULL ? 0 : starts[i + 1] - starts[i]));
}

static bool run_sorted(struct job *job, const struct sum_pass *pass, const void *context) {
  if (!sum_pass_reads_nothing(pass))
    return run_scan(job, pass, context);
  struct sum_scan scan = *(const struct sum_scan *)context;
  scan.pass = pass;
  return control_ranges(job->control, scan.shape.segments.count, REDUCE_CHUNK, write_sizes, &scan);
}

bool cpu_group_sum(struct job *job, const struct groups *groups, const struct sum_request *request,
                   uint32_t count, struct output out) {
  if (groups->form == GROUPS_SINGLE) {
    struct exact_sum sum = {0};
    if (!accumulate(job, request, count, &sum))
      return false;
    output_set(out, 0, exact_sum_result(&sum, request->function));
    return true;
  }
  job_note(job, sum_name(request->function));
  if (groups->form == GROUPS_SLOTTED)
    return sum_passes_run(job, request, count, out, groups->count, run_slotted,
                          &(struct slotted_sum){.groups = groups, .count = count});
  struct sum_scan scan = {.shape = scan_shape_of_groups(groups, count), .frame = count};
  return sum_passes_run(job, request, count, out, groups->count, run_sorted, &scan);
}

bool cpu_running_sum(struct job *job, const struct segments *partitions,
                     const struct sum_request *request, uint32_t preceding, uint32_t count,
                     struct output out) {
  struct sum_scan scan = {.shape = scan_shape_of_window(partitions, count),
                          .frame = (size_t)preceding + 1};
  job_note(job, "running sum");
  return sum_passes_run(job, request, count, out, count, run_scan, &scan);
}
