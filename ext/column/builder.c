#include "ext/column/builder.h"

#include "ext/column/dictionary.h"
#include "ext/column/hash.h"
#include "kernels/common/memory.h"

#include <stdatomic.h>
#include <stdlib.h>

/* Looking a string up costs a cache miss once the table is large. So one of TRIAL_STRINGS or more
 * is dropped if it has found few repeats, and the next UNHASHED_STRINGS are stored unseen. The
 * first COMMON_STRINGS, among which are such as '', say nothing of how many others there are. */
enum { TRIAL_STRINGS = 1 << 16, COMMON_STRINGS = 1 << 10, UNHASHED_STRINGS = 1 << 20 };

enum { CACHED_STRINGS = 2048 }; /* a table with fewer stays in the cache */

enum { GRAIN = 1 << 18 /* rows: one huge page of bits */, SMALL_PAGE = 4096 };

/* One worker's share of one column. Until the end, a code is the worker above its own number. */
struct lane {
  _Alignas(64) struct pool pool;
  struct hash_table seen;
  size_t repeats, rare_repeats, unhashed; /* the first two since the table last grew */
  struct summary summary;
};

struct builder {
  struct control *control;
  enum encoding encoding;
  int columns, workers;
  bool distinct;
  size_t capacity;
  atomic_size_t rows, string_bytes; /* so far */
  atomic_bool out_of_memory;
  struct lane *lanes;
  struct output outputs[];
};

static struct lane *lane_of(const struct builder *builder, int worker, int column) {
  return &builder->lanes[(size_t)worker * (size_t)builder->columns + (size_t)column];
}

static size_t row_bytes(const struct builder *builder) {
  return (size_t)builder->columns * sizeof(uint64_t);
}

static size_t bytes_needed(const struct builder *builder) {
  return builder->rows * row_bytes(builder) + builder->string_bytes;
}

static bool within_limits(const struct builder *builder) {
  return builder->rows <= COLUMN_ROW_LIMIT && bytes_needed(builder) <= builder->control->room;
}

static bool lack_memory(struct builder *builder) {
  builder->out_of_memory = true;
  return false;
}

bool builder_explain(struct builder *builder) {
  struct status *status = &builder->control->status;
  if (builder->out_of_memory)
    return status_no_memory(status);
  if (column_rows_can_be_numbered(status, builder->rows))
    column_fits(builder->control, bytes_needed(builder));
  return false;
}

struct move {
  struct output to, from;
};

static void move_rows(void *context, size_t first, size_t end, int worker) {
  (void)worker;
  const struct move *move = context;
  memcpy(move->to.bits + first, move->from.bits + first, (end - first) * sizeof *move->to.bits);
  memcpy(move->to.tags + first, move->from.tags + first, end - first);
}

static bool reserve(struct builder *builder, uint64_t rows) {
  struct control *control = builder->control;
  size_t affordable = control->room / MAXIMUM(row_bytes(builder), 1);
  size_t capacity = MINIMUM(MINIMUM(rows, COLUMN_ROW_LIMIT), affordable);
  for (int i = 0; i < builder->columns; i++) {
    struct move move = {{memory_allocate(capacity * sizeof(uint64_t)), memory_allocate(capacity)},
                        builder->outputs[i]};
    bool ok = ((move.to.bits && move.to.tags) || status_no_memory(&control->status)) &&
              control_ranges(control, builder->capacity, GRAIN, move_rows, &move);
    free(move.from.bits);
    free(move.from.tags);
    builder->outputs[i] = move.to;
    if (!ok)
      return false;
  }
  builder->capacity = capacity;
  return true;
}

struct builder *builder_open(struct control *control, int columns, int workers, uint64_t rows,
                             enum encoding encoding) {
  size_t lane_count = (size_t)columns * (size_t)workers;
  struct builder *builder = calloc(1, sizeof *builder + (size_t)columns * sizeof(struct output));
  struct lane *lanes = memory_allocate(lane_count * sizeof *lanes);
  if (!builder || !lanes) {
    free(builder);
    free(lanes);
    status_no_memory(&control->status);
    return NULL;
  }
  *builder = (struct builder){control, encoding, columns, workers, .lanes = lanes};
  for (size_t i = 0; i < lane_count; i++)
    lanes[i] = (struct lane){.summary = summary_empty()};
  if (reserve(builder, rows))
    return builder;
  builder_close(builder);
  return NULL;
}

void builder_close(struct builder *builder) {
  if (!builder)
    return;
  for (int column = 0; column < builder->columns; column++) {
    for (int worker = 0; worker < builder->workers; worker++) {
      pool_clear(&lane_of(builder, worker, column)->pool);
      hash_clear(&lane_of(builder, worker, column)->seen);
    }
    free(builder->outputs[column].bits);
    free(builder->outputs[column].tags);
  }
  free(builder->lanes);
  free(builder);
}

void builder_keep_distinct(struct builder *builder) {
  builder->distinct = true;
}

