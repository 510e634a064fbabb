/* Makes the expressions and nodes of one plan, for the binder and then the optimizer.
 *
 * Everything lives in the workspace's arena, and a failure jumps to its escape. */
#ifndef GPUSORT_PLAN_PLANNER_H
#define GPUSORT_PLAN_PLANNER_H

#include "ext/plan/plan.h"
#include "ext/plan/workspace.h"

enum { PLANNER_BUCKETS = 1024 };

struct planner {
  struct workspace *work;
  int expr_count, id_count;
  unsigned collations; /* 1 << collation, for each that text may be compared under */
  const struct expr *buckets[PLANNER_BUCKETS];
};

/* The one expression like `pattern`, whose operands are copied. */
const struct expr *make_expr(struct planner *planner, const struct expr *pattern, unsigned may);

const struct expr *make_with_operands(struct planner *planner, const struct expr *expr,
                                      const struct expr *const *operands);

/* `from` and `also_from` are what the column is computed from, or NULL. They count towards the
 * limits on depth and size. */
const struct expr *make_column(struct planner *planner, const struct node *node, int position,
                               unsigned may, const struct expr *from, const struct expr *also_from);

const struct expr *make_value(struct planner *planner, struct value value);
const struct expr *make_integer(struct planner *planner, int64_t integer);
const struct expr *make_unary(struct planner *planner, enum operation operation,
                              const struct expr *operand);
const struct expr *make_binary(struct planner *planner, enum operation operation,
                               const struct expr *left, const struct expr *right);

/* AND, OR or COALESCE of one operand or more. */
const struct expr *make_chain(struct planner *planner, enum operation operation,
                              const struct expr *const *operands, int count);

/* values[i] for the first true conditions[i]. */
const struct expr *make_choice(struct planner *planner, const struct expr *const *conditions,
                               const struct expr *const *values, int count,
                               const struct expr *otherwise);

/* The operand as a comparison under that affinity sees it. */
const struct expr *make_conversion(struct planner *planner, const struct expr *operand,
                                   enum affinity affinity);

/* The expression with each column replaced by what `replace` gives for it. It may be NULL. */
typedef const struct expr *column_replacer(void *context, const struct expr *column);
const struct expr *make_substitution(struct planner *planner, const struct expr *expr,
                                     column_replacer *replace, void *context);

/* Replaces each of a node's expressions that is not NULL or a constant of a frame or a limit. */
typedef const struct expr *expr_rewriter(void *context, const struct expr *expr);
void node_rewrite(struct planner *planner, struct node *node, expr_rewriter *rewrite,
                  void *context);

/* make_substitution for all of a node's expressions. */
void node_substitute(struct planner *planner, struct node *node, column_replacer *replace,
                     void *context);

/* What an expression above the node is above one of its inputs. It must read none of the node's own
 * columns, unless they are `outputs`. */
const struct expr *make_for_input(struct planner *planner, const struct expr *expr,
                                  const struct node *node, int input);

/* A node with a new id. The input may be NULL, to be added later. */
struct node *make_node(struct planner *planner, enum node_kind kind, const struct node *input);

/* A copy with the same id, whose lists may be changed and added to. */
struct node *copy_node(struct planner *planner, const struct node *node);

void node_add_input(struct planner *planner, struct node *node, const struct node *input);

/* An assertion with no conditions yet. The message names the cause, and what to write instead. */
struct node *make_assertion(struct planner *planner, const struct node *input, const char *refusal);

/* Adds each term of an AND by itself. */
void node_add_condition(struct planner *planner, struct node *node, const struct expr *condition);

/* The column of the node's one function like this, which is added if need be. */
const struct expr *node_add_function(struct planner *planner, struct node *node,
                                     struct function function);

/* Adds a column to a projection, and returns it. */
const struct expr *node_add_output(struct planner *planner, struct node *project,
                                   const struct expr *expr, const char *name);

/* Whether the columns of the node with that id can be read above `node`. */
bool node_provides(struct workspace *work, const struct node *node, int id);

/* Whether all the columns of the expression can be. */
bool node_provides_all(struct workspace *work, const struct node *node, const struct expr *expr);

/* Lists the plan's nodes, and checks its size. Call it whenever the root has changed. */
void plan_index(struct plan *plan);

/* Calls `rewrite` on a copy of each node, whose inputs have been rewritten already, and
 * puts what it returns in the node's place. */
typedef const struct node *node_rewriter(struct plan *plan, struct node *copy, void *context);
void rewrite_nodes(struct plan *plan, node_rewriter *rewrite, void *context);

#endif
