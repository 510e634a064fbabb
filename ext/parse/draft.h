/* A plan under construction: its shared nodes, its steps and their functions.
 *
 * The order of a SELECT's windows is known only once all of it is bound. So until draft_finish a
 * function has no slot number, and levels are stand-ins that only say what comes before what. */
#ifndef GPUSORT_PARSE_DRAFT_H
#define GPUSORT_PARSE_DRAFT_H

#include "ext/parse/workspace.h"
#include "ext/plan/plan.h"

/* What an expression's value might be. */
enum {
  MAY_BE_NUMBER = 1,
  MAY_BE_TEXT = 2,
  MAY_SPELL_NUMBER = 4,
  MAY_BE_ANYTHING = 7,
  /* Literals that date functions treat specially. */
  MAY_SAY_NOW = 8,     /* 'now', 'localtime' or 'utc' */
  MAY_SAY_SUBSEC = 16, /* which means now in place of a time value */
};

struct draft_step {
  struct step step;
  int level;
  int node_count;
  struct node **nodes; /* its functions' slots */
};

struct node {
  struct expr expr;
  unsigned may;
  int depth, size; /* as a tree, and through the arguments of functions */
  bool used;
  struct node *next; /* in its bucket */
  /* For the slot of a function. */
  struct draft_step *step;
  struct function *function;
};

static inline const struct node *node_of(const struct expr *expr) {
  return (const struct node *)expr;
}

enum { DRAFT_BUCKETS = 1024 };

struct draft {
  struct workspace *work;
  const struct schema *schema;
  int node_count, step_count, function_count;
  size_t effort;
  struct node **nodes; /* by id, so each comes after those it reads */
  struct draft_step **steps;
  struct node *buckets[DRAFT_BUCKETS];
};

/* Counts work that could otherwise grow faster than the text. */
void draft_spend(struct draft *draft, size_t effort);

/* The one node like `shape`, whose id and level are ignored. Its operands are copied. */
const struct expr *draft_node(struct draft *draft, const struct expr *shape, unsigned may);

const struct expr *draft_source_slot(struct draft *draft, int slot);
const struct expr *draft_value(struct draft *draft, struct value value);
const struct expr *draft_unary(struct draft *draft, enum operation operation,
                               const struct expr *operand);
const struct expr *draft_binary(struct draft *draft, enum operation operation,
                                const struct expr *left, const struct expr *right);

/* AND, OR or COALESCE of one operand or more. */
const struct expr *draft_chain(struct draft *draft, enum operation operation,
                               const struct expr *const *operands, int count);

/* values[i] for the first true conditions[i]. */
const struct expr *draft_choice(struct draft *draft, const struct expr *const *conditions,
                                const struct expr *const *values, int count,
                                const struct expr *otherwise);

/* The operand as a comparison under that affinity sees it. */
const struct expr *draft_convert(struct draft *draft, const struct expr *operand,
                                 enum affinity affinity);

/* A step, not yet in the plan, whose functions will have this level. */
struct draft_step *draft_step(struct draft *draft, struct step step, int level);
void draft_append(struct draft *draft, struct draft_step *step);

/* The slot of the step's one function like this. */
const struct expr *draft_function(struct draft *draft, struct draft_step *step,
                                  struct function function);

/* Completes a plan that has its columns and rowid, leaving out functions that nothing reads. */
void draft_finish(struct draft *draft, struct plan *plan);

#endif
