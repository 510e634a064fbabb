/* The modifiers of the date functions, such as 'start of month' and '+3 days'.
 *
 * A parsed one is a scalar whose length is its kind and whose bits are its amount. Constants are
 * parsed once, when the program is made. */
#ifndef GPUSORT_SCALAR_MODIFIER_H
#define GPUSORT_SCALAR_MODIFIER_H

#include "kernels/scalar/calendar.h"

enum modifier_kind {
  /* These say what a number means, and may only come first. */
  MODIFIER_UNIX_TIME,
  MODIFIER_JULIAN_DAY,
  MODIFIER_AUTOMATIC,

  MODIFIER_ADD_MS,
  MODIFIER_ADD_MONTHS,
  MODIFIER_WEEKDAY,
  MODIFIER_LOCAL_TIME,
  MODIFIER_UTC,
  MODIFIER_START_OF_DAY,
  MODIFIER_START_OF_MONTH,
  MODIFIER_START_OF_YEAR,
  MODIFIER_SUBSECOND
};

HOST_DEVICE struct scalar modifier_make(enum modifier_kind kind, int64_t amount) {
  return scalar_make(SCALAR_MODIFIER, (uint64_t)amount, kind);
}

HOST_DEVICE bool unit_is(struct reader reader, const char *unit) {
  return reader_accept_word(&reader, unit) &&
         (reader.at == reader.end || reader_rest_is(reader, "s"));
}

/* +HH:MM[:SS], or a number and a unit. */
HOST_DEVICE struct scalar modifier_read_amount(struct reader reader, int version) {
  struct reader clock = reader;
  bool negative = decimal_read_sign(&clock);
  int64_t ms = read_time(&clock, version);
  if (ms >= 0 && ms % 1000 == 0 && clock.at == clock.end)
    return modifier_make(MODIFIER_ADD_MS, negative ? -ms : ms);

  const uint8_t *start = reader.at;
  reader.at = bytes_find(reader.at, reader.end, ' ', ' ');
  struct scalar spelling = scalar_text(start, (size_t)(reader.at - start));
  struct decimal decimal = decimal_read(spelling);
  /* -0 is odd as a number, but '-' || n || ' days' often gives it, and here it adds nothing. */
  decimal.odd = (decimal.odd && !reader_rest_is(reader_of(spelling), "-0")) || !decimal.whole ||
                byte_is_space(*start) || *start == '.';
  struct scalar number = decimal_real(decimal, version);
  double amount = real_from_bits(number.bits);
  reader_skip_spaces(&reader);
  int months = unit_is(reader, "month") ? 1 : unit_is(reader, "year") ? 12 : 0;
  int seconds = unit_is(reader, "second")   ? 1
                : unit_is(reader, "minute") ? 60
                : unit_is(reader, "hour")   ? 3600
                : unit_is(reader, "day")    ? DAY_SECONDS
                                            : 0;
  if (number.type != SCALAR_REAL)
    return number;
  if (months && amount == floor(amount) && fabs(amount) * months < 120000)
    return modifier_make(MODIFIER_ADD_MONTHS, (int64_t)amount * months);
  double exact = amount * 1000 * seconds;
  return seconds && fabs(exact) < 1e13 && fabs(exact - rint(exact)) < 0.4
             ? modifier_make(MODIFIER_ADD_MS, (int64_t)rint(exact))
             : scalar_odd();
}

