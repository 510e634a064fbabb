/* The threaded sort. A round takes every span of the order that is too long for one thread:
 *
 *   plan     a sample of each span gives a digit that cuts it into even buckets
 *   divide   each chunk of a span is packed into words and grouped by bucket, within the cache
 *   finish   a bucket's pieces are collected from all the chunks, and sorted within the cache
 *
 * So a word is written to memory once and read once. A bucket that is still too long, being ties
 * or a tight cluster, is only listed, by all threads, and is a span of the next round. */
#include "kernels/common/serial_sort.h"
#include "kernels/cpu/order.h"

enum {
  CHUNK_WORDS = 32 << 10,
  BUCKET_WORDS = 16 << 10,
  FEWEST_BUCKETS = 16,
  MOST_BUCKETS = 2048,
  OUTER_BUCKETS = 2,
  SAMPLES_PER_BUCKET = 16,
  CELL_BITS = 12,
  CELLS = 1 << CELL_BITS,
  FRACTION_BITS = 16,
  PIECES_AHEAD = 4
};

/* The sample's cumulative distribution, as straight lines across equal cells of its range. Raw
 * leading bits would put half of any doubles in the bucket of their highest exponent. The range
 * leaves out the sample's ends, so that outliers do not stretch it: they get the outer buckets. */
struct digit {
  struct word_range range;
  int shift;                  /* stretches the range to 64 bits */
  uint32_t before[CELLS + 1]; /* the buckets before each cell, with FRACTION_BITS */
};

/* Places first to first + count - 1 of the order, whose keys agree before bit `start`. */
struct span {
  uint32_t first, count;
  int start;
  uint32_t bucket_count;
  size_t first_chunk, chunk_count;
  uint16_t *piece_starts; /* for each chunk, where each bucket starts in it, and then its length */
};

/* A bucket's pieces in some chunks: in all of them, unless the bucket is too long to sort. */
struct share {
  const struct span *span;
  uint32_t bucket, bucket_size;
  uint32_t first_chunk, end_chunk;
  uint32_t first, count;       /* in the order */
  uint64_t any_bits, all_bits; /* of the words, if the bucket is too long */
};

struct radix {
  struct job *job;
  const struct packing *packing;
  const struct order_request *request;
  const uint32_t *listed;
  uint32_t *order;
  uint64_t *words;
  uint64_t *workspaces; /* for each worker, `limit` words and as many spare */
  uint32_t limit, chunk_words;

  struct span *spans, *next_spans;
  size_t span_count;
  struct digit *digits; /* of each span */
  uint32_t *chunk_spans;
  struct share *shares;
  size_t share_count;
};

static uint64_t *workspace_of(const struct radix *radix, int worker) {
  return radix->workspaces + (size_t)worker * 2 * radix->limit;
}

static uint16_t *piece_starts_of(const struct span *span, size_t chunk) {
  return span->piece_starts + chunk * (span->bucket_count + 1);
}

/* ---- Plan ---- */

/* A bucket's worth of samples lies at or below the range's low end, so its two ends fall in
 * different buckets unless they are one key. Either way the round makes progress. */
static void fit_digit(struct digit *digit, uint64_t *sample, uint32_t count, uint64_t item_mask) {
  uint32_t low = SAMPLES_PER_BUCKET, high = count - 1 - SAMPLES_PER_BUCKET;
  serial64_nth_element(sample, count, high);
  serial64_nth_element(sample, high, low);
  digit->range = (struct word_range){sample[low] & ~item_mask, sample[high] | item_mask};
  digit->shift = 64 - bit_width(digit->range.high - digit->range.low);

  memset(digit->before, 0, sizeof digit->before);
  for (uint32_t i = 0; i < count; i++) {
    uint64_t word = MINIMUM(MAXIMUM(sample[i], digit->range.low), digit->range.high) & ~item_mask;
    size_t cell = (word - digit->range.low) << digit->shift >> (64 - CELL_BITS);
    digit->before[cell + 1] += (1 << FRACTION_BITS) / SAMPLES_PER_BUCKET;
  }
  for (size_t cell = 0; cell < CELLS; cell++)
    digit->before[cell + 1] += digit->before[cell];
}

