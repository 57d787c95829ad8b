/* Switches. A binary tree, balanced by weight, leads to the clusters of cases. */
#include "dag/lower/clusters.h"
#include "object/globals.h"

enum { MAX_CHAIN = 3 };

/* What is known on the way down the tree. */
struct bounds {
  int64_t low, high;
  uint64_t default_weight;
};

static struct exit default_exit(const struct plan *plan) { return plan->multiway->exits[plan->multiway->default_exit]; }

static uint32_t likelihood(const struct plan *plan, uint64_t weight, uint64_t total) {
  return plan->multiway->has_profile ? probability_of(weight, total) : 0;
}

static void leave_if(struct lowering *state, node_id condition, struct exit exit) {
  block_id rest = dag_new_block(state->dag);
  branch_to(state, condition, exit, exit_to(rest), 0);
  start_block(state, rest);
}

static node_id offset_from(const struct plan *plan, int64_t low) {
  return dag_with_const(plan->state->dag, OP_ADD, plan->multiway->value, (int64_t)distance(low, 0));
}

static node_id is_within(const struct plan *plan, int64_t low, int64_t high, struct bounds bounds, bool needs_offset) {
  struct dag *dag = plan->state->dag;
  node_id value = plan->multiway->value;
  if (low == high) return dag_compare_const(dag, EQ, value, low);
  if (low <= bounds.low) return dag_compare_const(dag, SLE, value, high);
  if (high >= bounds.high && !needs_offset) return dag_compare_const(dag, SGE, value, low);
  return dag_compare_const(dag, ULE, offset_from(plan, low), (int64_t)distance(low, high));
}

struct table_edge {
  uint64_t weight;
  uint32_t exit;
};

/* The table has a slot for each value of the cluster, or for each range of one that is searched. */
static void jump_through_table(struct plan *plan, const struct cluster *cluster, node_id index) {
  struct lowering *state = plan->state;
  struct dag *dag = state->dag;
  const struct multiway *multiway = plan->multiway;
  bool is_searched = cluster->kind == CLUSTER_SEARCH;
  uint32_t size = is_searched ? cluster->count : (uint32_t)distance(cluster->low, cluster->high) + 1;
  uint32_t *slots = arena_raw(state->arena->scratch, uint32_t, size);
  ARRAY(struct table_edge) edges = {0};
  array_reserve(state->arena->scratch, &edges, cluster->count + 1);
  if (!plan->table_edges) plan->table_edges = arena_new(state->arena->scratch, uint32_t, multiway->exit_count);
  const struct range *ranges = &plan->ranges[cluster->first], *range = ranges;
  for (uint32_t i = 0; i < size; i++) {
    int64_t value = is_searched ? ranges[i].low : cluster->low + i;
    if (value > range->high) range++;
    uint32_t exit = value < range->low && multiway->has_default ? multiway->default_exit : range->exit;
    if (!plan->table_edges[exit]) {
      array_push(state->arena->scratch, &edges, (struct table_edge){.exit = exit});
      plan->table_edges[exit] = edges.count;
    }
    slots[i] = plan->table_edges[exit] - 1;
    if (value == range->low) edges.items[slots[i]].weight += range->weight;
  }
  uint32_t numbers = dag_numbers(dag, slots, size);
  array_for_each (edge, &edges) {
    add_exit(state, multiway->exits[edge->exit], likelihood(plan, edge->weight, cluster->weight));
    plan->table_edges[edge->exit] = 0;
  }
  dag_op(dag, OP_TABLE_JUMP, TYPE_VOID, index, numbers, 0);
}

static void emit_table(struct plan *plan, const struct cluster *cluster) {
  struct dag *dag = plan->state->dag;
  jump_through_table(plan, cluster,
                     dag_resize(dag, offset_from(plan, cluster->low), dag->target->pointer_type, EXTEND_SIGN));
}

