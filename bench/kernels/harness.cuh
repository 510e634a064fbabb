/* What the sections of `make bench-kernels` share. A section is a .cu file in this folder:
 *
 *   static void time_gather(struct bench *bench) {
 *     for (uint32_t count : bench->sizes) {
 *       uint64_t *bits = bench_generate(bench, count, [] __device__(uint32_t i) { ... });
 *       double microseconds = bench_time(bench, [&] { return bench->kernels->gather(...); });
 *       ...
 *       job_end(bench->job);
 *     }
 *   }
 *   static bench_section gather("gather", time_gather);
 *
 * Any failure or wrong result ends the program. */
#ifndef GPUSORT_BENCH_KERNELS_HARNESS_CUH
#define GPUSORT_BENCH_KERNELS_HARNESS_CUH

#include "kernels/cuda/launch.cuh"

#include <cstdio>
#include <functional>
#include <vector>

struct bench {
  struct job *job;
  const struct kernels *kernels;
  struct policies *policies; /* the job's; at their defaults when a section starts */
  cudaStream_t stream;       /* the job's, for peers too */
  std::vector<uint32_t> sizes;
};

struct bench_section {
  bench_section(const char *name, void (*run)(struct bench *bench));
};

/* Ends the program unless `holds`, with the job's message if it has one. */
void bench_require(struct bench *bench, bool holds, const char *what);

/* The median time in microseconds from the call until the stream is idle, after a warm-up. */
double bench_time(struct bench *bench, const std::function<bool()> &call);

/* Whether two device arrays of whole 32-bit words are the same. */
bool bench_equal(struct bench *bench, const void *a, const void *b, size_t bytes);

/* SplitMix64's mixing step: random bits for a number. */
HOST_DEVICE uint64_t bench_random(uint64_t number) {
  uint64_t mixed = (number + 1) * 0x9e3779b97f4a7c15;
  mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
  mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
  return mixed ^ mixed >> 31;
}

/* From 0 up to 1. */
HOST_DEVICE double bench_fraction(uint64_t number) {
  return (double)(bench_random(number) >> 11) * 0x1p-53;
}

/* Job memory. */
template <typename Item>
static Item *bench_allocate(struct bench *bench, size_t count) {
  Item *items = (Item *)job_allocate(bench->job, count, sizeof(Item));
  bench_require(bench, items, "allocating");
  return items;
}

template <typename Item, typename Generator>
static __global__ void bench_fill(Item *items, uint32_t count, Generator generator) {
  size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count)
    items[i] = generator((uint32_t)i);
}

/* Job memory in which item i is generator(i). */
template <typename Item = uint64_t, typename Generator>
static Item *bench_generate(struct bench *bench, uint32_t count, Generator generator) {
  Item *items = bench_allocate<Item>(bench, count);
  bench_fill<<<(unsigned)divide_up(count, 256), 256, 0, bench->stream>>>(items, count, generator);
  bench_require(bench, cuda_check(bench->job, cudaGetLastError(), "a generator"), "generating");
  return items;
}

#endif
