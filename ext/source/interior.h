/* Walks the interior pages of a b-tree, and reads the leaves that they lead to. */
#ifndef GPUSORT_SOURCE_INTERIOR_H
#define GPUSORT_SOURCE_INTERIOR_H

#include "ext/source/leaf.h"

/* A map with the leaves' page numbers and the separators, whose cells and digests are unset. NULL
 * on failure. If only the pages in `written` can differ from those of `old`, the other branches of
 * that map are not read again. Both may be NULL. */
struct page_map *interior_find_leaves(struct control *control, const struct btree *tree,
                                      const struct page_map *old, const uint8_t *written);

/* Checks the header of a page that should be one of them. */
bool leaf_check(const struct btree *tree, const uint8_t *page, uint32_t number,
                struct status *status);

/* Reads and checks the leaves, each run of neighbouring pages at once. */
bool leaves_read(const struct btree *tree, const struct mapped_leaf *leaves, size_t count,
                 struct buffer *pages, struct status *status);

#endif
