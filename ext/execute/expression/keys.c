#include "ext/execute/expression/keys.h"

#include "ext/execute/expression/twins.h"

/* One bit that is set for a real. */
static void add_type_field(struct key_layout *layout, const struct vector *vector) {
  layout->fields[layout->field_count++] =
      (struct key_field){*vector, .offset = {[TAG_REAL] = 1}, .source = KEY_TAG, .width = 1};
  layout->width++;
}

bool keys_layout(struct execution *execution, const struct keys *keys, const uint32_t *items,
                 uint32_t count, struct key_layout *layout) {
  layout->field_count = layout->width = 0;
  /* Keys mostly share one list of rows, which is then composed once. */
  const uint32_t *last_rows = NULL, *selected_rows = items;
  for (int i = 0; i < keys->count; i++) {
    struct array array = keys->items[i].array;
    if (array.vector.rows != last_rows) {
      last_rows = array.vector.rows;
      if (!array_take(execution, &array, items, count))
        return false;
      selected_rows = array.vector.rows;
    }
    array.vector.rows = selected_rows;
    array.count = count;
    struct vector vector;
    if (!array_vector(execution, &array, &vector))
      return false;
    key_layout_add(layout, &vector, &array.summary, keys->items[i].descending,
                   keys->items[i].nulls_last);
    if (keys->exact && (array.tags & HAS_NUMBER) == HAS_NUMBER)
      add_type_field(layout, &vector);
  }
  return true;
}

uint32_t *keys_order(struct execution *execution, const struct keys *keys, uint32_t first,
                     uint32_t wanted) {
  struct key_layout layout;
  uint32_t *items = execution_allocate_rows(execution, wanted);
  return items && keys_layout(execution, keys, NULL, keys->relation->count, &layout) &&
                 execution->kernels->order(&execution->job, &layout, keys->relation->count, first,
                                           wanted, items)
             ? items
             : NULL;
}

bool keys_split(struct execution *execution, const struct keys *keys, const uint32_t *order,
                struct segments *segments) {
  struct key_layout layout;
  return keys_layout(execution, keys, order, keys->relation->count, &layout) &&
         execution->kernels->split(&execution->job, &layout, keys->relation->count, segments);
}

/* Replaces the keys by one: each row's rank among their distinct values. */
static bool fold(struct execution *execution, struct keys *keys) {
  uint32_t count = keys->relation->count;
  struct segments runs;
  struct array ranks;
  uint32_t *order = keys_order(execution, keys, 0, count);
  uint32_t *places = order ? execution_allocate_rows(execution, count) : NULL;
  if (!places || !keys_split(execution, keys, order, &runs) ||
      !execution->kernels->invert(&execution->job, order, count, places) ||
      !execution->kernels->compose(&execution->job, runs.ids, places, count, order) ||
      !array_of_row_numbers(execution, order, false, count, 0, &ranks) ||
      !array_summarize(execution, &ranks, 0))
    return false;
  const void *spent[] = {order, places, runs.ids, runs.starts};
  for (size_t i = 0; i < LENGTH_OF(spent); i++)
    job_release(&execution->job, spent[i]);
  keys->hides_twins = keys_may_have_twins(keys);
  keys->items[0] = (struct key){.array = ranks};
  keys->count = 1;
  return true;
}

/* A key that tells types apart may take two of a layout's fields. */
bool keys_add_array(struct execution *execution, struct keys *keys, const struct array *array) {
  if (keys->count >= (keys->exact ? KEY_LIMIT / 2 : KEY_LIMIT) && !fold(execution, keys))
    return false;
  keys->items[keys->count] = (struct key){.array = *array};
  return array_summarize(execution, &keys->items[keys->count++].array, 0);
}

bool keys_take(struct execution *execution, struct keys *keys, const uint32_t *items,
               const struct relation *selected) {
  keys->relation = selected;
  for (int i = 0; i < keys->count; i++)
    if (!array_take(execution, &keys->items[i].array, items, selected->count))
      return false;
  return true;
}

bool rows_sort(struct execution *execution, const uint32_t **rows, uint32_t count) {
  struct keys keys = {&(struct relation){.count = count}, .count = 1};
  uint32_t *order;
  return array_of_row_numbers(execution, *rows, false, count, 0, &keys.items[0].array) &&
         array_summarize(execution, &keys.items[0].array, 0) &&
         (order = keys_order(execution, &keys, 0, count)) &&
         rows_compose(execution, *rows, order, count, rows);
}

bool keys_group(struct execution *execution, const struct keys *keys, const uint32_t *items,
                uint32_t count, struct groups *groups) {
  struct key_layout layout;
  *groups = (struct groups){.form = GROUPS_SINGLE, .count = 1};
  return keys->count == 0 || (keys_layout(execution, keys, items, count, &layout) &&
                              execution->kernels->group(&execution->job, &layout, count, groups));
}

static uint32_t *download_rows(struct execution *execution, const uint32_t *rows, uint32_t count) {
  return execution_download(execution, rows, count * sizeof *rows);
}

static bool list_slotted(struct execution *execution, const struct groups *groups, uint32_t count,
                         uint32_t *of_rows) {
  const uint32_t *item_slots = download_rows(execution, groups->item_slots, count);
  const uint32_t *slots =
      item_slots ? download_rows(execution, groups->group_slots, groups->count) : NULL;
  uint32_t *of_slots =
      slots ? job_allocate(&execution->host_job, groups->slot_count, sizeof *of_slots) : NULL;
  for (uint32_t group = 0; of_slots && group < groups->count; group++)
    of_slots[slots[group]] = group;
  for (uint32_t item = 0; of_slots && item < count; item++)
    of_rows[item] = of_slots[item_slots[item]];
  return of_slots;
}

static bool list_sorted(struct execution *execution, const struct groups *groups, uint32_t count,
                        uint32_t *of_rows) {
  const uint32_t *ids = download_rows(execution, groups->segments.ids, count), *order = NULL;
  if (!ids || (groups->order && !(order = download_rows(execution, groups->order, count))))
    return false;
  for (uint32_t place = 0; place < count; place++)
    of_rows[order ? order[place] : place] = ids[place];
  return true;
}

const uint32_t *groups_of_rows_on_host(struct execution *execution, const struct groups *groups,
                                       uint32_t count) {
  uint32_t *of_rows = job_allocate(&execution->host_job, count, sizeof *of_rows);
  if (!of_rows || groups->count <= 1)
    return of_rows ? memset(of_rows, 0, count * sizeof *of_rows) : NULL;
  return (groups->form == GROUPS_SLOTTED ? list_slotted : list_sorted)(execution, groups, count,
                                                                       of_rows)
             ? of_rows
             : NULL;
}
