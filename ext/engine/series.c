/* Series: where a slot's values are, and how values pass to the host and back. */
#include "ext/engine/fragment.h"

#include <stdio.h>
#include <stdlib.h>

enum {
  /* Up to this many rows of a larger table, an expression is not worth a whole column. */
  FEW_ROWS = 4096,
  SMALL_TABLE = 65536,
  /* Fewer values than this are read where they lie, without a gather. */
  GATHER_MIN_ROWS = 128,
  /* From this many, a column that is only shown is worth uploading, to gather it on the GPU. */
  UPLOAD_MIN_ROWS = 32768
};

struct series series_of_cached(struct cached *cached, const uint32_t *rows) {
  const struct column *column = cached->column;
  return (struct series){.cached = cached,
                         .vector = {.rows = rows},
                         .dictionary = column->dictionary,
                         .tags = column->summary.tags,
                         .summarized = true,
                         .summary = column->summary};
}

bool series_vector(struct run *run, const struct series *series, struct vector *vector) {
  const uint32_t *rows = series->vector.rows;
  *vector = series->vector;
  if (series->cached && !cached_vector(series->cached, &run->job, vector))
    return false;
  vector->rows = rows;
  return true;
}

bool series_select(struct run *run, struct series *series, const uint32_t *items, uint32_t count) {
  const uint32_t *rows = series->vector.rows;
  if (!rows || !items) {
    series->vector.rows = rows ? rows : items;
    return true;
  }
  uint32_t *both = run_allocate_rows(run, count);
  series->vector.rows = both;
  return both && run->kernels->compose(&run->job, rows, items, count, both);
}

static bool flatten(struct run *run, struct series *series, unsigned tags, uint32_t count) {
  struct vector vector;
  struct output out;
  struct dictionary *dictionary = series->dictionary;
  if (!series_vector(run, series, &vector) ||
      !run_allocate_series(run, count, tags, false, series, &out))
    return false;
  series->dictionary = dictionary;
  return run->kernels->gather(&run->job, &vector, count, out);
}

bool series_pick(struct run *run, struct series *series, const uint32_t *items, uint32_t count) {
  struct series before = *series;
  if (!series_select(run, series, items, count) ||
      !flatten(run, series, before.tags | HAS_NULL, count))
    return false;
  series->summarized = before.summarized;
  series->summary = before.summary;
  summary_add(&series->summary, value_null());
  return true;
}

bool series_of_slot(struct run *run, int slot, struct series *series) {
  const struct query *query = run->query;
  const uint32_t *rows;
  if (slot == query_position_slot(query->plan))
    return run_map(run, run->slots[slot].level, &rows) &&
           fragment_number_rows(run, rows, 1, series);
  if (!run->slots[slot].ready &&
      !(query->host->admit(query->context, slot) && run_load(run, &slot, 1)))
    return false;
  *series = run->slots[slot].series;
  return run_map(run, run->slots[slot].level, &rows) &&
         series_select(run, series, rows, run_count(run));
}

static bool tighten(struct run *run, struct series *series) {
  struct vector vector;
  if (!series_vector(run, series, &vector) ||
      !run->kernels->summarize(&run->job, &vector, run_count(run), &series->summary))
    return false;
  series->summarized = true;
  series->tags = series->summary.tags;
  if (!series->cached && !(series->tags & (series->tags - 1))) {
    series->vector.tags = NULL;
    series->vector.tag = (uint8_t)bit_width(series->tags >> 1);
  }
  return true;
}

bool series_summarize(struct run *run, struct series *series, unsigned suspect) {
  if (series->summarized && !(series->summary.tags & (suspect | HAS_ERROR)))
    return true;
  return tighten(run, series) &&
         (!(series->tags & HAS_ERROR) ||
          value_fail(value_make(TAG_ERROR, series->summary.low[TAG_ERROR]), run->status));
}

bool series_look_for_errors(struct run *run, struct series *series) {
  return !(series->tags & HAS_ERROR) || tighten(run, series);
}

static void *download(struct run *run, const void *memory, size_t bytes) {
  void *copy = job_allocate(&run->host_job, bytes, 1);
  return copy && run->kernels->download(&run->job, copy, memory, bytes) ? copy : NULL;
}

