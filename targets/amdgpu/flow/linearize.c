/* From the source's control flow to the wave's.
 *
 * The wave follows the wave order with some lanes active. The others wait for later stops, in masks that are ordinary
 * SSA values, kept in a sorted list that each edge carries along. A stop that lanes wait for has a gate before it,
 * which activates them, or passes on to the next gate if there are none. A block never runs without lanes.
 *
 * When lanes part, all of them are at once put down as waiting for the stop where they rejoin. Edges to that stop
 * then cost nothing, so an `if` is three instructions, and a uniform branch stays a branch wherever no lanes wait in
 * between.
 *
 * Each edge carries the whole list, so the work and the code would be quadratic if lanes could wait for many stops at
 * once. Such a function is `is_numbered`, and has no lists: a lane that waits holds its stop's number in a VGPR, and a
 * gate compares that with its own. */
#include "base/bitset.h"
#include "machine/regalloc.h"
#include "targets/amdgpu/flow/flow.h"
#include "targets/amdgpu/flow/wave_order.h"

/* Caller-saved registers above those of arguments. */
enum { STOP_NUMBER = AMDGPU_VGPR(38), SELECTOR = AMDGPU_VGPR(39) };

/* More masks than this would not fit in the SGPRs. */
enum { MOST_MASKS = 32 };

#define NO_STOP UINT32_MAX

/* Lists share their tails. Item 0 ends all, and waits for no stop. */
struct waiting {
  uint32_t stop, next;
  vreg_id mask;
  bool has_lanes; /* for certain */
};

/* An edge whose target is not built yet. */
struct arrival {
  uint32_t edge, waiting, next;
  uint32_t arguments; /* the source's, in `vregs` */
};

struct stop_state {
  uint32_t at_block, at_gate; /* lists of arrivals */
  uint32_t gate_arguments;
  uint32_t promised_from; /* a stop whose lanes all wait for this one already */
  uint32_t next_gate;     /* if numbered: the first stop with a gate from here on, past all that others dominate */
  block_id block;         /* once built */
  index_array carried;    /* of a header: the exits whose masks are its parameters */
};

struct linearizer {
  struct machine_code *code, source;
  const struct amdgpu_chip *chip;
  struct wave_order order;
  struct stop_state *states;
  ARRAY(struct waiting) items;
  ARRAY(struct arrival) arrivals;
  index_array cursors, columns, prefix;
  uint32_t at, waiting;
  vreg_id no_lanes;
  uint32_t no_lanes_at; /* its instruction */
  struct instruction ending;
  bool is_kernel, is_numbered, is_at_gate;
  vreg_id all_lanes; /* if numbered */
};

#define EXEC register_operand(AMDGPU_EXEC)

static const struct waiting *item_at(const struct linearizer *wave, uint32_t index) {
  return &wave->items.items[index];
}
static const struct machine_block *source_block(const struct linearizer *wave, uint32_t stop) {
  return &wave->source.blocks.items[wave->order.stops[stop].block];
}

static struct operand mask_operation(struct linearizer *wave, unsigned opcode, const struct operand *operands,
                                     unsigned count) {
  append_instruction(wave->code, amdgpu_for_mask(wave->chip, opcode), 1, operands, count);
  return operands[0];
}

static uint32_t new_item(struct linearizer *wave, struct waiting item) {
  array_push(wave->code->arena->scratch, &wave->items, item);
  return wave->items.count - 1;
}

/* Puts the items in `prefix` in front of a list, and empties it. */
static uint32_t prepend_prefix(struct linearizer *wave, uint32_t list) {
  while (wave->prefix.count) {
    struct waiting item = *item_at(wave, array_pop(&wave->prefix));
    item.next = list;
    list = new_item(wave, item);
  }
  return list;
}

static const struct waiting *find_waiting(const struct linearizer *wave, uint32_t stop) {
  const struct waiting *item = item_at(wave, wave->waiting);
  while (item->stop < stop) item = item_at(wave, item->next);
  return item->stop == stop ? item : NULL;
}

