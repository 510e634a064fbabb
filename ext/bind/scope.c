/* Looking up names and collations. */
#include "ext/bind/scope.h"

#include "ext/bind/ambiguity.h"
#include "ext/bind/binder.h"

struct scope *scope_open(struct binder *binder, const struct syntax_select *select,
                         struct environment environment) {
  struct planner *planner = binder->plan->planner;
  struct scope *scope = workspace_allocate(planner->work, 1, sizeof *scope);
  *scope = (struct scope){binder, planner,     planner->work,
                          select, environment, .first_id = planner->id_count};
  return scope;
}

void node_list_add(struct workspace *work, struct node_list *list, const struct node *node) {
  APPEND(work, list->ids, list->count, node->id);
}

bool node_list_has(struct workspace *work, const struct node_list *list, int id) {
  workspace_spend(work, list->count);
  for (int i = 0; i < list->count; i++)
    if (list->ids[i] == id)
      return true;
  return false;
}

enum collation scope_collation(struct scope *scope, const char *name, unsigned may) {
  enum collation collation = may & MAY_BE_TEXT ? collation_named(name) : COLLATION_BINARY;
  if (collation == COLLATION_OTHER)
    WORKSPACE_FAIL(scope->work,
                   "comparing under the collation \"%.100s\" is not supported; if BINARY, "
                   "NOCASE or RTRIM will do, name it with COLLATE",
                   name);
  scope->planner->collations |= may & MAY_BE_TEXT ? 1U << collation : 0;
  return collation;
}

struct sort_key scope_key(struct scope *scope, struct term term, const struct syntax_key *key) {
  return (struct sort_key){term.expr, scope_collation(scope, term.collation, term.expr->may),
                           key->descending, key->nulls_last};
}

struct scope_columns scope_name_columns(struct workspace *work, const struct schema *schema) {
  int count = schema_entry_count(schema);
  struct scope_column *items = workspace_allocate(work, count, sizeof *items);
  for (int i = 0; i < count; i++)
    items[i].name = i < schema->column_count ? schema->columns[i].name : "rowid";
  return (struct scope_columns){schema->column_count, items};
}

struct scope_source *scope_add_source(struct scope *scope, struct scope_source source) {
  workspace_limit(scope->work, scope->source_count + 1, LIMIT_SOURCES, "tables in a join");
  APPEND(scope->work, scope->sources, scope->source_count, source);
  scope->end_visible = scope->source_count;
  return &scope->sources[scope->source_count - 1];
}

bool source_is_named(const struct scope_source *source, const char *database, const char *table) {
  if (database && (!source->schema || !names_equal(database, source->schema->database)))
    return false;
  return !table || (source->name && names_equal(table, source->name));
}

struct scope_column *source_find_column(struct scope *scope, const struct scope_source *source,
                                        const struct syntax *name, bool rowid) {
  const struct scope_columns *columns = &source->rows.columns;
  if (!source_is_named(source, name->database, name->table))
    return NULL;
  if (rowid)
    return source->schema && source->schema->rowid >= 0 ? &columns->items[source->schema->rowid]
                                                        : NULL;
  workspace_spend(scope->work, columns->count + strlen(name->text));
  for (int i = 0; i < columns->count; i++)
    if (names_equal(name->text, columns->items[i].name))
      return &columns->items[i];
  return NULL;
}

struct scope_input scope_find_input(struct scope *scope, const struct syntax *name,
                                    enum refusals refusals) {
  struct scope_input found = {0};
  int candidates = 0;
  for (int rowid = 0; !found.column && rowid <= name_is_rowid(name->text); rowid++)
    for (int i = scope->first_visible; i < scope->end_visible; i++) {
      struct scope_input input = {
          &scope->sources[i], .column = source_find_column(scope, &scope->sources[i], name, rowid)};
      if (refusals == REFUSE_UNSURE && !rowid)
        candidates += check_candidate(scope, input, name);
      if (!input.column || (input.column->omitted && !name->table && !rowid))
        continue;
      input.merged = input.column->merged && !name->table && !rowid;
      if (!found.column)
        found = input;
      else if (!input.column->omitted || rowid)
        found.ambiguous = true;
    }
  if (refusals == REFUSE_UNSURE)
    refuse_unsure_name(scope, name, candidates);
  if (refusals != REFUSE_NOTHING && found.ambiguous)
    WORKSPACE_FAIL(scope->work,
                   "ambiguous column name \"%.100s\"; put its table's name or alias before it",
                   name->text);
  return found;
}

