/* One execution of a query on one backend: its memory, and the cached columns that it holds.
 *
 * The job owns all the backend's memory, and the arena all the bookkeeping. So whatever fails may
 * simply return, and execution_start or execution_end frees what it left. */
#ifndef GPUSORT_RELATION_EXECUTION_H
#define GPUSORT_RELATION_EXECUTION_H

#include "ext/cache/device_copy.h"
#include "ext/engine/report.h"
#include "ext/execute/relation/query.h"

struct execution;

/* What the folders above do for those below, which may not call them by name. */
struct execution_hooks {
  struct cached_column *(*load_on_demand)(struct execution *execution, int table, int column);
  enum effort (*effort)(const struct execution *execution);
};

struct execution {
  struct engine *engine;
  const struct query *query;
  struct control *control;
  struct status *status;
  const struct execution_hooks *hooks;
  uint32_t number; /* among the engine's, from 1 */
  struct policies policies;
  struct job job;      /* on the chosen backend */
  struct job host_job; /* for what is handed to SQLite */
  const struct kernels *kernels;
  struct arena arena;

  struct usage usage;
  struct cached_column ***table_columns; /* by table and position; NULL until it is loaded */
  struct constant *variables;            /* by an expression's id */
  /* By a node's id: the rows of a shared input or of a subquery, and the domain of a
   * NODE_CORRELATE. One that has not been made has no parts. */
  struct relation *kept;
  struct cached_column **held;
  size_t held_count, held_capacity;

  bool skipping;      /* what runs now is below a node that keeps no row, so scans give none */
  bool inexact;       /* some row may not meet a constraint */
  bool random_access; /* output is read sparsely, so a cached column is not worth gathering */
  const uint32_t *copied_rows, *host_rows; /* the last list that was copied to the host */
  double load_ms;
  struct allocations allocations;
  struct reading reading;
};

/* End it even after a failure. */
bool execution_init(struct execution *execution, struct engine *engine, const struct query *query,
                    const struct execution_hooks *hooks);

/* Begins, or begins again, with no memory on the backend. The tables' columns stay held. */
void execution_start(struct execution *execution, struct backend *backend);
void execution_end(struct execution *execution);

/* Whether the query reads one of the node's own columns. */
static inline bool column_is_used(const struct execution *execution, const struct node *node,
                                  int position) {
  return execution->usage.of_node[node->id][position];
}

/* Whether the kernels read a table's column. One that is only shown can stay on the host. */
static inline bool kernels_read_column(const struct execution *execution, int table, int column) {
  return execution->usage.of_table[table][column] & (USED_BY_NODE | USED_IN_OUTPUT);
}

/* Zeroed, in the arena. NULL on failure. */
void *execution_allocate(struct execution *execution, size_t count, size_t item_bytes);

uint32_t *execution_allocate_rows(struct execution *execution, size_t count);

/* A copy of the host's memory in the job. NULL on failure. */
void *execution_upload(struct execution *execution, const void *memory, size_t bytes);

/* A copy of the backend's memory in host_job. NULL on failure. */
void *execution_download(struct execution *execution, const void *memory, size_t bytes);

/* Releases the job's blocks, from number `floor` on, that no relation refers to. */
void execution_collect(struct execution *execution, size_t floor);

/* Releases the blocks of host_job from number `mark` on, among which may be the copied rows. */
void execution_rewind_host(struct execution *execution, size_t mark);

/* Takes over the caller's hold on a column, also on failure, for the rest of the execution. The
 * column may be NULL, and then so is the result. */
struct cached_column *execution_keep(struct execution *execution, struct cached_column *cached);

/* Looks in the table's snapshot for a column that is up to date, and holds it. *found is NULL if
 * there is none. */
bool execution_find(struct execution *execution, int table, const char *name, bool derived,
                    struct cached_column **found);

/* A held column with this dictionary, preferably one that has it on the GPU; or NULL. */
struct cached_column *execution_find_strings(const struct execution *execution,
                                             const struct dictionary *dictionary);

/* The same, but it makes a column of no rows if need be. NULL on failure. */
struct cached_column *execution_hold_strings(struct execution *execution,
                                             struct dictionary *dictionary);

/* Lets go of the nameless columns among those held after the first `count`. */
void execution_release_nameless(struct execution *execution, size_t count);

/* Holds a new column, and if it has a name lists it in the table's snapshot. The column may be NULL
 * after a failure, and then so is the result. */
enum { NO_TABLE = -1 };
struct cached_column *execution_adopt(struct execution *execution, struct column *column, int table,
                                      struct column_label label);

/* The name may be NULL. */
static inline struct column_label label_derived(const char *name) {
  return (struct column_label){name ? name : "", true, false};
}

static inline struct column_label label_of(const struct cached_column *cached) {
  return (struct column_label){cached->name, cached->derived, cached->owner != NULL};
}

static inline struct cached_column *execution_adopt_nameless(struct execution *execution,
                                                             struct column *column) {
  return execution_adopt(execution, column, NO_TABLE, label_derived(NULL));
}

/* Repeats a call that builds columns, with more of the cache evicted each time they do not fit. */
#define WITH_ROOM(execution, result, call)                                                         \
  do {                                                                                             \
    cache_offer_room(&(execution)->engine->cache, (execution)->control);                           \
    (result) = (call);                                                                             \
  } while (!(result) && execution_made_room(execution))
bool execution_made_room(struct execution *execution);

#endif