static void set_waiting(struct linearizer *wave, uint32_t stop, vreg_id mask, bool has_lanes) {
  uint32_t rest = wave->waiting;
  for (; item_at(wave, rest)->stop < stop; rest = item_at(wave, rest)->next)
    array_push(wave->code->arena->scratch, &wave->prefix, rest);
  if (item_at(wave, rest)->stop == stop) rest = item_at(wave, rest)->next;
  wave->waiting = prepend_prefix(wave, new_item(wave, (struct waiting){stop, rest, mask, has_lanes}));
}

/* A kernel's lanes need not be active to end. */
static bool needs_mask(const struct linearizer *wave, uint32_t stop) {
  return !wave->is_kernel || wave->order.stops[stop].kind != STOP_END;
}

static bool is_promised(const struct linearizer *wave, uint32_t stop) {
  uint32_t from = wave->states[stop].promised_from;
  return from && wave->at < wave->order.stops[from].end;
}

static void make_wait(struct linearizer *wave, uint32_t stop, struct operand lanes, bool has_lanes) {
  const struct waiting *before = find_waiting(wave, stop);
  if (before) has_lanes |= before->has_lanes;
  if (!needs_mask(wave, stop))
    lanes = vreg_operand(wave->no_lanes);
  else if (before)
    lanes = mask_operation(wave, AMDGPU_S_OR_B32,
                           OPERAND_LIST(new_lane_mask(wave->code), vreg_operand(before->mask), lanes));
  else if (lanes.kind != OPERAND_VREG)
    lanes = mask_operation(wave, AMDGPU_S_MOV_B32, OPERAND_LIST(new_lane_mask(wave->code), lanes));
  set_waiting(wave, stop, lanes.value, has_lanes);
}

static void promise(struct linearizer *wave, uint32_t stop, struct operand lanes) {
  make_wait(wave, stop, lanes, true);
  wave->states[stop].promised_from = wave->at;
}

/* `loop` is a header's stop. */
static block_id open_block(struct linearizer *wave, uint32_t loop, float frequency) {
  struct machine_code *code = wave->code;
  block_id header = wave->states[loop].block;
  array_push(code->arena, &code->blocks,
             (struct machine_block){.first = code->instructions.count,
                                    .params.first = code->vregs.count,
                                    .first_edge = code->edges.count,
                                    .loop = header,
                                    .loop_depth = header ? code->blocks.items[header].loop_depth : 0,
                                    .frequency = frequency});
  return code->blocks.count - 1;
}

/* Its terminator is in place. Returns its first edge; the caller says where each leads. */
static uint32_t close_block(struct linearizer *wave, uint32_t edge_count) {
  struct machine_code *code = wave->code;
  array_last(&code->blocks).end = code->instructions.count;
  array_last(&code->blocks).edge_count = edge_count;
  for (uint32_t i = 0; i < edge_count; i++)
    array_push(code->arena, &code->edges, (struct machine_edge){.probability = CERTAIN / edge_count});
  return code->edges.count - edge_count;
}

static uint32_t close_with(struct linearizer *wave, unsigned opcode) {
  append_instruction(wave->code, opcode, 0, NULL, 0);
  return close_block(wave, opcode == M_JUMP ? 1 : 2);
}

static void add_arrival(struct linearizer *wave, uint32_t *list, uint32_t edge, uint32_t arguments) {
  array_push(wave->code->arena->scratch, &wave->arrivals, (struct arrival){edge, wave->waiting, *list, arguments});
  *list = wave->arrivals.count - 1;
}

/* Lanes that come only from the stop before go straight in. */
static bool has_numbered_gate(const struct stop *stop, uint32_t at) {
  return stop->is_awaited && !(stop->arrivals == 1 && stop->earliest + 1 == at);
}

/* Where the wave goes if it has no active lanes. */
static uint32_t next_gate(const struct linearizer *wave) {
  if (!wave->is_numbered) return item_at(wave, wave->waiting)->stop;
  return wave->states[wave->is_at_gate ? wave->order.stops[wave->at].end : wave->at + 1].next_gate;
}

