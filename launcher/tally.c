#include "launcher/tally.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PLACES = 16, SHOWN = 10 };

struct tally *tally_map(const char *path, bool create) {
  int file = open(path, O_RDWR | O_CLOEXEC);
  if (file < 0)
    return NULL;
  struct tally *tally =
      create && (errno = posix_fallocate(file, 0, sizeof *tally))
          ? MAP_FAILED
          : mmap(NULL, sizeof *tally, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  close(file);
  if (tally != MAP_FAILED && create) {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&tally->lock, &attributes);
  }
  return tally == MAP_FAILED ? NULL : tally;
}

/* A process that dies with the lock leaves at worst one count wrong. */
static void lock(struct tally *tally) {
  if (pthread_mutex_lock(&tally->lock) == EOWNERDEAD)
    pthread_mutex_consistent(&tally->lock);
}

void tally_add_connection(struct tally *tally, const char *failure) {
  lock(tally);
  tally->connections++;
  if (failure)
    snprintf(tally->failure, sizeof tally->failure, "%s", failure);
  pthread_mutex_unlock(&tally->lock);
}

/* As one line, with no byte that could steer a terminal. */
static void copy_line(char *to, size_t room, const char *text) {
  size_t length = 0;
  for (; *text && length + sizeof "..." < room; text++) {
    bool blank = *text == ' ' || iscntrl((unsigned char)*text);
    if (!blank || (length && to[length - 1] != ' '))
      to[length++] = (char)(blank ? ' ' : *text);
  }
  snprintf(to + length, room - length, "%s", *text ? "..." : "");
}

static struct tally_entry *find_entry(struct tally *tally, const char *sql, double ms) {
  uint64_t hash = 0xcbf29ce484222325; /* FNV-1a */
  for (const char *at = sql; *at; at++)
    hash = (hash ^ (uint8_t)*at) * 0x100000001b3;
  struct tally_entry *first = tally->entries + (hash >> 32) % (TALLY_ENTRIES / PLACES) * PLACES,
                     *least = first;
  for (struct tally_entry *entry = first; entry < first + PLACES; entry++) {
    if (entry->hash == hash)
      return entry;
    least = entry->ms < least->ms ? entry : least;
  }
  if (least->ms > ms)
    return NULL;
  *least = (struct tally_entry){.hash = hash};
  copy_line(least->sql, sizeof least->sql, sql);
  return least;
}

void tally_add_run(struct tally *tally, const char *sql, double ms, const char *reason) {
  lock(tally);
  struct tally_entry *entry = find_entry(tally, sql, ms);
  ++*(reason ? &tally->sqlite_runs : &tally->kernel_runs);
  tally->ms += ms;
  if (entry) {
    ++*(reason ? &entry->sqlite_runs : &entry->kernel_runs);
    entry->ms += ms;
  }
  /* The reason is that of the last run that was about as slow as any. */
  if (entry && reason && ms >= entry->longest_ms / 4) {
    entry->longest_ms = ms > entry->longest_ms ? ms : entry->longest_ms;
    copy_line(entry->reason, sizeof entry->reason, reason);
  }
  pthread_mutex_unlock(&tally->lock);
}

static int longest_first(const void *left, const void *right) {
  const struct tally_entry *a = left, *b = right;
  return (a->ms < b->ms) - (a->ms > b->ms);
}

static void print_runs(FILE *out, uint64_t count, const char *where) {
  fprintf(out, "%llu run%s in %s", (unsigned long long)count, count == 1 ? "" : "s", where);
}

static void print_entry(FILE *out, const struct tally_entry *entry) {
  fprintf(out, "\n%10.1f ms  %s\n", entry->ms, entry->sql);
  if (entry->kernel_runs) {
    fprintf(out, "%15s", "");
    print_runs(out, entry->kernel_runs, "the kernels\n");
  }
  if (entry->sqlite_runs) {
    fprintf(out, "%15s", "");
    print_runs(out, entry->sqlite_runs, "SQLite");
    fprintf(out, ": %s\n", entry->reason);
  }
}

void tally_print(struct tally *tally, FILE *out) {
  lock(tally);
  if (!tally->connections) {
    fputs(
        "gpusort: saw no SQLite connection. The command reaches a program that is linked to a "
        "shared SQLite.\n"
        "It does not reach one with a hidden copy of its own, as APSW and static builds have.\n"
        "Load gpusort into such a program, and prepare what gpu_route(sql) returns; or in Python,\n"
        "open the database with gpusort.connect.\n",
        out);
  } else {
    if (*tally->failure)
      fprintf(out, "gpusort: could not be loaded: %s\n", tally->failure);
    fputs("gpusort: ", out);
    print_runs(out, tally->kernel_runs, "the kernels and ");
    print_runs(out, tally->sqlite_runs, "SQLite");
    fprintf(out, " took %.1f ms\n", tally->ms);
    qsort(tally->entries, TALLY_ENTRIES, sizeof *tally->entries, longest_first);
  }
  for (int i = 0; i < SHOWN && tally->entries[i].hash; i++)
    print_entry(out, &tally->entries[i]);
  pthread_mutex_unlock(&tally->lock);
}
