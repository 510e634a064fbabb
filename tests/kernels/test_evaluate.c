/* Programs give what stock SQLite gives for the same expression, bit for bit. */
#include "kernels/common/operations.h"
#include "tests/support/samples.h"

#include <sqlite3.h>
#include <stdio.h>

enum { OPERANDS = 3, ITEMS = 600, SQL_BYTES = 4096 };

// clang-format off
static const char *const sql_of[] = {
    [OP_NOT] = "(NOT %s)", [OP_IS_NULL] = "(%s IS NULL)", [OP_ABS] = "abs(%s)",
    [OP_BIT_NOT] = "(~%s)", [OP_TO_INTEGER] = "CAST(%s AS INTEGER)",
    [OP_TO_REAL] = "CAST(%s AS REAL)", [OP_ADD] = "(%s + %s)", [OP_SUBTRACT] = "(%s - %s)",
    [OP_MULTIPLY] = "(%s * %s)", [OP_DIVIDE] = "(%s / %s)", [OP_REMAINDER] = "(%s %% %s)",
    [OP_BIT_AND] = "(%s & %s)", [OP_BIT_OR] = "(%s | %s)", [OP_SHIFT_LEFT] = "(%s << %s)",
    [OP_SHIFT_RIGHT] = "(%s >> %s)", [OP_EQUAL] = "(%s = %s)", [OP_NOT_EQUAL] = "(%s <> %s)",
    [OP_LESS] = "(%s < %s)", [OP_LESS_EQUAL] = "(%s <= %s)", [OP_GREATER] = "(%s > %s)",
    [OP_GREATER_EQUAL] = "(%s >= %s)", [OP_IS] = "(%s IS %s)", [OP_IS_NOT] = "(%s IS NOT %s)",
    [OP_AND] = "(%s AND %s)", [OP_OR] = "(%s OR %s)", [OP_COALESCE] = "coalesce(%s, %s)",
    [OP_NULLIF] = "nullif(%s, %s)", [OP_LEAST] = "min(%s, %s)", [OP_GREATEST] = "max(%s, %s)", [OP_CHOOSE] = "CASE WHEN %2$s THEN %3$s ELSE %1$s END"};
// clang-format on

static sqlite3 *database;

/* A program, and the same expression over ?1 to ?3. */
struct expression {
  struct program program;
  int depth;
  char sql[PROGRAM_DEPTH + OPERANDS][SQL_BYTES]; /* a stack, with room to read past its top */
};

static void append(struct expression *expression, int operation, int index, struct value constant) {
  expression->program.code[expression->program.length++] = (struct instruction){
      constant.bits, constant.tag, (uint8_t)operation, (uint8_t)index, (1 << TAG_COUNT) - 1};
  expression->depth -= operation_arity(operation);
  char(*top)[SQL_BYTES] = &expression->sql[expression->depth++], sql[SQL_BYTES];
  if (operation == OP_INPUT)
    snprintf(sql, sizeof sql, "?%d", index + 1);
  else if (operation == OP_CONSTANT)
    snprintf(sql, sizeof sql, "(%d)", (int)constant.bits);
  else
    snprintf(sql, sizeof sql, sql_of[operation], top[0], top[1], top[2]);
  memcpy(top, sql, strlen(sql) + 1);
}

static struct expression expression_of(int operation) {
  struct expression expression = {0};
  for (int i = 0; i < operation_arity(operation); i++)
    append(&expression, OP_INPUT, i, value_null());
  append(&expression, operation, 0, value_null());
  return expression;
}

/* A code stands for a blob of one byte. */
static void bind(sqlite3_stmt *statement, int parameter, struct value value) {
  uint8_t byte = (uint8_t)value.bits;
  if (value.tag == TAG_INTEGER)
    sqlite3_bind_int64(statement, parameter, (int64_t)value.bits);
  else if (value.tag == TAG_REAL)
    sqlite3_bind_double(statement, parameter, real_from_bits(value.bits));
  else if (value.tag == TAG_CODE)
    sqlite3_bind_blob(statement, parameter, &byte, 1, SQLITE_TRANSIENT); // NOLINT(*-int-to-ptr)
  else
    sqlite3_bind_null(statement, parameter);
}

