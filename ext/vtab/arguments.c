#include "ext/vtab/arguments.h"

#include <limits.h>

/* How many more such tests SQLite has handed down than the statement's WHERE has. SQLite turns an
 * IN of one value into an equality, and may turn IS NULL either way, so only the operations count.
 */
static int surplus(const struct pushdown *pushdown, const struct statement *statement,
                   const struct constraint *test) {
  int count = 0;
  for (int i = 0; i < pushdown->test_count; i++)
    count += pushdown->tests[i].column == test->column &&
             pushdown->tests[i].operation == test->operation;
  for (int i = 0; i < statement->test_count; i++)
    count -= statement->tests[i].column == test->column &&
             statement->tests[i].operation == test->operation;
  return count;
}

bool constraints_cover_statement(const struct pushdown *pushdown,
                                 const struct statement *statement) {
  for (int i = 0; i < statement->test_count; i++)
    if (surplus(pushdown, statement, &statement->tests[i]) < 0)
      return false;
  return true;
}

bool constraints_need_statement(const struct vtab *vtab, const struct pushdown *pushdown) {
  for (int i = 0; i < pushdown->test_count; i++) {
    const struct constraint *test = &pushdown->tests[i];
    if (test->against != AGAINST_NULL &&
        (test->literal || vtab_column(vtab, test->column)->affinity < AFFINITY_NUMERIC))
      return true;
  }
  return false;
}

struct value_reader {
  struct vtab *vtab;
  int most_values; /* of a list */
  bool to_text;    /* the subject's TEXT affinity is sure to apply */
  bool rounds;     /* it may apply, so a REAL also stands for the text that it would become */
  struct arena *arena;
  struct status *status;
};

static bool copy_datum(const struct value_reader *reader, sqlite3_value *value, bool as_text,
                       struct datum *datum) {
  enum encoding encoding = vtab_encoding(reader->vtab);
  datum->value = value_make(TAG_CODE, 0);
  if (as_text ? !sqlite_read_text(value, encoding, &datum->string)
              : !sqlite_read_value(value, encoding, datum))
    return status_no_memory(reader->status);
  return datum->value.tag != TAG_CODE ||
         (datum->string.bytes = (const uint8_t *)arena_copy(reader->arena, datum->string.bytes,
                                                            datum->string.length, reader->status));
}

/* NULL on failure. */
static sqlite3_stmt *echo_of(const struct value_reader *reader) {
  struct vtab *vtab = reader->vtab;
  if (!vtab->echo)
    vtab->echo = sqlite_prepare(vtab->connection->db, reader->status, "SELECT ?1");
  return vtab->echo;
}

/* Applies text affinity, or else numeric affinity, to the value bound to the echo. Text that is no
 * number leaves the datum as it is. */
static bool convert_bound(const struct value_reader *reader, bool as_text, struct datum *datum) {
  sqlite3_stmt *echo = reader->vtab->echo;
  bool ok = true;
  if (sqlite_next(echo, &ok, reader->status)) {
    sqlite3_value *copy = sqlite3_column_value(echo, 0);
    if (as_text || sqlite3_value_numeric_type(copy) != SQLITE_TEXT)
      ok = copy_datum(reader, copy, as_text, datum);
  }
  sqlite3_reset(echo);
  return ok;
}

/* Converts a copy: SQLite may use the value itself
 * again. The copy is a statement's, since newer versions cannot convert one from sqlite3_value_dup.
 */
static bool convert(const struct value_reader *reader, sqlite3_value *value, bool as_text,
                    struct datum *datum) {
  if (!echo_of(reader))
    return false;
  int code = sqlite3_bind_value(reader->vtab->echo, 1, value);
  return code == SQLITE_OK ? convert_bound(reader, as_text, datum)
                           : sqlite_fail(reader->status, reader->vtab->connection->db, code);
}

/* The text that a REAL becomes, and that text with numeric affinity. */
static bool round_real(const struct value_reader *reader, const struct datum *real,
                       struct datum *text, struct datum *number) {
  enum encoding encoding = vtab_encoding(reader->vtab);
  sqlite3_stmt *echo = echo_of(reader);
  if (!echo || !sqlite_bind(echo, 1, real, encoding, reader->status) ||
      !convert_bound(reader, true, text))
    return false;
  *number = *text;
  bool ok =
      sqlite_bind(echo, 1, text, encoding, reader->status) && convert_bound(reader, false, number);
  sqlite3_bind_null(echo, 1);
  return ok;
}

/* Adds the text of each REAL that is another number as text, such as 0.1 + 0.2 or infinity. An
 * equality then becomes an IN. The arrays have room. */
static bool add_roundings(const struct value_reader *reader, struct constraint *constraint,
                          struct datum *values, struct datum *numbers) {
  for (int i = 0, count = constraint->value_count; i < count; i++) {
    int next = constraint->value_count;
    if (values[i].value.tag != TAG_REAL)
      continue;
    if (!round_real(reader, &values[i], &values[next], &numbers[next]))
      return false;
    if (value_compare(values[i].value, numbers[next].value) != 0) {
      constraint->operation = OP_EQUAL;
      constraint->against = AGAINST_LIST;
      constraint->value_count++;
    }
  }
  return true;
}

