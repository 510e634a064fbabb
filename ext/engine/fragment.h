/* Programs under construction. Private to the engine.
 *
 * A fragment leaves one value on the stack. Joining fragments never overflows a program: what does
 * not fit is computed first, and read as an input. */
#ifndef GPUSORT_ENGINE_FRAGMENT_H
#define GPUSORT_ENGINE_FRAGMENT_H

#include "ext/engine/run.h"

struct fragment {
  unsigned tags;                 /* of its result */
  struct dictionary *dictionary; /* behind its result's codes */
  int depth;
  struct program program; /* but for the inputs, which wait here until it runs */
  struct series inputs[PROGRAM_INPUTS];
};

/* Too large for a recursion's stack. Uninitialized, and released by free. NULL on failure. */
struct fragment *fragment_allocate(struct run *run, int count);

void fragment_constant(struct fragment *fragment, struct value value,
                       struct dictionary *dictionary);
void fragment_input(struct fragment *fragment, const struct series *series);

/* operands[0] becomes the operation's result. The operands are in the order pushed, and any codes
 * that it compares or passes on are of one dictionary. */
bool fragment_apply(struct run *run, enum operation operation, struct fragment *const *operands,
                    int count);

/* A series against constants, under SQLite's rules. If both hold strings, the series is ranked
 * under the collation first. */
bool fragment_test(struct run *run, struct fragment *fragment, struct series *subject,
                   enum comparison comparison, enum collation collation, const struct datum *values,
                   int value_count);

/* Computes it, unless it is just an input. */
bool fragment_series(struct run *run, struct fragment *fragment, struct series *series);

/* Pushes the rows where it is true. */
bool fragment_filter(struct run *run, struct fragment *fragment);

/* The numbers in a list of rows, or with none the items' own, plus `base`. */
bool fragment_number_rows(struct run *run, const uint32_t *rows, int64_t base,
                          struct series *series);

#endif
