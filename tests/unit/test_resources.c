/* What the process may use, read from a folder that stands for /proc and /sys. */
#include <stdio.h>
#include <sys/stat.h>

#include "kernels/common/resources.h"
#include "tests/support/resident.h"
#include "tests/support/sql.h"

#define TOP "sys/fs/cgroup/"
#define GIB (INT64_C(1) << 30)

/* Makes the file's folders too. */
static void put(const char *name, const char *text) {
  for (const char *slash = name; (slash = strchr(slash, '/')); slash++)
    mkdir(sql_file(sql_format("%.*s", (int)(slash - name), name)), 0700);
  FILE *file = fopen(sql_file(name), "w");
  assert_non_null(file);
  fputs(text, file);
  assert_int_equal(fclose(file), 0);
}

/* On a machine with 16 processors and 64 GiB. */
static void assert_allowed(int processors, int64_t memory_bytes) {
  struct resources resources = {16, 64 * GIB};
  resources_restrict(sql_file("."), &resources);
  assert_int_equal(resources.processors, processors);
  assert_int_equal(resources.memory_bytes, memory_bytes);
}

static void a_container_sees_its_limits_at_the_top(void **state) {
  (void)state;
  put(TOP "memory.max", "8589934592\n");
  put(TOP "cpu.max", "200000 100000\n");
  put("proc/self/cgroup", "0::/\n");
  assert_allowed(2, 8 * GIB);
  put("proc/self/cgroup", "0::/docker/path-on-the-host\n");
  assert_allowed(2, 8 * GIB);
}

static void the_least_limit_of_any_ancestor_holds(void **state) {
  (void)state;
  put("proc/self/cgroup", "10:memory:/other\n1:name=systemd:/other\n0::/a/b c/..d\n");
  put(TOP "other/memory.max", "1\n");
  put(TOP "a/b c/..d/child/memory.max", "1\n");
  put("sys/fs/memory.max", "1\n");
  put(TOP "a/b c/..d/memory.max", "4294967296\n");
  put(TOP "a/b c/..d/cpu.max", "300000 100000\n");
  assert_allowed(3, 4 * GIB);
  put(TOP "a/b c/memory.max", "max\n");
  put(TOP "a/b c/cpu.max", "max 100000\n");
  put(TOP "a/memory.max", "1073741824\n");
  put(TOP "a/cpu.max", "800000 100000\n");
  assert_allowed(3, GIB);
  put(TOP "cpu.max", "20000 10000\n");
  assert_allowed(2, GIB);
}

static void a_share_of_a_processor_is_rounded_up(void **state) {
  (void)state;
  static const struct {
    const char *text;
    int processors;
  } cases[] = {{"1000 100000\n", 1},   {"100000 100000\n", 1},   {"100001 100000\n", 2},
               {"250000 100000\n", 3}, {"1700000 100000\n", 16}, {"9223372036854775807 1\n", 16}};
  put("proc/self/cgroup", "0::/\n");
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    put(TOP "cpu.max", cases[i].text);
    assert_allowed(cases[i].processors, 64 * GIB);
  }
}

static void what_is_no_limit_leaves_the_machines_figures(void **state) {
  (void)state;
  static const char *const texts[][2] = {
      {"max\n", "max 100000\n"},      {"", ""},
      {"-1\n", "-1 100000\n"},        {"lots\n", "100000 0\n"},
      {"137438953472\n", "100000\n"}, {"99999999999999999999999\n", "0 100000\n"}};
  put("proc/self/cgroup", "0::/\n");
  assert_allowed(16, 64 * GIB);
  for (size_t i = 0; i < COUNT_OF(texts); i++) {
    put(TOP "memory.max", texts[i][0]);
    put(TOP "cpu.max", texts[i][1]);
    assert_allowed(16, 64 * GIB);
  }
}

static void limits_of_a_cgroup_that_is_not_ours_are_ignored(void **state) {
  (void)state;
  const char *const places[] = {"", "4:memory:/\n", "0::/..\n", "0::/../beside\n",
                                sql_format("0::/%.5000c\n", 'x')};
  put(TOP "memory.max", "1024\n");
  assert_allowed(16, 64 * GIB);
  for (size_t i = 0; i < COUNT_OF(places); i++) {
    put("proc/self/cgroup", places[i]);
    assert_allowed(16, 64 * GIB);
  }
}

