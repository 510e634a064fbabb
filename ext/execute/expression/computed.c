#include "ext/execute/expression/computed.h"

#include "ext/execute/expression/few_values.h"
#include "ext/execute/expression/ranking.h"
#include "ext/execute/expression/scalar_run.h"
#include "ext/execute/load/refresh.h"

static bool needs_host(const struct execution *execution, const struct expr *expr) {
  return expr->on_host || execution->query->host_only;
}

/* The host is slow, and an argument may be the size of its result. So it is given only values that
 * the rows really hold, and its strings are ranked first, which drops the repeats. */
static bool compute(struct execution *execution, const struct expr_inputs *inputs,
                    const struct expr *expr, enum transform conversion, struct array *array) {
  if (inputs->column_count != 1 || !array_has_few_values(inputs->arrays))
    return scalar_run(execution, inputs, expr, conversion, array);
  bool on_host = needs_host(execution, expr);
  struct array column = *inputs->arrays, value_list;
  struct expr_inputs each = *inputs;
  const uint32_t *rows;
  if ((on_host && !rank_array(execution, &column, COLLATION_BINARY)) ||
      !array_list_values(execution, &column, on_host, &value_list, &rows) ||
      (on_host && !value_list_drop_unused(execution, &value_list, &rows, column.count)))
    return false;
  each.arrays = &value_list;
  each.count = value_list.count;
  return scalar_run(execution, &each, expr, conversion, array) &&
         (array->tags & HAS_ERROR || array_summarize(execution, array, 0)) &&
         array_take(execution, array, rows, inputs->count);
}

/* Whether it reads one row of one table, and nothing else. An application's function may read
 * anything: even a deterministic one gives the same result only within one statement. */
static bool can_be_cached(const struct execution *execution, const struct expr_inputs *inputs,
                          const struct expr *expr) {
  const struct array *first = inputs->arrays;
  for (const struct array *input = first; input < first + inputs->column_count; input++)
    if (!array_is_named(input) || input->gaps ||
        (input->cached->derived && expr->kind != EXPR_COLUMN) || input->table != first->table ||
        input->vector.rows != first->vector.rows ||
        (expr->reads_dates && input->dictionary &&
         dictionary_contents(input->dictionary) & STRINGS_MAY_TELL_TIME))
      return false;
  return inputs->column_count && !expr->varies && !expr->replaced &&
         execution->engine->settings.cache_expressions;
}

/* No expression is written with braces, and a column's name may be spelled like an expression. */
static const char *name_of(struct execution *execution, const struct expr_inputs *inputs,
                           const struct expr *expr, enum transform conversion) {
  static const char *const endings[] = {[TRANSFORM_NUMERIC_AFFINITY] = "} with numeric affinity",
                                        [TRANSFORM_TEXT_AFFINITY] = "} with text affinity",
                                        [TRANSFORM_OPERAND] = "} as operands",
                                        [TRANSFORM_ADDEND] = "} as addends",
                                        [TRANSFORM_NONE] = ""};
  const struct cached_column *first = inputs->arrays->cached;
  bool bare = expr->kind == EXPR_COLUMN;
  const char *opening = bare && !first->derived ? "{column " : "{";
  const char **names =
      arena_allocate(inputs->arena, (size_t)inputs->column_count, sizeof *names, execution->status);
  for (int i = 0; names && i < inputs->column_count; i++)
    names[i] = inputs->arrays[i].cached->name;
  struct expr_sql columns = {.input_count = inputs->column_count, .inputs = inputs->columns};
  const char *text = !names ? NULL
                     : bare
                         ? first->name
                         : expr_describe(inputs->arena, expr, &columns, names, execution->status);
  struct printer printer = {.arena = inputs->arena, .status = execution->status, .failed = !text};
  print_text(&printer, conversion == TRANSFORM_NONE ? "" : opening);
  print_text(&printer, text ? text : "");
  print_text(&printer, endings[conversion]);
  return printer.text;
}

/* The values for these rows of the table, which are on the host; with no list, for all its rows.
 * The caller releases them. NULL on failure. */
