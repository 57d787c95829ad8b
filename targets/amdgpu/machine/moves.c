/* Expansions that move values: copies, constants, addresses, indexed tuples and private memory. All keep SCC. */
#include "machine/specials.h"
#include "targets/amdgpu/machine/stream.h"

/* SCC */

/* Saves SCC if a later instruction reads it, and returns where. It never lives across the end of a block. */
static unsigned save_scc(struct amdgpu_stream *stream) {
  const struct machine_code *code = stream->code;
  if (stream->next_scc_access <= stream->source)
    stream->next_scc_access = next_special_access(code, stream->source + 1, stream->block_end, AMDGPU_SPECIAL_SCC);
  if (stream->next_scc_access == stream->block_end ||
      !(specials_read_by(code, &code->instructions.items[stream->next_scc_access]) & AMDGPU_SPECIAL_SCC))
    return NO_REGISTER;
  unsigned saved = amdgpu_scalar_temporary(stream, 1);
  amdgpu_put(stream, AMDGPU_S_CSELECT_B32, saved, CONSTANT(1), CONSTANT(0));
  return saved;
}

static void restore_scc(struct amdgpu_stream *stream, unsigned saved) {
  if (saved) amdgpu_put(stream, AMDGPU_S_CMP_LG_U32, 0, saved, CONSTANT(0));
}

/* Copies */

static bool starts_pair(unsigned reg) {
  return reg % 2 == AMDGPU_SGPR(0) % 2 || (reg >= AMDGPU_SHARED_BASE && reg <= AMDGPU_PRIVATE_LIMIT);
}

/* The row that moves two units at once, or 0. */
static unsigned pair_move(const struct amdgpu_chip *chip, unsigned to, unsigned from) {
  if (!starts_pair(to) || !starts_pair(from) || amdgpu_is_agpr(to) || amdgpu_is_agpr(from)) return 0;
  if (!amdgpu_is_vgpr(to)) return amdgpu_is_vgpr(from) ? 0 : AMDGPU_S_MOV_B64;
  if (amdgpu_has(chip, AMDGPU_V_MOV_B64)) return AMDGPU_V_MOV_B64;
  return chip->has_packed_f32 ? AMDGPU_V_PK_MOV_B32 : 0;
}

static void put_pair_move(struct amdgpu_stream *stream, unsigned opcode, unsigned to, uint64_t from) {
  bool is_packed = opcode == AMDGPU_V_PK_MOV_B32;
  amdgpu_put(stream, opcode, to, from, is_packed ? from : 0)->modifiers = is_packed ? AMDGPU_HIGH(1) : 0;
}

static unsigned single_move(unsigned to, unsigned from) {
  if (amdgpu_is_agpr(to)) return amdgpu_is_agpr(from) ? AMDGPU_V_ACCVGPR_MOV_B32 : AMDGPU_V_ACCVGPR_WRITE_B32;
  if (amdgpu_is_vgpr(to)) return amdgpu_is_agpr(from) ? AMDGPU_V_ACCVGPR_READ_B32 : AMDGPU_V_MOV_B32;
  return amdgpu_is_vgpr(from) ? AMDGPU_V_READFIRSTLANE_B32 : AMDGPU_S_MOV_B32;
}

/* What cannot reach an accumulation register, or leave one, directly goes through the vector temporary. */
static void copy_unit(struct amdgpu_stream *stream, unsigned to, unsigned from) {
  if (unlikely(amdgpu_is_agpr(from) && !amdgpu_is_vgpr(to))) {
    amdgpu_put(stream, AMDGPU_V_ACCVGPR_READ_B32, amdgpu_vector_temporary(stream), from, 0);
    from = amdgpu_vector_temporary(stream);
  }
  amdgpu_put(stream, single_move(to, from), to, from, 0);
}

void amdgpu_copy(struct amdgpu_stream *stream, unsigned to, unsigned from, unsigned units) {
  if (to == from) return;
  bool goes_down = to > from && to < from + units;
  for (unsigned left = units; left;) {
    unsigned at = goes_down ? left - 2 : units - left;
    unsigned pair = left > 1 ? pair_move(stream->chip, to + at, from + at) : 0;
    if (pair)
      put_pair_move(stream, pair, to + at, from + at);
    else
      copy_unit(stream, to + at + goes_down, from + at + goes_down);
    left -= pair ? 2 : 1;
  }
}

