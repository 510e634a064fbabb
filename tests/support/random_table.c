/* A column's contents, declared type and collation are drawn apart, since SQLite allows any mix. */
#include "tests/support/random_table.h"

enum { CANONICAL = 1, FINITE = 2, ADDS_EXACTLY = 4, TAME = CANONICAL | FINITE | ADDS_EXACTLY };

static const struct contents {
  const char *type; /* which a STRICT table accepts */
  unsigned traits;
  const char *value; /* of row i */
} all_contents[] = {
    {"INTEGER", TAME, "draw(3)"},
    {"INTEGER", TAME, "draw(20) - 5"},
    {"INTEGER", TAME, "draw(1000)"},
    {"INTEGER", TAME, "draw(4000000000) - 2000000000"},
    {"INTEGER", TAME, "draw(1 << draw(30))"},
    {"INTEGER", TAME, "pick(i / 3, i / 3 + 1)"},
    {"INTEGER", TAME, "-i"},
    {"INTEGER", TAME, "7"},
    {"INTEGER", TAME, "NULL"},
    {"INTEGER", CANONICAL | FINITE, "draw(0)"},
    {"INTEGER", CANONICAL | FINITE, "iif(draw(200), draw(50), 4611686018427387904)"},
    {"INTEGER", CANONICAL | FINITE,
     "pick(9223372036854775807, -9223372036854775808, 9223372036854775806, 9007199254740993, 0, 1, "
     "-1)"},
    {"REAL", TAME, "(draw(40) - 10) / 4.0"},
    {"REAL", TAME, "draw(10000000) / 64.0"},
    {"REAL", CANONICAL | FINITE, "draw(10000000) / 100.0"},
    {"REAL", CANONICAL | FINITE, "draw(0) / 7.0 * pick(1e-300, 1e-20, 1, 1e20, 1e280)"},
    {"REAL", CANONICAL | FINITE, "pick(1, 1000) + draw(50) / 1e13"},
    {"REAL", 0, "pick(9e999, -9e999, 1e308, -1e308, 5e-324, 0.0, -0.0, 1.5, 0.1)"},
    {"ANY", ADDS_EXACTLY, "pick(0, 0.0, -0.0, 1, 1.0, 2, 2.0, 2.5, -3)"},
    {"ANY", FINITE,
     "pick(9007199254740992, 9007199254740992.0, 9007199254740993, 9223372036854775807, "
     "9223372036854775808.0, -9223372036854775808, -9223372036854775808.0, 0.5)"},
    {"ANY", CANONICAL | ADDS_EXACTLY, "iif(draw(8), draw(100), pick('NA', ''))"},
    {"ANY", CANONICAL | ADDS_EXACTLY, "iif(draw(8), draw(100) + 0.5, 'NA')"},
    {"ANY", ADDS_EXACTLY,
     "pick(draw(9), draw(9) / 2.0, '' || draw(9), 'a', 'A', 'a ', '', x'', x'3100', x'6100', "
     "x'ff00')"},
    {"TEXT", CANONICAL | ADDS_EXACTLY, "iif(draw(10), '' || (draw(120) - 10), 'NA')"},
    {"TEXT", CANONICAL | ADDS_EXACTLY,
     "pick('5', '05', '5.0', ' 5', '5 ', '+5', '5x', '0x5', '5e0', '.5', '-0', '1e2', '-', '')"},
    {"TEXT", CANONICAL, "pick('9223372036854775807', '9223372036854775808', '1e999', '0.1', '-7')"},
    {"TEXT", CANONICAL | ADDS_EXACTLY,
     "pick('a', 'A', 'b', 'B', '_', 'z', '') || pick('', '', ' ', '  ', 'a', 'B', char(9))"},
    {"TEXT", CANONICAL | ADDS_EXACTLY,
     "pick('a', 'é', 'É', 'Ā', 'ÿ', '中', char(65533), '😀', 'it''s') || pick('', 'x', 'Ā')"},
    {"TEXT", CANONICAL | ADDS_EXACTLY,
     "pick('a', 'A', '') || pick(char(0), '') || pick('b', 'c', '')"},
    {"TEXT", CANONICAL, "printf('%012x', draw(1 << 48))"},
    {"TEXT", CANONICAL | ADDS_EXACTLY, "'a long prefix that every value shares/' || draw(500)"},
    {"TEXT", CANONICAL | ADDS_EXACTLY, "printf('%.*c', iif(draw(100), draw(20), 5000), 'x')"},
    {"TEXT", CANONICAL | ADDS_EXACTLY, "datetime(1600000000 + draw(2000) * 40000, 'unixepoch')"},
    {"BLOB", CANONICAL, "CAST(printf('%x', draw(300)) AS BLOB)"}};

static const char *const any_types[] = {"",     "",        "INTEGER", "REAL",        "TEXT",
                                        "BLOB", "NUMERIC", "BIGINT",  "VARCHAR(20)", "DOUBLE"};

static const char *const odd_names[] = {
    "end",   "\"select\"", "\"a b\"", "\"x\"\"; --\"", "[it's]", "`größe`", "Mixed",
    "\"1\"", "\"f(x)\"",   "\"a,b\"", "key",           "oid",    "rows",    "sum"};

static void draw(sqlite3_context *context, int count, sqlite3_value **arguments) {
  (void)count;
  uint64_t bound = (uint64_t)sqlite3_value_int64(arguments[0]), *seed = sqlite3_user_data(context);
  sqlite3_result_int64(context, (int64_t)(bound ? random_below(seed, bound) : random_next(seed)));
}

