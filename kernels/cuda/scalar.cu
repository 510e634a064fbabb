/* Runs scalar programs on the GPU, a thread for each item. */
#include "kernels/cuda/reduce.cuh"
#include "kernels/scalar/interpret.h"

enum { THREADS = 128, BLOCKS_PER_MULTIPROCESSOR = 8, MOST_SHARED_ROOM = 128 << 20 };

/* A thread's own memory is interleaved with its neighbours', so a warp that writes a byte each
 * touches one cache line. `rooms` is NULL unless the program needs more room than that. */
static __global__ void __launch_bounds__(THREADS, BLOCKS_PER_MULTIPROCESSOR)
    interpret_items(IN_PLACE struct scalar_pass pass, uint32_t count, uint8_t *rooms) {
  uint8_t own_room[LEAST_ROOM];
  struct scalar stack[SCALAR_DEPTH];
  size_t thread = (size_t)blockIdx.x * THREADS + threadIdx.x;
  uint8_t *room = rooms ? rooms + thread * pass.program.room : own_room;
  unsigned tags = 0, tag = 1;
  wait_for_predecessor();
  /* Threads part ways over their strings, and meet again before the next. */
  for (size_t item = thread; item - threadIdx.x % WARP < count;
       item += (size_t)gridDim.x * THREADS) {
    if (item < count)
      tags |= tag = scalar_run_item(&pass, item, room, pass.program.room, stack);
    if (!__all_sync(FULL_WARP, tag))
      break;
  }
  for (int distance = WARP / 2; distance; distance /= 2)
    tags |= __shfl_xor_sync(FULL_WARP, tags, distance);
  if (threadIdx.x % WARP == 0)
    shared_set_bits(&pass.tally->tags, tags);
}

bool cuda_interpret(struct job *job, const struct scalar_pass *pass, uint32_t count) {
  size_t room = pass->program.room, blocks = divide_up(count, THREADS);
  blocks = MINIMUM(blocks, (size_t)cuda_of(job)->multiprocessors * BLOCKS_PER_MULTIPROCESSOR);
  uint8_t *rooms = NULL;
  if (room > LEAST_ROOM) {
    blocks = MINIMUM(blocks, MOST_SHARED_ROOM / (room * THREADS));
    if (!(rooms = (uint8_t *)job_allocate(job, blocks * THREADS, room)))
      return false;
  }
  bool launched =
      cuda_launch(job, "scalar functions", {blocks, THREADS}, interpret_items, *pass, count, rooms);
  job_release(job, rooms);
  return launched;
}
