/* cpu_order, which picks the cheapest way: none for keys in order already, selection for a narrow
 * range, one thread's sort for what fits its cache, and otherwise the threaded sort. */
#include "kernels/cpu/order.h"

#include <stdatomic.h>

#include "kernels/cpu/key_block.h"

enum { RANGE_ITEMS = 256 << 10, SAMPLES = 16 };

/* out[i] = from[i], or else origin + i * step. */
struct filling {
  uint32_t *out;
  const uint32_t *from;
  uint32_t origin, step;
};

static void fill_range(void *context, size_t first, size_t end, int worker) {
  (void)worker;
  const struct filling filling = *(const struct filling *)context;
  if (filling.from) {
    memcpy(filling.out + first, filling.from + first, (end - first) * sizeof *filling.out);
    return;
  }
  enum { GROUP = 16 }; /* a fixed count, for the compiler to vectorize */
  for (; first + GROUP <= end; first += GROUP)
    for (uint32_t i = 0; i < GROUP; i++)
      filling.out[first + i] = filling.origin + ((uint32_t)first + i) * filling.step;
  for (; first < end; first++)
    filling.out[first] = filling.origin + (uint32_t)first * filling.step;
}

static bool fill(struct job *job, struct filling filling, uint32_t count) {
  return control_ranges(job->control, count, RANGE_ITEMS, fill_range, &filling);
}

/* ---- Keys that never fall, or that always do ---- */

struct trend {
  const struct packing *packing;
  bool falling;
  atomic_bool holds;
};

static bool follows(const struct trend *trend, size_t earlier, size_t later) {
  return (key_compare(trend->packing->keys, earlier, later) > 0) == trend->falling;
}

/* Checks each item from first to end - 1 against the next. */
static bool block_follows(const struct trend *trend, size_t first, size_t end) {
  const struct key_layout *keys = trend->packing->keys;
  uint64_t windows[KEY_BLOCK + 1];
  key_block_read(keys, first, end + 1, 0, MINIMUM(keys->width, 64), windows);
  unsigned steps = trend->packing->simd->steps(windows, end + 1 - first);
  if (steps & (trend->falling ? STEP_UP : STEP_DOWN))
    return false;
  if (!(steps & STEP_LEVEL))
    return true;
  if (keys->width <= 64)
    return !trend->falling;
  for (size_t i = first; i < end; i++)
    if (windows[i - first] == windows[i - first + 1] && !follows(trend, i, i + 1))
      return false;
  return true;
}

static void check_range(void *context, size_t first, size_t end, int worker) {
  (void)worker;
  struct trend *trend = context;
  for (; first < end && trend->holds; first += KEY_BLOCK)
    if (!block_follows(trend, first, MINIMUM(first + KEY_BLOCK, end)))
      trend->holds = false;
}

/* A few samples turn away nearly all other input, before any thread starts. */
static bool find_trend(struct job *job, struct trend *trend, uint32_t count) {
  size_t stride = (count - 1) / SAMPLES;
  trend->falling = key_compare(trend->packing->keys, 0, count - 1) > 0;
  for (size_t sample = 0; sample < SAMPLES; sample++)
    if (!follows(trend, sample * stride, (sample + 1) * stride))
      return true;
  trend->holds = true;
  return control_ranges(job->control, count - 1, RANGE_ITEMS, check_range, trend);
}

/* ---- Sorting ---- */

static bool sort_in_cache(struct job *job, const struct packing *packing,
                          const struct order_request *request, uint32_t *order) {
  uint32_t count = request->count;
  uint64_t *words = job_allocate(job, 2 * (size_t)count, sizeof *words);
  if (!words)
    return false;
  order_pack(packing, request->listed, 0, count, 0, words);
  order_words(packing, words, words + count, count, 0, order);
  return true;
}

static bool sort(struct job *job, const struct packing *packing,
                 const struct order_request *request, uint32_t *items) {
  uint32_t count = request->count, *order = request->wanted == count ? items : request->listed;
  if (!order && !(order = job_allocate(job, count, sizeof *order)))
    return false;
  job_note(job, count <= packing->simd->network_limit ? "network sort" : "radix sort");
  bool in_cache = count < (job->control->threads > 1 ? 2 * ORDER_THREAD_SHARE : WORD_SORT_LIMIT);
  if (!(in_cache ? sort_in_cache : order_by_radix)(job, packing, request, order))
    return false;
  return order == items ||
         fill(job, (struct filling){.out = items, .from = order + request->first}, request->wanted);
}

bool cpu_order(struct job *job, const struct key_layout *keys, uint32_t count, uint32_t first,
               uint32_t wanted, uint32_t *items) {
  const struct filling rising = {.out = items, .origin = first, .step = 1};
  const struct filling falling = {.out = items, .origin = count - 1 - first, .step = UINT32_MAX};
  if (keys->width == 0 || count < 2 || wanted == 0)
    return fill(job, rising, wanted);

  struct packing packing = {simd_level(0), keys, bit_width(count - 1)};
  struct order_request request = {NULL, count, first, wanted};
  size_t mark = job->block_count;
  if (order_is_narrow(&request)) {
    if (!order_narrow(job, &packing, &request))
      return false;
  } else if (count > packing.simd->network_limit) {
    struct trend trend = {.packing = &packing};
    if (!find_trend(job, &trend, count))
      return false;
    if (trend.holds) {
      job_note(job, "presorted");
      return fill(job, trend.falling ? falling : rising, wanted);
    }
  }
  if (!sort(job, &packing, &request, items))
    return false;
  job_rewind(job, mark);
  return true;
}
