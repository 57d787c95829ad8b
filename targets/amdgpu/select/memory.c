/* Loads, stores and atomics in every address space. */
#include "dag/known.h"
#include "targets/amdgpu/machine/memory_model.h"
#include "targets/amdgpu/object/lds.h"
#include "targets/amdgpu/select/select.h"

enum { MAX_PIECES = 32 };

/* An address as the accesses of one family take it. */
struct address {
  unsigned family; /* its row for loading a byte, or AMDGPU_S_LOAD_DWORD */
  struct operand lanes, base;
  int64_t offset;
  bool is_in_gds;
};

static unsigned family_of(const struct dag *dag, unsigned space) {
  switch (space) {
  case AMDGPU_SPACE_FLAT: return AMDGPU_FLAT_LOAD_UBYTE;
  case AMDGPU_SPACE_GLOBAL:
  case AMDGPU_SPACE_CONSTANT: return AMDGPU_GLOBAL_LOAD_UBYTE;
  case AMDGPU_SPACE_LDS: return AMDGPU_DS_READ_U8;
  case AMDGPU_SPACE_PRIVATE: return AMDGPU_PRIVATE_LOAD_UBYTE;
  case AMDGPU_SPACE_REGION:
    if (amdgpu_chip_of(dag->function)->has_gds) return AMDGPU_DS_READ_U8;
    dag_fail(dag, FAILURE_UNSUPPORTED, "%s has no GDS, which is address space %u", amdgpu_chip_of(dag->function)->name,
             space);
  default: dag_fail(dag, FAILURE_UNSUPPORTED, "an access to address space %u", space);
  }
}

/* Returns what is left of the address. `extent` is how much further the access's last piece starts. */
static node_id take_offset(struct selection *s, node_id id, struct address *address, int64_t extent) {
  struct dag *dag = s->dag;
  const struct node *node = node_at(dag, id);
  uint64_t bits;
  if (!is_sum(node) || !match_const(dag, node->in[1], &bits)) return id;
  int64_t offset = sign_extend(bits, node->type);
  node_id rest = node->in[0];
  if (!amdgpu_offset_fits(chip_of(s), address->family, offset) ||
      !amdgpu_offset_fits(chip_of(s), address->family, offset + extent))
    return id;
  /* A flat access picks its aperture before the offset is added. */
  if (address->family == AMDGPU_FLAT_LOAD_UBYTE && node->op == OP_ADD && !(node->flags & FLAG_INBOUNDS)) return id;
  /* Scratch is swizzled, and its bounds are checked, before the offset is added. */
  if (address->family == AMDGPU_PRIVATE_LOAD_UBYTE && node_op(dag, rest) != OP_SLOT &&
      (offset < 0 || !(node->flags & (FLAG_NUW | FLAG_DISJOINT) || known_nonnegative(dag, rest))))
    return id;
  address->offset = offset;
  return rest;
}

static void address_global(struct selection *s, node_id id, struct address *address) {
  const struct node node = *node_at(s->dag, id);
  if (is_scalar(s, id)) {
    address->base = scalar_register(s, whole(id), 2);
    address->lanes = vector_register(s, number(0), 1);
    return;
  }
  for (unsigned side = 0; node.op == OP_ADD && side < 2; side++) {
    if (!is_scalar(s, node.in[side]) || !known_fits_unsigned(s->dag, node.in[!side], 32)) continue;
    address->base = scalar_register(s, whole(node.in[side]), 2);
    address->lanes = vector_register(s, dword(node.in[!side], 0), 1);
    return;
  }
  address->lanes = vector_register(s, whole(id), 2);
}

static struct address find_address(struct selection *s, node_id id, unsigned family, int64_t extent) {
  struct address address = {.family = family};
  id = take_offset(s, id, &address, extent);
  uint64_t constant;
  if (family == AMDGPU_S_LOAD_DWORD) {
    address.base = scalar_register(s, whole(id), 2);
  } else if (family == AMDGPU_GLOBAL_LOAD_UBYTE) {
    address_global(s, id, &address);
  } else if (family == AMDGPU_PRIVATE_LOAD_UBYTE && node_op(s->dag, id) == OP_SLOT) {
    address.base = slot_operand(node_in(s->dag, id, 0));
  } else if (family == AMDGPU_DS_READ_U8 && match_const(s->dag, id, &constant) &&
             amdgpu_offset_fits(chip_of(s), family, (int64_t)constant + extent)) {
    address.lanes = vector_register(s, number(0), 1);
    address.offset = (int64_t)constant;
  } else {
    address.lanes = vector_register(s, whole(id), units_of(s, id));
  }
  return address;
}

