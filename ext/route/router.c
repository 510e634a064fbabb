#include "ext/route/router.h"

#include <stdlib.h>

#include "ext/column/hash.h"
#include "ext/route/skim.h"
#include "ext/vtab/eponymous.h"

enum { MOST_ROUTES = 256, MOST_BOUND_ROUTES = MOST_ROUTES / 2 };

struct router {
  struct connection *connection;
  int references; /* the module's and the anchor's, which SQLite drops in either order */
  bool anchored;
  struct known_sizes sizes;
  uint64_t uses;
  int route_count;
  uint32_t hashes[MOST_ROUTES];
  struct kept_route {
    struct route *route;
    uint64_t used_at;
  } routes[MOST_ROUTES];
};

/* A flood of trivial statements must not push out the few that are worth having. */
static int least_useful(const struct router *router) {
  int oldest[2] = {-1, -1}, bound_count = 0;
  for (int i = 0; i < router->route_count; i++) {
    const struct route *route = router->routes[i].route;
    bool bound = route->binding.vtab || route->eluded;
    bound_count += bound;
    if (oldest[bound] < 0 || router->routes[i].used_at < router->routes[oldest[bound]].used_at)
      oldest[bound] = i;
  }
  return oldest[bound_count > MOST_BOUND_ROUTES];
}

static uint32_t hash_of(const char *sql, size_t length, enum use use) {
  return hash_string((struct string){(const uint8_t *)sql, (uint32_t)length, false}) + use;
}

bool router_has_routes(const struct connection *connection) {
  return connection->router && connection->router->route_count;
}

struct route *router_peek(struct connection *connection, const char *sql, size_t length,
                          enum use use) {
  struct router *router = connection->router;
  uint32_t hash = hash_of(sql, length, use);
  for (int i = 0; router && i < router->route_count; i++) {
    struct route *route = router->hashes[i] == hash ? router->routes[i].route : NULL;
    if (route && strncmp(route->sql, sql, length) == 0 && !route->sql[length]) {
      router->routes[i].used_at = ++router->uses;
      return route_retain(route);
    }
  }
  return NULL;
}

static struct route *find(struct connection *connection, const char *sql, size_t length,
                          enum use use) {
  struct router *router = connection->router;
  struct route *route = router_peek(connection, sql, length, use);
  if (route || !router || !(route = route_create(connection, sql, length, use)))
    return route;
  int place = router->route_count;
  if (place < MOST_ROUTES)
    router->route_count++;
  else
    route_release(router->routes[place = least_useful(router)].route);
  router->hashes[place] = hash_of(sql, length, use);
  router->routes[place] = (struct kept_route){route, ++router->uses};
  return route_retain(route);
}

struct route *router_find(struct connection *connection, const char *sql, size_t length,
                          bool is_part) {
  return find(connection, sql, length, is_part ? USED_AS_PART : USED_BY_ROWS);
}

struct route *router_find_for_columns(struct connection *connection, const char *sql,
                                      size_t length) {
  return find(connection, sql, length, USED_AS_COLUMNS);
}

static void drop_routes(struct router *router) {
  while (router->route_count)
    route_release(router->routes[--router->route_count].route);
}

void router_forget_routes(const struct connection *connection) {
  if (connection->router)
    drop_routes(connection->router);
}

struct known_sizes *router_sizes(const struct connection *connection) {
  connection->router->sizes.now_ms = control_now_ms();
  return &connection->router->sizes;
}

static void release_router(struct router *router) {
  drop_routes(router);
  if (--router->references)
    return;
  connection_release(router->connection);
  free(router);
}

bool router_is_anchored(const struct connection *connection) {
  return connection->router && connection->router->anchored;
}

bool router_may_keep_statements(struct connection *connection, struct status *status) {
  sqlite3_stmt *anchoring = NULL;
  if (!router_is_anchored(connection) &&
      !(anchoring = sqlite_prepare_any(connection->db, status, "SELECT 1 FROM " ROUTED_TABLE)))
    return false;
  sqlite3_finalize(anchoring);
  return router_is_anchored(connection) ||
         status_fail(status, STATUS_ERROR, "the name " ROUTED_TABLE " is not gpusort's here");
}

/* The table whose disconnection drops the routes. It has no rows. */
struct anchor {
  sqlite3_vtab base;
  struct router *router;
};

static int connect(sqlite3 *db, void *table, int count, const char *const *arguments,
                   sqlite3_vtab **out, char **message) {
  (void)count, (void)arguments, (void)message;
  int code = sqlite3_declare_vtab(db, OWN_TABLE "unused)");
  struct anchor *anchor = code == SQLITE_OK ? calloc(1, sizeof *anchor) : NULL;
  if (!anchor)
    return code == SQLITE_OK ? SQLITE_NOMEM : code;
  anchor->router = ((const struct eponymous *)table)->context;
  anchor->router->anchored = true;
  anchor->router->references++;
  *out = &anchor->base;
  return SQLITE_OK;
}

static int disconnect(sqlite3_vtab *base) {
  struct router *router = ((struct anchor *)base)->router;
  router->anchored = false;
  release_router(router);
  free(base);
  return SQLITE_OK;
}

static int best_index(sqlite3_vtab *base, sqlite3_index_info *info) {
  (void)base, (void)info;
  return SQLITE_OK;
}

static int refuse_cursor(sqlite3_vtab *base, sqlite3_vtab_cursor **out) {
  (void)out;
  base->zErrMsg = sqlite3_mprintf("gpusort: " ROUTED_TABLE " is not for reading");
  return SQLITE_ERROR;
}

static void destroy_router(void *pointer) {
  struct router *router = pointer;
  router->connection->router = NULL;
  release_router(router);
}

int router_register(struct connection *connection) {
  static const sqlite3_module module = {.xConnect = connect,
                                        .xBestIndex = best_index,
                                        .xDisconnect = disconnect,
                                        .xOpen = refuse_cursor};
  struct router *router = calloc(1, sizeof *router);
  if (!router)
    return SQLITE_NOMEM;
  router->connection = connection;
  router->references = 1;
  connection->router = router;
  connection->references++;
  return eponymous_register(connection, ROUTED_TABLE, &module, router, destroy_router);
}
