/* Random SELECTs from the whole grammar give the same rows as gpusort(SELECT ...) and as a view.
 *
 * Every SELECT passes on columns that tell its rows apart, so that whatever reads it can make its
 * own order total. Ties are left in only where their order is promised. */
#include "tests/support/trial.h"

/* One SELECT being written, over trial->scope. */
struct select {
  struct trial *trial;
  int level;
  const char *results, *clauses; /* the second follows WHERE */
  bool distinct, grouped, windowed;
  struct relation output;
};

static struct relation_column *add_result(struct select *select, const char *expression) {
  struct trial *trial = select->trial;
  struct relation_column *column = &select->output.columns[select->output.column_count++];
  *column = *trial->column; /* whose samples may well suit */
  column->canonical = column->finite = column->adds_exactly = false;
  for (int i = 0; i < trial->scope->column_count; i++)
    if (strcmp(expression, trial->scope->columns[i].name) == 0)
      *column = trial->scope->columns[i];
  column->name = sql_format("r%d_%d", select->level, select->output.column_count);
  select->results = sql_format("%s%s%s %s %s", select->results, *select->results ? ", " : "",
                               expression, trial_write(trial, "[AS;AS;]"), column->name);
  return column;
}

static void add_results(struct select *select, const char *form, int most) {
  for (int left = 1 + trial_below(select->trial, most); left; left--)
    add_result(select, trial_write(select->trial, form));
}

static void pass_keys_on(struct select *select) {
  const struct relation *input = select->trial->scope;
  for (int i = 0; i < input->key_count; i++)
    add_result(select, input->columns[i].name);
  select->output.key_count = input->key_count;
}

static void write_projection(struct select *select) {
  pass_keys_on(select);
  add_results(select, "[$c;$e;$e]", 4);
  select->output.ordered = select->trial->scope->ordered;
}

/* Which of the values that tie stands for them all depends on the order of the input. */
static void write_distinct(struct select *select) {
  select->distinct = true;
  add_results(select, select->trial->scope->ordered ? "$g" : "$G", 3);
  select->output.key_count = select->output.column_count;
}

#define SUMS "[[;@][sum;total;avg]($x);[{running_};{oracle_}@][sum;total;avg]([$c;$c;$e])]"
#define COUNTS "[count(*);[;@]count([$c;$e])]"

static void write_groups(struct select *select) {
  struct trial *trial = select->trial;
  bool extremes = trial_below(trial, 2), any_keys = trial->scope->ordered;
  select->grouped = true;
  select->output.key_count = (int[]){0, 1, 1, 1, 2, 2, 3, 7}[trial_below(trial, 8)];
  for (int i = 0; i < select->output.key_count; i++) {
    const char *key = trial_write(trial, any_keys ? "$g" : "$G");
    struct relation_column *column = add_result(select, key);
    column->canonical |= !any_keys;
    const char *spellings[] = {key, key, column->name, sql_format("%d", i + 1)};
    select->clauses = sql_format("%s%s %s", select->clauses, i ? "," : "GROUP BY",
                                 spellings[trial_below(trial, COUNT_OF(spellings))]);
  }
  add_results(select,
              "[" SUMS ";" SUMS ";" COUNTS ";count(DISTINCT $g);sum($x) [+;-;/;>] count(*);"
              "[" SUMS ";" COUNTS
              "] FILTER (WHERE $b);[rank();sum(count($c))] OVER (ORDER BY count($c));"
              "{oracle_}[;@][median($f);percentile($f, [0;12.5;50;90;100])]]",
              3);
  select->output.ordered = !strstr(select->results, " OVER ");
  if (extremes)
    add_results(select, trial->scope->ordered ? "[min;max]([$c;$e])" : "[min;max]($G)", 2);
  if (select->output.key_count && trial_below(trial, 3) == 0)
    select->clauses = sql_format(
        "%s HAVING %s", select->clauses,
        trial_below(trial, 2)
            ? trial_write(trial, "[count(*) > [1;2];sum($x) $o $v;count($c) < 3 OR avg($x) > 2]")
            : sql_format("%s %s", select->output.columns[0].name, trial_write(trial, "$o $V")));
}

