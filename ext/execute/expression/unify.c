#include "ext/execute/expression/unify.h"

#include "ext/column/recode.h"
#include "ext/execute/expression/few_values.h"
#include "ext/execute/expression/ranking.h"
#include "ext/execute/expression/transform.h"

/* More would make long names, for a union that is unlikely to be made again from the same columns.
 */
enum { MOST_CACHED = 3 };

/* The name of `array` recoded for `others`, among which it may be. NULL on failure. */
static const char *name_among(struct execution *execution, const struct array *array,
                              const char *how, struct array *const *others, int count,
                              enum collation collation) {
  struct printer printer = {.arena = &execution->arena, .status = execution->status};
  for (int i = -1; i < count; i++) {
    const struct array *named = i < 0 ? array : others[i];
    print_text(&printer, i == 0 ? how : i > 0 ? ", " : "");
    print_text(&printer, named->cached->derived ? "{" : "{column ");
    print_text(&printer, named->cached->name);
    print_text(&printer, i < 0 ? "}" : "} of ");
    print_text(&printer, i < 0 ? "" : execution->query->snapshots[named->table]->source);
  }
  print_text(&printer, " by ");
  print_text(&printer, collation_names[collation]);
  return printer.text;
}

/* With no name, there is none to find. */
static bool find(struct execution *execution, const struct array *array, const char *name,
                 struct cached_column **found) {
  *found = NULL;
  return !name || execution_find(execution, array->table, name, true, found);
}

static bool replace(struct array *array, struct cached_column *cached) {
  if (cached)
    array_replace_cached(array, cached);
  return cached;
}

/* Makes the array a column on the host, of no more rows than its own unless it is cached by name.
 */
static bool to_column(struct execution *execution, struct array *array, bool keep_whole) {
  return (array->cached && (keep_whole || array->cached->column->count <= array->count)) ||
         array_move_to_column(execution, array);
}

static bool recode(struct execution *execution, struct array *array, struct dictionary *dictionary,
                   const char *name) {
  if (!to_column(execution, array, name))
    return false;
  double start = control_now_ms();
  struct column *column;
  WITH_ROOM(execution, column,
            column_recode(execution->control, array->cached->column, dictionary));
  execution->load_ms += name ? control_now_ms() - start : 0;
  return replace(array, execution_adopt(execution, column, array->table, label_derived(name)));
}

/* Each was made from its own table's present rows. If they all have one dictionary, they were made
 * together. */
static bool take_from_cache(struct execution *execution, struct array *const *arrays,
                            const char *const *names, int count, bool *found) {
  struct cached_column *cached[MOST_CACHED];
  *found = true;
  for (int i = 0; *found && i < count; i++) {
    if (!find(execution, arrays[i], names[i], &cached[i]))
      return false;
    *found = cached[i] && cached[i]->column->dictionary == cached[0]->column->dictionary;
  }
  for (int i = 0; *found && i < count; i++)
    replace(arrays[i], cached[i]);
  return true;
}

static bool merge(struct execution *execution, struct array *const *arrays,
                  const char *const *names, int count, enum collation collation) {
  struct dictionary **dictionaries =
      execution_allocate(execution, (size_t)count, sizeof *dictionaries);
  if (!dictionaries)
    return false;
  for (int i = 0; i < count; i++)
    dictionaries[i] = arrays[i]->dictionary;
  struct column *merged;
  WITH_ROOM(execution, merged,
            dictionaries_merge(execution->control, dictionaries, count, collation));
  bool ok = merged;
  for (int i = 0; ok && i < count; i++)
    ok = recode(execution, arrays[i], merged->dictionary, names ? names[i] : NULL);
  column_release(merged);
  return ok;
}

static bool share_ranked_dictionary(struct array *const *arrays, int count,
                                    enum collation collation) {
  for (int i = 0; i < count; i++)
    if (arrays[i]->dictionary != arrays[0]->dictionary)
      return false;
  return count == 0 || dictionary_is_ranked(arrays[0]->dictionary, collation);
}

/* Ranking each array by itself could give each a dictionary of just its own rows' strings. */
static bool rank_one_column(struct execution *execution, struct array *const *arrays, int count,
                            enum collation collation) {
  struct cached_column *ranked =
      rank_cached(execution, arrays[0]->cached, arrays[0]->table, collation);
  for (int i = 0; i < count; i++)
    replace(arrays[i], ranked);
  return ranked;
}

bool unify_arrays(struct execution *execution, struct array *const *arrays, int count,
                  enum collation collation) {
  struct array **strings = execution_allocate(execution, (size_t)count, sizeof *strings);
  int string_count = 0;
  bool named = true, one_column = true;
  for (int i = 0; strings && i < count; i++)
    if (arrays[i]->tags & HAS_CODE) {
      strings[string_count++] = arrays[i];
      named &= array_is_named(arrays[i]);
      one_column &= arrays[i]->cached == strings[0]->cached;
    }
  if (!strings || share_ranked_dictionary(strings, string_count, collation))
    return strings;
  if (string_count == 1)
    return transform_array(execution, strings[0], transform_rank(collation));
  if (named && one_column)
    return rank_one_column(execution, strings, string_count, collation);
  if (!named || string_count > MOST_CACHED)
    return merge(execution, strings, NULL, string_count, collation);
  const char *names[MOST_CACHED];
  for (int i = 0; i < string_count; i++)
    if (!(names[i] = name_among(execution, strings[i], " ranked among ", strings, string_count,
                                collation)))
      return false;
  bool found;
  return take_from_cache(execution, strings, names, string_count, &found) &&
         (found || merge(execution, strings, names, string_count, collation));
}

static uint32_t rows_to_recode(const struct array *array) {
  return array_is_named(array) ? array->cached->column->count : array->count;
}

bool unify_for_equality(struct execution *execution, struct array *a, struct array *b,
                        enum collation collation) {
  if (!(a->tags & b->tags & HAS_CODE))
    return true;
  if (array_is_named(a) && a->cached == b->cached)
    return unify_arrays(execution, (struct array *[]){a, b}, 2, collation);
  struct array *kept = rows_to_recode(a) >= rows_to_recode(b) ? a : b, *changed = kept == a ? b : a;
  if (!transform_array(execution, kept, transform_rank(collation)))
    return false;
  if (!(kept->tags & HAS_CODE) || changed->dictionary == kept->dictionary)
    return true;
  const char *name = NULL;
  if (array_is_named(kept) && array_is_named(changed) &&
      !(name = name_among(execution, changed, " in the codes of ", &kept, 1, collation)))
    return false;
  struct cached_column *cached;
  if (!find(execution, changed, name, &cached))
    return false;
  return cached && cached->column->dictionary == kept->dictionary
             ? replace(changed, cached)
             : recode(execution, changed, kept->dictionary, name);
}