/* SQLite asks the authorizer about a view's column wherever it is named. */
static void authorize(struct scope *scope, const struct schema *view, struct scope_column *column) {
  const struct catalog *catalog = scope->binder->catalog;
  struct view_column read = {.name = column->name};
  if (!catalog->authorize(catalog->context, view, &read, 1, scope->work->status))
    longjmp(scope->work->escape, 1);
  struct plan_view *listed = plan_find_view(scope->binder->plan, view);
  APPEND(scope->work, listed->columns, listed->column_count, read);
  column->authorized = true;
  if (read.hidden)
    column->term.expr = make_value(scope->planner, value_null());
}

void scope_note_use(struct scope *scope, const struct schema *source, struct inner_use use) {
  struct plan *plan = scope->binder->plan;
  const char *inside = scope->binder->inside;
  if (!inside)
    return;
  int at = 0;
  while (at < plan->inner_count && (plan->inner_uses[at].source != source ||
                                    strcmp(plan->inner_uses[at].inside, inside) != 0))
    at++;
  if (at == plan->inner_count)
    APPEND(scope->work, plan->inner_uses, plan->inner_count,
           (struct inner_uses){inside, .source = source});
  struct inner_uses *uses = &plan->inner_uses[at];
  workspace_spend(scope->work, at + uses->count);
  for (int i = 0; i < uses->count; i++)
    if (strcmp(uses->items[i].name, use.name) == 0)
      return;
  APPEND(scope->work, uses->items, uses->count, use);
}

struct term scope_read_input(struct scope *scope, struct scope_input input, bool qualified) {
  const struct schema *schema = input.source->schema;
  if (schema)
    scope_note_use(scope, schema, (struct inner_use){.name = input.column->name});
  if (schema && schema->view && !input.column->authorized)
    authorize(scope, schema, input.column);
  struct term term =
      input.column->merged && !qualified ? *input.column->merged : input.column->term;
  term.looks = looks_of_affinity(term.affinity);
  if ((term.is_windowed_rowid = scope->above_windows && !term.collation))
    term.collation = "BINARY";
  return term;
}

const struct scope_column *scope_find_alias(struct scope *scope, const struct syntax *name) {
  if (!syntax_is_bare_name(name))
    return NULL;
  workspace_spend(scope->work, scope->results.count);
  for (int i = 0; i < scope->results.count; i++) {
    const struct scope_column *result = &scope->results.items[i];
    if (result->alias && names_equal(name->text, result->alias))
      return result;
  }
  return NULL;
}

/* A result that is computed from the one group cannot serve below it too, as in WHERE, since its
 * subqueries have values even if there are no rows. So there it is bound again. */
OUT_OF_LINE static struct term read_alias(struct scope *scope, const struct scope_column *result) {
  if (scope->bars_aliases)
    WORKSPACE_FAIL(scope->work,
                   "the alias \"%.100s\" is not supported in ON beside an outer join or inside "
                   "parentheses; repeat its expression",
                   result->alias);
  if (!scope->one_group || scope->above_one_group || result->term.stage != STAGE_ROWS ||
      result->starred.column)
    return result->term;
  int count = scope->results.count;
  scope->results.count = 0; /* a result sees no alias */
  struct term term = bind_term(scope, result->syntax);
  scope->results.count = count;
  return term;
}

