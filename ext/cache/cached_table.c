#include <stdlib.h>

#include "ext/cache/internal.h"

static SLIST_HEAD(, cached_table) shared_tables;

void version_column_remove(struct version_column **link) {
  struct version_column *listed = *link;
  *link = listed->next;
  listed->cached->listings--;
  cached_free_if_unused(listed->cached);
  spans_release(listed->spans);
  free(listed);
}

void cached_unlist(struct cached_column *cached) {
  cached->holders++;
  struct table_version *version;
  SLIST_FOREACH (version, &cached->table->versions, link)
    for (struct version_column **link = &version->columns; *link;)
      if ((*link)->cached == cached)
        version_column_remove(link);
      else
        link = &(*link)->next;
  cached->holders--;
  cached_free_if_unused(cached);
}

void version_release(struct cached_table *table, struct table_version *version) {
  if (!version || --version->references)
    return;
  SLIST_REMOVE(&table->versions, version, table_version, link);
  while (version->columns)
    version_column_remove(&version->columns);
  cache_charge(-(ptrdiff_t)version->map_bytes);
  page_map_free(version->map);
  spans_release(version->to_latest);
  free(version);
}

void table_set_latest(struct cached_table *table, struct table_version *version) {
  struct table_version *before = table->latest;
  if ((table->latest = version))
    version->references++;
  version_release(table, before);
}

static bool is_of_file(const struct cached_table *table, const struct table_identity *identity) {
  return table->identity.device == identity->device && table->identity.inode == identity->inode;
}

bool cached_table_is(const struct cached_table *table, const struct table_identity *identity) {
  return table && is_of_file(table, identity) && table->identity.root_page == identity->root_page &&
         table->identity.encoding == identity->encoding && strcmp(table->sql, identity->sql) == 0;
}

static struct cached_table *create(const struct table_identity *identity) {
  size_t sql_bytes = identity ? strlen(identity->sql) + 1 : 1;
  struct cached_table *table = calloc(1, sizeof *table + sql_bytes);
  if (!table || !identity)
    return table;
  table->lasting = true;
  table->identity = *identity;
  table->identity.sql = memcpy(table->sql, identity->sql, sql_bytes);
  if (identity->inode)
    SLIST_INSERT_HEAD(&shared_tables, table, link);
  return table;
}

struct cached_table *cached_table_open(const struct table_identity *identity,
                                       struct status *status) {
  cache_lock();
  struct cached_table *table = identity && identity->inode ? SLIST_FIRST(&shared_tables) : NULL;
  while (table && !cached_table_is(table, identity))
    table = SLIST_NEXT(table, link);
  if (table || (table = create(identity)))
    table->references++;
  else
    status_no_memory(status);
  cache_unlock();
  return table;
}

static void destroy(struct cached_table *table) {
  if (table->identity.inode)
    SLIST_REMOVE(&shared_tables, table, cached_table, link);
  table_set_latest(table, NULL);
  free(table);
}

/* Those that nobody has open. */
static void destroy_idle_tables(struct table_identity file) {
  for (struct cached_table *table = SLIST_FIRST(&shared_tables), *next; table; table = next) {
    next = SLIST_NEXT(table, link);
    if (!table->references && is_of_file(table, &file))
      destroy(table);
  }
}

static bool file_is_open(const struct table_identity *file) {
  const struct cached_table *table;
  SLIST_FOREACH (table, &shared_tables, link)
    if (table->references && is_of_file(table, file))
      return true;
  return false;
}

void cached_table_close(struct cached_table *table, bool keep) {
  if (!table)
    return;
  cache_lock();
  struct table_identity file = table->identity;
  if (--table->references == 0) {
    if (!keep || !file.inode || !table->latest || !table->latest->columns)
      destroy(table);
    if (file.inode && !file_is_open(&file))
      destroy_idle_tables(file);
  }
  cache_unlock();
}

static bool may_use(const struct cache *cache, const struct cached_column *cached) {
  return !cached->owner || cached->owner == cache;
}

int cached_table_evict(struct cached_table *table, const struct cache *cache, bool whole_file) {
  int count = 0;
  if (!table)
    return 0;
  cache_lock();
  for (const struct version_column *listed = table->latest ? table->latest->columns : NULL; listed;
       listed = listed->next)
    count += may_use(cache, listed->cached);
  struct table_version *version;
  SLIST_FOREACH (version, &table->versions, link)
    while (version->columns)
      version_column_remove(&version->columns);
  if (whole_file && table->identity.inode)
    destroy_idle_tables(table->identity);
  cache_unlock();
  return count;
}

void cached_table_visit(const struct cached_table *table, const struct cache *cache,
                        cached_visitor *visit, void *context) {
  cache_lock();
  for (const struct version_column *listed = table && table->latest ? table->latest->columns : NULL;
       listed; listed = listed->next)
    if (may_use(cache, listed->cached))
      visit(context, listed->cached, copies_bytes(listed->cached, cache->device));
  cache_unlock();
}
