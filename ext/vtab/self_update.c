#include "ext/vtab/self_update.h"

#include "ext/parse/mention.h"

struct inquiry {
  const struct schema *schema;
  const uint8_t *usage;
  bool has_generated; /* columns, which may follow any other */
};

static bool is_read(const struct inquiry *inquiry, struct token column) {
  for (int i = 0; i < schema_entry_count(inquiry->schema); i++)
    if (inquiry->usage[i] &&
        (inquiry->has_generated || token_spells(column, inquiry->schema->columns[i].name)))
      return true;
  return false;
}

/* From the token after SET. The targets stand between a comma and the next equals sign. */
static bool clause_sets_read_column(const struct inquiry *inquiry, struct token token) {
  bool in_target = true;
  for (int depth = 0; token.kind != TOKEN_END && !token_is(token, ";");
       token = token_after(token)) {
    depth += token_is(token, "(") - token_is(token, ")");
    if (depth == 0 && token_is(token, "WHERE"))
      break;
    if (in_target && token_is_name(token) && is_read(inquiry, token))
      return true;
    in_target = depth == 0 && token_is(token, ",") ? true : in_target && !token_is(token, "=");
  }
  return false;
}

/* The table of an UPDATE is named after that word, and that of an upsert after INTO, with at most
 * OR, its action, a database and a dot between. */
static bool names_target(struct token keyword, const char *table) {
  struct token token = token_after(keyword);
  token = token_is(token, "OR") ? token_after(token_after(token)) : token;
  token = token_is(token_after(token), ".") ? token_after(token_after(token)) : token;
  return token_spells(token, table);
}

static bool sets_read_column(const struct inquiry *inquiry, const char *sql) {
  bool targeted = false;
  for (struct token token = token_read(sql); token.kind != TOKEN_END; token = token_after(token)) {
    if (token_is(token, "INTO") ||
        (token_is(token, "UPDATE") && !token_is(token_after(token), "SET")))
      targeted = names_target(token, inquiry->schema->table);
    if (targeted && token_is(token, "SET") && clause_sets_read_column(inquiry, token_after(token)))
      return true;
  }
  return false;
}

static bool defines_generated_column(const char *sql) {
  for (struct token token = token_read(sql); token.kind != TOKEN_END; token = token_after(token))
    if (token_is(token, "AS") && token_is(token_after(token), "("))
      return true;
  return false;
}

static bool has_correlated_subquery(sqlite3 *db, const char *sql, bool *has,
                                    struct status *status) {
  sqlite3_stmt *lines = sqlite_prepare_any(db, status, "EXPLAIN QUERY PLAN %s", sql);
  bool ok = lines;
  while (ok && !*has && sqlite_next(lines, &ok, status)) {
    const char *line = sqlite_text(lines, 3, status);
    *has = (ok = line) && strncmp(line, "CORRELATED", 10) == 0;
  }
  sqlite3_finalize(lines);
  return ok;
}

/* No plan shows a trigger's subqueries, so one that names the gpusort table counts as correlated.
 */
static bool check_triggers(const struct read_set *set, const struct inquiry *inquiry,
                           const char *database, bool *correlated, struct status *status) {
  sqlite3 *db = set->vtab->connection->db;
  sqlite3_stmt *triggers = sqlite_prepare(
      db, status, "SELECT sql FROM \"%w\".sqlite_master WHERE type = 'trigger'", database);
  bool ok = triggers;
  while (ok && !*correlated && sqlite_next(triggers, &ok, status)) {
    const char *sql = sqlite_text(triggers, 0, status);
    *correlated = (ok = sql) && sql_names(sql, set->vtab->name) && sets_read_column(inquiry, sql);
  }
  sqlite3_finalize(triggers);
  return ok || sqlite_was_refused(db, status);
}

bool self_update_check(struct read_set *set, int table, const uint8_t *usage,
                       sqlite3_stmt *statement, bool *updates) {
  const struct base_table *base = set->prepared->tables[table].base;
  struct status *status = &set->watched.control.status;
  sqlite3 *db = set->vtab->connection->db;
  struct inquiry inquiry = {set->prepared->plan->tables[table], usage,
                            defines_generated_column(source_definition(base->source))};
  const char *sql = sqlite3_sql(statement) ? sqlite3_sql(statement) : "";
  bool correlated = false;
  bool sets = sets_read_column(&inquiry, sql);
  *updates = sets && !sql_names(sql, "INTO");
  if (sets && !has_correlated_subquery(db, sql, &correlated, status))
    return false;
  if (!sql_names(sql, set->vtab->name) &&
      (!check_triggers(set, &inquiry, base->database, &correlated, status) ||
       (sqlite_has_temp(db) && !check_triggers(set, &inquiry, "temp", &correlated, status))))
    return false;
  return !correlated ||
         status_fail(status, STATUS_ERROR,
                     "the UPDATE sets a column of %s that its subquery reads through %s, so the "
                     "result would depend on the order of the rows; write UPDATE ... FROM %s",
                     base->full_name, set->vtab->name, set->vtab->name);
}
