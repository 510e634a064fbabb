/* Finds the copy of SQLite that a call was meant for.
 *
 * A process may have several, and one that Python has loaded is not among the global symbols. So
 * each wrapper goes by the address that it was called from. */
#ifndef GPUSORT_LAUNCHER_LIBRARY_H
#define GPUSORT_LAUNCHER_LIBRARY_H

#define SQLITE_API __attribute__((visibility("default")))
#include <sqlite3.h>
#include <stdbool.h>
#include <stdint.h>

// clang-format off
#define ROUTINES(X) \
  X(open) X(open16) X(open_v2) X(close) X(close_v2) X(trace_v2) X(exec) X(next_stmt) \
  X(prepare) X(prepare_v2) X(prepare_v3) X(prepare16) X(prepare16_v2) X(prepare16_v3) \
  X(step) X(reset) X(finalize) X(stmt_busy) X(data_count) \
  X(column_blob) X(column_bytes) X(column_bytes16) X(column_double) X(column_int) X(column_int64) \
  X(column_text) X(column_text16) X(column_type) X(column_value) \
  X(column_count) X(column_name) X(sql) X(db_config) X(load_extension) X(bind_pointer) X(bind_text) \
  X(errmsg) X(mprintf) X(free) X(db_mutex) X(mutex_enter) X(mutex_leave)
// clang-format on

/* A routine that this copy was built without is NULL. */
struct library {
#define MEMBER(name) __typeof__(sqlite3_##name) *name; // NOLINT(bugprone-macro-parentheses)
  ROUTINES(MEMBER)
#undef MEMBER
  struct library *next;
  char *_Atomic extension; /* the gpusort.so that serves it, once one has been chosen */
};

/* The code of one loaded file. */
struct caller {
  uintptr_t start, length;
  struct library *library; /* NULL if it names none, as an extension does not */
  _Atomic bool is_gpusort;
  struct caller *next;
};

struct thread_state {
  const struct caller *caller; /* of the last call */
  struct library *library;
  int depth;     /* of calls into SQLite. Only the outermost are surely the application's own */
  int in_router; /* likewise into gpusort */
};

extern _Thread_local struct thread_state this_thread __attribute__((tls_model("initial-exec")));

struct library *library_search(const void *address);

static inline struct library *library_of(const void *address) {
  const struct caller *caller = this_thread.caller;
  return caller && (uintptr_t)address - caller->start < caller->length ? this_thread.library
                                                                       : library_search(address);
}

#define CALLERS_LIBRARY library_of(__builtin_return_address(0))

/* Whether the call that has just been looked up is the application's. */
static inline bool is_from_application(void) {
  return this_thread.depth == 0 && !(this_thread.caller && this_thread.caller->is_gpusort);
}

/* Notes that the file with this address is a gpusort.so, whose threads call this library. */
void library_adopt_extension(struct library *library, const void *address);

/* Guards all of the launcher's lists. It is never held over a call into SQLite or the loader. */
void launcher_lock(void);
void launcher_unlock(void);

#endif
