/* Binding UNION, INTERSECT, EXCEPT and VALUES.
 *
 * Rows are compared as they are, with no affinity, and NULL equals NULL. They are compared under
 * the first collation that an arm gives the column. Without ALL the rows come out in order, as
 * SQLite's do. */
#include "ext/bind/binder.h"

struct compound {
  struct scope *scope;
  int arm_count;
  struct scope **arms;
  const struct term *columns; /* for their affinity and collation */
};

/* What the arms so far give: the inputs of a union that has not been made yet, or one node. */
struct pending {
  int count;
  struct bound_rows *items;
};

static int width_of(const struct compound *compound) {
  return compound->arms[0]->results.count;
}

/* SQLite leaves open which arm's affinity a column has. It is the first's that has one, unless that
 * could change another's values, of which `may` is known. */
static enum affinity harmless_affinity(enum affinity first, unsigned may) {
  return may & may_change_under(first) ? AFFINITY_BLOB : first;
}

static struct term merge_column(const struct compound *compound, int column) {
  struct term merged = {.stored = true};
  unsigned may = 0;
  for (int i = 0; i < compound->arm_count; i++) {
    const struct term *term = &compound->arms[i]->results.items[column].term;
    merged.collation = merged.collation ? merged.collation : term->collation;
    merged.affinity = merged.affinity ? merged.affinity : term->affinity;
    merged.stored &= term->stored;
    may |= term->expr->may;
  }
  merged.affinity = harmless_affinity(merged.affinity, may);
  return merged;
}

/* From 3.52, SQLite does not look for it in the UNION ALLs at the end, unless it must sort them
 * too. */
static const char *compared_under(const struct compound *compound, int column) {
  const struct syntax_select *select = compound->scope->select;
  int last = compound->arm_count - 1;
  if (compound->scope->binder->catalog->dialect->version >= 3052000 && select->order.count == 0)
    while (last > 0 && select->arms[last].op == COMPOUND_UNION_ALL)
      last--;
  for (int i = 0; i <= last; i++)
    if (compound->arms[i]->results.items[column].term.collation)
      return compound->columns[column].collation;
  return NULL;
}

static struct bound_rows unite(struct scope *scope, struct pending pending) {
  if (pending.count == 1)
    return pending.items[0];
  struct node *node = make_node(scope->planner, NODE_UNION, NULL);
  struct scope_columns columns = pending.items[0].columns;
  columns.items =
      workspace_copy_list(scope->work, columns.items, columns.count, sizeof *columns.items);
  node->column_count = columns.count;
  node->row_count = pending.count;
  node->outputs =
      workspace_allocate(scope->work, (size_t)pending.count * columns.count, sizeof *node->outputs);
  node->output_names = workspace_allocate(scope->work, columns.count, sizeof *node->output_names);
  for (int i = 0; i < pending.count; i++)
    node_add_input(scope->planner, node, pending.items[i].top);
  for (int column = 0; column < columns.count; column++) {
    unsigned may = 0;
    for (int i = 0; i < pending.count; i++)
      may |= (node->outputs[i * columns.count + column] =
                  pending.items[i].columns.items[column].term.expr)
                 ->may;
    node->output_names[column] = columns.items[column].name;
    columns.items[column].term.expr = make_column(scope->planner, node, column, may, NULL, NULL);
  }
  return (struct bound_rows){node, columns};
}

static struct bound_rows make_distinct(const struct compound *compound, struct bound_rows rows) {
  struct scope *scope = compound->scope;
  struct node *group = make_node(scope->planner, NODE_GROUP, rows.top);
  for (int i = 0; i < rows.columns.count; i++) {
    struct term key = {rows.columns.items[i].term.expr, .collation = compared_under(compound, i)};
    APPEND(scope->work, group->keys, group->key_count,
           scope_key(scope, key, &(struct syntax_key){0}));
  }
  return (struct bound_rows){group, rows.columns};
}

