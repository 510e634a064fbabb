/* Which names the text of any SQL statement has in it. */
#ifndef GPUSORT_PARSE_NAME_SEARCH_H
#define GPUSORT_PARSE_NAME_SEARCH_H

#include "ext/parse/token.h"

/* Whether the token is this name, in quotes or not. */
bool token_spells(struct token token, const char *name);

/* Whether any token of the text is. */
bool sql_names(const char *sql, const char *name);

/* Whether it has this column's name, or something that stands for every column: a star among a
 * SELECT's results, or NATURAL. It says nothing of the views and triggers that the text sets off.
 */
bool sql_may_read(const char *sql, const char *name);

#endif
