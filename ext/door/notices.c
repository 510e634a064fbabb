#include "ext/door/notices.h"

#include "ext/parse/name_search.h"
#include "ext/route/router.h"
#include "ext/vtab/eponymous.h"

enum { SHRINKS_MEMORY = 1, LISTS_STATEMENTS = 2 };

static bool has_at_underscore(const char *sql, const char *underscore, const char *name) {
  size_t before = strcspn(name, "_");
  return (size_t)(underscore - sql) >= before &&
         sqlite3_strnicmp(underscore - before, name, (int)strlen(name)) == 0;
}

/* The text may be a script. Few have either name, so it is searched before it is read as tokens. */
static unsigned find_effects(const char *sql) {
  static const char shrink[] = "shrink_memory", list[] = "sqlite_stmt";
  const char *at = sql;
  while ((at = strchr(at, '_')) &&
         !(ascii_upper(at[1]) == 'M' && has_at_underscore(sql, at, shrink)) &&
         !(ascii_upper(at[1]) == 'S' && has_at_underscore(sql, at, list)))
    at++;
  unsigned effects = 0;
  bool in_pragma = false;
  for (struct token token = token_read(at ? sql : ""); token.kind != TOKEN_END;
       token = token_after(token)) {
    in_pragma = token_is(token, "PRAGMA") || (in_pragma && !token_is(token, ";"));
    effects |= in_pragma && token_spells(token, shrink) ? SHRINKS_MEMORY : 0;
    effects |= token_spells(token, list) ? LISTS_STATEMENTS : 0;
  }
  return effects;
}

bool notice_is_due(const char *sql) {
  return find_effects(sql);
}

/* The table sqlite_stmt would show the statements that the routes keep, literals and all, long
 * after the application has finalized its own. */
void notice_take(struct connection *connection, enum notice notice, const char *text) {
  unsigned effects = notice == NOTICE_SQL ? find_effects(text) : 0;
  if (effects & LISTS_STATEMENTS)
    router_forget_routes(connection);
  if (effects & SHRINKS_MEMORY || notice == NOTICE_RELEASE_MEMORY)
    engine_release_memory(&connection->engine);
  if (notice == NOTICE_COLLATION && collation_named(text) != COLLATION_OTHER)
    connection->functions.redefined_collations |= 1U << collation_named(text);
  if (notice == NOTICE_FOREIGN_VTAB && connection->watcher)
    connection->watcher->has_foreign_vtab = true;
  if (notice == NOTICE_DESERIALIZE)
    eponymous_follow_main(connection);
}