#define WHOLE "[ROWS;RANGE] BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING"
#define PEERS "[;;[RANGE;GROUPS] UNBOUNDED PRECEDING;" WHOLE "]"
#define RUNNING "ROWS [UNBOUNDED PRECEDING;BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW]"

/* A function, and its frame. The first few do not depend on the order of ties. */
enum { BLIND_TO_TIES = 3 };
static const char *const window_forms[][2] = {
    {"[rank;dense_rank]()", ""},
    {"[" SUMS ";" COUNTS "] [;;;FILTER (WHERE $t)]", PEERS},
    {"[min;max]($G)", PEERS},
    {"row_number()", ""},
    {"[lag;lead]([$c;$e][;, [0;1;2;40];, [1;3], $a])", ""},
    {"$c - [lag;lag;lead]([$k;$k;$c][;;, 2])", ""},
    {"[" SUMS ";" COUNTS ";[min;max]([$c;$e])]", RUNNING},
    {"[" COUNTS ";[{running_};{oracle_}@][sum;avg]($c);[sum;avg]($x)]",
     "ROWS [[0;1;2;9;300] PRECEDING;BETWEEN 3 PRECEDING AND CURRENT ROW]"}};

/* Stock sorts for one window after another, so that ties keep source order only in a lone one. */
static void write_window(struct select *select, bool lone, int number) {
  struct trial *trial = select->trial;
  bool total = trial_below(trial, 2), settled = total || (lone && trial->scope->ordered);
  const char *partition =
      trial_write(trial, "[;PARTITION BY $g;PARTITION BY $c;PARTITION BY $g, $g]");
  const char *order =
      trial_write(trial, total ? "ORDER BY $g $D$K" : "[;ORDER BY $g $D[;, $g $d]]");
  const char *window = sql_format("%s %s", partition, order);
  bool named = trial_below(trial, 3) == 0;
  if (named) {
    select->clauses = sql_format("%s%s w%d AS (%s)", select->clauses,
                                 *select->clauses ? "," : "WINDOW", number, window);
    window = sql_format("w%d", number);
  }
  for (int left = 1 + trial_below(trial, 2); left; left--) {
    const char *const *form =
        window_forms[trial_below(trial, settled ? COUNT_OF(window_forms) : BLIND_TO_TIES)];
    const char *call = trial_write(trial, form[0]), *frame = trial_write(trial, form[1]);
    add_result(select, named && !*frame ? sql_format("%s OVER %s", call, window)
                                        : sql_format("%s OVER (%s %s)", call, window, frame));
  }
}

static void write_windows(struct select *select) {
  select->windowed = true;
  pass_keys_on(select);
  add_result(select, trial_write(select->trial, "$c"));
  int count = (int[]){1, 1, 2, 3}[trial_below(select->trial, 4)];
  for (int i = 0; i < count; i++)
    write_window(select, count == 1, i);
}

static const char *write_order(struct select *select) {
  struct trial *trial = select->trial;
  const struct relation *input = trial->scope;
  bool plain = !select->distinct && !select->grouped && !select->windowed;
  const char *first = plain ? trial_write(trial, "[;$g $D, ]") : "";
  if (trial_below(trial, 3) == 0)
    first = sql_format("%s%d DESC, ", first, 1 + trial_below(trial, select->output.column_count));
  trial->scope = &select->output;
  const char *form = plain && input->ordered ? "$c $D[;, $c $d]{$K}" : "$c $D[;, $c $d]$K";
  return sql_format("ORDER BY %s%s", first, trial_write(trial, form));
}

/* Stock has to be asked for key order, which it skips when one key is the rowid. */
static const char *order_of_groups(const struct select *select) {
  const char *order = "";
  for (int i = 1; select->grouped && i <= select->output.key_count; i++)
    order = sql_format("%s{%s %d}", order, i > 1 ? "," : "ORDER BY", i);
  return order;
}

