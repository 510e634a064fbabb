/* Decides whether a table can be read from its pages, and if so has them read. */
#include "ext/source/database_file.h"
#include "ext/source/reader.h"

#include <stdlib.h>

static bool wants_computed_column(const struct read_request *request) {
  for (int i = 0; i < request->count; i++)
    if (request->table->storage[request->columns[i]].field == FIELD_COMPUTED)
      return true;
  return false;
}

bool page_reader_may_decline(const struct read_request *request) {
  for (int i = 0; request->table->schema.rowid < 0 && i < request->count; i++)
    if (request->table->storage[request->columns[i]].has_default)
      return true;
  return wants_computed_column(request);
}

/* A row from before ADD COLUMN reads as the default. That is SQL from the schema, which is never
 * run here: SQLite is asked for the row instead. `holders` keep the values' strings. */
static bool learn_defaults(const struct read_request *request, const struct btree_result *result,
                           struct btree_field *fields, struct column **holders,
                           const char **reason) {
  struct status *status = &request->control->status;
  *reason = "added column with no rowid to find its default";
  if (request->table->schema.rowid < 0)
    return true;
  for (int i = 0; i < request->count; i++) {
    if (fields[i].default_known || fields[i].position < result->short_length)
      continue;
    /* The rowid comes too, as proof that the row was found. */
    const int columns[] = {request->columns[i], request->table->schema.rowid};
    struct read_request lookup = {request->db, request->control, request->table, columns, 2, NULL};
    struct column *found[2];
    if (!sql_reader_fetch(&lookup, &result->short_rowid, 1, found))
      return sqlite_was_refused(request->db, status);
    holders[i] = found[0];
    fields[i].default_value = column_at(found[0], 0);
    fields[i].default_known = found[1]->summary.tags == HAS_INTEGER;
    column_release(found[1]);
    if (!fields[i].default_known)
      return true;
  }
  *reason = NULL;
  return true;
}

static bool read_pages(const struct read_request *request, struct btree tree, struct column **out,
                       struct source_report *report) {
  const struct table *table = request->table;
  struct btree_field *fields = calloc((size_t)request->count + 1, sizeof *fields);
  struct column **holders = calloc((size_t)request->count + 1, sizeof *holders);
  bool ok = (fields && holders) || status_no_memory(&request->control->status);
  for (int i = 0; ok && i < request->count; i++) {
    const struct column_storage *storage = &table->storage[request->columns[i]];
    fields[i].position = storage->field;
    fields[i].real = table->schema.columns[request->columns[i]].affinity == AFFINITY_REAL;
    fields[i].default_known = !storage->has_default;
  }
  /* Each new start knows at least one more default. Short rows are the oldest, and so come early.
   */
  struct btree_request wanted = {tree,           table->schema.encoding, fields,
                                 request->count, request->pages->map,    request->pages->spans};
  struct btree_result result = {.needs_defaults = true};
  while (ok && result.needs_defaults && !report->reason)
    ok = btree_load(request->control, &wanted, out, &result) &&
         (!result.needs_defaults ||
          learn_defaults(request, &result, fields, holders, &report->reason));
  report->rows = result.rows;
  report->read_overflow = result.read_overflow;
  for (int i = 0; holders && i < request->count; i++)
    column_release(holders[i]);
  free(holders);
  free(fields);
  return ok;
}

/* A table's b-tree at the request's version, and what must stay open while it is read. */
struct open_tree {
  struct database_file file;
  struct wal_view view;
  struct btree tree;
};

/* Close the view even after a failure. */
static bool open_tree(const struct read_request *request, struct open_tree *open,
                      const char **objection) {
  const struct table *table = request->table;
  open->tree = (struct btree){.root_page = table->root_page, .without_rowid = table->key_index};
  database_file_find(&open->file, request->db, table->schema.database);
  return database_file_open_pages(&open->file, request->pages->version, &open->view,
                                  &open->tree.file, objection, &request->control->status);
}

bool page_reader_load(const struct read_request *request, struct column **out,
                      struct source_report *report) {
  if (wants_computed_column(request)) {
    report->reason = "virtual generated column";
    report->own = true;
    return true;
  }
  struct open_tree open;
  struct page_map **map = request->pages->map;
  bool ok = open_tree(request, &open, &report->reason) &&
            (report->reason || read_pages(request, open.tree, out, report));
  if (ok && !report->reason)
    (*map)->version = *request->pages->version;
  wal_view_close(&open.view);
  return ok;
}

bool page_reader_compare(const struct read_request *request, const struct page_map *old,
                         struct spans **spans, bool *listed) {
  const struct source_pages *pages = request->pages;
  struct open_tree open;
  const char *objection;
  bool ok = open_tree(request, &open, &objection);
  if (ok && !objection && open.tree.file.page_size == old->page_size) {
    uint8_t *written = open.file.has_wal && log_explains_change(&old->version, pages->version)
                           ? wal_list_writes(&open.file.wal, &old->version.log,
                                             &pages->version->log, &open.tree.file)
                           : NULL;
    *listed = written;
    if ((ok = btree_compare(request->control, &open.tree, old, written, pages->map, spans)))
      (*pages->map)->version = *pages->version;
    free(written);
  }
  wal_view_close(&open.view);
  return ok;
}
