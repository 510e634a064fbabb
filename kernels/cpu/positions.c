/* The CPU kernels that look at an item's neighbours: segments, differences, shifts and ranks. */
#include "kernels/common/positions.h"
#include "kernels/cpu/marks.h"

/* A block that ends on the key that came before it holds no other, and is not read. That spares a
 * cache miss for each item of a long segment. */
static void mark_changes(const void *context, size_t first, size_t end, struct marks *marks) {
  const struct key_layout *keys = context;
  uint64_t previous[KEY_FIELD_LIMIT];
  for (int i = 0; i < keys->field_count; i++)
    previous[i] = first ? key_field_at(&keys->fields[i], first - 1) : 0;
  struct block_buffer buffer;
  uint8_t changed[BLOCK_ITEMS];
  for (; first < end; first += BLOCK_ITEMS) {
    size_t count = block_size(first, end);
    memset(changed, 0, count);
    changed[0] = first == 0;
    bool one_key = first && key_compare(keys, first - 1, first + count - 1) == 0;
    for (int i = 0; !one_key && i < keys->field_count; i++) {
      const struct key_field *field = &keys->fields[i];
      previous[i] = block_mark_changes(block_read(&field->vector, first, end, &buffer), field,
                                       previous[i], count, changed);
    }
    marks_append(marks, changed, count);
  }
}

bool cpu_split(struct job *job, const struct key_layout *keys, uint32_t count,
               struct segments *segments) {
  return marks_find(job, mark_changes, keys, count, true, segments);
}

struct differencing {
  const struct difference_request *request;
  uint32_t count;
  struct output out;
};

/* Items first to end - 1, of which either all or none have an item at the offset. */
static void difference_run(const struct differencing *differencing, size_t first, size_t end,
                           bool paired) {
  const struct difference_request *request = differencing->request;
  const uint32_t *ids = request->partitions ? request->partitions->ids : NULL;
  struct block_buffer buffers[4];
  for (; first < end; first += BLOCK_ITEMS) {
    size_t count = block_size(first, end), other = first + (size_t)request->offset;
    struct block left = block_read(&request->left, first, end, &buffers[0]);
    struct block right =
        paired ? block_read(&request->right, other, other + (end - first), &buffers[1])
               : block_constant(value_null(), count, &buffers[1]);
    if (paired && ids && ids[MINIMUM(first, other)] != ids[MAXIMUM(first, other) + count - 1])
      right = block_where_equal(right, ids + first, ids + other, count, &buffers[2]);
    struct block difference = block_binary(OP_SUBTRACT, request->swapped ? right : left,
                                           request->swapped ? left : right, count, &buffers[3]);
    block_write(difference, count, differencing->out, first);
  }
}

static size_t clamp(int64_t item, size_t low, size_t high) {
  return (size_t)MINIMUM(MAXIMUM(item, (int64_t)low), (int64_t)high);
}

static void difference_range(void *context, size_t first, size_t end, int worker) {
  (void)worker;
  const struct differencing *differencing = context;
  int64_t offset = differencing->request->offset;
  size_t paired_first = clamp(-offset, first, end);
  size_t paired_end = clamp(differencing->count - offset, first, end);
  difference_run(differencing, first, paired_first, false);
  difference_run(differencing, paired_first, paired_end, true);
  difference_run(differencing, paired_end, end, false);
}

bool cpu_adjacent_difference(struct job *job, const struct difference_request *request,
                             uint32_t count, struct output out) {
  struct differencing differencing = {request, count, out};
  job_note(job, "adjacent difference");
  return control_ranges(job->control, count, BLOCK_GRAIN, difference_range, &differencing);
}

struct placing {
  struct segments segments, peers;
  int64_t offset;
  enum rank_function function;
  uint32_t count;
  uint32_t *items;
  uint64_t *ranks;
};

static void shift_range(void *context, size_t first, size_t end, int worker) {
  (void)worker;
  const struct placing placing = *(const struct placing *)context;
  for (size_t i = first; i < end; i++)
    placing.items[i] = position_shifted(&placing.segments, i, placing.offset, placing.count);
}

bool cpu_shift(struct job *job, const struct segments *partitions, int64_t offset, uint32_t count,
               uint32_t *items) {
  struct placing placing = {segments_or_whole(partitions), .offset = offset, .count = count,
                            .items = items};
  return control_ranges(job->control, count, BLOCK_GRAIN, shift_range, &placing);
}

static void ends_range(void *context, size_t first, size_t end, int worker) {
  (void)worker;
  const struct placing placing = *(const struct placing *)context;
  for (size_t i = first; i < end; i++)
    placing.items[i] = position_last(&placing.segments, i, placing.count);
}

bool cpu_segment_ends(struct job *job, const struct segments *segments, uint32_t count,
                      uint32_t *items) {
  struct placing placing = {segments_or_whole(segments), .count = count, .items = items};
  return control_ranges(job->control, count, BLOCK_GRAIN, ends_range, &placing);
}

static void rank_range(void *context, size_t first, size_t end, int worker) {
  (void)worker;
  const struct placing placing = *(const struct placing *)context;
  for (size_t i = first; i < end; i++)
    placing.ranks[i] = position_rank(placing.function, &placing.segments, &placing.peers, i);
}

bool cpu_rank(struct job *job, enum rank_function function, const struct segments *partitions,
              const struct segments *peers, uint32_t count, uint64_t *out) {
  struct placing placing = {segments_or_whole(partitions), segments_or_whole(peers),
                            .function = function, .ranks = out};
  job_note(job, "rank");
  return control_ranges(job->control, count, BLOCK_GRAIN, rank_range, &placing);
}
