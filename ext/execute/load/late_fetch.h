/* Late materialization: a table's columns that only the query's output reads.
 *
 * When few rows of a large table come out, fetching those columns by rowid costs far less than
 * loading them. They are loaded after all once fetching has cost about as much. */
#ifndef GPUSORT_LOAD_LATE_FETCH_H
#define GPUSORT_LOAD_LATE_FETCH_H

#include "ext/execute/relation/relation.h"

/* For one table. */
struct late_fetch {
  int table;
  int scan; /* its one node */
  int count;
  int *columns;           /* not loaded */
  uint32_t expected_rows; /* that may yet be fetched */
};

/* Loads the table's columns that the query uses, but if `may_fetch` perhaps not the output's. */
bool late_fetch_begin(struct late_fetch *late, struct execution *execution, int table,
                      bool may_fetch);

/* Once the rows of the result are known: loads the rest, unless few will be read. */
bool late_fetch_decide(struct late_fetch *late, struct execution *execution,
                       const struct relation *result);

/* Makes the columns readable in a batch of the result. */
bool late_fetch_supply(struct late_fetch *late, struct execution *execution,
                       struct relation *batch);

#endif
