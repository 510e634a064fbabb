/* Text that counts as the integer 0 beside an integer, but as -0.0 beside a REAL: '-0', and in some
 * versions of SQLite any other minus sign that no number follows.
 *
 * An operand is converted by itself, to the integer. So a conversion that may have met such text
 * says so, and arithmetic on it and a REAL is then done on the text, by a scalar program. */
#ifndef GPUSORT_EXPRESSION_NEGATIVE_ZERO_H
#define GPUSORT_EXPRESSION_NEGATIVE_ZERO_H

#include "ext/execute/relation/array.h"

bool string_may_be_negative_zero(struct string string, enum encoding encoding);

/* Whether the conversion of `original` to `operands` may have lost the sign of a zero. */
bool conversion_may_lose_sign(const struct execution *execution, const struct array *original,
                              const struct array *operands);

#endif
