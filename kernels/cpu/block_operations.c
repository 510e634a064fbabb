/* The operations of a program, on blocks.
 *
 * A typed loop treats NULLs as the zeros that their bits are, and they are put back afterwards. It
 * gives up on the whole block if it meets anything rare, such as an overflow. */
#include "kernels/cpu/block.h"

#include <math.h>

static inline struct value block_at(struct block block, size_t item) {
  struct value value = {block.bits[item], block.tags[item]};
  return value;
}

static inline void buffer_set(struct block_buffer *buffer, size_t item, struct value value) {
  buffer->bits[item] = value.bits;
  buffer->tags[item] = value.tag;
}

static inline struct block truths_in(const struct block_buffer *buffer) {
  return (struct block){NULL, buffer->tags, HAS_INTEGER | HAS_NULL};
}

static inline bool holds_only(struct block block, unsigned tags) {
  return !(block.present & ~(tags | HAS_NULL));
}

static inline bool either_null(struct block a, struct block b, size_t item) {
  return (a.tags[item] == TAG_NULL) | (b.tags[item] == TAG_NULL);
}

/* Whether all the integers are from -2^width to 2^width - 1. */
static inline bool integers_within(const uint64_t *integers, size_t count, int width) {
  uint64_t seen = 0;
  for (size_t i = 0; i < count; i++)
    seen |= integers[i] + ((uint64_t)1 << width);
  return seen >> (width + 1) == 0;
}

/* Exact for integers within 51 bits, and unlike a cast it vectorizes at every width. */
static inline double small_integer_as_real(uint64_t integer) {
  return real_from_bits(real_to_bits(0x1.8p52) + integer) - 0x1.8p52;
}

/* Makes a block of small integers one of reals, in `room`. False if it is neither. */
static inline bool make_real(struct block *block, size_t count, uint64_t *restrict room) {
  if (holds_only(*block, HAS_REAL))
    return true;
  if (!holds_only(*block, HAS_INTEGER) || !integers_within(block->bits, count, 51))
    return false;
  for (size_t i = 0; i < count; i++)
    room[i] = real_to_bits(small_integer_as_real(block->bits[i]));
  block->bits = room;
  return true;
}

/* A quotient of small integers cannot round up to the next whole number, so doubles give it
 * exactly, and several times as fast. */
static inline bool divide_integers(bool remainder, struct block a, struct block b, size_t count,
                                   uint64_t *restrict out) {
  uint64_t by_zero = 0;
  for (size_t i = 0; i < count; i++)
    by_zero |= (b.bits[i] == 0) & (b.tags[i] != TAG_NULL);
  if (by_zero || !integers_within(a.bits, count, 51) || !integers_within(b.bits, count, 51))
    return false;
  for (size_t i = 0; i < count; i++) {
    uint64_t divisor = b.bits[i] | (b.bits[i] == 0);
    int64_t quotient = (int64_t)(small_integer_as_real(a.bits[i]) / small_integer_as_real(divisor));
    out[i] = remainder ? a.bits[i] - (uint64_t)quotient * divisor : (uint64_t)quotient;
  }
  return true;
}

static inline bool integer_arithmetic(int operation, struct block a, struct block b, size_t count,
                                      uint64_t *restrict out) {
  uint64_t overflow = 0;
  switch (operation) {
  case OP_ADD:
    for (size_t i = 0; i < count; i++) {
      out[i] = a.bits[i] + b.bits[i];
      overflow |= addition_overflow(a.bits[i], b.bits[i]);
    }
    return !(overflow & SIGN_BIT);
  case OP_SUBTRACT:
    for (size_t i = 0; i < count; i++) {
      out[i] = a.bits[i] - b.bits[i];
      overflow |= subtraction_overflow(a.bits[i], b.bits[i]);
    }
    return !(overflow & SIGN_BIT);
  case OP_MULTIPLY:
    if (integers_within(a.bits, count, 31) && integers_within(b.bits, count, 31)) {
      for (size_t i = 0; i < count; i++)
        out[i] = (uint64_t)((int64_t)(int32_t)a.bits[i] * (int32_t)b.bits[i]);
      return true;
    }
    for (size_t i = 0; i < count; i++) {
      out[i] = a.bits[i] * b.bits[i];
      overflow |= multiplication_overflows((int64_t)a.bits[i], (int64_t)b.bits[i]);
    }
    return !overflow;
  case OP_DIVIDE:
  case OP_REMAINDER:
    return divide_integers(operation == OP_REMAINDER, a, b, count, out);
  case OP_BIT_AND:
  case OP_BIT_OR:
    for (size_t i = 0; i < count; i++)
      out[i] = operation == OP_BIT_AND ? a.bits[i] & b.bits[i] : a.bits[i] | b.bits[i];
    return true;
  default:
    for (size_t i = 0; i < count; i++)
      out[i] = (uint64_t)integer_shift((int64_t)a.bits[i], (int64_t)b.bits[i],
                                       operation == OP_SHIFT_LEFT);
    return true;
  }
}

