/* One execution of a query on one backend. Private to the engine.
 *
 * A run is a stack of levels, each a list of rows of the one below. Values are never carried from
 * level to level: they are read through the composed lists when a step or the output needs them.
 * Everything is computed for the rows of the top level. */
#ifndef GPUSORT_ENGINE_RUN_H
#define GPUSORT_ENGINE_RUN_H

#include "ext/engine/faults.h"
#include "ext/engine/query.h"

/* A value for each row of a level. */
struct series {
  /* If set, the values are this column's, and of `vector` only the rows are known: series_vector
   * uploads it when a kernel first needs it. */
  struct cached *cached;
  struct vector vector;
  struct dictionary *dictionary;
  unsigned tags; /* that may occur */
  bool summarized;
  struct summary summary;
};

struct level {
  uint32_t count;
  const uint32_t *rows; /* of the level below; NULL for its first `count` */
};

struct slot {
  bool ready;
  int level;
  struct series series;
};

struct run {
  struct engine *engine;
  const struct query *query;
  struct control *control;
  struct status *status;
  struct policies policies;
  struct job job;      /* on the chosen backend */
  struct job host_job; /* for what is handed to SQLite */
  const struct kernels *kernels;

  int top;
  struct level *levels;
  int mapped; /* maps[j] takes the top level's rows to level j, for j from `mapped` up */
  const uint32_t **maps;
  bool in_source_order;
  bool random_access; /* output is read sparsely, so a cached column is not worth gathering */
  const uint32_t *pending_order; /* kept by run_sweep, like a level's rows */

  uint8_t *needs;
  struct slot *slots;
  struct cached **held;
  size_t held_count, held_capacity;
  const uint32_t *copied_rows, *host_rows; /* the last list that was copied to the host */
  double load_ms;
  struct arena arena;
};

/* run.c: levels and memory. */

bool run_init(struct run *run, struct engine *engine, const struct query *query);

/* Begins, or begins again, at level 0. Source columns stay held. */
void run_start(struct run *run, struct backend *backend);
void run_end(struct run *run);

static inline uint32_t run_count(const struct run *run) {
  return run->levels[run->top].count;
}

void run_push(struct run *run, const uint32_t *rows, uint32_t count);
void run_pop(struct run *run);
bool run_map(struct run *run, int level, const uint32_t **rows);

uint32_t *run_allocate_rows(struct run *run, size_t count);

/* Space for values, and the series that they will be. */
bool run_allocate_series(struct run *run, uint32_t count, unsigned tags, bool with_tags,
                         struct series *series, struct output *out);

/* Releases the job's blocks from number `floor` on that no level or slot uses. */
void run_sweep(struct run *run, size_t floor);

/* Keeps a column for the rest of the run. */
bool run_hold(struct run *run, struct cached *cached);

/* Lets go of the nameless columns among those held after the first `count`. */
void run_let_go(struct run *run, size_t count);

/* Puts a new column in the cache under `name`, if there is one, and holds it. The column may be
 * NULL after a failure, and then so is the result. */
struct cached *run_adopt(struct run *run, struct column *column, const char *name, bool derived);

/* Repeats a call that builds columns, with more of the cache evicted each time they do not fit. */
#define RUN_WITH_ROOM(run, result, call)                                                           \
  do {                                                                                             \
    (run)->control->room = cache_room((run)->engine);                                              \
    (result) = (call);                                                                             \
  } while (!(result) && run_made_room(run))
bool run_made_room(struct run *run);

/* Holds the source columns with these indexes, loading those not cached in one pass. */
bool run_load(struct run *run, const int *columns, int count);

/* Takes over these values of source columns, also on failure. Those of level 0 are cached. */
bool run_adopt_sources(struct run *run, const int *columns, struct column **values, int count,
                       int level);

struct datum run_constant(const struct run *run, const struct expr *expr);

/* workload.c */

/* Until its keys are loaded, a GROUP BY counts as a sort. */
enum effort run_effort(const struct run *run);

/* Once the source columns are loaded. */
struct workload run_workload(const struct run *run);

/* series.c: values of slots, and those that pass through the host. */

/* A change that matters only to some values. The first four are enum conversion's. */
enum transform {
  TRANSFORM_NUMERIC_AFFINITY = CONVERT_NUMERIC_AFFINITY,
  TRANSFORM_TEXT_AFFINITY = CONVERT_TEXT_AFFINITY,
  TRANSFORM_OPERAND = CONVERT_OPERAND,
  TRANSFORM_ADDEND = CONVERT_ADDEND,
  TRANSFORM_TRUTH, /* an operand of which it matters only whether it is true */
  TRANSFORM_NONE,
  TRANSFORM_RANK /* plus a collation */
};