bool builder_claim(struct builder *builder, size_t rows) {
  builder->rows += rows;
  return within_limits(builder);
}

static inline const struct entry *append(struct builder *builder, struct pool *pool,
                                         struct string string) {
  size_t before = pool->bytes;
  const struct entry *entry = pool_add(pool, string);
  if (!entry) {
    lack_memory(builder);
    return NULL;
  }
  if (pool->bytes == before)
    return entry;
  builder->string_bytes += pool->bytes - before;
  return within_limits(builder) ? entry : NULL;
}

/* While a table doubles to n of d equally likely strings, about 3n^2 / 8d repeat. It pays if each
 * comes twice in the worker's share, and there are under a million of them. */
static bool remembering_pays(const struct builder *builder, const struct lane *lane) {
  size_t count = lane->seen.count, distinct = 3 * count * count / (8 * lane->rare_repeats + 1);
  return lane->repeats > count ||
         distinct < MINIMUM(builder->capacity / (size_t)builder->workers / 2, HASH_LIMIT);
}

static bool make_room_to_remember(struct builder *builder, struct lane *lane) {
  size_t count = lane->seen.count;
  if (!builder->distinct && count >= TRIAL_STRINGS && !remembering_pays(builder, lane)) {
    hash_clear(&lane->seen);
    lane->unhashed = UNHASHED_STRINGS;
  } else if (count >= HASH_LIMIT) {
    hash_clear(&lane->seen);
  }
  lane->repeats = lane->rare_repeats = 0;
  return hash_grow(&lane->seen) || lack_memory(builder);
}

/* The string's number in its lane. ROW_NONE on failure. */
static uint32_t look_up(struct builder *builder, struct lane *lane, struct string string,
                        uint32_t hash) {
  if (hash_is_full(&lane->seen) && !make_room_to_remember(builder, lane))
    return ROW_NONE;
  struct hash_slot *slot = hash_first(&lane->seen, hash);
  for (; slot->hash; slot = hash_next(&lane->seen, slot)) {
    const struct entry *entry = slot->pointer;
    if (slot->hash == hash && entry->header == entry_header(string) &&
        memcmp(entry->bytes, string.bytes, string.length) == 0) {
      lane->repeats++;
      lane->rare_repeats += slot->index >= COMMON_STRINGS;
      return slot->index;
    }
  }
  const struct entry *entry = append(builder, &lane->pool, string);
  if (!entry)
    return ROW_NONE;
  *slot = (struct hash_slot){.pointer = entry, .hash = hash, .index = lane->pool.count - 1};
  lane->seen.count++;
  return slot->index;
}

/* Leaves each string's hash in its bits, and starts to fetch what look_up will read. */
static void hash_strings(const struct hash_table *seen, const struct string *strings,
                         struct output values, size_t count) {
  for (size_t i = 0; i < count; i++)
    if (values.tags[i] == TAG_CODE)
      values.bits[i] = hash_string(strings[i]);
  if (seen->count < CACHED_STRINGS)
    return;
  for (size_t i = 0; i < count; i++)
    __builtin_prefetch(hash_first(seen, (uint32_t)values.bits[i]));
  for (size_t i = 0; i < count; i++)
    __builtin_prefetch(hash_first(seen, (uint32_t)values.bits[i])->pointer);
}

bool builder_intern(struct builder *builder, int worker, int column, const struct string *strings,
                    struct output values, size_t count) {
  struct lane *lane = lane_of(builder, worker, column);
  bool hashed = lane->unhashed < count;
  lane->unhashed = hashed ? 0 : lane->unhashed - count;
  if (hashed)
    hash_strings(&lane->seen, strings, values, count);
  for (size_t i = 0; i < count; i++) {
    if (values.tags[i] != TAG_CODE)
      continue;
    uint32_t number = lane->pool.count;
    if (hashed ? (number = look_up(builder, lane, strings[i], (uint32_t)values.bits[i])) == ROW_NONE
               : !append(builder, &lane->pool, strings[i]))
      return false;
    values.bits[i] = (uint64_t)worker << 32 | number;
  }
  return true;
}

void builder_store(struct builder *builder, int worker, int column, size_t first_row,
                   struct output values, size_t count) {
  struct control alone = {.threads = 1}; /* with no interrupt to notice, nothing can fail */
  struct vector vector = {.bits = values.bits, .tags = values.tags};
  struct summary summary;
  column_summarize(&alone, vector, (uint32_t)count, &summary);
  summary_merge(&lane_of(builder, worker, column)->summary, &summary);
  memcpy(builder->outputs[column].bits + first_row, values.bits, count * sizeof *values.bits);
  memcpy(builder->outputs[column].tags + first_row, values.tags, count);
}

void builder_announce(struct builder *builder, size_t rows) {
  struct control *control = builder->control;
  control->rows_ready(control->listener, builder->outputs, rows, builder->capacity);
}

struct touching {
  const struct builder *builder;
  size_t rows, ranges;
};

