/* Ranks a dictionary: sorts it, so that codes order as their strings do. That is mostly done on the
 * host, to a whole column, and is cached if the column is.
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

/* To rank a few rows of a large dictionary, it may give the array a dictionary of its own. */
bool rank_array(struct execution *execution, struct array *array, enum collation collation);

/* All of a column that has strings, ranked. The execution holds it. NULL on failure. */
struct cached_column *rank_cached(struct execution *execution, struct cached_column *original,
                                  int table, enum collation collation);

#endif
