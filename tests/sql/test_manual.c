/* Runs the SQL in the README and the manual, in the real sqlite3 shell.
 *
 * A page's `sql` blocks run in order, on the sample table. Each must print exactly the `text` block
 * that follows it, or nothing if none does. What varies between runs is shown as a placeholder. */
#include <glob.h>
#include <regex.h>
#include <stdio.h>

#include "tests/support/sql.h"

static const char DIVIDER[] = "-- next block --\n";

static const struct {
  const char *shown, *pattern;
} placeholders[] = {{"<ms>", "[0-9]+\\.[0-9]+"},
                    {"<cpu or gpu>", "(cpu|gpu)"},
                    {"<code>", "[0-9a-f,;]+"},
                    {"<kernels>", "[^|\n]+"},
                    {"<reason>", "[^|\n]+"}};

static const char *read_all(FILE *stream) {
  char *text = NULL;
  size_t capacity = 0;
  assert_non_null(stream);
  const char *kept = sql_format("%s", getdelim(&text, &capacity, '\0', stream) > 0 ? text : "");
  free(text);
  return kept;
}

static bool starts_with(const char *text, const char *start) {
  return strncmp(text, start, strlen(start)) == 0;
}

/* The next block that opens with `fence`, from *next on, which moves past it. NULL if none. */
static const char *next_block(const char **next, const char *fence) {
  const char *start = strstr(*next, fence);
  if (!start)
    return NULL;
  start += strlen(fence);
  const char *end = strstr(start, "```\n");
  assert_non_null(end);
  *next = end + strlen("```\n");
  return sql_format("%.*s", (int)(end - start), start);
}

static bool matches(const char *shown, const char *printed) {
  sqlite3_str *pattern = sqlite3_str_new(NULL);
  while (*shown) {
    size_t i = 0;
    while (i < COUNT_OF(placeholders) && !starts_with(shown, placeholders[i].shown))
      i++;
    if (i < COUNT_OF(placeholders)) {
      sqlite3_str_appendall(pattern, placeholders[i].pattern);
      shown += strlen(placeholders[i].shown);
    } else {
      sqlite3_str_appendf(pattern, "%s%.1s", strchr("\\^$.[|()*+?{", *shown) ? "\\" : "", shown);
      shown++;
    }
  }
  const char *whole = sql_format("^%z$", sqlite3_str_finish(pattern));
  regex_t compiled;
  assert_int_equal(regcomp(&compiled, whole, REG_EXTENDED | REG_NOSUB), 0);
  bool same = regexec(&compiled, printed, 0, NULL, 0) == 0;
  regfree(&compiled);
  return same;
}

/* What the page's blocks print, each after a DIVIDER. */
static const char *run_page(const char *name, const char *page) {
  const char *path = sql_file("page.sql"), *database = sql_file("sample.db");
  FILE *script = fopen(path, "w");
  assert_non_null(script);
  fprintf(script, ".open %s\n.load %s\n.headers on\n", database, sql_library());
  for (const char *block; (block = next_block(&page, "```sql\n"));)
    fprintf(script, ".print '%.*s'\n%s", (int)strlen(DIVIDER) - 1, DIVIDER, block);
  assert_int_equal(fclose(script), 0);

  const char *sqlite = "sqlite3 -bail -init /dev/null"; /* without the user's ~/.sqliterc */
  FILE *shell = popen(sql_format("rm -f %s && %s %s <sql/sample.sql && %s <%s 2>&1", database,
                                 sqlite, database, sqlite, path),
                      "r");
  const char *output = read_all(shell);
  if (pclose(shell) != 0)
    fail_msg("%s: %s", name, output);
  return output;
}

/* Returns how many blocks it has. */
static int check_page(const char *name, const char *page) {
  const char *output = run_page(name, page);
  int count = 0;
  for (const char *block; (block = next_block(&page, "```sql\n")); count++) {
    assert_true(starts_with(output, DIVIDER));
    output += strlen(DIVIDER);
    const char *end = strstr(output, DIVIDER);
    const char *printed = end ? sql_format("%.*s", (int)(end - output), output) : output;
    const char *shown = starts_with(page, "\n```text\n") ? next_block(&page, "```text\n") : "";
    if (!matches(shown, printed))
      fail_msg("%s: for\n%sit shows\n%sbut the shell prints\n%s", name, block, shown, printed);
    output += strlen(printed);
  }
  return count;
}

/* The shell is not built with the sanitizers, and cannot load a library that is. */
static void every_example_prints_what_is_shown(void **state) {
  (void)state;
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  skip();
#endif
  glob_t pages;
  assert_int_equal(glob("{README.md,docs/*.md,docs/*/*.md}", GLOB_BRACE, NULL, &pages), 0);
  int blocks = 0;
  for (size_t i = 0; i < pages.gl_pathc; i++) {
    FILE *file = fopen(pages.gl_pathv[i], "r");
    const char *page = read_all(file);
    fclose(file);
    if (strstr(page, "```sql\n"))
      blocks += check_page(pages.gl_pathv[i], page);
  }
  globfree(&pages);
  assert_true(blocks >= 10);
}

static void only_a_placeholder_may_differ_and_only_within_its_form(void **state) {
  (void)state;
  assert_true(matches("", ""));
  assert_true(matches("f(x) > ?|<cpu or gpu>|<reason>|<ms>\n", "f(x) > ?|gpu|it pays|0.25\n"));
  static const char *const unlike[][2] = {{"", "1\n"},
                                          {"1\n", ""},
                                          {"1\n", "1\n1\n"},
                                          {"1.5\n", "125\n"},
                                          {"a|b\n", "a"},
                                          {"<ms>\n", "no\n"},
                                          {"<cpu or gpu>\n", "tpu\n"},
                                          {"<reason>\n", "a|b\n"},
                                          {"<reason>\n", "\n"},
                                          {"<x>\n", "1\n"},
                                          {"<kernels>\n", "a\nb\n"}};
  for (size_t i = 0; i < COUNT_OF(unlike); i++)
    assert_false(matches(unlike[i][0], unlike[i][1]));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      SQL_ON_CPU(every_example_prints_what_is_shown),
      SQL_ON_CPU(only_a_placeholder_may_differ_and_only_within_its_form)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
