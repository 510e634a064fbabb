#include "ext/vtab/self_update.h"

#include "ext/parse/name_search.h"
#include "ext/vtab/late_scan.h"
#include "ext/vtab/running.h"

/* Reading a large table again for each of its rows would take hours. */
enum { MOST_ROWS_READ_AGAIN = 10000000 };

struct inquiry {
  const struct schema *schema;
  const uint8_t *usage;
  /* A generated column is read, which may follow any other, or a conflict may delete rows. */
  bool any_column_counts;
};

/* A row's rowid is also its place in a scan. */
static bool names_rowid(const struct schema *schema, struct token column) {
  for (size_t i = 0; schema->rowid >= 0 && i < LENGTH_OF(ROWID_NAMES); i++)
    if (token_spells(column, ROWID_NAMES[i]))
      return true;
  return schema->rowid >= 0 && token_spells(column, schema->columns[schema->rowid].name);
}

static bool is_read(const struct inquiry *inquiry, struct token column) {
  for (int i = 0; i < schema_entry_count(inquiry->schema); i++)
    if (inquiry->usage[i] && token_spells(column, inquiry->schema->columns[i].name))
      return true;
  return inquiry->any_column_counts || names_rowid(inquiry->schema, column);
}

/* From the token after SET. The targets stand between a comma and the next equals sign. */
static bool clause_sets_read_column(const struct inquiry *inquiry, struct token token) {
  bool in_target = true;
  for (int depth = 0; token.kind != TOKEN_END && !token_is(token, ";");
       token = token_after(token)) {
    depth += token_is(token, "(") - token_is(token, ")");
    if (depth == 0 && (token_is(token, "WHERE") || token_is(token, "RETURNING")))
      break;
    if (in_target && token_is_name(token) && is_read(inquiry, token))
      return true;
    in_target = depth == 0 && token_is(token, ",") ? true : in_target && !token_is(token, "=");
  }
  return false;
}

/* The table of an UPDATE is named after that word, and that of an upsert after INTO, with at most
 * OR, its action, a database and a dot between. */
static bool names_target(struct token keyword, const char *table) {
  struct token token = token_after(keyword);
  token = token_is(token, "OR") ? token_after(token_after(token)) : token;
  token = token_is(token_after(token), ".") ? token_after(token_after(token)) : token;
  return token_spells(token, table);
}

static bool sets_read_column(const struct inquiry *inquiry, const char *sql) {
  bool targeted = false;
  for (struct token token = token_read(sql); token.kind != TOKEN_END; token = token_after(token)) {
    if (token_is(token, "INTO") ||
        (token_is(token, "UPDATE") && !token_is(token_after(token), "SET")))
      targeted = names_target(token, inquiry->schema->table);
    if (targeted && token_is(token, "SET") && clause_sets_read_column(inquiry, token_after(token)))
      return true;
  }
  return false;
}

static bool reads_generated_column(const struct source *source, const struct schema *schema,
                                   const uint8_t *usage) {
  for (int i = 0; i < schema->column_count; i++)
    if (usage[i] && source_generates(source, schema, i))
      return true;
  return false;
}

static bool replaces_rows(const char *sql) {
  for (struct token token = token_read(sql); token.kind != TOKEN_END; token = token_after(token))
    if (token_is(token, "REPLACE") && !token_is(token_after(token), "("))
      return true;
  return false;
}

/* The statement itself, or one of a trigger that it sets off. */
struct step {
  bool sets;      /* a column that the query reads */
  bool only_sets; /* it is an UPDATE, so it adds and removes no row */
  bool writing;   /* it has opened some table for that */
  bool changes;   /* what the query reads */
  bool in_trigger, inserts, has_returning;
  bool in_returning;           /* which SQLite computes for each row, just after changing it */
  bool scans_for_each_change;  /* there */
  int early_scans, late_scans; /* of the gpusort table, before and after it has begun to write */
  int once_until;              /* the end of the code that runs only once */
  /* The addresses of the last scan outside such code and of the last call of a trigger, or 0. */
  int repeatable_scan, trigger;
  bool rescans;                /* a loop goes back over a late one */
  bool rescans_beside_trigger; /* a loop goes back over both */
  bool in_scan, joins;         /* another table is read inside or around such a scan's loop */
};

