#include "base/bitset.h"
#include "tests/machine/toy.h"

static const struct opcode_info toy_opcodes[] = {
    {"mix", .properties = 0},
    {"multiply", 0, .clobbers = TOY_ACCUMULATOR_UNIT},
    {"print", .properties = OPCODE_EFFECT},
    {"call", .properties = OPCODE_CALL},
    {"branch", .properties = 0},
    {"return", .properties = OPCODE_RETURN},
};

enum { CALL_SITE, ASM_SITE, MOST_BLOCKS = 40, MOST_OPERANDS = 16 };

struct generator {
  struct machine_code *code;
  struct arena *arena;
  uint64_t state;
  index_array visible;             /* the values that dominate the current point */
  index_array at_end[MOST_BLOCKS]; /* by block */
  uint32_t edges_in[MOST_BLOCKS];
  vreg_id result[MOST_BLOCKS]; /* of an invoke, for this successor */
  struct operand operands[MOST_OPERANDS];
  unsigned operand_count, block_length, reach, call_rarity;
  bool has_tuples;
};

static uint32_t below(struct generator *gen, uint32_t limit) {
  gen->state = mix_bits(gen->state + 0x1234567);
  return (uint32_t)(gen->state >> 32) % limit;
}

static void print_register(struct buffer *out, register_id reg) { buffer_print(out, "r%u", reg); }

static void describe_class(struct register_class *class, struct register_class head, unsigned first, unsigned count,
                           unsigned step) {
  *class = head;
  for (unsigned i = 0; i + head.size <= count; i += step) bitset_add(class->starts.words, first + i);
}

static void describe_target(struct toy_program *program, bool has_tuples) {
  struct register_class *classes = program->classes;
  describe_class(&classes[TOY_NARROW], (struct register_class){"narrow", TOY_INTEGERS, 1, 2, false, {{0}}}, TOY_INTEGER,
                 TOY_INTEGER_COUNT, 1);
  describe_class(&classes[TOY_WIDE], (struct register_class){"wide", TOY_INTEGERS, 1, 4, false, {{0}}}, TOY_INTEGER,
                 TOY_INTEGER_COUNT, 1);
  describe_class(&classes[TOY_VECTOR],
                 (struct register_class){"vector", TOY_INTEGERS, 1, has_tuples ? 8 : 4, has_tuples, {{0}}}, TOY_INTEGER,
                 TOY_INTEGER_COUNT, 1);
  static const char *const names[] = {"single", "pair", "triple", "quad"};
  for (unsigned i = 0; i < COUNT_OF(names); i++) {
    uint8_t size = has_tuples ? (uint8_t)(i + 1) : 1;
    describe_class(&classes[TOY_SINGLE + i],
                   (struct register_class){names[i], TOY_TUPLES, size, (uint8_t)(4 * size), false, {{0}}}, TOY_TUPLE,
                   TOY_TUPLE_COUNT, size == 3 ? 1 : size);
  }
  describe_class(&classes[TOY_ACCUMULATOR],
                 (struct register_class){"accumulator", TOY_ACCUMULATORS, 1, 4, false, {{0}}}, TOY_ACCUMULATOR_UNIT, 1,
                 1);
  program->target = (struct machine_target){.opcodes = toy_opcodes,
                                            .opcode_stride = sizeof *toy_opcodes,
                                            .classes = classes,
                                            .class_count = TOY_CLASS_COUNT,
                                            .register_count = TOY_UNIT_COUNT,
                                            .frame_pointer = TOY_INTEGER + TOY_INTEGER_COUNT - 1,
                                            .stack_align_log2 = 3,
                                            .print_register = print_register};
  for (unsigned i = 1; i <= 4; i++) {
    bitset_add(program->target.callee_saved.words, TOY_INTEGER + TOY_INTEGER_COUNT - i);
    bitset_add(program->target.callee_saved.words, TOY_TUPLE + TOY_TUPLE_COUNT - i);
  }
  for (unsigned unit = 1; unit < TOY_UNIT_COUNT; unit++)
    if (!bitset_has(program->target.callee_saved.words, unit)) bitset_add(program->call_clobbers.words, unit);
  bitset_add(program->asm_clobbers.words, TOY_INTEGER + 1);
  bitset_add(program->asm_clobbers.words, TOY_INTEGER + 7);
}

