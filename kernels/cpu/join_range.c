/* Finds each left item's range among the sorted right keys. */
#include "kernels/cpu/join.h"
#include "kernels/cpu/key_block.h"

enum { SEARCH_BLOCK = 128, SEARCH_GRAIN = 32 * SEARCH_BLOCK };

struct searching {
  const struct join_request *request;
  const struct join_sorted *sorted;
  struct join_run *runs;
};

static void read_leading(void *context, size_t first, size_t end, int worker) {
  (void)worker;
  const struct searching *searching = context;
  const struct key_layout *keys = searching->request->right;
  key_block_gather(keys, searching->sorted->items + first, end - first, 0, MINIMUM(keys->width, 64),
                   searching->sorted->leading + first);
}

/* join_search for a block of items. They all take each step together and without a branch, so that
 * their cache misses overlap. */
static void search_block(const struct searching *searching, const struct key_layout *bounds,
                         bool or_equal, size_t first, size_t count, uint32_t *places) {
  const struct join_sorted *sorted = searching->sorted;
  const struct key_layout *right = searching->request->right;
  if (bounds->width == 0 || bounds->width > 64) {
    for (size_t i = 0; i < count; i++)
      places[i] = join_search(sorted, right, bounds, first + i, or_equal);
    return;
  }
  /* The search is for the first key that is at least `least`. */
  uint64_t least[SEARCH_BLOCK];
  const uint64_t *leading = sorted->leading;
  int ignored = MINIMUM(right->width, 64) - bounds->width;
  key_block_read(bounds, first, first + count, 0, bounds->width, least);
  for (size_t i = 0; i < count; i++) {
    least[i] = (least[i] + or_equal) << ignored;
    /* Past the greatest key of 64 bits, `least` wraps round to 0 and the place stays here. */
    places[i] = or_equal && least[i] == 0 ? sorted->count : 0;
  }
  uint32_t below[SEARCH_BLOCK] = {0};
  for (uint32_t size = sorted->count; size > 1; size -= size / 2)
    for (size_t i = 0; i < count; i++)
      below[i] += size / 2 & (0 - (uint32_t)(leading[below[i] + size / 2 - 1] < least[i]));
  for (size_t i = 0; i < count; i++)
    places[i] += below[i] + (leading[below[i]] < least[i]);
}

BLOCK_LOOPS static void search_range(void *context, size_t first, size_t end, int worker) {
  (void)worker;
  const struct searching *searching = context;
  const struct join_request *request = searching->request;
  uint32_t starts[SEARCH_BLOCK], ends[SEARCH_BLOCK];
  for (; first < end; first += SEARCH_BLOCK) {
    size_t count = MINIMUM(end - first, SEARCH_BLOCK);
    search_block(searching, request->left, request->low_excluded, first, count, starts);
    search_block(searching, request->left_high, !request->high_excluded, first, count, ends);
    for (size_t i = 0; i < count; i++)
      searching->runs[first + i] = (struct join_run){starts[i], ends[i]};
  }
}

bool cpu_join_search(struct job *job, const struct join_request *request,
                     const struct join_sorted *sorted, struct join_run *runs) {
  struct searching searching = {request, sorted, runs};
  return control_ranges(job->control, sorted->count, BLOCK_GRAIN, read_leading, &searching) &&
         control_ranges(job->control, request->left_count, SEARCH_GRAIN, search_range, &searching);
}
