#include "ext/bind/builtin.h"

#include "ext/parse/token.h"

enum { MANY = LIMIT_ARGUMENTS };

#define FORM_OF(tags)                                                                              \
  ((tags) == HAS_CODE ? BUILTIN_TEXT : (HAS_CODE & (tags)) ? BUILTIN_ANY : BUILTIN_NUMBER)
#define AS_BUILTIN(id, name, least, most, tags, place)                                             \
  {name,                                                                                           \
   least,                                                                                          \
   most,                                                                                           \
   (place) == NOT_A_DATE ? FORM_OF(tags) : BUILTIN_DATE,                                           \
   .function = CALL_##id,                                                                          \
   .time_place = (place)},

static const struct builtin builtins[] = {
    SQL_FUNCTIONS(AS_BUILTIN) SQL_SYNONYMS(AS_BUILTIN)
    /* Aggregates and window functions. */
    {"count", 0, 1, BUILTIN_AGGREGATE, .kind = FUNCTION_COUNT},
    {"sum", 1, 1, BUILTIN_AGGREGATE, .kind = FUNCTION_SUM},
    {"total", 1, 1, BUILTIN_AGGREGATE, .kind = FUNCTION_TOTAL},
    {"avg", 1, 1, BUILTIN_AGGREGATE, .kind = FUNCTION_AVG},
    {"min", 1, 1, BUILTIN_AGGREGATE, .kind = FUNCTION_MIN},
    {"max", 1, 1, BUILTIN_AGGREGATE, .kind = FUNCTION_MAX},
    {"median", 1, 1, BUILTIN_AGGREGATE, .kind = FUNCTION_PERCENTILE},
    {"percentile", 2, 2, BUILTIN_AGGREGATE, .kind = FUNCTION_PERCENTILE},
    {"group_concat", 1, 2, BUILTIN_AGGREGATE, .kind = FUNCTION_CONCAT},
    {"string_agg", 2, 2, BUILTIN_AGGREGATE, .kind = FUNCTION_CONCAT},
    {"first_value", 1, 1, BUILTIN_WINDOW, .kind = FUNCTION_NTH_VALUE},
    {"nth_value", 2, 2, BUILTIN_WINDOW, .kind = FUNCTION_NTH_VALUE},
    {"last_value", 1, 1, BUILTIN_WINDOW, .kind = FUNCTION_LAST_VALUE},
    {"percent_rank", 0, 0, BUILTIN_WINDOW, .kind = FUNCTION_PERCENT_RANK},
    {"cume_dist", 0, 0, BUILTIN_WINDOW, .kind = FUNCTION_CUME_DIST},
    {"ntile", 1, 1, BUILTIN_WINDOW, .kind = FUNCTION_NTILE},
    {"row_number", 0, 0, BUILTIN_WINDOW, .kind = FUNCTION_ROW_NUMBER},
    {"rank", 0, 0, BUILTIN_WINDOW, .kind = FUNCTION_RANK},
    {"dense_rank", 0, 0, BUILTIN_WINDOW, .kind = FUNCTION_DENSE_RANK},
    {"lag", 1, 3, BUILTIN_WINDOW, .kind = FUNCTION_SHIFT},
    {"lead", 1, 3, BUILTIN_WINDOW, .kind = FUNCTION_SHIFT},
    /* Core. */
    {"abs", 1, 1, .form = BUILTIN_ABS},
    {"coalesce", 2, MANY, .form = BUILTIN_COALESCE},
    {"ifnull", 2, 2, .form = BUILTIN_COALESCE},
    {"nullif", 2, 2, .form = BUILTIN_NULLIF},
    {"iif", 2, MANY, .form = BUILTIN_IF},
    {"if", 2, MANY, .form = BUILTIN_IF},
    {"likely", 1, 1, .form = BUILTIN_HINT},
    {"unlikely", 1, 1, .form = BUILTIN_HINT},
    {"likelihood", 2, 2, .form = BUILTIN_HINT},
    {"min", 2, MANY, .form = BUILTIN_EXTREME},
    {"max", 2, MANY, .form = BUILTIN_EXTREME},
    {"unicode", 1, 1, .form = BUILTIN_NUMBER},
    {"char", 0, MANY, .form = BUILTIN_TEXT},
    {"concat", 1, MANY, .form = BUILTIN_TEXT},
    {"concat_ws", 2, MANY, .form = BUILTIN_TEXT},
    {"format", 0, MANY, .form = BUILTIN_TEXT},
    {"hex", 1, 1, .form = BUILTIN_TEXT},
    {"printf", 0, MANY, .form = BUILTIN_TEXT},
    {"quote", 1, 1, .form = BUILTIN_ANY},
    {"soundex", 1, 1, .form = BUILTIN_TEXT},
    {"unhex", 1, 2, .form = BUILTIN_TEXT},
    {"unistr", 1, 1, .form = BUILTIN_TEXT},
    {"zeroblob", 1, 1, .form = BUILTIN_TEXT},
    /* Dates. */
    {"current_date", 0, 0, .form = BUILTIN_CURRENT},
    {"current_time", 0, 0, .form = BUILTIN_CURRENT},
    {"current_timestamp", 0, 0, .form = BUILTIN_CURRENT},
    {"timediff", 2, 2, .form = BUILTIN_DATE},
    /* Mathematics. */
    {"acos", 1, 1, .form = BUILTIN_NUMBER},
    {"acosh", 1, 1, .form = BUILTIN_NUMBER},
    {"asin", 1, 1, .form = BUILTIN_NUMBER},
    {"asinh", 1, 1, .form = BUILTIN_NUMBER},
    {"atan", 1, 1, .form = BUILTIN_NUMBER},
    {"atan2", 2, 2, .form = BUILTIN_NUMBER},
    {"atanh", 1, 1, .form = BUILTIN_NUMBER},
    {"cos", 1, 1, .form = BUILTIN_NUMBER},
    {"cosh", 1, 1, .form = BUILTIN_NUMBER},
    {"degrees", 1, 1, .form = BUILTIN_NUMBER},
    {"exp", 1, 1, .form = BUILTIN_NUMBER},
    {"ln", 1, 1, .form = BUILTIN_NUMBER},
    {"log", 1, 2, .form = BUILTIN_NUMBER},
    {"log10", 1, 1, .form = BUILTIN_NUMBER},
    {"log2", 1, 1, .form = BUILTIN_NUMBER},
    {"mod", 2, 2, .form = BUILTIN_NUMBER},
    {"pi", 0, 0, .form = BUILTIN_NUMBER},
    {"pow", 2, 2, .form = BUILTIN_NUMBER},
    {"power", 2, 2, .form = BUILTIN_NUMBER},
    {"radians", 1, 1, .form = BUILTIN_NUMBER},
    {"sin", 1, 1, .form = BUILTIN_NUMBER},
    {"sinh", 1, 1, .form = BUILTIN_NUMBER},
    {"tan", 1, 1, .form = BUILTIN_NUMBER},
    {"tanh", 1, 1, .form = BUILTIN_NUMBER},
    /* JSON, less the functions that ask whether an argument came from another JSON function: a
     * column does not remember that. */
    {"->", 2, 2, .form = BUILTIN_TEXT},
    {"json", 1, 1, .form = BUILTIN_TEXT},
    {"json_patch", 2, 2, .form = BUILTIN_TEXT},
    {"json_remove", 1, MANY, .form = BUILTIN_TEXT},
    {"json_type", 1, 2, .form = BUILTIN_TEXT},
    {"json_extract", 0, 1, .form = BUILTIN_ANY},
    {"json_extract", 3, MANY, .form = BUILTIN_ANY},
    {"json_array_length", 1, 2, .form = BUILTIN_NUMBER},
    {"json_valid", 1, 2, .form = BUILTIN_NUMBER},
};

bool name_has_gpu_prefix(const char *name) {
  return token_is((struct token){TOKEN_WORD, name, strnlen(name, 4)}, "GPU_");
}

const struct builtin *builtin_find(const char *name, int argument_count) {
  bool prefixed = name_has_gpu_prefix(name);
  const struct builtin *found = NULL;
  for (const struct builtin *at = builtins; at < builtins + LENGTH_OF(builtins); at++) {
    if (!names_equal(at->name, name + (prefixed ? 4 : 0)) ||
        (prefixed && at->form != BUILTIN_AGGREGATE))
      continue;
    if (builtin_takes(at, argument_count))
      return at;
    found = at;
  }
  return found;
}
