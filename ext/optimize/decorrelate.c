/* Makes each subquery that still reads the outer row run once, for all the outer rows together.
 *
 * Its domain is the distinct values that it reads from outside, each with a number. The domain is
 * joined to the bottom of the subquery, and every grouping, window and limit on the way up takes
 * the number as its first key. An outer row then finds its rows of the subquery by that number. */
#include "ext/optimize/optimize.h"
#include "ext/optimize/outer_columns.h"

struct correlation {
  struct planner *planner;
  struct outer_columns outer;
  int id; /* of the NODE_CORRELATE */
};

/* A tree that has rows for each row of the domain, and where it has the domain's columns. */
struct carrier {
  struct correlation *correlation;
  const struct node *top;
  const struct expr *columns[]; /* the number, and then the outer columns */
};

static struct carrier *carry(struct correlation *correlation, const struct node *node);

static int width_of(const struct correlation *correlation) {
  return 1 + correlation->outer.count;
}

static struct carrier *make_carrier(struct correlation *correlation, const struct node *top) {
  struct carrier *carrier =
      workspace_allocate(correlation->planner->work, 1,
                         sizeof *carrier + width_of(correlation) * sizeof *carrier->columns);
  carrier->correlation = correlation;
  carrier->top = top;
  return carrier;
}

/* The node's columns from `first` on are the domain's. */
static struct carrier *carried_by(struct correlation *correlation, const struct node *node,
                                  int first) {
  struct carrier *carrier = make_carrier(correlation, node);
  for (int i = 0; i < width_of(correlation); i++)
    carrier->columns[i] =
        make_column(correlation->planner, node, first + i,
                    i ? correlation->outer.items[i - 1]->may : MAY_BE_NUMBER, NULL, NULL);
  return carrier;
}

static struct carrier *read_domain(struct correlation *correlation) {
  struct node *domain = make_node(correlation->planner, NODE_DOMAIN, NULL);
  domain->correlation = correlation->id;
  domain->column_count = width_of(correlation);
  return carried_by(correlation, domain, 0);
}

static const struct expr *inner_column(void *context, const struct expr *column) {
  const struct carrier *carrier = context;
  int index = outer_columns_index(&carrier->correlation->outer, column);
  return index < 0 ? column : carrier->columns[1 + index];
}

/* An IN's equality, whose right operand must be the subquery's alone. */
static const struct expr *with_inner_member(struct planner *planner, const struct expr *equality,
                                            struct carrier *right) {
  const struct expr *operands[] = {
      equality->operands[0],
      make_substitution(planner, equality->operands[1], inner_column, right)};
  return make_with_operands(planner, equality, operands);
}

static void require_same_row(struct node *join, const struct expr *a, const struct carrier *b) {
  struct planner *planner = b->correlation->planner;
  node_add_condition(planner, join, make_binary(planner, OP_EQUAL, a, b->columns[0]));
}

static struct node *make_join(struct planner *planner, enum join_kind kind, const struct node *left,
                              const struct node *right) {
  struct node *join = make_node(planner, NODE_JOIN, left);
  node_add_input(planner, join, right);
  join->join = kind;
  return join;
}

static bool is_correlated(struct correlation *correlation, const struct node *tree) {
  return outer_columns_find(correlation->planner, tree).count > 0;
}

OUT_OF_LINE static void add_first_key(struct node *node, const struct carrier *carrier) {
  struct sort_key number = {.expr = carrier->columns[0]};
  APPEND(carrier->correlation->planner->work, node->keys, node->key_count, number);
  memmove(node->keys + 1, node->keys, (node->key_count - 1) * sizeof number);
  node->keys[0] = number;
  node->partition_count += node->kind == NODE_WINDOW || node->kind == NODE_TIES;
}

OUT_OF_LINE static struct carrier *add_to_projection(struct node *project,
                                                     const struct carrier *carrier) {
  int first = project->column_count;
  for (int i = 0; i < width_of(carrier->correlation); i++)
    node_add_output(carrier->correlation->planner, project, carrier->columns[i],
                    i ? "outer" : "number");
  return carried_by(carrier->correlation, project, first);
}

static const struct expr *result_for_no_rows(struct planner *planner, enum function_kind kind) {
  if (kind == FUNCTION_COUNT)
    return make_integer(planner, 0);
  return kind == FUNCTION_TOTAL
             ? make_expr(planner, &(struct expr){EXPR_LITERAL, .text = "0.0"}, MAY_BE_NUMBER)
             : NULL;
}

