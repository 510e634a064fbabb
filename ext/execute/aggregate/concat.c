#include "ext/execute/aggregate/concat.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "ext/column/builder.h"

enum { TASK_ITEMS = 1 << 14, MOST_TASK_RESULTS = 1024 };

struct host_strings {
  struct vector codes;
  const struct dictionary *dictionary;
  bool is_utf16;
};

/* Everything here is on the host. */
struct joining {
  struct frames frames; /* one for each result */
  struct host_strings values, separators;
  /* The items that are not NULL; and for each item, and the end, how many of those come before. */
  uint32_t *present, *before;
  size_t longest;
  struct builder *builder;
  atomic_bool out_of_memory, builder_failed;
};

/* Read as UTF-16 text, a blob loses an odd last byte. */
static struct string string_at(const struct host_strings *strings, uint32_t item) {
  struct value value = vector_at(&strings->codes, item);
  if (value.tag != TAG_CODE)
    return (struct string){(const uint8_t *)"", 0, false};
  struct string string = dictionary_at(strings->dictionary, value.bits);
  string.length -= strings->is_utf16 ? string.length % 2 : 0;
  return string;
}

static size_t append(uint8_t *text, size_t length, struct string string) {
  if (text)
    memcpy(text + length, string.bytes, string.length);
  return length + string.length;
}

/* Writes a frame's text, or with NULL only measures it. Each value but the first follows its own
 * row's separator. False if there is no value. */
static bool join_frame(const struct joining *joining, uint32_t result, uint8_t *text,
                       size_t *length) {
  struct frame_pieces pieces = frame_pieces_of(&joining->frames, result);
  bool any = false;
  *length = 0;
  for (int piece = 0; piece < FRAME_PIECES; piece++)
    for (uint32_t i = joining->before[pieces.first[piece]]; i < joining->before[pieces.end[piece]];
         i++, any = true) {
      uint32_t item = joining->present[i];
      *length = any ? append(text, *length, string_at(&joining->separators, item)) : 0;
      *length = append(text, *length, string_at(&joining->values, item));
    }
  return any;
}

static void join_range(void *context, size_t first, size_t end, int worker) {
  struct joining *joining = context;
  uint8_t *text = NULL;
  for (size_t result = first, capacity = 0, length;
       result < end && !joining->out_of_memory && !joining->builder_failed; result++) {
    struct datum datum = {.value = value_null()};
    bool any = join_frame(joining, (uint32_t)result, NULL, &length);
    if (length > joining->longest) {
      datum.value = value_make(TAG_ERROR, (uintptr_t) "string or blob too big");
    } else if (any) {
      if (length >= capacity) {
        free(text);
        if (!(text = malloc(capacity = 2 * length + 1))) {
          joining->out_of_memory = true;
          break;
        }
      }
      join_frame(joining, (uint32_t)result, text, &length);
      datum = (struct datum){value_make(TAG_CODE, 0), {text, (uint32_t)length, false}};
    }
    if (!builder_put(joining->builder, worker, 0, (uint32_t)result, &datum))
      joining->builder_failed = true;
  }
  free(text);
}

static struct column *join_all(struct execution *execution, struct joining *joining,
                               uint32_t items) {
  struct control *control = execution->control;
  uint32_t count = joining->frames.count;
  size_t grain = MINIMUM((uint64_t)TASK_ITEMS * count / (items + 1) + 1, MOST_TASK_RESULTS);
  struct column *column = NULL;
  joining->out_of_memory = joining->builder_failed = false;
  joining->builder =
      builder_open(control, 1, control->threads, count, execution->query->plan->encoding);
  if (joining->builder && builder_extend(joining->builder, count) &&
      control_ranges(control, count, grain, join_range, joining) &&
      (!joining->out_of_memory || status_no_memory(execution->status)) &&
      (!joining->builder_failed || builder_explain(joining->builder)))
    builder_finish(joining->builder, count, &column);
  builder_close(joining->builder);
  return column;
}

