#include "ext/door/parts.h"

#include "ext/bind/nesting.h"
#include "ext/door/rewrite.h"
#include "ext/parse/name_search.h"
#include "ext/route/router.h"
#include "ext/source/bytecode.h"
#include "ext/source/view.h"
#include "ext/vtab/clock.h"

enum { MOST_ATTEMPTS = 16 };

struct search {
  struct route *whole;
  struct arena arena;
  struct sqlite_plan plan; /* of the whole; read when it is first needed */
  sqlite3_str *text, *guards;
  int64_t schema_stamp;
  const char *copied; /* the end of what has gone into the text */
  int attempts, found;
  int sorted_groupings; /* in those that have been found */
  uint64_t indexes;     /* likewise */
  bool calls_dates;     /* some part does */
  struct status *status;
};

static bool is_compound_operator(struct token token) {
  return token_is(token, "UNION") || token_is(token, "INTERSECT") || token_is(token, "EXCEPT");
}

/* The token that ends the SELECT, or with `arm` its first arm. */
static struct token find_end(struct token token, bool arm) {
  for (int depth = 0; token.kind != TOKEN_END; token = token_after(token)) {
    depth += token_is(token, "(") - token_is(token, ")");
    if (depth < 0 ||
        (arm && depth == 0 &&
         (is_compound_operator(token) || token_is(token, "ORDER") || token_is(token, "LIMIT"))))
      break;
  }
  return token;
}

/* The first token from this one on that is outside all parentheses and is one of the two. */
static struct token find_outermost(struct token token, const char *one, const char *other) {
  for (int depth = 0; token.kind != TOKEN_END; token = token_after(token)) {
    if (depth == 0 && (token_is(token, one) || token_is(token, other)))
      break;
    depth += token_is(token, "(") - token_is(token, ")");
  }
  return token;
}

/* If the name starts a table of WITH, `name [(columns)] AS [NOT] [MATERIALIZED] (`, the token that
 * ends its SELECT. Otherwise one with no start. */
static struct token find_common_table_end(struct token name) {
  struct token next = token_after(name);
  if (token_is(next, "("))
    next = token_after(find_end(token_after(next), false));
  struct token body = token_after(next);
  while (token_is(body, "NOT") || token_is(body, "MATERIALIZED"))
    body = token_after(body);
  return token_is_name(name) && token_is(next, "AS") && token_is(body, "(")
             ? find_end(token_after(body), false)
             : (struct token){0};
}

/* On its own, a part would take such a name for an ordinary table's. */
static bool names_outer_table(const struct search *search, const struct route *part,
                              const char *start, const char *end) {
  for (struct token token = token_read(search->whole->sql); token.kind != TOKEN_END;
       token = token_after(token)) {
    if ((token.start >= start && token.start < end) || !find_common_table_end(token).start)
      continue;
    size_t quotes = token.kind != TOKEN_WORD, length = token.length - 2 * quotes;
    const struct outline *outline = &part->examination.outline;
    for (int i = 0; i < outline->name_count; i++)
      if (sqlite3_strnicmp(outline->names[i], token.start + quotes, (int)length) == 0 ||
          memchr(token.start + 1, *token.start, length * quotes))
        return true;
  }
  return false;
}

/* On its own, a part is no longer inside a table of WITH, whose name the authorizer is told. Writes
 * each such name as an argument for the guard, which asks again. */
static bool is_authorized_alike(const struct search *search, const struct route *part,
                                const char *start, sqlite3_str *names) {
  bool alike = true;
  int count = 0;
  for (struct token token = token_read(search->whole->sql); alike && token.start < start;
       token = token_after(token)) {
    const char *end = find_common_table_end(token).start;
    if (!end || end < start)
      continue;
    int quotes = token.kind != TOKEN_WORD, length = (int)token.length - 2 * quotes;
    char *name = sqlite3_mprintf("%.*s", length, token.start + quotes);
    alike = name && ++count < MOST_VALUES && !(quotes && strchr(name, *token.start)) &&
            view_check_inside(part->connection->db, name, part->sql, search->status);
    sqlite3_str_appendf(names, ", %Q", name);
    sqlite3_free(name);
  }
  return alike && sqlite3_str_errcode(names) == SQLITE_OK;
}

