/* A vector put together from runs of an old one and runs of fresh values. */
#ifndef GPUSORT_COMMON_SPLICE_H
#define GPUSORT_COMMON_SPLICE_H

#include "kernels/common/value.h"

/* The items from `first` up to the next piece's first. */
struct splice_piece {
  uint32_t first;
  uint32_t from; /* the place of the first in its own vector */
  bool fresh;
};

/* Neither vector has a list of rows. */
struct splice_request {
  struct vector old, fresh;
  const struct splice_piece *pieces; /* ascending, from item 0 */
  uint32_t piece_count;
  const uint32_t *codes; /* what each of the old vector's codes becomes; NULL if they stay */
};

HOST_DEVICE const struct splice_piece *splice_find_piece(const struct splice_request *request,
                                                         uint32_t item) {
  const struct splice_piece *piece = request->pieces;
  for (uint32_t left = request->piece_count; left > 1; left -= left / 2)
    piece += piece[left / 2].first <= item ? left / 2 : 0;
  return piece;
}

#endif
