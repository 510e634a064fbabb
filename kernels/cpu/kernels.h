/* The CPU backend's kernels. kernels.h says what each does. */
#ifndef GPUSORT_CPU_KERNELS_H
#define GPUSORT_CPU_KERNELS_H

#include "kernels/kernels.h"

#define DECLARE(name) KERNEL_TYPE(name) cpu_##name;
EACH_KERNEL(DECLARE)
#undef DECLARE

/* memset, on all threads. */
bool cpu_fill(struct job *job, void *memory, int byte, size_t bytes);

/* cpu_splice, where `out` is the old vector's own memory, which holds `old_count` items and has
 * room for `count`. No old piece moves by more than SPLICE_LONGEST_MOVE. Fails only for lack of
 * memory, with nothing written. */
enum { SPLICE_LONGEST_MOVE = 4096 };
bool cpu_splice_in_place(struct control *control, const struct splice_request *request,
                         uint32_t old_count, uint32_t count, struct output out);

#endif
