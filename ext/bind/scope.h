/* One SELECT while it is bound: what its names mean, and the nodes that it has asked for. */
#ifndef GPUSORT_BIND_SCOPE_H
#define GPUSORT_BIND_SCOPE_H

#include "ext/bind/bind.h"
#include "ext/parse/syntax.h"
#include "ext/plan/planner.h"

/* What all the SELECTs of one text share. */
struct binder {
  const struct catalog *catalog;
  struct plan *plan;
  int function_count, select_count, subquery_count;
  int nesting, depth; /* of SELECTs and of expressions, around what is being bound */
  const struct scope_view {
    const struct schema *schema;
    const struct scope_view *around;
  } * open_views;
};

/* How far a SELECT must have got before a value is known. */
enum stage { STAGE_ROWS, STAGE_GROUPS, STAGE_WINDOWS };

/* Whether SQLite would merge a nested SELECT into an aggregate one that has it in FROM. Over no
 * rows that shows: a merged result is computed from NULLs, and any other is NULL itself. */
enum flattening {
  FLATTENED,
  FLATTENED_IF_UNSORTED, /* that is, if SQLite drops the nested ORDER BY */
  NOT_FLATTENED,
  FLATTENING_UNKNOWN /* its value over no rows is not one that gpusort can promise */
};

/* An expression, with what SQLite would let it bring to a comparison. */
struct term {
  const struct expr *expr;
  const char *collation; /* NULL for none */
  enum affinity affinity;
  bool collates; /* by COLLATE, which outranks a column's collation */
  bool is_truth; /* SQLite sees the word TRUE or FALSE, which after IS tests truth, not equality */
  bool stored;   /* it is a table's column, and so keeps its affinity as a result */
  enum stage stage;
  enum flattening flattening; /* of a nested SELECT's result */
  /* For a row value. The members above are then its first field's. */
  int width;
  const struct term *fields;
};

struct scope_column {
  const char *name;
  const char *alias; /* what later clauses of its own SELECT may call it, or NULL */
  struct term term;
  const struct syntax *syntax;        /* of a result that is no star */
  const struct scope_column *starred; /* of one that is: the column of FROM that it stands for */
  bool reads_own, reads_outer; /* of a result: it names columns of its own FROM, or of one around */
  /* USING makes one column of two. The one on the right is `omitted` unless its table is named. The
   * one on the left then means `merged`, if that is not NULL. */
  bool omitted;
  const struct term *merged;
  int using_first; /* the first source of the list in which a USING last named it */
  bool used_later; /* the USING of a join after its table's names it */
  bool authorized; /* of a view: the authorizer has been asked */
};

struct scope_columns {
  int count;
  struct scope_column *items;
};

/* A bound SELECT, or a table. */
struct bound_rows {
  const struct node *top;
  struct scope_columns columns;
};

/* One item of FROM. */
struct scope_source {
  const char *name;               /* its alias, or else its table's name; or NULL */
  const struct schema *schema;    /* of a table or a view; otherwise NULL */
  const struct syntax_from *join; /* if it is a join that has an alias; otherwise NULL */
  struct bound_rows rows;
  bool parenthesized; /* it is inside a join in parentheses */
  bool before_right_join;
};

/* A subquery in an expression. If it reads columns of the SELECTs around it, or is an IN, it
 * becomes a join, which is put in just below the first node that reads its result. */
struct subquery {
  struct scope *outer;
  int crossings; /* how often it has read a column of any SELECT around it */
  enum stage stage;
  int read_count;
  const struct expr **reads; /* what it takes from `outer` */
  int result_node;           /* whose columns are its result */
  struct node *join;         /* without its left input, until it has been put in */
  const struct node *right;
};

/* A table of WITH. */
struct common_table {
  const struct syntax_common_table *syntax;
  const struct environment *environment; /* of its own SELECT */
  struct common_table *earlier;          /* the next that a name could mean */
  bool binding;
  struct bound_rows shared; /* once bound, if several places read the same rows */
};

/* What a SELECT can see outside itself. */
struct environment {
  struct subquery *subquery; /* the innermost that it is part of, or NULL */
  struct common_table *common_tables;
  const char *home; /* the database of the view that it is part of, or NULL */
};

