/* ORDER BY. With a limit, the kernels select just those rows. */
#include "ext/execute/expression/key_exprs.h"
#include "ext/execute/expression/twins.h"
#include "ext/execute/operators/operator.h"
#include "ext/execute/operators/row_limit.h"
#include "ext/execute/relation/ties.h"

/* Sets *tied if the row at this place is in one run with the next. */
static bool look_at_edge(struct execution *execution, const struct segments *runs, uint32_t place,
                         bool *tied) {
  const uint32_t *ids = execution_download(execution, runs->ids + place, 2 * sizeof *ids);
  *tied |= ids && ids[0] == ids[1];
  return ids;
}

/* Places first to first + wanted - 1 of a sort, if no row outside ties with one inside. */
static bool ties_cut_page(struct execution *execution, const struct node *sort,
                          const struct relation *input, uint32_t first, uint32_t wanted,
                          struct relation *out) {
  uint32_t before = first > 0, after = first + wanted < input->count,
           count = before + wanted + after;
  uint32_t *order =
      order_rows(execution, input, sort->keys, sort->key_count, first - before, count);
  struct relation page;
  struct segments runs;
  struct keys keys;
  keys_begin(&keys, &page);
  if (!order || !relation_select(execution, input, order, count, false, &page) ||
      !keys_add(execution, &keys, sort->keys, sort->key_count) ||
      !keys_split(execution, &keys, NULL, &runs))
    return false;
  bool tied = runs.count == 1;
  if ((!tied && before && !look_at_edge(execution, &runs, 0, &tied)) ||
      (!tied && after && !look_at_edge(execution, &runs, count - 2, &tied)) ||
      (tied && !ties_decide(execution, "which rows LIMIT keeps")) ||
      !relation_slice(execution, &page, before, wanted, out))
    return false;
  relation_release(execution, &page);
  return true;
}

static bool select_page(struct execution *execution, const struct node *node,
                        const struct relation *input, uint32_t first, uint32_t wanted,
                        struct relation *out) {
  bool cuts = wanted && wanted < input->count;
  if (cuts && node_checks(node, CHECK_ORDER))
    return ties_cut_page(execution, node, input, first, wanted, out);
  struct keys keys;
  bool twins = false;
  keys_begin(&keys, input);
  if (!keys_add(execution, &keys, node->keys,
                keys_that_matter(execution, input, node->keys, node->key_count)) ||
      (cuts && node_checks(node, CHECK_VALUES) && !keys_find_twins(execution, &keys, &twins)))
    return false;
  if (twins)
    return ties_cut_page(execution, node, input, first, wanted, out);
  uint32_t *order = keys_order(execution, &keys, first, wanted);
  return order && relation_select(execution, input, order, wanted, false, out);
}

bool operator_sort(struct execution *execution, const struct node *node,
                   const struct relation *inputs, struct relation *out) {
  uint32_t first, wanted;
  return row_limit_read(execution, node, inputs->count, &first, &wanted) &&
         select_page(execution, node, inputs, first, wanted, out);
}
