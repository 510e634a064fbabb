/* The interior pages give the list of leaves, which workers take in batches.
 *
 * Where a batch's rows go depends on the cell counts of all earlier batches, and reading the file
 * twice to learn them would cost as much as decoding it. So a worker posts its count as soon as it
 * has read its pages, decodes them into a buffer that stays in its cache, and only then asks for
 * its first row. Batches are handed out in order, so every earlier one is already running, and has
 * nearly always posted by then. */
#include "ext/source/btree.h"

#include "ext/source/leaf.h"
#include "kernels/common/memory.h"

#include <pthread.h>
#include <stdlib.h>

enum { DEPTH_LIMIT = 20 /* SQLite's own */, READS_PER_BATCH = 2 };

/* The pages at one depth, in rowid order. */
struct level {
  uint32_t *pages;
  size_t count, capacity;
};

struct batch {
  bool posted;
  atomic_bool stored;
  size_t rows, first_row;
  int64_t first_rowid, last_rowid;
};

struct load {
  struct leaf_scan scan;
  const struct btree_file *file;
  struct buffer page; /* the calling thread's */
  struct level leaves;
  uint64_t row_limit; /* an undamaged table has no more */
  bool dense;         /* and this one seems to have just that many */
  size_t announced;   /* the leading batches that worker 0 has seen stored */
  size_t batch_pages, batch_count;
  int workers;
  struct leaf_reader *readers;

  pthread_mutex_t mutex;
  pthread_cond_t progress;
  struct batch *batches;
  size_t placed, rows; /* the leading batches that have all posted, and their rows */
  const struct leaf_reader *failed;
};

static bool read_page(struct load *load, uint32_t page) {
  return page_read(load->file, page, load->page.bytes, load->file->page_size,
                   &load->scan.control->status);
}

static bool add_children(struct load *load, uint32_t number, struct level *level) {
  struct status *status = &load->scan.control->status;
  const uint8_t *page = load->page.bytes;
  uint32_t cells = page_cell_count(page), page_size = load->file->page_size;
  if (page[0] != PAGE_INTERIOR || cells > page_cell_limit(page_size))
    return page_is_damaged(status, number, "is not an interior page of a table");
  if (level->count + cells >= load->file->page_count)
    return page_is_damaged(status, number, "leads to more pages than the file has");
  if (level->count + cells >= level->capacity) {
    level->capacity = (level->count + cells + 1) * 2;
    uint32_t *pages = realloc(level->pages, level->capacity * sizeof *pages);
    if (!pages)
      return status_no_memory(status);
    level->pages = pages;
  }
  for (uint32_t cell = 0; cell < cells; cell++) {
    uint32_t offset = load_16(page + INTERIOR_HEADER + 2 * cell);
    if (offset < INTERIOR_HEADER + 2 * cells || offset > page_size - 4)
      return page_is_damaged(status, number, "has a cell out of range");
    level->pages[level->count++] = load_32(page + offset);
  }
  level->pages[level->count++] = load_32(page + 8);
  return true;
}

/* All leaves are at one depth, so the first page of a level tells what the rest must be. */
static bool find_leaves(struct load *load) {
  struct control *control = load->scan.control;
  struct level *level = &load->leaves;
  *level = (struct level){malloc(sizeof *level->pages), 1, 1};
  if (!level->pages)
    return status_no_memory(&control->status);
  level->pages[0] = load->scan.request->root_page;
  for (int depth = 0; depth < DEPTH_LIMIT; depth++) {
    if (!read_page(load, level->pages[0]))
      return false;
    if (load->page.bytes[0] != PAGE_INTERIOR)
      return true;
    struct level parents = *level;
    *level = (struct level){0};
    bool ok = add_children(load, parents.pages[0], level);
    for (size_t i = 1; ok && i < parents.count; i++)
      ok = read_page(load, parents.pages[i]) && add_children(load, parents.pages[i], level) &&
           control_continue(control);
    free(parents.pages);
    if (!ok)
      return false;
  }
  return page_is_damaged(&control->status, level->pages[0], "is too deep in its tree");
}

