#include "ext/execute/expression/constants.h"

#include "ext/column/builder.h"

struct folding {
  const struct query *query;
  struct arena arena;
  struct datum *values;
  struct column **results;
  bool failed;
};

static void fold(void *context, const struct expr *expr) {
  struct folding *folding = context;
  if (folding->failed || !expr->constant || expr->varies || expr->kind == EXPR_VALUE ||
      folding->results[expr->id])
    return;
  const struct query *query = folding->query;
  struct expr_sql sql;
  struct column *result = expr_print_sql(&folding->arena, expr, &sql, &query->control->status)
                              ? query->host->evaluate(query->context, &sql, NULL, 1)
                              : NULL;
  folding->failed = !result;
  folding->results[expr->id] = result;
  if (result)
    folding->values[expr->id] = column_at(result, 0);
}

struct column *constants_column(struct control *control, const struct datum *values, uint32_t count,
                                enum encoding encoding) {
  struct column *column = NULL;
  control->room = SIZE_MAX;
  struct builder *builder = builder_open(control, 1, 1, count, encoding);
  bool ok = builder && builder_extend(builder, count);
  for (uint32_t i = 0; ok && i < count; i++)
    ok = builder_set(builder, 0, i, &values[i]);
  ok = ok && builder_finish(builder, count, &column);
  builder_close(builder);
  if (!ok || !column->dictionary)
    return ok ? column : NULL;
  struct column *ranked = column_rank(control, column, COLLATION_BINARY);
  column_release(column);
  return ranked;
}

struct column *constants_fold(const struct query *query) {
  const struct plan *plan = query->plan;
  struct control *control = query->control;
  size_t count = (size_t)plan->expr_count;
  struct folding folding = {.query = query};
  folding.values = arena_allocate(&folding.arena, count, sizeof *folding.values, &control->status);
  folding.results =
      arena_allocate(&folding.arena, count, sizeof *folding.results, &control->status);
  folding.failed = !folding.values || !folding.results;
  control->room = SIZE_MAX;
  for (int i = 0; i < plan->node_count; i++)
    node_visit_leaves(plan->nodes[i], NULL, fold, &folding);
  for (int i = 0; i < plan->column_count; i++)
    expr_visit_leaves(plan->columns[i].expr, fold, &folding);

  struct column *constants =
      folding.failed ? NULL
                     : constants_column(control, folding.values, (uint32_t)count, plan->encoding);
  for (size_t i = 0; folding.results && i < count; i++)
    column_release(folding.results[i]);
  arena_clear(&folding.arena);
  return constants;
}

struct constant constant_of(const struct execution *execution, const struct expr *expr) {
  const struct column *constants = execution->query->constants;
  if (expr->kind == EXPR_VALUE)
    return (struct constant){expr->value, NULL};
  if (expr->varies)
    return execution->variables[expr->id];
  return (struct constant){vector_at(&constants->values, (size_t)expr->id), constants->dictionary};
}

struct datum constant_datum(const struct execution *execution, const struct expr *expr) {
  struct constant constant = constant_of(execution, expr);
  struct datum datum = {.value = constant.value};
  if (constant.value.tag == TAG_CODE)
    datum.string = dictionary_at(constant.dictionary, constant.value.bits);
  return datum;
}
