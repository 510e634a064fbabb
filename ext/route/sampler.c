#include "ext/route/sampler.h"

#include <stdlib.h>

#include "ext/bind/builtin.h"

enum {
  /* SQLite skips this many entries of an index in under 0.1 ms. */
  FEW_ENTRIES = 4096,
  QUICK_SAMPLE = 32,
  THOROUGH_SAMPLE = 256,
  /* A quick sample ends after this many rows if none has matched. */
  HOPELESS_SAMPLE = 8,
  MOST_MATCHES_OF_A_ROW = 200,
  /* A sample may scan a table of this size for each of its rows. */
  TINY_TABLE_ROWS = 500,
  SAMPLED_ROWID = LIMIT_PARAMETERS + 1 /* a parameter's number */
};

bool status_is_final(const struct status *status) {
  return status->code == STATUS_INTERRUPTED ||
         (status->code == STATUS_HOST && (status->host_code & 0xff) == SQLITE_BUSY);
}

void sampler_give_up(const struct sampler *sampler) {
  if (!status_is_final(sampler->status))
    sampler->status->code = STATUS_OK;
}

/* Parameters are written by number, since leaving some out would change what the others mean. */
static void append_span(const struct sampler *sampler, sqlite3_str *text, const char *start,
                        const char *end) {
  const struct parameter_uses *uses = &sampler->outline->uses;
  for (const struct parameter_use *use = uses->items; use && use < uses->items + uses->count; use++)
    if ((uintptr_t)use->token.start >= (uintptr_t)start &&
        (uintptr_t)use->token.start < (uintptr_t)end) {
      sqlite3_str_appendf(text, "%.*s?%d", (int)(use->token.start - start), start, use->number);
      start = use->token.start + use->token.length;
    }
  sqlite3_str_appendf(text, "%.*s\n", (int)(end - start), start);
}

/* What an expression reads. */
enum { READS_COLUMNS = 1, READS_MORE = 2 /* a subquery, or a function that may have effects */ };

static unsigned reads_of(const struct syntax *syntax) {
  unsigned reads = syntax->kind == SYNTAX_NAME && !syntax_spells_truth(syntax) ? READS_COLUMNS : 0;
  if (syntax->select || (syntax->kind == SYNTAX_CALL && !builtin_find(syntax->text, syntax->count)))
    reads |= READS_MORE;
  for (int i = 0; i < syntax->count; i++)
    reads |= reads_of(syntax->operands[i]);
  return reads;
}

typedef bool term_test(void *context, const struct syntax *term);

/* Appends " AND (term)" for each term of a WHERE that passes the test, and returns how many. */
static int append_terms(const struct sampler *sampler, sqlite3_str *text,
                        const struct syntax *where, term_test *test, void *context) {
  if (!where)
    return 0;
  int count = 0;
  if (where->kind == SYNTAX_OPERATION && where->operation == OP_AND) {
    for (int i = 0; i < where->count; i++)
      count += append_terms(sampler, text, where->operands[i], test, context);
  } else if ((count = test(context, where))) {
    sqlite3_str_appendall(text, " AND (");
    append_span(sampler, text, where->start, where->end);
    sqlite3_str_appendall(text, ")");
  }
  return count;
}

static void discard(sqlite3_str *text) {
  sqlite3_free(sqlite3_str_finish(text));
}

void kept_queries_clear(struct kept_queries *kept) {
  for (size_t i = 0; i < LENGTH_OF(kept->statements); i++)
    sqlite3_finalize(kept->statements[i]);
  *kept = (struct kept_queries){0};
}

/* The place of the kept query with this text, or else a free one, or else `spare`. */
static sqlite3_stmt **place_of(const struct sampler *sampler, const char *sql,
                               sqlite3_stmt **spare) {
  for (size_t i = 0; sql && sampler->kept && i < LENGTH_OF(sampler->kept->statements); i++) {
    sqlite3_stmt **place = &sampler->kept->statements[i];
    if (!*place || strcmp(sqlite3_sql(*place) + strlen(OWN_SQL), sql) == 0)
      return place;
  }
  return spare;
}

/* Frees the text. The caller resets the query and finalizes *spare. NULL on failure. */
static sqlite3_stmt *prepare_query(const struct sampler *sampler, sqlite3_str *text,
                                   sqlite3_stmt **spare) {
  sqlite3_stmt **place = place_of(sampler, sqlite3_str_value(text), spare);
  if (*place)
    discard(text);
  else
    *place = sqlite_prepare_text(sampler->db, sampler->status, text);
  if (*place && values_bind(sampler->values, *place, sampler->status))
    return *place;
  sampler_give_up(sampler);
  return NULL;
}

