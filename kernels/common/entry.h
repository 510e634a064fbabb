/* A string as both backends store it. Entries lie end to end, so a block of them can be copied to
 * or from the GPU as it is. */
#ifndef GPUSORT_COMMON_ENTRY_H
#define GPUSORT_COMMON_ENTRY_H

#include "kernels/common/portable.h"

struct entry {
  uint32_t header; /* twice the length, plus one for a blob */
  uint8_t bytes[];
};

HOST_DEVICE size_t entry_size(size_t length) {
  return sizeof(uint32_t) * (1 + divide_up(length, sizeof(uint32_t)));
}

#endif
