/* The Gregorian calendar, the ISO spelling of a moment, and the time zone. */
#ifndef GPUSORT_SCALAR_CALENDAR_H
#define GPUSORT_SCALAR_CALENDAR_H

#include "kernels/scalar/decimal.h"

enum { DAY_SECONDS = 86400, DAY_MS = 1000 * DAY_SECONDS };

/* Moments count milliseconds from the start of the Julian days, as SQLite's do. */
#define UNIX_EPOCH_MS ((int64_t)210866760000000)

/* Days count from 1970. Outside the years 1000 to 9999 the versions of SQLite differ, and outside
 * 1971 to 2037 they guess at local time. */
enum { FIRST_DAY = -354285, END_DAY = 2932897, FIRST_LOCAL_DAY = 365, END_LOCAL_DAY = 24837 };

/* From this version a fraction of a second is rounded to milliseconds. Older ones may cut it off.
 */
enum { VERSION_THAT_ROUNDS = 3040001 };

struct civil_date {
  int year, month, day;
};

/* Both conversions start the year in March, which puts the leap day last. From there, five months
 * have 153 days. A day past the month's end runs on into the next. */
enum { DAYS_FROM_MARCH_OF_YEAR_0 = 719468, DAYS_IN_400_YEARS = 146097 };

HOST_DEVICE int day_of_date(struct civil_date date) {
  int year = date.year - (date.month < 3), month = (date.month + 9) % 12;
  return year * 365 + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 + date.day - 1 -
         DAYS_FROM_MARCH_OF_YEAR_0;
}

HOST_DEVICE struct civil_date date_of_day(int day) {
  uint32_t quarters = 4 * (uint32_t)(day + DAYS_FROM_MARCH_OF_YEAR_0) + 3;
  uint32_t in_century = quarters % DAYS_IN_400_YEARS | 3, in_year = in_century % 1461 / 4;
  uint32_t month = (5 * in_year + 2) / 153;
  struct civil_date date = {
      (int)(quarters / DAYS_IN_400_YEARS * 100 + in_century / 1461 + (month >= 10)),
      (int)(month + 2) % 12 + 1, (int)(in_year - (153 * month + 2) / 5 + 1)};
  return date;
}

/* In a year that is not a leap year. */
HOST_DEVICE uint32_t days_in_month(int month) {
  return month == 2 ? 28 : 30 + (uint32_t)((month + month / 8) & 1);
}

/* 0 for Sunday. */
HOST_DEVICE int weekday_of_day(int day) {
  return (day - FIRST_DAY + 3) % 7;
}

HOST_DEVICE int64_t start_of_day(int day) {
  return UNIX_EPOCH_MS + (int64_t)day * DAY_MS;
}

HOST_DEVICE bool ms_is_ordinary(int64_t ms) {
  return ms >= start_of_day(FIRST_DAY) && ms < start_of_day(END_DAY);
}

/* Of an ordinary moment. */
HOST_DEVICE int day_of_ms(int64_t ms) {
  return (int)((uint64_t)(ms - start_of_day(FIRST_DAY)) / DAY_MS) + FIRST_DAY;
}

struct moment {
  int64_t ms;     /* 0 for one that is odd */
  bool has_zone;  /* it is known to be UTC, or has been converted */
  bool converted; /* by 'localtime' or 'utc' */
  bool subsecond;
};

HOST_DEVICE void moment_set(struct moment *moment, int64_t ms) {
  moment->ms = ms_is_ordinary(ms) ? ms : 0;
}

/* Exactly two digits, up to `most`. Otherwise the result is so far below 0 that sums stay so. */
HOST_DEVICE int read_two_digits(struct reader *reader, int most) {
  const uint8_t *at = reader->at;
  if (reader->end - at < 2 || !byte_is_digit(at[0]) || !byte_is_digit(at[1]))
    return -100000;
  reader->at += 2;
  int number = (at[0] - '0') * 10 + (at[1] - '0');
  return number <= most ? number : -100000;
}

/* HH:MM, as minutes. Negative if it is not there. */
HOST_DEVICE int read_minutes(struct reader *reader, int most_hours) {
  int hours = read_two_digits(reader, most_hours);
  return reader_accept(reader, ':') ? hours * 60 + read_two_digits(reader, 59) : -1;
}

/* The milliseconds of any fraction after these seconds. Negative if it is odd, as is one that could
 * round up to a second, or that lies midway between two milliseconds. */
HOST_DEVICE int read_fraction(struct reader *reader, int seconds, int version) {
  if (!reader_accept(reader, '.'))
    return 0;
  uint32_t digits = 0, unit = 1, nanoseconds;
  for (; unit < 1000000000 && byte_is_digit(reader_peek(reader)); unit *= 10)
    digits = digits * 10 + (*reader->at++ - '0');
  nanoseconds = digits * (unit == 1000 ? 1000000 : 1000000000 / unit);
  int ms = (int)((nanoseconds + 500000) / 1000000);
  bool cut_short = version < VERSION_THAT_ROUNDS &&
                   (int)((seconds + (double)digits / unit) * 1000) != seconds * 1000 + ms;
  return unit == 1 || nanoseconds > 999000000 || nanoseconds % 1000000 == 500000 || cut_short ? -1
                                                                                              : ms;
}

