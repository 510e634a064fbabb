/* The grammar of expressions, and the rule for when two answers agree. */
#include "tests/support/trial.h"

#include <stdio.h>

#include "tests/support/oracle.h"

// NOLINTBEGIN(bugprone-suspicious-missing-comma): every item has its own index
static const char *const rules[128] = {
    ['V'] = "[NULL;0;1;-1;2;5;17;50;5.0;2.5;-0.0;1e2;0.1;9e999;-9e999;9223372036854775807;"
            "-9223372036854775808;9223372036854775808;9007199254740993;9007199254740992.0;0x10;"
            "'5';'05';'5.0';' 5';'2.5';'1e2';'NA';'';'a';'A';'a ';'b';'é';x'';x'3500';x'6100']",
    ['o'] = "[=;==;<;<=;>;>=;!=;<>;IS;IS NOT]",
    ['C'] = "COLLATE [BINARY;NOCASE;RTRIM]",
    ['T'] = "[INTEGER;INT;REAL;TEXT;NUMERIC]",
    ['P'] = "['a%';'%A%';'5%';'_';'1_';'%';'A_ ';'2020%']",
    /* A test of one column against constants. */
    ['t'] = "[$c $o $v;$c $o $v;$c $o $v;$v $o $c;$c BETWEEN $v AND $v;$c IN ($v, $v, $v);"
            "$c [IS NULL;IS NOT NULL;NOTNULL];$c > $v AND $k <= $v]",
    ['d'] = "[;;ASC;DESC;DESC]",
    ['D'] = "[;;;$C] $d [;;;NULLS FIRST;NULLS LAST]",
    ['l'] = "LIMIT [0;1;1;2;3;10;10;33;100;1000;1500;-1] [;;OFFSET [1;2;7;30;999;1024;4000;-2]]",
    /* An operand, an expression, a condition, and an expression that is no constant. */
    ['a'] = "[$c;$c;$c;$v]",
    ['e'] = "[$a;$a;($e [+;-;*;/;%] $e);($e [+;-] $e);($a [+;-;*;/;||;&;<;=;AND] $a "
            "[+;-;*;%;>>;OR] $a);"
            "([-;+;~] $e);abs($e);[coalesce;ifnull;nullif;min;max]($e, $e);coalesce($e, $e, $v);"
            "CASE WHEN $b THEN $e [;WHEN $b THEN $e] [;ELSE $e] END;iif($b, $e, $e);"
            "CASE $c WHEN $v THEN $e WHEN $e THEN $e [;ELSE $e] END;CAST($e AS $T);$b;"
            "($e [||;&;|;<<;>>] $e);($e $C);$h]",
    ['h'] = "[[length;lower;upper;typeof;trim;hex;unicode;round;sign;quote]($e);"
            "substr($e, [1;2;-2][;, 1;, 7]);round($e, 1);instr($e, $v);replace($e, 'a', 'bc');"
            "strftime('%Y-%m', $c[;, 'unixepoch']);unixepoch($c);printf('%5d', $e);"
            "[floor;sqrt;likely;json_valid]($e)]",
    ['b'] = "([$t;$t;$e $o $e;$c $o $c;$b [AND;OR] $b;NOT $b;$e [;NOT] BETWEEN $e AND $e;"
            "$c [;NOT] IN ($v, [$v;$e]);$e [;NOT] IN ([;$v;$v, $v]);$c [;NOT] [LIKE;GLOB] $P;"
            "$e IS [;NOT] [NULL;TRUE;FALSE;^DISTINCT FROM $a];$c $o $v $C])",
    ['g'] = "[$c;$c;$c;$c;($c $C);($c [+;-;*;/;%] $v);($c - $c);substr($c, 1, 2);coalesce($c, $e)]",
    /* The same, and canonical. */
    ['G'] = "[$u;$u;$u;$u;($c $o $v);CAST($c AS INTEGER);length($c);(CAST($c AS INTEGER) % 5)]"};
// NOLINTEND(bugprone-suspicious-missing-comma)

/* Past this depth an expression is an operand and a condition is a test. */
enum { DEEPEST = 3 };

int trial_below(struct trial *trial, int bound) {
  return (int)random_below(&trial->seed, (uint64_t)bound);
}

static const char *write_column(struct trial *trial, char rule) {
  for (int attempt = 0; attempt < 8; attempt++) {
    const struct relation_column *column = trial->column =
        &trial->scope->columns[trial_below(trial, trial->scope->column_count)];
    if (rule == 'c' || (rule == 'u' && column->canonical) || (rule == 'f' && column->finite) ||
        (rule == 'x' && column->adds_exactly))
      return column->name;
  }
  return sql_format("length(%s)", trial->column->name);
}

