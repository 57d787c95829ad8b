#include "base/dominators.h"

#define NONE UINT32_MAX

/* Vertices are the reachable nodes in the preorder of the search, and refer to each other by that number. */
struct vertex {
  uint32_t node, parent;
  uint32_t next_edge;
  uint32_t late_edges; /* a list of the edges into it from later vertices */
  uint32_t semi, ancestor, best, dominator;
  uint32_t bucket, next_in_bucket; /* 0 ends these lists: the entry is in none */
};

struct late_edge {
  uint32_t from, next;
};

struct forest {
  struct vertex *vertices;
  struct late_edge *edges;
  uint32_t *path;
  uint32_t count;
};

static void search(struct forest *forest, struct flow_graph graph, uint32_t *order, uint32_t *vertex_of) {
  struct vertex *vertices = forest->vertices;
  uint32_t count = 1, unplaced = graph.node_count;
  vertices[0] = (struct vertex){.parent = NONE, .next_edge = graph.starts[1], .late_edges = NONE};
  vertex_of[0] = 0;
  for (uint32_t current = 0; current != NONE;) {
    struct vertex *vertex = &vertices[current];
    if (vertex->next_edge == graph.starts[vertex->node]) {
      order[--unplaced] = vertex->node;
      current = vertex->parent;
      continue;
    }
    uint32_t edge = --vertex->next_edge, node = graph.targets[edge], seen = vertex_of[node];
    if (seen == NONE) {
      vertices[count] = (struct vertex){.node = node,
                                        .parent = current,
                                        .next_edge = graph.starts[node + 1],
                                        .late_edges = NONE,
                                        .semi = current,
                                        .ancestor = current,
                                        .best = count};
      current = vertex_of[node] = count++;
    } else if (current < seen) {
      vertices[seen].semi = min_u32(vertices[seen].semi, current);
    } else if (current > seen) {
      forest->edges[edge] = (struct late_edge){current, vertices[seen].late_edges};
      vertices[seen].late_edges = edge;
    }
  }
  if (unplaced) memmove(order, order + unplaced, count * sizeof *order);
  forest->count = count;
}

/* The vertex with the least semidominator on the way up from `start`, among those from `linked` on. */
static inline uint32_t evaluate(const struct forest *forest, uint32_t start, uint32_t linked) {
  struct vertex *vertices = forest->vertices;
  uint32_t length = 0;
  for (uint32_t at = start; vertices[at].ancestor >= linked; at = vertices[at].ancestor) forest->path[length++] = at;
  while (length) {
    struct vertex *vertex = &vertices[forest->path[--length]];
    const struct vertex *above = &vertices[vertex->ancestor];
    if (vertices[above->best].semi < vertices[vertex->best].semi) vertex->best = above->best;
    vertex->ancestor = above->ancestor;
  }
  return vertices[start].best;
}

static void find_semidominators(const struct forest *forest) {
  struct vertex *vertices = forest->vertices;
  for (uint32_t current = forest->count - 1; current; current--) {
    struct vertex *vertex = &vertices[current], *parent = &vertices[vertex->parent];
    for (uint32_t edge = vertex->late_edges; edge != NONE; edge = forest->edges[edge].next)
      vertex->semi = min_u32(vertex->semi, vertices[evaluate(forest, forest->edges[edge].from, current + 1)].semi);
    vertex->dominator = vertex->semi;
    if (vertex->semi != vertex->parent) {
      vertex->next_in_bucket = vertices[vertex->semi].bucket;
      vertices[vertex->semi].bucket = current;
    }
    for (uint32_t waiting = parent->bucket; waiting; waiting = vertices[waiting].next_in_bucket) {
      uint32_t best = evaluate(forest, waiting, current);
      if (vertices[best].semi < vertices[waiting].semi) vertices[waiting].dominator = best;
    }
    parent->bucket = 0;
  }
}

uint32_t find_dominators(struct arena *scratch, struct flow_graph graph, uint32_t *order, uint32_t *dominators) {
  struct arena_mark mark = arena_mark(scratch);
  struct forest forest = {0};
  forest.vertices = arena_raw(scratch, struct vertex, graph.node_count);
  forest.edges = arena_raw(scratch, struct late_edge, graph.starts[graph.node_count]);
  forest.path = arena_raw(scratch, uint32_t, graph.node_count);
  memset(dominators, 0xff, graph.node_count * sizeof *dominators);
  search(&forest, graph, order, dominators);
  find_semidominators(&forest);
  dominators[0] = NO_DOMINATOR;
  for (struct vertex *vertex = forest.vertices + 1; vertex < forest.vertices + forest.count; vertex++) {
    if (vertex->dominator != vertex->semi) vertex->dominator = forest.vertices[vertex->dominator].dominator;
    dominators[vertex->node] = forest.vertices[vertex->dominator].node;
  }
  arena_rewind(scratch, mark);
  return forest.count;
}
