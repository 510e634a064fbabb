/* What the gpusort command tells the library that it preloads. */
#ifndef GPUSORT_LAUNCHER_ENVIRONMENT_H
#define GPUSORT_LAUNCHER_ENVIRONMENT_H

#define VARIABLE_SETTINGS "GPUSORT_SETTINGS" /* lines of name=value */
#define VARIABLE_ALLOW_CONTROL "GPUSORT_ALLOW_CONTROL"
#define VARIABLE_REPORT "GPUSORT_REPORT" /* the file that holds a struct tally */

#endif
