/* Carries out a splice on the GPU. The copy there is always written anew, at the speed of the
 * card's memory, so other connections can go on reading the old one. */
#include <stdlib.h>

#include "ext/cache/device_block.h"

/* Replaces an address on the host by that of a copy, unless it is NULL. */
static bool move_to_device(struct job *job, const void **memory, size_t bytes) {
  const void *host = *memory;
  void *block = host ? job_allocate(job, bytes, 1) : NULL;
  *memory = block;
  return !host || (block && job->backend->kernels->upload(job, block, host, bytes));
}

/* The request's old vector is on the device, and the rest of it on the host. */
static bool run_splice(struct job *job, struct splice_request request, size_t fresh_count,
                       size_t code_count, uint32_t count, struct output out) {
  const void *parts[] = {request.pieces, request.fresh.bits, request.fresh.tags, request.codes};
  const size_t sizes[] = {request.piece_count * sizeof *request.pieces,
                          fresh_count * sizeof *request.fresh.bits, fresh_count,
                          code_count * sizeof *request.codes};
  for (size_t i = 0; i < LENGTH_OF(parts); i++)
    if (!move_to_device(job, &parts[i], sizes[i]))
      return false;
  request.pieces = parts[0];
  request.fresh.bits = parts[1];
  request.fresh.tags = parts[2];
  request.codes = parts[3];
  return job->backend->kernels->splice(job, &request, count, out);
}

static void *memory_of(const struct device_copy *copy, int block) {
  return copy->blocks[block] ? copy->blocks[block]->memory : NULL;
}

static bool splice_values(struct job *job, const struct device_copy *old, uint8_t old_tag,
                          const struct splice *splice, const struct column *column,
                          struct device_copy *copy) {
  struct splice_request request = splice->values;
  request.old = (struct vector){
      .bits = memory_of(old, BLOCK_BITS), .tags = memory_of(old, BLOCK_TAGS), .tag = old_tag};
  size_t rows = round_up_a_little(column->count);
  return (copy->blocks[BLOCK_BITS] = device_block_allocate(job, rows * sizeof(uint64_t))) &&
         (!column->values.tags || (copy->blocks[BLOCK_TAGS] = device_block_allocate(job, rows))) &&
         run_splice(job, request, splice->fresh->count, splice->old_entry_count, column->count,
                    (struct output){memory_of(copy, BLOCK_BITS), memory_of(copy, BLOCK_TAGS)});
}

/* Shares a block of the old copy, and claims `bytes` more of it. NULL if it has no such room. */
static uint8_t *share_block(const struct device_copy *old, struct device_copy *copy, int which,
                            size_t bytes) {
  struct device_block *block = old->blocks[which];
  uint8_t *room = NULL;
  cache_lock();
  if (bytes <= block->bytes - block->used) {
    room = block->memory + block->used;
    block->used += bytes;
    block->references++;
    copy->blocks[which] = block;
  }
  cache_unlock();
  return room;
}

/* Once the room for strings is used up, they are left to be uploaded whole when next wanted. */
static bool splice_strings(struct job *job, const struct device_copy *old,
                           const struct splice *splice, struct device_copy *copy) {
  const struct entry *const *added = (const struct entry *const *)splice->entries.fresh.bits;
  size_t count = splice->new_entry_count, bytes = 0;
  for (size_t i = 0; i < count; i++)
    bytes += entry_size(added[i]->header / 2);
  uint8_t *room = share_block(old, copy, BLOCK_STRINGS, bytes);
  if (!room || count == 0)
    return !room || share_block(old, copy, BLOCK_ADDRESSES, 0);
  uint64_t *addresses = calloc(1, count * sizeof *addresses + bytes);
  if (!addresses)
    return status_no_memory(&job->control->status);
  uint8_t *strings = (uint8_t *)(addresses + count);
  for (size_t i = 0, at = 0; i < count; at += entry_size(added[i++]->header / 2)) {
    addresses[i] = (uintptr_t)(room + at);
    memcpy(strings + at, added[i], sizeof *added[i] + added[i]->header / 2);
  }
  struct splice_request request = splice->entries;
  uint32_t total = splice->old_entry_count + splice->new_entry_count;
  request.old.bits = memory_of(old, BLOCK_ADDRESSES);
  request.fresh.bits = addresses;
  bool ok = job->backend->kernels->upload(job, room, strings, bytes) &&
            (copy->blocks[BLOCK_ADDRESSES] =
                 device_block_allocate(job, round_up_a_little(total) * sizeof *addresses)) &&
            run_splice(job, request, count, 0, total,
                       (struct output){memory_of(copy, BLOCK_ADDRESSES), NULL});
  free(addresses);
  return ok;
}

struct device_copy *device_copy_splice(struct job *job, const struct cached_column *old,
                                       const struct splice *splice, const struct column *column) {
  struct device_copy before = device_copy_of(old, job), *copy = calloc(1, sizeof *copy);
  if (!copy) {
    status_no_memory(&job->control->status);
    return NULL;
  }
  copy->device = before.device;
  if (splice_values(job, &before, old->column->values.tag, splice, column, copy) &&
      (!before.blocks[BLOCK_STRINGS] || !column->dictionary ||
       splice_strings(job, &before, splice, copy)) &&
      device_finish(job))
    return copy;
  device_copy_discard(job, copy);
  free(copy);
  return NULL;
}
