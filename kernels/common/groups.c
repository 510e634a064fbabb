/* The parts of grouping that are the same on every backend. */
#include "kernels/common/groups.h"

/* Clearing 64 slots costs less than sorting a few items. */
enum { ALWAYS_SLOTTED_WIDTH = 6 };

uint32_t groups_slot_count(const struct key_layout *keys, uint32_t count, int widest) {
  if (count == 0 || keys->width > widest)
    return 0;
  uint32_t slot_count = (uint32_t)1 << keys->width;
  /* Two items for each slot keep a table of sums within 12 bytes an item. */
  return keys->width <= ALWAYS_SLOTTED_WIDTH || slot_count <= count / 2 ? slot_count : 0;
}

bool groups_allocate_slotted(struct job *job, uint32_t slot_count, uint32_t count,
                             struct groups *groups) {
  uint32_t *memory = job_allocate(job, (size_t)count + 2 * (size_t)slot_count, sizeof *memory);
  if (!memory)
    return false;
  *groups = (struct groups){.form = GROUPS_SLOTTED,
                            .slot_count = slot_count,
                            .first_items = memory,
                            .group_slots = memory + slot_count,
                            .item_slots = memory + 2 * (size_t)slot_count};
  job_note(job, "slotted groups");
  return true;
}

/* Splits the items, taken in order. Fields that read through the same rows share their new ones. */
static bool split_in_order(struct job *job, const struct key_layout *keys, uint32_t count,
                           struct groups *groups) {
  const struct kernels *kernels = job->backend->kernels;
  struct key_layout ordered = *keys;
  uint32_t *composed[KEY_FIELD_LIMIT] = {0};
  for (int i = 0; i < keys->field_count; i++) {
    const uint32_t *rows = keys->fields[i].vector.rows;
    int same = 0;
    while (keys->fields[same].vector.rows != rows)
      same++;
    if (rows && same == i) {
      composed[i] = job_allocate(job, count, sizeof(uint32_t));
      if (!composed[i] || !kernels->compose(job, rows, groups->order, count, composed[i]))
        return false;
    }
    ordered.fields[i].vector.rows = rows ? composed[same] : groups->order;
  }
  if (!kernels->split(job, &ordered, count, &groups->segments))
    return false;
  for (int i = 0; i < keys->field_count; i++)
    job_release(job, composed[i]);
  return true;
}

bool groups_by_sorting(struct job *job, const struct key_layout *keys, uint32_t count,
                       struct groups *groups) {
  const struct kernels *kernels = job->backend->kernels;
  *groups = (struct groups){.form = GROUPS_SORTED};
  groups->order = job_allocate(job, count, sizeof *groups->order);
  if (!groups->order || !kernels->order(job, keys, count, 0, count, groups->order) ||
      !split_in_order(job, keys, count, groups))
    return false;
  job_note(job, "sorted groups");
  groups->count = groups->segments.count;
  groups->first_items = job_allocate(job, groups->count, sizeof *groups->first_items);
  return groups->first_items && kernels->compose(job, groups->order, groups->segments.starts,
                                                 groups->count, groups->first_items);
}

struct scan_shape scan_shape_of_groups(const struct groups *groups, uint32_t count) {
  if (groups->form == GROUPS_SINGLE)
    return (struct scan_shape){.count = count};
  return (struct scan_shape){.segments = groups->segments, .order = groups->order, .count = count};
}

struct scan_shape scan_shape_of_window(const struct segments *partitions, uint32_t count) {
  struct scan_shape shape = {.count = count, .running = true};
  if (partitions && partitions->count > 1)
    shape.segments = *partitions;
  return shape;
}