static bool finds_a_row(const struct sampler *sampler, sqlite3_str *text) {
  sqlite3_stmt *spare = NULL, *query = prepare_query(sampler, text, &spare);
  bool ok = true, found = query && sqlite_next(query, &ok, sampler->status);
  sqlite3_reset(query);
  sqlite3_finalize(spare);
  sampler_give_up(sampler);
  return found;
}

/* SQLite cannot plan a scan of every row by such an index. */
bool sampler_index_is_partial(const struct sampler *sampler, const struct sqlite_loop *loop) {
  sqlite3_str *text = sqlite3_str_new(NULL);
  sqlite3_str_appendf(text, "SELECT 1 FROM \"%w\".\"%w\" INDEXED BY \"%w\"",
                      loop->ref->size.database, loop->ref->source->table, loop->index);
  return !finds_a_row(sampler, text);
}

static bool is_constant(void *context, const struct syntax *term) {
  (void)context;
  return !reads_of(term);
}

static bool may_be_zero(const struct syntax *limit) {
  int64_t number;
  return limit && !reads_of(limit) && !(syntax_integer(limit, false, &number) && number);
}

bool sampler_is_skipped(const struct sampler *sampler, const struct table_ref *ref) {
  const struct syntax_select *selects[] = {ref->select, sampler->outline->select};
  sqlite3_str *text = sqlite3_str_new(NULL);
  int tests = 0;
  sqlite3_str_appendall(text, "SELECT 1 WHERE 1");
  for (int i = 0; i < 1 + (selects[0] != selects[1]); i++) {
    tests += append_terms(sampler, text, selects[i]->where, is_constant, NULL);
    if (may_be_zero(selects[i]->limit)) {
      sqlite3_str_appendall(text, " AND (");
      append_span(sampler, text, selects[i]->limit->start, selects[i]->limit->end);
      sqlite3_str_appendall(text, ")");
      tests++;
    }
  }
  if (tests)
    return !finds_a_row(sampler, text);
  discard(text);
  return false;
}

static int compare_counts(const void *left, const void *right) {
  return *(const int *)left - *(const int *)right;
}

/* Steps the query for rowids that the golden ratio spreads evenly, however soon it stops. Luck must
 * not make a few rows seem many, so the two that match most count as none. */
static double run_sample(const struct sampler *sampler, sqlite3_stmt *query,
                         const struct table_ref *sampled, int size) {
  int64_t range[2];
  int counts[THOROUGH_SAMPLE], taken = 0, total = 0;
  bool ok = table_rowid_range(sampler->db, sampled->size.database, sampled->source->table, range,
                              sampler->status);
  for (; ok && taken < size && (total || taken < HOPELESS_SAMPLE || size > QUICK_SAMPLE); taken++) {
    uint64_t fraction = (uint64_t)(taken + 1) * 0x9e3779b97f4a7c15;
    uint64_t offset =
        (uint64_t)((unsigned __int128)((uint64_t)range[1] - (uint64_t)range[0]) * fraction >> 64);
    sqlite3_bind_int64(query, SAMPLED_ROWID, (int64_t)((uint64_t)range[0] + offset));
    counts[taken] = 0;
    while (counts[taken] < MOST_MATCHES_OF_A_ROW && sqlite_next(query, &ok, sampler->status))
      counts[taken]++;
    sqlite3_reset(query);
    total += counts[taken];
  }
  sampler_give_up(sampler);
  if (!ok || taken < HOPELESS_SAMPLE)
    return 0;
  qsort(counts, (size_t)taken, sizeof *counts, compare_counts);
  return sampled->size.rows * (total - counts[taken - 1] - counts[taken - 2]) / taken;
}

/* Whether each of the sample's rows takes a few steps only. */
static bool is_bounded(const struct sampler *sampler, const char *sql,
                       const struct table_ref *sampled) {
  struct sqlite_plan plan;
  bool bounded = sql && sqlite_plan_read(sampler->db, sampler->arena, sql, sampler->outline,
                                         sampler->values, &plan, sampler->status);
  for (int i = 0; bounded && i < plan.loop_count; i++) {
    const struct sqlite_loop *loop = &plan.loops[i];
    bool tiny = loop->ref && loop->ref->size.rows <= TINY_TABLE_ROWS;
    bounded =
        loop->level > 0 || tiny || loop->kind == LOOP_POINT ||
        (loop->kind == LOOP_RANGE && !loop->outermost && loop->ref &&
         !names_equal(syntax_source_name(loop->ref->source), syntax_source_name(sampled->source)));
  }
  sampler_give_up(sampler);
  return bounded;
}

