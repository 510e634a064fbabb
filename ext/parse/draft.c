#include "ext/parse/draft.h"

#include <inttypes.h>

/* Longer chains are cut up, so that depth grows far more slowly than length. */
enum { LONGEST_CHAIN = 32, LONGEST_CHOICE = 64 };

void draft_spend(struct draft *draft, size_t effort) {
  draft->effort += effort;
  workspace_limit(draft->work, draft->effort, LIMIT_EFFORT, "comparisons to make in resolving it");
}

static void limit_size(struct draft *draft, size_t size) {
  workspace_limit(draft->work, size, LIMIT_PLAN_SIZE, "terms once its names are substituted");
}

/* A long literal weighs as much as the nodes that would print as long. */
static struct node *add_node(struct draft *draft, struct expr expr, unsigned may) {
  struct node *node = workspace_allocate(draft->work, 1, sizeof *node);
  *node = (struct node){.expr = expr, .may = may, .depth = 1, .size = 1};
  node->size += expr.text ? (int)(strlen(expr.text) / 16) : 0;
  node->expr.id = draft->node_count;
  APPEND(draft->work, draft->nodes, draft->node_count, node);
  return node;
}

static void add_weight(struct draft *draft, struct node *node, const struct expr *part) {
  node->size += node_of(part)->size;
  node->depth = MAXIMUM(node->depth, node_of(part)->depth + 1);
  limit_size(draft, node->size);
  workspace_limit(draft->work, node->depth, LIMIT_DEPTH, "levels in an expression");
}

static uint64_t mix(uint64_t hash, uint64_t word) {
  hash = (hash ^ word) * 0x9e3779b97f4a7c15;
  return hash ^ hash >> 32;
}

static uint64_t hash_of(const struct expr *expr) {
  uint64_t hash = mix(mix(mix(expr->operation, expr->kind), expr->slot), expr->value.bits);
  for (const char *at = expr->text; at && *at; at++)
    hash = mix(hash, (uint8_t)*at);
  for (int i = 0; i < expr->operand_count; i++)
    hash = mix(hash, expr->operands[i]->id);
  return hash;
}

static bool same_shape(const struct expr *a, const struct expr *b) {
  if (a->kind != b->kind || a->slot != b->slot || a->value.bits != b->value.bits ||
      a->value.tag != b->value.tag || a->operation != b->operation ||
      a->conversion != b->conversion || a->affinity != b->affinity ||
      a->collation != b->collation || a->operand_count != b->operand_count)
    return false;
  for (int i = 0; i < a->operand_count; i++)
    if (a->operands[i] != b->operands[i])
      return false;
  return !a->text || !b->text || strcmp(a->text, b->text) == 0;
}

static int level_of_operands(const struct expr *expr) {
  int level = expr->kind == EXPR_SLOT ? 0 : -1;
  for (int i = 0; i < expr->operand_count; i++)
    level = MAXIMUM(level, expr->operands[i]->level);
  return level;
}

const struct expr *draft_node(struct draft *draft, const struct expr *shape, unsigned may) {
  struct node **bucket = &draft->buckets[hash_of(shape) % DRAFT_BUCKETS];
  for (const struct node *node = *bucket; node; node = node->next) {
    draft_spend(draft, 1);
    if (same_shape(&node->expr, shape))
      return &node->expr;
  }
  struct node *node = add_node(draft, *shape, may);
  const struct expr **operands =
      workspace_allocate(draft->work, shape->operand_count, sizeof *operands);
  for (int i = 0; i < shape->operand_count; i++)
    add_weight(draft, node, operands[i] = shape->operands[i]);
  node->expr.operands = operands;
  node->expr.level = level_of_operands(shape);
  node->next = *bucket;
  *bucket = node;
  return &node->expr;
}

/* Whatever a column's type, it may hold text; but its affinity has already been applied. */
const struct expr *draft_source_slot(struct draft *draft, int slot) {
  enum affinity affinity = draft->schema->columns[slot].affinity;
  unsigned excluded = affinity == AFFINITY_TEXT      ? MAY_BE_NUMBER
                      : affinity >= AFFINITY_NUMERIC ? MAY_SPELL_NUMBER
                                                     : 0;
  return draft_node(draft, &(struct expr){.kind = EXPR_SLOT, .slot = slot},
                    MAY_BE_ANYTHING & ~excluded);
}

