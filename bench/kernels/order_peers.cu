#include "bench/kernels/order_peers.cuh"

#include <cub/device/device_merge_sort.cuh>
#include <cub/device/device_radix_sort.cuh>

static const uint32_t *numbered_items(struct bench *bench, uint32_t count) {
  return bench_generate<uint32_t>(bench, count, [] __device__(uint32_t i) { return i; });
}

/* Times sort(scratch, bytes, keys, sorted keys, items), with all of those made beforehand. */
template <typename Key, typename Sort>
static double time_sort(struct bench *bench, const Key *keys, uint32_t count, Sort sort) {
  const uint32_t *items = numbered_items(bench, count);
  Key *sorted = bench_allocate<Key>(bench, count);
  void *scratch = NULL;
  size_t bytes = 0;
  auto run = [&] {
    return cuda_check(bench->job, sort(scratch, bytes, keys, sorted, items), "CUB's sort");
  };
  bench_require(bench, run(), "sizing CUB's scratch");
  scratch = bench_allocate<char>(bench, bytes);
  return bench_time(bench, run);
}

template <typename Key>
static double time_radix(struct bench *bench, const uint64_t *wide, int width, uint32_t count,
                         uint32_t *order) {
  const Key *narrow =
      bench_generate<Key>(bench, count, [wide] __device__(uint32_t i) { return (Key)wide[i]; });
  auto sort = [&](void *scratch, size_t &bytes, const Key *keys, Key *sorted,
                  const uint32_t *items) {
    return cub::DeviceRadixSort::SortPairs(scratch, bytes, keys, sorted, items, order, count, 0,
                                           MAXIMUM(width, 1), bench->stream);
  };
  return time_sort(bench, narrow, count, sort);
}

double time_peer_sort(struct bench *bench, enum peer_sort peer, const uint64_t *keys, int width,
                      uint32_t count, uint32_t *order) {
  auto merge = [&](void *scratch, size_t &bytes, const uint64_t *from, uint64_t *sorted,
                   const uint32_t *items) {
    return cub::DeviceMergeSort::SortPairsCopy(scratch, bytes, from, items, sorted, order, count,
                                               cuda::std::less<uint64_t>(), bench->stream);
  };
  auto radix = width <= 8    ? time_radix<uint8_t>
               : width <= 16 ? time_radix<uint16_t>
               : width <= 32 ? time_radix<uint32_t>
                             : time_radix<uint64_t>;
  size_t mark = bench->job->block_count;
  double microseconds = peer == PEER_RADIX ? radix(bench, keys, width, count, order)
                                           : time_sort(bench, keys, count, merge);
  job_rewind(bench->job, mark);
  return microseconds;
}
