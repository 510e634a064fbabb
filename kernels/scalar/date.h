/* The date functions: each reads a time value, applies the modifiers, and prints the moment. */
#ifndef GPUSORT_SCALAR_DATE_H
#define GPUSORT_SCALAR_DATE_H

#include "kernels/scalar/convert.h"
#include "kernels/scalar/modifier.h"

/* `meaning` is a modifier's kind. 0 if it is odd. */
HOST_DEVICE int64_t ms_of_number(double number, uint32_t meaning) {
  bool is_julian = number >= 0 && number < 5373484.5;
  if (meaning == MODIFIER_UNIX_TIME || (meaning == MODIFIER_AUTOMATIC && !is_julian))
    return fabs(number) < 253402300799.0 ? (int64_t)(number * 1000 + (double)UNIX_EPOCH_MS + 0.5)
                                         : 0;
  return is_julian ? (int64_t)(number * DAY_MS + 0.5) : 0;
}

/* Such as '' and 'NA'. 'subsec' alone means now. */
HOST_DEVICE bool text_is_no_time(struct scalar text) {
  struct reader reader = reader_of(text);
  uint8_t first = reader_peek(&reader);
  return !text.length ||
         ((first >= 0x80 || letter_lower(first) - 'a' < 26) &&
          !reader_accept_word(&reader, "now") && !reader_accept_word(&reader, "subsec"));
}

/* The moment that a time value and its modifiers stand for. If there is none, the result is NULL or
 * odd; and otherwise an integer, of no meaning. */
HOST_DEVICE_CALL struct scalar moment_of(struct scalar_context *context,
                                         const struct scalar *arguments, int count,
                                         struct moment *moment) {
  const struct scalar_environment *environment = context->environment;
  int version = environment->dialect.version, next = 1;
  struct scalar time = count ? arguments[0] : scalar_odd();
  struct moment none = {0, false, false, false};
  if (time.type == SCALAR_NULL || (time.type == SCALAR_TEXT && text_is_no_time(time)))
    return scalar_null();
  *moment = time.type == SCALAR_TEXT ? moment_read(time, version) : none;
  if (!moment->ms && time.type == SCALAR_TEXT && reader_rest_is(reader_of(time), "now")) {
    moment_set(moment, environment->now);
    moment->has_zone = true;
  } else if (!moment->ms) {
    time = as_number(context, time, LEFTOVER_IS_TEXT);
    struct scalar first = count > 1 ? modifier_read(arguments[1], version) : scalar_odd();
    bool says_meaning = first.type == SCALAR_MODIFIER && first.length <= MODIFIER_AUTOMATIC;
    next += says_meaning;
    if (scalar_is_number(time))
      moment_set(moment, ms_of_number(value_as_real(scalar_value(time)),
                                      says_meaning ? first.length : (uint32_t)MODIFIER_JULIAN_DAY));
  }
  for (; moment->ms && next < count; next++) {
    struct scalar modifier = arguments[next].type == SCALAR_MODIFIER
                                 ? arguments[next]
                                 : modifier_read(arguments[next], version);
    if (modifier.type != SCALAR_MODIFIER)
      return modifier;
    modifier_apply(context, moment, modifier);
  }
  return moment->ms ? scalar_integer(0) : scalar_odd();
}

/* A moment, taken apart. */
struct clock_face {
  struct civil_date date;
  int day, hour, minute, second;
};

HOST_DEVICE struct clock_face face_of(struct moment moment) {
  int day = day_of_ms(moment.ms);
  uint32_t seconds = (uint32_t)(moment.ms - start_of_day(day)) / 1000;
  struct clock_face face = {date_of_day(day), day, (int)(seconds / 3600), (int)(seconds / 60 % 60),
                            (int)(seconds % 60)};
  return face;
}

HOST_DEVICE uint8_t *two_digits(uint8_t *out, int number) {
  out[0] = (uint8_t)('0' + (uint32_t)number / 10);
  out[1] = (uint8_t)('0' + (uint32_t)number % 10);
  return out + 2;
}

HOST_DEVICE uint8_t *two_digits_after(uint8_t *out, char separator, int number) {
  *out = (uint8_t)separator;
  return two_digits(out + 1, number);
}

HOST_DEVICE uint8_t *year_write(uint8_t *out, int year) {
  return two_digits(two_digits(out, year / 100), year % 100);
}

HOST_DEVICE uint8_t *date_write(uint8_t *out, struct civil_date date) {
  return two_digits_after(two_digits_after(year_write(out, date.year), '-', date.month), '-',
                          date.day);
}

HOST_DEVICE uint8_t *time_write(uint8_t *out, const struct clock_face *face) {
  return two_digits_after(two_digits_after(two_digits(out, face->hour), ':', face->minute), ':',
                          face->second);
}

HOST_DEVICE uint8_t *fraction_write(uint8_t *out, struct moment moment) {
  int fraction = (int)(moment.ms % 1000);
  out = two_digits_after(out, '.', fraction / 10);
  *out = (uint8_t)('0' + fraction % 10);
  return out + 1;
}

HOST_DEVICE int days_into_year(int day) {
  struct civil_date first = {date_of_day(day).year, 1, 1};
  return day - day_of_date(first);
}

HOST_DEVICE int64_t unix_seconds(struct moment moment) {
  return moment.ms / 1000 - UNIX_EPOCH_MS / 1000;
}

