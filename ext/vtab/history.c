#include "ext/vtab/history.h"

#include <stdlib.h>

static const char SEPARATOR[] = "; ";

static size_t joined_bytes(const char *const *parts) {
  size_t bytes = 1;
  for (int i = 0; i < RECORD_PARTS; i++)
    bytes += parts[i] ? strlen(parts[i]) + strlen(SEPARATOR) : 0;
  return bytes;
}

/* Returns the byte after the terminator. */
static char *join(char *text, const char *const *parts) {
  char *end = text;
  *end = '\0';
  for (int i = 0; i < RECORD_PARTS; i++)
    if (parts[i] && *parts[i])
      end = stpcpy(end == text ? end : stpcpy(end, SEPARATOR), parts[i]);
  return end + 1;
}

void history_add(struct history *history, const struct record *record) {
  history->kernel_runs += !record->in_sqlite;
  char *name =
      malloc(strlen(record->name) + 1 + joined_bytes(record->plan) + joined_bytes(record->reason));
  if (!name)
    return;
  char *plan = stpcpy(name, record->name) + 1;
  char *reason = join(plan, record->plan);
  join(reason, record->reason);

  const struct report *report = record->report;
  struct history_entry *entry = &history->entries[++history->last_id % HISTORY_LENGTH];
  free(entry->name);
  *entry = (struct history_entry){.id = history->last_id,
                                  .name = name,
                                  .plan = plan,
                                  .reason = reason,
                                  .backend = report->backend,
                                  .reader = record->reader,
                                  .reading = report->reading,
                                  .is_statement = record->is_statement,
                                  .in_sqlite = record->in_sqlite,
                                  .rows_in = (int64_t)report->rows_in,
                                  .rows_out = record->rows_out,
                                  .peak_bytes = (int64_t)report->peak_bytes,
                                  .load_ms = report->load_ms,
                                  .run_ms = report->run_ms};
}

void history_clear(struct history *history) {
  for (int i = 0; i < HISTORY_LENGTH; i++)
    free(history->entries[i].name);
}
