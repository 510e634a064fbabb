#include <stdlib.h>
#include <unistd.h>

#include "ext/cache/internal.h"
#include "ext/column/hash.h"

/* One thread fills a column's gaps, and all of them load a table. So beyond this share of the rows,
 * and more than a trifle, loading is sooner done. */
enum { GAP_SHARE = 8, TRIFLING_GAP = 4096 };

struct row_count *access_stats_row_count(struct access_stats *stats, const char *name,
                                         uint32_t run) {
  uint32_t hash = hash_string(string_of_text(name));
  /* Four places, so that the expressions of one query seldom keep displacing each other. */
  struct row_count *first = stats->counts + hash % (LENGTH_OF(stats->counts) / 4) * 4;
  struct row_count *count = first;
  for (struct row_count *other = first; count->hash != hash && other < first + 4; other++)
    count = other->hash == hash || other->run < count->run ? other : count;
  if (count->hash != hash)
    *count = (struct row_count){hash, .run = run};
  if (count->run != run)
    *count = (struct row_count){hash, run, count->in_earlier_runs + count->in_this_run, 0,
                                count->too_large};
  return count;
}

static struct table_version *find_version(const struct snapshot *model,
                                          struct cached_table *table) {
  static uint64_t serials;
  struct table_version *version = table->latest;
  if (version && file_versions_match(&version->file, &model->file))
    return version;
  SLIST_FOREACH (version, &table->versions, link)
    if (version->serial == model->serial || file_versions_match(&version->file, &model->file))
      return version;
  if (!(version = malloc(sizeof *version)))
    return NULL;
  *version = (struct table_version){.serial = ++serials, .file = model->file};
  SLIST_INSERT_HEAD(&table->versions, version, link);
  if (!table->latest || !table->latest->mapped)
    table_set_latest(table, version);
  return version;
}

static void copy_count(struct snapshot *snapshot) {
  snapshot->counted = snapshot->version->counted;
  snapshot->rows = snapshot->version->rows;
}

struct snapshot *snapshot_open(const struct snapshot *model, struct cached_table *table,
                               struct status *status) {
  struct snapshot *snapshot = calloc(1, sizeof *snapshot + (table ? 0 : sizeof *snapshot->stats));
  if (!snapshot) {
    status_no_memory(status);
    return NULL;
  }
  *snapshot = *model;
  snapshot->references = 1;
  snapshot->shared = table;
  snapshot->stats = table ? model->stats : (struct access_stats *)(snapshot + 1);
  snapshot->version = NULL;
  if ((snapshot->table = table ? table : cached_table_open(NULL, status))) {
    cache_lock();
    snapshot->table->references += snapshot->shared;
    if ((snapshot->version = find_version(model, snapshot->table))) {
      snapshot->version->references++;
      snapshot->serial = snapshot->version->serial;
      copy_count(snapshot);
    }
    cache_unlock();
  }
  if (snapshot->version)
    return snapshot;
  snapshot_release(snapshot);
  status_no_memory(status);
  return NULL;
}

struct snapshot *snapshot_retain(struct snapshot *snapshot) {
  snapshot->references++;
  return snapshot;
}

void snapshot_release(struct snapshot *snapshot) {
  if (!snapshot || --snapshot->references)
    return;
  cache_lock();
  version_release(snapshot->table, snapshot->version);
  cache_unlock();
  cached_table_close(snapshot->table, false);
  free(snapshot);
}

static bool is_wanted(const struct snapshot *snapshot, const struct cached_column *cached,
                      const char *name, bool derived) {
  return cached->derived == derived && strcmp(cached->name, name) == 0 &&
         (!cached->owner || cached->owner == snapshot->cache) &&
         (!derived || (cached->scope.own_functions == snapshot->scope.own_functions &&
                       memcmp(&cached->scope.dialect, &snapshot->scope.dialect,
                              sizeof cached->scope.dialect) == 0));
}

/* The link to it, or the list's last. */
static struct version_column **find_listed(const struct snapshot *snapshot,
                                           struct table_version *version, const char *name,
                                           bool derived) {
  struct version_column **link = &version->columns;
  while (*link && !is_wanted(snapshot, (*link)->cached, name, derived))
    link = &(*link)->next;
  return link;
}

/* What is computed from a column of the connection's own is its own too. */
static void follow_owner(struct snapshot *snapshot, const struct cached_column *cached) {
  snapshot->scope.own_functions |= cached->owner && !cached->derived;
}

