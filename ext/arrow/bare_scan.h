/* Recognizes a statement that only passes on the rows of one gpusort table.
 *
 * Once such a statement has given its first row, the table's scan has all the others, and they can
 * be taken as columns. SQLite's own program for the statement is the proof. It is not a stable
 * interface, so whatever is not understood leaves the rows to be read one by one. */
#ifndef GPUSORT_ARROW_BARE_SCAN_H
#define GPUSORT_ARROW_BARE_SCAN_H

#include "ext/vtab/scan.h"

/* The statement is on its first row, for which it started the scan. True if its rows are the
 * scan's, as far as the query's limit; outputs[i] is then the scan's output for its column i. */
bool bare_scan_match(sqlite3_stmt *statement, struct scan *scan, int *outputs);

#endif