static void touch(void *context, size_t task, int worker) {
  (void)worker;
  const struct touching *touching = context;
  struct output output = touching->builder->outputs[task / touching->ranges];
  size_t first = task % touching->ranges * GRAIN;
  size_t end = MINIMUM(first + GRAIN, touching->rows);
  for (size_t row = first; row < end; row += SMALL_PAGE / sizeof *output.bits)
    output_set(output, row, value_null());
}

bool builder_touch(struct builder *builder, uint64_t rows) {
  rows = MINIMUM(rows, builder->capacity);
  struct touching touching = {builder, rows, divide_up(rows, GRAIN)};
  return rows < GRAIN || control_each(builder->control, touching.ranges * (size_t)builder->columns,
                                      touch, &touching);
}

bool builder_extend(struct builder *builder, uint64_t rows) {
  atomic_store_explicit(&builder->rows, rows, memory_order_relaxed);
  if (!within_limits(builder))
    return builder_explain(builder);
  return rows <= builder->capacity || reserve(builder, MAXIMUM(rows, builder->capacity * 4));
}

bool builder_put(struct builder *builder, int worker, int column, uint32_t row,
                 const struct datum *datum) {
  struct value value = datum->value;
  if (value.tag == TAG_CODE && !builder_intern(builder, worker, column, &datum->string,
                                               (struct output){&value.bits, &value.tag}, 1))
    return false;
  output_set(builder->outputs[column], row, value);
  summary_add(&lane_of(builder, worker, column)->summary, value);
  return true;
}

bool builder_set(struct builder *builder, int column, uint32_t row, const struct datum *datum) {
  return builder_put(builder, 0, column, row, datum) || builder_explain(builder);
}

void builder_repeat(struct builder *builder, int column, uint32_t row, uint32_t earlier_row) {
  struct output output = builder->outputs[column];
  output.bits[row] = output.bits[earlier_row];
  output.tags[row] = output.tags[earlier_row];
}

struct renumbering {
  struct output values;
  uint32_t first_codes[CONTROL_MAX_THREADS];
};

static void renumber(void *context, size_t first, size_t end, int worker) {
  (void)worker;
  const struct renumbering *renumbering = context;
  struct output values = renumbering->values;
  for (size_t i = first; i < end; i++)
    if (values.tags[i] == TAG_CODE)
      values.bits[i] = renumbering->first_codes[values.bits[i] >> 32] + (uint32_t)values.bits[i];
}

/* Joins the workers' strings into one dictionary. */
static bool finish_strings(struct builder *builder, int index, struct column *column) {
  struct renumbering renumbering = {builder->outputs[index], {0}};
  struct pool *pool = &lane_of(builder, 0, index)->pool;
  uint32_t first_workers_count = pool->count;
  for (int worker = 1; worker < builder->workers; worker++) {
    renumbering.first_codes[worker] = pool->count;
    pool_merge(pool, &lane_of(builder, worker, index)->pool);
  }
  column->summary.low[TAG_CODE] = 0;
  column->summary.high[TAG_CODE] = pool->count - 1;
  if (pool->count > first_workers_count &&
      !control_ranges(builder->control, column->count, GRAIN, renumber, &renumbering))
    return false;
  column->dictionary = dictionary_from_pool(builder->control, pool, builder->encoding);
  return column->dictionary;
}

/* A block that cannot shrink is still good. */
static void *shrink(void *block, size_t bytes) {
  void *smaller = realloc(block, MAXIMUM(bytes, 1));
  return smaller ? smaller : block;
}

static struct column *finish_column(struct builder *builder, int index, uint32_t rows) {
  struct column *column = malloc(sizeof *column);
  if (!column) {
    status_no_memory(&builder->control->status);
    return NULL;
  }
  *column = (struct column){.references = 1, .count = rows, .summary = summary_empty()};
  for (int worker = 0; worker < builder->workers; worker++)
    summary_merge(&column->summary, &lane_of(builder, worker, index)->summary);
  if (column->summary.tags & HAS_CODE && !finish_strings(builder, index, column)) {
    column_release(column);
    return NULL;
  }
  struct output *output = &builder->outputs[index];
  bool spare = rows < builder->capacity;
  column->values.bits = spare ? shrink(output->bits, rows * sizeof *output->bits) : output->bits;
  column->values.tags = spare ? shrink(output->tags, rows) : output->tags;
  *output = (struct output){0};
  column_drop_tags(column);
  return column;
}

bool builder_finish(struct builder *builder, uint64_t rows, struct column **out) {
  if (!builder_extend(builder, rows))
    return false;
  size_t bytes = 0;
  int done = 0;
  while (done < builder->columns && (out[done] = finish_column(builder, done, (uint32_t)rows)))
    bytes += column_bytes(out[done++]);
  if (done == builder->columns && column_fits(builder->control, bytes))
    return true;
  while (done-- > 0) {
    column_release(out[done]);
    out[done] = NULL;
  }
  return false;
}