/* A SELECT over `input`, which becomes its result. Only the outermost keeps an order of its own. */
static const char *write_select(struct trial *trial, struct relation *input, int level,
                                bool outermost) {
  static void (*const kinds[])(struct select *) = {
      write_projection, write_projection, write_groups,  write_groups,
      write_windows,    write_windows,    write_distinct};
  struct select select = {.trial = trial, .level = level, .results = "", .clauses = ""};
  trial->scope = input;
  trial->column = input->columns;
  const char *where = trial_write(trial, "[;;;WHERE $t;WHERE $b]");
  kinds[trial_below(trial, COUNT_OF(kinds))](&select);
  bool sorted = trial_below(trial, 3) == 0;
  const char *order = sorted ? write_order(&select) : order_of_groups(&select);
  const char *limit = sorted || select.output.ordered ? trial_write(trial, "[;;$l]") : "";
  if (sorted || select.grouped)
    select.output.ordered = outermost && (sorted || select.output.ordered);
  const char *text =
      sql_format("SELECT %s%s FROM %s %s %s %s %s", select.distinct ? "DISTINCT " : "",
                 select.results, input->from, where, select.clauses, order, limit);
  *input = select.output;
  input->from = sql_format("(%s)%s", text, trial_write(trial, "[; AS q; q]"));
  trial->scope = input;
  trial->column = input->columns;
  return text;
}

static void define(struct trial *trial, const char *select) {
  const char *ours =
      sql_format("CREATE VIRTUAL TABLE temp.gpu_v USING gpusort(%s)", sql_for_gpusort(select));
  sql_run(trial->db, sql_format("CREATE TEMP VIEW v AS %s", sql_for_stock(select)));
  if (sqlite3_exec(trial->db, ours, NULL, NULL, NULL) != SQLITE_OK)
    trial_fail(trial, ours, sqlite3_errmsg(trial->db));
  trial->schema = sql_format("%s\n%s;", trial->schema, ours);
}

static void compare_form(struct trial *trial, const char *form, bool in_order) {
  trial_compare(trial, trial_write(trial, form), in_order);
}

static void compare_select(struct trial *trial) {
  struct relation result = trial->table;
  const char *select = NULL, *schema = trial->schema;
  int levels = (int[]){1, 1, 1, 2, 2, 3}[trial_below(trial, 6)];
  for (int level = 1; level <= levels; level++)
    select = write_select(trial, &result, level, level == levels);
  define(trial, select);

  trial->may_bind = true;
  bool small = trial->rows < 1000, whole = trial_below(trial, 3);
  if (small || whole)
    compare_form(trial, "SELECT * FROM @v", result.ordered);
  if (small || !whole)
    compare_form(trial, "SELECT * FROM @v [;WHERE $t] ORDER BY $c $d$K $l", true);
  if (small) {
    compare_form(trial, "SELECT $c, $c FROM @v WHERE $t [;AND $t;OR $t]", false);
    compare_form(trial, "SELECT [count(*);@count($c), {oracle_}@total($c)] FROM @v [;WHERE $t]",
                 true);
  }
  trial->may_bind = false;
  trial->schema = schema;
  trial->scope = &trial->table;
  trial->column = trial->table.columns;
  sql_run(trial->db, "DROP VIEW v; DROP TABLE gpu_v");
}

static void compare_selects(struct trial *trial) {
  for (int left = trial->rows > 100000 ? 2 : trial->rows > 1000 ? 6 : 16; left; left--)
    compare_select(trial);
}

static void small_tables_give_a_views_answers(void **state) {
  trial_run(state, false, 115, compare_selects);
}

static void large_tables_give_a_views_answers(void **state) {
  trial_run(state, true, 4, compare_selects);
}

int main(int count, char **arguments) {
  const struct CMUnitTest tests[] = {SQL_ON_BOTH_BACKENDS(small_tables_give_a_views_answers),
                                     SQL_ON_BOTH_BACKENDS(large_tables_give_a_views_answers)};
  cmocka_set_test_filter(count > 1 ? arguments[1] : NULL);
  return cmocka_run_group_tests(tests, NULL, NULL);
}
