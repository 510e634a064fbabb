#include "ext/execute/expression/negative_zero.h"

/* A blob is read as text too. In UTF-16, any minus sign at the start counts. */
bool string_may_be_negative_zero(struct string string, enum encoding encoding) {
  const uint8_t *at = string.bytes, *end = at + string.length;
  while (at < end && *at <= ' ')
    at++;
  if (at == end || *at++ != '-')
    return false;
  if (encoding != ENCODING_UTF8)
    return true;
  while (at < end && *at == '0')
    at++;
  at += at < end && *at == '.';
  return at == end || *at < '0' || *at > '9';
}

static bool may_hold_integer_zero(const struct array *array) {
  uint64_t zero = value_ordinal(value_integer(0));
  return array->tags & HAS_INTEGER &&
         (!array->summarized ||
          (array->summary.low[TAG_INTEGER] <= zero && array->summary.high[TAG_INTEGER] >= zero));
}

/* With far fewer rows than strings, the scalar program costs less than looking would. */
bool conversion_may_lose_sign(const struct execution *execution, const struct array *original,
                              const struct array *operands) {
  enum { STRINGS_PER_ROW = 8 };
  if (!may_hold_integer_zero(operands))
    return false;
  uint32_t count = dictionary_count(original->dictionary), code = 0;
  while (count / STRINGS_PER_ROW <= original->count && code < count &&
         !string_may_be_negative_zero(dictionary_at(original->dictionary, code),
                                      execution->query->plan->encoding))
    code++;
  return code < count;
}
