#include "ext/route/values.h"

#include "ext/column/hash.h"

static uint64_t hash_value(sqlite3_value *value, int type) {
  if (type == SQLITE_INTEGER)
    return (uint64_t)sqlite3_value_int64(value);
  if (type == SQLITE_FLOAT)
    return value_real(sqlite3_value_double(value)).bits;
  uint32_t length = (uint32_t)sqlite3_value_bytes(value);
  const uint8_t *bytes = sqlite3_value_blob(value);
  return bytes ? hash_string((struct string){bytes, length, false}) : 0;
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
