/* Workers take the leaves in batches.
 *
 * Where a batch's rows go depends on the cell counts of all earlier batches, and reading the file
 * twice to learn them would cost as much as decoding it. So a worker posts its count as soon as it
 * has read its pages, and decodes them into a buffer that stays in its cache. Batches are handed
 * out in order, so the earlier ones have nearly always posted by then, and the rows are stored at
 * once.
 *
 * If not, the worker does not wait. It holds the rows while it reads its next batch's pages. Should
 * a count still be missing, it reads those pages' headers and posts the count itself. */
#include "ext/source/btree.h"

#include "ext/source/digest.h"
#include "ext/source/interior.h"
#include "kernels/common/memory.h"

#include <pthread.h>
#include <stdlib.h>

enum { READS_PER_BATCH = 2, LEAST_ROWS_TO_TOUCH = 1 << 18 };

struct batch {
  bool posted;
  atomic_bool stored;
  size_t rows, first_row;
  int64_t first_rowid, last_rowid;
  struct overflow_list overflows;
};

struct worker {
  struct leaf_reader reader;
  struct batch *held; /* decoded into the reader, and not yet stored; or NULL */
};

struct load {
  struct leaf_scan scan;
  const struct btree *tree;
  struct buffer page;   /* the calling thread's */
  struct page_map *map; /* of the leaves to read */
  bool mapping;         /* it is new, so their cells and digests are still to be filled in */
  uint64_t row_limit;   /* an undamaged table has no more */
  bool dense;           /* and this one seems to have just that many */
  size_t announced;     /* the leading batches that worker 0 has seen stored */
  uint64_t likely_rows;
  size_t batch_pages, batch_count;
  size_t early_batches; /* decoded before the workers started */
  int worker_count;
  struct worker *workers;
  struct batch *batches;

  pthread_mutex_t mutex; /* for posting and for failing; never held over a read */
  atomic_size_t placed;  /* the leading batches that have all posted, and so have a first row */
  size_t rows;           /* in those */
  const struct leaf_reader *failed;
};

/* The leaves of a map that lie in the gaps. NULL if out of memory. */
static struct page_map *leaves_in_gaps(const struct page_map *whole, const struct spans *spans) {
  size_t most = MINIMUM(whole->leaf_count, spans_gap_rows(spans)) + 1;
  struct page_map *map = calloc(1, sizeof *map);
  if (!map || !(map->leaves = malloc(most * sizeof *map->leaves)) ||
      (whole->separators && !(map->separators = malloc(most * sizeof *map->separators)))) {
    page_map_free(map);
    return NULL;
  }
  const struct span *span = spans->items, *end = span + spans->count;
  for (size_t leaf = 0, row = 0; leaf < whole->leaf_count;
       row += page_map_leaf_rows(whole, leaf++)) {
    span += span < end && row >= (size_t)span->first + span->count;
    if (span < end && row >= span->first)
      continue;
    if (whole->separators)
      map->separators[map->leaf_count] = whole->separators[leaf];
    map->leaves[map->leaf_count++] = whole->leaves[leaf];
    map->rows += page_map_leaf_rows(whole, leaf);
  }
  return map;
}

static bool choose_leaves(struct load *load) {
  const struct btree_request *request = load->scan.request;
  load->mapping = !*request->map;
  if (load->mapping)
    return (load->map = interior_find_leaves(load->scan.control, load->tree, NULL, NULL));
  load->map = request->spans ? leaves_in_gaps(*request->map, request->spans) : *request->map;
  return load->map || status_no_memory(&load->scan.control->status);
}

static bool sample_leaf(struct load *load, size_t index, uint32_t *cells) {
  if (!leaves_read(load->tree, &load->map->leaves[index], 1, &load->page,
                   &load->scan.control->status))
    return false;
  *cells = page_cell_count(load->page.bytes);
  return true;
}

