#include "ext/source/evaluator.h"

#include "ext/column/builder.h"
#include "ext/column/hash.h"
#include "ext/source/helper_connection.h"
#include "kernels/common/memory.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

/* A message may quote the value that caused it, so there can be as many as there are rows. */
enum { MESSAGE_LIMIT = 256, MESSAGE_BYTES = 320 };

/* Opening a connection takes about as long as a hundred rows do. */
enum { TASK_ROWS = 1024, ROWS_A_THREAD = 4096 };

struct evaluator {
  sqlite3 *db;
  pthread_mutex_t lock; /* of the rest */
  struct arena arena;
  int message_count;
  const char *messages[MESSAGE_LIMIT];
};

struct evaluator *evaluator_open(sqlite3 *db, struct status *status) {
  struct evaluator *evaluator = calloc(1, sizeof *evaluator);
  if (evaluator)
    *evaluator = (struct evaluator){db, .lock = PTHREAD_MUTEX_INITIALIZER};
  else
    status_no_memory(status);
  return evaluator;
}

void evaluator_close(struct evaluator *evaluator) {
  if (evaluator)
    arena_clear(&evaluator->arena);
  free(evaluator);
}

/* One thread's share. The first runs on the calling thread, and on the user's connection. */
struct worker {
  _Alignas(64) sqlite3_stmt *statement;
  struct hash_table seen; /* with one varying input, a row that holds each value */
  bool met_error, builder_failed;
  struct status status;
};

struct evaluation {
  struct evaluator *evaluator;
  struct control *control;
  enum encoding encoding;
  const struct column *const *inputs;
  int input_count;
  const enum conversion *conversion; /* NULL for an expression */
  bool built_in;

  const struct column *varying; /* the input in which values may repeat, if there is just one */
  struct builder *builder;
  struct worker *workers;
  int worker_count;
  uint32_t done; /* rows before those that the threads are at */
  atomic_bool failed;
};

static bool error_value(struct evaluator *evaluator, const char *message, struct value *value,
                        struct status *status) {
  *value = value_overflow();
  if (strcmp(message, "integer overflow") == 0)
    return true;
  pthread_mutex_lock(&evaluator->lock);
  int i = 0;
  while (i < evaluator->message_count &&
         strncmp(evaluator->messages[i], message, MESSAGE_BYTES) != 0)
    i++;
  if (i == evaluator->message_count && i < MESSAGE_LIMIT) {
    size_t length = strnlen(message, MESSAGE_BYTES);
    evaluator->messages[i] = arena_copy(&evaluator->arena, message, length, status);
    evaluator->message_count += evaluator->messages[i] != NULL;
  }
  value->bits = (uintptr_t)(i < MESSAGE_LIMIT ? evaluator->messages[i] : "an SQL function failed");
  pthread_mutex_unlock(&evaluator->lock);
  return value->bits;
}

static bool conversion_may_change(enum conversion conversion, const struct datum *datum,
                                  enum encoding encoding) {
  if (conversion == CONVERT_TEXT_AFFINITY)
    return 1U << datum->value.tag & HAS_NUMBER;
  return datum->value.tag == TAG_CODE &&
         (conversion != CONVERT_NUMERIC_AFFINITY || string_may_be_number(datum->string, encoding));
}

/* SQL has no way to ask for numeric affinity, or for what sum() makes of a value. */
static bool read_result(const struct evaluation *evaluation, sqlite3_stmt *statement,
                        struct datum *datum) {
  sqlite3_value *value = sqlite3_column_value(statement, 0);
  const enum conversion *conversion = evaluation->conversion;
  if (conversion && *conversion == CONVERT_NUMERIC_AFFINITY) {
    sqlite3_value_numeric_type(value);
  } else if (conversion && *conversion == CONVERT_ADDEND &&
             sqlite3_value_numeric_type(value) != SQLITE_INTEGER) {
    datum->value = value_real(sqlite3_value_double(value));
    return true;
  }
  return sqlite_read_value(value, evaluation->encoding, datum);
}

