/* Atomic operations on plain words, for code that runs on both backends. */
#ifndef GPUSORT_COMMON_ATOMIC_H
#define GPUSORT_COMMON_ATOMIC_H

#include "kernels/common/portable.h"

/* What was written before the word was published can then be read, by published_word. */
HOST_DEVICE uint64_t shared_load(const uint64_t *word) {
#ifdef __CUDA_ARCH__
  return *(const volatile uint64_t *)word;
#else
  return __atomic_load_n(word, __ATOMIC_ACQUIRE);
#endif
}

/* A GPU's first cache does not see the writes of other multiprocessors, so this goes past it. */
HOST_DEVICE uint32_t published_word(const uint32_t *word) {
  return *(const volatile uint32_t *)word;
}

HOST_DEVICE void shared_publish(uint64_t *word, uint64_t value) {
#ifdef __CUDA_ARCH__
  __threadfence();
  *(volatile uint64_t *)word = value;
#else
  __atomic_store_n(word, value, __ATOMIC_RELEASE);
#endif
}

/* Whether the word was `expected`, and so has been replaced. */
HOST_DEVICE bool shared_replace(uint64_t *word, uint64_t expected, uint64_t value) {
#ifdef __CUDA_ARCH__
  return atomicCAS((unsigned long long *)word, expected, value) == expected;
#else
  return __atomic_compare_exchange_n(word, &expected, value, false, __ATOMIC_ACQ_REL,
                                     __ATOMIC_ACQUIRE);
#endif
}

/* Returns the word as it was. */
HOST_DEVICE uint64_t shared_add(uint64_t *word, uint64_t addend) {
#ifdef __CUDA_ARCH__
  return atomicAdd((unsigned long long *)word, addend);
#else
  return __atomic_fetch_add(word, addend, __ATOMIC_RELAXED);
#endif
}

/* These two write only if that changes the word, so many threads may call them at once. */

HOST_DEVICE void shared_raise(uint64_t *word, uint64_t value) {
  for (uint64_t old = shared_load(word); old < value && !shared_replace(word, old, value);)
    old = shared_load(word);
}

HOST_DEVICE void shared_set_bits(uint64_t *word, uint64_t bits) {
  for (uint64_t old = shared_load(word); bits & ~old && !shared_replace(word, old, old | bits);)
    old = shared_load(word);
}

#endif
