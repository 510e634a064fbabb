/* How the host's SQLite would run a SELECT that stands in FROM.
 *
 * That should decide nothing but speed. But an aggregate of no rows computes a flattened SELECT's
 * results from NULLs; 3.40 applies a column's affinity when it materializes one; and an ORDER BY
 * that is dropped changes which of two equal rows a UNION keeps.
 *
 * SQLite chooses from the outside in, nearly all by the statement's form, so the binder can follow
 * it. Where more than the form counts, every outcome is kept. */
#ifndef GPUSORT_BIND_NESTING_H
#define GPUSORT_BIND_NESTING_H

#include "ext/parse/syntax.h"
#include "ext/plan/plan.h"

enum {
  RUNS_FLATTENED = 1,    /* merged into the query around it */
  RUNS_AS_COROUTINE = 2, /* its rows go straight to the outermost loop */
  RUNS_MATERIALIZED = 4
};

/* A query with all that has been flattened into it, in each form that it may have. */
struct merged_queries {
  int count;
  unsigned *forms;
};

struct nesting {
  /* The RUNS_ bits that may hold; and the same if it is a compound whose arms' affinities differ.
   */
  unsigned runs, runs_if_mixed;
  bool may_keep_order, may_drop_order;
  bool takes_conditions; /* SQLite may copy a term of the WHERE around it into its own */
  bool may_meet_no_rows; /* an aggregate may read its columns, though it has had no row */
  bool is_filtered;      /* some query around it has conditions */
  struct merged_queries flattened_into;
};

/* Where a SELECT stands. */
struct nested_place {
  const struct scope *scope;          /* NULL for a table of WITH that stands in several */
  const struct syntax_source *source; /* in that scope's FROM */
  bool nullable;
  const struct syntax_common_table *table; /* if it is one of WITH */
  bool repeated;                           /* SQLite expands that table more than once */
};

/* Whether it has a GROUP BY, or an aggregate among its results. */
bool select_aggregates(const struct syntax_select *select);

struct binder;

struct nesting *nesting_at(struct binder *binder, struct nested_place place,
                           const struct syntax_select *select);

/* For an arm of the scope's compound. */
struct nesting *nesting_of_arms(const struct scope *compound);

/* Whether a SELECT that aggregates is an arm to which its compound may give an ORDER BY. */
bool nesting_may_sort_arm(const struct nesting *nesting);

/* These leave in the plan what has been found, for a route to follow SQLite's order by. */
void nesting_mark(struct workspace *work, const struct node *top, struct nested_select nested);
void nesting_mark_source(const struct nesting *nesting, struct nested_place place,
                         const struct node *top);
void nesting_mark_sort(const struct nesting *nesting, struct node *sort);

/* Sets scope->merged, before its FROM is bound. An EXISTS ignores DISTINCT and ORDER BY. */
void nesting_merge(struct scope *scope, bool only_exists);

/* Whether the scope's own results may be computed from NULLs by an aggregate around it. */
static inline bool nesting_may_flatten_over_no_rows(const struct nesting *nesting) {
  return nesting && nesting->runs & RUNS_FLATTENED && nesting->may_meet_no_rows;
}

#endif
