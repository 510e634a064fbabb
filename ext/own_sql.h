/* The statements that gpusort prepares on the application's connection begin with this. It shows in
 * a trace, and the launcher hides statements by it. */
#ifndef GPUSORT_OWN_SQL_H
#define GPUSORT_OWN_SQL_H

#define OWN_SQL "/* gpusort */ "

/* Those that call gpu_query, or hand it parameters, begin with this. */
#define FETCHING_SQL OWN_SQL "SELECT 1 "

#endif
