#include "ext/route/sqlite_cost.h"

/* Nanoseconds on one core, near the least that the workloads in bench/ show. Only their ratios to
 * those in kernel_cost.c matter. */
static const double ROW_NS = 35, BYTE_NS = 0.25, INDEX_ENTRY_NS = 30, LOOKUP_NS = 100,
                    SORT_NS = 180, TOP_NS = 15, INSERT_NS = 400, CALL_NS = 40, FETCH_NS = 40;

/* From here on, a larger sample is a small part of the time. */
static const double THOROUGH_MS = 20;

/* The sampler counts all the rows of a table up to this size. */
enum { MOST_COUNTED_ROWS = 2000 };

static bool counts(const struct sqlite_plan *plan, const struct outline *outline,
                   const struct sqlite_loop *loop, bool may_stop) {
  return loop->ref && (loop->kind == LOOP_BUILD ||
                       (loop->outermost && sqlite_loop_finishes(plan, outline, loop, may_stop)));
}

static double page_ns(const struct table_size *size) {
  return BYTE_NS * size->bytes / MAXIMUM(size->rows, 1);
}

static double building_ms(const struct sqlite_loop *loop) {
  const struct table_size *size = &loop->ref->size;
  return size->rows * (ROW_NS + page_ns(size) + (loop->partial ? 0 : INSERT_NS)) / 1e6;
}

bool sqlite_cost_is_mostly_building(const struct sqlite_loop *loop) {
  return loop->kind == LOOP_BUILD && !loop->partial &&
         (ROW_NS + page_ns(&loop->ref->size)) * 4 <= INSERT_NS;
}

bool sqlite_cost_has_large_scan(const struct sqlite_plan *plan, const struct outline *outline,
                                bool may_stop) {
  for (const struct sqlite_loop *loop = plan->loops; loop && loop < plan->loops + plan->loop_count;
       loop++)
    if (table_ref_is_large(loop->ref) && loop->kind == LOOP_SCAN &&
        counts(plan, outline, loop, may_stop))
      return true;
  return false;
}

const char *sqlite_cost_objection(const struct sqlite_plan *plan, const struct outline *outline,
                                  bool may_stop) {
  bool stops = false;
  if (!plan->sorts && !outline->combines && !outline->fetched_columns)
    return plan->in_table_order ? "it does not sort, group or aggregate" : "an index answers it";
  for (const struct sqlite_loop *loop = plan->loops; loop && loop < plan->loops + plan->loop_count;
       loop++) {
    if (loop->ref && (loop->kind == LOOP_POINT || !table_ref_is_large(loop->ref)))
      continue;
    if (!loop->ref ? !plan->in_table_order
                   : plan->levels[loop->level].repeated ||
                         sqlite_loop_finishes(plan, outline, loop, may_stop))
      return NULL;
    stops |= loop->ref != NULL;
  }
  return stops ? "SQLite can stop at its LIMIT" : "an index answers it";
}

/* SQLite counts a table's rows from the headers of its pages. */
static bool only_counts(const struct syntax_select *select) {
  const struct syntax *result = select->results[0].expr;
  return select->result_count == 1 && select->from.count == 1 && !select->where &&
         !select->group.count && result && result->kind == SYNTAX_CALL && result->count == 0;
}

static double reading_ns(const struct sqlite_loop *loop, double rows) {
  double row_ns = page_ns(&loop->ref->size);
  if (only_counts(loop->ref->select))
    return rows * (loop->index ? 2 : row_ns);
  const struct syntax *where = loop->ref->select->where;
  row_ns += where && where->calls ? CALL_NS : 0;
  return rows * (!loop->index     ? ROW_NS + row_ns
                 : loop->covering ? INDEX_ENTRY_NS
                                  : INDEX_ENTRY_NS + LOOKUP_NS);
}

/* What SQLite spends on each row that passes the filters. */
static double match_ns(const struct sqlite_plan *plan, const struct outline *outline,
                       const struct sqlite_level *level) {
  bool keeps_top = level == plan->levels && outline->stops_at_top;
  double ns = (level->loop_count - 1) * LOOKUP_NS + (outline->has_window ? SORT_NS : 0);
  if (level == plan->levels && !keeps_top && !outline->combines)
    ns += outline->fetched_columns * FETCH_NS;
  return ns + (level->groups || (level->orders && !keeps_top) ? SORT_NS
               : level->orders                                ? TOP_NS
                                                              : 0);
}

