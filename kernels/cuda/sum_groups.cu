/* Exact sums of each group, and running sums. */
#include "kernels/common/sum_pass.h"
#include "kernels/cuda/reduce_scan.cuh"
#include "kernels/cuda/reduce_slots.cuh"

/* These kernels are bound by instructions, so the common passes have code of their own. KIND is the
 * pass's kind, with no integers among reals, or else ANY_TERM. */
enum { ANY_TERM = -1 };

template <int KIND>
struct add_terms {
  using state = struct partial_sum;
  struct sum_pass pass;

  static __device__ state combine(state a, state b) {
    partial_sum_add(&a, b);
    return a;
  }
  __device__ enum term_kind kind() const {
    __builtin_assume(KIND != TERM_REAL || !pass.mixed);
    return KIND == ANY_TERM ? pass.kind : (enum term_kind)KIND;
  }
  __device__ void load_terms(const uint32_t *items, state *terms) const {
    struct value values[BATCH];
    batch_load(pass.values, items, values);
    FOR_BATCH(i) {
      terms[i] = sum_term(&pass, kind(), values[i]);
    }
  }
};

/* Whoever wraps a word around carries into the next, so the total is right once all are done. */
template <int KIND>
struct slot_sums : add_terms<KIND> {
  using state = struct partial_sum;
  const uint32_t *item_slots;

  /* Shared memory adds only 32 bits at a time in hardware. */
  struct cell {
    uint32_t total[4], numbers, reals;
  };

  static __device__ bool is_identity(state sum) {
    return sum.counts == 0;
  }
  static __device__ state read(const cell &source) {
    state sum;
    memcpy(&sum, &source, sizeof sum);
    if (KIND == TERM_REAL)
      sum.counts = source.numbers * partial_counts_of(TAG_REAL);
    return sum;
  }
  static __device__ void add_to_cell(cell *target, state sum) {
    cell words;
    memcpy(&words, &sum, sizeof words);
    uint64_t addend = 0;
#pragma unroll
    for (int i = 0; i < 4; i++, addend >>= 32) {
      addend += words.total[i];
      if ((uint32_t)addend)
        addend += atomicAdd(&target->total[i], (uint32_t)addend);
    }
    atomicAdd(&target->numbers, words.numbers);
    if (KIND != TERM_REAL && KIND != TERM_COUNT && words.reals)
      atomicAdd(&target->reals, words.reals);
  }
  static __device__ void add_to_table(state *target, state sum) {
    atomicAdd(atomic_word(&target->counts), sum.counts);
    if (sum.total.low)
      sum.total.high += atomicAdd(atomic_word(&target->total.low), sum.total.low) > ~sum.total.low;
    if (sum.total.high)
      atomicAdd(atomic_word(&target->total.high), sum.total.high);
  }
  __device__ void load(const uint32_t *items, uint32_t *slots, state *terms) const {
    batch_look_up(item_slots, items, slots);
    this->load_terms(items, terms);
  }
};

static __global__ void write_slots(IN_PLACE struct sum_pass pass, const struct partial_sum *table,
                                   struct groups groups) {
  wait_for_predecessor();
  size_t group = map_index();
  if (group < groups.count)
    sum_write(&pass, pass.kind, group, table[groups.group_slots[group]]);
}

struct slotted_items {
  const struct groups *groups;
  uint32_t count;
};

template <int KIND>
static struct partial_sum *fill_sums(struct job *job, const struct sum_pass *pass,
                                     struct slotted_items items) {
  return slots_fill(job, "a sum", slot_sums<KIND>{{*pass}, items.groups->item_slots},
                    items.groups->slot_count, items.count);
}

static bool run_slotted(struct job *job, const struct sum_pass *pass, const void *context) {
  struct slotted_items items = *(const struct slotted_items *)context;
  auto fill = pass->kind == TERM_COUNT     ? fill_sums<TERM_COUNT>
              : pass->kind == TERM_INTEGER ? fill_sums<TERM_INTEGER>
              : sum_pass_only_reals(pass)  ? fill_sums<TERM_REAL>
                                           : fill_sums<ANY_TERM>;
  struct partial_sum *table = fill(job, pass, items);
  return table && cuda_launch(job, "a sum", map_shape(items.groups->count), write_slots, *pass,
                              table, *items.groups);
}

/* A sliding frame gains one term and loses one at each place. */
template <int KIND>
struct scan_sums : add_terms<KIND> {
  using state = struct partial_sum;
  size_t frame; /* the most items in one sum */

  __device__ void load(const struct scan_shape &shape, const uint32_t *places,
                       const uint32_t *segments, state *terms) const {
    uint32_t items[BATCH];
    batch_look_up(shape.order, places, items);
    this->load_terms(items, terms);
    if (frame >= shape.count)
      return;
    FOR_BATCH(i) {
      items[i] = places[i] >= frame ? places[i] - (uint32_t)frame : 0;
    }
    state leaving[BATCH];
    this->load_terms(items, leaving);
    FOR_BATCH(i) {
      if (places[i] >= scan_segment_start(&shape, segments[i]) + frame)
        partial_sum_subtract(&terms[i], leaving[i]);
    }
  }
  __device__ void write(size_t output, state sum) const {
    sum_write(&this->pass, this->kind(), output, sum);
  }
};

struct scanned_items {
  struct scan_shape shape;
  size_t frame;
};

static bool run_scan(struct job *job, const struct sum_pass *pass, const void *context) {
  auto [shape, frame] = *(const struct scanned_items *)context;
  if (sum_pass_only_reals(pass))
    return scan_run(job, "a sum", scan_sums<TERM_REAL>{{*pass}, frame}, shape);
  return scan_run(job, "a sum", scan_sums<ANY_TERM>{{*pass}, frame}, shape);
}

static __global__ void write_sizes(struct scan_shape shape, uint32_t group_count, bool all_null,
                                   struct output out) {
  wait_for_predecessor();
  size_t group = map_index();
  if (group >= group_count)
    return;
  size_t size = scan_segment_start(&shape, group + 1) - scan_segment_start(&shape, group);
  output_set(out, group, value_integer(all_null ? 0 : (int64_t)size));
}

bool cuda_group_sum(struct job *job, const struct groups *groups, const struct sum_request *request,
                    uint32_t count, struct output out) {
  struct sum_pass pass = sum_pass_first(request, count);
  if (groups->form == GROUPS_SINGLE && !sum_pass_reads_nothing(&pass))
    return cuda_single_sum(job, request, count, out);
  job_note(job, sum_name(request->function));
  if (groups->form == GROUPS_SLOTTED) {
    struct slotted_items items = {groups, count};
    return sum_passes_run(job, request, count, out, groups->count, run_slotted, &items);
  }
  struct scanned_items items = {scan_shape_of_groups(groups, count), count};
  if (!sum_pass_reads_nothing(&pass))
    return sum_passes_run(job, request, count, out, groups->count, run_scan, &items);
  uint32_t group_count = groups->form == GROUPS_SINGLE ? 1 : groups->count;
  return cuda_launch(job, "a count", map_shape(group_count), write_sizes, items.shape, group_count,
                     pass.values.tag == TAG_NULL, out);
}

bool cuda_running_sum(struct job *job, const struct segments *partitions,
                      const struct sum_request *request, uint32_t preceding, uint32_t count,
                      struct output out) {
  struct scanned_items items = {scan_shape_of_window(partitions, count), (size_t)preceding + 1};
  job_note(job, "running sum");
  return sum_passes_run(job, request, count, out, count, run_scan, &items);
}
