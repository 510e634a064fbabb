#include "ext/vtab/late_scan.h"

#include "ext/source/control_flow.h"

/* Sets of one statement's cursors, by their numbers' low bits. */
struct cursor_sets {
  uint64_t scanning, writing;
  bool any_writes; /* to any table */
};

/* With no base table, a write to any counts. */
static unsigned roles_of(const struct bytecode *code, const sqlite3_vtab *scanned,
                         const struct base_table *base, struct cursor_sets *cursors) {
  static const char *const writes[] = {"Delete", "IdxDelete", "IdxInsert", "Insert", NULL};
  uint64_t cursor = (uint64_t)1 << (unsigned)code->p1 % 64;
  if (code->address == 0 || bytecode_is(code, "Trace")) {
    *cursors = (struct cursor_sets){0};
    return FLOW_START;
  }
  cursors->scanning |= bytecode_opens_vtab(code, scanned) ? cursor : 0;
  if (bytecode_is(code, "OpenWrite")) {
    cursors->any_writes = true;
    cursors->writing |= !base || base_table_is_written_by(base, code) ? cursor : 0;
  }
  if (bytecode_is(code, "VFilter") && cursors->scanning & cursor)
    return FLOW_SCAN;
  return bytecode_is_among(code, writes) && cursors->writing & cursor ? FLOW_WRITE : 0;
}

/* If only a trigger scans, the row that set it off may have been written. */
bool late_scan_may_follow_any_write(struct bytecode *code, const sqlite3_vtab *scanned) {
  static const char *const other_writes[] = {"Clear", "Program", "VUpdate", NULL};
  struct control_flow flow = {0};
  struct cursor_sets cursors = {0};
  bool scans = false;
  while (bytecode_next(code)) {
    if (code->program > 1)
      continue;
    unsigned roles = roles_of(code, scanned, NULL, &cursors);
    scans |= roles == FLOW_SCAN;
    control_flow_add(&flow, code,
                     roles == FLOW_SCAN                      ? FLOW_SCAN | FLOW_SOUGHT
                     : bytecode_is_among(code, other_writes) ? FLOW_WRITE
                                                             : roles);
  }
  return control_flow_finish(&flow, code) || !scans;
}

/* That SELECT is a coroutine, whose code comes before the table is opened for writing. */
bool late_scan_may_see_inserted_rows(struct bytecode *code, const sqlite3_vtab *scanned,
                                     const struct base_table *base, bool first_serves_all) {
  struct control_flow flow = {0};
  struct cursor_sets cursors = {0};
  bool may = false;
  while (bytecode_next(code)) {
    if (code->address == 0)
      may |= control_flow_finish(&flow, code);
    unsigned roles = roles_of(code, scanned, base, &cursors);
    if (roles == FLOW_SCAN)
      roles = (first_serves_all ? FLOW_SCAN : 0) | (cursors.any_writes ? 0 : FLOW_SOUGHT);
    control_flow_add(&flow, code, roles);
  }
  return control_flow_finish(&flow, code) || may;
}