static struct value step(sqlite3_stmt *statement) {
  if (sqlite3_step(statement) != SQLITE_ROW) {
    assert_string_equal(sqlite3_errmsg(database), "integer overflow");
    return value_overflow();
  }
  switch (sqlite3_column_type(statement, 0)) {
  case SQLITE_INTEGER:
    return value_integer(sqlite3_column_int64(statement, 0));
  case SQLITE_FLOAT:
    return value_real(sqlite3_column_double(statement, 0));
  case SQLITE_BLOB:
    return value_make(TAG_CODE, *(const uint8_t *)sqlite3_column_blob(statement, 0));
  default:
    return value_null();
  }
}

static struct value *ask_sqlite(const char *expression, struct value *const *columns,
                                size_t count) {
  char *sql = sqlite3_mprintf("SELECT %s, ?3", expression);
  sqlite3_stmt *statement;
  assert_int_equal(sqlite3_prepare_v2(database, sql, -1, &statement, NULL), SQLITE_OK);
  struct value *answers = sample_array(count, sizeof *answers);
  for (size_t i = 0; i < count; i++) {
    for (int j = 0; j < OPERANDS; j++)
      bind(statement, j + 1, columns[j][i]);
    answers[i] = step(statement);
    sqlite3_reset(statement);
  }
  sqlite3_finalize(statement);
  sqlite3_free(sql);
  return answers;
}

static void expect_evaluation(struct job *job, const struct program *program,
                              const struct value *expected, size_t count, const char *what) {
  size_t mark = job->block_count;
  struct output out = rig_output(job, count);
  assert_ran(job, job->backend->kernels->evaluate(job, program, (uint32_t)count, out));
  assert_int_equal(job->block_count, mark + 2);
  sample_expect_values(job, out, expected, count, what);
  job_rewind(job, mark);
}

/* The expected values are integers or NULL. */
static void expect_filter(struct job *job, const struct program *program,
                          const struct value *expected, size_t count, const char *what) {
  uint32_t *wanted = sample_array(count, sizeof *wanted), wanted_count = 0, *items, kept;
  for (uint32_t i = 0; i < count; i++)
    if (expected[i].bits)
      wanted[wanted_count++] = i;
  size_t mark = job->block_count;
  assert_ran(job, job->backend->kernels->filter(job, program, (uint32_t)count, &items, &kept));
  assert_int_equal(job->block_count, mark + 1);
  assert_int_equal(kept, wanted_count);
  sample_expect_items(job, items, wanted, kept, what);
  job_rewind(job, mark);
  free(wanted);
}

static void set_inputs(struct job *job, struct program *program, struct value *const *columns,
                       size_t count, bool indirect) {
  program->input_count = OPERANDS;
  for (int i = 0; i < OPERANDS; i++)
    program->inputs[i] = sample_vector(job, columns[i], count, indirect);
}

static void free_columns(struct job *job, struct value **columns) {
  for (int i = 0; i < OPERANDS; i++)
    free(columns[i]);
  job_rewind(job, 0);
}

static bool takes_codes(int operation) {
  return operation == OP_IS_NULL || (operation >= OP_EQUAL && operation <= OP_IS_NOT) ||
         (operation >= OP_COALESCE && operation <= OP_GREATEST);
}

static void check_operations(struct job *job, struct value **columns, size_t count, bool codes,
                             bool indirect) {
  struct program inputs;
  set_inputs(job, &inputs, columns, count, indirect);
  for (int operation = OP_NOT; operation <= OP_CHOOSE; operation++) {
    if (codes && !takes_codes(operation))
      continue;
    struct expression expression = expression_of(operation);
    expression.program.input_count = OPERANDS;
    memcpy(expression.program.inputs, inputs.inputs, OPERANDS * sizeof *inputs.inputs);
    struct value *expected = ask_sqlite(expression.sql[0], columns, count);
    expect_evaluation(job, &expression.program, expected, count, expression.sql[0]);
    free(expected);
  }
  free_columns(job, columns);
}

static void fill_with_edge_pairs(struct value **columns) {
  size_t count = sample_edge_count * sample_edge_count;
  for (int j = 0; j < OPERANDS; j++)
    columns[j] = sample_array(count, sizeof **columns);
  for (size_t i = 0; i < count; i++) {
    columns[0][i] = sample_edge(i / sample_edge_count);
    columns[1][i] = sample_edge(i % sample_edge_count);
    columns[2][i] = value_integer(42);
  }
}

