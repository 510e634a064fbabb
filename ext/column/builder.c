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

/* Only worker 0 need make the whole trial. Until it finds that repeats are common, the others give
 * up this early. */
enum { SHORT_TRIAL_STRINGS = 1 << 13 };

enum { CACHED_STRINGS = 2048 }; /* a table with fewer stays in the cache */

enum { GRAIN = 1 << 18 }; /* rows: one huge page of bits */

/* With this many rows for each string, ranking costs less than a second pass over the rows would.
 */
enum { ROWS_TO_RANK = 256 };

/* Rows with one tag. It is written only if the column turns out to have others, so a column of one
 * type never touches the memory for its tags. */
struct tag_run {
  uint32_t first_row, count;
  uint8_t tag;
};

/* One worker's share of one column. Until the end, a code is the worker above its own number. */
struct lane {
  _Alignas(64) struct pool pool;
  struct hash_table seen;
  size_t repeats, rare_repeats, unhashed; /* the first two since the table last grew */
  bool gave_up_early;
  struct summary summary;
  struct tag_run *runs;
  size_t run_count, run_capacity;
  size_t unadmitted_rows;
};

struct builder {
  struct control *control;
  enum encoding encoding;
  int columns, workers;
  bool distinct;
  size_t capacity;
  atomic_size_t rows, string_bytes; /* so far */
  atomic_size_t room;               /* the control's, which only its own thread may read */
  pthread_t thread;
  atomic_bool out_of_memory;
  struct lane *lanes;
  atomic_bool *repeats_are_common; /* by column */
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
  return builder->rows <= COLUMN_ROW_LIMIT && bytes_needed(builder) <= builder->room &&
         !builder->out_of_memory;
}

/* The room must not grow, since it keeps the rows within the capacity. */
static void expect_strings(struct builder *builder) {
  if (!pthread_equal(pthread_self(), builder->thread))
    return;
  control_expect_memory(builder->control, builder->string_bytes);
  builder->room = MINIMUM(builder->room, builder->control->room);
}

static bool lack_memory(struct builder *builder) {
  builder->out_of_memory = true;
  return false;
}

/* The capacity may be far more than the rows, so their memory is admitted as they come. A refusal
 * is noticed with the next rows or at the finish. */
static void admit_rows(struct builder *builder, struct lane *lane, size_t count) {
  size_t bytes = (lane->unadmitted_rows += count) * sizeof(uint64_t);
  if (bytes < MEMORY_LEAST_ADMITTED)
    return;
  lane->unadmitted_rows = 0;
  if (!memory_admit(bytes))
    lack_memory(builder);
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
  control_expect_memory(control, MINIMUM(rows, COLUMN_ROW_LIMIT) * row_bytes(builder));
  builder->room = control->room;
  size_t affordable = control->room / MAXIMUM(row_bytes(builder), 1);
  size_t capacity = MINIMUM(MINIMUM(rows, COLUMN_ROW_LIMIT), affordable);
  if (!within_limits(builder))
    return builder_explain(builder);
  for (int i = 0; i < builder->columns; i++) {
    struct move move = {{memory_reserve(capacity * sizeof(uint64_t)), memory_reserve(capacity)},
                        builder->outputs[i]};
    bool ok = ((move.to.bits && move.to.tags) || status_no_memory(&control->status)) &&
              memory_secure(control, move.to.bits, builder->capacity * sizeof(uint64_t)) &&
              control_ranges(control, builder->capacity, GRAIN, move_rows, &move);
    memory_release(move.from.bits);
    memory_release(move.from.tags);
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
  atomic_bool *common = calloc((size_t)columns + 1, sizeof *common);
  if (!builder || !lanes || !common) {
    free(common);
    free(builder);
    free(lanes);
    status_no_memory(&control->status);
    return NULL;
  }
  *builder = (struct builder){control,
                              encoding,
                              columns,
                              workers,
                              .thread = pthread_self(),
                              .lanes = lanes,
                              .repeats_are_common = common};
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
      free(lane_of(builder, worker, column)->runs);
    }
    memory_release(builder->outputs[column].bits);
    memory_release(builder->outputs[column].tags);
  }
  free(builder->repeats_are_common);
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
  expect_strings(builder);
  return within_limits(builder) ? entry : NULL;
}

