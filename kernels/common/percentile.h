/* Percentiles, rounded at the same steps as SQLite's percentile() so that the bits agree. */
#ifndef GPUSORT_COMMON_PERCENTILE_H
#define GPUSORT_COMMON_PERCENTILE_H

#include "kernels/common/value.h"

/* The percentile lies `fraction` of the way from one place in ascending order to another, which is
 * the same or the next. */
struct percentile_places {
  size_t lower, upper;
  double fraction;
};

/* For 0 to 100 percent of at least one number. */
HOST_DEVICE struct percentile_places percentile_locate(double percent, size_t count) {
  double place = percent / 100 * (double)(count - 1);
  size_t lower = (size_t)place;
  struct percentile_places places = {lower, lower + (place > (double)lower), place - (double)lower};
  return places;
}

HOST_DEVICE struct value percentile_interpolate(double lower, double upper, double fraction) {
  return value_real(lower + (upper - lower) * fraction);
}

/* Of items first to end - 1, which ascend with their NULLs first. NULL if there is no number. */
HOST_DEVICE struct value percentile_of_sorted(const struct vector *sorted, size_t first, size_t end,
                                              double percent) {
  for (size_t number = end; first < number && vector_at(sorted, first).tag == TAG_NULL;) {
    size_t middle = first + (number - first) / 2;
    if (vector_at(sorted, middle).tag == TAG_NULL)
      first = middle + 1;
    else
      number = middle;
  }
  if (first == end)
    return value_null();
  struct percentile_places places = percentile_locate(percent, end - first);
  return percentile_interpolate(value_as_real(vector_at(sorted, first + places.lower)),
                                value_as_real(vector_at(sorted, first + places.upper)),
                                places.fraction);
}

#endif
