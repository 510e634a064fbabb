#include "ext/source/bytecode.h"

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
    code->p1 = sqlite3_column_int(code->lines, P1);
    code->p2 = sqlite3_column_int(code->lines, P2);
    code->p3 = sqlite3_column_int(code->lines, P3);
    code->p5 = sqlite3_column_int(code->lines, P5);
  } else {
    sqlite3_reset(code->lines);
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

int bytecode_output(const struct bytecode *code) {
  static const char *const to_p2[] = {"BitNot", "Blob",    "Copy",     "Count",      "IdxRowid",
                                      "Int64",  "Integer", "IsTrue",   "Move",       "Not",
                                      "Null",   "Param",   "Real",     "Rowid",      "SCopy",
                                      "String", "String8", "Variable", "ZeroOrNull", NULL};
  static const char *const to_p3[] = {
      "Add",       "AggValue",   "And",        "BitAnd",   "BitOr", "Column",   "Concat",
      "Divide",    "Function",   "MakeRecord", "Multiply", "Or",    "PureFunc", "Remainder",
      "ShiftLeft", "ShiftRight", "Subtract",   "VColumn",  NULL};
  return bytecode_is_among(code, to_p2) ? code->p2 : bytecode_is_among(code, to_p3) ? code->p3 : 0;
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