/* Only a root may be empty. */
static bool check_leaf(const struct load *load, const uint8_t *page, uint32_t number,
                       struct status *status) {
  uint32_t cells = page_cell_count(page);
  return (page[0] == PAGE_LEAF && cells <= page_cell_limit(load->file->page_size) &&
          (cells > 0 || number == load->scan.request->root_page)) ||
         page_is_damaged(status, number, "is not a leaf of a table");
}

static bool sample_leaf(struct load *load, size_t index, uint32_t *cells) {
  uint32_t number = load->leaves.pages[index];
  if (!read_page(load, number) ||
      !check_leaf(load, load->page.bytes, number, &load->scan.control->status))
    return false;
  *cells = page_cell_count(load->page.bytes);
  return true;
}

/* The span of rowids bounds the rows, and for most tables is their number. */
static bool size_table(struct load *load, uint64_t *likely_rows) {
  size_t leaves = load->leaves.count;
  uint32_t page_size = load->file->page_size, first_cells, middle_cells, last_cells;
  load->row_limit = (uint64_t)leaves * page_cell_limit(page_size);
  *likely_rows = 0;
  if (load->batch_count == 1)
    return true;
  if (!sample_leaf(load, 0, &first_cells))
    return false;
  uint64_t first = (uint64_t)leaf_rowid(load->page.bytes, page_size, 0);
  if (!sample_leaf(load, leaves / 2, &middle_cells) || !sample_leaf(load, leaves - 1, &last_cells))
    return false;
  uint64_t last = (uint64_t)leaf_rowid(load->page.bytes, page_size, MAXIMUM(last_cells, 1) - 1);
  if (last - first < load->row_limit)
    load->row_limit = last - first + 1;
  *likely_rows = (uint64_t)leaves * MINIMUM(first_cells, middle_cells);
  load->dense = load->row_limit <= *likely_rows + *likely_rows / 4;
  return true;
}

/* Reads each run of neighbouring pages at once, and counts their rows. */
static bool read_leaves(const struct load *load, struct leaf_reader *reader, const uint32_t *pages,
                        size_t count, size_t *rows) {
  size_t page_size = load->file->page_size;
  if (!buffer_reserve(&reader->pages, count * page_size, &reader->status))
    return false;
  for (size_t first = 0, run; first < count; first += run) {
    for (run = 1; first + run < count && (run + 1) * page_size <= BTREE_READ_LIMIT; run++)
      if (pages[first + run] != pages[first] + run)
        break;
    if (!page_read(load->file, pages[first], reader->pages.bytes + first * page_size,
                   run * page_size, &reader->status))
      return false;
  }
  for (size_t i = 0; i < count; i++) {
    if (!check_leaf(load, reader->pages.bytes + i * page_size, pages[i], &reader->status))
      return false;
    *rows += page_cell_count(reader->pages.bytes + i * page_size);
  }
  return true;
}

static void post_rows(struct load *load, struct batch *batch) {
  pthread_mutex_lock(&load->mutex);
  batch->posted = true;
  for (; load->placed < load->batch_count && load->batches[load->placed].posted; load->placed++) {
    load->batches[load->placed].first_row = load->rows;
    load->rows += load->batches[load->placed].rows;
  }
  pthread_mutex_unlock(&load->mutex);
  pthread_cond_broadcast(&load->progress);
}

static bool await_first_row(struct load *load, size_t batch) {
  pthread_mutex_lock(&load->mutex);
  while (load->placed <= batch && !load->failed)
    pthread_cond_wait(&load->progress, &load->mutex);
  bool placed = !load->failed;
  pthread_mutex_unlock(&load->mutex);
  return placed;
}

static void announce_rows(struct load *load) {
  while (load->announced < load->batch_count && load->batches[load->announced].stored)
    load->announced++;
  const struct batch *last = load->announced ? &load->batches[load->announced - 1] : NULL;
  if (last)
    builder_announce(load->scan.builder, last->first_row + last->rows);
}

