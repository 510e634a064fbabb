/* Works out a splice: the values that really differ, and the codes of their strings. */
#include <stdlib.h>

#include "ext/column/builder.h"
#include "ext/column/splice.h"
#include "kernels/common/memory.h"

/* A column is loaded anew once this share of it may be waste, and more than a trifle. */
enum { WASTE_SHARE = 4, TRIFLING_WASTE = 16 << 10 };

/* For runs in ascending order. Joins this one to the last piece if it can. */
static void add_piece(struct splice_request *request, uint32_t first, uint32_t from, uint32_t count,
                      bool fresh) {
  struct splice_piece *next = (struct splice_piece *)request->pieces + request->piece_count;
  if (count == 0 || (request->piece_count && next[-1].fresh == fresh &&
                     first - next[-1].first == from - next[-1].from))
    return;
  memset(next, 0, sizeof *next); /* it is copied to the GPU, padding and all */
  next->first = first;
  next->from = from;
  next->fresh = fresh;
  request->piece_count++;
}

struct comparison {
  const struct column *old, *patch;
  struct splice *splice;
  struct builder *builder; /* of the fresh values */
  uint32_t old_row, patch_row, row, fresh_count;
  size_t dropped_bytes;
};

static size_t string_bytes(struct string string) {
  return entry_size(string.length) + sizeof(struct entry *);
}

/* Under a collation, a ranked column keeps one of the strings that tie. */
static bool is_same(const struct comparison *comparison, uint32_t old_row, uint32_t patch_row) {
  struct datum a = column_at(comparison->old, old_row), b = column_at(comparison->patch, patch_row);
  if (a.value.tag != b.value.tag || a.value.tag != TAG_CODE)
    return a.value.tag == b.value.tag && a.value.bits == b.value.bits;
  const struct dictionary *dictionary = comparison->old->dictionary;
  enum collation collation =
      dictionary->ranked == COLLATION_OTHER ? COLLATION_BINARY : dictionary->ranked;
  return string_compare(a.string, b.string, collation, dictionary->encoding) == 0;
}

static void keep_rows(struct comparison *comparison, uint32_t count) {
  add_piece(&comparison->splice->values, comparison->row, comparison->old_row, count, false);
  comparison->row += count;
  comparison->old_row += count;
}

static bool replace_rows(struct comparison *comparison, uint32_t old_count, uint32_t count) {
  for (uint32_t i = 0; i < old_count; i++) {
    struct datum datum = column_at(comparison->old, comparison->old_row++);
    summary_add(&comparison->splice->dropped, datum.value);
    comparison->dropped_bytes += datum.value.tag == TAG_CODE ? string_bytes(datum.string) : 0;
  }
  add_piece(&comparison->splice->values, comparison->row, comparison->fresh_count, count, true);
  comparison->row += count;
  if (!builder_extend(comparison->builder, comparison->fresh_count + count))
    return false;
  for (uint32_t i = 0; i < count; i++) {
    struct datum datum = column_at(comparison->patch, comparison->patch_row++);
    if (!builder_set(comparison->builder, 0, comparison->fresh_count++, &datum))
      return false;
  }
  return true;
}

/* A gap is whole pages, and most of their rows are as they were: those at its two ends. */
static bool fill_gap(struct comparison *comparison, uint32_t old_count, uint32_t count) {
  uint32_t most = MINIMUM(old_count, count), head = 0, tail = 0;
  uint32_t old_row = comparison->old_row, patch_row = comparison->patch_row;
  while (head < most && is_same(comparison, old_row + head, patch_row + head))
    head++;
  while (head + tail < most &&
         is_same(comparison, old_row + old_count - 1 - tail, patch_row + count - 1 - tail))
    tail++;
  keep_rows(comparison, head);
  comparison->patch_row += head;
  if (!replace_rows(comparison, old_count - head - tail, count - head - tail))
    return false;
  keep_rows(comparison, tail);
  comparison->patch_row += tail;
  return true;
}

static bool find_pieces(struct control *control, struct comparison *comparison,
                        const struct spans *spans) {
  struct splice *splice = comparison->splice;
  const struct dictionary *strings = comparison->patch->dictionary;
  if (!(splice->values.pieces = malloc(4 * (spans->count + 1) * sizeof(struct splice_piece))))
    return status_no_memory(&control->status);
  comparison->builder = builder_open(control, 1, 1, comparison->patch->count,
                                     strings ? strings->encoding : ENCODING_UTF8);
  bool ok = comparison->builder;
  for (size_t i = 0; ok && i <= spans->count; i++) {
    struct span span =
        i < spans->count ? spans->items[i] : (struct span){spans->old_rows, spans->rows, 0};
    ok = fill_gap(comparison, span.old_first - comparison->old_row, span.first - comparison->row) &&
         control_continue(control);
    keep_rows(comparison, span.count);
  }
  ok = ok && builder_finish(comparison->builder, comparison->fresh_count, &splice->fresh);
  builder_close(comparison->builder);
  return ok;
}

/* Gives each fresh string a code, and lists those that the dictionary lacks. Unranked, it is not
 * searched, and they all go at its end. */
