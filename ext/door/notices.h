/* Acts on what the application does that SQLite tells no extension of. */
#ifndef GPUSORT_DOOR_NOTICES_H
#define GPUSORT_DOOR_NOTICES_H

#include "ext/protocol/notice.h"
#include "ext/vtab/connection.h"

/* Whether running this text calls for a NOTICE_SQL. It takes some tens of nanoseconds. */
bool notice_is_due(const char *sql);

void notice_take(struct connection *connection, enum notice notice, const char *text);

#endif