static bool may_skip_rows(const struct sampler *sampler, const struct sqlite_loop *loop) {
  return loop->kind == LOOP_POINT || sqlite_loop_may_skip(loop) ||
         sampler_is_skipped(sampler, loop->ref) ||
         (loop->kind == LOOP_SCAN && loop->index && loop->ref->select->where &&
          sampler_index_is_partial(sampler, loop));
}

double sqlite_cost_once_reached(const struct sampler *sampler, const struct sqlite_plan *plan,
                                const struct sqlite_loop *loop, bool may_stop) {
  if (loop->kind == LOOP_BUILD)
    return building_ms(loop);
  /* Under DISTINCT, SQLite may leave an inner loop at its first match. */
  bool scans = loop->kind == LOOP_SCAN &&
               (loop->outermost ? loop->ref->optional : !loop->ref->select->distinct) &&
               sqlite_loop_finishes(plan, sampler->outline, loop, may_stop) &&
               !may_skip_rows(sampler, loop);
  return scans ? reading_ns(loop, loop->ref->size.rows) / 1e6 : 0;
}

static void add_loop(const struct sampler *sampler, const struct sqlite_plan *plan,
                     const struct sqlite_loop *loop, struct sqlite_cost *cost) {
  const struct sqlite_level *level = &plan->levels[loop->level];
  double rows = loop->ref->size.rows;
  if (loop->ref->optional || may_skip_rows(sampler, loop))
    return;
  if (loop->kind == LOOP_RANGE && !(rows = sampler_range(sampler, loop)))
    return;
  cost->ms += reading_ns(loop, rows) / 1e6;
  double each_ns = match_ns(plan, sampler->outline, level);
  if (loop->ambiguous || each_ns == 0 || status_is_final(sampler->status))
    return;
  double matches = sampler_matches(sampler, loop->ref->select, cost->ms >= THOROUGH_MS);
  cost->ms += matches * each_ns / 1e6;
  cost->matches += matches;
}

/* Whether the scan surely runs once for each row that the small table's own filters pass: as the
 * next loop of their join, or as a subquery among the results of a SELECT that keeps every row. */
static bool repeats_scan(const struct sqlite_plan *plan, const struct outline *outline,
                         const struct sqlite_loop *outer, const struct sqlite_loop *scan) {
  const struct syntax_select *select = outer->ref->select;
  if (scan->kind != LOOP_SCAN || scan->ambiguous || !table_ref_is_large(scan->ref) ||
      select != outline->select)
    return false;
  if (scan->level == outer->level)
    return scan->ref->select == select && !select->distinct;
  return plan->levels[scan->level].repeated && scan->outermost && scan->ref->aggregated &&
         !scan->ref->optional && select->from.count == 1 && !select->group.count &&
         !outer->ref->aggregated && !select->limit;
}

/* A pilot run could not thin so few rows. */
static double repeated_scan_ms(const struct sampler *sampler, const struct sqlite_plan *plan,
                               const struct sqlite_loop *outer) {
  const struct sqlite_loop *scan = outer + 1;
  if (outer->kind != LOOP_SCAN || outer->ambiguous || outer->ref->size.rows > MOST_COUNTED_ROWS ||
      scan == plan->loops + plan->loop_count ||
      !repeats_scan(plan, sampler->outline, outer, scan) || may_skip_rows(sampler, outer) ||
      may_skip_rows(sampler, scan))
    return 0;
  return sampler_own_matches(sampler, outer->ref) * reading_ns(scan, scan->ref->size.rows) / 1e6;
}

struct sqlite_cost sqlite_cost_estimate(const struct sampler *sampler,
                                        const struct sqlite_plan *plan, bool may_stop) {
  struct sqlite_cost cost = {0};
  double builds_ms = 0;
  for (int i = 0; i < plan->loop_count && !status_is_final(sampler->status); i++) {
    const struct sqlite_loop *loop = &plan->loops[i];
    if (!counts(plan, sampler->outline, loop, may_stop))
      continue;
    if (loop->kind == LOOP_BUILD) {
      builds_ms += building_ms(loop);
    } else {
      add_loop(sampler, plan, loop, &cost);
      cost.ms += repeated_scan_ms(sampler, plan, loop);
    }
  }
  /* An index is built only once a row reaches its loop, which a long outer loop makes likely. */
  cost.ms += MINIMUM(builds_ms, cost.ms * 10);
  return cost;
}
