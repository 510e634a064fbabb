/* runner DATABASE TIMEOUT: one SQLite connection that times what it is told to run.
 *
 * Each line of input is a verb, an argument and SQL, separated by tabs. The reply is a line of
 * JSON, with "error" if the command failed. A command that takes over TIMEOUT seconds (0 for no
 * limit) ends the process with SIGALRM.
 *
 *   load    LIBRARY       loads an extension: "ms"
 *   answer          SQL   runs the statements once: "ms", "count", "hash", and the first "rows"
 *   time    SECONDS SQL   repeats them for about that long, only stepping the rows: "samples"
 *   export  FILE    SQL   writes the rows as CSV
 *
 * A time runs from preparing the first statement to finalizing the last. */
#include "bench/runner/rows.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { KEPT_ROWS = 2000, KEPT_COLUMNS = 16, MAX_SAMPLES = 201 };

/* Values are only copied while the clock runs, and printed afterwards. */
struct answer {
  int64_t count;
  uint64_t hash; /* of every value's type and bits, in order */
  sqlite3_value *rows[KEPT_ROWS][KEPT_COLUMNS];
};

typedef void row_visitor(sqlite3_stmt *statement, void *state);

static double now_ms(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

static void print_string(const char *text) {
  putchar('"');
  for (; *text; text++)
    if ((unsigned char)*text < ' ' || *text == '"' || *text == '\\')
      printf("\\u%04x", *text);
    else
      putchar(*text);
  putchar('"');
}

static void print_error(const char *message) {
  printf("\"error\":");
  print_string(message ? message : "out of memory");
}

static void print_value(sqlite3_value *value) {
  switch (sqlite3_value_type(value)) {
  case SQLITE_NULL:
    printf("null");
    break;
  case SQLITE_INTEGER:
    printf("%lld", sqlite3_value_int64(value));
    break;
  case SQLITE_FLOAT:
    printf("%.16e", sqlite3_value_double(value));
    break;
  default:
    print_string((const char *)sqlite3_value_text(value));
  }
}

/* Returns the milliseconds taken, or prints the error and returns -1. `visit` may be NULL. */
static double run(sqlite3 *db, const char *sql, row_visitor *visit, void *state) {
  double start = now_ms();
  while (*sql) {
    sqlite3_stmt *statement;
    int code = sqlite3_prepare_v2(db, sql, -1, &statement, &sql);
    while (statement && sqlite3_step(statement) == SQLITE_ROW)
      if (visit)
        visit(statement, state);
    if (code != SQLITE_OK || sqlite3_finalize(statement) != SQLITE_OK) {
      print_error(sqlite3_errmsg(db));
      return -1;
    }
  }
  return now_ms() - start;
}

static uint64_t value_bits(sqlite3_value *value, int type) {
  uint64_t bits = 0;
  if (type == SQLITE_INTEGER) {
    bits = (uint64_t)sqlite3_value_int64(value);
  } else if (type == SQLITE_FLOAT) {
    double real = sqlite3_value_double(value);
    memcpy(&bits, &real, sizeof bits);
  } else if (type != SQLITE_NULL) {
    const unsigned char *bytes = sqlite3_value_blob(value);
    for (int i = 0, length = sqlite3_value_bytes(value); i < length; i++)
      bits = (bits + bytes[i] + 1) * 0x100000001b3;
  }
  return bits;
}

static void digest_row(sqlite3_stmt *statement, void *state) {
  struct answer *answer = state;
  for (int i = 0, count = sqlite3_column_count(statement); i < count; i++) {
    sqlite3_value *value = sqlite3_column_value(statement, i);
    int type = sqlite3_value_type(value);
    answer->hash = rows_mix(answer->hash ^ value_bits(value, type)) + (uint64_t)type;
    if (answer->count < KEPT_ROWS && i < KEPT_COLUMNS)
      answer->rows[answer->count][i] = sqlite3_value_dup(value);
  }
  answer->count++;
}

static void export_row(sqlite3_stmt *statement, void *file) {
  for (int i = 0, count = sqlite3_column_count(statement); i < count; i++) {
    sqlite3_value *value = sqlite3_column_value(statement, i);
    int type = sqlite3_value_type(value);
    /* SQLite's own text for a REAL drops digits. No benchmark's text needs quoting. */
    if (type == SQLITE_FLOAT)
      fprintf(file, "%.17g", sqlite3_value_double(value));
    else if (type != SQLITE_NULL)
      fputs_unlocked((const char *)sqlite3_value_text(value), file);
    fputc_unlocked(i + 1 < count ? ',' : '\n', file);
  }
}

static void command_load(sqlite3 *db, const char *library) {
  char *message = NULL;
  double start = now_ms();
  if (sqlite3_load_extension(db, library, "sqlite3_gpusort_init", &message) == SQLITE_OK)
    printf("\"ms\":%.6f", now_ms() - start);
  else
    print_error(message);
  sqlite3_free(message);
}

static void command_answer(sqlite3 *db, const char *sql) {
  struct answer answer = {0};
  double ms = run(db, sql, digest_row, &answer);
  if (ms >= 0)
    printf("\"ms\":%.6f", ms);
  printf(",\"count\":%" PRId64 ",\"hash\":%" PRIu64 ",\"rows\":[", answer.count, answer.hash);
  for (int row = 0; row < answer.count && row < KEPT_ROWS; row++) {
    printf(row ? ",[" : "[");
    for (int i = 0; i < KEPT_COLUMNS && answer.rows[row][i]; i++) {
      if (i)
        putchar(',');
      print_value(answer.rows[row][i]);
      sqlite3_value_free(answer.rows[row][i]);
    }
    putchar(']');
  }
  putchar(']');
}

static void command_time(sqlite3 *db, double seconds, const char *sql) {
  double samples[MAX_SAMPLES], end = now_ms() + seconds * 1e3;
  int count = 0;
  do {
    samples[count] = run(db, sql, NULL, NULL);
    if (samples[count] < 0)
      return;
  } while (++count < MAX_SAMPLES && now_ms() < end);
  for (int i = 0; i < count; i++)
    printf("%s%.6f", i ? "," : "\"samples\":[", samples[i]);
  putchar(']');
}

static void command_export(sqlite3 *db, const char *path, const char *sql) {
  FILE *file = fopen(path, "w");
  if (!file) {
    print_error("cannot create the CSV file");
    return;
  }
  double ms = run(db, sql, export_row, file);
  int failed = ferror(file);
  if ((fclose(file) || failed) && ms >= 0)
    print_error("cannot write the CSV file");
}

static void obey(sqlite3 *db, char *line) {
  const char *verb = strsep(&line, "\t"), *argument = strsep(&line, "\t");
  const char *sql = strsep(&line, "\n");
  if (!sql)
    print_error("a command has three fields");
  else if (!strcmp(verb, "load"))
    command_load(db, argument);
  else if (!strcmp(verb, "answer"))
    command_answer(db, sql);
  else if (!strcmp(verb, "time"))
    command_time(db, strtod(argument, NULL), sql);
  else if (!strcmp(verb, "export"))
    command_export(db, argument, sql);
  else
    print_error("no such command");
}

int main(int argc, char **argv) {
  if (argc != 3) {
    fprintf(stderr, "usage: runner DATABASE TIMEOUT\n");
    return 2;
  }
  sqlite3 *db;
  if (sqlite3_open(argv[1], &db) || sqlite3_enable_load_extension(db, 1) || rows_register(db)) {
    fprintf(stderr, "runner: %s: %s\n", argv[1], sqlite3_errmsg(db));
    return 1;
  }
  unsigned timeout = (unsigned)strtoul(argv[2], NULL, 10);
  char *line = NULL;
  for (size_t capacity = 0; getline(&line, &capacity, stdin) > 0;) {
    alarm(timeout);
    putchar('{');
    obey(db, line);
    puts("}");
    fflush(stdout);
    alarm(0);
  }
  free(line);
  alarm(timeout);
  return sqlite3_close(db) != SQLITE_OK;
}
