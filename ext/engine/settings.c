#include "ext/engine/settings.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "kernels/common/control.h"
#include "kernels/common/resources.h"

/* A field of struct settings. With no choices it is a number from `least` to `most`; one that may
 * pass INT_MAX is an int64_t of bytes. */
struct setting {
  struct policy_field field;
  int64_t least, most;
};

static const struct policy_choice backends[] = {
    {BACKEND_AUTO, "auto"}, {BACKEND_CPU, "cpu"}, {BACKEND_GPU, "gpu"}};
static const struct policy_choice routes[] = {
    {ROUTE_AUTO, "auto"}, {ROUTE_OFF, "off"}, {ROUTE_ALWAYS, "always"}};
static const struct policy_choice sum_modes[] = {{0, "exact"}, {1, "fast"}};
static const struct policy_choice switches[] = {{0, NULL}, {1, NULL}};

#define AT(member) offsetof(struct settings, member)
#define ONE_OF(choices) choices, LENGTH_OF(choices)

static const struct setting general[] = {
    {{"backend", "where queries run: auto, cpu, or gpu for every size", AT(backend),
      ONE_OF(backends)},
     0,
     0},
    {{"device", "the number of the CUDA device to use", AT(device), NULL, 0}, 0, 63},
    {{"threads", "the most threads that one query uses on the CPU", AT(threads), NULL, 0},
     1,
     CONTROL_MAX_THREADS},
    {{"gpu_memory_limit",
      "bytes of GPU memory for columns and work; 0 is half of what is available",
      AT(gpu_memory_limit), NULL, 0},
     0,
     INT64_MAX},
    {{"host_memory_limit", "bytes of host memory for columns and work", AT(host_memory_limit), NULL,
      0},
     1,
     INT64_MAX},
    {{"sum_mode", "exact, or fast to let REAL sums depend on the order of addition",
      AT(policies.fast_sums), ONE_OF(sum_modes)},
     0,
     0},
    {{"pdl", "1 to overlap kernel launches on compute capability 9.0 and later", AT(policies.pdl),
      ONE_OF(switches)},
     0,
     0},
    {{"cache_expressions", "1 to keep a function's results as a column, once queries repeat it",
      AT(cache_expressions), ONE_OF(switches)},
     0,
     0},
    {{"route",
      "which unchanged statements run in the kernels: auto, off, or always whatever it costs",
      AT(route), ONE_OF(routes)},
     0,
     0}};

enum { GENERAL_COUNT = LENGTH_OF(general) };

static const struct policy_field *const families[] = {sort_policy_fields, reduce_policy_fields,
                                                      difference_policy_fields};

/* Past the last setting, the name is NULL. */
static struct setting setting_at(int number) {
  if (number < GENERAL_COUNT)
    return general[number];
  number -= GENERAL_COUNT;
  for (size_t family = 0; family < LENGTH_OF(families); family++)
    for (const struct policy_field *field = families[family]; field->name; field++)
      if (number-- == 0) {
        struct setting setting = {*field, 1, INT_MAX};
        setting.field.offset += AT(policies);
        return setting;
      }
  return (struct setting){0};
}

const char *setting_name(int setting) {
  return setting_at(setting).field.name;
}

const char *setting_meaning(int setting) {
  return setting_at(setting).field.meaning;
}

int setting_find(const char *name, struct status *status) {
  for (int setting = 0; setting_name(setting); setting++)
    if (strcasecmp(setting_name(setting), name) == 0)
      return setting;
  status_fail(status, STATUS_ERROR, "no setting \"%s\"; gpu_settings lists them", name);
  return -1;
}

static bool counts_bytes(const struct setting *setting) {
  return setting->most > INT_MAX;
}

static void store(struct settings *settings, const struct setting *setting, int64_t number) {
  void *place = (char *)settings + setting->field.offset;
  if (counts_bytes(setting))
    *(int64_t *)place = number;
  else
    *(int *)place = (int)number;
}

struct setting_value setting_get(const struct settings *settings, int setting) {
  struct setting found = setting_at(setting);
  const void *place = (const char *)settings + found.field.offset;
  struct setting_value value = {
      counts_bytes(&found) ? *(const int64_t *)place : *(const int *)place, NULL};
  for (int i = 0; i < found.field.choice_count; i++)
    if (found.field.choices[i].value == value.number)
      value.word = found.field.choices[i].word;
  return value;
}

