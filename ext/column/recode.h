/* Moving strings from one dictionary to another. */
#ifndef GPUSORT_COLUMN_RECODE_H
#define GPUSORT_COLUMN_RECODE_H

#include "ext/column/column.h"

/* A new column with codes[c] in place of each code c, and that dictionary. NULL on failure. */
struct column *column_map_codes(struct control *control, const struct column *column,
                                const uint32_t *codes, struct dictionary *dictionary);

/* The same with the codes of a ranked dictionary. A string that it lacks gets the code after its
 * last. */
struct column *column_recode(struct control *control, const struct column *column,
                             struct dictionary *ranked);

/* A column of all the strings, whose dictionary is ranked under the collation. NULL on failure. */
struct column *dictionaries_merge(struct control *control, struct dictionary *const *dictionaries,
                                  int count, enum collation collation);

#endif
