/* The arithmetic behind the GPU's ordering: which items are sampled, where a selection sets its
 * pivots, and which key bits a round of sorting takes. None of it can change an answer, only the
 * time that it takes. */
#ifndef GPUSORT_COMMON_ORDER_PLAN_H
#define GPUSORT_COMMON_ORDER_PLAN_H

#include "kernels/common/portable.h"

BEGIN_C

enum { SURVEY_SAMPLE_BITS = 12, SURVEY_SAMPLES = 1 << SURVEY_SAMPLE_BITS };

/* A position below `count`, chosen by a hash so that data with a period does not bias a sample. */
HOST_DEVICE uint32_t random_position(uint32_t sample, uint32_t count) {
  uint32_t hash = (sample + 1) * 0x9e3779b9U;
  hash = (hash ^ hash >> 16) * 0x85ebca6bU;
  hash = (hash ^ hash >> 13) * 0xc2b2ae35U;
  return (uint32_t)((uint64_t)count * (hash ^ hash >> 16) >> 32);
}

/* One position from each of 2^sample_bits equal stretches of at least that many positions. */
HOST_DEVICE uint32_t sample_position(uint32_t sample, int sample_bits, uint32_t count) {
  uint32_t begin = (uint32_t)((uint64_t)sample * count >> sample_bits);
  uint32_t end = (uint32_t)((uint64_t)(sample + 1) * count >> sample_bits);
  return begin + random_position(sample, end - begin);
}

/* With 8 samples to a bucket, one bucket in ten million is over 4 times the mean. A block holds 4
 * times the greatest mean. */
enum {
  PARTITION_MIN_COUNT = 2049,
  PARTITION_MAX_COUNT = 1 << 19,
  PARTITION_OVERSAMPLING_BITS = 3,
  PARTITION_MEAN_LIMIT = 1024
};

/* A partition has 2^bits buckets. */
int partition_bucket_bits(uint32_t count);

/* The wanted places almost surely lie between two places of the sorted sample, and at most
 * `capacity` items do. A range near either end of the order has no pivot on that side. */
struct selection_plan {
  int sample_bits;
  bool bounded_below, bounded_above;
  uint32_t low, high; /* places in the sample */
  uint32_t capacity;
};

/* False if selecting would discard too little to pay. */
bool selection_plan_make(uint32_t count, uint32_t first, uint32_t wanted,
                         struct selection_plan *plan);

/* A word holds, from the top: the number of its item's tie run, `key_bits` of the key from bit
 * `start` on, and the item. A sort may leave the lowest `unsorted_bits` of those key bits alone. */
struct word_format {
  int run_bits, key_bits, item_bits;
  int start, unsorted_bits;
};

/* The word that holds the most of a key's remaining bits, all of them to be sorted. */
struct word_format word_format_make(int key_width, int start, uint32_t run_count, int item_bits);

/* Has a radix sort take only as many passes as cover the `telling_bits` leading bits of the word,
 * unless one more would spare the mending. */
void word_format_limit(struct word_format *format, int key_width, int telling_bits);

/* The leading key bits after which few of `count` items still tie. For the keys at each of
 * SURVEY_SAMPLES random positions, `shared_bits` holds the most leading bits that it shares with an
 * unequal one. */
int survey_telling_bits(const uint8_t *shared_bits, uint32_t count);

/* Whether the same survey foresees long runs of unequal keys that share this many leading bits. */
bool survey_foresees_long_runs(const uint8_t *shared_bits, uint32_t count, int prefix);

END_C

#endif
