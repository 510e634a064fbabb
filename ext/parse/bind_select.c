/* Binding a SELECT: its result columns and their names, and its clauses as steps. */
#include "ext/parse/parse.h"
#include "ext/parse/scope.h"

/* The entry past the end, if there is one, is a rowid that no column stands for. */
static struct scope_columns source_columns(struct draft *draft) {
  const struct schema *schema = draft->schema;
  int count = MAXIMUM(schema->column_count, schema->rowid + 1);
  struct scope_column *items = workspace_allocate(draft->work, count, sizeof *items);
  for (int i = 0; i < count; i++)
    items[i] = (struct scope_column){i < schema->column_count ? schema->columns[i].name : "rowid",
                                     NULL, term_of_source(draft, i)};
  return (struct scope_columns){schema->column_count, items};
}

/* A view names a column reference as it was declared, and a nested SELECT as it was written. */
static const char *result_name(struct scope *scope, const struct syntax_result *result,
                               bool nested) {
  if (result->alias)
    return result->alias;
  const struct syntax *core = syntax_without_collate(result->expr);
  while (!nested && core->kind == SYNTAX_CALL &&
         builtin_find(core->text, core->count)->form == BUILTIN_HINT)
    core = syntax_without_collate(core->operands[0]);
  if (core->kind == SYNTAX_NAME) {
    const struct scope_column *input = scope_find_input(scope, core);
    if (nested || input)
      return nested ? core->text : input->name;
  }
  const char *end = result->end;
  while (strchr(" \t\n\v\f\r", end[-1]))
    end--;
  return workspace_copy(scope->work, result->start, end - result->start);
}

static bool is_taken(struct scope *scope, const struct scope_columns *columns, const char *name) {
  draft_spend(scope->draft, columns->count * (1 + strlen(name) / 64));
  for (int i = 0; i < columns->count; i++)
    if (names_equal(columns->items[i].name, name))
      return true;
  return false;
}

/* A repeat of x is x:1, then x:2. Past x:4 SQLite draws a number at random; ours is the position.
 */
static void add_result(struct scope *scope, struct scope_columns *results,
                       struct scope_column column) {
  workspace_limit(scope->work, results->count + 1, LIMIT_COLUMNS, "result columns");
  if (name_is_truth(column.name))
    column.name = workspace_format(scope->work, "column%d", results->count + 1);
  const char *name = column.name, *colon = strrchr(name, ':');
  bool numbered = colon && !colon[1 + strspn(colon + 1, "0123456789")];
  int stem = (int)(numbered ? (size_t)(colon - name) : strlen(name));
  for (int number = 1; is_taken(scope, results, column.name); number++) {
    if (number == 5)
      number = MAXIMUM(number, results->count);
    column.name = workspace_format(scope->work, "%.*s:%d", stem, name, number);
  }
  APPEND(scope->work, results->items, results->count, column);
}

static struct scope_columns bind_results(struct scope *scope, bool nested) {
  struct scope_columns results = {0};
  for (int i = 0; i < scope->select->result_count; i++) {
    const struct syntax_result *result = &scope->select->results[i];
    if (result->expr) {
      struct term term = bind_term(scope, result->expr);
      add_result(scope, &results,
                 (struct scope_column){result_name(scope, result, nested), result->alias, term});
      continue;
    }
    if (!scope_is_named(scope, NULL, result->star_table))
      WORKSPACE_FAIL(scope->work, "no table \"%.100s\" in FROM", result->star_table);
    for (int j = 0; j < scope->inputs.count; j++) {
      const struct scope_column *input = &scope->inputs.items[j];
      add_result(scope, &results, (struct scope_column){input->name, input->name, input->term});
    }
  }
  return results;
}

/* A whole term of ORDER BY prefers an alias to a column. Anywhere else it is the other way. */
static struct term bind_key_term(struct scope *scope, const struct syntax *syntax, bool ordering) {
  const struct syntax *core = syntax_without_collate(syntax);
  const struct scope_column *result = ordering ? scope_find_alias(scope, core) : NULL;
  int64_t ordinal;
  if (syntax_ordinal(core, &ordinal)) {
    if (ordinal < 1 || ordinal > scope->results.count)
      WORKSPACE_FAIL(scope->work, "%s BY %d is out of range: the result columns are 1 to %d",
                     ordering ? "ORDER" : "GROUP", (int)ordinal, scope->results.count);
    result = &scope->results.items[ordinal - 1];
  }
  if (!result)
    return bind_term(scope, syntax);
  struct term term = result->term;
  if (core != syntax)
    term.collation = syntax->text;
  return term;
}

