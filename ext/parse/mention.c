#include "ext/parse/mention.h"

#include "ext/parse/token.h"

static bool token_spells(struct token token, const char *name) {
  bool quoted = token.kind != TOKEN_WORD;
  const char *at = token.start + quoted, *end = token.start + token.length - quoted;
  for (; at < end && ascii_upper(*at) == ascii_upper(*name); name++)
    at += quoted && *at == *end ? 2 : 1; /* a quote inside is doubled */
  return at >= end && !*name;
}

/* Anywhere else a star multiplies, or is count's. */
static bool may_precede_result(struct token token) {
  return token_is(token, "SELECT") || token_is(token, "DISTINCT") || token_is(token, "ALL") ||
         token_is(token, ",") || token_is(token, ".");
}

bool sql_mentions(const char *sql, const char *name) {
  struct token before = token_read("");
  for (struct token token = token_read(sql); token.kind != TOKEN_END;
       before = token, token = token_after(token)) {
    bool names =
        token.kind == TOKEN_WORD || token.kind == TOKEN_QUOTED || token.kind == TOKEN_STRING;
    if ((names && token_spells(token, name)) || token_is(token, "NATURAL") ||
        (token_is(token, "*") && may_precede_result(before)))
      return true;
  }
  return false;
}