/* `lead` is the result, if any, and then the data. */
static struct instruction *emit_access(struct selection *s, unsigned opcode, unsigned def_count,
                                       const struct operand *lead, unsigned count, const struct address *address,
                                       int64_t offset, unsigned modifiers) {
  struct operand operands[7];
  memcpy(operands, lead, count * sizeof *lead);
  operands[count++] = address->lanes;
  operands[count++] = address->base;
  operands[count++] = immediate_operand(offset);
  if (unlikely(address->is_in_gds)) {
    struct alu bound = {AMDGPU_S_MOV_B32, .result = register_operand(AMDGPU_M0)}; /* the size, above a base of 0 */
    operands[count++] = emit_alu(s, bound, SOURCE_LIST(number(amdgpu_gds_bytes(s->dag->function)))).operand;
    modifiers = AMDGPU_GDS;
  }
  struct instruction *instruction = select_emit(s, opcode, def_count, operands, count);
  instruction->modifiers = (uint16_t)modifiers;
  return instruction;
}

bool amdgpu_select_fence(struct selection *s, unsigned fence) {
  if (fence) select_emit(s, AMDGPU_FENCE, 0, OPERAND_LIST(immediate_operand(fence)));
  return true;
}

/* How many of the dwords left one instruction can move. */
static unsigned piece_units(const struct selection *s, unsigned family, unsigned left, struct access access) {
  if (family == AMDGPU_S_LOAD_DWORD)
    return left == 3 && amdgpu_has(chip_of(s), AMDGPU_S_LOAD_B96) ? 3 : min_u32(1U << log2_floor(left), 16);
  unsigned units = min_u32(left, 4), aligned = max_u32(1U << min_u32(access.align_log2, 4), 4) / 4;
  if (unlikely(access.space == AMDGPU_SPACE_REGION)) return min_u32(units, min_u32(aligned, 2));
  if (family != AMDGPU_DS_READ_U8 || aligned >= units) return units;
  return left >= 2 * aligned ? 2 * aligned : aligned;
}

/* LDS wants wide accesses aligned, but moves two halves as fast. Returns their offsets, or 0 if it cannot. */
static uint32_t paired_offsets(int64_t first, int64_t second, unsigned bytes, bool *is_strided) {
  int64_t unit = bytes;
  *is_strided = first / unit > UINT8_MAX || second / unit > UINT8_MAX;
  if (*is_strided) unit *= 64;
  if (first < 0 || second < 0 || first % unit || second % unit || first / unit > UINT8_MAX || second / unit > UINT8_MAX)
    return 0;
  return (uint32_t)(first / unit | second / unit << 8);
}

/* Moves two pieces of `units` each, the second `distance` bytes after the first. */
static struct instruction *access_pair(struct selection *s, unsigned first_row, unsigned def_count,
                                       const struct operand *lead, unsigned count, struct address address,
                                       unsigned units, int64_t distance) {
  bool is_strided;
  uint32_t offsets = paired_offsets(address.offset, address.offset + distance, 4 * units, &is_strided);
  if (!offsets) {
    address.lanes = compute(s, AMDGPU_V_ADD_U32, number((uint64_t)address.offset), in_vector(address.lanes)).operand;
    offsets = paired_offsets(0, distance, 4 * units, &is_strided);
    dag_ensure(s->dag, offsets);
  }
  return emit_access(s, first_row + 2 * is_strided + units - 1, def_count, lead, count, &address, offsets, 0);
}

static bool needs_pair(const struct address *address, struct access access, unsigned units) {
  return address->family == AMDGPU_DS_READ_U8 && units > 1 && 1U << access.align_log2 < 4 * units;
}

static unsigned row_in(const struct address *address, unsigned flat) { return amdgpu_access_in(address->family, flat); }

static unsigned narrow_bytes(const struct dag *dag, struct access access, dag_type type) {
  unsigned bytes = access.narrow ? access.narrow : type_bytes(dag, type);
  return bytes < 4 ? bytes : 0;
}

static unsigned scalar_load_row(const struct selection *s, struct access access, unsigned units) {
  if (access.narrow && amdgpu_has(chip_of(s), AMDGPU_S_LOAD_U8))
    return AMDGPU_S_LOAD_U8 + 2 * (access.narrow - 1U) + (access.extension == EXTEND_SIGN);
  return units == 3 ? AMDGPU_S_LOAD_B96 : AMDGPU_S_LOAD_DWORD + log2_floor(units);
}

