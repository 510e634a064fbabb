#include "ext/source/sqlite.h"

#include <stdarg.h>
#include <stdio.h>

SQLITE_EXTENSION_INIT1

bool sqlite_has_utf16(void) {
  return sqlite3_api->value_text16le && sqlite3_api->value_text16be;
}

void sqlite_lock(sqlite3 *db) {
  if (sqlite3_api->mutex_enter)
    sqlite3_mutex_enter(sqlite3_db_mutex(db));
}

void sqlite_unlock(sqlite3 *db) {
  if (sqlite3_api->mutex_leave)
    sqlite3_mutex_leave(sqlite3_db_mutex(db));
}

static _Thread_local const sqlite3 *last_stopped;

bool sqlite_take_stop(const sqlite3 *db) {
  bool stopped = last_stopped == db;
  last_stopped = NULL;
  return stopped;
}

bool sqlite_fail(struct status *status, sqlite3 *db, int code) {
  int primary = code & 0xff;
  if (primary == SQLITE_INTERRUPT)
    last_stopped = db;
  if (primary == SQLITE_NOMEM)
    return status_no_memory(status);
  bool recorded = (sqlite3_errcode(db) & 0xff) == primary;
  status->host_code = code;
  enum status_code kind = primary == SQLITE_INTERRUPT ? STATUS_INTERRUPTED
                          : primary == SQLITE_CORRUPT ? STATUS_CORRUPT
                                                      : STATUS_HOST;
  status_fail(status, kind, "%s", recorded ? sqlite3_errmsg(db) : sqlite3_errstr(code));
  return false;
}

void sqlite_clear_error(sqlite3 *db) {
  sqlite3_exec(db, "", NULL, NULL, NULL);
}

static sqlite3_stmt *prepare(sqlite3 *db, struct status *status, sqlite3_str *text,
                             unsigned flags) {
  sqlite3_stmt *statement = NULL;
  int code = sqlite3_str_errcode(text);
  char *sql = sqlite3_mprintf(OWN_SQL "%z", sqlite3_str_finish(text));
  if (code == SQLITE_OK)
    code = sql ? sqlite3_prepare_v3(db, sql, -1, flags, &statement, NULL) : SQLITE_NOMEM;
  sqlite3_free(sql);
  if (code != SQLITE_OK)
    sqlite_fail(status, db, code);
  return statement;
}

sqlite3_stmt *sqlite_prepare_text(sqlite3 *db, struct status *status, sqlite3_str *text) {
  return prepare(db, status, text, SQLITE_PREPARE_NO_VTAB);
}

sqlite3_stmt *sqlite_prepare_any(sqlite3 *db, struct status *status, const char *format, ...) {
  sqlite3_str *text = sqlite3_str_new(NULL);
  va_list arguments;
  va_start(arguments, format);
  sqlite3_str_vappendf(text, format, arguments);
  va_end(arguments);
  return prepare(db, status, text, 0);
}

sqlite3_stmt *sqlite_prepare(sqlite3 *db, struct status *status, const char *format, ...) {
  sqlite3_str *text = sqlite3_str_new(NULL);
  va_list arguments;
  va_start(arguments, format);
  sqlite3_str_vappendf(text, format, arguments);
  va_end(arguments);
  return sqlite_prepare_text(db, status, text);
}

bool sqlite_next(sqlite3_stmt *statement, bool *ok, struct status *status) {
  int code = sqlite3_step(statement);
  if (code != SQLITE_ROW && code != SQLITE_DONE)
    *ok = sqlite_fail(status, sqlite3_db_handle(statement), code);
  return code == SQLITE_ROW;
}

const char *sqlite_text(sqlite3_stmt *statement, int column, struct status *status) {
  if (sqlite3_column_type(statement, column) == SQLITE_NULL)
    return "";
  const char *text = (const char *)sqlite3_column_text(statement, column);
  if (!text)
    status_no_memory(status);
  return text;
}

bool sqlite_result_is_column(sqlite3_stmt *statement, int index, const char *table,
                             const char *column) {
  const char *name = sqlite3_column_name(statement, index);
  return name && strlen(name) < strlen(table) + strlen(column) + strlen("\"\".\"\"");
}

static bool forget_failure(sqlite3 *db, struct status *status, int primary_code) {
  if (status->code != STATUS_HOST || (status->host_code & 0xff) != primary_code)
    return false;
  status->code = STATUS_OK;
  sqlite_clear_error(db);
  return true;
}

