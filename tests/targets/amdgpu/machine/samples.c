/* Prints each row of the instruction table that a chip has, in several forms: its bytes, a bar, and its text. */
#include <stdio.h>

#include "targets/amdgpu/machine/syntax.h"
#include "targets/amdgpu/options.h"

struct sampler {
  struct amdgpu_chip chip;
  struct arena arena;
};

static void show_piece(const struct piece *piece) {
  for (size_t i = 0; i < piece->bytes.length; i++) printf("%02x", piece->bytes.data[i]);
  printf("|%.*s", SPAN_ARGUMENTS(buffer_span(&piece->text)));
}

static void show(struct sampler *sampler, struct item item) {
  struct piece piece = {.bytes.arena = &sampler->arena, .text.arena = &sampler->arena};
  amdgpu_encode(&sampler->chip, &item, &piece);
  amdgpu_print_item(&sampler->chip, NULL, &item, &piece, NULL);
  show_piece(&piece);
}

static bool is_scalar(const struct amdgpu_row *row, struct syntax_operand operand) {
  if (row->encoding < ENCODING_VALU || row->encoding == ENCODING_SMEM || operand.type == AMDGPU_MASK) return true;
  if (row->info.properties & AMDGPU_ON_SCALARS) return true;
  if (row->encoding > ENCODING_SMEM) return operand.place >= ITEM_BASE && row->encoding != ENCODING_DS;
  if (row->info.properties & AMDGPU_PERMUTES) return operand.place > ITEM_A && row->sources[2];
  if (!(row->info.properties & AMDGPU_ONE_LANE)) return false;
  return operand.place != (row->info.properties & OPCODE_TIES_LAST ? ITEM_RESULT : ITEM_A);
}

static struct item with_literal(struct item item, unsigned place) {
  item_set(&item, place, AMDGPU_LITERAL_SOURCE, 0);
  item.flags |= ITEM_HAS_LITERAL;
  item.value = 0x1234;
  return item;
}

/* Each operand has a register of its own. */
static struct item plain_item(const struct amdgpu_chip *chip, unsigned opcode, bool has_result) {
  const struct amdgpu_row *row = amdgpu_row(opcode);
  struct item item = {.opcode = (uint16_t)opcode,
                      .modifiers =
                          row->encoding == ENCODING_MUBUF && (row->result + row->sources[0] || has_lds_bit(chip, row))
                              ? AMDGPU_OFFEN
                              : 0};
  struct syntax syntax = amdgpu_syntax(chip, row, has_result);
  for (unsigned i = syntax.count; i--;) {
    struct syntax_operand operand = syntax.operands[i];
    unsigned units = operand.type                 ? amdgpu_operand_units(chip, operand.type)
                     : operand.place == ITEM_BASE ? amdgpu_base_units(row)
                                                  : item_address_units(&item);
    unsigned number = 4 + 16 * operand.place + (operand.place == ITEM_C ? 16 : 0);
    if (operand.type == AMDGPU_IMM)
      item.extra = 3;
    else
      item_set(&item, operand.place, is_scalar(row, operand) ? AMDGPU_SGPR(number) : AMDGPU_VGPR(number), units);
  }
  if (opcode == AMDGPU_V_ACCVGPR_WRITE_B32 || opcode == AMDGPU_V_ACCVGPR_MOV_B32)
    item.regs[ITEM_RESULT] = AMDGPU_AGPR(3);
  if (opcode == AMDGPU_V_ACCVGPR_READ_B32 || opcode == AMDGPU_V_ACCVGPR_MOV_B32) item.regs[ITEM_A] = AMDGPU_AGPR(5);
  if (is_exec_compare(row) && chip->compares_only_to_exec) item.regs[ITEM_RESULT] = AMDGPU_EXEC;
  if (row->literal) item = with_literal(item, ITEM_A + row->literal);
  if (row->controls == AMDGPU_SCALES) {
    item_set(&item, ITEM_D, AMDGPU_VGPR(200), 1);
    item_set(&item, ITEM_E, AMDGPU_VGPR(203), 1);
    item.extra = 1 | 2 << 2;
  }
  if (row->encoding == ENCODING_SOP1 && row->sources[0] &&
      (opcode == AMDGPU_S_GET_BARRIER_STATE || (opcode >= AMDGPU_S_BARRIER_SIGNAL && opcode < AMDGPU_S_BARRIER_WAIT)))
    item.regs[ITEM_A] = AMDGPU_M0;
  if (opcode == AMDGPU_V_WRITELANE_B32) item_set(&item, ITEM_B, AMDGPU_M0, 1);
  if (amdgpu_is_always_gds(opcode)) item.modifiers = AMDGPU_GDS;
  if (opcode == AMDGPU_S_WAITCNT_VSCNT || (opcode >= AMDGPU_S_WAITCNT_VMCNT && opcode <= AMDGPU_S_WAITCNT_LGKMCNT))
    item_set(&item, ITEM_A, AMDGPU_NULL, 1);
  if (row->encoding == ENCODING_SCRATCH && !chip->has_flat_scratch) item_set(&item, ITEM_BASE, NO_REGISTER, 0);
  if (row->encoding >= ENCODING_SMEM && syntax.count > (row->encoding == ENCODING_SMEM)) item.value = 0x124;
  return item;
}

