#include "ext/door/rulings.h"

#include <stdlib.h>

#include "ext/source/bytecode.h"
#include "ext/source/view.h"

bool rulings_check_enclosing(sqlite3 *db, const char *select, const struct values *enclosing,
                             struct status *status) {
  for (int i = 0; i < enclosing->count; i++) {
    const char *name = (const char *)sqlite3_value_text(enclosing->items[i]);
    if (!view_check_inside(db, name ? name : "", select, status))
      return false;
  }
  return true;
}

/* A SELECT that is refused, or that has rules of its own there, is recorded with no program. */
char *rulings_record(const struct connection *connection, const char *select,
                     const struct values *enclosing, struct status *status) {
  sqlite3 *db = connection->db;
  struct program_hash hash = {0};
  if (rulings_check_enclosing(db, select, enclosing, status)
          ? !bytecode_hash(db, bytecode_open(db, select, status), &hash)
          : status->code != STATUS_ERROR)
    return NULL;
  char *record = sqlite3_mprintf("%llx %llx", (unsigned long long)hash.opcodes,
                                 (unsigned long long)hash.schemas);
  if (!record)
    status_no_memory(status);
  return record;
}

/* A watcher has seen all that was ignored. After a change of schema, SQLite would ask again too. */
bool rulings_check(const struct connection *connection, const char *select, const char *record,
                   struct status *status) {
  sqlite3 *db = connection->db;
  char *rest;
  struct program_hash now, then = {.opcodes = strtoull(record, &rest, 16)};
  then.schemas = strtoull(rest, NULL, 16);
  if (then.opcodes && connection->watcher && !ignored_has_any(&connection->ignored))
    return true;
  return bytecode_hash(db, bytecode_open(db, select, status), &now) &&
         (now.opcodes == then.opcodes || (then.opcodes && now.schemas != then.schemas) ||
          status_fail(status, STATUS_ERROR,
                      "the authorizer rules otherwise than when this statement was prepared; call "
                      "gpu_route again"));
}
