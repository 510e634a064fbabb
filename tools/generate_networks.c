/* Prints kernels/common/networks.h.
 *
 * Each network sorts two parts with smaller networks and joins them by Batcher's odd-even merge,
 * split wherever that takes the fewest comparators. They are printed layer by layer, so that
 * neighbours are independent of each other. */
#include <stdio.h>

enum { LIMIT = 32, MOST_COMPARATORS = LIMIT * LIMIT, COLUMNS = 98 };

struct comparator {
  int low, high, layer;
};

struct network {
  int size, depth;
  int busy_until[LIMIT]; /* the last layer that uses each wire */
  struct comparator comparators[MOST_COMPARATORS];
};

static void add(struct network *network, int low, int high) {
  int *busy = network->busy_until;
  int layer = 1 + (busy[low] > busy[high] ? busy[low] : busy[high]);
  busy[low] = busy[high] = layer;
  network->comparators[network->size++] = (struct comparator){low, high, layer};
  if (layer > network->depth)
    network->depth = layer;
}

static void add_network(struct network *network, const struct network *part, int offset) {
  for (int i = 0; i < part->size; i++)
    add(network, part->comparators[i].low + offset, part->comparators[i].high + offset);
}

/* The merge of two runs of LIMIT, as if the left began with infinitely small keys and the right
 * ended with infinitely large ones. Those never move, so their comparators are left out. */
static void add_merge(struct network *network, int left, int right) {
  for (int distance = LIMIT; distance; distance /= 2)
    for (int low = LIMIT - left; low + distance < LIMIT + right; low++)
      if (distance == LIMIT || low & distance)
        add(network, low - (LIMIT - left), low + distance - (LIMIT - left));
}

static struct network best_network(const struct network *smaller, int count) {
  struct network best = {.size = MOST_COMPARATORS};
  for (int left = 1; left < count; left++) {
    struct network network = {0};
    add_network(&network, &smaller[left], 0);
    add_network(&network, &smaller[count - left], left);
    add_merge(&network, left, count - left);
    if (network.size < best.size || (network.size == best.size && network.depth < best.depth))
      best = network;
  }
  return best;
}

static void print_network(const struct network *network, int count) {
  printf("/* comparators: %d; layers: %d */\n", network->size, network->depth);
  int column = printf("#define NETWORK_%d(X)", count);
  for (int layer = 1; layer <= network->depth; layer++)
    for (int i = 0; i < network->size; i++) {
      struct comparator comparator = network->comparators[i];
      if (comparator.layer != layer)
        continue;
      if (column + (int)sizeof "X(10,11)" > COLUMNS) {
        printf(" \\\n ");
        column = 1;
      }
      column += printf(" X(%d,%d)", comparator.low, comparator.high);
    }
  printf("\n");
}

int main(void) {
  printf("/* Sorting networks, written by tools/generate_networks.c: run `make networks`.\n"
         " *\n"
         " * NETWORK_n(X) expands to X(low, high) for each comparator in turn, which must leave\n"
         " * the lesser key at `low`. NETWORK_SIZES(X) expands to X(n) for each network. */\n"
         "#ifndef GPUSORT_COMMON_NETWORKS_H\n#define GPUSORT_COMMON_NETWORKS_H\n\n"
         "enum { NETWORK_LIMIT = %d };\n\n// clang-format off\n#define NETWORK_SIZES(X)",
         LIMIT);
  for (int count = 2; count <= LIMIT; count++)
    printf("%s X(%d)", count % 16 == 2 ? " \\\n " : "", count);
  printf("\n\n");

  static struct network networks[LIMIT + 1];
  for (int count = 2; count <= LIMIT; count++) {
    networks[count] = best_network(networks, count);
    print_network(&networks[count], count);
  }
  printf("// clang-format on\n\n#endif\n");
  return fflush(stdout) != 0;
}
