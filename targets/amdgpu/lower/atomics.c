/* Which atomic updates are one instruction. Over PCIe only swaps and integer sums arrive, and float ones are lost in
 * fine-grained memory, so the rest need metadata that rules those out. Otherwise they become compare-and-swap loops. */
#include "ir/module.h"
#include "targets/amdgpu/lower.h"

/* What the source promises of the place. */
struct promises {
  bool is_coarse_grained, is_on_device;
  bool may_flush; /* subnormal floats */
  bool avoids_stack;
};

static bool excludes_private(struct dag *dag, ir_metadata handle) {
  const struct ir_metadata_table *table = &dag->function->body->metadata;
  struct ir_node ranges = ir_metadata_node(table, handle, dag->arena);
  for (uint32_t i = 0; i + 1 < ranges.count; i += 2)
    if (ir_node_bits(ir_node_element(table, ranges, i, dag->arena), UINT64_MAX) <= AMDGPU_SPACE_PRIVATE &&
        ir_node_bits(ir_node_element(table, ranges, i + 1, dag->arena), 0) > AMDGPU_SPACE_PRIVATE)
      return true;
  return false;
}

unsigned amdgpu_atomic_row(unsigned operation, dag_type type) {
  static const uint16_t rows[ATOMIC_OPERATION + 1][2] = {
#define INTEGER(NAME) {AMDGPU_FLAT_ATOMIC_##NAME, AMDGPU_FLAT_ATOMIC_##NAME##_X2}
#define FLOAT(NAME) \
  { AMDGPU_FLAT_ATOMIC_##NAME##_F32, AMDGPU_FLAT_ATOMIC_##NAME##_F64 }
      [ATOMIC_SWAP] = INTEGER(SWAP), [ATOMIC_ADD] = INTEGER(ADD),       [ATOMIC_SUB] = INTEGER(SUB),
      [ATOMIC_AND] = INTEGER(AND),   [ATOMIC_OR] = INTEGER(OR),         [ATOMIC_XOR] = INTEGER(XOR),
      [ATOMIC_SMAX] = INTEGER(SMAX), [ATOMIC_SMIN] = INTEGER(SMIN),     [ATOMIC_UMAX] = INTEGER(UMAX),
      [ATOMIC_UMIN] = INTEGER(UMIN), [ATOMIC_UINC_WRAP] = INTEGER(INC), [ATOMIC_UDEC_WRAP] = INTEGER(DEC),
      [ATOMIC_FADD] = FLOAT(ADD),    [ATOMIC_FMIN] = FLOAT(MIN),        [ATOMIC_FMAX] = FLOAT(MAX),
#undef FLOAT
#undef INTEGER
  };
  switch (type) {
  case TYPE_I32:
  case TYPE_F32: return rows[operation][0];
  case TYPE_I64:
  case TYPE_F64: return rows[operation][1];
  case TYPE_V2F16: return operation == ATOMIC_FADD ? AMDGPU_FLAT_ATOMIC_PK_ADD_F16 : 0;
  case TYPE_V2I16: return operation == ATOMIC_FADD ? AMDGPU_FLAT_ATOMIC_PK_ADD_BF16 : 0;
  default: return 0;
  }
}

dag_type amdgpu_atomic_type(struct dag *dag, dag_type type) {
  return type_lanes(dag, type) == 2 && element_type(dag, type) == TYPE_BF16 ? TYPE_V2I16 : type;
}

static bool reaches_memory(struct dag *dag, const struct atomic_update *update, struct promises promises) {
  const struct amdgpu_chip *chip = amdgpu_chip_of(dag->function);
  dag_type type = node_type(dag, update->value);
  if (update->operation == ATOMIC_FADD && type == TYPE_F32 && chip->flushes_atomic_sums && !promises.may_flush &&
      !amdgpu_function_of(dag->function)->flushes_f32)
    return false;
  if (promises.is_coarse_grained) return true;
  if (is_float(dag, type) && !chip->has_fine_grained_atomics) return false;
  return promises.is_on_device || (chip->has_fine_grained_atomics && update->access.scope != SCOPE_SYSTEM);
}

static bool is_one_instruction(struct dag *dag, const struct atomic_update *update, struct promises promises) {
  static const uint16_t families[] = {[AMDGPU_SPACE_FLAT] = AMDGPU_FLAT_LOAD_UBYTE,
                                      [AMDGPU_SPACE_GLOBAL] = AMDGPU_GLOBAL_LOAD_UBYTE,
                                      [AMDGPU_SPACE_REGION] = AMDGPU_DS_READ_U8,
                                      [AMDGPU_SPACE_LDS] = AMDGPU_DS_READ_U8};
  dag_type type = amdgpu_atomic_type(dag, node_type(dag, update->value));
  unsigned row = amdgpu_atomic_row(update->operation, type), space = update->access.space;
  if (!row || space >= COUNT_OF(families) || !families[space] ||
      8U << update->access.align_log2 < type_bits(dag, type) ||
      !amdgpu_has(amdgpu_chip_of(dag->function), amdgpu_access_in(families[space], row)))
    return false;
  return families[space] == AMDGPU_DS_READ_U8 || reaches_memory(dag, update, promises);
}

/* The legality table has the operations that always work, and expands the others. */
static node_id update_in_place(struct dag *dag, struct atomic_update update, struct promises promises) {
  if (update.expected || update.operation == ATOMIC_SWAP) return dag_update_atomically(dag, &update);
  dag_type type = node_type(dag, update.value), carrier = amdgpu_atomic_type(dag, type);
  if (is_one_instruction(dag, &update, promises)) {
    node_id value = carrier == type ? update.value : dag_cast(dag, OP_BITCAST, carrier, update.value);
    node_id old = dag_make_exactly(
        dag, (struct node){OP_ATOMIC, update.operation, carrier, {update.address, value, pack_access(update.access)}});
    return carrier == type ? old : dag_cast(dag, OP_BITCAST, type, old);
  }
  if (update.operation == ATOMIC_SUB) {
    update.operation = ATOMIC_ADD;
    update.value = dag_binary(dag, OP_SUB, dag_const(dag, type, 0), update.value);
  }
  return dag_update_atomically(dag, &update);
}

/* The hardware drops a flat 64-bit atomic whose address turns out to be private. */
static node_id update_anywhere(struct dag *dag, struct atomic_update update, struct promises promises) {
  dag_type type = node_type(dag, update.value);
  if (update.access.space != AMDGPU_SPACE_FLAT || type_bits(dag, type) != 64 || promises.avoids_stack)
    return update_in_place(dag, update, promises);
  block_id own = dag_new_block(dag), shared = dag_new_block(dag), done = dag_new_block(dag);
  dag_branch(dag, amdgpu_is_in_aperture(dag, update.address, AMDGPU_PRIVATE_BASE), own, shared);
  dag_start_block(dag, shared, NULL, 0);
  node_id old = update_in_place(dag, update, promises);
  dag_jump(dag, done, &old, 1);

  dag_start_block(dag, own, NULL, 0);
  update.address = dag_cast(dag, OP_TRUNC, TYPE_I32, update.address);
  update.access.space = AMDGPU_SPACE_PRIVATE;
  old = dag_update_atomically(dag, &update);
  dag_jump(dag, done, &old, 1);
  dag_start_block(dag, done, &type, 1);
  return block_param(dag, done, 0);
}

node_id amdgpu_lower_atomic(struct dag *dag, const struct atomic_update *update, uint32_t instruction) {
  /* Before LLVM 20 an attribute of the function made these promises. */
  bool is_trusted =
      is_float(dag, node_type(dag, update->value)) &&
      span_is(ir_string_attribute(dag->function->global->attributes->function, SPAN("amdgpu-unsafe-fp-atomics")),
              "true");
  const struct ir_body *body = dag->function->body;
  struct promises promises = {
      is_trusted || ir_instruction_attachment(body, instruction, SPAN("amdgpu.no.fine.grained.memory")),
      is_trusted || ir_instruction_attachment(body, instruction, SPAN("amdgpu.no.remote.memory")),
      is_trusted || ir_instruction_attachment(body, instruction, SPAN("amdgpu.ignore.denormal.mode")),
      excludes_private(dag, ir_instruction_attachment(body, instruction, SPAN("noalias.addrspace")))};
  if (!(AMDGPU_FAT_SPACES >> update->access.space & 1)) return update_anywhere(dag, *update, promises);
  bool crosses_pcie = update->operation == ATOMIC_SWAP || update->operation == ATOMIC_ADD;
  return amdgpu_update_fat(dag, update, crosses_pcie || reaches_memory(dag, update, promises));
}

static unsigned old_operation(struct span name) {
  static const struct {
    const char *name;
    uint8_t operation;
  } operations[] = {{"inc", ATOMIC_UINC_WRAP}, {"dec", ATOMIC_UDEC_WRAP}, {"fadd", ATOMIC_FADD},
                    {"fmin", ATOMIC_FMIN},     {"fmax", ATOMIC_FMAX},     {"fmin.num", ATOMIC_FMIN},
                    {"fmax.num", ATOMIC_FMAX}, {"csub", ATOMIC_USUB_SAT}, {"cond.sub.u32", ATOMIC_USUB_COND}};
  if (!span_take(&name, "atomic.") && !span_take(&name, "ds.") && !span_take(&name, "global.atomic.") &&
      !span_take(&name, "flat.atomic."))
    return 0;
  for (size_t i = 0; i < COUNT_OF(operations); i++)
    if (amdgpu_is_intrinsic(name, operations[i].name)) return operations[i].operation;
  return 0;
}

/* They named the instruction, and so take it to work. Their orderings were never reliable, so they get the strongest.
 */
bool amdgpu_lower_old_atomic(struct dag *dag, struct intrinsic_call *call, struct span name) {
  struct abi_signature *signature = &call->signature;
  unsigned operation = old_operation(name);
  if (!operation || signature->argument_count < 2 || signature->result_count != 1 || !signature->arguments->is_pointer)
    return false;
  dag_type type = signature->arguments[1].type, real = type;
  if (type == TYPE_V2I16 && operation == ATOMIC_FADD) real = vector_type(dag, TYPE_BF16, 2);
  uint32_t space = ir_value_type(dag->function->body, call->instruction->operands[0])->address_space;
  bool subtracts = operation == ATOMIC_USUB_SAT || operation == ATOMIC_USUB_COND;
  bool is_counter = subtracts || operation == ATOMIC_UINC_WRAP || operation == ATOMIC_UDEC_WRAP;
  if (space > AMDGPU_SPACE_PRIVATE || is_float(dag, real) == is_counter ||
      !amdgpu_atomic_row(subtracts ? ATOMIC_SUB : operation, amdgpu_atomic_type(dag, real)))
    return false;
  node_id value = signature->arguments[1].value;
  struct atomic_update update = {
      .operation = (uint8_t)operation,
      .address = signature->arguments[0].value,
      .value = real == type ? value : dag_cast(dag, OP_BITCAST, real, value),
      .access = {.align_log2 = log2_floor(type_bytes(dag, type)), .ordering = ORDER_SEQUENTIAL, .scope = SCOPE_AGENT}};
  update.access.space = space;
  node_id old = update_in_place(dag, update, (struct promises){true, true, true, true});
  signature->results[0].value = real == type ? old : dag_cast(dag, OP_BITCAST, type, old);
  return true;
}