static inline bool real_arithmetic(int operation, struct block a, struct block b, size_t count,
                                   uint64_t *restrict out) {
  uint64_t rare = 0;
  if (operation == OP_DIVIDE) {
    for (size_t i = 0; i < count; i++) {
      uint64_t divisor = b.bits[i] | (b.tags[i] == TAG_NULL ? real_to_bits(1) : 0);
      double result = real_from_bits(a.bits[i]) / real_from_bits(divisor);
      out[i] = real_to_bits(result);
      rare |= (divisor << 1 == 0) | (isnan(result) != 0);
    }
    return !rare;
  }
  for (size_t i = 0; i < count; i++) {
    double left = real_from_bits(a.bits[i]), right = real_from_bits(b.bits[i]);
    double result = operation == OP_ADD        ? left + right
                    : operation == OP_SUBTRACT ? left - right
                                               : left * right;
    out[i] = real_to_bits(result);
    rare |= isnan(result) != 0;
  }
  return !rare;
}

/* Gives tags to the results of a typed loop. */
static inline struct block finish_arithmetic(enum tag tag, struct block a, struct block b,
                                             size_t count, struct block_buffer *restrict buffer) {
  unsigned nulls = (a.present | b.present) & HAS_NULL;
  memset(buffer->tags, tag, count);
  for (size_t i = 0; nulls && i < count; i++) {
    uint64_t kept = (uint64_t)either_null(a, b, i) - 1;
    buffer->bits[i] &= kept;
    buffer->tags[i] &= (uint8_t)kept;
  }
  return (struct block){buffer->bits, buffer->tags, 1U << tag | nulls};
}

/* Of two blocks of reals, or else of integers or codes. */
static inline struct block compare(int operation, bool reals, struct block a, struct block b,
                                   size_t count, struct block_buffer *restrict buffer) {
  uint8_t if_less = comparison_holds(operation, -1), if_equal = comparison_holds(operation, 0),
          if_greater = comparison_holds(operation, 1);
  for (size_t i = 0; i < count; i++) {
    double left = real_from_bits(a.bits[i]), right = real_from_bits(b.bits[i]);
    bool less = reals ? left < right : (int64_t)a.bits[i] < (int64_t)b.bits[i];
    bool equal = reals ? left == right : a.bits[i] == b.bits[i];
    buffer->tags[i] = less ? if_less : equal ? if_equal : if_greater;
  }
  bool null_is_value = operation == OP_IS || operation == OP_IS_NOT;
  for (size_t i = 0; (a.present | b.present) & HAS_NULL && i < count; i++) {
    uint8_t if_null = !null_is_value ? TRUTH_UNKNOWN : a.tags[i] == b.tags[i] ? if_equal : if_less;
    buffer->tags[i] = either_null(a, b, i) ? if_null : buffer->tags[i];
  }
  return truths_in(buffer);
}

static inline struct block coalesce(struct block a, struct block b, size_t count,
                                    struct block_buffer *restrict buffer) {
  for (size_t i = 0; i < count; i++) {
    uint64_t null = 0 - (uint64_t)(a.tags[i] == TAG_NULL);
    buffer->bits[i] = a.bits[i] | (b.bits[i] & null);
    buffer->tags[i] = a.tags[i] | (b.tags[i] & (uint8_t)null);
  }
  return block_of_buffer(buffer, count);
}

/* Of two blocks of reals, or else of integers. */
static inline struct block choose_extreme(bool least, enum tag tag, struct block a, struct block b,
                                          size_t count, struct block_buffer *restrict buffer) {
  for (size_t i = 0; i < count; i++) {
    uint64_t left = a.bits[i], right = b.bits[i];
    bool less = tag == TAG_REAL ? real_from_bits(left) < real_from_bits(right)
                                : (int64_t)left < (int64_t)right;
    buffer->bits[i] = less == least ? left : right;
  }
  return finish_arithmetic(tag, a, b, count, buffer);
}

