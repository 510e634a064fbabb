/* Splices, into new memory and in place, against a plain loop. */
#include "kernels/cpu/kernels.h"
#include "tests/support/samples.h"

enum { CODES = 1000, FRESH = 3000, MOST_PIECES = 400 };

struct splice_case {
  struct value *old, *fresh, *expected;
  uint32_t old_count, count, piece_count;
  struct splice_piece pieces[MOST_PIECES];
  uint32_t codes[CODES];
  bool recodes;
};

static struct value *values_of(enum sample_kind kind, uint32_t count, uint64_t *seed) {
  struct value *values = sample_values(kind, count, seed);
  for (uint32_t i = 0; i < count; i++)
    values[i].bits %= values[i].tag == TAG_CODE ? CODES : UINT64_MAX;
  return values;
}

static void add_piece(struct splice_case *test, uint32_t from, uint32_t count, bool fresh) {
  if (count)
    test->pieces[test->piece_count++] = (struct splice_piece){test->count, from, fresh};
  for (uint32_t i = 0; i < count; i++) {
    struct value value = (fresh ? test->fresh : test->old)[from + i];
    if (!fresh && test->recodes && value.tag == TAG_CODE)
      value.bits = test->codes[value.bits];
    test->expected[test->count++] = value;
  }
}

/* Edits of up to `longest` items, few enough that nothing moves too far for a splice in place. */
static void make_case(struct splice_case *test, enum sample_kind kind, uint32_t old_count,
                      uint32_t longest, uint64_t *seed) {
  *test =
      (struct splice_case){values_of(kind, old_count, seed), values_of(kind, FRESH, seed),
                           sample_array(old_count + 2 * SPLICE_LONGEST_MOVE, sizeof(struct value)),
                           .old_count = old_count};
  test->recodes = kind >= SAMPLE_CODES && random_below(seed, 2);
  for (uint32_t code = 0; code < CODES; code++)
    test->codes[code] = code + code / 300;
  uint32_t edits = MINIMUM(SPLICE_LONGEST_MOVE / (longest + 1), MOST_PIECES / 2 - 1), row = 0;
  for (uint32_t edit = 0; edit < edits; edit++) {
    uint32_t kept = (uint32_t)random_below(seed, 2 * old_count / edits + 1),
             added = (uint32_t)random_below(seed, longest + 1);
    uint32_t dropped = longest == 1 ? added : (uint32_t)random_below(seed, longest + 1);
    kept = MINIMUM(kept, old_count - row);
    add_piece(test, row, kept, false);
    add_piece(test, (uint32_t)random_below(seed, FRESH - added + 1), added, true);
    row = MINIMUM(row + kept + dropped, old_count);
  }
  add_piece(test, row, old_count - row, false);
}

static void check_case(struct job *job, const struct splice_case *test) {
  struct splice_request request = {
      rig_vector(job, test->old, test->old_count), rig_vector(job, test->fresh, FRESH),
      rig_upload(job, test->pieces, test->piece_count, sizeof *test->pieces), test->piece_count,
      test->recodes ? rig_upload(job, test->codes, CODES, sizeof *test->codes) : NULL};
  struct output out = rig_output(job, test->count);
  assert_ran(job, job->backend->kernels->splice(job, &request, test->count, out));
  sample_expect_values(job, out, test->expected, test->count, "splice");
  if (job->backend->on_host) {
    out = rig_output(job, MAXIMUM(test->count, test->old_count));
    assert_ran(job, cpu_gather(job, &request.old, test->old_count, out));
    request.old = (struct vector){.bits = out.bits, .tags = out.tags};
    assert_ran(job, cpu_splice_in_place(job->control, &request, test->old_count, test->count, out));
    sample_expect_values(job, out, test->expected, test->count, "splice in place");
  }
  job_rewind(job, 0);
}

static void pieces_of_old_and_fresh_values_are_joined(void **state) {
  static const uint32_t counts[] = {0, 1, 700, 32768, 32769, 300001},
                        longest_edits[] = {1, 20, 1300, FRESH};
  static const enum sample_kind kinds[] = {SAMPLE_SMALL_INTEGERS, SAMPLE_CODES,
                                           SAMPLE_EDGES_AND_CODES};
  static struct splice_case test;
  struct job *job = rig_job(state);
  uint64_t seed = 1;
  for (size_t i = 0; i < LENGTH_OF(counts) * LENGTH_OF(longest_edits); i++)
    for (size_t kind = 0; kind < LENGTH_OF(kinds); kind++) {
      make_case(&test, kinds[kind], counts[i % LENGTH_OF(counts)],
                longest_edits[i / LENGTH_OF(counts)], &seed);
      check_case(job, &test);
      free(test.old);
      free(test.fresh);
      free(test.expected);
    }
}

int main(void) {
  const struct CMUnitTest tests[] = {ON_BOTH_BACKENDS(pieces_of_old_and_fresh_values_are_joined)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
