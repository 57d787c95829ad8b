#include "base/bitset.h"
#include "tests/machine/toy.h"

enum { LARGEST_TUPLE = 4, EVENT_LIMIT = 300, BLOCK_LIMIT = 20000 };

struct tuple {
  uint64_t units[LARGEST_TUPLE];
};

struct toy_machine {
  const struct machine_code *code;
  uint64_t registers[TOY_UNIT_COUNT + LARGEST_TUPLE];
  struct tuple *values, *slots;
  struct toy_result result;
  bool has_frame;
  uint32_t events;
};

static const struct register_class *operand_class(const struct toy_machine *machine, const struct operand *operand) {
  const struct machine_code *code = machine->code;
  return &code->target->classes[operand->kind == OPERAND_VREG ? code->classes.items[operand->value] : operand->value];
}

static uint64_t *storage(struct toy_machine *machine, const struct operand *operand) {
  return operand->kind == OPERAND_VREG ? machine->values[operand->value].units : &machine->registers[operand->reg];
}

static struct tuple read_operand(struct toy_machine *machine, const struct operand *operand) {
  const struct register_class *class = operand_class(machine, operand);
  struct tuple tuple = {{0}};
  for (unsigned i = 0; i < class->size; i++)
    tuple.units[i] = storage(machine, operand)[i] & low_mask(8U * class->spill_bytes / class->size);
  return tuple;
}

/* What lies beyond the class's width is destroyed. */
static void write_operand(struct toy_machine *machine, const struct operand *operand, const uint64_t *units) {
  const struct register_class *class = operand_class(machine, operand);
  for (unsigned i = 0; i < class->size; i++)
    storage(machine, operand)[i] = units[i] | ~low_mask(8U * class->spill_bytes / class->size);
}

static uint64_t blend(uint64_t hash, uint64_t more) {
  hash = mix_bits(hash ^ more) + 1;
  return hash ^ hash >> 32;
}

static void clobber(struct toy_machine *machine, const struct instruction *instruction) {
  const struct site *site = instruction_site(machine->code, instruction);
  machine->registers[opcode_info(machine->code->target, instruction->opcode)->clobbers] = 0;
  for (unsigned unit = 1; site && unit < TOY_UNIT_COUNT; unit++) {
    if (bitset_has(site->clobbers->words, unit)) machine->registers[unit] = 0;
    if (instruction->opcode == TOY_CALL) machine->registers[unit] &= UINT32_MAX;
  }
}

/* Returns the hash of its uses. */
static uint64_t compute(struct toy_machine *machine, const struct instruction *instruction, bool is_terminator) {
  const struct operand *operands = instruction_operands(machine->code, instruction);
  uint64_t hash = instruction->opcode;
  for (unsigned i = instruction->def_count; i < instruction->operand_count; i++) {
    if (operands[i].kind != OPERAND_VREG && operands[i].kind != OPERAND_REGISTER) {
      hash = blend(hash, operands[i].value);
      continue;
    }
    struct tuple tuple = read_operand(machine, &operands[i]);
    for (unsigned j = 0; j < LARGEST_TUPLE; j++) hash = blend(hash, tuple.units[j]);
  }
  if (instruction->opcode != TOY_MIX && instruction->opcode != TOY_MULTIPLY) {
    if (machine->events++ < EVENT_LIMIT) machine->result.printed = blend(machine->result.printed, hash);
  }
  clobber(machine, instruction);
  for (unsigned i = 0; i < instruction->def_count; i++) {
    struct tuple tuple;
    for (unsigned j = 0; j < LARGEST_TUPLE; j++) tuple.units[j] = blend(hash, is_terminator ? j : i * 4 + j);
    write_operand(machine, &operands[i], tuple.units);
  }
  return blend(hash, machine->events);
}

static void collect(struct toy_machine *machine, const struct instruction *instruction,
                    const struct operand *operands) {
  uint64_t units[2 * LARGEST_TUPLE] = {0};
  unsigned count = 0;
  for (unsigned i = 1; i < instruction->operand_count; count += operand_class(machine, &operands[i++])->size)
    memcpy(units + count, read_operand(machine, &operands[i]).units, sizeof(struct tuple));
  write_operand(machine, operands, units);
}

static void enter(struct toy_machine *machine, const struct instruction *instruction, const struct operand *operands) {
  for (unsigned i = 0; i < instruction->def_count; i++)
    if (operands[i].kind == OPERAND_VREG)
      write_operand(machine, &operands[i], (uint64_t[LARGEST_TUPLE]){operands[i].reg, operands[i].reg + 1U});
}

