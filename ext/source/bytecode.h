/* Reads the program that SQLite makes of a statement, an instruction at a time. The programs of its
 * triggers follow its own, each from address 0. */
#ifndef GPUSORT_SOURCE_BYTECODE_H
#define GPUSORT_SOURCE_BYTECODE_H

#include "ext/source/sqlite.h"

struct bytecode {
  sqlite3_stmt *lines; /* an EXPLAIN, or NULL if that could not be prepared */
  struct status *status;
  bool failed;
  int program; /* 1 for the statement's own, and then each trigger's; 0 before the first */
  int address, p1, p2, p3, p5;
  const char *opcode, *p4; /* until the next is read */
};

struct bytecode bytecode_open(sqlite3 *db, const char *sql, struct status *status);

/* False on failure, or at the end, after which it starts again. */
bool bytecode_next(struct bytecode *code);

bool bytecode_is(const struct bytecode *code, const char *opcode);

/* Whether the opcode is in a list that ends with NULL. */
bool bytecode_is_among(const struct bytecode *code, const char *const *opcodes);

bool bytecode_opens_vtab(const struct bytecode *code, const sqlite3_vtab *vtab);

/* False if anything has failed. */
bool bytecode_close(struct bytecode *code);

/* Hashes of a program's opcodes, and of the versions of the schemas that it was made for. */
struct program_hash {
  uint64_t opcodes, schemas;
};

/* Closes it. Both stay 0 if SQLite declines to prepare the statement. */
bool bytecode_hash(sqlite3 *db, struct bytecode code, struct program_hash *hash);

/* Finds whether the program has any of the opcodes, which end with NULL, and closes it. */
bool bytecode_find(struct bytecode code, const char *const *opcodes, bool *found);

#endif
