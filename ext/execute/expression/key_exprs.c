#include "ext/execute/expression/key_exprs.h"

#include <stdlib.h>

#include "ext/execute/expression/twins.h"

static bool add_sign_of_zero(struct execution *execution, struct keys *keys,
                             const struct array *values) {
  struct array is_negative;
  struct subprogram *parts = subprogram_allocate(execution, 2);
  bool ok = parts && subprogram_is_negative_zero(execution, parts, values) &&
            subprogram_evaluate(execution, parts, &is_negative) &&
            keys_add_array(execution, keys, &is_negative);
  free(parts);
  return ok;
}

/* The scans whose rowids are among the keys. */
struct rowid_scans {
  int count, ids[KEY_LIMIT];
  bool decide; /* the expression that has been visited */
};

static void check_decided(void *context, const struct expr *leaf) {
  struct rowid_scans *scans = context;
  bool found = leaf->kind != EXPR_COLUMN;
  for (int i = 0; i < scans->count; i++)
    found |= scans->ids[i] == leaf->node;
  scans->decide &= found;
}

bool keys_add(struct execution *execution, struct keys *keys, const struct sort_key *list,
              int count) {
  struct rowid_scans scans = {0};
  for (int i = 0; i < count; i++) {
    if ((scans.decide = scans.count))
      expr_visit_leaves(list[i].expr, check_decided, &scans);
    if (scans.decide)
      continue;
    if (scans.count < KEY_LIMIT && relation_rowids(execution, keys->relation, list[i].expr))
      scans.ids[scans.count++] = list[i].expr->node;
    struct array values;
    if (!evaluate_expr(execution, keys->relation, list[i].expr, transform_rank(list[i].collation),
                       &values) ||
        !keys_add_array(execution, keys, &values))
      return false;
    struct key *key = &keys->items[keys->count - 1];
    key->descending = list[i].descending;
    key->nulls_last = list[i].nulls_last;
    if (keys->exact && array_may_hold_real_zero(&key->array) &&
        !add_sign_of_zero(execution, keys, &key->array))
      return false;
  }
  return true;
}

bool keys_add_argument(struct execution *execution, struct keys *keys,
                       const struct function *function) {
  struct sort_key argument = {.expr = function->argument, .collation = function->collation};
  return keys_add(execution, keys, &argument, 1);
}

/* Whether the rows are groups, which are in the order of these keys already. */
static bool repeats_group_order(const struct execution *execution, const struct relation *relation,
                                const struct sort_key *list, int count) {
  const struct plan *plan = execution->query->plan;
  int id = relation->in_order_of;
  const struct node *node = id != NO_NODE && id < plan->id_count ? plan->by_id[id] : NULL;
  return node && node->kind == NODE_GROUP &&
         sort_keys_equal(list, node->keys, MINIMUM(count, node->key_count));
}

int keys_that_matter(const struct execution *execution, const struct relation *relation,
                     const struct sort_key *list, int count) {
  for (int i = 0; i < count; i++) {
    if (repeats_group_order(execution, relation, list + i, count - i))
      return i;
    if (relation_rowids(execution, relation, list[i].expr) &&
        !relation_part(relation, list[i].expr->node)->repeats)
      return relation->in_order_of == list[i].expr->node && !list[i].descending ? i : i + 1;
  }
  return count;
}

uint32_t *order_rows(struct execution *execution, const struct relation *relation,
                     const struct sort_key *list, int count, uint32_t first, uint32_t wanted) {
  struct keys keys;
  keys_begin(&keys, relation);
  return keys_add(execution, &keys, list, keys_that_matter(execution, relation, list, count))
             ? keys_order(execution, &keys, first, wanted)
             : NULL;
}
