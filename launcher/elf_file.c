#include "launcher/elf_file.h"

#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

static void *at_offset(const elf_file *file, uintptr_t offset) {
  return (void *)(file->dlpi_addr + offset); // NOLINT(performance-no-int-to-ptr)
}

/* With an address, the segment must hold it. NULL if there is none. */
static const ElfW(Phdr) * find_segment(const elf_file *file, unsigned type, const void *address) {
  for (const ElfW(Phdr) *segment = file->dlpi_phdr; segment < file->dlpi_phdr + file->dlpi_phnum;
       segment++)
    if (segment->p_type == type &&
        (!address || (uintptr_t)address - file->dlpi_addr - segment->p_vaddr < segment->p_memsz))
      return segment;
  return NULL;
}

struct search {
  file_visitor *visit;
  void *context;
  elf_file *found;
};

static int try_file(elf_file *file, size_t size, void *context) {
  (void)size;
  const struct search *search = context;
  *search->found = *file;
  return search->visit(search->context, file);
}

bool elf_file_find(file_visitor *visit, void *context, elf_file *found) {
  return dl_iterate_phdr(try_file, &(struct search){visit, context, found});
}

static bool holds(void *address, const elf_file *file) {
  return find_segment(file, PT_LOAD, address);
}

bool elf_file_at(const void *address, elf_file *found) {
  return elf_file_find(holds, (void *)address, found);
}

/* 0 if there is no such entry. */
static uintptr_t dynamic_value(const elf_file *file, int tag) {
  const ElfW(Phdr) *segment = find_segment(file, PT_DYNAMIC, NULL);
  for (const ElfW(Dyn) *entry = segment ? at_offset(file, segment->p_vaddr) : NULL;
       entry && entry->d_tag != DT_NULL; entry++)
    if (entry->d_tag == tag)
      return entry->d_un.d_val;
  return 0;
}

/* The loader has added the base to these entries, unless their segment is read-only. */
static void *dynamic_table(const elf_file *file, int tag) {
  uintptr_t value = dynamic_value(file, tag);
  return at_offset(file, value < file->dlpi_addr ? value : value - file->dlpi_addr);
}

struct gnu_hash {
  uint32_t bucket_count, first_symbol, bloom_words, bloom_shift;
  uintptr_t
      bloom[]; /* and then the buckets, and a word for each symbol, whose low bit ends a run */
};

static ElfW(Sym) * find_symbol(const elf_file *file, const char *name) {
  if (!dynamic_value(file, DT_GNU_HASH))
    return NULL;
  const struct gnu_hash *table = dynamic_table(file, DT_GNU_HASH);
  const uint32_t *buckets = (const uint32_t *)(table->bloom + table->bloom_words),
                 *runs = buckets + table->bucket_count;
  ElfW(Sym) *symbols = dynamic_table(file, DT_SYMTAB);
  const char *names = dynamic_table(file, DT_STRTAB);
  uint32_t hash = 5381;
  for (const char *at = name; *at; at++)
    hash = hash * 33 + (uint8_t)*at;
  for (uint32_t i = table->bucket_count ? buckets[hash % table->bucket_count] : 0; i;
       i = runs[i - table->first_symbol] & 1 ? 0 : i + 1)
    if (symbols[i].st_shndx != SHN_UNDEF && strcmp(names + symbols[i].st_name, name) == 0)
      return &symbols[i];
  return NULL;
}

void *elf_file_routine(const elf_file *file, const char *name) {
  const ElfW(Sym) *symbol = find_symbol(file, name);
  return symbol ? at_offset(file, symbol->st_value) : NULL;
}

/* The pages that have been made writable. */
static struct pages {
  char *start, *end;
  int protection; /* that they had */
} opened;

void elf_file_protect(void) {
  if (opened.start)
    mprotect(opened.start, (size_t)(opened.end - opened.start), opened.protection);
  opened = (struct pages){0};
}

