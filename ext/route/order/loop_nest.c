#include "ext/route/order/loop_nest.h"

#include "ext/column/hash.h"

static struct plan_line *first_line(const struct plan_line *level) {
  return level ? level->first : NULL;
}

const char *text_after(const char *text, const char *words) {
  size_t length = strlen(words);
  return text && sqlite3_strnicmp(text, words, (int)length) == 0 ? text + length : NULL;
}

/* `last` is the line before it, whose ancestors include the new line's parent. */
static struct plan_line *add_line(sqlite3_stmt *lines, struct plan_line *last, struct arena *arena,
                                  struct status *status) {
  enum { ID, PARENT, DETAIL = 3 };
  const char *text = sqlite_text(lines, DETAIL, status);
  struct plan_line *line = text ? arena_allocate(arena, 1, sizeof *line, status) : NULL;
  if (!line || !(line->text = arena_copy(arena, text, strlen(text), status)))
    return NULL;
  struct plan_line **link = &last->first;
  last->following = line;
  for (; last->parent && last->id != sqlite3_column_int(lines, PARENT); last = last->parent)
    link = &last->next;
  *link = line;
  line->id = sqlite3_column_int(lines, ID);
  line->parent = last;
  for (uint64_t hash = hash_string(string_of_text(text)); last; last = last->parent)
    last->hash = hash_mix(last->hash + hash++);
  return line;
}

/* From 3.52, a UNION ALL after a merge closes a level that it has not opened, and so the lines
 * after it stand under the wrong ones. */
