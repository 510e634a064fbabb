#include "ext/execute/operators/row_limit.h"

#include "ext/execute/expression/transform.h"
#include "ext/execute/relation/row_error.h"
#include "kernels/common/operations.h"

/* SQLite takes an integer, or a value that numeric affinity makes one. */
static bool read_count(struct execution *execution, const struct expr *expr, const char *clause,
                       int64_t *count) {
  struct value value;
  if (!constant_as_number(execution, expr, &value))
    return false;
  value = value_whole(value);
  *count = (int64_t)value.bits;
  if (value.tag == TAG_ERROR)
    return value_fail(value, execution->status);
  return value.tag == TAG_INTEGER ||
         status_fail(execution->status, STATUS_ERROR, "datatype mismatch: %s must be an integer",
                     clause);
}

/* After LIMIT 0, SQLite does not look at the OFFSET. */
bool row_limit_read(struct execution *execution, const struct node *node, uint32_t count,
                    uint32_t *first, uint32_t *wanted) {
  int64_t limit = -1, offset = 0;
  if ((node->limit && !read_count(execution, node->limit, "LIMIT", &limit)) ||
      (node->offset && limit && !read_count(execution, node->offset, "OFFSET", &offset)))
    return false;
  *first = (uint32_t)MINIMUM(MAXIMUM(offset, 0), count);
  int64_t rest = count - *first;
  *wanted = (uint32_t)(limit < 0 ? rest : MINIMUM(limit, rest));
  return true;
}