/* Instructions */

static vreg_id new_value(struct generator *gen, unsigned class_id) {
  array_push(gen->arena, &gen->code->classes, (uint8_t)class_id);
  return gen->code->classes.count - 1;
}

static unsigned any_class(struct generator *gen) {
  static const uint8_t classes[] = {TOY_NARROW, TOY_NARROW, TOY_WIDE, TOY_WIDE,   TOY_WIDE, TOY_VECTOR,
                                    TOY_SINGLE, TOY_SINGLE, TOY_PAIR, TOY_TRIPLE, TOY_QUAD};
  return classes[below(gen, COUNT_OF(classes))];
}

/* A recent one; the entry defines one of each class. */
static vreg_id any_value(struct generator *gen, unsigned class_id) {
  uint32_t skip = below(gen, gen->reach);
  vreg_id found = 0;
  for (uint32_t i = gen->visible.count; i--;) {
    if (gen->code->classes.items[gen->visible.items[i]] != class_id) continue;
    found = gen->visible.items[i];
    if (!skip--) break;
  }
  return found;
}

static void add(struct generator *gen, struct operand operand) { gen->operands[gen->operand_count++] = operand; }

static void add_def(struct generator *gen, unsigned class_id, unsigned reg, unsigned flags) {
  add(gen, (struct operand){OPERAND_VREG, (uint8_t)flags, (uint16_t)reg, new_value(gen, class_id)});
}

static void add_use(struct generator *gen, unsigned class_id, unsigned reg, unsigned flags) {
  add(gen, (struct operand){OPERAND_VREG, (uint8_t)flags, (uint16_t)reg, any_value(gen, class_id)});
}

static void add_uses(struct generator *gen, unsigned count) {
  while (count--) add_use(gen, any_class(gen), NO_REGISTER, 0);
}

static void emit(struct generator *gen, unsigned opcode, unsigned def_count, unsigned flags) {
  struct machine_code *code = gen->code;
  array_push(gen->arena, &code->instructions,
             (struct instruction){(uint16_t)opcode, (uint16_t)gen->operand_count, (uint8_t)def_count, (uint8_t)flags, 0,
                                  code->operands.count, .location = 0});
  for (unsigned i = 0; i < gen->operand_count; i++) array_push(gen->arena, &code->operands, gen->operands[i]);
  for (unsigned i = 0; i < def_count; i++) array_push(gen->arena, &gen->visible, gen->operands[i].value);
  gen->operand_count = 0;
}

static void add_call_uses(struct generator *gen) {
  for (unsigned i = below(gen, 5); i--;) add_use(gen, TOY_NARROW + below(gen, 3), TOY_INTEGER + i, 0);
  if (below(gen, 2)) add_use(gen, TOY_PAIR, TOY_TUPLE + 2, 0);
  if (below(gen, 2)) add_use(gen, TOY_SINGLE, TOY_TUPLE + 1, 0);
  if (!below(gen, 4)) add_use(gen, TOY_WIDE, TOY_SPECIAL, 0);
  if (below(gen, 2)) add_use(gen, TOY_WIDE, NO_REGISTER, 0);
  add(gen, (struct operand){OPERAND_SITE, 0, 0, CALL_SITE});
}

static void generate_call(struct generator *gen) {
  unsigned def_count = below(gen, 3);
  if (def_count > 0) add_def(gen, TOY_WIDE, below(gen, 8) ? TOY_INTEGER : TOY_SPECIAL, 0);
  if (def_count > 1) add_def(gen, TOY_PAIR, TOY_TUPLE, 0);
  add_call_uses(gen);
  emit(gen, TOY_CALL, def_count, 0);
  gen->code->has_calls = true;
}

