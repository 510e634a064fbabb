/* Takes the literals out of SQL. What one user of a program has searched for must not show to the
 * next, and statements that differ only in their literals count as one. */
#ifndef GPUSORT_PARSE_REDACT_H
#define GPUSORT_PARSE_REDACT_H

#include "kernels/common/portable.h"

/* Each returns a copy for the caller to free, or NULL if out of memory. SQLite takes a word in
 * double quotes for a string if it names nothing, and `quoted_strings` says that it may have. */

/* With ? for each literal, and no comments. */
char *redact_sql(const char *sql, bool quoted_strings);

/* A message about some SQL, with ? for what it quotes, unless that is surely a name. */
char *redact_message(const char *message, bool quoted_strings);

#endif
