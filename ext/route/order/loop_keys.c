#include "ext/route/order/loop_keys.h"

#include <limits.h>

#include "ext/source/bytecode.h"
#include "ext/source/table.h"

/* A loop for a lone max goes backwards, and stops at its first row. */
enum { FORWARDS = 1, BACKWARDS = 2, BACK_FOR_MAX = 4 };

/* A cursor on a table or an index of the database. */
struct table_cursor {
  int number;
  uint32_t root_page;
  unsigned directions;
  int field_count;
  int *fields; /* of the table's records, in an automatic index that is built from it */
};

/* An instruction that reads a field into a register. */
struct field_read {
  int cursor, field, target;
};

static struct workspace *work_of(const struct loop_reader *reader) {
  return reader->plan->planner->work;
}

static void finish_statement(struct loop_reader *reader, bool ok) {
  if (!ok)
    longjmp(work_of(reader)->escape, 1);
  sqlite3_finalize(reader->statement);
  reader->statement = NULL;
}

static struct table_cursor *find_cursor(const struct loop_reader *reader, int number) {
  for (int i = reader->cursor_count - 1; i >= 0; i--)
    if (reader->cursors[i].number == number)
      return &reader->cursors[i];
  return NULL;
}

/* An automatic index's record is made of a run of plain reads, and then the rowid. */
static bool note_automatic_index(struct loop_reader *reader, const struct field_read *reads,
                                 int count, const struct bytecode *record) {
  int wanted = record->p2 - 1;
  if (wanted < 1 || wanted > count)
    return false;
  reads += count - wanted;
  struct table_cursor *cursor = find_cursor(reader, reads->cursor);
  for (int i = 0; i < wanted; i++)
    if (reads[i].cursor != reads->cursor || reads[i].target != record->p1 + i)
      return false;
  for (int i = 0; cursor && i < wanted; i++)
    APPEND(work_of(reader), cursor->fields, cursor->field_count, reads[i].field);
  return true;
}

/* Addresses: of the last leap over equal keys, opening of a DESC index, and top of a loop. */
struct landmarks {
  int leap, descending, top;
  int sought_cursor, leaping_cursor; /* a seek is a leap if a jump back follows it */
};

/* A second pass over an index, for NULLS FIRST or LAST, ends in a jump back. An IN looks for a NULL
 * by rewinding an index for a single read. */
static void note_nulls(struct loop_reader *reader, const struct bytecode *code,
                       struct landmarks *seen) {
  const char *first_key = bytecode_is(code, "OpenRead") ? strchr(code->p4, ',') : NULL;
  bool passes_again = bytecode_is(code, "DecrJumpZero") && code->p2 + 1 == seen->top;
  if (bytecode_is(code, "SeekGT") || bytecode_is(code, "SeekLT")) {
    seen->leap = code->address;
    seen->sought_cursor = code->p1;
  }
  if (bytecode_is(code, "Goto") && code->address == seen->leap + 1 && code->p2 < seen->leap)
    seen->leaping_cursor = seen->sought_cursor;
  reader->may_leap_from_null |= bytecode_is(code, "NullRow") && code->p1 == seen->leaping_cursor;
  if (bytecode_is(code, "Next") || bytecode_is(code, "Prev"))
    seen->top = code->p2;
  if (text_after(first_key, ",-"))
    seen->descending = code->address;
  reader->moves_nulls |= passes_again;
  reader->may_skip_nulls |= passes_again && code->address == seen->leap + 3;
  reader->may_miss_null |= bytecode_is(code, "Rewind") && code->address == seen->descending + 2 &&
                           code->p2 == code->address + 2 && sqlite3_libversion_number() < 3054000;
}

