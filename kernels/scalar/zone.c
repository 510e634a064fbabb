/* SQLite asks localtime_r, and so does this: twice a day, and then by halving wherever the offset
 * has changed. No zone has changed its clocks and changed them back within half a day. */
#include "kernels/scalar/zone.h"

#include <stdlib.h>
#include <time.h>

#include "kernels/kernels.h"
#include "kernels/scalar/calendar.h"

enum { SAMPLES_A_DAY = 2, SPARE_DAYS = 3 };

static int64_t offset_at(int64_t second) {
  time_t moment = (time_t)second;
  struct tm local = {0};
  localtime_r(&moment, &local);
  int day = day_of_date((struct civil_date){local.tm_year + 1900, local.tm_mon + 1, local.tm_mday});
  return (int64_t)day * DAY_SECONDS + local.tm_hour * 3600 + local.tm_min * 60 + local.tm_sec -
         second;
}

/* The first second after `low` with another offset, given that `high` has one. */
static int64_t find_change(int64_t low, int64_t high, int64_t offset) {
  while (high - low > 1) {
    int64_t middle = low + (high - low) / 2;
    *(offset_at(middle) == offset ? &low : &high) = middle;
  }
  return high;
}

bool zone_extend(struct job *job, struct zone *zone, int first_day, int last_day) {
  int first = first_day - SPARE_DAYS, end = last_day + 1 + SPARE_DAYS;
  zone->first_day = zone->span_count ? MINIMUM(zone->first_day, first) : first;
  zone->end_day = MAXIMUM(zone->end_day, end);
  size_t samples = (size_t)(zone->end_day - zone->first_day) * SAMPLES_A_DAY;
  struct zone_span *spans = malloc((samples + 1) * sizeof *spans), *last = spans;
  if (!spans)
    return status_no_memory(&job->control->status);
  int64_t second = (int64_t)zone->first_day * DAY_SECONDS, step = DAY_SECONDS / SAMPLES_A_DAY;
  *last = (struct zone_span){second, offset_at(second)};
  for (size_t i = 0; i < samples; i++, second += step) {
    int64_t offset = offset_at(second + step);
    if (offset != last->offset) {
      last[1] = (struct zone_span){find_change(second, second + step, last->offset), offset};
      last++;
    }
  }
  zone->span_count = (uint32_t)(last - spans) + 1;
  job_release(job, zone->spans);
  struct zone_span *copy = job_allocate(job, zone->span_count, sizeof *copy);
  zone->spans = copy;
  bool ok =
      copy && job->backend->kernels->upload(job, copy, spans, zone->span_count * sizeof *copy);
  free(spans);
  return ok;
}
