#include "ext/plan/arena.h"

#include <stdlib.h>

enum { PAGE_BYTES = 8192 };

struct arena_page {
  struct arena_page *previous;
  size_t capacity;
  _Alignas(max_align_t) char bytes[];
};

void *arena_allocate(struct arena *arena, size_t count, size_t item_bytes, struct status *status) {
  size_t bytes = divide_up(count * item_bytes, _Alignof(max_align_t)) * _Alignof(max_align_t);
  if (!arena->page || bytes > arena->page->capacity - arena->used) {
    size_t capacity = MAXIMUM(bytes, PAGE_BYTES);
    struct arena_page *page = malloc(sizeof *page + capacity);
    if (!page) {
      status_no_memory(status);
      return NULL;
    }
    page->previous = arena->page;
    page->capacity = capacity;
    *arena = (struct arena){page, 0};
  }
  char *memory = arena->page->bytes + arena->used;
  arena->used += bytes;
  return memset(memory, 0, bytes);
}

char *arena_copy(struct arena *arena, const void *bytes, size_t length, struct status *status) {
  char *copy = arena_allocate(arena, length + 1, 1, status);
  return copy ? memcpy(copy, bytes, length) : NULL;
}

void arena_rewind(struct arena *arena, struct arena mark) {
  while (arena->page != mark.page) {
    struct arena_page *page = arena->page;
    arena->page = page->previous;
    free(page);
  }
  arena->used = mark.used;
}

void arena_clear(struct arena *arena) {
  arena_rewind(arena, (struct arena){0});
}
