#include "ext/vtab/ignored.h"

#include "ext/parse/token.h"
#include "ext/source/sqlite.h"

static uint64_t hash_name(const char *name) {
  uint64_t hash = 1;
  for (; *name; name++)
    hash = hash_mix(hash + (uint8_t)ascii_upper(*name));
  return hash;
}

void ignored_add(struct ignored *ignored, int action, const char *first, const char *second) {
  const char *name = action == SQLITE_READ ? first : action == SQLITE_FUNCTION ? second : NULL;
  ignored->everything |= name ? !hash_put_word(&ignored->names, hash_name(name), 0)
                              : action == SQLITE_SELECT || action == SQLITE_RECURSIVE;
}

static bool has(const struct ignored *ignored, const char *name) {
  return ignored->names.count && hash_find_word(&ignored->names, hash_name(name))->hash;
}

bool ignored_is_used_by(const struct ignored *ignored, const struct plan *plan) {
  bool used = ignored->everything;
  for (int i = 0; i < plan->table_count; i++)
    used |= has(ignored, plan->tables[i]->table);
  for (int i = 0; i < plan->view_count; i++)
    used |= has(ignored, plan->views[i].schema->table);
  for (const struct call *call = plan->calls; call && call < plan->calls + plan->call_count;
       call++) {
    char prefixed[32];
    sqlite3_snprintf(sizeof prefixed, prefixed, "gpu_%s", call->name);
    used |= has(ignored, call->prefixed ? prefixed : call->name);
  }
  return used;
}
