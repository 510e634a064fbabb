#include "ext/route/sqlite_cost.h"

#include "ext/bind/nesting.h"

/* Nanoseconds on one core, near the least that the workloads in bench/ show. Only their ratios to
 * those in kernel_cost.c matter. */
static const double ROW_NS = 35, BYTE_NS = 0.25, INDEX_ENTRY_NS = 30, LOOKUP_NS = 100,
                    SORT_NS = 180, TOP_NS = 15, CALL_NS = 40, FETCH_NS = 40;

static bool sorts_all(const struct sqlite_level *level) {
  return level->groups || level->orders;
}

/* SQLite may seek a lone min or max in an index, or skip from one DISTINCT value to the next. With
 * `may_stop`, the statement's own reader may want only its first rows. */
static bool runs_to_its_end(const struct sqlite_plan *plan, const struct outline *outline,
                            const struct sqlite_loop *loop, bool may_stop) {
  const struct table_ref *ref = loop->ref;
  if (!ref || !(loop->kind == LOOP_SCAN || loop->kind == LOOP_RANGE) || !loop->outermost ||
      ref->optional)
    return false;
  if ((loop->indexed || loop->kind == LOOP_RANGE) &&
      (ref->select->distinct || (ref->aggregated && ref->seeks_extreme)))
    return false;
  return sorts_all(&plan->levels[loop->level]) || (ref->aggregated && !loop->ambiguous) ||
         (!outline->stops_inside && !ref->first_only &&
          (!(outline->stops_at_top || may_stop) || sorts_all(plan->levels)));
}

/* An index that is scanned under a WHERE may be partial. */
static bool is_whole_scan(const struct sqlite_plan *plan, const struct outline *outline,
                          const struct sqlite_loop *loop, bool may_stop) {
  return runs_to_its_end(plan, outline, loop, may_stop) && loop->kind == LOOP_SCAN &&
         !(loop->indexed && loop->ref->select->where);
}

bool sqlite_cost_has_large_scan(const struct sqlite_plan *plan, const struct outline *outline,
                                bool may_stop) {
  for (int i = 0; i < plan->loop_count; i++)
    if (table_ref_is_large(plan->loops[i].ref) &&
        is_whole_scan(plan, outline, &plan->loops[i], may_stop))
      return true;
  return false;
}

const char *sqlite_cost_objection(const struct sqlite_plan *plan, const struct outline *outline) {
  double visits = 1, bytes = 0;
  for (int i = 0; i < plan->loop_count; i++) {
    const struct sqlite_loop *loop = &plan->loops[i];
    if (loop->kind == LOOP_POINT)
      continue;
    visits *= loop->ref ? MAXIMUM(loop->ref->size.rows, 1) : LARGE_TABLE_ROWS;
    bytes += loop->ref ? loop->ref->size.bytes : 0;
  }
  if (visits < LARGE_TABLE_ROWS && bytes < LARGE_TABLE_BYTES)
    return visits == 1 && !bytes ? "an index answers it" : "its tables are small";
  bool only_returns = plan->loop_count == 1 && plan->loops->ref && !plan->sorts &&
                      !outline->combines && !outline->select->where && !outline->select->offset &&
                      !plan->loops->ref->select->where;
  return only_returns ? "it only hands over a table's rows, in an order that SQLite has" : NULL;
}

/* SQLite counts a table's rows from the headers of its pages. */
static bool only_counts(const struct syntax_select *select) {
  const struct syntax *result = select->results[0].expr;
  return select->result_count == 1 && select->from.count == 1 && !select->where &&
         !select->group.count && result && result->kind == SYNTAX_CALL && result->count == 0;
}

static double reading_ns(const struct sqlite_loop *loop) {
  const struct table_size *size = &loop->ref->size;
  const struct syntax *where = loop->ref->select->where;
  double page_ns = BYTE_NS * size->bytes / MAXIMUM(size->rows, 1);
  if (only_counts(loop->ref->select))
    return loop->indexed ? 2 : page_ns;
  return !loop->indexed   ? ROW_NS + page_ns + (where && where->calls ? CALL_NS : 0)
         : loop->covering ? INDEX_ENTRY_NS
                          : INDEX_ENTRY_NS + LOOKUP_NS;
}

/* What SQLite spends on each row that passes the filters. */
static double match_ns(const struct sqlite_plan *plan, const struct outline *outline,
                       const struct sqlite_level *level, bool for_columns) {
  bool keeps_top = level == plan->levels && outline->stops_at_top;
  double ns = outline->has_window ? SORT_NS : 0;
  if (level->loop_count > 1)
    return (level->loop_count > 2 ? 2 : 1) * LOOKUP_NS;
  if (for_columns && level == plan->levels && !keeps_top && !outline->combines)
    ns += outline->select->result_count * FETCH_NS;
  return ns + (level->groups || (level->orders && !keeps_top) ? SORT_NS
               : level->orders                                ? TOP_NS
                                                              : 0);
}

struct sqlite_cost sqlite_cost_estimate(const struct sqlite_plan *plan,
                                        const struct outline *outline, bool for_columns) {
  struct sqlite_cost cost = {0};
  bool one_row = !outline->select->group.count && select_aggregates(outline->select);
  for (int i = 0; i < plan->loop_count; i++) {
    const struct sqlite_loop *loop = &plan->loops[i];
    if (i == 0 && runs_to_its_end(plan, outline, loop, false) && loop->kind == LOOP_SCAN)
      cost.first_scan_rows = loop->ref->size.rows;
    if (!runs_to_its_end(plan, outline, loop, !for_columns && !one_row))
      continue;
    const struct syntax_select *select = loop->ref->select;
    bool whole = is_whole_scan(plan, outline, loop, !for_columns && !one_row);
    bool filtered_outside = loop->ambiguous || (select != outline->select && loop->level == 0 &&
                                                outline->select->where);
    double rows = loop->ref->size.rows, row_ms = reading_ns(loop) / 1e6,
           match_ms = match_ns(plan, outline, &plan->levels[loop->level], for_columns) / 1e6;
    cost.ms += whole ? rows * row_ms : 0;
    if (whole && !select->where && !filtered_outside) {
      cost.ms += rows * match_ms;
      cost.matches += rows;
    } else if (!cost.filtered && !filtered_outside && table_ref_is_large(loop->ref) &&
               (whole || select == outline->select || !outline->select->where)) {
      cost.filtered = loop->ref;
      cost.match_ms = match_ms + (whole ? 0 : row_ms);
    }
  }
  return cost;
}
