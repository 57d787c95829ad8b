/* What debug information needs to know of a function's code. */
#include "targets/mips/debug.h"

#include "base/bitset.h"
#include "machine/debug/emitted.h"
#include "machine/frame.h"

static unsigned dwarf_register(register_id reg) { return reg - 1U; }

static bool find_sum(const struct machine_code *code, const struct instruction *instruction, struct known_sum *sum) {
  const struct operand *operands = instruction_operands(code, instruction);
  bool is_from_zero =
      instruction->operand_count > 1 && operands[1].kind == OPERAND_REGISTER && operands[1].reg == MIPS_ZERO;
  switch (instruction->opcode) {
  case M_COPY:
    *sum = (struct known_sum){is_from_zero ? (struct operand){0} : operands[1], 0};
    return is_from_zero || mips_is_gpr(operands[1].reg);
  case MIPS_MAKE_WORD: sum->addend = (int32_t)operands[1].value; return operands[1].kind == OPERAND_IMMEDIATE;
  case MIPS_ORI:
  case MIPS_ADDIU:
  case MIPS_DADDIU:
    *sum = (struct known_sum){is_from_zero ? (struct operand){0} : operands[1], (int32_t)operands[2].value};
    return operands[2].kind == OPERAND_IMMEDIATE && (is_from_zero || instruction->opcode != MIPS_ORI);
  default: return false;
  }
}

void mips_record_places(const struct mips_stream *stream, uint32_t *block_offsets) {
  const struct machine_code *code = stream->code;
  struct emitted_code *emitted = code->emitted;
  emitted->dwarf_register = dwarf_register;
  emitted->find_sum = find_sum;
  emitted->pairs_registers = stream->cpu->fp_mode != MIPS_FP64;
  emitted->block_offsets = block_offsets;
  for (unsigned i = 0; i < (stream->cpu->abi == MIPS_O32 ? 4 : 8); i++)
    bitset_add(emitted->argument_registers.words, MIPS_A0 + i);
  emitted->slots = arena_new(code->arena, struct frame_place, code->frame->slots.count);
  for (uint32_t i = 0; i < code->frame->slots.count; i++) {
    if (code->frame->slots.items[i].offset == SLOT_UNPLACED) continue;
    struct frame_address address = stream_slot_address(stream, &code->frame->slots.items[i]);
    emitted->slots[i] = (struct frame_place){.base = address.base, .offset = address.offset};
  }
}