static struct item with_modifiers(struct item item, unsigned modifiers) {
  item.modifiers |= (uint16_t)modifiers;
  return item;
}

static void show_extended(struct sampler *sampler, struct item item, uint32_t extension, unsigned modifiers) {
  item.flags |= ITEM_IS_EXTENDED;
  item.extra = extension;
  show(sampler, with_modifiers(item, modifiers));
}

static void show_extensions(struct sampler *sampler, struct item item) {
  unsigned signs = item.opcode == AMDGPU_V_MUL_F32 ? AMDGPU_NEG(0) | AMDGPU_ABS(1) : 0;
  if (item.opcode != AMDGPU_V_MOV_B32 && item.opcode != AMDGPU_V_ADD_U32 && !signs) return;
  show_extended(sampler, item, AMDGPU_DPP(0x1b, 5, 9, 1), signs);
  for (const struct dpp_control *control = amdgpu_dpp_controls; control->name; control++)
    if (control->chips >> sampler->chip.generation & 1)
      show_extended(sampler, item, AMDGPU_DPP(control->base + control->last, 15, 15, 0), 0);
  if (sampler->chip.has_dpp8) show_extended(sampler, item, AMDGPU_DPP8(0x123456), 0);
  if (sampler->chip.has_sdwa)
    show_extended(
        sampler, item,
        AMDGPU_SDWA(AMDGPU_WORD_1 + AMDGPU_PART_KEEPS, signs ? AMDGPU_WORD_0 : AMDGPU_PART_SIGNED + 1, AMDGPU_DWORD),
        signs);
}

static struct item in_accumulators(struct item item, unsigned places) {
  for (unsigned place = 0; place < ITEM_PLACES; place++)
    if (places >> place & 1 && amdgpu_is_vgpr(item.regs[place])) item.regs[place] += 256;
  return item;
}

static void show_controls(struct sampler *sampler, struct item item, const struct amdgpu_row *row) {
  static const uint16_t choices[] = {[AMDGPU_SOURCE_BYTE] = AMDGPU_HIGH(1),
                                     [AMDGPU_SOURCE_HALF] = AMDGPU_HIGH(0),
                                     [AMDGPU_RESULT_BYTE] = AMDGPU_HIGH(2),
                                     [AMDGPU_RESULT_HALF] = AMDGPU_HIGH(3),
                                     [AMDGPU_BYTE_TO_HALF] = AMDGPU_HIGH(1) | AMDGPU_HIGH(3),
                                     [AMDGPU_TRUTH_TABLE] = AMDGPU_TRUTH(0x9a),
                                     [AMDGPU_SWAP_OPTIONS] = AMDGPU_HIGH(0),
                                     [AMDGPU_SCALES] = 0};
  if (row->controls && row->controls <= AMDGPU_SOURCE_HALF && !row->sources[1] && sampler->chip.has_sdwa) {
    item.flags |= ITEM_IS_SHORT;
    show_extended(sampler, item, AMDGPU_SDWA(AMDGPU_DWORD, AMDGPU_WORD_1, AMDGPU_DWORD), 0);
  } else if (choices[row->controls]) {
    show(sampler, with_modifiers(item, choices[row->controls]));
  }
  if (row->matrix_kind && sampler->chip.has_accumulators)
    show(sampler, in_accumulators(item, 1 << ITEM_RESULT | 1 << ITEM_B | (amdgpu_is_sparse(row) ? 0 : 1 << ITEM_C)));
  if (row->sources[0] != AMDGPU_XF) return;
  item.units[ITEM_A] = 6;
  item.units[ITEM_B] = 4;
  show(sampler, with_modifiers(item, AMDGPU_BROADCAST(3, 0, 4)));
}

