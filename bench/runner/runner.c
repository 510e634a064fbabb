/* runner DATABASE TIMEOUT: a SQLite connection that times what it is told to run.
 *
 * Each line of input is a verb, an argument and SQL, separated by tabs. The reply is a line of
 * JSON, with "error" if the command failed. A command that takes over TIMEOUT seconds (0 for no
 * limit) ends the process with SIGALRM.
 *
 *   connect               opens another connection for what follows, and leaves the others open
 *   load    LIBRARY       loads an extension: "ms"
 *   answer  COUNT   SQL   runs it once: "ms", "count", "hash", and the first COUNT "rows"
 *   time    SECONDS SQL   repeats it for about that long: "samples"
 *   bind    NUMBER        makes that the value of ?1 in what follows, and of no other parameter
 *   also    TYPE    VALUE binds the next parameter, from ?1 on, to an "int", a "float" or a "str"
 *   read    COUNT         reads only so many rows of each statement in what follows; 0 for all
 *   loop    COUNT   SQL   runs it that often, with ?1 counting up: "ms", and "count" and "hash" of
 *                         all the rows
 *   vary    COUNT   SQL   the same, with the number written in place of each ?1, so that no two
 *                         texts are the same
 *   reopen  COUNT   SQL   the same as loop, with a connection opened and closed for each run
 *   kept    COUNT   SQL   runs two statements in turn that often, prepared only once: "ms"
 *   export  FILE    SQL   writes the rows as CSV, with text in quotes and NULL as nothing
 *
 * A time runs from preparing the first statement to finalizing the last, and includes reading and
 * hashing every value. */
#include "bench/runner/rows.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { KEPT_COLUMNS = 16, MAX_SAMPLES = 201, MAX_CONNECTIONS = 64, MAX_PARAMETERS = 64 };

/* Values are only copied while the clock runs, and printed afterwards. */
struct answer {
  int64_t count;
  uint64_t hash; /* of every value's type and bits, in order; answers.py has its twin */
  int64_t most_kept;
  sqlite3_value *(*rows)[KEPT_COLUMNS];
};

typedef void row_visitor(sqlite3_stmt *statement, void *state);

struct parameter {
  int type; /* SQLite's */
  int64_t integer;
  double real;
  char *text;
};

/* With no parameters from `also`, ?1 is bound_value. */
static struct parameter parameters[MAX_PARAMETERS];
static int parameter_count;
static int64_t bound_value;
static int64_t most_read;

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

/* Two hex digits a byte, each pair after `prefix`. */
static void write_hex(sqlite3_value *blob, const char *prefix, FILE *file) {
  const unsigned char *bytes = sqlite3_value_blob(blob);
  for (int i = 0, length = sqlite3_value_bytes(blob); i < length; i++) {
    fputs_unlocked(prefix, file);
    fputc_unlocked("0123456789abcdef"[bytes[i] >> 4], file);
    fputc_unlocked("0123456789abcdef"[bytes[i] & 15], file);
  }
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
  case SQLITE_BLOB:
    printf("{\"blob\":\"");
    write_hex(value, "", stdout);
    printf("\"}");
    break;
  default:
    print_string((const char *)sqlite3_value_text(value));
  }
}

static void bind_parameters(sqlite3_stmt *statement) {
  int wanted = sqlite3_bind_parameter_count(statement);
  if (wanted && !parameter_count)
    sqlite3_bind_int64(statement, 1, bound_value);
  for (int i = 0; i < wanted && i < parameter_count; i++) {
    const struct parameter *parameter = &parameters[i];
    if (parameter->type == SQLITE_INTEGER)
      sqlite3_bind_int64(statement, i + 1, parameter->integer);
    else if (parameter->type == SQLITE_FLOAT)
      sqlite3_bind_double(statement, i + 1, parameter->real);
    else
      sqlite3_bind_text(statement, i + 1, parameter->text, -1, SQLITE_TRANSIENT);
  }
}

/* Returns the milliseconds taken, or prints the error and returns -1. */
static double run(sqlite3 *db, const char *sql, row_visitor *visit, void *state) {
  double start = now_ms();
  while (*sql) {
    sqlite3_stmt *statement;
    int code = sqlite3_prepare_v2(db, sql, -1, &statement, &sql);
    bind_parameters(statement);
    for (int64_t count = 1; statement && sqlite3_step(statement) == SQLITE_ROW; count++) {
      visit(statement, state);
      if (count == most_read)
        break;
    }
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
    if (answer->count < answer->most_kept && i < KEPT_COLUMNS)
      answer->rows[answer->count][i] = sqlite3_value_dup(value);
  }
  answer->count++;
}