static void load_piece(struct selection *s, struct operand result, struct address address, struct access access,
                       unsigned units) {
  unsigned modifiers = amdgpu_cache_bits(amdgpu_subtarget_of(s->dag->function), access, AMDGPU_LOAD);
  unsigned bytes = narrow_bytes(s->dag, access, node_type(s->dag, s->root));
  /* One that spans pages may be replayed after it has written some of its result. */
  if (address.family == AMDGPU_S_LOAD_DWORD && units > 1 && 1U << access.align_log2 < 4 * units &&
      amdgpu_may_replay(amdgpu_subtarget_of(s->dag->function)))
    result.flags |= OPERAND_EARLY;
  if (address.family == AMDGPU_S_LOAD_DWORD)
    emit_access(s, scalar_load_row(s, access, units), 1, &result, 1, &address, address.offset, 0);
  else if (needs_pair(&address, access, units))
    access_pair(s, AMDGPU_DS_READ2_B32, 1, &result, 1, address, units / 2, 2LL * units);
  else
    emit_access(s,
                row_in(&address, bytes ? AMDGPU_FLAT_LOAD_UBYTE + 2 * (bytes - 1) + (access.extension == EXTEND_SIGN)
                                       : AMDGPU_FLAT_LOAD_DWORD + units - 1),
                1, &result, 1, &address, address.offset, modifiers);
}

/* Constant memory is readable up to the end of an aligned dword. */
static bool load_narrow_scalar(struct selection *s, struct address address, struct access access) {
  struct operand word = new_scalar(s, 1);
  load_piece(s, word, address, access, 1);
  if (access.extension == EXTEND_SIGN) return finish(s, AMDGPU_S_SEXT_I32_I8 + (access.narrow == 2), in_scalar(word));
  return finish(s, AMDGPU_S_AND_B32, in_scalar(word), number(low_mask(8 * access.narrow)));
}

bool amdgpu_select_load(struct selection *s, const struct node *node) {
  struct access access = node_access(node);
  bool by_scalars = is_scalar(s, s->root);
  unsigned units = units_of(s, s->root), count = 1;
  unsigned family = by_scalars ? AMDGPU_S_LOAD_DWORD : family_of(s->dag, access.space);
  struct address address = find_address(s, node->in[0], family, 4LL * (units - piece_units(s, family, units, access)));
  if (by_scalars && access.narrow && !amdgpu_has(chip_of(s), AMDGPU_S_LOAD_U8))
    return load_narrow_scalar(s, address, access);
  address.is_in_gds = access.space == AMDGPU_SPACE_REGION;
  struct operand operands[1 + MAX_PIECES] = {select_result(s)};
  amdgpu_select_fence(s, amdgpu_fence_before(access, AMDGPU_LOAD));
  for (unsigned done = 0, step; done < units; done += step, address.offset += 4LL * step) {
    step = piece_units(s, family, units - done, access_at(access, 4ULL * done));
    operands[count] = step == units ? operands[0] : by_scalars ? new_scalar(s, step) : new_vector(s, step);
    load_piece(s, operands[count++], address, access_at(access, 4ULL * done), step);
  }
  if (count > 2) select_emit(s, M_COLLECT, 1, operands, count);
  return amdgpu_select_fence(s, amdgpu_fence_after(access, AMDGPU_LOAD));
}

/* If the offsets do not fit, the graph's own sum serves: it may be shared, or lie outside the loop. */
static struct address pair_address(struct selection *s, node_id id, unsigned bytes, uint32_t distance) {
  struct address address = {.family = AMDGPU_DS_READ_U8};
  bool is_strided;
  uint64_t constant;
  if (match_const(s->dag, id, &constant))
    address.offset = (int64_t)constant;
  else
    take_offset(s, id, &address, 0);
  if (paired_offsets(address.offset, address.offset + distance, bytes, &is_strided))
    return find_address(s, id, AMDGPU_DS_READ_U8, 0);
  return (struct address){AMDGPU_DS_READ_U8, .lanes = vector_register(s, whole(id), 1)};
}

bool amdgpu_select_load_pair(struct selection *s, const struct node *node) {
  unsigned units = units_of(s, s->root) / 2, distance = node->in[2];
  struct address address = pair_address(s, node->in[0], 4 * units, distance);
  struct operand result = select_result(s);
  struct instruction *load = access_pair(s, AMDGPU_DS_READ2_B32, 1, &result, 1, address, units, distance);
  select_footprint(s, load, footprint_at(s->dag, node->in[0], distance + 4 * units, unpack_access(node->in[1])));
  return true;
}

