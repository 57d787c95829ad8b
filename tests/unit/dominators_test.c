#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#undef fail

#include "base/dominators.h"

enum { MOST_NODES = 24, MOST_SUCCESSORS = 3 };

static uint32_t reachable_without(struct flow_graph graph, uint32_t removed) {
  uint32_t reached = removed != 0;
  for (uint32_t round = 0; round < graph.node_count; round++)
    for (uint32_t node = 0; node < graph.node_count; node++)
      for (uint32_t edge = graph.starts[node]; reached >> node & 1 && edge < graph.starts[node + 1]; edge++)
        if (graph.targets[edge] != removed) reached |= 1U << graph.targets[edge];
  return reached;
}

/* A node dominates exactly those that cannot be reached without it. */
static void check_graph(struct arena *arena, struct flow_graph graph) {
  uint32_t order[MOST_NODES], dominators[MOST_NODES];
  uint32_t count = find_dominators(arena, graph, order, dominators), all = reachable_without(graph, MOST_NODES),
           seen = 0;
  for (uint32_t i = 0; i < count; i++) {
    assert_true(i ? seen >> dominators[order[i]] & 1 : order[i] == 0);
    seen |= 1U << order[i];
  }
  assert_int_equal(seen, all);
  for (uint32_t above = 0; above < graph.node_count; above++) {
    uint32_t below = 0;
    for (uint32_t i = 0; i < count; i++)
      if (order[i] == above || (i && below >> dominators[order[i]] & 1)) below |= 1U << order[i];
    assert_int_equal(below, all & ~reachable_without(graph, above));
  }
}

static void random_graphs(void **state) {
  (void)state;
  struct failure failure;
  struct arena arena;
  arena_init(&arena, &system_allocator, &failure);
  uint64_t seed = 1;
  for (unsigned trial = 0; trial < 4000; trial++) {
    uint32_t count = 1 + trial % MOST_NODES, starts[MOST_NODES + 1] = {0}, targets[MOST_NODES * MOST_SUCCESSORS];
    for (uint32_t node = 0; node < count; node++) {
      starts[node + 1] = starts[node] + 1 + (uint32_t)((seed = mix_bits(seed + 1)) >> 40) % MOST_SUCCESSORS - trial % 2;
      for (uint32_t edge = starts[node]; edge < starts[node + 1]; edge++)
        targets[edge] = (uint32_t)((seed = mix_bits(seed + 1)) >> 40) % count;
    }
    check_graph(&arena, (struct flow_graph){count, starts, targets});
  }
  arena_destroy(&arena);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(random_graphs)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
