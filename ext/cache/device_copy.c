#include <stdlib.h>

#include "ext/cache/device_block.h"

/* While a column follows a change, it has blocks that no cached column leads to. */
static struct device_block *first_block;

/* Takes over the memory, also on failure. */
static struct device_block *wrap(struct job *job, void *memory, size_t bytes) {
  struct backend *backend = job->backend;
  struct device_block *block = memory ? malloc(sizeof *block) : NULL;
  if (block) {
    *block = (struct device_block){
        .references = 1, memory, bytes, 0, backend, backend->budget, backend->budget->process};
    cache_lock();
    if ((block->next = first_block))
      first_block->previous = block;
    first_block = block;
    cache_unlock();
  } else if (memory) {
    backend_release(backend, memory, bytes);
    status_no_memory(&job->control->status);
  }
  return block;
}

struct device_block *device_block_allocate(struct job *job, size_t bytes) {
  bytes = MAXIMUM(bytes, 1);
  return wrap(job, backend_allocate(job->backend, bytes, &job->control->status), bytes);
}

/* The backend's own way is quicker, and is open to the thread that has the backend. */
static void release_blocks(struct device_copy *copy, bool on_own_backend) {
  for (int i = 0; i < BLOCK_COUNT; i++) {
    struct device_block *block = copy->blocks[i];
    copy->blocks[i] = NULL;
    if (!block || --block->references)
      continue;
    const struct kernels *kernels = block->backend->kernels;
    (on_own_backend ? kernels->release : kernels->release_shared)(block->backend, block->memory,
                                                                  block->bytes);
    budget_charge(block->payer ? block->payer : &(struct budget){.process = block->total},
                  -(ptrdiff_t)block->bytes);
    *(block->previous ? &block->previous->next : &first_block) = block->next;
    if (block->next)
      block->next->previous = block->previous;
    free(block);
  }
}

void device_copy_discard(struct job *job, struct device_copy *copy) {
  job->backend->kernels->finish(job->backend);
  cache_lock();
  release_blocks(copy, false);
  cache_unlock();
}

static bool is_chosen(const struct device_copy *copy, int device, const struct budget *payer) {
  const struct device_block *strings = copy->blocks[BLOCK_STRINGS];
  return (device == ANY_DEVICE || copy->device == device) &&
         (!payer || copy->blocks[BLOCK_BITS]->payer == payer ||
          (strings && strings->payer == payer));
}

bool copies_exist(const struct cached_column *cached, int device, const struct budget *payer) {
  const struct device_copy *copy = cached->copies;
  while (copy && !is_chosen(copy, device, payer))
    copy = copy->next;
  return copy;
}

void copies_release(struct cached_column *cached, int device, const struct budget *payer) {
  for (struct device_copy **link = &cached->copies, *copy; (copy = *link);) {
    if (!is_chosen(copy, device, payer)) {
      link = &copy->next;
      continue;
    }
    *link = copy->next;
    release_blocks(copy, cached_is_nameless(cached));
    free(copy);
  }
}

void copies_forget_payer(const struct budget *payer) {
  for (struct device_block *block = first_block; block; block = block->next)
    if (block->payer == payer)
      block->payer = NULL;
}

static struct device_copy *find_copy(const struct cached_column *cached, int device) {
  struct device_copy *copy = cached->copies;
  while (copy && copy->device != device)
    copy = copy->next;
  return copy;
}

size_t copies_bytes(const struct cached_column *cached, int device) {
  const struct device_copy *copy = find_copy(cached, device);
  size_t bytes = 0;
  for (int i = 0; copy && i < BLOCK_COUNT; i++)
    bytes += copy->blocks[i] ? copy->blocks[i]->bytes : 0;
  return bytes;
}

static struct device_copy copy_on(const struct cached_column *cached, int device) {
  cache_lock();
  const struct device_copy *found = find_copy(cached, device);
  struct device_copy copy = found ? *found : (struct device_copy){.device = device};
  cache_unlock();
  return copy;
}

struct device_copy device_copy_of(const struct cached_column *cached, const struct job *job) {
  return copy_on(cached, ((const struct cache *)job->backend->owner)->device);
}

bool cached_is_on_device(const struct cached_column *cached, const struct cache *cache) {
  return copy_on(cached, cache->device).blocks[BLOCK_BITS];
}

bool cached_has_device_strings(const struct cached_column *cached, const struct cache *cache) {
  return copy_on(cached, cache->device).blocks[BLOCK_STRINGS];
}