/* Such a parameter's number depends on what is around it. */
static bool has_numbered_parameter(const struct route *part) {
  const struct parameter_uses *uses = &part->examination.outline.uses;
  for (int i = 0; i < uses->count; i++)
    if (*uses->items[i].token.start == '?' && uses->items[i].token.length > 1)
      return true;
  return false;
}

/* A SELECT that has no name goes by a number, which depends on what is around it. */
static bool is_same_loop(const struct sqlite_loop *alone, const struct sqlite_loop *inside) {
  const char *a = alone->text, *b = inside->text, *digits = alone->ref ? "" : "0123456789";
  for (;; a++, b++) {
    a += strspn(a, digits);
    b += strspn(b, digits);
    if (*a != *b || !*a)
      return *a == *b;
  }
}

/* SQLite may push a condition from outside into the part, and then use an index or join it in
 * another order. Even a run of the part in SQLite would then give its rows in another order. */
static bool is_planned_alike(struct search *search, const struct route *part) {
  const struct sqlite_plan *alone = &part->examination.plan, *inside = &search->plan;
  if (!inside->level_count &&
      !sqlite_plan_read(part->connection->db, &search->arena, search->whole->sql, NULL, &NO_VALUES,
                        &search->plan, search->status))
    return false;
  bool alike = !inside->follows_values && !alone->follows_values &&
               inside->in_table_order == alone->in_table_order &&
               inside->sorted_groupings >= alone->sorted_groupings;
  int found = 0;
  for (int i = 0; i < inside->loop_count && found < alone->loop_count; i++)
    found += is_same_loop(&alone->loops[found], &inside->loops[i]);
  return alike && found == alone->loop_count;
}

/* The instructions of a program that read a column, seek or step back; -1 if it cannot be had. */
static int count_reads(const struct search *search, const char *sql) {
  struct bytecode code = bytecode_open(search->whole->connection->db, sql, search->status);
  int reads = 0;
  while (bytecode_next(&code))
    reads += strstr(code.opcode, "Column") || strstr(code.opcode, "Rowid") ||
             bytecode_is(&code, "Copy") || strstr(code.opcode, "Seek") ||
             bytecode_is(&code, "Prev");
  return bytecode_close(&code) ? reads : -1;
}

/* SQLite may test a condition from outside on the part's input. That can tell apart rows that the
 * part takes as equal, or keep out one that fails. It then reads more columns than it does if the
 * part has a LIMIT, which no condition passes. */
static bool takes_conditions(struct search *search, const struct route *part, const char *end) {
  const char *sql = search->whole->sql;
  if (!(sql_names(sql, "WHERE") || sql_names(sql, "HAVING")) ||
      find_outermost(token_read(part->sql), "LIMIT", "LIMIT").kind != TOKEN_END)
    return false;
  char *fenced = sqlite3_mprintf("%.*s LIMIT -1 %s", (int)(end - sql), sql, end);
  int reads = fenced ? count_reads(search, fenced) : -1;
  sqlite3_free(fenced);
  return reads < 0 || reads != count_reads(search, sql);
}

/* A compound compares under the first collation among its arms, and a table's column always has
 * one. */
static bool would_gain_a_collation(const struct route *part) {
  const struct plan *plan = part->binding.vtab->prepared->plan;
  for (int i = 0; i < plan->column_count; i++)
    if (!plan->columns[i].has_collation)
      return true;
  return false;
}

static bool has_node(const struct route *part, enum node_kind kind) {
  return plan_has_node(part->binding.vtab->prepared->plan, kind);
}

