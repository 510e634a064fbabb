/* Random queries on gpusort(table) return what they return on the table.
 *
 * Stock is told to break ties by `id`, which is the order of a scan, and gpusort is not. */
#include "tests/support/trial.h"

/* Up to `most` of the form, with a separator between them. */
static const char *write_list(struct trial *trial, const char *form, const char *separator,
                              int most) {
  const char *list = trial_write(trial, form);
  for (int more = trial_below(trial, most); more; more--)
    list = sql_format("%s%s%s", list, separator, trial_write(trial, form));
  return list;
}

static const char *write_where(struct trial *trial) {
  static const char term[] =
      "[$t;$t;$t;$t;$t;$b;($t OR $t);$c $o $c;($c, $c) [>;<=;=] ($v, $v);$c $o $v $C;"
      "$c $o CAST($v AS $T);$c [LIKE;GLOB] $P;$c NOT IN ($v, $v);$c $C [IN ($v, $v);$o $v];"
      "$c IN (SELECT [i;r;s;n;u;u $C] FROM other);$c $o (SELECT [i;r;s;u] FROM other)]";
  const char *terms = trial_below(trial, 4) ? write_list(trial, term, " AND ", 2) : "1";
  if (trial->table.has_rowid && trial_below(trial, 6) == 0) {
    trial->column = trial->table.columns;
    terms = sql_format("%s AND %s", terms,
                       trial_write(trial, "[rowid;_rowid_] [$o $v;IN ($v, $v);BETWEEN $v AND $v]"));
  }
  return strcmp(terms, "1") == 0 ? "" : sql_format("WHERE %s", terms);
}

static const char *write_order(struct trial *trial) {
  if (trial_below(trial, 8) == 0)
    return write_list(trial, "$g $D", ", ", 3);
  /* The plus makes stock sort: it may skip a key that WHERE equates, though '5' and '05' match. */
  return write_list(trial, "{+}$c $d", ", ", trial_below(trial, 6) ? 3 : 10);
}

static void compare_scan(struct trial *trial) {
  const char *results = trial_write(trial, "[*;id, $c;$c, $c, id;$c]");
  if (trial->table.has_rowid && trial_below(trial, 4) == 0)
    results = sql_format("rowid, %s", results);
  const char *where = write_where(trial);
  const char *order =
      trial_below(trial, 4) ? sql_format("ORDER BY %s{, id}", write_order(trial)) : "{ORDER BY id}";
  const char *limit = trial_write(trial, "[;$l;$l]");
  trial_compare(trial, sql_format("SELECT %s FROM @t %s %s %s", results, where, order, limit),
                true);
}

/* With min or max in the query, SQLite takes a group's key from the row that holds the extreme. */
static const char *write_aggregates(struct trial *trial, bool extremes) {
  if (extremes)
    return write_list(trial, "[@[min;max]($c{ COLLATE BINARY});@count($c);{oracle_}@sum($c)]", ", ",
                      3);
  return write_list(trial,
                    "[@[sum;total;avg]($x);{oracle_}@[sum;total;avg]($c);@count($c);"
                    "{oracle_}@[median($f);percentile($f, [0;10;25;33.3;99;100])];"
                    "[@count($c);@sum($x);count(*)]]",
                    ", ", 3);
}

static void compare_aggregates(struct trial *trial) {
  bool extremes = trial_below(trial, 3) == 0;
  const char *aggregates = write_aggregates(trial, extremes);
  const char *where = trial_below(trial, 2)
                          ? write_where(trial)
                          : trial_write(trial, "[;WHERE $t;WHERE $t;WHERE $t AND $t]");
  const char *from = sql_format("FROM @t %s", where);
  if (trial_below(trial, 3) == 0) {
    trial_compare(trial, sql_format("SELECT %s %s", aggregates, from), true);
    return;
  }
  const char *keys = write_list(trial, extremes ? "$u" : "$c", ", ", 2);
  const char *having = trial_write(
      trial,
      trial->column->canonical && strstr(keys, trial->column->name) == keys
          ? "[;;HAVING $k $o $v;HAVING typeof($k) = 'integer';HAVING @count(id) > 1]"
          : "[;;HAVING [@count($c) > [0;1;2];@sum($x) $o $v;@count(id) < 3 OR @avg($x) > 2]]");
  const char *order = trial_write(trial, "[;;1 DESC, ;2 DESC, ;@count(id) DESC, ]");
  order = *order ? sql_format("ORDER BY %s%s", order, keys) : sql_format("{ORDER BY %s}", keys);
  trial_compare(trial,
                sql_format("SELECT %s, %s %s GROUP BY %s %s %s %s", keys, aggregates, from, keys,
                           having, order, trial_write(trial, "[;;$l]")),
                true);
}

#define OTHERS "[i;r;s;n;u;+i;+r;u $C]"
#define JOINED                                                                                     \
  "$c [= " OTHERS ";= " OTHERS ";[IS;<;>=;!=] " OTHERS ";[IS;<;>=] " OTHERS ";IN [(" OTHERS        \
  ", " OTHERS ");(SELECT " OTHERS ")]]"