/* While a table doubles to n of d equally likely strings, about 3n^2 / 8d repeat. It pays if each
 * comes twice in the worker's share, and there are under a million of them. */
static bool remembering_pays(const struct builder *builder, const struct lane *lane) {
  size_t count = lane->seen.count, distinct = 3 * count * count / (8 * lane->rare_repeats + 1);
  return lane->repeats > count ||
         distinct < MINIMUM(builder->capacity / (size_t)builder->workers / 2, HASH_LIMIT);
}

static void note_common_repeats(struct builder *builder, int column) {
  if (!builder->repeats_are_common[column])
    builder->repeats_are_common[column] = true;
}

static bool make_room_to_remember(struct builder *builder, int worker, int column) {
  struct lane *lane = lane_of(builder, worker, column);
  size_t count = lane->seen.count;
  bool short_trial = worker > 0 && !builder->repeats_are_common[column];
  bool tried = !builder->distinct && count >= (short_trial ? SHORT_TRIAL_STRINGS : TRIAL_STRINGS);
  if (tried && !remembering_pays(builder, lane)) {
    hash_clear(&lane->seen);
    lane->unhashed = UNHASHED_STRINGS;
    lane->gave_up_early = short_trial;
  } else if (count >= HASH_LIMIT) {
    hash_clear(&lane->seen);
  } else if (tried && !short_trial) {
    note_common_repeats(builder, column);
  }
  lane->repeats = lane->rare_repeats = 0;
  return hash_grow(&lane->seen) || lack_memory(builder);
}

static inline bool words_differ(const uint8_t *a, const uint8_t *b, size_t bytes) {
  return memcmp(a, b, bytes) != 0;
}

/* Most strings that repeat are short, and a call of memcmp takes longer than comparing them. */
static inline bool entry_holds(const struct entry *entry, struct string string) {
  const uint8_t *a = entry->bytes, *b = string.bytes;
  size_t length = string.length;
  if (entry->header != entry_header(string))
    return false;
  if (length < 4)
    return length == 0 ||
           (a[0] == b[0] && a[length / 2] == b[length / 2] && a[length - 1] == b[length - 1]);
  if (length < 8)
    return !words_differ(a, b, 4) && !words_differ(a + length - 4, b + length - 4, 4);
  for (size_t at = 0; at + 8 < length; at += 8)
    if (words_differ(a + at, b + at, 8))
      return false;
  return !words_differ(a + length - 8, b + length - 8, 8);
}

/* The string's slot, or the empty one where it belongs. */
static inline struct hash_slot *find_slot(const struct hash_table *seen, struct string string,
                                          uint32_t hash) {
  struct hash_slot *slot = hash_first(seen, hash);
  while (slot->hash && !(slot->hash == hash && entry_holds(slot->pointer, string)))
    slot = hash_next(seen, slot);
  return slot;
}

static uint64_t lane_code(int worker, uint32_t number) {
  return (uint64_t)worker << 32 | number;
}

