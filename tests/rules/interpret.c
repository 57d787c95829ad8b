#include "tests/rules/interpret.h"

#include "dag/target.h"

uint32_t interpreted_byte(const struct interpreter *interpreter, uint64_t address) {
  uint32_t byte = number_map_get(&interpreter->memory, address);
  return byte == MAP_ABSENT ? (uint32_t)(mix_bits(mix_bits(address + 1)) >> 56) : byte;
}

/* The bytes that an access touches. */
struct extent {
  uint64_t address, address_mask;
  uint32_t size;
};

static struct extent extent_of(struct interpreter *interpreter, struct value address, struct access access,
                               dag_type type) {
  const struct dag *dag = interpreter->evaluator.dag;
  struct extent extent = {big_low(address.lanes->bits), low_mask(address.type),
                          access.narrow ? access.narrow : type_bytes(dag, type)};
  interpreter->evaluator.is_undefined |= address.lanes->is_poison || extent.address & low_mask(access.align_log2);
  return extent;
}

/* Of the byte with this index, counted from the lowest of the value. */
static uint64_t byte_address(const struct interpreter *interpreter, struct extent extent, uint32_t index) {
  bool is_big_endian = interpreter->evaluator.dag->target->is_big_endian;
  return (extent.address + (is_big_endian ? extent.size - 1 - index : index)) & extent.address_mask;
}

/* The lane that holds a byte's lowest bit. */
static uint32_t lane_of_byte(const struct dag *dag, dag_type type, uint32_t index) {
  uint32_t lane = min_u32(8 * index / lane_bits(dag, type), lane_count(dag, type) - 1);
  return dag->target->is_big_endian ? lane_count(dag, type) - 1 - lane : lane;
}

static struct value load(struct interpreter *interpreter, struct value address, struct access access, dag_type type) {
  struct evaluator *evaluator = &interpreter->evaluator;
  struct extent extent = extent_of(interpreter, address, access, type);
  uint32_t count = extent.size / 4 + 1, *words = arena_new(evaluator->arena, uint32_t, count);
  for (uint32_t i = 0; i < extent.size; i++)
    words[i / 4] |= (interpreted_byte(interpreter, byte_address(interpreter, extent, i)) & 0xff) << 8 * (i % 4);
  struct big bits = big_from_words(evaluator->arena, words, count);
  if (access.narrow && access.extension == EXTEND_SIGN) bits = big_wrap(bits, 8 * extent.size, true);
  if (access.narrow && access.extension == EXTEND_ANY)
    bits = big_or(bits, big_shift(garbage_bits(evaluator, lane_bits(evaluator->dag, type)), 8 * (int64_t)extent.size));
  struct value value = unpack_lanes(evaluator, type, (struct lane){bits, false});
  for (uint32_t i = 0; i < extent.size; i++)
    if (interpreted_byte(interpreter, byte_address(interpreter, extent, i)) == POISON_BYTE)
      value.lanes[lane_of_byte(evaluator->dag, type, i)].is_poison = true;
  return value;
}

static void store(struct interpreter *interpreter, struct value address, struct access access, struct value value) {
  struct evaluator *evaluator = &interpreter->evaluator;
  struct extent extent = extent_of(interpreter, address, access, value.type);
  struct big bits = pack_lanes(evaluator, value).bits;
  for (uint32_t i = 0; i < extent.size; i++) {
    uint64_t at = byte_address(interpreter, extent, i);
    bool is_poison = value.lanes[lane_of_byte(evaluator->dag, value.type, i)].is_poison;
    *number_map_at(evaluator->arena, &interpreter->memory, at) =
        is_poison ? POISON_BYTE : big_word(bits, i / 4) >> 8 * (i % 4) & 0xff;
    array_push(evaluator->arena, &interpreter->written, at);
  }
}

static struct value number(struct interpreter *interpreter, dag_type type, uint64_t bits) {
  struct lane lane = {big_of_unsigned(interpreter->evaluator.arena, bits), false};
  return unpack_lanes(&interpreter->evaluator, type, lane);
}