/* A failure that is the row's own fault becomes its value. */
static bool run_statement(const struct evaluation *evaluation, struct worker *worker,
                          struct datum *result) {
  sqlite3 *db = sqlite3_db_handle(worker->statement);
  int code = sqlite3_step(worker->statement);
  if (code == SQLITE_ROW)
    return read_result(evaluation, worker->statement, result) || status_no_memory(&worker->status);
  if ((code & 0xff) != SQLITE_ERROR && (code & 0xff) != SQLITE_TOOBIG)
    return sqlite_fail(&worker->status, db, code);
  worker->met_error = true;
  return error_value(evaluation->evaluator, sqlite3_errmsg(db), &result->value, &worker->status);
}

static bool put(const struct evaluation *evaluation, struct worker *worker, uint32_t row,
                const struct datum *datum) {
  worker->builder_failed =
      !builder_put(evaluation->builder, (int)(worker - evaluation->workers), 0, row, datum);
  return !worker->builder_failed;
}

static bool evaluate_row(const struct evaluation *evaluation, struct worker *worker, uint32_t row) {
  const enum conversion *conversion = evaluation->conversion;
  for (int i = 0; i < evaluation->input_count; i++) {
    struct datum input =
        column_at(evaluation->inputs[i], evaluation->inputs[i]->count > 1 ? row : 0);
    if (input.value.tag == TAG_ERROR ||
        (conversion && !conversion_may_change(*conversion, &input, evaluation->encoding)))
      return put(evaluation, worker, row, &input);
    if (!sqlite_bind(worker->statement, i + 1, &input, evaluation->encoding, &worker->status))
      return false;
  }
  struct datum result;
  bool ok = run_statement(evaluation, worker, &result) && put(evaluation, worker, row, &result);
  sqlite3_reset(worker->statement);
  return ok;
}

static bool is_identical(const struct column *column, const struct hash_slot *slot,
                         const struct datum *datum) {
  if (datum->value.tag != TAG_CODE)
    return slot->bits == datum->value.bits &&
           (!column->values.tags || column->values.tags[slot->index] == datum->value.tag);
  struct datum other = column_at(column, slot->index);
  return datum_compare(datum, &other, COLLATION_BINARY, ENCODING_UTF8) == 0;
}

/* An earlier row that holds the same value, or else this one. ROW_NONE if out of memory. */
static uint32_t first_row_like(const struct evaluation *evaluation, struct hash_table *seen,
                               uint32_t row) {
  const struct column *column = evaluation->varying;
  struct value value = vector_at(&column->values, row);
  bool coded = value.tag == TAG_CODE;
  if (!coded && evaluation->conversion && *evaluation->conversion != CONVERT_TEXT_AFFINITY)
    return row;

  if (seen->count == HASH_LIMIT)
    hash_clear(seen);
  if (hash_is_full(seen) && !hash_grow(seen))
    return ROW_NONE;
  struct datum datum = column_at(column, row);
  uint32_t hash = coded ? hash_string(datum.string) : hash_word(value.bits);
  struct hash_slot *slot = hash_first(seen, hash);
  while (slot->hash && !(slot->hash == hash && is_identical(column, slot, &datum)))
    slot = hash_next(seen, slot);
  if (!slot->hash) {
    *slot = (struct hash_slot){.bits = value.bits, .hash = hash, .index = row};
    seen->count++;
  }
  return slot->index;
}

static void evaluate_range(void *context, size_t first, size_t end, int number) {
  struct evaluation *evaluation = context;
  struct worker *worker = &evaluation->workers[number];
  bool ok = !evaluation->failed;
  for (uint32_t row = evaluation->done + (uint32_t)first; ok && row < evaluation->done + end;
       row++) {
    uint32_t like = evaluation->varying ? first_row_like(evaluation, &worker->seen, row) : row;
    if (like < row)
      builder_repeat(evaluation->builder, 0, row, like);
    else
      ok = like == row ? evaluate_row(evaluation, worker, row) : status_no_memory(&worker->status);
  }
  if (!ok)
    evaluation->failed = true;
}

