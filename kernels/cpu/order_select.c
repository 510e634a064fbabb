/* Selection. A sorted sample gives two items that almost surely enclose the places asked for. One
 * pass counts the items before the first, and lists those between the two.
 *
 * The pivots are items and not keys, so ties are cut like anything else. Nothing depends on the
 * order in which keys arrive. */
#include <math.h>

#include "kernels/cpu/key_block.h"
#include "kernels/cpu/order.h"

enum {
  FEWEST_ITEMS = 4096,
  MOST_SAMPLES = 16 << 10,
  DEVIATIONS = 4, /* a pivot misses about once in 30,000 times */
  RANGE_ITEMS = 128 << 10
};

struct range_tally {
  uint32_t below, kept, kept_before;
};

struct selection {
  const struct packing *packing;
  uint32_t low, high; /* the pivots, both included; ROW_NONE for an open end */
  int lead;           /* the key bits that the pass reads of every item */
  struct word_range lead_range;
  uint32_t *kept; /* each range's, at the range's own place */
  struct range_tally *tallies;
  uint32_t *listed;
};

bool order_is_narrow(const struct order_request *request) {
  return request->count >= FEWEST_ITEMS && request->wanted <= request->count / 8;
}

uint32_t order_narrow_samples(uint32_t count) {
  return MINIMUM(8 * (uint32_t)sqrt(count), MOST_SAMPLES);
}

/* The rank in the sample that lies safely to one side, -1 or 1, of a place. */
static int64_t rank_beside(uint32_t place, uint32_t count, uint32_t samples, int side) {
  double share = (double)place / count, deviation = sqrt(samples * share * (1 - share));
  return (int64_t)floor(samples * share + side * DEVIATIONS * (deviation + 1));
}

/* Reads as few fields as rule out nearly all that the whole key would. */
static void choose_lead(struct selection *selection, const uint32_t *sample, uint32_t samples,
                        int64_t enclosed, uint64_t *windows) {
  const struct key_layout *keys = selection->packing->keys;
  struct word_range *range = &selection->lead_range;
  for (const struct key_field *field = keys->fields;; field++) {
    int lead = selection->lead = MINIMUM(selection->lead + field->width, 64);
    range->low = selection->low == ROW_NONE ? 0 : key_window(keys, selection->low, 0, lead);
    range->high =
        selection->high == ROW_NONE ? UINT64_MAX : key_window(keys, selection->high, 0, lead);
    if (lead == MINIMUM(keys->width, 64))
      return;
    key_block_gather(keys, sample, samples, 0, lead, windows);
    int64_t passing = 0;
    for (uint32_t i = 0; i < samples; i++)
      passing += windows[i] >= range->low && windows[i] <= range->high;
    if (passing <= enclosed + samples / 32)
      return;
  }
}

static bool choose_pivots(struct job *job, struct selection *selection,
                          const struct order_request *request) {
  uint32_t count = request->count, samples = order_narrow_samples(count);
  uint64_t *words = job_allocate(job, samples, 2 * sizeof(uint64_t) + sizeof(uint32_t));
  if (!words)
    return false;
  uint32_t *sample = (uint32_t *)(words + 2 * (size_t)samples);
  for (uint32_t i = 0; i < samples; i++)
    sample[i] = order_sample_place(count, samples, i);
  order_pack(selection->packing, sample, 0, samples, 0, words);
  order_words(selection->packing, words, words + samples, samples, 0, sample);

  int64_t low = rank_beside(request->first, count, samples, -1);
  int64_t high = rank_beside(request->first + request->wanted, count, samples, 1);
  selection->low = low < 0 ? ROW_NONE : sample[low];
  selection->high = high >= samples ? ROW_NONE : sample[high];
  choose_lead(selection, sample, samples, high - low, words);
  job_release(job, words);
  return true;
}

/* Drops the items on one side, -1 or 1, of a pivot, and returns how many are left. Each window of
 * the key is read only for the items that still tie with the pivot. */