static bool load_batch(struct load *load, struct leaf_reader *reader, size_t index) {
  struct builder *builder = load->scan.builder;
  struct batch *batch = &load->batches[index];
  const uint32_t *pages = load->leaves.pages + index * load->batch_pages;
  size_t count = MINIMUM(load->batch_pages, load->leaves.count - index * load->batch_pages);
  size_t rows = 0;
  if (!read_leaves(load, reader, pages, count, &rows) || !builder_claim(builder, rows))
    return false;
  batch->rows = rows;
  post_rows(load, batch);

  if (!leaf_reader_begin(reader, rows))
    return false;
  for (size_t i = 0; i < count; i++)
    if (!leaf_reader_decode(reader, reader->pages.bytes + i * load->file->page_size, pages[i]))
      return false;
  if (rows > 0) {
    batch->first_rowid = reader->rowids[0];
    batch->last_rowid = reader->rowids[rows - 1];
  }

  if (!await_first_row(load, index))
    return false;
  if (batch->first_row + rows > load->row_limit)
    return page_is_damaged(&reader->status, pages[0], "has rowids out of order");
  for (int column = 0; column < load->scan.request->count; column++)
    builder_store(builder, reader->worker, column, batch->first_row,
                  leaf_reader_column(reader, column), rows);
  batch->stored = true;
  if (reader->worker == 0 && load->dense && load->scan.control->rows_ready)
    announce_rows(load);
  return true;
}

/* The first worker to fail gives the cause; the others fail because it did. */
static void run_batch(void *context, size_t task, int worker) {
  struct load *load = context;
  struct leaf_reader *reader = &load->readers[worker];
  if (load->scan.stopped || load_batch(load, reader, task))
    return;
  pthread_mutex_lock(&load->mutex);
  if (!load->failed)
    load->failed = reader;
  load->scan.stopped = true;
  pthread_mutex_unlock(&load->mutex);
  pthread_cond_broadcast(&load->progress);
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
  for (size_t i = 1; i < load->batch_count; i++)
    if (load->batches[i].first_rowid <= load->batches[i - 1].last_rowid)
      return page_is_damaged(status, load->leaves.pages[i * load->batch_pages],
                             "has rowids out of order");
  *result = (struct btree_result){.rows = (uint32_t)load->rows};
  return builder_finish(load->scan.builder, load->rows, out);
}

static bool prepare_workers(struct load *load) {
  struct control *control = load->scan.control;
  const struct btree_request *request = load->scan.request;
  load->batch_pages = READS_PER_BATCH * (BTREE_READ_LIMIT / load->file->page_size);
  load->batch_count = divide_up(load->leaves.count, load->batch_pages);
  int workers = (int)MINIMUM(load->batch_count, (size_t)control->threads);
  load->batches = calloc(load->batch_count, sizeof *load->batches);
  load->readers = memory_allocate((size_t)workers * sizeof *load->readers);
  if (!load->batches || !load->readers)
    return status_no_memory(&control->status);
  for (; load->workers < workers; load->workers++)
    load->readers[load->workers] = (struct leaf_reader){&load->scan, .worker = load->workers};
  uint64_t likely_rows;
  return size_table(load, &likely_rows) &&
         (load->scan.builder =
              builder_open(control, request->count, workers, load->row_limit, request->encoding)) &&
         builder_touch(load->scan.builder, likely_rows);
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
                      .file = &request->file,
                      .mutex = PTHREAD_MUTEX_INITIALIZER,
                      .progress = PTHREAD_COND_INITIALIZER};
  bool ok = buffer_reserve(&load.page, request->file.page_size, &control->status) &&
            find_leaves(&load) && prepare_workers(&load) &&
            control_each(control, load.batch_count, run_batch, &load) &&
            conclude(&load, out, result);
  for (int i = 0; i < load.workers; i++)
    leaf_reader_close(&load.readers[i]);
  builder_close(load.scan.builder);
  pthread_cond_destroy(&load.progress);
  pthread_mutex_destroy(&load.mutex);
  free(load.readers);
  free(load.batches);
  free(load.leaves.pages);
  free(load.page.bytes);
  free(order);
  return ok;
}