/* The loader protects only the whole pages of the segment that is read-only after relocation. */
static struct pages pages_around(const elf_file *file, const void *place) {
  const ElfW(Phdr) *relocated = find_segment(file, PT_GNU_RELRO, place),
                   *segment = relocated ? relocated : find_segment(file, PT_LOAD, place);
  uintptr_t spare = getauxval(AT_PAGESZ) - 1,
            end = segment->p_vaddr + segment->p_memsz + (relocated ? 0 : spare);
  unsigned flags = relocated ? PF_R : segment->p_flags;
  return (struct pages){at_offset(file, segment->p_vaddr & ~spare), at_offset(file, end & ~spare),
                        PROT_READ | (flags & PF_W ? PROT_WRITE : 0) |
                            (flags & PF_X ? PROT_EXEC : 0)};
}

static bool write_word(const elf_file *file, uintptr_t *place, uintptr_t value) {
  struct pages pages = pages_around(file, place);
  if (!(pages.protection & PROT_WRITE) && pages.start != opened.start) {
    elf_file_protect();
    if (mprotect(pages.start, (size_t)(pages.end - pages.start), pages.protection | PROT_WRITE))
      return false;
    opened = pages;
  }
  *place = value;
  return true;
}

bool elf_file_move_routine(const elf_file *file, const char *name, void *address) {
  return write_word(file, &find_symbol(file, name)->st_value, (uintptr_t)address - file->dlpi_addr);
}

static bool rebind_table(const elf_file *file, const ElfW(Rela) * first, const ElfW(Rela) * end,
                         const char *prefix, void *(*replace)(void *address)) {
  const ElfW(Sym) *symbols = dynamic_table(file, DT_SYMTAB);
  const char *names = dynamic_table(file, DT_STRTAB);
  size_t length = strlen(prefix);
  for (const ElfW(Rela) *relocation = first; relocation < end; relocation++) {
    if (strncmp(names + symbols[ELF64_R_SYM(relocation->r_info)].st_name, prefix, length) != 0)
      continue;
    void **slot = at_offset(file, relocation->r_offset), *bound = *slot, *wanted = replace(bound);
    if (wanted != bound && !write_word(file, (uintptr_t *)slot, (uintptr_t)wanted))
      return false;
  }
  return true;
}

/* Most relocations of a large file name no symbol, and the linker puts those first. */
bool elf_file_rebind(const elf_file *file, const char *prefix, void *(*replace)(void *address)) {
  const ElfW(Rela) *data = dynamic_table(file, DT_RELA), *calls = dynamic_table(file, DT_JMPREL);
  return rebind_table(file, data + dynamic_value(file, DT_RELACOUNT),
                      data + dynamic_value(file, DT_RELASZ) / sizeof *data, prefix, replace) &&
         rebind_table(file, calls, calls + dynamic_value(file, DT_PLTRELSZ) / sizeof *calls, prefix,
                      replace);
}

bool elf_file_rebind_constants(const elf_file *file, void *(*replace)(void *address)) {
  const ElfW(Phdr) *segment = find_segment(file, PT_GNU_RELRO, NULL);
  void **words = segment ? at_offset(file, segment->p_vaddr & -sizeof *words) : NULL;
  for (size_t i = 0; segment && i < segment->p_memsz / sizeof *words; i++) {
    void *wanted = replace(words[i]);
    if (wanted != words[i] && !write_word(file, (uintptr_t *)&words[i], (uintptr_t)wanted))
      return false;
  }
  return true;
}

void elf_file_extent(const elf_file *file, uintptr_t *start, uintptr_t *bytes) {
  uintptr_t first = find_segment(file, PT_LOAD, NULL)->p_vaddr;
  *start = file->dlpi_addr + first;
  for (int i = 0; i < file->dlpi_phnum; i++)
    if (file->dlpi_phdr[i].p_type == PT_LOAD)
      *bytes = file->dlpi_phdr[i].p_vaddr + file->dlpi_phdr[i].p_memsz - first;
}
