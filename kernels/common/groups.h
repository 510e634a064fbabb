/* What the backends share of grouping: the choice of form, the sorted form, and extremes. */
#ifndef GPUSORT_COMMON_GROUPS_H
#define GPUSORT_COMMON_GROUPS_H

#include "kernels/kernels.h"

BEGIN_C

/* The slots of a table that these keys index, or 0 if the items are better sorted, as they are when
 * the keys have more than `widest` bits. */
uint32_t groups_slot_count(const struct key_layout *keys, uint32_t count, int widest);

/* `group` by the backend's own order, split and compose. */
bool groups_by_sorting(struct job *job, const struct key_layout *keys, uint32_t count,
                       struct groups *groups);

/* Allocates the arrays of GROUPS_SLOTTED, with room for as many groups as there could be. */
bool groups_allocate_slotted(struct job *job, uint32_t slot_count, uint32_t count,
                             struct groups *groups);

/* The items that a scan runs over, and what it writes. */
struct scan_shape {
  struct segments segments; /* with no arrays, all the items are one segment */
  const uint32_t *order;    /* optional: the item at each place */
  uint32_t count;
  bool running; /* an output for each place; otherwise for each segment */
};

/* For GROUPS_SINGLE and GROUPS_SORTED. */
struct scan_shape scan_shape_of_groups(const struct groups *groups, uint32_t count);

/* The partitions may be NULL. */
struct scan_shape scan_shape_of_window(const struct segments *partitions, uint32_t count);

HOST_DEVICE uint32_t scan_segment_at(const struct scan_shape *shape, size_t place) {
  return shape->segments.ids ? shape->segments.ids[place] : 0;
}

/* For one past the last segment, the number of items. */
HOST_DEVICE size_t scan_segment_start(const struct scan_shape *shape, size_t segment) {
  return shape->segments.ids ? shape->segments.starts[segment] : segment ? shape->count : 0;
}

/* Where the segment starts that goes on past places first to end - 1, but no earlier than `first`.
 * The places from there on are all that later ones need to know of these. */
HOST_DEVICE size_t scan_open_start(const struct scan_shape *shape, size_t first, size_t end) {
  if (end == shape->count)
    return end;
  size_t start = scan_segment_start(shape, scan_segment_at(shape, end));
  return MAXIMUM(start, first);
}

/* The least or greatest value so far, and its earliest item. All zero is none. */
struct extreme {
  uint64_t merit; /* among the values of one tag, higher is better */
  uint32_t item;
  uint8_t tag;
};

/* From an ordinal to a merit, and back. */
HOST_DEVICE uint64_t extreme_flip(uint64_t number, bool greatest) {
  return number ^ ((uint64_t)greatest - 1);
}

HOST_DEVICE struct extreme extreme_make(struct value value, size_t item, bool greatest) {
  struct extreme extreme = {extreme_flip(value_ordinal(value), greatest), (uint32_t)item,
                            value.tag};
  return extreme;
}

HOST_DEVICE struct value extreme_value(struct extreme extreme, bool greatest) {
  uint64_t ordinal = extreme_flip(extreme.merit, greatest);
  struct value value = {extreme.tag == TAG_INTEGER ? ordinal ^ SIGN_BIT : ordinal, extreme.tag};
  return extreme.tag == TAG_REAL ? value_real(real_from_ordinal(ordinal)) : value;
}

HOST_DEVICE uint32_t extreme_item(struct extreme extreme) {
  return extreme.tag == TAG_NULL ? ROW_NONE : extreme.item;
}

HOST_DEVICE struct extreme extreme_better(struct extreme a, struct extreme b, bool greatest) {
  int order = (a.merit > b.merit) - (a.merit < b.merit);
  if (a.tag != b.tag) {
    if (a.tag == TAG_NULL || b.tag == TAG_NULL)
      return a.tag == TAG_NULL ? b : a;
    order = value_compare(extreme_value(a, greatest), extreme_value(b, greatest));
    order = greatest ? order : -order;
  }
  return order > 0 || (order == 0 && a.item < b.item) ? a : b;
}

END_C

#endif