static bool update_atomically(struct interpreter *interpreter, const struct node *node, const struct value *in,
                              struct value *old) {
  static const uint8_t ops[ATOMIC_OPERATION + 1] = {
      [ATOMIC_ADD] = OP_ADD,          [ATOMIC_SUB] = OP_SUB,         [ATOMIC_AND] = OP_AND,
      [ATOMIC_NAND] = OP_AND,         [ATOMIC_OR] = OP_OR,           [ATOMIC_XOR] = OP_XOR,
      [ATOMIC_SMAX] = OP_SMAX,        [ATOMIC_SMIN] = OP_SMIN,       [ATOMIC_UMAX] = OP_UMAX,
      [ATOMIC_UMIN] = OP_UMIN,        [ATOMIC_FADD] = OP_FADD,       [ATOMIC_FSUB] = OP_FSUB,
      [ATOMIC_FMAX] = OP_MAXNUM,      [ATOMIC_FMIN] = OP_MINNUM,     [ATOMIC_USUB_SAT] = OP_USUB_SAT,
      [ATOMIC_FMAXIMUM] = OP_MAXIMUM, [ATOMIC_FMINIMUM] = OP_MINIMUM};
  unsigned operation = node->flags & ATOMIC_OPERATION;
  *old = load(interpreter, in[0], node_access(node), node->type);
  struct value inputs[] = {*old, in[1]}, updated = in[1];
  struct node arithmetic = {.op = ops[operation], .type = node->type};
  if (operation != ATOMIC_SWAP && !evaluate(&interpreter->evaluator, &arithmetic, inputs, &updated)) return false;
  if (operation == ATOMIC_NAND) updated.lanes->bits = big_plus(big_negate(updated.lanes->bits), -1);
  store(interpreter, in[0], node_access(node), updated);
  return true;
}

static uint64_t allocate(struct interpreter *interpreter, uint64_t size, unsigned align_log2) {
  uint64_t address = align_up(interpreter->stack, 1ULL << align_log2);
  interpreter->stack = address + size;
  return address;
}

static bool execute(struct interpreter *interpreter, const struct node *node, const struct value *in,
                    struct value *result) {
  switch (node->op) {
  case OP_SLOT: *result = number(interpreter, node->type, interpreter->slot_addresses[node->in[0]]); break;
  case OP_LOAD: *result = load(interpreter, in[0], node_access(node), node->type); break;
  case OP_STORE: store(interpreter, in[0], node_access(node), in[1]); break;
  case OP_ATOMIC: return update_atomically(interpreter, node, in, result);
  case OP_COMPARE_SWAP:
    *result = load(interpreter, in[0], node_access(node), node->type);
    if (big_compare(result->lanes->bits, in[1].lanes->bits) == 0) store(interpreter, in[0], node_access(node), in[2]);
    break;
  case OP_ALLOCA:
    *result = number(interpreter, node->type, allocate(interpreter, big_low(in->lanes->bits), node->in[1]));
    break;
  case OP_GET_STACK: *result = number(interpreter, node->type, interpreter->stack); break;
  case OP_SET_STACK: interpreter->stack = big_low(in->lanes->bits); break;
  case OP_TRAP: interpreter->has_trapped = true; break;
  case OP_ENTRY:
    for (uint32_t i = 0; i < node_site(interpreter->evaluator.dag, node)->output_count; i++)
      result[i] = interpreter->arguments[i];
    break;
  case OP_RESULT: *result = interpreter->values[node->in[0]][node->in[1]]; break;
  case OP_RETURN:
    interpreter->results = in;
    interpreter->result_count = node->in[1];
    break;
  case OP_UNREACHABLE: interpreter->evaluator.is_undefined = true; break;
  case OP_BRANCH:
  case OP_TABLE_JUMP: interpreter->evaluator.is_undefined |= in->lanes->is_poison; break;
  case OP_FENCE:
  case OP_PREFETCH:
  case OP_JUMP: break;
  default:
    return evaluate(&interpreter->evaluator, node, in, result) ||
           (interpreter->evaluate_other && interpreter->evaluate_other(interpreter, node, in, result));
  }
  return true;
}

