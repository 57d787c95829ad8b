/* What each call passes in registers, as far as the last few instructions before it show. */
#include "base/bitset.h"
#include "machine/debug/description.h"

enum { LOOK_BACK = 12 };

static bool writes(const struct machine_code *code, const struct instruction *instruction, struct operand place) {
  const struct operand *operands = instruction_operands(code, instruction);
  if (place.kind == OPERAND_SLOT) return instruction->opcode == M_SPILL && operands[1].value == place.value;
  for (unsigned i = 0; i < instruction->def_count; i++)
    if (operands[i].kind == OPERAND_REGISTER && operands[i].reg == place.reg) return true;
  return opcode_info(code->target, instruction->opcode)->clobbers == place.reg;
}

/* The last instruction before `call` that writes the place; or NULL if none that is near does. */
static const struct instruction *last_write(const struct machine_code *code, const struct instruction *first,
                                            const struct instruction *call, struct operand place) {
  for (const struct instruction *at = call; at-- > first && !instruction_site(code, at);)
    if (writes(code, at, place)) return at;
  return NULL;
}

/* Only constants outlast a tail call's frame. */
static struct dwarf_place value_from(const struct description *description, const struct instruction *write,
                                     const struct instruction *call, bool is_tail) {
  const struct machine_code *code = description->code;
  struct known_sum sum = {0};
  if (write->opcode == M_RELOAD)
    sum.base = instruction_operands(code, write)[1];
  else if (!description->emitted.find_sum(code, write, &sum))
    return (struct dwarf_place){0};
  if (!sum.base.kind) return (struct dwarf_place){.kind = DWARF_CONSTANT, .offset = sum.addend};
  if (is_tail || last_write(code, write, call, sum.base)) return (struct dwarf_place){0};
  if (sum.base.kind == OPERAND_REGISTER) {
    if (!bitset_has(code->target->callee_saved.words, sum.base.reg)) return (struct dwarf_place){0};
    return (struct dwarf_place){.kind = DWARF_ADDRESS,
                                .reg = (uint16_t)description->emitted.dwarf_register(sum.base.reg),
                                .offset = sum.addend};
  }
  struct dwarf_place place =
      slot_place(description, sum.base.value, write->opcode == M_RELOAD ? DWARF_MEMORY : DWARF_ADDRESS);
  uint64_t spilled = code->frame->slots.items[sum.base.value].size;
  if (write->opcode == M_RELOAD && spilled > place.size) return (struct dwarf_place){0};
  if (write->opcode == M_RELOAD) place.size = (uint8_t)spilled;
  place.offset += sum.addend;
  return place;
}

static void describe_call(struct description *description, struct code_mark mark, uint32_t block_start) {
  const struct machine_code *code = description->code;
  const struct instruction *call = &code->instructions.items[mark.instruction];
  const struct instruction *first = call - min_u32(mark.instruction - block_start, LOOK_BACK);
  const struct operand *operands = instruction_operands(code, call), *callee = &operands[call->def_count];
  struct dwarf_call site = {.end = mark.offset,
                            .callee = IR_NO_INDEX,
                            .first_argument = description->result.arguments.count,
                            .is_tail = opcode_info(code->target, call->opcode)->properties & OPCODE_RETURN};
  symbol_ref symbol = callee->kind == OPERAND_SYMBOL ? code->symbols.items[callee->value].symbol : 0;
  if (symbol_kind(symbol) == SYMBOL_GLOBAL) site.callee = symbol_index(symbol);
  for (const struct operand *use = callee; use < operands + call->operand_count && site.callee != IR_NO_INDEX; use++) {
    if (use->kind != OPERAND_REGISTER || !bitset_has(description->emitted.argument_registers.words, use->reg)) continue;
    const struct instruction *write = last_write(code, first, call, *use);
    struct dwarf_place value = write ? value_from(description, write, call, site.is_tail) : (struct dwarf_place){0};
    if (value.kind)
      array_push(code->arena, &description->result.arguments,
                 (struct dwarf_argument){(uint16_t)description->emitted.dwarf_register(use->reg), value});
  }
  site.argument_count = description->result.arguments.count - site.first_argument;
  array_push(code->arena, &description->result.calls, site);
}

void describe_calls(struct description *description) {
  const struct machine_code *code = description->code;
  const struct emitted_code *emitted = &description->emitted;
  uint32_t position = 0;
  description->result.lists_calls = true;
  array_for_each (mark, &emitted->calls) {
    while (position + 1 < code->order.count && emitted->block_offsets[code->order.items[position + 1]] < mark->offset)
      position++;
    describe_call(description, *mark,
                  min_u32(code->blocks.items[code->order.items[position]].first, mark->instruction));
  }
}
