#include "ext/api/scan.h"

#include <stdio.h>
#include <stdlib.h>

static struct engine *engine_of(const struct scan *scan) {
  return &scan->reading.table->connection->engine;
}

struct scan *scan_create(struct table *table) {
  struct scan *scan = calloc(1, sizeof *scan);
  if (!scan)
    return NULL;
  reading_begin(&scan->reading, table);
  table->connection->open_scans++;
  return scan;
}

static void close_groups(struct scan *scan) {
  struct connection *connection = scan->reading.table->connection;
  result_close(scan->one_step.groups, &scan->report);
  scan->one_step.groups = NULL;
  if (connection->offering == &scan->one_step)
    connection->offering = NULL;
}

static void record(struct scan *scan, bool probed) {
  const struct source_report *source = &scan->reading.report;
  char declined[200] = "", reader[100] = "";
  if (scan->declined)
    snprintf(declined, sizeof declined, "row by row: %s", scan->declined);
  if (source->reason)
    snprintf(reader, sizeof reader, "read through SQL: %s", source->reason);
  const char *road = probed ? "lookup" : scan->took_one_step ? "one step per group" : NULL;
  history_add(&scan->reading.table->connection->history,
              &(struct record){.name = scan->reading.table->name,
                               .plan = {scan->shape->text, road, scan->report.kernels},
                               .reason = {scan->report.reason, declined, reader},
                               .reader = source->reader,
                               .rows_out = scan->rows_out,
                               .report = &scan->report});
}

static void close_results(struct scan *scan) {
  close_groups(scan);
  result_close(scan->result, &scan->report);
  lookup_close(scan->lookup, &scan->report);
  scan->result = NULL;
  scan->lookup = NULL;
  arena_clear(&scan->arena);
  arena_clear(&scan->probe_arena);
}

static void finish(struct scan *scan) {
  bool probed = scan->lookup;
  close_results(scan);
  if (scan->report.backend)
    record(scan, probed);
  scan->plan_text = scan->declined = NULL;
  scan->report = (struct report){0};
  scan->reading.report = (struct source_report){0};
  scan->took_one_step = false;
  scan->rows_out = 0;
}

void scan_destroy(struct scan *scan) {
  if (!scan)
    return;
  finish(scan);
  scan->reading.table->connection->open_scans--;
  reading_end(&scan->reading);
  free(scan);
}

static bool add_order(struct scan *scan, const struct shape *shape) {
  const struct table *table = scan->reading.table;
  if (shape->key_count == 0)
    return true;
  struct step *sort = arena_allocate(&scan->arena, 1, sizeof *sort, scan_status(scan));
  struct sort_key *keys =
      arena_allocate(&scan->arena, (size_t)shape->key_count, sizeof *keys, scan_status(scan));
  if (!sort || !keys)
    return false;
  for (int i = 0; i < shape->key_count; i++) {
    int column = shape->keys[i].column;
    bool rowid = column == table_rowid_column(table), descending = shape->keys[i].descending;
    keys[i] = (struct sort_key){rowid ? table->rowid : table->plan->columns[column].expr,
                                rowid ? COLLATION_BINARY
                                      : table->plan->columns[column].declared.collation,
                                descending, descending};
  }
  *sort = (struct step){.kind = STEP_SORT, .key_count = shape->key_count, .keys = keys};
  scan->query.outer = sort;
  return true;
}

static bool make_query(struct scan *scan, const struct shape *shape,
                       const struct statement *statement, sqlite3_value **arguments) {
  struct query *query = &scan->query;
  uint64_t columns_used = shape->columns_used;
  for (int i = 0; i < shape->test_count; i++)
    if (shape->tests[i].column != table_rowid_column(scan->reading.table))
      columns_used |= (uint64_t)1 << MINIMUM(shape->tests[i].column, 63);
  if (!reading_make_query(&scan->reading, &scan->arena, columns_used,
                          statement ? statement->call_count + 1 : 0, query) ||
      !add_order(scan, shape))
    return false;
  conditions_read_limit(shape, arguments, query);
  query->condition_count = shape->test_count;
  query->conditions = conditions_read(scan->reading.table, shape, statement, arguments, false,
                                      &scan->arena, scan_status(scan));
  return query->conditions;
}