/* A column that has about as many ranked strings as rows has few repeats. */
static const struct column *find_varying(const struct evaluation *evaluation) {
  const struct column *varying = NULL;
  for (int i = 0; i < evaluation->input_count; i++) {
    if (evaluation->inputs[i]->count > 1 && varying)
      return NULL;
    varying = evaluation->inputs[i]->count > 1 ? evaluation->inputs[i] : varying;
  }
  return varying && varying->dictionary && !(varying->summary.tags & HAS_NUMBER) &&
                 dictionary_is_ranked(varying->dictionary, COLLATION_BINARY) &&
                 dictionary_count(varying->dictionary) + 1 - varying->count < 2
             ? NULL
             : varying;
}

/* The next rows, and how many were done in a second. */
static bool evaluate_on_threads(struct evaluation *evaluation, int threads, uint32_t rows,
                                double *rate) {
  struct control *control = evaluation->control;
  int all = control->threads;
  control->threads = threads;
  double start_ms = control_now_ms();
  bool ok = control_ranges(control, rows, TASK_ROWS, evaluate_range, evaluation);
  double seconds = (control_now_ms() - start_ms) / 1e3;
  control->threads = all;
  evaluation->done += rows;
  *rate = rows / (seconds + 1e-9);
  return ok;
}

/* Most builds of SQLite take one lock for every allocation in the process, and then two threads
 * parse JSON more slowly than one does. So the threads double only for as long as that helps. */
static bool evaluate_rows(struct evaluation *evaluation, uint32_t count) {
  struct control *control = evaluation->control;
  evaluation->varying = find_varying(evaluation);
  int best = 1;
  double best_rate = 0, rate;
  bool ok = true;
  for (int threads = 1; ok && best < evaluation->worker_count && evaluation->done < count;
       threads = MINIMUM(2 * threads, evaluation->worker_count)) {
    uint32_t rows = MINIMUM((uint32_t)threads * ROWS_A_THREAD, count - evaluation->done);
    ok = evaluate_on_threads(evaluation, threads, rows, &rate);
    if (rate < best_rate)
      break;
    best = threads;
    best_rate = rate;
  }
  ok = ok && evaluate_on_threads(evaluation, best, count - evaluation->done, &rate);
  for (int i = 0; ok && i < evaluation->worker_count; i++) {
    const struct worker *worker = &evaluation->workers[i];
    if (worker->builder_failed)
      return builder_explain(evaluation->builder);
    if (!(ok = worker->status.code == STATUS_OK))
      control->status = worker->status;
  }
  return ok;
}

/* Older versions take a bound blob for UTF-8 when they turn it into text or a number, but a stored
 * one for the database's encoding. A UNION passes each parameter through a record. */
static sqlite3_stmt *prepare(const struct evaluation *evaluation, const char *sql) {
  struct status *status = &evaluation->control->status;
  sqlite3 *db = evaluation->evaluator->db;
  bool blobs = false;
  for (int i = 0; i < evaluation->input_count; i++) {
    struct dictionary *dictionary = evaluation->inputs[i]->dictionary;
    blobs |= dictionary && dictionary_contents(dictionary) & STRINGS_BLOB;
  }
  if (!blobs || evaluation->encoding == ENCODING_UTF8)
    return sqlite_prepare(db, status, "SELECT %s", sql);
  sqlite3_str *text = sqlite3_str_new(NULL);
  sqlite3_str_appendall(text, "SELECT ");
  for (int length; *sql; sql += length) {
    length = (int)(sqlite_skip(sql) - sql);
    if (*sql == '?') {
      length += (int)strspn(sql + 1, "0123456789");
      sqlite3_str_appendf(text, "(SELECT %.*s UNION SELECT %.*s)", length, sql, length, sql);
    } else {
      sqlite3_str_append(text, sql, length);
    }
  }
  return sqlite_prepare_text(db, status, text);
}