bool amdgpu_select_load_half(struct selection *s, unsigned opcode, node_id pointer, node_id word,
                             struct access access) {
  struct address address = find_address(s, pointer, AMDGPU_DS_READ_U8, 0);
  struct operand kept = vector_register(s, whole(word), 1);
  struct instruction *load =
      select_emit(s, opcode, 1,
                  OPERAND_LIST(select_result(s), address.lanes, address.base, immediate_operand(address.offset), kept));
  select_footprint(s, load, footprint_at(s->dag, pointer, 2, access));
  return true;
}

bool amdgpu_select_store_pair(struct selection *s, const struct node *node) {
  node_id in[4];
  memcpy(in, node_inputs(s->dag, node), sizeof in);
  unsigned units = units_of(s, in[1]), distance = node_in(s->dag, in[3], 0);
  struct address address = pair_address(s, in[0], 4 * units, distance);
  struct operand data[2];
  for (unsigned i = 0; i < 2; i++) data[i] = vector_register(s, whole(in[1 + i]), units);
  struct instruction *store = access_pair(s, AMDGPU_DS_WRITE2_B32, 0, data, 2, address, units, distance);
  select_footprint(s, store, footprint_at(s->dag, in[0], distance + 4 * units, unpack_access(node->in[2])));
  return true;
}

void amdgpu_select_transposing_load(struct selection *s, unsigned opcode, node_id pointer) {
  unsigned space = amdgpu_row(opcode)->encoding == ENCODING_DS ? AMDGPU_SPACE_LDS : AMDGPU_SPACE_GLOBAL;
  struct address address = find_address(s, pointer, family_of(s->dag, space), 0);
  struct operand result = select_result(s);
  struct instruction *load = emit_access(s, opcode, 1, &result, 1, &address, address.offset, 0);
  select_footprint(s, load, (struct footprint){.access.space = space});
}

static struct operand stored_piece(struct selection *s, node_id value, unsigned first, unsigned units) {
  if (units == units_of(s, value)) return vector_register(s, whole(value), units);
  if (units == 1) return vector_register(s, dword(value, first), 1);
  struct source parts[4];
  for (unsigned i = 0; i < units; i++) parts[i] = dword(value, first + i);
  return collect(s, new_vector(s, units), AMDGPU_VECTOR, parts, units);
}

static void store_piece(struct selection *s, node_id value, struct address address, struct access access,
                        unsigned first, unsigned units) {
  const struct dag *dag = s->dag;
  struct operand data[2];
  if (needs_pair(&address, access, units)) {
    for (unsigned i = 0; i < 2; i++) data[i] = stored_piece(s, value, first + i * units / 2, units / 2);
    access_pair(s, AMDGPU_DS_WRITE2_B32, 0, data, 2, address, units / 2, 2LL * units);
    return;
  }
  unsigned bytes = narrow_bytes(dag, access, node_type(dag, value));
  unsigned row = bytes ? AMDGPU_FLAT_STORE_BYTE + bytes - 1 : AMDGPU_FLAT_STORE_DWORD + units - 1;
  uint64_t shift;
  if (bytes && node_op(dag, value) == OP_LSHR && node_type(dag, value) == TYPE_I32 &&
      match_const(dag, node_in(dag, value, 1), &shift) && shift == 16) {
    value = node_in(dag, value, 0);
    row = AMDGPU_FLAT_STORE_BYTE_D16_HI + bytes - 1;
  }
  data[0] = stored_piece(s, value, first, units);
  emit_access(s, row_in(&address, row), 0, data, 1, &address, address.offset,
              amdgpu_cache_bits(amdgpu_subtarget_of(dag->function), access, AMDGPU_STORE));
}

bool amdgpu_select_store(struct selection *s, const struct node *node) {
  struct access access = node_access(node);
  unsigned units = access.narrow ? 1 : units_of(s, node->in[1]), family = family_of(s->dag, access.space);
  struct address address = find_address(s, node->in[0], family, 4LL * (units - piece_units(s, family, units, access)));
  address.is_in_gds = access.space == AMDGPU_SPACE_REGION;
  amdgpu_select_fence(s, amdgpu_fence_before(access, AMDGPU_STORE));
  for (unsigned done = 0, step; done < units; done += step, address.offset += 4LL * step) {
    step = piece_units(s, family, units - done, access_at(access, 4ULL * done));
    store_piece(s, node->in[1], address, access_at(access, 4ULL * done), done, step);
  }
  return amdgpu_select_fence(s, amdgpu_fence_after(access, AMDGPU_STORE));
}

