#include <inttypes.h>

#include "machine/target.h"

const struct opcode_info generic_opcodes[M_FIRST_TARGET] = {
    [M_ENTRY] = {"entry", .properties = OPCODE_EFFECT},
    [M_UNDEF] = {"undef", .properties = 0},
    [M_COPY] = {"copy", .properties = 0},
    [M_COLLECT] = {"collect", .properties = 0},
    [M_EXTRACT] = {"extract", .properties = 0},
    [M_SWAP] = {"swap", .properties = 0},
    [M_SPILL] = {"spill", .properties = OPCODE_STORES},
    [M_RELOAD] = {"reload", .properties = OPCODE_LOADS},
    [M_ASM] = {"asm", .properties = OPCODE_LOADS | OPCODE_STORES | OPCODE_EFFECT},
    [M_JUMP] = {"jump", .properties = 0},
    [M_UNREACHABLE] = {"unreachable", .properties = OPCODE_EFFECT},
};

struct code_memory code_memory(const struct machine_code *code) {
#define ROOM(array) \
  { code->array.items, array_bytes(&code->array) }
  return (struct code_memory){{ROOM(instructions), ROOM(operands), ROOM(blocks), ROOM(edges), ROOM(classes),
                               ROOM(vregs), ROOM(symbols), ROOM(footprints)}};
#undef ROOM
}

void retire_code_memory(struct arena *arena, const struct code_memory *before, const struct code_memory *now) {
  for (size_t i = 0; i < COUNT_OF(before->arrays); i++)
    if (before->arrays[i].memory != now->arrays[i].memory)
      arena_retire(arena, before->arrays[i].memory, before->arrays[i].size);
}

void rewrite_instructions(struct machine_code *code,
                          void (*rewrite)(void *context, struct instruction old, uint32_t block_start), void *context) {
  const struct instruction *old =
      arena_copy(code->arena->scratch, code->instructions.items, code->instructions.count * sizeof *old);
  uint32_t next_debug_value = 0;
  code->instructions.count = 0;
  for (block_id id = ENTRY_BLOCK; id < code->blocks.count; id++) {
    struct machine_block *block = &code->blocks.items[id];
    uint32_t first = code->instructions.count;
    for (uint32_t at = block->first; at < block->end; at++) {
      while (next_debug_value < code->debug_values.count && code->debug_values.items[next_debug_value].position <= at)
        code->debug_values.items[next_debug_value++].position = code->instructions.count;
      rewrite(context, old[at], first);
    }
    block->first = first;
    block->end = code->instructions.count;
  }
}

static void print_virtual(const struct machine_code *code, const struct operand *operand, bool is_def,
                          struct buffer *out) {
  buffer_print(out, "%%%u", operand->value);
  if (is_def) buffer_print(out, ":%s", code->target->classes[code->classes.items[operand->value]].name);
  if (!operand->reg) return;
  buffer_byte(out, '@');
  code->target->print_register(out, operand->reg);
}

static void print_symbol(const struct machine_code *code, const struct operand *operand, struct buffer *out) {
  const struct symbol_use *use = &code->symbols.items[operand->value];
  buffer_print(out, "symbol%u", use->symbol);
  if (use->offset) buffer_print(out, "%+" PRId32, use->offset);
  if (operand->reg) buffer_print(out, "/%u", operand->reg);
}

static void print_operand(const struct machine_code *code, const struct operand *operand, bool is_def,
                          struct buffer *out) {
  switch (operand->kind) {
  case OPERAND_VREG: print_virtual(code, operand, is_def, out); break;
  case OPERAND_REGISTER: code->target->print_register(out, operand->reg); break;
  case OPERAND_IMMEDIATE: buffer_print(out, "%" PRId32, (int32_t)operand->value); return;
  case OPERAND_SYMBOL: print_symbol(code, operand, out); return;
  case OPERAND_SLOT: buffer_print(out, "slot%u", operand->value); return;
  case OPERAND_SITE: buffer_print(out, "site%u", operand->value); return;
  default: buffer_text(out, "none"); return;
  }
  if (operand->flags & OPERAND_EARLY) buffer_text(out, " early");
  if (operand->flags & OPERAND_TIED) buffer_print(out, " tied%d", operand->flags >> OPERAND_TIE_SHIFT);
}

static void print_instruction(const struct machine_code *code, const struct instruction *instruction,
                              struct buffer *out) {
  const struct operand *operands = instruction_operands(code, instruction);
  buffer_text(out, "  ");
  for (unsigned i = 0; i < instruction->def_count; i++) {
    print_operand(code, &operands[i], true, out);
    buffer_text(out, i + 1 < instruction->def_count ? ", " : " = ");
  }
  buffer_text(out, opcode_info(code->target, instruction->opcode)->name);
  for (unsigned i = instruction->def_count; i < instruction->operand_count; i++) {
    buffer_text(out, i > instruction->def_count ? ", " : " ");
    print_operand(code, &operands[i], false, out);
  }
  if (instruction->modifiers) buffer_print(out, " {%#x}", instruction->modifiers);
  buffer_byte(out, '\n');
}

static void print_vregs(const struct machine_code *code, uint32_t first, uint32_t count, struct buffer *out) {
  for (uint32_t i = 0; i < count; i++) buffer_print(out, "%s%%%u", i ? ", " : "(", code->vregs.items[first + i]);
  if (count) buffer_byte(out, ')');
}

static void print_block(const struct machine_code *code, block_id id, struct buffer *out) {
  const struct machine_block *block = &code->blocks.items[id];
  buffer_print(out, "b%u", id);
  print_vregs(code, block->params.first, block->params.count, out);
  buffer_print(out, ": ; frequency %.3g, loop depth %u%s\n", (double)block->frequency, block->loop_depth,
               block->is_cold ? ", cold" : "");
  for (uint32_t i = block->first; i < block->end; i++) print_instruction(code, &code->instructions.items[i], out);
  for (uint32_t i = 0; i < block->edge_count; i++) {
    const struct machine_edge *edge = &code->edges.items[block->first_edge + i];
    buffer_print(out, "    -> b%u", edge->to);
    print_vregs(code, edge->arguments, code->blocks.items[edge->to].params.count, out);
    buffer_byte(out, '\n');
  }
}

void machine_print(const struct machine_code *code, struct buffer *out) {
  for (uint32_t i = 0; i < code->order.count; i++) print_block(code, code->order.items[i], out);
  if (code->order.count) return;
  for (block_id id = ENTRY_BLOCK; id < code->blocks.count; id++) print_block(code, id, out);
}
