/* What tells one table, and one state of its file, from another, on any connection. */
#ifndef GPUSORT_CACHE_FILE_VERSION_H
#define GPUSORT_CACHE_FILE_VERSION_H

#include "ext/column/datum.h"

/* Under one identity, equal pages mean equal rows. */
struct table_identity {
  uint64_t device, inode; /* 0 for a table that stays with its connection */
  uint32_t root_page;
  enum encoding encoding;
  const char *sql; /* the CREATE statement */
};

/* A commit in a write-ahead log. The salts are random, and change when the log restarts. */
struct log_position {
  uint32_t salts[2];
  uint32_t last_frame, checksum[2];
  uint32_t page_count; /* of the database, if there are frames */
};

static inline bool log_has_salts(const struct log_position *log) {
  return log->salts[0] || log->salts[1];
}

static inline bool log_is_same(const struct log_position *a, const struct log_position *b) {
  return a->salts[0] == b->salts[0] && a->salts[1] == b->salts[1];
}

/* What the file system says of the database's own file. It tells of a write that SQLite has not
 * made, as when a backup is copied over the file, and may have the same change counter. */
struct file_stamp {
  int64_t changed_ns, bytes;
};

static inline bool file_stamps_match(struct file_stamp a, struct file_stamp b) {
  return a.changed_ns == b.changed_ns && a.bytes == b.bytes;
}

struct file_version {
  bool placed;     /* there is no log, or the position in it is known */
  bool no_log;     /* it was placed by finding none that can be read */
  bool comparable; /* an equal version means equal pages */
  struct log_position log;
  uint32_t change_counter;
  struct file_stamp stamp;
  uint32_t copied; /* the frames that checkpoints had put in the file by then */
};

static inline bool file_versions_match(const struct file_version *a, const struct file_version *b) {
  return a->comparable && b->comparable && memcmp(&a->log, &b->log, sizeof a->log) == 0 &&
         a->change_counter == b->change_counter && file_stamps_match(a->stamp, b->stamp);
}

/* Whether only the log can have changed a page from one version to the other. A checkpoint explains
 * a write to the file. But once it has copied the whole log, the file stands alone, and may have
 * been overwritten too. */
static inline bool log_explains_change(const struct file_version *from,
                                       const struct file_version *to) {
  return file_stamps_match(from->stamp, to->stamp) ||
         (to->copied != from->copied && to->copied < to->log.last_frame);
}

#endif
