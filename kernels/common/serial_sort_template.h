/* The body of serial_sort.h, included after it once for each type and order. It reads these macros,
 * and undefines them:
 *
 *   SERIAL(name)       a function's full name
 *   SERIAL_TYPE        the type of a value
 *   SERIAL_LESS(a, b)  a strict weak order
 *   SERIAL_CONTEXT     optional: the type of a last parameter, `context`, for SERIAL_LESS */
#ifdef SERIAL

#ifdef SERIAL_CONTEXT
#define SERIAL_PARAMETER , SERIAL_CONTEXT context
#define SERIAL_ARGUMENT , context
#else
#define SERIAL_PARAMETER
#define SERIAL_ARGUMENT
#endif

SERIAL_INLINED void SERIAL(swap)(SERIAL_TYPE *a, SERIAL_TYPE *b) {
  SERIAL_TYPE held = *a;
  *a = *b;
  *b = held;
}

/* Selects rather than branches. Ties stay as they are. */
SERIAL_INLINED void SERIAL(exchange)(SERIAL_TYPE *low, SERIAL_TYPE *high SERIAL_PARAMETER) {
  SERIAL_TYPE a = *low;
  SERIAL_TYPE b = *high;
  bool crossed = SERIAL_LESS(b, a);
  *low = crossed ? b : a;
  *high = crossed ? a : b;
}

#define SERIAL_EXCHANGE(low, high) SERIAL(exchange)(values + (low), values + (high)SERIAL_ARGUMENT);
#define SERIAL_CASE(size)                                                                          \
  case size:                                                                                       \
    NETWORK_##size(SERIAL_EXCHANGE) break;

SERIAL_INLINED void SERIAL(sort_fixed)(SERIAL_TYPE *values, uint32_t count SERIAL_PARAMETER) {
  switch (count) { NETWORK_SIZES(SERIAL_CASE) }
}

HOST_DEVICE void SERIAL(sort_leaf)(SERIAL_TYPE *values, uint32_t count SERIAL_PARAMETER) {
  switch (count) {
    // clang-format off
    SERIAL_CASE(2) SERIAL_CASE(3) SERIAL_CASE(4) SERIAL_CASE(5)
    SERIAL_CASE(6) SERIAL_CASE(7) SERIAL_CASE(8)
    // clang-format on
  }
}

/* Builds the heap and empties it in one loop, which sifts one value down each turn. */
HOST_DEVICE void SERIAL(heap_sort)(SERIAL_TYPE *values, uint32_t count SERIAL_PARAMETER) {
  for (uint32_t root = count / 2; count > 1;) {
    if (root)
      root--;
    else
      SERIAL(swap)(values, values + --count);
    for (uint32_t parent = root; parent < count / 2;) {
      uint32_t child = 2 * parent + 1;
      child += child + 1 < count && SERIAL_LESS(values[child], values[child + 1]);
      if (!SERIAL_LESS(values[parent], values[child]))
        break;
      SERIAL(swap)(values + parent, values + child);
      parent = child;
    }
  }
}

/* Divides first to end - 1 so that *low to *high - 1 are in their final places. No earlier value
 * may be greater than these. A pivot equal to the value before the range is the range's least, and
 * then takes all its ties with it, which keeps repeated values linear. */
HOST_DEVICE void SERIAL(partition)(SERIAL_TYPE *values, uint32_t first, uint32_t end, uint32_t *low,
                                   uint32_t *high SERIAL_PARAMETER) {
  uint32_t step = (end - first) / 4, middle = first + 2 * step;
  SERIAL_EXCHANGE(middle - step, middle)
  SERIAL_EXCHANGE(middle, middle + step)
  SERIAL_EXCHANGE(middle - step, middle)
  SERIAL(swap)(values + first, values + middle);

  SERIAL_TYPE pivot = values[first];
  bool least = first && !SERIAL_LESS(values[first - 1], pivot);
  uint32_t split = first + 1;
  for (uint32_t i = split; i < end; i++) {
    SERIAL_TYPE value = values[i];
    values[i] = values[split];
    values[split] = value;
    split += least ? !SERIAL_LESS(pivot, value) : SERIAL_LESS(value, pivot);
  }
  SERIAL(swap)(values + first, values + split - 1);
  *low = least ? first : split - 1;
  *high = split;
}