static struct bound_rows keep_matched(const struct compound *compound, enum join_kind kind,
                                      struct bound_rows left, struct bound_rows right) {
  struct scope *scope = compound->scope;
  left = bind_projection(scope, left, NULL, false);
  right = bind_projection(scope, right, NULL, false);
  struct node *join = make_node(scope->planner, NODE_JOIN, left.top);
  node_add_input(scope->planner, join, right.top);
  join->join = kind;
  for (int i = 0; i < left.columns.count; i++) {
    struct term ours = {left.columns.items[i].term.expr, .collation = compared_under(compound, i)};
    struct term theirs = {.expr = right.columns.items[i].term.expr};
    node_add_condition(scope->planner, join, bind_comparison(scope, OP_IS, &ours, &theirs));
  }
  return (struct bound_rows){join, left.columns};
}

/* A run of UNIONs is one union, made distinct after its last that is not ALL. */
static bool distinct_comes_later(const struct syntax_select *select, int arm) {
  while (++arm < select->arm_count && select->arms[arm].op <= COMPOUND_UNION)
    if (select->arms[arm].op == COMPOUND_UNION)
      return true;
  return false;
}

OUT_OF_LINE static struct bound_rows combine(const struct compound *compound) {
  struct scope *scope = compound->scope;
  struct pending pending = {
      .items = workspace_allocate(scope->work, compound->arm_count, sizeof *pending.items)};
  for (int i = 0; i < compound->arm_count; i++) {
    enum compound_operator op = scope->select->arms[i].op;
    struct bound_rows rows = {compound->arms[i]->top, compound->arms[i]->results};
    if (op <= COMPOUND_UNION)
      pending.items[pending.count++] = rows;
    /* Of rows that tie, the first is kept, and SQLite's UNION keeps its right arm's. */
    if (op == COMPOUND_UNION) {
      memmove(pending.items + 1, pending.items, (pending.count - 1) * sizeof rows);
      pending.items[0] = rows;
    }
    if (op == COMPOUND_UNION_ALL ||
        (op == COMPOUND_UNION && distinct_comes_later(scope->select, i)))
      continue;
    struct bound_rows left = unite(scope, pending);
    if (op != COMPOUND_UNION)
      left = keep_matched(compound, op == COMPOUND_EXCEPT ? JOIN_ANTI : JOIN_SEMI, left, rows);
    pending.items[0] = make_distinct(compound, left);
    pending.count = 1;
  }
  return unite(scope, pending);
}

/* NULL if the name means no column of the arm's FROM, or several. */
static const struct scope_column *input_named(struct scope *arm, const struct syntax *name) {
  bool ambiguous = false;
  const struct scope_column *input =
      name->kind == SYNTAX_NAME ? scope_search_inputs(arm, name, &ambiguous).column : NULL;
  return ambiguous ? NULL : input;
}

/* Two columns may have one value in this arm, and still differ in the others. */
static bool same_column(void *arm, const struct syntax *result, const struct syntax *key) {
  const struct scope_column *input = input_named(arm, result);
  return input ? input == input_named(arm, key) : names_equal(result->text, key->text);
}

/* The result of one arm that a term of ORDER BY spells, or -1. */
static int find_in_arm(struct scope *arm, const struct syntax *key) {
  const struct scope_column *alias = scope_find_alias(arm, key);
  if (alias)
    return (int)(alias - arm->results.items);
  const struct scope_column *input = input_named(arm, key);
  for (int i = 0; i < arm->results.count; i++) {
    const struct scope_column *result = &arm->results.items[i];
    workspace_spend(arm->work, key->count + 1);
    if (result->syntax ? syntax_equal(syntax_without_collate(result->syntax), key, same_column, arm)
                       : input && result->starred == input)
      return i;
  }
  return -1;
}

static struct sort_key bind_key(const struct compound *compound, const struct syntax_key *key,
                                int number) {
  struct scope *scope = compound->scope;
  const struct syntax *core = syntax_without_collate(key->expr);
  int64_t ordinal;
  int column = syntax_ordinal(core, &ordinal)
                   ? (int)(scope_find_result(scope, core, true) - scope->results.items)
                   : -1;
  for (int i = 0; column < 0 && i < compound->arm_count; i++)
    column = find_in_arm(compound->arms[i], core);
  if (column < 0)
    WORKSPACE_FAIL(scope->work,
                   "term %d of a compound SELECT's ORDER BY is not one of its result columns",
                   number);
  struct term term = scope->results.items[column].term;
  term.collation = core == key->expr ? term.collation : key->expr->text;
  return scope_key(scope, term, key);
}