static void export_value(sqlite3_value *value, FILE *file) {
  switch (sqlite3_value_type(value)) {
  case SQLITE_NULL:
    break;
  case SQLITE_INTEGER:
    fputs_unlocked((const char *)sqlite3_value_text(value), file);
    break;
  case SQLITE_FLOAT: /* SQLite's own text for a REAL drops digits. */
    fprintf(file, "%.17g", sqlite3_value_double(value));
    break;
  case SQLITE_BLOB: /* as DuckDB reads one */
    fputc_unlocked('"', file);
    write_hex(value, "\\x", file);
    fputc_unlocked('"', file);
    break;
  default:
    fputc_unlocked('"', file);
    for (const unsigned char *text = sqlite3_value_text(value); *text; text++) {
      if (*text == '"')
        fputc_unlocked('"', file);
      fputc_unlocked(*text, file);
    }
    fputc_unlocked('"', file);
  }
}

static void export_row(sqlite3_stmt *statement, void *file) {
  for (int i = 0, count = sqlite3_column_count(statement); i < count; i++) {
    export_value(sqlite3_column_value(statement, i), file);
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

static void command_answer(sqlite3 *db, int64_t most_kept, const char *sql) {
  struct answer answer = {.most_kept = most_kept,
                          .rows = calloc((size_t)most_kept + 1, sizeof *answer.rows)};
  if (!answer.rows) {
    print_error(NULL);
    return;
  }
  double ms = run(db, sql, digest_row, &answer);
  if (ms >= 0)
    printf("\"ms\":%.6f", ms);
  printf(",\"count\":%" PRId64 ",\"hash\":%" PRIu64 ",\"rows\":[", answer.count, answer.hash);
  for (int row = 0; row < answer.count && row < most_kept; row++) {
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
  free(answer.rows);
}

static void command_time(sqlite3 *db, double seconds, const char *sql) {
  double samples[MAX_SAMPLES], end = now_ms() + seconds * 1e3;
  int count = 0;
  do {
    samples[count] = run(db, sql, digest_row, &(struct answer){0});
    if (samples[count] < 0)
      return;
  } while (++count < MAX_SAMPLES && now_ms() < end);
  for (int i = 0; i < count; i++)
    printf("%s%.6f", i ? "," : "\"samples\":[", samples[i]);
  putchar(']');
}

static void command_bind(int64_t value) {
  while (parameter_count)
    free(parameters[--parameter_count].text);
  bound_value = value;
}

static void command_also(const char *type, const char *value) {
  if (parameter_count == MAX_PARAMETERS) {
    print_error("too many parameters");
    return;
  }
  struct parameter parameter = {SQLITE_TEXT, strtoll(value, NULL, 10), strtod(value, NULL),
                                strdup(value)};
  if (!strcmp(type, "int"))
    parameter.type = SQLITE_INTEGER;
  else if (!strcmp(type, "float"))
    parameter.type = SQLITE_FLOAT;
  if (parameter.text)
    parameters[parameter_count++] = parameter;
  else
    print_error(NULL);
}

/* Each of these three returns what run() does. */
typedef double one_run(sqlite3 *db, const char *sql, struct answer *answer);

static double run_same_text(sqlite3 *db, const char *sql, struct answer *answer) {
  return run(db, sql, digest_row, answer);
}

static double run_new_text(sqlite3 *db, const char *sql, struct answer *answer) {
  sqlite3_str *builder = sqlite3_str_new(db);
  for (const char *mark; (mark = strstr(sql, "?1")); sql = mark + 2)
    sqlite3_str_appendf(builder, "%.*s%lld", (int)(mark - sql), sql, (long long)bound_value);
  sqlite3_str_appendall(builder, sql);
  char *text = sqlite3_str_finish(builder);
  if (!text) {
    print_error(NULL);
    return -1;
  }
  double ms = run(db, text, digest_row, answer);
  sqlite3_free(text);
  return ms;
}

static double run_in_new_connection(sqlite3 *db, const char *sql, struct answer *answer) {
  double start = now_ms(), ms = -1;
  sqlite3 *other;
  if (sqlite3_open(sqlite3_db_filename(db, "main"), &other) == SQLITE_OK)
    ms = run(other, sql, digest_row, answer);
  else
    print_error(sqlite3_errmsg(other));
  sqlite3_close(other);
  return ms < 0 ? ms : now_ms() - start;
}

static void command_repeat(sqlite3 *db, one_run *run_once, long count, const char *sql) {
  struct answer answer = {0};
  double total = 0;
  for (long i = 0; i < count; i++, bound_value++) {
    double ms = run_once(db, sql, &answer);
    if (ms < 0)
      return;
    total += ms;
  }
  printf("\"ms\":%.6f,\"count\":%" PRId64 ",\"hash\":%" PRIu64, total, answer.count, answer.hash);
}

static void command_kept(sqlite3 *db, long count, const char *sql) {
  sqlite3_stmt *statements[2] = {NULL};
  double start = now_ms();
  int code = SQLITE_OK;
  for (int k = 0; k < 2 && code == SQLITE_OK; k++)
    code = sqlite3_prepare_v2(db, sql, -1, &statements[k], &sql);
  for (long i = 0; i < 2 * count && code == SQLITE_OK; bound_value += i++ % 2) {
    sqlite3_bind_int64(statements[i % 2], 1, bound_value);
    while (sqlite3_step(statements[i % 2]) == SQLITE_ROW)
      sqlite3_column_int64(statements[i % 2], 0);
    code = sqlite3_reset(statements[i % 2]);
  }
  if (code == SQLITE_OK)
    printf("\"ms\":%.6f", now_ms() - start);
  else
    print_error(sqlite3_errmsg(db));
  sqlite3_finalize(statements[0]);
  sqlite3_finalize(statements[1]);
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

struct connections {
  const char *path;
  int count;
  sqlite3 *all[MAX_CONNECTIONS];
};

/* NULL, or what went wrong. */
static const char *add_connection(struct connections *connections) {
  if (connections->count == MAX_CONNECTIONS)
    return "too many connections";
  sqlite3 **db = &connections->all[connections->count++];
  return sqlite3_open(connections->path, db) || sqlite3_enable_load_extension(*db, 1) ||
                 rows_register(*db)
             ? sqlite3_errmsg(*db)
             : NULL;
}

static void command_connect(struct connections *connections) {
  const char *failure = add_connection(connections);
  if (failure)
    print_error(failure);
}

static void obey(struct connections *connections, char *line) {
  sqlite3 *db = connections->all[connections->count - 1];
  const char *verb = strsep(&line, "\t"), *argument = strsep(&line, "\t");
  const char *sql = strsep(&line, "\n");
  if (!sql)
    print_error("a command has three fields");
  else if (!strcmp(verb, "connect"))
    command_connect(connections);
  else if (!strcmp(verb, "load"))
    command_load(db, argument);
  else if (!strcmp(verb, "answer"))
    command_answer(db, strtoll(argument, NULL, 10), sql);
  else if (!strcmp(verb, "time"))
    command_time(db, strtod(argument, NULL), sql);
  else if (!strcmp(verb, "bind"))
    command_bind(strtoll(argument, NULL, 10));
  else if (!strcmp(verb, "also"))
    command_also(argument, sql);
  else if (!strcmp(verb, "read"))
    most_read = strtoll(argument, NULL, 10);
  else if (!strcmp(verb, "loop"))
    command_repeat(db, run_same_text, strtol(argument, NULL, 10), sql);
  else if (!strcmp(verb, "vary"))
    command_repeat(db, run_new_text, strtol(argument, NULL, 10), sql);
  else if (!strcmp(verb, "reopen"))
    command_repeat(db, run_in_new_connection, strtol(argument, NULL, 10), sql);
  else if (!strcmp(verb, "kept"))
    command_kept(db, strtol(argument, NULL, 10), sql);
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
  struct connections connections = {.path = argv[1]};
  const char *failure = add_connection(&connections);
  if (failure) {
    fprintf(stderr, "runner: %s: %s\n", argv[1], failure);
    return 1;
  }
  unsigned timeout = (unsigned)strtoul(argv[2], NULL, 10);
  char *line = NULL;
  for (size_t capacity = 0; getline(&line, &capacity, stdin) > 0;) {
    alarm(timeout);
    putchar('{');
    obey(&connections, line);
    puts("}");
    fflush(stdout);
    alarm(0);
  }
  free(line);
  alarm(timeout);
  int failed = 0;
  while (connections.count)
    failed |= sqlite3_close(connections.all[--connections.count]) != SQLITE_OK;
  return failed;
}
