/* A row is kept as its values end to end, each a header and then any string's bytes, so that equal
 * rows are equal memory. */
#include "tests/support/answer.h"

#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct answer_row {
  const char *bytes;
  size_t size;
};

struct header {
  int32_t type, size;
  union {
    int64_t integer;
    double real;
  };
};

static size_t write_value(FILE *stream, sqlite3_stmt *statement, int column) {
  struct header header = {.type = sqlite3_column_type(statement, column), .integer = 0};
  const void *string = NULL;
  if (header.type == SQLITE_INTEGER)
    header.integer = sqlite3_column_int64(statement, column);
  else if (header.type == SQLITE_FLOAT)
    header.real = sqlite3_column_double(statement, column);
  else if (header.type == SQLITE_TEXT)
    string = sqlite3_column_text(statement, column);
  else
    string = sqlite3_column_blob(statement, column);
  header.size = string ? sqlite3_column_bytes(statement, column) : 0;
  fwrite(&header, sizeof header, 1, stream);
  if (string)
    fwrite(string, 1, (size_t)header.size, stream);
  return sizeof header + (size_t)header.size;
}

static struct answer failure(sqlite3 *db) {
  return (struct answer){.code = sqlite3_errcode(db), .error = strdup(sqlite3_errmsg(db))};
}

struct answer answer_rest(sqlite3_stmt *statement) {
  char *bytes, *index;
  size_t byte_count, index_size;
  FILE *values = open_memstream(&bytes, &byte_count), *rows = open_memstream(&index, &index_size);
  int code;
  while ((code = sqlite3_step(statement)) == SQLITE_ROW) {
    struct answer_row row = {0};
    for (int i = 0; i < sqlite3_column_count(statement); i++)
      row.size += write_value(values, statement, i);
    fwrite(&row, sizeof row, 1, rows);
  }
  fclose(values);
  fclose(rows);
  struct answer answer = {0};
  if (code != SQLITE_DONE)
    answer = failure(sqlite3_db_handle(statement));
  sqlite3_reset(statement);
  answer.bytes = bytes;
  answer.rows = (struct answer_row *)index;
  answer.row_count = index_size / sizeof *answer.rows;
  for (size_t i = 0; i < answer.row_count; bytes += answer.rows[i++].size)
    answer.rows[i].bytes = bytes;
  return answer;
}

static bool bind_parameters(sqlite3_stmt *statement, const char *parameters) {
  char *sql = sqlite3_mprintf("SELECT %s", parameters);
  sqlite3_stmt *values;
  sqlite3_prepare_v2(sqlite3_db_handle(statement), sql, -1, &values, NULL);
  bool bound = values && sqlite3_step(values) == SQLITE_ROW;
  for (int i = 0; bound && i < sqlite3_column_count(values); i++)
    bound = sqlite3_bind_value(statement, i + 1, sqlite3_column_value(values, i)) == SQLITE_OK;
  sqlite3_finalize(values);
  sqlite3_free(sql);
  return bound;
}

struct answer answer_of(sqlite3 *db, const char *sql, const char *parameters) {
  sqlite3_stmt *statement;
  if (sqlite3_prepare_v2(db, sql, -1, &statement, NULL) != SQLITE_OK)
    return failure(db);
  struct answer answer = {.code = SQLITE_MISUSE};
  if (!parameters || bind_parameters(statement, parameters))
    answer = answer_rest(statement);
  else
    answer.error = strdup("the parameters do not fit the statement");
  sqlite3_finalize(statement);
  return answer;
}

void answer_free(struct answer *answer) {
  free(answer->error);
  free(answer->rows);
  free(answer->bytes);
  *answer = (struct answer){0};
}

static int compare_rows(const void *left, const void *right) {
  const struct answer_row *a = left, *b = right;
  if (a->size != b->size)
    return a->size < b->size ? -1 : 1;
  return memcmp(a->bytes, b->bytes, a->size);
}

void answer_sort(struct answer *answer) {
  if (answer->row_count)
    qsort(answer->rows, answer->row_count, sizeof *answer->rows, compare_rows);
}

ptrdiff_t answer_difference(const struct answer *left, const struct answer *right) {
  size_t row = 0;
  while (row < left->row_count && row < right->row_count &&
         compare_rows(&left->rows[row], &right->rows[row]) == 0)
    row++;
  return row == left->row_count && row == right->row_count ? -1 : (ptrdiff_t)row;
}

/* The fewest digits, from 15, that give the same double back. */
static void print_real(FILE *stream, double real) {
  char text[32];
  for (int digits = 15; digits <= 17; digits++) {
    snprintf(text, sizeof text, "%.*g", digits, real);
    if (strtod(text, NULL) == real)
      break;
  }
  if (isinf(real))
    fputs(real < 0 ? "-9e999" : "9e999", stream);
  else
    fprintf(stream, "%s%s", text, strpbrk(text, ".e") ? "" : ".0");
}

static void print_value(FILE *stream, struct header header, const char *string) {
  if (header.type == SQLITE_NULL) {
    fputs("NULL", stream);
  } else if (header.type == SQLITE_INTEGER) {
    fprintf(stream, "%lld", (long long)header.integer);
  } else if (header.type == SQLITE_FLOAT) {
    print_real(stream, header.real);
  } else {
    fputs(header.type == SQLITE_BLOB ? "x'" : "'", stream);
    for (int i = 0; i < header.size; i++)
      if (header.type == SQLITE_BLOB)
        fprintf(stream, "%02x", (unsigned char)string[i]);
      else if (string[i] == '\'' || !string[i])
        fputs(string[i] ? "''" : "'||char(0)||'", stream);
      else
        fputc(string[i], stream);
    fputc('\'', stream);
  }
}

char *answer_print(const struct answer *answer, size_t first, size_t count) {
  char *text;
  size_t size;
  FILE *stream = open_memstream(&text, &size);
  for (size_t i = first; i < answer->row_count && i - first < count; i++) {
    const struct answer_row *row = &answer->rows[i];
    for (size_t at = 0; at < row->size;) {
      struct header header;
      memcpy(&header, row->bytes + at, sizeof header);
      fputs(at ? ", " : i > first ? "; " : "", stream);
      print_value(stream, header, row->bytes + at + sizeof header);
      at += sizeof header + (size_t)header.size;
    }
  }
  fclose(stream);
  return text;
}
