/* Errors in the data, worded once for the executor and for the gpu_ aggregates. */
#ifndef GPUSORT_RELATION_ROW_ERROR_H
#define GPUSORT_RELATION_ROW_ERROR_H

#include "kernels/common/status.h"
#include "kernels/common/value.h"

/* The error that a TAG_ERROR value stands for. */
static inline bool value_fail(struct value error, struct status *status) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernels carry the address as plain bits
  const char *message = error.bits ? (const char *)(uintptr_t)error.bits : "integer overflow";
  status_fail(status, STATUS_ERROR, "%s", message);
  status->of_a_row = true;
  status->quotes_data = error.bits;
  return false;
}

/* Whether a failure was a value's. If so it is forgotten, for another attempt that computes less.
 */
static inline bool row_error_retract(struct status *status) {
  if (status->code != STATUS_ERROR || !status->of_a_row)
    return false;
  status->code = STATUS_OK;
  return true;
}

/* A median or percentile met a string, or else an infinity. */
static inline bool percentile_refuse(bool string, struct status *status) {
  return status_fail(status, STATUS_ERROR, "input to median or percentile is %s",
                     string ? "not numeric; CAST it, or leave it out with WHERE" : "Inf");
}

/* True if the value is a percentage. */
static inline bool percent_from_value(struct value value, double *percent, struct status *status) {
  *percent = value_as_real(value);
  return ((1U << value.tag & HAS_NUMBER) && *percent >= 0 && *percent <= 100) ||
         status_fail(status, STATUS_ERROR,
                     "the second argument of percentile must be a number between 0 and 100");
}

#endif