struct findings {
  bool scans_after_change, rescans, joins, scans_before_and_after;
  bool rescans_beside_triggers, trigger_changes;
  bool statement_changes, scans_for_each_change, inserts_what_it_scans;
  int scans, scanning_steps, most_early_scans;
};

/* A trigger's statement comes on one line, where a comment would hide the rest. */
static struct step begin_step(const struct inquiry *inquiry, const char *sql, bool in_trigger) {
  struct inquiry own = *inquiry;
  own.any_column_counts |= replaces_rows(sql);
  return (struct step){.sets = sets_read_column(&own, sql) || (in_trigger && strstr(sql, "--")),
                       .only_sets = sql_names(sql, "SET") && !sql_names(sql, "INTO"),
                       .in_trigger = in_trigger,
                       .inserts = sql_names(sql, "INTO"),
                       .has_returning = sql_names(sql, "RETURNING")};
}

/* The scans of an upsert's SELECT must not see its rows, and those of its SET must. */
static void end_step(const struct step *step, struct findings *found) {
  found->scans_after_change |= step->changes && step->late_scans;
  found->rescans |= step->changes && step->rescans;
  found->joins |= step->joins;
  found->inserts_what_it_scans |= step->changes && step->inserts && step->early_scans;
  int scans = step->early_scans + step->late_scans;
  found->scans += scans;
  /* One in a trigger may set itself off again. */
  found->scanning_steps += scans ? 1 + (step->in_trigger && step->trigger) : 0;
  found->most_early_scans = MAXIMUM(found->most_early_scans, step->early_scans);
  found->scans_before_and_after |=
      step->changes && step->sets && !step->only_sets && step->early_scans && step->late_scans;
  found->rescans_beside_triggers |= step->rescans_beside_trigger;
  *(step->in_trigger ? &found->trigger_changes : &found->statement_changes) |= step->changes;
  found->scans_for_each_change |= step->scans_for_each_change;
}

/* A program ends with a jump back to its second instruction, which is no loop. */
static void read_instruction(const struct bytecode *code, const struct base_table *base,
                             const sqlite3_vtab *scanned, struct step *step) {
  static const char *const loops[] = {"Gosub",  "Last",      "Rewind", "SeekGE", "SeekGT", "SeekLE",
                                      "SeekLT", "SeekRowid", "VOpen",  "Yield",  NULL};
  step->joins |= step->in_scan && bytecode_is_among(code, loops);
  step->in_scan &= !bytecode_is(code, "VNext");
  step->changes |= base_table_is_written_by(base, code) && (step->sets || !step->only_sets);
  if (bytecode_is(code, "OpenWrite")) {
    step->writing = true;
  } else if (bytecode_is(code, "Once")) {
    step->once_until = MAXIMUM(step->once_until, code->p2);
  } else if (bytecode_opens_vtab(code, scanned)) {
    ++*(step->writing ? &step->late_scans : &step->early_scans);
    bool repeats = code->address >= step->once_until;
    step->scans_for_each_change |= repeats && step->in_returning;
    step->in_scan = repeats && (step->writing || step->only_sets);
    if (repeats && !step->in_returning)
      step->repeatable_scan = code->address;
  } else if (bytecode_is(code, "Goto") || bytecode_is(code, "Prev") ||
             strstr(code->opcode, "Next")) {
    bool rescans = code->p2 > 1 && code->p2 <= step->repeatable_scan;
    step->rescans |= rescans && step->late_scans;
    step->rescans_beside_trigger |= rescans && code->p2 <= step->trigger;
  } else if (bytecode_is(code, "Program")) {
    step->trigger = code->address;
  }
  step->in_returning |= step->has_returning && *code->p4 &&
                        (bytecode_is(code, "Insert") || bytecode_is(code, "Delete"));
}

/* Whether SQLite would read a view's rows anew for each run of the subquery, under any plan. It may
 * keep them, or an index of them, for a join, or for an equality on a view that it cannot flatten.
 */
static bool view_would_be_read_each_time(const struct read_set *set, bool joined) {
  const struct plan *plan = set->prepared->plan;
  bool flattens = true;
  for (int i = 0; i < plan->node_count; i++) {
    enum node_kind kind = plan->nodes[i]->kind;
    joined |= plan->nodes[i]->input_count > 1;
    flattens &= kind != NODE_GROUP && kind != NODE_DISTINCT && kind != NODE_WINDOW &&
                kind != NODE_LIMIT && !plan->nodes[i]->limit;
  }
  return !joined && !plan->subquery_count && (flattens || !set->has_equality);
}

