/* Finds the rows that are as an earlier map saw them.
 *
 * The leaves come from the interior pages, since a page that has left the table need not have been
 * written. A leaf is unchanged if it has the same page number and digest, and so has each overflow
 * page that was read for it. */
#include <stdlib.h>

#include "ext/column/builder.h"
#include "ext/column/hash.h"
#include "ext/source/digest.h"
#include "ext/source/interior.h"
#include "kernels/common/memory.h"

#define NO_LEAF UINT32_MAX

enum { TASK_BYTES = 1 << 20 };

struct page_worker {
  _Alignas(64) struct buffer pages;
  struct overflow_reader chains;
  struct status status;
};

struct map_comparison {
  struct control *control;
  const struct btree *tree;
  const struct page_map *old;
  const uint8_t *written;
  struct page_map *map;

  uint32_t *old_leaves; /* for each leaf, the old one with its page number */
  uint32_t *unread;     /* the leaves, or else the old overflow pages, that must be read */
  size_t unread_count;
  bool *differs;    /* beside `unread`, for overflow pages */
  uint8_t *changed; /* the leaves of those that differ */
  struct page_worker *workers;
};

static bool is_in_file(const struct map_comparison *comparison, uint32_t page) {
  return page <= comparison->tree->file.page_count;
}

static bool may_differ(const struct map_comparison *comparison, uint32_t page) {
  return !comparison->written || !is_in_file(comparison, page) ||
         page_set_has(comparison->written, page);
}

/* The two lists of leaves mostly begin and end alike, and only the rest is looked up. */
static bool match_leaves(struct map_comparison *comparison) {
  const struct mapped_leaf *old = comparison->old->leaves, *leaves = comparison->map->leaves;
  size_t first = 0, old_end = comparison->old->leaf_count, end = comparison->map->leaf_count;
  for (; first < MINIMUM(old_end, end) && old[first].page == leaves[first].page; first++)
    comparison->old_leaves[first] = (uint32_t)first;
  while (first < MINIMUM(old_end, end) && old[old_end - 1].page == leaves[end - 1].page)
    comparison->old_leaves[--end] = (uint32_t)--old_end;
  struct hash_table table = {0};
  bool ok = hash_grow(&table);
  for (size_t i = first; ok && i < old_end; i++)
    ok = hash_put_word(&table, old[i].page, (uint32_t)i);
  for (size_t i = first; ok && i < end; i++) {
    const struct hash_slot *slot = hash_find_word(&table, leaves[i].page);
    comparison->old_leaves[i] = slot->hash ? slot->index : NO_LEAF;
  }
  hash_clear(&table);
  return ok || status_no_memory(&comparison->control->status);
}

static void digest_leaves(void *context, size_t first, size_t end, int number) {
  const struct map_comparison *comparison = context;
  struct page_worker *worker = &comparison->workers[number];
  size_t page_size = comparison->map->page_size;
  for (size_t run; first < end && worker->status.code == STATUS_OK; first += run) {
    const uint32_t *unread = comparison->unread + first;
    struct mapped_leaf *leaves = comparison->map->leaves + *unread;
    for (run = 1; first + run < end && (run + 1) * page_size <= BTREE_READ_LIMIT; run++)
      if (unread[run] != *unread + run)
        break;
    if (!leaves_read(comparison->tree, leaves, run, &worker->pages, &worker->status))
      return;
    for (size_t i = 0; i < run; i++) {
      leaves[i].cells = page_cell_count(worker->pages.bytes + i * page_size);
      leaves[i].digest = digest_of(worker->pages.bytes + i * page_size, page_size);
    }
  }
}

/* False on failure too. */
static bool overflow_is_unchanged(const struct map_comparison *comparison,
                                  struct page_worker *worker, const struct mapped_overflow *old) {
  const struct btree_file *file = &comparison->tree->file;
  for (uint32_t page = old->page, left = old->count; left > 0; page++, left--) {
    if (!may_differ(comparison, page))
      continue;
    const uint8_t *bytes =
        is_in_file(comparison, page)
            ? overflow_read(&worker->chains, file, page, old->whole, left, &worker->status)
            : NULL;
    if (!bytes || (old->whole ? !digests_match(digest_of(bytes, file->page_size), old->digest)
                              : load_32(bytes) != (left > 1 ? page + 1 : old->last_link)))
      return false;
  }
  return true;
}

static void compare_overflows(void *context, size_t first, size_t end, int number) {
  const struct map_comparison *comparison = context;
  struct page_worker *worker = &comparison->workers[number];
  for (size_t i = first; i < end && worker->status.code == STATUS_OK; i++)
    comparison->differs[i] = !overflow_is_unchanged(
        comparison, worker, &comparison->old->overflows.items[comparison->unread[i]]);
}

static bool read_unread(struct map_comparison *comparison, control_range *range) {
  struct control *control = comparison->control;
  if (!control_ranges(control, comparison->unread_count, TASK_BYTES / comparison->map->page_size,
                      range, comparison))
    return false;
  for (int i = 0; i < control->threads; i++)
    if (comparison->workers[i].status.code != STATUS_OK) {
      control->status = comparison->workers[i].status;
      return false;
    }
  return true;
}

static bool fill_leaves(struct map_comparison *comparison) {
  struct page_map *map = comparison->map;
  const struct mapped_leaf *old = comparison->old->leaves;
  const uint32_t *old_leaves = comparison->old_leaves;
  uint64_t rows = map->separators ? map->leaf_count - 1 : 0;
  for (size_t i = 0; i < map->leaf_count; i++)
    if (old_leaves[i] == NO_LEAF || may_differ(comparison, map->leaves[i].page))
      comparison->unread[comparison->unread_count++] = (uint32_t)i;
    else
      rows += (map->leaves[i] = old[old_leaves[i]]).cells;
  if (!read_unread(comparison, digest_leaves))
    return false;
  for (size_t i = 0; i < comparison->unread_count; i++)
    rows += map->leaves[comparison->unread[i]].cells;
  map->rows = (uint32_t)rows;
  return column_rows_can_be_numbered(&comparison->control->status, rows);
}

