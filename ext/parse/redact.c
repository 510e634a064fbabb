#include "ext/parse/redact.h"

#include <stdlib.h>

#include "ext/parse/token.h"

static bool may_be_literal(struct token token, bool quoted_strings) {
  return token.kind == TOKEN_STRING || token.kind == TOKEN_BLOB || token.kind == TOKEN_NUMBER ||
         (token.kind == TOKEN_ILLEGAL && token.length > 1) ||
         (quoted_strings && *token.start == '"') ||
         memchr(token.start, '\'', token.length); /* a column named after its expression */
}

/* What lies between two tokens. It is kept unless it has a comment. */
static char *copy_gap(char *to, const char *start, const char *end) {
  size_t length = (size_t)(end - start);
  return strspn(start, " \t\r\n") < length ? stpcpy(to, " ") : mempcpy(to, start, length);
}

char *redact_sql(const char *sql, bool quoted_strings) {
  char *redacted = malloc(strlen(sql) + 1), *end = redacted;
  if (!redacted)
    return NULL;
  for (struct token token = token_read(sql); token.kind != TOKEN_END; token = token_read(sql)) {
    end = end == redacted ? end : copy_gap(end, sql, token.start);
    end = may_be_literal(token, quoted_strings) ? stpcpy(end, "?")
                                                : mempcpy(end, token.start, token.length);
    sql = token.start + token.length;
  }
  *end = '\0';
  return redacted;
}

/* An apostrophe inside a word opens nothing. */
static char *find_opening_quote(char *message, char *from) {
  while ((from = strpbrk(from, "'\"")) && *from == '\'' && from > message && from[-1] != ' ')
    from++;
  return from;
}

/* A quotation may hold quotes, or be cut short, so all that follows its start goes too. */
char *redact_message(const char *message, bool quoted_strings) {
  char *redacted = strdup(message);
  for (char *at = redacted; at && (at = find_opening_quote(redacted, at));) {
    char *closing = *at == '"' && !quoted_strings ? strchr(at + 1, '"') : NULL;
    if (!closing || may_be_literal(token_read(at + 1), true)) {
      memcpy(at, "?", sizeof "?");
      break;
    }
    at = closing + 1;
  }
  return redacted;
}
