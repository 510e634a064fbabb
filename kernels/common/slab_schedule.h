/* The launches of the slab sort, planned apart from CUDA so that a test can replay them.
 *
 * A slab is the words that one warp holds in registers, and a block is the slabs of one thread
 * block. Every comparison puts the lesser word first, so slabs past the end act as infinities that
 * never move, and need neither memory nor work. */
#ifndef GPUSORT_COMMON_SLAB_SCHEDULE_H
#define GPUSORT_COMMON_SLAB_SCHEDULE_H

#include "kernels/common/policy_sort.h"

BEGIN_C

enum {
  SLAB_ROWS = 8, /* words in each thread */
  SLAB_WORDS = 32 * SLAB_ROWS,
  SLAB_MERGE_LEVELS = 5 /* the most in one launch: a thread holds 2^levels words */
};

enum slab_stream { SLAB_STREAM_FULL, SLAB_STREAM_FRACTIONAL, SLAB_STREAM_PAD, SLAB_STREAMS };

/* Each works on aligned spans of slabs. One level compares the two halves of a span, and the next
 * does so within each half. */
enum slab_stage {
  SLAB_PAD,         /* fills the last slab with the greatest word */
  SLAB_BLOCK_SORT,  /* sorts each span, which is at most a block */
  SLAB_FLIP_MERGE,  /* some levels, the first of which mirrors the upper half */
  SLAB_HALF_MERGE,  /* some levels */
  SLAB_BLOCK_CLEAN, /* all levels from a block down */
  SLAB_TRANSPOSE    /* from the order of registers to that of memory */
};

struct slab_step {
  enum slab_stage stage;
  enum slab_stream stream;
  unsigned awaited;      /* a bit for each other stream whose steps so far must end first */
  uint32_t first, end;   /* slabs */
  uint32_t span;         /* slabs; a power of two */
  int levels;            /* of a merge */
  bool pads, transposes; /* a block stage that does that work too */
};

typedef bool slab_step_runner(void *context, const struct slab_step *step);

/* Hands out the steps that sort `count` words, in launch order, until one fails. They follow
 * earlier work on the first stream, and the last step is on that stream and follows all others. */
bool slab_schedule(uint32_t count, const struct sort_policy *policy, slab_step_runner *run,
                   void *context);

END_C

#endif
