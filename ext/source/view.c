#include "ext/source/view.h"

#include "ext/source/bytecode.h"
#include "ext/source/source.h"

/* The first result is one that no authorizer is asked about. It shows whether names can be trusted.
 */
bool view_authorize(sqlite3 *db, const struct schema *view, struct view_column *columns, int count,
                    struct status *status) {
  sqlite3_str *text = sqlite3_str_new(NULL);
  sqlite3_str_appendall(text, "SELECT \"gpusort control\".\"c\"");
  for (int i = 0; i < count; i++)
    sqlite3_str_appendf(text, ", \"%w\".\"%w\"", view->table, columns[i].name);
  sqlite3_str_appendf(text, " FROM \"%w\".\"%w\", (SELECT 1 AS c) AS \"gpusort control\"",
                      view->database, view->table);
  sqlite3_stmt *statement = sqlite_prepare_text(db, status, text);
  if (!statement && status->code == STATUS_HOST && status->host_code == SQLITE_ERROR)
    status->code = STATUS_ERROR;
  bool ok = statement && (sqlite_result_is_column(statement, 0, "gpusort control", "c") ||
                          status_fail(status, STATUS_ERROR,
                                      "with PRAGMA short_column_names off, gpusort cannot tell "
                                      "what an authorizer would hide of the view %s.%s; turn it on",
                                      view->database, view->table));
  for (int i = 0; ok && i < count; i++)
    columns[i].hidden = !sqlite_result_is_column(statement, i + 1, view->table, columns[i].name);
  sqlite3_finalize(statement);
  return ok;
}

bool view_is_unchanged(sqlite3 *db, const struct plan_view *view, bool *unchanged,
                       struct status *status) {
  struct arena arena = {0};
  const struct schema *now =
      source_describe(db, &arena, view->schema->database, view->schema->table, NULL, status);
  size_t bytes = (size_t)view->column_count * sizeof *view->columns;
  *unchanged = now && now->view && strcmp(now->view, view->schema->view) == 0;
  struct view_column *columns =
      *unchanged && bytes ? (void *)arena_copy(&arena, view->columns, bytes, status) : NULL;
  bool ok = now && (!*unchanged || ((columns || !bytes) &&
                                    view_authorize(db, now, columns, view->column_count, status)));
  for (int i = 0; ok && columns && i < view->column_count; i++)
    *unchanged &= columns[i].hidden == view->columns[i].hidden;
  arena_clear(&arena);
  return ok;
}

static bool hash_program(sqlite3 *db, sqlite3_stmt *lines, struct program_hash *hash,
                         struct status *status) {
  return bytecode_hash(db, (struct bytecode){lines, .status = status}, hash);
}

/* What is ignored becomes NULL, which shows in the program. */
bool view_check_inside(sqlite3 *db, const char *name, const char *select, struct status *status) {
  struct program_hash inside, outside;
  return hash_program(db,
                      sqlite_prepare(db, status,
                                     "EXPLAIN WITH \"%w\" AS (%s\n) SELECT * FROM \"%w\"", name,
                                     select, name),
                      &inside, status) &&
         hash_program(db, sqlite_prepare(db, status, "EXPLAIN SELECT * FROM (%s\n)", select),
                      &outside, status) &&
         (inside.opcodes == outside.opcodes ||
          status_fail(status, STATUS_ERROR,
                      "the authorizer has rules of its own for what %.100s "
                      "reads or calls; query it without a gpusort table",
                      name));
}

bool view_check_uses(sqlite3 *db, const struct inner_uses *uses, struct status *status) {
  sqlite3_str *text = sqlite3_str_new(NULL);
  for (const struct inner_use *use = uses->items; use < uses->items + uses->count; use++) {
    sqlite3_str_appendf(text, uses->source ? "%s t.\"%w\"" : "%s \"%w\"(",
                        use == uses->items ? "SELECT" : ",", use->name);
    for (int i = 0; i < use->argument_count; i++)
      sqlite3_str_appendall(text, i ? ", 0.5" : "0.5");
    sqlite3_str_appendall(text, uses->source ? "" : use->needs_window ? ") OVER ()" : ")");
  }
  if (uses->source)
    sqlite3_str_appendf(text, " FROM \"%w\".\"%w\" AS t", uses->source->database,
                        uses->source->table);
  char *select = sqlite3_str_finish(text);
  bool ok = select ? view_check_inside(db, uses->inside, select, status) : status_no_memory(status);
  sqlite3_free(select);
  return ok;
}