/* Passes on NULL, and a modifier that has been parsed. */
HOST_DEVICE_CALL struct scalar modifier_read(struct scalar text, int version) {
  if (text.type != SCALAR_TEXT || !text.length)
    return text.type == SCALAR_NULL || text.type == SCALAR_MODIFIER ? text : scalar_odd();
  struct reader reader = reader_of(text);
  if (reader_rest_is(reader, "unixepoch"))
    return modifier_make(MODIFIER_UNIX_TIME, 0);
  if (reader_rest_is(reader, "julianday"))
    return modifier_make(MODIFIER_JULIAN_DAY, 0);
  if (reader_rest_is(reader, "auto"))
    return modifier_make(MODIFIER_AUTOMATIC, 0);
  if (reader_rest_is(reader, "start of day"))
    return modifier_make(MODIFIER_START_OF_DAY, 0);
  if (reader_rest_is(reader, "start of month"))
    return modifier_make(MODIFIER_START_OF_MONTH, 0);
  if (reader_rest_is(reader, "start of year"))
    return modifier_make(MODIFIER_START_OF_YEAR, 0);
  if (reader_rest_is(reader, "localtime"))
    return modifier_make(MODIFIER_LOCAL_TIME, 0);
  if (reader_rest_is(reader, "utc"))
    return modifier_make(MODIFIER_UTC, 0);
  /* It came with 3.42, which may print a millisecond too few. */
  if (reader_rest_is(reader, "subsec") || reader_rest_is(reader, "subsecond"))
    return version >= 3043002 ? modifier_make(MODIFIER_SUBSECOND, 0) : scalar_odd();
  if (!reader_accept_word(&reader, "weekday "))
    return modifier_read_amount(reader, version);
  unsigned weekday = reader_peek(&reader) - (unsigned)'0';
  return weekday < 7 && reader.at + 1 == reader.end ? modifier_make(MODIFIER_WEEKDAY, weekday)
                                                    : scalar_odd();
}

HOST_DEVICE void moment_to_local(struct scalar_context *context, struct moment *moment) {
  const struct zone_span *span = moment->converted ? NULL : zone_find(context, moment->ms);
  moment_set(moment, span ? moment->ms + span->offset * 1000 : 0);
}

/* Around a change of the clocks, a local time may mean two moments or none. */
HOST_DEVICE void moment_to_utc(struct scalar_context *context, struct moment *moment) {
  const struct zone_span *before = zone_find(context, moment->ms - DAY_MS);
  bool plain = before && before == zone_find(context, moment->ms + DAY_MS) && !moment->has_zone;
  moment_set(moment, plain ? moment->ms - before->offset * 1000 : 0);
}

/* The moment is not odd, but may become so. */
HOST_DEVICE void modifier_apply(struct scalar_context *context, struct moment *moment,
                                struct scalar modifier) {
  int64_t amount = (int64_t)modifier.bits;
  int day = day_of_ms(moment->ms);
  /* An older SQLite may drop a millisecond whenever it takes a moment apart and joins it again. */
  bool rejoins = modifier.length >= MODIFIER_ADD_MONTHS && modifier.length <= MODIFIER_UTC;
  if (rejoins && context->environment->dialect.version < VERSION_THAT_ROUNDS && moment->ms % 1000) {
    moment->ms = 0;
    return;
  }
  struct civil_date date;
  switch (modifier.length) {
  case MODIFIER_ADD_MS:
    moment_set(moment, moment->ms + amount);
    return;
  case MODIFIER_ADD_MONTHS:
    date = date_of_day(day);
    amount += date.year * 12 + date.month - 1;
    date.year = (int)(amount / 12);
    date.month = (int)(amount % 12) + 1;
    moment_set(moment, amount < 0 ? 0 : moment->ms + (int64_t)(day_of_date(date) - day) * DAY_MS);
    return;
  case MODIFIER_WEEKDAY:
    moment_set(moment, moment->ms + (amount + 7 - weekday_of_day(day)) % 7 * DAY_MS);
    return;
  case MODIFIER_START_OF_DAY:
    moment_set(moment, start_of_day(day));
    return;
  case MODIFIER_START_OF_MONTH:
  case MODIFIER_START_OF_YEAR:
    date = date_of_day(day);
    date.day = 1;
    date.month = modifier.length == MODIFIER_START_OF_YEAR ? 1 : date.month;
    moment_set(moment, start_of_day(day_of_date(date)));
    return;
  case MODIFIER_LOCAL_TIME:
  case MODIFIER_UTC:
    if (modifier.length == MODIFIER_UTC)
      moment_to_utc(context, moment);
    else
      moment_to_local(context, moment);
    /* From 3.46, some versions forget 'subsec' here. */
    moment->ms = moment->subsecond ? 0 : moment->ms;
    moment->has_zone = moment->converted = true;
    return;
  case MODIFIER_SUBSECOND:
    moment->subsecond = true;
    return;
  default:
    moment->ms = 0;
  }
}

#endif
