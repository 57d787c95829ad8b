/* Which values differ between lanes: forward sweeps along the wave order, until no back edge brings news. */
#include "dag/edit.h"
#include "targets/amdgpu/flow/clobbers.h"
#include "targets/amdgpu/flow/flow.h"
#include "targets/amdgpu/flow/wave_order.h"

/* After this many sweeps every loop is taken to be divergent, which the next one settles. */
enum { HOPEFUL_SWEEPS = 4, MAX_LOOP_WALK = 16 };

struct analysis {
  struct dag *dag;
  struct wave_order order;
  uint8_t *uniformities;
  struct clobbers clobbers;
  bool expects_worst, has_leaks;
};

static struct wave_order plan_graph_order(struct dag *dag) {
  struct wave_order_block *blocks = arena_raw(dag->arena->scratch, struct wave_order_block, dag->blocks.count);
  block_id *targets = arena_raw(dag->arena->scratch, block_id, dag->edges.count);
  for (uint32_t edge = 0; edge < dag->edges.count; edge++) targets[edge] = edge_at(dag, edge)->to;
  for (block_id id = 0; id < dag->blocks.count; id++) {
    const struct block *block = block_at(dag, id);
    blocks[id] = (struct wave_order_block){
        block->dominator, block->loop, block->outer_loop, {block->first_edge, block->edge_count}, false};
  }
  return plan_wave_order(dag->arena->scratch, blocks, dag->blocks.count, targets);
}

/* Whether lanes that are together in `block` may have left `home` at different times. */
static bool crosses_parting(const struct analysis *analysis, block_id home, block_id block) {
  if (home == block || home == ENTRY_BLOCK) return false;
  if (analysis->dag->is_irreducible) return true;
  const struct wave_order *order = &analysis->order;
  uint32_t loop = order->stops[order->stop_of[home]].loop;
  for (unsigned step = 0; loop && order->stop_of[block] > order->stops[loop].repeat; step++) {
    if (order->stops[loop].leaks || step == MAX_LOOP_WALK) return true;
    loop = order->stops[loop].outer_loop;
  }
  return false;
}

static inline enum uniformity uniformity_in(const struct analysis *analysis, node_id id, block_id block) {
  bool has_parted = analysis->has_leaks && crosses_parting(analysis, analysis->dag->homes[id], block);
  return has_parted ? DIVERGENT : analysis->uniformities[id];
}

static bool is_short_or_single(dag_type type) { return type == TYPE_F16 || type == TYPE_F32; }

static bool has_scalar_float_form(const struct dag *dag, const struct node *node) {
  switch (node->op) {
  case OP_FADD ... OP_FMUL:
  case OP_FMA:
  case OP_MINNUM ... OP_MAXIMUM:
  case OP_FLOOR ... OP_NEARBYINT:
  case OP_ROUNDEVEN:
  case OP_FPEXT:
  case OP_SITOFP:
  case OP_UITOFP: return is_short_or_single(node->type);
  case OP_FPTRUNC:
  case OP_FPTOSI:
  case OP_FPTOUI: return node_type(dag, node->in[0]) == TYPE_F32;
  default: return false;
  }
}

static bool compares_on_scalars(const struct analysis *analysis, const struct node *compare) {
  const struct dag *dag = analysis->dag;
  return amdgpu_chip_of(dag->function)->has_scalar_floats && is_short_or_single(node_type(dag, compare->in[0])) &&
         analysis->uniformities[compare->in[0]] == UNIFORM_SCALAR &&
         analysis->uniformities[compare->in[1]] == UNIFORM_SCALAR;
}

static bool has_scalar_form(const struct analysis *analysis, const struct node *node) {
  const struct dag *dag = analysis->dag;
  /* A mask from the vector unit takes two scalar instructions to turn into a number, but one vector instruction. */
  bool reads_truth = node->op == OP_SELECT || (node->op >= OP_ZEXT && node->op <= OP_ANYEXT);
  if (reads_truth && node_op(dag, node->in[0]) == OP_FCMP)
    return compares_on_scalars(analysis, node_at(dag, node->in[0]));
  switch (node->op) {
  case OP_FREEZE ... OP_ASSUME_SEXT:
  case OP_AND ... OP_XOR:
  case OP_SELECT:
  case OP_ZEXT ... OP_HALF:
  case OP_SPLAT:
  case OP_BUILD_VECTOR:
  case OP_EXTRACT:
  case OP_FNEG:
  case OP_FABS:
  case OP_GPU_REINTERPRET:
  case OP_GET_STACK:
  case OP_FRAME_ADDRESS: return true;
  case OP_INSERT: return type_bits(dag, node->type) > 32;
  case OP_ADD ... OP_MULHS:
  case OP_SHL ... OP_ASHR:
  case OP_SMIN ... OP_CTPOP:
  case OP_BITREVERSE:
  case OP_SEXT_IN: return node->type <= TYPE_I64;
  case OP_INTRINSIC: return amdgpu_scalar_transcendental(amdgpu_chip_of(dag->function), node->in[2]);
  default: return amdgpu_chip_of(dag->function)->has_scalar_floats && has_scalar_float_form(dag, node);
  }
}

