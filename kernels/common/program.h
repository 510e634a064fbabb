/* A row expression for the kernels: a short program for a stack machine.
 *
 * Every operation follows SQLite's rules for numbers and NULL. Codes reach only the comparisons
 * (all from one ranked dictionary), tests, and the operations that pass a value on. TAG_ERROR in an
 * operand is the result, except where SQLite would not have computed that operand: a branch not
 * chosen, the second operand of a COALESCE whose first is not NULL, and either side of an AND or OR
 * that the other side decides. */
#ifndef GPUSORT_COMMON_PROGRAM_H
#define GPUSORT_COMMON_PROGRAM_H

#include "kernels/common/value.h"

/* A program travels as a kernel argument, which bounds it. The engine splits longer expressions. */
enum { PROGRAM_LENGTH = 48, PROGRAM_INPUTS = 12, PROGRAM_TESTS = 8, PROGRAM_DEPTH = 6 };

enum operation {
  /* These push a value. */
  OP_CONSTANT, /* the instruction's own */
  OP_INPUT,    /* of inputs[index] */
  OP_ROW,      /* inputs[index].rows[item], NULL for ROW_NONE; the item's number with no rows */
  OP_TEST,     /* the outcome of tests[index] */
  /* These replace the top value. */
  OP_NOT,
  OP_IS_NULL,
  OP_ABS,
  OP_BIT_NOT,
  OP_TO_INTEGER, /* CAST */
  OP_TO_REAL,
  /* These replace two; the left operand was pushed first. */
  OP_ADD,
  OP_SUBTRACT,
  OP_MULTIPLY,
  OP_DIVIDE,
  OP_REMAINDER,
  OP_BIT_AND,
  OP_BIT_OR,
  OP_SHIFT_LEFT,
  OP_SHIFT_RIGHT,
  OP_EQUAL,
  OP_NOT_EQUAL,
  OP_LESS,
  OP_LESS_EQUAL,
  OP_GREATER,
  OP_GREATER_EQUAL,
  OP_IS,
  OP_IS_NOT,
  OP_AND,
  OP_OR,
  OP_COALESCE,
  OP_NULLIF,
  OP_LEAST,    /* min of two; the second if they tie */
  OP_GREATEST, /* max of two; the first if they tie */
  /* Pushed: otherwise, condition, then. A chain of WHENs needs no deeper stack than one. */
  OP_CHOOSE
};

struct instruction {
  uint64_t bits; /* with tag: OP_CONSTANT's value */
  uint8_t tag;
  uint8_t operation;
  uint8_t index;
  uint8_t tags; /* the HAS_ bits of what it may yield */
};

/* The ordinals from low to high, both included; none if low > high. With members (ascending, in the
 * backend's memory), only those. */
struct test_range {
  uint64_t low, high;
  const uint64_t *members;
  uint32_t member_count;
};

/* An input against constants: any comparison, BETWEEN, or IN. */
struct test {
  struct test_range ranges[3];      /* for TAG_INTEGER, TAG_REAL and TAG_CODE */
  uint8_t input;                    /* index in inputs */
  uint8_t inside, outside, if_null; /* each an enum truth */
};

enum truth { TRUTH_FALSE, TRUTH_TRUE, TRUTH_UNKNOWN }; /* 0, 1 and NULL */

struct program {
  int length, input_count, test_count;
  struct instruction code[PROGRAM_LENGTH];
  struct vector inputs[PROGRAM_INPUTS];
  struct test tests[PROGRAM_TESTS];
};

#endif
