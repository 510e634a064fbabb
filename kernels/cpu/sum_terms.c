/* Turns blocks of values into terms, and blocks of sums into results. NULLs have zero bits, so
 * unless integers are mixed with reals, tags matter only to the counts. */
#include "kernels/cpu/sum_terms.h"

#include "kernels/cpu/block.h"

_Static_assert((int)REDUCE_BLOCK <= (int)PIECE_RUN, "a block's pieces must add up in 64 bits");

static inline struct partial_sum term_at(const struct sum_pass *pass, const struct vector *flat,
                                         size_t i) {
  return sum_term(pass, pass->kind,
                  value_make(flat->tags ? flat->tags[i] : flat->tag, flat->bits[i]));
}

BLOCK_LOOPS void terms_load(const struct sum_pass *pass, const uint32_t *order, size_t first,
                            size_t count, struct terms *restrict terms) {
  struct reduce_block block;
  const struct vector flat = reduce_block_load(&pass->values, order, first, count, &block);
  if (pass->kind != TERM_COUNT && pass->kind != TERM_INTEGER && !sum_pass_only_reals(pass)) {
    for (size_t i = 0; i < count; i++)
      terms_set(terms, i, term_at(pass, &flat, i));
    return;
  }
  for (size_t i = 0; i < count; i++)
    terms->counts[i] = partial_counts_of(flat.tags ? flat.tags[i] : flat.tag);
  for (size_t i = 0; i < count; i++) {
    struct wide total = {0, 0};
    if (pass->kind == TERM_REAL)
      total = sum_real_term(pass, real_from_bits(flat.bits[i]));
    else if (pass->kind == TERM_INTEGER)
      total = (struct wide){flat.bits[i], 0 - (flat.bits[i] >> 63)};
    terms->low[i] = total.low;
    terms->high[i] = total.high;
  }
}

static inline struct partial_sum add_up_block(const struct sum_pass *pass,
                                              const struct vector *flat, size_t count) {
  struct partial_sum sum = {{0, 0}, 0};
  struct pieces pieces = {0, 0};
  if (pass->kind == TERM_INTEGER) {
    for (size_t i = 0; i < count; i++)
      pieces_add_integer(&pieces, flat->bits[i]);
    sum.total = pieces_total(pieces, pass, TERM_INTEGER, count);
  } else if (sum_pass_only_reals(pass)) {
    for (size_t i = 0; i < count; i++)
      pieces_add_real(&pieces, pass, real_from_bits(flat->bits[i]));
    sum.total = pieces_total(pieces, pass, TERM_REAL, count);
  } else if (pass->kind != TERM_COUNT) {
    for (size_t i = 0; i < count; i++)
      partial_sum_add(&sum, term_at(pass, flat, i));
    return sum;
  }
  uint16_t numbers = 0, reals = 0;
  for (size_t i = 0; flat->tags && i < count; i++) {
    numbers += flat->tags[i] != TAG_NULL;
    reals += flat->tags[i] == TAG_REAL;
  }
  sum.counts = flat->tags ? (uint64_t)reals << 32 | numbers : count * partial_counts_of(flat->tag);
  return sum;
}

BLOCK_LOOPS struct partial_sum terms_add_up(const struct sum_pass *pass, const uint32_t *order,
                                            size_t first, size_t end) {
  if (sum_pass_reads_nothing(pass))
    return (struct partial_sum){.counts = (end - first) * partial_counts_of(pass->values.tag)};
  struct partial_sum sum = {{0, 0}, 0};
  struct reduce_block block;
  for (; first < end; first += REDUCE_BLOCK) {
    size_t count = MINIMUM(REDUCE_BLOCK, end - first);
    struct vector flat = reduce_block_load(&pass->values, order, first, count, &block);
    partial_sum_add(&sum, add_up_block(pass, &flat, count));
  }
  return sum;
}

/* As sum_write, in loops with no branches. The sum of nothing rounds to the zero bits of NULL. */
static inline void write_reals(const struct sum_pass *pass, const struct terms *sums, size_t count,
                               uint64_t *restrict bits, uint8_t *restrict tags) {
  for (size_t i = 0; i < count; i++) {
    struct wide total = {sums->low[i], sums->high[i]};
    bits[i] = real_to_bits(leading_bits_round(leading_bits_of(total, pass->unit)));
  }
  for (size_t i = 0; pass->function == SUM_AVG && i < count; i++)
    bits[i] = real_to_bits(real_from_bits(bits[i]) / MAXIMUM((uint32_t)sums->counts[i], 1));
  for (size_t i = 0; tags && i < count; i++)
    tags[i] = sums->counts[i] || pass->function == SUM_TOTAL ? TAG_REAL : TAG_NULL;
}

BLOCK_LOOPS void terms_write(const struct sum_pass *pass, const struct terms *sums, size_t first,
                             size_t count) {
  const struct sum_pass own = *pass; /* which the stores of tags cannot alias */
  if (sum_pass_only_reals(&own))
    write_reals(&own, sums, count, own.out.bits + first,
                own.out.tags ? own.out.tags + first : NULL);
  else if (own.kind == TERM_COUNT)
    for (size_t i = 0; i < count; i++)
      sum_write(&own, TERM_COUNT, first + i, terms_at(sums, i));
  else if (own.kind == TERM_INTEGER)
    for (size_t i = 0; i < count; i++)
      sum_write(&own, TERM_INTEGER, first + i, terms_at(sums, i));
  else
    for (size_t i = 0; i < count; i++)
      sum_write(&own, own.kind, first + i, terms_at(sums, i));
}
