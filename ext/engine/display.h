/* Source columns that a query only shows. Private to the engine.
 *
 * When few rows of a large table come out, fetching those columns by rowid costs far less than
 * loading them. They are loaded after all once fetching has cost about as much. */
#ifndef GPUSORT_ENGINE_DISPLAY_H
#define GPUSORT_ENGINE_DISPLAY_H

#include "ext/engine/run.h"

struct display {
  int count;
  int *columns;           /* not loaded */
  uint32_t expected_rows; /* that may yet be fetched */
};

/* Holds the source columns that the query needs, but if `may_fetch` perhaps not those it shows. */
bool display_load_sources(struct display *display, struct run *run, bool may_fetch);

/* Once the size of the result is known: loads them, unless it is small. */
bool display_decide(struct display *display, struct run *run, uint32_t result_rows);

/* Makes their slots ready for the batch on top, and undoes that. */
bool display_supply_batch(struct display *display, struct run *run);
void display_forget_batch(const struct display *display, struct run *run);

#endif
