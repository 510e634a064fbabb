#include "ext/bind/statement.h"

#include <inttypes.h>

#include "ext/bind/builtin.h"
#include "ext/bind/scope.h"

enum { COLUMN_NONE = -1 };

struct examiner {
  struct workspace *work;
  struct scope *scope;
  const struct syntax_select *select;
  struct statement *statement;
  struct constraint *tests;
  struct statement_call *calls;
  struct statement_scalar *scalars;
  int test_count, call_count, scalar_count;
};

static _Noreturn void decline(struct examiner *examiner, const char *reason) {
  examiner->statement->declined = reason;
  longjmp(examiner->work->escape, 1);
}

/* The result that has this name as its alias, or NULL. */
static const struct syntax *find_alias(const struct examiner *examiner, const struct syntax *name) {
  const struct scope_column *result = scope_find_alias(examiner->scope, name);
  return result ? result->syntax : NULL;
}

static bool is_declared(const struct examiner *examiner, int column) {
  return column != COLUMN_NONE && column < examiner->scope->sources->rows.columns.count;
}

/* Whether the rowid or an alias of its name wins depends on SQLite's version, so neither does. */
static int find_column(const struct examiner *examiner, const struct syntax *name) {
  const struct scope_column *input =
      name->kind == SYNTAX_NAME ? scope_find_input(examiner->scope, name, REFUSE_AMBIGUOUS).column
                                : NULL;
  int column = input ? (int)(input - examiner->scope->sources->rows.columns.items) : COLUMN_NONE;
  return is_declared(examiner, column) || !find_alias(examiner, name) ? column : COLUMN_NONE;
}

/* What a name means, if it is no column but an alias; or NULL. */
static const struct syntax *aliased(const struct examiner *examiner, const struct syntax *name) {
  return find_column(examiner, name) == COLUMN_NONE ? find_alias(examiner, name) : NULL;
}

/* A literal or a parameter, perhaps with a sign. TRUE and FALSE count unless something has the
 * name.
 */
static bool is_constant(const struct examiner *examiner, const struct syntax *syntax) {
  while (syntax->kind == SYNTAX_MINUS || syntax->kind == SYNTAX_PLUS)
    syntax = syntax->operands[0];
  if (syntax_spells_truth(syntax))
    return find_column(examiner, syntax) == COLUMN_NONE && !find_alias(examiner, syntax);
  return syntax->kind <= SYNTAX_PARAMETER;
}

static bool is_and(const struct syntax *syntax) {
  return syntax->kind == SYNTAX_OPERATION && syntax->operation == OP_AND;
}

/* Reads a term as tests of one column against constants, and returns how many: 0 if it is not. */
static int read_tests(const struct examiner *examiner, const struct syntax *term,
                      struct constraint tests[2]) {
  bool compares = term->kind == SYNTAX_OPERATION && operation_is_comparison(term->operation);
  if (!compares && term->kind != SYNTAX_BETWEEN && (term->kind != SYNTAX_IN || term->count == 1))
    return 0;
  if (compares && term->operation >= OP_IS && syntax_spells_truth(term->operands[1]))
    return 0; /* IS TRUE is no comparison */
  bool flipped = compares && is_constant(examiner, term->operands[0]);
  int column = find_column(examiner, term->operands[flipped]);
  if (column == COLUMN_NONE)
    return 0;
  for (int i = 1; !flipped && i < term->count; i++)
    if (!is_constant(examiner, term->operands[i]))
      return 0;
  tests[0] = (struct constraint){column, .operation = OP_GREATER_EQUAL};
  tests[1] = (struct constraint){column, .operation = OP_LESS_EQUAL};
  if (term->kind == SYNTAX_BETWEEN)
    return 2;
  tests->operation = !compares ? OP_EQUAL
                     : flipped ? operation_mirrored(term->operation)
                               : term->operation;
  if (compares && term->operation >= OP_IS && term->operands[1]->kind == SYNTAX_NULL)
    tests->against = AGAINST_NULL;
  else if (!compares && term->count > 2) /* SQLite rewrites a list of one */
    tests->against = AGAINST_LIST;
  return 1;
}

static void read_where(struct examiner *examiner, const struct syntax *term) {
  if (is_and(term)) {
    for (int i = 0; i < term->count; i++)
      read_where(examiner, term->operands[i]);
    return;
  }
  struct constraint tests[2];
  int count = read_tests(examiner, term, tests);
  if (!count)
    decline(examiner, "WHERE is not an AND of tests of one column against literals or parameters");
  for (int i = 0; i < count; i++)
    APPEND(examiner->work, examiner->tests, examiner->test_count, tests[i]);
}

/* The built-in that a call certainly is, or NULL. */
static const struct builtin *find_builtin(const struct syntax *call) {
  const struct builtin *builtin = builtin_find(call->text, call->count);
  return builtin && builtin_takes(builtin, call->count) ? builtin : NULL;
}

