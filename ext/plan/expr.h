/* Row expressions, after binding.
 *
 * Nothing is implicit any more. Names are slots; the affinity that a comparison applies is a
 * conversion of its operand; its collation is on the comparison. So an expression means the same
 * wherever it is moved, and a nested SELECT's results are simply substituted. Nodes are immutable
 * and shared, and equal expressions are one node. */
#ifndef GPUSORT_PLAN_EXPR_H
#define GPUSORT_PLAN_EXPR_H

#include "ext/plan/arena.h"
#include "ext/plan/schema.h"
#include "kernels/common/program.h"

enum expr_kind {
  EXPR_SLOT,      /* `slot` */
  EXPR_VALUE,     /* `value`: NULL or an integer */
  EXPR_LITERAL,   /* `text`: any other literal, as SQL. Only the host's SQLite reads it */
  EXPR_OPERATION, /* `operation`, from OP_NOT on, with operands in the order they are pushed */
  EXPR_IN,        /* the first operand is among the others, of which there is at least one */
  EXPR_CONVERT,   /* `conversion` of one operand */
  EXPR_CAST,      /* to `affinity`: BLOB, TEXT or NUMERIC. The others are operations */
  EXPR_CALL       /* `text`: an allowed function, or an operator that only the host has, like || */
};

/* All but CONVERT_TEXT_AFFINITY change nothing but strings. */
enum conversion {
  CONVERT_NUMERIC_AFFINITY, /* text that spells a number becomes it */
  CONVERT_TEXT_AFFINITY,    /* numbers become text */
  CONVERT_OPERAND,          /* what + makes of a string. Never in a plan: the engine adds it */
  CONVERT_ADDEND            /* what sum makes of one. Likewise */
};

struct expr {
  enum expr_kind kind;
  int id;    /* below plan->expr_count */
  int level; /* of its latest slot (see plan.h); -1 for a constant */
  int slot;
  struct value value;
  const char *text;
  enum operation operation;
  enum conversion conversion;
  enum affinity affinity;
  enum collation collation; /* of a comparison, IN, nullif, min or max; never COLLATION_OTHER */
  int operand_count;
  const struct expr *const *operands;
};

/* SQL that means just what the expression does, with slot slots[i] as parameter ?(i + 1). */
struct expr_sql {
  const char *text;
  int slot_count;
  const int *slots;
};

bool expr_print_sql(struct arena *arena, const struct expr *expr, struct expr_sql *sql,
                    struct status *status);

/* The function that this node's own SQL calls, or NULL. */
const char *expr_called_name(const struct expr *expr);

/* An expression of level 0 or less for people to read, with the schema's column names. Within one
 * source, equal texts mean equal expressions, so the cache uses it as a name. NULL on failure. */
const char *expr_describe(struct arena *arena, const struct expr *expr, const struct schema *schema,
                          struct status *status);

#endif
