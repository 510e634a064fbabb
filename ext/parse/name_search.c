#include "ext/parse/name_search.h"

bool token_spells(struct token token, const char *name) {
  bool quoted = token.kind == TOKEN_QUOTED || token.kind == TOKEN_STRING;
  if (!quoted && token.kind != TOKEN_WORD)
    return false;
  const char *at = token.start + quoted, *end = token.start + token.length - quoted;
  for (; at < end && ascii_upper(*at) == ascii_upper(*name); name++)
    at += quoted && *at == *end ? 2 : 1; /* a quote inside is doubled */
  return at >= end && !*name;
}

bool sql_names(const char *sql, const char *name) {
  struct token token = token_read(sql);
  while (token.kind != TOKEN_END && !token_spells(token, name))
    token = token_after(token);
  return token.kind != TOKEN_END;
}

/* Anywhere else a star multiplies, or is count's. */
static bool may_precede_result(struct token token) {
  return token_is(token, "SELECT") || token_is(token, "DISTINCT") || token_is(token, "ALL") ||
         token_is(token, ",") || token_is(token, ".");
}

bool sql_may_read(const char *sql, const char *name) {
  struct token before = token_read("");
  for (struct token token = token_read(sql); token.kind != TOKEN_END;
       before = token, token = token_after(token)) {
    if (token_spells(token, name) || token_is(token, "NATURAL") ||
        (token_is(token, "*") && may_precede_result(before)))
      return true;
  }
  return false;
}
