#include "ext/vtab/scan.h"

#include <stdio.h>
#include <stdlib.h>

#include "ext/vtab/list_collation.h"
#include "ext/vtab/no_affinity.h"
#include "ext/vtab/parameters.h"
#include "ext/vtab/running.h"

static struct engine *engine_of(const struct scan *scan) {
  return &scan->reads.vtab->connection->engine;
}

struct scan *scan_create(struct vtab *vtab) {
  struct scan *scan = calloc(1, sizeof *scan);
  if (!scan)
    return NULL;
  read_set_begin(&scan->reads, vtab);
  vtab->connection->open_scans++;
  return scan;
}

static void close_groups(struct scan *scan) {
  struct connection *connection = scan->reads.vtab->connection;
  result_close(scan->one_step.groups, &scan->report);
  scan->one_step.groups = NULL;
  if (connection->offering == &scan->one_step)
    connection->offering = NULL;
}

static void record(struct scan *scan, bool probed) {
  const struct source_report *source = &scan->reads.report;
  char declined[200] = "", reader[100] = "";
  if (scan->declined)
    snprintf(declined, sizeof declined, "row by row: %s", scan->declined);
  if (source->reason)
    snprintf(reader, sizeof reader, "read through SQL: %s", source->reason);
  const char *road = probed ? "lookup" : scan->took_one_step ? "one step per group" : NULL;
  history_add(&scan->reads.vtab->connection->history,
              &(struct record){.name = scan->reads.vtab->name,
                               .plan = {scan->pushdown->text, road, scan->report.kernels},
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
  reading_add(&scan->report.reading, scan->reads.preloaded.reading);
  scan->report.load_ms += scan->reads.preloaded.load_ms;
  if (scan->report.backend)
    record(scan, probed);
  arena_clear(&scan->pushdown_arena);
  column_release(scan->parameters);
  scan->parameters = NULL;
  scan->plan_text = scan->declined = NULL;
  scan->report = scan->reads.preloaded = (struct report){0};
  scan->reads.report = (struct source_report){0};
  scan->took_one_step = false;
  scan->rows_out = 0;
}

void scan_destroy(struct scan *scan) {
  if (!scan)
    return;
  finish(scan);
  struct connection *connection = scan->reads.vtab->connection;
  connection->open_scans--;
  if (connection->last_started == scan)
    connection->last_started = NULL;
  read_set_end(&scan->reads);
  free(scan);
}

static void *allocate(struct scan *scan, int count, size_t item_bytes) {
  return arena_allocate(&scan->arena, (size_t)count, item_bytes, scan_status(scan));
}

static struct node *add_node(struct scan *scan, enum node_kind kind) {
  struct query *query = &scan->query;
  struct node *node =
      node_create_outer(&scan->arena, query->plan, kind, query->root, scan_status(scan));
  query->root = node ? node : query->root;
  return node;
}

static bool add_filter(struct scan *scan, const struct constraint *constraints, int count) {
  if (count == 0)
    return true;
  struct node *filter = add_node(scan, NODE_FILTER);
  struct expr *tests = filter ? allocate(scan, count, sizeof *tests) : NULL;
  if (!tests || !(filter->conditions = allocate(scan, count, sizeof *filter->conditions)))
    return false;
  for (int i = 0; i < count; i++) {
    tests[i] = (struct expr){EXPR_CONSTRAINT, .constraint = &constraints[i], .operand_count = 1,
                             .operands = &scan->query.outputs[constraints[i].column]};
    filter->conditions[filter->condition_count++] = &tests[i];
  }
  return true;
}

static bool add_sort(struct scan *scan) {
  const struct pushdown *pushdown = scan->pushdown;
  if (pushdown->key_count == 0)
    return true;
  struct node *sort = add_node(scan, NODE_SORT);
  if (!sort || !(sort->keys = allocate(scan, pushdown->key_count, sizeof *sort->keys)))
    return false;
  const struct plan *plan = scan->query.plan;
  for (int i = 0; i < pushdown->key_count; i++) {
    int column = pushdown->keys[i].column;
    bool descending = pushdown->keys[i].descending;
    enum collation collation = vtab_column(scan->reads.vtab, column)->collation;
    if (column < plan->column_count && !vtab_has_collation(scan->reads.vtab, collation))
      return status_fail(scan_status(scan), STATUS_ERROR,
                         "the application has redefined %s; prepare the statement again",
                         collation_names[collation]);
    sort->keys[sort->key_count++] =
        (struct sort_key){column < plan->column_count ? plan->columns[column].expr : plan->rowid,
                          collation, descending, descending};
  }
  return true;
}

/* SQLite has one bit for all the columns from the 64th on. Of those, a plain statement reads only
 * the ones that it mentions. Any other might reach the rest through a view. */
static void narrow_wide_table(struct scan *scan, bool plain) {
  const struct vtab *vtab = scan->reads.vtab;
  struct query *query = &scan->query;
  for (int i = PUSHDOWN_LAST_BIT; i < query->plan->column_count; i++) {
    if (!query->outputs[i] || running_sql_may_read(vtab->connection, vtab_column(vtab, i)->name))
      continue;
    query->on_demand[i] = !plain;
    query->outputs[i] = plain ? NULL : query->outputs[i];
  }
}

/* The plan alone, with the outputs that SQLite will read or test. */
static bool make_query(struct scan *scan, const struct statement *statement) {
  const struct pushdown *pushdown = scan->pushdown;
  uint64_t columns_used = pushdown->columns_used;
  for (int i = 0; i < pushdown->test_count; i++)
    if (pushdown->tests[i].column != vtab_rowid_column(scan->reads.vtab))
      columns_used |= pushdown_bit(pushdown->tests[i].column);
  if (!read_set_make_query(&scan->reads, &scan->arena, columns_used,
                           statement ? statement->call_count + 1 : 0, &scan->query))
    return false;
  scan->query.parameters = scan->parameters;
  narrow_wide_table(scan, statement);
  return true;
}

/* The table's rowid, if the query wants just the row that has it. */
static bool wanted_rowid(const struct query *query, const struct constraint *constraints, int count,
                         int64_t *rowid) {
  for (int i = 0; plan_has_table_rowid(query->plan) && i < count; i++) {
    const struct constraint *constraint = &constraints[i];
    if (query->outputs[constraint->column] == query->plan->rowid &&
        constraint->operation == OP_EQUAL && constraint->against == AGAINST_VALUE &&
        constraint->values->value.tag == TAG_INTEGER) {
      *rowid = (int64_t)constraint->values->value.bits;
      return true;
    }
  }
  return false;
}

/* Puts the outer query's WHERE and ORDER BY on top of the plan. */
static bool push_down(struct scan *scan, const struct statement *statement,
                      sqlite3_value **arguments) {
  const struct pushdown *pushdown = scan->pushdown;
  const struct constraint *constraints = arguments_read_constraints(
      scan->reads.vtab, pushdown, statement, arguments, &scan->arena, scan_status(scan));
  int64_t rowid;
  arguments_read_limit(pushdown, arguments, &scan->query);
  return constraints && add_filter(scan, constraints, pushdown->test_count) && add_sort(scan) &&
         read_set_take_snapshots(
             &scan->reads, &scan->query,
             wanted_rowid(&scan->query, constraints, pushdown->test_count, &rowid) ? &rowid : NULL);
}

static bool open_rows(struct scan *scan, struct matches *matches) {
  scan->result = result_open(engine_of(scan), &scan->query, false);
  *matches = (struct matches){scan->result, 0, scan->result ? scan->result->count : 0, NULL};
  return scan->result;
}

static bool start_query(struct scan *scan, const struct pushdown *pushdown,
                        sqlite3_value **arguments, struct matches *matches) {
  const struct statement *statement;
  if (!one_step_examine(scan->reads.vtab, pushdown, &scan->arena, &statement, &scan->declined,
                        scan_status(scan)) ||
      !make_query(scan, statement) || !push_down(scan, statement, arguments))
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

static bool probe(struct scan *scan, const struct pushdown *pushdown, sqlite3_value **arguments,
                  struct matches *matches) {
  if (!scan->lookup) {
    uint32_t rows_found = scan->result ? scan->result->count : 0;
    close_results(scan);
    list_collations_settle(scan->reads.vtab, pushdown->tests, pushdown->test_count);
    if (!make_query(scan, NULL) || !add_sort(scan))
      return false;
    scan->query.on_demand[vtab_rowid_column(scan->reads.vtab)] = false;
    if (!read_set_take_snapshots(&scan->reads, &scan->query, NULL) ||
        !(scan->lookup = lookup_open(engine_of(scan), &scan->query, pushdown->test_count,
                                     scan->rows_out, rows_found)))
      return false;
  }
  arena_clear(&scan->probe_arena);
  const struct constraint *constraints = arguments_read_probe(
      scan->reads.vtab, pushdown, arguments, lookup_observe(scan->lookup, scan->rows_out),
      &scan->probe_arena, scan_status(scan));
  return constraints && lookup_probe(scan->lookup, constraints, matches);
}

static bool begin(struct scan *scan, int words_length, const char *plan_text,
                  sqlite3_value **arguments) {
  const struct vtab *vtab = scan->reads.vtab;
  finish(scan);
  scan->pushdown =
      pushdown_decode(&scan->pushdown_arena, words_length, plan_text, scan_status(scan));
  if (!scan->pushdown || (vtab->prepared->plan->parameter_count &&
                          !(scan->parameters = parameters_read(vtab, scan->pushdown, arguments,
                                                               &scan->reads.watched.control))))
    return false;
  scan->reads.has_equality = false;
  for (int i = 0; i < scan->pushdown->test_count; i++)
    scan->reads.has_equality |= constraint_is_equality(&scan->pushdown->tests[i]);
  scan->plan_text = plan_text;
  return true;
}

bool scan_start(struct scan *scan, int words_length, const char *plan_text,
                sqlite3_value **arguments, struct matches *matches) {
  bool again = plan_text == scan->plan_text && !read_set_is_read_each_time(&scan->reads) &&
               (!scan->parameters || parameters_are_unchanged(scan->reads.vtab, scan->pushdown,
                                                              arguments, scan->parameters));
  if (plan_text != scan->plan_text)
    scan->row_fields = (struct row_fields){0};
  if (!again && !begin(scan, words_length, plan_text, arguments))
    return false;
  const struct pushdown *pushdown = scan->pushdown;
  arguments += pushdown_parameter_count(pushdown);
  if (!row_values_check(scan->reads.vtab, plan_text, pushdown, arguments, &scan->row_fields,
                        scan_status(scan)))
    return false;
  bool ok = again ? probe(scan, pushdown, arguments, matches)
                  : start_query(scan, pushdown, arguments, matches);
  ok = ok && (again || no_affinity_check(&scan->reads, &scan->query, pushdown));
  scan->reads.new_snapshots = false;
  scan->reads.vtab->connection->last_started = scan;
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
