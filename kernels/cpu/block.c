/* Reads, converts and inspects blocks. */
#include "kernels/cpu/block.h"

#include "kernels/common/key.h"

#define INFINITY_BITS ((uint64_t)0x7ff << 52)

static inline unsigned tags_present(const uint8_t *tags, size_t count) {
  uint8_t present = 0;
  for (size_t i = 0; i < count; i++) {
    /* 1 << tag, for vector units that cannot shift bytes. */
    uint8_t tag = tags[i], extra = tag == TAG_ERROR ? 8 : tag == TAG_CODE ? 2 : tag == TAG_NULL;
    present |= (uint8_t)(tag + tag + extra);
  }
  return present;
}

void block_gather(const struct vector *vector, size_t first, size_t end, size_t horizon,
                  struct output out) {
  static const struct value null = {0, TAG_NULL};
  const struct vector from = *vector;
  if (!from.rows) {
    memcpy(out.bits, from.bits + first, (end - first) * sizeof *out.bits);
    if (out.tags && from.tags)
      memcpy(out.tags, from.tags + first, end - first);
    else if (out.tags)
      memset(out.tags, from.tag, end - first);
    return;
  }
  for (size_t i = first; i < end; i++) {
    uint32_t row = from.rows[i], ahead = from.rows[MINIMUM(i + BLOCK_PREFETCH, horizon - 1)];
    ahead = ahead == ROW_NONE ? 0 : ahead;
    block_prefetch(from.bits + ahead);
    out.bits[i - first] = *(row == ROW_NONE ? &null.bits : from.bits + row);
    if (out.tags && from.tags) {
      block_prefetch(from.tags + ahead);
      out.tags[i - first] = *(row == ROW_NONE ? &null.tag : from.tags + row);
    } else if (out.tags) {
      out.tags[i - first] = row == ROW_NONE ? TAG_NULL : from.tag;
    }
  }
}

BLOCK_LOOPS struct block block_read(const struct vector *vector, size_t first, size_t end,
                                    struct block_buffer *buffer) {
  size_t count = block_size(first, end);
  struct block block = {buffer->bits, buffer->tags, 1U << vector->tag};
  if (vector->rows) {
    struct output out = {buffer->bits, vector->tags ? buffer->tags : NULL};
    block_gather(vector, first, first + count, end, out);
  } else {
    block.bits = vector->bits + first;
    block.tags = vector->tags ? vector->tags + first : buffer->tags;
  }
  if (vector->tags)
    block.present = tags_present(block.tags, count);
  else
    memset(buffer->tags, vector->tag, count);
  return block;
}

BLOCK_LOOPS struct block block_constant(struct value value, size_t count,
                                        struct block_buffer *buffer) {
  for (size_t i = 0; i < count; i++)
    buffer->bits[i] = value.bits;
  memset(buffer->tags, value.tag, count);
  return (struct block){buffer->bits, buffer->tags, 1U << value.tag};
}

BLOCK_LOOPS struct block block_of_buffer(const struct block_buffer *buffer, size_t count) {
  return (struct block){buffer->bits, buffer->tags, tags_present(buffer->tags, count)};
}

BLOCK_LOOPS struct block block_rows(const struct vector *input, size_t first, size_t count,
                                    struct block_buffer *restrict buffer) {
  const struct vector from = *input;
  for (size_t i = 0; i < count; i++) {
    struct value row = operation_row(&from, first + i);
    buffer->bits[i] = row.bits;
    buffer->tags[i] = row.tag;
  }
  return block_of_buffer(buffer, count);
}

BLOCK_LOOPS struct block block_values(struct block block, size_t count,
                                      struct block_buffer *buffer) {
  if (block.bits)
    return block;
  for (size_t i = 0; i < count; i++)
    buffer->bits[i] = block.tags[i] == TRUTH_TRUE;
  for (size_t i = 0; i < count; i++)
    buffer->tags[i] = block.tags[i] == TRUTH_UNKNOWN ? TAG_NULL : TAG_INTEGER;
  return block_of_buffer(buffer, count);
}

BLOCK_LOOPS struct block block_truths(struct block block, size_t count,
                                      struct block_buffer *buffer) {
  if (!block.bits)
    return block;
  for (size_t i = 0; i < count; i++) {
    uint8_t tag = block.tags[i], magnitude = block.bits[i] << 1 != 0, any = block.bits[i] != 0;
    uint8_t truth = tag == TAG_REAL ? magnitude : tag == TAG_INTEGER ? any : TRUTH_FALSE;
    buffer->tags[i] = tag == TAG_NULL ? TRUTH_UNKNOWN : truth;
  }
  return (struct block){NULL, buffer->tags, HAS_INTEGER | HAS_NULL};
}