/* Before 3.40, a sorted SELECT in an arm can make a UNION ALL with an OFFSET exceed its LIMIT. */
static bool may_disturb_a_limit(const struct route *arm) {
  return sqlite3_libversion_number() < 3040000 && has_node(arm, NODE_SORT);
}

/* Before 3.52, a set operation can take its collations from an arm into which SQLite flattens a
 * UNION ALL, and a routed table is not flattened. One that sorts its arms gives their windows more
 * passes. */
static bool may_change_a_set_operation(const struct search *search, const struct route *part,
                                       const char *start, const char *end, bool arm) {
  bool merges = sqlite3_libversion_number() >= 3052000;
  if (!(arm && would_gain_a_collation(part)) &&
      !(merges ? arm && has_node(part, NODE_WINDOW) : has_node(part, NODE_UNION)))
    return false;
  for (struct token token = token_read(search->whole->sql); token.kind != TOKEN_END;
       token = token_after(token))
    if ((token.start < start || token.start >= end) && is_compound_operator(token) &&
        !token_is(token_after(token), "ALL"))
      return true;
  return false;
}

/* From 3.47, SQLite may read a sorted SELECT that it has materialized from its end, to get the
 * opposite order. Ties then fall the other way than in a sort of the routed table. Any version
 * may do so under reverse_unordered_selects. */
static bool may_be_read_backwards(const struct search *search, const struct route *part) {
  char reversed[PRAGMA_WORD_BYTES];
  if (!sqlite_pragma(part->connection->db, "main", "reverse_unordered_selects", reversed,
                     search->status) ||
      reversed[0] != '0')
    return true;
  return has_node(part, NODE_SORT) && search->plan.materializes &&
         sqlite3_libversion_number() >= 3047000;
}

/* The statement would not hold a lock on any other database from its start. */
static bool reads_only_main_and_temp(const struct outline *outline) {
  for (int i = 0; i < outline->count; i++)
    if (!names_equal(outline->refs[i].size.database, "main") &&
        !names_equal(outline->refs[i].size.database, "temp"))
      return false;
  return true;
}

/* SQLite would merge it with the query around it, whose order and values could then differ. */
static bool is_plain_source(const struct syntax_select *select) {
  return !select->limit &&
         (select->arm_count ? select_is_union_all(select)
                            : !select->distinct && !select->windowed && !select_aggregates(select));
}

static bool qualifies(struct search *search, struct route *part, const char *start, const char *end,
                      bool arm) {
  const struct examination *found = &part->examination;
  return route_examine(part, &NO_VALUES, found->stays, search->status) &&
         (found->setting == ROUTE_ALWAYS ||
          sqlite_cost_has_large_scan(&found->plan, &found->outline, true)) &&
         (arm || !is_plain_source(found->outline.select)) &&
         reads_only_main_and_temp(&found->outline) && !has_numbered_parameter(part) &&
         !names_outer_table(search, part, start, end) && is_planned_alike(search, part) &&
         (arm || !takes_conditions(search, part, end)) &&
         route_bind(part, &NO_VALUES, search->status) &&
         !may_change_a_set_operation(search, part, start, end, arm) &&
         !(arm && may_disturb_a_limit(part)) && !may_be_read_backwards(search, part);
}

