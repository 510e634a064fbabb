/* Runs the SQL in the README and the manual, in the real sqlite3 shell.
 *
 * A page's `sql` blocks run in order, on the sample table. Where a `text` block follows one
 * directly, it is what that block prints. */
#include <glob.h>
#include <stdio.h>

#include "tests/support/sql.h"

static const char DIVIDER[] = "-- next block --\n";

static char *read_all(FILE *stream) {
  char *text = NULL;
  size_t capacity = 0;
  assert_non_null(stream);
  assert_true(getdelim(&text, &capacity, '\0', stream) > 0);
  return text;
}

/* The next block that opens with `fence`, from *next on, which moves past it. */
static const char *next_block(const char **next, const char *fence, int *length) {
  const char *start = strstr(*next, fence);
  if (!start)
    return NULL;
  start += strlen(fence);
  *next = strstr(start, "```\n");
  assert_non_null(*next);
  *length = (int)(*next - start);
  *next += strlen("```\n");
  return start;
}

/* Returns how many blocks it has. */
static int write_script(const char *page, const char *path) {
  FILE *script = fopen(path, "w");
  assert_non_null(script);
  fprintf(script, ".open %s\n.load %s\n.headers on\n", sql_file("sample.db"), sql_library());
  int count = 0, length;
  for (const char *block; (block = next_block(&page, "```sql\n", &length)); count++)
    fprintf(script, ".print '%.*s'\n%.*s", (int)strlen(DIVIDER) - 1, DIVIDER, length, block);
  assert_int_equal(fclose(script), 0);
  return count;
}

static void check_output(const char *name, const char *page, const char *output) {
  int length;
  while (next_block(&page, "```sql\n", &length)) {
    output = strstr(output, DIVIDER);
    assert_non_null(output);
    output += strlen(DIVIDER);
    const char *end = strstr(output, DIVIDER), *shown = NULL;
    int printed = (int)(end ? (size_t)(end - output) : strlen(output));
    if (strncmp(page, "\n```text\n", strlen("\n```text\n")) == 0)
      shown = next_block(&page, "```text\n", &length);
    if (shown && (printed != length || memcmp(output, shown, (size_t)length) != 0))
      fail_msg("%s shows\n%.*sbut the shell prints\n%.*s", name, length, shown, printed, output);
  }
}

/* The shell is not built with the sanitizers, and cannot load a library that is. */
static void every_example_runs_and_prints_what_is_shown(void **state) {
  (void)state;
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  skip();
#endif
  const char *script = sql_file("page.sql");
  glob_t pages;
  assert_int_equal(glob("{README.md,docs/*.md}", GLOB_BRACE, NULL, &pages), 0);
  int blocks = 0;
  for (size_t i = 0; i < pages.gl_pathc; i++) {
    FILE *file = fopen(pages.gl_pathv[i], "r");
    char *page = read_all(file);
    fclose(file);
    int count = write_script(page, script);
    if (count) {
      FILE *shell =
          popen(sql_format("rm -f %s && sqlite3 -bail %s <sql/sample.sql && sqlite3 -bail <%s 2>&1",
                           sql_file("sample.db"), sql_file("sample.db"), script),
                "r");
      char *output = read_all(shell);
      if (pclose(shell) != 0)
        fail_msg("%s: %s", pages.gl_pathv[i], output);
      check_output(pages.gl_pathv[i], page, output);
      free(output);
    }
    blocks += count;
    free(page);
  }
  globfree(&pages);
  assert_true(blocks >= 10);
}

int main(void) {
  const struct CMUnitTest tests[] = {SQL_ON_CPU(every_example_runs_and_prints_what_is_shown)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