static void lead_to_next_gate(struct linearizer *wave, uint32_t edge) {
  add_arrival(wave, &wave->states[next_gate(wave)].at_gate, edge, 0);
}

static void copy_vregs(struct machine_code *code, uint32_t first, uint32_t count) {
  for (uint32_t i = 0; i < count; i++) array_push(code->arena, &code->vregs, code->vregs.items[first + i]);
}

/* Into a header that is built, or is the next block. */
static void lead_to_header(struct linearizer *wave, uint32_t edge, uint32_t header, uint32_t arguments) {
  struct machine_code *code = wave->code;
  code->edges.items[edge].to = wave->states[header].block;
  code->edges.items[edge].arguments = code->vregs.count;
  copy_vregs(code, arguments, source_block(wave, header)->params.count);
  array_for_each (exit, &wave->states[header].carried) {
    const struct waiting *item = find_waiting(wave, *exit);
    array_push(code->arena, &code->vregs, item ? item->mask : wave->no_lanes);
  }
}

/* The active lanes go straight on. */
static void lead_to_stop(struct linearizer *wave, uint32_t edge, uint32_t stop, uint32_t arguments) {
  if (wave->order.stops[stop].kind == STOP_REPEAT)
    lead_to_header(wave, edge, wave->order.stops[stop].loop, arguments);
  else
    add_arrival(wave, &wave->states[stop].at_block, edge, arguments);
}

/* Only the one edge into a stop may bring scalar arguments past its gate. */
static void send_to_gate(struct linearizer *wave, uint32_t stop, uint32_t arguments, struct operand lanes,
                         bool has_lanes) {
  const struct stop *target = &wave->order.stops[stop];
  dag_ensure(wave->code,
             !source_block(wave, stop)->params.count || (target->arrivals == 1 && target->kind == STOP_BLOCK));
  wave->states[stop].gate_arguments = arguments;
  if (wave->is_numbered)
    append_instruction(wave->code, AMDGPU_CONSTANT, 1, OPERAND_LIST(fixed_vgpr(STOP_NUMBER), immediate_operand(stop)));
  else if (!is_promised(wave, stop))
    make_wait(wave, stop, lanes, has_lanes);
}

static bool is_next(const struct linearizer *wave, uint32_t stop) {
  if (!wave->is_numbered) return stop < next_gate(wave);
  return wave->is_at_gate || !has_numbered_gate(&wave->order.stops[stop], stop);
}

/* Ends the open block. */
static void send_active_lanes(struct linearizer *wave, uint32_t stop, uint32_t arguments, bool has_lanes) {
  if (!is_next(wave, stop)) {
    send_to_gate(wave, stop, arguments, EXEC, has_lanes);
    lead_to_next_gate(wave, close_with(wave, M_JUMP));
  } else if (has_lanes) {
    lead_to_stop(wave, close_with(wave, M_JUMP), stop, arguments);
  } else {
    uint32_t edge = close_with(wave, AMDGPU_S_CBRANCH_EXECZ);
    /* However few lanes take a path, some lane usually does. */
    wave->code->edges.items[edge].probability = 1;
    wave->code->edges.items[edge + 1].probability = CERTAIN - 1;
    lead_to_next_gate(wave, edge);
    lead_to_stop(wave, edge + 1, stop, arguments);
  }
}

/* Merges the first items of the lists in `cursors`. If they differ, the open block gets a parameter for the result,
 * and `columns` its arguments. */
