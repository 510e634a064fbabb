#include "ext/route/sqlite_plan.h"

#include "ext/column/hash.h"

enum { COLUMN_ID, COLUMN_PARENT, COLUMN_DETAIL = 3 };

/* What follows the words, or NULL. */
static const char *after(const char *text, const char *words) {
  size_t length = strlen(words);
  return text && sqlite3_strnicmp(text, words, (int)length) == 0 ? text + length : NULL;
}

static const char *after_name(const char *text, const struct table_ref *ref) {
  const char *in_database = after(after(text, ref->size.database), ".");
  const char *rest = after(in_database ? in_database : text, syntax_source_name(ref->source));
  return rest && (!*rest || after(rest, " USING ") || after(rest, " (") ||
                  after(rest, " LEFT-JOIN") || after(rest, " EXISTS"))
             ? rest
             : NULL;
}

/* Which of several references with one name it is shows only by their being in a subquery or not.
 */
static void find_ref(const struct outline *outline, const char *name, bool in_subquery,
                     struct sqlite_loop *loop) {
  bool has_alike = false;
  for (int i = 0; outline && i < outline->count; i++)
    has_alike |= outline->refs[i].in_subquery == in_subquery && after_name(name, &outline->refs[i]);
  for (int i = 0; outline && i < outline->count; i++) {
    const struct table_ref *ref = &outline->refs[i];
    if (!after_name(name, ref) || (has_alike && ref->in_subquery != in_subquery))
      continue;
    if (loop->ref && !names_equal(loop->ref->source->table, ref->source->table)) {
      loop->ref = NULL;
      return;
    }
    loop->ambiguous = loop->ref;
    loop->ref = ref;
  }
}

/* A search for min or max that names no index reads the whole table, unless it is of the rowid. */
static bool is_of_rowid(sqlite3 *db, const struct table_ref *ref) {
  const struct syntax *call = ref ? ref->aggregate : NULL;
  if (!call || call->count != 1)
    return true;
  int is_key = 0;
  return call->operands[0]->kind == SYNTAX_NAME &&
         (sqlite3_table_column_metadata(db, ref->size.database, ref->source->table,
                                        call->operands[0]->text, NULL, NULL, NULL, &is_key,
                                        NULL) != SQLITE_OK ||
          is_key);
}

static void read_access(sqlite3 *db, struct workspace *work, bool searches,
                        struct sqlite_loop *loop) {
  const char *access = after(strstr(loop->text, " USING "), " USING ");
  const char *index =
      after((loop->covering = after(access, "COVERING ")) ? access + strlen("COVERING ") : access,
            "INDEX ");
  const char *constraints = searches && access ? strstr(access, " (") : NULL;
  if (index)
    loop->index =
        workspace_copy(work, index, constraints ? (size_t)(constraints - index) : strlen(index));
  if (after(access, "AUTOMATIC "))
    loop->kind = LOOP_BUILD;
  else if (constraints)
    loop->kind = after(constraints, " (rowid=?)") ? LOOP_POINT : LOOP_RANGE;
  else
    loop->kind = searches && (access || is_of_rowid(db, loop->ref)) ? LOOP_POINT : LOOP_SCAN;
}

static int find_level(struct workspace *work, struct sqlite_plan *plan, int id) {
  for (int i = plan->level_count - 1; i >= 0; i--)
    if (plan->levels[i].id == id)
      return i;
  APPEND(work, plan->levels, plan->level_count, (struct sqlite_level){.id = id});
  return plan->level_count - 1;
}

/* The level of the lines that stand under a line which is no plain loop. */
static struct sqlite_level level_under(const struct sqlite_level *parent, int id,
                                       const char *text) {
  return (struct sqlite_level){.id = id,
                               .in_subquery = parent->in_subquery || strstr(text, " SUBQUERY ")};
}

/* A recent SQLite plans EXISTS as a loop of the outer query: "SEARCH t EXISTS USING ...". */
static bool is_exists_loop(const struct outline *outline, const char *name) {
  for (int i = 0; outline && i < outline->count; i++)
    if (after(after_name(name, &outline->refs[i]), " EXISTS"))
      return true;
  return false;
}