BLOCK_LOOPS struct block block_binary(int operation, struct block a, struct block b, size_t count,
                                      struct block_buffer *restrict buffer) {
  if (operation == OP_COALESCE)
    return coalesce(a, b, count, buffer);
  bool comparison = operation >= OP_EQUAL && operation <= OP_IS_NOT;
  bool integers = holds_only(a, HAS_INTEGER) && holds_only(b, HAS_INTEGER);
  if (comparison && (integers || (holds_only(a, HAS_CODE) && holds_only(b, HAS_CODE))))
    return compare(operation, false, a, b, count, buffer);
  if (operation >= OP_LEAST && integers)
    return choose_extreme(operation == OP_LEAST, TAG_INTEGER, a, b, count, buffer);
  if (operation >= OP_LEAST && holds_only(a, HAS_REAL) && holds_only(b, HAS_REAL))
    return choose_extreme(operation == OP_LEAST, TAG_REAL, a, b, count, buffer);
  if (integers && operation <= OP_SHIFT_RIGHT &&
      integer_arithmetic(operation, a, b, count, buffer->bits))
    return finish_arithmetic(TAG_INTEGER, a, b, count, buffer);

  /* At most one side is converted, since they are not both integers. */
  _Alignas(64) uint64_t converted[BLOCK_ITEMS];
  struct block left = a, right = b;
  if (!integers && (comparison || operation <= OP_DIVIDE) && make_real(&left, count, converted) &&
      make_real(&right, count, converted)) {
    if (comparison)
      return compare(operation, true, left, right, count, buffer);
    if (real_arithmetic(operation, left, right, count, buffer->bits))
      return finish_arithmetic(TAG_REAL, a, b, count, buffer);
  }
  for (size_t i = 0; i < count; i++)
    buffer_set(buffer, i, operation_binary(operation, block_at(a, i), block_at(b, i)));
  return block_of_buffer(buffer, count);
}

static inline void unary_of_tag(int operation, enum tag tag, struct block a, size_t count,
                                struct block_buffer *restrict buffer) {
  for (size_t i = 0; i < count; i++)
    buffer_set(buffer, i, operation_unary(operation, value_make(tag, a.bits[i])));
}

BLOCK_LOOPS struct block block_unary(int operation, struct block a, size_t count,
                                     struct block_buffer *restrict buffer) {
  if (operation == OP_IS_NULL && !(a.present & HAS_ERROR)) {
    for (size_t i = 0; i < count; i++)
      buffer->tags[i] = a.tags[i] == TAG_NULL;
    return truths_in(buffer);
  }
  if (operation == OP_ABS && holds_only(a, HAS_REAL)) {
    unary_of_tag(OP_ABS, TAG_REAL, a, count, buffer);
    return finish_arithmetic(TAG_REAL, a, a, count, buffer);
  }
  if (operation == OP_ABS && holds_only(a, HAS_INTEGER) && integers_within(a.bits, count, 62)) {
    unary_of_tag(OP_ABS, TAG_INTEGER, a, count, buffer);
    return finish_arithmetic(TAG_INTEGER, a, a, count, buffer);
  }
  if (operation == OP_TO_REAL && holds_only(a, HAS_INTEGER)) {
    unary_of_tag(OP_TO_REAL, TAG_INTEGER, a, count, buffer);
    return finish_arithmetic(TAG_REAL, a, a, count, buffer);
  }
  for (size_t i = 0; i < count; i++)
    buffer_set(buffer, i, operation_unary(operation, block_at(a, i)));
  return block_of_buffer(buffer, count);
}

BLOCK_LOOPS struct block block_choose(struct block otherwise, struct block condition,
                                      struct block then, size_t count,
                                      struct block_buffer *restrict buffer) {
  if (holds_only(condition, HAS_INTEGER)) {
    for (size_t i = 0; i < count; i++) {
      uint64_t chosen = 0 - (uint64_t)(condition.bits[i] != 0);
      buffer->bits[i] = (then.bits[i] & chosen) | (otherwise.bits[i] & ~chosen);
      buffer->tags[i] = (uint8_t)((then.tags[i] & chosen) | (otherwise.tags[i] & ~chosen));
    }
  } else {
    for (size_t i = 0; i < count; i++)
      buffer_set(
          buffer, i,
          operation_choose(block_at(otherwise, i), block_at(condition, i), block_at(then, i)));
  }
  return block_of_buffer(buffer, count);
}

