#include "ext/source/leaf.h"

#include <endian.h>
#include <stdlib.h>

#include "ext/source/digest.h"

#define INLINED static inline __attribute__((always_inline))
#define RARELY(condition) __builtin_expect(!!(condition), 0)

enum { TYPE_REAL = 7, TYPE_ONE = 9, TYPE_FIRST_STRING = 12, PAGES_BETWEEN_POLLS = 256 };

INLINED uint64_t read_varint(const uint8_t **cursor) {
  const uint8_t *at = *cursor;
  uint64_t number = 0;
#pragma GCC unroll 8
  for (int i = 0; i < 8; i++) {
    number = number << 7 | (at[i] & 0x7f);
    if (at[i] < 0x80) {
      *cursor = at + i + 1;
      return number;
    }
  }
  *cursor = at + 9;
  return number << 8 | at[8];
}

int64_t leaf_rowid(const uint8_t *page, uint32_t page_size, uint32_t cell) {
  const uint8_t *at = page + load_16(page + LEAF_HEADER + 2 * cell) % page_size;
  read_varint(&at);
  return (int64_t)read_varint(&at);
}

/* The largest record that lies wholly in its page. */
static uint32_t most_local_bytes(uint32_t page_size, bool without_rowid) {
  return without_rowid ? (page_size - 12) * 64 / 255 - 23 : page_size - 35;
}

/* How much of a larger one does. */
static uint32_t spilled_local_bytes(uint64_t size, uint32_t page_size, uint32_t most) {
  uint32_t least = (page_size - 12) * 32 / 255 - 23;
  uint32_t local = least + (uint32_t)((size - least) % (page_size - 4));
  return local <= most ? local : least;
}

uint32_t index_cell_bytes(const uint8_t *cell, uint32_t page_size) {
  const uint8_t *record = cell;
  uint64_t size = read_varint(&record);
  uint32_t most = most_local_bytes(page_size, true);
  return (uint32_t)(record - cell) +
         (size <= most ? (uint32_t)size : spilled_local_bytes(size, page_size, most) + 4);
}

/* A record that goes on in a chain of overflow pages, read forwards. */
struct spill {
  const uint8_t *piece; /* holds the record's bytes from `start` to `end` */
  uint64_t start, end;
  uint32_t next_page;
  uint64_t gathered; /* where the field in the reader's value buffer starts; 0 for none */
};

/* In a sound file, no page is visited twice. That bounds the time that a damaged one takes. */
static bool count_visit(struct leaf_reader *reader, uint32_t page) {
  struct leaf_scan *scan = reader->scan;
  size_t visited = ++reader->overflow_pages;
  bool polls = visited % PAGES_BETWEEN_POLLS == 0;
  if (polls)
    visited = atomic_fetch_add(&scan->overflow_pages, PAGES_BETWEEN_POLLS) + PAGES_BETWEEN_POLLS;
  if (visited > scan->request->tree.file.page_count)
    return page_is_damaged(&reader->status, page, "is in a chain that is used twice");
  if (polls && reader->worker == 0 && !control_continue(scan->control)) {
    reader->status = scan->control->status;
    return false;
  }
  return !scan->stopped;
}

/* Moves to the next page, on the way to the record's bytes from `start` to `end`. Of a page that
 * ends before those, only the link is used. */
static bool spill_advance(struct leaf_reader *reader, struct spill *spill, uint64_t start,
                          uint64_t end) {
  const struct btree_file *file = &reader->scan->request->tree.file;
  uint32_t number = spill->next_page;
  if (!count_visit(reader, number))
    return false;
  spill->start = spill->end;
  spill->end += file->page_size - LINK_BYTES;
  bool whole = spill->end > start;
  const uint8_t *page =
      overflow_read(&reader->chains, file, number, whole,
                    (uint32_t)divide_up(end - spill->start, file->page_size), &reader->status);
  if (!page)
    return false;
  spill->next_page = load_32(page);
  spill->piece = page + LINK_BYTES;
  struct mapped_overflow visit = {number, reader->leaf, 1, whole, .last_link = spill->next_page};
  if (whole)
    visit.digest = digest_of(page, file->page_size);
  return overflow_list_add(&reader->overflows, visit) || status_no_memory(&reader->status);
}

