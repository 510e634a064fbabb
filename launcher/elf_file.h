/* A loaded file's slots for the addresses of symbols, which the loader fills. */
#ifndef GPUSORT_LAUNCHER_ELF_FILE_H
#define GPUSORT_LAUNCHER_ELF_FILE_H

#include <link.h>
#include <stdbool.h>

struct elf_file {
  const char *path; /* "" for the program */
  uintptr_t base;
  const ElfW(Phdr) * segments;
  int segment_count;
  bool unprotected;
};

/* The file that holds this address. False if none does. */
bool elf_file_at(const void *address, struct elf_file *file);

struct slot {
  const char *symbol;
  void **place;
  bool unbound; /* the loader will fill it at the first call */
};

typedef void slot_visitor(void *context, const struct slot *slot);

/* Visits the slots of the symbols that have this prefix. Those for calls come last. */
void elf_file_visit(const struct elf_file *file, const char *prefix, slot_visitor *visit,
                    void *context);

/* False if the slot cannot be written. elf_file_protect must follow. */
bool elf_file_write(struct elf_file *file, const struct slot *slot, void *address);

/* Makes read-only again what the loader had left so. */
void elf_file_protect(struct elf_file *file);

#endif