/* The OFFSET keeps SQLite from moving conditions onto the routed table, among its arguments. */
static bool replace(struct search *search, const char *start, const char *end, bool arm) {
  struct connection *connection = search->whole->connection;
  struct route *part = search->attempts++ < MOST_ATTEMPTS
                           ? router_find(connection, start, (size_t)(end - start), true)
                           : NULL;
  sqlite3_str *select = sqlite3_str_new(NULL), *enclosing = sqlite3_str_new(NULL);
  sqlite3_stmt *original = part && qualifies(search, part, start, end, arm) &&
                                   is_authorized_alike(search, part, start, enclosing)
                               ? sqlite_prepare_any(connection->db, search->status, "%s", part->sql)
                               : NULL;
  char name[ROUTED_NAME_BYTES];
  bool replaced = original && rewrite_append_select(part, original, select, name, search->status) &&
                  sqlite3_str_errcode(select) == SQLITE_OK;
  if (replaced) {
    sqlite3_str_appendf(search->text, "%.*sSELECT * FROM (%s LIMIT -1 OFFSET 0) ",
                        (int)(start - search->copied), search->copied, sqlite3_str_value(select));
    search->copied = end;
    sqlite3_str_appendall(search->guards, search->found++ ? " OR " : "");
    routed_table_append_guard(search->guards, name, part, signature_of(original),
                              search->schema_stamp, sqlite3_str_value(enclosing));
    search->sorted_groupings += part->examination.plan.sorted_groupings;
    search->indexes += part->examination.plan.indexes;
    search->calls_dates |= clock_may_be_read_by(connection->db, part->sql);
  }
  sqlite3_free(sqlite3_str_finish(select));
  sqlite3_free(sqlite3_str_finish(enclosing));
  sqlite3_finalize(original);
  if (part)
    route_excuse(part, search->status);
  route_release(part);
  return replaced;
}

static bool introduces_table(struct token token, struct token before) {
  return (token_is(token, "FROM") && !token_is(before, "DISTINCT")) || token_is(token, "AS") ||
         token_is(token, "MATERIALIZED");
}

/* Its terms may name an arm's columns in ways that the replacement would not have. */
static bool compound_has_order(struct token token) {
  while (is_compound_operator(token = find_end(token, true)))
    token = token_after(token);
  return token_is(token, "ORDER");
}

/* `recent` is the three tokens before this one, the nearest first. Returns the token to go on from.
 *
 * The form of an arm decides a nested compound's affinities and collations. And SQLite may drop an
 * arm's DISTINCT, and so keep another of two equal rows. */
static struct token try_at(struct search *search, struct token token, const struct token *recent,
                           bool nested) {
  struct token end = find_end(token, false), arm_end = find_end(token, true);
  if (token_is(recent[0], "(") && introduces_table(recent[1], recent[2]) &&
      replace(search, token.start, end.start, false))
    return end;
  bool is_arm = is_compound_operator(arm_end) || is_compound_operator(recent[0]) ||
                token_is(recent[0], "ALL");
  return is_arm && !nested && token_is(token, "SELECT") &&
                 !token_is(token_after(token), "DISTINCT") && !compound_has_order(token) &&
                 replace(search, token.start, arm_end.start, true)
             ? arm_end
             : token_after(token);
}

/* Each run of a part reads the clock for itself. So one that calls a date function must be the only
 * reader, and run once. */
static bool has_one_clock(const struct search *search, const char *sql,
                          const struct sqlite_plan *plan) {
  int runs = plan->recurses;
  for (int i = 0; i < plan->loop_count; i++)
    if (strstr(plan->loops[i].text, " VIRTUAL TABLE "))
      runs += plan->levels[plan->loops[i].level].in_subquery ? 2 : 1;
  return !search->calls_dates ||
         (runs == 1 && !clock_may_be_read_by(search->whole->connection->db, sql));
}

/* An automatic index gives a nested SELECT's rows in another order, and whether SQLite builds one
 * depends on the number of rows that it expects. */
static bool indexes_a_lone_source(const struct sqlite_plan *plan) {
  for (int i = 0; i < plan->loop_count; i++)
    if (plan->loops[i].outermost && strstr(plan->loops[i].text, " USING AUTOMATIC "))
      return true;
  return false;
}

/* From 3.54, SQLite runs a UNION as UNION ALL if its LIMIT is 1, which the guards would hide. */
static bool guards_may_change_a_union(const char *sql) {
  struct token first = token_read(sql), limit = find_outermost(first, "LIMIT", "LIMIT");
  bool unites = false;
  for (struct token token = first;
       (token = find_outermost(token, "UNION", "UNION")).kind != TOKEN_END;)
    unites |= !token_is(token = token_after(token), "ALL");
  return sqlite3_libversion_number() >= 3054000 && unites && limit.kind != TOKEN_END &&
         find_outermost(first, "ORDER", "OFFSET").kind == TOKEN_END;
}

