/* Looking up names and collations. */
#include "ext/parse/scope.h"

enum collation scope_collation(struct scope *scope, const char *name, unsigned may) {
  enum collation collation = may & MAY_BE_TEXT ? collation_named(name) : COLLATION_BINARY;
  if (collation == COLLATION_OTHER)
    WORKSPACE_FAIL(scope->work,
                   "comparing under the collation \"%.100s\" is not supported; write COLLATE "
                   "BINARY, NOCASE or RTRIM, or " USE_OUTER_QUERY,
                   name);
  return collation;
}

struct sort_key scope_key(struct scope *scope, struct term term, const struct syntax_key *key) {
  return (struct sort_key){term.expr,
                           scope_collation(scope, term.collation, node_of(term.expr)->may),
                           key->descending, key->nulls_last};
}

struct term term_of_source(struct draft *draft, int slot) {
  const struct schema_column *column = &draft->schema->columns[slot];
  struct term term = {.expr = draft_source_slot(draft, slot), .affinity = column->affinity};
  /* The rowid has no collation, not even BINARY, under any of its names. */
  if (slot != draft->schema->rowid)
    term.collation = column->collation == COLLATION_OTHER ? column->collation_name
                                                          : collation_names[column->collation];
  return term;
}

bool scope_is_named(const struct scope *scope, const char *database, const char *table) {
  const struct syntax_select *select = scope->select;
  const char *own = select->alias ? select->alias : select->table;
  if (database && (select->inner || !names_equal(database, scope->draft->schema->database)))
    return false;
  return !table || (own && names_equal(table, own));
}

const struct scope_column *scope_find_input(struct scope *scope, const struct syntax *name) {
  if (!scope_is_named(scope, name->database, name->table))
    return NULL;
  draft_spend(scope->draft, scope->inputs.count + strlen(name->text));
  for (int i = 0; i < scope->inputs.count; i++)
    if (names_equal(name->text, scope->inputs.items[i].name))
      return &scope->inputs.items[i];
  int rowid = scope->select->inner ? -1 : scope->draft->schema->rowid;
  return rowid >= 0 && name_is_rowid(name->text) ? &scope->inputs.items[rowid] : NULL;
}

const struct scope_column *scope_find_alias(struct scope *scope, const struct syntax *name) {
  if (!syntax_is_bare_name(name))
    return NULL;
  draft_spend(scope->draft, scope->results.count);
  for (int i = 0; i < scope->results.count; i++) {
    const struct scope_column *result = &scope->results.items[i];
    if (result->alias && names_equal(name->text, result->alias))
      return result;
  }
  return NULL;
}

void scope_require_before(struct scope *scope, const struct expr *expr, int level,
                          const char *place) {
  if (expr->level >= level)
    WORKSPACE_FAIL(scope->work, "%s cannot be used in %s; compute it in a nested SELECT",
                   expr->level == scope->window_level ? "a window function" : "an aggregate",
                   place);
}
