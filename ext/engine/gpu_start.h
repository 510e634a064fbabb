/* When CUDA starts unasked, under backend = 'auto'.
 *
 * A start takes some 300 ms, and a process that exits meanwhile has to wait for it. So it is put
 * off until the process has shown that it will last. It then begins with a large query, which hides
 * it, and never after one, which may have been the last. Any thread may call these. */
#ifndef GPUSORT_ENGINE_GPU_START_H
#define GPUSORT_ENGINE_GPU_START_H

/* Notes that a query which deserved a GPU has just ended, after so long on the CPU. */
void gpu_start_note_wait(double milliseconds);

/* Before another such query, which is expected to take so long: starts CUDA in the background and
 * returns NULL, or returns why not. */
const char *gpu_start_if_earned(int device, double expected_ms);

/* The process has to show anew that it will last. */
void gpu_start_forget(void);

#endif
