/* A switch's cases in groups. Neighbouring cases with one destination form ranges, dense runs of ranges become jump
 * tables, and short runs with few destinations become bit tests. Very long runs of the rest are searched in a table of
 * their bounds. */
#pragma once

#include "dag/lower/switch.h"

enum { MAX_BIT_TESTS = 3 };

enum cluster_kind { CLUSTER_RANGE, CLUSTER_TABLE, CLUSTER_BITS, CLUSTER_SEARCH };

struct range {
  int64_t low, high;
  uint64_t weight;
  uint32_t exit;
};

struct cluster {
  int64_t low, high;
  uint64_t weight, weight_before;
  uint32_t first, count; /* its ranges */
  enum cluster_kind kind;
};

struct plan {
  struct lowering *state;
  const struct multiway *multiway;
  struct range *ranges;
  struct cluster *clusters;
  uint32_t range_count, cluster_count;
  uint32_t *table_edges; /* by exit: one more than its edge in the table being made */
};

static inline uint64_t distance(int64_t low, int64_t high) { return (uint64_t)high - (uint64_t)low; }

/* Sets the ranges, and then the clusters. There are none if every case leads to the default. */
void find_clusters(struct plan *plan);
