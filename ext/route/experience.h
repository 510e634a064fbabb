/* What the process has learnt of the statements of one shape, which differ only in their literals
 * and values; and how long SQLite may therefore run the next of them.
 *
 * It only chooses who starts. Both sides keep their budgets, since the next values may be of
 * another kind. Nothing here calls SQL, so a progress handler may ask. */
#ifndef GPUSORT_ROUTE_EXPERIENCE_H
#define GPUSORT_ROUTE_EXPERIENCE_H

#include "ext/source/sqlite.h"

/* A run that SQLite ends within this time is left alone. */
#define QUICK_MS 1.0
#define QUICK_REASON "SQLite took under a millisecond"

enum { REASON_BYTES = 300 };

/* Of two times, the newer is first and the lesser counts, so that one slow sample decides nothing.
 * One that has not been taken is 0. */
struct experience {
  uint64_t shape;
  uint64_t plan; /* SQLite's, by its hash */
  double sqlite_ms[2], kernel_ms[2];
  double credit_ms;   /* spent in SQLite since the kernels last ran */
  double debt_ms;     /* the credit that they need after a failure */
  double unprobed_ms; /* spent in the kernels since SQLite last ran */

  /* From when a statement of the shape was last weighed. */
  double load_ms, run_ms;    /* estimates; `run_ms` is INFINITY if the kernels cannot run it */
  double plan_ms;            /* see struct evidence */
  double unweighed_ms;       /* spent in SQLite since */
  char reason[REASON_BYTES]; /* what stood in the way, other than the estimates; or "" */

  int failures; /* since the kernels last gave an answer */
  int loads;    /* how many of their last runs in a row had to load, up to 3 */
};

/* What is known of the time that SQLite needs for one run. */
struct evidence {
  double sure_ms; /* the least, whatever the first steps would show */
  double plan_ms; /* the least by its plan, unless the first steps show it to end at once */
  double head_start_ms;
};

/* Statements that are used in another way have another `kind`. */
uint64_t experience_shape(sqlite3 *db, const char *sql, int kind);

/* Each takes or stores a copy. The table has a fixed size, so a shape may be forgotten. */
struct experience experience_read(uint64_t shape);
void experience_write(const struct experience *past);

void experience_add_sqlite_run(struct experience *past, double ms);
void experience_add_kernel_run(struct experience *past, double ms);
void experience_add_failure(struct experience *past, double lost_ms);

double experience_sqlite_ms(const struct experience *past);
double experience_kernel_ms(const struct experience *past); /* apart from loading */

/* The budget is shorter for a run that is projected to go on for `slow_ms` more. */
struct haste {
  double allowed_ms, slow_ms;
};

struct haste experience_haste(const struct experience *past, const struct evidence *evidence);

/* How long SQLite may run before the kernels take over: 0 if they start, and INFINITY for never. */
double experience_patience(const struct experience *past, const struct evidence *evidence);

/* Why a run that the kernels could have had was left to SQLite, which took `spent_ms`. */
void experience_explain_patience(const struct experience *past, double spent_ms,
                                 char reason[REASON_BYTES]);

#endif
