#include "ext/source/bound_values.h"

#include "ext/column/hash.h"

static uint64_t hash_value(sqlite3_value *value, int type) {
  if (type == SQLITE_INTEGER)
    return (uint64_t)sqlite3_value_int64(value);
  if (type == SQLITE_FLOAT)
    return value_real(sqlite3_value_double(value)).bits;
  /* Reading a text may convert it, or mark it as a blob too, so a copy is read. */
  sqlite3_value *copy = type == SQLITE_TEXT ? sqlite3_value_dup(value) : NULL;
  sqlite3_value *read = type == SQLITE_TEXT ? copy : value;
  uint32_t length = read ? (uint32_t)sqlite3_value_bytes(read) : 0;
  const uint8_t *bytes = read ? sqlite3_value_blob(read) : NULL;
  uint64_t hash = bytes ? hash_string((struct string){bytes, length, false}) : 0;
  sqlite3_value_free(copy);
  return hash;
}

struct values values_of(int count, sqlite3_value **items) {
  uint64_t hash = 1;
  for (int i = 0; i < count; i++) {
    int type = sqlite3_value_type(items[i]);
    hash = hash_mix(hash + hash_value(items[i], type)) + (uint64_t)type;
  }
  return (struct values){count, items, hash | 1};
}

bool values_are_copies(const struct values *values) {
  for (int i = 0; i < values->count; i++)
    if (sqlite3_value_type(values->items[i]) == SQLITE_NULL)
      return false;
  return true;
}

bool values_bind(const struct values *values, sqlite3_stmt *statement, struct status *status) {
  int code = SQLITE_OK;
  for (int i = 0; code == SQLITE_OK && i < sqlite3_bind_parameter_count(statement); i++)
    code = i < values->count ? sqlite3_bind_value(statement, i + 1, values->items[i])
                             : sqlite3_bind_null(statement, i + 1);
  return code == SQLITE_OK || sqlite_fail(status, sqlite3_db_handle(statement), code);
}
