/* Random joins, subqueries and compounds give the same rows as gpusort(SELECT ...) and as SQL.
 *
 * The tables hold some of t's rows under other declared types and collations, so that keys often
 * match, and match differently from one pair of tables to the next. A join's order is not promised,
 * so nothing that is asked depends on it. */
#include "tests/support/trial.h"

enum { SHARED_COLUMNS = 7, MOST_SOURCES = 4 };

struct writer {
  struct trial *trial;
  int aliases; /* used so far */
  int depth;   /* of subqueries */
  bool large;  /* t itself is still to be joined */
};

/* The sources of one FROM, with their columns in turn, and then some of the queries' around it. */
struct sources {
  struct relation all;
  int count, width;
};

static const char *choose(struct writer *writer, const char *form) {
  return trial_write(writer->trial, form);
}

static int shared_width(const struct trial *trial) {
  return trial->table.column_count < SHARED_COLUMNS ? trial->table.column_count : SHARED_COLUMNS;
}

static void create_copy(struct trial *trial, const char *name, bool retyped, int rows) {
  const char *names = "id", *definitions = trial_write(trial, "id INTEGER[; PRIMARY KEY]");
  for (int i = 1; i < shared_width(trial); i++) {
    names = sql_format("%s, %s", names, trial->table.columns[i].name);
    definitions = sql_format("%s, %s %s", definitions, trial->table.columns[i].name,
                             trial_write(trial, "[;INTEGER;REAL;TEXT;NUMERIC] [;;;$C]"));
  }
  const char *select = sql_format("SELECT %s FROM t LIMIT %d OFFSET %d", names, rows,
                                  trial_below(trial, 1 + trial->rows / 100));
  const char *sql = retyped ? sql_format("CREATE TABLE %s(%s); INSERT INTO %s %s;", name,
                                         definitions, name, select)
                            : sql_format("CREATE TABLE %s AS %s;", name, select);
  sql_run(trial->db, sql);
  trial->schema = sql_format("%s\n%s", trial->schema, sql);
}

static void create_tables(struct trial *trial) {
  bool large = trial->rows > 5000;
  create_copy(trial, "a", false, large ? 3 : 1 + trial_below(trial, 25));
  create_copy(trial, "b", true, large ? 2 : trial_below(trial, 16));
  create_copy(trial, "c", true, large ? 2 : 1 + trial_below(trial, 8));
  sql_run(trial->db, "CREATE VIEW w AS SELECT * FROM b WHERE id % 3");
}

static void add_columns(const struct trial *trial, struct sources *sources, const char *alias) {
  for (int i = 0; i < sources->width; i++) {
    struct relation_column *column = &sources->all.columns[sources->all.column_count++];
    *column = trial->table.columns[i];
    column->name = sql_format("%s.%s", alias, column->name);
    column->canonical = column->finite = column->adds_exactly = i == 0;
  }
  sources->count++;
}

static const char *column_of(const struct sources *sources, int source, int column) {
  return sources->all.columns[source * sources->width + column].name;
}

/* A comparison between two sources, mostly of the same column. */
static const char *write_link(struct writer *writer, const struct sources *sources, int one,
                              int other) {
  struct trial *trial = writer->trial;
  int column = trial_below(trial, sources->width);
  const char *left = column_of(sources, one, column);
  const char *right = column_of(
      sources, other, trial_below(trial, 4) ? column : trial_below(trial, sources->width));
  const char *shape =
      choose(writer, "[%s;%s;%s;%s;%s;+%s;%s $C;%s + [0;1];CAST(%s AS $T);lower(%s)]");
  left = sql_format(shape, left);
  const char *test = choose(writer, "[=;=;=;=;=;IS;<;>=;$o]");
  return trial_below(trial, 2) ? sql_format("%s %s %s", left, test, right)
                               : sql_format("%s %s %s", right, test, left);
}

static const char *write_links(struct writer *writer, const struct sources *sources, int one,
                               int other) {
  const char *first = write_link(writer, sources, one, other);
  int column = trial_below(writer->trial, sources->width);
  const char *left = column_of(sources, one, column), *right = column_of(sources, other, column);
  switch (trial_below(writer->trial, 10)) {
  case 0:
  case 1:
    return sql_format("%s AND %s", first, write_link(writer, sources, one, other));
  case 2:
    return sql_format("(%s OR %s)", first, write_link(writer, sources, one, other));
  case 3:
    return sql_format("%s AND %s", first, choose(writer, "[$t;$b]"));
  case 4:
    return sql_format("%s >= %s AND %s %s %s + %s", left, right, left, choose(writer, "[<;<=]"),
                      right, choose(writer, "[1;3;2.5]"));
  case 5:
    return sql_format("(%s AND %s OR %s AND %s)", first, choose(writer, "$t"), first,
                      choose(writer, "$t"));
  default:
    return first;
  }
}

