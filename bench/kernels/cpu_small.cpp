/* Small sorts on one core, beside std::sort: the word sort at each level of vector code, and the
 * whole of cpu_order, which also packs keys, allocates and writes item numbers. */
#include <algorithm>
#include <cstdio>
#include <ctime>
#include <numeric>
#include <random>
#include <vector>

#include "kernels/cpu/word_sort.h"
#include "kernels/kernels.h"

/* Far more different inputs than a branch predictor can learn. */
constexpr size_t KEYS = 1 << 17;
constexpr int REPEATS = 9;

static double cpu_nanoseconds() {
  timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return double(now.tv_sec) * 1e9 + double(now.tv_nsec);
}

/* The median time of one sort, where sort(first) takes `count` keys from `first`. */
template <typename Reset, typename Sort>
static double time_of(uint32_t count, Reset reset, Sort sort) {
  double times[REPEATS];
  size_t sorts = KEYS / count;
  for (double &time : times) {
    reset();
    double start = cpu_nanoseconds();
    for (size_t i = 0; i < sorts; i++)
      sort(i * count);
    time = (cpu_nanoseconds() - start) / double(sorts);
  }
  std::sort(times, times + REPEATS);
  return times[REPEATS / 2];
}

static bool time_words(const std::vector<uint64_t> &keys, uint32_t count) {
  std::vector<uint64_t> words, spare(count);
  auto reset = [&] { words = keys; };
  double peer = time_of(count, reset, [&](size_t first) {
    std::sort(words.data() + first, words.data() + first + count);
  });
  const std::vector<uint64_t> expected = words;
  printf("| %u | %.0f ns |", count, peer);
  for (int rank = 0; const simd *level = simd_level(rank); rank++) {
    double time = time_of(count, reset, [&](size_t first) {
      word_sort(level, words.data() + first, spare.data(), count, 0);
    });
    if (words != expected)
      return false;
    printf(" %.0f ns, %.1f × |", time, peer / time);
  }
  return true;
}

static bool time_order(job *job, const std::vector<uint64_t> &keys, uint32_t count) {
  summary summary = summary_empty();
  for (uint64_t key : keys)
    summary_add(&summary, value_make(TAG_CODE, key));
  const vector vector = {keys.data(), nullptr, nullptr, TAG_CODE};
  key_layout layout = {};
  key_layout_add(&layout, &vector, &summary, false, false);

  std::vector<uint32_t> items(KEYS), expected(count);
  bool right = true;
  auto order = [&](size_t first) {
    layout.fields[0].vector.bits = keys.data() + first;
    right &= job->backend->kernels->order(job, &layout, count, 0, count, items.data() + first);
  };
  printf(" %.0f ns |\n", time_of(
                             count, [] {}, order));
  for (size_t first = 0; first + count <= KEYS; first += count) {
    std::iota(expected.begin(), expected.end(), 0);
    std::stable_sort(expected.begin(), expected.end(),
                     [&](uint32_t a, uint32_t b) { return keys[first + a] < keys[first + b]; });
    right &= std::equal(expected.begin(), expected.end(), items.data() + first);
  }
  return right;
}

int main() {
  control control = {};
  control.threads = 1;
  job job = {};
  job.control = &control;
  job.backend = cpu_backend_open(&control.status);
  if (!job.backend)
    return 1;
  std::vector<uint64_t> keys(KEYS);
  std::generate(keys.begin(), keys.end(), std::mt19937_64(1));

  printf("| Random 64-bit keys | `std::sort` |");
  int levels = 0;
  for (; simd_level(levels); levels++)
    printf(" %s |", simd_level(levels)->name);
  printf(" `cpu_order` |\n|--:|--:|--:|");
  while (levels--)
    printf("--:|");
  printf("\n");
  bool right = true;
  for (uint32_t count : {8, 12, 16, 24, 32, 48, 64, 100, 128, 200, 256, 1000})
    right = right && time_words(keys, count) && time_order(&job, keys, count);
  if (!right)
    fprintf(stderr, "\nwrong order\n");
  job_end(&job);
  job.backend->kernels->close(job.backend);
  return !right;
}