static inline enum transform transform_rank(enum collation collation) {
  return (enum transform)(TRANSFORM_RANK + collation);
}

bool transform_matters(enum transform transform, unsigned tags,
                       const struct dictionary *dictionary);

struct series series_of_cached(struct cached *cached, const uint32_t *rows);
bool series_of_slot(struct run *run, int slot, struct series *series);

/* Has the host's SQLite compute the expression. Of source columns alone, it is cached. */
bool series_from_host(struct run *run, const struct expr *expr, struct series *series);
bool series_transform(struct run *run, struct series *series, enum transform transform);

/* One value transformed, as a column of one row that the run holds. NULL on failure. */
struct cached *series_transform_value(struct run *run, struct value value,
                                      struct dictionary *dictionary, enum transform transform);

/* Keeps the items listed; NULL lists them all. To `pick` is the same, where ROW_NONE gives NULL. */
bool series_select(struct run *run, struct series *series, const uint32_t *items, uint32_t count);
bool series_pick(struct run *run, struct series *series, const uint32_t *items, uint32_t count);

bool series_vector(struct run *run, const struct series *series, struct vector *vector);

/* Gives the series a summary, which is the tightest if it would otherwise admit `suspect` tags.
 * Fails with the first error among the values, if there is one. */
bool series_summarize(struct run *run, struct series *series, unsigned suspect);

/* Leaves HAS_ERROR among the tags only if a value really is one. */
bool series_look_for_errors(struct run *run, struct series *series);

/* The first `count` values in host memory, which lasts until host_job is rewound. */
bool series_to_host(struct run *run, const struct series *series, uint32_t count,
                    struct vector *host);

/* compile.c: expressions in the kernels. */

bool series_of_expr(struct run *run, const struct expr *expr, enum transform transform,
                    struct series *series);

/* Pushes the rows where the expression is true. */
bool run_filter(struct run *run, const struct expr *condition);

/* conditions.c: the outer WHERE. */

enum verdict {
  VERDICT_UNSAFE,
  VERDICT_EXACT,
  VERDICT_AS_NUMBERS /* an equality that, with numeric affinity on both sides, keeps every match */
};

/* For a subject that may hold these tags, and the strings of this dictionary. */
enum verdict condition_judge(const struct condition *condition, unsigned tags,
                             struct dictionary *dictionary, enum encoding encoding);

/* The rows of the plan's last level that conditions on the rowid leave, found without a scan. */
void conditions_narrow(const struct run *run, uint32_t count, uint32_t *first, uint32_t *end);

/* Pushes the rows that may meet the conditions. *exact tells whether they all do. */
bool run_conditions(struct run *run, bool *exact);

/* keys.c: sort and group keys. */

struct keys {
  int count;
  struct key {
    struct series series;
    bool descending, nulls_last;
  } items[KEY_LIMIT];
};

/* Appends any number of keys. Start with a count of 0. */
bool keys_add(struct run *run, struct keys *keys, const struct sort_key *list, int count);

/* How many of the keys decide an order: those from an ascending rowid on may only repeat it. */
int keys_that_matter(const struct run *run, const struct sort_key *list, int count);

/* The layout for the listed items, or for all with NULL. */
bool keys_layout(struct run *run, const struct keys *keys, const uint32_t *items, uint32_t count,
                 struct key_layout *layout);

/* Places first to first + wanted - 1 of the top level's rows in key order. NULL on failure. */
uint32_t *keys_order(struct run *run, const struct keys *keys, uint32_t first, uint32_t wanted);
uint32_t *run_order(struct run *run, const struct sort_key *list, int count, uint32_t first,
                    uint32_t wanted);

/* The runs of equal keys among the top level's rows, taken in `order`. */
bool keys_split(struct run *run, const struct keys *keys, const uint32_t *order,
                struct segments *segments);

/* steps.c, group.c and window.c: each step pushes one level. */

/* Runs the plan's steps up to `end`. */
bool run_steps(struct run *run, int end);
bool run_group(struct run *run, const struct step *step);
bool run_distinct(struct run *run, const struct step *step);
bool run_window(struct run *run, const struct step *step);

/* count, sum, total, avg, min or max of each group; or, with `partitions` instead, of each row's
 * frame within them. */
struct aggregation {
  const struct groups *groups;
  const struct segments *partitions;
  uint32_t preceding;
};

bool run_aggregate(struct run *run, const struct function *function, const struct aggregation *over,
                   struct series *result);

#endif