static void every_operation_agrees_on_every_pair_of_edges(void **state) {
  struct job *job = rig_job(state);
  struct value *columns[OPERANDS];
  fill_with_edge_pairs(columns);
  check_operations(job, columns, sample_edge_count * sample_edge_count, false, false);
}

/* Among others, one rare value sends a whole block down the general path. */
static void typed_loops_agree_on_each_pair_of_edges_alone(void **state) {
  struct job *job = rig_job(state);
  struct value *columns[OPERANDS];
  fill_with_edge_pairs(columns);
  size_t count = sample_edge_count * sample_edge_count;
  for (int operation = OP_NOT; operation <= OP_CHOOSE; operation++) {
    struct expression expression = expression_of(operation);
    struct value *expected = ask_sqlite(expression.sql[0], columns, count);
    for (size_t i = 0; i < count; i++) {
      struct value *alone[] = {columns[0] + i, columns[1] + i, columns[2] + i};
      set_inputs(job, &expression.program, alone, 1, false);
      expect_evaluation(job, &expression.program, expected + i, 1, expression.sql[0]);
      job_rewind(job, 0);
    }
    free(expected);
  }
  free_columns(job, columns);
}

static void every_operation_agrees_on_every_pair_of_column_kinds(void **state) {
  struct job *job = rig_job(state);
  uint64_t seed = 1;
  for (int a = 0; a < SAMPLE_KINDS; a++)
    for (int b = 0; b < SAMPLE_KINDS; b++) {
      size_t count = 70 + random_below(&seed, 200);
      struct value *columns[] = {sample_values(a, count, &seed), sample_values(b, count, &seed),
                                 sample_values((a + b) % SAMPLE_KINDS, count, &seed)};
      check_operations(job, columns, count, MAXIMUM(a, b) >= SAMPLE_NUMBER_KINDS, (a + b) % 3 == 0);
    }
}

/* OP_ABS is left out: SQLite's versions differ on which unused operands may fail. */
static struct expression random_expression(uint64_t *seed) {
  struct expression expression = {0};
  int length = 1 + (int)random_below(seed, PROGRAM_LENGTH - PROGRAM_DEPTH - 10);
  while (expression.program.length < length || expression.depth > 1) {
    bool growing = expression.program.length < length;
    int operation = OP_NOT + (int)random_below(seed, OP_CHOOSE - OP_NOT + 1);
    if (random_below(seed, 4) == 0)
      operation = OP_AND + (int)random_below(seed, 2);
    if (growing && expression.depth < PROGRAM_DEPTH && random_below(seed, 2))
      operation = random_below(seed, 4) ? OP_INPUT : OP_CONSTANT;
    int arity = operation_arity(operation);
    if (operation != OP_ABS && arity <= expression.depth && (growing || arity > 1))
      append(&expression, operation, (int)random_below(seed, OPERANDS),
             sample_value(SAMPLE_SMALL_INTEGERS, seed));
  }
  return expression;
}

static void random_expressions_agree_as_values_and_as_filters(void **state) {
  struct job *job = rig_job(state);
  uint64_t seed = 2;
  for (int round = 0; round < 200; round++) {
    struct expression expression = random_expression(&seed);
    struct value *columns[OPERANDS];
    for (int i = 0; i < OPERANDS; i++)
      columns[i] = sample_values(random_below(&seed, SAMPLE_NUMBER_KINDS), ITEMS, &seed);
    set_inputs(job, &expression.program, columns, ITEMS, round % 2);
    struct value *expected = ask_sqlite(expression.sql[0], columns, ITEMS);
    expect_evaluation(job, &expression.program, expected, ITEMS, expression.sql[0]);
    free(expected);

    char *condition = sqlite3_mprintf("%s <> 0", expression.sql[0]);
    expected = ask_sqlite(condition, columns, ITEMS);
    expect_filter(job, &expression.program, expected, ITEMS, condition);
    free(expected);
    sqlite3_free(condition);
    free_columns(job, columns);
  }
}

