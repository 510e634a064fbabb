/* SQLite's plan for a statement, as the tree of EXPLAIN QUERY PLAN.
 *
 * A level is a line with the lines under it: the loops of one SELECT from the outermost in, its
 * sorters, and the levels of the SELECTs that it runs. The text is meant for people, so whatever is
 * not found or could be either of two is NULL. A NULL level may be passed, and has no lines. */
#ifndef GPUSORT_ORDER_LOOP_NEST_H
#define GPUSORT_ORDER_LOOP_NEST_H

#include "ext/plan/arena.h"
#include "ext/source/bound_values.h"

struct plan_line {
  const char *text;
  int id;
  uint64_t hash; /* of the lines under it */
  struct plan_line *parent, *first, *next;
  struct plan_line *following; /* as they are printed */
  int unnamed_taken;           /* by level_take_unnamed */
};

struct loop_nest {
  sqlite3 *db;
  const char *sql;
  const struct values *values;
  struct plan_line *top;
  bool follows_values; /* other values could give another plan */
};

/* Fills in the members after `values`. The lines live in the arena. */
bool loop_nest_read(struct loop_nest *nest, struct arena *arena, struct status *status);

/* What follows the words, or NULL. The text may be NULL. */
const char *text_after(const char *text, const char *words);

/* What follows the source's name in the text of a loop, or NULL if the loop is over another. A
 * recent SQLite plans EXISTS as a loop of the outer query: "SEARCH t EXISTS USING ...". */
const char *text_after_source(const char *loop, const char *database, const char *name);

/* How a loop reads its table. */
struct access_path {
  const char *index;       /* where its name begins; NULL for the table's own b-tree */
  const char *constraints; /* like " (a=? AND b>?)", or NULL */
  bool covering, automatic;
};

struct access_path access_path_of(const char *access, bool searches);

struct level_loop {
  int place;          /* among the level's loops; -1 if it is not known */
  const char *access; /* like " USING INDEX i (a=?)", or ""; NULL if that does not give its order */
  bool searches;
};

/* The database may be NULL. */
struct level_loop level_find_loop(const struct plan_line *level, const char *database,
                                  const char *name);
int level_loop_count(const struct plan_line *level);

/* Whether one of the level's own lines has the words in it. */
bool level_says(const struct plan_line *level, const char *words);

/* Whether there is a loop over a source of that name, at any depth. */
bool level_reads(const struct plan_line *level, const char *name);

/* The level of a SELECT in FROM that has a name. With `deep`, it may be anywhere below. */
struct plan_line *level_of_named(struct plan_line *level, const char *name, bool deep);

/* That of the next which has none, in the order of FROM. Sets *name to what its loop calls it. */
struct plan_line *level_take_unnamed(struct plan_line *level, const char **name);

/* How many have none, at any depth, outside the subqueries of expressions. */
int level_count_unnamed(const struct plan_line *level);

/* The level of one of the `count` arms of a compound. */
struct plan_line *level_of_arm(struct plan_line *level, int arm, int count);

/* That of an expression's subquery, anywhere below, which reads a source of that name. */
struct plan_line *level_of_subquery(struct plan_line *level, const char *name);

#endif