/* Beside a move, on either side. */
static void show_pairs(struct sampler *sampler, struct item item) {
  struct item move = {AMDGPU_V_MOV_B32, .regs = {AMDGPU_VGPR(7), 0, AMDGPU_VGPR(9)}, .flags = ITEM_IS_SHORT};
  for (unsigned side = 0; side < 2; side++) {
    const struct item *first = side ? &move : &item, *second = side ? &item : &move;
    if (!amdgpu_can_pair(&sampler->chip, first, second)) continue;
    struct piece piece = {.bytes.arena = &sampler->arena, .text.arena = &sampler->arena};
    amdgpu_encode_dual(&sampler->chip, first, second, &piece);
    amdgpu_print_dual(&sampler->chip, NULL, first, second, &piece);
    show_piece(&piece);
  }
}

static void show_hints(struct sampler *sampler, struct item item) {
  unsigned opcode = item.opcode;
  if (opcode == AMDGPU_GLOBAL_WB) show(sampler, with_modifiers(item, AMDGPU_SCOPE(AMDGPU_SCOPE_SYSTEM)));
  if (opcode == AMDGPU_S_LOAD_DWORD) show(sampler, with_modifiers(item, AMDGPU_TH(2) | AMDGPU_SCOPE(1)));
  if (opcode != AMDGPU_GLOBAL_LOAD_DWORD && opcode != AMDGPU_BUFFER_STORE_DWORD) return;
  for (unsigned hint = 0; hint < 7 * 4; hint++)
    show(sampler, with_modifiers(item, AMDGPU_TH(hint / 4) | AMDGPU_SCOPE(hint % 4)));
}

static void show_vector(struct sampler *sampler, struct item item, const struct amdgpu_row *row) {
  const struct amdgpu_chip *chip = &sampler->chip;
  unsigned opcode = item.opcode, first = row->sources[0];
  uint32_t properties = row->info.properties;
  if (!(properties & AMDGPU_ONLY_SHORT)) show(sampler, item);
  if (opcode == AMDGPU_V_FMA_F32)
    show(sampler, with_modifiers(item, AMDGPU_NEG(2) | AMDGPU_ABS(1) | AMDGPU_CLAMP | AMDGPU_TIMES_4));
  if (opcode == AMDGPU_V_FMA_F16) show(sampler, with_modifiers(item, AMDGPU_HIGH(1) | AMDGPU_HIGH(3)));
  if (chip->has_half_registers && (opcode == AMDGPU_V_ADD_F16 || opcode == AMDGPU_V_AND_B16))
    show(sampler, with_modifiers(item, AMDGPU_HIGH(1) | AMDGPU_HIGH(3)));
  if (opcode == AMDGPU_V_PK_FMA_F16 || properties & AMDGPU_MIXES)
    show(sampler,
         with_modifiers(item, AMDGPU_HIGH(0) | AMDGPU_LOW_TWICE(2) | AMDGPU_NEG(1) | AMDGPU_ABS(2) | AMDGPU_CLAMP));
  if (opcode == AMDGPU_V_MFMA_F32_4X4X1F32) show(sampler, with_modifiers(item, AMDGPU_BROADCAST(1, 2, 3)));
  if (properties & AMDGPU_PERMUTES && row->sources[1]) show(sampler, with_modifiers(item, AMDGPU_HIGH(1)));
  show_controls(sampler, item, row);
  if (row->result == AMDGPU_MASK && item.regs[ITEM_RESULT] != AMDGPU_EXEC) item.regs[ITEM_RESULT] = AMDGPU_VCC;
  if (row->sources[2] == AMDGPU_MASK) item.regs[ITEM_C] = AMDGPU_VCC;
  if (properties & AMDGPU_CARRIES) item.regs[ITEM_CARRY] = AMDGPU_VCC;
  if (!amdgpu_shorten(chip, &item, false)) return;
  show(sampler, item);
  show_extensions(sampler, item);
  show_pairs(sampler, item);
  if (!first || properties & (AMDGPU_ONLY_SHORT | AMDGPU_READS_M0 | AMDGPU_PERMUTES) || row->controls ||
      row->sources[2] == AMDGPU_MASK)
    return;
  show(sampler, with_literal(item, ITEM_A));
  item_set(&item, ITEM_A, first == AMDGPU_B16 || opcode == AMDGPU_V_CVT_F32_BF16 ? AMDGPU_ZERO + 70 : 1 + 248, 0);
  show(sampler, item);
}

