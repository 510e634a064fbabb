#include "ext/route/sqlite_plan.h"

#include "ext/column/hash.h"
#include "ext/route/order/loop_nest.h"

static const char *after_name(const char *text, const struct table_ref *ref) {
  return text_after_source(text, ref->size.database, syntax_source_name(ref->source));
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

static void read_access(sqlite3 *db, bool searches, struct sqlite_loop *loop) {
  const char *access = strstr(loop->text, " USING ");
  struct access_path path = access_path_of(access, searches);
  loop->indexed = path.index;
  loop->covering = path.covering;
  if (path.automatic)
    loop->kind = LOOP_BUILD;
  else if (path.constraints)
    loop->kind = text_after(path.constraints, " (rowid=?)") ? LOOP_POINT : LOOP_RANGE;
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

static bool is_exists_loop(const struct outline *outline, const char *name) {
  for (int i = 0; outline && i < outline->count; i++)
    if (text_after(after_name(name, &outline->refs[i]), " EXISTS"))
      return true;
  return false;
}

/* A line that is no plain loop opens a level. */
static void read_line(sqlite3 *db, struct workspace *work, const struct outline *outline,
                      const struct plan_line *line, struct sqlite_plan *plan) {
  const char *text = line->text, *searched = text_after(text, "SEARCH ");
  const char *name = searched ? searched : text_after(text, "SCAN ");
  struct sqlite_loop loop = {find_level(work, plan, line->parent->id), .text = text};
  bool exists = is_exists_loop(outline, name);
  if (!name || exists)
    APPEND(work, plan->levels, plan->level_count,
           (struct sqlite_level){line->id, .in_subquery = plan->levels[loop.level].in_subquery ||
                                                          exists || strstr(text, " SUBQUERY ")});
  loop.level = exists ? plan->level_count - 1 : loop.level;
  struct sqlite_level *level = &plan->levels[loop.level];
  const char *sorter = text_after(text, "USE TEMP B-TREE FOR ");
  plan->sorts |= strstr(text, "TEMP B-TREE") || text_after(text, "MERGE");
  plan->recurses |= text_after(text, "RECURSIVE STEP") != NULL;
  plan->materializes |= text_after(text, "MATERIALIZE") != NULL;
  plan->sorted_groupings += text_after(sorter, "GROUP BY") != NULL;
  level->groups |= text_after(sorter, "GROUP BY") != NULL;
  level->orders |= text_after(sorter, "ORDER BY") != NULL;
  if (!name && !text_after(text, "MULTI-INDEX"))
    return;
  if (name) {
    find_ref(outline, name, level->in_subquery, &loop);
    read_access(db, searched, &loop);
  }
  if (strstr(text, " USING ") && loop.kind != LOOP_BUILD)
    plan->indexes += hash_string(string_of_text(text));
  plan->in_table_order &= name && (!strstr(text, " USING ") || strstr(text, "INTEGER PRIMARY KEY"));
  loop.kind = loop.ref ? loop.kind : LOOP_OTHER;
  loop.outermost = level->loop_count++ == 0;
  APPEND(work, plan->loops, plan->loop_count, loop);
}

bool sqlite_plan_read(sqlite3 *db, struct arena *arena, const char *sql,
                      const struct outline *outline, const struct values *values,
                      struct sqlite_plan *plan, struct status *status) {
  struct loop_nest nest = {db, sql, .values = values};
  struct workspace work = {.arena = arena, .status = status};
  *plan = (struct sqlite_plan){.in_table_order = true};
  if (!loop_nest_read(&nest, arena, status))
    return false;
  if (setjmp(work.escape))
    return false;
  plan->hash = nest.top->hash;
  plan->follows_values = nest.follows_values;
  find_level(&work, plan, 0);
  for (const struct plan_line *line = nest.top->following; line; line = line->following)
    read_line(db, &work, outline, line, plan);
  return true;
}
