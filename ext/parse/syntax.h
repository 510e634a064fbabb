/* A SELECT as it was written, and the grammar that reads one.
 *
 * Whether a function or a frame is allowed is for whoever reads the tree. */
#ifndef GPUSORT_PARSE_SYNTAX_H
#define GPUSORT_PARSE_SYNTAX_H

#include "ext/parse/token.h"
#include "ext/plan/expr.h"
#include "kernels/common/frame_terms.h"

enum syntax_kind {
  SYNTAX_NULL,
  SYNTAX_NUMBER,    /* `text`, without separators */
  SYNTAX_STRING,    /* `text`, a whole token with its quotes */
  SYNTAX_BLOB,      /* likewise */
  SYNTAX_PARAMETER, /* `number`, from 1 */
  SYNTAX_NAME,      /* `database`.`table`.`text`; the first two may be NULL */
  SYNTAX_OPERATION, /* `operation`; AND and OR have two operands or more */
  SYNTAX_MINUS,
  SYNTAX_PLUS,
  SYNTAX_COLLATE, /* `text` */
  SYNTAX_CAST,    /* to `affinity` */
  SYNTAX_BETWEEN,
  SYNTAX_IN,   /* the first operand, then the list. NOT IN () is this too, with OP_NOT */
  SYNTAX_CASE, /* the base if the count is even; WHEN and THEN in turn; always an ELSE */
  SYNTAX_CALL, /* `text`, also for ||, ->, ->>, LIKE and its kin */
  SYNTAX_ROW,
  SYNTAX_SUBQUERY, /* `select` */
  SYNTAX_EXISTS,   /* likewise */
  SYNTAX_IN_SELECT /* one operand, and `select` */
};

struct syntax_key {
  const struct syntax *expr;
  bool descending, nulls_last;
};

struct syntax_keys {
  int count;
  struct syntax_key *items;
};

struct syntax {
  enum syntax_kind kind;
  enum operation operation;
  enum affinity affinity;
  int depth, count, number;
  bool quoted;   /* a name */
  bool collates; /* SQLite sees a COLLATE in it */
  bool calls;    /* SQLite sees a function in it */
  bool distinct; /* a call */
  const char *text, *table, *database;
  const char *start, *end; /* where it stands, if it is a whole expression or an operand of AND */
  const struct syntax **operands;
  struct syntax_keys order; /* inside a call */
  const struct syntax *filter;
  const struct syntax_window *window;
  const struct syntax_select *select;
};

struct syntax_window {
  const char *name; /* in a WINDOW clause */
  const char *base;
  bool only_base; /* OVER name, without parentheses */
  struct syntax_keys partition, order;
  bool framed;
  enum frame_unit unit;
  enum frame_bound start, end;
  enum frame_exclusion exclusion;
  const struct syntax *start_offset, *end_offset;
};

struct syntax_result {
  const struct syntax *expr; /* NULL for a star */
  const char *star_table, *alias;
  const char *start, *end; /* its text, while the text that was parsed lasts */
};

/* How a source is joined to those before it. An outer join keeps the unmatched rows of a side. */
struct syntax_join {
  bool keeps_left, keeps_right, natural, cross;
  const struct syntax *on;
  struct name_list using;
};

struct syntax_from {
  int count;
  struct syntax_source *items;
  const char *start, *end;
};

/* A table, or else a SELECT, or else a join in parentheses. */
struct syntax_source {
  const char *database, *table, *alias;
  const struct syntax_select *select;
  bool was_join; /* a join that has an alias becomes a SELECT of all its columns */
  struct syntax_from nested;
  struct syntax_join join;
};

/* The name by which its SELECT knows it: its alias, or else its table's name; or NULL. */
static inline const char *syntax_source_name(const struct syntax_source *source) {
  return source->alias ? source->alias : source->table;
}

/* A table of WITH, or a view. */
struct syntax_common_table {
  const char *name;
  struct name_list columns; /* perhaps none */
  const struct syntax_select *select;
  bool materialized, not_materialized; /* as written after AS */
  bool named_twice;                    /* or more, where it can be seen */
};

