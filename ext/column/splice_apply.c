/* Carries out a splice on the host: in the old column's memory if nobody else reads that, which
 * makes an append cost only its own rows, and otherwise in a copy. */
#include <stdlib.h>

#include "ext/column/builder.h"
#include "ext/column/splice.h"
#include "kernels/common/memory.h"
#include "kernels/cpu/kernels.h"

/* Memory for a vector, with `spare` items of room after its last. */
struct storage {
  struct output items;
  uint32_t count;
  size_t spare;
};

static size_t room_to_grow(uint32_t count) {
  return count / 8 + 64;
}

static bool fits_in_place(const struct splice_request *request, const struct storage *old,
                          uint32_t count, bool tags) {
  size_t capacity = old->count + old->spare;
  for (const struct splice_piece *piece = request->pieces;
       piece < request->pieces + request->piece_count; piece++)
    if (!piece->fresh && labs((long)piece->from - piece->first) > SPLICE_LONGEST_MOVE)
      return false;
  return count <= capacity && capacity - count <= 2 * room_to_grow(count) &&
         (old->items.tags || !tags);
}

/* If it takes the old memory, it leaves old->items empty. */
static bool splice_storage(struct control *control, const struct splice_request *request,
                           struct storage *old, bool reuse, uint32_t count, bool tags,
                           struct storage *out) {
  if (reuse && fits_in_place(request, old, count, tags)) {
    if (!cpu_splice_in_place(control, request, old->count, count, old->items))
      return false;
    *out = (struct storage){old->items, count, old->count + old->spare - count};
    old->items = (struct output){0};
    return true;
  }
  size_t capacity = count + room_to_grow(count);
  if (!reuse && !column_fits(control, count * (sizeof(uint64_t) + tags)))
    return false;
  struct output items = {memory_allocate(capacity * sizeof(uint64_t)),
                         tags ? memory_allocate(capacity) : NULL};
  if (((items.bits && (items.tags || !tags)) || status_no_memory(&control->status)) &&
      cpu_splice(&(struct job){.control = control}, request, count, items)) {
    *out = (struct storage){items, count, capacity - count};
    return true;
  }
  memory_release(items.bits);
  memory_release(items.tags);
  return false;
}

static struct dictionary *retain(struct dictionary *dictionary) {
  if (dictionary)
    dictionary->references++;
  return dictionary;
}

/* NULL on failure. */
static struct dictionary *extend(struct control *control, const struct splice *splice,
                                 struct dictionary *old, bool reuse) {
  struct splice_request request = splice->entries;
  struct storage before = {{(uint64_t *)old->entries, NULL}, old->count, old->spare_entries}, after;
  request.old.bits = before.items.bits;
  struct dictionary *dictionary = dictionary_derive(old, 0, &control->status);
  if (!dictionary || !splice_storage(control, &request, &before, reuse,
                                     old->count + splice->new_entry_count, false, &after)) {
    dictionary_release(dictionary);
    return NULL;
  }
  if (!before.items.bits)
    old->entries = NULL;
  memory_release(dictionary->entries);
  dictionary->entries = (const struct entry **)after.items.bits;
  dictionary->count = after.count;
  dictionary->spare_entries = after.spare;
  dictionary->ranked = old->ranked;
  dictionary->extent = splice->extent;
  dictionary->contents |= splice->fresh->dictionary->contents;
  dictionary->longest = MAXIMUM(old->longest, splice->fresh->dictionary->longest);
  return dictionary;
}

static bool splice_dictionary(struct control *control, const struct splice *splice,
                              const struct column *old, bool reuse, struct dictionary **out) {
  if (!old->dictionary || !splice->new_entry_count)
    *out = retain(old->dictionary ? old->dictionary : splice->fresh->dictionary);
  else if (!(*out = extend(control, splice, old->dictionary,
                           reuse && old->dictionary->references == 1)))
    return false;
  if (*out)
    (*out)->waste = splice->waste;
  return true;
}

/* Whether a value that has gone may have been the last of its type, or the last at a bound. */
static bool loses_a_bound(const struct summary *old, const struct summary *dropped) {
  for (int tag = 0; tag < TAG_COUNT; tag++)
    if (dropped->tags & 1U << tag &&
        (dropped->low[tag] == old->low[tag] || dropped->high[tag] == old->high[tag]))
      return true;
  return false;
}

static bool splice_values(struct control *control, const struct splice *splice, struct column *old,
                          bool reuse, struct column *column) {
  struct splice_request request = splice->values;
  request.old = old->values;
  column->summary = old->summary;
  if (request.codes) {
    column->summary.low[TAG_CODE] = request.codes[old->summary.low[TAG_CODE]];
    column->summary.high[TAG_CODE] = request.codes[old->summary.high[TAG_CODE]];
  }
  summary_merge(&column->summary, &splice->fresh->summary);
  unsigned tags = column->summary.tags;
  struct storage before = {{(uint64_t *)old->values.bits, (uint8_t *)old->values.tags},
                           old->count,
                           old->spare_rows},
                 after;
  if (!splice_storage(control, &request, &before, reuse, splice->rows, tags_are_mixed(tags),
                      &after))
    return false;
  if (!before.items.bits)
    old->values = (struct vector){.tag = old->values.tag};
  column->values =
      (struct vector){after.items.bits, after.items.tags, NULL, (uint8_t)bit_width(tags >> 1)};
  column->spare_rows = after.spare;
  return !loses_a_bound(&old->summary, &splice->dropped) || column_seal(control, column);
}

struct column *splice_apply(struct control *control, const struct splice *splice,
                            struct column *old, bool reuse) {
  struct column *column = malloc(sizeof *column);
  if (!column) {
    status_no_memory(&control->status);
    return NULL;
  }
  *column = (struct column){.references = 1, .count = splice->rows};
  if (splice_dictionary(control, splice, old, reuse, &column->dictionary) &&
      splice_values(control, splice, old, reuse, column))
    return column;
  column_release(column);
  return NULL;
}
