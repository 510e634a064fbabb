#include "ext/vtab/stack.h"

#include <pthread.h>

/* A sort takes 70 KiB, and the deepest expressions 110. A thread that was given 128 has 112 left.
 */
enum { TABLE_STACK_KIB = 112, ROUTED_STACK_KIB = 192 };

/* Asking costs the main thread a read of /proc/self/maps. */
static _Thread_local struct {
  void *lowest;
  size_t bytes;
} stack;

bool stack_check(bool routed, struct status *status) {
  pthread_attr_t attributes;
  if (!stack.bytes && pthread_getattr_np(pthread_self(), &attributes) == 0) {
    pthread_attr_getstack(&attributes, &stack.lowest, &stack.bytes);
    pthread_attr_destroy(&attributes);
  }
  size_t left = (uintptr_t)__builtin_frame_address(0) - (uintptr_t)stack.lowest;
  if (left > stack.bytes)
    return !routed || !stack.bytes ||
           status_fail(status, STATUS_LIMIT,
                       "it runs in a coroutine, whose stack may be too small");
  int needed = routed ? ROUTED_STACK_KIB : TABLE_STACK_KIB;
  return left / 1024 >= (size_t)needed ||
         status_fail(status, STATUS_LIMIT,
                     "this thread has %zu KiB of stack left, and gpusort needs %d", left / 1024,
                     needed);
}
