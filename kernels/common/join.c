/* The parts of joining that are the same on every backend. */
#include "kernels/common/join.h"

struct join {
  struct job *job;
  const struct join_steps *steps;
  const struct join_request *request;
  struct join_pairs *pairs;
};

static uint32_t *allocate_items(struct job *job, size_t count) {
  return job_allocate(job, count, sizeof(uint32_t));
}

/* The answer to MATCH_FIRST, but for the contents of its list. */
static bool allocate_firsts(const struct join *join) {
  uint32_t count = join->request->left_count;
  *join->pairs = (struct join_pairs){count, count, NULL, allocate_items(join->job, count), true};
  return join->pairs->right != NULL;
}

static bool give_matches(const struct join *join, struct join_matches matches) {
  const struct join_request *request = join->request;
  struct job *job = join->job;
  if (request->kind == MATCH_FIRST)
    return allocate_firsts(join) && join->steps->pick_first(job, &matches, join->pairs->right);

  struct join_expansion expansion = {
      .matches = matches, .or_none = request->kind == MATCH_PAIRS_OR_NONE, .first = request->first};
  struct join_pairs *pairs = &expansion.pairs;
  bool unmatched = false;
  if (matches.count && !join->steps->count_pairs(job, &expansion, &unmatched))
    return false;
  pairs->gaps = expansion.or_none && unmatched;
  if (!request->all_or_none || pairs->total <= request->wanted) {
    uint64_t remaining = pairs->total - MINIMUM(request->first, pairs->total);
    pairs->count = (uint32_t)MINIMUM(remaining, request->wanted);
    bool all_have_pairs = matches.count == request->left_count && (expansion.or_none || !unmatched);
    bool one_each = all_have_pairs && pairs->total == matches.count && pairs->count == pairs->total;
    if ((!one_each && !(pairs->left = allocate_items(job, pairs->count))) ||
        !(pairs->right = allocate_items(job, pairs->count)) ||
        (pairs->count && !join->steps->write_pairs(job, &expansion)))
      return false;
  }
  *join->pairs = *pairs;
  return true;
}

static bool join_on_range(const struct join *join) {
  const struct join_request *request = join->request;
  struct job *job = join->job;
  uint32_t count = request->right_count;
  struct join_sorted sorted = {count, allocate_items(job, count), NULL};
  struct join_run *runs = NULL;
  job_note(job, "range join");
  if (!sorted.items ||
      !job->backend->kernels->order(job, request->right, count, 0, count, sorted.items) ||
      !(sorted.leading = job_allocate(job, count, sizeof *sorted.leading)) ||
      !(runs = job_allocate(job, request->left_count, sizeof *runs)) ||
      !join->steps->search(job, request, &sorted, runs))
    return false;
  job_release(job, sorted.leading);
  return give_matches(join, (struct join_matches){.count = request->left_count,
                                                  .right_count = count,
                                                  .runs = runs,
                                                  .rights = sorted.items});
}

/* ---- Equality ----
 *
 * A table is built from one side. A key's id is the least item of that side which has it. */

/* The stable order of ids below `id_count`. */
static bool order_ids(struct job *job, const uint32_t *ids, uint32_t count, uint32_t id_count,
                      uint32_t *order) {
  const struct kernels *kernels = job->backend->kernels;
  const struct program widen = {.length = 1,
                                .input_count = 1,
                                .code = {{.operation = OP_ROW, .tags = HAS_INTEGER}},
                                .inputs = {{.rows = ids}}};
  struct output wide = {job_allocate(job, count, sizeof *wide.bits), NULL};
  struct summary summary = summary_empty();
  summary_add(&summary, value_integer(0));
  summary_add(&summary, value_integer(id_count - 1));
  struct key_layout keys = {0};
  key_layout_add(&keys, &(struct vector){.bits = wide.bits, .tag = TAG_INTEGER}, &summary, false,
                 false);
  if (!wide.bits || !kernels->evaluate(job, &widen, count, wide) ||
      !kernels->order(job, &keys, count, 0, count, order))
    return false;
  job_release(job, wide.bits);
  return true;
}