/* Quicksort, until a range has used twice the levels that it should and is left to heap sort. */
HOST_DEVICE void SERIAL(sort)(SERIAL_TYPE *values, uint32_t count SERIAL_PARAMETER) {
  struct {
    uint32_t first, end;
    int levels;
  } pending[SERIAL_DEPTH], range = {0, count, 2 * bit_width(count)};
  for (int depth = 0;; range = pending[--depth]) {
    while (range.end - range.first > SERIAL_LEAF && range.levels-- > 0) {
      uint32_t low, high;
      SERIAL(partition)(values, range.first, range.end, &low, &high SERIAL_ARGUMENT);
      pending[depth] = range;
      if (low - range.first < range.end - high) {
        pending[depth++].first = high;
        range.end = low;
      } else {
        pending[depth++].end = low;
        range.first = high;
      }
    }
    if (range.end - range.first > SERIAL_LEAF)
      SERIAL(heap_sort)(values + range.first, range.end - range.first SERIAL_ARGUMENT);
    else
      SERIAL(sort_leaf)(values + range.first, range.end - range.first SERIAL_ARGUMENT);
    if (!depth)
      return;
  }
}

/* Puts at `nth` the value that a sort would, with none greater before it and none less after. */
HOST_DEVICE void SERIAL(nth_element)(SERIAL_TYPE *values, uint32_t count,
                                     uint32_t nth SERIAL_PARAMETER) {
  uint32_t first = 0, end = count;
  for (int levels = 2 * bit_width(count); end - first > SERIAL_LEAF && levels; levels--) {
    uint32_t low, high;
    SERIAL(partition)(values, first, end, &low, &high SERIAL_ARGUMENT);
    if (nth < low)
      end = low;
    else if (nth >= high)
      first = high;
    else
      return;
  }
  SERIAL(heap_sort)(values + first, end - first SERIAL_ARGUMENT);
}

HOST_DEVICE void SERIAL(reverse)(SERIAL_TYPE *values, uint32_t first, uint32_t end) {
  while (first + 1 < end)
    SERIAL(swap)(values + first++, values + --end);
}

/* Merges the sorted values before `middle` with the sorted values from it on. Each step finds how
 * much of each run belongs in the first half of the result, and rotates that to the front, which
 * leaves two merges of half the length. */
HOST_DEVICE void SERIAL(inplace_merge)(SERIAL_TYPE *values, uint32_t middle,
                                       uint32_t count SERIAL_PARAMETER) {
  struct {
    uint32_t first, middle, end;
  } pending[SERIAL_DEPTH], merge = {0, middle, count};
  for (int depth = 0;; merge = pending[--depth]) {
    while (merge.first < merge.middle && merge.middle < merge.end &&
           SERIAL_LESS(values[merge.middle], values[merge.middle - 1])) {
      /* The first half takes the left run up to `cut`, and the right up to mirror - cut. */
      uint32_t half = merge.first + (merge.end - merge.first) / 2;
      size_t mirror = (size_t)half + merge.middle;
      uint32_t cut = mirror - merge.first > merge.end ? mirror - merge.end : merge.first;
      for (uint32_t limit = MINIMUM(half, merge.middle); cut < limit;) {
        uint32_t guess = cut + (limit - cut) / 2;
        if (SERIAL_LESS(values[mirror - guess - 1], values[guess]))
          limit = guess;
        else
          cut = guess + 1;
      }
      uint32_t right_cut = (uint32_t)(mirror - cut);
      SERIAL(reverse)(values, cut, merge.middle);
      SERIAL(reverse)(values, merge.middle, right_cut);
      SERIAL(reverse)(values, cut, right_cut);
      pending[depth].first = half;
      pending[depth].middle = right_cut;
      pending[depth++].end = merge.end;
      merge.middle = cut;
      merge.end = half;
    }
    if (!depth)
      return;
  }
}

/* Leaves are sorted by odd-even transposition, the network that is stable because it compares only
 * neighbours. Up to SERIAL_LEAF values, control flow depends on the count alone. */
HOST_DEVICE void SERIAL(stable_sort)(SERIAL_TYPE *values, uint32_t count SERIAL_PARAMETER) {
  for (size_t first = 0; first < count; first += SERIAL_LEAF) {
    uint32_t length = (uint32_t)MINIMUM(count - first, (size_t)SERIAL_LEAF);
    for (uint32_t round = 0; round < length; round++)
      for (uint32_t i = round % 2; i + 1 < length; i += 2)
        SERIAL_EXCHANGE(first + i, first + i + 1)
  }
  for (size_t run = SERIAL_LEAF; run < count; run *= 2)
    for (size_t first = 0; first + run < count; first += 2 * run) {
      uint32_t length = (uint32_t)MINIMUM(count - first, 2 * run);
      SERIAL(inplace_merge)(values + first, (uint32_t)run, length SERIAL_ARGUMENT);
    }
}

#undef SERIAL
#undef SERIAL_TYPE
#undef SERIAL_LESS
#undef SERIAL_CONTEXT
#undef SERIAL_PARAMETER
#undef SERIAL_ARGUMENT
#undef SERIAL_EXCHANGE
#undef SERIAL_CASE
#endif
