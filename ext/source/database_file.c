#include "ext/source/database_file.h"

#include <sys/stat.h>
#include <time.h>

#include "ext/source/page.h"

enum {
  HEADER_PAGE_SIZE = 16,
  HEADER_READ_VERSION = 19, /* 2 in WAL mode */
  HEADER_RESERVED_BYTES = 20,
  HEADER_CHANGE_COUNTER = 24,
  HEADER_BYTES = 100
};

static const int64_t SECOND_NS = 1000000000;

/* A file's times move in steps: of a clock tick, or of up to two seconds if they have no fraction.
 */
static const int64_t FINE_STEP_NS = 20000000, COARSE_STEP_NS = 2100000000;

static bool fail_file(struct status *status, int code) {
  status->host_code = code;
  return status_fail(status, STATUS_HOST, "%s", sqlite3_errstr(code));
}

static bool read_file(void *context, void *to, size_t bytes, uint64_t offset,
                      struct status *status) {
  sqlite3_file *file = context;
  int code = file->pMethods->xRead(file, to, (int)bytes, (sqlite3_int64)offset);
  if (code == SQLITE_IOERR_SHORT_READ)
    return status_fail(status, STATUS_CORRUPT, "database disk image is malformed: it is cut short");
  return code == SQLITE_OK || fail_file(status, code);
}

static bool measure_file(sqlite3_file *file, sqlite3_int64 *bytes, struct status *status) {
  int code = file->pMethods->xFileSize(file, bytes);
  return code == SQLITE_OK || fail_file(status, code);
}

static bool read_log(void *context, void *to, size_t bytes, uint64_t offset,
                     struct status *status) {
  return read_file(((const struct database_file *)context)->journal, to, bytes, offset, status);
}

static const uint32_t *map_index(void *context, uint32_t number) {
  sqlite3_file *file = ((const struct database_file *)context)->main;
  volatile void *region = NULL;
  int code = file->pMethods->xShmMap(file, (int)number, WAL_REGION_BYTES, 0, &region);
  return code == SQLITE_OK || code == SQLITE_READONLY ? (const uint32_t *)region : NULL;
}

/* An open file, or NULL. */
static sqlite3_file *handle_of(const struct database_file *file, int which) {
  sqlite3_file *handle = NULL;
  sqlite3_file_control(file->db, file->database, which, (void *)&handle);
  return handle && handle->pMethods ? handle : NULL;
}

static bool is_in_wal_mode(sqlite3_file *main) {
  uint8_t version = 0;
  return main->pMethods->xRead(main, &version, 1, HEADER_READ_VERSION) == SQLITE_OK && version == 2;
}

/* Asking for the shared index creates a file, so it must be certain that there is a log, and not a
 * rollback journal that was left open. A log whose index is private has a lock for writing, unless
 * the shared one is read-only and no writer has filled it. */
void database_file_find(struct database_file *file, sqlite3 *db, const char *database) {
  *file = (struct database_file){db, database, .wal = {map_index, read_log, file}};
  sqlite3_vfs *vfs = sqlite_vfs(db, database);
  int lock = SQLITE_LOCK_EXCLUSIVE;
  if (!vfs || strcmp(vfs->zName, "unix") != 0 ||
      !(file->main = handle_of(file, SQLITE_FCNTL_FILE_POINTER)))
    return;
  file->journal = handle_of(file, SQLITE_FCNTL_JOURNAL_POINTER);
  file->main->pMethods->xFileControl(file->main, SQLITE_FCNTL_LOCKSTATE, &lock);
  file->exclusive = lock > SQLITE_LOCK_SHARED;
  file->has_wal = file->journal && lock == SQLITE_LOCK_SHARED && is_in_wal_mode(file->main) &&
                  map_index(file, 0);
}

/* A temporary database may have a file, but commits do not write to it. Without pread, a read moves
 * an offset that all threads share. In a shared cache, another connection writes under our lock. */
static const char *connection_objection(const struct database_file *file) {
  const char *path = sqlite3_db_filename(file->db, file->database);
  sqlite3_vfs *vfs = sqlite_vfs(file->db, file->database);
  if (!path || !*path || !vfs || strcmp(vfs->zName, "memdb") == 0 ||
      !handle_of(file, SQLITE_FCNTL_FILE_POINTER))
    return "in-memory or temporary database";
  if (!file->main || vfs->iVersion < 3 || !vfs->xGetSystemCall)
    return "VFS is not unix";
  if (!vfs->xGetSystemCall(vfs, "pread64") && !vfs->xGetSystemCall(vfs, "pread"))
    return "SQLite built without pread";
  return sqlite_shares_cache(file->db) ? "shared cache" : NULL;
}

/* A journal that is open and has no shared index may be a log with a private one. */
static bool check_private_log(const struct database_file *file, const char **objection,
                              struct status *status) {
  char mode[PRAGMA_WORD_BYTES];
  sqlite3_int64 bytes = 0;
  if (!file->journal || file->has_wal)
    return true;
  if (!sqlite_pragma(file->db, file->database, "journal_mode", mode, status) ||
      !measure_file(file->journal, &bytes, status))
    return false;
  if (bytes && (!*mode || strcmp(mode, "wal") == 0))
    *objection = *mode ? "WAL not checkpointed" : "authorizer";
  return true;
}

