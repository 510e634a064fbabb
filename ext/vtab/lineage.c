/* The instructions are taken in the order of their addresses, and more than once, since constants
 * and some subroutines come after the code that uses them. A register has the origin of its last
 * writer. The branches of a CASE need no merging, as its value has no affinity whichever is taken.
 */
#include "ext/vtab/lineage.h"

#include <stdlib.h>

#include "ext/source/opened_table.h"

/* SQLite's letters for affinities, and their bits in a comparison's p5. */
enum { LETTER_BLOB = 'A', LETTER_TEXT = 'B', LETTER_BITS = 0x47 };

struct origin {
  uint64_t results;       /* those of the gpusort table that it may be, with no affinity */
  bool text;              /* it may have TEXT affinity */
  bool computed;          /* it may be a number that is no column's */
  uint64_t *equal_to;     /* of a column that is not TEXT: the results that it is equated with */
  struct origins *fields; /* of a record or a cursor's rows, or what a coroutine has yielded */
  int record_register;    /* of a cursor whose one row is there */
};

/* By a register's, a cursor's or a field's number. */
struct origins {
  int count;
  struct origin *items, rest;
  bool stored; /* in a table, whose columns' affinities last whatever is inserted */
};

struct program_state {
  struct origins registers, cursors;
  struct origins opened; /* by an instruction's address, so that each table is looked up once */
  struct program_state *next;
};

struct flow {
  const struct vtab *vtab;
  bool looks_up_types; /* or else takes every column of another table for TEXT */
  struct arena arena;
  struct bytecode code;
  struct program_state *program;
  bool compares;
  /* SQLite may compare a constant or a column in the place of a result that is equated with it. */
  uint64_t equated, equal_to_computed;
  bool found_equality; /* that was not known before */
  uint64_t found, found_by_seek;
  int seek_cursor;
};

static struct origin get(const struct origins *list, int index) {
  return !list ? (struct origin){0} : index < list->count ? list->items[index] : list->rest;
}

static void *allocate(struct flow *flow, size_t count, size_t item_bytes) {
  void *items = arena_allocate(&flow->arena, count, item_bytes, flow->code.status);
  flow->code.failed |= !items;
  return items;
}

static void set(struct flow *flow, struct origins *list, int index, struct origin origin) {
  if (list && index >= list->count) {
    struct origin *items = allocate(flow, 2 * (size_t)index + 1, sizeof *items);
    if (!items)
      return;
    for (int i = 0; i < list->count; i++)
      items[i] = list->items[i];
    list->items = items;
    list->count = 2 * index + 1;
  }
  if (list)
    list->items[index] = origin;
}

static void merge(struct flow *flow, struct origins *into, const struct origins *from) {
  for (int i = 0; into && !into->stored && from && i < from->count; i++) {
    struct origin origin = get(into, i), more = from->items[i];
    origin.results |= more.results;
    origin.text |= more.text;
    origin.equal_to = origin.equal_to ? origin.equal_to : more.equal_to;
    origin.fields = more.fields ? more.fields : origin.fields; /* a sorter's may hold a record */
    if (more.results || more.text || more.equal_to || more.fields)
      set(flow, into, i, origin);
  }
}

/* Made on first use. NULL on failure. */
static struct origins *fields_of(struct flow *flow, struct origins *list, int index) {
  struct origin origin = get(list, index);
  if (origin.record_register)
    return get(&flow->program->registers, origin.record_register).fields;
  if (!origin.fields) {
    origin.fields = allocate(flow, 1, sizeof *origin.fields);
    set(flow, list, index, origin);
  }
  return origin.fields;
}

static struct origin converted(struct origin origin, int letter) {
  return letter > LETTER_BLOB ? (struct origin){.text = letter == LETTER_TEXT} : origin;
}

static struct origin column_origin(struct flow *flow, bool text) {
  return (struct origin){.text = text,
                         .equal_to = text ? NULL : allocate(flow, 1, sizeof(uint64_t))};
}

