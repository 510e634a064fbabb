#include "ext/source/wal.h"

#include <sched.h>
#include <stdlib.h>

#include "ext/source/page.h"

/* Words of the index's first region. Its header is there twice. */
enum {
  INDEX_FORMAT = 0,
  INDEX_COMMITS = 2,
  INDEX_FLAGS = 3, /* the first byte says that it is ready */
  INDEX_LAST_FRAME = 4,
  INDEX_PAGE_COUNT = 5,
  INDEX_CHECKSUM = 6,
  INDEX_SALTS = 8,
  INDEX_HEADER_WORDS = 12,
  INDEX_COPIED = 24,
  INDEX_MARKS = 26, /* those of the readers that use the log */
  INDEX_MARK_COUNT = 4,
  INDEX_COPYING = 32,
  INDEX_PAGES = 34 /* each frame's page from here, and from the start of every other region */
};

enum { FORMAT = 3007000, REGION_FRAMES = 4096, TRIES = 100 };

/* Bytes of the log. */
enum { LOG_HEADER = 32, FRAME_HEADER = 24, FRAME_SALTS = 8, FRAME_CHECKSUM = 16 };

/* SQLite writes these words with plain stores, in this process too, and orders them by barriers. */
static __attribute__((no_sanitize("thread"))) uint32_t shared_word(const uint32_t *word) {
  return __atomic_load_n(word, __ATOMIC_ACQUIRE);
}

/* A writer changes the second copy first. */
static bool read_header(const uint32_t *index, uint32_t header[INDEX_HEADER_WORDS]) {
  for (int i = 0; i < INDEX_HEADER_WORDS; i++)
    header[i] = shared_word(index + i);
  for (int i = 0; i < INDEX_HEADER_WORDS; i++)
    if (header[i] != shared_word(index + INDEX_HEADER_WORDS + i))
      return false;
  return true;
}

static bool try_state(const uint32_t *index, uint32_t header[INDEX_HEADER_WORDS],
                      struct wal_state *state) {
  uint32_t again[INDEX_HEADER_WORDS];
  if (!read_header(index, header))
    return false;
  *state = (struct wal_state){.commits = header[INDEX_COMMITS],
                              .copied = shared_word(index + INDEX_COPIED),
                              .least_mark = UINT32_MAX};
  for (int i = 0; i < INDEX_MARK_COUNT; i++) {
    uint32_t mark = shared_word(index + INDEX_MARKS + i);
    state->least_mark = MINIMUM(state->least_mark, mark);
  }
  state->copying = shared_word(index + INDEX_COPYING);
  state->copying = MAXIMUM(state->copying, state->copied);
  return read_header(index, again) && memcmp(header, again, sizeof again) == 0 &&
         state->copied <= header[INDEX_LAST_FRAME];
}

bool wal_read_state(const struct wal *wal, struct wal_state *state) {
  const uint32_t *index = wal->region(wal->context, 0);
  uint32_t header[INDEX_HEADER_WORDS];
  int tries = 0;
  while (index && !try_state(index, header, state) && ++tries < TRIES)
    sched_yield();
  if (!index || tries == TRIES || header[INDEX_FORMAT] != FORMAT ||
      *(const uint8_t *)&header[INDEX_FLAGS] != 1)
    return false;
  struct log_position *position = &state->position;
  memcpy(position->salts, header + INDEX_SALTS, sizeof position->salts);
  if ((position->last_frame = header[INDEX_LAST_FRAME])) {
    memcpy(position->checksum, header + INDEX_CHECKSUM, sizeof position->checksum);
    position->page_count = header[INDEX_PAGE_COUNT];
  }
  return true;
}

typedef bool frame_visitor(void *context, uint32_t frame, uint32_t page);

/* Visits the frames after `first`, up to and with `last`. False if the visitor is, or if the index
 * ends too soon. */
static bool visit_frames(const struct wal *wal, uint32_t first, uint32_t last, frame_visitor *visit,
                         void *context) {
  const uint32_t *region = NULL;
  for (uint64_t frame = (uint64_t)first + 1; frame <= last; frame++) {
    uint64_t place = frame - 1 + INDEX_PAGES;
    if ((!region || place % REGION_FRAMES == 0) &&
        !(region = wal->region(wal->context, (uint32_t)(place / REGION_FRAMES))))
      return false;
    if (!visit(context, (uint32_t)frame, shared_word(region + place % REGION_FRAMES)))
      return false;
  }
  return true;
}

static uint64_t frame_offset(uint32_t frame, uint32_t page_size) {
  return LOG_HEADER + (uint64_t)(frame - 1) * (FRAME_HEADER + page_size);
}

static uint32_t frame_of(const struct wal_view *view, uint32_t page) {
  return hash_find_word(&view->frames, page)->index;
}

/* SQLite 3.40 can commit a frame whose salts are still zero, and reads it all the same. */
static bool is_of_log(const uint8_t *frame, const struct log_position *position) {
  struct log_position written = {0};
  memcpy(written.salts, frame + FRAME_SALTS, sizeof written.salts);
  return log_is_same(&written, position) || !log_has_salts(&written);
}

