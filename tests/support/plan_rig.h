/* Plans over one small table, and stock SQLite to judge them.
 *
 *   t(id INTEGER PRIMARY KEY, k INTEGER, x REAL, n NUMERIC, s TEXT, c TEXT COLLATE NOCASE,
 *     r TEXT COLLATE RTRIM, u, "end" COLLATE NOCASE, o TEXT COLLATE own)
 *
 * Every column but id holds values of every storage class that its affinity allows, with ties. */
#ifndef GPUSORT_TESTS_PLAN_RIG_H
#define GPUSORT_TESTS_PLAN_RIG_H

#include "ext/bind/bind.h"
#include "ext/optimize/optimize.h"
#include "ext/plan/explain.h"
#include "ext/plan/print.h"
#include "tests/support/answer.h"
#include "tests/support/test.h"

/* For a whole group of tests. Strings and plans last until its end. */
int plan_rig_set_up(void **state);
int plan_rig_tear_down(void **state);

extern const struct schema plan_rig_schema;
extern sqlite3 *plan_rig_db;
extern struct arena plan_rig_arena;

/* SQLite's printf. */
const char *text_of(const char *format, ...);

/* `count` copies of a pattern, in which one %d may number them from 1. */
const char *text_repeated(const char *pattern, int count);

/* Bound but not optimized, with `schema` for every table that the text names. NULL on failure. */
struct plan *plan_bound(const char *text, const struct schema *schema, struct status *status);

/* The same, optimized. */
const struct plan *plan_try(const char *text, const struct schema *schema, struct status *status);
const struct plan *plan_of(const char *text);

/* The plan in words after just that pass, or with NULL after all of them. */
const char *plan_after(optimizer_pass *pass, const char *text);

/* An expression over the table in words. */
const char *expr_in_words(const struct expr *expr, const struct schema *schema);

void assert_plan_refused(const char *text, const char *part);

/* Runs the plan as plan.h defines it, one plain statement for each node, and compares the rows and
 * their order with what stock SQLite makes of the text. Checks the plan's invariants too. */
void assert_plan_like_stock(const char *text);

#endif