/* Only the list of rows leaves the GPU, and the columns of one batch share it. */
static bool read_host_column(struct run *run, const struct series *series, uint32_t count,
                             struct vector *host) {
  const uint32_t *rows = series->vector.rows;
  if (rows && !run->job.backend->on_host) {
    if (rows != run->copied_rows && !(run->host_rows = download(run, rows, count * sizeof *rows)))
      return false;
    run->copied_rows = rows;
    rows = run->host_rows;
  }
  struct vector scattered = *host = series->cached->column->values;
  host->rows = scattered.rows = rows;
  if (!rows || count < GATHER_MIN_ROWS || run->random_access)
    return true;

  struct output out = {job_allocate(&run->host_job, count, sizeof *out.bits), NULL};
  if (!out.bits || (host->tags && !(out.tags = job_allocate(&run->host_job, count, 1))))
    return false;
  *host = (struct vector){.bits = out.bits, .tags = out.tags, .tag = host->tag};
  return run->engine->cpu->kernels->gather(&run->host_job, &scattered, count, out);
}

bool series_to_host(struct run *run, const struct series *series, uint32_t count,
                    struct vector *host) {
  bool on_host = run->job.backend->on_host;
  if (series->cached && (on_host || run->random_access || !series->vector.rows ||
                         count < (series->cached->device_bytes ? FEW_ROWS : UPLOAD_MIN_ROWS)))
    return read_host_column(run, series, count, host);

  /* Values that start their block, with any tags just behind them, need no gather. */
  struct series flat = *series;
  size_t words = divide_up(count, 8) * 8;
  bool compact =
      !flat.vector.tags || flat.vector.tags == (const uint8_t *)(flat.vector.bits + words);
  if ((flat.cached || flat.vector.rows || !(compact || on_host)) &&
      !flatten(run, &flat, flat.tags, count))
    return false;
  *host = flat.vector;
  if (on_host)
    return true;
  size_t bytes = host->tags ? words * sizeof *host->bits + count : count * sizeof *host->bits;
  if (!(host->bits = download(run, host->bits, bytes)))
    return false;
  host->tags = host->tags ? (const uint8_t *)(host->bits + words) : NULL;
  return true;
}

/* A nameless column, which the run holds. */
static struct cached *host_to_column(struct run *run, const struct vector *host, uint32_t count,
                                     struct dictionary *dictionary) {
  struct output out;
  struct column *column;
  RUN_WITH_ROOM(run, column, column_create(run->control, count, dictionary, &out));
  if (column && !(run->engine->cpu->kernels->gather(&run->host_job, host, count, out) &&
                  column_seal(run->control, column))) {
    column_release(column);
    return NULL;
  }
  return run_adopt(run, column, NULL, true);
}

static struct cached *series_to_column(struct run *run, const struct series *series) {
  size_t mark = run->host_job.block_count;
  struct vector host;
  struct cached *cached = series_to_host(run, series, run_count(run), &host)
                              ? host_to_column(run, &host, run_count(run), series->dictionary)
                              : NULL;
  job_rewind(&run->host_job, mark);
  run->copied_rows = NULL;
  return cached;
}

/* For all of the source's rows with a name, and otherwise for the top level's. */
static struct cached *evaluate(struct run *run, struct arena *arena, const struct expr *expr,
                               const char *name) {
  const struct query *query = run->query;
  struct expr_sql sql;
  struct column **inputs;
  if (!expr_print_sql(arena, expr, &sql, run->status) ||
      !(inputs = arena_allocate(arena, (size_t)sql.slot_count, sizeof *inputs, run->status)))
    return NULL;
  for (int i = 0; i < sql.slot_count; i++) {
    struct series input;
    if (!series_of_slot(run, sql.slots[i], &input) ||
        (!name && !(input.cached = series_to_column(run, &input))))
      return NULL;
    inputs[i] = input.cached->column;
  }
  double start = engine_now_ms();
  struct column *column;
  RUN_WITH_ROOM(run, column,
                query->host->evaluate(query->context, &sql, inputs,
                                      name ? query->snapshot->rows : run_count(run)));
  run->load_ms += name ? engine_now_ms() - start : 0;
  job_note(&run->job, "host SQL");
  return run_adopt(run, column, name, true);
}

bool series_from_host(struct run *run, const struct expr *expr, struct series *series) {
  const struct query *query = run->query;
  struct arena arena = {0};
  const char *name =
      expr->level == 0 ? expr_describe(&arena, expr, query->plan->schema, run->status) : NULL;
  struct cached *cached = name ? cache_find(query->snapshot, name, true) : NULL;
  bool whole =
      cached || (name && (run_count(run) > FEW_ROWS || query->snapshot->rows <= SMALL_TABLE));
  if (!cached && (name || expr->level != 0))
    cached = evaluate(run, &arena, expr, whole ? name : NULL);
  arena_clear(&arena);

  const uint32_t *rows = NULL;
  if (!cached || !run_hold(run, cached) || (whole && !run_map(run, 0, &rows)))
    return false;
  *series = series_of_cached(cached, rows);
  return true;
}