static void generate_constrained(struct generator *gen) {
  unsigned tied = any_class(gen), def_count = 1 + below(gen, 2);
  bool is_asm = below(gen, 2);
  add_def(gen, tied, tied == TOY_WIDE && below(gen, 2) ? TOY_INTEGER + 2 : NO_REGISTER,
          below(gen, 3) ? 0 : OPERAND_EARLY);
  if (def_count > 1) add_def(gen, any_class(gen), NO_REGISTER, below(gen, 2) ? 0 : OPERAND_EARLY);
  add_uses(gen, below(gen, 3));
  if (below(gen, 2)) add_use(gen, tied, NO_REGISTER, OPERAND_TIED);
  if (below(gen, 2)) add_use(gen, TOY_NARROW, TOY_INTEGER, 0);
  if (is_asm) add(gen, (struct operand){OPERAND_SITE, 0, 0, ASM_SITE});
  emit(gen, is_asm ? M_ASM : TOY_MIX, def_count, 0);
}

static void generate_tuple_operation(struct generator *gen) {
  unsigned size = 2 + below(gen, 3);
  if (below(gen, 2)) {
    unsigned part = 1 + below(gen, size - 1);
    add_def(gen, TOY_SINGLE + part - 1, NO_REGISTER, 0);
    add_use(gen, TOY_SINGLE + size - 1, NO_REGISTER, 0);
    add(gen, immediate_operand(below(gen, size - part + 1)));
    emit(gen, M_EXTRACT, 1, 0);
    return;
  }
  add_def(gen, TOY_SINGLE + size - 1, NO_REGISTER, 0);
  for (unsigned left = size, part; left; left -= part) {
    part = 1 + below(gen, min_u32(left, 2));
    add_use(gen, TOY_SINGLE + part - 1, NO_REGISTER, 0);
  }
  emit(gen, M_COLLECT, 1, 0);
}

/* Variable N is value N. */
static void generate_debug_value(struct generator *gen, vreg_id value) {
  struct machine_code *code = gen->code;
  struct machine_debug_value debug = {
      .position = code->instructions.count, .place = {OPERAND_VREG, 0, 0, value}, .record = value, .variable = value};
  array_push(gen->arena, &code->debug_values, debug);
}

/* Its location names the value of its first operand, so that a run can check what a debugger would show. */
static void generate_print(struct generator *gen) {
  add_uses(gen, 1 + below(gen, 4));
  emit(gen, TOY_PRINT, 0, 0);
  array_last(&gen->code->instructions).location = gen->operands[0].value;
}

static void generate_instruction(struct generator *gen) {
  unsigned class_id = any_class(gen);
  if (!below(gen, gen->call_rarity)) generate_call(gen);
  switch (below(gen, 12)) {
  case 0: generate_constrained(gen); break;
  case 1:
  case 2:
    for (unsigned count = gen->has_tuples ? 1 + below(gen, 4) : 0; count; count--) generate_tuple_operation(gen);
    break;
  case 3:
    add_def(gen, class_id, NO_REGISTER, 0);
    add(gen, immediate_operand(below(gen, 1000)));
    emit(gen, TOY_MIX, 1, INSTRUCTION_REMAT);
    break;
  case 4:
    add_def(gen, class_id, NO_REGISTER, 0);
    add_use(gen, class_id == TOY_SINGLE || class_id == TOY_NARROW ? TOY_WIDE : class_id, NO_REGISTER, 0);
    emit(gen, M_COPY, 1, 0);
    break;
  case 5:
    add_def(gen, below(gen, 2) ? TOY_ACCUMULATOR : class_id, NO_REGISTER, 0);
    add_use(gen, below(gen, 2) ? TOY_ACCUMULATOR : class_id, NO_REGISTER, 0);
    emit(gen, below(gen, 2) ? TOY_MULTIPLY : TOY_MIX, 1, 0);
    break;
  case 6:
  case 7: generate_print(gen); break;
  default:
    add_def(gen, class_id, NO_REGISTER, 0);
    add_uses(gen, 1 + below(gen, 3));
    emit(gen, TOY_MIX, 1, 0);
    if (class_id <= TOY_VECTOR) generate_debug_value(gen, array_last(&gen->visible));
  }
}

