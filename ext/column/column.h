/* A column on the host: values in row order, and the dictionary behind its codes.
 *
 * Columns are counted by reference, from any thread. One never changes while anyone can read it:
 * only splice.h reuses the memory of a column that has no other user. */
#ifndef GPUSORT_COLUMN_COLUMN_H
#define GPUSORT_COLUMN_COLUMN_H

#include <stdatomic.h>

#include "ext/column/datum.h"
#include "kernels/common/control.h"
#include "kernels/common/summary.h"

/* Strings by code. One string may have several codes until the dictionary is ranked. It may have
 * strings that no row holds. */
struct dictionary;

struct column {
  atomic_int references;
  uint32_t count;
  struct vector values;          /* owned; no rows, and no tags unless they differ */
  struct summary summary;        /* the tightest, though a splice can leave the exponents loose */
  struct dictionary *dictionary; /* NULL without codes; may be shared between columns */
  size_t spare_rows; /* that its memory has room for, and that cost nothing until written */
};

struct column *column_retain(struct column *column);
void column_release(struct column *column); /* NULL is allowed */

/* Host memory, with the dictionary's. */
size_t column_bytes(const struct column *column);

struct datum column_at(const struct column *column, uint32_t row);

/* A column of `count` values for the caller to write through *out, tags included, and then seal.
 * It retains the dictionary, which may be NULL. NULL on failure. */
struct column *column_create(struct control *control, uint32_t count, struct dictionary *dictionary,
                             struct output *out);

/* Computes the summary, and drops the tags if all are alike. */
bool column_seal(struct control *control, struct column *column);

/* A new column whose codes are ranks under the collation: strings that tie share one code. Under
 * BINARY it holds the very same values. The column must have a dictionary. NULL on failure. */
struct column *column_rank(struct control *control, const struct column *column,
                           enum collation collation);

uint32_t dictionary_count(const struct dictionary *dictionary);
struct string dictionary_at(const struct dictionary *dictionary, uint64_t code);

/* The string of one of `count` items that are read in turn. Those of a large dictionary lie far
 * apart, so it also starts to bring later ones into the processor's cache. */
struct string dictionary_at_ahead(const struct dictionary *dictionary, const struct vector *codes,
                                  size_t item, size_t count);

bool dictionary_is_ranked(const struct dictionary *dictionary, enum collation collation);

/* In a ranked dictionary, the number of strings before this one, and whether the next ties it. */
uint32_t dictionary_search(const struct dictionary *dictionary, struct string string, bool *found);

/* Facts about the strings, worked out once. */
enum { STRINGS_TEXT = 1, STRINGS_BLOB = 2, STRINGS_MAY_BE_NUMBERS = 4, STRINGS_MAY_TELL_TIME = 8 };
unsigned dictionary_contents(const struct dictionary *dictionary);

#endif
