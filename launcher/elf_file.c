#include "launcher/elf_file.h"

#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

static void *at_offset(const struct elf_file *file, uintptr_t offset) {
  return (void *)(file->base + offset); // NOLINT(performance-no-int-to-ptr)
}

/* With an address, the segment must hold it. NULL if there is none. */
static const ElfW(Phdr) *
    find_segment(const struct elf_file *file, unsigned type, const void *address) {
  for (const ElfW(Phdr) *segment = file->segments; segment < file->segments + file->segment_count;
       segment++)
    if (segment->p_type == type &&
        (!address || (uintptr_t)address - file->base - segment->p_vaddr < segment->p_memsz))
      return segment;
  return NULL;
}

struct search {
  const void *address;
  struct elf_file *file;
};

static int try_file(struct dl_phdr_info *loaded, size_t size, void *context) {
  (void)size;
  const struct search *search = context;
  *search->file = (struct elf_file){loaded->dlpi_name, loaded->dlpi_addr, loaded->dlpi_phdr,
                                    loaded->dlpi_phnum, false};
  return find_segment(search->file, PT_LOAD, search->address) != NULL;
}

bool elf_file_at(const void *address, struct elf_file *file) {
  return dl_iterate_phdr(try_file, &(struct search){address, file});
}

/* 0 if there is no such entry. */
static uintptr_t dynamic_value(const struct elf_file *file, int tag) {
  const ElfW(Phdr) *segment = find_segment(file, PT_DYNAMIC, NULL);
  for (const ElfW(Dyn) *entry = segment ? at_offset(file, segment->p_vaddr) : NULL;
       entry && entry->d_tag != DT_NULL; entry++)
    if (entry->d_tag == tag)
      return entry->d_un.d_val;
  return 0;
}

/* The loader has added the base to these entries, unless their segment is read-only. */
static const void *dynamic_table(const struct elf_file *file, int tag) {
  uintptr_t value = dynamic_value(file, tag);
  return at_offset(file, value < file->base ? value : value - file->base);
}

/* An unbound slot leads to a stub in its own file. */
static void visit_table(const struct elf_file *file, const ElfW(Rela) * first,
                        const ElfW(Rela) * end, bool of_calls, const char *prefix,
                        slot_visitor *visit, void *context) {
  const ElfW(Sym) *symbols = dynamic_table(file, DT_SYMTAB);
  const char *names = dynamic_table(file, DT_STRTAB);
  size_t length = strlen(prefix);
  for (const ElfW(Rela) *relocation = first; relocation < end; relocation++) {
    const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(relocation->r_info)];
    struct slot slot = {names + symbol->st_name, at_offset(file, relocation->r_offset), false};
    if (strncmp(slot.symbol, prefix, length) != 0)
      continue;
    slot.unbound = of_calls && *slot.place && find_segment(file, PT_LOAD, *slot.place) &&
                   *slot.place != at_offset(file, symbol->st_value);
    visit(context, &slot);
  }
}

/* Most relocations of a large file name no symbol, and the linker puts those first. */
void elf_file_visit(const struct elf_file *file, const char *prefix, slot_visitor *visit,
                    void *context) {
  const ElfW(Rela) *data = dynamic_table(file, DT_RELA), *calls = dynamic_table(file, DT_JMPREL);
  visit_table(file, data + dynamic_value(file, DT_RELACOUNT),
              data + dynamic_value(file, DT_RELASZ) / sizeof *data, false, prefix, visit, context);
  visit_table(file, calls, calls + dynamic_value(file, DT_PLTRELSZ) / sizeof *calls, true, prefix,
              visit, context);
}

/* The loader protects the whole pages of that segment only. */
static bool set_protection(const struct elf_file *file, int protection) {
  const ElfW(Phdr) *segment = find_segment(file, PT_GNU_RELRO, NULL);
  uintptr_t mask = ~(uintptr_t)(getauxval(AT_PAGESZ) - 1), first = segment->p_vaddr & mask;
  return mprotect(at_offset(file, first), ((segment->p_vaddr + segment->p_memsz) & mask) - first,
                  protection) == 0;
}

bool elf_file_write(struct elf_file *file, const struct slot *slot, void *address) {
  const ElfW(Phdr) *segment = find_segment(file, PT_LOAD, (const void *)slot->place);
  if (!segment || !(segment->p_flags & PF_W))
    return false;
  if (!file->unprotected && find_segment(file, PT_GNU_RELRO, (const void *)slot->place) &&
      !(file->unprotected = set_protection(file, PROT_READ | PROT_WRITE)))
    return false;
  *slot->place = address;
  return true;
}

void elf_file_protect(struct elf_file *file) {
  if (file->unprotected)
    set_protection(file, PROT_READ);
  file->unprotected = false;
}