void amdgpu_swap(struct amdgpu_stream *stream, unsigned a, unsigned b, unsigned units) {
  for (unsigned at = 0, step; at < units; at += step) {
    step = !amdgpu_is_vgpr(a) && units - at > 1 && pair_move(stream->chip, a + at, b + at) ? 2 : 1;
    if (amdgpu_is_vgpr(a) && !amdgpu_is_agpr(a) && !amdgpu_is_agpr(b)) {
      struct item *item = amdgpu_put(stream, AMDGPU_V_SWAP_B32, a + at, b + at, 0);
      item_set(item, ITEM_CARRY, b + at, 1);
      item->flags |= ITEM_KEEPS_RESULT;
      continue;
    }
    unsigned spare = amdgpu_is_vgpr(a) ? amdgpu_vector_temporary(stream) : amdgpu_scalar_temporary(stream, 0);
    amdgpu_copy(stream, spare, a + at, step);
    amdgpu_copy(stream, a + at, b + at, step);
    amdgpu_copy(stream, b + at, spare, step);
  }
}

/* Of the smaller of two registers; a special one has no class. */
static unsigned common_units(const struct operand *a, const struct operand *b) {
  unsigned first = amdgpu_class_units(a->value), second = amdgpu_class_units(b->value);
  return first && second ? min_u32(first, second) : max_u32(first | second, 1);
}

/* Constants and addresses */

static bool is_inline_word(uint32_t bits) {
  struct operand unused;
  return amdgpu_constant(AMDGPU_F32, bits, &unused) == AMDGPU_INLINE;
}

static void put_accumulator_word(struct amdgpu_stream *stream, unsigned to, uint32_t bits) {
  uint64_t from = CONSTANT(bits);
  if (!is_inline_word(bits)) {
    from = amdgpu_vector_temporary(stream);
    amdgpu_put(stream, AMDGPU_V_MOV_B32, (unsigned)from, CONSTANT(bits), 0);
  }
  amdgpu_put(stream, AMDGPU_V_ACCVGPR_WRITE_B32, to, from, 0);
}

static void put_word(struct amdgpu_stream *stream, unsigned to, uint32_t bits) {
  if (unlikely(amdgpu_is_agpr(to))) {
    put_accumulator_word(stream, to, bits);
    return;
  }
  bool is_short = !amdgpu_is_vgpr(to) && fits_signed((int32_t)bits, 16) && bits + 16 > 80;
  amdgpu_put(stream,
             amdgpu_is_vgpr(to) ? AMDGPU_V_MOV_B32
             : is_short         ? AMDGPU_S_MOVK_I32
                                : AMDGPU_S_MOV_B32,
             to, CONSTANT(bits), 0);
}

static void put_two_words(struct amdgpu_stream *stream, unsigned to, uint32_t low, uint32_t high) {
  unsigned pair = pair_move(stream->chip, to, to);
  struct operand whole;
  enum amdgpu_constant_cost cost = amdgpu_constant(AMDGPU_B64, (uint64_t)high << 32 | low, &whole);
  if (pair && pair != AMDGPU_V_PK_MOV_B32 && cost != AMDGPU_NEEDS_REGISTER) {
    item_set_constant(amdgpu_put(stream, pair, to, 0, 0), ITEM_A, AMDGPU_B64, whole);
  } else if (pair && amdgpu_is_vgpr(to) && is_inline_word(low) && is_inline_word(high)) {
    amdgpu_put(stream, AMDGPU_V_PK_MOV_B32, to, CONSTANT(low), CONSTANT(high));
  } else {
    put_word(stream, to, low);
    put_word(stream, to + 1, high);
  }
}

static void put_splat(struct amdgpu_stream *stream, unsigned to, unsigned units, uint32_t bits) {
  for (unsigned i = 0; i + 1 < units; i += 2) put_two_words(stream, to + i, bits, bits);
  if (units % 2) put_word(stream, to + units - 1, bits);
}

static void add_symbol(struct amdgpu_stream *stream, unsigned opcode, unsigned reg, struct symbol_use use,
                       unsigned relocation) {
  struct item *item = amdgpu_put(stream, opcode, reg, reg, 0);
  item->regs[ITEM_B] = AMDGPU_LITERAL_SOURCE;
  item->flags |= ITEM_HAS_LITERAL;
  item->relocation = (uint8_t)relocation;
  item->extra = use.symbol;
  item->value = (uint32_t)use.offset; /* the encoding pass adds how far it is from the s_getpc_b64 */
}

void amdgpu_extend_pc(struct amdgpu_stream *stream, unsigned pair) {
  if (stream->chip->zero_extends_pc) amdgpu_put(stream, AMDGPU_S_SEXT_I32_I16, pair + 1, pair + 1, 0);
}

