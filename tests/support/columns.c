#include "tests/support/columns.h"

#include <iconv.h>

void columns_read(struct ArrowArrayStream *stream, struct ArrowSchema *schema,
                  struct ArrowArray *batch) {
  struct ArrowArray end;
  assert_int_equal(stream->get_schema(stream, schema), 0);
  assert_int_equal(stream->get_next(stream, batch), 0);
  assert_non_null(batch->release);
  assert_int_equal(stream->get_next(stream, &end), 0);
  assert_null(end.release);
  stream->release(stream);
  assert_null(stream->release);
  assert_string_equal(schema->format, "+s");
  assert_int_equal(schema->n_children, batch->n_children);
}

static bool is_null(const struct ArrowArray *array, int64_t row) {
  const uint8_t *validity = array->n_buffers ? array->buffers[0] : NULL;
  return !array->n_buffers || (validity && !(validity[row / 8] >> row % 8 & 1));
}

static bool value_is_same(char format, const struct ArrowArray *array, int64_t row,
                          sqlite3_stmt *stock, int column) {
  int type = sqlite3_column_type(stock, column);
  if (type == SQLITE_NULL || is_null(array, row))
    return type == SQLITE_NULL && is_null(array, row);
  const int64_t *words = array->buffers[1];
  if (format == 'l')
    return type == SQLITE_INTEGER && words[row] == sqlite3_column_int64(stock, column);
  if (format == 'g') {
    double real = sqlite3_column_double(stock, column);
    int64_t bits;
    memcpy(&bits, &real, sizeof bits);
    return (type == SQLITE_INTEGER || type == SQLITE_FLOAT) && words[row] == bits;
  }
  const void *bytes =
      type == SQLITE_TEXT ? sqlite3_column_text(stock, column) : sqlite3_column_blob(stock, column);
  int length = sqlite3_column_bytes(stock, column);
  return format == (type == SQLITE_TEXT ? 'U' : 'Z') && type >= SQLITE_TEXT &&
         words[row + 1] - words[row] == length &&
         (!length || !memcmp((const char *)array->buffers[2] + words[row], bytes, (size_t)length));
}

static const char *column_difference(char format, const struct ArrowArray *array, int64_t rows,
                                     bool has_real) {
  int64_t nulls = 0;
  for (int64_t row = 0; row < array->length; row++)
    nulls += is_null(array, row);
  for (int64_t row = 0; array->n_buffers == 3 && row < array->length; row++)
    if (((const int64_t *)array->buffers[1])[row] > ((const int64_t *)array->buffers[1])[row + 1])
      return "its offsets fall";
  if (format == 'g' && nulls < rows && !has_real)
    return "a column of integers is float64";
  return array->length != rows || array->null_count != nulls ? "a wrong count in a column" : NULL;
}

const char *columns_difference(struct ArrowArrayStream *stream, sqlite3_stmt *stock) {
  struct ArrowSchema schema;
  struct ArrowArray batch;
  columns_read(stream, &schema, &batch);
  bool *has_real = calloc((size_t)batch.n_children, sizeof *has_real);
  const char *difference = NULL;
  int64_t row = 0;
  for (; !difference && sqlite3_step(stock) == SQLITE_ROW; row++) {
    if (row >= batch.length || batch.n_children != sqlite3_column_count(stock))
      difference = "too few rows, or other columns";
    for (int i = 0; !difference && i < batch.n_children; i++) {
      has_real[i] |= sqlite3_column_type(stock, i) == SQLITE_FLOAT;
      if (!value_is_same(*schema.children[i]->format, batch.children[i], row, stock, i))
        difference = sql_format("row %lld differs in column %d", (long long)row, i);
    }
  }
  if (sqlite3_reset(stock) != SQLITE_OK || (!difference && row != batch.length))
    difference = "too many rows";
  for (int i = 0; !difference && i < batch.n_children; i++)
    difference =
        column_difference(*schema.children[i]->format, batch.children[i], row, has_real[i]);
  free(has_real);
  batch.release(&batch);
  schema.release(&schema);
  return difference;
}

static bool text_is_valid(iconv_t converter, bool wide, sqlite3_stmt *stock, int column) {
  char *text =
      (char *)(wide ? sqlite3_column_text16(stock, column) : sqlite3_column_text(stock, column));
  size_t left = (size_t)(wide ? sqlite3_column_bytes16(stock, column) & ~1
                              : sqlite3_column_bytes(stock, column));
  size_t room = 4 * left + 4;
  char *converted = malloc(room), *end = converted;
  bool valid = !left || iconv(converter, &text, &left, &end, &room) != (size_t)-1;
  free(converted);
  return valid;
}

enum { INEXACT = 1 << 6, INVALID = 1 << 7 };

static const char *error_of(unsigned found) {
  bool numbers = found & (1U << SQLITE_INTEGER | 1U << SQLITE_FLOAT);
  if (numbers + !!(found & 1U << SQLITE_TEXT) + !!(found & 1U << SQLITE_BLOB) > 1)
    return "holds both";
  if (found & INEXACT && found & 1U << SQLITE_FLOAT)
    return "holds reals, and an integer that float64 would change";
  return found & INVALID ? "holds text that is not valid" : NULL;
}

const char *columns_expected_error(sqlite3_stmt *stock) {
  sqlite3 *db = sqlite3_db_handle(stock);
  bool wide = strcmp(sql_text(db, "PRAGMA encoding"), "UTF-8") != 0;
  iconv_t converter = iconv_open("UTF-32LE", wide ? "UTF-16LE" : "UTF-8");
  int count = sqlite3_column_count(stock);
  unsigned *found = calloc((size_t)count, sizeof *found);
  while (sqlite3_step(stock) == SQLITE_ROW)
    for (int i = 0; i < count; i++) {
      int type = sqlite3_column_type(stock, i);
      int64_t integer = type == SQLITE_INTEGER ? sqlite3_column_int64(stock, i) : 0;
      found[i] |= 1U << type | ((long double)integer != (double)integer ? INEXACT : 0) |
                  (type == SQLITE_TEXT && !text_is_valid(converter, wide, stock, i) ? INVALID : 0);
    }
  const char *error =
      sqlite3_reset(stock) == SQLITE_OK ? NULL : sql_format("%s", sqlite3_errmsg(db));
  for (int i = 0; !error && i < count; i++)
    error = error_of(found[i]);
  free(found);
  iconv_close(converter);
  return error;
}
