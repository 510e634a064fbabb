#include "ext/vtab/parameters.h"

#include "ext/execute/expression/constants.h"
#include "ext/plan/workspace.h"

/* SQLite ignores `omit` on later constraints, and tests them itself. */
enum { OMITTABLE_CONSTRAINTS = 16 };

bool parameters_take(const struct plan *plan, sqlite3_index_info *info, struct pushdown *pushdown) {
  int taken = 0;
  for (int parameter = 0; parameter < plan->parameter_count; parameter++) {
    int usable = -1;
    bool offered = false;
    for (int i = 0; usable < 0 && i < info->nConstraint; i++)
      if (parameter_of_column(plan, info->aConstraint[i].iColumn) == parameter &&
          info->aConstraint[i].op == SQLITE_INDEX_CONSTRAINT_EQ) {
        offered = true;
        usable = info->aConstraint[i].usable ? i : -1;
      }
    if (!offered)
      continue;
    if (usable < 0)
      return false;
    info->aConstraintUsage[usable].argvIndex = ++taken;
    info->aConstraintUsage[usable].omit = true;
    pushdown->parameters_given |= 1u << parameter;
    pushdown->parameters_tested |= (unsigned)(usable >= OMITTABLE_CONSTRAINTS) << parameter;
  }
  return true;
}

int parameters_first_missing(const struct plan *plan, const struct pushdown *pushdown) {
  for (int i = 0; i < plan->parameter_count; i++)
    if (plan->parameters[i].used && !(pushdown->parameters_given >> i & 1))
      return i;
  return -1;
}

/* False if there is no memory. */
static bool read_datums(const struct plan *plan, const struct pushdown *pushdown,
                        sqlite3_value **arguments, struct datum *values) {
  for (int i = 0; i < plan->parameter_count; i++) {
    values[i] = (struct datum){.value = value_null()};
    if (pushdown->parameters_given >> i & 1 &&
        !sqlite_read_value(*arguments++, plan->encoding, &values[i]))
      return false;
  }
  return true;
}

struct column *parameters_read(const struct vtab *vtab, const struct pushdown *pushdown,
                               sqlite3_value **arguments, struct control *control) {
  const struct plan *plan = vtab->prepared->plan;
  struct status *status = &control->status;
  struct datum values[LIMIT_PARAMETERS];
  int missing = parameters_first_missing(plan, pushdown);
  bool ok = (missing < 0 ||
             status_fail(status, STATUS_ERROR, "%s needs a value for %s, as argument %d of %s(...)",
                         vtab->name, plan->parameters[missing].name, missing + 1, vtab->name)) &&
            (read_datums(plan, pushdown, arguments, values) || status_no_memory(status));
  for (int i = 0; ok && i < plan->parameter_count; i++)
    if (pushdown->parameters_tested >> i & 1 && values[i].value.tag == TAG_NULL)
      ok = status_fail(status, STATUS_ERROR,
                       "SQLite cannot pass NULL for %s beside so many conditions on %s; move some "
                       "of them into its definition",
                       plan->parameters[i].name, vtab->name);
  return ok ? constants_column(control, values, (uint32_t)plan->parameter_count, plan->encoding)
            : NULL;
}

bool parameters_are_unchanged(const struct vtab *vtab, const struct pushdown *pushdown,
                              sqlite3_value **arguments, const struct column *values) {
  const struct plan *plan = vtab->prepared->plan;
  struct datum now[LIMIT_PARAMETERS];
  bool same = read_datums(plan, pushdown, arguments, now);
  for (int i = 0; same && i < plan->parameter_count; i++) {
    struct datum before = column_at(values, (size_t)i);
    same = before.value.tag == now[i].value.tag &&
           (before.value.tag == TAG_CODE ? string_compare(before.string, now[i].string,
                                                          COLLATION_BINARY, plan->encoding) == 0
                                         : before.value.bits == now[i].value.bits);
  }
  return same;
}
