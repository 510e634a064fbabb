#include "ext/column/recode.h"

#include "ext/column/builder.h"
#include "ext/column/dictionary.h"
#include "kernels/common/memory.h"

enum { ROW_GRAIN = 1 << 16, SEARCH_GRAIN = 1 << 12 };

struct mapping {
  struct vector values;
  const uint32_t *codes;
  struct output out;
};

static void map_rows(void *context, size_t first, size_t end, int worker) {
  (void)worker;
  const struct mapping mapping = *(const struct mapping *)context;
  for (size_t row = first; row < end; row++) {
    struct value value = vector_at(&mapping.values, row);
    mapping.out.bits[row] = value.tag == TAG_CODE ? mapping.codes[value.bits] : value.bits;
    if (mapping.values.tags)
      mapping.out.tags[row] = value.tag;
  }
}

struct column *column_map_codes(struct control *control, const struct column *column,
                                const uint32_t *codes, struct dictionary *dictionary) {
  struct mapping mapping = {column->values, .codes = codes};
  struct column *mapped = column_create(control, column->count, dictionary, &mapping.out);
  if (!mapped)
    return NULL;
  if (!column->values.tags) {
    memory_release(mapping.out.tags);
    mapped->values = (struct vector){mapping.out.bits, .tag = column->values.tag};
  }
  const struct memory_block blocks[] = {
      {mapping.out.bits, column->count * sizeof *mapping.out.bits},
      {(void *)mapped->values.tags, column->count}};
  if (memory_touch(control, blocks, mapped->values.tags ? 2 : 1) &&
      control_ranges(control, column->count, ROW_GRAIN, map_rows, &mapping) &&
      column_seal(control, mapped))
    return mapped;
  column_release(mapped);
  return NULL;
}

struct translation {
  const struct dictionary *from, *to;
  uint32_t *codes;
};

static void translate(void *context, size_t first, size_t end, int worker) {
  (void)worker;
  const struct translation *translation = context;
  for (size_t code = first; code < end; code++) {
    bool found;
    uint32_t place =
        dictionary_search(translation->to, dictionary_at(translation->from, code), &found);
    translation->codes[code] = found ? place : translation->to->count;
  }
}

struct column *column_recode(struct control *control, const struct column *column,
                             struct dictionary *ranked) {
  if (!column->dictionary)
    return column_retain((struct column *)column);
  uint32_t count = column->dictionary->count;
  struct translation translation = {column->dictionary, ranked,
                                    memory_allocate(count * sizeof(uint32_t))};
  bool ok = (translation.codes || status_no_memory(&control->status)) &&
            control_ranges(control, count, SEARCH_GRAIN, translate, &translation);
  struct column *recoded = ok ? column_map_codes(control, column, translation.codes, ranked) : NULL;
  memory_release(translation.codes);
  return recoded;
}

static bool add_strings(struct control *control, struct builder *builder,
                        const struct dictionary *dictionary, uint64_t *rows) {
  if (!builder_extend(builder, *rows + dictionary->count))
    return false;
  for (uint32_t code = 0; code < dictionary->count; code++) {
    struct datum string = {value_make(TAG_CODE, 0), dictionary_at(dictionary, code)};
    if (!builder_set(builder, 0, (uint32_t)(*rows)++, &string) ||
        (code % ROW_GRAIN == ROW_GRAIN - 1 && !control_continue(control)))
      return false;
  }
  return true;
}

struct column *dictionaries_merge(struct control *control, struct dictionary *const *dictionaries,
                                  int count, enum collation collation) {
  struct builder *builder =
      builder_open(control, 1, 1, dictionaries[0]->count, dictionaries[0]->encoding);
  struct column *all = NULL;
  uint64_t rows = 0;
  bool ok = builder;
  for (int i = 0; ok && i < count; i++) {
    int first = 0;
    while (dictionaries[first] != dictionaries[i])
      first++;
    ok = first < i || add_strings(control, builder, dictionaries[i], &rows);
  }
  ok = ok && builder_finish(builder, rows, &all);
  builder_close(builder);
  struct column *ranked = ok ? column_rank(control, all, collation) : NULL;
  column_release(all);
  return ranked;
}
