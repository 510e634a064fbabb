#include "ext/plan/explain.h"

#include <strings.h>

#include "ext/plan/print.h"

static void print_shift(struct printer *printer, const struct function *function) {
  int64_t rows = function->offset < 0 ? -function->offset : function->offset;
  bool computed = function->kind == FUNCTION_SHIFT && function->other;
  print_text(printer, function->offset < 0 ? "lag(" : "lead(");
  print_expr(printer, function->argument, PRECEDENCE_ANY);
  print_text(printer, computed || rows != 1 ? ", " : "");
  if (computed)
    print_expr(printer, function->other, PRECEDENCE_ANY);
  else if (rows != 1)
    print_integer(printer, rows);
  print_text(printer, ")");
}

static void print_keys(struct printer *printer, const char *opening, const struct sort_key *keys,
                       int first, int end) {
  for (int i = first; i < end; i++) {
    const struct sort_key *key = &keys[i];
    print_text(printer, i == first ? opening : ", ");
    print_collated(printer, key->expr, key->collation, PRECEDENCE_ANY);
    print_text(printer, key->descending ? " DESC" : "");
    if (key->nulls_last != key->descending)
      print_text(printer, key->nulls_last ? " NULLS LAST" : " NULLS FIRST");
  }
}

static void print_function(struct printer *printer, const struct function *function) {
  static const char *const openings[] = {[FUNCTION_COUNT] = "count(",
                                         [FUNCTION_SUM] = "sum(",
                                         [FUNCTION_TOTAL] = "total(",
                                         [FUNCTION_AVG] = "avg(",
                                         [FUNCTION_MIN] = "min(",
                                         [FUNCTION_MAX] = "max(",
                                         [FUNCTION_CONCAT] = "group_concat(",
                                         [FUNCTION_NTH_VALUE] = "nth_value(",
                                         [FUNCTION_LAST_VALUE] = "last_value(",
                                         [FUNCTION_PERCENTILE] = "percentile(",
                                         [FUNCTION_ROW_NUMBER] = "row_number(",
                                         [FUNCTION_RANK] = "rank(",
                                         [FUNCTION_DENSE_RANK] = "dense_rank(",
                                         [FUNCTION_PERCENT_RANK] = "percent_rank(",
                                         [FUNCTION_CUME_DIST] = "cume_dist(",
                                         [FUNCTION_NTILE] = "ntile("};
  if (function->kind == FUNCTION_SHIFT) {
    print_shift(printer, function);
  } else if (function->kind == FUNCTION_DIFFERENCE && function->swapped) {
    print_shift(printer, function);
    print_text(printer, " - ");
    print_expr(printer, function->other, PRECEDENCE_PRODUCT);
  } else if (function->kind == FUNCTION_DIFFERENCE) {
    print_expr(printer, function->other, PRECEDENCE_SUM);
    print_text(printer, " - ");
    print_shift(printer, function);
  } else {
    print_text(printer, openings[function->kind]);
    print_text(printer, function->distinct ? "DISTINCT " : "");
    if (function->argument)
      print_collated(printer, function->argument, function->collation, PRECEDENCE_ANY);
    else if (function->kind == FUNCTION_COUNT)
      print_text(printer, "*");
    if (function->other) {
      print_text(printer, ", ");
      print_expr(printer, function->other, PRECEDENCE_ANY);
    }
    print_keys(printer, " ORDER BY ", function->order, 0, function->order_count);
    print_text(printer, ")");
  }
}

static bool has_several_scans(const struct plan *plan) {
  int scans = 0;
  for (int i = 0; i < plan->node_count; i++)
    scans += plan->nodes[i]->kind == NODE_SCAN;
  return scans > 1;
}

struct explanation {
  const struct plan *plan;
  bool qualifies; /* columns by their tables */
  bool *shown;    /* by id, for shared inputs */
};

static void print_qualified(struct printer *printer, const char *table, const char *name) {
  if (table) {
    print_name(printer, table);
    print_text(printer, ".");
  }
  print_name(printer, name);
}

