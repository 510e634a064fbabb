/* The CUDA backend's kernels. kernels.h says what each does. */
#ifndef GPUSORT_CUDA_KERNELS_CUH
#define GPUSORT_CUDA_KERNELS_CUH

#include "kernels/cuda/launch.cuh"

bool cuda_upload(struct job *job, void *to, const void *from_host, size_t bytes);
bool cuda_download(struct job *job, void *to_host, const void *from, size_t bytes);
bool cuda_copy(struct job *job, void *to, const void *from, size_t bytes);
bool cuda_clear(struct job *job, void *memory, size_t bytes);
bool cuda_summarize(struct job *job, const struct vector *values, uint32_t count,
                    struct summary *summary);
bool cuda_gather(struct job *job, const struct vector *values, uint32_t count, struct output out);
bool cuda_scatter(struct job *job, const struct vector *values, const uint32_t *places,
                  uint32_t count, struct output out);
bool cuda_splice(struct job *job, const struct splice_request *request, uint32_t count,
                 struct output out);
bool cuda_list_rows(struct job *job, const struct vector *values, uint64_t base, uint32_t null_row,
                    uint32_t count, uint32_t *out);
bool cuda_compose(struct job *job, const uint32_t *outer, const uint32_t *inner, uint32_t count,
                  uint32_t *out);
bool cuda_invert(struct job *job, const uint32_t *permutation, uint32_t count, uint32_t *out);
bool cuda_evaluate(struct job *job, const struct program *program, uint32_t count,
                   struct output out);
bool cuda_filter(struct job *job, const struct program *program, uint32_t count, uint32_t **items,
                 uint32_t *kept);
bool cuda_interpret(struct job *job, const struct scalar_pass *pass, uint32_t count);
bool cuda_order(struct job *job, const struct key_layout *keys, uint32_t count, uint32_t first,
                uint32_t wanted, uint32_t *items);
bool cuda_split(struct job *job, const struct key_layout *keys, uint32_t count,
                struct segments *segments);
bool cuda_join(struct job *job, const struct join_request *request, struct join_pairs *pairs);
bool cuda_first_of_pairs(struct job *job, const uint32_t *lefts, const uint32_t *rights,
                         uint32_t pair_count, bool again, uint32_t count, uint32_t *out);
bool cuda_group(struct job *job, const struct key_layout *keys, uint32_t count,
                struct groups *groups);
bool cuda_group_sum(struct job *job, const struct groups *groups, const struct sum_request *request,
                    uint32_t count, struct output out);
bool cuda_group_extreme(struct job *job, const struct groups *groups, const struct vector *values,
                        const struct summary *summary, bool greatest, uint32_t count,
                        uint32_t *items);
bool cuda_percentile(struct job *job, const struct vector *sorted, const struct segments *segments,
                     double percent, struct output out);
bool cuda_accumulate(struct job *job, const struct vector *values, const struct summary *summary,
                     uint32_t count, struct exact_sum *sum);
bool cuda_adjacent_difference(struct job *job, const struct difference_request *request,
                              uint32_t count, struct output out);
bool cuda_shift(struct job *job, const struct segments *partitions, int64_t offset, uint32_t count,
                uint32_t *items);
bool cuda_segment_ends(struct job *job, const struct segments *segments, uint32_t count,
                       uint32_t *items);
bool cuda_rank(struct job *job, enum rank_function function, const struct segments *partitions,
               const struct segments *peers, uint32_t count, uint64_t *out);
bool cuda_running_sum(struct job *job, const struct segments *partitions,
                      const struct sum_request *request, uint32_t preceding, uint32_t count,
                      struct output out);
bool cuda_running_extreme(struct job *job, const struct segments *partitions,
                          const struct vector *values, bool greatest, uint32_t count,
                          uint32_t *items);
bool cuda_step_frames(struct job *job, const struct frame_pass *pass, uint32_t count);

#endif