static void open_table(struct flow *flow) {
  const struct bytecode *code = &flow->code;
  struct origins *fields = fields_of(flow, &flow->program->opened, code->address);
  set(flow, &flow->program->cursors, code->p1, (struct origin){.fields = fields});
  if (!fields || fields->stored)
    return;
  fields->stored = true;
  const struct plan *plan = flow->vtab->prepared->plan;
  if (bytecode_opens_vtab(code, &flow->vtab->base)) {
    for (int i = 0; i < plan->column_count; i++)
      set(flow, fields, i,
          plan->columns[i].affinity == AFFINITY_NONE
              ? (struct origin){.results = pushdown_bit(i)}
              : column_origin(flow, plan->columns[i].affinity == AFFINITY_TEXT));
    return;
  }
  struct text_fields other = {0};
  if (flow->looks_up_types &&
      !opened_table_text_fields(flow->vtab->connection->db, code, &flow->arena, &other))
    flow->code.failed = true;
  fields->rest = column_origin(flow, false);
  fields->rest.text = !other.known;
  for (int i = 0; other.known && i < other.count; i++)
    set(flow, fields, i, column_origin(flow, other.is_text[i]));
}

/* For Affinity and MakeRecord. */
static void convert(struct flow *flow, struct origins *into, int first) {
  const struct bytecode *code = &flow->code;
  const char *letters = code->p4;
  for (int i = 0; i < code->p2; i++, letters += *letters != '\0')
    set(flow, into, first + i, converted(get(&flow->program->registers, code->p1 + i), *letters));
}

static void move_values(struct flow *flow) {
  static const char *const inserts[] = {"IdxInsert", "Insert", "SorterInsert", NULL};
  static const char *const opens[] = {"OpenRead", "OpenWrite", "ReopenIdx", "VOpen", NULL};
  /* The rest of what leaves an expression's value in a register. */
  static const char *const no_numbers[] = {"Blob", "Null", "String", "String8", NULL};
  static const char *const to_p2[] = {"BitNot",   "Count",      "IdxRowid", "Int64", "Integer",
                                      "IsTrue",   "Not",        "Param",    "Real",  "Rowid",
                                      "Variable", "ZeroOrNull", NULL};
  static const char *const to_p3[] = {"Add",       "AggValue",   "And",      "BitAnd",
                                      "BitOr",     "Concat",     "Divide",   "Function",
                                      "Multiply",  "Or",         "PureFunc", "Remainder",
                                      "ShiftLeft", "ShiftRight", "Subtract", NULL};
  const struct bytecode *code = &flow->code;
  struct origins *registers = &flow->program->registers, *cursors = &flow->program->cursors;
  if (bytecode_is(code, "Column") || bytecode_is(code, "VColumn")) {
    set(flow, registers, code->p3, get(fields_of(flow, cursors, code->p1), code->p2));
  } else if (bytecode_is(code, "Copy") || bytecode_is(code, "SCopy") || bytecode_is(code, "Move")) {
    for (int i = 0; i < code->p3 + !bytecode_is(code, "Move"); i++)
      set(flow, registers, code->p2 + i, get(registers, code->p1 + i));
  } else if (bytecode_is(code, "MakeRecord")) {
    struct origins *record = allocate(flow, 1, sizeof *record);
    convert(flow, registers, code->p1);
    convert(flow, record, 0);
    set(flow, registers, code->p3, (struct origin){.fields = record});
  } else if (bytecode_is_among(code, no_numbers)) {
    set(flow, registers, code->p2, (struct origin){0});
  } else if (bytecode_is_among(code, to_p2)) {
    set(flow, registers, code->p2, (struct origin){.computed = true});
  } else if (bytecode_is_among(code, to_p3)) {
    set(flow, registers, code->p3, (struct origin){.computed = true});
  } else if (bytecode_is(code, "TypeCheck")) { /* a STRICT table's Affinity, which has no letters */
    for (int i = 0; i < code->p2; i++)
      set(flow, registers, code->p1 + i, (struct origin){.text = true});
  } else if (bytecode_is(code, "Affinity")) {
    convert(flow, registers, code->p1);
  } else if (bytecode_is(code, "Cast")) {
    set(flow, registers, code->p1, (struct origin){.text = code->p2 == LETTER_TEXT});
  } else if (bytecode_is_among(code, opens)) {
    open_table(flow);
  } else if (bytecode_is(code, "OpenDup")) {
    set(flow, cursors, code->p1, (struct origin){.fields = fields_of(flow, cursors, code->p2)});
  } else if (bytecode_is(code, "OpenPseudo")) {
    set(flow, cursors, code->p1, (struct origin){.record_register = code->p2});
  } else if (bytecode_is_among(code, inserts)) {
    merge(flow, fields_of(flow, cursors, code->p1), get(registers, code->p2).fields);
  } else if (bytecode_is(code, "RowData") || bytecode_is(code, "SorterData")) {
    set(flow, registers, code->p2, (struct origin){.fields = fields_of(flow, cursors, code->p1)});
  } else if (bytecode_is(code, "Yield") && !code->p2) { /* each arm of a compound has its own */
    merge(flow, fields_of(flow, registers, code->p1), registers);
  } else if (bytecode_is(code, "EndCoroutine")) {
    merge(flow, registers, get(registers, code->p1).fields);
  }
}