static void errors_pass_on_unless_their_operand_is_not_needed(void **state) {
  struct job *job = rig_job(state);
  const struct value error = value_make(TAG_ERROR, 0x1234), null = value_null(),
                     zero = value_integer(0), one = value_integer(1);
  struct {
    int operation;
    struct value operands[OPERANDS], result;
  } cases[] = {{OP_AND, {error, zero}, zero},        {OP_AND, {zero, error}, zero},
               {OP_OR, {error, one}, one},           {OP_OR, {one, error}, one},
               {OP_AND, {one, error}, error},        {OP_OR, {zero, error}, error},
               {OP_COALESCE, {one, error}, one},     {OP_CHOOSE, {error, one, one}, one},
               {OP_CHOOSE, {one, null, error}, one}, {OP_CHOOSE, {one, error, one}, error},
               {OP_CHOOSE, {one, one, error}, error}};
  for (size_t i = 0; i < LENGTH_OF(cases); i++) {
    struct expression expression = expression_of(cases[i].operation);
    struct value *columns[] = {cases[i].operands, cases[i].operands + 1, cases[i].operands + 2};
    set_inputs(job, &expression.program, columns, 1, false);
    expect_evaluation(job, &expression.program, &cases[i].result, 1, expression.sql[0]);
  }
  struct value left[] = {error, null}, right[] = {null, error}, errors[] = {error, error};
  for (int operation = OP_NOT; operation < OP_CHOOSE; operation++) {
    struct expression expression = expression_of(operation);
    set_inputs(job, &expression.program, (struct value *[]){left, right, right}, 2, false);
    expect_evaluation(job, &expression.program, errors, (size_t)operation_arity(operation),
                      expression.sql[0]);
  }
}

static int compare_ordinals(const void *a, const void *b) {
  uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
  return (left > right) - (left < right);
}

/* An empty range, a BETWEEN or an IN, of values from the column. Members go to `members`. */
static struct test_range random_range(const struct value *column, size_t count, uint64_t *members,
                                      uint64_t *seed) {
  size_t drawn = random_below(seed, 12);
  for (size_t i = 0; i < drawn; i++)
    members[i] = value_ordinal(column[random_below(seed, count)]);
  qsort(members, drawn, sizeof *members, compare_ordinals);
  struct test_range range = {0, UINT64_MAX, random_below(seed, 3) ? members : NULL,
                             (uint32_t)drawn};
  if (drawn && random_below(seed, 2)) {
    range.low = members[random_below(seed, drawn) / 2];
    range.high = members[random_below(seed, drawn)];
  }
  return range;
}

static struct value plain_test(const struct test *test, struct value value) {
  if (value.tag == TAG_ERROR)
    return value;
  int truth = test->if_null;
  if (value.tag != TAG_NULL) {
    const struct test_range *range = &test->ranges[value.tag - TAG_INTEGER];
    uint64_t ordinal = value_ordinal(value);
    bool member = !range->members;
    for (size_t i = 0; range->members && i < range->member_count; i++)
      member = member || range->members[i] == ordinal;
    truth =
        member && range->low <= ordinal && ordinal <= range->high ? test->inside : test->outside;
  }
  return truth == TRUTH_UNKNOWN ? value_null() : value_integer(truth);
}

/* Appends a random test of a new input, and turns the column into the test's outcomes. */
static void append_test(struct job *job, struct program *program, struct value *column,
                        size_t count, uint64_t *seed) {
  uint64_t members[3][12];
  uint8_t index = (uint8_t)program->test_count++;
  struct test test = {.input = index + 1,
                      .inside = (uint8_t)random_below(seed, 3),
                      .outside = (uint8_t)random_below(seed, 3),
                      .if_null = (uint8_t)random_below(seed, 3)};
  program->tests[index] = test;
  program->code[program->length++] = (struct instruction){.operation = OP_TEST, .index = index};
  program->inputs[test.input] = sample_vector(job, column, count, random_below(seed, 2));
  program->input_count = test.input + 1;
  for (int i = 0; i < 3; i++) {
    struct test_range *range = &program->tests[index].ranges[i];
    *range = test.ranges[i] = random_range(column, count, members[i], seed);
    if (range->members)
      range->members = rig_upload(job, members[i], range->member_count, sizeof **members);
  }
  for (size_t i = 0; i < count; i++)
    column[i] = plain_test(&test, column[i]);
}

