/* The one interface to the kernels, which the CPU and CUDA backends both implement.
 *
 * Throughout:
 * - An item is a position in a kernel's input, and a place is a position in some order of the
 * items. A row is a position in a stored array, which a vector's `rows` can give for each item.
 * - Arrays are in the backend's memory, and structs and counts on the host. The caller allocates
 *   outputs, except where their size is the answer: those come from the job.
 * - Calls take effect in order, but may return before the work is done. Only results on the host
 *   are waited for.
 * - Any count may be 0, and any vector may have `rows` and `tags`.
 * - TAG_ERROR reaches only summarize, gather, scatter, splice, evaluate, interpret and
 *   adjacent_difference.
 * - On failure a kernel returns false, with the cause in job->control->status. On success it has
 *   released its scratch memory. */
#ifndef GPUSORT_KERNELS_H
#define GPUSORT_KERNELS_H

#include "kernels/common/job.h"
#include "kernels/common/key.h"
#include "kernels/common/program.h"
#include "kernels/common/splice.h"
#include "kernels/scalar/scalar_program.h"

BEGIN_C

struct exact_sum;  /* kernels/common/exact_sum.h */
struct frame_pass; /* kernels/common/frame_pass.h */

/* Runs of neighbouring items: partitions, peers, or sorted groups. */
struct segments {
  uint32_t count;
  uint32_t *ids;    /* each item's segment */
  uint32_t *starts; /* each segment's first item, and then the number of items */
};

/* Items divided into groups, which are numbered in key order. */
enum groups_form {
  GROUPS_SINGLE, /* one group, even of no items; only `count` is set */
  GROUPS_SORTED, /* group g is segment g of the items taken in `order` */
  GROUPS_SLOTTED /* narrow keys, which index a table of accumulators */
};

struct groups {
  enum groups_form form;
  uint32_t count;
  uint32_t *first_items; /* each group's earliest item */

  uint32_t *order; /* NULL if the items are in order already */
  struct segments segments;

  uint32_t slot_count;
  uint32_t *item_slots, *group_slots;
};

/* SQLite's functions of these names, over numbers and NULL; count takes any value. Sums are exact
 * and rounded once. A sum of integers alone is an integer, or value_overflow() if it does not fit.
 */
enum sum_function { SUM_COUNT, SUM_SUM, SUM_TOTAL, SUM_AVG };

struct sum_request {
  enum sum_function function;
  const struct vector *values; /* NULL for count(*) */
  const struct summary *summary;
};

enum rank_function { RANK_ROW_NUMBER, RANK_RANK, RANK_DENSE_RANK };

/* left[i] - right[i + offset], with SQLite's NULL and overflow rules; the second is NULL where
 * i + offset lies outside item i's partition. The operands hold no codes, and may be the same
 * vector. The output's tags are optional. */
struct difference_request {
  struct vector left, right;
  int64_t offset;                    /* -1 for lag, 1 for lead; within 2^32 of 0 */
  bool swapped;                      /* right[i + offset] - left[i] instead */
  const struct segments *partitions; /* NULL for one partition */
};

/* For running_sum: the frame starts with the partition. */
#define UNBOUNDED_PRECEDING UINT32_MAX

enum match_kind {
  MATCH_PAIRS,         /* every pair of a left and a right item that match */
  MATCH_PAIRS_OR_NONE, /* the same, and (left, ROW_NONE) for a left item with no match */
  MATCH_FIRST          /* one pair for each left item: its first match, or ROW_NONE */
};

/* The layouts are built from the same summaries in the same order, so that their keys compare as
 * strings of bits. NULL is a value like any other, and with no fields all keys are equal.
 *
 * On equality, items match if their keys are equal. Pairs are in order of left item, and then of
 * right item.
 *
 * On a range, a right item matches if left <= its key <= left_high. A bound may have fewer fields
 * than the right key, and is compared with only that many. Pairs are in order of left item, then of
 * right key, and then of right item.
 *
 * MATCH_FIRST ignores the last three members, and does not wait for a join on equality. */
struct join_request {
  enum match_kind kind;
  uint32_t left_count, right_count;
  const struct key_layout *left, *right;
  const struct key_layout *left_high; /* NULL for a join on equality */
  bool low_excluded, high_excluded;   /* < in place of <= */
  uint64_t first;                     /* the window of pairs wanted ... */
  uint32_t wanted;  /* ... is first to first + wanted - 1, as far as there are any */
  bool all_or_none; /* if the total is more than `wanted`, give only the total, and no lists */
};