/* The span of rowids bounds the rows, and for most tables is their number. */
static bool size_table(struct load *load) {
  size_t leaves = load->map->leaf_count;
  uint32_t page_size = load->tree->file.page_size, first_cells, middle_cells, last_cells;
  load->dense = !load->mapping && !load->scan.request->spans;
  load->row_limit =
      load->mapping ? (uint64_t)leaves * (page_cell_limit(page_size) + 1) : load->map->rows;
  load->likely_rows = load->map->rows;
  if (!load->mapping || load->batch_count == 1)
    return true;
  if (!sample_leaf(load, 0, &first_cells))
    return false;
  uint64_t first = (uint64_t)leaf_rowid(load->page.bytes, page_size, 0);
  if (!sample_leaf(load, leaves / 2, &middle_cells) || !sample_leaf(load, leaves - 1, &last_cells))
    return false;
  uint64_t last = (uint64_t)leaf_rowid(load->page.bytes, page_size, MAXIMUM(last_cells, 1) - 1);
  if (!load->tree->without_rowid && last - first < load->row_limit)
    load->row_limit = last - first + 1;
  load->likely_rows = (uint64_t)leaves * MINIMUM(first_cells, middle_cells);
  load->dense = load->row_limit <= load->likely_rows + load->likely_rows / 4;
  return true;
}

static size_t first_leaf(const struct load *load, size_t batch) {
  return MINIMUM(batch * load->batch_pages, load->map->leaf_count);
}

static bool fail_batch(const struct load *load, struct status *status, size_t batch,
                       const char *fault) {
  return page_is_damaged(status, load->map->leaves[first_leaf(load, batch)].page, fault);
}

/* Reads a batch's pages, and counts their rows. */
static bool read_batch(const struct load *load, struct leaf_reader *reader, size_t batch,
                       size_t *rows) {
  size_t first = first_leaf(load, batch), count = first_leaf(load, batch + 1) - first;
  struct mapped_leaf *leaves = load->map->leaves + first;
  if (!leaves_read(load->tree, leaves, count, &reader->pages, &reader->status))
    return false;
  for (size_t i = 0; i < count; i++) {
    uint32_t cells = page_cell_count(reader->pages.bytes + i * load->tree->file.page_size);
    if (load->mapping)
      leaves[i].cells = cells;
    else if (leaves[i].cells != cells)
      return page_is_damaged(&reader->status, leaves[i].page, "changed with no commit");
    *rows += page_map_leaf_rows(load->map, first + i);
  }
  return true;
}

/* Several workers may post one batch. Room is claimed by the first count, so the rest must match.
 */
static bool post_rows(struct load *load, struct leaf_reader *reader, size_t index, size_t rows) {
  struct batch *batch = &load->batches[index];
  pthread_mutex_lock(&load->mutex);
  if (!batch->posted && !load->failed && builder_claim(load->scan.builder, rows)) {
    batch->posted = true;
    batch->rows = rows;
  }
  for (; load->placed < load->batch_count && load->batches[load->placed].posted; load->placed++) {
    load->batches[load->placed].first_row = load->rows;
    load->rows += load->batches[load->placed].rows;
  }
  bool posted = batch->posted;
  pthread_mutex_unlock(&load->mutex);
  return posted && (batch->rows == rows || fail_batch(load, &reader->status, index,
                                                      "or one after it changed while it was read"));
}

/* Posts a batch for a worker that is late. */
static bool count_batch(struct load *load, struct leaf_reader *reader, size_t index) {
  size_t rows = 0;
  for (size_t leaf = first_leaf(load, index); leaf < first_leaf(load, index + 1); leaf++) {
    uint32_t page = load->map->leaves[leaf].page;
    if (load->placed > index)
      return true;
    uint8_t header[LEAF_HEADER];
    if (load->scan.stopped ||
        !page_read(&load->tree->file, page, header, sizeof header, &reader->status) ||
        !leaf_check(load->tree, header, page, &reader->status))
      return false;
    rows += page_cell_count(header) + page_map_has_separator(load->map, leaf);
  }
  return post_rows(load, reader, index, rows);
}

static void announce_rows(struct load *load) {
  while (load->announced < load->batch_count && load->batches[load->announced].stored)
    load->announced++;
  const struct batch *last = load->announced ? &load->batches[load->announced - 1] : NULL;
  if (last)
    builder_announce(load->scan.builder, last->first_row + last->rows);
}

