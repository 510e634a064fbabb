/* The wrappers that only tell gpusort what the application has done to a connection. */
#include "launcher/session.h"

int wrap_db_release_memory(struct library *library, sqlite3 *db) {
  session_notice(session_find(db), NOTICE_RELEASE_MEMORY, "");
  return library->db_release_memory(db);
}

static int notice_success(int code, sqlite3 *db, enum notice notice, const char *text) {
  if (code == SQLITE_OK)
    session_notice(session_find(db), notice, text);
  return code;
}

int wrap_deserialize(struct library *library, sqlite3 *db, const char *name, unsigned char *image,
                     sqlite3_int64 bytes, sqlite3_int64 room, unsigned flags) {
  int code = INSIDE_SQLITE(library->deserialize(db, name, image, bytes, room, flags));
  return notice_success(code, db, NOTICE_DESERIALIZE, "");
}

int wrap_create_collation(struct library *library, sqlite3 *db, const char *name, int encoding,
                          void *context, collation_callback *compare) {
  return notice_success(library->create_collation(db, name, encoding, context, compare), db,
                        NOTICE_COLLATION, name);
}

int wrap_create_collation_v2(struct library *library, sqlite3 *db, const char *name, int encoding,
                             void *context, collation_callback *compare, destructor *destroy) {
  return notice_success(library->create_collation_v2(db, name, encoding, context, compare, destroy),
                        db, NOTICE_COLLATION, name);
}

/* Only the names of SQLite's own collations matter, and those are short and in ASCII. */
int wrap_create_collation16(struct library *library, sqlite3 *db, const void *name, int encoding,
                            void *context, collation_callback *compare) {
  int code = library->create_collation16(db, name, encoding, context, compare);
  const uint16_t *wide = name;
  char start[8] = "";
  for (size_t i = 0; code == SQLITE_OK && i + 1 < sizeof start && wide[i]; i++)
    start[i] = (char)(wide[i] < 0x80 ? wide[i] : '?');
  return notice_success(code, db, NOTICE_COLLATION, start);
}