/* The text is a SELECT up to the end of its WHERE, and is freed. */
static double sample(const struct sampler *sampler, sqlite3_str *text,
                     const struct table_ref *sampled, bool joins, int size) {
  sqlite3_str_appendf(text,
                      " AND \"%w\"._rowid_ = (SELECT _rowid_ FROM \"%w\".\"%w\" AS \"gpusort "
                      "sample\" WHERE _rowid_ >= ?%d)",
                      syntax_source_name(sampled->source), sampled->size.database,
                      sampled->source->table, SAMPLED_ROWID);
  if (sampled->size.without_rowid ||
      (joins && !is_bounded(sampler, sqlite3_str_value(text), sampled))) {
    discard(text);
    return 0;
  }
  sqlite3_stmt *spare = NULL, *query = prepare_query(sampler, text, &spare);
  double rows = query ? run_sample(sampler, query, sampled, size) : 0;
  sqlite3_finalize(spare);
  return rows;
}

/* The search for the terms behind a loop's constraints. */
struct range_terms {
  sqlite3 *db;
  const struct sqlite_loop *loop;
  uint64_t found; /* a bit for each constraint */
};

/* The column, if the term compares just that with constants in a way that an index can serve. */
static const struct syntax *compared_column(const struct syntax *term) {
  bool compares = term->kind == SYNTAX_OPERATION && operation_is_comparison(term->operation) &&
                  term->operation != OP_NOT_EQUAL && term->operation != OP_IS_NOT;
  bool matches = term->kind == SYNTAX_CALL &&
                 (names_equal(term->text, "like") || names_equal(term->text, "glob"));
  const struct syntax *column = NULL;
  if (!compares && !matches && term->kind != SYNTAX_BETWEEN && term->kind != SYNTAX_IN)
    return NULL;
  for (int i = 0; i < term->count; i++) {
    const struct syntax *operand = syntax_without_collate(term->operands[i]);
    if (!reads_of(operand))
      continue;
    if (column || operand->kind != SYNTAX_NAME)
      return NULL;
    column = operand;
  }
  return column;
}

static bool is_primary_key(sqlite3 *db, const struct table_ref *ref, const char *column) {
  int is_key = 0;
  sqlite3_table_column_metadata(db, ref->size.database, ref->source->table, column, NULL, NULL,
                                NULL, &is_key, NULL);
  return is_key;
}

/* Each constraint starts after "(" or " AND ". Returns NULL after the last. */
static const char *next_constraint(const char *constraint) {
  const char *next = strstr(constraint, " AND ");
  return next ? next + strlen(" AND ") : NULL;
}

static bool serves_range(void *context, const struct syntax *term) {
  struct range_terms *search = context;
  const struct table_ref *ref = search->loop->ref;
  const struct syntax *column = compared_column(term);
  if (!column || (column->table && !names_equal(column->table, syntax_source_name(ref->source))))
    return false;
  bool is_rowid = !ref->size.without_rowid && strstr(search->loop->constraints, "rowid") &&
                  is_primary_key(search->db, ref, column->text);
  const char *name = is_rowid ? "rowid" : column->text;
  size_t length = strlen(name);
  uint64_t bit = 1, served = 0;
  for (const char *at = search->loop->constraints + 1; at; at = next_constraint(at), bit <<= 1)
    if (sqlite3_strnicmp(at, name, (int)length) == 0 && at[length] && strchr("=<>", at[length]))
      served |= bit;
  search->found |= served;
  return served;
}

/* A SELECT of the rows in the range, up to the end of its WHERE. NULL unless a term is found for
 * every constraint: without one, the query might search the whole index for a match. */