static bool overruns(const struct load *load, const struct batch *batch) {
  return batch->first_row + batch->rows > load->row_limit;
}

/* A batch that overruns is dropped, and stops no other. The limit may have come from a damaged page
 * that is still to be decoded, and that is then the fault to name. */
static bool store_held(struct load *load, struct worker *worker) {
  struct leaf_reader *reader = &worker->reader;
  struct batch *batch = worker->held;
  if (!batch)
    return true;
  size_t index = (size_t)(batch - load->batches);
  for (size_t late; (late = load->placed) <= index;)
    if (!count_batch(load, reader, late))
      return false;
  worker->held = NULL;
  if (overruns(load, batch))
    return true;
  for (int column = 0; column < load->scan.request->count; column++)
    builder_store(load->scan.builder, reader->worker, column, batch->first_row,
                  leaf_reader_column(reader, column), batch->rows);
  batch->stored = true;
  if (reader->worker == 0 && load->dense && load->scan.control->rows_ready)
    announce_rows(load);
  return true;
}

/* Leaves the batch's rows held. */
static bool decode_batch(struct load *load, struct worker *worker, size_t index) {
  struct leaf_reader *reader = &worker->reader;
  struct batch *batch = &load->batches[index];
  size_t rows = 0;
  if (!read_batch(load, reader, index, &rows) || !post_rows(load, reader, index, rows) ||
      !store_held(load, worker) || !leaf_reader_begin(reader, rows))
    return false;
  struct page_map *map = load->map;
  const uint8_t *page = reader->pages.bytes;
  for (size_t leaf = first_leaf(load, index); leaf < first_leaf(load, index + 1); leaf++) {
    if (load->mapping)
      map->leaves[leaf].digest = digest_of(page, map->page_size);
    if (!leaf_reader_decode(reader, page, map->leaves[leaf].page) ||
        (page_map_has_separator(map, leaf) &&
         !leaf_reader_decode_separator(reader, &map->separators[leaf])))
      return false;
    page += load->tree->file.page_size;
  }
  if (rows > 0) {
    batch->first_rowid = reader->rowids[0];
    batch->last_rowid = reader->rowids[rows - 1];
  }
  batch->overflows = reader->overflows;
  reader->overflows = (struct overflow_list){0};
  worker->held = batch;
  return true;
}

/* The first worker to fail gives the cause; the others fail because it did. */
static void stop(struct load *load, const struct worker *worker) {
  pthread_mutex_lock(&load->mutex);
  if (!load->failed)
    load->failed = &worker->reader;
  load->scan.stopped = true;
  pthread_mutex_unlock(&load->mutex);
}

static void run_batch(void *context, size_t task, int number) {
  struct load *load = context;
  struct worker *worker = &load->workers[number];
  size_t index = load->early_batches + task;
  if (!load->scan.stopped &&
      !(decode_batch(load, worker, index) && (load->placed <= index || store_held(load, worker))))
    stop(load, worker);
}

/* A large table's first batch is decoded before the others start, to see which columns need memory
 * for their tags. */
static bool touch_memory(struct load *load) {
  if (load->likely_rows < LEAST_ROWS_TO_TOUCH)
    return true;
  struct worker *worker = load->workers;
  if (!decode_batch(load, worker, load->early_batches++)) {
    stop(load, worker);
    return true;
  }
  int columns = load->scan.request->count;
  bool *mixed = malloc((size_t)columns + 1);
  for (int i = 0; mixed && i < columns; i++)
    mixed[i] = !tags_are_alike(leaf_reader_column(&worker->reader, i).tags, worker->held->rows);
  bool ok = mixed ? builder_touch(load->scan.builder, load->likely_rows, mixed)
                  : status_no_memory(&load->scan.control->status);
  free(mixed);
  return ok;
}

/* A worker's failure is left for conclude to report. */
static bool run_batches(struct load *load) {
  if (!touch_memory(load) ||
      !control_each(load->scan.control, load->batch_count - load->early_batches, run_batch, load))
    return false;
  for (int i = 0; i < load->worker_count && !load->failed; i++)
    if (!store_held(load, &load->workers[i]))
      stop(load, &load->workers[i]);
  return true;
}