static uint64_t step(struct toy_machine *machine, const struct instruction *instruction, bool is_terminator) {
  const struct operand *operands = instruction_operands(machine->code, instruction);
  struct tuple first;
  switch (instruction->opcode) {
  case M_JUMP: return 0;
  case M_ENTRY: enter(machine, instruction, operands); return 0;
  case M_COPY: write_operand(machine, operands, read_operand(machine, &operands[1]).units); return 0;
  case M_COLLECT: collect(machine, instruction, operands); return 0;
  case M_EXTRACT:
    write_operand(machine, operands, read_operand(machine, &operands[1]).units + operands[2].value);
    return 0;
  case M_SPILL: machine->slots[operands[1].value] = read_operand(machine, operands); return 0;
  case M_RELOAD: write_operand(machine, operands, machine->slots[operands[1].value].units); return 0;
  case M_SWAP:
    first = read_operand(machine, operands);
    write_operand(machine, operands, read_operand(machine, &operands[1]).units);
    write_operand(machine, &operands[1], first.units);
    return 0;
  default: return compute(machine, instruction, is_terminator);
  }
}

static void pass_arguments(struct toy_machine *machine, const struct machine_edge *edge) {
  const struct machine_code *code = machine->code;
  struct list params = code->blocks.items[edge->to].params;
  struct tuple passed[32];
  for (uint32_t i = 0; i < params.count; i++) passed[i] = machine->values[code->vregs.items[edge->arguments + i]];
  for (uint32_t i = 0; i < params.count; i++) machine->values[code->vregs.items[params.first + i]] = passed[i];
}

static void check_variable(struct toy_machine *machine, const struct machine_block *block, uint32_t index) {
  const struct machine_code *code = machine->code;
  const struct instruction *print = &code->instructions.items[index];
  for (uint32_t i = 0; print->opcode == TOY_PRINT && i < block->debug_spans.count; i++) {
    const struct debug_span *span = &code->debug_spans.items[block->debug_spans.first + i];
    if (index < span->first || index >= span->end || code->debug_values.items[span->value].variable != print->location)
      continue;
    const struct operand *operand = instruction_operands(code, print);
    uint64_t shown = span->place >= FIRST_SLOT_PLACE ? machine->slots[span->place - FIRST_SLOT_PLACE].units[0]
                                                     : machine->registers[span->place];
    shown &= low_mask(8U * operand_class(machine, operand)->spill_bytes);
    dag_ensure(code, shown == read_operand(machine, operand).units[0]);
    machine->result.variables_seen++;
  }
}

static bool needs_frame(const struct instruction *instruction) {
  return instruction->opcode == TOY_CALL || instruction->opcode == M_SPILL || instruction->opcode == M_RELOAD;
}

static uint64_t run_block(struct toy_machine *machine, const struct machine_block *block) {
  const struct machine_code *code = machine->code;
  if (code->order.count) dag_ensure(code, machine->has_frame == (!block->opens_frame && !block->is_frameless));
  machine->has_frame = !block->is_frameless;
  uint64_t choice = 0;
  for (uint32_t i = block->first; i < block->end; i++) {
    check_variable(machine, block, i);
    dag_ensure(code, machine->has_frame || !needs_frame(&code->instructions.items[i]));
    choice = step(machine, &code->instructions.items[i], i + 1 == block->end);
  }
  bitset_for_each (unit, code->target->callee_saved.words, TOY_UNIT_COUNT)
    if (code->order.count && (block->is_frameless || !bitset_has(code->written.words, unit)))
      dag_ensure(code, machine->registers[unit] == unit);
  machine->result.frameless_returns += block->is_frameless && !block->edge_count;
  return choice;
}

struct toy_result toy_run(const struct machine_code *code) {
  struct toy_machine machine = {code, .values = arena_new(code->arena, struct tuple, code->classes.count),
                                .slots = arena_new(code->arena, struct tuple, code->frame->slots.count)};
  for (unsigned unit = 0; unit < TOY_UNIT_COUNT; unit++) machine.registers[unit] = unit;
  const struct machine_block *block = &code->blocks.items[ENTRY_BLOCK];
  for (uint32_t count = 0; machine.events < EVENT_LIMIT && count < BLOCK_LIMIT; count++) {
    uint64_t choice = run_block(&machine, block);
    if (!block->edge_count) break;
    const struct machine_edge *edge = &code->edges.items[block->first_edge + choice % block->edge_count];
    pass_arguments(&machine, edge);
    block = &code->blocks.items[edge->to];
  }
  return machine.result;
}
