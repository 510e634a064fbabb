/* The outer WHERE: which of its tests are safe to apply, and applying them.
 *
 * SQLite does not say what affinity the other side of a test has, nor always the collation. A test
 * is safe when what the column and the value hold makes every possibility agree. */
#ifndef GPUSORT_EXPRESSION_CONSTRAINT_H
#define GPUSORT_EXPRESSION_CONSTRAINT_H

#include "ext/execute/expression/compile.h"

enum verdict {
  VERDICT_UNSAFE,
  VERDICT_EXACT,
  VERDICT_AS_NUMBERS /* an equality that, with numeric affinity on both sides, keeps every match */
};

/* For a column that may hold these tags, and the strings of this dictionary. A lookup's constraint
 * has had more done for it: an IN's collation is sure to keep every match, and a REAL sought in a
 * TEXT column comes with its text, if that is another number. */
enum verdict constraint_judge_probe(const struct constraint *constraint, unsigned tags,
                                    struct dictionary *dictionary, enum encoding encoding);

/* If the condition is a constraint on something that ascends with the rows, narrows rows *first to
 * *end - 1 by binary search, and returns true. Nothing is then left to test. */
bool constraint_narrow(const struct execution *execution, const struct relation *relation,
                       const struct expr *condition, uint32_t *first, uint32_t *end);

/* Compiles an EXPR_CONSTRAINT, unless *verdict is VERDICT_UNSAFE. */
bool constraint_compile(struct execution *execution, const struct relation *relation,
                        const struct expr *condition, struct subprogram *out,
                        enum verdict *verdict);

#endif
