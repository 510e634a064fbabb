/* From the argument of gpusort(...), or a view's definition, to its syntax. No I/O, and no SQLite.
 */
#ifndef GPUSORT_PARSE_PARSE_H
#define GPUSORT_PARSE_PARSE_H

#include "ext/parse/syntax.h"

struct definition {
  const struct syntax_select *select;
  struct syntax_source table; /* if there is no SELECT */
  struct name_list parameters;
  struct parameter_uses uses;
};

struct definition parse_definition(struct workspace *work, const char *text);

/* Whether the text begins as a SELECT does. A name such as "with tax" does not. */
bool text_resembles_select(const char *text);

/* Reads a CREATE VIEW statement, which stands this deep in SELECTs and in an expression. */
const struct syntax_common_table *parse_view(struct workspace *work, const char *sql, int nesting,
                                             int depth);

#endif