static void memory_high_is_a_limit_too(void **state) {
  (void)state;
  put("proc/self/cgroup", "0::/\n");
  put(TOP "memory.max", "8589934592\n");
  put(TOP "memory.high", "max\n");
  assert_allowed(16, 8 * GIB);
  put(TOP "memory.high", "4294967296\n");
  assert_allowed(16, 4 * GIB);
}

static void version_1_has_a_hierarchy_for_each_controller(void **state) {
  (void)state;
  put("proc/self/cgroup", "5:cpuset:/other\n4:memory:/a/b\n2:cpuacct,cpu:/c\n0::/\n");
  put(TOP "cpu/other/cpu.cfs_quota_us", "1\n");
  put(TOP "cpu/other/cpu.cfs_period_us", "1\n");
  put(TOP "memory/c/memory.limit_in_bytes", "1\n");
  put(TOP "memory/a/b/memory.limit_in_bytes", "9223372036854771712\n");
  put(TOP "cpu/c/cpu.cfs_quota_us", "-1\n");
  put(TOP "cpu/c/cpu.cfs_period_us", "100000\n");
  assert_allowed(16, 64 * GIB);
  put(TOP "memory/a/memory.limit_in_bytes", "2147483648\n");
  put(TOP "cpu/c/cpu.cfs_quota_us", "250000\n");
  assert_allowed(3, 2 * GIB);
  put(TOP "memory/memory.limit_in_bytes", "1073741824\n");
  assert_allowed(3, GIB);
}

static int64_t spare_mebibytes(void) {
  return resources_spare_bytes(sql_file(".")) / MIB;
}

static void put_mebibytes(const char *name, int64_t count) {
  put(name, sql_format("%lld\n", (long long)count * MIB));
}

/* The reserve depends on this machine's memory, and is 512 MiB at most. */
static void what_is_spare_is_available_less_a_reserve(void **state) {
  (void)state;
  put("proc/meminfo", "MemTotal: 99999999 kB\nMemFree:  1024 kB\nMemAvailable:    1048576 kB\n");
  assert_in_range(spare_mebibytes(), 512, 1000);
  put("proc/meminfo", "MemAvailable:    1024 kB\n");
  assert_int_equal(spare_mebibytes(), 0);
}

static void a_cgroup_has_spare_what_only_cached_files_take(void **state) {
  (void)state;
  put("proc/meminfo", "MemAvailable: 99999999 kB\n");
  put("proc/self/cgroup", "4:memory:/old\n0::/a/b\n");
  put_mebibytes(TOP "a/b/memory.high", 800);
  put_mebibytes(TOP "a/b/memory.current", 790);
  put(TOP "a/b/memory.stat", "anon 1\nfile 9\ninactive_file 314572800\nactive_file 104857600\n");
  assert_int_equal(spare_mebibytes(), 800 - 790 + 300 + 100 - 800 / 8);

  put_mebibytes(TOP "a/memory.max", 960);
  put_mebibytes(TOP "a/memory.current", 800);
  assert_int_equal(spare_mebibytes(), 960 - 800 - 960 / 8);

  put_mebibytes(TOP "memory/old/memory.limit_in_bytes", 80);
  put_mebibytes(TOP "memory/old/memory.usage_in_bytes", 75);
  assert_int_equal(spare_mebibytes(), 0);
  put(TOP "memory/old/memory.stat",
      "inactive_file 1\ntotal_inactive_file 10485760\ntotal_active_file 1048576\n");
  assert_int_equal(spare_mebibytes(), 80 - 75 + 10 + 1 - 80 / 8);
}

int main(void) {
  const struct CMUnitTest tests[] = {SQL_ON_CPU(a_container_sees_its_limits_at_the_top),
                                     SQL_ON_CPU(the_least_limit_of_any_ancestor_holds),
                                     SQL_ON_CPU(memory_high_is_a_limit_too),
                                     SQL_ON_CPU(version_1_has_a_hierarchy_for_each_controller),
                                     SQL_ON_CPU(what_is_spare_is_available_less_a_reserve),
                                     SQL_ON_CPU(a_cgroup_has_spare_what_only_cached_files_take),
                                     SQL_ON_CPU(a_share_of_a_processor_is_rounded_up),
                                     SQL_ON_CPU(what_is_no_limit_leaves_the_machines_figures),
                                     SQL_ON_CPU(limits_of_a_cgroup_that_is_not_ours_are_ignored)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
