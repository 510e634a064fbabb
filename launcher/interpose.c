/* Has every caller of a copy of SQLite reach the wrappers, from the moment that the copy is loaded.
 *
 * The preloaded library exports none of SQLite's names. If it did, a wrapper would have to guess
 * which copy a call was meant for, and a module loaded with RTLD_DEEPBIND, as PHP's are, would pass
 * it by. So the loader chooses a copy as it would have, and that copy's own symbols are changed to
 * lead to its entry points. The slots that were bound before are changed too. No caller may be left
 * out, since it would read the original of a statement whose substitute has the row.
 *
 * A file's start-up code calls __gmon_start__, the profiler's hook, if anything defines it. By then
 * the files that came with it are bound, it has not been used, and no other thread is loading one.
 * A copy that is loaded with no such call is left alone. */
#include <dlfcn.h>
#include <stddef.h>

#include "launcher/library.h"

static bool cannot_rebind(void *context, const elf_file *file) {
  (void)context;
  return !elf_file_rebind(file, "sqlite3_", library_entry);
}

/* The handle is never closed, so the copy's routines stay where they are. */
static void take_over(const elf_file *copy) {
  if (!library_add(copy) || elf_file_find(cannot_rebind, NULL, &(elf_file){0}))
    library_doubt = "the system does not let the command follow all calls of SQLite";
  elf_file_protect();
  dlopen(*copy->dlpi_name ? copy->dlpi_name : NULL, RTLD_LAZY | RTLD_NOLOAD);
}

// NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp)
__attribute__((visibility("default"))) void __gmon_start__(void);

void __gmon_start__(void) {
  elf_file file;
  if (elf_file_at(__builtin_return_address(0), &file) && library_is_new(NULL, &file))
    take_over(&file);
}
// NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp)

/* The program may have a hook of its own, as one built for gprof has. */
__attribute__((constructor)) static void take_over_first_copies(void) {
  for (elf_file file; elf_file_find(library_is_new, NULL, &file);)
    take_over(&file);
}
