#include "ext/execute/relation/relation.h"

/* Until it has `items`, item i is outer[inner[i]], or with no inner list outer[i]. */
struct row_list {
  int references;
  uint32_t count;
  bool gaps;
  const uint32_t *items;
  struct row_list *outer, *inner; /* the inner one has its items */
};

struct column_set {
  int references, count;
  struct array *arrays[]; /* NULL for a column that is not computed */
};

static struct row_list *retain_list(struct row_list *list) {
  if (list)
    list->references++;
  return list;
}

static void release_list(struct execution *execution, struct row_list *list) {
  while (list && --list->references == 0) {
    job_drop(&execution->job, list->items);
    release_list(execution, list->inner);
    list = list->outer;
  }
}

static void release_set(struct execution *execution, struct column_set *set) {
  if (!set || --set->references)
    return;
  for (int i = 0; i < set->count; i++)
    if (set->arrays[i]) {
      job_drop(&execution->job, set->arrays[i]->vector.bits);
      job_drop(&execution->job, set->arrays[i]->vector.rows);
    }
}

void relation_release(struct execution *execution, struct relation *relation) {
  for (int i = 0; i < relation->part_count; i++) {
    release_list(execution, relation->parts[i].rows);
    release_set(execution, relation->parts[i].computed);
  }
  *relation = (struct relation){0};
}

/* Works from the inside out, so that no more items are composed than the list has. */
static bool resolve(struct execution *execution, struct row_list *list) {
  if (list->items)
    return true;
  const uint32_t *path = list->inner ? list->inner->items : NULL;
  for (struct row_list *outer = list->outer; outer; outer = outer->outer) {
    if (outer->count < list->count && !resolve(execution, outer))
      return false;
    const uint32_t *step = outer->items ? outer->items : outer->inner ? outer->inner->items : NULL;
    if (!rows_compose(execution, step, path, list->count, &path))
      return false;
  }
  list->items = path;
  job_retain(&execution->job, list->items);
  release_list(execution, list->outer);
  release_list(execution, list->inner);
  list->outer = list->inner = NULL;
  return true;
}

static struct part *add_part(struct execution *execution, struct relation *relation, int node) {
  struct part *parts =
      execution_allocate(execution, (size_t)relation->part_count + 1, sizeof *parts);
  if (!parts)
    return NULL;
  for (int i = 0; i < relation->part_count; i++)
    parts[i] = relation->parts[i];
  relation->parts = parts;
  parts[relation->part_count] = (struct part){node, .table = NO_TABLE};
  return &parts[relation->part_count++];
}

bool relation_of_scan(struct execution *execution, const struct node *scan, uint32_t count,
                      struct relation *out) {
  *out = (struct relation){count, .in_order_of = scan->id};
  struct part *part = add_part(execution, out, scan->id);
  if (part)
    part->table = scan->table;
  return part;
}

/* The list of a part once `selection`, which may be NULL, has chosen `count` rows. */
static bool select_from_list(struct execution *execution, struct row_list **list,
                             struct row_list *selection, uint32_t count) {
  if (!*list || (!selection && (*list)->items)) {
    *list = retain_list(*list ? *list : selection);
    return true;
  }
  struct row_list *both = execution_allocate(execution, 1, sizeof *both);
  if (both)
    *both = (struct row_list){1,
                              count,
                              (*list)->gaps || (selection && selection->gaps),
                              NULL,
                              retain_list(*list),
                              retain_list(selection)};
  *list = both;
  return both;
}

/* Copies the input's parts to `parts`, through the items listed. */
static bool select_parts(struct execution *execution, const struct relation *input,
                         const uint32_t *items, uint32_t count, bool gaps, struct part *parts) {
  struct row_list *selection = items ? execution_allocate(execution, 1, sizeof *selection) : NULL;
  if (items && !selection)
    return false;
  if (selection)
    *selection = (struct row_list){1, count, gaps, .items = items};
  job_retain(&execution->job, items);
  for (int i = 0; i < input->part_count; i++) {
    int same = 0;
    while (input->parts[same].rows != input->parts[i].rows)
      same++;
    parts[i] = input->parts[i];
    if (parts[i].computed)
      parts[i].computed->references++;
    if (same < i)
      parts[i].rows = retain_list(parts[same].rows);
    else if (!select_from_list(execution, &parts[i].rows, selection, count))
      return false;
  }
  release_list(execution, selection);
  return true;
}

bool relation_select(struct execution *execution, const struct relation *input,
                     const uint32_t *items, uint32_t count, bool ascends, struct relation *out) {
  *out = (struct relation){
      count, input->part_count,
      execution_allocate(execution, (size_t)input->part_count, sizeof *out->parts),
      ascends || !items ? input->in_order_of : NO_NODE};
  return out->parts && select_parts(execution, input, items, count, false, out->parts);
}

