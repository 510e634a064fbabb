#include "ext/column/touch.h"

enum { SMALL_PAGE = 4096, HUGE_PAGE = 2 << 20 };

struct touching {
  const struct block *blocks;
  size_t pages; /* the huge ones in the largest block */
};

static void touch(void *context, size_t task, int worker) {
  (void)worker;
  const struct touching *touching = context;
  struct block block = touching->blocks[task / touching->pages];
  size_t first = task % touching->pages * HUGE_PAGE;
  for (size_t at = first; at < MINIMUM(first + HUGE_PAGE, block.bytes); at += SMALL_PAGE)
    ((uint8_t *)block.memory)[at] = 0;
}

bool blocks_touch(struct control *control, const struct block *blocks, size_t count) {
  size_t largest = 0;
  for (size_t i = 0; i < count; i++)
    largest = MAXIMUM(largest, blocks[i].bytes);
  struct touching touching = {blocks, divide_up(largest, HUGE_PAGE)};
  return largest < HUGE_PAGE || control_each(control, touching.pages * count, touch, &touching);
}
