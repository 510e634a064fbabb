#include "ext/execute/variables.h"

#include "ext/execute/execute.h"
#include "ext/execute/expression/constants.h"
#include "ext/execute/expression/host_expr.h"
#include "kernels/scalar/date.h"

static bool read_first_row(struct execution *execution, const struct expr *expr,
                           struct constant *constant) {
  const struct relation *rows =
      execute_shared(execution, execution->query->plan->by_id[expr->node]);
  struct array array;
  struct vector host;
  size_t mark = execution->host_job.block_count;
  *constant = (struct constant){value_null(), NULL};
  if (!rows || rows->count == 0)
    return rows;
  if (!relation_column(execution, rows, expr->node, expr->position, &array) ||
      !array_take(execution, &array, NULL, 1) || !array_to_host(execution, &array, &host))
    return false;
  *constant = (struct constant){vector_at(&host, 0), array.dictionary};
  execution_rewind_host(execution, mark);
  return true;
}

/* SQLite runs a subquery only when a row needs it, so its error is a value like any other. */
static bool run_subquery(struct execution *execution, const struct expr *expr,
                         struct constant *constant) {
  if (!execution->usage.of_node[expr->node][expr->position] ||
      read_first_row(execution, expr, constant))
    return true;
  if (execution->status->code != STATUS_ERROR)
    return false;
  const char *text = execution->status->message;
  const char *message = arena_copy(&execution->arena, text, strlen(text), execution->status);
  if (!message)
    return false;
  execution->status->code = STATUS_OK;
  *constant = (struct constant){value_make(TAG_ERROR, (uintptr_t)message), NULL};
  return true;
}

/* Until 3.46, 'utc' shifts even 'now', so there the text must not say that it is UTC already. */
static struct cached_column *spell_clock(struct execution *execution) {
  const struct query *query = execution->query;
  enum encoding encoding = query->plan->encoding;
  int64_t ms = query->host->now(query->context);
  struct moment now = {.ms = ms_is_ordinary(ms) ? ms : UNIX_EPOCH_MS};
  struct clock_face face = face_of(now);
  uint8_t text[32], wide[2 * sizeof text] = {0}, *end = date_write(text, face.date);
  *end = ' ';
  end = fraction_write(time_write(end + 1, &face), now);
  *end = 'Z';
  uint32_t length = (uint32_t)(end - text) + (query->dialect.version >= 3046000);
  for (uint32_t i = 0; i < length; i++)
    wide[2 * i + (encoding == ENCODING_UTF16BE)] = text[i];
  struct datum datum = {value_make(TAG_CODE, 0), encoding == ENCODING_UTF8
                                                     ? (struct string){text, length, false}
                                                     : (struct string){wide, 2 * length, false}};
  return execution_adopt_nameless(execution,
                                  constants_column(execution->control, &datum, 1, encoding));
}

static struct cached_column *evaluate_once(struct execution *execution, const struct expr *expr) {
  struct arena arena = {0};
  struct cached_column *cached = host_expr_evaluate(
      execution, &(struct expr_inputs){&arena, .count = 1}, expr, TRANSFORM_NONE);
  arena_clear(&arena);
  return cached;
}

static bool compute(struct execution *execution, const struct expr *expr,
                    struct constant *constant) {
  if (expr->kind == EXPR_SUBQUERY)
    return run_subquery(execution, expr, constant);
  const struct column *column = execution->query->parameters;
  if (expr->kind != EXPR_PARAMETER) {
    const struct cached_column *cached =
        expr->kind == EXPR_CLOCK ? spell_clock(execution) : evaluate_once(execution, expr);
    if (!cached)
      return false;
    column = cached->column;
  }
  *constant = (struct constant){
      vector_at(&column->values, expr->kind == EXPR_PARAMETER ? (size_t)expr->position : 0),
      column->dictionary};
  return true;
}

bool variables_compute(struct execution *execution) {
  const struct plan *plan = execution->query->plan;
  if (plan->variable_count &&
      !(execution->variables =
            execution_allocate(execution, (size_t)plan->expr_count, sizeof *execution->variables)))
    return false;
  for (int i = 0; i < plan->variable_count; i++)
    if (!compute(execution, plan->variables[i], &execution->variables[plan->variables[i]->id]))
      return false;
  return true;
}
