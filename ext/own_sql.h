/* The statements that gpusort prepares on the application's connection begin with this. It shows in
 * a trace, and the launcher hides statements by it. */
#ifndef GPUSORT_OWN_SQL_H
#define GPUSORT_OWN_SQL_H

#define OWN_SQL "/* gpusort */ "

#endif
