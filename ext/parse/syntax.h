/* A SELECT as it was written, and the grammar that reads one.
 *
 * The grammar refuses only what would bring in another table or SELECT. Whether a function, frame
 * or parameter is allowed is for whoever reads the tree. */
#ifndef GPUSORT_PARSE_SYNTAX_H
#define GPUSORT_PARSE_SYNTAX_H

#include "ext/parse/token.h"
#include "ext/plan/expr.h"

enum syntax_kind {
  SYNTAX_NULL,
  SYNTAX_NUMBER, /* `text`, without separators */
  SYNTAX_STRING, /* `text`, a whole token with its quotes */
  SYNTAX_BLOB,   /* likewise */
  SYNTAX_PARAMETER,
  SYNTAX_NAME,      /* `database`.`table`.`text`; the first two may be NULL */
  SYNTAX_OPERATION, /* `operation`; AND and OR have two operands or more */
  SYNTAX_MINUS,
  SYNTAX_PLUS,
  SYNTAX_COLLATE, /* `text` */
  SYNTAX_CAST,    /* to `affinity` */
  SYNTAX_BETWEEN,
  SYNTAX_IN,   /* the first operand, then the list */
  SYNTAX_CASE, /* the base if the count is even; WHEN and THEN in turn; always an ELSE */
  SYNTAX_CALL  /* `text`, also for ||, ->, ->>, LIKE and its kin */
};

struct syntax {
  enum syntax_kind kind;
  enum operation operation;
  enum affinity affinity;
  int depth, count;
  bool quoted;   /* a name */
  bool collates; /* SQLite sees a COLLATE in it */
  bool distinct; /* a call */
  const char *text, *table, *database;
  const struct syntax **operands;
  const struct syntax *filter;
  const struct syntax_window *window;
};

struct syntax_key {
  const struct syntax *expr;
  bool descending, nulls_last;
};

struct syntax_keys {
  int count;
  struct syntax_key *items;
};

enum frame_unit { UNIT_RANGE, UNIT_ROWS, UNIT_GROUPS };
enum frame_bound { BOUND_UNBOUNDED, BOUND_CURRENT, BOUND_PRECEDING, BOUND_FOLLOWING };

struct syntax_window {
  const char *name; /* in a WINDOW clause */
  const char *base;
  bool only_base; /* OVER name, without parentheses */
  struct syntax_keys partition, order;
  bool framed, excludes;
  enum frame_unit unit;
  enum frame_bound start, end;
  const struct syntax *start_offset;
};

struct syntax_result {
  const struct syntax *expr; /* NULL for a star */
  const char *star_table, *alias;
  const char *start, *end; /* its text, while the text that was parsed lasts */
};

struct syntax_select {
  bool distinct, windowed;
  int result_count, window_count;
  struct syntax_result *results;
  const struct syntax_select *inner; /* FROM is this, or else the table */
  const char *database, *table, *alias;
  const struct syntax *where, *having, *limit, *offset;
  struct syntax_keys group, order;
  struct syntax_window *windows;
};

const struct syntax *parse_expression(struct parser *parser);
const struct syntax_select *parse_select(struct parser *parser);

/* What is between a window's parentheses, and them. */
struct syntax_window parse_window(struct parser *parser);

/* `table` or `database`.`table`. */
void parse_table_name(struct parser *parser, const char **database, const char **table);

bool parser_at_select(const struct parser *parser);

/* Reads a number that is an integer: decimal if it fits once negated or not, or hex of 64 bits. */
bool syntax_integer(const struct syntax *syntax, bool negated, int64_t *integer);

/* Whether SQLite takes it for a column's position, as a term of ORDER BY or GROUP BY. */
bool syntax_ordinal(const struct syntax *syntax, int64_t *ordinal);

const struct syntax *syntax_without_collate(const struct syntax *syntax);

static inline bool syntax_is_bare_name(const struct syntax *syntax) {
  return syntax->kind == SYNTAX_NAME && !syntax->table;
}

static inline bool name_is_rowid(const char *name) {
  return names_equal(name, "rowid") || names_equal(name, "oid") || names_equal(name, "_rowid_");
}

static inline bool name_is_truth(const char *name) {
  return names_equal(name, "true") || names_equal(name, "false");
}

/* TRUE and FALSE are names, which mean 1 and 0 only if no column or alias has them. */
static inline bool syntax_spells_truth(const struct syntax *syntax) {
  return syntax_is_bare_name(syntax) && !syntax->quoted && name_is_truth(syntax->text);
}

#endif