static void print_input(struct printer *printer, const struct expr *column, enum precedence floor) {
  const struct explanation *explanation = printer->context;
  const struct plan *plan = explanation->plan;
  if (column->kind == EXPR_PARAMETER || column->kind == EXPR_CLOCK) {
    print_text(printer,
               column->kind == EXPR_CLOCK ? "'now'" : plan->parameters[column->position].name);
    return;
  }
  const struct node *node = plan->by_id[column->node];
  switch (node->kind) {
  case NODE_SCAN:
    print_qualified(printer, explanation->qualifies ? node->name : NULL,
                    plan->tables[node->table]->columns[column->position].name);
    return;
  case NODE_PROJECT:
  case NODE_UNION:
  case NODE_VALUES:
    if (node->output_names[column->position])
      print_qualified(printer, node->name, node->output_names[column->position]);
    else
      print_expr(printer, node->outputs[column->position], floor);
    return;
  case NODE_NUMBER:
    while (node->input_count && !node->name)
      node = node->inputs[0];
    print_qualified(printer, node->name, "number");
    return;
  case NODE_JOIN:
    print_text(printer, node->name);
    return;
  case NODE_CORRELATE:
  case NODE_DOMAIN:
    print_text(printer, node->kind == NODE_DOMAIN ? "domain." : "");
    if (column->position == 0)
      print_text(printer, "number");
    else
      print_expr(printer, plan->by_id[node->correlation]->keys[column->position - 1].expr,
                 PRECEDENCE_UNARY);
    return;
  default:
    break;
  }
  const struct function *function = node->functions;
  while (function->position != column->position)
    function++;
  bool enclosed = function->kind == FUNCTION_DIFFERENCE && floor > PRECEDENCE_SUM;
  print_text(printer, enclosed ? "(" : "");
  print_function(printer, function);
  print_text(printer, enclosed ? ")" : "");
}

static void print_bound(struct printer *printer, enum frame_bound bound, const struct expr *offset,
                        const char *unbounded) {
  if (offset)
    print_expr(printer, offset, PRECEDENCE_UNARY);
  print_text(printer, bound == BOUND_UNBOUNDED   ? unbounded
                      : bound == BOUND_CURRENT   ? "current row"
                      : bound == BOUND_PRECEDING ? " preceding"
                                                 : " following");
}

static void print_frame(struct printer *printer, const struct frame_clause *frame) {
  static const char *const units[] = {" range from ", " rows from ", " groups from "};
  static const char *const exclusions[] = {"", "", " exclude current row", " exclude group",
                                           " exclude ties"};
  print_text(printer, units[frame->unit]);
  print_bound(printer, frame->start, frame->start_offset, "start");
  print_text(printer, " to ");
  print_bound(printer, frame->end, frame->end_offset, "end");
  print_text(printer, exclusions[frame->exclusion]);
}

static void print_functions(struct printer *printer, const struct node *node) {
  for (int i = 0; i < node->function_count; i++) {
    const struct function *function = &node->functions[i];
    print_text(printer, i ? ", " : ": ");
    print_function(printer, function);
    print_text(printer, function->picks_row && node->bare_count ? " and its row" : "");
    if (function->frame == FRAME_BOUNDED) {
      print_frame(printer, &function->bounds);
    } else if (function->frame == FRAME_SLIDING) {
      print_text(printer, " of last ");
      print_integer(printer, function->offset + 1);
    } else if (function->frame != FRAME_PARTITION) {
      print_text(printer, function->frame == FRAME_PEERS ? " running with peers" : " running");
    }
  }
}

static void print_title(struct printer *printer, const struct node *node) {
  static const char *const names[] = {
      [NODE_SCAN] = "scan ",        [NODE_FILTER] = "filter",   [NODE_GROUP] = "group",
      [NODE_DISTINCT] = "distinct", [NODE_WINDOW] = "window",   [NODE_SORT] = "sort",
      [NODE_LIMIT] = "limit ",      [NODE_PROJECT] = "project", [NODE_UNION] = "union all",
      [NODE_VALUES] = "values: ",   [NODE_JOIN] = "join",       [NODE_CORRELATE] = "correlate",
      [NODE_DOMAIN] = "domain",     [NODE_ASSERT] = "assert",   [NODE_TIES] = "check ties",
      [NODE_NUMBER] = "number"};
  static const char *const joins[] = {[JOIN_INNER] = "",     [JOIN_LEFT] = "left ",
                                      [JOIN_FULL] = "full ", [JOIN_FIRST] = "first-match ",
                                      [JOIN_SEMI] = "semi ", [JOIN_ANTI] = "anti ",
                                      [JOIN_MARK] = "mark "};
  const struct plan *plan = ((const struct explanation *)printer->context)->plan;
  const char *table = node->kind == NODE_SCAN ? plan->tables[node->table]->table : NULL;
  print_text(printer, node->kind == NODE_JOIN ? joins[node->join] : "");
  print_text(printer,
             node->kind == NODE_GROUP && !node->key_count ? "aggregate" : names[node->kind]);
  print_text(printer, table ? table : "");
  if (node->kind == NODE_VALUES) {
    print_integer(printer, node->row_count);
    print_text(printer, node->row_count == 1 ? " row" : " rows");
  }
  bool named = node->kind == NODE_JOIN
                   ? node->join == JOIN_MARK
                   : node->name && (!table || strcasecmp(node->name, table) != 0);
  print_text(printer, named ? " as " : "");
  print_text(printer, named ? node->name : "");
  print_text(printer, node->kind == NODE_JOIN && node->condition_count ? " on" : "");
}

