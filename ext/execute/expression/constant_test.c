#include "ext/execute/expression/constant_test.h"

#include <math.h>
#include <stdlib.h>

#include "ext/execute/expression/transform.h"

/* The ordinals of one tag that equal a constant are first to end - 1. If none does, both are where
 * it would fall, which may be 2^64. */
struct place {
  unsigned __int128 first, end;
};

#define PAST_ALL ((unsigned __int128)1 << 64)

static struct place place_among_integers(struct value number) {
  if (number.tag == TAG_INTEGER)
    return (struct place){value_ordinal(number), (unsigned __int128)value_ordinal(number) + 1};
  double real = value_as_real(number);
  if (real < -0x1p63 || real >= 0x1p63)
    return real < 0 ? (struct place){0, 0} : (struct place){PAST_ALL, PAST_ALL};
  unsigned __int128 below = value_ordinal(value_integer((int64_t)floor(real)));
  return (struct place){below + (floor(real) != real), below + 1};
}

static struct place place_among_reals(struct value number) {
  unsigned __int128 nearest = value_ordinal(value_real(value_as_real(number)));
  int64_t excess = number.tag == TAG_INTEGER ? integer_rounding_error((int64_t)number.bits) : 0;
  return (struct place){nearest + (excess > 0), nearest + (excess >= 0)};
}

static struct place place_of(const struct datum *constant, enum tag tag,
                             const struct dictionary *dictionary) {
  if (constant->value.tag != TAG_CODE) {
    if (tag == TAG_CODE)
      return (struct place){0, 0};
    return tag == TAG_INTEGER ? place_among_integers(constant->value)
                              : place_among_reals(constant->value);
  }
  if (tag != TAG_CODE)
    return (struct place){PAST_ALL, PAST_ALL};
  bool found;
  uint32_t before = dictionary_search(dictionary, constant->string, &found);
  return (struct place){before, (unsigned __int128)before + found};
}

static struct test_range range_between(unsigned __int128 first, unsigned __int128 end) {
  if (first >= end)
    return (struct test_range){.low = 1, .high = 0};
  return (struct test_range){.low = (uint64_t)first, .high = (uint64_t)(end - 1)};
}

static struct test_range range_of(enum operation operation, struct place place) {
  switch (operation) {
  case OP_LESS:
    return range_between(0, place.first);
  case OP_LESS_EQUAL:
    return range_between(0, place.end);
  case OP_GREATER:
    return range_between(place.end, PAST_ALL);
  case OP_GREATER_EQUAL:
    return range_between(place.first, PAST_ALL);
  default:
    return range_between(place.first, place.end);
  }
}

static int compare_ordinals(const void *a, const void *b) {
  uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
  return (left > right) - (left < right);
}

static bool range_of_list(struct execution *execution, const struct datum *values, int value_count,
                          enum tag tag, const struct dictionary *dictionary,
                          struct test_range *range) {
  uint64_t *members = malloc((size_t)(value_count + 1) * sizeof *members);
  if (!members)
    return status_no_memory(execution->status);
  size_t found = 0, count = 0;
  for (int i = 0; i < value_count; i++) {
    struct place place =
        values[i].value.tag ? place_of(&values[i], tag, dictionary) : (struct place){0, 0};
    if (place.first < place.end)
      members[found++] = (uint64_t)place.first;
  }
  qsort(members, found, sizeof *members, compare_ordinals);
  for (size_t i = 0; i < found; i++)
    if (i == 0 || members[i] != members[i - 1])
      members[count++] = members[i];

  bool ok = true;
  if (count)
    *range = (struct test_range){.low = members[0], .high = members[count - 1]};
  if (count && range->high - range->low >= count) {
    ok = (range->members = execution_upload(execution, members, count * sizeof *members));
    range->member_count = (uint32_t)count;
  }
  free(members);
  return ok;
}

static void set_outcomes(struct test *test, enum operation operation, bool has_null) {
  bool two_valued = operation == OP_IS || operation == OP_IS_NOT;
  bool negated = operation == OP_NOT_EQUAL || operation == OP_IS_NOT;
  test->inside = !negated;
  test->outside = has_null && !two_valued ? TRUTH_UNKNOWN : negated;
  test->if_null = two_valued ? has_null != negated : TRUTH_UNKNOWN;
}

bool subprogram_test(struct execution *execution, struct subprogram *subprogram,
                     struct array *subject, enum operation operation, enum collation collation,
                     const struct datum *values, int value_count) {
  unsigned constants = 0;
  for (int i = 0; i < value_count; i++)
    constants |= 1U << values[i].value.tag;
  /* Blobs alone may come with any collation, since none applies to them. */
  if (constants & HAS_CODE &&
      !transform_array(execution, subject,
                       transform_rank(collation == COLLATION_OTHER ? COLLATION_BINARY : collation)))
    return false;

  struct test test = {0};
  set_outcomes(&test, operation, constants & HAS_NULL);
  for (enum tag tag = TAG_INTEGER; tag <= TAG_CODE; tag++) {
    struct test_range *range = &test.ranges[tag - TAG_INTEGER];
    *range = range_between(0, 0);
    if (!(subject->tags & 1U << tag) || !(constants & ~HAS_NULL))
      continue;
    if (value_count == 1)
      *range = range_of(operation, place_of(values, tag, subject->dictionary));
    else if (!range_of_list(execution, values, value_count, tag, subject->dictionary, range))
      return false;
  }

  bool unknown =
      test.outside == TRUTH_UNKNOWN || (test.if_null == TRUTH_UNKNOWN && subject->tags & HAS_NULL);
  subprogram_input(subprogram, subject);
  subprogram->tags = HAS_INTEGER | (unknown ? HAS_NULL : 0) | (subject->tags & HAS_ERROR);
  subprogram->dictionary = NULL;
  subprogram->program.code[0] =
      (struct instruction){.operation = OP_TEST, .tags = (uint8_t)subprogram->tags};
  subprogram->program.tests[subprogram->program.test_count++] = test;
  return true;
}