static void tests_select_ranges_and_members_alone_and_joined(void **state) {
  struct job *job = rig_job(state);
  uint64_t seed = 3;
  for (int round = 0; round < 360; round++) {
    size_t count = 1 + random_below(&seed, 1500);
    struct value *outcomes = sample_values(round % SAMPLE_KINDS, count, &seed);
    bool failing = round % 10 == 0;
    if (failing)
      outcomes[count / 2] = value_overflow();
    struct program program = {0};
    append_test(job, &program, outcomes, count, &seed);
    while (program.test_count < PROGRAM_TESTS && random_below(&seed, 2)) {
      struct value *more = sample_values(random_below(&seed, SAMPLE_KINDS), count, &seed);
      uint8_t joint = random_below(&seed, 4) ? OP_AND : OP_OR;
      append_test(job, &program, more, count, &seed);
      program.code[program.length++] = (struct instruction){.operation = joint};
      for (size_t i = 0; i < count; i++)
        outcomes[i] = operation_binary(joint, outcomes[i], more[i]);
      free(more);
    }
    expect_evaluation(job, &program, outcomes, count, "tests");
    if (!failing)
      expect_filter(job, &program, outcomes, count, "tests");
    free(outcomes);
    job_rewind(job, 0);
  }
}

static void row_numbers_come_from_rows_or_positions(void **state) {
  struct job *job = rig_job(state);
  struct program program = {1, 1, 0, {{.operation = OP_ROW}}, .inputs = {{0}}};
  struct value positions[ITEMS], numbers[ITEMS];
  uint32_t rows[ITEMS];
  for (uint32_t i = 0; i < ITEMS; i++) {
    rows[i] = ROW_NONE - i % 5;
    positions[i] = value_integer(i);
    numbers[i] = i % 5 ? value_integer(rows[i]) : value_null();
  }
  expect_evaluation(job, &program, positions, ITEMS, "positions");
  program.inputs[0].rows = rig_upload(job, rows, ITEMS, sizeof *rows);
  expect_evaluation(job, &program, numbers, ITEMS, "rows");
}

static void filters_keep_ascending_items_at_any_size_and_density(void **state) {
  struct job *job = rig_job(state);
  const size_t counts[] = {0, 1, 63, 64, 65, 1025, 65536, 65537, 200001, 2200003};
  const uint64_t percents[] = {50, 0, 1, 15, 100};
  uint64_t seed = 4;
  for (size_t i = 0; i < LENGTH_OF(counts); i++)
    for (size_t j = 0; j < (counts[i] > 1000000 ? 1 : LENGTH_OF(percents)); j++) {
      struct value *column = sample_array(counts[i], sizeof *column);
      for (size_t item = 0; item < counts[i]; item++)
        column[item] = value_integer(random_below(&seed, 100) < percents[j]);
      struct program program = {
          1, 1, 0, {{.operation = OP_INPUT}}, .inputs = {rig_vector(job, column, counts[i])}};
      expect_filter(job, &program, column, counts[i], "a column");
      if (j == 0)
        expect_evaluation(job, &program, column, counts[i], "a column");
      free(column);
      job_rewind(job, 0);
    }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      ON_BOTH_BACKENDS(every_operation_agrees_on_every_pair_of_edges),
      ON_CPU(typed_loops_agree_on_each_pair_of_edges_alone),
      ON_BOTH_BACKENDS(every_operation_agrees_on_every_pair_of_column_kinds),
      ON_BOTH_BACKENDS(random_expressions_agree_as_values_and_as_filters),
      ON_BOTH_BACKENDS(errors_pass_on_unless_their_operand_is_not_needed),
      ON_BOTH_BACKENDS(tests_select_ranges_and_members_alone_and_joined),
      ON_BOTH_BACKENDS(row_numbers_come_from_rows_or_positions),
      ON_BOTH_BACKENDS(filters_keep_ascending_items_at_any_size_and_density)};
  if (sqlite3_open(":memory:", &database) != SQLITE_OK)
    return 1;
  int failed = cmocka_run_group_tests(tests, NULL, NULL);
  sqlite3_close(database);
  return failed;
}