static void plan_span(void *context, size_t index, int worker) {
  const struct radix *radix = context;
  const struct span *span = &radix->spans[index];
  uint64_t *sample = workspace_of(radix, worker);
  uint32_t *items = (uint32_t *)(sample + radix->limit);
  uint32_t count = (span->bucket_count - OUTER_BUCKETS) * SAMPLES_PER_BUCKET;
  for (uint32_t i = 0; i < count; i++) {
    uint32_t place = span->first + order_sample_place(span->count, count, i);
    items[i] = radix->listed ? radix->listed[place] : place;
  }
  order_pack(radix->packing, items, 0, count, span->start, sample);
  fit_digit(&radix->digits[index], sample, count, packing_item_mask(radix->packing));
  for (size_t i = 0; i < span->chunk_count; i++)
    radix->chunk_spans[span->first_chunk + i] = (uint32_t)index;
}

/* ---- Divide ---- */

static inline uint32_t bucket_of(const struct digit *digit, uint64_t key, uint32_t last) {
  uint64_t offset = key - digit->range.low;
  if (__builtin_expect(offset > digit->range.high - digit->range.low, 0))
    return key < digit->range.low ? 0 : last;
  offset <<= digit->shift;
  const uint32_t *cell = digit->before + (offset >> (64 - CELL_BITS));
  uint64_t across = (uint32_t)(offset >> (32 - CELL_BITS));
  uint32_t position = cell[0] + (uint32_t)(across * (cell[1] - cell[0]) >> 32);
  return 1 + (position >> FRACTION_BITS);
}

static void divide_chunk(void *context, size_t task, int worker) {
  const struct radix *radix = context;
  const struct span *span = &radix->spans[radix->chunk_spans[task]];
  const struct digit *restrict digit = &radix->digits[radix->chunk_spans[task]];
  size_t chunk = task - span->first_chunk;
  uint32_t skipped = (uint32_t)chunk * radix->chunk_words, first = span->first + skipped;
  uint32_t count = MINIMUM(span->count - skipped, radix->chunk_words);
  uint64_t *packed = workspace_of(radix, worker), *divided = radix->words + first;
  uint16_t *buckets = (uint16_t *)(packed + radix->limit);
  order_pack(radix->packing, radix->listed, first, count, span->start, packed);

  uint16_t next[MOST_BUCKETS + OUTER_BUCKETS] = {0};
  uint64_t key_mask = ~(uint64_t)packing_item_mask(radix->packing);
#pragma GCC unroll 8
  for (uint32_t i = 0, last = span->bucket_count - 1; i < count; i++) {
    if (i % 8 == 0)
      __builtin_prefetch(divided + i, 1, 2);
    buckets[i] = (uint16_t)bucket_of(digit, packed[i] & key_mask, last);
  }
  /* Counting in the loop above, where each address comes late, took 5% more of the whole sort. */
#pragma GCC unroll 4
  for (uint32_t i = 0; i < count; i++)
    next[buckets[i]]++;
  uint16_t *starts = piece_starts_of(span, chunk);
  starts[0] = 0;
  for (uint32_t bucket = 0; bucket < span->bucket_count; bucket++) {
    starts[bucket + 1] = starts[bucket] + next[bucket];
    next[bucket] = starts[bucket];
  }
#pragma GCC unroll 4
  for (uint32_t i = 0; i < count; i++)
    divided[next[buckets[i]]++] = packed[i];
}

/* ---- Finish ---- */

struct piece {
  const uint64_t *words;
  uint32_t count;
};

static struct piece piece_of(const struct radix *radix, const struct share *share, size_t chunk) {
  const uint16_t *start = piece_starts_of(share->span, chunk) + share->bucket;
  const uint64_t *words = radix->words + share->span->first + chunk * radix->chunk_words;
  return (struct piece){words + start[0], (uint32_t)(start[1] - start[0])};
}