static bool is_scalar_load(const struct analysis *analysis, node_id id) {
  const struct dag *dag = analysis->dag;
  struct access access = node_access(node_at(dag, id));
  bool has_own_size = access.narrow && 1U << access.align_log2 >= access.narrow &&
                      amdgpu_has(amdgpu_chip_of(dag->function), AMDGPU_S_LOAD_U8);
  if (!is_plain_access(access) || (access.align_log2 < 2 && !has_own_size)) return false;
  if (access.space == AMDGPU_SPACE_CONSTANT) return true;
  if (access.space != AMDGPU_SPACE_GLOBAL || (access.narrow && !has_own_size) ||
      type_bits(dag, node_type(dag, id)) < 32)
    return false;
  return access.is_invariant || !is_clobbered(dag, &analysis->clobbers, id);
}

static bool gives_scalar(unsigned opcode) {
  if (opcode == AMDGPU_BALLOT || opcode == AMDGPU_V_READFIRSTLANE_B32 || opcode == AMDGPU_V_READLANE_B32) return true;
  return opcode == AMDGPU_WAVE_REDUCE || amdgpu_row(opcode)->encoding <= ENCODING_SOPP ||
         amdgpu_row(opcode)->encoding == ENCODING_SMEM;
}

static enum uniformity uniformity_of_node(const struct analysis *analysis, node_id id) {
  const struct dag *dag = analysis->dag;
  const struct node *node = node_at(dag, id);
  switch (node->op) {
  case OP_RESULT: {
    unsigned register_class = node_site(dag, node_at(dag, node->in[0]))->outputs[node->in[1]].register_class;
    return amdgpu_is_vector_class(register_class) ? DIVERGENT : UNIFORM_SCALAR;
  }
  case OP_EFFECT_INTRINSIC:
    if (node->in[2] >= AMDGPU_S_BUFFER_LOAD_DWORD && node->in[2] <= AMDGPU_S_BUFFER_LOAD_DWORDX16)
      for (uint32_t i = 0; i < input_count(dag, node); i++)
        if (uniformity_in(analysis, node_inputs(dag, node)[i], dag->homes[id]) == DIVERGENT) return DIVERGENT;
    return gives_scalar(node->in[2]) ? UNIFORM_SCALAR : DIVERGENT;
  case OP_ATOMIC:
  case OP_COMPARE_SWAP:
  case OP_GPU_PER_LANE: return DIVERGENT;
  case OP_INTRINSIC:
    if (node->in[2] == AMDGPU_V_MBCNT_LO_U32_B32 || node->in[2] == AMDGPU_V_MBCNT_HI_U32_B32) return DIVERGENT;
    break;
  case OP_LOAD:
    if (node_access(node).space == AMDGPU_SPACE_PRIVATE || node_access(node).space == AMDGPU_SPACE_FLAT)
      return DIVERGENT;
    break;
  default: break;
  }
  const node_id *inputs = node_inputs(dag, node);
  unsigned uniformity = UNIFORM_SCALAR;
  for (uint32_t i = 0, count = input_count(dag, node); i < count; i++)
    uniformity = max_u32(uniformity, uniformity_in(analysis, inputs[i], dag->homes[id]));
  if (uniformity == DIVERGENT) return uniformity;
  if (node->type == TYPE_I1 || op_is(dag, node->op, OP_LEAF)) return UNIFORM_SCALAR;
  if (uniformity == UNIFORM_VECTOR) return uniformity;
  return (node->op == OP_LOAD ? is_scalar_load(analysis, id) : has_scalar_form(analysis, node)) ? UNIFORM_SCALAR
                                                                                                : UNIFORM_VECTOR;
}

