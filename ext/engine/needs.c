/* Walks over a query: which slots it needs, and the values of its constants. */
#include "ext/engine/query.h"
#include "ext/plan/builder.h"

typedef void expr_visitor(void *context, const struct expr *expr);

/* Visits the slots and the largest constant parts. */
static void visit_leaves(const struct expr *expr, expr_visitor *visit, void *context) {
  if (!expr)
    return;
  if (expr->kind == EXPR_SLOT || expr->level < 0) {
    visit(context, expr);
    return;
  }
  for (int i = 0; i < expr->operand_count; i++)
    visit_leaves(expr->operands[i], visit, context);
}

/* With `needs`, passes over the functions that nothing needs. */
static void visit_step(const struct step *step, const uint8_t *needs, expr_visitor *visit,
                       void *context) {
  visit_leaves(step->condition, visit, context);
  visit_leaves(step->limit, visit, context);
  visit_leaves(step->offset, visit, context);
  for (int i = 0; i < step->key_count; i++)
    visit_leaves(step->keys[i].expr, visit, context);
  for (int i = 0; i < step->function_count; i++)
    if (!needs || needs[step->functions[i].slot]) {
      visit_leaves(step->functions[i].argument, visit, context);
      visit_leaves(step->functions[i].other, visit, context);
    }
}

static void mark_computed(void *needs, const struct expr *expr) {
  if (expr->kind == EXPR_SLOT)
    ((uint8_t *)needs)[expr->slot] |= NEED_COMPUTED;
}

void query_needs(const struct query *query, uint8_t *needs) {
  for (int i = 0; i < query->output_count; i++) {
    const struct expr *output = i == query->rare_output ? NULL : query->outputs[i];
    if (output && output->kind == EXPR_SLOT)
      needs[output->slot] |= NEED_SHOWN;
    else
      visit_leaves(output, mark_computed, needs);
  }
  if (query->outer)
    visit_step(query->outer, needs, mark_computed, needs);
  for (int i = 0; i < query->condition_count; i++)
    visit_leaves(query->outputs[query->conditions[i].output], mark_computed, needs);
  for (int i = query->plan->step_count; i-- > 0;)
    visit_step(&query->plan->steps[i], needs, mark_computed, needs);
}

struct folding {
  const struct query *query;
  struct arena arena;
  struct datum *values;
  struct column **results;
  bool failed;
};

static void fold(void *context, const struct expr *expr) {
  struct folding *folding = context;
  if (folding->failed || expr->level >= 0 || expr->kind == EXPR_VALUE || folding->results[expr->id])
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

static struct column *ranked_column_of(struct control *control, const struct datum *values,
                                       uint32_t count, enum encoding encoding) {
  struct column *column = NULL;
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
  for (int i = 0; i < plan->step_count; i++)
    visit_step(&plan->steps[i], NULL, fold, &folding);
  for (int i = 0; i < plan->column_count; i++)
    visit_leaves(plan->columns[i].expr, fold, &folding);

  struct column *constants =
      folding.failed
          ? NULL
          : ranked_column_of(control, folding.values, (uint32_t)count, plan->schema->encoding);
  for (size_t i = 0; folding.results && i < count; i++)
    column_release(folding.results[i]);
  arena_clear(&folding.arena);
  return constants;
}
