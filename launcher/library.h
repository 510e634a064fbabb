/* The copies of SQLite in the process, and the wrappers that stand in for their routines.
 *
 * Each copy has its own entry points, which hand it to the wrappers. So a call goes back to the
 * very copy that the loader had chosen for it, and a handle never reaches another. interpose.c has
 * the program reach those entry points. */
#ifndef GPUSORT_LAUNCHER_LIBRARY_H
#define GPUSORT_LAUNCHER_LIBRARY_H

#include <stdbool.h>
#include <stdint.h>

#include "launcher/elf_file.h"
#include "launcher/routines.h"

typedef int extension_entry(sqlite3 *db, char **message, const sqlite3_api_routines *api);

/* A routine that this copy was built without is NULL. */
struct library {
// NOLINTBEGIN(bugprone-macro-parentheses)
#define CALLED(name) __typeof__(sqlite3_##name) *name;
#define WRAPPED(tag, result, name, ...) CALLED(name)
  // NOLINTEND(bugprone-macro-parentheses)
  WRAPPED_ROUTINES(WRAPPED, )
  CALLED_ROUTINES(CALLED)
#undef WRAPPED
#undef CALLED
  extension_entry *_Atomic extension; /* of the gpusort.so that serves it, once there is one */
  void (*_Atomic note_interrupt)(sqlite3 *db); /* likewise */
  uintptr_t start, bytes;                      /* of its file in memory */
};

#define WRAPPER(tag, result, name, parameters, arguments)                                          \
  result wrap_##name(struct library *library, LIST parameters);
WRAPPED_ROUTINES(WRAPPER, )
#undef WRAPPER

/* The rest of this part is for one thread at a time. */

/* A file_visitor: whether the file is a copy that can be added. Any after the eighth cannot. */
bool library_is_new(void *context, const elf_file *file);

/* Adds it, and has its symbols lead to its entry points. False if they cannot all be changed. */
bool library_add(const elf_file *file);

/* The entry point for a routine of the copy that was added last. Any other address is returned. */
void *library_entry(void *address);

/* Why no statement may be routed: some file may call SQLite without passing through the wrappers.
 * Otherwise NULL. Any thread may read it. */
extern const char *_Atomic library_doubt;

struct thread_state {
  int depth;        /* of calls into SQLite. Only the outermost are surely the application's own */
  int in_router;    /* likewise into gpusort, other than to step */
  uint64_t effects; /* see effects.h */
  struct tracked *stepping; /* the routed statement that is being stepped or reset, or NULL */
};

extern _Thread_local struct thread_state this_thread __attribute__((tls_model("initial-exec")));

static inline int leave_sqlite(int code) {
  this_thread.depth--;
  return code;
}

/* Makes a call that may come back to the wrappers, and gives its code. */
#define INSIDE_SQLITE(call) (this_thread.depth++, leave_sqlite(call))

/* Guards the lists of sessions and statements. It is never held over a call into SQLite. */
void launcher_lock(void);
void launcher_unlock(void);

#endif
