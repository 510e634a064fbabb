/* One SELECT while it is bound: what its names mean, and the steps that its calls have asked for.
 */
#ifndef GPUSORT_PARSE_SCOPE_H
#define GPUSORT_PARSE_SCOPE_H

#include "ext/parse/builtin.h"
#include "ext/parse/draft.h"
#include "ext/parse/syntax.h"

/* An expression, with what SQLite would let it bring to a comparison. */
struct term {
  const struct expr *expr;
  const char *collation; /* NULL for none */
  enum affinity affinity;
  bool collates; /* by COLLATE, which outranks a column's collation */
};

struct scope_column {
  const char *name;
  const char *alias; /* what later clauses of its own SELECT may call it, or NULL */
  struct term term;
};

struct scope_columns {
  int count;
  struct scope_column *items;
};

/* SQLite runs one pass for each combination of keys and frame. */
struct window_pass {
  struct draft_step *step; /* shared by neighbours with the same keys */
  enum frame_unit unit;
  enum frame_bound start, end;
  int64_t offset;
};

struct scope {
  struct draft *draft;
  struct workspace *work;
  const struct syntax_select *select;
  struct scope_columns inputs;
  struct scope_columns results; /* empty until all are bound */
  struct draft_step *group;     /* always there; in the plan only if the SELECT aggregates */
  int window_level;             /* the stand-in for all of its windows; above the group's */
  bool above_windows;           /* what is being bound is computed after some window */
  bool in_window;               /* it is part of an OVER clause */
  int depth, pass_count;
  struct window_pass *passes; /* in order of appearance, the reverse of the order they run in */
};

struct term bind_term(struct scope *scope, const struct syntax *syntax);

/* Binds something that `place` needs before a step of that level, and so cannot hold its functions
 * or later ones. */
struct term bind_before(struct scope *scope, const struct syntax *syntax, int level,
                        const char *place);
void scope_require_before(struct scope *scope, const struct expr *expr, int level,
                          const char *place);

/* The terms of its operands. */
struct term *bind_operands(struct scope *scope, const struct syntax *syntax);

/* The term of an operator or call, which has no affinity, and a collation only by COLLATE. */
struct term term_derive(const struct expr *expr, const struct syntax *syntax,
                        const struct term *operands);

struct term bind_call(struct scope *scope, const struct syntax *call);

/* The rest of a call with OVER. `function` has its kind, argument and collation. */
struct term bind_window_call(struct scope *scope, const struct syntax *call,
                             const struct term *arguments, struct function function);

/* left - right, as one function if either is a lag or lead that can read the other. */
const struct expr *bind_subtraction(struct scope *scope, const struct expr *left,
                                    const struct expr *right);

/* The source's column as a term. */
struct term term_of_source(struct draft *draft, int slot);

/* The input column that a name means, or NULL. */
const struct scope_column *scope_find_input(struct scope *scope, const struct syntax *name);
const struct scope_column *scope_find_alias(struct scope *scope, const struct syntax *name);

/* Whether `database`.`table`, of which either may be NULL, names what is in FROM. */
bool scope_is_named(const struct scope *scope, const char *database, const char *table);

/* The collation for comparing values of which `may` is known. Fails for an application's own. */
enum collation scope_collation(struct scope *scope, const char *name, unsigned may);

struct sort_key scope_key(struct scope *scope, struct term term, const struct syntax_key *key);

#endif
