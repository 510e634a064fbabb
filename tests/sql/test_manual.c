/* Runs the SQL in the README and the manual, in the real sqlite3 shell, and follows their links.
 *
 * A page's `sql` blocks run in order, on the sample table. Each must print exactly the `text` block
 * that follows it, or nothing if none does. What varies between runs is shown as a placeholder. */
#include <ctype.h>
#include <glob.h>
#include <regex.h>
#include <stdio.h>
#include <unistd.h>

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

static const char *read_page(const char *path) {
  FILE *file = fopen(path, "r");
  const char *page = read_all(file);
  fclose(file);
  return page;
}

/* The sum of what `check` returns for each page. */
static int check_pages(int (*check)(const char *name, const char *page)) {
  glob_t pages;
  assert_int_equal(glob("{README.md,docs/*.md,docs/*/*.md}", GLOB_BRACE, NULL, &pages), 0);
  int sum = 0;
  for (size_t i = 0; i < pages.gl_pathc; i++)
    sum += check(pages.gl_pathv[i], read_page(pages.gl_pathv[i]));
  globfree(&pages);
  return sum;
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
static int check_examples(const char *name, const char *page) {
  if (!strstr(page, "```sql\n"))
    return 0;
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
  assert_true(check_pages(check_examples) >= 10);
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

/* A heading's anchor as GitHub spells it: in lower case, with hyphens for spaces and no other
 * punctuation. */
static const char *anchor_of(const char *heading) {
  sqlite3_str *anchor = sqlite3_str_new(NULL);
  for (const char *at = heading + strspn(heading, "# "); *at && *at != '\n'; at++)
    if (isalnum((unsigned char)*at) || strchr(" -_", *at))
      sqlite3_str_appendchar(anchor, 1, (char)(*at == ' ' ? '-' : tolower((unsigned char)*at)));
  return sql_format("%z", sqlite3_str_finish(anchor));
}

static bool has_anchor(const char *page, const char *anchor) {
  bool in_block = false;
  for (const char *line = page; *line; line += strspn(line, "\n")) {
    in_block ^= starts_with(line, "```");
    if (!in_block && *line == '#' && strcmp(anchor_of(line), anchor) == 0)
      return true;
    line += strcspn(line, "\n");
  }
  return false;
}

/* The target of the next link or image outside code, from *next on, which moves to it. NULL if
 * none. */
static const char *next_link(const char **next) {
  for (const char *at = *next; *at; at++) {
    if (starts_with(at, "](")) {
      *next = at + strlen("](");
      return sql_format("%.*s", (int)strcspn(*next, ")"), *next);
    }
    size_t ticks = strspn(at, "`");
    const char *closing = ticks ? strstr(at + ticks, sql_format("%.*s", (int)ticks, at)) : NULL;
    if (closing)
      at = closing + ticks - 1;
  }
  return NULL;
}

/* `name` is the path of the page that has the link. */
static bool resolves(const char *name, const char *link) {
  const char *slash = strrchr(name, '/');
  int folder = slash ? (int)(slash + 1 - name) : 0, file = (int)strcspn(link, "#");
  const char *path = file ? sql_format("%.*s%.*s", folder, name, file, link) : name;
  return access(path, F_OK) == 0 && (!link[file] || has_anchor(read_page(path), link + file + 1));
}

/* Returns how many relative links it has. */
static int check_links(const char *name, const char *page) {
  int count = 0;
  for (const char *link; (link = next_link(&page));) {
    if (strstr(link, "://"))
      continue;
    if (!resolves(name, link))
      fail_msg("%s links to %s, which is not there", name, link);
    count++;
  }
  return count;
}

static void every_relative_link_resolves(void **state) {
  (void)state;
  assert_true(check_pages(check_links) >= 50);
}

static void a_link_needs_its_file_and_its_heading(void **state) {
  (void)state;
  const char *page = "`a[1](2)`\n```\n`b](c)\n```\n[`d`](e#f) ![g](h)";
  assert_string_equal(next_link(&page), "e#f");
  assert_string_equal(next_link(&page), "h");
  assert_null(next_link(&page));

  assert_true(has_anchor("text\n\n## The `gpu_sum` call, in TPC-H\n", "the-gpu_sum-call-in-tpc-h"));
  assert_false(has_anchor("```sh\n# comment\n```\n", "comment"));
  assert_true(resolves("docs/sql.md", "../README.md#gpusort"));
  assert_false(resolves("docs/sql.md", "README.md"));
  assert_false(resolves("docs/sql.md", "#gpusort"));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      SQL_ON_CPU(every_example_prints_what_is_shown),
      SQL_ON_CPU(only_a_placeholder_may_differ_and_only_within_its_form),
      SQL_ON_CPU(every_relative_link_resolves), SQL_ON_CPU(a_link_needs_its_file_and_its_heading)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
