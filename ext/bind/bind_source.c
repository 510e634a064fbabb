/* Binding one item of FROM: a table, a view, a table of WITH, or a nested SELECT. */
#include "ext/bind/arms.h"
#include "ext/bind/binder.h"
#include "ext/bind/nested_rows.h"
#include "ext/parse/parse.h"

/* Whatever a column's type, it may hold text; but its affinity has already been applied. */
static struct term term_of_table(struct planner *planner, const struct schema *schema,
                                 const struct node *scan, int position) {
  const struct schema_column *column = &schema->columns[position];
  unsigned may = MAY_BE_ANYTHING & ~may_change_under(column->affinity);
  struct term term = {.expr = make_column(planner, scan, position, may, NULL, NULL),
                      .affinity = column->affinity,
                      .shape = SHAPE_COLUMN};
  /* The rowid has no collation, not even BINARY, under any of its names. */
  if (position != schema->rowid)
    term.collation = column->collation == COLLATION_OTHER ? column->collation_name
                                                          : collation_names[column->collation];
  return term;
}

bool schema_is_same_table(const struct schema *a, const struct schema *b) {
  return names_equal(a->database, b->database) && names_equal(a->table, b->table);
}

static int list_table(struct scope *scope, const struct schema *schema) {
  struct plan *plan = scope->binder->plan;
  for (int i = 0; i < plan->table_count; i++)
    if (schema_is_same_table(plan->tables[i], schema))
      return i;
  workspace_limit(scope->work, plan->table_count + 1, LIMIT_TABLES, "different tables");
  APPEND(scope->work, plan->tables, plan->table_count, schema);
  return plan->table_count - 1;
}

OUT_OF_LINE static void bind_table(struct scope *scope, struct scope_source *source) {
  struct node *scan = make_node(scope->planner, NODE_SCAN, NULL);
  scan->table = list_table(scope, source->schema);
  scan->name = source->name;
  const struct schema *schema = source->schema = scope->binder->plan->tables[scan->table];
  scan->column_count = schema_entry_count(schema);
  source->rows = (struct bound_rows){scan, scope_name_columns(scope->work, schema)};
  for (int i = 0; i < scan->column_count; i++)
    source->rows.columns.items[i].term = term_of_table(scope->planner, schema, scan, i);
}

/* Seen from outside, every result is a column: it has a collation, and not by COLLATE. `names`
 * replace theirs, if there are any. */
OUT_OF_LINE static struct bound_rows seen_from_outside(struct scope *scope, struct bound_rows rows,
                                                       struct name_list names, const char *table) {
  struct bound_rows seen = {.top = rows.top};
  if (names.count && names.count != rows.columns.count)
    WORKSPACE_FAIL(scope->work, "%.100s has %d values for %d columns", table, rows.columns.count,
                   names.count);
  for (int i = 0; i < rows.columns.count; i++) {
    const struct term *term = &rows.columns.items[i].term;
    struct scope_column column = {
        .name = names.count ? names.items[i] : rows.columns.items[i].name,
        .term = {term->expr, term->collation ? term->collation : "BINARY", term->affinity,
                 .shape = term->shape, .fit = term->fit, .arms = term->arms,
                 .is_nested_rowid =
                     term->is_nested_rowid || (!term->collation && term->shape == SHAPE_COLUMN)}};
    if (names.count)
      scope_add_result(scope->work, &seen.columns, column);
    else
      APPEND(scope->work, seen.columns.items, seen.columns.count, column);
  }
  return seen;
}

struct bound_rows bind_projection(struct scope *scope, struct bound_rows rows, const char *name,
                                  bool shared) {
  struct node *project = make_node(scope->planner, NODE_PROJECT, rows.top);
  struct scope_columns columns = rows.columns;
  columns.items =
      workspace_copy_list(scope->work, columns.items, columns.count, sizeof *columns.items);
  project->name = name;
  project->shares_input = shared;
  for (int i = 0; i < columns.count; i++)
    columns.items[i].term.expr =
        node_add_output(scope->planner, project, columns.items[i].term.expr, columns.items[i].name);
  for (struct scope_column *column = columns.items; column < columns.items + columns.count;
       column++) {
    if (!column->term.arms)
      continue;
    struct column_arms *arms = workspace_copy_list(scope->work, column->term.arms, 1, sizeof *arms);
    arms->kind = node_add_output(scope->planner, project, arms->kind, "arm");
    column->term.arms = arms;
  }
  return (struct bound_rows){project, columns};
}