void amdgpu_put_address(struct amdgpu_stream *stream, unsigned to, struct symbol_use use, bool is_in_got) {
  dag_ensure(stream->code, !is_in_got || !use.offset);
  amdgpu_put(stream, AMDGPU_S_GETPC_B64, to, 0, 0);
  amdgpu_extend_pc(stream, to);
  add_symbol(stream, AMDGPU_S_ADD_U32, to, use, is_in_got ? RELOCATE_GOTPCREL32_LO : RELOCATE_REL32_LO);
  add_symbol(stream, AMDGPU_S_ADDC_U32, to + 1, use, is_in_got ? RELOCATE_GOTPCREL32_HI : RELOCATE_REL32_HI);
  if (!is_in_got) return;
  struct item *load = amdgpu_add_item(stream, AMDGPU_S_LOAD_DWORDX2);
  item_set(load, ITEM_RESULT, to, 2);
  item_set(load, ITEM_BASE, to, 2);
}

static void put_private_address(struct amdgpu_stream *stream, unsigned to, struct private_place place) {
  unsigned shift = amdgpu_stack_shift(stream->chip), from = place.frame;
  if (!from) {
    put_word(stream, to, (uint32_t)place.offset);
  } else if (!shift && !place.offset) {
    amdgpu_copy(stream, to, from, 1);
  } else if (amdgpu_is_vgpr(to)) {
    amdgpu_put(stream, AMDGPU_V_LSHRREV_B32, to, CONSTANT(shift), from);
    if (place.offset) amdgpu_put(stream, AMDGPU_V_ADD_U32, to, CONSTANT(place.offset), to);
  } else {
    unsigned saved = save_scc(stream);
    if (shift) amdgpu_put(stream, AMDGPU_S_LSHR_B32, to, from, CONSTANT(shift));
    if (place.offset) amdgpu_put(stream, AMDGPU_S_ADD_I32, to, shift ? to : from, CONSTANT(place.offset));
    restore_scc(stream, saved);
  }
}

static void write_stack(struct amdgpu_stream *stream, unsigned from) {
  unsigned saved = save_scc(stream);
  amdgpu_put(stream, AMDGPU_S_LSHL_B32, AMDGPU_SP, from, CONSTANT(amdgpu_stack_shift(stream->chip)));
  restore_scc(stream, saved);
}

/* Indexed tuples */

static void move_indexed(struct amdgpu_stream *stream, const struct operand *tuple, unsigned value,
                         const struct operand *index, bool writes) {
  enum { INDEXES_SOURCE = 1, INDEXES_RESULT = 8 };
  unsigned units = amdgpu_class_units(tuple->value), first = index[1].value, step = index->reg;
  if (first >= units) {
    unsigned saved = save_scc(stream);
    amdgpu_put(stream, AMDGPU_S_ADD_I32, AMDGPU_M0, step, CONSTANT(first));
    restore_scc(stream, saved);
    step = AMDGPU_M0;
    first = 0;
  }
  unsigned opcode = (amdgpu_is_vgpr(tuple->reg) ? AMDGPU_V_MOVRELS_B32 : AMDGPU_S_MOVRELS_B32) + writes;
  bool sets_mode = !amdgpu_has(stream->chip, opcode);
  if (sets_mode)
    amdgpu_put(stream, AMDGPU_S_SET_GPR_IDX_ON, 0, step, CONSTANT(writes ? INDEXES_RESULT : INDEXES_SOURCE));
  else
    amdgpu_copy(stream, AMDGPU_M0, step, 1);
  unsigned element = tuple->reg + first;
  struct item *item =
      amdgpu_put(stream, sets_mode ? AMDGPU_V_MOV_B32 : opcode, writes ? element : value, writes ? value : element, 0);
  item_set(item, writes ? ITEM_CARRY : ITEM_D, tuple->reg, units);
  if (sets_mode) amdgpu_add_item(stream, AMDGPU_S_SET_GPR_IDX_OFF);
}

