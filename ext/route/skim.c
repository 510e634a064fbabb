#include "ext/route/skim.h"

#include "ext/engine/settings.h"
#include "ext/parse/token.h"

static bool is_letter(char letter) {
  return (unsigned)((letter | 0x20) - 'a') < 26;
}

static bool starts_with(const char *text, const char *word) {
  while (*word && ascii_upper(*text) == *word)
    text++, word++;
  return !*word;
}

static bool is_heavy_word(const char *at) {
  static const char *const words[] = {
      "AVG",    "BY",  "COUNT", "DISTINCT",   "EXCEPT", "GPU", "GROUP", "INTERSECT", "MAX",
      "MEDIAN", "MIN", "OVER",  "PERCENTILE", "STRING", "SUM", "TOTAL", "UNION"};
  int initial = ascii_upper(*at);
  for (size_t i = 0; i < LENGTH_OF(words) && words[i][0] <= initial; i++)
    if (words[i][0] == initial && starts_with(at, words[i]) && !is_letter(at[strlen(words[i])]))
      return true;
  return false;
}

/* Strings are not told from the rest. A SELECT with no WHERE is no lookup, and may read a heavy
 * view. */
static bool may_be_heavy(const char *sql) {
  bool reads = false, filters = false;
  for (const char *at = sql + 1; *at; at++) {
    if (is_letter(at[-1]) || !is_letter(*at))
      continue;
    if (is_heavy_word(at))
      return true;
    reads |= starts_with(at, "FROM");
    filters |= starts_with(at, "WHERE");
  }
  return reads && !filters;
}

/* SQLite reads its schema by a SELECT, and must not be entered again meanwhile. */
static bool reads_a_catalog(const char *sql) {
  static const char *const names[] = {"sqlite_master", "sqlite_schema", "sqlite_temp_",
                                      "sqlite_stat", ROUTED_TABLE};
  for (size_t i = 0; i < LENGTH_OF(names); i++)
    if (strcasestr(sql, names[i]))
      return true;
  return false;
}

const char *skim_statement(const char *sql, int route) {
  struct token first = token_read(sql);
  if (!token_is(first, "SELECT") && !token_is(first, "WITH"))
    return "it is not a SELECT";
  if (route == ROUTE_OFF)
    return "route is off";
  if (route == ROUTE_AUTO && !may_be_heavy(first.start))
    return "it does not sort, group or aggregate";
  return reads_a_catalog(sql) ? "it reads the schema, or is routed already" : NULL;
}
