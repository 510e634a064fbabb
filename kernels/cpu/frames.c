/* The steps over window frames, each as a loop of its own. */
#include "kernels/common/frame_steps.h"
#include "kernels/cpu/kernels.h"

enum { TASK_ITEMS = 1 << 15 };

#define AS_LOOP(step, items)                                                                       \
  __attribute__((flatten)) static void step##_range(void *context, size_t first, size_t end,       \
                                                    int worker) {                                  \
    (void)worker;                                                                                  \
    const struct frame_pass pass = *(const struct frame_pass *)context;                            \
    for (size_t index = first; index < end; index++)                                               \
      frame_step(&pass, FRAME_##step, (uint32_t)index);                                            \
  }
FRAME_STEPS(AS_LOOP)

#define AS_ENTRY(step, items) {step##_range, TASK_ITEMS / (items)},
static const struct {
  control_range *range;
  size_t grain;
} loops[] = {FRAME_STEPS(AS_ENTRY)};

bool cpu_step_frames(struct job *job, const struct frame_pass *pass, uint32_t count) {
  return control_ranges(job->control, count, loops[pass->step].grain, loops[pass->step].range,
                        (void *)pass);
}