bool sqlite_was_refused(sqlite3 *db, struct status *status) {
  return forget_failure(db, status, SQLITE_AUTH);
}

bool sqlite_was_declined(sqlite3 *db, struct status *status) {
  return sqlite_was_refused(db, status) || forget_failure(db, status, SQLITE_ERROR);
}

bool sqlite_pragma(sqlite3 *db, const char *database, const char *name,
                   char word[PRAGMA_WORD_BYTES], struct status *status) {
  word[0] = '\0';
  sqlite3_stmt *statement = sqlite_prepare(db, status, "PRAGMA \"%w\".%s", database, name);
  if (!statement)
    return sqlite_was_refused(db, status);
  bool ok = true;
  if (sqlite_next(statement, &ok, status)) {
    const char *text = sqlite_text(statement, 0, status);
    ok = text && snprintf(word, PRAGMA_WORD_BYTES, "%s", text) >= 0;
  }
  sqlite3_finalize(statement);
  return ok;
}

bool sqlite_has_temp(sqlite3 *db) {
  return sqlite3_db_filename(db, "temp");
}

bool sqlite_next_database(sqlite3 *db, struct database_list *list, bool *ok,
                          struct status *status) {
  if (*ok && !list->statement)
    *ok = (list->statement = sqlite_prepare(db, status, "PRAGMA database_list"));
  if (!*ok || !sqlite_next(list->statement, ok, status))
    return false;
  list->number = sqlite3_column_int(list->statement, 0);
  return *ok = (list->name = sqlite_text(list->statement, 1, status));
}

sqlite3_vfs *sqlite_vfs(sqlite3 *db, const char *database) {
  sqlite3_vfs *vfs = NULL;
  sqlite3_file_control(db, database, SQLITE_FCNTL_VFS_POINTER, (void *)&vfs);
  return vfs;
}

/* sqlite3_deserialize can replace one image by another that has the same counters, at the same
 * address. So an image is marked in the low bits of its size limit, which a new one does not
 * inherit. They are too low to change the number of pages that fit, and no SQL shows them. */
uint64_t sqlite_identify_image(sqlite3 *db, const char *database, uint64_t *images_seen) {
  enum { SMALLEST_PAGE = 512, MARK = 341 };
  sqlite3_vfs *vfs = sqlite_vfs(db, database);
  sqlite3_int64 limit = -1;
  if (!vfs || strcmp(vfs->zName, "memdb") != 0)
    return 0;
  sqlite3_file_control(db, database, SQLITE_FCNTL_SIZE_LIMIT, &limit);
  if (limit % SMALLEST_PAGE == MARK)
    return *images_seen + 1;
  limit += MARK - limit % SMALLEST_PAGE;
  sqlite3_file_control(db, database, SQLITE_FCNTL_SIZE_LIMIT, &limit);
  return ++*images_seen + 1;
}

int64_t sqlite_now(sqlite3 *db) {
  sqlite3_vfs *vfs = sqlite_vfs(db, "main");
  sqlite3_int64 ms = 0;
  double days = 0;
  if (vfs->iVersion >= 2 && vfs->xCurrentTimeInt64)
    vfs->xCurrentTimeInt64(vfs, &ms);
  else
    vfs->xCurrentTime(vfs, &days);
  return ms + (int64_t)(days * 86400000);
}

/* The second figure divides each cache's size among its users. */
bool sqlite_shares_cache(sqlite3 *db) {
  int whole = 0, share = 0, unused;
  sqlite3_db_status(db, SQLITE_DBSTATUS_CACHE_USED, &whole, &unused, 0);
  sqlite3_db_status(db, SQLITE_DBSTATUS_CACHE_USED_SHARED, &share, &unused, 0);
  return whole != share;
}

const char *sqlite_skip(const char *sql) {
  static const char *const brackets[][2] = {{"'", "'"}, {"\"", "\""}, {"`", "`"},
                                            {"[", "]"}, {"--", "\n"}, {"/*", "*/"}};
  for (size_t i = 0; i < LENGTH_OF(brackets); i++) {
    size_t opening = strlen(brackets[i][0]);
    if (strncmp(sql, brackets[i][0], opening) == 0) {
      const char *closing = strstr(sql + opening, brackets[i][1]);
      return closing ? closing + strlen(brackets[i][1]) : sql + strlen(sql);
    }
  }
  return sql + 1;
}

