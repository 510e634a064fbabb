/* Exact sums on the CPU: of everything, of each group, and running. */
#include "kernels/common/sum_pass.h"
#include "kernels/cpu/reduce.h"

/* Compiled again wherever it is used, with the kind of term as a constant. */
#define SPECIALIZED static inline __attribute__((always_inline))

/* Calls function(kind, ...) with the common kinds as constants. */
#define FOR_KIND(kind, function, ...)                                                              \
  ((kind) == TERM_REAL      ? function(TERM_REAL, __VA_ARGS__)                                     \
   : (kind) == TERM_INTEGER ? function(TERM_INTEGER, __VA_ARGS__)                                  \
   : (kind) == TERM_COUNT   ? function(TERM_COUNT, __VA_ARGS__)                                    \
                            : function((kind), __VA_ARGS__))

/* At memory speed, fewer items than this are summed before a thread has started. */
enum { ACCUMULATE_GRAIN = 1 << 18 };

_Static_assert((int)REDUCE_BLOCK <= (int)PIECE_RUN, "a block's pieces must add up in 64 bits");

SPECIALIZED struct partial_sum term_at(enum term_kind kind, const struct sum_pass *pass,
                                       const struct vector *flat, size_t i) {
  struct value value = {kind == TERM_COUNT ? 0 : flat->bits[i],
                        flat->tags ? flat->tags[i] : flat->tag};
  return sum_term(pass, kind, value);
}

/* A constant count lets the compiler vectorize these loops. NULLs have zero bits, and add nothing.
 */
SPECIALIZED struct partial_sum sum_block(const struct sum_pass *pass, const struct vector *flat,
                                         size_t count) {
  struct partial_sum sum = {{0, 0}, 0};
  struct pieces pieces = {0, 0};
  if (pass->kind == TERM_INTEGER) {
    for (size_t i = 0; i < count; i++)
      pieces_add_integer(&pieces, flat->bits[i]);
    sum.total = wide_make(pieces_total(pieces, pass, TERM_INTEGER, count));
  } else if (pass->kind == TERM_REAL && !pass->mixed) {
    for (size_t i = 0; i < count; i++)
      pieces_add_real(&pieces, pass, real_from_bits(flat->bits[i]));
    sum.total = wide_make(pieces_total(pieces, pass, TERM_REAL, count));
  } else if (pass->kind != TERM_COUNT) {
    for (size_t i = 0; i < count; i++)
      partial_sum_add(&sum, term_at(pass->kind, pass, flat, i));
    return sum;
  }
  uint16_t numbers = 0, reals = 0;
  if (flat->tags)
    for (size_t i = 0; i < count; i++) {
      numbers += flat->tags[i] != TAG_NULL;
      reals += flat->tags[i] == TAG_REAL;
    }
  sum.counts = flat->tags ? (uint64_t)reals << 32 | numbers : count * partial_counts_of(flat->tag);
  return sum;
}

static struct partial_sum sum_range(const struct sum_pass *pass, const uint32_t *order,
                                    size_t first, size_t end) {
  struct partial_sum sum = {{0, 0}, 0};
  if (sum_pass_reads_nothing(pass)) {
    sum.counts = (end - first) * partial_counts_of(pass->values.tag);
    return sum;
  }
  struct reduce_block block;
  for (; first < end; first += REDUCE_BLOCK) {
    size_t count = MINIMUM(REDUCE_BLOCK, end - first);
    struct vector flat = reduce_block_load(&pass->values, order, first, count, &block);
    partial_sum_add(&sum, count == REDUCE_BLOCK ? sum_block(pass, &flat, REDUCE_BLOCK)
                                                : sum_block(pass, &flat, count));
  }
  return sum;
}

/* One sum of everything, in one pass whatever the exponents. */

struct accumulation {
  struct sum_pass pass;
  struct exact_sum *sums; /* one for each worker */
};