static unsigned atomic_row(const struct node *node) {
  if (node->op == OP_ATOMIC) return amdgpu_atomic_row(node->flags & ATOMIC_OPERATION, node->type);
  return node->type == TYPE_I64 ? AMDGPU_FLAT_ATOMIC_CMPSWAP_X2 : AMDGPU_FLAT_ATOMIC_CMPSWAP;
}

/* The inputs are the source, the LDS address, an offset that counts in both memories, and the modifiers. */
void amdgpu_select_lds_load(struct selection *s, unsigned opcode, const node_id *in) {
  struct address address = {0};
  address_global(s, in[0], &address);
  amdgpu_set_m0(s, in[1]);
  struct operand offset = immediate_operand((int32_t)node_in(s->dag, in[2], 0));
  struct operand alias_class = immediate_operand(node_in(s->dag, in[4], 0));
  select_emit(s, opcode, 0, OPERAND_LIST(address.lanes, address.base, offset, alias_class))->modifiers =
      (uint16_t)node_in(s->dag, in[3], 0);
}

/* The inputs are the address and the value. */
void amdgpu_select_ordered_add(struct selection *s, const node_id *in) {
  struct address address = find_address(s, in[0], AMDGPU_GLOBAL_LOAD_UBYTE, 0);
  struct operand lead[] = {select_result(s), vector_register(s, whole(in[1]), 2)};
  struct instruction *update =
      emit_access(s, AMDGPU_GLOBAL_ATOMIC_ORDERED_ADD, 1, lead, COUNT_OF(lead), &address, address.offset, 0);
  select_footprint(s, update, (struct footprint){.access.space = AMDGPU_SPACE_GLOBAL});
}

static bool update_once(struct selection *s, const struct node *node) {
  struct access access = node_access(node);
  struct address address = find_address(s, node->in[0], family_of(s->dag, access.space), 0);
  struct wave_share share = amdgpu_share_update(s, node);
  unsigned has_result = use_count(s->dag, s->root) > 1;
  struct operand total = vector_register(s, share.total, units_of(s, s->root));
  struct operand first = has_result ? new_vector(s, units_of(s, s->root)) : total;
  struct operand operands[] = {
      first, total, address.lanes, address.base, immediate_operand(address.offset), share.leader.operand};
  amdgpu_select_fence(s, amdgpu_fence_before(access, AMDGPU_ATOMIC));
  struct instruction *update = select_emit(s, row_in(&address, atomic_row(node)), has_result, operands + !has_result,
                                           COUNT_OF(operands) - !has_result);
  update->modifiers =
      (uint16_t)(amdgpu_cache_bits(amdgpu_subtarget_of(s->dag->function), access, AMDGPU_ATOMIC) | AMDGPU_ONCE);
  amdgpu_select_fence(s, amdgpu_fence_after(access, AMDGPU_ATOMIC));
  if (has_result) amdgpu_finish_update(s, node, &share, first);
  return true;
}

bool amdgpu_select_atomic(struct selection *s, const struct node *node) {
  if (amdgpu_updates_once(s, node)) return update_once(s, node);
  struct access access = node_access(node);
  const node_id *inputs = node_inputs(s->dag, node);
  node_id pointer = inputs[0], expected = inputs[1], value = inputs[input_count(s->dag, node) - 1];
  unsigned row = atomic_row(node), units = units_of(s, s->root), count = 0;
  if (!row) return false;
  struct address address = find_address(s, pointer, family_of(s->dag, access.space), 0);
  address.is_in_gds = access.space == AMDGPU_SPACE_REGION;
  struct operand lead[3];
  bool has_result = use_count(s->dag, s->root) > 1;
  if (has_result) lead[count++] = select_result(s);
  if (node->op == OP_ATOMIC || address.family == AMDGPU_DS_READ_U8) {
    lead[count++] = vector_register(s, whole(value), units);
    if (node->op != OP_ATOMIC) lead[count++] = vector_register(s, whole(expected), units);
  } else {
    struct source parts[4];
    for (unsigned i = 0; i < 2 * units; i++) parts[i] = dword(i < units ? value : expected, i % units);
    lead[count++] = collect(s, new_vector(s, 2 * units), AMDGPU_VECTOR, parts, 2 * units);
  }
  amdgpu_select_fence(s, amdgpu_fence_before(access, AMDGPU_ATOMIC));
  emit_access(s, row_in(&address, row), has_result, lead, count, &address, address.offset,
              amdgpu_cache_bits(amdgpu_subtarget_of(s->dag->function), access, AMDGPU_ATOMIC));
  return amdgpu_select_fence(s, amdgpu_fence_after(access, AMDGPU_ATOMIC));
}