/* Finds a stale column if there is a place for its spans, and otherwise one that is up to date. */
static struct cached_column *find_and_hold(struct snapshot *snapshot, const char *name,
                                           bool derived, struct spans **spans) {
  cache_lock();
  const struct version_column *listed = *find_listed(snapshot, snapshot->version, name, derived);
  struct cached_column *cached = listed && !listed->spans == !spans ? listed->cached : NULL;
  if (cached) {
    cached_hold(cached, snapshot->cache);
    follow_owner(snapshot, cached);
    snapshot->untraced |= listed->untraced;
    if (spans)
      *spans = spans_retain(listed->spans);
  }
  cache_unlock();
  return cached;
}

struct cached_column *snapshot_find(struct snapshot *snapshot, const char *name, bool derived) {
  return find_and_hold(snapshot, name, derived, NULL);
}

struct cached_column *snapshot_find_stale(struct snapshot *snapshot, const char *name, bool derived,
                                          struct spans **spans) {
  return find_and_hold(snapshot, name, derived, spans);
}

static bool can_be_inherited_from(const struct table_version *version) {
  return version && version->mapped;
}

bool snapshot_has(const struct snapshot *snapshot, const char *name, bool up_to_date) {
  cache_lock();
  struct table_version *version = snapshot->version, *latest = snapshot->table->latest;
  const struct version_column *listed = *find_listed(snapshot, version, name, false);
  bool has = listed && (!up_to_date || !listed->spans);
  if (!listed && !up_to_date && !version->counted && can_be_inherited_from(latest))
    has = (listed = *find_listed(snapshot, latest, name, false)) && !listed->untraced;
  cache_unlock();
  return has;
}

bool snapshot_can_inherit(const struct snapshot *snapshot) {
  cache_lock();
  bool can = snapshot->version->counted || can_be_inherited_from(snapshot->table->latest);
  cache_unlock();
  return can;
}

static bool is_worth_following(const struct spans *spans) {
  return spans_gap_rows(spans) <= spans->rows / GAP_SHARE + TRIFLING_GAP;
}

/* It retains the spans. False if out of memory. */
static bool add_listed(struct cached_table *table, struct table_version *version,
                       struct cached_column *cached, struct spans *spans) {
  struct version_column *listed = malloc(sizeof *listed);
  if (!listed)
    return false;
  *listed = (struct version_column){
      version->columns, cached, spans && !spans_change_nothing(spans) ? spans_retain(spans) : NULL,
      false};
  version->columns = listed;
  cached->table = table;
  cached->listings++;
  return true;
}

static bool is_ranked(const struct cached_column *cached) {
  return cached->column->dictionary &&
         dictionary_is_ranked(cached->column->dictionary, COLLATION_BINARY);
}

/* Beside a busy writer, a later version may have been made before this one got its columns. That
 * work is passed on, or each version would do it again. */
static void pass_on(struct snapshot *snapshot, struct cached_column *cached) {
  struct table_version *version = snapshot->version, *latest = snapshot->table->latest;
  if (!version->to_latest || snapshot->untraced || !is_worth_following(version->to_latest))
    return;
  struct version_column **link = find_listed(snapshot, latest, cached->name, cached->derived);
  if (*link && !is_ranked((*link)->cached) && is_ranked(cached))
    version_column_remove(link);
  else if (*link)
    return;
  add_listed(snapshot->table, latest, cached, version->to_latest);
}

bool snapshot_list(struct snapshot *snapshot, struct cached_column *cached) {
  cache_lock();
  follow_owner(snapshot, cached);
  cached->scope = snapshot->scope;
  struct version_column **replaced =
      find_listed(snapshot, snapshot->version, cached->name, cached->derived);
  if (*replaced)
    version_column_remove(replaced);
  bool ok = add_listed(snapshot->table, snapshot->version, cached, NULL);
  if (ok)
    snapshot->version->columns->untraced = snapshot->untraced;
  pass_on(snapshot, cached);
  cache_unlock();
  return ok;
}

bool snapshot_withdraw(struct snapshot *snapshot, struct cached_column *cached) {
  cache_lock();
  struct version_column **link =
      find_listed(snapshot, snapshot->version, cached->name, cached->derived);
  if (*link && (*link)->cached == cached)
    version_column_remove(link);
  bool alone = cached->holders == 1 && cached->listings == 0 && cached->column->references == 1;
  cache_unlock();
  return alone;
}