/* The record's bytes from `start` on, in the buffer if they span pages. NULL on failure. */
static const uint8_t *spill_read(struct leaf_reader *reader, struct spill *spill, uint64_t start,
                                 uint64_t size, struct buffer *buffer) {
  if (size == 0)
    return spill->piece;
  if (start > 0 && start == spill->gathered)
    return buffer->bytes;
  if (start > 0 && start >= spill->start && start + size <= spill->end)
    return spill->piece + (start - spill->start);
  if (!buffer_reserve(buffer, size, &reader->status))
    return NULL;
  for (uint64_t at = start; at < start + size;) {
    while (spill->end <= at)
      if (!spill_advance(reader, spill, at, start + size))
        return NULL;
    uint64_t part = MINIMUM(spill->end, start + size) - at;
    memcpy(buffer->bytes + (at - start), spill->piece + (at - spill->start), part);
    at += part;
  }
  spill->gathered = start;
  return buffer->bytes;
}

/* A record of the page in hand. */
struct cell {
  uint32_t record; /* its offset in the page */
  uint32_t size;
  uint32_t passed; /* the bytes of the fields before the one last decoded */
};

/* What decoding one page needs. */
struct decoder {
  struct leaf_reader *reader;
  const struct btree_field *fields;
  const int *order, *order_end; /* of the fields that records hold */
  uint64_t *bits;
  uint8_t *tags;
  size_t capacity;
  uint32_t page, most_local;
};

/* No type is so large that a sum of sizes could wrap around. */
INLINED uint64_t read_type(const uint8_t **cursor) {
  if (!RARELY(**cursor >= 0x80))
    return *(*cursor)++;
  uint64_t type = read_varint(cursor);
  return MINIMUM(type, (uint64_t)UINT32_MAX * 2);
}

/* The sizes of the types that take one byte: numbers, and then a blob and a text of each length. */
#define LENGTHS_2(n) (n), (n), (n) + 1, (n) + 1
#define LENGTHS_8(n) LENGTHS_2(n), LENGTHS_2((n) + 2), LENGTHS_2((n) + 4), LENGTHS_2((n) + 6)
static const uint8_t plain_sizes[128] = {0,
                                         1,
                                         2,
                                         3,
                                         4,
                                         6,
                                         8,
                                         8,
                                         0,
                                         0,
                                         0,
                                         0,
                                         LENGTHS_8(0),
                                         LENGTHS_8(8),
                                         LENGTHS_8(16),
                                         LENGTHS_8(24),
                                         LENGTHS_8(32),
                                         LENGTHS_8(40),
                                         LENGTHS_8(48),
                                         LENGTHS_2(56)};

INLINED uint64_t type_size(uint64_t type) {
  return type < LENGTH_OF(plain_sizes) ? plain_sizes[type] : (type - TYPE_FIRST_STRING) / 2;
}

/* Widths and NULLs vary from row to row, so they are looked up and not branched on. */
INLINED struct value decode_number(uint64_t type, const uint8_t *bytes, bool real) {
  static const uint8_t shifts[TYPE_FIRST_STRING] = {0, 56, 48, 40, 32, 16};
  static const int8_t masks[TYPE_FIRST_STRING] = {0, -1, -1, -1, -1, -1, -1};
  static const uint8_t present[TYPE_FIRST_STRING] = {0, 1, 1, 1, 1, 1, 1, 1, 1, 1};
  uint64_t word;
  memcpy(&word, bytes, sizeof word);
  word = be64toh(word);
  if (type == TYPE_REAL)
    return value_real(real_from_bits(word));
  int64_t integer = ((int64_t)word >> shifts[type] & masks[type]) | (type == TYPE_ONE);
  return real ? value_make(present[type] * TAG_REAL, real_to_bits((double)integer))
              : value_make(present[type] * TAG_INTEGER, (uint64_t)integer);
}

INLINED void put(const struct decoder *decoder, int column, size_t row, struct value value) {
  decoder->bits[(size_t)column * decoder->capacity + row] = value.bits;
  decoder->tags[(size_t)column * decoder->capacity + row] = value.tag;
}

