/* When, and where, a dictionary is ranked.
 *
 * Ranking a string costs several times what reading it does, but is done once and cached. So the
 * first query that needs only to compare a large dictionary's strings with a constant, or to order
 * a few of them, does without. The ranks are earned once earlier queries have read as many strings
 * as the dictionary has. */
#ifndef GPUSORT_EXPRESSION_RANKING_H
#define GPUSORT_EXPRESSION_RANKING_H

#include "ext/execute/relation/array.h"

/* Counts `rows` towards the ranks of the array's dictionary, and says whether they can wait. */
bool ranks_can_wait(const struct execution *execution, const struct array *array, uint32_t rows,
                    enum collation collation);

/* Ranks that will not be cached are needed in every run. A GPU finds those of many short strings
 * sooner than the host does. */
bool ranks_belong_on_device(const struct execution *execution, const struct array *array,
                            enum collation collation);
bool rank_on_device(struct execution *execution, struct array *array);

#endif
