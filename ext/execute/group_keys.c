#include "ext/execute/group_keys.h"

/* Whether the expression reads its columns only through the first `count` keys. */
static bool is_decided_by(const struct expr *expr, const struct sort_key *keys, int count);

static bool operands_are_decided_by(const struct expr *expr, const struct sort_key *keys,
                                    int count) {
  for (int i = 0; i < expr->operand_count; i++)
    if (!is_decided_by(expr->operands[i], keys, count))
      return false;
  return expr->kind != EXPR_COLUMN;
}

static bool is_decided_by(const struct expr *expr, const struct sort_key *keys, int count) {
  for (int i = 0; i < count; i++)
    if (keys[i].expr == expr && keys[i].collation == COLLATION_BINARY)
      return true;
  return expr->constant || operands_are_decided_by(expr, keys, count);
}

/* A function can tell 1 from 1.0, and 0.0 from -0.0, though they are one key. */
static bool ties_are_identical(const struct keys *keys) {
  for (int i = 0; i < keys->count; i++) {
    const struct array *key = &keys->items[i].array;
    if ((key->summary.tags & HAS_NUMBER) == HAS_NUMBER || array_may_hold_real_zero(key))
      return false;
  }
  return true;
}

bool group_keys_begin(struct execution *execution, const struct node *group,
                      const struct relation *rows, struct keys *keys, bool *in_order) {
  const struct sort_key *all = group->keys;
  struct sort_key deciding[KEY_LIMIT];
  int count = 0;
  *in_order = true;
  for (int i = 0; i < group->key_count; i++) {
    const struct expr *key = all[i].expr;
    if (!key->constant && !key->may_fail && operands_are_decided_by(key, all, group->key_count))
      *in_order &= operands_are_decided_by(key, all, i);
    else if (count++ < KEY_LIMIT)
      deciding[count - 1] = all[i];
  }
  keys_begin(keys, rows);
  if (count < group->key_count && count <= KEY_LIMIT) {
    if (!keys_add(execution, keys, deciding, count))
      return false;
    if (ties_are_identical(keys))
      return true;
    keys_begin(keys, rows);
  }
  *in_order = true;
  return keys_add(execution, keys, all, group->key_count);
}