static void read_line(sqlite3 *db, struct workspace *work, const struct outline *outline, int id,
                      int parent, const char *text, struct sqlite_plan *plan) {
  struct sqlite_loop loop = {find_level(work, plan, parent), .text = text};
  const char *searched = after(text, "SEARCH "), *filtered = after(text, "BLOOM FILTER ON ");
  const char *name = searched ? searched : after(text, "SCAN ");
  if (!name)
    APPEND(work, plan->levels, plan->level_count, level_under(&plan->levels[loop.level], id, text));
  if (is_exists_loop(outline, name)) {
    APPEND(work, plan->levels, plan->level_count,
           level_under(&plan->levels[loop.level], id, "CORRELATED SCALAR SUBQUERY "));
    loop.level = plan->level_count - 1;
  }
  struct sqlite_level *level = &plan->levels[loop.level];
  plan->hash = hash_mix(plan->hash + (uint64_t)loop.level + hash_string(string_of_text(text)));
  const char *sorter = after(text, "USE TEMP B-TREE FOR ");
  plan->sorts |= strstr(text, "TEMP B-TREE") || after(text, "MERGE");
  plan->recurses |= after(text, "RECURSIVE STEP") != NULL;
  plan->materializes |= after(text, "MATERIALIZE") != NULL;
  plan->sorted_groupings += after(sorter, "GROUP BY") != NULL;
  level->groups |= after(sorter, "GROUP BY") != NULL;
  level->orders |= after(sorter, "ORDER BY") != NULL;
  if (name || filtered)
    find_ref(outline, name ? name : filtered, level->in_subquery, &loop);
  if (filtered && loop.ref)
    APPEND(work, plan->filtered, plan->filtered_count, loop.ref);
  if (!name && !after(text, "MULTI-INDEX"))
    return;
  if (name)
    read_access(db, work, searched, &loop);
  plan->in_table_order &= name && (!strstr(text, " USING ") || strstr(text, "INTEGER PRIMARY KEY"));
  loop.kind = loop.ref ? loop.kind : LOOP_OTHER;
  loop.outermost = level->loop_count++ == 0;
  APPEND(work, plan->loops, plan->loop_count, loop);
}

static bool read_lines(sqlite3_stmt *lines, struct arena *arena, const struct outline *outline,
                       struct sqlite_plan *plan, struct status *status) {
  struct workspace work = {.arena = arena, .status = status};
  if (setjmp(work.escape))
    return false;
  find_level(&work, plan, 0);
  for (bool ok = true;;) {
    const char *text =
        sqlite_next(lines, &ok, status) ? sqlite_text(lines, COLUMN_DETAIL, status) : "";
    if (!text || !*text)
      return ok && text;
    read_line(sqlite3_db_handle(lines), &work, outline, sqlite3_column_int(lines, COLUMN_ID),
              sqlite3_column_int(lines, COLUMN_PARENT), workspace_copy(&work, text, strlen(text)),
              plan);
  }
}

/* Binding a value that the planner has asked about makes SQLite prepare the statement again. From
 * 3.54 it may ask only whether the value is 0 or 1, and then no other value does so. */
static bool follows_values(sqlite3_stmt *lines) {
  if (sqlite3_stmt_status(lines, SQLITE_STMTSTATUS_REPREPARE, 0))
    return true;
  int count = sqlite3_bind_parameter_count(lines);
  sqlite3_reset(lines);
  for (int i = 1; i <= count; i++)
    sqlite3_bind_int(lines, i, 1);
  return count &&
         (sqlite3_api->expired ? sqlite3_expired(lines) : sqlite3_libversion_number() >= 3054000);
}

bool sqlite_plan_read(sqlite3 *db, struct arena *arena, const char *sql,
                      const struct outline *outline, const struct values *values,
                      struct sqlite_plan *plan, struct status *status) {
  *plan = (struct sqlite_plan){.in_table_order = true};
  sqlite3_stmt *lines = sqlite_prepare_any(db, status, "EXPLAIN QUERY PLAN %s", sql);
  bool ok = lines && values_bind(values, lines, status) &&
            read_lines(lines, arena, outline, plan, status);
  plan->follows_values = ok && follows_values(lines);
  sqlite3_finalize(lines);
  return ok;
}

bool sqlite_loop_may_skip(const struct sqlite_loop *loop) {
  const struct table_ref *ref = loop->ref;
  return (loop->index || loop->kind == LOOP_RANGE) &&
         (ref->select->distinct || (ref->aggregated && ref->seeks_extreme));
}

static bool sorts_all(const struct sqlite_level *level) {
  return level->groups || level->orders;
}

bool sqlite_loop_finishes(const struct sqlite_plan *plan, const struct outline *outline,
                          const struct sqlite_loop *loop, bool may_stop) {
  if (sorts_all(&plan->levels[loop->level]) || (loop->ref->aggregated && !loop->ambiguous))
    return true;
  return !outline->stops_inside && !loop->ref->first_only &&
         (!(outline->stops_at_top || may_stop) || sorts_all(plan->levels));
}