/* The source's rowid, if the query wants just the row that has it. */
static bool wanted_rowid(const struct query *query, int64_t *rowid) {
  for (int i = 0; query->plan->rowid && i < query->condition_count; i++) {
    const struct condition *condition = &query->conditions[i];
    if (query->outputs[condition->output] == query->plan->rowid &&
        condition->comparison == COMPARE_EQUAL && condition->values->value.tag == TAG_INTEGER) {
      *rowid = (int64_t)condition->values->value.bits;
      return true;
    }
  }
  return false;
}

static bool open_rows(struct scan *scan, struct matches *matches) {
  scan->result = result_open(engine_of(scan), &scan->query, false);
  *matches = (struct matches){scan->result, 0, scan->result ? scan->result->count : 0, NULL};
  return scan->result;
}

static bool start_query(struct scan *scan, const struct shape *shape, sqlite3_value **arguments,
                        struct matches *matches) {
  const struct statement *statement;
  int64_t rowid;
  if (!one_step_examine(scan->reading.table, shape, &scan->arena, &statement, &scan->declined,
                        scan_status(scan)) ||
      !make_query(scan, shape, statement, arguments) ||
      !reading_take_snapshot(&scan->reading, &scan->query,
                             wanted_rowid(&scan->query, &rowid) ? &rowid : NULL))
    return false;
  if (!statement || statement->declined || scan->declined)
    return open_rows(scan, matches);

  /* A group whose values are refused may be one that the statement never reaches. */
  if (!one_step_open(&scan->one_step, engine_of(scan), statement, &scan->query, &scan->arena) &&
      scan_status(scan)->code != STATUS_ERROR)
    return false;
  struct result *groups = scan->one_step.groups;
  scan->took_one_step = groups && groups->exact;
  if (scan->took_one_step) {
    *matches = (struct matches){groups, 0, groups->count, NULL};
    return true;
  }
  scan->declined = groups ? "a WHERE term is left to SQLite" : "a group gives an error";
  scan_status(scan)->code = STATUS_OK;
  close_groups(scan);
  return open_rows(scan, matches);
}

static bool probe(struct scan *scan, const struct shape *shape, sqlite3_value **arguments,
                  struct matches *matches) {
  if (!scan->lookup) {
    close_results(scan);
    if (!make_query(scan, shape, NULL, arguments))
      return false;
    scan->query.rare_output = -1;
    if (!reading_take_snapshot(&scan->reading, &scan->query, NULL) ||
        !(scan->lookup = lookup_open(engine_of(scan), &scan->query)))
      return false;
  }
  arena_clear(&scan->probe_arena);
  const struct condition *conditions = conditions_read(scan->reading.table, shape, NULL, arguments,
                                                       true, &scan->probe_arena, scan_status(scan));
  return conditions && lookup_probe(scan->lookup, conditions, matches);
}

bool scan_start(struct scan *scan, const struct shape *shape, const char *plan_text,
                sqlite3_value **arguments, struct matches *matches) {
  bool again = plan_text == scan->plan_text;
  if (!again && scan->plan_text)
    finish(scan);
  scan->plan_text = plan_text;
  scan->shape = shape;
  bool ok =
      again ? probe(scan, shape, arguments, matches) : start_query(scan, shape, arguments, matches);
  scan->reading.new_snapshot = false;
  return ok;
}

bool scan_go_row_by_row(struct scan *scan, struct matches *matches) {
  uint32_t first_row;
  if (!one_step_first_row(&scan->one_step, engine_of(scan), &scan->report, &first_row) ||
      !open_rows(scan, matches))
    return false;
  close_groups(scan);
  scan->took_one_step = false;
  scan->declined = "an aggregate did not take its group's result";
  matches->first = first_row + 1;
  return true;
}
