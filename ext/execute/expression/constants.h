/* The values of a plan's constant expressions, which only the host's SQLite can read. */
#ifndef GPUSORT_EXPRESSION_CONSTANTS_H
#define GPUSORT_EXPRESSION_CONSTANTS_H

#include "ext/execute/relation/execution.h"

/* A column of those that never vary, by their id. Their strings share one ranked dictionary, so
 * that the kernels can choose between them. Only the plan, control, host and context of the query
 * are used. NULL on failure. */
struct column *constants_fold(const struct query *query);

struct constant {
  struct value value;
  struct dictionary *dictionary; /* behind a code */
};

struct constant constant_of(const struct execution *execution, const struct expr *expr);
struct datum constant_datum(const struct execution *execution, const struct expr *expr);

/* A column of these values, with its strings ranked as a constant's are. NULL on failure. */
struct column *constants_column(struct control *control, const struct datum *values, uint32_t count,
                                enum encoding encoding);

#endif
