/* Window frames with any bounds, and the functions over them, for either backend.
 *
 * Each function builds one index over all the items, and then asks it about each item's frame. So
 * the time does not depend on how wide the frames are. Items are in window order already. */
#ifndef GPUSORT_COMMON_FRAMES_H
#define GPUSORT_COMMON_FRAMES_H

#include "kernels/common/frame_terms.h"
#include "kernels/kernels.h"

BEGIN_C

/* A frame as SQL spells it. An offset is not negative, and is an integer unless it is a RANGE's. */
struct frame_request {
  enum frame_unit unit;
  enum frame_bound start, end;
  struct value start_offset, end_offset;
  /* The one key of a RANGE with an offset. */
  struct vector key;
  bool descending, nulls_last;
};

/* Item i's frame is items firsts[i] to ends[i] - 1, less those excluded. */
struct frames {
  uint32_t count;
  struct segments partitions, peers; /* the second is needed by all but ROWS with no EXCLUDE */
  enum frame_exclusion exclusion;
  const uint32_t *firsts, *ends;
};

/* Sets `firsts` and `ends`, in the job's memory. */
bool frames_find(struct job *job, const struct frame_request *request, struct frames *frames);

/* As group_sum, for each frame. */
bool frames_sum(struct job *job, const struct frames *frames, const struct sum_request *request,
                struct output out);

/* The earliest, or else the latest, of each frame's least or greatest values. If all are NULL it
 * gives one of them, and ROW_NONE if the frame is empty. */
bool frames_extreme(struct job *job, const struct frames *frames, const struct vector *values,
                    bool greatest, bool latest, uint32_t *items);

/* As percentile, for each frame. `order` lists the items by ascending value. */
bool frames_percentile(struct job *job, const struct frames *frames, const struct vector *values,
                       const uint32_t *order, double percent, struct output out);

/* Item number `places`[i] of each frame, from 1, or with NULL the last; ROW_NONE if there is none.
 * *valid says whether all the places were positive whole numbers. */
bool frames_pick(struct job *job, const struct frames *frames, const struct vector *places,
                 uint32_t *items, bool *valid);

/* The rest need no `firsts` or `ends`. */

/* As shift, by each item's own number of rows. As in SQLite, a lag reaches at most one row ahead.
 */
bool frames_shift(struct job *job, const struct frames *frames, const struct vector *offsets,
                  bool lag, uint32_t *items);

/* ntile of the integer beside each partition's first item. *valid says whether all were positive.
 */
bool frames_tile(struct job *job, const struct frames *frames, const struct vector *tiles,
                 uint64_t *out, bool *valid);

/* cume_dist, or else percent_rank: the bits of a REAL for each item. */
bool frames_share(struct job *job, const struct frames *frames, bool cumulative, uint64_t *out);

/* What EXCLUDE leaves of a frame: the items before the excluded ones, the item itself, and those
 * after. Any piece may be empty. */
enum { FRAME_PIECES = 3 };
struct frame_pieces {
  uint32_t first[FRAME_PIECES], end[FRAME_PIECES];
};

HOST_DEVICE struct frame_pieces frame_pieces_of(const struct frames *frames, uint32_t item) {
  uint32_t first = frames->firsts[item], end = frames->ends[item];
  struct frame_pieces pieces = {{first, 0, 0}, {end, 0, 0}};
  if (frames->exclusion < EXCLUDE_CURRENT_ROW)
    return pieces;
  bool alone = frames->exclusion == EXCLUDE_CURRENT_ROW;
  uint32_t gap = alone ? item : frames->peers.starts[frames->peers.ids[item]];
  uint32_t gap_end = alone ? item + 1 : frames->peers.starts[frames->peers.ids[item] + 1];
  pieces.end[0] = MAXIMUM(first, MINIMUM(end, gap));
  pieces.first[1] = item;
  pieces.end[1] = item + (frames->exclusion == EXCLUDE_TIES && first <= item && item < end);
  pieces.first[2] = MINIMUM(end, MAXIMUM(first, gap_end));
  pieces.end[2] = end;
  return pieces;
}

END_C

#endif