/* A whole number; for bytes, also with a unit, as in "64MiB" or "2 GB". */
static bool read_number(const char *text, bool bytes, int64_t *number) {
  static const struct {
    const char *name;
    int64_t size;
  } units[] = {{"", 1},      {"KiB", 1 << 10}, {"MiB", 1 << 20},  {"GiB", 1 << 30},
               {"KB", 1000}, {"MB", 1000000},  {"GB", 1000000000}};
  char *end;
  errno = 0;
  long long count = strtoll(text, &end, 10);
  if (errno || end == text)
    return false;
  while (isspace((unsigned char)*end))
    end++;
  for (size_t i = 0; i < (bytes ? LENGTH_OF(units) : 1); i++)
    if (strcasecmp(end, units[i].name) == 0)
      return !__builtin_mul_overflow(count, units[i].size, number);
  return false;
}

static bool set_number(struct settings *settings, const struct setting *setting, const char *text,
                       struct status *status) {
  int64_t number;
  if (read_number(text, counts_bytes(setting), &number) && number >= setting->least &&
      number <= setting->most) {
    store(settings, setting, number);
    return true;
  }
  if (counts_bytes(setting))
    return status_fail(status, STATUS_ERROR,
                       "%s cannot be '%.60s'; give a number of bytes from %d, or a size such as "
                       "'512MiB'",
                       setting->field.name, text, (int)setting->least);
  return status_fail(status, STATUS_ERROR,
                     "%s cannot be '%.60s'; give a whole number from %d to %d", setting->field.name,
                     text, (int)setting->least, (int)setting->most);
}

static const char *switch_as_number(const char *text) {
  return strcasecmp(text, "on") == 0 ? "1" : strcasecmp(text, "off") == 0 ? "0" : text;
}

static bool set_choice(struct settings *settings, const struct setting *setting, const char *text,
                       struct status *status) {
  const struct policy_field *field = &setting->field;
  bool is_switch = field->choice_count == 2 && field->choices[0].value == 0;
  char allowed[200] = "";
  for (int i = 0; i < field->choice_count; i++) {
    char digits[16];
    snprintf(digits, sizeof digits, "%d", field->choices[i].value);
    const char *spelling = field->choices[i].word ? field->choices[i].word : digits;
    if (strcasecmp(text, spelling) == 0 ||
        (is_switch && strcmp(switch_as_number(text), spelling) == 0)) {
      store(settings, setting, field->choices[i].value);
      return true;
    }
    size_t length = strlen(allowed);
    snprintf(allowed + length, sizeof allowed - length, "%s%s", i ? ", " : "", spelling);
  }
  return status_fail(status, STATUS_ERROR, "%s cannot be '%.60s'; the allowed values are %s",
                     field->name, text, allowed);
}

bool setting_set(struct settings *settings, int setting, const char *text, struct status *status) {
  struct setting found = setting_at(setting);
  return (found.field.choices ? set_choice : set_number)(settings, &found, text, status);
}

static bool read_variable(struct settings *settings, const char *name, const char *variable,
                          struct status *status) {
  struct setting setting = setting_at(setting_find(name, status));
  const char *text = getenv(variable);
  setting.field.name = variable;
  return !text || !*text || set_choice(settings, &setting, text, status);
}

/* Reading the cgroups takes longer than SQLite does to open a file, so it is done once a second. */
static struct resources find_resources(void) {
  static _Thread_local struct resources granted;
  static _Thread_local double until_ms;
  double now = control_now_ms();
  if (now >= until_ms) {
    granted = (struct resources){.processors = INT32_MAX, .memory_bytes = INT64_MAX};
    resources_restrict("", &granted);
    until_ms = now + 1000;
  }
  struct resources resources = resources_without_cgroups();
  resources.processors = MINIMUM(resources.processors, granted.processors);
  resources.memory_bytes = MINIMUM(resources.memory_bytes, granted.memory_bytes);
  return resources;
}

bool settings_init(struct settings *settings, struct status *status) {
  struct resources resources = find_resources();
  *settings = (struct settings){.threads = resources.processors,
                                .cache_expressions = 1,
                                .host_memory_limit = MAXIMUM(resources.memory_bytes / 2, 1),
                                .policies = policies_default(0)};
  return read_variable(settings, "backend", "GPUSORT_BACKEND", status) &&
         read_variable(settings, "route", "GPUSORT_ROUTE", status);
}

void settings_adopt_card(struct settings *settings, struct settings *defaults,
                         int compute_capability) {
  struct settings before = *defaults;
  defaults->policies = policies_default(compute_capability);
  for (int number = GENERAL_COUNT; setting_name(number); number++) {
    struct setting setting = setting_at(number);
    if (setting_get(settings, number).number == setting_get(&before, number).number)
      store(settings, &setting, setting_get(defaults, number).number);
  }
}
