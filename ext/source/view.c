#include "ext/source/view.h"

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
                                      "cannot tell what the authorizer hides of the view %s.%s; "
                                      "turn PRAGMA short_column_names on",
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