const struct expr *draft_value(struct draft *draft, struct value value) {
  return draft_node(draft, &(struct expr){.kind = EXPR_VALUE, .value = value},
                    value.tag == TAG_NULL ? 0 : MAY_BE_NUMBER);
}

static const struct expr *operate(struct draft *draft, enum operation operation,
                                  const struct expr *const *operands, int count, unsigned may) {
  struct expr shape = {
      .kind = EXPR_OPERATION, .operation = operation, .operand_count = count, .operands = operands};
  return draft_node(draft, &shape, may);
}

const struct expr *draft_unary(struct draft *draft, enum operation operation,
                               const struct expr *operand) {
  return operate(draft, operation, &operand, 1, MAY_BE_NUMBER);
}

const struct expr *draft_binary(struct draft *draft, enum operation operation,
                                const struct expr *left, const struct expr *right) {
  const struct expr *operands[] = {left, right};
  return operate(draft, operation, operands, 2,
                 operation == OP_COALESCE ? node_of(left)->may | node_of(right)->may
                                          : MAY_BE_NUMBER);
}

const struct expr *draft_chain(struct draft *draft, enum operation operation,
                               const struct expr *const *operands, int count) {
  if (count > LONGEST_CHAIN) {
    int half = count / 2;
    const struct expr *left = draft_chain(draft, operation, operands, half);
    return draft_binary(draft, operation, left,
                        draft_chain(draft, operation, operands + half, count - half));
  }
  const struct expr *chain = operands[0];
  for (int i = 1; i < count; i++)
    chain = draft_binary(draft, operation, chain, operands[i]);
  return chain;
}

static const struct expr *choose(struct draft *draft, const struct expr *condition,
                                 const struct expr *value, const struct expr *otherwise) {
  const struct expr *operands[] = {otherwise, condition, value};
  return operate(draft, OP_CHOOSE, operands, 3, node_of(value)->may | node_of(otherwise)->may);
}

const struct expr *draft_choice(struct draft *draft, const struct expr *const *conditions,
                                const struct expr *const *values, int count,
                                const struct expr *otherwise) {
  /* Each whole run of arms becomes one arm, which is taken if any of its own would be. */
  int runs = (count - 1) / LONGEST_CHOICE;
  for (int i = count - 1; i >= runs * LONGEST_CHOICE; i--)
    otherwise = choose(draft, conditions[i], values[i], otherwise);
  for (int first = (runs - 1) * LONGEST_CHOICE; first >= 0; first -= LONGEST_CHOICE) {
    const struct expr *any = draft_chain(draft, OP_OR, conditions + first, LONGEST_CHOICE);
    const struct expr *run = draft_choice(draft, conditions + first, values + first, LONGEST_CHOICE,
                                          draft_value(draft, value_null()));
    otherwise = choose(draft, any, run, otherwise);
  }
  return otherwise;
}

const struct expr *draft_convert(struct draft *draft, const struct expr *operand,
                                 enum affinity affinity) {
  unsigned may = node_of(operand)->may;
  struct expr shape = {.kind = EXPR_CONVERT, .operand_count = 1, .operands = &operand};
  if (affinity >= AFFINITY_NUMERIC && may & MAY_SPELL_NUMBER) {
    shape.conversion = CONVERT_NUMERIC_AFFINITY;
    return draft_node(draft, &shape, MAY_BE_NUMBER | MAY_BE_TEXT);
  }
  if (affinity != AFFINITY_TEXT || !(may & MAY_BE_NUMBER))
    return operand;
  shape.conversion = CONVERT_TEXT_AFFINITY;
  if (operand->kind == EXPR_VALUE)
    shape = (struct expr){
        .kind = EXPR_LITERAL,
        .text = workspace_format(draft->work, "'%" PRId64 "'", (int64_t)operand->value.bits)};
  return draft_node(draft, &shape, MAY_BE_TEXT | MAY_SPELL_NUMBER);
}

struct draft_step *draft_step(struct draft *draft, struct step step, int level) {
  struct draft_step *made = workspace_allocate(draft->work, 1, sizeof *made);
  *made = (struct draft_step){.step = step, .level = level};
  return made;
}

void draft_append(struct draft *draft, struct draft_step *step) {
  APPEND(draft->work, draft->steps, draft->step_count, step);
  workspace_limit(draft->work, draft->step_count, LIMIT_STEPS, "steps");
}

