#include "ext/plan/workspace.h"

#include <stdarg.h>
#include <stdio.h>

void workspace_limit(struct workspace *work, size_t count, int limit, const char *what) {
  if (count > (size_t)limit)
    WORKSPACE_FAIL(work, "the SELECT has more than %d %s", limit, what);
}

void workspace_spend(struct workspace *work, size_t effort) {
  work->effort += effort;
  workspace_limit(work, work->effort, LIMIT_EFFORT, "comparisons to make in resolving it");
}

void *workspace_allocate(struct workspace *work, size_t count, size_t item_bytes) {
  void *memory = arena_allocate(work->arena, count, item_bytes, work->status);
  if (!memory)
    longjmp(work->escape, 1);
  return memory;
}

char *workspace_copy(struct workspace *work, const char *text, size_t length) {
  return memcpy(workspace_allocate(work, length + 1, 1), text, length);
}

char *workspace_format(struct workspace *work, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  size_t bytes = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
  va_end(arguments);
  char *text = workspace_allocate(work, bytes, 1);
  va_start(arguments, format);
  vsnprintf(text, bytes, format, arguments);
  va_end(arguments);
  return text;
}

/* The capacity is implied: the count rounded up to a power of two, and at least 2. */
void *workspace_grow(struct workspace *work, void *items, int count, size_t item_bytes) {
  if (count == 0)
    return workspace_allocate(work, 2, item_bytes);
  if (count == 1 || count & (count - 1))
    return items;
  return memcpy(workspace_allocate(work, 2 * (size_t)count, item_bytes), items, count * item_bytes);
}

void *workspace_copy_list(struct workspace *work, const void *items, int count, size_t item_bytes) {
  if (count == 0)
    return NULL;
  size_t capacity = (size_t)1 << bit_width((uint64_t)MAXIMUM(count - 1, 1));
  return memcpy(workspace_allocate(work, capacity, item_bytes), items, count * item_bytes);
}
