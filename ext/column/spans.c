#include "ext/column/spans.h"

#include <stdlib.h>

struct spans *spans_create(uint32_t old_rows, uint32_t rows, size_t capacity) {
  struct spans *spans = malloc(sizeof *spans + capacity * sizeof(struct span));
  if (spans)
    *spans = (struct spans){.references = 1, .old_rows = old_rows, .rows = rows};
  return spans;
}

struct spans *spans_retain(struct spans *spans) {
  if (spans)
    spans->references++;
  return spans;
}

void spans_release(struct spans *spans) {
  if (spans && --spans->references == 0)
    free(spans);
}

void spans_add(struct spans *spans, struct span span) {
  struct span *last = spans->count ? &spans->items[spans->count - 1] : NULL;
  spans->common_rows += span.count;
  if (last && last->old_first + last->count == span.old_first &&
      last->first + last->count == span.first)
    last->count += span.count;
  else if (span.count)
    spans->items[spans->count++] = span;
}

struct spans *spans_compose(const struct spans *first, const struct spans *second) {
  struct spans *both = spans_create(first->old_rows, second->rows, first->count + second->count);
  for (size_t i = 0, j = 0; both && i < first->count && j < second->count;) {
    struct span a = first->items[i], b = second->items[j];
    uint32_t start = MAXIMUM(a.first, b.old_first);
    uint32_t end = MINIMUM(a.first + a.count, b.old_first + b.count);
    if (start < end)
      spans_add(both, (struct span){a.old_first + (start - a.first),
                                    b.first + (start - b.old_first), end - start});
    i += end == a.first + a.count;
    j += end == b.old_first + b.count;
  }
  return both;
}

void spans_list_gaps(const struct spans *spans, uint32_t *rows) {
  uint32_t row = 0;
  for (size_t i = 0; i <= spans->count; i++) {
    for (; row < (i < spans->count ? spans->items[i].first : spans->rows); row++)
      *rows++ = row;
    row += i < spans->count ? spans->items[i].count : 0;
  }
}
