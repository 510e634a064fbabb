/* CUB's radix sort of words. It has a file to itself because it is slow to compile. */
#include "kernels/cuda/order.cuh"

#include <cub/device/device_radix_sort.cuh>

template <typename Word>
bool radix_sort(struct job *job, Word **words, Word **spare, uint32_t count, int low, int high) {
  cub::DoubleBuffer<Word> buffers(*words, *spare);
  size_t bytes = 0;
  auto sort = [&](void *scratch) {
    return cuda_check(job,
                      cub::DeviceRadixSort::SortKeys(scratch, bytes, buffers, (size_t)count, low,
                                                     high, cuda_stream(job)),
                      "the radix sort");
  };
  job_note(job, "radix sort");
  void *scratch = sort(NULL) ? job_allocate(job, bytes, 1) : NULL;
  if (!scratch || !sort(scratch))
    return false;
  job_release(job, scratch);
  *words = buffers.Current();
  *spare = buffers.Alternate();
  return true;
}

template bool radix_sort(struct job *, uint32_t **, uint32_t **, uint32_t, int, int);
template bool radix_sort(struct job *, uint64_t **, uint64_t **, uint32_t, int, int);