static const char *write_source(struct writer *writer, struct sources *sources) {
  const char *alias = sql_format("s%d", ++writer->aliases);
  const char *table = choose(writer, "[a;a;b;b;c;c;w;shared;(SELECT * FROM [a;b] WHERE id % 2);"
                                     "(SELECT * FROM c UNION ALL SELECT * FROM c WHERE id > 3);"
                                     "(SELECT * FROM a ORDER BY id DESC LIMIT 5)]");
  if (writer->large && (writer->depth || trial_below(writer->trial, 2))) {
    table = "t";
    writer->large = false;
  }
  add_columns(writer->trial, sources, alias);
  return sql_format("%s %s", table, alias);
}

/* Sets the trial's scope, and *where to conditions that each end in AND. */
static const char *write_from(struct writer *writer, struct sources *sources, int count,
                              const char **where) {
  struct trial *trial = writer->trial;
  *sources = (struct sources){.width = shared_width(trial)};
  const char *from = write_source(writer, sources);
  *where = "";
  trial->scope = &sources->all;
  for (int i = 1; i < count; i++) {
    const char *join =
        choose(writer, "[,;,;JOIN;JOIN;CROSS JOIN;LEFT JOIN;LEFT JOIN;^RIGHT JOIN;^FULL JOIN]");
    from = sql_format("%s %s %s", from, join, write_source(writer, sources));
    const char *links = write_links(writer, sources, i, trial_below(trial, i));
    if (*join == ',')
      *where = sql_format("%s%s AND ", *where, links);
    else
      from = sql_format("%s ON %s", from, links);
  }
  return from;
}

static const char *write_condition(struct writer *writer, const struct sources *around);

/* From FROM to the end of WHERE. Leaves the trial's scope on the subquery's own columns. */
static const char *write_body(struct writer *writer, const struct sources *around,
                              struct sources *own) {
  struct trial *trial = writer->trial;
  const char *where;
  writer->depth++;
  const char *from = write_from(writer, own, 1 + (trial_below(trial, 5) == 0), &where);
  struct sources both = *own;
  for (int i = 0; i < around->all.column_count; i++)
    both.all.columns[both.all.column_count++] = around->all.columns[i];
  trial->scope = &both.all;
  const char *last =
      trial_below(trial, 4)
          ? write_links(writer, &both, 0,
                        own->count + trial_below(trial, around->all.column_count / own->width))
          : choose(writer, "[1;$t]");
  if (writer->depth < 2 && trial_below(trial, 6) == 0)
    last = sql_format("%s AND %s", last, write_condition(writer, &both));
  writer->depth--;
  trial->scope = &own->all;
  trial->column = trial->table.columns;
  return sql_format("FROM %s WHERE %s%s", from, where, last);
}

static void return_to(struct writer *writer, const struct sources *around) {
  writer->trial->scope = &around->all;
  writer->trial->column = around->all.columns;
}

static const char *write_scalar(struct writer *writer, const struct sources *around) {
  struct sources own;
  const char *body = write_body(writer, around, &own), *text;
  const char *ids =
      sql_format("%s DESC, %s", column_of(&own, 0, 0), column_of(&own, own.count - 1, 0));
  if (trial_below(writer->trial, 3))
    text = sql_format("(SELECT %s %s)",
                      choose(writer, "[count(*);count($c);sum($x);avg($x) * 2;[min;max]($G);"
                                     "coalesce(sum($x), 7);count(DISTINCT $c)]"),
                      body);
  else if (own.count == 1 && trial_below(writer->trial, 2))
    text = sql_format("(SELECT %s %s %s)", choose(writer, "$c"), body,
                      choose(writer, "[;LIMIT 1 OFFSET 1;ORDER BY $c DESC]"));
  else if (trial_below(writer->trial, 3))
    text = sql_format("(SELECT %s %s ORDER BY %s %s)", choose(writer, "[$c;$c;$e]"), body, ids,
                      choose(writer, "[;LIMIT 1;LIMIT 2 OFFSET 1]"));
  else
    text =
        sql_format("(SELECT count(*) %s GROUP BY %s ORDER BY 1 DESC)", body, choose(writer, "$c"));
  return_to(writer, around);
  return text;
}

static const char *write_condition(struct writer *writer, const struct sources *around) {
  struct trial *trial = writer->trial;
  int kind = trial_below(trial, 5), first = trial_below(trial, around->width);
  int second = trial_below(trial, around->width);
  if (kind == 0)
    return sql_format("%s %s", write_scalar(writer, around), choose(writer, "$o [$c;0;1;2]"));
  struct sources own;
  const char *body = write_body(writer, around, &own);
  const char *tail = choose(writer, "[;;;;GROUP BY 1 HAVING count(*) > 1]");
  return_to(writer, around);
  const char *negation = choose(writer, "[;NOT]");
  if (kind == 1)
    return sql_format("%s EXISTS (SELECT 1 %s)", negation, body);
  /* Before 3.51, stock applies no affinity to a row with a NULL, and may say 0 for NULL. */
  if (kind == 2)
    return sql_format("(%s ((%s, %s) IN (SELECT %s, %s %s) %s))", negation,
                      column_of(around, 0, first), column_of(around, around->count - 1, second),
                      column_of(&own, 0, first), column_of(&own, 0, second), body,
                      sqlite3_libversion_number() < 3051000 && (first || second) ? "IS TRUE" : "");
  return sql_format("%s %s IN (SELECT %s %s %s)", column_of(around, 0, first), negation,
                    column_of(&own, 0, kind == 3 ? first : second), body,
                    (kind == 3 ? first : second) == 0 ? tail : "");
}