/* Blocks */

static void add_edge(struct generator *gen, block_id from, block_id to) {
  array_push(gen->arena, &gen->code->edges, (struct machine_edge){to, 0, 0});
  gen->code->blocks.items[from].edge_count++;
  gen->edges_in[to]++;
}

/* Each block hangs off an earlier one; further edges go anywhere, so loops may have several entries. */
static void generate_edges(struct generator *gen, uint32_t count) {
  block_id parents[MOST_BLOCKS];
  for (block_id id = ENTRY_BLOCK + 1; id < count; id++) parents[id] = id - 1 - below(gen, min_u32(id - 1, 3));
  for (block_id id = ENTRY_BLOCK; id < count; id++) {
    struct machine_block *block = &gen->code->blocks.items[id];
    block->first_edge = gen->code->edges.count;
    for (block_id to = id + 1; to < count; to++)
      if (parents[to] == id) add_edge(gen, id, to);
    for (unsigned more = (!block->edge_count && id + 1 < count && below(gen, 4)) + !below(gen, 3); more && count > 2;
         more--)
      add_edge(gen, id,
               id + 1 < count && below(gen, 2) ? id + 1 + below(gen, count - id - 1) : 2 + below(gen, count - 2));
    for (uint32_t i = 0; i < block->edge_count; i++)
      gen->code->edges.items[block->first_edge + i].probability = CERTAIN / block->edge_count;
    block->frequency = (float)(1 << below(gen, 8)) / 8;
    block->is_cold = !below(gen, 10);
  }
}

/* One bit for each dominator, by block. Also marks something like loops, which only guides the allocator. */
static void find_dominators(struct generator *gen, uint64_t *dominators) {
  const struct machine_code *code = gen->code;
  for (block_id id = ENTRY_BLOCK; id < code->blocks.count; id++)
    dominators[id] = id == ENTRY_BLOCK ? 1ULL << id : ~0ULL;
  for (uint32_t round = 0; round < code->blocks.count; round++) {
    for (block_id id = ENTRY_BLOCK; id < code->blocks.count; id++) {
      const struct machine_block *block = &code->blocks.items[id];
      for (uint32_t i = 0; i < block->edge_count; i++) {
        block_id to = code->edges.items[block->first_edge + i].to;
        dominators[to] &= dominators[id] | 1ULL << to;
        for (block_id inside = to; inside <= id && dominators[id] >> to & 1; inside++)
          if (code->blocks.items[inside].loop < to) code->blocks.items[inside].loop = to;
      }
    }
  }
}

static void generate_invoke(struct generator *gen, const struct machine_edge *edges) {
  add_def(gen, TOY_WIDE, TOY_INTEGER, 0);
  add_def(gen, TOY_WIDE, TOY_INTEGER, 0);
  for (unsigned i = 0; i < 2; i++) gen->result[edges[i].to] = gen->operands[i].value;
  add_call_uses(gen);
  emit(gen, TOY_CALL, 2, 0);
  gen->visible.count -= 2;
}

static void generate_terminator(struct generator *gen, const struct machine_block *block) {
  struct machine_code *code = gen->code;
  struct machine_edge *edges = code->edges.items + block->first_edge;
  if (block->edge_count == 1) {
    emit(gen, M_JUMP, 0, 0);
  } else if (block->edge_count == 2 && gen->edges_in[edges[0].to] + gen->edges_in[edges[1].to] == 2 && below(gen, 2)) {
    generate_invoke(gen, edges);
  } else {
    add_use(gen, TOY_WIDE, block->edge_count ? NO_REGISTER : TOY_INTEGER, 0);
    add_uses(gen, below(gen, 3));
    emit(gen, block->edge_count ? TOY_BRANCH : TOY_RETURN, 0, 0);
  }
  for (uint32_t i = 0; i < block->edge_count; i++) {
    struct list params = code->blocks.items[edges[i].to].params;
    edges[i].arguments = code->vregs.count;
    for (uint32_t j = 0; j < params.count; j++)
      array_push(gen->arena, &code->vregs, any_value(gen, code->classes.items[code->vregs.items[params.first + j]]));
  }
}