static bool intern(const struct leaf_reader *reader, int column, struct string string,
                   struct value *value) {
  value->tag = TAG_CODE;
  return builder_intern(reader->scan->builder, reader->worker, column, &string,
                        (struct output){&value->bits, &value->tag}, 1);
}

/* Fills in the fields from `next` on, which a record of `length` fields lacks. */
static bool put_defaults(const struct decoder *decoder, const int *next, size_t row, int length) {
  struct leaf_reader *reader = decoder->reader;
  if (!reader->defaults &&
      !(reader->defaults = calloc((size_t)reader->scan->request->count, sizeof *reader->defaults)))
    return status_no_memory(&reader->status);
  for (; next < decoder->order_end; next++) {
    const struct btree_field *field = &decoder->fields[*next];
    struct value *value = &reader->defaults[*next];
    if (!field->default_known) {
      reader->result = (struct btree_result){
          .needs_defaults = true, .short_rowid = reader->rowids[row], .short_length = length};
      return false;
    }
    if (value->tag != TAG_CODE) {
      *value = field->default_value.value;
      if (value->tag == TAG_CODE && !intern(reader, *next, field->default_value.string, value))
        return false;
    }
    put(decoder, *next, row, *value);
  }
  return true;
}

INLINED bool fail_record(const struct decoder *decoder) {
  return page_is_damaged(&decoder->reader->status, decoder->page, "has a damaged record");
}

/* `record` has the whole header, and without a spill the fields too. */
static bool decode_record(const struct decoder *decoder, const uint8_t *record, uint64_t size,
                          struct spill *spill, size_t row) {
  const uint8_t *types = record;
  uint64_t end = read_varint(&types), type = 0, start = 0;
  if (RARELY(end > size))
    return fail_record(decoder);
  const uint8_t *types_end = record + end;
  int length = 0;
  for (const int *next = decoder->order; next < decoder->order_end; next++) {
    const struct btree_field *field = &decoder->fields[*next];
    for (; length <= field->position; length++) {
      if (RARELY(types >= types_end))
        return types == types_end && end == size ? put_defaults(decoder, next, row, length)
                                                 : fail_record(decoder);
      type = read_type(&types);
      start = end;
      end += type_size(type);
    }
    if (RARELY(end > size || types > types_end))
      return fail_record(decoder);
    const uint8_t *bytes =
        spill ? spill_read(decoder->reader, spill, start, end - start, &decoder->reader->value)
              : record + start;
    if (spill && !bytes)
      return false;
    struct value value;
    if (type < TYPE_FIRST_STRING)
      value = decode_number(type, bytes, field->real);
    else if (!intern(decoder->reader, *next,
                     (struct string){bytes, (uint32_t)(end - start), type % 2 == 0}, &value))
      return false;
    put(decoder, *next, row, value);
  }
  return types < types_end || end == size || fail_record(decoder);
}

static bool decode_spilled(const struct decoder *decoder, const uint8_t *record,
                           const uint8_t *page_end, uint64_t size, size_t row) {
  const struct btree_file *file = &decoder->reader->scan->request->tree.file;
  uint64_t local = spilled_local_bytes(size, file->page_size, decoder->most_local);
  if (size > INT32_MAX || size / file->page_size > file->page_count ||
      page_end - record < (ptrdiff_t)local + 4)
    return fail_record(decoder);
  struct spill spill = {record, 0, local, load_32(record + local), 0};
  const uint8_t *types = record;
  uint64_t header = read_varint(&types);
  if (header > local && header <= size &&
      !(record = spill_read(decoder->reader, &spill, 0, header, &decoder->reader->header)))
    return false;
  return decode_record(decoder, record, size, &spill, row);
}

static bool decode_any(const struct decoder *decoder, const uint8_t *page, struct cell cell,
                       size_t row) {
  uint32_t page_size = decoder->reader->scan->request->tree.file.page_size;
  if (cell.size > decoder->most_local)
    return decode_spilled(decoder, page + cell.record, page + page_size, cell.size, row);
  return cell.record + cell.size <= page_size
             ? decode_record(decoder, page + cell.record, cell.size, NULL, row)
             : fail_record(decoder);
}