static void merge_first_items(struct linearizer *wave) {
  struct machine_code *code = wave->code;
  struct waiting merged = {.stop = NO_STOP, .has_lanes = true};
  array_for_each (cursor, &wave->cursors) merged.stop = min_u32(merged.stop, item_at(wave, *cursor)->stop);
  uint32_t first = wave->columns.count;
  bool differs = false;
  array_for_each (cursor, &wave->cursors) {
    const struct waiting *item = item_at(wave, *cursor);
    bool is_there = item->stop == merged.stop;
    merged.mask = is_there ? item->mask : wave->no_lanes;
    merged.has_lanes &= is_there && item->has_lanes;
    array_push(code->arena->scratch, &wave->columns, merged.mask);
    differs |= merged.mask != wave->columns.items[first];
    if (is_there) *cursor = item->next;
  }
  if (differs) {
    merged.mask = new_lane_mask(code).value;
    array_push(code->arena, &code->vregs, merged.mask);
    array_last(&code->blocks).params.count++;
  } else {
    wave->columns.count = first;
  }
  array_push(code->arena->scratch, &wave->prefix, new_item(wave, merged));
}

static bool cursors_agree(const struct linearizer *wave) {
  array_for_each (cursor, &wave->cursors)
    if (*cursor != wave->cursors.items[0]) return false;
  return true;
}

/* Leads the arrivals to the block just opened, which already has `own` parameters, and merges what waits. */
static void admit(struct linearizer *wave, uint32_t arrivals, uint32_t own) {
  struct machine_code *code = wave->code;
  const struct arrival *all = wave->arrivals.items;
  array_last(&code->blocks).params.count = own;
  wave->cursors.count = wave->columns.count = 0;
  for (uint32_t at = arrivals; at; at = all[at].next) array_push(code->arena->scratch, &wave->cursors, all[at].waiting);
  while (!cursors_agree(wave)) merge_first_items(wave);
  wave->waiting = prepend_prefix(wave, wave->cursors.items[0]);
  for (uint32_t at = arrivals, index = 0; at; at = all[at].next, index++) {
    code->edges.items[all[at].edge].to = code->blocks.count - 1;
    code->edges.items[all[at].edge].arguments = code->vregs.count;
    copy_vregs(code, all[at].arguments, own);
    for (uint32_t cell = index; cell < wave->columns.count; cell += wave->cursors.count)
      array_push(code->arena, &code->vregs, wave->columns.items[cell]);
  }
}

static uint32_t loop_around(const struct stop *stop) { return stop->repeat ? stop->outer_loop : stop->loop; }

static float frequency_at(const struct linearizer *wave, uint32_t stop) {
  const struct machine_block *block = source_block(wave, stop);
  if (wave->order.stops[stop].kind == STOP_END) return 1;
  return wave->order.stops[stop].repeat ? wave->source.blocks.items[block->dominator].frequency : block->frequency;
}

static struct waiting find_numbered_lanes(struct linearizer *wave) {
  if (wave->order.stops[wave->at].kind == STOP_END) return (struct waiting){.mask = wave->all_lanes};
  mask_operation(wave, AMDGPU_S_MOV_B32, OPERAND_LIST(EXEC, vreg_operand(wave->all_lanes)));
  return (struct waiting){.mask = lanes_that_hold(wave->code, STOP_NUMBER, wave->at).value};
}

static void build_gate(struct linearizer *wave) {
  open_block(wave, loop_around(&wave->order.stops[wave->at]), frequency_at(wave, wave->at));
  admit(wave, wave->states[wave->at].at_gate, 0);
  struct waiting head = wave->is_numbered ? find_numbered_lanes(wave) : *item_at(wave, wave->waiting);
  wave->waiting = head.next;
  if (needs_mask(wave, wave->at)) mask_operation(wave, AMDGPU_S_MOV_B32, OPERAND_LIST(EXEC, vreg_operand(head.mask)));
  wave->is_at_gate = true;
  send_active_lanes(wave, wave->at, wave->states[wave->at].gate_arguments,
                    head.has_lanes || next_gate(wave) == NO_STOP);
  wave->is_at_gate = false;
}

