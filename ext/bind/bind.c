#include "ext/bind/bind.h"

#include "ext/bind/binder.h"
#include "ext/bind/moved_conditions.h"
#include "ext/parse/parse.h"

static struct plan_column declare(const struct scope_column *result) {
  const struct term *term = &result->term;
  return (struct plan_column){{result->name, MAXIMUM(term->affinity, AFFINITY_BLOB),
                               collation_named(term->collation),
                               term->collation ? term->collation : "BINARY"},
                              term->expr,
                              term->affinity,
                              term->collation && !term->is_nested_rowid,
                              term->fit == FIT_LOOSE || term->arms};
}

/* gpusort(table) is SELECT * FROM it, except that it keeps the table's rowid. */
static struct bound_rows bind_table_alone(struct binder *binder,
                                          const struct syntax_source *table) {
  struct scope *scope = scope_open(binder, NULL, (struct environment){0});
  bind_source(scope, table, false);
  struct scope_source *source = scope->sources;
  for (int i = 0; i < source->rows.columns.count; i++)
    scope_read_input(scope, (struct scope_input){source, .column = &source->rows.columns.items[i]},
                     true);
  binder->plan->mirrored = source->schema;
  if (source->schema->rowid >= 0)
    binder->plan->rowid = source->rows.columns.items[source->schema->rowid].term.expr;
  return source->rows;
}

/* A parameter's hidden column has its name, with a number after it if a result has that too. */
static void name_parameters(struct plan *plan, struct scope_columns columns,
                            struct name_list parameters) {
  struct workspace *work = plan->planner->work;
  columns.items = workspace_copy_list(work, columns.items, columns.count, sizeof *columns.items);
  for (int i = 0; i < parameters.count; i++) {
    const char *name =
        parameters.items[i] ? parameters.items[i] : workspace_format(work, "?%d", i + 1);
    scope_add_result(work, &columns, (struct scope_column){.name = name});
    APPEND(work, plan->parameters, plan->parameter_count,
           (struct plan_parameter){name, columns.items[columns.count - 1].name,
                                   parameters.items[i] != NULL});
  }
}

/* gpusort('SELECT ...') parses as a table's name. It means the SELECT unless there is such a table.
 */
static bool is_quoted_select(struct workspace *work, const struct syntax_source *table,
                             const struct catalog *catalog) {
  struct status missing;
  if (!table->table || table->database || !text_resembles_select(table->table) ||
      catalog->find(catalog->context, work->arena, NULL, NULL, table->table, &missing))
    return false;
  if (missing.code == STATUS_ERROR)
    return true;
  *work->status = missing;
  longjmp(work->escape, 1);
}

static struct plan *make_plan(struct workspace *work, const char *text,
                              const struct catalog *catalog) {
  struct definition definition = parse_definition(work, text);
  if (is_quoted_select(work, &definition.table, catalog))
    definition = parse_definition(work, definition.table.table);
  struct plan *plan = workspace_allocate(work, 1, sizeof *plan);
  struct planner *planner = plan->planner = workspace_allocate(work, 1, sizeof *planner);
  struct binder binder = {catalog, .plan = plan};
  planner->work = work;
  plan->encoding = catalog->encoding;
  struct bound_rows rows =
      definition.select ? bind_select(&binder, definition.select, (struct environment){0}, AS_VIEW)
                        : bind_table_alone(&binder, &definition.table);
  plan->root = rows.top;
  if (!plan->rowid) {
    struct node *number = make_node(planner, NODE_NUMBER, NULL);
    APPEND(work, number->inputs, number->input_count, rows.top);
    plan->rowid = make_column(planner, number, number->column_count++, MAY_BE_NUMBER, NULL, NULL);
    plan->root = number;
  }
  for (int i = 0; i < rows.columns.count; i++)
    APPEND(work, plan->columns, plan->column_count, declare(&rows.columns.items[i]));
  name_parameters(plan, rows.columns, definition.parameters);
  check_moved_conditions(&binder);
  return plan;
}

struct plan *bind_text(struct arena *arena, const char *text, const struct catalog *catalog,
                       struct status *status) {
  struct workspace work = {.arena = arena, .status = status};
  if (setjmp(work.escape))
    return NULL;
  return make_plan(&work, text, catalog);
}