static uint64_t results_behind(const struct flow *flow, struct origin origin) {
  return origin.results | (origin.computed ? flow->equal_to_computed : 0) |
         (origin.equal_to ? *origin.equal_to : 0);
}

static uint64_t results_beside_text(struct flow *flow, struct origin a, struct origin b) {
  flow->compares = true;
  return (b.text ? results_behind(flow, a) : 0) | (a.text ? results_behind(flow, b) : 0);
}

static void equate(struct flow *flow, struct origin stand_in, struct origin other) {
  uint64_t *known = stand_in.computed ? &flow->equal_to_computed : stand_in.equal_to;
  uint64_t results = other.results | (other.equal_to ? *other.equal_to : 0);
  flow->equated |= known || stand_in.results ? results : 0;
  if (!known)
    return;
  flow->found_equality |= results & ~*known;
  *known |= results;
}

static void note_equality(struct flow *flow, struct origin a, struct origin b) {
  equate(flow, a, b);
  equate(flow, b, a);
}

/* A seek's key has been converted beforehand, if it is to be. DISTINCT seeks too, but converts
 * nothing for a view either. It is known by the insert that follows. */
static void note_comparison(struct flow *flow) {
  static const char *const tests[] = {"Eq", "Ge", "Gt", "Le", "Lt", "Ne", NULL};
  static const char *const seeks[] = {"Found",  "IdxGE",  "IdxGT",  "IdxLE",  "IdxLT", "NotFound",
                                      "SeekGE", "SeekGT", "SeekLE", "SeekLT", NULL};
  const struct bytecode *code = &flow->code;
  const struct origins *registers = &flow->program->registers;
  if (!bytecode_is(code, "MakeRecord")) {
    bool distinct = bytecode_is(code, "IdxInsert") && code->p1 == flow->seek_cursor;
    flow->found |= distinct ? 0 : flow->found_by_seek;
    flow->found_by_seek = 0;
  }
  if (bytecode_is_among(code, tests) && (code->p5 & LETTER_BITS) == LETTER_BLOB) {
    struct origin a = get(registers, code->p1), b = get(registers, code->p3);
    flow->found |= results_beside_text(flow, a, b);
    if (bytecode_is(code, "Eq") || bytecode_is(code, "Ne"))
      note_equality(flow, a, b);
  } else if (bytecode_is_among(code, seeks)) {
    flow->seek_cursor = code->p1;
    for (int i = 0; i < strtol(code->p4, NULL, 10); i++) {
      struct origin key = get(registers, code->p3 + i);
      struct origin field = get(fields_of(flow, &flow->program->cursors, code->p1), i);
      flow->found_by_seek |= results_beside_text(flow, key, field);
      if (strncmp(code->opcode, "Seek", 4) == 0)
        note_equality(flow, key, field);
    }
  }
}

static void follow_programs(struct flow *flow, struct program_state **link) {
  flow->found = flow->found_by_seek = 0;
  while (bytecode_next(&flow->code)) {
    if (flow->code.address == 0) {
      if (!*link && !(*link = allocate(flow, 1, sizeof **link)))
        return;
      flow->program = *link;
      link = &flow->program->next;
    }
    note_comparison(flow);
    move_values(flow);
  }
}

static void follow(struct flow *flow) {
  struct program_state *programs = NULL;
  flow->equated = flow->equal_to_computed = 0;
  follow_programs(flow, &programs);
  /* The constants are known after the first time. Each equality may lead to another. */
  for (bool again = flow->compares; again; again = flow->found_equality) {
    flow->found_equality = false;
    follow_programs(flow, &programs);
  }
  arena_clear(&flow->arena);
}

/* A row value's IN shows its own affinities only if no gpusort table takes its fields. */
bool lineage_find_compared(const struct vtab *vtab, const char *sql,
                           struct compared_results *results, struct status *status) {
  vtab->connection->declines_equalities = true;
  struct flow flow = {vtab, .code = bytecode_open(vtab->connection->db, sql, status)};
  vtab->connection->declines_equalities = false;
  follow(&flow);
  if ((flow.looks_up_types = flow.found))
    follow(&flow);
  results->with_text |= flow.found;
  results->equated |= flow.equated;
  return bytecode_close(&flow.code) || sqlite_was_declined(vtab->connection->db, status);
}
