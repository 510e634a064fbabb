#include "ext/source/interior.h"

#include <stdlib.h>

#include "ext/column/hash.h"
#include "ext/source/digest.h"

/* The pages at one depth are held as if they were the leaves. */
struct descent {
  const struct btree *tree;
  struct status *status;
  struct buffer page;
  struct page_map *level;
  size_t capacity;
  const struct page_map *old;
  struct hash_table unwritten; /* the old branches that are as they were, by page */
};

static bool reserve(struct descent *descent, size_t count) {
  struct page_map *level = descent->level;
  if (count <= descent->capacity)
    return true;
  struct mapped_leaf *leaves = realloc(level->leaves, count * sizeof *leaves);
  level->leaves = leaves ? leaves : level->leaves;
  struct mapped_separator *separators = leaves && descent->tree->without_rowid
                                            ? realloc(level->separators, count * sizeof *separators)
                                            : NULL;
  level->separators = separators ? separators : level->separators;
  descent->capacity = count;
  return (leaves && (separators || !descent->tree->without_rowid)) ||
         status_no_memory(descent->status);
}

static bool begin_level(struct descent *descent, size_t likely_pages) {
  descent->capacity = 0;
  if (!(descent->level = calloc(1, sizeof *descent->level)))
    return status_no_memory(descent->status);
  descent->level->page_size = descent->tree->file.page_size;
  return reserve(descent, MAXIMUM(likely_pages, 1));
}

static void add_page(struct page_map *level, uint32_t page, struct mapped_separator after) {
  if (level->separators)
    level->separators[level->leaf_count] = after;
  level->leaves[level->leaf_count++] = (struct mapped_leaf){.page = page};
}

static bool read_page(struct descent *descent, uint32_t number) {
  const struct btree_file *file = &descent->tree->file;
  return page_read(file, number, descent->page.bytes, file->page_size, descent->status);
}

static bool is_interior(const struct descent *descent) {
  return descent->page.bytes[0] ==
         (descent->tree->without_rowid ? PAGE_INDEX_INTERIOR : PAGE_INTERIOR);
}

static bool reserve_children(struct descent *descent, uint32_t parent, size_t children) {
  size_t count = descent->level->leaf_count + children;
  if (count > descent->tree->file.page_count)
    return page_is_damaged(descent->status, parent, "leads to more pages than the file has");
  return count <= descent->capacity || reserve(descent, count + count / 2);
}

/* Those of the page that has been read. */
static bool add_children(struct descent *descent, uint32_t number) {
  const struct btree_file *file = &descent->tree->file;
  const uint8_t *page = descent->page.bytes;
  struct page_map *level = descent->level;
  uint32_t cells = page_cell_count(page);
  if (!is_interior(descent) || cells > page_cell_limit(file->page_size))
    return page_is_damaged(descent->status, number, "is not an interior page of a table");
  if (!reserve_children(descent, number, cells + 1))
    return false;
  for (uint32_t cell = 0; cell < cells; cell++) {
    uint32_t offset = load_16(page + INTERIOR_HEADER + 2 * cell), bytes = 0;
    if (offset < INTERIOR_HEADER + 2 * cells || offset > file->page_size - 4 ||
        (level->separators &&
         offset + 4 + (bytes = index_cell_bytes(page + offset + 4, file->page_size)) >
             file->page_size))
      return page_is_damaged(descent->status, number, "has a cell out of range");
    struct mapped_separator after = {number, offset + 4, {0}};
    if (bytes)
      after.digest = digest_of(page + offset + 4, bytes);
    add_page(level, load_32(page + offset), after);
  }
  add_page(level, load_32(page + 8), (struct mapped_separator){0});
  return true;
}

static bool copy_children(struct descent *descent, const struct mapped_branch *branch) {
  struct page_map *level = descent->level;
  const struct page_map *old = descent->old;
  if (!reserve_children(descent, branch->page, branch->leaf_count))
    return false;
  memcpy(level->leaves + level->leaf_count, old->leaves + branch->first_leaf,
         branch->leaf_count * sizeof *old->leaves);
  if (level->separators && old->separators)
    memcpy(level->separators + level->leaf_count, old->separators + branch->first_leaf,
           branch->leaf_count * sizeof *old->separators);
  level->leaf_count += branch->leaf_count;
  return true;
}