struct join_pairs {
  uint64_t total; /* of the whole join, counted before anything of that size is allocated */
  uint32_t count; /* in the window */
  /* From the job. `left` is NULL if pair i is left item i, for all left items. */
  uint32_t *left, *right;
  bool gaps; /* `right` may hold ROW_NONE */
};

struct kernels {
  /* Use these two through backend_allocate or a job. */
  void *(*allocate)(struct backend *backend, size_t bytes, struct status *status);
  void (*release)(struct backend *backend, void *block, size_t bytes);
  /* `release` for a block that several backends have read. Any thread may call it, whoever has the
   * backend, once each reader has called `finish`. It charges no budget. */
  void (*release_shared)(struct backend *backend, void *block, size_t bytes);
  /* Waits for the work that is queued, and notices no interrupt. False if any of it failed. */
  bool (*finish)(struct backend *backend);
  /* Returns pooled memory that is not in use to the system, apart from about `kept_bytes`. The host
   * lets the system take even that if it runs short. */
  void (*trim)(struct backend *backend, size_t kept_bytes);
  void (*close)(struct backend *backend);
  /* The host side of a copy is finished with on return. */
  bool (*upload)(struct job *job, void *to, const void *from_host, size_t bytes);
  bool (*download)(struct job *job, void *to_host, const void *from, size_t bytes);
  /* Within the backend's memory, at any alignment. The two must not overlap. */
  bool (*copy)(struct job *job, void *to, const void *from, size_t bytes);
  bool (*clear)(struct job *job, void *memory, size_t bytes);

  /* The tightest summary. */
  bool (*summarize)(struct job *job, const struct vector *values, uint32_t count,
                    struct summary *summary);
  /* Copies a vector out flat. Here alone its rows may hold ROW_NONE, which gives NULL. Tags are
   * optional, and the output may start at any item of a block. */
  bool (*gather)(struct job *job, const struct vector *values, uint32_t count, struct output out);
  /* Writes value i at place places[i] of the output, which has tags. The places differ. */
  bool (*scatter)(struct job *job, const struct vector *values, const uint32_t *places,
                  uint32_t count, struct output out);
  /* Tags are optional. */
  bool (*splice)(struct job *job, const struct splice_request *request, uint32_t count,
                 struct output out);
  /* Makes a list of rows out of integers or codes: each less `base`, and `null_row` for NULL. */
  bool (*list_rows)(struct job *job, const struct vector *values, uint64_t base, uint32_t null_row,
                    uint32_t count, uint32_t *out);
  /* out[i] = outer[inner[i]], or ROW_NONE where inner[i] is. `outer` may hold it too. */
  bool (*compose)(struct job *job, const uint32_t *outer, const uint32_t *inner, uint32_t count,
                  uint32_t *out);
  /* out[permutation[i]] = i. */
  bool (*invert)(struct job *job, const uint32_t *permutation, uint32_t count, uint32_t *out);
  /* Tags are optional. */
  bool (*evaluate)(struct job *job, const struct program *program, uint32_t count,
                   struct output out);
  /* The items for which the program yields a number other than zero, ascending. */
  bool (*filter)(struct job *job, const struct program *program, uint32_t count, uint32_t **items,
                 uint32_t *kept);
  /* scalar_run_item for each item. Use it through scalar_compute. */
  bool (*interpret)(struct job *job, const struct scalar_pass *pass, uint32_t count);

  /* Places first to first + wanted - 1 of the stable order of the items, which lie within count.
   * A narrow range is found by selection. */
  bool (*order)(struct job *job, const struct key_layout *keys, uint32_t count, uint32_t first,
                uint32_t wanted, uint32_t *items);
  /* Starts a segment wherever an item's key differs from the one before. Items with equal keys
   * must be neighbours, as they are after a sort. */
  bool (*split)(struct job *job, const struct key_layout *keys, uint32_t count,
                struct segments *segments);

  bool (*join)(struct job *job, const struct join_request *request, struct join_pairs *pairs);
  /* out[i] = the least rights[j] with lefts[j] == i, or else ROW_NONE, for each i below `count`.
   * With `again`, out holds such values from earlier pairs, and only gets lower. NULL lefts are 0,
   * 1, 2... */
  bool (*first_of_pairs)(struct job *job, const uint32_t *lefts, const uint32_t *rights,
                         uint32_t pair_count, bool again, uint32_t count, uint32_t *out);

