#include "ext/route/takeover.h"

#include "ext/column/hash.h"
#include "ext/vtab/clock.h"

static void unpin(struct relay *relay, int count) {
  while (count-- > 0)
    source_unpin(relay->pins->tables[count].base->source);
  prepared_release(relay->pins);
  relay->pins = NULL;
}

/* With a pin, all that is checked and read afterwards is of one moment. */
bool takeover_pin(struct relay *relay) {
  const struct vtab *vtab = relay->route->binding.vtab;
  if (relay->pins || !vtab)
    return relay->pins;
  relay->pins = prepared_retain(vtab->prepared);
  const struct watcher *watcher = relay->watch.connection->watcher;
  for (int i = 0; i < relay->pins->plan->table_count; i++) {
    const struct base_table *table = relay->pins->tables[i].base;
    if (watcher && names_equal(table->database, "main"))
      source_learn_log(table->source, &watcher->log);
    if (!source_pin(table->source, &(struct source_state){0}, &relay->status)) {
      unpin(relay, i);
      return route_excuse(relay->route, &relay->status);
    }
  }
  return true;
}

void takeover_unpin(struct relay *relay) {
  if (relay->pins)
    unpin(relay, relay->pins->plan->table_count);
  relay->watch.pinned = false;
}

/* The last bits of a sum may differ, so a real is rounded. */
static uint64_t add_datum(uint64_t hash, const struct datum *datum) {
  enum { UNSURE_BITS = 20 };
  uint8_t tag = datum->value.tag;
  uint64_t bits = datum->value.bits;
  return hash_mix(hash + tag) + (tag == TAG_INTEGER ? bits
                                 : tag == TAG_REAL
                                     ? (bits + (1 << (UNSURE_BITS - 1))) >> UNSURE_BITS
                                 : tag == TAG_CODE ? hash_string(datum->string)
                                                   : 0);
}

static uint64_t hash_row(const struct relay *relay, struct run *run) {
  sqlite3_stmt *statement = relay->watch.statement;
  const struct plan *plan = (run ? run->prepared : relay->pins)->plan;
  uint64_t hash = 0;
  for (int i = 0; i < plan->column_count; i++) {
    struct datum datum;
    /* Reading a text changes what the application would then get of it. */
    sqlite3_value *copy = run ? NULL : sqlite3_value_dup(sqlite3_column_value(statement, i));
    if (run ? result_read(run->result, i, (uint32_t)relay->noted.index, &datum)
            : copy && sqlite_read_value(copy, plan->encoding, &datum))
      hash = add_datum(hash, &datum);
    sqlite3_value_free(copy);
  }
  return hash;
}

bool takeover_follows_on(const struct relay *relay, struct run *run) {
  return !relay->watch.rows || relay->consumer ||
         (relay->watch.rows <= run->result->count && hash_row(relay, run) == relay->noted.hash) ||
         route_decline(relay->route, "the kernels' rows did not follow on from SQLite's");
}

/* Only main's version tells whether the connection has written. SQLite reads the clock at each
 * step, so a second run could give other rows. */
static const char *find_obstacle(const struct relay *relay) {
  const struct plan *plan = relay->pins->plan;
  for (int i = 0; i < plan->table_count; i++)
    if (!names_equal(plan->tables[i]->database, "main"))
      return "it reads a temp or attached table, and had begun to give rows; its next run is "
             "weighed first";
  if (plan->parameter_count && plan_calls_application(plan))
    return "it may hand a pointer to a function, and had begun to give rows; its next run is "
           "weighed first";
  return clock_may_be_read_by(relay->watch.connection->db, relay->route->sql)
             ? "it calls a date function, and had begun to give rows; its next run is weighed first"
             : NULL;
}

void takeover_note_row(struct relay *relay) {
  relay->noted = (struct noted_row){relay->watch.rows - 1, hash_row(relay, NULL)};
}

bool takeover_prepare(struct relay *relay) {
  struct watch *watch = &relay->watch;
  if (!takeover_pin(relay))
    return false;
  const char *obstacle =
      watch_is_undisturbed(watch)
          ? find_obstacle(relay)
          : "the connection wrote, or the values were cleared, while it was half read; its next"
            " run is weighed first";
  if (obstacle) {
    watch->unguarded = true;
    return route_decline(relay->route, "%s", obstacle);
  }
  takeover_note_row(relay);
  return watch->pinned = true;
}