/* The low bounds of the cluster's ranges, and then the high ones, `to_high` bytes on, unless they are the same. */
static node_id store_bounds(const struct plan *plan, const struct cluster *cluster, unsigned size, int64_t *to_high) {
  struct dag *dag = plan->state->dag;
  const struct range *ranges = &plan->ranges[cluster->first];
  struct section code =
      section_of_global(dag->function->fragment, dag->function->options, dag->function->global, SECTION_TEXT);
  struct piece *piece = fragment_piece(dag->function->fragment,
                                       section_beside(dag->function->fragment->arena, SECTION_READ_ONLY, &code), size);
  bool differ = false;
  for (uint32_t i = 0; i < cluster->count; i++) {
    fragment_integer(dag->function->fragment, piece, (uint64_t)ranges[i].low, size);
    differ |= ranges[i].low != ranges[i].high;
  }
  *to_high = differ ? (int64_t)piece->bytes.length : 0;
  for (uint32_t i = 0; differ && i < cluster->count; i++)
    fragment_integer(dag->function->fragment, piece, (uint64_t)ranges[i].high, size);
  return dag_symbol(dag, dag->target->pointer_type, fragment_label_at(dag->function->fragment, piece, 0));
}

/* Finds, without branches, the last range that starts at or below the value. */
static void emit_search(struct plan *plan, const struct cluster *cluster) {
  struct lowering *state = plan->state;
  struct dag *dag = state->dag;
  node_id value = plan->multiway->value;
  dag_type type = node_type(dag, value);
  unsigned size = type_bytes(dag, type);
  struct access access = {.align_log2 = log2_floor(size), .is_invariant = true};
  int64_t to_high;
  node_id start = store_bounds(plan, cluster, size, &to_high), place = start;
  for (uint32_t left = cluster->count; left > 1; left -= left / 2) {
    node_id middle = offset_by(dag, place, (int64_t)(left / 2) * size);
    place = dag_select(dag, dag_compare(dag, SLT, value, dag_load(dag, type, middle, access)), place, middle);
  }
  if (plan->multiway->has_default)
    leave_if(state, dag_compare(dag, SGT, value, dag_load(dag, type, offset_by(dag, place, to_high), access)),
             default_exit(plan));
  jump_through_table(plan, cluster,
                     dag_with_const(dag, OP_LSHR, dag_binary(dag, OP_SUB, place, start), access.align_log2));
}

struct bit_test {
  uint64_t mask, weight;
  uint32_t exit;
};

/* Returns their count; the likeliest comes first. */
static uint32_t gather_bit_tests(const struct plan *plan, const struct cluster *cluster, struct bit_test *tests) {
  uint32_t count = 0;
  for (uint32_t i = 0; i < cluster->count; i++) {
    const struct range *range = &plan->ranges[cluster->first + i];
    uint32_t k = 0;
    while (k < count && tests[k].exit != range->exit) k++;
    if (k == count) tests[count++] = (struct bit_test){.exit = range->exit};
    tests[k].mask |= low_mask((unsigned)distance(range->low, range->high) + 1) << distance(cluster->low, range->low);
    tests[k].weight += range->weight;
    for (; k && tests[k].weight > tests[k - 1].weight; k--) {
      struct bit_test heavier = tests[k];
      tests[k] = tests[k - 1];
      tests[k - 1] = heavier;
    }
  }
  return count;
}

static node_id test_bit(const struct plan *plan, const struct cluster *cluster, uint64_t mask) {
  struct dag *dag = plan->state->dag;
  if (is_pow2(mask)) return dag_compare_const(dag, EQ, plan->multiway->value, cluster->low + trailing_zeros(mask));
  dag_type type = distance(cluster->low, cluster->high) < 32 ? TYPE_I32 : TYPE_I64;
  node_id index = offset_from(plan, cluster->low);
  node_id bits = dag_binary(dag, OP_LSHR, dag_const(dag, type, mask), index);
  return dag_compare_const(dag, NE, dag_with_const(dag, OP_AND, bits, 1), 0);
}

static void emit_bit_tests(const struct plan *plan, const struct cluster *cluster) {
  struct lowering *state = plan->state;
  struct bit_test tests[MAX_BIT_TESTS];
  uint32_t count = gather_bit_tests(plan, cluster, tests);
  uint64_t untested = low_mask((unsigned)distance(cluster->low, cluster->high) + 1), weight = cluster->weight;
  for (uint32_t i = 0; i < count; weight -= tests[i++].weight) {
    struct exit exit = plan->multiway->exits[tests[i].exit];
    bool is_last = i == count - 1;
    untested &= ~tests[i].mask;
    if (is_last && (!untested || !plan->multiway->has_default)) {
      jump_to(state, exit);
      return;
    }
    node_id condition = test_bit(plan, cluster, tests[i].mask);
    struct exit rest = is_last ? default_exit(plan) : exit_to(dag_new_block(state->dag));
    branch_to(state, condition, exit, rest, is_last ? 0 : likelihood(plan, tests[i].weight, weight));
    if (!is_last) start_block(state, rest.to);
  }
}

