#include "ext/route/skim.h"

#include "ext/engine/settings.h"
#include "ext/parse/token.h"
#include "ext/source/sqlite.h"

/* SQLite reads its schema by a SELECT, and must not be entered again meanwhile. */
static bool reads_a_catalog(const char *sql) {
  static const char *const names[] = {"sqlite_master", "sqlite_schema", "sqlite_temp_",
                                      "sqlite_stat", ROUTED_TABLE};
  for (size_t i = 0; i < LENGTH_OF(names); i++)
    if (strcasestr(sql, names[i]))
      return true;
  return false;
}

size_t statement_length(const char *sql) {
  const char *at = sql;
  if (!strchr(sql, ';'))
    return strlen(sql);
  while (*at && *at != ';')
    at = sqlite_skip(at);
  return (size_t)(at - sql);
}

bool skim_is_select(const char *sql) {
  struct token first = token_read(sql);
  return token_is(first, "SELECT") || token_is(first, "WITH");
}

const char *skim_statement(const char *sql, int route) {
  if (!skim_is_select(sql))
    return "it is not a SELECT";
  if (route == ROUTE_OFF)
    return "route is off";
  return reads_a_catalog(sql) ? "it reads the schema, or is routed already" : NULL;
}