/* SQLite's parser drops the left side of IN (), and all of an AND that has a false side. */
static bool may_be_dropped(const struct syntax *syntax) {
  return is_and(syntax) || (syntax->kind == SYNTAX_IN && syntax->count == 1);
}

static bool holds_aggregate(const struct examiner *examiner, const struct syntax *syntax,
                            bool sees_aliases) {
  const struct syntax *result = sees_aliases ? aliased(examiner, syntax) : NULL;
  if (result)
    return holds_aggregate(examiner, result, false);
  const struct builtin *builtin = syntax->kind == SYNTAX_CALL ? find_builtin(syntax) : NULL;
  if (builtin && builtin->form == BUILTIN_AGGREGATE)
    return true;
  for (int i = 0; !may_be_dropped(syntax) && i < syntax->count; i++)
    if (holds_aggregate(examiner, syntax->operands[i], sees_aliases))
      return true;
  return false;
}

/* SQLite may move a term with no aggregate into WHERE. A test is harmless there: it brings no
 * affinity, and a group's rows all pass a test of its key or all fail it. */
static void check_having(struct examiner *examiner, const struct syntax *term) {
  struct constraint tests[2];
  if (is_and(term))
    for (int i = 0; i < term->count; i++)
      check_having(examiner, term->operands[i]);
  else if (!read_tests(examiner, term, tests) && !holds_aggregate(examiner, term, true))
    decline(examiner,
            "a HAVING term neither holds an aggregate nor tests a key against a constant");
}

static const char *read_percent(struct examiner *examiner, const struct syntax *percent) {
  if (percent->kind != SYNTAX_NUMBER)
    decline(examiner, "gpu_percentile's percentage is not a numeric literal");
  int64_t whole;
  return syntax_integer(percent, false, &whole)
             ? workspace_format(examiner->work, "%" PRId64, whole)
             : percent->text;
}

static void add_call(struct examiner *examiner, const struct syntax *syntax,
                     enum function_kind kind) {
  if (!name_has_gpu_prefix(syntax->text))
    decline(examiner, "it has an aggregate that is not a gpu_ function");
  if (syntax->distinct || syntax->filter)
    decline(examiner, "a gpu_ call has DISTINCT or FILTER");
  struct statement_call call = {kind, COLUMN_NONE, NULL};
  if (syntax->count)
    call.column = find_column(examiner, syntax->operands[0]);
  if (!is_declared(examiner, call.column))
    decline(examiner, "a gpu_ call's argument is not a declared column");
  if (syntax->count == 2)
    call.percent = read_percent(examiner, syntax->operands[1]);
  for (int i = 0; i < examiner->call_count; i++) {
    const struct statement_call *known = &examiner->calls[i];
    if (known->kind == kind && known->column == call.column &&
        strcmp(known->percent ? known->percent : "", call.percent ? call.percent : "") == 0)
      return;
  }
  APPEND(examiner->work, examiner->calls, examiner->call_count, call);
}

static bool is_key(const struct examiner *examiner, int column) {
  for (int i = 0; i < examiner->statement->group_count; i++)
    if (examiner->statement->group_columns[i] == column)
      return true;
  return false;
}

/* Lists the calls in what is computed once for each group, and returns whether it varies. Any
 * name that is not a column is an alias, whose result is examined in its own turn, or a constant.
 */
static bool read_grouped(struct examiner *examiner, const struct syntax *syntax) {
  int column = find_column(examiner, syntax);
  if (column != COLUMN_NONE && !is_key(examiner, column))
    decline(examiner, "a column is neither a GROUP BY key nor in a gpu_ call");
  if (syntax->kind == SYNTAX_NAME && column == COLUMN_NONE && !find_alias(examiner, syntax) &&
      !syntax_spells_truth(syntax))
    decline(examiner, "a name is neither a column nor an alias");
  if (syntax->kind == SYNTAX_NAME)
    return !syntax_spells_truth(syntax);
  if (syntax->kind == SYNTAX_CALL) {
    const struct builtin *builtin = find_builtin(syntax);
    if (!builtin)
      decline(examiner, "it calls a function that might be an aggregate");
    if (builtin->form == BUILTIN_AGGREGATE) {
      add_call(examiner, syntax, builtin->kind);
      return true;
    }
    struct statement_scalar scalar = {builtin->name, syntax->count};
    if (strcmp(scalar.name, "||") != 0) /* the one operator here that is no function to SQLite */
      APPEND(examiner->work, examiner->scalars, examiner->scalar_count, scalar);
  }
  int varying = 0;
  for (int i = 0; i < syntax->count; i++)
    varying += read_grouped(examiner, syntax->operands[i]);
  if (may_be_dropped(syntax) && (!is_and(syntax) || varying < syntax->count))
    decline(examiner, "SQLite may drop part of an expression, and a gpu_ call with it");
  return varying > 0;
}