static bool read_string(sqlite3_value *value, bool blob, enum encoding encoding,
                        struct string *string) {
  /* Asking for the length may convert the text, so it comes first. */
  bool wide = !blob && encoding != ENCODING_UTF8;
  int length = wide ? sqlite3_value_bytes16(value) : sqlite3_value_bytes(value);
  const void *bytes = !wide                          ? sqlite3_value_blob(value)
                      : encoding == ENCODING_UTF16LE ? sqlite3_value_text16le(value)
                                                     : sqlite3_value_text16be(value);
  *string = (struct string){bytes ? bytes : (const void *)"", (uint32_t)length, blob};
  return bytes || (length == 0 && !wide);
}

bool sqlite_read_text(sqlite3_value *value, enum encoding encoding, struct string *string) {
  return read_string(value, false, encoding, string);
}

bool sqlite_read_value(sqlite3_value *value, enum encoding encoding, struct datum *datum) {
  int type = sqlite3_value_type(value);
  if (type == SQLITE_TEXT || type == SQLITE_BLOB) {
    datum->value = value_make(TAG_CODE, 0);
    return read_string(value, type == SQLITE_BLOB, encoding, &datum->string);
  }
  datum->value = type == SQLITE_INTEGER ? value_integer(sqlite3_value_int64(value))
                 : type == SQLITE_FLOAT ? value_real(sqlite3_value_double(value))
                                        : value_null();
  return true;
}

/* Text as SQLite takes it. */
struct text {
  const char *bytes; /* NULL if out of memory */
  size_t length;
  sqlite3_destructor_type destructor;
  unsigned char encoding;
};

/* SQLite strips a byte order mark from UTF-16 that it is given. Text that merely starts like one
 * gets a real one in front. */
static struct text text_of(struct string string, enum encoding encoding,
                           sqlite3_destructor_type destructor) {
  static const unsigned char encodings[] = {SQLITE_UTF8, SQLITE_UTF16LE, SQLITE_UTF16BE};
  struct text text = {(const char *)string.bytes, string.length, destructor, encodings[encoding]};
  if (encoding == ENCODING_UTF8 || string.length < 2 ||
      string.bytes[0] + string.bytes[1] != 0xfe + 0xff)
    return text;
  uint8_t *marked = sqlite3_malloc64(text.length + 2);
  if (marked) {
    marked[encoding == ENCODING_UTF16LE] = 0xfe;
    marked[encoding != ENCODING_UTF16LE] = 0xff;
    memcpy(marked + 2, string.bytes, string.length);
  }
  return (struct text){(const char *)marked, text.length + 2, sqlite3_free, text.encoding};
}

bool sqlite_bind(sqlite3_stmt *statement, int parameter, const struct datum *datum,
                 enum encoding encoding, struct status *status) {
  struct string string = datum->string;
  int code;
  if (datum->value.tag == TAG_INTEGER) {
    code = sqlite3_bind_int64(statement, parameter, (int64_t)datum->value.bits);
  } else if (datum->value.tag == TAG_REAL) {
    code = sqlite3_bind_double(statement, parameter, real_from_bits(datum->value.bits));
  } else if (datum->value.tag != TAG_CODE) {
    code = sqlite3_bind_null(statement, parameter);
  } else if (string.blob) {
    code = sqlite3_bind_blob64(statement, parameter, string.bytes, string.length, SQLITE_STATIC);
  } else {
    struct text text = text_of(string, encoding, SQLITE_STATIC);
    code = text.bytes ? sqlite3_bind_text64(statement, parameter, text.bytes, text.length,
                                            text.destructor, text.encoding)
                      : SQLITE_NOMEM;
  }
  return code == SQLITE_OK || sqlite_fail(status, sqlite3_db_handle(statement), code);
}

void sqlite_result(sqlite3_context *context, const struct datum *datum, enum encoding encoding) {
  if (datum->value.tag == TAG_INTEGER) {
    sqlite3_result_int64(context, (int64_t)datum->value.bits);
  } else if (datum->value.tag == TAG_REAL) {
    sqlite3_result_double(context, real_from_bits(datum->value.bits));
  } else if (datum->value.tag != TAG_CODE) {
    sqlite3_result_null(context);
  } else if (datum->string.blob) {
    sqlite3_result_blob64(context, datum->string.bytes, datum->string.length, SQLITE_TRANSIENT);
  } else {
    struct text text = text_of(datum->string, encoding, SQLITE_TRANSIENT);
    if (text.bytes)
      sqlite3_result_text64(context, text.bytes, text.length, text.destructor, text.encoding);
    else
      sqlite3_result_error_nomem(context);
  }
}