static void read_bytecode(struct loop_reader *reader) {
  struct workspace *work = work_of(reader);
  struct bytecode code = bytecode_open(reader->nest->db, reader->nest->sql, work->status);
  struct field_read *reads = NULL;
  struct bytecode record = {0};
  int read_count = 0, automatic = -1, step = INT_MIN, stop = INT_MIN;
  struct landmarks seen = {INT_MIN, INT_MIN, INT_MIN, -1, -1};
  reader->statement = code.lines;
  bool ok = code.lines && values_bind(reader->nest->values, code.lines, work->status);
  while (ok && bytecode_next(&code)) {
    bool back = bytecode_is(&code, "Prev");
    struct table_cursor *cursor =
        back || bytecode_is(&code, "Next") ? find_cursor(reader, code.p1) : NULL;
    step = bytecode_is(&code, "AggStep") ? code.address : step;
    stop = bytecode_is(&code, "Goto") && code.address == step + 1 && code.p2 > code.address + 1
               ? code.address
               : stop;
    note_nulls(reader, &code, &seen);
    reader->goes_back |= back;
    reader->goes_back_over_own |= back && !cursor;
    if (cursor)
      cursor->directions |= !back ? FORWARDS : code.address == stop + 1 ? BACK_FOR_MAX : BACKWARDS;
    else if (bytecode_is(&code, "OpenRead") || bytecode_is(&code, "ReopenIdx"))
      APPEND(work, reader->cursors, reader->cursor_count,
             (struct table_cursor){code.p1, .root_page = (uint32_t)code.p2});
    else if (bytecode_is(&code, "OpenAutoindex")) {
      automatic = code.p1;
      reader->unread_indexes++;
    } else if (automatic >= 0 && bytecode_is(&code, "Column"))
      APPEND(work, reads, read_count, (struct field_read){code.p1, code.p2, code.p3});
    else if (automatic >= 0 && bytecode_is(&code, "Copy")) /* from a co-routine */
      APPEND(work, reads, read_count, (struct field_read){-1, .target = code.p2});
    else if (bytecode_is(&code, "MakeRecord"))
      record = code;
    else if (bytecode_is(&code, "IdxInsert") && code.p1 == automatic)
      reader->unread_indexes -= note_automatic_index(reader, reads, read_count, &record);
  }
  finish_statement(reader, ok && !code.failed);
}

void loop_reader_begin(struct loop_reader *reader) {
  const struct plan *plan = reader->plan;
  for (int i = 0; i < PLANNER_BUCKETS; i++)
    for (const struct expr *expr = plan->planner->buckets[i]; expr; expr = expr->next) {
      APPEND(work_of(reader), reader->exprs, reader->expr_count, expr);
      reader->has_lists |= expr->kind == EXPR_IN || expr_is_operation(expr, OP_OR);
    }
  for (int i = 0; i < plan->node_count; i++) {
    reader->has_lists |= plan->nodes[i]->member_count > 0;
    reader->has_row_lists |= plan->nodes[i]->member_count > 1;
  }
  read_bytecode(reader);
}

/* In all the program's loops over that b-tree, since the text does not say which cursor is whose.
 */
static unsigned directions_of(const struct loop_reader *reader, uint32_t root_page) {
  unsigned directions = reader->goes_back ? 0 : FORWARDS;
  for (int i = 0; i < reader->cursor_count; i++)
    directions |= reader->cursors[i].root_page == root_page ? reader->cursors[i].directions : 0;
  return (directions & ~BACK_FOR_MAX) |
         (directions & BACK_FOR_MAX && reader->may_seek_max ? BACKWARDS : 0);
}

/* A search for single rows of a unique index takes no steps, so it has the direction of its IN. */
static bool has_cursor_without_steps(const struct loop_reader *reader, uint32_t root_page) {
  for (int i = 0; i < reader->cursor_count; i++)
    if (reader->cursors[i].root_page == root_page && !reader->cursors[i].directions)
      return true;
  return false;
}

static uint32_t root_of_index(struct loop_reader *reader, const char *database, const char *index) {
  struct status *status = work_of(reader)->status;
  reader->statement =
      sqlite_prepare(reader->nest->db, status,
                     "SELECT rootpage FROM \"%w\".sqlite_master WHERE name = %Q AND type = 'index'",
                     database, index);
  bool ok = reader->statement;
  int64_t page = ok && sqlite_next(reader->statement, &ok, status)
                     ? sqlite3_column_int64(reader->statement, 0)
                     : 0;
  finish_statement(reader, ok);
  return (uint32_t)page;
}

/* The leading columns that the loop holds at one value. An IN is printed in the same way. */
static int count_fixed(const char *constraints) {
  int count = 0;
  for (const char *at = constraints;
       at && (at = strpbrk(at + 1, "(<>?")) && *at == '?' && at[-1] == '=';)
    count++;
  return count;
}

static void add_column(struct loop_reader *reader, struct loop_keys *keys, const struct node *scan,
                       int column, enum collation collation, bool descending) {
  struct planner *planner = reader->plan->planner;
  planner->collations |= 1U << collation;
  APPEND(planner->work, keys->items, keys->count,
         (struct sort_key){make_column(planner, scan, column, MAY_BE_ANYTHING, NULL, NULL),
                           collation, descending, descending});
}

