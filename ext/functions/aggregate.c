#include "ext/functions/aggregate.h"

#include <stdlib.h>

bool datum_own(struct datum *datum) {
  if (datum->value.tag != TAG_CODE)
    return true;
  uint8_t *bytes = malloc((size_t)datum->string.length + 1);
  datum->string.bytes = bytes ? memcpy(bytes, datum->string.bytes, datum->string.length) : NULL;
  return bytes;
}

void datum_release(struct datum *datum) {
  if (datum->value.tag == TAG_CODE)
    free((void *)datum->string.bytes);
}

void aggregate_fail(struct aggregate *aggregate, const struct status *status,
                    sqlite3_context *context) {
  aggregate->failed = true;
  error_to_result(status, context);
}

void aggregate_begin(struct aggregate *aggregate, sqlite3_context *context, sqlite3_value *argument,
                     double percent) {
  const struct registered_function *registered = aggregate->registered = sqlite3_user_data(context);
  struct status status;
  enum offer offer =
      one_step_take(registered->connection, (enum function_kind)registered->function->variant,
                    percent, argument, &aggregate->result, &aggregate->encoding, &status);
  aggregate->taken =
      offer == OFFER_TAKEN && (datum_own(&aggregate->result) || status_no_memory(&status));
  if (offer != OFFER_NONE && !aggregate->taken)
    aggregate_fail(aggregate, &status, context);
}

void aggregate_return(struct value value, sqlite3_context *context) {
  struct status status;
  if (value.tag != TAG_ERROR)
    sqlite_result(context, &(struct datum){.value = value}, ENCODING_UTF8);
  else if (!value_fail(value, &status))
    error_to_result(&status, context);
}

bool aggregate_end(struct aggregate *aggregate, sqlite3_context *context) {
  if (!aggregate->taken)
    return aggregate->failed;
  if (aggregate->result.value.tag == TAG_CODE)
    sqlite_result(context, &aggregate->result, aggregate->encoding);
  else
    aggregate_return(aggregate->result.value, context);
  datum_release(&aggregate->result);
  return true;
}

/* After a gpusort table's rows, the table's own entry is the one that says what to do about it. */
void aggregate_record(const struct aggregate *aggregate, const struct report *report) {
  if (report->backend && aggregate->registered->connection->open_scans == 0)
    history_add(&aggregate->registered->connection->history,
                &(struct record){.name = aggregate->registered->function->name,
                                 .plan = {"buffered values", report->kernels},
                                 .reason = {report->reason},
                                 .rows_out = 1,
                                 .report = report});
}
