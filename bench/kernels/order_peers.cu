#include "bench/kernels/order_peers.cuh"

#include <cub/device/device_merge_sort.cuh>
#include <cub/device/device_radix_sort.cuh>

double time_peer_sort(struct bench *bench, enum peer_sort peer, const uint64_t *keys,
                      uint32_t count, uint32_t *order) {
  size_t mark = bench->job->block_count, bytes = 0;
  const uint32_t *items =
      bench_generate<uint32_t>(bench, count, [] __device__(uint32_t i) { return i; });
  uint64_t *sorted = bench_allocate<uint64_t>(bench, count);
  void *scratch = NULL;
  auto sort = [&] {
    cudaError_t error =
        peer == PEER_RADIX
            ? cub::DeviceRadixSort::SortPairs(scratch, bytes, keys, sorted, items, order, count, 0,
                                              64, bench->stream)
            : cub::DeviceMergeSort::SortPairsCopy(scratch, bytes, keys, items, sorted, order, count,
                                                  cuda::std::less<uint64_t>(), bench->stream);
    return cuda_check(bench->job, error, "CUB's sort");
  };
  bench_require(bench, sort(), "sizing CUB's scratch");
  scratch = bench_allocate<char>(bench, bytes);
  double microseconds = bench_time(bench, sort);
  job_rewind(bench->job, mark);
  return microseconds;
}