/* A turn that was taken before a fork is nobody's in the child. */
bool snapshot_take_turn(struct snapshot *snapshot, struct control *control) {
  struct cached_table *table = snapshot->table;
  pid_t process = getpid();
  bool ok = true;
  cache_lock();
  while (ok && table->busy && table->process == process)
    ok = pthread_equal(table->thread, pthread_self())
             ? status_fail(&control->status, STATUS_ERROR,
                           "%s cannot be queried from a callback while it is being read",
                           snapshot->source)
             : cache_wait(control);
  if (ok) {
    table->busy = true;
    table->thread = pthread_self();
    table->process = process;
    copy_count(snapshot);
  }
  cache_unlock();
  return ok;
}

void snapshot_end_turn(struct snapshot *snapshot) {
  cache_lock();
  snapshot->table->busy = false;
  cache_wake();
  cache_unlock();
}

void snapshot_count(struct snapshot *snapshot) {
  cache_lock();
  copy_count(snapshot);
  cache_unlock();
}

struct page_map **snapshot_map(struct snapshot *snapshot) {
  return &snapshot->version->map;
}

struct table_version *snapshot_predecessor(struct snapshot *snapshot, bool for_count,
                                           const struct page_map **map) {
  cache_lock();
  struct table_version *latest = snapshot->table->latest;
  latest =
      !snapshot->version->counted && can_be_inherited_from(latest) && (latest->columns || for_count)
          ? latest
          : NULL;
  if (latest) {
    latest->references++;
    *map = latest->map;
  }
  cache_unlock();
  return latest;
}

/* The spans, after `before` if that is not NULL. Short of memory it is NULL, and what depends on it
 * is simply read again. */
static struct spans *continue_spans(const struct spans *before, struct spans *spans) {
  return before ? spans_compose(before, spans) : spans_retain(spans);
}

/* `spans` lead to the version from the one that has been the latest, and may be NULL. */
static void become_latest(struct cached_table *table, struct table_version *version,
                          struct spans *spans) {
  struct table_version *other;
  SLIST_FOREACH (other, &table->versions, link) {
    struct spans *before = other->to_latest;
    other->to_latest = spans && other != version && (before || other == table->latest)
                           ? continue_spans(before, spans)
                           : NULL;
    spans_release(before);
  }
  table_set_latest(table, version);
}

static void record_rows(struct snapshot *snapshot, uint32_t rows) {
  struct table_version *version = snapshot->version;
  size_t map_bytes = version->map ? page_map_bytes(version->map) : 0;
  cache_charge((ptrdiff_t)map_bytes - (ptrdiff_t)version->map_bytes);
  version->map_bytes = map_bytes;
  version->mapped = version->map;
  version->counted = true;
  version->rows = rows;
  copy_count(snapshot);
}

static void inherit_columns(struct cached_table *table, struct table_version *heir,
                            const struct table_version *predecessor, struct spans *spans) {
  for (const struct version_column *listed = predecessor->columns; listed; listed = listed->next) {
    struct spans *since = listed->untraced ? NULL : continue_spans(listed->spans, spans);
    if (since && is_worth_following(since))
      add_listed(table, heir, listed->cached, since);
    spans_release(since);
  }
}

void snapshot_inherit(struct snapshot *snapshot, struct table_version *predecessor,
                      struct spans *spans, bool listed_by_log) {
  struct cached_table *table = snapshot->table;
  cache_lock();
  if (spans) {
    snapshot->version->listed_by_log = listed_by_log;
    record_rows(snapshot, spans->rows);
    inherit_columns(table, snapshot->version, predecessor, spans);
    become_latest(table, snapshot->version, spans);
  }
  version_release(table, predecessor);
  cache_unlock();
  spans_release(spans);
}

bool snapshot_was_listed_by_log(const struct snapshot *snapshot) {
  return snapshot->version->listed_by_log;
}

void snapshot_note_read(struct snapshot *snapshot, uint32_t rows, enum provenance provenance) {
  struct table_version *version = snapshot->version;
  cache_lock();
  if (!version->counted)
    become_latest(snapshot->table, version, NULL);
  snapshot->untraced |= provenance == FROM_SQL ||
                        (provenance == FROM_OVERFLOW_PAGES && version != snapshot->table->latest);
  record_rows(snapshot, rows);
  cache_unlock();
}
