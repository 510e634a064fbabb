/* Weighs a run: sets SQLite's budget from the evidence and the kernels' estimate, runs the kernels
 * once that is spent, and adds what came of it to experience. */
#ifndef GPUSORT_ROUTE_WEIGH_H
#define GPUSORT_ROUTE_WEIGH_H

#include "ext/route/relay.h"

/* Whether the run is to be weighed before SQLite starts. */
bool weigh_is_due(struct relay *relay);

/* Returns whether SQLite's budget is spent. With `may_run` the statement is at rest, and the
 * kernels have then been tried. */
bool weigh_run(struct relay *relay, bool may_run);

/* For an overdue run that is on a row: whether it can be taken over, and its budget is spent. */
bool weigh_half_read_run(struct relay *relay);

/* For a run that SQLite has ended. Gives the reason if it was slow. */
void weigh_record_run(struct relay *relay, char reason[REASON_BYTES]);

/* For a run in the kernels that the application has not read to its end. What SQLite took for all
 * the rows then says nothing of the next run. */
void weigh_record_unread_rows(struct relay *relay);

#endif
