/* The user's table: its schema, whether it has changed, and its rows. Nothing here writes. */
#ifndef GPUSORT_SOURCE_SOURCE_H
#define GPUSORT_SOURCE_SOURCE_H

#include "ext/cache/page_map.h"
#include "ext/column/column.h"
#include "ext/column/spans.h"
#include "ext/plan/arena.h"
#include "ext/plan/schema.h"
#include "ext/source/sqlite.h"

/* Describes an ordinary table or a view; a virtual table is an error. With no database, the name is
 * looked up as a temp view's would be, passing over the table temp.`self` (which may be NULL).
 * Safe inside xCreate and xConnect. NULL on failure. */
const struct schema *source_describe(sqlite3 *db, struct arena *arena, const char *database,
                                     const char *table, const char *self, struct status *status);

/* Finds the number of the database in which SQLite has a table or a view of this name, or -1. By
 * the schemas that the connection has read, so with no lock. */
bool source_locate(sqlite3 *db, const char *name, int *number, struct status *status);

/* Finds whether the source's name, with no database, still means it. `column` is any of its own.
 * Fails if the name means nothing. No database stays locked. */
bool source_is_found_first(sqlite3 *db, const struct schema *source, const char *column,
                           bool *first, struct status *status);

/* By the schemas that the connection has read, so with no lock. The database may be NULL. A view
 * is no table, and hides any that would be found after it. */
bool source_has_table(sqlite3 *db, const char *database, const char *name);

bool source_encoding(sqlite3 *db, enum encoding *encoding, struct status *status);

/* One table on one connection, shared by the virtual tables over it. */
struct source;

/* `images_seen` is the connection's, for sqlite_identify_image. */
struct source *source_open(sqlite3 *db, const char *database, const char *table,
                           uint64_t *images_seen, struct status *status);
void source_close(struct source *source); /* NULL is allowed */

struct source_state {
  /* False in a write transaction or under read_uncommitted, where changes cannot be detected. */
  bool cacheable;
  uint64_t data_epoch;   /* while cacheable, an equal epoch means equal rows */
  uint64_t schema_epoch; /* moves when a definition or a function may have changed */
};

/* Holds the connection's read snapshot until a matching source_unpin. Pins nest, and each reports
 * the state of that moment. With none left, the source holds no lock. */
bool source_pin(struct source *source, struct source_state *state, struct status *status);
void source_unpin(struct source *source);

/* Whether this is one of the statements that stay busy for as long as the source is pinned. */
bool source_holds(const struct source *source, const sqlite3_stmt *statement);

/* Notes the state of the log, in case a statement begins its transaction before the pin does. */
void source_watch_log(struct source *source);

/* The same from a watch of its database that was never used inside a transaction. */
struct wal_watch;
void source_learn_log(struct source *source, const struct wal_watch *watch);

/* Call it whenever a statement over the source is prepared, which is when SQLite would ask the
 * authorizer: the next source_check then asks afresh. It watches the log too. */
void source_forget_access(struct source *source);

/* The rest need a pin. Columns are indexes into a schema that may be older than the table: they
 * are found by name, and one that has gone, or changed affinity or collation, is an error. */

/* Checks just that, and that an authorizer lets the columns be read. *hidden is set if it would
 * replace one by NULL; what is read then must not be cached. Cheap when nothing has changed. */
bool source_check(struct source *source, const struct schema *schema, const int *columns, int count,
                  bool *hidden, struct status *status);

/* Whether the page reader might leave those columns to SQL, even if it can read the file. */
bool source_may_need_sql(struct source *source, const struct schema *schema, const int *columns,
                         int count);

/* Whether one of those columns is virtual and generated. */
bool source_computes(const struct source *source, const struct schema *schema, const int *columns,
                     int count);

/* Whether that column is generated, be it virtual or stored. */
bool source_generates(const struct source *source, const struct schema *schema, int column);

/* The CREATE statement. */
const char *source_definition(const struct source *source);

uint32_t source_root_page(const struct source *source);

/* The place in the log of the connection's snapshot, if this source has found it. The pin may be
 * that of any source in the database. */
struct file_version source_place(const struct source *source);

/* Completes a version from there, of any source in the same database, and says which table this
 * is. The identity's SQL lasts until the next pin. */
bool source_identify(struct source *source, struct file_version *version,
                     struct table_identity *identity, struct status *status);

/* What the page reader is to read. See struct btree_request for the last two. */
struct source_pages {
  const struct file_version *version;
  struct page_map **map;
  const struct spans *spans;
};

/* Makes pages->map, and the spans of the rows that are as in an older map. It leaves both NULL if
 * the pages cannot be read. *listed says that the log told which pages to look at. */
bool source_compare(struct source *source, struct control *control,
                    const struct source_pages *pages, const struct page_map *old,
                    struct spans **spans, bool *listed);

struct source_report {
  uint32_t rows;
  const char *reader; /* "pages" or "sql" */
  const char *reason; /* static; why not pages, or NULL */
  bool read_overflow;
  bool own; /* another connection might read other values */
};

/* Reads whole columns in one pass, in the order of a scan that uses no index. With no columns, it
 * counts the rows. The columns take at most control->room bytes, or it fails with STATUS_LIMIT.
 * With spans, it reads nothing if it has a reason not to read pages. */
bool source_load(struct source *source, struct control *control, const struct schema *schema,
                 const int *columns, int count, const struct source_pages *pages,
                 struct column **out, struct source_report *report);

/* Reads the rows with these rowids, in that order. One that is gone gives NULLs. */
bool source_fetch(struct source *source, struct control *control, const struct schema *schema,
                  const int *columns, int count, const int64_t *rowids, uint32_t rows,
                  struct column **out);

/* The rows that SQLite's planner takes the table to have. Needs no pin, and cannot fail. */
double source_estimate_rows(struct source *source);

#endif
