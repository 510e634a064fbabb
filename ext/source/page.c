#include "ext/source/page.h"

#include <stdlib.h>

#include "kernels/common/memory.h"

bool page_read(const struct btree_file *file, uint32_t page, void *to, size_t bytes,
               struct status *status) {
  uint64_t offset = (uint64_t)(page - 1) * file->page_size;
  if (page < 2 || offset + bytes > (uint64_t)file->page_count * file->page_size)
    return page_is_damaged(status, page, "is out of range");
  return file->read(file->context, to, bytes, offset, status);
}

/* It is aligned to a cache line. On some AMD processors, the kernel copies a file several times
 * more slowly to where malloc puts a large block, 16 bytes into a page of memory. */
bool buffer_reserve(struct buffer *buffer, size_t bytes, struct status *status) {
  if (!buffer->bytes || bytes > buffer->capacity) {
    free(buffer->bytes);
    buffer->capacity = bytes + bytes / 4;
    if (!(buffer->bytes = memory_allocate(buffer->capacity + PAGE_PADDING)))
      return status_no_memory(status);
  }
  memset(buffer->bytes + bytes, 0, PAGE_PADDING);
  return true;
}

uint8_t *page_set_create(uint32_t page_count) {
  return calloc(page_count / 8 + 1, 1);
}
