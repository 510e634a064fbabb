/* The parts of cpu_order.
 *
 * Items are sorted as words: a window of the key's bits, above the item's number. Words are all
 * different, so an unstable network gives a stable order. Items whose windows tie are sorted again
 * on the next window. Every list of items still to be sorted is ascending. */
#ifndef GPUSORT_CPU_ORDER_H
#define GPUSORT_CPU_ORDER_H

#include "kernels/cpu/kernels.h"
#include "kernels/cpu/word_sort.h"

/* How items become words. */
struct packing {
  const struct simd *simd;
  const struct key_layout *keys;
  int item_bits;
};

/* Items, of which places first to first + wanted - 1 in their order are asked for. */
struct order_request {
  uint32_t *listed; /* ascending, and free to be overwritten; NULL for 0 to count - 1 */
  uint32_t count, first, wanted;
};

/* The width of the window that starts at key bit `start`. */
static inline int packing_width(const struct packing *packing, int start) {
  return MINIMUM(packing->keys->width - start, 64 - packing->item_bits);
}

static inline uint32_t packing_item_mask(const struct packing *packing) {
  return (uint32_t)(((uint64_t)1 << packing->item_bits) - 1);
}

/* ---- order_serial.c: one thread's work ---- */

/* The words of listed[first] onwards, or of items `first` onwards if none are listed. */
void order_pack(const struct packing *packing, const uint32_t *listed, uint32_t first,
                uint32_t count, int start, uint64_t *words);

/* Writes the items of up to WORD_SORT_LIMIT words in order. The words were packed from `start`, and
 * their keys agree before it. They are overwritten, and so are as many spare ones. */
void order_words(const struct packing *packing, uint64_t *words, uint64_t *spare, uint32_t count,
                 int start, uint32_t *items);

/* An arbitrary place in part `index` of `count` places cut into `parts`, which is at most count. */
uint32_t order_sample_place(uint32_t count, uint32_t parts, uint32_t index);

/* ---- order_radix.c ---- */

/* Fewer items than this for each thread are not worth starting it. */
enum { ORDER_THREAD_SHARE = 32 << 10 };

/* Sorts at least the places asked for into `order`, which holds request->count items and may be the
 * request's list. There must be at least ORDER_THREAD_SHARE. */
bool order_by_radix(struct job *job, const struct packing *packing,
                    const struct order_request *request, uint32_t *order);

/* ---- order_select.c ---- */

/* Whether order_narrow is likely to be worth its pass. */
bool order_is_narrow(const struct order_request *request);

/* The size of the sample that it takes, at order_sample_place. */
uint32_t order_narrow_samples(uint32_t count);

/* Turns a request for unlisted items into one with the same answer and a short list, which is the
 * job's. If the sample misleads, the request stays as it is. */
bool order_narrow(struct job *job, const struct packing *packing, struct order_request *request);

#endif