/* Whether lanes may enter a block together that came by different edges. */
static bool mixes_edges(const struct analysis *analysis, block_id id) {
  const struct dag *dag = analysis->dag;
  if (dag->is_irreducible) return true;
  const struct stop *stop = &analysis->order.stops[analysis->order.stop_of[id]];
  if (stop->is_awaited && stop->arrivals > 1) return true;
  if (!stop->repeat) return false;
  const struct stop *repeat = &analysis->order.stops[stop->repeat];
  block_id latch = edge_at(dag, block_at(dag, id)->first_incoming)->from;
  return analysis->expects_worst || (repeat->is_awaited && (repeat->arrivals > 1 || block_at(dag, latch)->loop != id));
}

/* Returns whether one has changed. */
static bool update_params(struct analysis *analysis, block_id id) {
  const struct dag *dag = analysis->dag;
  bool has_changed = false;
  for (uint32_t i = 0; i < block_at(dag, id)->params.count; i++) {
    node_id param = block_param(dag, id, i);
    if (analysis->uniformities[param] == DIVERGENT) continue;
    unsigned uniformity = mixes_edges(analysis, id) ? DIVERGENT : analysis->uniformities[param];
    for_each_incoming (edge, dag, id) {
      block_id from = edge_at(dag, edge)->from;
      node_id argument = edge_argument(dag, edge, i);
      /* Even a constant is passed where the edge starts. A back edge may leave inner loops, and ends at its loop's
       * last stop. */
      bool parts =
          analysis->has_leaks && (from >= id ? block_at(dag, from)->loop != id : crosses_parting(analysis, from, id));
      uniformity = max_u32(uniformity, parts ? DIVERGENT : uniformity_in(analysis, argument, from >= id ? from : id));
    }
    has_changed |= uniformity != analysis->uniformities[param];
    analysis->uniformities[param] = (uint8_t)uniformity;
  }
  return has_changed;
}

/* Most nodes have a divergent input. Only a site's result can be uniform all the same, or an effect's, whose
 * inputs are a list. */
static void sweep_block(struct analysis *analysis, block_id id) {
  const struct dag *dag = analysis->dag;
  const struct block *block = block_at(dag, id);
  uint8_t *uniformities = analysis->uniformities;
  if (block->params.count) update_params(analysis, id);
  for (size_t at = block->first + block->params.count, end = block->end; at < end; at++) {
    if (uniformities[at] == DIVERGENT) continue;
    const struct node *node = &dag->nodes[at];
    struct input_pair inputs = input_pair(dag, node);
    bool is_divergent = (uniformities[inputs.first] | uniformities[inputs.second]) & DIVERGENT && node->op != OP_RESULT;
    uniformities[at] = is_divergent ? DIVERGENT : (uint8_t)uniformity_of_node(analysis, (node_id)at);
  }
}

static bool sweep(struct analysis *analysis) {
  const struct dag *dag = analysis->dag;
  struct wave_order *order = &analysis->order;
  bool has_changed = false;
  for (uint32_t at = 1; at + 1 < order->count; at++) {
    struct stop *stop = &order->stops[at];
    if (stop->kind == STOP_REPEAT) {
      has_changed |= update_params(analysis, stop->block);
      continue;
    }
    if (analysis->expects_worst && stop->repeat) analysis->has_leaks = stop->leaks = true;
    sweep_block(analysis, stop->block);
    node_id terminator = block_terminator(dag, stop->block);
    if (node_op(dag, terminator) == OP_BRANCH && analysis->uniformities[terminator] == DIVERGENT &&
        wave_order_diverge(order, at))
      has_changed = analysis->has_leaks = true;
  }
  return has_changed;
}

static void analyze(struct analysis *analysis) {
  struct dag *dag = analysis->dag;
  dag_analyze_flow(dag);
  analysis->uniformities = arena_new(dag->arena, uint8_t, dag->node_count);
  find_clobbers(dag, &analysis->clobbers);
  if (dag->is_irreducible) {
    analysis->has_leaks = true;
    for (block_id id = ENTRY_BLOCK; id < dag->blocks.count; id++) sweep_block(analysis, id);
    return;
  }
  analysis->order = plan_graph_order(dag);
  for (unsigned round = 1; sweep(analysis) && !analysis->expects_worst; round++)
    analysis->expects_worst = round == HOPEFUL_SWEEPS;
}