static void add_long_bucket(struct radix *radix, struct share share) {
  share.count = 0;
  for (uint32_t chunk = 0; chunk < share.span->chunk_count; chunk++) {
    share.count += piece_of(radix, &share, chunk).count;
    if (share.count < radix->limit && chunk + 1 < share.span->chunk_count)
      continue;
    share.end_chunk = chunk + 1;
    radix->shares[radix->share_count++] = share;
    share.first_chunk = chunk + 1;
    share.first += share.count;
    share.count = 0;
  }
}

/* Shares out the buckets that hold any of the places asked for. */
static bool add_shares(struct radix *radix, const struct span *span) {
  uint32_t starts[MOST_BUCKETS + OUTER_BUCKETS + 1] = {0};
  for (size_t chunk = 0; chunk < span->chunk_count; chunk++) {
    const uint16_t *piece_starts = piece_starts_of(span, chunk);
    for (size_t bucket = 0; bucket <= span->bucket_count; bucket++)
      starts[bucket] += piece_starts[bucket];
    if (chunk % 1024 == 1023 && !control_continue(radix->job->control))
      return false;
  }
  const struct order_request *request = radix->request;
  for (uint32_t bucket = 0; bucket < span->bucket_count; bucket++) {
    uint32_t first = span->first + starts[bucket], size = starts[bucket + 1] - starts[bucket];
    if (!size || first + size <= request->first || first >= request->first + request->wanted)
      continue;
    struct share share = {.span = span,
                          .bucket = bucket,
                          .bucket_size = size,
                          .end_chunk = (uint32_t)span->chunk_count,
                          .first = first,
                          .count = size,
                          .all_bits = UINT64_MAX};
    if (size <= radix->limit) {
      radix->shares[radix->share_count++] = share;
      continue;
    }
    add_long_bucket(radix, share);
    if (!control_continue(radix->job->control))
      return false;
  }
  return true;
}

static void list_share(const struct radix *radix, struct share *share) {
  uint32_t *items = radix->order + share->first, mask = packing_item_mask(radix->packing);
  uint64_t any_bits = 0, all_bits = UINT64_MAX;
  for (size_t chunk = share->first_chunk; chunk < share->end_chunk; chunk++) {
    struct piece piece = piece_of(radix, share, chunk);
    for (uint32_t i = 0; i < piece.count; i++) {
      *items++ = (uint32_t)piece.words[i] & mask;
      any_bits |= piece.words[i];
      all_bits &= piece.words[i];
    }
  }
  share->any_bits = any_bits;
  share->all_bits = all_bits;
}

static void sort_share(const struct radix *radix, const struct share *share, uint64_t *words) {
  uint64_t *end = words;
  for (size_t chunk = 0; chunk < share->end_chunk; chunk++) {
    if (chunk + PIECES_AHEAD < share->end_chunk) {
      struct piece ahead = piece_of(radix, share, chunk + PIECES_AHEAD);
      for (uint32_t i = 0; i < MINIMUM(ahead.count, 128); i += 8)
        __builtin_prefetch(ahead.words + i);
    }
    struct piece piece = piece_of(radix, share, chunk);
    memcpy(end, piece.words, piece.count * sizeof *end);
    end += piece.count;
  }
  order_words(radix->packing, words, words + radix->limit, share->count, share->span->start,
              radix->order + share->first);
}

static void finish_share(void *context, size_t task, int worker) {
  const struct radix *radix = context;
  struct share *share = &radix->shares[task];
  if (share->bucket_size > radix->limit)
    list_share(radix, share);
  else
    sort_share(radix, share, workspace_of(radix, worker));
}

/* ---- Rounds ---- */

/* Each long bucket goes on from the first bit in which its keys differ, if any does. */
static void carry_long_buckets(struct radix *radix) {
  const struct packing *packing = radix->packing;
  struct span *spans = radix->next_spans;
  size_t count = 0;
  uint64_t any_bits = 0, all_bits = UINT64_MAX;
  for (size_t i = 0; i < radix->share_count; i++) {
    const struct share *share = &radix->shares[i];
    any_bits |= share->any_bits;
    all_bits &= share->all_bits;
    if (share->bucket_size <= radix->limit || share->end_chunk < share->span->chunk_count)
      continue;
    int start = share->span->start + packing_width(packing, share->span->start) -
                bit_width((any_bits ^ all_bits) >> packing->item_bits);
    if (start < packing->keys->width)
      spans[count++] = (struct span){.first = share->first + share->count - share->bucket_size,
                                     .count = share->bucket_size,
                                     .start = start};
    any_bits = 0;
    all_bits = UINT64_MAX;
  }
  radix->next_spans = radix->spans;
  radix->spans = spans;
  radix->span_count = count;
  radix->listed = radix->order;
}