/* Two results, as the arms of a compound need. */
static const char *write_select(struct writer *writer, bool quoted) {
  struct trial *trial = writer->trial;
  struct sources sources;
  const char *where,
      *from = write_from(writer, &sources, 1 + trial_below(trial, writer->large ? 2 : MOST_SOURCES),
                         &where);
  int subqueries = trial_below(trial, sources.count > 2 ? 8 : 4);
  const char *last =
      subqueries == 0 ? write_condition(writer, &sources) : choose(writer, "[1;1;$t;$b]");
  if (subqueries == 0 && trial_below(trial, 4) == 0)
    last = sql_format("(%s OR %s)", last, choose(writer, "$t"));
  const char *result = subqueries == 1   ? write_scalar(writer, &sources)
                       : subqueries == 2 ? write_condition(writer, &sources)
                                         : choose(writer, "[$c;$e]");
  const char *body = sql_format("FROM %s WHERE %s%s", from, where, last);
  if (trial_below(trial, 5) == 0)
    return sql_format("SELECT quote(%s) AS x, %s AS y %s GROUP BY 1", result,
                      choose(writer, "[count(*);count($c);sum($x)]"), body);
  return sql_format(quoted ? "SELECT quote(%s) || '' AS x, %s + 0 AS y %s"
                           : "SELECT %s AS x, %s AS y %s",
                    result, choose(writer, quoted ? "$u" : "[$c;$u]"), body);
}

/* Which of two values that tie stands for both is left open, so compounds that drop repeats either
 * have no such values or are only counted. */
static const char *write_compound(struct writer *writer) {
  const char *operation = choose(writer, "[UNION ALL;UNION;INTERSECT;EXCEPT]");
  bool quoted = trial_below(writer->trial, 2);
  const char *left = write_select(writer, quoted), *right = write_select(writer, quoted);
  return sql_format(quoted || strchr(operation, ' ') ? "%s %s %s"
                                                     : "SELECT count(*) FROM (%s %s %s)",
                    left, operation, right);
}

static const char *write_using(struct writer *writer) {
  struct trial *trial = writer->trial;
  const char *name = trial->table.columns[trial_below(trial, shared_width(trial))].name;
  const char *const kinds = "[;;LEFT;^RIGHT;^FULL] JOIN";
  if (trial_below(trial, 4) == 0)
    return sql_format("SELECT * FROM a NATURAL %s %s", choose(writer, kinds),
                      choose(writer, "[b;c;w]"));
  const char *first = choose(writer, kinds);
  const char *third =
      trial_below(trial, 2) ? "" : sql_format("%s c USING (%s)", choose(writer, kinds), name);
  return sql_format("SELECT %s, a.id, b.* FROM a %s b USING (%s) %s", name, first, name, third);
}

static void compare_select(struct trial *trial) {
  struct writer writer = {trial, .large = trial->rows > 5000};
  int kind = writer.large ? 2 : trial_below(trial, 10);
  const char *select = kind == 0   ? write_using(&writer)
                       : kind == 1 ? write_compound(&writer)
                                   : write_select(&writer, false);
  select = sql_format("WITH shared AS (SELECT * FROM c WHERE id > 1) %s", select);
  const char *create = sql_format("CREATE VIRTUAL TABLE temp.joined USING gpusort(%s)", select);
  const char *schema = trial->schema;
  if (sqlite3_exec(trial->db, create, NULL, NULL, NULL) != SQLITE_OK)
    trial_fail(trial, create, sqlite3_errmsg(trial->db));
  trial->schema = sql_format("%s\n%s;", schema, create);
  trial_compare_sql(trial, "SELECT * FROM joined", select, false);
  trial->schema = schema;
  trial->scope = &trial->table;
  trial->column = trial->table.columns;
  sql_run(trial->db, "DROP TABLE joined");
}

static void compare_selects(struct trial *trial) {
  create_tables(trial);
  for (int left = trial->rows > 100000 ? 3 : trial->rows > 5000 ? 10 : 40; left; left--)
    compare_select(trial);
}

static void small_tables_give_stocks_answers(void **state) {
  trial_run(state, false, 92, compare_selects);
}

static void large_tables_give_stocks_answers(void **state) {
  trial_run(state, true, 4, compare_selects);
}

int main(int count, char **arguments) {
  const struct CMUnitTest tests[] = {SQL_ON_BOTH_BACKENDS(small_tables_give_stocks_answers),
                                     SQL_ON_BOTH_BACKENDS(large_tables_give_stocks_answers)};
  cmocka_set_test_filter(count > 1 ? arguments[1] : NULL);
  return cmocka_run_group_tests(tests, NULL, NULL);
}