/* Replaces each string's hash by its code. */
static bool look_up_strings(struct builder *builder, int worker, int column,
                            const struct string *strings, struct output values, size_t count) {
  struct lane *lane = lane_of(builder, worker, column);
  if (!lane->seen.slots && !hash_grow(&lane->seen))
    return lack_memory(builder);
  for (size_t i = 0; i < count; i++) {
    if (values.tags[i] != TAG_CODE)
      continue;
    uint32_t hash = (uint32_t)values.bits[i];
    struct hash_slot *slot = find_slot(&lane->seen, strings[i], hash);
    if (slot->hash) {
      lane->repeats++;
      lane->rare_repeats += slot->index >= COMMON_STRINGS;
      values.bits[i] = lane_code(worker, slot->index);
      continue;
    }
    values.bits[i] = lane_code(worker, lane->pool.count);
    const struct entry *entry = append(builder, &lane->pool, strings[i]);
    if (!entry)
      return false;
    *slot = (struct hash_slot){.pointer = entry, .hash = hash, .index = lane->pool.count - 1};
    lane->seen.count++;
    if (hash_is_full(&lane->seen) && !make_room_to_remember(builder, worker, column))
      return false;
  }
  if (lane->seen.count >= SHORT_TRIAL_STRINGS && lane->repeats > lane->seen.count)
    note_common_repeats(builder, column);
  return true;
}

/* Gives each string a new code, with no look for repeats. */
static bool append_strings(struct builder *builder, int worker, struct pool *pool,
                           const struct string *strings, struct output values, size_t count) {
  for (size_t i = 0; i < count; i++) {
    if (values.tags[i] != TAG_CODE)
      continue;
    values.bits[i] = lane_code(worker, pool->count);
    if (!append(builder, pool, strings[i]))
      return false;
  }
  return true;
}

/* Leaves each string's hash in its bits, and starts to fetch what find_slot will read. */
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
  if (lane->unhashed >= count && !(lane->gave_up_early && builder->repeats_are_common[column])) {
    lane->unhashed -= count;
    return append_strings(builder, worker, &lane->pool, strings, values, count);
  }
  lane->unhashed = 0;
  hash_strings(&lane->seen, strings, values, count);
  return look_up_strings(builder, worker, column, strings, values, count);
}

/* False if out of memory. */
static bool put_off_tags(struct lane *lane, struct tag_run run) {
  if (lane->run_count == lane->run_capacity) {
    struct tag_run *larger = realloc(lane->runs, (2 * lane->run_capacity + 16) * sizeof *larger);
    if (!larger)
      return false;
    lane->runs = larger;
    lane->run_capacity = 2 * lane->run_capacity + 16;
  }
  lane->runs[lane->run_count++] = run;
  return true;
}

void builder_store(struct builder *builder, int worker, int column, size_t first_row,
                   struct output values, size_t count) {
  struct control alone = {.threads = 1}; /* with no interrupt to notice, nothing can fail */
  struct vector vector = {.bits = values.bits, .tags = values.tags};
  struct lane *lane = lane_of(builder, worker, column);
  struct summary summary;
  column_summarize(&alone, vector, (uint32_t)count, &summary);
  summary_merge(&lane->summary, &summary);
  admit_rows(builder, lane, count);
  memcpy(builder->outputs[column].bits + first_row, values.bits, count * sizeof *values.bits);
  if (count == 0 || tags_are_mixed(lane->summary.tags) ||
      !put_off_tags(lane, (struct tag_run){(uint32_t)first_row, (uint32_t)count, values.tags[0]}))
    memcpy(builder->outputs[column].tags + first_row, values.tags, count);
}

void builder_announce(struct builder *builder, size_t rows) {
  struct control *control = builder->control;
  control->rows_ready(control->listener, builder->outputs, rows, builder->capacity);
}