/* In the order of the batches, the pages usually need no sorting. */
static bool map_overflows(const struct load *load, struct btree_result *result) {
  struct overflow_list *all = &load->batches[0].overflows;
  for (size_t i = 1; i < load->batch_count; i++) {
    const struct overflow_list *more = &load->batches[i].overflows;
    for (size_t j = 0; j < more->count; j++)
      if (!overflow_list_add(all, more->items[j]))
        return false;
  }
  result->read_overflow = all->count;
  return page_map_add_overflows(load->mapping ? load->map : *load->scan.request->map, all);
}

static bool conclude(struct load *load, struct column **out, struct btree_result *result) {
  struct status *status = &load->scan.control->status;
  if (load->failed) {
    *result = load->failed->result;
    if (load->failed->status.code == STATUS_OK)
      return result->needs_defaults || builder_explain(load->scan.builder);
    *status = load->failed->status;
    return false;
  }
  for (size_t i = 0; i < load->batch_count; i++)
    if (overruns(load, &load->batches[i]) ||
        (i && !load->tree->without_rowid &&
         load->batches[i].first_rowid <= load->batches[i - 1].last_rowid))
      return fail_batch(load, status, i, "has rowids out of order");
  *result = (struct btree_result){.rows = (uint32_t)load->rows};
  if (!map_overflows(load, result))
    return status_no_memory(status);
  if (!builder_finish(load->scan.builder, load->rows, out))
    return false;
  if (load->mapping) {
    load->map->rows = result->rows;
    *load->scan.request->map = load->map;
  }
  return true;
}

static bool prepare_workers(struct load *load) {
  struct control *control = load->scan.control;
  const struct btree_request *request = load->scan.request;
  load->batch_pages = READS_PER_BATCH * (BTREE_READ_LIMIT / load->tree->file.page_size);
  load->batch_count = MAXIMUM(divide_up(load->map->leaf_count, load->batch_pages), 1);
  int workers = (int)MINIMUM(load->batch_count, (size_t)control->threads);
  load->batches = calloc(load->batch_count, sizeof *load->batches);
  load->workers = memory_allocate((size_t)workers * sizeof *load->workers);
  if (!load->batches || !load->workers)
    return status_no_memory(&control->status);
  for (int i = 0; i < workers; i++)
    load->workers[i] = (struct worker){.reader = {&load->scan, .worker = i}};
  load->worker_count = workers;
  return size_table(load) &&
         (load->scan.builder =
              builder_open(control, request->count, workers, load->row_limit, request->encoding));
}

static void order_by_position(const struct btree_field *fields, int count, int *order) {
  for (int next = 0; next < count; next++) {
    int place = next;
    for (; place > 0 && fields[order[place - 1]].position > fields[next].position; place--)
      order[place] = order[place - 1];
    order[place] = next;
  }
}

bool btree_load(struct control *control, const struct btree_request *request, struct column **out,
                struct btree_result *result) {
  int *order = malloc(((size_t)request->count + 1) * sizeof *order);
  if (!order)
    return status_no_memory(&control->status);
  order_by_position(request->fields, request->count, order);
  struct load load = {.scan = {control, request, .order = order},
                      .tree = &request->tree,
                      .mutex = PTHREAD_MUTEX_INITIALIZER};
  bool ok = choose_leaves(&load) && prepare_workers(&load) && run_batches(&load) &&
            conclude(&load, out, result);
  for (int i = 0; i < load.worker_count; i++)
    leaf_reader_close(&load.workers[i].reader);
  for (size_t i = 0; load.batches && i < load.batch_count; i++)
    free(load.batches[i].overflows.items);
  builder_close(load.scan.builder);
  pthread_mutex_destroy(&load.mutex);
  free(load.workers);
  free(load.batches);
  if (load.map != *request->map)
    page_map_free(load.map);
  free(load.page.bytes);
  free(order);
  return ok;
}
