/* The affinity of a compound's column, where its arms have different ones.
 *
 * SQLite gives the column one affinity, by a rule that depends on its version. But a comparison
 * that it moves into an arm takes that arm's. So such a compound has a hidden column, which tells
 * each row's kind of arm, and a comparison is bound once for each kind. */
#ifndef GPUSORT_BIND_ARMS_H
#define GPUSORT_BIND_ARMS_H

#include "ext/bind/scope.h"

struct column_arms {
  int count;
  struct arm_kind {
    enum affinity affinity;
    const char *collation;
  } * kinds;
  const struct expr *kind; /* the hidden column: an index into `kinds` */
  enum {
    COMPARED_OUTSIDE,  /* and in the arms too, if it is in a condition that SQLite moves */
    COMPARED_IN_ARMS,  /* the compound is flattened */
    COMPARED_SOMEWHERE /* either of those */
  } compared;
  /* Just above the compound, and the hidden column as that reads it. */
  struct node *assertion;
  const struct expr *asserted_kind;
  /* An arm reads another such compound, and where SQLite compares is not followed. */
  bool has_levels;
};

/* A column of a compound in FROM, as yet without its expression, from that column of each arm.
 * Returns its arms, or NULL if they compare alike. If so, kinds[i] becomes the value of the hidden
 * column in arm i. */
struct column_arms *arms_merge(struct scope *scope, const struct term *terms, int count,
                               struct term *column, const struct expr **kinds);

/* The same for a compound in an expression, where SQLite goes by the last arm alone. */
struct term arms_take_last(const struct term *terms, int count);

/* Binds something that compares the term, whose `arms` is not NULL. `bind` is given a term that has
 * none. */
typedef const struct expr *comparison_binder(void *context, const struct term *term);
const struct expr *arms_compare(struct scope *scope, const struct term *term,
                                comparison_binder *bind, void *context);

/* The term for a comparison that must stay one equality, as that of an IN must. With `may_move`,
 * SQLite may also test it in the arms, and drop a row there that it would keep outside. */
const struct term *arms_keep_outside(struct scope *scope, const struct term *term, bool may_move);

#endif