#define JOINED_TWICE JOINED " [;;AND " JOINED ";AND $t;OR " JOINED "]"

/* Forms in which the table is read many times, or by more of SQLite than a scan. */
static const char *const nested_forms[] = {
    "SELECT place, count(id), sum(id) FROM other [CROSS;LEFT;] JOIN @t ON " JOINED_TWICE
    " GROUP BY place",
    "SELECT place, id, $c FROM other [CROSS;LEFT] JOIN @t ON " JOINED_TWICE
    " {ORDER BY place, id} [;$l]",
    "SELECT place, id FROM other [;^RIGHT;^FULL] JOIN @t ON " JOINED_TWICE " ORDER BY place, id",
    "SELECT id, place FROM @t JOIN other ON " JOINED
    " WHERE place > 3 ORDER BY $c $d, id, place $l",
    "SELECT place, id FROM other CROSS JOIN @t WHERE $c BETWEEN [i;r;s;u] AND [i + 9;r;s;u]"
    " {ORDER BY place, id}",
    "SELECT (SELECT id FROM @t WHERE " JOINED_TWICE " ORDER BY $c $d{, id} LIMIT 1 [;OFFSET 2])"
    " FROM other",
    "SELECT (SELECT [count(*);@sum($x);@count($c);max($u)] FROM @t WHERE " JOINED_TWICE
    ") FROM other",
    "SELECT place FROM other WHERE [;NOT] EXISTS (SELECT 1 FROM @t WHERE " JOINED_TWICE
    ") ORDER BY place",
    "SELECT place FROM other WHERE [i;r;s;n;u] [;NOT] IN (SELECT $c FROM @t [;WHERE $t])"
    " ORDER BY place",
    "SELECT id FROM @t WHERE $c IN (SELECT $c FROM @t WHERE $t ORDER BY $c $d{, id} LIMIT 5)"
    " {ORDER BY id}",
    "SELECT id, $c FROM @t WHERE $t UNION ALL SELECT id, $c FROM @t [;WHERE $t] $l",
    "SELECT $u FROM @t WHERE id < 30 [UNION;EXCEPT;INTERSECT] SELECT $k FROM @t WHERE $t"
    " ORDER BY 1 $d $l",
    "SELECT DISTINCT $c[;, $c] FROM @t [;WHERE $t] [;$l]",
    "SELECT DISTINCT $u FROM @t ORDER BY 1 $d [;$l]",
    "SELECT [min;max]($c) FROM @t [;WHERE $t]",
    "SELECT count(*), count(DISTINCT $c), sum($x) FROM @t [;WHERE $t]",
    "SELECT * FROM (SELECT * FROM @t ORDER BY $c $d{, id} $l) WHERE $t ORDER BY id",
    "SELECT id, lag($c) OVER w, @sum($x) OVER w FROM @t"
    " WINDOW w AS ([;PARTITION BY $c] ORDER BY $c $d) ORDER BY id"};

/* Values of the table under each affinity, for it to be joined with. */
static void create_other(struct trial *trial) {
  const char *sql = "CREATE TABLE other(place INTEGER PRIMARY KEY, i INTEGER, r REAL, s TEXT,"
                    " n TEXT COLLATE NOCASE, u);";
  for (int row = 0; row < 10; row++) {
    trial_write(trial, "$c");
    sql = sql_format("%s INSERT INTO other SELECT NULL, v, v, v, v, v FROM (SELECT %s AS v);", sql,
                     trial_write(trial, "$v"));
  }
  sql_run(trial->db, sql);
  trial->schema = sql_format("%s\n%s", trial->schema, sql);
  trial->may_bind = true;
}

static void small_round(struct trial *trial) {
  create_other(trial);
  for (int i = 0; i < (trial->rows > 1000 ? 6 : 24); i++) {
    compare_scan(trial);
    compare_aggregates(trial);
    const char *form = nested_forms[trial_below(trial, COUNT_OF(nested_forms))];
    trial_compare(trial, trial_write(trial, form), true);
  }
}

static void large_round(struct trial *trial) {
  create_other(trial);
  for (int i = 0; i < (trial->rows > 100000 ? 2 : 5); i++) {
    compare_scan(trial);
    compare_aggregates(trial);
  }
  if (trial->rows < 100000)
    trial_compare(trial, trial_write(trial, nested_forms[0]), true);
}

static void small_tables_give_stock_answers(void **state) {
  trial_run(state, false, 115, small_round);
}

static void large_tables_give_stock_answers(void **state) {
  trial_run(state, true, 4, large_round);
}

int main(int count, char **arguments) {
  const struct CMUnitTest tests[] = {SQL_ON_BOTH_BACKENDS(small_tables_give_stock_answers),
                                     SQL_ON_BOTH_BACKENDS(large_tables_give_stock_answers)};
  cmocka_set_test_filter(count > 1 ? arguments[1] : NULL);
  return cmocka_run_group_tests(tests, NULL, NULL);
}
