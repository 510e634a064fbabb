/* An array with few possible values, as a list of those values and each row's place in it.
 *
 * Whatever is then done to the list need not be done for each row. */
#ifndef GPUSORT_EXPRESSION_FEW_VALUES_H
#define GPUSORT_EXPRESSION_FEW_VALUES_H

#include "ext/execute/relation/array.h"

/* Whether, but for NULL, it holds only strings from a dictionary that is shorter than the array, or
 * only integers from such a range. */
bool array_has_few_values(const struct array *array);

/* For such an array. With `on_host`, the list is a nameless column. Taking `rows` of it gives the
 * array again. */
bool array_list_values(struct execution *execution, const struct array *array, bool on_host,
                       struct array *value_list, const uint32_t **rows);

/* Keeps only the values that one of the `count` rows has, and renumbers the rows to match. */
bool value_list_drop_unused(struct execution *execution, struct array *value_list,
                            const uint32_t **rows, uint32_t count);

/* Makes the array rows of a nameless column: of its values if they are few, or else of a copy. */
bool array_move_to_column(struct execution *execution, struct array *array);

#endif