static size_t drop_beyond(const struct key_layout *keys, uint32_t pivot, int side, uint32_t *items,
                          size_t count) {
  if (pivot == ROW_NONE)
    return count;
  uint64_t windows[KEY_BLOCK], flip = side < 0 ? UINT64_MAX : 0;
  uint32_t tied[KEY_BLOCK];
  bool beyond[KEY_BLOCK]; /* by item number, since they all come from one block */
  for (size_t i = 0; i < count; i++)
    tied[i] = items[i];
  size_t tied_count = count;
  for (int start = 0; start < keys->width && tied_count; start += 64) {
    int width = MINIMUM(keys->width - start, 64);
    uint64_t edge = key_window(keys, pivot, start, width) ^ flip;
    key_block_gather(keys, tied, tied_count, start, width, windows);
    size_t still_tied = 0;
    for (size_t i = 0; i < tied_count; i++) {
      beyond[tied[i] % KEY_BLOCK] = (windows[i] ^ flip) > edge;
      tied[still_tied] = tied[i];
      still_tied += (windows[i] ^ flip) == edge;
    }
    tied_count = still_tied;
  }
  for (size_t i = 0; i < tied_count; i++)
    beyond[tied[i] % KEY_BLOCK] = (tied[i] ^ flip) > (pivot ^ flip);
  size_t left = 0;
  for (size_t i = 0; i < count; i++) {
    items[left] = items[i];
    left += !beyond[items[i] % KEY_BLOCK];
  }
  return left;
}

static void sift_block(const struct selection *selection, uint32_t first, uint32_t end,
                       uint32_t *kept, struct range_tally *tally) {
  const struct key_layout *keys = selection->packing->keys;
  struct word_range range = selection->lead_range;
  /* With the whole key in hand, a block on the far side of a pivot keeps none of its ties. */
  if (selection->lead == keys->width) {
    if (first > selection->high && range.high-- == 0)
      return;
    range.low += selection->low != ROW_NONE && end <= selection->low && range.low < UINT64_MAX;
  }
  uint64_t windows[KEY_BLOCK];
  key_block_read(keys, first, end, 0, selection->lead, windows);
  size_t passed =
      selection->packing->simd->within(windows, end - first, range, first, kept, &tally->below);
  bool on_low = false, on_high = false;
  for (size_t i = 0; i < passed; i++) {
    on_low |= windows[kept[i] - first] == selection->lead_range.low;
    on_high |= windows[kept[i] - first] == selection->lead_range.high;
  }
  size_t left = on_low ? drop_beyond(keys, selection->low, -1, kept, passed) : passed;
  tally->below += (uint32_t)(passed - left);
  tally->kept += (uint32_t)(on_high ? drop_beyond(keys, selection->high, 1, kept, left) : left);
}

static void sift_range(void *context, size_t first, size_t end, int worker) {
  (void)worker;
  const struct selection *selection = context;
  struct range_tally tally = {0};
  for (size_t block = first; block < end; block += KEY_BLOCK)
    sift_block(selection, (uint32_t)block, (uint32_t)MINIMUM(block + KEY_BLOCK, end),
               selection->kept + first + tally.kept, &tally);
  selection->tallies[first / RANGE_ITEMS] = tally;
}

static void list_ranges(void *context, size_t first, size_t end, int worker) {
  (void)worker;
  const struct selection *selection = context;
  for (size_t range = first; range < end; range++) {
    struct range_tally tally = selection->tallies[range];
    memcpy(selection->listed + tally.kept_before, selection->kept + range * RANGE_ITEMS,
           tally.kept * sizeof(uint32_t));
  }
}

bool order_narrow(struct job *job, const struct packing *packing, struct order_request *request) {
  struct selection selection = {.packing = packing};
  size_t ranges = divide_up(request->count, RANGE_ITEMS);
  if (!choose_pivots(job, &selection, request) ||
      !(selection.kept = job_allocate(job, request->count, sizeof *selection.kept)) ||
      !(selection.tallies = job_allocate(job, ranges, sizeof *selection.tallies)) ||
      !control_ranges(job->control, request->count, RANGE_ITEMS, sift_range, &selection))
    return false;
  uint32_t below = 0, kept = 0;
  for (size_t range = 0; range < ranges; range++) {
    selection.tallies[range].kept_before = kept;
    below += selection.tallies[range].below;
    kept += selection.tallies[range].kept;
  }
  if (below <= request->first && request->first + request->wanted <= below + kept) {
    if (!(selection.listed = job_allocate(job, kept, sizeof *selection.listed)) ||
        !control_ranges(job->control, ranges, 128, list_ranges, &selection))
      return false;
    *request =
        (struct order_request){selection.listed, kept, request->first - below, request->wanted};
    job_note(job, "top-N selection");
  }
  job_release(job, selection.kept);
  job_release(job, selection.tallies);
  return true;
}
