/* The rows of a query, made on demand.
 *
 * Opening a result runs everything but its last sort. Values are then produced a batch of rows and
 * one column at a time, and the sort goes only as far as they are read. If the GPU fails or fills
 * on the way, the CPU runs the query again and carries on from the same row. */
#ifndef GPUSORT_EXECUTE_RESULT_H
#define GPUSORT_EXECUTE_RESULT_H

#include "ext/engine/report.h"
#include "ext/execute/relation/query.h"

struct batch_column {
  struct vector values; /* on the host; no bits until it is filled */
  struct dictionary *dictionary;
  unsigned tags; /* that may occur */
};

struct result {
  uint32_t count;
  bool exact; /* every row meets all the query's constraints */
  uint32_t batch_first, batch_count;
  struct batch_column *columns; /* one for each output */
};

/* The query outlives the result. A `whole` result is one batch, for reading in any order. NULL on
 * failure; failures are left in the query's control. */
struct result *result_open(struct engine *engine, const struct query *query, bool whole);

/* Makes the batch cover the row, and fills this output. */
bool result_fill(struct result *result, int output, uint32_t row);

/* Makes it a whole result after all, which ends at the query's limit if that is known. */
void result_make_whole(struct result *result);

/* Writes an output of a whole result into host memory of the caller's, which has room for
 * result->count values and tags. Tags are written only if they may differ. The column that it
 * describes has no errors, and its dictionary lasts as long as the result. */
bool result_copy(struct result *result, int output, struct output out, struct batch_column *column);

/* Fails as the first error in a filled output of the batch would. */
bool result_check_errors(struct result *result, int output);

/* The datum is valid until another row is read, and may be TAG_ERROR. */
static inline bool result_read(struct result *result, int output, uint32_t row,
                               struct datum *datum) {
  bool filled =
      row - result->batch_first < result->batch_count && result->columns[output].values.bits;
  if (!filled && !result_fill(result, output, row))
    return false;
  const struct batch_column *column = &result->columns[output];
  datum->value = vector_at(&column->values, row - result->batch_first);
  if (datum->value.tag == TAG_CODE)
    datum->string = dictionary_at_ahead(column->dictionary, &column->values,
                                        row - result->batch_first, result->batch_count);
  return true;
}

/* Adds to the report, which may be NULL. So may the result. */
void result_close(struct result *result, struct report *report);

#endif