bool transform_matters(enum transform transform, unsigned tags,
                       const struct dictionary *dictionary) {
  if (transform == TRANSFORM_TEXT_AFFINITY)
    return tags & HAS_NUMBER;
  if (transform == TRANSFORM_NONE || !(tags & HAS_CODE))
    return false;
  if (transform >= TRANSFORM_RANK)
    return !dictionary_is_ranked(dictionary, (enum collation)(transform - TRANSFORM_RANK));
  return transform != TRANSFORM_NUMERIC_AFFINITY ||
         dictionary_contents((struct dictionary *)dictionary) & STRINGS_MAY_BE_NUMBERS;
}

static struct column *transform_column(struct run *run, const struct column *column,
                                       enum transform transform) {
  const struct query *query = run->query;
  double start = engine_now_ms();
  struct column *result;
  RUN_WITH_ROOM(
      run, result,
      transform >= TRANSFORM_RANK
          ? column_rank(run->control, column, (enum collation)(transform - TRANSFORM_RANK))
          : query->host->convert(query->context, column, (enum conversion)transform));
  run->load_ms += engine_now_ms() - start;
  return result;
}

/* Ranking under BINARY changes no value, so the result takes the original's place. */
static struct cached *rank_in_place(struct run *run, struct cached *original) {
  struct cached *ranked = cache_find(run->query->snapshot, original->name, original->derived);
  if (!ranked || !dictionary_is_ranked(ranked->column->dictionary, COLLATION_BINARY))
    ranked = run_adopt(run, transform_column(run, original->column, TRANSFORM_RANK), original->name,
                       original->derived);
  if (!ranked || !run_hold(run, ranked))
    return NULL;
  for (int i = 0; i < run->query->plan->schema->column_count; i++)
    if (run->slots[i].series.cached == original)
      run->slots[i].series = series_of_cached(ranked, NULL);
  return ranked;
}

static struct cached *transform_cached(struct run *run, struct cached *original,
                                       enum transform transform) {
  static const char *const labels[] = {[TRANSFORM_NUMERIC_AFFINITY] = "with numeric affinity",
                                       [TRANSFORM_TEXT_AFFINITY] = "with text affinity",
                                       [TRANSFORM_OPERAND] = "as operands",
                                       [TRANSFORM_ADDEND] = "as addends",
                                       [TRANSFORM_RANK + COLLATION_NOCASE] = "ranked by NOCASE",
                                       [TRANSFORM_RANK + COLLATION_RTRIM] = "ranked by RTRIM"};
  transform = transform == TRANSFORM_TRUTH ? TRANSFORM_OPERAND : transform;
  if (original->derived && !original->name[0])
    return run_adopt(run, transform_column(run, original->column, transform), NULL, true);
  if (transform == transform_rank(COLLATION_BINARY))
    return rank_in_place(run, original);

  /* No expression is written with braces, and a column's name may be spelled like an expression. */
  char *name;
  if (asprintf(&name, original->derived ? "{%s} %s" : "{column %s} %s", original->name,
               labels[transform]) < 0) {
    status_no_memory(run->status);
    return NULL;
  }
  struct cached *cached = cache_find(run->query->snapshot, name, true);
  if (!cached)
    cached = run_adopt(run, transform_column(run, original->column, transform), name, true);
  free(name);
  return cached && run_hold(run, cached) ? cached : NULL;
}

bool series_transform(struct run *run, struct series *series, enum transform transform) {
  if (!transform_matters(transform, series->tags, series->dictionary))
    return true;
  const uint32_t *rows = series->cached ? series->vector.rows : NULL;
  struct cached *cached = series->cached ? series->cached : series_to_column(run, series);
  if (cached &&
      transform_matters(transform, cached->column->summary.tags, cached->column->dictionary))
    cached = transform_cached(run, cached, transform);
  if (!cached)
    return false;
  *series = series_of_cached(cached, rows);
  return true;
}

struct cached *series_transform_value(struct run *run, struct value value,
                                      struct dictionary *dictionary, enum transform transform) {
  struct vector one = {.bits = &value.bits, .tag = value.tag};
  struct cached *cached = host_to_column(run, &one, 1, value.tag == TAG_CODE ? dictionary : NULL);
  return cached ? transform_cached(run, cached, transform) : NULL;
}
