/* What parsing, binding and optimizing share: memory, failure, and the limits.
 *
 * All that they build lives in one arena, so a failure has nothing to undo. It jumps straight back
 * to the entry point, which set `escape`, and no other function here returns an error. */
#ifndef GPUSORT_PLAN_WORKSPACE_H
#define GPUSORT_PLAN_WORKSPACE_H

#include <setjmp.h>

#include "ext/plan/arena.h"

/* docs/select.md lists these. */
enum {
  LIMIT_TEXT_BYTES = 250000,
  LIMIT_NESTING = 32,   /* of SELECTs and joins in parentheses, through views and WITH */
  LIMIT_SELECTS = 2000, /* in all, with a view counted wherever it is named */
  LIMIT_SOURCES = 64,   /* in one FROM */
  LIMIT_TABLES = 256,   /* different ones; and as many views */
  LIMIT_PARAMETERS = 16,
  LIMIT_DEPTH = 250, /* of an expression, both as written and with names substituted */
  LIMIT_ARGUMENTS = 127,
  LIMIT_COLUMNS = 2000,
  LIMIT_KEYS = 64,     /* in a clause; DISTINCT has one for each column */
  LIMIT_WINDOWS = 100, /* named, in one SELECT */
  LIMIT_HEIGHT = 200,  /* of the plan's tree */
  LIMIT_FUNCTIONS = 2000,
  LIMIT_PLAN_SIZE = 500000, /* nodes, with the plan's expressions walked as trees */
  LIMIT_EFFORT = 20000000   /* names compared and nodes visited while binding */
};

struct workspace {
  struct arena *arena;
  struct status *status;
  jmp_buf escape;
  size_t effort;
};

/* Fails with STATUS_ERROR and a formatted message. Advice, if any keeps the query in the kernels,
 * follows a semicolon: a routed statement reports only what comes before that. */
#define WORKSPACE_FAIL(work, ...)                                                                  \
  (status_fail((work)->status, STATUS_ERROR, __VA_ARGS__), longjmp((work)->escape, 1))

/* Fails if `count` of the things that `what` names is past the limit. */
void workspace_limit(struct workspace *work, size_t count, int limit, const char *what);

/* Counts work that could otherwise grow faster than the text. */
void workspace_spend(struct workspace *work, size_t effort);

/* Zeroed. */
void *workspace_allocate(struct workspace *work, size_t count, size_t item_bytes);

char *workspace_copy(struct workspace *work, const char *text, size_t length);
char *workspace_format(struct workspace *work, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* The array, moved if need be so that it has room for one more. Only this or
 * workspace_copy_list may have made it. */
void *workspace_grow(struct workspace *work, void *items, int count, size_t item_bytes);

void *workspace_copy_list(struct workspace *work, const void *items, int count, size_t item_bytes);

/* Adds to an array. The item is computed first, and must not add to the same array. */
#define APPEND(work, items, count, ...)                                                            \
  do {                                                                                             \
    __typeof__(*(items)) appended = __VA_ARGS__;                                                   \
    (items) = workspace_grow(work, items, count, sizeof appended);                                 \
    (items)[(count)++] = appended;                                                                 \
  } while (0)

#endif
