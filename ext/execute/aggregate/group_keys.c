#include "ext/execute/aggregate/group_keys.h"

#include "ext/execute/expression/twins.h"
#include "ext/plan/key_reads.h"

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
    if (!keys_may_have_twins(keys)) /* which a function could tell apart */
      return true;
    keys_begin(keys, rows);
  }
  *in_order = true;
  return keys_add(execution, keys, all, group->key_count);
}
