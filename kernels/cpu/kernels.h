/* The CPU backend's kernels. kernels.h says what each does. */
#ifndef GPUSORT_CPU_KERNELS_H
#define GPUSORT_CPU_KERNELS_H

#include "kernels/kernels.h"

bool cpu_copy(struct job *job, void *to, const void *from, size_t bytes);
bool cpu_clear(struct job *job, void *memory, size_t bytes);
/* memset, on all threads. */
bool cpu_fill(struct job *job, void *memory, int byte, size_t bytes);
bool cpu_summarize(struct job *job, const struct vector *values, uint32_t count,
                   struct summary *summary);
bool cpu_gather(struct job *job, const struct vector *values, uint32_t count, struct output out);
bool cpu_scatter(struct job *job, const struct vector *values, const uint32_t *places,
                 uint32_t count, struct output out);
bool cpu_splice(struct job *job, const struct splice_request *request, uint32_t count,
                struct output out);
/* The same where `out` is the old vector's own memory, which holds `old_count` items and has room
 * for `count`. No old piece moves by more than SPLICE_LONGEST_MOVE. Fails only for lack of memory,
 * with nothing written. */
enum { SPLICE_LONGEST_MOVE = 4096 };
bool cpu_splice_in_place(struct control *control, const struct splice_request *request,
                         uint32_t old_count, uint32_t count, struct output out);
bool cpu_list_rows(struct job *job, const struct vector *values, uint64_t base, uint32_t null_row,
                   uint32_t count, uint32_t *out);
bool cpu_compose(struct job *job, const uint32_t *outer, const uint32_t *inner, uint32_t count,
                 uint32_t *out);
bool cpu_invert(struct job *job, const uint32_t *permutation, uint32_t count, uint32_t *out);
bool cpu_evaluate(struct job *job, const struct program *program, uint32_t count,
                  struct output out);
bool cpu_filter(struct job *job, const struct program *program, uint32_t count, uint32_t **items,
                uint32_t *kept);
bool cpu_interpret(struct job *job, const struct scalar_pass *pass, uint32_t count);
bool cpu_order(struct job *job, const struct key_layout *keys, uint32_t count, uint32_t first,
               uint32_t wanted, uint32_t *items);
bool cpu_split(struct job *job, const struct key_layout *keys, uint32_t count,
               struct segments *segments);
bool cpu_join(struct job *job, const struct join_request *request, struct join_pairs *pairs);
bool cpu_first_of_pairs(struct job *job, const uint32_t *lefts, const uint32_t *rights,
                        uint32_t pair_count, bool again, uint32_t count, uint32_t *out);
bool cpu_group(struct job *job, const struct key_layout *keys, uint32_t count,
               struct groups *groups);
bool cpu_group_sum(struct job *job, const struct groups *groups, const struct sum_request *request,
                   uint32_t count, struct output out);
bool cpu_group_extreme(struct job *job, const struct groups *groups, const struct vector *values,
                       const struct summary *summary, bool greatest, uint32_t count,
                       uint32_t *items);
bool cpu_percentile(struct job *job, const struct vector *sorted, const struct segments *segments,
                    double percent, struct output out);
bool cpu_accumulate(struct job *job, const struct vector *values, const struct summary *summary,
                    uint32_t count, struct exact_sum *sum);
bool cpu_adjacent_difference(struct job *job, const struct difference_request *request,
                             uint32_t count, struct output out);
bool cpu_shift(struct job *job, const struct segments *partitions, int64_t offset, uint32_t count,
               uint32_t *items);
bool cpu_segment_ends(struct job *job, const struct segments *segments, uint32_t count,
                      uint32_t *items);
bool cpu_rank(struct job *job, enum rank_function function, const struct segments *partitions,
              const struct segments *peers, uint32_t count, uint64_t *out);
bool cpu_running_sum(struct job *job, const struct segments *partitions,
                     const struct sum_request *request, uint32_t preceding, uint32_t count,
                     struct output out);
bool cpu_running_extreme(struct job *job, const struct segments *partitions,
                         const struct vector *values, bool greatest, uint32_t count,
                         uint32_t *items);
bool cpu_step_frames(struct job *job, const struct frame_pass *pass, uint32_t count);

#endif