  /* Gives GROUPS_SORTED or GROUPS_SLOTTED. */
  bool (*group)(struct job *job, const struct key_layout *keys, uint32_t count,
                struct groups *groups);
  /* One value for each group. */
  bool (*group_sum)(struct job *job, const struct groups *groups, const struct sum_request *request,
                    uint32_t count, struct output out);
  /* For each group, the earliest item with the least or greatest value; ROW_NONE if all are NULL.
   */
  bool (*group_extreme)(struct job *job, const struct groups *groups, const struct vector *values,
                        const struct summary *summary, bool greatest, uint32_t count,
                        uint32_t *items);
  /* For each segment of finite numbers in ascending order, NULLs first: the REAL `percent` of the
   * way through its numbers, interpolated; NULL if it has none. */
  bool (*percentile)(struct job *job, const struct vector *sorted, const struct segments *segments,
                     double percent, struct output out);
  /* Adds numbers and NULLs to a sum on the host. */
  bool (*accumulate)(struct job *job, const struct vector *values, const struct summary *summary,
                     uint32_t count, struct exact_sum *sum);

  /* Windows, over items that are in order already. Peers divide partitions. For
   * adjacent_difference, shift, segment_ends and rank, NULL segments are one of all the items. */
  bool (*adjacent_difference)(struct job *job, const struct difference_request *request,
                              uint32_t count, struct output out);
  /* items[i] = i + offset, or ROW_NONE if that is in another partition. */
  bool (*shift)(struct job *job, const struct segments *partitions, int64_t offset, uint32_t count,
                uint32_t *items);
  /* items[i] = the last item of i's segment. */
  bool (*segment_ends)(struct job *job, const struct segments *segments, uint32_t count,
                       uint32_t *items);
  /* Integers from 1. RANK_ROW_NUMBER needs no peers. */
  bool (*rank)(struct job *job, enum rank_function function, const struct segments *partitions,
               const struct segments *peers, uint32_t count, uint64_t *out);
  /* For each item, the function of itself and up to `preceding` items of its partition before it.
   */
  bool (*running_sum)(struct job *job, const struct segments *partitions,
                      const struct sum_request *request, uint32_t preceding, uint32_t count,
                      struct output out);
  /* As group_extreme, from the start of each item's partition up to the item. */
  bool (*running_extreme)(struct job *job, const struct segments *partitions,
                          const struct vector *values, bool greatest, uint32_t count,
                          uint32_t *items);
  /* frame_step for each index below `count`. Use it through kernels/common/frames.h. */
  bool (*step_frames)(struct job *job, const struct frame_pass *pass, uint32_t count);
};

/* The members from `copy` on, in order. A backend declares each as cpu_ or cuda_ and its name. */
// clang-format off
#define EACH_KERNEL(X) \
  X(copy) X(clear) X(summarize) X(gather) X(scatter) X(splice) X(list_rows) X(compose) X(invert) \
  X(evaluate) X(filter) X(interpret) X(order) X(split) X(join) X(first_of_pairs) X(group) \
  X(group_sum) X(group_extreme) X(percentile) X(accumulate) X(adjacent_difference) X(shift) \
  X(segment_ends) X(rank) X(running_sum) X(running_extreme) X(step_frames)
// clang-format on
#define KERNEL_TYPE(name) __typeof__(*((struct kernels *)NULL)->name)

/* Close a backend through its kernels, once all its memory is released. NULL on failure. */
struct backend *cpu_backend_open(struct status *status);

/* "avx512", "avx2" or "portable": the vector code that this processor runs. */
const char *cpu_vector_level(void);

/* CUDA starts on a device only when asked to, and then serves the whole process until gpu_stop. */
enum gpu_state {
  GPU_NOT_STARTED,
  /* Likewise, but the program has loaded CUDA itself and not yet started it. A start would fix
   * which devices the program sees, and leave its forked children without CUDA. */
  GPU_LEFT_TO_PROGRAM,
  GPU_STARTING,
  GPU_READY,
  GPU_UNAVAILABLE
};

struct gpu_description {
  char name[256];
  int compute_capability; /* 90 for 9.0 */
  int driver_version, runtime_version;
  bool integrated; /* its memory is the host's */
  size_t total_bytes;
  size_t usable_bytes; /* now: those that are free, and those that gpusort has */
};

/* Whether this build has CUDA code in it. */
bool gpu_compiled(void);

/* Never waits, and never starts anything. A child forked after a start finds GPU_UNAVAILABLE. */
enum gpu_state gpu_current_state(int device);

/* Starts CUDA on another thread, if nothing has yet. */
void gpu_start_in_background(int device);

/* Starts CUDA or waits for it. Both fail with STATUS_DEVICE and the reason that there is no GPU. */
bool gpu_describe(int device, struct gpu_description *description, struct status *status);
struct backend *gpu_backend_open(int device, struct status *status);

/* Gives up every card, and cuts short any start. Every backend must be closed, and no other thread
 * may use these functions meanwhile. CUDA can then be started again. */
void gpu_stop(void);

END_C

#endif
