/* An inner join of any number of inputs, two at a time.
 *
 * The inputs have been filtered, so their real sizes are known. Each step joins the two that a
 * condition connects and whose join is estimated to be smallest. The estimates use nothing that
 * depends on the backend, the threads or the cache, so neither does the order of the rows. */
#include <math.h>

#include "ext/execute/expression/ranking.h"
#include "ext/execute/join/match.h"
#include "ext/execute/operators/operator.h"
#include "ext/execute/relation/row_error.h"

/* One pair in so many is taken to pass a condition that is no equality. */
enum { OTHER_SELECTIVITY = 3 };

/* Sets of inputs are bits. */
struct edge {
  const struct expr *condition; /* NULL once it has been applied */
  uint64_t inputs;
  double divisor; /* of the number of pairs */
};

struct component {
  uint64_t inputs; /* 0 once it is part of another */
  struct relation rows;
};

struct join_graph {
  struct execution *execution;
  int edge_count, component_count;
  struct edge *edges;
  struct component *components;
  const struct expr **applying;
  bool cautious;    /* the conditions that may fail wait until all the others have been applied */
  bool in_subquery; /* the join is of a domain, first, and a subquery's rows */
};

struct input_finder {
  const struct join_graph *graph;
  uint64_t inputs;
};

static void note_input(void *context, const struct expr *leaf) {
  struct input_finder *finder = context;
  for (int i = 0; leaf->kind == EXPR_COLUMN && i < finder->graph->component_count; i++)
    if (relation_part(&finder->graph->components[i].rows, leaf->node))
      finder->inputs |= (uint64_t)1 << i;
}

static uint64_t inputs_of(const struct join_graph *graph, const struct expr *expr) {
  struct input_finder finder = {graph, 0};
  expr_visit_leaves(expr, note_input, &finder);
  return finder.inputs;
}

/* Of the column behind a key, before any filter. */
struct spread {
  double rows, values;
  bool unique;
};

static bool measure(const struct join_graph *graph, const struct expr *key, uint64_t inputs,
                    struct spread *spread) {
  struct execution *execution = graph->execution;
  const struct relation *rows = &graph->components[bit_width(inputs) - 1].rows;
  *spread = (struct spread){rows->count, rows->count, false};
  key = key->kind == EXPR_CONVERT ? key->operands[0] : key;
  struct array column;
  if (key->kind != EXPR_COLUMN ||
      !relation_peek(execution, rows, key->node, key->position, &column))
    return true;
  *spread =
      (struct spread){column.count, column.count, relation_rowids(execution, rows, key) != NULL};
  /* An expression may be cached in one run and not in the next, so its summary is not used. */
  if (!array_is_named(&column) || column.cached->derived)
    return true;
  const struct summary *summary = &column.summary;
  if ((column.tags & ~HAS_NULL) == HAS_INTEGER)
    spread->values =
        fmin(spread->values, (double)(summary->high[TAG_INTEGER] - summary->low[TAG_INTEGER]) + 1);
  if ((column.tags & ~HAS_NULL) != HAS_CODE)
    return true;
  /* Only a ranked dictionary has each string once. */
  const struct cached_column *ranked =
      rank_cached(execution, column.cached, column.table, COLLATION_BINARY);
  if (ranked)
    spread->values = fmin(spread->values, dictionary_count(ranked->column->dictionary));
  return ranked;
}

/* A key is taken to refer to the other side's rows, so one pair matches in as many as it has
 * values. Several keys between the same two inputs together have no more values than there are
 * rows. */
static bool estimate_edge(struct join_graph *graph, int index) {
  struct edge *edge = &graph->edges[index];
  const struct expr *condition = edge->condition;
  edge->inputs = inputs_of(graph, condition);
  edge->divisor = OTHER_SELECTIVITY;
  if (graph->component_count == 2 ||
      !(expr_is_operation(condition, OP_EQUAL) || expr_is_operation(condition, OP_IS)))
    return true;
  uint64_t left = inputs_of(graph, condition->operands[0]),
           right = inputs_of(graph, condition->operands[1]);
  struct spread a, b;
  if (!left || !right || (left & right))
    return true;
  if (!measure(graph, condition->operands[0], left, &a) ||
      !measure(graph, condition->operands[1], right, &b))
    return false;
  double values = a.unique || b.unique ? fmax(a.unique * a.values, b.unique * b.values)
                                       : fmin(a.values, b.values);
  double most = fmax(values, fmin(a.rows, b.rows));
  for (int i = 0; i < index; i++)
    most /= graph->edges[i].inputs == edge->inputs && graph->edges[i].divisor != OTHER_SELECTIVITY
                ? graph->edges[i].divisor
                : 1;
  edge->divisor = fmax(fmin(values, most), 1);
  return true;
}

