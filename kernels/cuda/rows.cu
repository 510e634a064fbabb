/* The CUDA kernels that work out each item by itself, such as gather, compose and the window
 * positions. Each is a `get` and a `put`, and a thread does all its gets first. */
#include "kernels/common/positions.h"
#include "kernels/cuda/kernels.cuh"
#include "kernels/cuda/tile.cuh"

template <typename Map>
static __global__ void __launch_bounds__(TILE_THREADS) map_items(Map map, uint32_t count) {
  struct strip strip = strip_of_tile(blockIdx.x, count);
  decltype(map.get(0)) results[THREAD_ITEMS];
  wait_for_predecessor();
#pragma unroll
  for (int j = 0; j < THREAD_ITEMS; j++)
    results[j] = map.get(strip.item(j));
#pragma unroll
  for (int j = 0; j < THREAD_ITEMS; j++)
    if (strip.holds(j))
      map.put(strip.item(j), results[j]);
}

template <typename Map>
static bool launch_map(struct job *job, const char *name, uint32_t count, Map map) {
  return cuda_launch(job, name, {divide_up(count, TILE_ITEMS), TILE_THREADS}, map_items<Map>, map,
                     count);
}

namespace {

template <typename Item>
struct into_array {
  Item *out;
  __device__ void put(uint32_t item, Item result) const {
    out[item] = result;
  }
};

struct gather_map {
  struct vector values;
  struct output out;
  __device__ struct value get(uint32_t item) const {
    uint32_t row = values.rows ? values.rows[item] : item;
    if (row == ROW_NONE)
      return value_null();
    return {values.bits[row], values.tags && out.tags ? values.tags[row] : values.tag};
  }
  __device__ void put(uint32_t item, struct value value) const {
    output_set(out, item, value);
  }
};

struct splice_map {
  struct splice_request request;
  struct output out;
  __device__ struct value get(uint32_t item) const {
    struct splice_piece piece = *splice_find_piece(&request, item);
    uint32_t from = piece.from + (item - piece.first);
    if (piece.fresh)
      return vector_at(&request.fresh, from);
    struct value value = vector_at(&request.old, from);
    if (request.codes && value.tag == TAG_CODE)
      value.bits = request.codes[value.bits];
    return value;
  }
  __device__ void put(uint32_t item, struct value value) const {
    output_set(out, item, value);
  }
};

struct scatter_map {
  struct vector values;
  const uint32_t *places;
  struct output out;
  __device__ struct value get(uint32_t item) const {
    return vector_at(&values, item);
  }
  __device__ void put(uint32_t item, struct value value) const {
    output_set(out, places[item], value);
  }
};

struct list_map : into_array<uint32_t> {
  struct vector values;
  uint64_t base;
  uint32_t null_row;
  __device__ uint32_t get(uint32_t item) const {
    struct value value = vector_at(&values, item);
    return value.tag == TAG_NULL ? null_row : (uint32_t)(value.bits - base);
  }
};

struct compose_map : into_array<uint32_t> {
  const uint32_t *outer, *inner;
  __device__ uint32_t get(uint32_t item) const {
    return inner[item] == ROW_NONE ? ROW_NONE : outer[inner[item]];
  }
};

struct invert_map {
  const uint32_t *permutation;
  uint32_t *out;
  __device__ uint32_t get(uint32_t item) const {
    return permutation[item];
  }
  __device__ void put(uint32_t item, uint32_t place) const {
    out[place] = item;
  }
};

struct shift_map : into_array<uint32_t> {
  struct segments partitions;
  int64_t offset;
  uint32_t count;
  __device__ uint32_t get(uint32_t item) const {
    return position_shifted(&partitions, item, offset, count);
  }
};

struct ends_map : into_array<uint32_t> {
  struct segments segments;
  uint32_t count;
  __device__ uint32_t get(uint32_t item) const {
    return position_last(&segments, item, count);
  }
};

struct rank_map : into_array<uint64_t> {
  enum rank_function function;
  struct segments partitions, peers;
  __device__ uint64_t get(uint32_t item) const {
    return position_rank(function, &partitions, &peers, item);
  }
};

} // namespace

bool cuda_gather(struct job *job, const struct vector *values, uint32_t count, struct output out) {
  return launch_map(job, "gather", count, gather_map{*values, out});
}

bool cuda_scatter(struct job *job, const struct vector *values, const uint32_t *places,
                  uint32_t count, struct output out) {
  return launch_map(job, "scatter", count, scatter_map{*values, places, out});
}

bool cuda_splice(struct job *job, const struct splice_request *request, uint32_t count,
                 struct output out) {
  return launch_map(job, "splice", count, splice_map{*request, out});
}

bool cuda_list_rows(struct job *job, const struct vector *values, uint64_t base, uint32_t null_row,
                    uint32_t count, uint32_t *out) {
  return launch_map(job, "listing rows", count, list_map{{out}, *values, base, null_row});
}

bool cuda_compose(struct job *job, const uint32_t *outer, const uint32_t *inner, uint32_t count,
                  uint32_t *out) {
  return launch_map(job, "compose", count, compose_map{{out}, outer, inner});
}

bool cuda_invert(struct job *job, const uint32_t *permutation, uint32_t count, uint32_t *out) {
  return launch_map(job, "invert", count, invert_map{permutation, out});
}

bool cuda_shift(struct job *job, const struct segments *partitions, int64_t offset, uint32_t count,
                uint32_t *items) {
  return launch_map(job, "shift", count,
                    shift_map{{items}, segments_or_whole(partitions), offset, count});
}

bool cuda_segment_ends(struct job *job, const struct segments *segments, uint32_t count,
                       uint32_t *items) {
  return launch_map(job, "segment ends", count,
                    ends_map{{items}, segments_or_whole(segments), count});
}

bool cuda_rank(struct job *job, enum rank_function function, const struct segments *partitions,
               const struct segments *peers, uint32_t count, uint64_t *out) {
  job_note(job, "rank");
  return launch_map(
      job, "rank", count,
      rank_map{{out}, function, segments_or_whole(partitions), segments_or_whole(peers)});
}