static bool any_may_differ(const struct map_comparison *comparison,
                           const struct mapped_overflow *run) {
  for (uint32_t i = 0; i < run->count; i++)
    if (may_differ(comparison, run->page + i))
      return true;
  return false;
}

static bool check_overflows(struct map_comparison *comparison) {
  const struct overflow_list *list = &comparison->old->overflows;
  comparison->unread_count = 0;
  for (size_t i = 0; i < list->count; i++)
    if (any_may_differ(comparison, &list->items[i]))
      comparison->unread[comparison->unread_count++] = (uint32_t)i;
  if (!read_unread(comparison, compare_overflows))
    return false;
  for (size_t i = 0; i < comparison->unread_count; i++) {
    uint32_t leaf = list->items[comparison->unread[i]].leaf;
    if (comparison->differs[i] && is_in_file(comparison, leaf))
      page_set_add(comparison->changed, leaf);
  }
  return true;
}

static bool is_unchanged(const struct map_comparison *comparison, size_t old_leaf, size_t leaf) {
  const struct page_map *old = comparison->old, *map = comparison->map;
  return digests_match(old->leaves[old_leaf].digest, map->leaves[leaf].digest) &&
         page_map_leaf_rows(old, old_leaf) == page_map_leaf_rows(map, leaf) &&
         (!map->separators ||
          digests_match(old->separators[old_leaf].digest, map->separators[leaf].digest)) &&
         (!old->overflows.count || !page_set_has(comparison->changed, map->leaves[leaf].page));
}

/* The new map goes on to watch the overflow pages of the leaves that are kept. */
static bool keep_leaves(const struct map_comparison *comparison, struct spans *spans,
                        uint8_t *kept) {
  const struct page_map *old = comparison->old;
  struct page_map *map = comparison->map;
  uint32_t old_row = 0, row = 0;
  struct span run = {0};
  for (size_t leaf = 0, passed = 0; leaf < map->leaf_count;
       row += page_map_leaf_rows(map, leaf++)) {
    size_t old_leaf = comparison->old_leaves[leaf];
    if (old_leaf == NO_LEAF || old_leaf < passed || !is_unchanged(comparison, old_leaf, leaf))
      continue;
    while (passed <= old_leaf)
      old_row += page_map_leaf_rows(old, passed++);
    uint32_t count = page_map_leaf_rows(map, leaf);
    if (run.old_first + run.count != old_row - count || run.first + run.count != row) {
      spans_add(spans, run);
      run = (struct span){old_row - count, row, 0};
    }
    run.count += count;
    if (old->overflows.count)
      page_set_add(kept, map->leaves[leaf].page);
  }
  spans_add(spans, run);
  for (size_t i = 0; i < old->overflows.count; i++) {
    struct mapped_overflow overflow = old->overflows.items[i];
    if (is_in_file(comparison, overflow.leaf) && page_set_has(kept, overflow.leaf) &&
        !overflow_list_add(&map->overflows, overflow))
      return false;
  }
  return true;
}

/* NULL on failure. */
static struct spans *find_spans(const struct map_comparison *comparison) {
  const struct page_map *map = comparison->map;
  struct spans *spans = spans_create(comparison->old->rows, map->rows, map->leaf_count);
  uint8_t *kept = page_set_create(comparison->tree->file.page_count);
  bool ok = spans && kept && keep_leaves(comparison, spans, kept);
  struct spans *fitted = ok ? spans_create(spans->old_rows, spans->rows, spans->count) : NULL;
  for (size_t i = 0; fitted && i < spans->count; i++)
    spans_add(fitted, spans->items[i]);
  spans_release(spans);
  free(kept);
  if (!fitted)
    status_no_memory(&comparison->control->status);
  return fitted;
}

bool btree_compare(struct control *control, const struct btree *tree, const struct page_map *old,
                   const uint8_t *written, struct page_map **map, struct spans **spans) {
  struct map_comparison comparison = {control, tree, old, written,
                                      .map = interior_find_leaves(control, tree, old, written)};
  if (!comparison.map)
    return false;
  size_t leaves = comparison.map->leaf_count, threads = (size_t)control->threads;
  comparison.old_leaves = malloc(leaves * sizeof *comparison.old_leaves);
  comparison.unread = malloc(MAXIMUM(leaves, old->overflows.count) * sizeof *comparison.unread);
  comparison.differs = malloc(old->overflows.count + 1);
  comparison.changed = page_set_create(tree->file.page_count);
  if ((comparison.workers = memory_allocate(threads * sizeof *comparison.workers)))
    memset(comparison.workers, 0, threads * sizeof *comparison.workers);
  bool ok = ((comparison.old_leaves && comparison.unread && comparison.differs &&
              comparison.changed && comparison.workers) ||
             status_no_memory(&control->status)) &&
            match_leaves(&comparison) && fill_leaves(&comparison) && check_overflows(&comparison) &&
            (*spans = find_spans(&comparison));
  for (size_t i = 0; comparison.workers && i < threads; i++) {
    free(comparison.workers[i].pages.bytes);
    free(comparison.workers[i].chains.pages.bytes);
  }
  free(comparison.workers);
  free(comparison.changed);
  free(comparison.differs);
  free(comparison.unread);
  free(comparison.old_leaves);
  if (ok)
    *map = comparison.map;
  else
    page_map_free(comparison.map);
  return ok;
}