bool relation_join(struct execution *execution, const struct relation *left,
                   const struct relation *right, const struct row_pairs *pairs,
                   struct relation *out) {
  int count = left->part_count + right->part_count;
  *out = (struct relation){pairs->count, count,
                           execution_allocate(execution, (size_t)count, sizeof *out->parts),
                           !pairs->left    ? left->in_order_of
                           : !pairs->right ? right->in_order_of
                                           : NO_NODE};
  if (!out->parts ||
      !select_parts(execution, left, pairs->left, pairs->count, pairs->left_gaps, out->parts) ||
      !select_parts(execution, right, pairs->right, pairs->count, pairs->right_gaps,
                    out->parts + left->part_count))
    return false;
  for (int i = 0; i < count; i++)
    out->parts[i].repeats |= (i < left->part_count ? pairs->left : pairs->right) != NULL;
  return true;
}

bool relation_slice(struct execution *execution, const struct relation *input, uint32_t first,
                    uint32_t count, struct relation *out) {
  uint32_t *items = first ? rows_range(execution, first, count) : NULL;
  return (!first || items) && relation_select(execution, input, items, count, true, out);
}

bool relation_add_numbers(struct execution *execution, struct relation *relation, int node,
                          int64_t first_number) {
  struct part *part = add_part(execution, relation, node);
  if (part)
    part->first_number = first_number;
  return part;
}

/* The arrays themselves follow the pointers to them. */
struct column_set *relation_add_columns(struct execution *execution, struct relation *relation,
                                        int node, int column_count) {
  size_t column_bytes = sizeof(struct array *) + sizeof(struct array);
  struct column_set *set =
      execution_allocate(execution, 1, sizeof *set + (size_t)column_count * column_bytes);
  struct part *part = set ? add_part(execution, relation, node) : NULL;
  if (!part)
    return NULL;
  set->references = 1;
  set->count = column_count;
  return part->computed = set;
}

void column_set_put(struct execution *execution, struct column_set *set, int position,
                    const struct array *array) {
  set->arrays[position] = (struct array *)(set->arrays + set->count) + position;
  *set->arrays[position] = *array;
  job_retain(&execution->job, array->vector.bits);
  job_retain(&execution->job, array->vector.rows);
}

const struct part *relation_part(const struct relation *relation, int node) {
  for (int i = 0; i < relation->part_count; i++)
    if (relation->parts[i].node == node)
      return &relation->parts[i];
  return NULL;
}

bool part_has_gaps(const struct part *part) {
  return part->rows && part->rows->gaps;
}

bool relation_peek(const struct execution *execution, const struct relation *relation, int node,
                   int position, struct array *array) {
  const struct part *part = relation_part(relation, node);
  struct cached_column *cached =
      part && part->table != NO_TABLE ? execution->table_columns[part->table][position] : NULL;
  if (cached)
    *array = array_of_cached(cached, part->table);
  else if (part && part->computed)
    *array = *part->computed->arrays[position];
  return cached || (part && part->computed);
}

bool relation_column(struct execution *execution, const struct relation *relation, int node,
                     int position, struct array *array) {
  const struct part *part = relation->parts + relation->part_count - 1;
  while (part->node != node || (part->computed && !part->computed->arrays[position]))
    part--;
  if (part->rows && !resolve(execution, part->rows))
    return false;
  const uint32_t *rows = part->rows ? part->rows->items : NULL;
  bool gaps = part_has_gaps(part);
  if (part->computed) {
    *array = *part->computed->arrays[position];
  } else if (part->table == NO_TABLE) {
    return array_of_row_numbers(execution, rows, gaps, relation->count, part->first_number, array);
  } else {
    struct cached_column *cached =
        execution->hooks->load_on_demand(execution, part->table, position);
    if (!cached)
      return false;
    *array = array_of_cached(cached, part->table);
  }
  if (gaps)
    array_allow_gaps(array);
  return array_take(execution, array, rows, relation->count);
}

const struct column *relation_rowids(const struct execution *execution,
                                     const struct relation *relation, const struct expr *expr) {
  const struct part *part = expr->kind == EXPR_COLUMN ? relation_part(relation, expr->node) : NULL;
  if (!part || part->table == NO_TABLE ||
      expr->position != execution->query->plan->tables[part->table]->rowid)
    return NULL;
  const struct cached_column *cached = execution->table_columns[part->table][expr->position];
  return cached && cached->column->summary.tags == HAS_INTEGER ? cached->column : NULL;
}