/* The value is known to be in the cluster. */
static void emit_cluster(struct plan *plan, const struct cluster *cluster) {
  if (cluster->kind == CLUSTER_TABLE)
    emit_table(plan, cluster);
  else if (cluster->kind == CLUSTER_BITS)
    emit_bit_tests(plan, cluster);
  else if (cluster->kind == CLUSTER_SEARCH)
    emit_search(plan, cluster);
  else
    jump_to(plan->state, plan->multiway->exits[plan->ranges[cluster->first].exit]);
}

/* Starting a table or a mask at zero saves the subtraction, if no other cluster is in the way. */
static struct cluster stretch_to_zero(const struct plan *plan, const struct cluster *cluster) {
  const struct dag *dag = plan->state->dag;
  struct cluster stretched = *cluster;
  bool is_near = cluster->kind == CLUSTER_BITS ? cluster->high < type_bits(dag, dag->target->word_type)
                                               : cluster->kind == CLUSTER_TABLE && cluster->low <= 3;
  if (is_near && cluster->low > 0 && (cluster == plan->clusters || cluster[-1].high < 0)) stretched.low = 0;
  return stretched;
}

/* Tests a few clusters one after another, the likeliest first. */
static void emit_chain(struct plan *plan, const struct cluster *clusters, uint32_t count, struct bounds bounds) {
  struct lowering *state = plan->state;
  struct cluster chain[MAX_CHAIN];
  uint64_t weight = bounds.default_weight;
  for (uint32_t i = 0; i < count; i++) {
    uint32_t k = i;
    for (; k && chain[k - 1].weight < clusters[i].weight; k--) chain[k] = chain[k - 1];
    chain[k] = stretch_to_zero(plan, &clusters[i]);
    weight += clusters[i].weight;
  }
  for (uint32_t i = 0; i < count; weight -= chain[i++].weight) {
    const struct cluster *cluster = &chain[i];
    bool is_last = i == count - 1, is_range = cluster->kind == CLUSTER_RANGE;
    if (is_last && (!plan->multiway->has_default || (cluster->low <= bounds.low && cluster->high >= bounds.high))) {
      emit_cluster(plan, cluster);
      return;
    }
    node_id condition = is_within(plan, cluster->low, cluster->high, bounds, !is_range);
    struct exit inside =
        is_range ? plan->multiway->exits[plan->ranges[cluster->first].exit] : exit_to(dag_new_block(state->dag));
    struct exit rest = is_last ? default_exit(plan) : exit_to(dag_new_block(state->dag));
    branch_to(state, condition, inside, rest,
              cluster->kind == CLUSTER_TABLE ? probability_of(cluster->weight, weight)
                                             : likelihood(plan, cluster->weight, weight));
    if (!is_range) {
      start_block(state, inside.to);
      emit_cluster(plan, cluster);
    }
    if (is_last) return;
    start_block(state, rest.to);
    if (cluster->low <= bounds.low) bounds.low = cluster->high + 1;
    if (cluster->high >= bounds.high) bounds.high = cluster->low - 1;
  }
}

/* Each two levels at least halve the weight, so the depth is bounded by its bits. */
static void emit_tree(struct plan *plan, const struct cluster *clusters, uint32_t count, struct bounds bounds) {
  struct lowering *state = plan->state;
  if (count <= MAX_CHAIN) {
    emit_chain(plan, clusters, count, bounds);
    return;
  }
  uint64_t start = clusters->weight_before;
  uint64_t total = clusters[count - 1].weight_before + clusters[count - 1].weight - start;
  uint32_t split = 1, last = count - 1;
  while (split < last) {
    uint32_t middle = (split + last) / 2;
    if (2 * (clusters[middle].weight_before - start) + clusters[middle].weight < total)
      split = middle + 1;
    else
      last = middle;
  }
  int64_t pivot = clusters[split].low;
  node_id is_below = dag_compare_const(state->dag, SLT, plan->multiway->value, pivot);
  block_id below = dag_new_block(state->dag), above = dag_new_block(state->dag);
  branch_to(state, is_below, exit_to(below), exit_to(above),
            probability_of(clusters[split].weight_before - start, total));
  start_block(state, below);
  emit_tree(plan, clusters, split, (struct bounds){bounds.low, pivot - 1, bounds.default_weight / 2});
  start_block(state, above);
  emit_tree(plan, clusters + split, count - split, (struct bounds){pivot, bounds.high, bounds.default_weight / 2});
}

