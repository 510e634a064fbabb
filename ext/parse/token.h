/* SQLite's tokens, and a cursor over them for the grammar.
 *
 * Most keywords are also names, so a keyword is just a word that the grammar asks for. */
#ifndef GPUSORT_PARSE_TOKEN_H
#define GPUSORT_PARSE_TOKEN_H

#include "ext/plan/workspace.h"

enum token_kind {
  TOKEN_END,
  TOKEN_WORD,
  TOKEN_QUOTED, /* a name in "", `` or [] */
  TOKEN_STRING,
  TOKEN_BLOB,
  TOKEN_NUMBER,
  TOKEN_PARAMETER,
  TOKEN_SYMBOL,
  TOKEN_ILLEGAL
};

struct token {
  enum token_kind kind;
  const char *start;
  size_t length;
};

/* SQL folds the case of ASCII only, whatever the locale. */
static inline int ascii_upper(char letter) {
  return letter >= 'a' && letter <= 'z' ? letter - 'a' + 'A' : letter;
}

static inline bool ascii_is_digit(char letter) {
  return letter >= '0' && letter <= '9';
}

bool names_equal(const char *a, const char *b);

/* The token at or after `text`, past spaces and comments. */
struct token token_read(const char *text);

static inline struct token token_after(struct token token) {
  return token_read(token.start + token.length);
}

/* Whether it is this symbol, or this word, given in upper case. */
static inline bool token_is(struct token token, const char *text) {
  for (size_t i = 0; i < token.length; i++)
    if (ascii_upper(token.start[i]) != text[i])
      return false;
  return !text[token.length];
}

/* Whether it can be a name where one is expected, as a string can. */
bool token_is_name(struct token token);

/* Whether it can also be one with nothing to announce it: an alias without AS, or a type. */
bool token_is_bare_name(struct token token);

struct name_list {
  int count;
  const char **items;
};

/* Each place where a parameter stands, in order. */
struct parameter_uses {
  int count;
  struct parameter_use {
    struct token token;
    int number;
  } * items;
};

struct parser {
  struct workspace *work;
  struct token token; /* the next to be taken */
  int depth, nesting, select_count, open_windows;
  struct name_list tables;     /* the unqualified names that FROM and IN have had */
  struct name_list parameters; /* by number, from 1; NULL for a number that is not used */
  struct parameter_uses uses;
  bool any_parameters; /* their numbers do not matter, so there may be any number of them */
  bool had_with;
  bool windowed; /* the SELECT being read has had an OVER */
};

struct token parser_take(struct parser *parser);

/* Takes the next token if it is this one. */
bool parser_accept(struct parser *parser, const char *text);

void parser_expect(struct parser *parser, const char *text);

/* Takes a name, and returns it without its quotes. */
const char *parser_name(struct parser *parser);

/* Fails with a syntax error at the next token. */
_Noreturn void parser_fail(struct parser *parser, const char *expected);

#endif
