/* From a column of codes to Arrow's offsets and bytes.
 *
 * A first pass looks each code up, and adds up the lengths in each range of rows. That tells every
 * range where its bytes start, so a second pass copies all of them at once. */
#ifndef GPUSORT_ARROW_ARROW_STRINGS_H
#define GPUSORT_ARROW_ARROW_STRINGS_H

#include "ext/arrow/arrow_column.h"

/* The column's words are codes, of which there is at least one, and NULLs. Without tags, all are
 * codes. Fails as arrow_column_convert does. */
bool arrow_strings_convert(struct arrow_column *column, struct control *control,
                           const uint8_t *tags, const struct dictionary *dictionary,
                           const char *name);

#endif