/* The guards go in the statement's LIMIT, which SQLite computes before any row. */
static void append_guarded(sqlite3_str *text, const char *sql, const char *guards) {
  struct token limit = find_outermost(token_read(sql), "LIMIT", "LIMIT");
  struct token first = token_after(limit), end = find_outermost(first, "OFFSET", ",");
  sqlite3_str_appendf(text, "%.*s\nLIMIT CASE WHEN %s THEN 0 ELSE %s%.*s\nEND %s",
                      (int)(limit.start - sql), sql, guards, limit.kind == TOKEN_END ? "-1" : "",
                      (int)(end.start - first.start), first.start, end.start);
}

/* SQLite chooses the indexes for the rest by the rows that it expects of a part, and by a LIMIT
 * that it can see. */
static bool check_remainder(struct search *search) {
  struct sqlite_plan plan;
  const char *sql = sqlite3_str_value(search->text);
  if (!sql || guards_may_change_a_union(sql))
    return false;
  sqlite3_str *guarded = sqlite3_str_new(NULL);
  append_guarded(guarded, sql, "0");
  bool ok = sqlite3_str_errcode(guarded) == SQLITE_OK &&
            sqlite_plan_read(search->whole->connection->db, &search->arena,
                             sqlite3_str_value(guarded), NULL, &NO_VALUES, &plan, search->status) &&
            plan.indexes + search->indexes == search->plan.indexes;
  sqlite3_free(sqlite3_str_finish(guarded));
  for (int i = 0; ok && i < plan.level_count; i++)
    ok = plan.levels[i].loop_count <= 1;
  /* SQLite may have taken a part's order for that of some groups, and now sort them. */
  ok = ok && plan.sorted_groupings + search->sorted_groupings == search->plan.sorted_groupings;
  return ok && !indexes_a_lone_source(&plan) && !indexes_a_lone_source(&search->plan) &&
         has_one_clock(search, sql, &plan);
}

bool parts_replace(struct route *route, sqlite3_str *text, struct status *status) {
  if (ignored_has_any(&route->connection->ignored))
    return false;
  struct search search = {route,
                          .text = sqlite3_str_new(NULL),
                          .guards = sqlite3_str_new(NULL),
                          .schema_stamp = routed_table_schema_stamp(route->connection),
                          .copied = route->sql,
                          .status = status};
  struct token recent[3] = {token_read(""), token_read(""), token_read("")};
  int depth = 0;
  for (struct token token = token_read(route->sql), next;
       token.kind != TOKEN_END && !status_is_final(status) && search.attempts < MOST_ATTEMPTS;
       token = next) {
    next = token_is(token, "SELECT") || token_is(token, "WITH")
               ? try_at(&search, token, recent, depth > 0)
               : token_after(token);
    depth += token_is(token, "(") - token_is(token, ")");
    recent[2] = recent[1];
    recent[1] = recent[0];
    recent[0] = token;
  }
  /* Comments at the end are left out, since one that is not closed would swallow the guards. */
  const char *end = search.copied;
  for (struct token token = token_read(end); token.kind != TOKEN_END; token = token_after(token))
    end = token.start + token.length;
  sqlite3_str_append(search.text, search.copied, (int)(end - search.copied));
  bool ok = search.found && !status_is_final(status) && sqlite3_str_value(search.guards) &&
            check_remainder(&search);
  if (ok)
    append_guarded(text, sqlite3_str_value(search.text), sqlite3_str_value(search.guards));
  sqlite3_free(sqlite3_str_finish(search.text));
  sqlite3_free(sqlite3_str_finish(search.guards));
  arena_clear(&search.arena);
  return ok;
}