/* Where an outer join finds no row, a column turns NULL by itself, but 1 or coalesce(x, 0) would
 * not. */
static bool has_only_own_columns(struct scope_columns columns, int first_id) {
  for (int i = 0; i < columns.count; i++)
    if (columns.items[i].term.expr->kind != EXPR_COLUMN ||
        columns.items[i].term.expr->node < first_id)
      return false;
  return true;
}

/* The projection makes every column NULL over no rows, which is right only if SQLite does not
 * flatten the SELECT. */
OUT_OF_LINE static struct bound_rows project_nested(struct scope *scope,
                                                    const struct nesting *nesting,
                                                    struct bound_rows made, const char *name,
                                                    bool shared) {
  struct bound_rows rows = bind_projection(scope, made, name, shared);
  struct node *unsure = NULL;
  for (int i = 0; nesting_may_flatten_over_no_rows(nesting) && i < rows.columns.count; i++)
    if (!is_null_over_no_rows(scope, made.columns.items[i].term.expr, shared ? 0 : scope->first_id))
      nested_rows_hide(scope, &rows, i, &unsure, true);
  return rows;
}

/* `table` has the SELECT, and any names for its columns. */
static struct bound_rows bind_nested(struct scope *scope, const struct syntax_common_table *table,
                                     struct environment environment, enum purpose purpose,
                                     struct nested_place place) {
  struct nesting *nesting = environment.nesting = nesting_at(scope->binder, place, table->select);
  int first_id = scope->planner->id_count;
  struct bound_rows rows =
      seen_from_outside(scope, bind_select(scope->binder, table->select, environment, purpose),
                        table->columns, table->name);
  if (place.scope)
    nesting_mark_source(nesting, place, rows.top);
  nested_rows_convert(scope, nesting, &rows);
  if (place.nullable && !has_only_own_columns(rows.columns, first_id))
    return project_nested(scope, nesting, rows, syntax_source_name(place.source), false);
  struct node *project = NULL;
  for (int i = 0; place.scope && nesting->may_meet_no_rows && nesting->runs != RUNS_FLATTENED &&
                  i < rows.columns.count;
       i++)
    if (!is_null_over_no_rows(scope, rows.columns.items[i].term.expr, first_id))
      nested_rows_hide(scope, &rows, i, &project, nesting->runs & RUNS_FLATTENED);
  return rows;
}

struct plan_view *plan_find_view(const struct plan *plan, const struct schema *view) {
  for (int i = 0; i < plan->view_count; i++)
    if (schema_is_same_table(plan->views[i].schema, view))
      return &plan->views[i];
  return NULL;
}

static const struct schema *list_view(struct scope *scope, const struct schema *schema) {
  struct plan *plan = scope->binder->plan;
  const struct plan_view *listed = plan_find_view(plan, schema);
  if (listed)
    return listed->schema;
  workspace_limit(scope->work, plan->view_count + 1, LIMIT_TABLES, "different views");
  APPEND(scope->work, plan->views, plan->view_count, (struct plan_view){.schema = schema});
  return schema;
}