static bool applies_to(const struct join_graph *graph, const struct edge *edge, uint64_t inputs) {
  bool applies = edge->condition && !(edge->inputs & ~inputs);
  for (int i = 0; applies && graph->cautious && edge->condition->may_fail && i < graph->edge_count;
       i++) {
    const struct edge *other = &graph->edges[i];
    applies = !other->condition || other->condition->may_fail || !(other->inputs & ~inputs);
  }
  return applies;
}

/* A cross join comes last. */
static void choose_pair(const struct join_graph *graph, struct component **first,
                        struct component **second) {
  struct component *end = graph->components + graph->component_count;
  double least = INFINITY;
  bool least_is_connected = false;
  for (struct component *a = graph->components; a < end; a++)
    for (struct component *b = a + 1; a->inputs && b < end; b++) {
      if (!b->inputs)
        continue;
      double rows = (double)a->rows.count * b->rows.count;
      bool connected = rows == 0;
      for (int i = 0; i < graph->edge_count; i++)
        if (applies_to(graph, &graph->edges[i], a->inputs | b->inputs)) {
          rows /= graph->edges[i].divisor;
          connected = true;
        }
      if (connected == least_is_connected ? rows < least : connected) {
        least = rows;
        least_is_connected = connected;
        *first = a;
        *second = b;
      }
    }
}

static bool join_next_pair(struct join_graph *graph, struct component **joined) {
  struct execution *execution = graph->execution;
  struct component *a = graph->components, *b = a + 1;
  choose_pair(graph, &a, &b);
  struct match_request request = {&a->rows, &b->rows, graph->applying, 0, graph->in_subquery};
  /* The query has no join here, so its rows must keep their order. */
  if (graph->in_subquery) {
    request.left = &b->rows;
    request.right = &a->rows;
  }
  for (struct edge *edge = graph->edges; edge < graph->edges + graph->edge_count; edge++)
    if (applies_to(graph, edge, a->inputs | b->inputs)) {
      graph->applying[request.condition_count++] = edge->condition;
      edge->condition = NULL;
    }
  struct row_pairs pairs;
  struct relation rows;
  if (!match_pairs(execution, &request, &pairs) ||
      !relation_join(execution, request.left, request.right, &pairs, &rows))
    return false;
  relation_release(execution, &a->rows);
  relation_release(execution, &b->rows);
  execution_collect(execution, 0);
  *a = (struct component){a->inputs | b->inputs, rows};
  b->inputs = 0;
  *joined = a;
  return true;
}

static bool is_domain(const struct node *node) {
  return (node->kind == NODE_FILTER ? node->inputs[0] : node)->kind == NODE_DOMAIN;
}

static bool join_all(struct execution *execution, const struct node *node,
                     const struct relation *inputs, bool cautious, struct relation *out) {
  struct join_graph graph = {execution, node->condition_count, .component_count = node->input_count,
                             .cautious = cautious,
                             .in_subquery = node->input_count == 2 && is_domain(node->inputs[0])};
  if (!(graph.edges =
            execution_allocate(execution, (size_t)graph.edge_count, sizeof *graph.edges)) ||
      !(graph.applying =
            execution_allocate(execution, (size_t)graph.edge_count, sizeof *graph.applying)) ||
      !(graph.components =
            execution_allocate(execution, (size_t)graph.component_count, sizeof *graph.components)))
    return false;
  for (int i = 0; i < graph.component_count; i++) {
    graph.components[i].inputs = (uint64_t)1 << i;
    if (!relation_select(execution, &inputs[i], NULL, inputs[i].count, true,
                         &graph.components[i].rows))
      return false;
  }
  for (int i = 0; i < graph.edge_count; i++) {
    graph.edges[i].condition = node->conditions[i];
    if (!estimate_edge(&graph, i))
      return false;
  }
  struct component *joined = graph.components;
  for (int step = 1; step < graph.component_count; step++)
    if (!join_next_pair(&graph, &joined))
      return false;
  *out = joined->rows;
  return true;
}

/* A row on which a condition fails may be one that a later input would drop. */
bool operator_inner_join(struct execution *execution, const struct node *node,
                         const struct relation *inputs, struct relation *out) {
  return join_all(execution, node, inputs, false, out) ||
         (node->input_count > 2 && row_error_retract(execution->status) &&
          join_all(execution, node, inputs, true, out));
}
