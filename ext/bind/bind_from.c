/* Binding the joins of FROM.
 *
 * The sources come first, with the columns that USING merges, because a star among the results
 * needs them. The ON clauses come after the results, whose aliases they may use if no join is an
 * outer one and they are not inside parentheses. */
#include "ext/bind/ambiguity.h"
#include "ext/bind/binder.h"

/* For one list of sources, as FROM has, or as parentheses inside it have. */
struct join_plan {
  const struct syntax_from *syntax;
  int first, end; /* among the scope's sources */
  struct join_item {
    int first, end;
    struct join_plan *nested;
    struct node *join; /* with the sources before it; so far it has the conditions of USING */
  } items[];
};

/* The first column of that name among the sources that a bare name could mean. */
static struct scope_input find_named(struct scope *scope, int first, int end, const char *name) {
  for (int i = first; i < end; i++) {
    struct scope_columns *columns = &scope->sources[i].rows.columns;
    workspace_spend(scope->work, columns->count);
    for (int k = 0; k < columns->count; k++)
      if (!columns->items[k].omitted && names_equal(columns->items[k].name, name))
        return (struct scope_input){&scope->sources[i], .column = &columns->items[k]};
  }
  return (struct scope_input){0};
}

/* Whichever side is there. From `version` of SQLite on, that has the affinity and the collation of
 * the left. */
static struct term merge_sides(struct scope *scope, struct term left, struct term right,
                               int version) {
  const struct expr *absent = make_unary(scope->planner, OP_IS_NULL, left.expr);
  struct term merged = {.expr = make_choice(scope->planner, &absent, &right.expr, 1, left.expr)};
  if (scope->binder->catalog->dialect->version >= version) {
    merged.affinity = left.affinity;
    merged.collation = left.collation;
    merged.fit = left.affinity == right.affinity ? MAXIMUM(left.fit, right.fit) : FIT_LOOSE;
  }
  return merged;
}

/* Among RIGHT or FULL joins, USING compares the first column of that name that is not NULL. */
static struct term left_key(struct scope *scope, const struct join_plan *plan,
                            const struct join_item *item, struct scope_input left) {
  struct term key = scope_read_input(scope, left, true);
  for (struct scope_source *source = scope->sources + plan->first;
       source < scope->sources + item->first; source++) {
    struct scope_columns *columns = &source->rows.columns;
    workspace_spend(scope->work, columns->count);
    for (struct scope_column *column = columns->items; column < columns->items + columns->count;
         column++) {
      if (!names_equal(column->name, left.column->name))
        continue;
      column->used_later = true;
      if (column != left.column)
        key = merge_sides(
            scope, key,
            scope_read_input(scope, (struct scope_input){source, .column = column}, true), 3050001);
    }
  }
  return key;
}

static void join_using(struct scope *scope, const struct syntax_join *syntax,
                       const struct join_plan *plan, struct join_item *item, const char *name) {
  struct scope_input left = find_named(scope, plan->first, item->first, name);
  struct scope_input right = find_named(scope, item->first, item->end, name);
  if (!left.column || !right.column) {
    if (syntax->natural)
      return;
    WORKSPACE_FAIL(scope->work, "cannot join using column \"%.100s\", which is not in both tables",
                   name);
  }
  struct term sides[] = {scope_read_input(scope, left, false),
                         scope_read_input(scope, right, false)};
  struct term key = from_has_right_join(plan->syntax) && item - plan->items > 1
                        ? left_key(scope, plan, item, left)
                        : sides[0];
  node_add_condition(scope->planner, item->join, bind_comparison(scope, OP_EQUAL, &key, sides + 1));
  right.column->omitted = true;
  const char *repeat = right.source->join ? workspace_format(scope->work, "%s:1", name) : name;
  if ((item->nested || right.source->join) &&
      find_named(scope, item->first, item->end, repeat).column)
    WORKSPACE_FAIL(
        scope->work,
        "USING cannot tell which \"%.100s\" of the join in parentheses is meant; write ON", name);
  right.column->using_first = left.column->using_first = plan->first;
  if (!syntax->keeps_right)
    return;
  struct term *merged = workspace_allocate(scope->work, 1, sizeof *merged);
  *merged = syntax->keeps_left ? merge_sides(scope, sides[0], sides[1], 3053002) : sides[1];
  left.column->merged = merged;
}