static bool start_workers(struct evaluation *evaluation, const char *sql, uint32_t count) {
  sqlite3_stmt *statements[CONTROL_MAX_THREADS] = {prepare(evaluation, sql)};
  if (!statements[0])
    return false;
  int wanted = (int)MINIMUM(count / ROWS_A_THREAD, (uint32_t)evaluation->control->threads);
  wanted = evaluation->built_in && evaluation->encoding == ENCODING_UTF8 ? MAXIMUM(wanted, 1) : 1;
  if (!(evaluation->workers = memory_allocate((size_t)wanted * sizeof *evaluation->workers))) {
    sqlite3_finalize(statements[0]);
    return status_no_memory(&evaluation->control->status);
  }
  evaluation->worker_count =
      1 + helpers_prepare(evaluation->evaluator->db, sqlite3_sql(statements[0]), wanted - 1,
                          statements + 1);
  for (int i = 0; i < evaluation->worker_count; i++)
    evaluation->workers[i] = (struct worker){.statement = statements[i]};
  return true;
}

static void end_workers(struct evaluation *evaluation) {
  struct worker *workers = evaluation->workers;
  sqlite3_finalize(workers->statement);
  if (workers->met_error)
    sqlite_clear_error(evaluation->evaluator->db);
  for (int i = 0; i < evaluation->worker_count; i++) {
    hash_clear(&workers[i].seen);
    if (i)
      helper_close(workers[i].statement);
  }
  free(workers);
}

static struct column *evaluate(struct evaluation *evaluation, const char *sql, uint32_t count) {
  struct column *column = NULL;
  if (!start_workers(evaluation, sql, count))
    return NULL;
  if ((evaluation->builder = builder_open(evaluation->control, 1, evaluation->worker_count, count,
                                          evaluation->encoding))) {
    builder_keep_distinct(evaluation->builder);
    if (builder_extend(evaluation->builder, count) && evaluate_rows(evaluation, count))
      builder_finish(evaluation->builder, count, &column);
  }
  builder_close(evaluation->builder);
  end_workers(evaluation);
  return column;
}

struct column *evaluator_run(struct evaluator *evaluator, struct control *control,
                             const struct expr_sql *sql, struct column *const *inputs,
                             uint32_t count, enum encoding encoding) {
  struct evaluation evaluation = {evaluator,
                                  control,
                                  encoding,
                                  .inputs = (const struct column *const *)inputs,
                                  .input_count = sql->input_count,
                                  .built_in = sql->built_in};
  return evaluate(&evaluation, sql->text, count);
}

static bool conversion_may_change_any(enum conversion conversion, const struct column *column) {
  if (conversion == CONVERT_TEXT_AFFINITY)
    return column->summary.tags & HAS_NUMBER;
  return column->summary.tags & HAS_CODE &&
         (conversion != CONVERT_NUMERIC_AFFINITY ||
          dictionary_contents(column->dictionary) & STRINGS_MAY_BE_NUMBERS);
}

struct column *evaluator_convert(struct evaluator *evaluator, struct control *control,
                                 const struct column *column, enum conversion conversion,
                                 enum encoding encoding) {
  static const char *const sql[] = {[CONVERT_NUMERIC_AFFINITY] = "?1",
                                    [CONVERT_TEXT_AFFINITY] = "CAST(?1 AS TEXT)",
                                    [CONVERT_OPERAND] = "?1 * 1",
                                    [CONVERT_ADDEND] = "?1"};
  if (!conversion_may_change_any(conversion, column))
    return column_retain((struct column *)column);
  struct evaluation evaluation = {
      evaluator, control, encoding, &column, 1, .conversion = &conversion, .built_in = true};
  return evaluate(&evaluation, sql[conversion], column->count);
}
