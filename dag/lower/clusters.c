#include "dag/lower/clusters.h"

#include "base/sort.h"

enum { MIN_TABLE_RANGES = 4, TABLE_SLOTS_PER_CASE = 10, SMALL_TABLE_SLOTS_PER_CASE = 3 };
enum { WIDEST_TABLE_GAP = 256 }; /* slots; one more comparison is cheaper than a wider one */

/* A search runs about as many instructions as a tree, and is far smaller. But each step waits for a load. */
enum { MIN_SEARCHED_RANGES = 256 };

static void find_ranges(struct plan *plan) {
  const struct multiway *multiway = plan->multiway;
  struct arena *arena = plan->state->arena->scratch;
  struct keyed *order = arena_raw(arena, struct keyed, multiway->case_count);
  for (uint32_t i = 0; i < multiway->case_count; i++)
    order[i] = (struct keyed){distance(INT64_MIN, multiway->cases[i].value), i};
  sort_keyed(arena, order, multiway->case_count);
  plan->ranges = arena_raw(arena, struct range, multiway->case_count);
  struct range *last = NULL;
  for (uint32_t i = 0; i < multiway->case_count; i++) {
    struct switch_case next = multiway->cases[order[i].value];
    if (multiway->has_default && next.exit == multiway->default_exit) continue;
    if (!last || last->exit != next.exit || last->high + 1 != next.value) {
      last = &plan->ranges[plan->range_count++];
      *last = (struct range){.low = next.value, .exit = next.exit};
    }
    last->high = next.value;
    last->weight += next.weight + 1ULL;
  }
}

/* How many of the ranges from `first` to `end`, from the first on, are worth testing as bits; or 0. */
static uint32_t count_bit_tested(const struct plan *plan, uint32_t first, uint32_t end) {
  static const uint32_t needed_comparisons[MAX_BIT_TESTS + 1] = {0, 3, 5, 6};
  const struct dag *dag = plan->state->dag;
  uint32_t exits[MAX_BIT_TESTS], exit_count = 0, comparisons = 0, best = 0;
  for (uint32_t i = first; i < end; i++) {
    const struct range *range = &plan->ranges[i];
    if (distance(plan->ranges[first].low, range->high) >= type_bits(dag, dag->target->word_type)) break;
    uint32_t k = 0;
    while (k < exit_count && exits[k] != range->exit) k++;
    if (k == MAX_BIT_TESTS) break;
    if (k == exit_count) exits[exit_count++] = range->exit;
    comparisons += range->low == range->high ? 1 : 2;
    if (i > first && comparisons >= needed_comparisons[exit_count]) best = i - first + 1;
  }
  return best;
}

/* A run is dense if the slots that its cases pay for cover its span, that is, if the surplus after its last range is
 * at least that before its first. The running maximum from the right lets a binary search find the longest run. */
static uint32_t *find_dense_runs(const struct plan *plan) {
  struct arena *arena = plan->state->arena->scratch;
  uint32_t count = plan->range_count;
  int64_t slots = plan->state->dag->function->prefers_size ? SMALL_TABLE_SLOTS_PER_CASE : TABLE_SLOTS_PER_CASE;
  int64_t *before = arena_raw(arena, int64_t, count), *best_after = arena_raw(arena, int64_t, count);
  uint64_t hopeless_gap = (uint64_t)slots * plan->multiway->case_count + 1;
  int64_t surplus = 0;
  for (uint32_t i = 0; i < count; i++) {
    const struct range *range = &plan->ranges[i];
    uint64_t gap = i ? distance(range[-1].high, range->low) - 1 : 0;
    surplus -= (int64_t)(gap > WIDEST_TABLE_GAP ? hopeless_gap : gap);
    before[i] = surplus;
    best_after[i] = surplus += (slots - 1) * (int64_t)(distance(range->low, range->high) + 1);
  }
  for (uint32_t i = count - 1; i--;)
    if (best_after[i] < best_after[i + 1]) best_after[i] = best_after[i + 1];
  uint32_t *lengths = arena_raw(arena, uint32_t, count);
  for (uint32_t i = 0; i < count; i++) {
    uint32_t low = i, high = i + 1 < count && best_after[i + 1] >= before[i] ? count - 1 : i;
    while (low < high) {
      uint32_t middle = (low + high + 1) / 2;
      if (best_after[middle] >= before[i])
        low = middle;
      else
        high = middle - 1;
    }
    lengths[i] = low - i + 1;
  }
  return lengths;
}

/* Joins the last `count` clusters, which are single ranges. */
static void join_for_search(struct plan *plan, uint32_t count) {
  const struct cluster *last = &plan->clusters[plan->cluster_count - 1];
  struct cluster *first = &plan->clusters[plan->cluster_count - count];
  first->kind = CLUSTER_SEARCH;
  first->high = last->high;
  first->weight = last->weight_before + last->weight - first->weight_before;
  first->count = last->first + 1 - first->first;
  plan->cluster_count -= count - 1;
}

void find_clusters(struct plan *plan) {
  find_ranges(plan);
  bool has_tables = plan->state->dag->target->has_jump_tables && !plan->state->forbids_jump_tables;
  const uint32_t *dense = has_tables && plan->range_count >= MIN_TABLE_RANGES ? find_dense_runs(plan) : NULL;
  plan->clusters = arena_raw(plan->state->arena->scratch, struct cluster, plan->range_count);
  bool may_search = has_tables && !plan->multiway->has_profile;
  uint64_t total = 0;
  for (uint32_t i = 0, singles = 0; i < plan->range_count;) {
    struct cluster cluster = {.low = plan->ranges[i].low, .weight_before = total, .first = i, .count = 1};
    uint32_t bit_tested = count_bit_tested(plan, i, plan->range_count);
    if (dense && dense[i] >= MIN_TABLE_RANGES && dense[i] > bit_tested) {
      cluster.kind = CLUSTER_TABLE;
      cluster.count = dense[i];
    } else if (bit_tested) {
      cluster.kind = CLUSTER_BITS;
      cluster.count = bit_tested;
    }
    for (; i < cluster.first + cluster.count; i++) cluster.weight += plan->ranges[i].weight;
    cluster.high = plan->ranges[i - 1].high;
    total += cluster.weight;
    plan->clusters[plan->cluster_count++] = cluster;
    singles = may_search && cluster.kind == CLUSTER_RANGE ? singles + 1 : 0;
    if (singles >= MIN_SEARCHED_RANGES) join_for_search(plan, singles == MIN_SEARCHED_RANGES ? singles : 2);
  }
}