static const char *write_value(struct trial *trial) {
  const char *value = trial->column->samples[trial_below(trial, COLUMN_SAMPLES)];
  if (!value || strlen(value) > 100 || trial_below(trial, 3) == 0)
    value = trial_write(trial, "$V");
  else if (strstr(value, "||"))
    value = sql_format("(%s)", value);
  else if (!strchr(value, '\'') && trial_below(trial, 8) == 0)
    value = sql_format("'%s'", value);
  if (!trial->may_bind || trial_below(trial, 3))
    return value;
  trial->parameters = trial->parameters ? sql_format("%s, %s", trial->parameters, value) : value;
  return "?";
}

static const char *write_rule(struct trial *trial, char rule) {
  const char *text = "";
  if (strchr("cufx", rule))
    return write_column(trial, rule);
  if (rule == 'k')
    return trial->column->name;
  if (rule == 'v')
    return write_value(trial);
  if (rule == 'K') {
    for (int i = 0; i < trial->scope->key_count; i++)
      text = sql_format("%s, %s", text, trial->scope->columns[i].name);
    return text;
  }
  bool nests = rule == 'e' || rule == 'b';
  if (nests && trial->depth > trial_below(trial, DEEPEST))
    return trial_write(trial, rule == 'e' ? "$a" : "($t)");
  trial->depth += nests;
  text = trial_write(trial, rules[(int)rule]);
  trial->depth -= nests;
  return text;
}

/* The ";" or "]" that ends the alternative which starts here. */
static const char *alternative_end(const char *form) {
  for (int depth = 0; depth || (*form != ';' && *form != ']'); form++)
    depth += (*form == '[') - (*form == ']');
  return form;
}

static const char *write_choice(struct trial *trial, const char **form) {
  const char *first = *form + 1, *start, *end = alternative_end(first);
  int count = 1;
  for (; *end == ';'; count++)
    end = alternative_end(end + 1);
  *form = end;
  do {
    start = first;
    for (int skipped = trial_below(trial, count); skipped; skipped--)
      start = alternative_end(start) + 1;
  } while (*start == '^' && !stock_has_syntax_of_3_39());
  start += *start == '^';
  return trial_write(trial, sql_format("%.*s", (int)(alternative_end(start) - start), start));
}

const char *trial_write(struct trial *trial, const char *form) {
  sqlite3_str *text = sqlite3_str_new(NULL);
  for (; *form; form++)
    if (*form == '[')
      sqlite3_str_appendall(text, write_choice(trial, &form));
    else if (*form == '$')
      sqlite3_str_appendall(text, write_rule(trial, *++form));
    else
      sqlite3_str_appendchar(text, 1, *form);
  const char *written = sql_format("%s", sqlite3_str_value(text));
  sqlite3_free(sqlite3_str_finish(text));
  return written;
}

_Noreturn void trial_fail(const struct trial *trial, const char *sql, const char *message) {
  fprintf(stderr, "%s, with GPUSORT_SEED=%llu GPUSORT_ROUNDS=1 on SQLite %s\n%s\n%s;\n", message,
          (unsigned long long)trial->first_seed, sqlite3_libversion(), trial->schema, sql);
  if (trial->parameters)
    fprintf(stderr, "-- parameters: %s\n", trial->parameters);
  if (getenv("GPUSORT_KEEP"))
    sql_run(trial->db,
            sql_format("%s VACUUM INTO %Q", sqlite3_get_autocommit(trial->db) ? "" : "COMMIT;",
                       getenv("GPUSORT_KEEP")));
  fail();
  abort();
}

static struct answer ask(const struct trial *trial, const char *sql, bool in_order) {
  struct answer answer = answer_of(trial->db, sql, trial->parameters);
  if (!in_order)
    answer_sort(&answer);
  return answer;
}

static bool overflowed(const struct answer *answer) {
  return answer->error && strstr(answer->error, "integer overflow");
}

static bool agree(const struct answer *ours, const struct answer *stock) {
  if (ours->error || stock->error)
    return overflowed(ours) && overflowed(stock);
  return answer_difference(ours, stock) < 0;
}

/* Stock's plan chooses the rows of a nested LIMIT that has no ORDER BY, and some of its
 * optimizations have faults. So what it says with them off is accepted too. */
static bool agrees_unoptimized(const struct trial *trial, const struct answer *ours,
                               const char *sql, bool in_order) {
  sqlite3_test_control(SQLITE_TESTCTRL_OPTIMIZATIONS, trial->db, ~0U);
  struct answer stock = ask(trial, sql, in_order);
  sqlite3_test_control(SQLITE_TESTCTRL_OPTIMIZATIONS, trial->db, 0U);
  bool same = agree(ours, &stock);
  answer_free(&stock);
  return same;
}

/* Where the data leave SQLite's value to its plan or to its running total, a query fails. */
static bool was_refused_for_its_data(const struct answer *answer) {
  return answer->error && (strstr(answer->error, "equal but not the same") ||
                           strstr(answer->error, "sum nears infinity"));
}