static bool run_node(struct interpreter *interpreter, node_id id) {
  const struct dag *dag = interpreter->evaluator.dag;
  const struct node *node = node_at(dag, id);
  struct value *inputs = arena_raw(interpreter->evaluator.arena, struct value, input_count(dag, node));
  for (uint32_t i = 0; i < input_count(dag, node); i++) {
    node_id input = node_inputs(dag, node)[i];
    inputs[i] = *interpreter->values[input];
    /* Each use of undef may see other bits. */
    if (node_op(dag, input) == OP_UNDEF) evaluate(&interpreter->evaluator, node_at(dag, input), NULL, &inputs[i]);
  }
  uint32_t outputs = op_is(dag, node->op, OP_SITE) ? node_site(dag, node)->output_count : 0;
  interpreter->values[id] = arena_new(interpreter->evaluator.arena, struct value, outputs + 1);
  return execute(interpreter, node, inputs, interpreter->values[id]);
}

/* The edge that a block takes, counted from its first. */
static uint32_t chosen_edge(struct interpreter *interpreter, const struct node *terminator) {
  const struct dag *dag = interpreter->evaluator.dag;
  if (terminator->op != OP_BRANCH && terminator->op != OP_TABLE_JUMP) return 0;
  uint64_t value = big_low(interpreter->values[terminator->in[0]]->lanes->bits);
  if (terminator->op == OP_BRANCH) return !value;
  if (value < number_count(dag, terminator->in[1])) return number_items(dag, terminator->in[1])[value];
  interpreter->evaluator.is_undefined = true;
  return 0;
}

static block_id follow(struct interpreter *interpreter, uint32_t edge) {
  const struct dag *dag = interpreter->evaluator.dag;
  block_id to = edge_at(dag, edge)->to;
  uint32_t count = block_at(dag, to)->params.count;
  struct value **passed = arena_raw(interpreter->evaluator.arena, struct value *, count);
  for (uint32_t i = 0; i < count; i++) passed[i] = interpreter->values[edge_argument(dag, edge, i)];
  for (uint32_t i = 0; i < count; i++) interpreter->values[block_param(dag, to, i)] = passed[i];
  return to;
}

static bool start(struct interpreter *interpreter) {
  const struct dag *dag = interpreter->evaluator.dag;
  interpreter->values = arena_new(interpreter->evaluator.arena, struct value *, dag->node_count);
  interpreter->slot_addresses = arena_raw(interpreter->evaluator.arena, uint64_t, dag->function->frame.slots.count);
  interpreter->stack = INTERPRETED_STACK;
  for (uint32_t i = 0; i < dag->function->frame.slots.count; i++)
    interpreter->slot_addresses[i] =
        allocate(interpreter, dag->function->frame.slots.items[i].size, dag->function->frame.slots.items[i].align_log2);
  for (node_id id = 1; id < dag->node_count; id++)
    if (dag->uses[id] && op_is(dag, node_op(dag, id), OP_LEAF) && !run_node(interpreter, id)) return false;
  return true;
}

enum run_outcome interpret(struct interpreter *interpreter) {
  const struct dag *dag = interpreter->evaluator.dag;
  if (!start(interpreter)) return RUN_UNKNOWN;
  for (block_id current = ENTRY_BLOCK; interpreter->steps; interpreter->steps--) {
    const struct block *block = block_at(dag, current);
    for (node_id id = block->first; id < block->end; id++) {
      if (!dag->uses[id] || node_op(dag, id) == OP_PARAM || op_is(dag, node_op(dag, id), OP_LEAF)) continue;
      if (!run_node(interpreter, id)) return RUN_UNKNOWN;
      if (interpreter->evaluator.is_undefined) return RUN_UNDEFINED;
      if (interpreter->has_trapped) return RUN_TRAPPED;
    }
    if (!block->edge_count) return RUN_RETURNED;
    current = follow(interpreter, block->first_edge + chosen_edge(interpreter, node_at(dag, block->end - 1)));
  }
  return RUN_TOO_LONG;
}
