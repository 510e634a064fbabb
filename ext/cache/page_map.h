/* The pages that a table's cached columns were decoded from, with a digest of each. A row is as it
 * was for as long as its leaf is, and the overflow pages that were read for it. */
#ifndef GPUSORT_CACHE_PAGE_MAP_H
#define GPUSORT_CACHE_PAGE_MAP_H

#include "ext/cache/file_version.h"

struct digest {
  uint64_t low, high;
};

static inline bool digests_match(struct digest a, struct digest b) {
  return a.low == b.low && a.high == b.high;
}

struct mapped_leaf {
  uint32_t page, cells;
  struct digest digest;
};

/* A WITHOUT ROWID table has one row in an interior page between each two leaves. It counts as the
 * last row of the leaf before it. */
struct mapped_separator {
  uint32_t page, offset; /* of its cell; the last leaf has none, and page 0 */
  struct digest digest;
};

/* An interior page whose children are leaves. */
struct mapped_branch {
  uint32_t page, first_leaf, leaf_count;
};

/* An overflow page whose bytes were used, or a run of neighbouring ones that were only passed
 * through, on the way to a later field. In a run, each page but the last links to the next. */
struct mapped_overflow {
  uint32_t page, leaf; /* both page numbers */
  uint32_t count;      /* of the pages */
  bool whole;          /* it is of the first kind */
  union {
    struct digest digest; /* if whole */
    uint32_t last_link;   /* if not */
  };
};

struct overflow_list {
  struct mapped_overflow *items;
  size_t count, capacity;
};

struct page_map {
  struct file_version version;
  uint32_t page_size, rows;
  size_t leaf_count, branch_count;
  struct mapped_branch *branches;
  struct mapped_leaf *leaves;          /* in the order of their rows */
  struct mapped_separator *separators; /* beside them; NULL in a rowid table */
  struct overflow_list overflows;      /* ascending by page */
};

static inline bool page_map_has_separator(const struct page_map *map, size_t leaf) {
  return map->separators && map->separators[leaf].page;
}

static inline uint32_t page_map_leaf_rows(const struct page_map *map, size_t leaf) {
  return map->leaves[leaf].cells + page_map_has_separator(map, leaf);
}

void page_map_free(struct page_map *map); /* NULL is allowed */
size_t page_map_bytes(const struct page_map *map);

/* Both are false if out of memory, and then change nothing. */

/* Joins the item to the list's last run if it can. */
bool overflow_list_add(struct overflow_list *list, struct mapped_overflow item);

/* It may reorder `more`. */
bool page_map_add_overflows(struct page_map *map, struct overflow_list *more);

#endif
