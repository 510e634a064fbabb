/* The files that are loaded: the symbols that each defines, and its slots for the addresses of
 * symbols, which the loader fills. */
#ifndef GPUSORT_LAUNCHER_ELF_FILE_H
#define GPUSORT_LAUNCHER_ELF_FILE_H

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct dl_phdr_info elf_file;

/* The visitor returns true to stop. `found` then has that file. It may not call the loader. */
typedef bool file_visitor(void *context, const elf_file *file);
bool elf_file_find(file_visitor *visit, void *context, elf_file *found);

/* The file that holds this address. False if none does. */
bool elf_file_at(const void *address, elf_file *found);

/* NULL if the file does not export it, or has no GNU hash table. */
void *elf_file_routine(const elf_file *file, const char *name);

/* Has the loader give another address for a routine of the file's from now on, to other files and
 * to dlsym alike. False if the symbol cannot be written. */
bool elf_file_move_routine(const elf_file *file, const char *name, void *address);

/* Offers the address in each slot of a symbol that has this prefix, and stores what comes back.
 * False if a slot cannot be written. */
bool elf_file_rebind(const elf_file *file, const char *prefix, void *(*replace)(void *address));

/* The same for every word of the data that is read-only once it has been relocated. */
bool elf_file_rebind_constants(const elf_file *file, void *(*replace)(void *address));

/* The addresses that it has been loaded at. */
void elf_file_extent(const elf_file *file, uintptr_t *start, uintptr_t *bytes);

/* Until this is called, the pages that those have written to stay writable. */
void elf_file_protect(void);

#endif
