/* The parts of the binder. They call each other as SQL's grammar nests. */
#ifndef GPUSORT_BIND_BINDER_H
#define GPUSORT_BIND_BINDER_H

#include "ext/bind/builtin.h"
#include "ext/bind/scope.h"

/* What a SELECT's rows are for. */
enum purpose {
  AS_VIEW,      /* its columns are named as a view's are */
  AS_NESTED,    /* in FROM */
  AS_SET,       /* after IN */
  AS_FIRST_ROW, /* a scalar subquery */
  AS_EXISTENCE
};

/* bind_select.c */

struct bound_rows bind_select(struct binder *binder, const struct syntax_select *select,
                              struct environment environment, enum purpose purpose);

/* Binds a SELECT that is no compound, and leaves its results in the scope. */
void bind_simple_select(struct scope *scope, enum purpose purpose);

/* Puts a node on top of the scope's plan, after the joins of the subqueries that it reads. */
void bind_on_top(struct scope *scope, struct node *node);
void bind_limit(struct scope *scope, enum purpose purpose);

/* bind_group.c */

/* SQLite lists the aggregates of the results and ORDER BY first. Then for each window come those in
 * its keys, and those in its calls from the last to the first; and those of HAVING are last. */
enum { RANKS_PER_WINDOW = 1 << 16, RANK_IN_HAVING = INT32_MAX };

/* Gives a rank to the scope's calls of min and max from number `first` on that have none. */
void extremes_rank(struct scope *scope, int first, int rank);

/* Once everything above the scope's group has been bound. */
void bind_group_row(struct scope *scope);

/* bind_compound.c and bind_values.c: both leave their results in the scope. */

void bind_compound(struct scope *scope, enum purpose purpose);
void bind_values(struct scope *scope, enum purpose purpose);

/* bind_source.c */

/* A table, a view, a table of WITH, or a nested SELECT. If it is `nullable`, an outer join may give
 * NULL for all of its columns. */
void bind_source(struct scope *scope, const struct syntax_source *syntax, bool nullable);

/* The rows as the columns of one new node. */
struct bound_rows bind_projection(struct scope *scope, struct bound_rows rows, const char *name,
                                  bool shared);

/* bind_from.c */

/* Sets the scope's sources and its top. Then, once the results' aliases are known, joins them. */
struct join_plan *bind_from(struct scope *scope);
void bind_joins(struct scope *scope, struct join_plan *joins);

/* bind_subquery.c */

struct term bind_scalar_subquery(struct scope *scope, const struct syntax_select *select);
struct term bind_exists(struct scope *scope, const struct syntax_select *select);
struct term bind_in_select(struct scope *scope, const struct syntax *in, const struct term *left);

/* The scope's subquery that has this column as a result, or NULL. */
struct subquery *subquery_of(const struct scope *scope, const struct expr *column);

/* Puts on top of the scope's plan the joins of the subqueries that the expression reads. */
void subqueries_join(struct scope *scope, const struct expr *expr);

/* guards.c */

/* After one operand has been bound, with the scope's subqueries from `first_subquery` on in it.
 * `terms` has the operands before it. */
void guard_subqueries(struct scope *scope, const struct syntax *syntax, const struct term *terms,
                      int operand, int first_subquery);

/* bind_expression.c */

struct term bind_term(struct scope *scope, const struct syntax *syntax);

/* bind_term, and then scope_require_before. */
struct term bind_before(struct scope *scope, const struct syntax *syntax, enum stage stage,
                        const char *place);

/* The terms of its operands. */
struct term *bind_operands(struct scope *scope, const struct syntax *syntax);

/* The term of an operator or call, which has no affinity, and a collation only by COLLATE. */
struct term term_derive(const struct expr *expr, const struct syntax *syntax,
                        const struct term *operands);

/* bind_comparison.c */

/* The MAY_ bits of the values that an affinity converts. */
unsigned may_change_under(enum affinity affinity);

/* Of two values, or of two row values. */
const struct expr *bind_comparison(struct scope *scope, enum operation operation,
                                   const struct term *left, const struct term *right);

/* SQLite splits an equality of rows that is a whole term of WHERE or ON into one for each field. If
 * just one side is a subquery, its fields then have no collation. */
const struct expr *bind_split_equality(struct scope *scope, enum operation operation,
                                       const struct term *sides);

/* Whether SQLite's parser takes it for a constant. */
bool is_seen_as_constant(const struct scope *scope, const struct syntax *syntax,
                         const struct expr *expr);

/* terms[0] IN (the others), of which there is at least one. */
const struct expr *bind_in_list(struct scope *scope, const struct syntax *in,
                                const struct term *terms);

/* bind_call.c */

struct term bind_call(struct scope *scope, const struct syntax *call);

/* Lists the call in the plan, and returns whether the application has replaced its function. */
bool bind_note_call(struct scope *scope, const struct builtin *builtin, int count);

/* bind_aggregate.c: with or without a window. */

struct term bind_aggregate(struct scope *scope, const struct syntax *call,
                           const struct builtin *builtin);

/* bind_date.c */

const struct expr *bind_date(struct scope *scope, const struct builtin *builtin, struct expr call);

/* bind_frame.c */

struct frame_clause bind_frame(struct scope *scope, const struct syntax_window *window);

/* The frame that SQLite gives a function which ignores the written one. */
struct frame_clause frame_of_ranking(enum function_kind kind, bool leads);

/* Chooses the cheapest form of the frame that the function has. */
void function_set_frame(struct function *function, struct frame_clause clause, bool ordered);

/* Whether it is an integer literal, 0 or more. */
bool offset_is_literal(const struct expr *expr, int64_t *offset);

/* bind_window.c */

/* The rest of a call with OVER. `function` has all but its frame and offset. The scope's calls of
 * min and max from `first_extreme` on are in its arguments. */
struct term bind_window_call(struct scope *scope, const struct syntax *call,
                             const struct term *arguments, struct function function,
                             int first_extreme);

/* left - right, as one function if either is a lag or lead that can read the other. */
const struct expr *bind_subtraction(struct scope *scope, struct term left, struct term right);

#endif