BLOCK_LOOPS struct block block_logic(int operation, struct block a, struct block b, size_t count,
                                     struct block_buffer *restrict buffer) {
  uint8_t deciding = operation == OP_AND ? TRUTH_FALSE : TRUTH_TRUE;
  if (operation == OP_NOT) {
    for (size_t i = 0; i < count; i++)
      buffer->tags[i] = a.tags[i] ^ (a.tags[i] != TRUTH_UNKNOWN);
  } else {
    for (size_t i = 0; i < count; i++) {
      uint8_t left = a.tags[i], right = b.tags[i], undecided = MAXIMUM(left, right);
      buffer->tags[i] = ((left == deciding) | (right == deciding)) ? deciding : undecided;
    }
  }
  return truths_in(buffer);
}

/* Binary searches in step, one level for all items at a time, so that none waits for its loads. */
static inline void test_members(const struct test *test, enum tag tag, const uint64_t *bits,
                                size_t count, uint8_t *restrict truths) {
  const struct test_range range = test->ranges[tag - TAG_INTEGER];
  uint32_t found[BLOCK_ITEMS];
  memset(found, 0, count * sizeof *found);
  for (uint32_t left = range.member_count; left > 1; left -= left / 2)
    for (size_t i = 0; i < count; i++) {
      bool further = range.members[found[i] + left / 2] <= value_ordinal(value_make(tag, bits[i]));
      found[i] += left / 2 & (0 - (uint32_t)further);
    }
  const uint8_t outcomes[] = {test->outside, test->inside};
  for (size_t i = 0; i < count; i++) {
    uint64_t ordinal = value_ordinal(value_make(tag, bits[i]));
    truths[i] = outcomes[(range.members[found[i]] == ordinal) & (ordinal >= range.low) &
                         (ordinal <= range.high)];
  }
}

/* The test's outcomes if every item had this tag. */
static inline void test_as_tag(const struct test *test, const struct test_table *tables,
                               enum tag tag, const uint64_t *bits, size_t count,
                               uint8_t *restrict truths) {
  const struct test_range range = test->ranges[tag - TAG_INTEGER];
  const struct test_table table = tables[tag - TAG_INTEGER];
  uint8_t inside = test->inside, outside = test->outside;
  if (range.low > range.high || (range.members && !range.member_count)) {
    memset(truths, outside, count);
  } else if (!range.members) {
    for (size_t i = 0; i < count; i++) {
      uint64_t above_low = value_ordinal(value_make(tag, bits[i])) - range.low;
      truths[i] = above_low <= range.high - range.low ? inside : outside;
    }
  } else if (table.truths) {
    uint32_t places[BLOCK_ITEMS];
    for (size_t i = 0; i < count; i++) {
      uint64_t above_low = value_ordinal(value_make(tag, bits[i])) - table.low;
      places[i] = (uint32_t)MINIMUM(above_low, table.size);
    }
    for (size_t i = 0; i < count; i++)
      truths[i] = table.truths[places[i]];
  } else {
    test_members(test, tag, bits, count, truths);
  }
}

static inline void test_tag(const struct test *test, const struct test_table *tables, enum tag tag,
                            struct block a, size_t count, uint8_t *restrict truths) {
  if (!(a.present & 1U << tag))
    return;
  uint8_t own[BLOCK_ITEMS];
  bool alone = a.present == 1U << tag;
  test_as_tag(test, tables, tag, a.bits, count, alone ? truths : own);
  for (size_t i = 0; !alone && i < count; i++) {
    uint8_t mine = own[i], other = truths[i];
    truths[i] = a.tags[i] == tag ? mine : other;
  }
}

BLOCK_LOOPS struct block block_test(const struct test *test, const struct test_table *tables,
                                    struct block a, size_t count,
                                    struct block_buffer *restrict buffer) {
  if (a.present & HAS_ERROR) {
    for (size_t i = 0; i < count; i++)
      buffer_set(buffer, i, operation_test(test, block_at(a, i)));
    return block_of_buffer(buffer, count);
  }
  memset(buffer->tags, test->if_null, count);
  test_tag(test, tables, TAG_INTEGER, a, count, buffer->tags);
  test_tag(test, tables, TAG_REAL, a, count, buffer->tags);
  test_tag(test, tables, TAG_CODE, a, count, buffer->tags);
  return truths_in(buffer);
}
