/* The words of SQL's frame clause. */
#ifndef GPUSORT_COMMON_FRAME_TERMS_H
#define GPUSORT_COMMON_FRAME_TERMS_H

enum frame_unit { UNIT_RANGE, UNIT_ROWS, UNIT_GROUPS };
enum frame_bound { BOUND_UNBOUNDED, BOUND_CURRENT, BOUND_PRECEDING, BOUND_FOLLOWING };

/* The first two exclude nothing, but SQLite tells them apart. */
enum frame_exclusion {
  EXCLUDE_UNSAID,
  EXCLUDE_NO_OTHERS,
  EXCLUDE_CURRENT_ROW,
  EXCLUDE_GROUP,
  EXCLUDE_TIES
};

#endif