static struct sort_key *bind_keys(struct scope *scope, const struct syntax_keys *list,
                                  bool ordering) {
  struct sort_key *keys = workspace_allocate(scope->work, list->count, sizeof *keys);
  for (int i = 0; i < list->count; i++) {
    const struct syntax_key *key = &list->items[i];
    keys[i] = scope_key(scope, bind_key_term(scope, key->expr, ordering), key);
    if (!ordering)
      scope_require_before(scope, keys[i].expr, scope->group->level, "GROUP BY");
  }
  return keys;
}

/* A part of the expression that has no one value in a group, or NULL. Where it can, it gives one of
 * the input columns, which has a name. */
static const struct expr *find_ungrouped(struct scope *scope, const struct expr *expr) {
  const struct step *group = &scope->group->step;
  if (!expr || expr->level < 0)
    return NULL;
  draft_spend(scope->draft, 1 + group->key_count);
  for (int i = 0; i < group->key_count; i++)
    if (group->keys[i].expr == expr)
      return NULL;
  if (expr->kind == EXPR_SLOT)
    return expr->level < scope->group->level ? expr : NULL;
  for (int i = 0; i < expr->operand_count; i++) {
    const struct expr *part = find_ungrouped(scope, expr->operands[i]);
    for (int j = 0; part && j < scope->inputs.count; j++)
      if (scope->inputs.items[j].term.expr == expr)
        return expr;
    if (part)
      return part;
  }
  return NULL;
}

static void require_grouped(struct scope *scope, const struct expr *expr) {
  const struct expr *part = find_ungrouped(scope, expr);
  if (!part)
    return;
  const char *name = "rowid";
  for (int i = scope->inputs.count - 1; i >= 0; i--)
    if (scope->inputs.items[i].term.expr == part)
      name = scope->inputs.items[i].name;
  WORKSPACE_FAIL(scope->work,
                 "column \"%.100s\" is neither grouped nor aggregated; add it to GROUP BY, "
                 "aggregate it, or " USE_OUTER_QUERY,
                 name);
}

/* Checks the results, and all that the steps from `first` on read. */
static void require_all_grouped(struct scope *scope, int first) {
  for (int i = 0; i < scope->results.count; i++)
    require_grouped(scope, scope->results.items[i].term.expr);
  for (int i = first; i < scope->draft->step_count; i++) {
    const struct draft_step *later = scope->draft->steps[i];
    require_grouped(scope, later->step.condition);
    for (int key = 0; key < later->step.key_count; key++)
      require_grouped(scope, later->step.keys[key].expr);
    for (int function = 0; function < later->node_count; function++) {
      require_grouped(scope, later->nodes[function]->function->argument);
      require_grouped(scope, later->nodes[function]->function->other);
    }
  }
}

static void append_step(struct scope *scope, struct step step) {
  draft_append(scope->draft, draft_step(scope->draft, step, 0));
}

static void append_filter(struct scope *scope, const struct syntax *condition, int level,
                          const char *clause) {
  if (condition)
    append_step(scope,
                (struct step){.kind = STEP_FILTER,
                              .condition = bind_before(scope, condition, level, clause).expr});
}

/* If the next sort has as many keys, SQLite gives the groups its directions, whatever its keys are.
 * That shows in how the sort's ties fall. */
static void append_group(struct scope *scope, const struct step *next_sort) {
  int count = scope->select->group.count;
  struct sort_key *keys = bind_keys(scope, &scope->select->group, false);
  for (int i = 0; count == next_sort->key_count && i < count; i++)
    keys[i].descending = keys[i].nulls_last = next_sort->keys[i].descending;
  scope->group->step.keys = keys;
  scope->group->step.key_count = count;
  draft_append(scope->draft, scope->group);
}

static void append_distinct(struct scope *scope) {
  int count = scope->results.count;
  struct sort_key *keys = workspace_allocate(scope->work, count, sizeof *keys);
  for (int i = 0; i < count; i++)
    keys[i] = scope_key(scope, scope->results.items[i].term, &(struct syntax_key){0});
  append_step(scope, (struct step){.kind = STEP_DISTINCT, .key_count = count, .keys = keys});
}

