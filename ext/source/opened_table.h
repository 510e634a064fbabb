/* What a cursor of a statement's program reads: a table, an index or a virtual table. The program
 * names it only by its root page or its address. */
#ifndef GPUSORT_SOURCE_OPENED_TABLE_H
#define GPUSORT_SOURCE_OPENED_TABLE_H

#include "ext/plan/arena.h"
#include "ext/source/bytecode.h"

struct text_fields {
  bool known; /* not so for sqlite_master, or if an authorizer withholds the schema */
  int count;
  bool *is_text; /* by a field's position in the rows */
};

/* Which fields have TEXT affinity, for an instruction that opens a cursor. A virtual table that
 * no schema lists, such as json_each, has none. */
bool opened_table_text_fields(sqlite3 *db, const struct bytecode *open, struct arena *arena,
                              struct text_fields *fields);

#endif