static void read_group(struct examiner *examiner) {
  const struct syntax_select *select = examiner->select;
  int *columns = workspace_allocate(examiner->work, select->group.count, sizeof *columns);
  for (int i = 0; i < select->group.count; i++) {
    const struct syntax *key = select->group.items[i].expr;
    const struct scope_column *result = scope_find_result(examiner->scope, key, false);
    columns[i] = find_column(examiner, result ? result->syntax : key);
    if (!is_declared(examiner, columns[i]))
      decline(examiner, "a GROUP BY term is not a declared column");
  }
  examiner->statement->group_columns = columns;
  examiner->statement->group_count = select->group.count;
}

static void read_aggregates(struct examiner *examiner) {
  const struct syntax_select *select = examiner->select;
  if (select->distinct || select->windowed)
    decline(examiner, "it has DISTINCT or a window");
  for (int i = 0; i < select->result_count; i++)
    if (!select->results[i].expr)
      decline(examiner, "it selects *");
  read_group(examiner);
  for (int i = 0; i < select->result_count; i++)
    read_grouped(examiner, select->results[i].expr);
  if (select->having)
    read_grouped(examiner, select->having);
  int before_order = examiner->call_count;
  for (int i = 0; i < select->order.count; i++) {
    const struct syntax *key = select->order.items[i].expr;
    if (!find_alias(examiner, syntax_without_collate(key)))
      read_grouped(examiner, key);
  }
  if (!select->group.count && examiner->call_count > before_order)
    decline(examiner, "SQLite may drop the ORDER BY of a single row, and a gpu_ call with it");
  if (!examiner->call_count)
    decline(examiner, "it calls no gpu_ aggregate");
  examiner->statement->calls = examiner->calls;
  examiner->statement->call_count = examiner->call_count;
  examiner->statement->scalars = examiner->scalars;
  examiner->statement->scalar_count = examiner->scalar_count;
}

/* A table that is only now being made has no trigger. The target of an INSERT might have one that
 * reads this table too, as part of the same statement. */
static void skip_create_table(struct parser *parser) {
  if (!parser_accept(parser, "CREATE"))
    return;
  if (!parser_accept(parser, "TEMP"))
    parser_accept(parser, "TEMPORARY");
  parser_expect(parser, "TABLE");
  if (parser_accept(parser, "IF")) {
    parser_expect(parser, "NOT");
    parser_expect(parser, "EXISTS");
  }
  const char *database, *table;
  parse_table_name(parser, &database, &table);
  parser_expect(parser, "AS");
}

static void examine(struct workspace *work, const char *sql, const struct schema *table,
                    struct statement *statement) {
  workspace_limit(work, strnlen(sql, LIMIT_TEXT_BYTES + 1), LIMIT_TEXT_BYTES, "bytes of text");
  struct parser parser = {.work = work, .token = token_read(sql), .any_parameters = true};
  skip_create_table(&parser);
  const struct syntax_select *select = parse_select(&parser);
  struct scope scope = {.work = work, .select = select};
  const struct syntax_source *from = select->from.items;
  parser_accept(&parser, ";");
  if (parser.token.kind != TOKEN_END || parser.select_count > 1 || select->from.count != 1 ||
      !from->table)
    longjmp(work->escape, 1);
  scope_add_source(&scope, (struct scope_source){syntax_source_name(from), table,
                                                 .rows = {NULL, scope_name_columns(work, table)}});
  for (int i = 0; i < select->result_count; i++)
    APPEND(work, scope.results.items, scope.results.count,
           (struct scope_column){.alias = select->results[i].alias,
                                 .syntax = select->results[i].expr});
  struct examiner examiner = {
      .work = work, .scope = &scope, .select = select, .statement = statement};
  if (select->where)
    read_where(&examiner, select->where);
  if (select->having)
    check_having(&examiner, select->having);
  statement->plain = true;
  statement->database = from->database;
  statement->table = from->table;
  statement->tests = examiner.tests;
  statement->test_count = examiner.test_count;
  read_aggregates(&examiner);
  statement->declined = NULL;
}

bool statement_examine(struct arena *arena, const char *sql, const struct schema *table,
                       struct statement *statement, struct status *status) {
  /* What the grammar refuses is no failure here, so it must not reach the caller's status. */
  struct status *own = arena_allocate(arena, 1, sizeof *own, status);
  if (!own)
    return false;
  *statement = (struct statement){.declined = "it is not one simple SELECT from this table alone"};
  struct workspace work = {.arena = arena, .status = own};
  if (!setjmp(work.escape))
    examine(&work, sql, table, statement);
  return own->code != STATUS_NO_MEMORY || status_no_memory(status);
}
