#include "ext/route/outline.h"

#include "ext/bind/builtin.h"

struct walk {
  sqlite3 *db;
  struct known_sizes *sizes;
  struct workspace *work;
  struct outline *outline;
  struct name_list common_tables;
  int nesting;
  bool in_subquery, first_only, optional;
  const struct syntax **last_aggregate;
  const struct syntax *aggregate; /* as in a table_ref */
  unsigned *aggregates;           /* a bit for each kind in the SELECT that is being walked */
};

static void walk_select(struct walk walk, const struct syntax_select *select);

static void walk_expression(const struct walk *walk, const struct syntax *syntax);

static void walk_keys(const struct walk *walk, struct syntax_keys keys) {
  for (int i = 0; i < keys.count; i++)
    walk_expression(walk, keys.items[i].expr);
}

static void walk_window(const struct walk *walk, const struct syntax_window *window) {
  walk_keys(walk, window->partition);
  walk_keys(walk, window->order);
}

static void walk_expression(const struct walk *walk, const struct syntax *syntax) {
  if (!syntax)
    return;
  const struct builtin *builtin =
      syntax->kind == SYNTAX_CALL ? builtin_find(syntax->text, syntax->count) : NULL;
  bool aggregates = builtin && builtin->form == BUILTIN_AGGREGATE && !syntax->window;
  if (aggregates) {
    *walk->aggregates |= 1U << builtin->kind;
    *walk->last_aggregate = syntax;
  }
  walk->outline->has_window |= syntax->window != NULL;
  struct walk below = *walk;
  below.optional |= syntax->kind == SYNTAX_CASE || syntax->kind == SYNTAX_CALL ||
                    (syntax->kind == SYNTAX_OPERATION &&
                     (syntax->operation == OP_AND || syntax->operation == OP_OR));
  for (int i = 0; i < syntax->count; i++) {
    walk->outline->may_pass_pointer |= syntax->kind == SYNTAX_CALL && !builtin &&
                                       !names_equal(syntax->text, "regexp") &&
                                       syntax->operands[i]->kind == SYNTAX_PARAMETER;
    walk_expression(&below, syntax->operands[i]);
  }
  walk_expression(&below, syntax->filter);
  walk_keys(&below, syntax->order);
  if (syntax->window)
    walk_window(&below, syntax->window);
  if (syntax->select) {
    struct walk inside = *walk;
    inside.in_subquery = true;
    inside.first_only = syntax->kind != SYNTAX_IN_SELECT;
    walk_select(inside, syntax->select);
  }
}

const struct table_ref *outline_find(const struct outline *outline, const char *table) {
  for (int i = 0; i < outline->count; i++)
    if (names_equal(outline->refs[i].source->table, table))
      return &outline->refs[i];
  return NULL;
}

static void walk_table(const struct walk *walk, struct table_ref ref) {
  const struct syntax_source *source = ref.source;
  struct workspace *work = walk->work;
  for (int i = 0; !source->database && i < walk->common_tables.count; i++)
    if (names_equal(walk->common_tables.items[i], source->table))
      return;
  APPEND(work, walk->outline->names, walk->outline->name_count, source->table);
  const struct table_ref *known = outline_find(walk->outline, source->table);
  if (known && !known->source->database && !source->database)
    ref.size = known->size;
  else if (!table_measure(walk->db, work->arena, walk->sizes, source->database, source->table,
                          &ref.size, work->status))
    longjmp(work->escape, 1);
  workspace_spend(work, LIMIT_EFFORT / LIMIT_SELECTS);
  if (ref.size.view) {
    struct walk inside = *walk;
    inside.common_tables.count = 0;
    const struct syntax_common_table *view = parse_view(work, ref.size.view, walk->nesting, 0);
    walk_select(inside, view->select);
  } else if (ref.size.database) {
    APPEND(work, walk->outline->refs, walk->outline->count, ref);
  }
}

static void walk_from(const struct walk *walk, const struct syntax_from *from,
                      struct table_ref model) {
  for (int i = 0; i < from->count; i++) {
    model.source = &from->items[i];
    if (model.source->table)
      walk_table(walk, model);
    else if (model.source->select)
      walk_select(*walk, model.source->select);
    walk_from(walk, &model.source->nested, model);
    walk_expression(walk, model.source->join.on);
  }
}

static void walk_common_tables(struct walk *walk, const struct syntax_select *select) {
  struct name_list *names = &walk->common_tables;
  if (select->common_table_count)
    names->items =
        workspace_copy_list(walk->work, names->items, names->count, sizeof *names->items);
  for (int i = 0; i < select->common_table_count; i++)
    APPEND(walk->work, names->items, names->count, select->common_tables[i].name);
  for (int i = 0; i < select->common_table_count; i++)
    walk_select(*walk, select->common_tables[i].select);
}

static void walk_select(struct walk walk, const struct syntax_select *select) {
  struct outline *outline = walk.outline;
  unsigned aggregates = 0;
  const struct syntax *last_aggregate = NULL;
  walk.aggregates = &aggregates;
  walk.last_aggregate = &last_aggregate;
  workspace_limit(walk.work, ++walk.nesting, 2 * LIMIT_NESTING, "nested SELECTs");
  for (int i = 0; i < select->result_count; i++)
    walk_expression(&walk, select->results[i].expr);
  walk_expression(&walk, select->having);
  walk_expression(&walk, select->where);
  walk_expression(&walk, select->values);
  walk_expression(&walk, select->limit);
  walk_expression(&walk, select->offset);
  walk_keys(&walk, select->group);
  walk_keys(&walk, select->order);
  for (int i = 0; i < select->window_count; i++)
    walk_window(&walk, &select->windows[i]);
  bool aggregated = aggregates && !select->group.count;
  outline->combines |= aggregates || select->group.count || select->distinct || outline->has_window;
  if (select->limit && !aggregated)
    *(select == outline->select ? &outline->stops_at_top : &outline->stops_inside) = true;
  walk.first_only &= !aggregated;
  walk.aggregate = last_aggregate ? last_aggregate : walk.aggregate;
  walk_common_tables(&walk, select);
  for (int i = 0; i < select->arm_count; i++)
    walk_select(walk, select->arms[i].select);
  walk_from(&walk, &select->from,
            (struct table_ref){.select = select,
                               .aggregate = walk.aggregate,
                               .aggregated = aggregated,
                               .seeks_extreme = aggregates == 1U << FUNCTION_MIN ||
                                                aggregates == 1U << FUNCTION_MAX,
                               .in_subquery = walk.in_subquery,
                               .first_only = walk.first_only,
                               .optional = walk.optional});
}

bool outline_make(sqlite3 *db, struct arena *arena, struct known_sizes *sizes, const char *sql,
                  struct outline *outline, struct status *status) {
  struct workspace work = {.arena = arena, .status = status};
  if (setjmp(work.escape))
    return false;
  struct definition definition = parse_definition(&work, sql);
  *outline = (struct outline){definition.select, .uses = definition.uses};
  if (!definition.select)
    return status_fail(status, STATUS_ERROR, "it is not a SELECT");
  walk_select((struct walk){db, sizes, &work, .outline = outline}, definition.select);
  return true;
}