/* Builds the block before a header, where all ways into the loop meet, and opens the header. */
static void enter_loop(struct linearizer *wave) {
  struct machine_code *code = wave->code;
  const struct stop *stop = &wave->order.stops[wave->at];
  struct stop_state *state = &wave->states[wave->at];
  const struct machine_block *source = source_block(wave, wave->at);
  open_block(wave, stop->outer_loop, frequency_at(wave, wave->at));
  uint32_t arguments = code->vregs.count;
  for (uint32_t i = 0; i < source->params.count; i++) {
    array_push(code->arena, &code->classes, code->classes.items[code->vregs.items[source->params.first + i]]);
    array_push(code->arena, &code->vregs, code->classes.count - 1);
  }
  admit(wave, state->at_block, source->params.count);
  if (stop->is_divergent && !wave->is_numbered) {
    uint32_t rejoin = wave->order.stops[stop->repeat].rejoin;
    if (!is_promised(wave, rejoin)) promise(wave, rejoin, EXEC);
    array_for_each (exit, &stop->exits)
      if (!is_promised(wave, *exit)) array_push(code->arena->scratch, &state->carried, *exit);
  }
  state->block = code->blocks.count;
  lead_to_header(wave, close_with(wave, M_JUMP), wave->at, arguments);

  open_block(wave, stop->outer_loop, source->frequency);
  struct machine_block *header = &array_last(&code->blocks);
  header->outer_loop = header->loop;
  header->loop = state->block;
  header->loop_depth++;
  header->params.count = source->params.count + state->carried.count;
  copy_vregs(code, source->params.first, source->params.count);
  array_for_each (exit, &state->carried) {
    array_push(code->arena, &code->vregs, new_lane_mask(code).value);
    set_waiting(wave, *exit, array_last(&code->vregs), false);
  }
}

static void branch_divergently(struct linearizer *wave, const struct instruction *branch,
                               const struct machine_edge *edges) {
  struct machine_code *code = wave->code;
  uint32_t targets[2] = {wave_order_target(&wave->order, wave->at, edges[0].to),
                         wave_order_target(&wave->order, wave->at, edges[1].to)};
  unsigned near = targets[1] < targets[0];
  uint32_t far = targets[!near], rejoin = wave->order.stops[wave->at].rejoin;
  bool stay_if_set = (branch->opcode == AMDGPU_BRANCH_IF_SET) != near;
  bool promises = !wave->is_numbered && !is_promised(wave, rejoin);
  bool far_waits = !wave->is_numbered && far != rejoin && !is_promised(wave, far);
  struct operand mask = instruction_operands(code, branch)[0], before = EXEC, leaving = EXEC;
  /* Lanes take their number while they are still active. */
  if (wave->is_numbered) send_to_gate(wave, far, edges[!near].arguments, EXEC, false);
  if (far_waits || (promises && needs_mask(wave, rejoin))) {
    before = mask_operation(wave, stay_if_set ? AMDGPU_S_AND_SAVEEXEC_B32 : AMDGPU_S_ANDN1_SAVEEXEC_B32,
                            OPERAND_LIST(new_lane_mask(code), mask));
    if (far_waits) leaving = mask_operation(wave, AMDGPU_S_XOR_B32, OPERAND_LIST(new_lane_mask(code), before, EXEC));
  } else {
    mask_operation(wave, stay_if_set ? AMDGPU_S_AND_B32 : AMDGPU_S_ANDN2_B32, OPERAND_LIST(EXEC, EXEC, mask));
  }
  if (promises) promise(wave, rejoin, before);
  if (!wave->is_numbered) send_to_gate(wave, far, edges[!near].arguments, leaving, false);
  send_active_lanes(wave, targets[near], edges[near].arguments, false);
}

static void branch_uniformly(struct linearizer *wave, const struct instruction *branch,
                             const struct machine_edge *edges) {
  struct machine_code *code = wave->code;
  array_push(code->arena, &code->instructions, *branch);
  uint32_t first = close_block(wave, 2), waiting = wave->waiting;
  for (unsigned i = 0; i < 2; i++) {
    uint32_t target = wave_order_target(&wave->order, wave->at, edges[i].to);
    wave->waiting = waiting;
    code->edges.items[first + i].probability = edges[i].probability;
    if (is_next(wave, target)) {
      lead_to_stop(wave, first + i, target, edges[i].arguments);
      continue;
    }
    code->edges.items[first + i].to = code->blocks.count;
    open_block(wave, wave->order.stops[wave->at].loop, source_block(wave, wave->at)->frequency / 2);
    send_active_lanes(wave, target, edges[i].arguments, true);
  }
}