/* SQLite runs one pass for each combination of keys and frame. */
struct window_pass {
  struct node *node; /* shared by neighbours with the same keys */
  struct frame_clause frame;
};

struct scope {
  struct binder *binder;
  struct planner *planner;
  struct workspace *work;
  const struct syntax_select *select;
  struct environment environment;
  int first_id; /* any node with a lower id is outside this SELECT */

  int source_count;
  struct scope_source *sources;
  int first_visible, end_visible; /* the sources in which names are looked up */
  struct scope_columns results;   /* empty until all are bound */
  int own_reads, outer_reads;     /* count the columns found here and outside */
  enum flattening
      flattening_read; /* the highest that matters, of the columns that a result reads */

  const struct node *top; /* of the plan so far */
  struct node *group;     /* always there; in the plan only if the SELECT aggregates */
  int subquery_count;
  struct subquery **subqueries;

  bool has_outer_join;
  bool bars_aliases;    /* what is being bound is an ON that may not use a result's alias */
  bool one_group;       /* it aggregates with no GROUP BY, and so perhaps over no rows */
  bool above_one_group; /* what is being bound is computed from that group */
  bool above_windows;   /* what is being bound is computed after some window */
  bool in_window;       /* it is part of an OVER clause */
  const struct expr *last_extreme; /* the column of the group's last min or max, or NULL */
  int open_aggregates, pass_count;
  struct window_pass *passes; /* in order of appearance, the reverse of the order they run in */
};

struct scope *scope_open(struct binder *binder, const struct syntax_select *select,
                         struct environment environment);

/* A table's columns, as yet with no terms. The entry past the last, if there is one, is a rowid
 * that no column stands for. */
struct scope_columns scope_name_columns(struct workspace *work, const struct schema *schema);

/* Adds a source, and makes it visible. */
struct scope_source *scope_add_source(struct scope *scope, struct scope_source source);

/* Whether `database`.`table`, of which either may be NULL, names the source. */
bool source_is_named(const struct scope_source *source, const char *database, const char *table);

/* The source's column of that name, or with `rowid` its rowid; or NULL. */
struct scope_column *source_find_column(struct scope *scope, const struct scope_source *source,
                                        const struct syntax *name, bool rowid);

/* Of the SELECT whose subquery this is, or is in; or NULL. */
struct scope *scope_enclosing(const struct scope *scope);

/* A column of this SELECT's FROM. Both members are NULL if there is none. */
struct scope_input {
  struct scope_source *source;
  struct scope_column *column;
};

/* Gives the first, and sets *ambiguous if there are several. */
struct scope_input scope_search_inputs(struct scope *scope, const struct syntax *name,
                                       bool *ambiguous);

/* Fails if there are several. */
struct scope_input scope_find_input(struct scope *scope, const struct syntax *name);

/* Whether it is sure to be NULL when all its columns are, so that flattening cannot show. */
bool is_null_over_no_rows(const struct expr *expr);

/* Its value, as a name with or without its table means it. */
struct term scope_read_input(struct scope *scope, struct scope_input input, bool qualified);

const struct scope_column *scope_find_alias(struct scope *scope, const struct syntax *name);

/* Looks a name up here and then in each SELECT around. False if it is nowhere. */
bool scope_resolve(struct scope *scope, const struct syntax *name, struct term *term);

/* The result that a whole term of ORDER BY or GROUP BY stands for, or NULL if it is an expression.
 * ORDER BY prefers an alias to a column, and GROUP BY a column to an alias. */
const struct scope_column *scope_find_result(struct scope *scope, const struct syntax *term,
                                             bool ordering);

/* Adds a column under a name that no earlier one has. */
void scope_add_result(struct workspace *work, struct scope_columns *results,
                      struct scope_column column);

/* The collation for comparing values of which `may` is known. Fails for an application's own. */
enum collation scope_collation(struct scope *scope, const char *name, unsigned may);

struct sort_key scope_key(struct scope *scope, struct term term, const struct syntax_key *key);

/* Fails if `place`, which is needed before that stage, has been given one of its functions or a
 * later one. */
void scope_require_before(struct scope *scope, struct term term, enum stage stage,
                          const char *place);

/* The column of a group's or a window's one function like this. */
const struct expr *scope_add_function(struct scope *scope, struct node *node,
                                      struct function function);

#endif