static const char UNPLACED[] = "the transaction's place in the WAL is not known";

static uint32_t page_size_in(const uint8_t *header) {
  uint32_t size = load_16(header + HEADER_PAGE_SIZE);
  return size == 1 ? 65536 : size;
}

static const char *header_objection(const uint8_t *header) {
  static const char magic[] = "SQLite format 3";
  uint32_t size = page_size_in(header);
  return memcmp(header, magic, sizeof magic) != 0 || header[HEADER_RESERVED_BYTES] != 0 ||
                 size < 512 || (size & (size - 1)) != 0
             ? "encrypted or checksummed pages"
             : NULL;
}

/* A log may turn up that the pin missed, because a read failed or its index was private then. */
static bool open_main(const struct database_file *file, const struct file_version *version,
                      uint8_t header[HEADER_BYTES], struct btree_file *pages,
                      const char **objection, struct status *status) {
  sqlite3_int64 bytes = 0;
  if ((*objection = file->has_wal && version->no_log ? UNPLACED : connection_objection(file)))
    return true;
  if (!check_private_log(file, objection, status) ||
      !read_file(file->main, header, HEADER_BYTES, 0, status) ||
      !measure_file(file->main, &bytes, status))
    return false;
  if (!*objection && !(*objection = header_objection(header)))
    *pages = (struct btree_file){read_file, file->main, page_size_in(header),
                                 (uint32_t)MINIMUM(bytes / page_size_in(header), UINT32_MAX)};
  return true;
}

bool database_file_open_pages(const struct database_file *file, const struct file_version *version,
                              struct wal_view *view, struct btree_file *pages,
                              const char **objection, struct status *status) {
  uint8_t header[HEADER_BYTES];
  bool usable = false;
  *view = (struct wal_view){0};
  if (!open_main(file, version, header, pages, objection, status))
    return false;
  if (*objection || !file->has_wal)
    return true;
  if (version->placed && !wal_view_open(view, &file->wal, &version->log, pages, &usable, status))
    return false;
  /* The log may have another first page. Restoring a backup can change what pages reserve. */
  if (usable && !pages->read(pages->context, header, HEADER_BYTES, 0, status))
    return false;
  *objection = usable ? header_objection(header) : UNPLACED;
  return true;
}

bool database_file_peek(const struct database_file *file, struct btree_file *pages,
                        double *log_bytes) {
  uint8_t header[HEADER_BYTES];
  const char *objection;
  struct status ignored;
  struct wal_state log;
  if (!open_main(file, &(struct file_version){0}, header, pages, &objection, &ignored) || objection)
    return false;
  if (file->has_wal && wal_read_state(&file->wal, &log))
    *log_bytes = (double)(log.position.last_frame - log.copied) * pages->page_size;
  return true;
}

static int64_t nanoseconds(struct timespec time) {
  return time.tv_sec * SECOND_NS + time.tv_nsec;
}

static struct file_stamp stamp_of(const struct stat *facts) {
  return (struct file_stamp){nanoseconds(facts->st_ctim), facts->st_size};
}

struct file_stamp database_file_stamp(sqlite3 *db, const char *database) {
  const char *path = sqlite3_db_filename(db, database);
  struct stat facts;
  return path && *path && stat(path, &facts) == 0 ? stamp_of(&facts) : (struct file_stamp){0};
}

static bool is_settled_at(struct file_stamp stamp, struct timespec time) {
  return nanoseconds(time) - stamp.changed_ns >
         (stamp.changed_ns % SECOND_NS ? FINE_STEP_NS : COARSE_STEP_NS);
}

/* A time that is in the future cannot be that of the next change. */
bool file_stamp_is_settled(struct file_stamp stamp) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  return is_settled_at(stamp, now) || stamp.changed_ns - nanoseconds(now) > COARSE_STEP_NS;
}

/* The change counter does not count commits to a log. Where that has no salts to tell them by, only
 * the stamp does. */
bool database_file_identify(const struct database_file *file, struct file_version *version,
                            struct table_identity *identity, struct status *status) {
  uint8_t header[HEADER_BYTES];
  struct btree_file pages;
  const char *objection;
  struct wal_state log;
  struct timespec now;
  struct stat facts;
  int moved = true;
  if (!version->placed || file->exclusive)
    return true;
  if (!open_main(file, version, header, &pages, &objection, status))
    return false;
  version->copied = file->has_wal && wal_read_state(&file->wal, &log) ? log.copied : 0;
  clock_gettime(CLOCK_REALTIME, &now);
  if (objection || stat(sqlite3_db_filename(file->db, file->database), &facts) != 0 ||
      file->main->pMethods->xFileControl(file->main, SQLITE_FCNTL_HAS_MOVED, &moved) != SQLITE_OK ||
      moved)
    return true;
  identity->device = facts.st_dev;
  identity->inode = facts.st_ino;
  version->change_counter = load_32(header + HEADER_CHANGE_COUNTER);
  version->stamp = stamp_of(&facts);
  version->comparable = log_has_salts(&version->log) ||
                        (version->log.last_frame == 0 && is_settled_at(version->stamp, now));
  return true;
}
