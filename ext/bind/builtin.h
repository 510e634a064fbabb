/* The allow-list: every function that a SELECT may call. None has an effect. */
#ifndef GPUSORT_BIND_BUILTIN_H
#define GPUSORT_BIND_BUILTIN_H

#include "ext/plan/plan.h"

enum builtin_form {
  /* Calls, which the host's SQLite makes unless the kernels have the function. */
  BUILTIN_NUMBER,  /* gives a number or NULL */
  BUILTIN_TEXT,    /* never gives a number */
  BUILTIN_ANY,     /* gives either */
  BUILTIN_DATE,    /* reads the clock if it has no time value, or certain words */
  BUILTIN_CURRENT, /* CURRENT_DATE and its kin */
  BUILTIN_EXTREME, /* min and max of several, which compare under a collation */
  /* Rewritten as operations. */
  BUILTIN_ABS,
  BUILTIN_COALESCE,
  BUILTIN_NULLIF,
  BUILTIN_IF,
  BUILTIN_HINT, /* its first argument, with a word to SQLite's planner */
  /* Computed by a step, as `kind`. */
  BUILTIN_AGGREGATE,
  BUILTIN_WINDOW
};

struct builtin {
  const char *name; /* in lower case */
  int least, most;  /* arguments */
  enum builtin_form form;
  enum function_kind kind;
  enum scalar_function function; /* CALL_NONE if the kernels lack it */
  int time_place;                /* of a date function's time value */
};

/* The function of that name for so many arguments; failing that, any of that name; or NULL. An
 * aggregate is also found with gpu_ before its name. */
const struct builtin *builtin_find(const char *name, int argument_count);

static inline bool builtin_takes(const struct builtin *builtin, int argument_count) {
  return argument_count >= builtin->least && argument_count <= builtin->most;
}

bool name_has_gpu_prefix(const char *name);

#endif