bool amdgpu_expand_move(struct amdgpu_stream *stream, const struct instruction *instruction,
                        const struct operand *operands) {
  unsigned to = operands[0].reg;
  switch (instruction->opcode) {
  case M_COPY: amdgpu_copy(stream, to, operands[1].reg, common_units(&operands[0], &operands[1])); break;
  case M_SWAP: amdgpu_swap(stream, to, operands[1].reg, common_units(&operands[0], &operands[1])); break;
  case AMDGPU_CONSTANT:
    if (instruction->operand_count == 2)
      put_splat(stream, to, max_u32(amdgpu_class_units(operands[0].value), 1), operands[1].value);
    else
      put_two_words(stream, to, operands[1].value, operands[2].value);
    break;
  case AMDGPU_SLOT_ADDRESS:
    put_private_address(stream, to, amdgpu_slot_place(stream, operands[1].value, (int32_t)operands[2].value));
    break;
  case AMDGPU_ADDRESS:
  case AMDGPU_GOT_ADDRESS: {
    unsigned saved = save_scc(stream);
    amdgpu_put_address(stream, to, stream->code->symbols.items[operands[1].value],
                       instruction->opcode != AMDGPU_ADDRESS);
    restore_scc(stream, saved);
    break;
  }
  case AMDGPU_READ_STACK: put_private_address(stream, to, (struct private_place){.frame = AMDGPU_SP}); break;
  case AMDGPU_WRITE_STACK: write_stack(stream, operands[0].reg); break;
  case AMDGPU_READ_INDEXED: move_indexed(stream, &operands[1], to, &operands[2], false); break;
  case AMDGPU_WRITE_INDEXED: move_indexed(stream, &operands[0], operands[1].reg, &operands[2], true); break;
  default: return false;
  }
  return true;
}

/* Private memory */

static void add_to_vector_part(struct amdgpu_stream *stream, struct private_place *place, uint64_t addend) {
  unsigned sum = amdgpu_vector_temporary(stream);
  amdgpu_put(stream, place->vector ? AMDGPU_V_ADD_U32 : AMDGPU_V_MOV_B32, sum, addend, place->vector);
  place->vector = (register_id)sum;
}

static void put_scratch_access(struct amdgpu_stream *stream, unsigned opcode, unsigned data, unsigned units,
                               struct private_place place, unsigned modifiers) {
  const struct amdgpu_row *row = amdgpu_row(opcode);
  struct item *item = amdgpu_add_item(stream, opcode);
  item->modifiers = (uint16_t)(modifiers & (AMDGPU_TH(7) | AMDGPU_SCOPE(3)));
  item->value = (uint32_t)place.offset;
  if (row->info.properties & OPCODE_TIES_LAST) item->flags |= ITEM_KEEPS_RESULT;
  item_set(item, row->result ? ITEM_RESULT : ITEM_DATA, data, units);
  item_set(item, ITEM_ADDRESS, place.vector, place.vector != 0);
  if (row->encoding == ENCODING_SCRATCH) {
    item_set(item, ITEM_BASE, place.frame | place.scalar, place.frame || place.scalar);
    return;
  }
  item_set(item, ITEM_BASE, AMDGPU_SGPR(0), 4);
  item_set(item, ITEM_SCALAR_OFFSET, place.frame ? place.frame : AMDGPU_ZERO, place.frame != 0);
  if (place.vector) item->modifiers |= AMDGPU_OFFEN;
}

void amdgpu_put_private(struct amdgpu_stream *stream, unsigned opcode, unsigned data, struct private_place place,
                        unsigned modifiers) {
  const struct amdgpu_chip *chip = stream->chip;
  const struct amdgpu_row *row = amdgpu_row(opcode);
  unsigned units = amdgpu_operand_units(chip, row->result | row->sources[0]),
           access = opcode - AMDGPU_PRIVATE_LOAD_UBYTE;

  unsigned family = chip->has_flat_scratch ? AMDGPU_SCRATCH_LOAD_UBYTE : AMDGPU_BUFFER_LOAD_UBYTE;
  bool is_far = !amdgpu_offset_fits(chip, family, place.offset + 4 * (int64_t)units - 1);
  bool adds_wrongly = chip->errata & AMDGPU_BUG_SCRATCH_SWIZZLE;
  bool may_lose_carry = adds_wrongly && place.vector && (place.frame || place.scalar) && place.offset % 4;
  if (place.offset < 0 || is_far || may_lose_carry) {
    add_to_vector_part(stream, &place, CONSTANT(place.offset));
    place.offset = 0;
  }
  if (place.scalar && (!chip->has_flat_scratch || (adds_wrongly && place.vector))) {
    add_to_vector_part(stream, &place, place.scalar);
    place.scalar = NO_REGISTER;
  }
  if (chip->has_flat_scratch) {
    put_scratch_access(stream, AMDGPU_SCRATCH_LOAD_UBYTE + access, data, units, place, modifiers);
    return;
  }

  /* The buffer interleaves lanes word by word. A load that overwrites the address goes last. */
  unsigned last = row->result && place.vector - data < units ? place.vector - data : units - 1;
  for (unsigned i = 1; i <= units; i++) {
    unsigned unit = (last + i) % units;
    struct private_place word = place;
    word.offset += 4 * (int64_t)unit;
    put_scratch_access(stream, AMDGPU_BUFFER_LOAD_UBYTE + access - (units - 1), data + unit, 1, word, modifiers);
  }
}
