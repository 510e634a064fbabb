#include "ext/bind/ambiguity.h"

#include "ext/bind/binder.h"

/* Empty unless the source is a join in parentheses. */
static const struct syntax_from *joined_in(const struct syntax_source *source) {
  return source->was_join ? &source->select->from : &source->nested;
}

static bool joins_table(struct scope *scope, const struct syntax_from *from, const char *table) {
  workspace_spend(scope->work, from->count);
  for (int i = 0; i < from->count; i++) {
    const struct syntax_source *source = &from->items[i];
    const char *name = syntax_source_name(source);
    if ((name && names_equal(name, table)) || joins_table(scope, joined_in(source), table))
      return true;
  }
  return false;
}

/* SQLite sees the tables inside a join that has an alias. To gpusort it is a nested SELECT. */
static void refuse_hidden_table(struct scope *scope, const struct scope_source *source,
                                const char *table) {
  if (table && source->join && joins_table(scope, source->join, table))
    WORKSPACE_FAIL(scope->work,
                   "\"%.100s\" is inside a join that has an alias, and cannot be named from "
                   "outside; leave out the join's alias",
                   table);
}

static void refuse_shared_name(struct scope *scope, const char *table) {
  WORKSPACE_FAIL(scope->work, "two tables are named \"%.100s\"; give each an alias of its own",
                 table);
}

/* Whether only some versions and builds of SQLite find the name in this FROM: the rowid of a view,
 * a nested SELECT or a join in parentheses; or the alias of such a join inside another. */
static bool may_be_found(struct scope *scope, const struct syntax *name) {
  bool rowid = name_is_rowid(name->text), may = false;
  for (int i = scope->first_visible; i < scope->end_visible; i++) {
    const struct scope_source *source = &scope->sources[i];
    if (!source_is_named(source, name->database, name->table))
      continue;
    if (name->table && source->join && source->parenthesized)
      return true;
    if (!rowid || source_find_column(scope, source, name, false))
      return false;
    may |= source->parenthesized || !source->schema || source->schema->view;
  }
  return may;
}

/* Over one nested SELECT, an alias wins; docs/differences.md has the builds where it does not. */
static bool has_another_meaning(struct scope *scope, const struct syntax *name) {
  for (int i = scope->first_visible; !name->table && i < scope->end_visible; i++)
    if (scope->sources[i].parenthesized)
      return true;
  if (scope_find_alias(scope, name))
    return scope->source_count > 1 || scope->sources->join || scope->sources->schema;
  while ((scope = scope_enclosing(scope)))
    if (scope_find_input(scope, name, REFUSE_NOTHING).column || scope_find_alias(scope, name))
      return true;
  return false;
}

bool check_candidate(struct scope *scope, struct scope_input input, const struct syntax *name) {
  const struct scope_column *column = input.column;
  refuse_hidden_table(scope, input.source, name->table);
  if (!column)
    return name_is_rowid(name->text) && source_is_named(input.source, name->database, name->table);
  if (input.source->join && strchr(name->text, ':'))
    WORKSPACE_FAIL(scope->work,
                   "\"%.100s\" cannot be read from a join that has an alias; leave out the join's "
                   "alias, and name the column by its table",
                   name->text);
  if (!name->table && (column->omitted || column->merged) &&
      column->using_first < scope->first_visible)
    WORKSPACE_FAIL(scope->work,
                   "\"%.100s\" is in an ON inside parentheses, and in a USING outside them; put "
                   "its table's name before it",
                   name->text);
  return true;
}

void refuse_unsure_name(struct scope *scope, const struct syntax *name, int candidates) {
  if (name->table && candidates > 1 && (name_is_rowid(name->text) || scope->has_outer_join))
    refuse_shared_name(scope, name->table);
  if (may_be_found(scope, name) && has_another_meaning(scope, name))
    WORKSPACE_FAIL(scope->work,
                   "versions of SQLite differ on what \"%.100s\" means here; give each table an "
                   "alias of its own, and put that before the name",
                   name->text);
}

static bool merges_columns(const struct syntax_join *join) {
  return join->natural || join->using.count;
}

/* Whether the source is a join in parentheses with USING or NATURAL inside. SQLite makes a subquery
 * of such a join, and from 3.39 gives that a column of its own for each merged one. */
static bool merges_inside(const struct syntax_source *source, bool only_right_joins) {
  const struct syntax_from *from = joined_in(source);
  for (int i = 0; i < from->count; i++) {
    const struct syntax_join *join = &from->items[i].join;
    if ((merges_columns(join) && (join->keeps_right || !only_right_joins)) ||
        merges_inside(&from->items[i], only_right_joins))
      return true;
  }
  return false;
}

static bool are_named_alike(const struct scope_source *a, const struct scope_source *b) {
  return a->name &&
         source_is_named(b, a->schema && b->schema ? a->schema->database : NULL, a->name);
}

/* SQLite expands a star to names, and then looks for each. */
void refuse_unsure_star(struct scope *scope, const char *table) {
  bool nested = false;
  workspace_spend(scope->work, scope->source_count * scope->source_count);
  for (int i = 0; i < scope->source_count; i++) {
    const struct scope_source *source = &scope->sources[i];
    refuse_hidden_table(scope, source, table);
    if (!source_is_named(source, NULL, table))
      continue;
    nested |= source->parenthesized || source->join;
    for (int k = 0; k < scope->source_count; k++) {
      refuse_hidden_table(scope, &scope->sources[k], source->name);
      if (k != i && are_named_alike(source, &scope->sources[k]))
        refuse_shared_name(scope, source->name);
    }
  }
  for (int i = 0; nested && i < scope->select->from.count; i++)
    if (merges_inside(&scope->select->from.items[i], false))
      WORKSPACE_FAIL(scope->work, "* is not supported over a join in parentheses that has USING or "
                                  "NATURAL; name the columns");
}

void refuse_unsure_join(struct scope *scope, const struct syntax_from *from, int right) {
  const struct syntax_join *join = &from->items[right].join;
  for (int i = 0; merges_columns(join) && i <= right; i++) {
    if (join->natural && joined_in(&from->items[i])->count)
      WORKSPACE_FAIL(scope->work,
                     "NATURAL is not supported beside a join in parentheses; write USING or ON");
    if (merges_inside(&from->items[i], true))
      WORKSPACE_FAIL(scope->work,
                     "USING is not supported beside a RIGHT or FULL join in parentheses "
                     "that has USING or NATURAL itself; write ON");
  }
}