static sqlite3_str *select_range(const struct sampler *sampler, const struct sqlite_loop *loop,
                                 bool by_index) {
  const struct table_ref *ref = loop->ref;
  struct range_terms search = {sampler->db, .loop = loop};
  sqlite3_str *text = sqlite3_str_new(NULL);
  sqlite3_str_appendf(text, "SELECT 1 FROM \"%w\".\"%w\" AS \"%w\"", ref->size.database,
                      ref->source->table, syntax_source_name(ref->source));
  sqlite3_str_appendf(
      text, by_index && loop->index ? " INDEXED BY \"%w\" WHERE 1" : " NOT INDEXED WHERE 1",
      loop->index);
  append_terms(sampler, text, ref->select->where, serves_range, &search);
  uint64_t all = 0;
  for (const char *at = loop->constraints + 1; at; at = next_constraint(at))
    all = all << 1 | 1;
  if (search.found == all)
    return text;
  discard(text);
  return NULL;
}

double sampler_range(const struct sampler *sampler, const struct sqlite_loop *loop) {
  sqlite3_str *text = loop->ambiguous ? NULL : select_range(sampler, loop, true);
  if (!text)
    return 0;
  sqlite3_str_appendf(text, " LIMIT 1 OFFSET %d", FEW_ENTRIES);
  if (!finds_a_row(sampler, text))
    return 0;
  double rows = sample(sampler, select_range(sampler, loop, false), loop->ref, false, QUICK_SAMPLE);
  return MAXIMUM(rows, FEW_ENTRIES);
}

static bool is_any(void *context, const struct syntax *term) {
  (void)context, (void)term;
  return true;
}

double sampler_matches(const struct sampler *sampler, const struct syntax_select *select,
                       bool thorough) {
  const struct table_ref *largest = NULL;
  int tables = 0;
  for (int i = 0; i < sampler->outline->count; i++) {
    const struct table_ref *ref = &sampler->outline->refs[i];
    const struct syntax *on = ref->source->join.on;
    if (ref->select != select)
      continue;
    tables += !on || !(reads_of(on) & READS_MORE);
    largest = largest && largest->size.rows >= ref->size.rows ? largest : ref;
  }
  if (!table_ref_is_large(largest) || tables != select->from.count ||
      (select->where && reads_of(select->where) & READS_MORE))
    return 0;
  if (tables == 1 && !select->where)
    return largest->size.rows;
  sqlite3_str *text = sqlite3_str_new(NULL);
  sqlite3_str_appendall(text, "SELECT 1 FROM ");
  append_span(sampler, text, select->from.start, select->from.end);
  sqlite3_str_appendall(text, tables == 1 ? " NOT INDEXED WHERE 1" : " WHERE 1");
  append_terms(sampler, text, select->where, is_any, NULL);
  return sample(sampler, text, largest, tables > 1, thorough ? THOROUGH_SAMPLE : QUICK_SAMPLE);
}

/* A term is about that table alone if SQLite can prepare it so. */
struct lone_table {
  const struct sampler *sampler;
  const char *select; /* up to the end of a WHERE */
  bool has_subquery;
};

static bool filters_alone(void *context, const struct syntax *term) {
  struct lone_table *table = context;
  const struct sampler *sampler = table->sampler;
  table->has_subquery |= reads_of(term) & READS_MORE;
  sqlite3_str *text = sqlite3_str_new(NULL);
  sqlite3_str_appendf(text, "%s AND ", table->select);
  append_span(sampler, text, term->start, term->end);
  sqlite3_stmt *statement = sqlite_prepare_text(sampler->db, sampler->status, text);
  sqlite3_finalize(statement);
  sampler_give_up(sampler);
  return statement;
}

double sampler_own_matches(const struct sampler *sampler, const struct table_ref *ref) {
  const struct syntax_select *select = ref->select;
  char *head =
      sqlite3_mprintf("SELECT count(*) FROM \"%w\".\"%w\" AS \"%w\" WHERE 1", ref->size.database,
                      ref->source->table, syntax_source_name(ref->source));
  if (!head)
    return 0;
  struct lone_table table = {sampler, head, false};
  sqlite3_str *text = sqlite3_str_new(NULL);
  sqlite3_str_appendall(text, head);
  append_terms(sampler, text, select->where, filters_alone, &table);
  for (int i = 0; i < select->from.count; i++)
    append_terms(sampler, text, select->from.items[i].join.on, filters_alone, &table);
  sqlite3_free(head);
  if (table.has_subquery) {
    discard(text);
    return 0;
  }
  sqlite3_stmt *spare = NULL, *query = prepare_query(sampler, text, &spare);
  bool ok = true;
  double rows =
      query && sqlite_next(query, &ok, sampler->status) ? sqlite3_column_double(query, 0) : 0;
  sqlite3_reset(query);
  sqlite3_finalize(spare);
  sampler_give_up(sampler);
  return rows;
}
