#include "ext/source/bytecode.h"

#include "ext/column/hash.h"

struct bytecode bytecode_open(sqlite3 *db, const char *sql, struct status *status) {
  return (struct bytecode){sqlite_prepare_any(db, status, "EXPLAIN %s", sql), .status = status};
}

bool bytecode_next(struct bytecode *code) {
  enum { ADDRESS, OPCODE, P1, P2, P3, P4, P5 };
  bool ok = code->lines && !code->failed;
  bool read = ok && sqlite_next(code->lines, &ok, code->status) &&
              (ok = (code->opcode = sqlite_text(code->lines, OPCODE, code->status)) &&
                    (code->p4 = sqlite_text(code->lines, P4, code->status)));
  code->failed = !ok;
  if (read) {
    code->address = sqlite3_column_int(code->lines, ADDRESS);
    code->program += code->address == 0;
    code->p1 = sqlite3_column_int(code->lines, P1);
    code->p2 = sqlite3_column_int(code->lines, P2);
    code->p3 = sqlite3_column_int(code->lines, P3);
    code->p5 = sqlite3_column_int(code->lines, P5);
  } else {
    sqlite3_reset(code->lines);
    code->program = 0;
  }
  return read;
}

bool bytecode_is(const struct bytecode *code, const char *opcode) {
  return strcmp(code->opcode, opcode) == 0;
}

bool bytecode_is_among(const struct bytecode *code, const char *const *opcodes) {
  while (*opcodes && !bytecode_is(code, *opcodes))
    opcodes++;
  return *opcodes;
}

bool bytecode_opens_vtab(const struct bytecode *code, const sqlite3_vtab *vtab) {
  char name[32];
  return bytecode_is(code, "VOpen") &&
         strcmp(code->p4, sqlite3_snprintf(sizeof name, name, "vtab:%p", (const void *)vtab)) == 0;
}

bool bytecode_close(struct bytecode *code) {
  sqlite3_finalize(code->lines);
  return code->lines && !code->failed;
}

bool bytecode_hash(sqlite3 *db, struct bytecode code, struct program_hash *hash) {
  *hash = (struct program_hash){0};
  while (bytecode_next(&code)) {
    hash->opcodes = hash_mix(hash->opcodes + hash_string(string_of_text(code.opcode)));
    if (bytecode_is(&code, "Transaction"))
      hash->schemas += hash_mix(hash_mix(hash_string(string_of_text(code.p4)) + (uint64_t)code.p1) +
                                (uint64_t)code.p3);
  }
  return bytecode_close(&code) || sqlite_was_declined(db, code.status);
}

bool bytecode_find(struct bytecode code, const char *const *opcodes, bool *found) {
  for (*found = false; !*found && bytecode_next(&code);)
    *found = bytecode_is_among(&code, opcodes);
  return bytecode_close(&code);
}
