/* An array is a value for each row of a relation, wherever those values lie.
 *
 * It owns nothing. Its memory is a cached column that the execution holds, or blocks of the job,
 * which last until the next execution_collect unless a relation has taken the array in. */
#ifndef GPUSORT_RELATION_ARRAY_H
#define GPUSORT_RELATION_ARRAY_H

#include "ext/execute/relation/execution.h"

struct array {
  uint32_t count;
  int table; /* under whose snapshot a cached column is named */
  /* If set, the values are this column's, and of `vector` only the rows are known: array_vector
   * uploads it when a kernel first needs it. */
  struct cached_column *cached;
  struct vector vector;
  struct dictionary *dictionary;
  unsigned tags;  /* that may occur */
  bool gaps;      /* its rows may hold ROW_NONE, which stands for NULL */
  bool lost_sign; /* it was converted from text that may have been '-0': see negative_zero.h */
  bool summarized;
  struct summary summary;
};

/* All of the column, in order. */
struct array array_of_cached(struct cached_column *cached, int table);

static inline bool array_is_whole_column(const struct array *array) {
  return array->cached && !array->vector.rows && array->count == array->cached->column->count;
}

/* Whether it is rows of a column that later queries can find in the cache. */
static inline bool array_is_named(const struct array *array) {
  return array->cached && !cached_is_nameless(array->cached);
}

/* For an array that is summarized: whether it may hold 0.0 or -0.0, which share an ordinal. */
static inline bool array_may_hold_real_zero(const struct array *array) {
  const struct summary *summary = &array->summary;
  return summary->tags & HAS_REAL && summary->low[TAG_REAL] <= real_ordinal(0) &&
         summary->high[TAG_REAL] >= real_ordinal(0);
}

/* The same rows of another column. */
void array_replace_cached(struct array *array, struct cached_column *cached);

/* Space for values, and the array that they will be. */
bool array_allocate(struct execution *execution, uint32_t count, unsigned tags, bool with_tags,
                    struct array *array, struct output *out);

/* The numbers in a list of rows, or with none the items' own, plus `base`. */
bool array_of_row_numbers(struct execution *execution, const uint32_t *rows, bool gaps,
                          uint32_t count, int64_t base, struct array *array);

/* The same as codes of a dictionary. */
bool array_of_codes(struct execution *execution, const uint32_t *rows, bool gaps, uint32_t count,
                    struct dictionary *dictionary, struct array *array);

/* Gives an array of integers a summary, without looking at them. */
void array_bound_integers(struct array *array, int64_t least, int64_t most);

/* outer[inner[i]], where a NULL list is 0, 1, 2... So *both may be one of the two, or NULL. */
bool rows_compose(struct execution *execution, const uint32_t *outer, const uint32_t *inner,
                  uint32_t count, const uint32_t **both);

/* first, first + 1... NULL on failure. */
uint32_t *rows_range(struct execution *execution, uint32_t first, uint32_t count);

/* Keeps the items listed; NULL lists the first `count`. No value is copied. */
bool array_take(struct execution *execution, struct array *array, const uint32_t *items,
                uint32_t count);

/* Says that the items just taken may have held ROW_NONE. */
void array_allow_gaps(struct array *array);

/* Copies out the items listed, where ROW_NONE gives NULL. */
bool array_gather(struct execution *execution, struct array *array, const uint32_t *items,
                  uint32_t count);

/* Writes the values out flat. */
bool array_copy(struct execution *execution, const struct array *array, struct output out);

/* What any kernel can read. */
bool array_vector(struct execution *execution, const struct array *array, struct vector *vector);

/* The same without a list of rows, for a kernel that reads each value several times. */
bool array_flat_vector(struct execution *execution, const struct array *array,
                       struct vector *vector);

/* Says which tags occur, and drops the array's own if they are all alike. */
void array_set_tags(struct array *array, unsigned tags);

/* Gives the array a summary, which is the tightest if it would otherwise admit `suspect` tags.
 * Fails with the first error among the values, if there is one. */
bool array_summarize(struct execution *execution, struct array *array, unsigned suspect);

/* Leaves HAS_ERROR among the tags only if a value really is one. */
bool array_look_for_errors(struct execution *execution, struct array *array);

/* The values in host memory, which lasts until host_job is rewound. */
bool array_to_host(struct execution *execution, const struct array *array, struct vector *host);

/* The values as a nameless column, which the execution holds. NULL on failure. */
struct cached_column *array_to_column(struct execution *execution, const struct array *array);
struct cached_column *value_to_column(struct execution *execution, struct value value,
                                      struct dictionary *dictionary);

#endif
