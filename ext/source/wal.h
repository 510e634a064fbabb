/* Reads a write-ahead log, and the index of it that SQLite's connections keep in shared memory.
 *
 * Like the page reader, it knows the formats but not SQLite, and trusts no byte. The caller holds a
 * read lock from no later than the position that it reads at. That keeps checkpoints from going
 * past the position, and the log from restarting while frames before it are still needed. */
#ifndef GPUSORT_SOURCE_WAL_H
#define GPUSORT_SOURCE_WAL_H

#include "ext/column/hash.h"
#include "ext/source/btree.h"

enum { WAL_REGION_BYTES = 32768 };

struct wal {
  /* A region of the index, which other processes write meanwhile. NULL if it cannot be had. */
  const uint32_t *(*region)(void *context, uint32_t number);
  bool (*read)(void *context, void *to, size_t bytes, uint64_t offset, struct status *status);
  void *context;
};

/* The index's header, and what checkpoints and readers have noted beside it. */
struct wal_state {
  struct log_position position;
  uint32_t commits;    /* counts them, and wraps around */
  uint32_t copied;     /* the frames that are in the database file */
  uint32_t copying;    /* the most that a checkpoint may have begun to copy; at least as many */
  uint32_t least_mark; /* no reader that uses the log is at an earlier frame */
};

/* False if the index is not valid, or keeps changing while it is read. */
bool wal_read_state(const struct wal *wal, struct wal_state *state);

static inline bool wal_states_match(const struct wal_state *a, const struct wal_state *b) {
  return a->commits == b->commits && memcmp(&a->position, &b->position, sizeof a->position) == 0;
}

/* A database as it was at one position. Zeroed, it may be closed. */
struct wal_view {
  const struct wal *wal;
  struct btree_file database;
  struct log_position position;
  struct hash_table frames; /* by page, its last frame, for pages that the file does not have yet */
};

/* Replaces *file, the database file, by one that reads through the view. Sets *usable to false,
 * without failing, if the log does not have that position. */
bool wal_view_open(struct wal_view *view, const struct wal *wal,
                   const struct log_position *position, struct btree_file *file, bool *usable,
                   struct status *status);
void wal_view_close(struct wal_view *view);

/* The set of the pages written between two positions, in either order. NULL if that cannot be told,
 * as after a restart of the log. */
uint8_t *wal_list_writes(const struct wal *wal, const struct log_position *a,
                         const struct log_position *b, const struct btree_file *file);

#endif
