#include "ext/api/conditions.h"

#include <limits.h>

static enum affinity affinity_of(const struct table *table, int column) {
  return column == table_rowid_column(table) ? AFFINITY_INTEGER
                                             : table->plan->columns[column].declared.affinity;
}

/* SQLite turns an IN of one value into an equality, and may turn IS NULL either way. */
static enum comparison family_of(enum comparison comparison) {
  return comparison == COMPARE_IN            ? COMPARE_EQUAL
         : comparison == COMPARE_IS_NULL     ? COMPARE_IS
         : comparison == COMPARE_IS_NOT_NULL ? COMPARE_IS_NOT
                                             : comparison;
}

/* How many more such tests SQLite has handed down than the statement's WHERE has. */
static int surplus(const struct table *table, const struct shape *shape,
                   const struct statement *statement, int column, enum comparison comparison) {
  int count = 0;
  for (int i = 0; i < shape->test_count; i++)
    count += shape->tests[i].column == column &&
             family_of(shape->tests[i].comparison) == family_of(comparison);
  int written = column == table_rowid_column(table) ? -1 : column;
  for (int i = 0; i < statement->test_count; i++)
    count -= statement->tests[i].column == written &&
             family_of(statement->tests[i].comparison) == family_of(comparison);
  return count;
}

bool conditions_cover_statement(const struct table *table, const struct shape *shape,
                                const struct statement *statement) {
  for (int i = 0; i < statement->test_count; i++) {
    const struct statement_test *test = &statement->tests[i];
    if (surplus(table, shape, statement,
                test->column < 0 ? table_rowid_column(table) : test->column, test->comparison) < 0)
      return false;
  }
  return true;
}

static bool has_value(enum comparison comparison) {
  return comparison != COMPARE_IS_NULL && comparison != COMPARE_IS_NOT_NULL;
}

bool conditions_need_statement(const struct table *table, const struct shape *shape) {
  for (int i = 0; i < shape->test_count; i++) {
    const struct shape_test *test = &shape->tests[i];
    if (has_value(test->comparison) &&
        (test->literal || affinity_of(table, test->column) < AFFINITY_NUMERIC))
      return true;
  }
  return false;
}

/* A longer list is probably the same for every probe, and would cost each of them its length. */
enum { PROBED_LIST_VALUES = 64 };

struct value_reader {
  struct table *table;
  int most_values; /* of a list */
  bool to_text;    /* the subject's TEXT affinity is sure to apply */
  struct arena *arena;
  struct status *status;
};

static bool copy_datum(const struct value_reader *reader, sqlite3_value *value, bool as_text,
                       struct datum *datum) {
  enum encoding encoding = reader->table->plan->schema->encoding;
  datum->value = value_make(TAG_CODE, 0);
  if (as_text ? !sqlite_read_text(value, encoding, &datum->string)
              : !sqlite_read_value(value, encoding, datum))
    return status_no_memory(reader->status);
  return datum->value.tag != TAG_CODE ||
         (datum->string.bytes = (const uint8_t *)arena_copy(reader->arena, datum->string.bytes,
                                                            datum->string.length, reader->status));
}

/* Applies text affinity, or else numeric affinity, to a copy: SQLite may use the value itself
 * again. The copy is a statement's, since newer versions cannot convert one from sqlite3_value_dup.
 */
static bool convert(const struct value_reader *reader, sqlite3_value *value, bool as_text,
                    struct datum *datum) {
  struct table *table = reader->table;
  sqlite3 *db = table->connection->db;
  if (!table->echo && !(table->echo = sqlite_prepare(db, reader->status, "SELECT ?1")))
    return false;
  int code = sqlite3_bind_value(table->echo, 1, value);
  bool ok = code == SQLITE_OK || sqlite_fail(reader->status, db, code);
  if (ok && sqlite_next(table->echo, &ok, reader->status)) {
    sqlite3_value *copy = sqlite3_column_value(table->echo, 0);
    if (as_text || sqlite3_value_numeric_type(copy) != SQLITE_TEXT)
      ok = copy_datum(reader, copy, as_text, datum);
  }
  sqlite3_reset(table->echo);
  return ok;
}

