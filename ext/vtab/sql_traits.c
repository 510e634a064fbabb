#include "ext/vtab/sql_traits.h"

#include "ext/parse/name_search.h"
#include "ext/vtab/running.h"

static const struct sql_traits EVERY_TRAIT = {true, true, true, COLLATION_OTHER};

static enum collation collation_of_token(struct token name) {
  enum collation collation = COLLATION_BINARY;
  while (collation < COLLATION_OTHER && !token_spells(name, collation_names[collation]))
    collation++;
  return collation;
}

/* NULL stands for any SQL. */
static struct sql_traits traits_of(const char *sql) {
  if (!sql)
    return EVERY_TRAIT;
  struct sql_traits traits = {.named = COLLATION_BINARY};
  struct token before = token_read("");
  for (struct token token = token_read(sql); token.kind != TOKEN_END;
       before = token, token = token_after(token)) {
    traits.has_or |=
        token_is(token, "OR") && !token_is(before, "INSERT") && !token_is(before, "UPDATE");
    traits.has_row_before_in |= token_is(token, "IN") && token_is(before, ")");
    traits.has_collate |= token_is(token, "COLLATE");
    if (token_is(before, "COLLATE"))
      traits.named = collation_widen(traits.named, collation_of_token(token));
  }
  return traits;
}

static void add_traits(struct sql_traits *into, struct sql_traits more) {
  into->has_or |= more.has_or;
  into->has_collate |= more.has_collate;
  into->has_row_before_in |= more.has_row_before_in;
  into->named = collation_widen(into->named, more.named);
}

struct search {
  const struct connection *connection;
  struct database_list databases;
  sqlite3_stmt *definitions; /* both are busy, but not the user's */
  struct sql_traits in_definitions;
  bool reached; /* a statement may use a view or set off a trigger */
};

/* A name with a quote in it may be spelled in more than one way. */
static bool may_be_named(const struct search *search, const char *view) {
  for (sqlite3_stmt *busy = NULL; (busy = running_next(search->connection, busy));)
    if (busy != search->databases.statement && busy != search->definitions &&
        (!view || strpbrk(view, "\"'`") || sql_names(sqlite3_sql(busy), view)))
      return true;
  return false;
}

static bool read_definitions(struct search *search, const char *database, struct status *status) {
  search->definitions = sqlite_prepare(search->connection->db, status,
                                       "SELECT name, sql FROM \"%w\".sqlite_master WHERE type IS "
                                       "NOT 'table' AND type IS NOT 'index'",
                                       database);
  bool ok = search->definitions;
  while (ok && sqlite_next(search->definitions, &ok, status)) {
    const char *name = (const char *)sqlite3_column_text(search->definitions, 0);
    const char *sql = (const char *)sqlite3_column_text(search->definitions, 1);
    add_traits(&search->in_definitions, traits_of(sql));
    search->reached = search->reached || may_be_named(search, name);
  }
  sqlite3_finalize(search->definitions);
  search->definitions = NULL;
  return ok;
}

/* Outside temp, a view or trigger can reach only a gpusort table that reads its own database, so
 * that database is locked by now. No other is touched. */
static bool read_all_definitions(struct search *search, struct status *status) {
  sqlite3 *db = search->connection->db;
  struct database_list *list = &search->databases;
  bool ok = true;
  while (sqlite_next_database(db, list, &ok, status))
    if (list->number == TEMP_DATABASE || sqlite3_txn_state(db, list->name) != SQLITE_TXN_NONE)
      ok = read_definitions(search, list->name, status);
  ok = ok && list->name;
  sqlite3_finalize(list->statement);
  return ok;
}

struct sql_traits running_sql_traits(const struct connection *connection) {
  struct search search = {.connection = connection};
  struct sql_traits traits = {.named = COLLATION_BINARY};
  for (sqlite3_stmt *busy = NULL; (busy = running_next(connection, busy));) {
    add_traits(&traits, traits_of(sqlite3_sql(busy)));
    search.reached = search.reached || !sqlite3_stmt_readonly(busy);
  }
  struct status ignored;
  if (!read_all_definitions(&search, &ignored)) {
    sqlite_clear_error(connection->db);
    return EVERY_TRAIT;
  }
  if (search.reached)
    add_traits(&traits, search.in_definitions);
  return traits;
}
