#include "ext/source/evaluator.h"

#include "ext/plan/builder.h"
#include "ext/plan/hash.h"

#include <stdlib.h>

/* A message may quote the value that caused it, so there can be as many as there are rows. */
enum { MESSAGE_LIMIT = 256, MESSAGE_BYTES = 320, ROWS_BETWEEN_POLLS = 4096 };

struct evaluator {
  sqlite3 *db;
  struct arena arena;
  int message_count;
  const char *messages[MESSAGE_LIMIT];
};

struct evaluator *evaluator_open(sqlite3 *db, struct status *status) {
  struct evaluator *evaluator = calloc(1, sizeof *evaluator);
  if (evaluator)
    evaluator->db = db;
  else
    status_no_memory(status);
  return evaluator;
}

void evaluator_close(struct evaluator *evaluator) {
  if (evaluator)
    arena_clear(&evaluator->arena);
  free(evaluator);
}

/* function_list's result columns. */
enum { LIST_NAME = 0, LIST_BUILTIN = 1, LIST_ARGUMENTS = 4, LIST_FLAGS = 5 };

/* PRAGMA case_sensitive_like registers SQLite's own like() the way an application would. Only for
 * its own does the planner look at a bound pattern, and so prepare the statement again. */
static bool like_is_sqlites(sqlite3 *db, int arguments, bool *own, struct status *status) {
  sqlite3_stmt *statement =
      sqlite_prepare(db, status, "SELECT 1 FROM sqlite_master WHERE name LIKE ?1 %s LIMIT 0",
                     arguments == 3 ? "ESCAPE '!'" : "");
  bool ok = statement;
  if (ok) {
    sqlite3_bind_int(statement, 1, 0);
    sqlite_next(statement, &ok, status);
    *own = sqlite3_stmt_status(statement, SQLITE_STMTSTATUS_REPREPARE, 0) > 0;
  }
  sqlite3_finalize(statement);
  return ok;
}

static bool check_replacement(sqlite3 *db, sqlite3_stmt *list, const char *name,
                              struct status *status) {
  int flags = sqlite3_column_int(list, LIST_FLAGS), trusted = 0;
  int arguments = sqlite3_column_int(list, LIST_ARGUMENTS);
  sqlite3_db_config(db, SQLITE_DBCONFIG_TRUSTED_SCHEMA, -1, &trusted);
  const char *fault = NULL;
  if (flags & SQLITE_DIRECTONLY)
    fault = "is direct-only";
  else if (!(flags & SQLITE_DETERMINISTIC))
    fault = "is not deterministic";
  else if (!trusted && !(flags & SQLITE_INNOCUOUS))
    fault = "is not innocuous, while trusted_schema is off";
  bool own = false;
  if (fault && sqlite3_stricmp(name, "like") == 0 && !like_is_sqlites(db, arguments, &own, status))
    return false;
  return !fault || own ||
         status_fail(status, STATUS_ERROR,
                     "the application has replaced %s() by a function that %s; call it in the "
                     "outer query",
                     name, fault);
}

bool evaluator_check(struct evaluator *evaluator, const struct plan *plan, struct status *status) {
  if (plan->call_count == 0)
    return true;
  bool *found = calloc((size_t)plan->call_count, sizeof *found);
  if (!found)
    return status_no_memory(status);
  sqlite3_stmt *list = sqlite_prepare(evaluator->db, status, "PRAGMA function_list");
  bool ok = list && (sqlite3_column_count(list) > LIST_FLAGS ||
                     status_fail(status, STATUS_ERROR,
                                 "%s() cannot be checked without PRAGMA function_list; call it in "
                                 "the outer query",
                                 plan->calls[0]));
  while (ok && sqlite_next(list, &ok, status)) {
    const char *name = sqlite_text(list, LIST_NAME, status);
    ok = name;
    for (int i = 0; ok && i < plan->call_count; i++) {
      if (sqlite3_stricmp(name, plan->calls[i]) != 0)
        continue;
      found[i] = true;
      ok = sqlite3_column_int(list, LIST_BUILTIN) ||
           check_replacement(evaluator->db, list, name, status);
    }
  }
  for (int i = 0; ok && i < plan->call_count; i++)
    ok = found[i] || status_fail(status, STATUS_ERROR, "SQLite %s has no function %s()",
                                 sqlite3_libversion(), plan->calls[i]);
  sqlite3_finalize(list);
  free(found);
  return ok;
}

struct evaluation {
  struct evaluator *evaluator;
  struct control *control;
  enum encoding encoding;
  const struct column *const *inputs;
  int input_count;
  const enum conversion *conversion; /* NULL for an expression */

  sqlite3_stmt *statement;
  struct builder *builder;
  bool met_error;
  /* With one input, a row that holds each value, and a short cut to it from a code. */
  struct hash_table seen;
  uint32_t *code_rows; /* plus one; may be NULL */
};

static bool error_value(struct evaluator *evaluator, const char *message, struct value *value,
                        struct status *status) {
  *value = value_overflow();
  if (strcmp(message, "integer overflow") == 0)
    return true;
  int i = 0;
  while (i < evaluator->message_count &&
         strncmp(evaluator->messages[i], message, MESSAGE_BYTES) != 0)
    i++;
  if (i == evaluator->message_count && i < MESSAGE_LIMIT) {
    size_t length = strnlen(message, MESSAGE_BYTES);
    if (!(evaluator->messages[i] = arena_copy(&evaluator->arena, message, length, status)))
      return false;
    evaluator->message_count++;
  }
  value->bits = (uintptr_t)(i < MESSAGE_LIMIT ? evaluator->messages[i] : "an SQL function failed");
  return true;
}

