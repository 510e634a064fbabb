#include "ext/source/wal_watch.h"

/* Another data version means that a transaction has begun, or this one has committed, since. */
bool wal_watch_look(struct wal_watch *watch, const struct database_file *file) {
  struct wal_state now;
  unsigned version = 0;
  if (!file->has_wal || !wal_read_state(&file->wal, &now))
    return false;
  if (sqlite3_txn_state(file->db, file->database) == SQLITE_TXN_NONE) {
    *watch = (struct wal_watch){.has_earlier = true, .earlier = now};
    return true;
  }
  sqlite3_file_control(file->db, file->database, SQLITE_FCNTL_DATA_VERSION, &version);
  if (watch->has_latest && watch->data_version != version) {
    watch->earlier = watch->latest;
    watch->has_earlier = true;
  }
  watch->latest = now;
  watch->has_latest = true;
  watch->data_version = version;
  return true;
}

void wal_watch_learn(struct wal_watch *watch, const struct wal_watch *other) {
  const struct wal_state *own = watch->has_latest    ? &watch->latest
                                : watch->has_earlier ? &watch->earlier
                                                     : NULL;
  if (other->has_earlier && (!own || (int32_t)(other->earlier.commits - own->commits) >= 0))
    *watch = (struct wal_watch){.has_earlier = true, .earlier = other->earlier};
}

/* sqlite3_snapshot_open takes an explicit transaction back in time. */
static bool may_have_gone_back(sqlite3 *db) {
  return !sqlite3_get_autocommit(db) &&
         (!sqlite3_api->compileoption_used || sqlite3_compileoption_used("ENABLE_SNAPSHOT"));
}

/* A reader either ignores the log, and is then where the last checkpoint got to, or holds one of
 * the marks, and is at least there. Having been further on rules out the first. */
static bool marks_are_at_the_end(const struct wal_state *earlier, const struct wal_state *now) {
  return log_has_salts(&now->position) && log_is_same(&earlier->position, &now->position) &&
         earlier->position.last_frame > now->copying && now->least_mark == now->position.last_frame;
}

bool wal_watch_place(struct wal_watch *watch, const struct database_file *file, bool began_here,
                     struct log_position *position) {
  if (!wal_watch_look(watch, file))
    return false;
  const struct wal_state *now = &watch->latest;
  *position = now->position;
  /* A checkpoint never copies past a reader, so then nobody is behind. */
  if (now->copied == now->position.last_frame)
    return true;
  return watch->has_earlier && (began_here || !may_have_gone_back(file->db)) &&
         (wal_states_match(&watch->earlier, now) || marks_are_at_the_end(&watch->earlier, now));
}