static void show_row(struct sampler *sampler, unsigned opcode) {
  const struct amdgpu_chip *chip = &sampler->chip;
  const struct amdgpu_row *row = amdgpu_row(opcode);
  struct item item = plain_item(chip, opcode, false);
  bool is_atomic = is_vector_memory(row) && row->result && row->sources[0];
  if (is_vector_alu(row))
    show_vector(sampler, item, row);
  else
    show(sampler, item);
  if (row->encoding == ENCODING_SOP2 && !row->literal) show(sampler, with_literal(item, ITEM_B));
  if (is_atomic) show(sampler, with_modifiers(plain_item(chip, opcode, true), AMDGPU_GLC));
  if (is_vector_memory(row) && row->result && !is_atomic)
    show(sampler, with_modifiers(item, chip->has_scope_bits || chip->has_wave32 ? AMDGPU_DLC : AMDGPU_SLC));
  if (chip->has_gds && opcode == AMDGPU_DS_ADD_RTN_U32) show(sampler, with_modifiers(item, AMDGPU_GDS));
  if (amdgpu_takes_tfe(chip, row) && !(row->info.properties & OPCODE_TIES_LAST)) {
    struct item reporting = with_modifiers(item, AMDGPU_TFE);
    reporting.units[ITEM_RESULT]++;
    show(sampler, reporting);
  }
  if (chip->has_temporal_hints) show_hints(sampler, item);
  if (chip->has_accumulators && row->encoding > ENCODING_SMEM && row->result + row->sources[0])
    show(sampler, in_accumulators(item, 1 << ITEM_RESULT | 1 << ITEM_DATA | 1 << ITEM_SECOND_DATA));
  if (row->encoding == ENCODING_GLOBAL && row->result + row->sources[0]) {
    item_set(&item, ITEM_BASE, NO_REGISTER, 0);
    item.units[ITEM_ADDRESS] = 2;
    item.value = (uint32_t)-8;
    show(sampler, with_modifiers(item, AMDGPU_SLC));
  }
  if (row->encoding == ENCODING_SMEM && row->sources[0]) {
    item_set(&item, ITEM_ADDRESS, AMDGPU_M0, 1);
    show(sampler, item);
  }
}

int main(int count, char **arguments) {
  static struct failure failure;
  static struct sampler sampler;
  if (count != 3 || setjmp(failure.jump)) return 1;
  struct options options = {.cpu = arguments[1], .features = arguments[2], .target = &(struct amdgpu_options){0}};
  sampler.chip = amdgpu_subtarget_for(&options, SPAN(""), SPAN(""), &failure).chip;
  arena_init(&sampler.arena, &system_allocator, &failure);
  for (unsigned opcode = M_FIRST_TARGET; opcode < AMDGPU_PRIVATE_LOAD_UBYTE; opcode++)
    if (amdgpu_has(&sampler.chip, opcode)) show_row(&sampler, opcode);
  arena_destroy(&sampler.arena);
  return 0;
}
