#include "ext/route/gates.h"

#include <stdlib.h>

/* Text that goes into the copy, before the byte at `place`. */
struct insertion {
  uintptr_t place;
  int order; /* among those at one place */
  const char *text;
};

struct copy {
  const struct sampler *sampler;
  struct workspace work;
  int count;
  struct insertion *insertions;
};

/* An ON clause may end where its SELECT's new WHERE begins. */
enum { CLOSES, BEGINS_WHERE, IS_GATE, OPENS };

static void insert(struct copy *copy, const char *place, int order, const char *text) {
  for (int i = 0; order != IS_GATE && i < copy->count; i++)
    if (copy->insertions[i].place == (uintptr_t)place && copy->insertions[i].order == order)
      return;
  APPEND(&copy->work, copy->insertions, copy->count,
         (struct insertion){(uintptr_t)place, order, text});
}

/* Takes over a string from sqlite3_mprintf. */
static const char *keep(struct copy *copy, char *text) {
  const char *kept =
      text ? arena_copy(copy->work.arena, text, strlen(text), copy->work.status) : NULL;
  sqlite3_free(text);
  if (!kept)
    longjmp(copy->work.escape, 1);
  return kept;
}

/* The gate's arguments are the table's key. Every index has that, so a covering index stays one;
 * and SQLite cannot take all of it for a constant, and so call the gate only once. */
static const char *write_gate(struct copy *copy, const struct table_ref *ref, int number) {
  enum { COLUMN_NAME = 1, COLUMN_KEY = 5 };
  struct status *status = copy->work.status;
  sqlite3_str *text = sqlite3_str_new(NULL);
  sqlite3_str_appendf(text, " likelihood(" GATE_FUNCTION "(%d", number);
  int bare_length = sqlite3_str_length(text);
  if (ref->size.without_rowid) {
    sqlite3_stmt *columns =
        sqlite_prepare(copy->sampler->db, status, "PRAGMA \"%w\".table_info(\"%w\")",
                       ref->size.database, ref->source->table);
    for (bool ok = true; columns && sqlite_next(columns, &ok, status);)
      if (sqlite3_column_int(columns, COLUMN_KEY))
        sqlite3_str_appendf(text, ", \"%w\".\"%w\"", syntax_source_name(ref->source),
                            sqlite3_column_text(columns, COLUMN_NAME));
    sqlite3_finalize(columns);
  } else {
    sqlite3_str_appendf(text, ", \"%w\"._rowid_", syntax_source_name(ref->source));
  }
  bool has_key = sqlite3_str_length(text) > bare_length && status->code == STATUS_OK;
  sqlite3_str_appendall(text, "), 1.0) AND ");
  const char *gate = keep(copy, sqlite3_str_finish(text));
  return has_key ? gate : NULL;
}

/* The WHERE of a left join comes too late: it does not see the rows that fail ON. */
static bool add_gate(struct copy *copy, int number) {
  const struct table_ref *ref = &copy->sampler->outline->refs[number];
  const struct syntax_join *join = &ref->source->join;
  const struct syntax *terms = join->keeps_left && join->on ? join->on : ref->select->where;
  const char *place = terms ? terms->start : ref->select->from.end;
  if (!place || join->keeps_right || (join->keeps_left && !join->on && table_ref_is_large(ref)))
    return false;
  const char *gate = write_gate(copy, ref, number);
  if (!gate)
    return false;
  insert(copy, place, IS_GATE, gate);
  if (!terms)
    insert(copy, place, BEGINS_WHERE, "\nWHERE");
  insert(copy, place, OPENS, terms ? "(" : "1 ");
  if (terms)
    insert(copy, terms->end, CLOSES, "\n) ");
  return true;
}

static int compare_insertions(const void *left, const void *right) {
  const struct insertion *a = left, *b = right;
  return a->place != b->place ? (a->place > b->place ? 1 : -1) : a->order - b->order;
}

static void append_with_gates(const struct copy *copy, sqlite3_str *text, const char *start,
                              const char *end) {
  for (int i = 0; i < copy->count; i++) {
    const struct insertion *insertion = &copy->insertions[i];
    if (insertion->place < (uintptr_t)start || insertion->place > (uintptr_t)end)
      continue;
    int length = (int)(insertion->place - (uintptr_t)start);
    sqlite3_str_appendf(text, "%.*s%s", length, start, insertion->text);
    start += length;
  }
  sqlite3_str_appendf(text, "%.*s\n", (int)(end - start), start);
}

