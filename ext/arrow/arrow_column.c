#include "ext/arrow/arrow_column.h"

#include <stdlib.h>

#include "ext/arrow/arrow_strings.h"
#include "kernels/common/memory.h"
#include "kernels/kernels.h"

enum { GRAIN = 1 << 18 }; /* rows; a multiple of 8, so that no byte of a bitmap is shared */

void *arrow_column_allocate(struct arrow_column *column, struct control *control,
                            enum arrow_buffer buffer, size_t bytes) {
  column->sizes[buffer] = bytes;
  void *memory = column->buffers[buffer] =
      backend_allocate(column->memory, bytes, &control->status);
  return memory && memory_touch(control, &(struct memory_block){memory, bytes}, 1) ? memory : NULL;
}

static void drop_buffer(struct arrow_column *column, enum arrow_buffer buffer) {
  backend_release(column->memory, column->buffers[buffer], column->sizes[buffer]);
  column->buffers[buffer] = NULL;
}

static void destroy(struct arrow_column *column) {
  struct backend *memory = column->memory;
  for (int i = 0; i < ARROW_BUFFERS; i++)
    drop_buffer(column, i);
  if (memory) {
    memory->kernels->trim(memory, column->keeps_pages ? SIZE_MAX : 0);
    memory->kernels->close(memory);
  }
  free(column);
}

struct arrow_column *arrow_column_create(struct control *control, uint32_t count,
                                         enum arrow_type usual) {
  struct arrow_column *column = malloc(sizeof *column);
  if (!column) {
    status_no_memory(&control->status);
    return NULL;
  }
  *column = (struct arrow_column){1, usual, count, .keeps_pages = true};
  if ((column->memory = cpu_backend_open(&control->status)) &&
      arrow_column_allocate(column, control, ARROW_WORDS, ((size_t)count + 1) * sizeof(uint64_t)))
    return column;
  destroy(column);
  return NULL;
}

struct arrow_column *arrow_column_retain(struct arrow_column *column) {
  column->references++;
  return column;
}

void arrow_column_release(struct arrow_column *column) {
  if (column && --column->references == 0)
    destroy(column);
}

struct survey {
  const uint8_t *tags;
  uint8_t *validity;
  atomic_uint seen, valid_count;
};

/* Eight tags at a time, each in its byte of a word. No tag is above TAG_CODE, which is 3. */
static void survey_range(void *context, size_t first, size_t end, int worker) {
  (void)worker;
  static const uint64_t LOW_BITS = 0x0101010101010101, BYTES_TO_BITS = 0x0102040810204080;
  struct survey *survey = context;
  uint64_t integers = 0, reals = 0, codes = 0;
  unsigned valid_count = 0;
  for (; first < end; first += 8) {
    uint64_t word = 0;
    if (first + 8 <= end)
      memcpy(&word, survey->tags + first, 8);
    else
      memcpy(&word, survey->tags + first, end - first);
    uint64_t low = word & LOW_BITS, high = word >> 1 & LOW_BITS;
    integers |= low & ~high;
    reals |= high & ~low;
    codes |= low & high;
    survey->validity[first / 8] = (uint8_t)((low | high) * BYTES_TO_BITS >> 56);
    valid_count += (unsigned)((low | high) * LOW_BITS >> 56);
  }
  survey->seen |= (integers ? HAS_INTEGER : 0) | (reals ? HAS_REAL : 0) | (codes ? HAS_CODE : 0);
  survey->valid_count += valid_count;
}

/* Writes the validity and the count of NULLs, and sets *seen to the other tags that do occur. */
static bool survey_tags(struct arrow_column *column, struct control *control,
                        const struct vector *values, unsigned *seen) {
  _Static_assert(TAG_NULL == 0 && TAG_INTEGER == 1 && TAG_REAL == 2 && TAG_CODE == 3, "see above");
  *seen = column->count && !values->tags ? (1U << values->tag) & ~(unsigned)HAS_NULL : 0;
  if (*seen || !column->count)
    return true;
  size_t bytes = divide_up(column->count, 8);
  struct survey survey = {
      values->tags, .validity = arrow_column_allocate(column, control, ARROW_VALIDITY, bytes)};
  if (!survey.validity)
    return false;
  if (!values->tags)
    memset(survey.validity, 0, bytes);
  else if (!control_ranges(control, column->count, GRAIN, survey_range, &survey))
    return false;
  *seen = survey.seen;
  column->null_count = column->count - survey.valid_count;
  if (!column->null_count)
    drop_buffer(column, ARROW_VALIDITY);
  return true;
}

struct widening {
  uint64_t *words;
  const uint8_t *tags;
  atomic_bool inexact;
};

/* An integer that would change is left as it is. */
static void widen_range(void *context, size_t first, size_t end, int worker) {
  (void)worker;
  struct widening *widening = context;
  for (size_t i = first; i < end; i++) {
    int64_t integer = (int64_t)widening->words[i];
    if (widening->tags[i] != TAG_INTEGER)
      continue;
    if (integer_rounding_error(integer))
      widening->inexact = true;
    else
      widening->words[i] = real_to_bits((double)integer);
  }
}

static bool widen_integers(struct arrow_column *column, struct control *control,
                           const uint8_t *tags, const char *name) {
  struct widening widening = {column->buffers[ARROW_WORDS], tags, false};
  return control_ranges(control, column->count, GRAIN, widen_range, &widening) &&
         (!widening.inexact ||
          status_fail(&control->status, STATUS_ERROR,
                      "column \"%.100s\" holds reals, and an integer that float64 would change; "
                      "select it as CAST(... AS REAL) to round it, or as CAST(... AS TEXT)",
                      name));
}

bool arrow_refuse_mixture(struct status *status, const char *name, const char *kinds,
                          const char *first_type, const char *second_type) {
  return status_fail(status, STATUS_ERROR,
                     "column \"%.100s\" holds both %s, but can have only one type; select it as "
                     "CAST(... AS %s) or CAST(... AS %s)",
                     name, kinds, first_type, second_type);
}

static bool refuse_numbers_among_strings(struct status *status, const struct vector *values,
                                         const struct dictionary *dictionary, unsigned seen,
                                         const char *name) {
  size_t row = 0;
  while (values->tags[row] != TAG_CODE)
    row++;
  bool blob = dictionary_at(dictionary, values->bits[row]).blob;
  return arrow_refuse_mixture(status, name, blob ? "numbers and blobs" : "numbers and text",
                              blob ? "BLOB" : "TEXT", seen & HAS_REAL ? "REAL" : "INTEGER");
}

bool arrow_column_convert(struct arrow_column *column, struct control *control,
                          const struct vector *values, const struct dictionary *dictionary,
                          const char *name) {
  unsigned seen;
  if (!survey_tags(column, control, values, &seen))
    return false;
  if (seen & HAS_CODE)
    return seen & HAS_NUMBER
               ? refuse_numbers_among_strings(&control->status, values, dictionary, seen, name)
               : arrow_strings_convert(column, control, values->tags, dictionary, name);
  if (seen) {
    column->type = seen & HAS_REAL ? ARROW_FLOAT64 : ARROW_INT64;
    return seen != HAS_NUMBER || widen_integers(column, control, values->tags, name);
  }
  /* The bits of NULL are zero, which makes them offsets too. */
  ((uint64_t *)column->buffers[ARROW_WORDS])[column->count] = 0;
  return column->type < ARROW_TEXT || arrow_column_allocate(column, control, ARROW_BYTES, 1);
}
