#include "launcher/library.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

_Thread_local struct thread_state this_thread;

/* Both lists only grow, and are read without the lock. */
static struct caller *_Atomic callers;
static struct library *_Atomic libraries;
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

/* A wrapper has no way to fail that every one of them could share. */
static void *must_have(void *pointer, const char *what) {
  if (!pointer) {
    fprintf(stderr, "gpusort: cannot find %s\n", what);
    abort();
  }
  return pointer;
}

/* The handle is never closed, so the file stays at its address. */
static void *handle_at(const void *address) {
  Dl_info file;
  return dladdr(address, &file) ? dlopen(file.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
}

/* The copy that has this routine, which is one that is not wrapped. */
static struct library *library_with(void *errmsg) {
  struct library *found = must_have(calloc(1, sizeof *found), "memory");
  void *handle = handle_at(errmsg);
#define LOOK_UP(name)                                                                              \
  found->name = (__typeof__(found->name))dlsym(handle ? handle : RTLD_NEXT, "sqlite3_" #name);
  ROUTINES(LOOK_UP)
  launcher_lock();
  struct library *library = libraries;
  while (library && library->errmsg != found->errmsg)
    library = library->next;
  if (!library) {
    found->next = libraries;
    libraries = found;
  }
  launcher_unlock();
  free(library ? found : NULL);
  return library ? library : found;
}

/* As the loader would: among the global symbols, and then among what the caller's file depends on.
 */
static struct library *library_named_by(const void *address) {
  void *handle = handle_at(address), *errmsg = dlsym(RTLD_NEXT, "sqlite3_errmsg");
  errmsg = errmsg || !handle ? errmsg : dlsym(handle, "sqlite3_errmsg");
  dlerror();
  return errmsg ? library_with(errmsg) : NULL;
}

static int find_segment(struct dl_phdr_info *file, size_t size, void *context) {
  (void)size;
  struct caller *caller = context;
  for (int i = 0; i < file->dlpi_phnum; i++) {
    uintptr_t start = file->dlpi_addr + file->dlpi_phdr[i].p_vaddr;
    if (file->dlpi_phdr[i].p_type == PT_LOAD &&
        caller->start - start < file->dlpi_phdr[i].p_memsz) {
      caller->start = start;
      caller->length = file->dlpi_phdr[i].p_memsz;
      return 1;
    }
  }
  return 0;
}

/* NULL for code that is in no file. */
static struct caller *caller_at(const void *address) {
  for (struct caller *caller = callers; caller; caller = caller->next)
    if ((uintptr_t)address - caller->start < caller->length)
      return caller;
  struct caller found = {.start = (uintptr_t)address};
  if (!dl_iterate_phdr(find_segment, &found))
    return NULL;
  struct caller *caller = must_have(malloc(sizeof *caller), "memory");
  *caller = (struct caller){found.start, found.length, .library = library_named_by(address)};
  launcher_lock();
  caller->next = callers;
  callers = caller;
  launcher_unlock();
  return caller;
}

/* A caller that names no copy was given its routines by the one that this thread last used. */
struct library *library_search(const void *address) {
  const struct caller *caller = this_thread.caller = caller_at(address);
  struct library *library = caller && caller->library ? caller->library : this_thread.library;
  library = library ? library : libraries;
  if (!library)
    library = library_with(
        dlsym(must_have(dlopen("libsqlite3.so.0", RTLD_LAZY), "the SQLite that the program calls"),
              "sqlite3_errmsg"));
  return this_thread.library = library;
}

void library_adopt_extension(struct library *library, const void *address) {
  struct caller *caller = caller_at(address);
  launcher_lock();
  if (caller && !caller->is_gpusort) {
    caller->library = library;
    caller->is_gpusort = true;
  }
  launcher_unlock();
}