static struct findings examine(const struct read_set *set, int table, const uint8_t *usage,
                               const char *sql, struct bytecode *code) {
  const struct base_table *base = set->prepared->tables[table].base;
  const struct schema *schema = set->prepared->plan->tables[table];
  struct inquiry inquiry = {schema, usage,
                            reads_generated_column(base->source, schema, usage) ||
                                replaces_rows(source_definition(base->source)) ||
                                replaces_rows(sql)};
  struct findings found = {0};
  struct step step = {0};
  while (bytecode_next(code))
    if (code->address == 0 || bytecode_is(code, "Trace")) {
      end_step(&step, &found);
      bool in_trigger = code->program > 1;
      step = begin_step(&inquiry,
                        !in_trigger     ? sql
                        : code->address ? code->p4 + strspn(code->p4, "- ")
                                        : "",
                        in_trigger);
    } else {
      read_instruction(code, base, &set->vtab->base, &step);
    }
  end_step(&step, &found);
  return found;
}

bool self_update_check(struct read_set *set, int table, const uint8_t *usage,
                       sqlite3_stmt *statement) {
  const struct base_table *base = set->prepared->tables[table].base;
  const struct vtab *vtab = set->vtab;
  struct table_hold *hold = &set->holds[table];
  struct status *status = &set->watched.control.status;
  bool is_known = set->scanner == statement;
  bool keeps_rows = !running_is_undone_by_failure(vtab->connection, statement);
  struct bytecode code = bytecode_open(vtab->connection->db, sqlite3_sql(statement), status);
  struct findings found = examine(set, table, usage, sqlite3_sql(statement), &code);
  bool changes = found.statement_changes || found.trigger_changes;
  bool rescans = found.rescans || (found.rescans_beside_triggers && found.trigger_changes);
  bool each_time = rescans || (changes && found.scans_for_each_change);
  hold->read_each_time |= each_time;
  hold->updated |= each_time || found.scans_after_change || found.trigger_changes ||
                   (changes && found.scanning_steps > 1);

  bool first_serves_all = found.most_early_scans < 2 || (is_known && !hold->updated);
  bool sees_own_rows =
      changes && late_scan_may_see_inserted_rows(&code, &vtab->base, base, first_serves_all);
  bool too_late = keeps_rows && (each_time || found.scans_before_and_after || sees_own_rows) &&
                  late_scan_may_follow_any_write(&code, &vtab->base);
  bool refused = found.scans_before_and_after || (rescans && !too_late) ||
                 (each_time && (hold->rows_read_again > MOST_ROWS_READ_AGAIN ||
                                !view_would_be_read_each_time(set, found.joins)));
  if (!bytecode_close(&code))
    return sqlite_was_refused(vtab->connection->db, status);

  /* An earlier scan may have passed, if it reads other columns. */
  const char *warning =
      too_late || (keeps_rows && found.scans > 1 && vtab->connection->open_scans > 1)
          ? "roll back, as some rows may have changed: "
          : "";
  /* If the INSERT's own scan came first, this one is for a function that it calls. */
  const struct prepared_table *shared = &set->prepared->tables[table];
  if (found.inserts_what_it_scans && !is_known && !sqlite3_data_count(statement) &&
      shared->writer.snapshot && shared->writer.statement == statement)
    return status_fail(status, STATUS_ERROR,
                       "a function reads %s during an INSERT from that into %s, and would see the "
                       "new rows; select into a temporary table first",
                       vtab->name, base->full_name);
  if (sees_own_rows)
    return status_fail(status, STATUS_ERROR,
                       "%sthe statement may insert into %s before it first reads that through %s, "
                       "which would show the new rows; select into a temporary table first",
                       warning, base->full_name, vtab->name);
  return !refused ||
         status_fail(status, STATUS_ERROR,
                     "%sthe statement changes %s while its subquery reads that through %s, so the "
                     "result would depend on the order of the rows; write UPDATE ... FROM %s",
                     warning, base->full_name, vtab->name, vtab->name);
}