/* Whether SQLite, which goes by its form alone, thinks that a result might be text. */
static bool looks_like_text(const struct scope_column *result) {
  if (result->term.affinity != AFFINITY_NONE || !result->syntax)
    return result->term.affinity < AFFINITY_NUMERIC && (result->syntax || result->starred);
  enum syntax_kind kind = syntax_without_collate(result->syntax)->kind;
  return kind == SYNTAX_CALL || kind == SYNTAX_STRING || kind == SYNTAX_PARAMETER ||
         kind == SYNTAX_NAME || kind == SYNTAX_SUBQUERY;
}

/* Whether a column of REAL affinity has integers to convert. Before 3.46 the affinity must be the
 * first arm's. From 3.41 it converts nothing if the first arm is a CAST, or if some arm might be
 * text, as count(*) might to SQLite. */
static bool converts_integers(const struct compound *compound, int column) {
  const struct term *first = &compound->arms[0]->results.items[column].term;
  int version = compound->scope->binder->catalog->dialect->version;
  bool is_wary = version >= 3041000;
  bool first_is_real = first->affinity == AFFINITY_REAL, all_real = true;
  if (first_is_real ? is_wary && !first->stored : version < 3046000)
    return false;
  for (int i = 0; i < compound->arm_count; i++) {
    const struct scope_column *result = &compound->arms[i]->results.items[column];
    if (is_wary && looks_like_text(result))
      return false;
    all_real &= result->term.affinity == AFFINITY_REAL;
  }
  return !all_real;
}

/* As SQLite does on reading a column of REAL affinity. Only numbers sort before infinity. */
static const struct expr *integers_to_real(struct planner *planner, const struct expr *value) {
  const struct expr *infinity =
      make_expr(planner, &(struct expr){EXPR_LITERAL, .text = "9e999"}, MAY_BE_NUMBER);
  const struct expr *is_number = make_binary(planner, OP_LESS, value, infinity);
  const struct expr *real = make_unary(planner, OP_TO_REAL, value);
  return make_choice(planner, &is_number, &real, 1, value);
}

OUT_OF_LINE static void finish_compound(struct compound *compound, enum purpose purpose) {
  struct scope *scope = compound->scope;
  const struct syntax_keys *order = &scope->select->order;
  struct term *columns = workspace_allocate(scope->work, width_of(compound), sizeof *columns);
  for (int i = 0; i < width_of(compound); i++)
    columns[i] = merge_column(compound, i);
  compound->columns = columns;
  struct bound_rows rows = combine(compound);
  scope->top = rows.top;
  for (int i = 0; i < width_of(compound); i++) {
    columns[i].expr = rows.columns.items[i].term.expr;
    APPEND(scope->work, scope->results.items, scope->results.count,
           (struct scope_column){compound->arms[0]->results.items[i].name, .term = columns[i]});
  }
  struct node *sort = make_node(scope->planner, NODE_SORT, NULL);
  for (int i = 0; i < order->count; i++)
    APPEND(scope->work, sort->keys, sort->key_count, bind_key(compound, &order->items[i], i + 1));
  if (sort->key_count)
    bind_on_top(scope, sort);
  bind_limit(scope, purpose);
  bool in_from = purpose == AS_NESTED || (purpose == AS_VIEW && scope->environment.home);
  for (int i = 0; purpose < AS_SET && i < width_of(compound); i++) {
    struct term *term = &scope->results.items[i].term;
    term->collation = compound->arms[0]->results.items[i].term.collation;
    if (in_from && term->affinity == AFFINITY_REAL && converts_integers(compound, i))
      term->expr = integers_to_real(scope->planner, term->expr);
  }
  /* In an expression, SQLite takes the affinity and the collation from the last arm. */
  for (int i = 0; purpose >= AS_SET && i < width_of(compound); i++) {
    scope->results.items[i].term = compound->arms[compound->arm_count - 1]->results.items[i].term;
    scope->results.items[i].term.expr = columns[i].expr;
  }
}

