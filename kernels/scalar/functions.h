/* The scalar functions that the kernels have.
 *
 * To add one, write SCALAR_FUNCTION(name) in a header that interpret.h includes, and list it here.
 */
#ifndef GPUSORT_SCALAR_FUNCTIONS_H
#define GPUSORT_SCALAR_FUNCTIONS_H

#include "kernels/common/value.h"

enum { ANY_ARGUMENTS = 127, NOT_A_DATE = -1 };

/* X(function, name in SQL, least and most arguments, tags besides NULL, place of the time value) */
#define SQL_FUNCTIONS(X)                                                                           \
  X(concatenate, "||", 2, 2, HAS_CODE, NOT_A_DATE)                                                 \
  X(glob, "glob", 2, 2, HAS_INTEGER, NOT_A_DATE)                                                   \
  X(instr, "instr", 2, 2, HAS_INTEGER, NOT_A_DATE)                                                 \
  X(length, "length", 1, 1, HAS_INTEGER, NOT_A_DATE)                                               \
  X(like, "like", 2, 3, HAS_INTEGER, NOT_A_DATE)                                                   \
  X(lower, "lower", 1, 1, HAS_CODE, NOT_A_DATE)                                                    \
  X(ltrim, "ltrim", 1, 2, HAS_CODE, NOT_A_DATE)                                                    \
  X(octet_length, "octet_length", 1, 1, HAS_INTEGER, NOT_A_DATE)                                   \
  X(replace, "replace", 3, 3, HAS_CODE | HAS_NUMBER, NOT_A_DATE)                                   \
  X(rtrim, "rtrim", 1, 2, HAS_CODE, NOT_A_DATE)                                                    \
  X(substr, "substr", 2, 3, HAS_CODE, NOT_A_DATE)                                                  \
  X(trim, "trim", 1, 2, HAS_CODE, NOT_A_DATE)                                                      \
  X(typeof, "typeof", 1, 1, HAS_CODE, NOT_A_DATE)                                                  \
  X(upper, "upper", 1, 1, HAS_CODE, NOT_A_DATE)                                                    \
  X(json_arrow, "->>", 2, 2, HAS_CODE | HAS_NUMBER, NOT_A_DATE)                                    \
  X(json_extract, "json_extract", 2, 2, HAS_CODE | HAS_NUMBER, NOT_A_DATE)                         \
  X(ceil, "ceil", 1, 1, HAS_NUMBER, NOT_A_DATE)                                                    \
  X(floor, "floor", 1, 1, HAS_NUMBER, NOT_A_DATE)                                                  \
  X(round, "round", 1, 2, HAS_REAL, NOT_A_DATE)                                                    \
  X(sign, "sign", 1, 1, HAS_INTEGER, NOT_A_DATE)                                                   \
  X(sqrt, "sqrt", 1, 1, HAS_REAL, NOT_A_DATE)                                                      \
  X(trunc, "trunc", 1, 1, HAS_NUMBER, NOT_A_DATE)                                                  \
  X(date, "date", 0, ANY_ARGUMENTS, HAS_CODE, 0)                                                   \
  X(datetime, "datetime", 0, ANY_ARGUMENTS, HAS_CODE, 0)                                           \
  X(julianday, "julianday", 0, ANY_ARGUMENTS, HAS_REAL, 0)                                         \
  X(strftime, "strftime", 1, ANY_ARGUMENTS, HAS_CODE, 1)                                           \
  X(time, "time", 0, ANY_ARGUMENTS, HAS_CODE, 0)                                                   \
  X(unixepoch, "unixepoch", 0, ANY_ARGUMENTS, HAS_NUMBER, 0)

/* Second names for some of those. */
#define SQL_SYNONYMS(X)                                                                            \
  X(ceil, "ceiling", 1, 1, HAS_NUMBER, NOT_A_DATE)                                                 \
  X(substr, "substring", 2, 3, HAS_CODE, NOT_A_DATE)

/* The conversions, and a key for sorting strings, which SQL does not call by name. */
#define UNNAMED_FUNCTIONS(X)                                                                       \
  X(numeric_affinity, NULL, 1, 1, HAS_CODE | HAS_NUMBER, NOT_A_DATE)                               \
  X(text_affinity, NULL, 1, 1, HAS_CODE, NOT_A_DATE)                                               \
  X(operand, NULL, 1, 1, HAS_NUMBER, NOT_A_DATE)                                                   \
  X(addend, NULL, 1, 1, HAS_NUMBER, NOT_A_DATE)                                                    \
  X(cast_blob, NULL, 1, 1, HAS_CODE, NOT_A_DATE)                                                   \
  X(cast_numeric, NULL, 1, 1, HAS_NUMBER, NOT_A_DATE)                                              \
  X(word_at, NULL, 2, 2, HAS_INTEGER, NOT_A_DATE)                                                  \
  X(cast_text, NULL, 1, 1, HAS_CODE, NOT_A_DATE)

#define SCALAR_FUNCTIONS(X) SQL_FUNCTIONS(X) UNNAMED_FUNCTIONS(X)

#define AS_ENUMERATOR(function, ...) CALL_##function,
enum scalar_function { CALL_NONE, SCALAR_FUNCTIONS(AS_ENUMERATOR) };
#undef AS_ENUMERATOR

#endif