/* An aggregate with no GROUP BY has a row even where there are no rows to group. So the groups are
 * joined to the domain again, below a projection that takes over the aggregate's id. */
OUT_OF_LINE static struct carrier *aggregate_each(struct node *group, const struct carrier *input) {
  struct planner *planner = input->correlation->planner;
  struct carrier *domain = read_domain(input->correlation);
  struct node *project = make_node(planner, NODE_PROJECT, NULL);
  int new_id = project->id;
  project->id = group->id;
  group->id = new_id;
  project->shows_bare_columns = group->shows_bare_columns;
  add_first_key(group, input);
  struct node *join = make_join(planner, JOIN_LEFT, domain->top, group);
  require_same_row(join, domain->columns[0], input);
  node_add_input(planner, project, join);
  for (int i = 0; i < group->column_count; i++)
    node_add_output(planner, project, make_value(planner, value_null()), NULL);
  for (int i = 0; i < group->function_count; i++) {
    const struct function *function = &group->functions[i];
    unsigned may =
        make_column(planner, project, function->position, MAY_BE_ANYTHING, NULL, NULL)->may;
    const struct expr *result =
        make_column(planner, group, function->position, may, function->argument, function->other);
    const struct expr *otherwise = result_for_no_rows(planner, function->kind);
    const struct expr *absent = make_unary(planner, OP_IS_NULL, input->columns[0]);
    project->outputs[function->position] =
        otherwise ? make_choice(planner, &absent, &otherwise, 1, result) : result;
  }
  return add_to_projection(project, domain);
}

static bool is_integer_literal(const struct expr *expr) {
  return expr->kind == EXPR_VALUE && expr->value.tag == TAG_INTEGER;
}

/* The same rows, or an error if the limit or the offset is no integer. */
static const struct node *check_limit(struct planner *planner, const struct node *limit,
                                      const struct node *rows) {
  if (is_integer_literal(limit->limit) && (!limit->offset || is_integer_literal(limit->offset)))
    return rows;
  struct node *one_row = make_node(planner, NODE_VALUES, NULL);
  struct node *limited = make_node(planner, NODE_LIMIT, one_row);
  one_row->row_count = 1;
  limited->limit = limit->limit;
  limited->offset = limit->offset;
  return make_join(planner, JOIN_LEFT, rows, limited);
}

/* Numbers the rows for each row of the domain, and keeps those that the limit would. */
OUT_OF_LINE static const struct node *limit_each(const struct node *limit,
                                                 const struct carrier *input) {
  struct planner *planner = input->correlation->planner;
  struct node *window = make_node(planner, NODE_WINDOW, input->top);
  struct node *filter = make_node(planner, NODE_FILTER, window);
  if (limit->checks) { /* which becomes a check that no two of the rows tie */
    int count = input->top->kind == NODE_SORT && !node_checks(limit, CHECK_AS_UNSORTED)
                    ? input->top->key_count
                    : 0;
    window->keys =
        workspace_copy_list(planner->work, input->top->keys, count, sizeof *window->keys);
    window->key_count = count;
    window->checks = CHECK_ORDER;
    window->refusal = "which row a subquery gives";
  }
  add_first_key(window, input);
  const struct expr *place =
      node_add_function(planner, window, (struct function){.kind = FUNCTION_ROW_NUMBER});
  const struct expr *zero = make_integer(planner, 0),
                    *count = make_unary(planner, OP_TO_INTEGER, limit->limit);
  if (limit->offset) {
    const struct expr *offset = make_unary(planner, OP_TO_INTEGER, limit->offset);
    const struct expr *skips = make_binary(planner, OP_GREATER, offset, zero);
    place =
        make_binary(planner, OP_SUBTRACT, place, make_choice(planner, &skips, &offset, 1, zero));
    node_add_condition(planner, filter, make_binary(planner, OP_GREATER, place, zero));
  }
  node_add_condition(planner, filter,
                     make_binary(planner, OP_OR, make_binary(planner, OP_LESS, count, zero),
                                 make_binary(planner, OP_LESS_EQUAL, place, count)));
  return check_limit(planner, limit, filter);
}

