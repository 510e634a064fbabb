/* A relation is what an operator takes and returns: a number of rows, and where their values are.
 *
 * No value is carried from one operator to the next. A relation has a part for each node below that
 * added columns, and the part lists, for each row of the relation, the row of those columns. Lists
 * are composed only when a column is read through them.
 *
 * Lists and computed columns are counted by reference, and hold their blocks of the job. Release
 * each relation once; after a failure, none need be. */
#ifndef GPUSORT_RELATION_RELATION_H
#define GPUSORT_RELATION_RELATION_H

#include "ext/execute/relation/array.h"

enum { NO_NODE = -1 };

struct part {
  int node;
  int table;                   /* for a scan; otherwise NO_TABLE */
  struct row_list *rows;       /* NULL if row i is row i */
  struct column_set *computed; /* NULL for a scan, or for a part that numbers rows */
  int64_t first_number;
  bool repeats; /* a join may have paired one of its rows with several, or with none */
};

struct relation {
  uint32_t count;
  int part_count;
  struct part *parts;
  int in_order_of; /* the scan or group in whose order the rows still are, or NO_NODE */
};

bool relation_of_scan(struct execution *execution, const struct node *scan, uint32_t count,
                      struct relation *out);

/* The rows listed, in that order; NULL lists the first `count`. It holds the list. Unless the list
 * `ascends`, the rows are no longer taken to be in a node's order. */
bool relation_select(struct execution *execution, const struct relation *input,
                     const uint32_t *items, uint32_t count, bool ascends, struct relation *out);

/* Rows of two relations side by side. A NULL list is 0, 1, 2... A list with gaps may hold ROW_NONE,
 * for a row of NULLs. */
struct row_pairs {
  uint32_t count;
  const uint32_t *left, *right;
  bool left_gaps, right_gaps;
};

bool relation_join(struct execution *execution, const struct relation *left,
                   const struct relation *right, const struct row_pairs *pairs,
                   struct relation *out);

/* Rows first to first + count - 1. */
bool relation_slice(struct execution *execution, const struct relation *input, uint32_t first,
                    uint32_t count, struct relation *out);

/* Adds a part that numbers the rows. */
bool relation_add_numbers(struct execution *execution, struct relation *relation, int node,
                          int64_t first_number);

/* Adds a part for a node's columns. Those that are never set are read from any earlier part of the
 * same node. NULL on failure. */
struct column_set *relation_add_columns(struct execution *execution, struct relation *relation,
                                        int node, int column_count);
void column_set_put(struct execution *execution, struct column_set *set, int position,
                    const struct array *array);

void relation_release(struct execution *execution, struct relation *relation);

/* The first part for that node, or NULL. */
const struct part *relation_part(const struct relation *relation, int node);

bool relation_column(struct execution *execution, const struct relation *relation, int node,
                     int position, struct array *array);

/* All of a column that is at hand, not just the relation's rows of it. False if it is not. */
bool relation_peek(const struct execution *execution, const struct relation *relation, int node,
                   int position, struct array *array);

bool part_has_gaps(const struct part *part);

/* The column of a table's rowids if the expression is just that, and they are loaded and have not
 * been hidden by an authorizer. Otherwise NULL. */
const struct column *relation_rowids(const struct execution *execution,
                                     const struct relation *relation, const struct expr *expr);

#endif