/* Whether a record lies in its page, and its header starts with `bytes` varints of one byte. */
INLINED bool is_plain(const uint8_t *page, uint32_t page_size, uint32_t most_local,
                      struct cell cell, uint32_t bytes) {
  const uint8_t *record = page + cell.record;
  if (cell.size > most_local || cell.record + cell.size > page_size || record[0] < bytes ||
      record[0] > cell.size)
    return false;
  uint64_t all = 0, word;
  for (; bytes > sizeof word; bytes -= sizeof word, record += sizeof word) {
    memcpy(&word, record, sizeof word);
    all |= word;
  }
  memcpy(&word, record, sizeof word);
  return ((all | le64toh(word) << 8 * (sizeof word - bytes)) & 0x8080808080808080) == 0;
}

/* Finds a page's records and rowids, and whether all the records are plain. */
static __attribute__((noinline)) bool find_cells(const struct decoder *decoder, const uint8_t *page,
                                                 struct cell *cells, uint32_t count, bool *plain) {
  struct leaf_reader *reader = decoder->reader;
  uint32_t page_size = reader->scan->request->tree.file.page_size, plain_count = 0;
  uint32_t header = decoder->order == decoder->order_end
                        ? 1
                        : (uint32_t)decoder->fields[decoder->order_end[-1]].position + 2;
  int64_t *rowids = reader->rowids + reader->rows;
  uint32_t most_local = decoder->most_local;
  bool without_rowid = reader->scan->request->tree.without_rowid;
  for (size_t i = 0; i < count; i++) {
    uint32_t offset = load_16(page + LEAF_HEADER + 2 * i);
    if (RARELY(offset < LEAF_HEADER + 2 * count || offset >= page_size))
      return page_is_damaged(&reader->status, decoder->page, "has a cell out of range");
    const uint8_t *record = page + offset;
    uint64_t size = read_varint(&record);
    rowids[i] = without_rowid ? 0 : (int64_t)read_varint(&record);
    cells[i] = (struct cell){(uint32_t)(record - page), (uint32_t)MINIMUM(size, UINT32_MAX), 0};
    plain_count += is_plain(page, page_size, most_local, cells[i], header);
  }
  *plain = plain_count == count;
  return true;
}

/* Decodes one field of plain records, whose `passed` covers the fields before position `from`. */
static __attribute__((noinline)) bool decode_plain(const struct decoder *decoder,
                                                   const uint8_t *page, struct cell *cells,
                                                   uint32_t count, int column, size_t from) {
  const struct leaf_reader *reader = decoder->reader;
  size_t position = (size_t)decoder->fields[column].position;
  size_t first = (size_t)column * decoder->capacity + reader->rows;
  bool real = decoder->fields[column].real;
  struct output out = {decoder->bits + first, decoder->tags + first};
  struct string *strings = (struct string *)reader->strings.bytes;
  for (size_t i = 0; i < count; i++) {
    const uint8_t *record = page + cells[i].record, *types = record + 1;
    uint32_t passed = cells[i].passed;
    for (size_t field = from; field < position; field++)
      passed += plain_sizes[types[field]];
    cells[i].passed = passed;
    uint32_t type = types[position], start = record[0] + passed, size = plain_sizes[type];
    /* The last field ends the record. */
    if (RARELY(record[0] == position + 2 ? start + size != cells[i].size
                                         : start + size > cells[i].size))
      return fail_record(decoder);
    if (type < TYPE_FIRST_STRING) {
      output_set(out, i, decode_number(type, record + start, real));
    } else {
      out.tags[i] = TAG_CODE;
      strings[i] = (struct string){record + start, size, type % 2 == 0};
    }
  }
  return !memchr(out.tags, TAG_CODE, count) ||
         builder_intern(reader->scan->builder, reader->worker, column, strings, out, count);
}

static struct decoder decoder_for(struct leaf_reader *reader, uint32_t page) {
  const struct btree_request *request = reader->scan->request;
  const int *stored = reader->scan->order, *end = stored + request->count;
  while (stored < end && request->fields[*stored].position < 0)
    stored++;
  return (struct decoder){
      reader,
      request->fields,
      stored,
      end,
      reader->staged.bits,
      reader->staged.tags,
      reader->capacity,
      page,
      most_local_bytes(request->tree.file.page_size, request->tree.without_rowid)};
}

