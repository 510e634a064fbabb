/* One connection's settings, by name. The policies of the kernels are settings too. */
#ifndef GPUSORT_ENGINE_SETTINGS_H
#define GPUSORT_ENGINE_SETTINGS_H

#include "kernels/common/policy.h"
#include "kernels/common/status.h"

enum backend_choice { BACKEND_AUTO, BACKEND_CPU, BACKEND_GPU };

enum route_choice { ROUTE_AUTO, ROUTE_OFF, ROUTE_ALWAYS };

struct settings {
  int backend; /* an enum backend_choice */
  int route;   /* an enum route_choice */
  int device;
  int threads;
  int cache_expressions;
  int64_t gpu_memory_limit; /* 0 for half of what is available */
  int64_t host_memory_limit;
  struct policies policies;
};

/* Letter case does not matter. -1 if there is none. */
int setting_find(const char *name, struct status *status);

/* Settings are numbered from 0. Past the last, the name is NULL. */
const char *setting_name(int setting);
const char *setting_meaning(int setting);

/* A word if there is one, and otherwise the number. */
struct setting_value {
  int64_t number;
  const char *word;
};

struct setting_value setting_get(const struct settings *settings, int setting);

/* Refuses a value that is not allowed, saying which are, and then changes nothing. */
bool setting_set(struct settings *settings, int setting, const char *text, struct status *status);

/* The defaults for this machine, with those from GPUSORT_BACKEND and GPUSORT_ROUTE. Fails if one is
 * bad. */
bool settings_init(struct settings *settings, struct status *status);

/* Once the card is known: replaces the default policies, and those still at their default. */
void settings_adopt_card(struct settings *settings, struct settings *defaults,
                         int compute_capability);

#endif