static void generate_entry(struct generator *gen) {
  add_def(gen, TOY_WIDE, TOY_INTEGER, 0);
  add_def(gen, TOY_NARROW, TOY_INTEGER + 1, 0);
  add_def(gen, TOY_PAIR, TOY_TUPLE + 2, 0);
  add_def(gen, TOY_SINGLE, TOY_TUPLE, 0);
  add_def(gen, TOY_SINGLE, TOY_TUPLE + 1, 0);
  emit(gen, M_ENTRY, 5, 0);
  for (unsigned class_id = TOY_VECTOR; class_id < TOY_CLASS_COUNT; class_id++) {
    add_def(gen, class_id, NO_REGISTER, 0);
    add_use(gen, TOY_WIDE, NO_REGISTER, 0);
    emit(gen, TOY_MIX, 1, 0);
  }
}

static void generate_block(struct generator *gen, block_id id, block_id dominator) {
  struct machine_code *code = gen->code;
  struct machine_block *block = &code->blocks.items[id];
  gen->visible = (index_array){0};
  array_for_each (value, &gen->at_end[dominator]) array_push(gen->arena, &gen->visible, *value);
  for (uint32_t i = 0; i < block->params.count; i++)
    array_push(gen->arena, &gen->visible, code->vregs.items[block->params.first + i]);
  if (gen->result[id]) array_push(gen->arena, &gen->visible, gen->result[id]);
  block->dominator = dominator;
  block->first = code->instructions.count;
  if (id == ENTRY_BLOCK) generate_entry(gen);
  for (unsigned count = below(gen, 4) ? below(gen, gen->block_length) : 0; count; count--) generate_instruction(gen);
  generate_terminator(gen, block);
  block->end = code->instructions.count;
  gen->at_end[id] = gen->visible;
}

struct toy_program *toy_generate(struct arena *arena, uint64_t seed) {
  struct toy_program *program = arena_new(arena, struct toy_program, 1);
  struct machine_code *code = &program->code;
  struct generator gen = {code, arena, .state = seed};
  gen.has_tuples = seed % 2;
  describe_target(program, gen.has_tuples);
  program->options.verify = true;
  program->function =
      (struct function){.options = &program->options, .arena = arena, .fragment = &program->fragment, .level = 2};
  *code = (struct machine_code){
      .function = &program->function, .frame = &program->function.frame, .target = &program->target, .arena = arena};
  array_push(arena, &code->frame->sites, (struct site){.clobbers = &program->call_clobbers});
  array_push(arena, &code->frame->sites, (struct site){.clobbers = &program->asm_clobbers});
  program->target.shrink_wraps = program->target.spills_cheaply = true;
  program->target.swaps_cheaply = below(&gen, 2);
  code->frame->needs_frame_pointer = !below(&gen, 4);
  code->frame->calls_returns_twice = !below(&gen, 16);
  gen.block_length = 2U << below(&gen, 4);
  gen.reach = 1 + below(&gen, 12);
  gen.call_rarity = 2U << below(&gen, 7);

  uint32_t count = 2 + below(&gen, 1 + below(&gen, MOST_BLOCKS - 2));
  new_value(&gen, 0);
  for (block_id id = 0; id < count; id++) array_push(arena, &code->blocks, (struct machine_block){0});
  generate_edges(&gen, count);
  for (block_id id = ENTRY_BLOCK + 1; id < count; id++) {
    struct list params = {code->vregs.count, gen.edges_in[id] > 1 || !below(&gen, 8) ? below(&gen, 2 * gen.reach) : 0};
    code->blocks.items[id].params = params;
    for (uint32_t i = 0; i < params.count; i++) array_push(arena, &code->vregs, new_value(&gen, any_class(&gen)));
  }
  uint64_t dominators[MOST_BLOCKS];
  find_dominators(&gen, dominators);
  for (block_id id = ENTRY_BLOCK; id < count; id++) generate_block(&gen, id, log2_floor(dominators[id] & low_mask(id)));
  return program;
}
