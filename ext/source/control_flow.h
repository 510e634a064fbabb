/* The order in which the instructions of one program may run. Each conditional jump is taken to go
 * both ways. */
#ifndef GPUSORT_SOURCE_CONTROL_FLOW_H
#define GPUSORT_SOURCE_CONTROL_FLOW_H

#include "ext/source/bytecode.h"

/* What an instruction is to the caller. */
enum {
  FLOW_START = 1, /* paths begin here, and those from elsewhere end */
  FLOW_WRITE = 2,
  FLOW_SCAN = 4, /* paths end here */
  FLOW_SOUGHT = 8
};

/* Zeroed, it is empty. */
struct control_flow {
  struct flow_instruction *instructions;
  int count, capacity;
};

/* Adds the instruction that has just been read. Running out of memory makes the code fail. */
void control_flow_add(struct control_flow *flow, struct bytecode *code, unsigned roles);

/* Whether some path comes to a sought instruction after a write. Leaves the flow empty. */
bool control_flow_finish(struct control_flow *flow, struct bytecode *code);

#endif
