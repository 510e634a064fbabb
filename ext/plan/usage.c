#include "ext/plan/usage.h"

static bool begin_node(struct usage *usage, struct arena *arena, const struct node *node,
                       struct status *status) {
  return (usage->of_node[node->id] =
              node->kind == NODE_SCAN
                  ? usage->of_table[node->table]
                  : arena_allocate(arena, (size_t)node->column_count, 1, status));
}

bool usage_begin(struct usage *usage, struct arena *arena, const struct plan *plan,
                 const struct node *root, struct status *status) {
  size_t ids = (size_t)plan->id_count + MOST_OUTER_NODES;
  usage->of_node =
      arena_allocate(arena, ids + (size_t)plan->table_count, sizeof(uint8_t *), status);
  if (!usage->of_node)
    return false;
  usage->of_table = usage->of_node + ids;
  for (int i = 0; i < plan->table_count; i++)
    if (!(usage->of_table[i] =
              arena_allocate(arena, (size_t)schema_entry_count(plan->tables[i]), 1, status)))
      return false;
  for (; root != plan->root; root = root->inputs[0])
    if (!begin_node(usage, arena, root, status))
      return false;
  for (int i = 0; i < plan->node_count; i++)
    if (!begin_node(usage, arena, plan->nodes[i], status))
      return false;
  return true;
}

struct marking {
  struct usage *usage;
  uint8_t use;
};

static void mark_input(void *context, const struct expr *leaf) {
  const struct marking *marking = context;
  if (leaf->kind == EXPR_COLUMN || leaf->kind == EXPR_SUBQUERY)
    marking->usage->of_node[leaf->node][leaf->position] |= marking->use;
}

static void mark(void *context, const struct expr *leaf) {
  expr_visit_inputs(leaf, mark_input, context);
}

void usage_add_output(struct usage *usage, const struct expr *output) {
  bool bare = output && output->kind == EXPR_COLUMN;
  expr_visit_leaves(output, mark, &(struct marking){usage, bare ? USED_AS_OUTPUT : USED_IN_OUTPUT});
}

void usage_add_nodes(struct usage *usage, const struct plan *plan, const struct node *root) {
  struct marking marking = {usage, USED_BY_NODE};
  for (; root != plan->root; root = root->inputs[0])
    node_visit_leaves(root, usage->of_node[root->id], mark, &marking);
  for (int i = plan->node_count; i-- > 0;)
    if (!usage_skips_join(usage, plan->nodes[i]))
      node_visit_leaves(plan->nodes[i], usage->of_node[plan->nodes[i]->id], mark, &marking);
}

bool usage_skips_join(const struct usage *usage, const struct node *node) {
  if (node->kind != NODE_JOIN || (node->join != JOIN_MARK && node->join != JOIN_FIRST))
    return false;
  const struct node *result = node->join == JOIN_MARK ? node : node->inputs[1];
  for (int i = 0; i < result->column_count; i++)
    if (usage->of_node[result->id][i])
      return false;
  return true;
}
