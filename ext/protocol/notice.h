/* What the application does that SQLite tells no extension of. The launcher and gpusort.connect see
 * it, and pass it on. The Python package has these numbers too. */
#ifndef GPUSORT_PROTOCOL_NOTICE_H
#define GPUSORT_PROTOCOL_NOTICE_H

enum notice {
  NOTICE_SQL,            /* it is about to run this text */
  NOTICE_RELEASE_MEMORY, /* it has asked the connection for that */
  NOTICE_COLLATION,      /* it has defined the collation that the text names */
  NOTICE_DESERIALIZE,    /* it has replaced a database by an image */
  NOTICE_FOREIGN_VTAB    /* it has connected a virtual table that may be of its own making */
};

#endif
