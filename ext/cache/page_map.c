#include "ext/cache/page_map.h"

#include <stdlib.h>

enum { LONGEST_RUN = 32 }; /* so that checking one is a small task */

void page_map_free(struct page_map *map) {
  if (!map)
    return;
  free(map->branches);
  free(map->leaves);
  free(map->separators);
  free(map->overflows.items);
  free(map);
}

size_t page_map_bytes(const struct page_map *map) {
  return map->leaf_count * (sizeof *map->leaves + (map->separators ? sizeof *map->separators : 0)) +
         map->branch_count * sizeof *map->branches +
         map->overflows.count * sizeof *map->overflows.items;
}

static bool continues(const struct mapped_overflow *run, const struct mapped_overflow *next) {
  return !run->whole && !next->whole && run->leaf == next->leaf && run->last_link == next->page &&
         run->page + run->count == next->page && run->count + next->count <= LONGEST_RUN;
}

bool overflow_list_add(struct overflow_list *list, struct mapped_overflow item) {
  if (list->count && continues(&list->items[list->count - 1], &item)) {
    struct mapped_overflow *last = &list->items[list->count - 1];
    last->count += item.count;
    last->last_link = item.last_link;
    return true;
  }
  if (list->count == list->capacity) {
    struct mapped_overflow *larger =
        realloc(list->items, (2 * list->capacity + 64) * sizeof *larger);
    if (!larger)
      return false;
    list->items = larger;
    list->capacity = 2 * list->capacity + 64;
  }
  list->items[list->count++] = item;
  return true;
}

/* Of the items that start at one page, the longest comes first, and then one that is whole. */
static int compare_overflows(const void *left, const void *right) {
  const struct mapped_overflow *a = left, *b = right;
  uint64_t first = (uint64_t)a->page << 32 | a->leaf, second = (uint64_t)b->page << 32 | b->leaf;
  if (first != second)
    return first < second ? -1 : 1;
  return a->count != b->count ? (int)b->count - (int)a->count : b->whole - a->whole;
}

/* Whether every change that `b` would notice, `a` would too. */
static bool covers(const struct mapped_overflow *a, const struct mapped_overflow *b) {
  return a->page == b->page && a->leaf == b->leaf && a->count >= b->count && a->whole >= b->whole;
}

static bool is_ascending(const struct overflow_list *list) {
  for (size_t i = 1; i < list->count; i++)
    if (compare_overflows(&list->items[i - 1], &list->items[i]) > 0)
      return false;
  return true;
}

bool page_map_add_overflows(struct page_map *map, struct overflow_list *more) {
  if (more->count == 0)
    return true;
  const struct overflow_list *known = &map->overflows;
  struct overflow_list all = {.capacity = known->count + more->count};
  if (!(all.items = malloc(all.capacity * sizeof *all.items)))
    return false;
  if (!is_ascending(more))
    qsort(more->items, more->count, sizeof *more->items, compare_overflows);
  for (size_t i = 0, j = 0; i + j < all.capacity;) {
    bool from_known =
        j == more->count ||
        (i < known->count && compare_overflows(&known->items[i], &more->items[j]) <= 0);
    struct mapped_overflow next = from_known ? known->items[i++] : more->items[j++];
    if (!all.count || !covers(&all.items[all.count - 1], &next))
      all.items[all.count++] = next;
  }
  free(known->items);
  map->overflows = all;
  return true;
}