static bool is_named_earlier(struct scope *scope, struct name_list names, int index) {
  workspace_spend(scope->work, index);
  for (int i = 0; i < index; i++)
    if (names_equal(names.items[i], names.items[index]))
      return true;
  return false;
}

OUT_OF_LINE static void begin_join(struct scope *scope, const struct syntax_join *syntax,
                                   const struct join_plan *plan, struct join_item *item) {
  refuse_unsure_join(scope, plan->syntax, (int)(item - plan->items));
  item->join = make_node(scope->planner, NODE_JOIN, NULL);
  item->join->join = syntax->keeps_left && syntax->keeps_right   ? JOIN_FULL
                     : syntax->keeps_left || syntax->keeps_right ? JOIN_LEFT
                                                                 : JOIN_INNER;
  for (int i = plan->first; i < item->first; i++)
    scope->sources[i].before_right_join |= syntax->keeps_right;
  for (int i = 0; i < syntax->using.count; i++)
    if (!is_named_earlier(scope, syntax->using, i))
      join_using(scope, syntax, plan, item, syntax->using.items[i]);
  const struct scope_columns *columns = &scope->sources[item->first].rows.columns;
  for (int i = 0; syntax->natural && i < columns->count; i++)
    join_using(scope, syntax, plan, item, columns->items[i].name);
}

/* SQLite makes a nested SELECT of a join in parentheses, unless that comes first in its FROM. */
static void put_in_parentheses(struct scope_source *source, bool is_nested_select) {
  source->parenthesized = true;
  for (int i = 0; is_nested_select && i < source->rows.columns.count; i++) {
    struct term *term = &source->rows.columns.items[i].term;
    term->is_nested_rowid |= !term->collation;
    term->collation = term->collation ? term->collation : "BINARY";
  }
}

static struct join_plan *bind_sources(struct scope *scope, const struct syntax_from *from,
                                      bool nullable) {
  struct join_plan *plan =
      workspace_allocate(scope->work, 1, sizeof *plan + from->count * sizeof *plan->items);
  plan->syntax = from;
  plan->first = scope->source_count;
  for (int i = 0; i < from->count; i++) {
    const struct syntax_source *source = &from->items[i];
    struct join_item *item = &plan->items[i];
    bool may_be_absent = nullable || source->join.keeps_left;
    for (int later = i + 1; later < from->count; later++)
      may_be_absent |= from->items[later].join.keeps_right;
    scope->has_outer_join |= may_be_absent;
    item->first = scope->source_count;
    if (source->nested.count)
      item->nested = bind_sources(scope, &source->nested, may_be_absent);
    else
      bind_source(scope, source, may_be_absent);
    item->end = plan->end = scope->source_count;
    for (int k = item->first; item->nested && k < item->end; k++)
      put_in_parentheses(&scope->sources[k], i > 0 && source->nested.count > 1);
    if (i > 0)
      begin_join(scope, &source->join, plan, item);
  }
  return plan;
}

struct join_plan *bind_from(struct scope *scope) {
  return bind_sources(scope, &scope->select->from, false);
}

/* Which sides of a join an expression reads. */
enum { READS_LEFT = 1, READS_RIGHT = 2, READS_LATER = 4 };

struct side_finder {
  struct scope *scope;
  const struct node *left, *right;
  unsigned sides;
};

static void find_sides(void *context, const struct expr *leaf) {
  struct side_finder *finder = context;
  struct workspace *work = finder->scope->work;
  if (leaf->kind != EXPR_COLUMN || leaf->node < finder->scope->first_id)
    return;
  const struct subquery *subquery = subquery_of(finder->scope, leaf);
  if (node_provides(work, finder->left, leaf->node))
    finder->sides |= READS_LEFT;
  else if (node_provides(work, finder->right, leaf->node))
    finder->sides |= READS_RIGHT;
  else if (!subquery)
    finder->sides |= READS_LATER;
  for (int i = 0; subquery && i < subquery->read_count; i++)
    expr_visit_leaves(subquery->reads[i], find_sides, finder);
}

