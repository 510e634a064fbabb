/* Sort and group keys: from expressions to the layouts that the kernels take. */
#include "ext/engine/fragment.h"

bool keys_layout(struct run *run, const struct keys *keys, const uint32_t *items, uint32_t count,
                 struct key_layout *layout) {
  layout->field_count = layout->width = 0;
  /* Keys mostly share one list of rows, which is then composed once. */
  const uint32_t *last_rows = NULL, *selected_rows = items;
  for (int i = 0; i < keys->count; i++) {
    struct series series = keys->items[i].series;
    if (series.vector.rows != last_rows) {
      last_rows = series.vector.rows;
      if (!series_select(run, &series, items, count))
        return false;
      selected_rows = series.vector.rows;
    }
    series.vector.rows = selected_rows;
    struct vector vector;
    if (!series_vector(run, &series, &vector))
      return false;
    key_layout_add(layout, &vector, &series.summary, keys->items[i].descending,
                   keys->items[i].nulls_last);
  }
  return true;
}

uint32_t *keys_order(struct run *run, const struct keys *keys, uint32_t first, uint32_t wanted) {
  struct key_layout layout;
  uint32_t *items = run_allocate_rows(run, wanted);
  return items && keys_layout(run, keys, NULL, 0, &layout) &&
                 run->kernels->order(&run->job, &layout, run_count(run), first, wanted, items)
             ? items
             : NULL;
}

bool keys_split(struct run *run, const struct keys *keys, const uint32_t *order,
                struct segments *segments) {
  struct key_layout layout;
  return keys_layout(run, keys, order, run_count(run), &layout) &&
         run->kernels->split(&run->job, &layout, run_count(run), segments);
}

/* Replaces the keys by one: each row's rank among their distinct values. */
static bool fold(struct run *run, struct keys *keys) {
  uint32_t count = run_count(run);
  struct segments runs;
  struct series ranks;
  uint32_t *order = keys_order(run, keys, 0, count);
  uint32_t *places = order ? run_allocate_rows(run, count) : NULL;
  if (!places || !keys_split(run, keys, order, &runs) ||
      !run->kernels->invert(&run->job, order, count, places) ||
      !run->kernels->compose(&run->job, runs.ids, places, count, order) ||
      !fragment_number_rows(run, order, 0, &ranks) || !series_summarize(run, &ranks, 0))
    return false;
  const void *spent[] = {order, places, runs.ids, runs.starts};
  for (size_t i = 0; i < LENGTH_OF(spent); i++)
    job_release(&run->job, spent[i]);
  keys->items[0] = (struct key){.series = ranks};
  keys->count = 1;
  return true;
}

bool keys_add(struct run *run, struct keys *keys, const struct sort_key *list, int count) {
  for (int i = 0; i < count; i++) {
    if (keys->count == KEY_LIMIT && !fold(run, keys))
      return false;
    struct key *key = &keys->items[keys->count++];
    key->descending = list[i].descending;
    key->nulls_last = list[i].nulls_last;
    if (!series_of_expr(run, list[i].expr, transform_rank(list[i].collation), &key->series) ||
        !series_summarize(run, &key->series, 0))
      return false;
  }
  return true;
}

int keys_that_matter(const struct run *run, const struct sort_key *list, int count) {
  int rowid = run->query->plan->schema->rowid;
  for (int i = 0; i < count; i++)
    if (list[i].expr->kind == EXPR_SLOT && list[i].expr->slot == rowid &&
        run->slots[rowid].series.tags == HAS_INTEGER)
      return run->in_source_order && !list[i].descending ? i : i + 1;
  return count;
}

uint32_t *run_order(struct run *run, const struct sort_key *list, int count, uint32_t first,
                    uint32_t wanted) {
  struct keys keys;
  keys.count = 0;
  return keys_add(run, &keys, list, keys_that_matter(run, list, count))
             ? keys_order(run, &keys, first, wanted)
             : NULL;
}
