/* Programs under construction.
 *
 * A subprogram leaves one value on the stack. Joining them never overflows a program: what does not
 * fit is computed first, and read as an input. */
#ifndef GPUSORT_EXPRESSION_SUBPROGRAM_H
#define GPUSORT_EXPRESSION_SUBPROGRAM_H

#include "ext/execute/relation/array.h"

struct subprogram {
  uint32_t count;                /* of rows */
  unsigned tags;                 /* of its result */
  struct dictionary *dictionary; /* behind its result's codes */
  bool lost_sign;                /* as for an array */
  int depth;
  struct program program; /* but for the inputs, which wait here until it runs */
  struct array inputs[PROGRAM_INPUTS];
};

/* Too large for a small stack. Uninitialized, and released by free. NULL on failure. */
struct subprogram *subprogram_allocate(struct execution *execution, int count);

void subprogram_constant(struct subprogram *subprogram, uint32_t count, struct value value,
                         struct dictionary *dictionary);
void subprogram_input(struct subprogram *subprogram, const struct array *array);

static inline bool subprogram_is_input(const struct subprogram *subprogram) {
  return subprogram->program.length == 1 && subprogram->program.code[0].operation == OP_INPUT;
}

/* The numbers in a list of rows, with NULL for ROW_NONE; or with no list the rows' own. */
void subprogram_row_numbers(struct subprogram *subprogram, const uint32_t *rows, uint32_t count);

/* 1 where the list has a row, and 0 where it has ROW_NONE. */
bool subprogram_has_row(struct execution *execution, struct subprogram *subprogram,
                        const uint32_t *rows, uint32_t count);

/* 1 where the array has a REAL, and otherwise 0. It holds no error. */
void subprogram_is_real(struct subprogram *subprogram, const struct array *array);

/* operands[0] becomes the operation's result. The operands are in the order pushed, and any codes
 * that it compares or passes on are of one dictionary. */
bool subprogram_apply(struct execution *execution, enum operation operation,
                      struct subprogram *const *operands, int count);

/* `left` becomes the AND of the two, of which only the truth matters. `spare` is scratch. */
bool subprogram_and(struct execution *execution, struct subprogram *left, struct subprogram *right,
                    struct subprogram *spare);

/* Computes it, unless it is just an input. */
bool subprogram_evaluate(struct execution *execution, struct subprogram *subprogram,
                         struct array *array);

/* The rows where it is true. *items is NULL if that is all of them. */
bool subprogram_filter(struct execution *execution, struct subprogram *subprogram, uint32_t **items,
                       uint32_t *kept);

#endif
