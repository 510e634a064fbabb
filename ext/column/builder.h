/* Builds columns of equal length from values that arrive in order, or from several threads.
 *
 * Each worker has strings of its own, so workers share nothing but the count of bytes. */
#ifndef GPUSORT_COLUMN_BUILDER_H
#define GPUSORT_COLUMN_BUILDER_H

#include "ext/column/column.h"

/* ROW_NONE is no row, and a count must differ from it too. */
#define COLUMN_ROW_LIMIT (UINT32_MAX - 1)

/* Fails if there are more than that. */
bool column_rows_can_be_numbered(struct status *status, uint64_t rows);

/* Fails with STATUS_LIMIT if `bytes` is more than control->room. */
bool column_fits(struct control *control, size_t bytes);

/* The tightest summary. False only on an interrupt. */
bool column_summarize(struct control *control, struct vector values, uint32_t count,
                      struct summary *summary);

/* Whether a set of HAS_ bits has more than one. */
static inline bool tags_are_mixed(unsigned tags) {
  return tags & (tags - 1);
}

static inline bool tags_are_alike(const uint8_t *tags, size_t count) {
  return count == 0 || memcmp(tags, tags + 1, count - 1) == 0;
}

/* Drops the tags if the summary shows them all alike. */
void column_drop_tags(struct column *column);

struct builder;

/* Room for `rows` rows is set aside, as far as control->room goes, but costs nothing until it is
 * written. NULL on failure. */
struct builder *builder_open(struct control *control, int columns, int workers, uint64_t rows,
                             enum encoding encoding);
void builder_close(struct builder *builder); /* NULL is allowed */

/* From now on, look for repeats among the strings however rarely that finds one. */
void builder_keep_distinct(struct builder *builder);

/* Hands over the columns, of which every row has been written. */
bool builder_finish(struct builder *builder, uint64_t rows, struct column **out);

/* For the calling thread alone. */

/* Takes the page faults for about this many rows now. mixed[i] says that column i is
 * likely to need its tags. */
bool builder_touch(struct builder *builder, uint64_t rows, const bool *mixed);
/* Makes room for rows below `rows`. */
bool builder_extend(struct builder *builder, uint64_t rows);
bool builder_set(struct builder *builder, int column, uint32_t row, const struct datum *datum);

/* For workers. After a failure, builder_explain puts the cause in the control's status. */

/* Asks for `rows` more rows in every column, out of those that builder_open was told of. */
bool builder_claim(struct builder *builder, size_t rows);
/* Wherever a value has TAG_CODE, sets its bits to stand for the string at the same index. Only this
 * builder understands them. Many at once is quicker, as their cache misses overlap. */
bool builder_intern(struct builder *builder, int worker, int column, const struct string *strings,
                    struct output values, size_t count);
void builder_store(struct builder *builder, int worker, int column, size_t first_row,
                   struct output values, size_t count);
/* A value at a time, in a row that has been made room for; or the same as in a row that this worker
 * has written. */
bool builder_put(struct builder *builder, int worker, int column, uint32_t row,
                 const struct datum *datum);
void builder_repeat(struct builder *builder, int column, uint32_t row, uint32_t earlier_row);
/* For worker 0: tells the control's listener that the rows below `rows` are stored. */
void builder_announce(struct builder *builder, size_t rows);
bool builder_explain(struct builder *builder); /* returns false */

#endif