/* A case that the profile makes likelier than all others together is tested before the tree. */
static void peel_dominant_case(const struct plan *plan, struct bounds bounds) {
  const struct cluster *last = &plan->clusters[plan->cluster_count - 1];
  uint64_t total = last->weight_before + last->weight + bounds.default_weight;
  if (plan->range_count <= MAX_CHAIN) return;
  for (const struct range *range = plan->ranges; range != plan->ranges + plan->range_count; range++) {
    if (3 * range->weight < 2 * total) continue;
    node_id condition = is_within(plan, range->low, range->high, bounds, false);
    block_id rest = dag_new_block(plan->state->dag);
    branch_to(plan->state, condition, plan->multiway->exits[range->exit], exit_to(rest),
              probability_of(range->weight, total));
    start_block(plan->state, rest);
  }
}

void lower_multiway(struct lowering *state, const struct multiway *multiway) {
  struct plan plan = {.state = state, .multiway = multiway};
  struct bounds bounds = {multiway->low, multiway->high, multiway->default_weight + 1ULL};
  find_clusters(&plan);
  if (!plan.range_count) {
    jump_to(state, default_exit(&plan));
    return;
  }
  if (multiway->has_profile) peel_dominant_case(&plan, bounds);
  emit_tree(&plan, plan.clusters, plan.cluster_count, bounds);
}

/* The instruction */

static bool fits_in_word(const struct ir_constant *constant) {
  for (uint32_t i = 1; i < (constant->type->bits + 63) / 64; i++)
    if (ir_constant_word(constant, i)) return false;
  return true;
}

/* Brings the value to 32 or 64 bits. A wider one that has high bits set leaves by the default. */
static void set_value(struct lowering *state, struct multiway *multiway, node_id value) {
  struct dag *dag = state->dag;
  uint32_t bits = type_bits(dag, node_type(dag, value));
  if (bits > 64) {
    node_id high = dag_with_const(dag, OP_LSHR, value, 64);
    leave_if(state, dag_compare_const(dag, NE, high, 0), multiway->exits[multiway->default_exit]);
  }
  dag_type type = bits <= 32 ? TYPE_I32 : TYPE_I64;
  multiway->value = dag_resize(dag, value, type, EXTEND_ZERO);
  multiway->high = (int64_t)low_mask(min_u32(bits, type - 1U));
  multiway->low = bits < type ? 0 : -multiway->high - 1;
  /* The default's edge must stay in an irreducible graph, even if the cases leave no value for it. */
  if (dag->is_irreducible && bits < type) multiway->low--;
}

void lower_switch(struct lowering *state, const struct ir_instruction *instruction) {
  struct dag *dag = state->dag;
  node_id value = operand_of(state, instruction, 0);
  struct exit *exits;
  uint32_t *numbers;
  uint32_t exit_count = number_exits(state, &exits, &numbers);
  const uint32_t *weights =
      instruction->flags & IR_HAS_ATTACHMENTS ? ir_branch_weights(&state->body, state->block, state->arena) : NULL;
  struct multiway multiway = {.cases = arena_raw(state->arena->scratch, struct switch_case, instruction->operand_count),
                              .exits = exits,
                              .exit_count = exit_count,
                              .default_weight = weights ? weights[0] : 0,
                              .has_default =
                                  state->body.instructions[successor_block(state, 0)->first].opcode != IR_UNREACHABLE,
                              .has_profile = weights != NULL};
  uint32_t bits = operand_type(state, instruction, 0)->bits;
  for (uint32_t i = 1; i < instruction->operand_count; i++) {
    const struct ir_constant *constant = ir_value_constant(&state->body, instruction->operands[i]);
    if (fits_in_word(constant))
      multiway.cases[multiway.case_count++] = (struct switch_case){
          sign_extend(ir_constant_word(constant, 0), bits <= 32 ? 32 : 64), numbers[i], weights ? weights[i] : 0};
    else
      leave_if(state, dag_compare(dag, EQ, value, operand_of(state, instruction, i)), exits[numbers[i]]);
  }
  set_value(state, &multiway, value);
  lower_multiway(state, &multiway);
}
