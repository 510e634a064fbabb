#include "launcher/library.h"

#include <pthread.h>
#include <stddef.h>

_Thread_local struct thread_state this_thread;
const char *_Atomic library_doubt;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void launcher_lock(void) {
  pthread_mutex_lock(&lock);
}

void launcher_unlock(void) {
  pthread_mutex_unlock(&lock);
}

__attribute__((constructor)) static void survive_forks(void) {
  pthread_atfork(launcher_lock, launcher_unlock, launcher_unlock);
}

#define EACH_LIBRARY(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7)
enum { MOST_LIBRARIES = 8 };

static struct library libraries[MOST_LIBRARIES];
static int library_count;

#define ENTRY(copy, result, name, parameters, arguments)                                           \
  static result enter_##copy##_##name parameters {                                                 \
    return wrap_##name(&libraries[copy], LIST arguments);                                          \
  }
#define ENTRIES(copy) WRAPPED_ROUTINES(ENTRY, copy)
EACH_LIBRARY(ENTRIES)

/* The wrapped routines come first. */
#define CALLED(name) {"sqlite3_" #name, offsetof(struct library, name)},
#define WRAPPED(tag, result, name, ...) CALLED(name)
static const struct {
  const char *symbol;
  size_t offset;
} ROUTINES[] = {WRAPPED_ROUTINES(WRAPPED, ) CALLED_ROUTINES(CALLED)};

#define NUMBER(tag, result, name, ...) NUMBER_OF_##name,
enum { WRAPPED_ROUTINES(NUMBER, ) WRAPPED_COUNT };

#define ADDRESS(copy, result, name, ...) (void *)enter_##copy##_##name,
#define ADDRESSES(copy) {WRAPPED_ROUTINES(ADDRESS, copy)},
static void *const ENTRY_POINTS[MOST_LIBRARIES][WRAPPED_COUNT] = {EACH_LIBRARY(ADDRESSES)};

static void **member(struct library *library, size_t routine) {
  return (void **)((char *)library + ROUTINES[routine].offset);
}

bool library_is_new(void *context, const elf_file *file) {
  (void)context;
  void *errmsg = elf_file_routine(file, "sqlite3_errmsg");
  for (int i = 0; i < library_count; i++)
    if ((void *)libraries[i].errmsg == errmsg)
      return false;
  return errmsg && elf_file_routine(file, "sqlite3_auto_extension") &&
         library_count < MOST_LIBRARIES;
}

/* A copy that was linked with -Bsymbolic has its own addresses in its table, and no symbols. */
static void *entry_for_extensions(void *address) {
  for (size_t i = NUMBER_OF_progress_handler; address && i < WRAPPED_COUNT; i++)
    if (address == *member(&libraries[library_count - 1], i))
      return ENTRY_POINTS[library_count - 1][i];
  return address;
}

bool library_add(const elf_file *file) {
  int copy = library_count++;
  for (size_t i = 0; i < sizeof ROUTINES / sizeof *ROUTINES; i++)
    *member(&libraries[copy], i) = elf_file_routine(file, ROUTINES[i].symbol);
  for (size_t i = 0; i < WRAPPED_COUNT; i++)
    if (*member(&libraries[copy], i) &&
        !elf_file_move_routine(file, ROUTINES[i].symbol, ENTRY_POINTS[copy][i]))
      return false;
  elf_file_extent(file, &libraries[copy].start, &libraries[copy].bytes);
  return elf_file_rebind_constants(file, entry_for_extensions);
}

void *library_entry(void *address) {
  for (size_t i = 0; address && i < WRAPPED_COUNT; i++)
    if (address == *member(&libraries[library_count - 1], i))
      return ENTRY_POINTS[library_count - 1][i];
  return address;
}