/* The text is parsed like any other, and SQLite sees the view only once all of it has passed. */
static void bind_view(struct scope *scope, struct scope_source *source, struct nested_place place) {
  struct binder *binder = scope->binder;
  const struct catalog *catalog = binder->catalog;
  const struct schema *schema = source->schema = list_view(scope, source->schema);
  for (const struct scope_view *around = binder->open_views; around; around = around->around)
    if (around->schema == schema)
      WORKSPACE_FAIL(scope->work, "the view %s.%s is defined in terms of itself", schema->database,
                     schema->table);
  struct syntax_common_table *view = workspace_copy_list(
      scope->work, parse_view(scope->work, schema->view, binder->nesting, binder->depth), 1,
      sizeof *view);
  view->name = schema->table;
  binder->open_views = &(struct scope_view){schema, binder->open_views};
  source->rows =
      bind_nested(scope, view, (struct environment){.home = schema->database}, AS_VIEW, place);
  binder->open_views = binder->open_views->around;
  plan_find_view(binder->plan, schema)->first_column = source->rows.columns.items[0].name;
  if (!catalog->authorize(catalog->context, schema, NULL, 0, scope->work->status))
    longjmp(scope->work->escape, 1);
}

static struct common_table *find_common_table(const struct scope *scope,
                                              const struct syntax_source *syntax) {
  struct common_table *table = syntax->database ? NULL : scope->environment.common_tables;
  for (; table && !names_equal(table->syntax->name, syntax->table); table = table->earlier)
    workspace_spend(scope->work, 1);
  return table;
}

static struct bound_rows read_repeated(struct scope *scope, struct bound_rows made,
                                       struct nested_place place, bool shared) {
  const struct nesting *nesting = nesting_at(scope->binder, place, place.table->select);
  struct bound_rows rows = project_nested(scope, nesting, made, place.table->name, shared);
  const struct node *project = rows.top;
  while (project->inputs[0] != made.top)
    project = project->inputs[0];
  nesting_mark_source(nesting, place, project);
  return rows;
}

/* As in SQLite, its SELECT may read the columns around the place that names it. Only if it does not
 * can its rows be made once for all such places. */
static struct bound_rows bind_common_table(struct scope *scope, struct common_table *table,
                                           struct nested_place place) {
  const struct syntax_common_table *syntax = table->syntax;
  struct binder *binder = scope->binder;
  if (table->binding)
    WORKSPACE_FAIL(scope->work,
                   "the recursive table \"%.100s\" is not supported; write its rows to a temp "
                   "table, and read that",
                   syntax->name);
  table->uses += 1 + (binder->repeats > table->repeats);
  place.table = syntax;
  place.repeated = syntax->named_twice || table->uses > 1;
  if (table->shared.top)
    return read_repeated(scope, table->shared, place, true);
  struct environment environment = *table->environment;
  struct subquery *around = environment.subquery = scope->environment.subquery;
  int outer_reads = around ? around->crossings : 0;
  table->binding = true;
  binder->repeats += syntax->named_twice;
  struct bound_rows rows = bind_nested(
      scope, syntax, environment, AS_NESTED,
      syntax->named_twice ? (struct nested_place){.table = syntax, .repeated = true} : place);
  binder->repeats -= syntax->named_twice;
  table->binding = false;
  if (!syntax->named_twice)
    return rows;
  if (!around || around->crossings == outer_reads)
    table->shared = rows;
  return read_repeated(scope, rows, place, table->shared.top);
}

void bind_source(struct scope *scope, const struct syntax_source *syntax, bool nullable) {
  const struct catalog *catalog = scope->binder->catalog;
  struct scope_source source = {.name = syntax_source_name(syntax)};
  struct common_table *common = syntax->table ? find_common_table(scope, syntax) : NULL;
  struct nested_place place = {scope, syntax, .nullable = nullable};
  const char *around = scope->binder->inside;
  scope->binder->inside = syntax->table ? syntax->table : around;
  if (common) {
    source.rows = bind_common_table(scope, common, place);
  } else if (syntax->select) {
    source.rows = bind_nested(scope, &(struct syntax_common_table){.select = syntax->select},
                              scope->environment, AS_NESTED, place);
    source.join = syntax->was_join ? &syntax->select->from : NULL;
  } else {
    source.schema = catalog->find(catalog->context, scope->work->arena, scope->environment.home,
                                  syntax->database, syntax->table, scope->work->status);
    if (!source.schema)
      longjmp(scope->work->escape, 1);
    if (source.schema->view)
      bind_view(scope, &source, place);
    else
      bind_table(scope, &source);
  }
  scope->binder->inside = around;
  scope_add_source(scope, source);
}
