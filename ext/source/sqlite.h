/* The host's SQLite, reached through the table of routines that it hands to an extension.
 *
 * A routine is NULL if the host was built without it, and past the table's end if the host is
 * older. tests/sql/test_routines.c lists those. One may be called only if the entry point insists
 * on it, or after a check such as sqlite_has_utf16. */
#ifndef GPUSORT_SOURCE_SQLITE_H
#define GPUSORT_SOURCE_SQLITE_H

#include <sqlite3ext.h>

#if SQLITE_VERSION_NUMBER < 3038000
#error "gpusort needs the headers of SQLite 3.38 or later. Give their folder in CPPFLAGS=-I..."
#endif

#include "ext/column/datum.h"
#include "ext/protocol/own_sql.h"
#include "kernels/common/status.h"

SQLITE_EXTENSION_INIT3

/* SQLITE_DBCONFIG_FP_DIGITS, which older headers lack and older libraries ignore. */
enum { CONFIG_REAL_DIGITS = 1023 };

/* False under SQLITE_OMIT_UTF16. Every database is then UTF-8, and no other encoding may be passed
 * to the functions below. */
bool sqlite_has_utf16(void);

/* The connection's mutex, if it has one. */
void sqlite_lock(sqlite3 *db);
void sqlite_unlock(sqlite3 *db);

/* Records the connection's error, after a call returned `code`, and returns false. */
bool sqlite_fail(struct status *status, sqlite3 *db, int code);

/* Whether that has recorded an interrupt on this thread since this was last asked, even in a status
 * that was then dropped. A progress handler may ask for a stop only once. */
bool sqlite_take_stop(const sqlite3 *db);

/* Makes the connection forget an error that has been dealt with. */
void sqlite_clear_error(sqlite3 *db);

/* Prepares SQL formatted by sqlite3_mprintf's rules, to which virtual tables are invisible. NULL on
 * failure. */
sqlite3_stmt *sqlite_prepare(sqlite3 *db, struct status *status, const char *format, ...);

/* The same for the application's SQL, which may read virtual tables. */
sqlite3_stmt *sqlite_prepare_any(sqlite3 *db, struct status *status, const char *format, ...);

/* As sqlite_prepare, for SQL that was put together piece by piece. Frees the text. */
sqlite3_stmt *sqlite_prepare_text(sqlite3 *db, struct status *status, sqlite3_str *text);

/* Whether there is another row. If not, *ok becomes false unless the statement simply ended. */
bool sqlite_next(sqlite3_stmt *statement, bool *ok, struct status *status);

/* A column of the current row as UTF-8, with "" for NULL. NULL if out of memory. */
const char *sqlite_text(sqlite3_stmt *statement, int column, struct status *status);

/* Whether a result that was written "table"."column" is still that column. One that an authorizer
 * has replaced by NULL is named by its whole text, quotes and all, so a shorter name is proof. With
 * PRAGMA short_column_names off every name is long, and this is always false. */
bool sqlite_result_is_column(sqlite3_stmt *statement, int index, const char *table,
                             const char *column);

/* The one word or number that `PRAGMA database.name` reports; "" if an authorizer withholds it. */
enum { PRAGMA_WORD_BYTES = 24 };
bool sqlite_pragma(sqlite3 *db, const char *database, const char *name,
                   char word[PRAGMA_WORD_BYTES], struct status *status);

/* Whether the failure is an authorizer's refusal. If so, it is forgotten. */
bool sqlite_was_refused(sqlite3 *db, struct status *status);

/* The same, or any other objection to the SQL itself. */
bool sqlite_was_declined(sqlite3 *db, struct status *status);

/* Reading its schema would open it, and it would then show in PRAGMA database_list. */
bool sqlite_has_temp(sqlite3 *db);

/* Steps through the connection's databases, as sqlite_next does through rows. Start with zeroes,
 * and finalize the statement afterwards. If an authorizer hides them all, `name` stays NULL. */
enum { TEMP_DATABASE = 1 };
struct database_list {
  sqlite3_stmt *statement;
  const char *name; /* valid until the next step */
  int number;
};
bool sqlite_next_database(sqlite3 *db, struct database_list *list, bool *ok, struct status *status);

/* The VFS of an open database, or NULL. */
sqlite3_vfs *sqlite_vfs(sqlite3 *db, const char *database);

/* A number that is another once sqlite3_deserialize has replaced the database, and 0 unless it is
 * an image. The count is the connection's. */
uint64_t sqlite_identify_image(sqlite3 *db, const char *database, uint64_t *images_seen);

/* The clock that the connection's date functions read: the Julian day in milliseconds. */
int64_t sqlite_now(sqlite3 *db);

/* Whether another connection shares a page cache with this one. */
bool sqlite_shares_cache(sqlite3 *db);

/* The end of the quoted string, quoted name or comment at `sql`, or else the next byte. */
const char *sqlite_skip(const char *sql);

/* The datum borrows its string from the value. False if out of memory. */
bool sqlite_read_value(sqlite3_value *value, enum encoding encoding, struct datum *datum);

/* The same for a value of any type, converted to text. */
bool sqlite_read_text(sqlite3_value *value, enum encoding encoding, struct string *string);

/* Binds a datum, which is not TAG_ERROR. Its string must last until the statement is reset. */
bool sqlite_bind(sqlite3_stmt *statement, int parameter, const struct datum *datum,
                 enum encoding encoding, struct status *status);

/* Returns a datum, which is not TAG_ERROR, to SQL. Its string is copied. */
void sqlite_result(sqlite3_context *context, const struct datum *datum, enum encoding encoding);

#endif