static void pick(sqlite3_context *context, int count, sqlite3_value **arguments) {
  sqlite3_result_value(context, arguments[random_below(sqlite3_user_data(context), count)]);
}

void random_functions_register(sqlite3 *db, uint64_t *seed) {
  assert_int_equal(sqlite3_create_function(db, "draw", 1, SQLITE_UTF8, seed, draw, NULL, NULL), 0);
  assert_int_equal(sqlite3_create_function(db, "pick", -1, SQLITE_UTF8, seed, pick, NULL, NULL), 0);
}

/* The lists of a CREATE TABLE and of its INSERT, each item followed by a comma. */
struct draft {
  uint64_t *seed;
  bool strict;
  const char *definitions, *names, *values;
};

static void add_column(struct draft *draft, struct relation_column *column) {
  static const char *const collations[] = {" COLLATE NOCASE", " COLLATE RTRIM", " COLLATE BINARY"};
  const struct contents *contents =
      &all_contents[random_below(draft->seed, COUNT_OF(all_contents))];
  const char *type = contents->type;
  if (!draft->strict && (random_below(draft->seed, 4) == 0 || strcmp(type, "ANY") == 0))
    type = any_types[random_below(draft->seed, COUNT_OF(any_types))];
  uint64_t collation = random_below(draft->seed, strcmp(contents->type, "TEXT") == 0 ? 5 : 12);
  bool finite = contents->traits & FINITE && !strstr(type, "TEXT") && !strstr(type, "CHAR");
  column->finite = finite;
  column->canonical = contents->traits & CANONICAL && (collation >= 2 || finite);
  column->adds_exactly = contents->traits & ADDS_EXACTLY;
  draft->definitions = sql_format("%s%s %s%s, ", draft->definitions, column->name, type,
                                  collation < COUNT_OF(collations) ? collations[collation] : "");
  draft->names = sql_format("%s%s, ", draft->names, column->name);
  int one_null_in = (int[]){0, 0, 2, 10}[random_below(draft->seed, 4)];
  draft->values = one_null_in ? sql_format("%siif(draw(%d), %s, NULL), ", draft->values,
                                           one_null_in, contents->value)
                              : sql_format("%s%s, ", draft->values, contents->value);
}

static void add_generated_column(struct draft *draft, struct relation_column *column,
                                 const char *input) {
  static const char *const forms[] = {"INTEGER AS (length(%s))", "ANY AS (%s + 1)",
                                      "TEXT COLLATE NOCASE AS (typeof(%s))"};
  const char *form = sql_format(forms[random_below(draft->seed, COUNT_OF(forms))], input);
  draft->definitions = sql_format("%s%s %s %s, ", draft->definitions, column->name, form,
                                  random_below(draft->seed, 2) ? "VIRTUAL" : "STORED");
}

static void take_samples(sqlite3 *db, uint64_t *seed, int rows, struct relation_column *column) {
  for (int i = 0; rows && i < COLUMN_SAMPLES; i++)
    column->samples[i] = sql_rows(db, sql_format("SELECT %s FROM t LIMIT 1 OFFSET %d", column->name,
                                                 (int)random_below(seed, rows < 999 ? rows : 999)));
}

const char *random_table_create(sqlite3 *db, uint64_t *seed, int rows, struct relation *table) {
  enum { PLAIN, ROWID_ALIAS, WITHOUT_ROWID, SHAPES } shape = random_below(seed, SHAPES);
  struct draft draft = {seed, random_below(seed, 6) == 0, "", "", ""};
  bool wide = rows < 300 && random_below(seed, 10) == 0, odd = random_below(seed, 4) == 0;
  *table = (struct relation){.from = "t",
                             .column_count = wide ? 70 : 4 + (int)random_below(seed, 5),
                             .key_count = 1,
                             .ordered = true,
                             .has_rowid = shape != WITHOUT_ROWID,
                             .columns = {{"id", true, true, true, {0}}}};
  int id_position = 1 + (int)random_below(seed, table->column_count - 1);
  size_t first_name = random_below(seed, COUNT_OF(odd_names));
  for (int i = 1; i < table->column_count; i++) {
    struct relation_column *column = &table->columns[i];
    column->name =
        odd && i < 9 ? odd_names[(first_name + i) % COUNT_OF(odd_names)] : sql_format("c%d", i);
    if (i == id_position)
      draft.definitions =
          sql_format("%sid INTEGER%s, ", draft.definitions, shape == PLAIN ? "" : " PRIMARY KEY");
    if (i > 1 && random_below(seed, 16) == 0)
      add_generated_column(&draft, column, table->columns[i - 1].name);
    else
      add_column(&draft, column);
  }
  static const char *const options[2][2] = {{"", "STRICT"},
                                            {"WITHOUT ROWID", "WITHOUT ROWID, STRICT"}};
  const char *sql = sql_format("CREATE TABLE t(%.*s) %s;\n"
                               "WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT %d)\n"
                               "INSERT INTO t(%sid) SELECT %s%s FROM n;",
                               (int)strlen(draft.definitions) - 2, draft.definitions,
                               options[shape == WITHOUT_ROWID][draft.strict], rows, draft.names,
                               draft.values, random_below(seed, 2) ? "i" : "3 * i + draw(3) - 20");
  sql_run(db, sql);
  for (int i = 0; i < table->column_count; i++)
    take_samples(db, seed, rows, &table->columns[i]);
  return sql;
}