static struct column *compute_table_rows(struct execution *execution,
                                         const struct expr_inputs *inputs, const struct expr *expr,
                                         enum transform conversion, const uint32_t *rows,
                                         uint32_t count) {
  struct expr_inputs chosen;
  struct array result;
  const uint32_t *list = rows ? execution_upload(execution, rows, count * sizeof *rows) : NULL;
  if ((rows && !list) || !expr_inputs_take(execution, inputs, NULL, count, &chosen))
    return NULL;
  for (int i = 0; i < chosen.column_count; i++) {
    chosen.arrays[i] = array_of_cached(chosen.arrays[i].cached, inputs->arrays->table);
    if (list && !array_take(execution, &chosen.arrays[i], list, count))
      return NULL;
  }
  size_t held = execution->held_count;
  bool computed = compute(execution, &chosen, expr, conversion, &result);
  const struct cached_column *values = !computed ? NULL
                                       : array_is_whole_column(&result)
                                           ? result.cached
                                           : array_to_column(execution, &result);
  struct column *column = values ? column_retain(values->column) : NULL;
  execution_release_nameless(execution, held);
  return column;
}

/* Computes just the rows that have changed since the column of that name was made. Leaves *cached
 * NULL if there is none. */
static bool refresh(struct execution *execution, const struct expr_inputs *inputs,
                    const struct expr *expr, enum transform conversion, const char *name,
                    struct cached_column **cached) {
  struct stale_column stale;
  if (!stale_find(execution, inputs->arrays->table, name, true, &stale))
    return true;
  const uint32_t *rows = stale_list_gaps(execution, &stale);
  struct column *patch = rows ? compute_table_rows(execution, inputs, expr, conversion, rows,
                                                   spans_gap_rows(stale.spans))
                              : NULL;
  bool ok = patch && stale_refresh(execution, inputs->arrays->table, &stale, patch, cached);
  job_release(&execution->host_job, rows);
  column_release(patch);
  stale_release(&stale);
  return ok;
}

/* Computing the whole table is earned once earlier runs have computed as many rows. A run that
 * needs all of it anyway keeps it if the host computes it, or if that run has done so before. */
static bool has_earned_its_place(const struct execution *execution,
                                 const struct expr_inputs *inputs, const struct expr *expr,
                                 struct row_count *count) {
  uint32_t all = execution->query->snapshots[inputs->arrays->table]->rows;
  bool earned =
      count->in_earlier_runs >= all ||
      (inputs->count >= all && (count->in_this_run >= all || needs_host(execution, expr)));
  count->in_this_run += inputs->count;
  return earned && !count->too_large;
}

/* Leaves *cached NULL if the expression is not to be cached. The rows that the query does not need
 * must not make it fail, so that is so if they do not fit in memory. */
static bool find_or_cache(struct execution *execution, const struct expr_inputs *inputs,
                          const struct expr *expr, enum transform conversion,
                          struct cached_column **cached) {
  int table = inputs->arrays->table;
  const struct snapshot *snapshot = execution->query->snapshots[table];
  const char *name = name_of(execution, inputs, expr, conversion);
  if (!name || !execution_find(execution, table, name, true, cached) || *cached)
    return *cached;
  double start = control_now_ms(), load_ms = execution->load_ms;
  bool ok = refresh(execution, inputs, expr, conversion, name, cached);
  if (ok && !*cached &&
      has_earned_its_place(execution, inputs, expr,
                           access_stats_row_count(snapshot->stats, name, execution->number)))
    ok = (*cached = execution_adopt(
              execution,
              compute_table_rows(execution, inputs, expr, conversion, NULL, snapshot->rows), table,
              label_derived(name)));
  execution->load_ms = *cached ? load_ms + control_now_ms() - start : execution->load_ms;
  if (ok || execution->status->code != STATUS_LIMIT)
    return ok;
  execution->status->code = STATUS_OK;
  access_stats_row_count(snapshot->stats, name, execution->number)->too_large = true;
  return true;
}

bool computed_evaluate(struct execution *execution, const struct expr_inputs *inputs,
                       const struct expr *expr, enum transform conversion, struct array *array) {
  struct cached_column *cached = NULL;
  if (can_be_cached(execution, inputs, expr) &&
      !find_or_cache(execution, inputs, expr, conversion, &cached))
    return false;
  if (!cached)
    return compute(execution, inputs, expr, conversion, array);
  *array = *inputs->arrays;
  array_replace_cached(array, cached);
  return true;
}
