#include "tests/support/samples.h"

#include <inttypes.h>
#include <math.h>

#define POWER(n) ((int64_t)1 << (n))

// clang-format off
static const int64_t edge_integers[] = {
    0, 1, -1, 2, 3, -7, 63, 64, -63, -64, 65, 3037000499, 3037000500, -POWER(32), POWER(31),
    POWER(51) - 1, POWER(51), -POWER(51), -POWER(51) - 1, POWER(53), POWER(53) + 1, -POWER(53) - 1,
    POWER(62), -POWER(62), INT64_MAX - 1, INT64_MAX, INT64_MIN + 1, INT64_MIN};
static const double edge_reals[] = {
    0.0, -0.0, 1.0, -1.0, 0.5, -0.99, 2.5, -7.9, 64.0, 0.1, 0x1p51, 0x1p53, -0x1p53, 0x1p63, -0x1p63,
    0x1.fffffffffffffp62, 1e19, -1e19, 1.7e308, -1.7e308, 0x1p-1022, 0x3p-1070, 0x1p-1074,
    INFINITY, -INFINITY};
// clang-format on

const size_t sample_edge_count = LENGTH_OF(edge_integers) + LENGTH_OF(edge_reals) + 1;

struct value sample_edge(size_t index) {
  if (index < LENGTH_OF(edge_integers))
    return value_integer(edge_integers[index]);
  index -= LENGTH_OF(edge_integers);
  return index < LENGTH_OF(edge_reals) ? value_real(edge_reals[index]) : value_null();
}

struct value sample_value(enum sample_kind kind, uint64_t *seed) {
  bool rare = random_below(seed, 7) == 0;
  int64_t small = (int64_t)random_below(seed, 21) - 10;
  int64_t wide = (int64_t)random_next(seed);
  wide = (wide >> (13 + random_below(seed, 50))) | 1;
  struct value code = value_make(TAG_CODE, (uint64_t)(small + 10));
  switch (kind) {
  case SAMPLE_SMALL_INTEGERS:
    return value_integer(small);
  case SAMPLE_NONZERO_INTEGERS:
    return rare ? value_null() : value_integer(wide);
  case SAMPLE_EDGE_INTEGERS:
    return value_integer(edge_integers[random_below(seed, LENGTH_OF(edge_integers))]);
  case SAMPLE_NONZERO_REALS:
    return value_real((double)wide / 3);
  case SAMPLE_REALS_AND_NULL:
    return rare || small == 0 ? value_null() : value_real((double)small / 2);
  case SAMPLE_EDGE_REALS:
    return value_real(edge_reals[random_below(seed, LENGTH_OF(edge_reals))]);
  case SAMPLE_CODES:
    return rare ? value_null() : code;
  default:
    return rare && kind == SAMPLE_EDGES_AND_CODES
               ? code
               : sample_edge(random_below(seed, sample_edge_count));
  }
}

void *sample_array(size_t count, size_t item_bytes) {
  void *array = calloc(count + 1, item_bytes);
  if (!array)
    abort();
  return array;
}

struct value *sample_values(enum sample_kind kind, size_t count, uint64_t *seed) {
  struct value *values = sample_array(count, sizeof *values);
  for (size_t i = 0; i < count; i++)
    values[i] = sample_value(kind, seed);
  return values;
}

uint32_t *sample_permutation(size_t count, uint64_t *seed) {
  uint32_t *rows = sample_array(count, sizeof *rows);
  for (size_t i = 0; i < count; i++) {
    size_t other = random_below(seed, i + 1);
    rows[i] = rows[other];
    rows[other] = (uint32_t)i;
  }
  return rows;
}

struct vector sample_vector(struct job *job, const struct value *values, size_t count,
                            bool indirect) {
  if (!indirect)
    return rig_vector(job, values, count);
  uint64_t seed = count;
  uint32_t *rows = sample_permutation(count, &seed);
  struct value *stored = sample_array(count, sizeof *stored);
  for (size_t i = 0; i < count; i++)
    stored[rows[i]] = values[i];
  struct vector vector = rig_vector(job, stored, count);
  vector.rows = rig_upload(job, rows, count, sizeof *rows);
  free(stored);
  free(rows);
  return vector;
}

void sample_expect_values(struct job *job, struct output out, const struct value *expected,
                          size_t count, const char *what) {
  uint64_t *bits = rig_download(job, out.bits, count, sizeof *bits);
  uint8_t *tags = out.tags ? rig_download(job, out.tags, count, 1) : NULL;
  for (size_t i = 0; i < count; i++) {
    int tag = tags ? tags[i] : expected[i].tag;
    if (bits[i] != expected[i].bits || tag != expected[i].tag)
      fail_msg("%s, item %zu of %zu: tag %d bits %" PRIx64 ", expected tag %d bits %" PRIx64, what,
               i, count, tag, bits[i], expected[i].tag, expected[i].bits);
  }
  free(bits);
  free(tags);
}

void sample_expect_items(struct job *job, const uint32_t *items, const uint32_t *expected,
                         size_t count, const char *what) {
  uint32_t *actual = rig_download(job, items, count, sizeof *actual);
  for (size_t i = 0; i < count; i++)
    if (actual[i] != expected[i])
      fail_msg("%s, item %zu of %zu: %u, expected %u", what, i, count, actual[i], expected[i]);
  free(actual);
}