static void accumulate_range(void *context, size_t first, size_t end, int worker) {
  const struct accumulation *task = context;
  const struct sum_pass *pass = &task->pass;
  if (sum_pass_suffices(pass)) {
    exact_sum_add_partial(&task->sums[worker], pass, sum_range(pass, NULL, first, end));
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

SPECIALIZED void add_to_slots(enum term_kind kind, struct sum_pass pass, struct vector flat,
                              const uint32_t *slots, size_t count, struct partial_sum *table) {
  for (size_t i = 0; i < count; i++) {
    struct partial_sum term = term_at(kind, &pass, &flat, i);
    if (kind == TERM_COUNT)
      table[slots[i]].counts += term.counts;
    else
      partial_sum_add(&table[slots[i]], term);
  }
}

static void fill_slots(void *context, size_t first, size_t end, int worker) {
  const struct slotted_sum *task = context;
  struct partial_sum *table = task->tables.entries;
  struct reduce_block block;
  for (; first < end; first += REDUCE_BLOCK) {
    size_t count = MINIMUM(REDUCE_BLOCK, end - first);
    struct vector flat = reduce_block_load(&task->pass->values, NULL, first, count, &block);
    FOR_KIND(task->pass->kind, add_to_slots, *task->pass, flat, task->groups->item_slots + first,
             count, table + (size_t)worker * task->tables.stride);
  }
}

static void write_slots(void *context, size_t first, size_t end, int worker) {
  (void)worker;
  const struct slotted_sum *task = context;
  const struct partial_sum *entries = task->tables.entries;
  for (size_t group = first; group < end; group++) {
    struct partial_sum sum = {{0, 0}, 0};
    for (size_t i = 0; i < (size_t)task->tables.count; i++)
      partial_sum_add(&sum, entries[i * task->tables.stride + task->groups->group_slots[group]]);
    sum_write(task->pass, task->pass->kind, group, sum);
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

/* What places first to end - 1, of one segment, add to the sum of the frame. */
static struct partial_sum sum_gained(const struct sum_scan *scan, size_t first, size_t end) {
  if (first == end)
    return (struct partial_sum){{0, 0}, 0};
  const struct scan_shape *shape = &scan->shape;
  struct partial_sum sum = sum_range(scan->pass, shape->order, first, end);
  size_t full = scan_segment_start(shape, scan_segment_at(shape, first)) + scan->frame;
  if (full < end)
    partial_sum_subtract(
        &sum, sum_range(scan->pass, NULL, MAXIMUM(first, full) - scan->frame, end - scan->frame));
  return sum;
}

static void reduce_open_end(void *context, size_t chunk, int worker) {
  (void)worker;
  const struct sum_scan *scan = context;
  size_t first = chunk * REDUCE_CHUNK, end = first + REDUCE_CHUNK;
  scan->carries[chunk] = sum_gained(scan, scan_open_start(&scan->shape, first, end), end);
}

SPECIALIZED void scan_places(enum term_kind kind, const struct sum_scan *scan, size_t first,
                             size_t end, struct partial_sum sum) {
  const struct sum_pass pass = *scan->pass;
  const struct scan_shape shape = scan->shape;
  size_t segment = scan_segment_at(&shape, first), frame = scan->frame;
  size_t full = scan_segment_start(&shape, segment) + frame;
  size_t segment_end = scan_segment_start(&shape, segment + 1);
  struct reduce_block entering_block, leaving_block;
  for (; first < end; first += REDUCE_BLOCK) {
    size_t count = MINIMUM(REDUCE_BLOCK, end - first), leaving_from = MAXIMUM(first, frame);
    struct vector entering =
        reduce_block_load(&pass.values, shape.order, first, count, &entering_block);
    struct vector leaving = entering;
    if (leaving_from < first + count)
      leaving = reduce_block_load(&pass.values, NULL, leaving_from - frame,
                                  first + count - leaving_from, &leaving_block);
    for (size_t place = first; place < first + count; place++) {
      if (place == segment_end) {
        sum = (struct partial_sum){{0, 0}, 0};
        full = place + frame;
        segment_end = shape.segments.starts[++segment + 1];
      }
      partial_sum_add(&sum, term_at(kind, &pass, &entering, place - first));
      if (place >= full)
        partial_sum_subtract(&sum, term_at(kind, &pass, &leaving, place - leaving_from));
      if (shape.running || place + 1 == segment_end)
        sum_write(&pass, kind, shape.running ? place : segment, sum);
    }
  }
}

static void scan_chunk(void *context, size_t first, size_t end, int worker) {
  (void)worker;
  const struct sum_scan *scan = context;
  struct partial_sum carry = {{0, 0}, 0};
  if (first)
    carry = scan->carries[first / REDUCE_CHUNK - 1];
  if (!scan->shape.running)
    end = scan_open_start(&scan->shape, first, end);
  FOR_KIND(scan->pass->kind, scan_places, scan, first, end, carry);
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
  const uint32_t *starts = scan->shape.segments.starts;
  for (size_t i = first; i < end; i++)
    sum_write(scan->pass, TERM_COUNT, i, sum_range(scan->pass, NULL, starts[i], starts[i + 1]));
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