/* Whole pages of neighbouring frames, or the start of one. Each header must name its page. */
static bool read_frames(const struct wal_view *view, uint32_t frame, uint32_t page, uint8_t *to,
                        size_t bytes, struct status *status) {
  size_t page_size = view->database.page_size, count = divide_up(bytes, page_size);
  uint8_t *frames = malloc(bytes + count * FRAME_HEADER);
  bool ok = (frames || status_no_memory(status)) &&
            view->wal->read(view->wal->context, frames, bytes + count * FRAME_HEADER,
                            frame_offset(frame, (uint32_t)page_size), status);
  for (size_t i = 0; frames && ok && i < count; i++) {
    const uint8_t *header = frames + i * (FRAME_HEADER + page_size);
    memcpy(to + i * page_size, header + FRAME_HEADER, MINIMUM(page_size, bytes - i * page_size));
    ok = (load_32(header) == page + i && is_of_log(header, &view->position)) ||
         page_is_damaged(status, page + (uint32_t)i, "is not where the log's index says");
  }
  free(frames);
  return ok;
}

static bool read_view(void *context, void *to, size_t bytes, uint64_t offset,
                      struct status *status) {
  const struct wal_view *view = context;
  size_t page_size = view->database.page_size;
  for (size_t done = 0, part; done < bytes; done += part) {
    uint32_t page = (uint32_t)((offset + done) / page_size + 1), frame = frame_of(view, page),
             run = 1;
    while (done + run * page_size < bytes &&
           frame_of(view, page + run) == (frame ? frame + run : 0) &&
           (!frame || (run + 1) * (FRAME_HEADER + page_size) <= BTREE_READ_LIMIT))
      run++;
    part = MINIMUM(run * page_size, bytes - done);
    if (!(frame ? read_frames(view, frame, page, (uint8_t *)to + done, part, status)
                : view->database.read(view->database.context, (uint8_t *)to + done, part,
                                      offset + done, status)))
      return false;
  }
  return true;
}

struct frame_listing {
  struct hash_table *frames;
  bool out_of_memory;
};

static bool note_frame(void *context, uint32_t frame, uint32_t page) {
  struct frame_listing *listing = context;
  listing->out_of_memory = !hash_put_word(listing->frames, page, frame);
  return !listing->out_of_memory;
}

/* A log restarts only once all of it has been copied, and no checkpoint follows while we read. */
bool wal_view_open(struct wal_view *view, const struct wal *wal,
                   const struct log_position *position, struct btree_file *file, bool *usable,
                   struct status *status) {
  struct wal_state now;
  *view = (struct wal_view){wal, *file, .position = *position};
  /* A checkpoint may lengthen the file at any moment, so the log counts the pages. SQLite too
   * disbelieves a count that the two files could not make up. */
  if (position->last_frame)
    file->page_count =
        (uint32_t)MINIMUM(position->page_count, (uint64_t)file->page_count + position->last_frame +
                                                    65536 / file->page_size);
  if (!(*usable = wal_read_state(wal, &now)) || !log_is_same(&now.position, position))
    return true;
  /* A checkpoint passes over a page that has a later frame, even one that it may not copy. So what
   * it has copied counts only if there are no later frames. */
  uint32_t copied = now.position.last_frame == position->last_frame ? now.copied : 0;
  *usable = now.copied <= position->last_frame && position->last_frame <= now.position.last_frame;
  if (!*usable || copied == position->last_frame)
    return true;
  struct frame_listing listing = {.frames = &view->frames};
  *usable = visit_frames(wal, copied, position->last_frame, note_frame, &listing);
  if (*usable)
    *file = (struct btree_file){read_view, view, file->page_size, file->page_count};
  return !listing.out_of_memory || status_no_memory(status);
}

void wal_view_close(struct wal_view *view) {
  hash_clear(&view->frames);
}

/* Each frame's checksum covers all those before it, so this also rules out a log that was put back
 * from a copy and has gone another way since. */
static bool has_commit(const struct wal *wal, const struct log_position *position,
                       uint32_t page_size) {
  uint8_t header[FRAME_HEADER];
  struct status ignored;
  return position->last_frame == 0 ||
         (wal->read(wal->context, header, sizeof header,
                    frame_offset(position->last_frame, page_size), &ignored) &&
          load_32(header + FRAME_CHECKSUM) == position->checksum[0] &&
          load_32(header + FRAME_CHECKSUM + 4) == position->checksum[1]);
}

struct write_listing {
  uint8_t *pages;
  uint32_t page_count;
};

static bool note_write(void *context, uint32_t frame, uint32_t page) {
  (void)frame;
  const struct write_listing *listing = context;
  if (page <= listing->page_count)
    page_set_add(listing->pages, page);
  return true;
}

/* Frames that have been copied may be overwritten at any moment, but the salts change first. */
uint8_t *wal_list_writes(const struct wal *wal, const struct log_position *a,
                         const struct log_position *b, const struct btree_file *file) {
  struct wal_state now;
  uint32_t first = MINIMUM(a->last_frame, b->last_frame),
           last = MAXIMUM(a->last_frame, b->last_frame);
  if (!log_has_salts(a) || !log_is_same(a, b) || !wal_read_state(wal, &now) ||
      !log_is_same(a, &now.position) || last > now.position.last_frame)
    return NULL;
  struct write_listing listing = {page_set_create(file->page_count), file->page_count};
  if (listing.pages && visit_frames(wal, first, last, note_write, &listing) &&
      has_commit(wal, a, file->page_size) && has_commit(wal, b, file->page_size) &&
      wal_read_state(wal, &now) && log_is_same(a, &now.position))
    return listing.pages;
  free(listing.pages);
  return NULL;
}