/* Most pages hold only plain records. Decoding those a field at a time makes for tighter loops than
 * a record at a time. */
bool leaf_reader_decode(struct leaf_reader *reader, const uint8_t *page, uint32_t number) {
  const struct btree_request *request = reader->scan->request;
  const struct decoder decoder = decoder_for(reader, reader->leaf = number);
  const int *stored = decoder.order, *end = decoder.order_end;
  uint32_t count = page_cell_count(page);
  struct cell *cells = (struct cell *)reader->cells.bytes;
  bool plain, ok = find_cells(&decoder, page, cells, count, &plain);
  if (ok && plain) {
    for (const int *column = stored; ok && column < end; column++)
      ok = decode_plain(&decoder, page, cells, count, *column,
                        column == stored ? 0 : (size_t)request->fields[column[-1]].position);
  } else {
    for (uint32_t i = 0; ok && stored < end && i < count; i++)
      ok = decode_any(&decoder, page, cells[i], reader->rows + i);
  }
  int64_t *rowids = reader->rowids;
  size_t ordered_end = request->tree.without_rowid ? 0 : reader->rows + count;
  for (size_t row = MAXIMUM(reader->rows, 1); ok && row < ordered_end; row++)
    ok = rowids[row - 1] < rowids[row] ||
         page_is_damaged(&reader->status, number, "has rowids out of order");
  reader->rows += count;
  return ok;
}

bool leaf_reader_decode_separator(struct leaf_reader *reader,
                                  const struct mapped_separator *separator) {
  const struct btree_file *file = &reader->scan->request->tree.file;
  if (reader->interior_page != separator->page &&
      !(buffer_reserve(&reader->interior, file->page_size, &reader->status) &&
        page_read(file, separator->page, reader->interior.bytes, file->page_size, &reader->status)))
    return false;
  reader->interior_page = separator->page;
  const struct decoder decoder = decoder_for(reader, separator->page);
  const uint8_t *page = reader->interior.bytes, *record = page + separator->offset;
  uint64_t size = read_varint(&record);
  struct cell cell = {(uint32_t)(record - page), (uint32_t)MINIMUM(size, UINT32_MAX), 0};
  size_t row = reader->rows++;
  reader->rowids[row] = 0;
  return decoder.order == decoder.order_end || decode_any(&decoder, page, cell, row);
}

bool leaf_reader_begin(struct leaf_reader *reader, size_t rows) {
  const struct btree_request *request = reader->scan->request;
  size_t values = rows * (size_t)(request->count + 1);
  size_t cells = MINIMUM(rows, page_cell_limit(request->tree.file.page_size));
  if (!buffer_reserve(&reader->cells, cells * sizeof(struct cell), &reader->status) ||
      !buffer_reserve(&reader->strings, cells * sizeof(struct string), &reader->status) ||
      !buffer_reserve(&reader->staging, values * (sizeof(uint64_t) + 1), &reader->status))
    return false;
  uint64_t *bits = (uint64_t *)reader->staging.bytes;
  reader->staged = (struct output){bits, (uint8_t *)(bits + values)};
  reader->rowids = (int64_t *)bits + values - rows;
  reader->rows = 0;
  reader->capacity = rows;
  memset(reader->staged.tags + values - rows, TAG_INTEGER, rows);
  return true;
}

struct output leaf_reader_column(const struct leaf_reader *reader, int column) {
  const struct btree_request *request = reader->scan->request;
  size_t first =
      reader->capacity * (size_t)(request->fields[column].position < 0 ? request->count : column);
  return (struct output){reader->staged.bits + first, reader->staged.tags + first};
}

void leaf_reader_close(struct leaf_reader *reader) {
  free(reader->pages.bytes);
  free(reader->cells.bytes);
  free(reader->strings.bytes);
  free(reader->staging.bytes);
  free(reader->chains.pages.bytes);
  free(reader->header.bytes);
  free(reader->value.bytes);
  free(reader->interior.bytes);
  free(reader->overflows.items);
  free(reader->defaults);
}