/* An index ends with the rowid, or with the rest of a WITHOUT ROWID table's key. */
static struct loop_keys keys_of_index(struct loop_reader *reader, const struct node *scan,
                                      const char *index, int fixed) {
  enum { COLUMN = 1, DESCENDING = 3, COLLATION = 4, ROWID = -1 };
  const char *database = reader->plan->tables[scan->table]->database;
  struct status *status = work_of(reader)->status;
  struct loop_keys keys = {0};
  uint32_t root_page = reader->goes_back ? root_of_index(reader, database, index) : 0;
  unsigned directions = directions_of(reader, root_page);
  bool may_follow_list = fixed && reader->has_lists;
  if ((directions != FORWARDS && directions != BACKWARDS) || reader->moves_nulls ||
      (may_follow_list && reader->goes_back && has_cursor_without_steps(reader, root_page)))
    return keys;
  fixed = may_follow_list ? 0 : fixed;
  sqlite3_stmt *info = reader->statement =
      sqlite_prepare(reader->nest->db, status, "PRAGMA \"%w\".index_xinfo(%Q)", database, index);
  bool ok = info, back = directions == BACKWARDS, known = true;
  for (int i = 0; ok && known && sqlite_next(info, &ok, status); i++) {
    int column = sqlite3_column_int(info, COLUMN);
    const char *name = sqlite_text(info, COLLATION, status);
    ok = name;
    enum collation collation = ok ? collation_named(name) : COLLATION_OTHER;
    known = i < fixed || (column >= ROWID && collation != COLLATION_OTHER);
    keys.ties = !known            ? TIES_UNKNOWN
                : column != ROWID ? TIES_NONE
                : back            ? TIES_REVERSED
                                  : TIES_AS_THEY_COME;
    if (known && i >= fixed && column != ROWID)
      add_column(reader, &keys, scan, column, collation,
                 sqlite3_column_int(info, DESCENDING) != back);
  }
  finish_statement(reader, ok);
  return keys;
}

/* After the columns that are searched for come all the others that the statement reads. */
static struct loop_keys keys_of_automatic_index(struct loop_reader *reader, const struct node *scan,
                                                const struct table *table, int fixed) {
  const struct table_cursor *found = NULL;
  struct loop_keys keys = {0};
  int uses = 0;
  for (int i = 0; i < reader->cursor_count; i++)
    if (reader->cursors[i].root_page == table->root_page && reader->cursors[i].field_count) {
      found = &reader->cursors[i];
      uses++;
    }
  if (uses != 1 || reader->unread_indexes || table->key_index || reader->goes_back_over_own)
    return keys;
  for (int i = fixed; i < found->field_count; i++)
    for (int column = 0; column < table->schema.column_count; column++)
      if (table->storage[column].field == found->fields[i])
        add_column(reader, &keys, scan, column, COLLATION_BINARY, false);
  keys.ties = TIES_AS_THEY_COME;
  return keys;
}

struct loop_keys loop_keys_find(struct loop_reader *reader, const struct node *scan,
                                struct level_loop loop, bool may_seek_max) {
  reader->may_seek_max = may_seek_max;
  /* source_describe gives the schema as the first member of a table. */
  const struct table *table = (const struct table *)reader->plan->tables[scan->table];
  struct access_path path = access_path_of(loop.access, loop.searches);
  const char *constraints = path.constraints, *index = path.index;
  int fixed = count_fixed(constraints ? constraints + 1 : NULL);
  if (!loop.access || (constraints && strstr(constraints, "=?") && reader->has_row_lists))
    return (struct loop_keys){0};
  if (path.automatic)
    return keys_of_automatic_index(reader, scan, table, fixed);
  if (index) {
    const char *end = constraints ? constraints : strstr(index, " LEFT-JOIN");
    index = workspace_copy(work_of(reader), index, end ? (size_t)(end - index) : strlen(index));
    return keys_of_index(reader, scan, index, fixed);
  }
  bool seeks = text_after(constraints, " (rowid=?)");
  if (seeks && !reader->has_lists)
    return (struct loop_keys){.ties = TIES_NONE};
  /* Among single rows, it is the list of an IN that has a direction. */
  unsigned directions =
      fixed && reader->has_lists && reader->goes_back ? 0 : directions_of(reader, table->root_page);
  return (struct loop_keys){.ties = directions == FORWARDS    ? TIES_AS_THEY_COME
                                    : directions == BACKWARDS ? TIES_REVERSED
                                                              : TIES_UNKNOWN};
}