static bool read_value(const struct value_reader *reader, sqlite3_value *value, struct datum *datum,
                       struct datum *number) {
  int type = sqlite3_value_type(value);
  if (!copy_datum(reader, value, false, datum))
    return false;
  *number = *datum;
  if (type == SQLITE_TEXT && string_may_be_number(datum->string, vtab_encoding(reader->vtab)))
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
                        struct constraint *constraint) {
  bool list = constraint->against == AGAINST_LIST;
  int count = list ? read_list(reader, argument, NULL, NULL) : 1;
  if (count > reader->most_values) { /* all that is left of the test is IS NOT NULL */
    constraint->operation = OP_IS_NOT;
    constraint->against = AGAINST_NULL;
    list = false;
    count = 1;
  }
  size_t room = (size_t)count * (reader->rounds ? 2 : 1);
  struct datum *values =
      count < 0 ? NULL : arena_allocate(reader->arena, 2 * room, sizeof *values, reader->status);
  if (!values)
    return false;
  struct datum *numbers = values + room;
  constraint->value_count = count;
  constraint->values = constraint->affinity >= AFFINITY_NUMERIC ? numbers : values;
  constraint->numbers = numbers;
  bool ok =
      list ? read_list(reader, argument, values, numbers) >= 0
           : constraint->against == AGAINST_NULL || read_value(reader, argument, values, numbers);
  return ok && (!reader->rounds || add_roundings(reader, constraint, values, numbers));
}

/* A test's collation may stand for a narrower one, so none is trusted once any has been redefined.
 */
static enum collation trusted(const struct vtab *vtab, enum collation collation) {
  return vtab->connection->functions.redefined_collations ? COLLATION_OTHER : collation;
}

static struct constraint *copy_tests(const struct vtab *vtab, const struct pushdown *pushdown,
                                     struct arena *arena, struct status *status) {
  struct constraint *constraints =
      arena_allocate(arena, (size_t)pushdown->test_count, sizeof *constraints, status);
  for (int i = 0; constraints && i < pushdown->test_count; i++) {
    constraints[i] = pushdown->tests[i];
    constraints[i].affinity = vtab_column(vtab, constraints[i].column)->affinity;
    constraints[i].collation = trusted(vtab, constraints[i].collation);
  }
  return constraints;
}

struct constraint *arguments_read_constraints(struct vtab *vtab, const struct pushdown *pushdown,
                                              const struct statement *statement,
                                              sqlite3_value **arguments, struct arena *arena,
                                              struct status *status) {
  struct constraint *constraints = copy_tests(vtab, pushdown, arena, status);
  for (int i = 0; constraints && i < pushdown->test_count; i++) {
    struct constraint *constraint = &constraints[i];
    constraint->plain = statement && surplus(pushdown, statement, constraint) == 0;
    /* SQLite reports BINARY for every != and IS NOT. */
    if (constraint->plain)
      constraint->collation = trusted(vtab, vtab_column(vtab, constraint->column)->collation);
    struct value_reader reader = {.vtab = vtab,
                                  .most_values = INT_MAX,
                                  .to_text =
                                      constraint->plain && constraint->affinity == AFFINITY_TEXT,
                                  .arena = arena,
                                  .status = status};
    if (!read_values(&reader, arguments[i], constraint))
      return NULL;
  }
  return constraints;
}

/* On a plain table, SQLite would search for every value of such a list itself. */
static bool only_rowids_are_sought(const struct vtab *vtab, const struct pushdown *pushdown,
                                   const struct constraint *list) {
  for (int i = 0; i < pushdown->test_count; i++)
    if (constraint_is_equality(&pushdown->tests[i]))
      return false;
  return vtab_is_rowid(vtab, list->column);
}

struct constraint *arguments_read_probe(struct vtab *vtab, const struct pushdown *pushdown,
                                        sqlite3_value **arguments, int most_values,
                                        struct arena *arena, struct status *status) {
  struct constraint *constraints = copy_tests(vtab, pushdown, arena, status);
  for (int i = 0; constraints && i < pushdown->test_count; i++) {
    struct constraint *constraint = &constraints[i];
    bool whole =
        constraint->against != AGAINST_LIST || only_rowids_are_sought(vtab, pushdown, constraint);
    struct value_reader reader = {
        .vtab = vtab,
        .most_values = whole ? INT_MAX : most_values,
        .rounds = constraint->affinity == AFFINITY_TEXT &&
                  (constraint->operation == OP_EQUAL || constraint->operation == OP_IS),
        .arena = arena,
        .status = status};
    if (!read_values(&reader, arguments[i], constraint))
      return NULL;
  }
  return constraints;
}

void arguments_read_limit(const struct pushdown *pushdown, sqlite3_value **arguments,
                          struct query *query) {
  int64_t limit =
      pushdown->limit_argument < 0 ? -1 : sqlite3_value_int64(arguments[pushdown->limit_argument]);
  int64_t offset =
      pushdown->offset_argument < 0 ? 0 : sqlite3_value_int64(arguments[pushdown->offset_argument]);
  offset = MINIMUM(MAXIMUM(offset, 0), UINT32_MAX);
  query->limit = limit < 0 || limit > UINT32_MAX - offset ? 0 : (uint32_t)(limit + offset);
  /* SQLite reads the rows that it skips only to test them. */
  query->first_read = pushdown->test_count ? 0 : (uint32_t)offset;
}