void block_write(struct block block, size_t count, struct output out, size_t first) {
  memcpy(out.bits + first, block.bits, count * sizeof *out.bits);
  if (out.tags)
    memcpy(out.tags + first, block.tags, count);
}

BLOCK_LOOPS struct block block_where_equal(struct block block, const uint32_t *ids,
                                           const uint32_t *other_ids, size_t count,
                                           struct block_buffer *restrict buffer) {
  for (size_t i = 0; i < count; i++) {
    uint64_t kept = 0 - (uint64_t)(ids[i] == other_ids[i]);
    buffer->bits[i] = block.bits[i] & kept;
    buffer->tags[i] = block.tags[i] & (uint8_t)kept;
  }
  return (struct block){buffer->bits, buffer->tags, block.present | HAS_NULL};
}

/* All ones for an item with this tag. */
static inline uint64_t tag_mask(struct block block, size_t item, enum tag tag) {
  return block.present == 1U << tag ? UINT64_MAX : 0 - (uint64_t)(block.tags[item] == tag);
}

static inline void summarize_range(struct block block, size_t count, enum tag tag,
                                   struct summary *summary) {
  uint64_t low = summary->low[tag], high = summary->high[tag];
  for (size_t i = 0; i < count; i++) {
    uint64_t ordinal = value_ordinal(value_make(tag, block.bits[i]));
    uint64_t mask = tag_mask(block, i, tag), for_low = ordinal | ~mask, for_high = ordinal & mask;
    low = MINIMUM(low, for_low);
    high = MAXIMUM(high, for_high);
  }
  summary->low[tag] = low;
  summary->high[tag] = high;
}

/* summary_add_exponents, without counting zeros, which few vector units can: the lowest set bit is
 * turned into a double, whose exponent is its place. */
static inline void summarize_exponents(struct block block, size_t count, struct summary *summary) {
  const uint64_t hidden_bit = (uint64_t)1 << 52;
  int64_t lowest = INT32_MAX, highest = 0;
  for (size_t i = 0; i < count; i++) {
    uint64_t magnitude = block.bits[i] & ~SIGN_BIT & tag_mask(block, i, TAG_REAL);
    uint64_t mantissa = magnitude | hidden_bit;
    double low_bit = real_from_bits(real_to_bits(0x1p52) + (mantissa & (0 - mantissa))) - 0x1p52;
    int64_t counts = -(int64_t)(magnitude - 1 < INFINITY_BITS - 1);
    int64_t exponent = (int64_t)(magnitude >> 52) + (magnitude < hidden_bit);
    int64_t for_lowest =
        (exponent + (int64_t)(real_to_bits(low_bit) >> 52)) | (~counts & INT32_MAX);
    int64_t for_highest = exponent & counts;
    lowest = MINIMUM(lowest, for_lowest);
    highest = MAXIMUM(highest, for_highest);
  }
  if (highest) {
    summary->lowest_bit = MINIMUM(summary->lowest_bit, (int)lowest - 1023 - 1075);
    summary->highest_bit = MAXIMUM(summary->highest_bit, (int)highest - 1075 + 53);
  }
}

BLOCK_LOOPS void block_summarize(struct block block, size_t count, struct summary *summary) {
  summary->tags |= block.present;
  if (block.present & HAS_NULL)
    summary_add(summary, value_null());
  if (block.present & HAS_INTEGER)
    summarize_range(block, count, TAG_INTEGER, summary);
  if (block.present & HAS_REAL) {
    summarize_range(block, count, TAG_REAL, summary);
    summarize_exponents(block, count, summary);
  }
  if (block.present & HAS_CODE)
    summarize_range(block, count, TAG_CODE, summary);
  if (block.present & HAS_ERROR)
    summarize_range(block, count, TAG_ERROR, summary);
}

BLOCK_LOOPS uint64_t block_mark_changes(struct block block, const struct key_field *field,
                                        uint64_t previous, size_t count,
                                        uint8_t *restrict changed) {
  /* Such a field tells values apart exactly as their tags and ordinals do, or else has a KEY_TAG
   * field beside it that does. */
  if (field->source == KEY_ORDINAL) {
    changed[0] |= key_field_encode(field, value_make(block.tags[0], block.bits[0])) != previous;
    for (size_t i = 1; i < count; i++) {
      uint64_t a = block.bits[i - 1], b = block.bits[i];
      bool zeros = (block.tags[i] == TAG_REAL) & ((a | b) << 1 == 0);
      changed[i] |= (block.tags[i - 1] != block.tags[i]) | ((a != b) & !zeros);
    }
    return key_field_encode(field, value_make(block.tags[count - 1], block.bits[count - 1]));
  }
  for (size_t i = 0; i < count; i++) {
    uint64_t key = key_field_encode(field, value_make(block.tags[i], block.bits[i]));
    changed[i] |= key != previous;
    previous = key;
  }
  return previous;
}