static bool is_divergent(const struct instruction *terminator) {
  return terminator->opcode == AMDGPU_BRANCH_IF_SET || terminator->opcode == AMDGPU_BRANCH_IF_CLEAR;
}

static void end_function(struct linearizer *wave, const struct instruction *terminator) {
  array_push(wave->code->arena, &wave->code->instructions, *terminator);
  close_block(wave, 0);
}

static void build_block(struct linearizer *wave) {
  struct machine_code *code = wave->code;
  const struct machine_block *source = source_block(wave, wave->at);
  if (wave->order.stops[wave->at].repeat) {
    enter_loop(wave);
  } else {
    open_block(wave, wave->order.stops[wave->at].loop, source->frequency);
    copy_vregs(code, source->params.first, source->params.count);
    if (wave->at != 1) admit(wave, wave->states[wave->at].at_block, source->params.count);
  }
  array_last(&code->blocks).label = source->label;
  uint32_t count = source->end - source->first - 1;
  array_reserve(code->arena, &code->instructions, count + 1);
  memcpy(code->instructions.items + code->instructions.count, wave->source.instructions.items + source->first,
         count * sizeof(struct instruction));
  code->instructions.count += count;
  if (wave->at == 1) {
    wave->no_lanes =
        mask_operation(wave, AMDGPU_S_MOV_B32, OPERAND_LIST(new_lane_mask(code), immediate_operand(0))).value;
    wave->no_lanes_at = code->instructions.count - 1;
    array_last(&code->instructions).flags = INSTRUCTION_REMAT;
    if (wave->is_numbered)
      wave->all_lanes = mask_operation(wave, AMDGPU_S_MOV_B32, OPERAND_LIST(new_lane_mask(code), EXEC)).value;
  }

  const struct instruction *terminator = &wave->source.instructions.items[source->end - 1];
  const struct machine_edge *edges = wave->source.edges.items + source->first_edge;
  dag_ensure(code, terminator->opcode != AMDGPU_TAIL_CALL || !wave->waiting);
  if (is_divergent(terminator))
    branch_divergently(wave, terminator, edges);
  else if (source->edge_count == 2)
    branch_uniformly(wave, terminator, edges);
  else if (source->edge_count)
    send_active_lanes(wave, wave_order_target(&wave->order, wave->at, edges->to), edges->arguments, true);
  else if (wave->is_numbered ? wave->order.stops[wave->order.count - 1].is_awaited : wave->waiting)
    send_active_lanes(wave, wave->order.count - 1, 0, true);
  else
    end_function(wave, terminator);
}

static void plan(struct linearizer *wave) {
  const struct machine_code *source = &wave->source;
  struct wave_order_block *blocks = arena_new(source->arena->scratch, struct wave_order_block, source->blocks.count);
  block_id *targets = arena_raw(source->arena->scratch, block_id, source->edges.count);
  for (uint32_t edge = 0; edge < source->edges.count; edge++) targets[edge] = source->edges.items[edge].to;
  for (block_id id = ENTRY_BLOCK; id < source->blocks.count; id++) {
    const struct machine_block *block = &source->blocks.items[id];
    blocks[id] = (struct wave_order_block){
        block->dominator, block->loop, block->outer_loop, {block->first_edge, block->edge_count}, block->splits_edge};
    if (source->instructions.items[block->end - 1].opcode == AMDGPU_RETURN)
      wave->ending = source->instructions.items[block->end - 1];
    if (!block->splits_edge) continue;
    block_id to = targets[block->first_edge];
    blocks[id].loop = blocks[to].loop == to && to > block->dominator ? blocks[to].outer_loop : blocks[to].loop;
  }
  wave->order = plan_wave_order(source->arena->scratch, blocks, source->blocks.count, targets);
  for (uint32_t at = 1; at + 1 < wave->order.count; at++)
    if (wave->order.stops[at].kind == STOP_BLOCK &&
        is_divergent(&source->instructions.items[source_block(wave, at)->end - 1]))
      wave_order_diverge(&wave->order, at);
}

