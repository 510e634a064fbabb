/* Binding the date functions, which may read the clock or the time zone.
 *
 * 'now' becomes the run's one reading of the clock, so that the kernels and the host's SQLite
 * agree on it. Whatever reads that or the zone varies between runs, and so is never cached. */
#include "ext/bind/binder.h"

/* `time` is the value that may say now, or NULL. The clock in a parameter's place has the number of
 * that, from 1, as its position, since it is read only for some values. */
static const struct expr *make_clock(struct planner *planner, const struct expr *time) {
  int position = time && time->kind == EXPR_PARAMETER ? time->position + 1 : 0;
  return make_expr(planner, &(struct expr){.kind = EXPR_CLOCK, .position = position}, MAY_BE_TEXT);
}

static const struct expr *with_clock_for_now(struct planner *planner, const struct expr *time) {
  if (!(time->may & MAY_SAY_NOW))
    return time;
  const struct expr *clock = make_clock(planner, time);
  if (time->kind == EXPR_LITERAL)
    return clock;
  const struct expr *sides[] = {
      time,
      make_expr(planner, &(struct expr){EXPR_LITERAL, .text = "'now'"}, MAY_BE_TEXT | MAY_SAY_NOW)};
  struct expr equality = {.kind = EXPR_OPERATION,
                          .operation = OP_EQUAL,
                          .collation = COLLATION_NOCASE,
                          .operand_count = 2,
                          .operands = sides};
  const struct expr *says_now = make_expr(planner, &equality, MAY_BE_NUMBER);
  return make_choice(planner, &says_now, &clock, 1, time);
}

/* A missing time value means now, and so does 'subsec' in its place, which is then a modifier. */
static bool implies_now(const struct expr *call, int place) {
  const struct expr *time = place < call->operand_count ? call->operands[place] : NULL;
  return !time || (time->kind == EXPR_LITERAL && time->may & MAY_SAY_SUBSEC);
}

const struct expr *bind_date(struct scope *scope, const struct builtin *builtin, struct expr call) {
  struct planner *planner = scope->planner;
  int place = builtin->time_place, count = call.operand_count;
  int times_end = place + (builtin->function == CALL_NONE ? 2 : 1); /* timediff has two */
  bool adds_time = !call.replaced && times_end == place + 1 && implies_now(&call, place) &&
                   count < LIMIT_ARGUMENTS && !bind_note_call(scope, builtin, count + 1);
  const struct expr **operands = workspace_allocate(scope->work, count + 1, sizeof *operands);
  for (int i = 0; i < count; i++) {
    const struct expr *operand = call.operands[i];
    bool is_time = i >= place && i < times_end;
    operands[i + (adds_time && i >= place)] =
        is_time && !call.replaced ? with_clock_for_now(planner, operand) : operand;
    call.varies |=
        i >= place && operand->may & (MAY_SAY_ANY_WORD |
                                      (is_time ? MAY_SAY_NOW | MAY_SAY_SUBSEC : MAY_NAME_ZONE));
  }
  call.varies |= count <= place;
  call.reads_dates = true;
  if (!call.replaced) {
    operands[place] = adds_time ? make_clock(planner, NULL) : operands[place];
    call.operands = operands;
    call.operand_count += adds_time;
  }
  return make_expr(planner, &call, MAY_BE_ANYTHING);
}
