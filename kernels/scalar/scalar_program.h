/* A row expression that needs the bytes of its strings, or calls a function.
 *
 * Unlike a `program`, it runs an item at a time, takes only the branches that it must, and may be
 * of any length. The strings inside a nested expression last only as long as their item. */
#ifndef GPUSORT_SCALAR_SCALAR_PROGRAM_H
#define GPUSORT_SCALAR_SCALAR_PROGRAM_H

#include "kernels/common/entry.h"
#include "kernels/common/job.h"
#include "kernels/scalar/functions.h"
#include "kernels/scalar/scalar.h"

BEGIN_C

enum { SCALAR_DEPTH = 16, SCALAR_INPUTS = 16 };

/* The room for one item's strings, in bytes. A GPU thread has the least in its own memory. */
enum { LEAST_ROOM = 512, MOST_ROOM = 64 << 10 };

enum scalar_collation { COMPARE_BYTES, COMPARE_WITHOUT_CASE, COMPARE_WITHOUT_END_SPACES };

enum step_kind {
  STEP_CONSTANT,    /* pushes `constant`; a string's bits are an offset into the program's bytes */
  STEP_INPUT,       /* pushes the item's value in inputs[which] */
  STEP_OPERATION,   /* `which` is an enum operation, of one operand or two */
  STEP_CALL,        /* `which` is an enum scalar_function, of `count` arguments */
  STEP_JUMP,        /* to `target` */
  STEP_JUMP_UNLESS, /* pops a value, and jumps unless it is true */
  STEP_JUMP_WITH_VALUE, /* jumps unless the top value is NULL, which it pops */
  STEP_MEMBER,          /* of IN: subject, outcome, member -> subject, outcome */
  STEP_DROP_SECOND      /* a, b -> b */
};

struct scalar_step {
  struct scalar constant;
  uint32_t target;
  uint8_t kind, which, count;
  uint8_t collation; /* of a comparison: an enum scalar_collation */
};

struct scalar_input {
  struct vector values;
  const struct entry *const *strings; /* by code, in the backend's memory */
};

struct scalar_program {
  uint32_t length, byte_count;
  const struct scalar_step *steps; /* these two are on the host */
  const uint8_t *bytes;
  struct scalar_input inputs[SCALAR_INPUTS];
  struct scalar_environment environment; /* with no zone, which scalar_compute finds */
  uint32_t room;
  bool gives_strings;
};

/* Its arrays are the job's. */
struct scalar_results {
  unsigned tags;
  /* The items whose values are odd, in no order. They have been given NULL. */
  uint32_t odd_count, *odd_items;
  /* The distinct strings, as entries end to end. Codes number them, in no order that repeats. */
  uint32_t string_count;
  size_t string_bytes;
  uint32_t *strings;
};

/* Runs the program for each item, on the job's backend. The output has tags. */
bool scalar_compute(struct job *job, const struct scalar_program *program, uint32_t count,
                    struct output out, struct scalar_results *results);

/* What the items of a pass tell each other, and the host. It starts as zeros. */
struct scalar_tally {
  uint64_t strings;   /* their count in the high half, and their words in the low */
  uint64_t overflown; /* they did not fit, and the pass is void */
  uint64_t odd_count, tags;
  uint64_t last_missing_day, first_missing_day; /* the second is inverted, so that both only rise */
};

/* One attempt at scalar_compute, with everything in the backend's memory. */
struct scalar_pass {
  struct scalar_program program;
  struct output out;
  struct scalar_tally *tally;
  uint32_t *odd_items;
  uint64_t *slots; /* a hash table of the strings; a power of two of them, all zero */
  size_t slot_count;
  uint32_t *words; /* of their entries */
  uint32_t word_capacity;
};

END_C

#endif