static bool is_named_earlier(const struct outline *outline, int view) {
  for (int i = 0; i < view; i++)
    if (names_equal(outline->views[i]->name, outline->views[view]->name))
      return true;
  return false;
}

/* Each view becomes a table of WITH, which hides it. Returns where the statement goes on. */
static const char *append_views(const struct copy *copy, sqlite3_str *text) {
  const struct outline *outline = copy->sampler->outline;
  for (int i = 0; i < outline->view_count; i++) {
    const struct syntax_common_table *view = outline->views[i];
    if (is_named_earlier(outline, i))
      continue;
    sqlite3_str_appendf(text, "%s \"%w\"", i ? "," : "WITH", view->name);
    for (int k = 0; k < view->columns.count; k++)
      sqlite3_str_appendf(text, "%s\"%w\"%s", k ? ", " : "(", view->columns.items[k],
                          k + 1 == view->columns.count ? ")" : "");
    sqlite3_str_appendall(text, " AS NOT MATERIALIZED (");
    append_with_gates(copy, text, view->select->start, view->select->end);
    sqlite3_str_appendall(text, ") ");
  }
  struct token first = token_read(outline->select->start);
  if (!outline->view_count || !token_is(first, "WITH"))
    return first.start;
  sqlite3_str_appendall(text, ", ");
  first = token_after(first);
  return token_is(first, "RECURSIVE") ? token_after(first).start : first.start;
}

static const char *write_copy(struct copy *copy, const bool *wanted) {
  const struct outline *outline = copy->sampler->outline;
  if (setjmp(copy->work.escape))
    return NULL;
  for (int i = 0; i < outline->count; i++)
    if (wanted[i] && !add_gate(copy, i))
      return NULL;
  qsort(copy->insertions, (size_t)copy->count, sizeof *copy->insertions, compare_insertions);
  sqlite3_str *text = sqlite3_str_new(NULL);
  const char *start = append_views(copy, text);
  append_with_gates(copy, text, start, outline->select->end);
  return keep(copy, sqlite3_str_finish(text));
}

static bool same_text(const char *a, const char *b) {
  return strcmp(a ? a : "", b ? b : "") == 0;
}

static bool is_built(const struct sqlite_plan *plan, const struct table_ref *ref) {
  for (int i = 0; i < plan->loop_count; i++)
    if (plan->loops[i].ref == ref && plan->loops[i].kind == LOOP_BUILD)
      return true;
  return false;
}

/* A gate takes part in building an index only if that is partial. A Bloom filter of its own takes a
 * whole pass over the table, which the gate could not tell from the loop. */
static bool is_faithful(const struct sqlite_plan *gated, const struct sqlite_plan *plan) {
  if (gated->loop_count != plan->loop_count)
    return false;
  for (int i = 0; i < plan->loop_count; i++) {
    const struct sqlite_loop *a = &gated->loops[i], *b = &plan->loops[i];
    if (a->ref != b->ref || a->kind != b->kind || a->covering != b->covering ||
        !same_text(a->index, b->index) || !same_text(a->constraints, b->constraints) ||
        (a->kind == LOOP_BUILD && !a->partial))
      return false;
  }
  for (int i = 0; i < gated->filtered_count; i++)
    if (table_ref_is_large(gated->filtered[i]) && !is_built(gated, gated->filtered[i]))
      return false;
  return true;
}

sqlite3_stmt *gates_prepare(const struct sampler *sampler, const struct sqlite_plan *plan,
                            const bool *wanted) {
  struct copy copy = {sampler, .work = {.arena = sampler->arena, .status = sampler->status}};
  struct sqlite_plan gated;
  const char *sql = sampler->outline->qualifies_view ? NULL : write_copy(&copy, wanted);
  if (!sql ||
      !sqlite_plan_read(sampler->db, sampler->arena, sql, sampler->outline, sampler->values, &gated,
                        sampler->status) ||
      !is_faithful(&gated, plan))
    return NULL;
  return sqlite_prepare(sampler->db, sampler->status, "%s", sql);
}