bool device_finish(struct job *job) {
  return job->backend->kernels->finish(job->backend) ||
         status_fail(&job->control->status, STATUS_DEVICE, "the GPU failed in a copy");
}

/* Blocks that the column has already are released instead. */
void cached_adopt_copy(struct cached_column *cached, struct device_copy *copy) {
  if (!copy)
    return;
  cache_lock();
  struct device_copy *known = cached ? find_copy(cached, copy->device) : NULL;
  if (cached && !known) {
    copy->next = cached->copies;
    cached->copies = copy;
  } else {
    for (int i = BLOCK_ADDRESSES; known && !known->blocks[BLOCK_STRINGS] && i < BLOCK_COUNT; i++) {
      known->blocks[i] = copy->blocks[i];
      copy->blocks[i] = NULL;
    }
    release_blocks(copy, false);
    free(copy);
  }
  cache_unlock();
}

/* Gives the column the blocks if they were filled, and otherwise releases them. */
static bool publish(struct cached_column *cached, struct job *job, struct device_copy *blocks,
                    bool filled) {
  struct device_copy *copy = NULL;
  if (!filled || !(cached_is_nameless(cached) || device_finish(job)) ||
      !((copy = malloc(sizeof *copy)) || status_no_memory(&job->control->status))) {
    device_copy_discard(job, blocks);
    return false;
  }
  *copy = *blocks;
  cached_adopt_copy(cached, copy);
  return true;
}

static bool upload_rest(struct cached_column *cached, struct job *job, struct device_block *bits,
                        size_t copied) {
  const struct vector *host = &cached->column->values;
  const struct kernels *kernels = job->backend->kernels;
  size_t count = cached->column->count;
  struct device_block *tags = bits && host->tags ? device_block_allocate(job, count) : NULL;
  struct device_copy copy = {NULL, device_copy_of(cached, job).device, {bits, tags}};
  return publish(
      cached, job, &copy,
      bits && (!host->tags || (tags && kernels->upload(job, tags->memory, host->tags, count))) &&
          kernels->upload(job, bits->memory + copied * sizeof *host->bits, host->bits + copied,
                          (count - copied) * sizeof *host->bits));
}

bool cached_finish_upload(struct cached_column *cached, struct job *job, uint64_t *bits,
                          size_t copied) {
  return upload_rest(cached, job, wrap(job, bits, cached->column->count * sizeof *bits), copied);
}

static bool upload_missing(struct cached_column *cached, struct job *job, int wanted) {
  struct device_copy copy = device_copy_of(cached, job), strings = {.device = copy.device};
  const struct column *column = cached->column;
  return (copy.blocks[BLOCK_BITS] ||
          upload_rest(cached, job, device_block_allocate(job, column->count * sizeof(uint64_t)),
                      0)) &&
         (wanted == BLOCK_BITS || copy.blocks[wanted] ||
          publish(cached, job, &strings,
                  device_strings_upload(job, column->dictionary, !cached_is_nameless(cached),
                                        &strings)));
}

/* One connection uploads, while any others that want the column wait. */
static bool find_or_upload(struct cached_column *cached, struct job *job, int wanted,
                           struct device_copy *copy) {
  if ((*copy = device_copy_of(cached, job)).blocks[wanted])
    return true;
  bool ok = true;
  cache_lock();
  while (ok && cached->uploading)
    ok = cache_wait(job->control);
  cached->uploading |= ok;
  cache_unlock();
  if (!ok)
    return false;
  ok = upload_missing(cached, job, wanted);
  cache_lock();
  cached->uploading = false;
  cache_wake();
  cache_unlock();
  return ok && (*copy = device_copy_of(cached, job)).blocks[wanted];
}

bool cached_vector(struct cached_column *cached, struct job *job, struct vector *vector) {
  struct device_copy copy;
  *vector = cached->column->values;
  if (job->backend->on_host)
    return true;
  if (!find_or_upload(cached, job, BLOCK_BITS, &copy))
    return false;
  vector->bits = (const uint64_t *)copy.blocks[BLOCK_BITS]->memory;
  vector->tags = copy.blocks[BLOCK_TAGS] ? copy.blocks[BLOCK_TAGS]->memory : NULL;
  return true;
}

bool cached_strings(struct cached_column *cached, struct job *job,
                    const struct entry *const **strings) {
  struct device_copy copy;
  *strings = cached->column->dictionary->entries;
  if (job->backend->on_host)
    return true;
  if (!find_or_upload(cached, job, BLOCK_ADDRESSES, &copy))
    return false;
  *strings = (const struct entry *const *)copy.blocks[BLOCK_ADDRESSES]->memory;
  return true;
}
