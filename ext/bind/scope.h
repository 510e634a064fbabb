/* One SELECT while it is bound: what its names mean, and the nodes that it has asked for. */
#ifndef GPUSORT_BIND_SCOPE_H
#define GPUSORT_BIND_SCOPE_H

#include "ext/bind/bind.h"
#include "ext/bind/nesting.h"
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
  const char *inside; /* the innermost view or table of WITH, as its FROM names it; or NULL */
  int repeats; /* tables of WITH that are being bound once, and that SQLite expands twice or more */
  /* Nodes that SQLite moves no condition below; and those whose columns, which are NULL to gpusort
   * in an aggregate of no rows, SQLite may compute from NULLs. */
  struct node_list {
    int count, *ids;
  } fences, unsure_over_no_rows;
};

/* How far a SELECT must have got before a value is known. */
enum stage { STAGE_ROWS, STAGE_GROUPS, STAGE_WINDOWS };

/* Whether a value is as its affinity would store it. */
enum fit {
  FIT_EXACT,
  FIT_NUMBER, /* it is a CAST, which leaves 3.0 as a NUMERIC and -0.0 as a REAL */
  FIT_LOOSE   /* it may come from an arm of a compound that has another affinity */
};

/* What SQLite has at the top of an expression, once it has flattened what it can. A COLLATE hides a
 * CAST, but not a column. */
enum shape { SHAPE_OTHER, SHAPE_CAST, SHAPE_COLUMN, SHAPE_COLUMN_UNLESS_FLATTENED };

/* What SQLite, which goes by an expression's form alone, thinks that it may be. */
enum { LOOKS_LIKE_NUMBER = 1, LOOKS_LIKE_TEXT = 2 };

/* An expression, with what SQLite would let it bring to a comparison. */
struct term {
  const struct expr *expr;
  const char *collation; /* NULL for none */
  enum affinity affinity;
  enum stage stage;
  bool collates; /* by COLLATE, which outranks a column's collation */
  bool is_truth; /* SQLite sees the word TRUE or FALSE, which after IS tests truth, not equality */
  uint8_t shape, fit, looks;
  bool is_row_subquery;
  bool is_nested_rowid;   /* it has BINARY only as a column of a nested SELECT */
  bool is_windowed_rowid; /* or only as one of the SELECT that SQLite makes for a window */
  /* If it is a column of a compound whose arms compare differently; otherwise NULL. */
  const struct column_arms *arms;
  /* What it is as a whole term of WHERE or ON, if that differs; otherwise NULL. */
  const struct expr *as_condition;
  /* For a row value. The members above are then its first field's. */
  int width;
  const struct term *fields;
};

/* A column of this SELECT's FROM. Zeroed, there is none. */
struct scope_input {
  struct scope_source *source;
  struct scope_column *column;
  bool ambiguous; /* it is the first of several */
  bool merged;    /* the name means what USING made of it: it has no table, and is not `rowid` */
};

struct scope_column {
  const char *name;
  const char *alias; /* what later clauses of its own SELECT may call it, or NULL */
  struct term term;
  const struct syntax *syntax; /* of a result that is no star */
  struct scope_input starred;  /* of one that is: the column of FROM that it stands for */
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
  int first_id;  /* any node with a lower id is outside it */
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
  int repeats, uses; /* the binder's repeats where it is defined; how often SQLite expands it */
  struct bound_rows shared; /* once bound, if several places read the same rows */
};

/* What a SELECT can see outside itself. */
struct environment {
  struct subquery *subquery; /* the innermost that it is part of, or NULL */
  struct common_table *common_tables;
  const char *home;        /* the database of the view that it is part of, or NULL */
  struct nesting *nesting; /* if it is in FROM, or an arm; otherwise NULL */
};

/* SQLite runs one pass for each combination of keys and frame. */
struct window_pass {
  struct node *node; /* shared by neighbours with the same keys */
  struct frame_clause frame;
};

/* One call of the aggregate min or max. SQLite steps them in order of `rank`, and then of writing.
 */
struct extreme_call {
  const struct syntax *call;
  int position; /* of its result in the group */
  int rank;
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
  struct merged_queries merged;   /* in which SQLite may run its FROM */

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
  bool sorts_by_window; /* its ORDER BY reads a window function */
  int computed_keys;    /* the terms of GROUP BY that are sure to be no columns to SQLite */
  int open_aggregates, pass_count, extreme_count;
  struct extreme_call *extremes;
  struct window_pass *passes; /* in order of appearance, the reverse of the order they run in */
};

struct scope *scope_open(struct binder *binder, const struct syntax_select *select,
                         struct environment environment);

void node_list_add(struct workspace *work, struct node_list *list, const struct node *node);
bool node_list_has(struct workspace *work, const struct node_list *list, int id);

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

/* The last also refuses what ambiguity.h does, and is for a name whose value is wanted. */
enum refusals { REFUSE_NOTHING, REFUSE_AMBIGUOUS, REFUSE_UNSURE };
struct scope_input scope_find_input(struct scope *scope, const struct syntax *name,
                                    enum refusals refusals);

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

/* For a term that becomes a whole condition of WHERE or ON. */
static inline const struct expr *term_as_condition(struct term term) {
  return term.as_condition ? term.as_condition : term.expr;
}

/* How a column, a CAST or a subquery of that affinity looks. */
static inline uint8_t looks_of_affinity(enum affinity affinity) {
  return (affinity != AFFINITY_TEXT ? LOOKS_LIKE_NUMBER : 0) |
         (affinity < AFFINITY_NUMERIC ? LOOKS_LIKE_TEXT : 0);
}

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

/* Lists a read of the source, or with no source a call, if it is inside a view or a table of WITH.
 */
void scope_note_use(struct scope *scope, const struct schema *source, struct inner_use use);

#endif
