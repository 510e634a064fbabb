/* What a cursor of a statement's program reads: a table, an index or a virtual table. The program
 * names it only by its root page or its address. */
#ifndef GPUSORT_SOURCE_OPENED_TABLE_H
#define GPUSORT_SOURCE_OPENED_TABLE_H

#include "ext/plan/arena.h"
#include "ext/source/bytecode.h"

struct text_fields {
  int count;
  bool *is_text; /* by a field's position in the rows */
};

/* Which fields have TEXT affinity, for an instruction that opens a cursor. There are none if no
 * schema lists the table, as none does json_each. */
bool opened_table_text_fields(sqlite3 *db, const struct bytecode *open, struct arena *arena,
                              struct text_fields *fields);

#endif
