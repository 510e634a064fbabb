/* The files of one of a connection's databases, through the connection's own handles. Closing a
 * second handle would drop the process's locks on the file. */
#ifndef GPUSORT_SOURCE_DATABASE_FILE_H
#define GPUSORT_SOURCE_DATABASE_FILE_H

#include "ext/source/sqlite.h"
#include "ext/source/wal.h"

/* It stays where it is, and is good until SQLite next changes the connection's locks. */
struct database_file {
  sqlite3 *db;
  const char *database;
  sqlite3_file *main, *journal; /* NULL unless open on the unix VFS */
  bool exclusive;               /* locked for writing, now or for good */
  bool has_wal;                 /* a log with an index in shared memory, which `wal` reads */
  struct wal wal;
};

/* Cheap, and takes no lock. */
void database_file_find(struct database_file *file, sqlite3 *db, const char *database);

/* Zero if the database has no file. */
struct file_stamp database_file_stamp(sqlite3 *db, const char *database);

/* Whether its time is so long ago that another change would move it. */
bool file_stamp_is_settled(struct file_stamp stamp);

/* The rest need a read transaction. An objection is why SQL must do the reading, or else NULL. */

/* The pages at a version, read through *view if there is a log. Close that in any case. */
bool database_file_open_pages(const struct database_file *file, const struct file_version *version,
                              struct wal_view *view, struct btree_file *pages,
                              const char **objection, struct status *status);

/* For estimates: the file's own pages, whatever the log has, and the log's length. False if the
 * page reader could not read them. */
bool database_file_peek(const struct database_file *file, struct btree_file *pages,
                        double *log_bytes);

/* Completes a version that has its place in the log, if any. Sets the identity's device and inode
 * if other connections to that file see the same pages at that version. */
bool database_file_identify(const struct database_file *file, struct file_version *version,
                            struct table_identity *identity, struct status *status);

#endif
