#include "ext/execute/expression/host_expr.h"

#include "ext/execute/expression/constants.h"

/* A constant is a column of one row, which the evaluator repeats. */
static struct cached *read_input(struct execution *execution, const struct bindings *bindings,
                                 const struct expr *input) {
  if (input->kind != EXPR_COLUMN) {
    struct constant constant = constant_of(execution, input);
    return value_to_column(execution, constant.value, constant.dictionary);
  }
  const struct array *array = expr_inputs_find(bindings, input);
  return array_is_whole_column(array) ? array->cached : array_to_column(execution, array);
}

static struct cached *run_sql(struct execution *execution, const struct bindings *bindings,
                              const struct expr *expr) {
  const struct query *query = execution->query;
  struct expr_sql sql;
  struct column **inputs;
  if (!expr_print_sql(bindings->arena, expr, &sql, execution->status) ||
      !(inputs = arena_allocate(bindings->arena, (size_t)sql.input_count, sizeof *inputs,
                                execution->status)))
    return NULL;
  for (int i = 0; i < sql.input_count; i++) {
    const struct cached *input = read_input(execution, bindings, sql.inputs[i]);
    if (!input)
      return NULL;
    inputs[i] = input->column;
  }
  sql.built_in &= !query->host_only;
  struct column *column;
  WITH_ROOM(execution, column,
            query->host->evaluate(query->context, &sql, inputs, bindings->count));
  return execution_adopt_nameless(execution, column);
}

struct cached *host_convert(struct execution *execution, const struct column *column,
                            enum transform conversion) {
  const struct query *query = execution->query;
  struct column *converted;
  WITH_ROOM(execution, converted,
            query->host->convert(query->context, column, (enum conversion)conversion));
  return execution_adopt_nameless(execution, converted);
}

struct cached *host_expr_evaluate(struct execution *execution, const struct bindings *bindings,
                                  const struct expr *expr, enum transform conversion) {
  job_note(&execution->job, "host SQL");
  struct cached *cached = expr->kind == EXPR_COLUMN ? read_input(execution, bindings, expr)
                                                    : run_sql(execution, bindings, expr);
  return cached && conversion != TRANSFORM_NONE
             ? host_convert(execution, cached->column, conversion)
             : cached;
}
