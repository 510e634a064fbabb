#include "ext/execute/relation/query.h"

bool query_find_usage(const struct query *query, struct arena *arena, struct usage *usage) {
  if (!usage_begin(usage, arena, query->plan, query->root, &query->control->status))
    return false;
  for (int i = 0; i < query->output_count; i++)
    if (!query->on_demand || !query->on_demand[i])
      usage_add_output(usage, query->outputs[i]);
  usage_add_nodes(usage, query->plan, query->root);
  return true;
}