/* Sizes the spans and allocates the round's tables. Returns its chunks, or 0 on failure. */
static size_t lay_out_round(struct radix *radix) {
  struct job *job = radix->job;
  size_t chunks = 0, pieces = 0, shares = 0;
  uint32_t most_buckets = MINIMUM(MOST_BUCKETS, radix->limit / SAMPLES_PER_BUCKET);
  for (struct span *span = radix->spans; span < radix->spans + radix->span_count; span++) {
    uint32_t buckets = span->count / MINIMUM(BUCKET_WORDS, radix->limit / 4);
    span->bucket_count = MINIMUM(MAXIMUM(buckets, FEWEST_BUCKETS), most_buckets) + OUTER_BUCKETS;
    span->first_chunk = chunks;
    span->chunk_count = divide_up(span->count, radix->chunk_words);
    chunks += span->chunk_count;
    pieces += span->chunk_count * (span->bucket_count + 1);
    shares += span->bucket_count + span->count / radix->limit;
  }
  uint16_t *piece_starts = job_allocate(job, pieces, sizeof *piece_starts);
  if (!piece_starts ||
      !(radix->digits = job_allocate(job, radix->span_count, sizeof *radix->digits)) ||
      !(radix->chunk_spans = job_allocate(job, chunks, sizeof *radix->chunk_spans)) ||
      !(radix->shares = job_allocate(job, shares, sizeof *radix->shares)))
    return 0;
  for (struct span *span = radix->spans; span < radix->spans + radix->span_count; span++) {
    span->piece_starts = piece_starts;
    piece_starts = piece_starts_of(span, span->chunk_count);
  }
  radix->share_count = 0;
  return chunks;
}

static bool run_round(struct radix *radix) {
  struct control *control = radix->job->control;
  size_t mark = radix->job->block_count, chunks = lay_out_round(radix);
  if (!chunks || !control_continue(control) ||
      !control_each(control, radix->span_count, plan_span, radix) ||
      !control_each(control, chunks, divide_chunk, radix))
    return false;
  for (size_t i = 0; i < radix->span_count; i++)
    if (!add_shares(radix, &radix->spans[i]))
      return false;
  if (!control_each(control, radix->share_count, finish_share, radix))
    return false;
  carry_long_buckets(radix);
  job_rewind(radix->job, mark);
  return true;
}

bool order_by_radix(struct job *job, const struct packing *packing,
                    const struct order_request *request, uint32_t *order) {
  size_t mark = job->block_count;
  uint32_t count = request->count, threads = (uint32_t)job->control->threads;
  uint32_t workers = MINIMUM(threads, count / ORDER_THREAD_SHARE);
  /* This keeps the workspaces under 6 bytes an item, and gives each worker several tasks. */
  uint32_t limit = MINIMUM(count / workers / 3, WORD_SORT_LIMIT);
  struct radix radix = {.job = job,
                        .packing = packing,
                        .request = request,
                        .listed = request->listed,
                        .order = order,
                        .limit = limit,
                        .chunk_words = MINIMUM(limit, CHUNK_WORDS),
                        .span_count = 1};
  if (!(radix.words = job_allocate(job, count, sizeof(uint64_t))) ||
      !(radix.workspaces = job_allocate(job, (size_t)workers * 2 * limit, sizeof(uint64_t))) ||
      !(radix.spans = job_allocate(job, 2 * (count / limit), sizeof(struct span))))
    return false;
  radix.next_spans = radix.spans + count / limit;
  radix.spans[0] = (struct span){.count = count};

  bool ran = true;
  job->control->threads = (int)workers;
  while (ran && radix.span_count)
    ran = run_round(&radix);
  job->control->threads = (int)threads;
  job_rewind(job, mark);
  return ran;
}