static bool misplaces_later_lines(const struct plan_line *line) {
  return strcmp(line->text, "UNION ALL") == 0 && line->parent->parent &&
         strcmp(line->parent->text, "COMPOUND QUERY") != 0;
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

bool loop_nest_read(struct loop_nest *nest, struct arena *arena, struct status *status) {
  struct plan_line *last = nest->top = arena_allocate(arena, 1, sizeof *last, status);
  sqlite3_stmt *lines =
      last ? sqlite_prepare_any(nest->db, status, "EXPLAIN QUERY PLAN %s", nest->sql) : NULL;
  bool ok = lines && values_bind(nest->values, lines, status);
  bool misplaced = false;
  while (ok && sqlite_next(lines, &ok, status)) {
    ok = (last = add_line(lines, last, arena, status));
    misplaced |= ok && misplaces_later_lines(last);
  }
  if (misplaced)
    nest->top->first = NULL;
  nest->follows_values = ok && follows_values(lines);
  sqlite3_finalize(lines);
  return ok;
}

/* The loop's name and access. That of an OR is taken from its first branch. */
static const char *loop_text(const struct plan_line *line) {
  if (text_after(line->text, "MULTI-INDEX OR")) {
    for (struct plan_line *branch = first_line(line->first); branch; branch = branch->next)
      if (loop_text(branch))
        return loop_text(branch);
    return "";
  }
  const char *searched = text_after(line->text, "SEARCH ");
  return searched ? searched : text_after(line->text, "SCAN ");
}

const char *text_after_source(const char *loop, const char *database, const char *name) {
  const char *qualified = database ? text_after(text_after(loop, database), ".") : NULL;
  const char *rest = text_after(qualified ? qualified : loop, name);
  return rest && (!*rest || text_after(rest, " USING ") || text_after(rest, " EXISTS") ||
                  strcmp(rest, " LEFT-JOIN") == 0)
             ? rest
             : NULL;
}

/* The loop of an EXISTS adds no rows. */
static const char *access_to(const char *loop, const char *database, const char *name) {
  const char *rest = text_after_source(loop, database, name);
  return text_after(rest, " EXISTS") ? NULL : rest;
}

struct access_path access_path_of(const char *access, bool searches) {
  const char *path = text_after(access, " USING "), *covering = text_after(path, "COVERING ");
  return (struct access_path){text_after(covering ? covering : path, "INDEX "),
                              path && searches ? strstr(path, " (") : NULL, covering,
                              text_after(path, "AUTOMATIC ")};
}

struct level_loop level_find_loop(const struct plan_line *level, const char *database,
                                  const char *name) {
  const struct level_loop unknown = {.place = -1};
  struct level_loop found = unknown;
  int place = 0;
  for (struct plan_line *line = first_line(level); line; line = line->next) {
    const char *access = access_to(loop_text(line), database, name);
    if (text_after(line->text, "RIGHT-JOIN ") || (access && found.place >= 0))
      return unknown;
    if (access)
      found = (struct level_loop){place, text_after(line->text, "MULTI-INDEX") ? NULL : access,
                                  text_after(line->text, "SEARCH ")};
    place += loop_text(line) != NULL;
  }
  return found;
}

int level_loop_count(const struct plan_line *level) {
  int count = 0;
  for (struct plan_line *line = first_line(level); line; line = line->next)
    count += loop_text(line) && !strstr(line->text, " EXISTS");
  return count;
}

bool level_says(const struct plan_line *level, const char *words) {
  for (struct plan_line *line = first_line(level); line; line = line->next)
    if (strstr(line->text, words))
      return true;
  return false;
}

static const char *name_defined(const struct plan_line *line) {
  const char *name = text_after(line->text, "MATERIALIZE ");
  return name ? name : text_after(line->text, "CO-ROUTINE ");
}

static bool is_unnamed(const struct plan_line *line) {
  return text_after(name_defined(line), "(subquery-") ||
         text_after(name_defined(line), "SUBQUERY ");
}

static bool is_subquery(const struct plan_line *line) {
  return !loop_text(line) && !name_defined(line) && strstr(line->text, " SUBQUERY ");
}

/* It may have its database's name before it. */
static bool has_name(const char *text, const char *name) {
  const char *dot = text ? strchr(text, '.') : NULL;
  return access_to(text, NULL, name) || (dot && access_to(dot + 1, NULL, name));
}

static bool defines(const struct plan_line *line, const char *name) {
  return has_name(name_defined(line), name);
}

bool level_reads(const struct plan_line *level, const char *name) {
  for (struct plan_line *line = first_line(level); line; line = line->next)
    if (has_name(loop_text(line), name) || level_reads(line, name))
      return true;
  return false;
}

static bool is_subquery_of(const struct plan_line *line, const char *name) {
  return is_subquery(line) && level_reads(line, name);
}

/* False if two of the lines that fit have different levels. */
static bool find_alike(struct plan_line *level, bool fits(const struct plan_line *, const char *),
                       const char *name, bool deep, struct plan_line **found) {
  for (struct plan_line *line = first_line(level); line; line = line->next) {
    bool fit = fits(line, name);
    if (fit && *found && (*found)->hash != line->hash)
      return false;
    *found = fit ? line : *found;
    if (deep && !find_alike(line, fits, name, deep, found))
      return false;
  }
  return true;
}

/* A level may be found more than once, and each time its SELECTs are taken from the first. */
static void rewind_level(struct plan_line *level) {
  level->unnamed_taken = 0;
  for (struct plan_line *line = first_line(level); line; line = line->next)
    rewind_level(line);
}

static struct plan_line *find_level(struct plan_line *level,
                                    bool fits(const struct plan_line *, const char *),
                                    const char *name, bool deep) {
  struct plan_line *found = NULL;
  if (!find_alike(level, fits, name, deep, &found) || !found)
    return NULL;
  rewind_level(found);
  return found;
}

struct plan_line *level_of_named(struct plan_line *level, const char *name, bool deep) {
  return find_level(level, defines, name, deep);
}

struct plan_line *level_of_subquery(struct plan_line *level, const char *name) {
  return find_level(level, is_subquery_of, name, true);
}

struct plan_line *level_take_unnamed(struct plan_line *level, const char **name) {
  int passed = 0;
  for (struct plan_line *line = first_line(level); line; line = line->next)
    if (is_unnamed(line) && passed++ == level->unnamed_taken) {
      level->unnamed_taken++;
      *name = name_defined(line);
      return line;
    }
  return NULL;
}

int level_count_unnamed(const struct plan_line *level) {
  int count = 0;
  for (struct plan_line *line = first_line(level); line; line = line->next)
    count += is_subquery(line) ? 0 : is_unnamed(line) + level_count_unnamed(line);
  return count;
}

static bool is_part_of_compound(const struct plan_line *line) {
  static const char *const openings[] = {"COMPOUND QUERY", "MERGE (",    "LEFT",
                                         "UNION ",         "INTERSECT ", "EXCEPT "};
  bool is = strcmp(line->text, "RIGHT") == 0;
  for (size_t i = 0; i < LENGTH_OF(openings); i++)
    is |= text_after(line->text, openings[i]) != NULL;
  return is;
}

/* Counts the arms from `count` on, and notes the one that is wanted. */
static int count_arms(struct plan_line *level, int count, int wanted, struct plan_line **found) {
  int before = count;
  for (struct plan_line *line = first_line(level); line; line = line->next)
    count = is_part_of_compound(line) ? count_arms(line, count, wanted, found) : count;
  if (count == before && count++ == wanted)
    *found = level;
  return count;
}

struct plan_line *level_of_arm(struct plan_line *level, int arm, int count) {
  struct plan_line *found = NULL;
  return count_arms(level, 0, arm, &found) == count ? found : NULL;
}