static bool read_value(const struct value_reader *reader, sqlite3_value *value, struct datum *datum,
                       struct datum *number) {
  int type = sqlite3_value_type(value);
  if (!copy_datum(reader, value, false, datum))
    return false;
  *number = *datum;
  if (type == SQLITE_TEXT &&
      string_may_be_number(datum->string, reader->table->plan->schema->encoding))
    return convert(reader, value, false, number);
  return !reader->to_text || (type != SQLITE_INTEGER && type != SQLITE_FLOAT) ||
         convert(reader, value, true, datum);
}

/* Reads an IN's values, or with no room for them counts them, until there are too many. Negative on
 * failure. */
static int read_list(const struct value_reader *reader, sqlite3_value *list, struct datum *values,
                     struct datum *numbers) {
  sqlite3_value *value;
  int count = 0, code = sqlite3_vtab_in_first(list, &value);
  for (; code == SQLITE_OK && value && count <= reader->most_values;
       code = sqlite3_vtab_in_next(list, &value), count++)
    if (values && !read_value(reader, value, &values[count], &numbers[count]))
      return -1;
  if (code == SQLITE_OK || code == SQLITE_DONE)
    return count;
  reader->status->host_code = code;
  status_fail(reader->status, STATUS_HOST, "%s", sqlite3_errstr(code));
  return -1;
}

static bool read_values(const struct value_reader *reader, sqlite3_value *argument,
                        struct condition *condition) {
  bool list = condition->comparison == COMPARE_IN;
  int count = list ? read_list(reader, argument, NULL, NULL) : has_value(condition->comparison);
  if (count > reader->most_values) {
    condition->comparison = COMPARE_IS_NOT_NULL; /* all that is left of the test */
    return true;
  }
  struct datum *values =
      count < 0 ? NULL
                : arena_allocate(reader->arena, 2 * (size_t)count, sizeof *values, reader->status);
  if (!values)
    return false;
  struct datum *numbers = values + count;
  condition->value_count = count;
  condition->values = condition->affinity >= AFFINITY_NUMERIC ? numbers : values;
  condition->numbers = numbers;
  return list ? read_list(reader, argument, values, numbers) >= 0
              : count == 0 || read_value(reader, argument, values, numbers);
}

struct condition *conditions_read(struct table *table, const struct shape *shape,
                                  const struct statement *statement, sqlite3_value **arguments,
                                  bool probing, struct arena *arena, struct status *status) {
  struct condition *conditions =
      arena_allocate(arena, (size_t)shape->test_count, sizeof *conditions, status);
  for (int i = 0; conditions && i < shape->test_count; i++) {
    const struct shape_test *test = &shape->tests[i];
    struct condition *condition = &conditions[i];
    *condition =
        (struct condition){.output = test->column,
                           .affinity = affinity_of(table, test->column),
                           .comparison = test->comparison,
                           .collation = test->collation,
                           .literal = test->literal,
                           .plain = statement && surplus(table, shape, statement, test->column,
                                                         test->comparison) == 0};
    /* SQLite reports BINARY for every != and IS NOT. */
    if (condition->plain && test->column != table_rowid_column(table))
      condition->collation = table->plan->columns[test->column].declared.collation;
    struct value_reader reader = {
        table, probing && shape->test_count > 1 ? PROBED_LIST_VALUES : INT_MAX,
        condition->plain && condition->affinity == AFFINITY_TEXT, arena, status};
    if (!read_values(&reader, arguments[i], condition))
      return NULL;
  }
  return conditions;
}

void conditions_read_limit(const struct shape *shape, sqlite3_value **arguments,
                           struct query *query) {
  int64_t limit =
      shape->limit_argument < 0 ? -1 : sqlite3_value_int64(arguments[shape->limit_argument]);
  int64_t offset =
      shape->offset_argument < 0 ? 0 : sqlite3_value_int64(arguments[shape->offset_argument]);
  offset = MINIMUM(MAXIMUM(offset, 0), UINT32_MAX);
  query->limit = limit < 0 || limit > UINT32_MAX - offset ? 0 : (uint32_t)(limit + offset);
  /* SQLite reads the rows that it skips only to test them. */
  query->first_read = shape->test_count ? 0 : (uint32_t)offset;
}