static bool read_text(struct execution *execution, const struct relation *rows,
                      const struct expr *expr, struct array *array) {
  return evaluate_expr(execution, rows, expr, TRANSFORM_TEXT_AFFINITY, array) &&
         (!(array->tags & HAS_ERROR) || array_summarize(execution, array, 0));
}

static bool list_present(struct execution *execution, struct joining *joining, uint32_t count) {
  if (!(joining->before =
            job_allocate(&execution->host_job, count + (size_t)1, 2 * sizeof(uint32_t))))
    return false;
  joining->present = joining->before + count + 1;
  uint32_t found = 0;
  for (uint32_t item = 0; item < count; item++) {
    joining->before[item] = found;
    joining->present[found] = item;
    found += vector_at(&joining->values.codes, item).tag == TAG_CODE;
  }
  joining->before[count] = found;
  return true;
}

/* Replaces a list in the backend's memory, if there is one, by the same on the host. */
static bool bring_list(struct execution *execution, const uint32_t **list, size_t count) {
  return !*list || execution->job.backend->on_host ||
         (*list = execution_download(execution, *list, count * sizeof **list));
}

static bool bring_frames(struct execution *execution, struct frames *frames) {
  const uint32_t *ids = frames->peers.ids, *starts = frames->peers.starts;
  bool ok = bring_list(execution, &frames->firsts, frames->count) &&
            bring_list(execution, &frames->ends, frames->count) &&
            (frames->exclusion < EXCLUDE_GROUP ||
             (bring_list(execution, &ids, frames->count) &&
              bring_list(execution, &starts, frames->peers.count + (size_t)1)));
  frames->peers.ids = (uint32_t *)ids;
  frames->peers.starts = (uint32_t *)starts;
  return ok;
}

bool concat_of_frames(struct execution *execution, const struct function *function,
                      const struct relation *rows, const struct frames *frames,
                      struct array *result) {
  struct array values, separators;
  if (!read_text(execution, rows, function->argument, &values) ||
      !read_text(execution, rows, function->other, &separators))
    return false;
  struct joining joining = {*frames, .values.dictionary = values.dictionary,
                            .separators.dictionary = separators.dictionary,
                            .longest = (size_t)execution->query->dialect.longest_string};
  joining.values.is_utf16 = joining.separators.is_utf16 =
      execution->query->plan->encoding != ENCODING_UTF8;
  size_t mark = execution->host_job.block_count;
  struct column *column = NULL;
  execution->copied_rows = NULL;
  job_note(&execution->job, "concatenation");
  if (array_to_host(execution, &values, &joining.values.codes) &&
      array_to_host(execution, &separators, &joining.separators.codes) &&
      bring_frames(execution, &joining.frames) && list_present(execution, &joining, rows->count))
    WITH_ROOM(execution, column, join_all(execution, &joining, rows->count));
  execution_rewind_host(execution, mark);
  struct cached_column *cached = execution_adopt_nameless(execution, column);
  if (cached)
    *result = array_of_cached(cached, NO_TABLE);
  return cached;
}

/* With no keys there is one group, even of no rows. */
static bool find_groups(struct execution *execution, const struct keys *keys, const uint32_t *order,
                        struct segments *groups) {
  if (keys->count)
    return keys_split(execution, keys, order, groups);
  const uint32_t starts[] = {0, keys->relation->count};
  *groups = (struct segments){1, NULL, execution_upload(execution, starts, sizeof starts)};
  return groups->starts;
}

bool concat_of_groups(struct execution *execution, const struct function *function,
                      const struct keys *keys, struct array *result) {
  const struct relation *input = keys->relation;
  struct keys all = *keys;
  struct segments groups;
  struct relation rows;
  const uint32_t *order = NULL;
  if (!keys_add(execution, &all, function->order, function->order_count) ||
      (all.count && !(order = keys_order(execution, &all, 0, input->count))) ||
      !find_groups(execution, keys, order, &groups) ||
      !relation_select(execution, input, order, input->count, false, &rows))
    return false;
  struct frames frames = {groups.count, .firsts = groups.starts, .ends = groups.starts + 1};
  if (!concat_of_frames(execution, function, &rows, &frames, result))
    return false;
  relation_release(execution, &rows);
  return true;
}
