/* Row expressions, after binding.
 *
 * Nothing is implicit any more. A name is a node and a position; the affinity that a comparison
 * applies is a conversion of its operand; its collation is on the comparison. So an expression
 * means the same wherever it is moved, and a nested SELECT's results are simply substituted.
 * Expressions are immutable and shared, and within a plan equal ones are the same pointer. */
#ifndef GPUSORT_PLAN_EXPR_H
#define GPUSORT_PLAN_EXPR_H

#include "ext/plan/arena.h"
#include "ext/plan/schema.h"
#include "kernels/common/program.h"
#include "kernels/scalar/functions.h"

enum expr_kind {
  EXPR_COLUMN,    /* column `position` of the node whose id is `node` */
  EXPR_VALUE,     /* `value`: NULL or an integer */
  EXPR_LITERAL,   /* `text`: any other literal, as SQL. Only the host's SQLite reads it */
  EXPR_PARAMETER, /* number `position`, from 0 */
  EXPR_SUBQUERY,  /* column `position` of the first row of one of plan->subqueries, or NULL */
  EXPR_CLOCK, /* the run's one reading of the clock, as text that a date function takes for now */
  EXPR_OPERATION, /* `operation`, from OP_NOT on, with operands in the order they are pushed */
  EXPR_IN,        /* the first operand is among the others, of which there is at least one */
  EXPR_CONVERT,   /* `conversion` of one operand */
  EXPR_CAST,      /* to `affinity`: BLOB, TEXT or NUMERIC. The others are operations */
  EXPR_CALL,      /* `text`: an allowed function, or an operator on text, like || */
  /* The first operand; but the second in a condition that SQLite moves below the node whose id is
   * `node`. The binder leaves none of these in the plan: see ext/bind/moved_conditions.h. */
  EXPR_VARIANTS,
  EXPR_CONSTRAINT /* `constraint` on one operand. Only ever a whole condition of a filter */
};

/* All but CONVERT_TEXT_AFFINITY change nothing but strings. */
enum conversion {
  CONVERT_NUMERIC_AFFINITY, /* text that spells a number becomes it */
  CONVERT_TEXT_AFFINITY,    /* numbers become text */
  CONVERT_OPERAND,          /* what + makes of a string. Never in a plan: the executor adds it */
  CONVERT_ADDEND            /* what sum makes of one. Likewise */
};

/* What an expression's value might be. */
enum {
  MAY_BE_NUMBER = 1,
  MAY_BE_TEXT = 2,
  MAY_SPELL_NUMBER = 4,
  MAY_BE_ANYTHING = 7,
  /* Literals that date functions treat specially. */
  MAY_SAY_NOW = 8,
  MAY_SAY_SUBSEC = 16,  /* which means now in place of a time value */
  MAY_NAME_ZONE = 32,   /* 'localtime' or 'utc' */
  MAY_SAY_ANY_WORD = 64 /* it is put together, or is a blob, and so could be any of those */
};

/* A test from the outer query's WHERE, which SQLite has handed to a virtual table. It is a hint:
 * SQLite tests the rows again, so it is applied only where that cannot lose one. */
struct constraint {
  int column;               /* of the virtual table, whose rowid comes after the last */
  enum operation operation; /* OP_EQUAL to OP_IS_NOT */
  enum { AGAINST_VALUE, AGAINST_NULL, AGAINST_LIST /* an IN, with OP_EQUAL */ } against;
  enum affinity affinity;
  enum collation collation;
  /* What is known of the other side: that it has no affinity of its own; and, further, that it is a
   * literal or parameter in the user's own words, so that the collation is certain. */
  bool literal, plain;
  int value_count;
  const struct datum *values;  /* with the column's affinity, wherever that is sure to apply */
  const struct datum *numbers; /* the same with numeric affinity */
};

struct expr {
  enum expr_kind kind;
  int id;        /* below plan->expr_count */
  bool constant; /* it reads no column */
  /* These hold if they do of any part. */
  bool varies;      /* between runs: it reads a parameter, a subquery, the clock or the time zone */
  bool may_fail;    /* on some ordinary value, as json_extract does */
  bool costly;      /* it calls a function, or makes text, for each row */
  bool on_host;     /* it calls, for each row, a function that the kernels lack */
  bool replaced;    /* it calls a function of the application's */
  bool reads_dates; /* and so could meet 'now' in the data */
  bool has_variants;
  unsigned may;
  int depth, size; /* as a tree, and through the arguments of aggregates and window functions */
  int node, position;
  struct value value;
  const char *text;
  enum scalar_function function; /* of a call that the kernels can make */
  enum operation operation; /* also of a call of min or max, which applies it to each argument */
  enum conversion conversion;
  enum affinity affinity;
  enum collation collation; /* of a comparison, IN, nullif, min or max; never COLLATION_OTHER */
  const struct constraint *constraint;
  int operand_count;
  const struct expr *const *operands;
  const struct expr *next; /* in the planner's table of expressions */
};

static inline bool operation_is_comparison(enum operation operation) {
  return operation >= OP_EQUAL && operation <= OP_IS_NOT;
}

static inline bool operation_is_range(enum operation operation) {
  return operation >= OP_LESS && operation <= OP_GREATER_EQUAL;
}

/* The comparison that holds when its operands change places. */
static inline enum operation operation_mirrored(enum operation operation) {
  if (!operation_is_range(operation))
    return operation;
  return (enum operation)(operation < OP_GREATER ? operation + 2 : operation - 2);
}

/* Whether it compares its operands, and so has a collation. */
static inline bool operation_collates(enum operation operation) {
  return operation_is_comparison(operation) || (operation >= OP_NULLIF && operation <= OP_GREATEST);
}

static inline bool constraint_is_equality(const struct constraint *constraint) {
  return constraint->against != AGAINST_LIST &&
         (constraint->operation == OP_EQUAL || constraint->operation == OP_IS);
}

static inline bool expr_is_operation(const struct expr *expr, enum operation operation) {
  return expr->kind == EXPR_OPERATION && expr->operation == operation;
}

static inline bool expr_is_host_call(const struct expr *expr) {
  return expr->kind == EXPR_CALL && expr->function == CALL_NONE && !expr->operation;
}

/* Whether its value comes from outside the expression. */
static inline bool expr_is_input(const struct expr *expr) {
  return expr->kind == EXPR_COLUMN || expr->kind == EXPR_PARAMETER || expr->kind == EXPR_SUBQUERY ||
         expr->kind == EXPR_CLOCK;
}

/* Gives an expression the flags that hold of its operands. Whoever makes one must call it. */
void expr_inherit(struct expr *expr);

typedef void expr_visitor(void *context, const struct expr *expr);

/* Visits the columns and the largest constant parts. The expression may be NULL. */
void expr_visit_leaves(const struct expr *expr, expr_visitor *visit, void *context);

/* Visits the parts for which expr_is_input holds. */
void expr_visit_inputs(const struct expr *expr, expr_visitor *visit, void *context);

#endif