/* The last child takes over the separator that follows its parent. */
static bool add_branch(struct descent *descent, const struct page_map *parents, size_t parent) {
  struct page_map *level = descent->level;
  uint32_t page = parents->leaves[parent].page, first = (uint32_t)level->leaf_count;
  const struct hash_slot *known = hash_find_word(&descent->unwritten, page);
  if (!(known->hash ? copy_children(descent, &descent->old->branches[known->index])
                    : (parent == 0 || read_page(descent, page)) && add_children(descent, page)))
    return false;
  if (level->separators && parents->separators)
    level->separators[level->leaf_count - 1] = parents->separators[parent];
  level->branches[level->branch_count++] =
      (struct mapped_branch){page, first, (uint32_t)level->leaf_count - first};
  return true;
}

/* The first page of the level has been read. */
static bool descend(struct control *control, struct descent *descent) {
  struct page_map *parents = descent->level;
  size_t likely = parents->leaf_count * (page_cell_count(descent->page.bytes) + 1);
  bool ok = begin_level(descent, MINIMUM(likely, descent->tree->file.page_count)) &&
            ((descent->level->branches =
                  malloc((parents->leaf_count + 1) * sizeof(struct mapped_branch))) ||
             status_no_memory(descent->status));
  ok = ok && add_branch(descent, parents, 0);
  for (size_t i = 1; ok && i < parents->leaf_count; i++)
    ok = add_branch(descent, parents, i) && control_continue(control);
  page_map_free(parents);
  return ok;
}

static bool list_unwritten(struct descent *descent, const uint8_t *written) {
  bool ok = hash_grow(&descent->unwritten);
  for (size_t i = 0; ok && written && i < descent->old->branch_count; i++) {
    uint32_t page = descent->old->branches[i].page;
    if (page <= descent->tree->file.page_count && !page_set_has(written, page))
      ok = hash_put_word(&descent->unwritten, page, (uint32_t)i);
  }
  return ok || status_no_memory(descent->status);
}

/* All leaves are at one depth, so the first page of a level tells what the rest must be. */
struct page_map *interior_find_leaves(struct control *control, const struct btree *tree,
                                      const struct page_map *old, const uint8_t *written) {
  struct descent descent = {tree, .status = &control->status, .old = old};
  bool ok = digest_prepare(descent.status) && list_unwritten(&descent, written) &&
            buffer_reserve(&descent.page, tree->file.page_size, descent.status) &&
            begin_level(&descent, 1);
  if (ok)
    add_page(descent.level, tree->root_page, (struct mapped_separator){0});
  for (int depth = 1;
       ok && (ok = read_page(&descent, descent.level->leaves[0].page)) && is_interior(&descent);
       depth++)
    ok = depth < DEPTH_LIMIT ? descend(control, &descent)
                             : page_is_damaged(descent.status, descent.level->leaves[0].page,
                                               "is too deep in its tree");
  free(descent.page.bytes);
  hash_clear(&descent.unwritten);
  if (ok)
    return descent.level;
  page_map_free(descent.level);
  return NULL;
}

/* Only a root may be empty. */
bool leaf_check(const struct btree *tree, const uint8_t *page, uint32_t number,
                struct status *status) {
  uint32_t cells = page_cell_count(page);
  return (page[0] == (tree->without_rowid ? PAGE_INDEX_LEAF : PAGE_LEAF) &&
          cells <= page_cell_limit(tree->file.page_size) &&
          (cells > 0 || number == tree->root_page)) ||
         page_is_damaged(status, number, "is not a leaf of a table");
}

bool leaves_read(const struct btree *tree, const struct mapped_leaf *leaves, size_t count,
                 struct buffer *pages, struct status *status) {
  size_t page_size = tree->file.page_size;
  if (!buffer_reserve(pages, count * page_size, status))
    return false;
  for (size_t first = 0, run; first < count; first += run) {
    for (run = 1; first + run < count && (run + 1) * page_size <= BTREE_READ_LIMIT; run++)
      if (leaves[first + run].page != leaves[first].page + run)
        break;
    if (!page_read(&tree->file, leaves[first].page, pages->bytes + first * page_size,
                   run * page_size, status))
      return false;
  }
  for (size_t i = 0; i < count; i++)
    if (!leaf_check(tree, pages->bytes + i * page_size, leaves[i].page, status))
      return false;
  return true;
}