static void place_strings(const struct dictionary *old, const struct dictionary *fresh,
                          struct splice *splice, uint32_t *fresh_codes) {
  const struct entry **added = (const struct entry **)splice->entries.fresh.bits;
  uint32_t passed = 0, count = 0;
  for (uint32_t code = 0; code < fresh->count; code++) {
    bool found = false, ranked = old->ranked != COLLATION_OTHER;
    struct string string = dictionary_at(fresh, code);
    uint32_t place = ranked ? dictionary_search(old, string, &found) : old->count;
    fresh_codes[code] = place + count;
    if (found)
      continue;
    add_piece(&splice->entries, passed + count, passed, place - passed, false);
    add_piece(&splice->entries, place + count, count, 1, true);
    added[count++] = fresh->entries[code];
    passed = place;
    splice->waste += ranked ? 0 : string_bytes(string);
  }
  if (count)
    add_piece(&splice->entries, passed + count, passed, old->count - passed, false);
  splice->new_entry_count = count;
}

/* Leaves the codes alone if every new string comes after the old ones, as times do. */
static bool move_old_codes(struct control *control, const struct dictionary *old,
                           struct splice *splice) {
  const struct splice_piece *piece = splice->entries.pieces,
                            *end = piece + splice->entries.piece_count;
  if (piece == end || (end[-1].fresh && end[-1].first == old->count && end[-1].from == 0))
    return true;
  uint32_t *codes = memory_allocate(old->count * sizeof *codes);
  if (!codes)
    return status_no_memory(&control->status);
  for (; piece < end; piece++) {
    uint32_t last = piece + 1 < end ? piece[1].first : old->count + splice->new_entry_count;
    for (uint32_t code = piece->first; !piece->fresh && code < last; code++)
      codes[piece->from + (code - piece->first)] = code;
  }
  splice->values.codes = codes;
  return true;
}

static bool rank_like(struct control *control, struct column **fresh,
                      const struct dictionary *old) {
  if (old->ranked == COLLATION_OTHER)
    return true;
  struct column *ranked = column_rank(control, *fresh, old->ranked);
  column_release(*fresh);
  return (*fresh = ranked);
}

/* Afterwards the fresh column's codes are the new dictionary's, and no longer its own. */
static bool merge_strings(struct control *control, const struct dictionary *old,
                          struct splice *splice) {
  if (!rank_like(control, &splice->fresh, old))
    return false;
  struct column *fresh = splice->fresh;
  size_t count = fresh->dictionary->count;
  uint32_t *codes = calloc(count, sizeof *codes);
  const struct entry **added = malloc(count * sizeof *added);
  splice->entries =
      (struct splice_request){.fresh = {.bits = (uint64_t *)added},
                              .pieces = malloc((2 * count + 1) * sizeof(struct splice_piece))};
  bool ok = codes && added && splice->entries.pieces;
  if (ok) {
    place_strings(old, fresh->dictionary, splice, codes);
    for (uint32_t row = 0; row < fresh->count; row++)
      if (vector_at(&fresh->values, row).tag == TAG_CODE)
        ((uint64_t *)fresh->values.bits)[row] = codes[fresh->values.bits[row]];
    fresh->summary.low[TAG_CODE] = codes[0];
    fresh->summary.high[TAG_CODE] = codes[count - 1];
  }
  free(codes);
  return (ok || status_no_memory(&control->status)) && move_old_codes(control, old, splice);
}

/* What other dictionaries have added to the heap meanwhile is waste to this one. */
static bool store_strings(struct control *control, const struct dictionary *old,
                          struct splice *splice) {
  struct heap_extent before;
  if (!splice->new_entry_count)
    return true;
  dictionary_append(old, NULL, 0, &before);
  splice->waste += before.bytes - old->extent.bytes;
  return dictionary_append(old, (const struct entry **)splice->entries.fresh.bits,
                           splice->new_entry_count, &splice->extent) ||
         status_no_memory(&control->status);
}

bool splice_plan(struct control *control, const struct column *old, const struct spans *spans,
                 const struct column *patch, struct splice *splice) {
  *splice = (struct splice){SPLICE_READY, spans->rows, .dropped = summary_empty()};
  struct comparison comparison = {old, patch, .splice = splice};
  if (!find_pieces(control, &comparison, spans))
    return false;
  if (splice->fresh->count == 0 && spans->rows == old->count) {
    splice->outcome = SPLICE_SAME;
    return true;
  }
  const struct dictionary *dictionary = old->dictionary;
  if (dictionary) {
    splice->extent = dictionary->extent;
    splice->old_entry_count = dictionary->count;
    splice->waste =
        MINIMUM(dictionary->waste + comparison.dropped_bytes, dictionary_bytes(dictionary));
    if ((splice->fresh->dictionary && !merge_strings(control, dictionary, splice)) ||
        !store_strings(control, dictionary, splice))
      return false;
    if (splice->waste > column_bytes(old) / WASTE_SHARE + TRIFLING_WASTE)
      splice->outcome = SPLICE_WASTEFUL;
  }
  splice->values.fresh = splice->fresh->values;
  return true;
}

void splice_clear(struct splice *splice) {
  free((void *)splice->values.pieces);
  memory_release(splice->values.codes);
  free((void *)splice->entries.pieces);
  free((void *)splice->entries.fresh.bits);
  column_release(splice->fresh);
}