static bool is_per_lane(const struct analysis *analysis, node_id id) {
  const struct dag *dag = analysis->dag;
  if (node_op(dag, id) == OP_GPU_PER_LANE) return true;
  if (node_type(dag, id) == TYPE_I1) return node_op(dag, id) == OP_PARAM && analysis->uniformities[id] == DIVERGENT;
  /* A pure node could be folded into its user, which would then read what it was made from. */
  return analysis->uniformities[id] != UNIFORM_SCALAR && op_is(dag, node_op(dag, id), OP_PINNED);
}

static node_id per_lane(struct dag *dag, node_id id, block_id home) {
  dag_edit_at(dag, id);
  dag->current = home;
  return dag_make_exactly(dag, (struct node){OP_GPU_PER_LANE, 0, node_type(dag, id), {id}});
}

static node_id carried(struct analysis *analysis, node_id id, block_id to) {
  struct dag *dag = analysis->dag;
  if (!analysis->has_leaks || !crosses_parting(analysis, dag->homes[id], to) || is_per_lane(analysis, id)) return id;
  return per_lane(dag, id, dag->homes[id]);
}

static void carry_inputs(struct analysis *analysis, node_id id) {
  struct dag *dag = analysis->dag;
  const struct node node = *node_at(dag, id);
  block_id home = dag->homes[id];
  for (uint32_t i = 0, count = node.op == OP_RESULT ? 0 : input_count(dag, &node); i < count; i++) {
    node_id input = node_inputs(dag, &node)[i];
    if (likely(dag->homes[input] == home)) continue;
    input = carried(analysis, input, home);
    *(op_is(dag, node.op, OP_LIST) ? &dag->words.items[node.in[0] + i] : &dag->nodes[id].in[i]) = input;
  }
}

static void carry_arguments(struct analysis *analysis, uint32_t edge) {
  struct dag *dag = analysis->dag;
  block_id from = edge_at(dag, edge)->from, to = edge_at(dag, edge)->to;
  for (uint32_t i = 0; i < block_at(dag, to)->params.count; i++) {
    node_id param = block_param(dag, to, i), argument = edge_argument(dag, edge, i);
    node_id kept = carried(analysis, argument, from);
    if (kept == argument && node_type(dag, param) == TYPE_I1 && analysis->uniformities[param] == DIVERGENT &&
        node_op(dag, argument) != OP_UNDEF && !is_per_lane(analysis, argument))
      kept = per_lane(dag, argument, from);
    dag_set_argument(dag, edge, i, kept);
  }
}

/* The new nodes go at the ends of their blocks, and only later blocks and edges read them, so selection needs no
 * rebuild. What reads them was divergent already. */
static void carry_per_lane(struct analysis *analysis) {
  struct dag *dag = analysis->dag;
  uint32_t count = dag->node_count;
  for (node_id id = 1; analysis->has_leaks && id < count; id++) carry_inputs(analysis, id);
  for (uint32_t edge = 1; edge < dag->edges.count; edge++) carry_arguments(analysis, edge);
  if (dag->node_count == count) return;
  uint8_t *all = memset(arena_raw(dag->arena, uint8_t, dag->node_count), DIVERGENT, dag->node_count);
  analysis->uniformities = memcpy(all, analysis->uniformities, count);
}

static void mark_truths_per_lane(const struct dag *dag, uint8_t *uniformities) {
  for (node_id id = 1; id < dag->node_count; id++) {
    const struct node *node = node_at(dag, id);
    if (node->type != TYPE_I1 || uniformities[id] != DIVERGENT) continue;
    bool passes_on = node->op == OP_FREEZE || node->op == OP_BARRIER;
    /* A carried input is newer than its user, and so not marked yet. */
    if (node->op == OP_PARAM || node->op == OP_GPU_PER_LANE ||
        (passes_on && (uniformities[node->in[0]] == DIVERGENT_BOOLEAN || node_op(dag, node->in[0]) == OP_GPU_PER_LANE)))
      uniformities[id] = DIVERGENT_BOOLEAN;
  }
}

void amdgpu_find_divergence(struct dag *dag) {
  struct analysis analysis = {.dag = dag};
  analyze(&analysis);
  carry_per_lane(&analysis);
  struct amdgpu_lowering *lowering = amdgpu_lowering_of(dag);
  mark_truths_per_lane(dag, analysis.uniformities);
  lowering->uniformities = analysis.uniformities;
  lowering->uniformity_count = dag->node_count;
}
