#include "ext/execute/expression/host_expr.h"

#include "ext/execute/expression/constants.h"

/* A constant is a column of one row, which the evaluator repeats. */
static struct cached_column *read_input(struct execution *execution,
                                        const struct expr_inputs *inputs,
                                        const struct expr *input) {
  if (input->kind != EXPR_COLUMN) {
    struct constant constant = constant_of(execution, input);
    return value_to_column(execution, constant.value, constant.dictionary);
  }
  const struct array *array = expr_inputs_find(inputs, input);
  return array_is_whole_column(array) ? array->cached : array_to_column(execution, array);
}

static struct cached_column *run_sql(struct execution *execution, const struct expr_inputs *inputs,
                                     const struct expr *expr) {
  const struct query *query = execution->query;
  struct expr_sql sql;
  struct column **columns;
  if (!expr_print_sql(inputs->arena, expr, &sql, execution->status) ||
      !(columns = arena_allocate(inputs->arena, (size_t)sql.input_count, sizeof *columns,
                                 execution->status)))
    return NULL;
  for (int i = 0; i < sql.input_count; i++) {
    const struct cached_column *input = read_input(execution, inputs, sql.inputs[i]);
    if (!input)
      return NULL;
    columns[i] = input->column;
  }
  sql.built_in &= !query->host_only;
  struct column *column;
  WITH_ROOM(execution, column, query->host->evaluate(query->context, &sql, columns, inputs->count));
  return execution_adopt_nameless(execution, column);
}

struct cached_column *host_convert(struct execution *execution, const struct column *column,
                                   enum transform conversion) {
  const struct query *query = execution->query;
  struct column *converted;
  WITH_ROOM(execution, converted,
            query->host->convert(query->context, column, (enum conversion)conversion));
  return execution_adopt_nameless(execution, converted);
}

struct cached_column *host_expr_evaluate(struct execution *execution,
                                         const struct expr_inputs *inputs, const struct expr *expr,
                                         enum transform conversion) {
  job_note(&execution->job, "host SQL");
  struct cached_column *cached = expr->kind == EXPR_COLUMN ? read_input(execution, inputs, expr)
                                                           : run_sql(execution, inputs, expr);
  return cached && conversion != TRANSFORM_NONE
             ? host_convert(execution, cached->column, conversion)
             : cached;
}