/* Inside a subquery, a value of `owner` is the same for every row. */
static void correlate(struct scope *scope, const struct scope *owner, struct term *term) {
  for (; scope != owner; scope = scope->environment.subquery->outer) {
    struct subquery *subquery = scope->environment.subquery;
    scope->outer_reads++;
    subquery->crossings++;
    if (subquery->outer != owner)
      continue;
    APPEND(scope->work, subquery->reads, subquery->read_count, term->expr);
    subquery->stage = MAXIMUM(subquery->stage, term->stage);
    term->stage = STAGE_ROWS;
  }
}

struct scope *scope_enclosing(const struct scope *scope) {
  return scope->environment.subquery ? scope->environment.subquery->outer : NULL;
}

bool scope_resolve(struct scope *scope, const struct syntax *name, struct term *term) {
  for (struct scope *owner = scope; owner; owner = scope_enclosing(owner)) {
    struct scope_input input = scope_find_input(owner, name, REFUSE_UNSURE);
    const struct scope_column *alias = input.column ? NULL : scope_find_alias(owner, name);
    if (!input.column && !alias)
      continue;
    *term = alias ? read_alias(owner, alias) : scope_read_input(owner, input, !input.merged);
    owner->own_reads += !alias || alias->starred.column || alias->reads_own;
    owner->outer_reads += alias && alias->reads_outer;
    correlate(scope, owner, term);
    return true;
  }
  return false;
}

const struct scope_column *scope_find_result(struct scope *scope, const struct syntax *term,
                                             bool ordering) {
  int64_t ordinal;
  if (!syntax_ordinal(term, &ordinal))
    return ordering || (term->kind == SYNTAX_NAME &&
                        !scope_find_input(scope, term, REFUSE_UNSURE).column)
               ? scope_find_alias(scope, term)
               : NULL;
  if (ordinal < 1 || ordinal > scope->results.count)
    WORKSPACE_FAIL(scope->work, "%s BY %d is out of range: the result columns are 1 to %d",
                   ordering ? "ORDER" : "GROUP", (int)ordinal, scope->results.count);
  return &scope->results.items[ordinal - 1];
}

static bool is_taken(struct workspace *work, const struct scope_columns *columns,
                     const char *name) {
  workspace_spend(work, columns->count * (1 + strlen(name) / 64));
  for (int i = 0; i < columns->count; i++)
    if (names_equal(columns->items[i].name, name))
      return true;
  return false;
}

/* A repeat of x is x:1, then x:2. Past x:4 SQLite draws a number at random; ours is the position.
 */
void scope_add_result(struct workspace *work, struct scope_columns *results,
                      struct scope_column column) {
  workspace_limit(work, results->count + 1, LIMIT_COLUMNS, "result columns");
  if (name_is_truth(column.name))
    column.name = workspace_format(work, "column%d", results->count + 1);
  const char *name = column.name, *colon = strrchr(name, ':');
  bool numbered = colon && !colon[1 + strspn(colon + 1, "0123456789")];
  int stem = (int)(numbered ? (size_t)(colon - name) : strlen(name));
  for (int number = 1; is_taken(work, results, column.name); number++) {
    if (number == 5)
      number = MAXIMUM(number, results->count);
    column.name = workspace_format(work, "%.*s:%d", stem, name, number);
  }
  APPEND(work, results->items, results->count, column);
}

void scope_require_before(struct scope *scope, struct term term, enum stage stage,
                          const char *place) {
  if (term.stage >= stage)
    WORKSPACE_FAIL(scope->work, "%s cannot be used in %s; compute it in a nested SELECT",
                   term.stage == STAGE_WINDOWS ? "a window function" : "an aggregate", place);
}

const struct expr *scope_add_function(struct scope *scope, struct node *node,
                                      struct function function) {
  int before = node->function_count;
  const struct expr *column = node_add_function(scope->planner, node, function);
  scope->binder->function_count += node->function_count - before;
  workspace_limit(scope->work, scope->binder->function_count, LIMIT_FUNCTIONS,
                  "aggregates and window functions");
  return column;
}