/* The fields that came with 3.44 and 3.46. An ISO week is in the year of its Thursday. */
HOST_DEVICE_CALL uint8_t *later_field_write(uint8_t *out, uint8_t field,
                                            const struct clock_face *face, int version) {
  int weekday = weekday_of_day(face->day), thursday = face->day + 3 - (weekday + 6) % 7;
  int small_hour = (face->hour + 11) % 12 + 1;
  if (version < (field == 'G' || field == 'g' || field == 'U' || field == 'V' ? 3046000 : 3044000))
    return NULL;
  switch (field) {
  case 'e':
  case 'k':
  case 'l':
    two_digits(out, field == 'e' ? face->date.day : field == 'k' ? face->hour : small_hour);
    *out = *out == '0' ? ' ' : *out;
    return out + 2;
  case 'F':
    return date_write(out, face->date);
  case 'I':
    return two_digits(out, small_hour);
  case 'p':
  case 'P':
    out[0] = (uint8_t)((face->hour < 12 ? 'A' : 'P') + (field == 'P' ? 32 : 0));
    out[1] = field == 'P' ? 'm' : 'M';
    return out + 2;
  case 'R':
  case 'T':
    return time_write(out, face) - (field == 'R' ? 3 : 0);
  case 'u':
    return digits_write(out, weekday ? (uint64_t)weekday : 7, 1);
  case 'G':
    return year_write(out, date_of_day(thursday).year);
  case 'g':
    return two_digits(out, date_of_day(thursday).year % 100);
  case 'U':
    return two_digits(out, (days_into_year(face->day) + 7 - weekday) / 7);
  case 'V':
    return two_digits(out, days_into_year(thursday) / 7 + 1);
  default:
    return NULL;
  }
}

enum { LONGEST_FIELD = 24 };

/* What follows a % in a format. NULL if it is odd. */
HOST_DEVICE uint8_t *field_write(uint8_t *out, uint8_t field, struct moment moment,
                                 const struct clock_face *face, int version) {
  switch (field) {
  case 'Y':
    return year_write(out, face->date.year);
  case 'm':
    return two_digits(out, face->date.month);
  case 'd':
    return two_digits(out, face->date.day);
  case 'H':
    return two_digits(out, face->hour);
  case 'M':
    return two_digits(out, face->minute);
  case 'S':
    return two_digits(out, face->second);
  case 'f':
    return fraction_write(two_digits(out, face->second), moment);
  case 's':
    return moment.subsecond ? NULL : integer_write(out, unix_seconds(moment));
  case 'j':
    return digits_write(out, (uint64_t)days_into_year(face->day) + 1, 3);
  case 'w':
    return digits_write(out, (uint64_t)weekday_of_day(face->day), 1);
  case 'W':
    return two_digits(out,
                      (days_into_year(face->day) + 7 - (weekday_of_day(face->day) + 6) % 7) / 7);
  case '%':
    *out = '%';
    return out + 1;
  default:
    return later_field_write(out, field, face, version);
  }
}

SCALAR_FUNCTION(strftime) {
  struct moment moment;
  struct reader format = reader_of(arguments[0]);
  if (arguments[0].type != SCALAR_TEXT || !reader_peek(&format))
    return arguments[0].type == SCALAR_NULL ? scalar_null() : scalar_odd();
  struct scalar outcome = moment_of(context, arguments + 1, count - 1, &moment);
  if (outcome.type != SCALAR_INTEGER)
    return outcome;
  struct clock_face face = face_of(moment);
  uint8_t *out = context->room;
  for (; reader_peek(&format); format.at++) {
    uint8_t byte = *format.at;
    if (context->room_end - out < LONGEST_FIELD)
      return scalar_odd();
    if (byte != '%') {
      *out++ = byte;
      continue;
    }
    format.at++;
    out = field_write(out, reader_peek(&format), moment, &face,
                      context->environment->dialect.version);
    if (!out)
      return scalar_odd();
  }
  return room_take(context, out);
}

HOST_DEVICE_CALL struct scalar iso_text(struct scalar_context *context,
                                        const struct scalar *arguments, int count, bool with_date,
                                        bool with_time) {
  struct moment moment;
  struct scalar outcome = moment_of(context, arguments, count, &moment);
  if (outcome.type != SCALAR_INTEGER)
    return outcome;
  if (!room_holds(context, LONGEST_FIELD))
    return scalar_odd();
  struct clock_face face = face_of(moment);
  uint8_t *out = with_date ? date_write(context->room, face.date) : context->room;
  if (with_date && with_time)
    *out++ = ' ';
  if (with_time)
    out = time_write(out, &face);
  return room_take(context, with_time && moment.subsecond ? fraction_write(out, moment) : out);
}

SCALAR_FUNCTION(date) {
  return iso_text(context, arguments, count, true, false);
}

SCALAR_FUNCTION(time) {
  return iso_text(context, arguments, count, false, true);
}

SCALAR_FUNCTION(datetime) {
  return iso_text(context, arguments, count, true, true);
}

SCALAR_FUNCTION(julianday) {
  struct moment moment;
  struct scalar outcome = moment_of(context, arguments, count, &moment);
  return outcome.type == SCALAR_INTEGER ? scalar_real((double)moment.ms / DAY_MS) : outcome;
}

SCALAR_FUNCTION(unixepoch) {
  struct moment moment;
  struct scalar outcome = moment_of(context, arguments, count, &moment);
  if (outcome.type != SCALAR_INTEGER)
    return outcome;
  return moment.subsecond ? scalar_real((double)(moment.ms - UNIX_EPOCH_MS) / 1000)
                          : scalar_integer(unix_seconds(moment));
}

#endif