static bool conversion_may_change(enum conversion conversion, const struct datum *datum,
                                  enum encoding encoding) {
  if (conversion == CONVERT_TEXT_AFFINITY)
    return 1U << datum->value.tag & HAS_NUMBER;
  return datum->value.tag == TAG_CODE &&
         (conversion != CONVERT_NUMERIC_AFFINITY || string_may_be_number(datum->string, encoding));
}

/* SQL has no way to ask for numeric affinity, or for what sum() makes of a value. */
static bool read_result(const struct evaluation *evaluation, struct datum *datum) {
  sqlite3_value *value = sqlite3_column_value(evaluation->statement, 0);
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
static bool run_statement(struct evaluation *evaluation, struct datum *result) {
  struct status *status = &evaluation->control->status;
  sqlite3 *db = evaluation->evaluator->db;
  int code = sqlite3_step(evaluation->statement);
  if (code == SQLITE_ROW)
    return read_result(evaluation, result) || status_no_memory(status);
  if ((code & 0xff) != SQLITE_ERROR && (code & 0xff) != SQLITE_TOOBIG)
    return sqlite_fail(status, db, code);
  evaluation->met_error = true;
  return error_value(evaluation->evaluator, sqlite3_errmsg(db), &result->value, status);
}

static bool evaluate_row(struct evaluation *evaluation, uint32_t row) {
  const enum conversion *conversion = evaluation->conversion;
  for (int i = 0; i < evaluation->input_count; i++) {
    struct datum input = column_at(evaluation->inputs[i], row);
    if (input.value.tag == TAG_ERROR ||
        (conversion && !conversion_may_change(*conversion, &input, evaluation->encoding)))
      return builder_set(evaluation->builder, 0, row, &input);
    if (!sqlite_bind(evaluation->statement, i + 1, &input, evaluation->encoding,
                     &evaluation->control->status))
      return false;
  }
  struct datum result;
  bool ok = run_statement(evaluation, &result) && builder_set(evaluation->builder, 0, row, &result);
  sqlite3_reset(evaluation->statement);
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
static uint32_t first_row_like(struct evaluation *evaluation, uint32_t row) {
  const struct column *column = evaluation->inputs[0];
  struct value value = vector_at(&column->values, row);
  bool coded = value.tag == TAG_CODE;
  if (coded && evaluation->code_rows && evaluation->code_rows[value.bits])
    return evaluation->code_rows[value.bits] - 1;
  if (!coded && evaluation->conversion && *evaluation->conversion != CONVERT_TEXT_AFFINITY)
    return row;

  struct hash_table *seen = &evaluation->seen;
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
  if (coded && evaluation->code_rows)
    evaluation->code_rows[value.bits] = slot->index + 1;
  return slot->index;
}

static bool evaluate_rows(struct evaluation *evaluation, uint32_t count) {
  struct control *control = evaluation->control;
  const struct dictionary *dictionary =
      evaluation->input_count == 1 ? evaluation->inputs[0]->dictionary : NULL;
  if (dictionary && dictionary_count(dictionary) < count &&
      !(evaluation->code_rows = calloc(dictionary_count(dictionary) + 1, sizeof(uint32_t))))
    return status_no_memory(&control->status);
  for (uint32_t row = 0; row < count; row++) {
    uint32_t first = evaluation->input_count == 1   ? first_row_like(evaluation, row)
                     : evaluation->input_count == 0 ? 0
                                                    : row;
    if (first == ROW_NONE)
      return status_no_memory(&control->status);
    if (first < row)
      builder_repeat(evaluation->builder, 0, row, first);
    else if (!evaluate_row(evaluation, row))
      return false;
    if ((row + 1) % ROWS_BETWEEN_POLLS == 0 && !control_continue(control))
      return false;
  }
  return true;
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

static struct column *evaluate(struct evaluation *evaluation, const char *sql, uint32_t count) {
  struct control *control = evaluation->control;
  sqlite3 *db = evaluation->evaluator->db;
  struct column *column = NULL;
  if ((evaluation->statement = prepare(evaluation, sql)) &&
      (evaluation->builder = builder_open(control, 1, 1, count, evaluation->encoding))) {
    builder_keep_distinct(evaluation->builder);
    if (builder_extend(evaluation->builder, count) && evaluate_rows(evaluation, count))
      builder_finish(evaluation->builder, count, &column);
  }
  free(evaluation->code_rows);
  hash_clear(&evaluation->seen);
  builder_close(evaluation->builder);
  sqlite3_finalize(evaluation->statement);
  if (evaluation->met_error)
    sqlite_clear_error(db);
  return column;
}

struct column *evaluator_run(struct evaluator *evaluator, struct control *control,
                             const struct expr_sql *sql, struct column *const *inputs,
                             uint32_t count, enum encoding encoding) {
  struct evaluation evaluation = {evaluator, control, encoding,
                                  .inputs = (const struct column *const *)inputs,
                                  .input_count = sql->slot_count};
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
  struct evaluation evaluation = {evaluator, control, encoding,
                                  &column,   1,       .conversion = &conversion};
  return evaluate(&evaluation, sql[conversion], column->count);
}