static const struct expr *bind_constant(struct scope *scope, const struct syntax *syntax) {
  const struct expr *expr = syntax ? bind_term(scope, syntax).expr : NULL;
  if (expr && expr->level >= 0)
    WORKSPACE_FAIL(scope->work, "LIMIT and OFFSET must be constants");
  return expr;
}

static void bind_clauses(struct scope *scope) {
  const struct syntax_select *select = scope->select;
  bool aggregates = select->group.count || scope->group->node_count;
  struct step sort = {.kind = STEP_SORT,
                      .key_count = select->order.count,
                      .keys = bind_keys(scope, &select->order, true)};
  if (!aggregates && (select->having || scope->group->node_count))
    WORKSPACE_FAIL(scope->work, "%s needs GROUP BY, or an aggregate among the result columns",
                   select->having ? "HAVING" : "an aggregate in ORDER BY");
  scope->above_windows = false;
  const struct window_pass *passes = scope->passes;
  int pass_count = scope->pass_count;
  append_filter(scope, select->where, scope->group->level, "WHERE");
  if (aggregates)
    append_group(scope, pass_count ? &passes[pass_count - 1].step->step : &sort);
  int after_group = scope->draft->step_count;
  append_filter(scope, select->having, scope->window_level, "HAVING");
  for (int i = pass_count - 1; i >= 0; i--)
    if (i == 0 || passes[i].step != passes[i - 1].step)
      draft_append(scope->draft, passes[i].step);
  if (select->distinct)
    append_distinct(scope);
  if (sort.key_count)
    append_step(scope, sort);
  if (aggregates)
    require_all_grouped(scope, after_group);
  scope->results.count = 0; /* LIMIT sees no alias */
  struct step limit = {.kind = STEP_LIMIT, .limit = bind_constant(scope, select->limit)};
  limit.offset = bind_constant(scope, select->offset);
  if (limit.limit)
    append_step(scope, limit);
}

/* Appends the SELECT's steps, after those of the one nested in it, and returns its results. */
static struct scope_columns bind_select(struct draft *draft, const struct syntax_select *select,
                                        int nesting) {
  struct scope scope = {.draft = draft, .work = draft->work, .select = select};
  scope.inputs =
      select->inner ? bind_select(draft, select->inner, nesting + 1) : source_columns(draft);
  /* Seen from outside, every result is a column: it has a collation, and not by COLLATE. */
  for (int i = 0; select->inner && i < scope.inputs.count; i++) {
    struct term *term = &scope.inputs.items[i].term;
    term->collation = term->collation ? term->collation : "BINARY";
    term->collates = false;
  }
  int level = 2 * (LIMIT_SELECTS - nesting);
  scope.group = draft_step(draft, (struct step){.kind = STEP_GROUP}, level);
  scope.window_level = level + 1;
  scope.above_windows = select->windowed;
  struct scope_columns results = scope.results = bind_results(&scope, nesting > 0);
  bind_clauses(&scope);
  return results;
}

static struct plan_column declare(const struct scope_column *result) {
  const struct term *term = &result->term;
  bool is_source = term->expr->kind == EXPR_SLOT && term->affinity != AFFINITY_NONE;
  return (struct plan_column){{result->name, is_source ? term->affinity : AFFINITY_BLOB,
                               collation_named(term->collation),
                               term->collation ? term->collation : "BINARY"},
                              term->expr};
}

static const struct plan *make_plan(struct workspace *work, const struct definition *definition,
                                    const struct schema *schema) {
  struct draft *draft = workspace_allocate(work, 1, sizeof *draft);
  draft->work = work;
  draft->schema = schema;
  struct plan *plan = workspace_allocate(work, 1, sizeof *plan);
  struct scope_columns results =
      definition->select ? bind_select(draft, definition->select, 0) : source_columns(draft);
  if (!definition->select && schema->rowid >= 0)
    plan->rowid = draft_source_slot(draft, schema->rowid);
  struct plan_column *columns = workspace_allocate(work, results.count, sizeof *columns);
  for (int i = 0; i < results.count; i++)
    columns[i] = declare(&results.items[i]);
  plan->columns = columns;
  plan->column_count = results.count;
  draft_finish(draft, plan);
  return plan;
}

const struct plan *bind_definition(struct arena *arena, const struct definition *definition,
                                   const struct schema *schema, struct status *status) {
  struct workspace work = {.arena = arena, .status = status};
  if (setjmp(work.escape))
    return NULL;
  return make_plan(&work, definition, schema);
}