static unsigned sides_of(struct side_finder finder, const struct expr *expr) {
  expr_visit_leaves(expr, find_sides, &finder);
  return finder.sides;
}

/* An outer join tests ON while it matches, so a subquery there must be joined to one side first. */
static void join_subquery_to_side(void *context, const struct expr *leaf) {
  struct side_finder *finder = context;
  struct scope *scope = finder->scope;
  if (!subquery_of(scope, leaf))
    return;
  unsigned sides = sides_of(*finder, leaf);
  if (sides == (READS_LEFT | READS_RIGHT))
    WORKSPACE_FAIL(scope->work,
                   "a subquery that reads both sides of an outer join is not supported in its ON; "
                   "find the matches with an inner join in WITH, and join to those");
  const struct node **side = sides == READS_RIGHT ? &finder->right : &finder->left;
  scope->top = *side;
  subqueries_join(scope, leaf);
  *side = scope->top;
}

/* An inner join's ON is a filter above it, or above all the joins if it reads a later table. */
OUT_OF_LINE static void join_pair(struct scope *scope, const struct syntax_join *syntax,
                                  struct node *join, const struct node *left,
                                  const struct node *right, struct node *last_filter) {
  struct side_finder finder = {scope, left, right, 0};
  struct node on = {0}, *filter = make_node(scope->planner, NODE_FILTER, NULL);
  if (syntax->on)
    node_add_condition(scope->planner, &on,
                       term_as_condition(bind_before(scope, syntax->on, STAGE_GROUPS, "ON")));
  for (int i = 0; i < on.condition_count; i++) {
    bool later = sides_of(finder, on.conditions[i]) & READS_LATER;
    if (later && (join->join != JOIN_INNER || !last_filter))
      WORKSPACE_FAIL(scope->work, "an ON clause reads a table to its right");
    if (join->join != JOIN_INNER)
      expr_visit_leaves(on.conditions[i], join_subquery_to_side, &finder);
    node_add_condition(scope->planner,
                       later                      ? last_filter
                       : join->join == JOIN_INNER ? filter
                                                  : join,
                       on.conditions[i]);
  }
  bool swapped = syntax->keeps_right && !syntax->keeps_left;
  node_add_input(scope->planner, join, swapped ? finder.right : finder.left);
  node_add_input(scope->planner, join, swapped ? finder.left : finder.right);
  scope->top = join;
  if (filter->condition_count)
    bind_on_top(scope, filter);
}

static const struct node *join_all(struct scope *scope, const struct join_plan *plan) {
  const struct syntax_from *from = plan->syntax;
  struct node *last_filter = make_node(scope->planner, NODE_FILTER, NULL);
  const struct node *joined = NULL;
  for (int i = 0; i < from->count; i++) {
    const struct join_item *item = &plan->items[i];
    const struct node *next =
        item->nested ? join_all(scope, item->nested) : scope->sources[item->first].rows.top;
    scope->first_visible = plan->first;
    scope->end_visible = plan->end;
    scope->bars_aliases = scope->has_outer_join || from != &scope->select->from;
    scope->top = next;
    if (joined)
      join_pair(scope, &from->items[i].join, item->join, joined, next,
                from_has_right_join(from) ? NULL : last_filter);
    joined = scope->top;
  }
  if (last_filter->condition_count)
    bind_on_top(scope, last_filter);
  return scope->top;
}

void bind_joins(struct scope *scope, struct join_plan *joins) {
  if (scope->source_count) {
    join_all(scope, joins);
    scope->bars_aliases = false;
    return;
  }
  struct node *one_row = make_node(scope->planner, NODE_VALUES, NULL);
  one_row->row_count = 1;
  scope->top = one_row;
}