static void print_outputs(struct printer *printer, const struct node *node) {
  const char *separator = ": ";
  for (int i = 0; node->kind == NODE_PROJECT && i < node->column_count; i++)
    if (node->outputs[i]) {
      print_text(printer, separator);
      print_expr(printer, node->outputs[i], PRECEDENCE_ANY);
      separator = ", ";
    }
}

static void print_node(struct printer *printer, const struct node *node) {
  print_title(printer, node);
  print_outputs(printer, node);
  for (int i = 0; i < node->condition_count; i++) {
    print_text(printer, i ? " AND " : " ");
    print_expr(printer, node->conditions[i],
               node->condition_count > 1 ? PRECEDENCE_AND : PRECEDENCE_ANY);
  }
  bool checks = node->kind == NODE_TIES;
  int own_count = node->key_count - node->tie_count;
  print_keys(printer, checks ? " on " : " partition by ", node->keys, 0, node->partition_count);
  print_keys(printer,
             node->kind == NODE_WINDOW ? " order by "
             : checks                  ? " for "
                                       : " by ",
             node->keys, node->partition_count, own_count);
  print_keys(printer, " ties by ", node->keys, own_count, node->key_count);
  print_keys(printer, " ties by ", node->fallback_keys, 0, node->fallback_count);
  print_functions(printer, node);
  if (node->limit) {
    print_text(printer, node->kind == NODE_LIMIT ? "" : " limit ");
    print_expr(printer, node->limit, PRECEDENCE_ANY);
  }
  if (node->offset) {
    print_text(printer, " offset ");
    print_expr(printer, node->offset, PRECEDENCE_ANY);
  }
}

const char *plan_describe(struct arena *arena, const struct plan *plan, struct status *status) {
  struct explanation explanation = {plan, has_several_scans(plan), NULL};
  struct printer printer = {arena, status, print_input, .context = &explanation};
  for (int i = 0; i < plan->node_count; i++)
    if (plan->nodes[i]->kind != NODE_NUMBER) {
      print_text(&printer, i ? "; " : "");
      print_node(&printer, plan->nodes[i]);
    }
  return printer.text;
}

static void print_tree(struct printer *printer, const struct node *node, int depth) {
  bool *shown = &((struct explanation *)printer->context)->shown[node->id];
  print_text(printer, printer->length ? "\n" : "");
  for (int i = 0; i < depth; i++)
    print_text(printer, "  ");
  if (*shown) {
    print_text(printer, "the same rows as above");
    return;
  }
  *shown = true;
  print_node(printer, node);
  for (int i = 0; i < node->input_count; i++)
    print_tree(printer, node->inputs[i], depth + 1);
}

const char *plan_explain(struct arena *arena, const struct plan *plan, struct status *status) {
  struct explanation explanation = {plan, has_several_scans(plan),
                                    arena_allocate(arena, (size_t)plan->id_count, 1, status)};
  struct printer printer = {arena, status, print_input, .context = &explanation};
  if (!explanation.shown)
    return NULL;
  print_tree(&printer, plan->root->kind == NODE_NUMBER ? plan->root->inputs[0] : plan->root, 0);
  for (int i = 0; i < plan->subquery_count; i++)
    if (plan->by_id[plan->subqueries[i]->id])
      print_tree(&printer, plan->subqueries[i], 0);
  return printer.text;
}
