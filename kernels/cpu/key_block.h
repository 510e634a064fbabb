/* key_window for many items at once, a field at a time, in vector code. */
#ifndef GPUSORT_CPU_KEY_BLOCK_H
#define GPUSORT_CPU_KEY_BLOCK_H

#include "kernels/common/key.h"

/* Any count will do, but this many windows stay in the first-level cache. */
enum { KEY_BLOCK = 1024 };

/* windows[i - first] = key_window(keys, i, start, width), for items first to end - 1. A width of 0
 * gives zeros. */
void key_block_read(const struct key_layout *keys, size_t first, size_t end, int start, int width,
                    uint64_t *windows);

/* windows[i] = key_window(keys, items[i], start, width). */
void key_block_gather(const struct key_layout *keys, const uint32_t *items, size_t count, int start,
                      int width, uint64_t *windows);

#endif