/* Under EXISTS, SQLite drops the DISTINCT of each arm whose rows go straight to the OFFSET. */
OUT_OF_LINE static const struct syntax_select *arm_as_run(struct scope *scope, int arm,
                                                          enum purpose purpose) {
  const struct syntax_select *select = scope->select, *written = select->arms[arm].select;
  if (purpose != AS_EXISTENCE || !written->distinct)
    return written;
  for (int i = arm; i < select->arm_count; i++)
    if (select->arms[i].op != COMPOUND_UNION_ALL)
      return written;
  struct syntax_select *all = workspace_copy_list(scope->work, written, 1, sizeof *all);
  all->distinct = false;
  return all;
}

void bind_compound(struct scope *scope, enum purpose purpose) {
  const struct syntax_select *select = scope->select;
  struct compound compound = {
      scope, select->arm_count,
      .arms = workspace_allocate(scope->work, select->arm_count, sizeof *compound.arms)};
  for (int i = 0; i < select->arm_count; i++) {
    struct scope *arm = compound.arms[i] =
        scope_open(scope->binder, arm_as_run(scope, i, purpose), scope->environment);
    bind_simple_select(arm, purpose == AS_VIEW ? AS_VIEW : AS_NESTED);
    if (arm->results.count != width_of(&compound))
      WORKSPACE_FAIL(
          scope->work,
          "the SELECTs of a compound have %d and %d columns, and must have the same number",
          width_of(&compound), arm->results.count);
  }
  finish_compound(&compound, purpose);
}

/* Each row becomes a SELECT with no FROM. */
static void bind_values_as_union(struct scope *scope, struct node *values) {
  values->kind = NODE_UNION;
  for (int row = 0; row < values->row_count; row++) {
    struct node *one_row = make_node(scope->planner, NODE_VALUES, NULL);
    one_row->row_count = 1;
    scope->top = one_row;
    for (int column = 0; column < values->column_count; column++)
      subqueries_join(scope, values->outputs[row * values->column_count + column]);
    node_add_input(scope->planner, values, scope->top);
  }
}

/* As with a compound's arms, an expression takes the affinity and the collation from the last row,
 * and FROM takes them from the first. */
void bind_values(struct scope *scope, enum purpose purpose) {
  const struct syntax *rows = scope->select->values;
  struct node *values = make_node(scope->planner, NODE_VALUES, NULL);
  int width = values->column_count = rows->operands[0]->count;
  struct term *columns = workspace_allocate(scope->work, width, sizeof *columns);
  unsigned *may = workspace_allocate(scope->work, width, sizeof *may);
  bool constant = true;
  values->row_count = rows->count;
  values->outputs =
      workspace_allocate(scope->work, (size_t)rows->count * width, sizeof *values->outputs);
  values->output_names = workspace_allocate(scope->work, width, sizeof *values->output_names);
  for (int i = 0; i < rows->count * width; i++) {
    struct term term =
        bind_before(scope, rows->operands[i / width]->operands[i % width], STAGE_GROUPS, "VALUES");
    if (i < width || purpose >= AS_SET)
      columns[i % width] = term;
    may[i % width] |= (values->outputs[i] = term.expr)->may;
    constant &= term.expr->constant;
  }
  if (!constant)
    bind_values_as_union(scope, values);
  scope->top = values;
  for (int i = 0; i < width; i++) {
    values->output_names[i] = workspace_format(scope->work, "column%d", i + 1);
    columns[i].expr = make_column(scope->planner, values, i, may[i], NULL, NULL);
    columns[i].is_truth = columns[i].stored = false;
    if (purpose < AS_SET)
      columns[i].affinity = harmless_affinity(columns[i].affinity, may[i]);
    /* From 3.46, SQLite reads several rows of constants as it would a table's columns. */
    if (scope->binder->catalog->dialect->version >= 3046000 && rows->count > 1 && constant)
      columns[i].collates = false;
    scope_add_result(scope->work, &scope->results,
                     (struct scope_column){values->output_names[i], .term = columns[i]});
  }
}
