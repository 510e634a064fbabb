/* Points each file's calls of SQLite at the wrappers, as the file is loaded.
 *
 * The preloaded library exports none of SQLite's names. If it did, a wrapper would have to guess
 * which copy of SQLite a call was meant for, and a module loaded with RTLD_DEEPBIND, as PHP's are,
 * would pass it by. So the loader binds each file as it would have. Each address that it has chosen
 * is then replaced by the entry point for that same routine of that same copy.
 *
 * A file's start-up code calls __gmon_start__, the profiler's hook, if anything defines it. By then
 * the file is bound, none of its own code has run, and no other thread is loading a file. */
#include <dlfcn.h>
#include <stdio.h>
#include <sys/auxv.h>

#include "launcher/elf_file.h"
#include "launcher/library.h"

/* A program that is not position-independent lends its own stub as the address of a routine. The
 * stub goes through the program's slot, so a call of it is redirected already. */
static bool is_stub(const void *address) {
  Dl_info place;
  const ElfW(Sym) *symbol = NULL;
  return dladdr1(address, &place, (void **)&symbol, RTLD_DL_SYMENT) && symbol &&
         symbol->st_shndx == SHN_UNDEF;
}

/* With no handle, among the global symbols. */
static void *find_symbol(void *handle, const char *symbol) {
  if (handle)
    return dlsym(handle, symbol);
  void *first = dlsym(RTLD_DEFAULT, symbol), *next = dlsym(RTLD_NEXT, symbol);
  return first != next && is_stub(first) ? next : first;
}

/* NULL for the program. */
static void *open_again(const struct elf_file *file) {
  return *file->path ? dlopen(file->path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
}

struct redirection {
  struct elf_file file;
  void *handle; /* of the file, once it has been needed */
  /* A routine that is bound already, which shows where the loader looks first; or NULL. */
  const char *bound_symbol;
  void *bound_address;
  bool in_doubt;
};

/* What the loader would fill an unbound slot with. NULL if nothing, or if that cannot be told. */
static void *foresee(struct redirection *redirection, const char *symbol) {
  if (!redirection->handle)
    redirection->handle = open_again(&redirection->file);
  void *global = find_symbol(NULL, symbol), *local = find_symbol(redirection->handle, symbol);
  if (!global || !local || global == local) {
    redirection->in_doubt |= !global && !local && !find_symbol(NULL, "sqlite3_errmsg") &&
                             !find_symbol(redirection->handle, "sqlite3_errmsg");
    return global ? global : local;
  }
  if (redirection->bound_symbol)
    return redirection->bound_address == find_symbol(redirection->handle, redirection->bound_symbol)
               ? local
               : global;
  redirection->in_doubt = true;
  return NULL;
}

/* The handle of a copy is never closed, so its routines stay where they are. */
static bool add_library_of(void *address, const char *symbol) {
  struct elf_file home;
  bool global = address == find_symbol(NULL, symbol);
  void *handle = elf_file_at(address, &home) ? open_again(&home) : NULL;
  return library_add(find_symbol, global ? NULL : handle);
}

/* An unbound slot is filled even if its routine is not wrapped. Otherwise a copy that becomes
 * global later would be given the handles of this one. */
static void redirect(void *context, const struct slot *slot) {
  struct redirection *redirection = context;
  void *address = slot->unbound ? foresee(redirection, slot->symbol) : *slot->place;
  int routine = address ? routine_number(slot->symbol) : -1;
  if (routine >= 0 && !slot->unbound) {
    redirection->bound_symbol = slot->symbol;
    redirection->bound_address = address;
  }
  void *entry = routine >= 0 ? library_entry(routine, address) : NULL;
  if (routine >= 0 && !entry && !is_stub(address) && add_library_of(address, slot->symbol))
    redirection->in_doubt |= !(entry = library_entry(routine, address));
  address = entry ? entry : address;
  if (address && address != *slot->place)
    redirection->in_doubt |= !elf_file_write(&redirection->file, slot, address);
}

static void redirect_file_at(const void *address) {
  static char doubt[192];
  struct redirection redirection = {0};
  if (!elf_file_at(address, &redirection.file))
    return;
  elf_file_visit(&redirection.file, "sqlite3_", redirect, &redirection);
  elf_file_protect(&redirection.file);
  if (redirection.handle)
    dlclose(redirection.handle);
  dlerror();
  if (redirection.in_doubt && !library_doubt) {
    snprintf(doubt, sizeof doubt, "the command cannot follow the calls that %s makes of SQLite",
             *redirection.file.path ? redirection.file.path : "the program");
    library_doubt = doubt;
  }
}

// NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp)
__attribute__((visibility("default"))) void __gmon_start__(void);

void __gmon_start__(void) {
  redirect_file_at(__builtin_return_address(0));
}
// NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp)

/* A linker may have settled that the program itself has no such hook to call. */
__attribute__((constructor)) static void redirect_program(void) {
  redirect_file_at((const void *)getauxval(AT_PHDR)); // NOLINT(performance-no-int-to-ptr)
}