void trial_compare(struct trial *trial, const char *pattern, bool in_order) {
  trial_compare_sql(trial, sql_for_gpusort(pattern), sql_for_stock(pattern), in_order);
}

void trial_compare_sql(struct trial *trial, const char *our_sql, const char *stock_sql,
                       bool in_order) {
  if (trial_below(trial, 4) == 0)
    sql_run(trial->db, "SELECT gpu_evict()");
  struct answer ours = ask(trial, our_sql, in_order), stock = ask(trial, stock_sql, in_order);
  bool same = agree(&ours, &stock);
  /* gpusort need not compute a value that the answer does not depend on. And whether SQLite itself
   * reaches an abs() in the outer query depends on its plan. */
  bool outer_abs_failed =
      overflowed(&ours) && strstr(our_sql, "abs(") && !strstr(ours.error, "gpusort");
  bool excused = !same && ((overflowed(&stock) && !ours.error) || outer_abs_failed ||
                           was_refused_for_its_data(&ours) ||
                           agrees_unoptimized(trial, &ours, stock_sql, in_order));
  if (!same && !excused)
    sql_show_difference(&ours, &stock);
  answer_free(&ours);
  answer_free(&stock);
  if (!same && !excused)
    trial_fail(trial, our_sql, "Not stock's answer");
  trial->compared++;
  trial->excused += excused;
  trial->parameters = NULL;
}

static int choose_rows(struct trial *trial, bool large) {
  static const int small_sizes[] = {0,   1,   2,   3,   9,    20,   31,   32,   33,   50,   64,  65,
                                    100, 255, 256, 257, 1023, 1024, 1025, 4095, 4096, 4097, 5000};
  static const int large_sizes[] = {16385, 70000, 33000, 300000, 8192, 131073, 65536, 600000};
  if (large)
    return large_sizes[trial->first_seed % COUNT_OF(large_sizes)];
  int size = small_sizes[trial->first_seed % COUNT_OF(small_sizes)];
  return size > 2000 && trial_below(trial, 2) ? 4 + trial_below(trial, 200) : size;
}

static void run_round(void **state, struct trial *trial, bool large,
                      void (*round)(struct trial *)) {
  trial->rows = choose_rows(trial, large);
  const char *path = trial_below(trial, 3) ? sql_file("random.db") : ":memory:";
  sqlite3 *db = trial->db = sql_open(state, path);
  oracle_register(db);
  random_functions_register(db, &trial->seed);
  /* Automatic indexes in some releases lose rows under RTRIM. */
  const char *settings =
      sql_format("PRAGMA automatic_index = OFF; PRAGMA encoding = %s; PRAGMA page_size = %d;\n"
                 "SELECT gpu_config('threads', %d), gpu_config('sort.algorithm', %s);",
                 trial_write(trial, "['UTF-8';'UTF-8';'UTF-8';'UTF-8';'UTF-16le';'UTF-16be']"),
                 trial->first_seed % 5 ? 4096 : 512, 1 + (int)(trial->first_seed / 2 % 4),
                 (const char *[]){"'auto'", "'slab'", "'radix'"}[trial->first_seed % 3]);
  sql_run(db, settings);
  const char *table = random_table_create(db, &trial->seed, trial->rows, &trial->table);
  trial->schema = sql_format("-- %s\n%s\n%s", path, settings, table);
  trial->scope = &trial->table;
  trial->column = trial->table.columns;
  sql_mirror(db, "t");
  /* Nothing is cached inside a write transaction. */
  if (trial->first_seed % 7 == 6)
    sql_run(db, "BEGIN IMMEDIATE");
  round(trial);
  sql_close(db);
  remove(sql_file("random.db"));
}

static uint64_t environment_number(const char *name, uint64_t otherwise) {
  const char *text = getenv(name);
  return text ? strtoull(text, NULL, 10) : otherwise;
}

uint64_t trial_first_seed(void) {
  return environment_number("GPUSORT_SEED", 0);
}

uint64_t trial_round_count(int usual) {
  return environment_number("GPUSORT_ROUNDS", (uint64_t)usual);
}

void trial_run(void **state, bool large, int rounds, void (*round)(struct trial *)) {
  uint64_t first_seed = trial_first_seed(), round_count = trial_round_count(rounds);
  int compared = 0, excused = 0;
  for (uint64_t seed = first_seed; seed - first_seed < round_count; seed++) {
    struct trial trial = {.first_seed = seed, .seed = seed * 2 + large};
    run_round(state, &trial, large, round);
    compared += trial.compared;
    excused += trial.excused;
  }
  print_message("%d queries, of which %d were excused\n", compared, excused);
  assert_in_range(excused, 0, 10 + compared / 50);
}