static bool same_function(const struct function *a, const struct function *b) {
  return a->kind == b->kind && a->argument == b->argument && a->other == b->other &&
         a->collation == b->collation && a->frame == b->frame && a->offset == b->offset &&
         a->swapped == b->swapped;
}

const struct expr *draft_function(struct draft *draft, struct draft_step *step,
                                  struct function function) {
  draft_spend(draft, step->node_count);
  for (int i = 0; i < step->node_count; i++)
    if (same_function(step->nodes[i]->function, &function))
      return &step->nodes[i]->expr;
  workspace_limit(draft->work, ++draft->function_count, LIMIT_FUNCTIONS,
                  "aggregates and window functions");
  struct node *node =
      add_node(draft, (struct expr){.kind = EXPR_SLOT, .level = step->level}, MAY_BE_NUMBER);
  node->step = step;
  node->function = workspace_allocate(draft->work, 1, sizeof function);
  *node->function = function;
  if (function.argument) {
    add_weight(draft, node, function.argument);
    if (function.kind == FUNCTION_MIN || function.kind == FUNCTION_MAX ||
        function.kind == FUNCTION_SHIFT)
      node->may = node_of(function.argument)->may;
  }
  if (function.other)
    add_weight(draft, node, function.other);
  APPEND(draft->work, step->nodes, step->node_count, node);
  return &node->expr;
}

/* Returns the expression's size. It may be NULL. */
static size_t use(struct draft *draft, const struct expr *expr) {
  if (!expr)
    return 0;
  draft->nodes[expr->id]->used = true;
  return node_of(expr)->size;
}

static void mark_used(struct draft *draft, const struct plan *plan) {
  size_t size = use(draft, plan->rowid);
  for (int i = 0; i < plan->column_count; i++)
    size += use(draft, plan->columns[i].expr);
  for (int i = 0; i < draft->step_count; i++) {
    const struct step *step = &draft->steps[i]->step;
    size += use(draft, step->condition) + use(draft, step->limit) + use(draft, step->offset);
    for (int key = 0; key < step->key_count; key++)
      size += use(draft, step->keys[key].expr);
  }
  limit_size(draft, size);
  for (int id = draft->node_count - 1; id >= 0; id--) {
    const struct node *node = draft->nodes[id];
    if (!node->used)
      continue;
    for (int i = 0; i < node->expr.operand_count; i++)
      use(draft, node->expr.operands[i]);
    if (node->function) {
      use(draft, node->function->argument);
      use(draft, node->function->other);
    }
  }
}

static struct step finish_step(struct draft *draft, int index, struct plan *plan) {
  const struct draft_step *from = draft->steps[index];
  struct step step = from->step;
  struct function *functions = workspace_allocate(draft->work, from->node_count, sizeof *functions);
  for (int i = 0; i < from->node_count; i++) {
    struct node *node = from->nodes[i];
    if (!node->used)
      continue;
    node->expr.level = index + 1;
    node->expr.slot = node->function->slot = plan->slot_count++;
    functions[step.function_count++] = *node->function;
  }
  step.functions = functions;
  return step;
}

static void list_calls(struct draft *draft, struct plan *plan) {
  const char **calls = NULL;
  int count = 0;
  for (int id = 0; id < draft->node_count; id++) {
    const char *name = draft->nodes[id]->used ? expr_called_name(&draft->nodes[id]->expr) : NULL;
    for (int i = 0; name && i < count; i++)
      if (strcmp(calls[i], name) == 0)
        name = NULL;
    if (name)
      APPEND(draft->work, calls, count, name);
  }
  plan->calls = calls;
  plan->call_count = count;
}

void draft_finish(struct draft *draft, struct plan *plan) {
  const struct schema *schema = draft->schema;
  mark_used(draft, plan);
  plan->schema = schema;
  plan->slot_count = MAXIMUM(schema->column_count, schema->rowid + 1);
  struct step *steps = workspace_allocate(draft->work, draft->step_count, sizeof *steps);
  for (int i = 0; i < draft->step_count; i++)
    steps[i] = finish_step(draft, i, plan);
  plan->steps = steps;
  plan->step_count = draft->step_count;
  plan->expr_count = draft->node_count;
  for (int id = 0; id < draft->node_count; id++)
    if (!draft->nodes[id]->function)
      draft->nodes[id]->expr.level = level_of_operands(&draft->nodes[id]->expr);
  list_calls(draft, plan);
}
