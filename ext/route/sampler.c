#include "ext/route/sampler.h"

#include "ext/bind/builtin.h"

/* Luck must not make a few rows seem many, so the first matches count for nothing. */
enum { SAMPLE_ROWS = 48, LUCKY_ROWS = 2 };

struct sample {
  sqlite3 *db;
  const struct outline *outline;
  const char *table; /* as it stands in FROM */
  bool joins;
  sqlite3_str *terms;
};

/* Parameters are written by number, since leaving some out would change what the others mean. */
static void append_term(const struct outline *outline, sqlite3_str *text,
                        const struct syntax *term) {
  const struct parameter_uses *uses = &outline->uses;
  const char *start = term->start;
  sqlite3_str_appendall(text, " AND (");
  for (const struct parameter_use *use = uses->items; use && use < uses->items + uses->count; use++)
    if ((uintptr_t)use->token.start >= (uintptr_t)start &&
        (uintptr_t)use->token.start < (uintptr_t)term->end) {
      sqlite3_str_appendf(text, "%.*s?%d", (int)(use->token.start - start), start, use->number);
      start = use->token.start + use->token.length;
    }
  sqlite3_str_appendf(text, "%.*s\n)", (int)(term->end - start), start);
}

/* A subquery could take any time, and the application's functions would see more calls. */
static bool is_plain(const struct syntax *syntax) {
  bool plain =
      !syntax->select && (syntax->kind != SYNTAX_CALL || builtin_find(syntax->text, syntax->count));
  for (int i = 0; plain && i < syntax->count; i++)
    plain = is_plain(syntax->operands[i]);
  return plain;
}

static bool reads_table_alone(const struct sample *sample, const struct syntax *term) {
  sqlite3_str *text = sqlite3_str_new(NULL);
  sqlite3_str_appendf(text, "SELECT 1 FROM %s WHERE 1", sample->table);
  append_term(sample->outline, text, term);
  sqlite3_stmt *statement = sqlite_prepare_text(sample->db, &(struct status){0}, text);
  sqlite3_finalize(statement);
  return statement;
}

static bool add_terms(const struct sample *sample, const struct syntax *where) {
  bool ok = true;
  if (where && where->kind == SYNTAX_OPERATION && where->operation == OP_AND) {
    for (int i = 0; ok && i < where->count; i++)
      ok = add_terms(sample, where->operands[i]);
  } else if (where && (ok = is_plain(where)) &&
             (!sample->joins || reads_table_alone(sample, where))) {
    append_term(sample->outline, sample->terms, where);
  }
  return ok;
}

/* The golden ratio spreads the rowids evenly. */
static sqlite3_stmt *prepare(const struct sample *sample, const int64_t *range,
                             struct status *status) {
  sqlite3_str *text = sqlite3_str_new(NULL);
  const char *terms = sqlite3_str_value(sample->terms);
  sqlite3_str_appendf(text,
                      "SELECT count(*), count(CASE WHEN 1%s THEN 1 END) FROM %s WHERE _rowid_ IN (",
                      terms ? terms : "", sample->table);
  for (uint64_t i = 1; i <= SAMPLE_ROWS; i++) {
    unsigned __int128 offset = (unsigned __int128)((uint64_t)range[1] - (uint64_t)range[0]) *
                               (uint64_t)(i * 0x9e3779b97f4a7c15);
    uint64_t rowid = (uint64_t)range[0] + (uint64_t)(offset >> 64);
    sqlite3_str_appendf(text, "%lld%s", (long long)rowid, i < SAMPLE_ROWS ? ", " : ")");
  }
  return sqlite_prepare_text(sample->db, status, text);
}

double sampler_matches(sqlite3 *db, const struct outline *outline, const struct table_ref *ref,
                       const struct values *values, struct status *status) {
  const struct syntax_select *select = ref->select;
  char *table = sqlite3_mprintf("\"%w\".\"%w\" AS \"%w\" NOT INDEXED", ref->size.database,
                                ref->source->table, syntax_source_name(ref->source));
  struct sample sample = {db, outline, table, select->from.count > 1, sqlite3_str_new(NULL)};
  int64_t range[2];
  bool ok = table && !ref->size.without_rowid && add_terms(&sample, select->where);
  for (int i = 0; ok && i < select->from.count; i++)
    ok = select->from.items[i].join.keeps_left || add_terms(&sample, select->from.items[i].join.on);
  sqlite3_stmt *query =
      ok && table_rowid_range(db, ref->size.database, ref->source->table, range, status)
          ? prepare(&sample, range, status)
          : NULL;
  double share = 0;
  if (query && values_bind(values, query, status) && sqlite_next(query, &ok, status))
    share = MAXIMUM(sqlite3_column_double(query, 1) - LUCKY_ROWS, 0) /
            MAXIMUM(sqlite3_column_double(query, 0), 1);
  sqlite3_finalize(query);
  sqlite3_free(sqlite3_str_finish(sample.terms));
  sqlite3_free(table);
  sqlite_clear_error(db);
  return share * ref->size.rows;
}