/* Instructions read it only by way of a parameter. */
static void drop_no_lanes_if_unused(struct linearizer *wave) {
  array_for_each (argument, &wave->code->vregs)
    if (*argument == wave->no_lanes) return;
  wave->code->instructions.items[wave->no_lanes_at].opcode = M_UNDEF;
  wave->code->instructions.items[wave->no_lanes_at].operand_count = 1;
}

static void link_numbered_gates(struct linearizer *wave) {
  wave->states[wave->order.count].next_gate = NO_STOP;
  for (uint32_t at = wave->order.count - 1; at; at--) {
    const struct stop *stop = &wave->order.stops[at];
    wave->states[at].next_gate = has_numbered_gate(stop, at) ? at : wave->states[stop->end].next_gate;
  }
  bitset_add(wave->code->written.words, STOP_NUMBER);
}

static void follow_wave_order(struct machine_code *code) {
  struct linearizer wave = {code, *code, amdgpu_chip_of(code->function), .ending.opcode = M_UNREACHABLE};
  wave.is_kernel = amdgpu_function_of(code->function)->is_kernel;
  plan(&wave);
  wave.states = arena_new(code->arena->scratch, struct stop_state, wave.order.count + 1);
  wave.is_numbered = bitset_has(code->reserved.words, STOP_NUMBER);
  if (wave.is_numbered) link_numbered_gates(&wave);
  new_item(&wave, (struct waiting){.stop = NO_STOP});
  array_push(code->arena->scratch, &wave.arrivals, (struct arrival){0});
  memset(&code->blocks, 0, sizeof code->blocks);
  memset(&code->edges, 0, sizeof code->edges);
  memset(&code->instructions, 0, sizeof code->instructions);
  code->debug_values.count = 0;
  array_expect(code->arena, &code->instructions, wave.source.instructions.count + 4 * (size_t)wave.order.count);
  array_expect(code->arena, &code->blocks, 2 * (size_t)wave.order.count);
  array_push(code->arena, &code->blocks, (struct machine_block){0});

  for (wave.at = 1; wave.at < wave.order.count; wave.at++) {
    if (wave.states[wave.at].at_gate) build_gate(&wave);
    if (wave.order.stops[wave.at].kind == STOP_BLOCK) {
      build_block(&wave);
    } else if (wave.states[wave.at].at_block) {
      open_block(&wave, 0, 1);
      admit(&wave, wave.states[wave.at].at_block, 0);
      end_function(&wave, &wave.ending);
    }
  }
  drop_no_lanes_if_unused(&wave);
}

static bool has_divergent_branch(const struct machine_code *code) {
  for (block_id id = ENTRY_BLOCK; id < code->blocks.count; id++)
    if (is_divergent(&code->instructions.items[code->blocks.items[id].end - 1])) return true;
  return false;
}

/* Each block of irreducible flow may be awaited, as all are reached from one dispatch. */
static bool has_many_awaited(struct machine_code *code) {
  if (code->blocks.count <= MOST_MASKS) return false;
  if (code->is_irreducible) return true;
  struct linearizer wave = {.code = code, .source = *code};
  plan(&wave);
  return wave_order_most_awaited(code->arena->scratch, &wave.order) > MOST_MASKS;
}

void amdgpu_allocate_vectors(struct machine_code *code) {
  if (!has_divergent_branch(code)) return;
  if (has_many_awaited(code)) bitset_add(code->reserved.words, STOP_NUMBER);
  if (code->is_irreducible) bitset_add(code->reserved.words, SELECTOR);
  allocate_banks(code, 1U << AMDGPU_VECTOR | 1U << AMDGPU_ACCUMULATOR);
}

void amdgpu_linearize(struct machine_code *code) {
  if (!has_divergent_branch(code)) return;
  if (code->is_irreducible) amdgpu_make_reducible(code, SELECTOR);
  follow_wave_order(code);
}