/* HH:MM[:SS[.fraction]], as milliseconds. Negative if it is odd. */
HOST_DEVICE int read_time(struct reader *reader, int version) {
  int minutes = read_minutes(reader, 23);
  bool has_seconds = reader_accept(reader, ':');
  int seconds = has_seconds ? read_two_digits(reader, 59) : 0;
  int fraction = has_seconds && seconds >= 0 ? read_fraction(reader, seconds, version) : 0;
  return minutes < 0 || seconds < 0 || fraction < 0 ? -1
                                                    : (minutes * 60 + seconds) * 1000 + fraction;
}

/* YYYY-MM-DD, if there is such a day. */
HOST_DEVICE bool read_date(struct reader *reader, int *day) {
  struct civil_date date;
  date.year = read_two_digits(reader, 99) * 100;
  date.year += read_two_digits(reader, 99);
  date.month = reader_accept(reader, '-') ? read_two_digits(reader, 12) : 0;
  date.day = reader_accept(reader, '-') ? read_two_digits(reader, 31) : 0;
  if (date.year < 1000 || date.month < 1 || date.day < 1)
    return false;
  *day = day_of_date(date);
  return date.day <= 28 || date_of_day(*day).day == date.day;
}

/* Two digits' value, or far more than 99. */
HOST_DEVICE uint32_t pair_at(const uint8_t *at) {
  uint32_t tens = at[0] - (uint32_t)'0', ones = at[1] - (uint32_t)'0';
  return ((tens < 10) & (ones < 10)) ? tens * 10 + ones : 10000;
}

/* The usual spelling, YYYY-MM-DD HH:MM:SS but for 29 February, from 19 bytes at fixed
 * places. 0 for any other. */
HOST_DEVICE int64_t read_usual_moment(const uint8_t *at) {
  struct civil_date date = {(int)(pair_at(at) * 100 + pair_at(at + 2)), (int)pair_at(at + 5),
                            (int)pair_at(at + 8)};
  uint32_t hour = pair_at(at + 11), minute = pair_at(at + 14), second = pair_at(at + 17);
  bool usual = (at[4] == '-') & (at[7] == '-') & ((at[10] == ' ') | (at[10] == 'T')) &
               (at[13] == ':') & (at[16] == ':') & ((uint32_t)date.year - 1000 < 9000) &
               ((uint32_t)date.month - 1 < 12) & (hour < 24) & (minute < 60) & (second < 60) &
               ((uint32_t)date.day - 1 < days_in_month(date.month));
  return usual ? start_of_day(day_of_date(date)) + (hour * 3600 + minute * 60 + second) * 1000 : 0;
}

/* A date, a time or both, in any spelling. 0 if it is odd. */
HOST_DEVICE_CALL int64_t read_any_moment(struct reader *reader, bool dated, int version) {
  int day = 10957; /* SQLite puts a time by itself on 1 January 2000 */
  if (dated && !read_date(reader, &day))
    return 0;
  while (dated && (byte_is_space(reader_peek(reader)) || reader_peek(reader) == 'T'))
    reader->at++;
  int time = reader->at < reader->end ? read_time(reader, version) : 0;
  return time < 0 ? 0 : start_of_day(day) + time;
}

/* The same with any zone after the time. */
HOST_DEVICE struct moment moment_read(struct scalar text, int version) {
  struct reader reader = reader_of(text);
  struct moment moment = {0, false, false, false}, odd = moment;
  bool dated = text.length < 3 || reader.at[2] != ':';
  moment.ms = text.length >= 19 ? read_usual_moment(reader.at) : 0;
  if (moment.ms) {
    reader.at += 19;
    int fraction = read_fraction(&reader, (int)pair_at(reader.at - 2), version);
    moment.ms = fraction < 0 ? 0 : moment.ms + fraction;
  } else {
    struct reader copy = reader; /* so that the usual case can keep its own in registers */
    moment.ms = read_any_moment(&copy, dated, version);
    reader = copy;
  }
  if (!moment.ms || reader.at == reader.end)
    return moment;
  reader_skip_spaces(&reader);
  uint8_t sign = reader_peek(&reader);
  int ahead = 0;
  if (sign == '+' || sign == '-') {
    reader.at++;
    ahead = read_minutes(&reader, 14);
  }
  moment.has_zone = sign == '+' || sign == '-' || reader_accept_word(&reader, "z");
  reader_skip_spaces(&reader);
  if (ahead > 0)
    moment_set(&moment, moment.ms + (int64_t)(sign == '+' ? -ahead : ahead) * 60000);
  /* Some modifiers forget the zone of a time that has no date. */
  return ahead < 0 || (ahead && !dated) || reader.at < reader.end ? odd : moment;
}

/* The span that holds a moment, or NULL if it is odd or the zone does not reach that far. */
HOST_DEVICE const struct zone_span *zone_find(struct scalar_context *context, int64_t ms) {
  const struct zone *zone = &context->environment->zone;
  if (ms < start_of_day(FIRST_LOCAL_DAY) || ms >= start_of_day(END_LOCAL_DAY))
    return NULL;
  int day = day_of_ms(ms);
  if (day < zone->first_day || day >= zone->end_day) {
    context->missing_day = day;
    return NULL;
  }
  int64_t second = (ms - UNIX_EPOCH_MS) / 1000;
  const struct zone_span *span = zone->spans;
  for (uint32_t left = zone->span_count; left > 1; left -= left / 2)
    span += span[left / 2].start <= second ? left / 2 : 0;
  return span;
}

#endif
