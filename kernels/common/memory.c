#include "kernels/common/memory.h"

#include <stdlib.h>
#include <sys/mman.h>

enum { CACHE_LINE = 64, HUGE_PAGE = 2 << 20 };

void *memory_allocate(size_t bytes) {
  bool huge = bytes >= HUGE_PAGE;
  void *block = NULL;
  if (posix_memalign(&block, huge ? HUGE_PAGE : CACHE_LINE, bytes ? bytes : 1) != 0)
    return NULL;
  if (huge)
    madvise(block, bytes, MADV_HUGEPAGE);
  return block;
}
