#include "ext/source/control_flow.h"

#include <stdlib.h>

/* How an instruction passes control on. A coroutine and its reader each yield to the other, and a
 * subroutine returns, through the register in p1. */
enum passage {
  GOES_ON,
  MAY_JUMP,
  JUMPS,
  JUMPS_THREE_WAYS,
  HALTS,
  SETS_RETURN, /* perhaps, for a subroutine that is also run in line */
  CALLS,
  RETURNS,
  SETS_UP_COROUTINE,
  YIELDS,
  ENDS_COROUTINE
};

/* A path's state. Sets of these say how an instruction may be reached. The last is for a write
 * since the subroutine was called: without one, it returns to each caller in that caller's own
 * state. */
enum { UNWRITTEN = 1, WRITTEN = 2, WRITTEN_IN_CALL = 4 };

static unsigned after_any_write(unsigned states) {
  return states & WRITTEN ? states | WRITTEN_IN_CALL : states;
}

struct flow_instruction {
  enum passage passage;
  int p1, p2, p3;
  unsigned roles, reached;
};

/* The states in which control has gone through one register. */
struct link {
  unsigned to_coroutine, to_reader, ended, returned, in_line;
};

/* Once jumps only when its code has run, and so opens no new path. */
static enum passage passage_of(const struct bytecode *code) {
  static const struct {
    const char *opcode;
    enum passage passage;
  } exact[] = {{"BeginSubrtn", SETS_RETURN},
               {"Integer", SETS_RETURN},
               {"EndCoroutine", ENDS_COROUTINE},
               {"Gosub", CALLS},
               {"Goto", JUMPS},
               {"Halt", HALTS},
               {"InitCoroutine", SETS_UP_COROUTINE},
               {"Jump", JUMPS_THREE_WAYS},
               {"Return", RETURNS},
               {"Yield", YIELDS}};
  static const char *const jumps[] = {"DecrJumpZero",
                                      "ElseEq",
                                      "Eq",
                                      "Filter",
                                      "FkIfZero",
                                      "Found",
                                      "Ge",
                                      "Gt",
                                      "IdxGE",
                                      "IdxGT",
                                      "IdxLE",
                                      "IdxLT",
                                      "IsNull",
                                      "IsNullOrType",
                                      "IsType",
                                      "Last",
                                      "Le",
                                      "Lt",
                                      "MustBeInt",
                                      "Ne",
                                      "Next",
                                      "NoConflict",
                                      "NotExists",
                                      "NotFound",
                                      "NotNull",
                                      "Prev",
                                      "Program",
                                      "Rewind",
                                      "RowSetRead",
                                      "RowSetTest",
                                      "SeekGE",
                                      "SeekGT",
                                      "SeekLE",
                                      "SeekLT",
                                      "SeekRowid",
                                      "SequenceTest",
                                      "Sort",
                                      "SorterCompare",
                                      "SorterNext",
                                      "SorterSort",
                                      "VFilter",
                                      "VNext",
                                      NULL};
  for (size_t i = 0; i < LENGTH_OF(exact); i++)
    if (bytecode_is(code, exact[i].opcode))
      return exact[i].passage;
  return strncmp(code->opcode, "If", 2) == 0 || bytecode_is_among(code, jumps) ? MAY_JUMP : GOES_ON;
}

void control_flow_add(struct control_flow *flow, struct bytecode *code, unsigned roles) {
  if (flow->count == flow->capacity) {
    int capacity = 2 * flow->capacity + 128;
    void *grown = realloc(flow->instructions, (size_t)capacity * sizeof *flow->instructions);
    if (!grown) {
      code->failed = !status_no_memory(code->status);
      return;
    }
    flow->instructions = grown;
    flow->capacity = capacity;
  }
  enum passage passage = passage_of(code);
  flow->instructions[flow->count++] =
      (struct flow_instruction){passage,  passage == SETS_RETURN ? code->p2 : code->p1,
                                code->p2, code->p3,
                                roles,    roles & FLOW_START ? UNWRITTEN : 0};
}

struct sweep {
  struct control_flow *flow;
  struct link *links;
  bool grew;
};

static void add_states(struct sweep *sweep, unsigned *to, unsigned states) {
  sweep->grew |= states & ~*to;
  *to |= states;
}

static void reach(struct sweep *sweep, int address, unsigned states) {
  struct flow_instruction *instructions = sweep->flow->instructions;
  if (address > 0 && address < sweep->flow->count && !(instructions[address].roles & FLOW_START))
    add_states(sweep, &instructions[address].reached, states);
}

/* Only a reader's Yield has a p2, which is for the coroutine's end. A coroutine is taken to start
 * where it is set up. */
static void pass_on(struct sweep *sweep, int address) {
  const struct flow_instruction *at = &sweep->flow->instructions[address];
  unsigned states = at->roles & FLOW_WRITE ? WRITTEN | WRITTEN_IN_CALL : at->reached;
  struct link *link = at->passage >= SETS_RETURN ? &sweep->links[at->p1] : sweep->links;
  switch (at->passage) {
  case JUMPS_THREE_WAYS:
    reach(sweep, at->p1, states);
    reach(sweep, at->p3, states);
    reach(sweep, at->p2, states);
    break;
  case MAY_JUMP:
    reach(sweep, address + 1, states);
    reach(sweep, at->p2, states);
    break;
  case JUMPS:
    reach(sweep, at->p2, states);
    break;
  case GOES_ON:
    reach(sweep, address + 1, states);
    break;
  case CALLS:
    reach(sweep, address + 1, link->returned ? states : 0);
    reach(sweep, address + 1, link->returned & WRITTEN_IN_CALL ? after_any_write(WRITTEN) : 0);
    reach(sweep, at->p2, states & ~(unsigned)WRITTEN_IN_CALL);
    break;
  case SETS_RETURN:
    reach(sweep, address + 1, states);
    add_states(sweep, &link->in_line, states);
    break;
  case RETURNS:
    reach(sweep, address + 1, link->in_line ? states : 0);
    add_states(sweep, &link->returned, states);
    break;
  case SETS_UP_COROUTINE:
    reach(sweep, at->p3, link->to_coroutine ? states : 0);
    reach(sweep, at->p2 ? at->p2 : address + 1, states);
    break;
  case YIELDS:
    reach(sweep, address + 1, after_any_write(at->p2 ? link->to_reader : link->to_coroutine));
    reach(sweep, at->p2, after_any_write(link->ended));
    add_states(sweep, at->p2 ? &link->to_coroutine : &link->to_reader, states);
    break;
  case ENDS_COROUTINE:
    add_states(sweep, &link->ended, states);
    break;
  case HALTS:
    break;
  }
}

bool control_flow_finish(struct control_flow *flow, struct bytecode *code) {
  int registers = 1;
  for (int i = 0; i < flow->count; i++)
    if (flow->instructions[i].passage >= SETS_RETURN)
      registers = MAXIMUM(registers, flow->instructions[i].p1 + 1);
  struct sweep sweep = {flow, calloc((size_t)registers, sizeof *sweep.links), true};
  code->failed |= !sweep.links && !status_no_memory(code->status);
  bool found = false;
  while (sweep.links && sweep.grew) {
    sweep.grew = false;
    for (int i = 0; i < flow->count; i++) {
      const struct flow_instruction *at = &flow->instructions[i];
      found |= at->roles & FLOW_SOUGHT && at->reached & WRITTEN;
      if (at->reached && !(at->roles & FLOW_SCAN))
        pass_on(&sweep, i);
    }
  }
  free(sweep.links);
  free(flow->instructions);
  *flow = (struct control_flow){0};
  return found;
}