bool builder_touch(struct builder *builder, uint64_t rows, const bool *mixed) {
  struct memory_block *blocks = malloc((2 * (size_t)builder->columns + 1) * sizeof *blocks);
  if (!blocks)
    return status_no_memory(&builder->control->status);
  size_t count = 0;
  rows = MINIMUM(rows, builder->capacity);
  for (int i = 0; i < builder->columns; i++) {
    blocks[count++] = (struct memory_block){builder->outputs[i].bits, rows * sizeof(uint64_t)};
    if (mixed[i])
      blocks[count++] = (struct memory_block){builder->outputs[i].tags, rows};
  }
  bool ok = memory_touch(builder->control, blocks, count);
  free(blocks);
  return ok;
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
  struct lane *lane = lane_of(builder, worker, column);
  summary_add(&lane->summary, value);
  admit_rows(builder, lane, 1);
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

struct tag_writing {
  const struct builder *builder;
  int column;
};

static void write_tags(void *context, size_t task, int worker) {
  (void)worker;
  const struct tag_writing *writing = context;
  const struct lane *lane = lane_of(writing->builder, (int)task, writing->column);
  uint8_t *tags = writing->builder->outputs[writing->column].tags;
  for (size_t i = 0; i < lane->run_count; i++)
    memset(tags + lane->runs[i].first_row, lane->runs[i].tag, lane->runs[i].count);
}

static bool finish_tags(struct builder *builder, int index, uint32_t rows) {
  struct control alone = {.threads = 1};
  return control_each(rows < GRAIN ? &alone : builder->control, (size_t)builder->workers,
                      write_tags, &(struct tag_writing){builder, index});
}

struct renumbering {
  uint64_t *bits;
  const uint8_t *tags;   /* NULL if all are codes */
  const uint32_t *ranks; /* by code, or NULL */
  uint32_t first_codes[CONTROL_MAX_THREADS];
};

static void renumber(void *context, size_t first, size_t end, int worker) {
  (void)worker;
  const struct renumbering *renumbering = context;
  uint64_t *bits = renumbering->bits;
  const uint8_t *tags = renumbering->tags;
  const uint32_t *ranks = renumbering->ranks;
  for (size_t i = first; i < end; i++)
    if (!tags || tags[i] == TAG_CODE) {
      uint32_t code = renumbering->first_codes[bits[i] >> 32] + (uint32_t)bits[i];
      bits[i] = ranks ? ranks[code] : code;
    }
}

/* Joins the workers' strings into one dictionary. If they are few, it is ranked while the codes
 * have to be rewritten anyway, which saves a copy of the column when it is first used as a key. */
static bool finish_strings(struct builder *builder, int index, struct column *column) {
  struct control *control = builder->control;
  struct renumbering renumbering = {(uint64_t *)column->values.bits, .tags = column->values.tags};
  struct pool *pool = &lane_of(builder, 0, index)->pool;
  uint32_t first_workers_count = pool->count, *ranks = NULL;
  for (int worker = 1; worker < builder->workers; worker++) {
    renumbering.first_codes[worker] = pool->count;
    pool_merge(pool, &lane_of(builder, worker, index)->pool);
  }
  bool codes_change = pool->count > first_workers_count;
  struct dictionary *joined = dictionary_from_pool(control, pool, builder->encoding);
  column->dictionary = joined;
  if (joined && joined->count <= column->count / ROWS_TO_RANK) {
    column->dictionary = dictionary_rank(control, joined, COLLATION_BINARY, &ranks);
    dictionary_release(joined);
    renumbering.ranks = ranks;
    codes_change = true;
  }
  if (!column->dictionary)
    return false;
  column->summary.low[TAG_CODE] = 0;
  column->summary.high[TAG_CODE] = column->dictionary->count - 1;
  bool ok = !codes_change || control_ranges(control, column->count, GRAIN, renumber, &renumbering);
  memory_release(ranks);
  return ok;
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
  bool ok = !tags_are_mixed(column->summary.tags) || finish_tags(builder, index, rows);
  struct output *output = &builder->outputs[index];
  bool spare = rows < builder->capacity;
  column->values.bits = spare ? shrink(output->bits, rows * sizeof *output->bits) : output->bits;
  column->values.tags = spare ? shrink(output->tags, rows) : output->tags;
  *output = (struct output){0};
  column_drop_tags(column);
  if (ok && (!(column->summary.tags & HAS_CODE) || finish_strings(builder, index, column)))
    return column;
  column_release(column);
  return NULL;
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
