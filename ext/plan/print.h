/* Printing expressions: as SQL for the host to run, or in words for people. */
#ifndef GPUSORT_PLAN_PRINT_H
#define GPUSORT_PLAN_PRINT_H

#include "ext/plan/expr.h"
#include "ext/plan/precedence.h"

/* SQL that means just what the expression does, with inputs[i] as parameter ?(i + 1). */
struct expr_sql {
  const char *text;
  int input_count;
  const struct expr **inputs; /* its parts for which expr_is_input holds */
  bool built_in;              /* any connection would give the same values */
};

bool expr_print_sql(struct arena *arena, const struct expr *expr, struct expr_sql *sql,
                    struct status *status);

/* The expression for people to read, with names[i] for sql->inputs[i]. Equal texts mean equal
 * expressions of the columns named, so the cache uses it as a name. NULL on failure. */
const char *expr_describe(struct arena *arena, const struct expr *expr, const struct expr_sql *sql,
                          const char *const *names, struct status *status);

/* Text that grows in an arena. Zero it, and set the members up to `context`. */
struct printer {
  struct arena *arena;
  struct status *status;
  void (*print_input)(struct printer *printer, const struct expr *input, enum precedence floor);
  void *context;
  bool for_host;
  bool names_binary; /* some COLLATE might otherwise spread to a comparison under BINARY */
  bool failed;       /* from then on, nothing is added, and `text` is NULL */
  char *text;
  size_t length, capacity;
};

void print_text(struct printer *printer, const char *text);
void print_integer(struct printer *printer, int64_t integer);

/* Quoted wherever it could be read as something else. */
void print_name(struct printer *printer, const char *name);

/* In parentheses if its operator binds more loosely than `floor`. */
void print_expr(struct printer *printer, const struct expr *expr, enum precedence floor);
void print_collated(struct printer *printer, const struct expr *expr, enum collation collation,
                    enum precedence floor);

#endif