/* Gives `matches` a run of right items for each id. */
static bool group_rights(const struct join *join, const struct join_hits *rights, uint32_t id_count,
                         struct join_matches *matches) {
  struct job *job = join->job;
  const struct kernels *kernels = job->backend->kernels;
  uint32_t count = rights->count, *order = allocate_items(job, count), *ordered = NULL;
  struct join_run *runs = NULL;
  if (!order || !order_ids(job, rights->found, count, id_count, order) ||
      !(ordered = allocate_items(job, count)) ||
      !kernels->compose(job, rights->found, order, count, ordered) ||
      !(runs = job_allocate(job, id_count, sizeof *runs)) ||
      !join->steps->find_runs(job, ordered, count, id_count, runs) ||
      (rights->items && !kernels->compose(job, rights->items, order, count, ordered)))
    return false;
  job_release(job, rights->found);
  job_release(job, rights->items);
  job_release(job, rights->items ? order : ordered);
  matches->runs = runs;
  matches->rights = rights->items ? ordered : order;
  matches->right_count = count;
  return true;
}

static bool give_firsts(const struct join *join, const struct join_probe *left,
                        const struct join_probe *right, bool swapped) {
  struct job *job = join->job;
  struct join_hits hits;
  if (!join->steps->probe(job, left, PROBE_EACH, &hits))
    return false;
  if (!swapped) {
    *join->pairs = (struct join_pairs){hits.count, hits.count, NULL, hits.found, true};
    return true;
  }
  uint32_t *least = allocate_items(job, left->count);
  return least && join->steps->probe_least(job, right, least) && allocate_firsts(join) &&
         job->backend->kernels->compose(job, least, hits.found, hits.count, join->pairs->right);
}

static bool give_pairs(const struct join *join, const struct join_probe *left,
                       const struct join_probe *right, bool swapped) {
  const struct join_request *request = join->request;
  struct job *job = join->job;
  enum join_probe_mode mode = request->kind == MATCH_PAIRS ? PROBE_MATCHED : PROBE_COUNTED;
  struct join_hits lefts, rights;
  if (!join->steps->probe(job, left, swapped ? PROBE_EACH : mode, &lefts))
    return false;
  bool grouped = swapped || (lefts.repeated && lefts.matched);
  if (!grouped && request->first == 0 && request->wanted >= lefts.count) {
    *join->pairs = (struct join_pairs){lefts.count, lefts.count, lefts.items, lefts.found,
                                       lefts.matched < lefts.count};
    return true;
  }
  if (grouped && !join->steps->probe(job, right, swapped ? PROBE_MATCHED : PROBE_EACH, &rights))
    return false;
  job_release(job, left->table->slots);
  struct join_matches matches = {
      .count = lefts.count, .right_count = right->count, .lefts = lefts.items, .ids = lefts.found};
  return (!grouped || group_rights(join, &rights, left->table->count, &matches)) &&
         give_matches(join, matches);
}

static bool join_on_equality(const struct join *join) {
  const struct join_request *request = join->request;
  bool swapped = request->right_count / join->steps->swap_ratio >= request->left_count &&
                 request->right_count >= join->steps->swap_count;
  const struct key_layout *keys = swapped ? request->left : request->right;
  struct join_table table = {.count = swapped ? request->left_count : request->right_count};
  table.item_bits = bit_width(table.count);
  table.exact = keys->width + table.item_bits <= 64;
  if (!join->steps->build(join->job, keys, swapped ? request->right_count : request->left_count,
                          &table))
    return false;
  job_note(join->job, table.form == JOIN_HASHED ? "hash join" : "direct join");
  const struct join_probe left = {&table, keys, request->left, request->left_count};
  const struct join_probe right = {&table, keys, request->right, request->right_count};
  return (request->kind == MATCH_FIRST ? give_firsts : give_pairs)(join, &left, &right, swapped);
}

/* ---- The whole ---- */

/* Every left item matches every right item. That is true of an empty side too. */
static bool join_all(const struct join *join) {
  const struct join_request *request = join->request;
  if (request->right->width == 0)
    job_note(join->job, "cross join");
  return give_matches(join, (struct join_matches){.count = request->left_count,
                                                  .right_count = request->right_count});
}

bool join_by_steps(struct job *job, const struct join_steps *steps,
                   const struct join_request *request, struct join_pairs *pairs) {
  const struct join join = {job, steps, request, pairs};
  size_t mark = job->block_count;
  bool all = request->left_count == 0 || request->right_count == 0 ||
             (!request->left_high && request->right->width == 0);
  if (!(all ? join_all : request->left_high ? join_on_range : join_on_equality)(&join))
    return false;
  for (size_t i = job->block_count; i-- > mark;)
    if (job->blocks[i].memory != pairs->left && job->blocks[i].memory != pairs->right)
      job_release(job, job->blocks[i].memory);
  return true;
}
