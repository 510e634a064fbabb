#include "ext/arrow/arrow_strings.h"

#include <stdlib.h>

#include "ext/arrow/unicode.h"
#include "ext/column/dictionary.h"

enum {
  MOST_RANGE_ROWS = 1 << 15,
  LEAST_RANGE_ROWS = 16,
  RANGE_BYTES = 16 << 20, /* at most, unless that is too few rows */
  BLOCK_ROWS = 512,       /* whose bytes are checked while they are in the processor's cache */
  AHEAD = 64              /* rows, for prefetching */
};

enum { FOUND_TEXT = 1, FOUND_BLOB = 2, FOUND_INVALID = 4 };

/* Each of a column's words is in turn a code, the address of its entry, and an offset. */
union word {
  uint64_t code, offset;
  const struct entry *entry;
};

struct conversion_to_arrow {
  union word *words;
  const uint8_t *tags;
  const struct dictionary *dictionary;
  size_t grain;
  uint64_t *starts; /* for each range: first the number of its bytes, and then where they start */
  uint8_t *bytes;
  atomic_uint found;
};

static const struct entry NO_STRING;

/* The loops that follow codes and addresses do little else, so that many cache misses overlap. */
static void prefetch(const void *address) {
  __builtin_prefetch(address, 0, 2);
}

/* A NULL's code is 0, which is as good as any to look up. */
static void find_entries(const struct conversion_to_arrow *task, size_t first, size_t end) {
  const struct entry *const *entries = task->dictionary->entries;
  union word *words = task->words;
  for (size_t i = first; i < end; i++) {
    prefetch(entries + words[MINIMUM(i + AHEAD, end - 1)].code);
    words[i].entry = entries[words[i].code];
  }
  const uint8_t *tags = task->tags;
  for (size_t i = first; tags && i < end; i++)
    words[i].entry = tags[i] == TAG_NULL ? &NO_STRING : words[i].entry;
}

static void measure_range(void *context, size_t first, size_t end, int worker) {
  (void)worker;
  struct conversion_to_arrow *task = context;
  const union word *words = task->words;
  enum encoding encoding = task->dictionary->encoding;
  uint64_t bytes = 0;
  size_t blobs = 0, nulls = 0;
  find_entries(task, first, end);
  for (size_t i = first; i < end; i++) {
    prefetch(words[MINIMUM(i + AHEAD, end - 1)].entry);
    struct string string = entry_string(words[i].entry);
    bytes += string.length;
    blobs += string.blob;
    nulls += words[i].entry == &NO_STRING;
  }
  if (encoding != ENCODING_UTF8 && !blobs) {
    bytes = 0;
    for (size_t i = first; i < end; i++)
      bytes += utf16_to_utf8(entry_string(words[i].entry), encoding, NULL);
  }
  task->starts[first / task->grain] = bytes;
  task->found |= (blobs ? FOUND_BLOB : 0) | (blobs + nulls < end - first ? FOUND_TEXT : 0);
}

/* Most strings are short, and calling memcpy would take longer than copying them. */
static inline void copy_bytes(uint8_t *to, const uint8_t *from, size_t length) {
  if (length > 16) {
    memcpy(to, from, length);
  } else if (length >= 8) {
    memcpy(to, from, 8);
    memcpy(to + length - 8, from + length - 8, 8);
  } else if (length >= 4) {
    memcpy(to, from, 4);
    memcpy(to + length - 4, from + length - 4, 4);
  } else if (length) {
    to[0] = from[0];
    to[length / 2] = from[length / 2];
    to[length - 1] = from[length - 1];
  }
}

/* Returns the offset after the block's last string. */
static uint64_t copy_block(const struct conversion_to_arrow *task, size_t first, size_t end,
                           size_t horizon, uint64_t offset) {
  union word *words = task->words;
  uint8_t *bytes = task->bytes;
  enum encoding encoding = task->dictionary->encoding;
  for (size_t i = first; i < end; i++) {
    prefetch(words[MINIMUM(i + AHEAD, horizon - 1)].entry);
    struct string string = entry_string(words[i].entry);
    words[i].offset = offset;
    if (encoding != ENCODING_UTF8 && !string.blob) {
      offset += utf16_to_utf8(string, encoding, bytes + offset);
    } else {
      copy_bytes(bytes + offset, string.bytes, string.length);
      offset += string.length;
    }
  }
  return offset;
}

/* The strings are all valid if their bytes together are, and none starts inside a character. */
static bool block_is_utf8(const struct conversion_to_arrow *task, size_t first, size_t end,
                          uint64_t end_offset) {
  uint64_t start = task->words[first].offset;
  if (utf8_is_ascii(task->bytes + start, end_offset - start))
    return true;
  for (size_t i = first; i < end; i++)
    if (task->words[i].offset < end_offset && utf8_continues(task->bytes[task->words[i].offset]))
      return false;
  return utf8_is_valid(task->bytes + start, end_offset - start);
}

static void copy_range(void *context, size_t first, size_t end, int worker) {
  (void)worker;
  struct conversion_to_arrow *task = context;
  uint64_t offset = task->starts[first / task->grain];
  for (size_t block = first; block < end; block += BLOCK_ROWS) {
    size_t block_end = MINIMUM(block + BLOCK_ROWS, end);
    offset = copy_block(task, block, block_end, end, offset);
    if (task->found == FOUND_TEXT && !block_is_utf8(task, block, block_end, offset))
      task->found |= FOUND_INVALID;
  }
}

static bool convert(struct conversion_to_arrow *task, struct arrow_column *column,
                    struct control *control, const char *name) {
  if (!control_ranges(control, column->count, task->grain, measure_range, task))
    return false;
  if (task->found == (FOUND_TEXT | FOUND_BLOB))
    return arrow_refuse_mixture(&control->status, name, "text and blobs", "TEXT", "BLOB");
  column->type = task->found == FOUND_TEXT ? ARROW_TEXT : ARROW_BLOB;

  uint64_t total = 0;
  for (size_t i = 0; i < divide_up(column->count, task->grain); i++) {
    uint64_t bytes = task->starts[i];
    task->starts[i] = total;
    total += bytes;
  }
  task->words[column->count].offset = total;
  return (task->bytes = arrow_column_allocate(column, control, ARROW_BYTES, total + 1)) &&
         control_ranges(control, column->count, task->grain, copy_range, task) &&
         (!(task->found & FOUND_INVALID) ||
          status_fail(&control->status, STATUS_ERROR,
                      "column \"%.100s\" holds text that is not valid %s; select it as "
                      "CAST(... AS BLOB)",
                      name, task->dictionary->encoding == ENCODING_UTF8 ? "UTF-8" : "UTF-16"));
}

bool arrow_strings_convert(struct arrow_column *column, struct control *control,
                           const uint8_t *tags, const struct dictionary *dictionary,
                           const char *name) {
  size_t grain = RANGE_BYTES / MAXIMUM(dictionary->longest, 1);
  struct conversion_to_arrow task = {
      column->buffers[ARROW_WORDS], tags, dictionary,
      .grain = MAXIMUM(MINIMUM(grain, (size_t)MOST_RANGE_ROWS), (size_t)LEAST_RANGE_ROWS)};
  if (!(task.starts = calloc(divide_up(column->count, task.grain), sizeof *task.starts)))
    return status_no_memory(&control->status);
  bool ok = convert(&task, column, control, name);
  free(task.starts);
  return ok;
}