static struct carrier *carry_union(struct correlation *correlation, struct node *node) {
  struct planner *planner = correlation->planner;
  int before = node->column_count, width = before + width_of(correlation);
  const struct expr **outputs =
      workspace_allocate(planner->work, (size_t)node->row_count * width, sizeof *outputs);
  for (int row = 0; row < node->row_count; row++) {
    struct carrier *input = carry(correlation, node->inputs[row]);
    node->inputs[row] = input->top;
    for (int i = 0; i < width; i++)
      outputs[row * width + i] =
          i < before
              ? make_substitution(planner, node->outputs[row * before + i], inner_column, input)
              : input->columns[i - before];
  }
  while (node->column_count < width)
    APPEND(planner->work, node->output_names, node->column_count,
           node->column_count == before ? "number" : "outer");
  node->outputs = outputs;
  return carried_by(correlation, node, before);
}

/* A row of a full join has the domain's columns on whichever side is there. */
OUT_OF_LINE static void take_either_side(struct carrier *left, const struct carrier *right) {
  struct planner *planner = left->correlation->planner;
  const struct expr *absent = make_unary(planner, OP_IS_NULL, left->columns[0]);
  for (int i = 0; i < width_of(left->correlation); i++)
    left->columns[i] = make_choice(planner, &absent, &right->columns[i], 1, left->columns[i]);
}

/* An inner join needs the domain in just the inputs that read it, and any other on the left too. */
static struct carrier *carry_join(struct correlation *correlation, struct node *join) {
  int start = 0;
  while (join->join == JOIN_INNER && start + 1 < join->input_count &&
         !is_correlated(correlation, join->inputs[start]))
    start++;
  struct carrier *first = carry(correlation, join->inputs[start]), *last = first;
  join->inputs[start] = first->top;
  for (int i = start + 1; i < join->input_count; i++) {
    if (join->join != JOIN_FULL && !is_correlated(correlation, join->inputs[i]))
      continue;
    last = carry(correlation, join->inputs[i]);
    join->inputs[i] = last->top;
    require_same_row(join, first->columns[0], last);
  }
  node_substitute(correlation->planner, join, inner_column, first);
  if (join->join == JOIN_FULL)
    take_either_side(first, last);
  first->top = join;
  return first;
}

static struct carrier *carry(struct correlation *correlation, const struct node *node) {
  struct planner *planner = correlation->planner;
  if (!is_correlated(correlation, node)) {
    struct carrier *domain = read_domain(correlation);
    domain->top = make_join(planner, JOIN_INNER, domain->top, node);
    return domain;
  }
  struct node *copy = copy_node(planner, node);
  if (node->kind == NODE_UNION)
    return carry_union(correlation, copy);
  if (node->kind == NODE_JOIN)
    return carry_join(correlation, copy);
  struct carrier *carrier = carry(correlation, node->inputs[0]);
  copy->inputs[0] = carrier->top;
  node_substitute(planner, copy, inner_column, carrier);
  if (node->kind == NODE_PROJECT)
    return add_to_projection(copy, carrier);
  if (node->kind == NODE_GROUP && node->key_count == 0)
    return aggregate_each(copy, carrier);
  if (node->kind == NODE_GROUP || node->kind == NODE_DISTINCT || node->kind == NODE_WINDOW ||
      node->kind == NODE_TIES)
    add_first_key(copy, carrier);
  carrier->top = node->kind == NODE_LIMIT ? limit_each(copy, carrier) : copy;
  return carrier;
}

static const struct node *decorrelate_join(struct plan *plan, struct node *join, void *context) {
  (void)context;
  struct planner *planner = plan->planner;
  if (join->kind != NODE_JOIN || join->join < JOIN_FIRST)
    return join;
  struct correlation correlation = {planner, .outer = outer_columns_find(planner, join->inputs[1])};
  for (int i = 0; i < join->member_count; i++)
    outer_columns_add(&correlation.outer, join->conditions[i]->operands[1]);
  if (correlation.outer.count == 0)
    return join;
  struct node *left = make_node(planner, NODE_CORRELATE, join->inputs[0]);
  correlation.id = left->id;
  for (int i = 0; i < correlation.outer.count; i++)
    APPEND(planner->work, left->keys, left->key_count,
           (struct sort_key){.expr = correlation.outer.items[i]});
  struct carrier *right = carry(&correlation, join->inputs[1]);
  for (int i = 0; i < join->member_count; i++)
    join->conditions[i] = with_inner_member(planner, join->conditions[i], right);
  require_same_row(
      join, make_column(planner, left, left->column_count++, MAY_BE_NUMBER, NULL, NULL), right);
  join->inputs[0] = left;
  join->inputs[1] = right->top;
  return join;
}

void decorrelate(struct plan *plan) {
  rewrite_nodes(plan, decorrelate_join, NULL);
}
