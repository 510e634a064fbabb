/* Lets one side go on from the rows that the other has given, by skipping them.
 *
 * That needs the same rows in the same order. So the snapshot is pinned, the connection must not
 * have written, and a row that went out is compared: the last, or after a stop in the middle of a
 * step, the one that followed the last reading of the clock. */
#ifndef GPUSORT_ROUTE_TAKEOVER_H
#define GPUSORT_ROUTE_TAKEOVER_H

#include "ext/route/relay.h"

/* Pins the tables of a bound route, unless that has been done. It fails as a route's functions do.
 */
bool takeover_pin(struct relay *relay);
void takeover_unpin(struct relay *relay);

/* For a bound run that is on a row: whether it may be stopped from now on. */
bool takeover_prepare(struct relay *relay);

/* After that, notes the row that SQLite is on. */
void takeover_note_row(struct relay *relay);

/* Whether the kernels' result has that row in its place. If not, sets the route's reason. */
bool takeover_follows_on(const struct relay *relay, struct run *run);

#endif
