#include "ext/vtab/list_collation.h"

#include "ext/vtab/sql_traits.h"

static enum collation hidden_in(struct sql_traits traits) {
  return traits.has_or ? COLLATION_OTHER : traits.named;
}

void list_collations_settle(const struct vtab *vtab, struct constraint *tests, int count) {
  enum collation hidden = COLLATION_OTHER;
  bool known = false;
  for (struct constraint *test = tests; test < tests + count; test++) {
    if (test->against != AGAINST_LIST)
      continue;
    if (!known)
      hidden = hidden_in(running_sql_traits(vtab->connection));
    known = true;
    test->collation = collation_widen(test->collation, hidden);
  }
}