enum compound_operator { COMPOUND_UNION_ALL, COMPOUND_UNION, COMPOUND_INTERSECT, COMPOUND_EXCEPT };

struct syntax_arm {
  enum compound_operator op; /* before it; UNION ALL for the first */
  const struct syntax_select *select;
};

/* A compound has only arms, WITH, ORDER BY and LIMIT. VALUES has a row of rows. */
struct syntax_select {
  bool distinct, windowed;
  bool after_with; /* of VALUES: the statement has had a WITH before it */
  int common_table_count, arm_count, result_count, window_count;
  struct syntax_common_table *common_tables;
  struct syntax_arm *arms;
  const struct syntax *values;
  struct syntax_result *results;
  struct syntax_from from;
  const struct syntax *where, *having, *limit, *offset;
  struct syntax_keys group, order;
  struct syntax_window *windows;
  const char *start, *end; /* where it stands, unless it is an arm */
};

const struct syntax *parse_expression(struct parser *parser);
const struct syntax_select *parse_select(struct parser *parser);

struct syntax_from parse_from(struct parser *parser);

/* Rows in parentheses with commas between them, all of one width, as a row of rows. */
const struct syntax *parse_rows(struct parser *parser);

/* A table's name, as SELECT * FROM it. */
const struct syntax_select *parse_table_as_select(struct parser *parser);

/* After an opening parenthesis: names, and the closing one. */
struct name_list parse_names(struct parser *parser);

/* NULL if none comes next. */
const char *parse_alias(struct parser *parser);

/* Counts one more level of SELECTs or parentheses. The caller takes it off again. */
void parser_nest(struct parser *parser);

/* `clause` BY and its terms, if that comes next. */
struct syntax_keys parse_keys(struct parser *parser, const char *clause);

/* What is between a window's parentheses, and them. */
struct syntax_window parse_window(struct parser *parser);

/* `table` or `database`.`table`. */
void parse_table_name(struct parser *parser, const char **database, const char **table);

bool parser_at_select(const struct parser *parser);

/* Reads a number that is an integer: decimal if it fits once negated or not, or hex of 64 bits. */
bool syntax_integer(const struct syntax *syntax, bool negated, int64_t *integer);

/* Whether SQLite takes it for a column's position, as a term of ORDER BY or GROUP BY. */
bool syntax_ordinal(const struct syntax *syntax, int64_t *ordinal);

/* Whether they are spelled alike, but for letter case, with names that `same_column` pairs. No
 * window or subquery is like another. */
typedef bool name_matcher(void *context, const struct syntax *a, const struct syntax *b);
bool syntax_equal(const struct syntax *a, const struct syntax *b, name_matcher *same_column,
                  void *context);

/* Whether it names no column and has no subquery. */
bool syntax_is_constant(const struct syntax *syntax);

const struct syntax *syntax_without_collate(const struct syntax *syntax);

/* Whether it has no UNION, INTERSECT or EXCEPT that drops repeats. */
bool select_is_union_all(const struct syntax_select *select);

bool select_sorts_under_collate(const struct syntax_select *select);

/* Whether SQLite runs it as SELECT * FROM (the compound) ORDER BY ... */
static inline bool select_is_sorted_outside(const struct syntax_select *select) {
  return select_sorts_under_collate(select) && !select_is_union_all(select);
}

bool from_has_right_join(const struct syntax_from *from);

static inline bool syntax_is_bare_name(const struct syntax *syntax) {
  return syntax->kind == SYNTAX_NAME && !syntax->table;
}

static inline bool name_is_rowid(const char *name) {
  for (size_t i = 0; i < LENGTH_OF(ROWID_NAMES); i++)
    if (names_equal(name, ROWID_NAMES[i]))
      return true;
  return false;
}

static inline bool name_is_truth(const char *name) {
  return names_equal(name, "true") || names_equal(name, "false");
}

/* TRUE and FALSE are names, which mean 1 and 0 only if no column or alias has them. */
static inline bool syntax_spells_truth(const struct syntax *syntax) {
  return syntax_is_bare_name(syntax) && !syntax->quoted && name_is_truth(syntax->text);
}

#endif
