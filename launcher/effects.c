#include "launcher/effects.h"

#include <stdatomic.h>
#include <string.h>

#include "ext/protocol/own_sql.h"
#include "launcher/session.h"

/* Programs have few different callbacks: Python has one for all its functions. */
// clang-format off
#define EIGHT(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define SIXTY_FOUR(X, n) EIGHT(X, n##0) EIGHT(X, n##1) EIGHT(X, n##2) EIGHT(X, n##3) \
                         EIGHT(X, n##4) EIGHT(X, n##5) EIGHT(X, n##6) EIGHT(X, n##7)
#define EACH_STUB(X) SIXTY_FOUR(X, 00) SIXTY_FOUR(X, 01) SIXTY_FOUR(X, 02) SIXTY_FOUR(X, 03)
// clang-format on
enum { STUB_COUNT = 256 };

static function_callback *_Atomic targets[STUB_COUNT];
static _Atomic bool has_uncounted_function, has_foreign_module;

#define STUB(octal)                                                                                \
  static void stub_##octal(sqlite3_context *context, int count, sqlite3_value **values) {          \
    this_thread.effects++;                                                                         \
    targets[octal](context, count, values);                                                        \
  }
EACH_STUB(STUB)

#define ADDRESS(octal) stub_##octal,
static function_callback *const STUBS[STUB_COUNT] = {EACH_STUB(ADDRESS)};

uint64_t effects_count(void) {
  return this_thread.effects += has_uncounted_function;
}

static function_callback *counted(function_callback *callback, int flags) {
  if (!callback || flags & SQLITE_DETERMINISTIC)
    return callback;
  for (size_t i = 0; i < STUB_COUNT; i++) {
    size_t place = ((uintptr_t)callback / 16 + i) % STUB_COUNT;
    function_callback *found = targets[place];
    if (found == callback ||
        (!found &&
         (atomic_compare_exchange_strong(&targets[place], &found, callback) || found == callback)))
      return STUBS[place];
  }
  has_uncounted_function = true;
  return callback;
}

int wrap_create_function(struct library *library, sqlite3 *db, const char *name, int count,
                         int flags, void *data, function_callback *call, function_callback *step,
                         final_callback *final) {
  return library->create_function(db, name, count, flags, data, counted(call, flags),
                                  counted(step, flags), final);
}

int wrap_create_function16(struct library *library, sqlite3 *db, const void *name, int count,
                           int flags, void *data, function_callback *call, function_callback *step,
                           final_callback *final) {
  return library->create_function16(db, name, count, flags, data, counted(call, flags),
                                    counted(step, flags), final);
}

int wrap_create_function_v2(struct library *library, sqlite3 *db, const char *name, int count,
                            int flags, void *data, function_callback *call, function_callback *step,
                            final_callback *final, destructor *destroy) {
  return library->create_function_v2(db, name, count, flags, data, counted(call, flags),
                                     counted(step, flags), final, destroy);
}

int wrap_create_window_function(struct library *library, sqlite3 *db, const char *name, int count,
                                int flags, void *data, function_callback *step,
                                final_callback *final, final_callback *value,
                                function_callback *inverse, destructor *destroy) {
  return library->create_window_function(db, name, count, flags, data, counted(step, flags), final,
                                         value, inverse, destroy);
}

/* SQLite's own modules only read, and the router knows of gpusort's. */
static void note_module(const struct library *library, const char *name,
                        const sqlite3_module *module) {
  if (module && name && strncmp(name, "gpu", 3) != 0 &&
      (uintptr_t)module - library->start >= library->bytes)
    has_foreign_module = true;
}

int wrap_create_module(struct library *library, sqlite3 *db, const char *name,
                       const sqlite3_module *module, void *data) {
  note_module(library, name, module);
  return library->create_module(db, name, module, data);
}

int wrap_create_module_v2(struct library *library, sqlite3 *db, const char *name,
                          const sqlite3_module *module, void *data, destructor *destroy) {
  note_module(library, name, module);
  return library->create_module_v2(db, name, module, data, destroy);
}

int wrap_declare_vtab(struct library *library, sqlite3 *db, const char *declaration) {
  if (has_foreign_module && declaration && strncmp(declaration, OWN_TABLE, strlen(OWN_TABLE)) != 0)
    session_notice(session_find(db), NOTICE_FOREIGN_VTAB, "");
  return library->declare_vtab(db, declaration);
}
