/* Which columns the text of any SQL statement could be reading. */
#ifndef GPUSORT_PARSE_MENTION_H
#define GPUSORT_PARSE_MENTION_H

#include "kernels/common/portable.h"

/* Whether the text has this name in it, or something that stands for every column: a star among a
 * SELECT's results, or NATURAL. It says nothing of the views and triggers that the text sets off.
 */
bool sql_mentions(const char *sql, const char *name);

#endif
