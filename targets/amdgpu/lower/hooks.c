/* The graph's view of AMDGPU, with the hooks that are too small for a file of their own. */
#include "ir/module.h"
#include "targets/amdgpu/flow/flow.h"
#include "targets/amdgpu/legal/legal.h"
#include "targets/amdgpu/lower/buffers.h"
#include "targets/amdgpu/machine/emit.h"
#include "targets/amdgpu/object/kernel.h"
#include "targets/amdgpu/object/lds.h"
#include "targets/amdgpu/select/select.h"

static const struct op_info amdgpu_ops[] = {
#define OP(NAME, name, inputs, properties) OP_INFO(name, inputs, properties),
#include "dag/ops.def"
#include "targets/amdgpu/ops.def"
#undef OP
};

enum {
  MEMORY_GLOBAL = FIRST_TARGET_MEMORY,
  MEMORY_REGION = FIRST_TARGET_MEMORY << 1,
  MEMORY_LDS = FIRST_TARGET_MEMORY << 2,
  MEMORY_PRIVATE = FIRST_TARGET_MEMORY << 3
};

static const uint8_t space_memories[16] = {[AMDGPU_SPACE_FLAT] = MEMORY_GLOBAL | MEMORY_LDS | MEMORY_PRIVATE,
                                           [AMDGPU_SPACE_GLOBAL] = MEMORY_GLOBAL,
                                           [AMDGPU_SPACE_REGION] = MEMORY_REGION,
                                           [AMDGPU_SPACE_LDS] = MEMORY_LDS,
                                           [AMDGPU_SPACE_CONSTANT] = MEMORY_CONSTANT,
                                           [AMDGPU_SPACE_PRIVATE] = MEMORY_PRIVATE,
                                           [AMDGPU_SPACE_CONSTANT_32] = MEMORY_CONSTANT};

static node_id lower_global(struct dag *dag, uint32_t index, dag_type type) {
  const struct ir_global *global = &dag->function->module->globals[index];
  if (global->address_space == AMDGPU_SPACE_REGION && !global->tls_model)
    return dag_const(dag, type, amdgpu_gds_address(dag->function, index));
  if (global->tls_model || (global->address_space != AMDGPU_SPACE_LDS && type != TYPE_I64))
    dag_fail(dag, FAILURE_UNSUPPORTED, "'%.*s' is thread-local, or in an address space that has no variables",
             SPAN_ARGUMENTS(global->name));
  if (global->address_space != AMDGPU_SPACE_LDS) return dag_symbol(dag, type, global_symbol(index));
  struct amdgpu_lds_place place = amdgpu_lds_place(dag->function, index);
  if (!place.table) return dag_const(dag, type, place.address);
  node_id offset =
      dag_cast(dag, OP_ZEXT, TYPE_I64, dag_with_const(dag, OP_SHL, amdgpu_input(dag, AMDGPU_KERNEL_ID), 2));
  node_id entry = dag_binary(dag, OP_ADD, dag_symbol(dag, TYPE_I64, place.table), offset);
  return dag_load(dag, type, entry,
                  (struct access){.space = AMDGPU_SPACE_CONSTANT, .align_log2 = 2, .is_invariant = true});
}

static bool has_aperture(uint32_t space) { return space == AMDGPU_SPACE_LDS || space == AMDGPU_SPACE_PRIVATE; }

/* Of a 32-bit constant address. */
static node_id with_high_bits(struct dag *dag, node_id pointer) {
  uint32_t high = amdgpu_attribute_number(dag->function->global->attributes->function,
                                          SPAN("amdgpu-32bit-address-high-bits"), 0, 0);
  return dag_op(dag, OP_PAIR, TYPE_I64, pointer, dag_const(dag, TYPE_I32, high), 0);
}

static node_id lower_load(struct dag *dag, dag_type type, node_id address, struct access access) {
  if (access.space != AMDGPU_SPACE_CONSTANT_32) return amdgpu_load_fat(dag, type, address, access);
  access.space = AMDGPU_SPACE_CONSTANT;
  return dag_load(dag, type, with_high_bits(dag, dag_resize(dag, address, TYPE_I32, EXTEND_ZERO)), access);
}

static void lower_store(struct dag *dag, node_id address, node_id value, struct access access) {
  if (access.space == AMDGPU_SPACE_CONSTANT_32)
    dag_fail(dag, FAILURE_UNSUPPORTED, "a store to address space %u, which is constant", AMDGPU_SPACE_CONSTANT_32);
  amdgpu_store_fat(dag, address, value, access);
}

/* In LDS and private memory, null is all ones. */
static node_id lower_space_cast(struct dag *dag, node_id pointer, uint32_t from, uint32_t to, dag_type type) {
  if (from == AMDGPU_SPACE_RESOURCE && to < 16 && AMDGPU_FAT_SPACES >> to & 1)
    return amdgpu_fat_pointer_to(dag, pointer, type);
  if (from == AMDGPU_SPACE_CONSTANT_32 && node_type(dag, pointer) == TYPE_I32 && type == TYPE_I64)
    return with_high_bits(dag, pointer);
  if (!has_aperture(from) && !has_aperture(to)) return dag_resize(dag, pointer, type, EXTEND_ZERO);
  if (from != AMDGPU_SPACE_FLAT && to != AMDGPU_SPACE_FLAT) return dag_undef(dag, type);
  if (has_aperture(to)) {
    node_id is_null = dag_compare_const(dag, EQ, pointer, 0), null = dag_signed_const(dag, type, -1);
    return dag_select(dag, is_null, null, dag_cast(dag, OP_TRUNC, type, pointer));
  }
  node_id aperture =
      dag_op(dag, OP_GPU_APERTURE, TYPE_I64, from == AMDGPU_SPACE_LDS ? AMDGPU_SHARED_BASE : AMDGPU_PRIVATE_BASE, 0, 0);
  node_id flat = dag_op(dag, OP_PAIR, type, pointer, dag_op(dag, OP_HALF, TYPE_I32, aperture, 1, 0), 0);
  if (node_op(dag, pointer) == OP_SLOT) return flat;
  node_id is_null = dag_compare_const(dag, EQ, pointer, -1);
  return dag_select(dag, is_null, dag_const(dag, type, 0), flat);
}

static int address_input(const struct node *node) { return amdgpu_is_buffer_access(node) ? AMDGPU_BUFFER_OFFSET : -1; }

static node_id lower_return_address(struct dag *dag) { return dag_const(dag, TYPE_I64, 0); }

static node_id lower_thread_pointer(struct dag *dag) {
  dag_fail(dag, FAILURE_UNSUPPORTED, "AMDGPU has no thread pointer");
}

/* A va_list is a flat pointer. */
static struct access list_access(const struct dag *dag, node_id list) {
  return (struct access){.space = node_type(dag, list) == TYPE_I32 ? AMDGPU_SPACE_PRIVATE : AMDGPU_SPACE_FLAT,
                         .align_log2 = 2};
}

static void lower_va_start(struct dag *dag, node_id list) {
  node_id first = amdgpu_lowering_of(dag)->variable_arguments;
  dag_store(dag, list, lower_space_cast(dag, first, AMDGPU_SPACE_PRIVATE, AMDGPU_SPACE_FLAT, TYPE_I64),
            list_access(dag, list));
}

static node_id lower_va_arg(struct dag *dag, node_id list, dag_type type, unsigned align_log2) {
  (void)align_log2;
  node_id next = dag_load(dag, TYPE_I64, list, list_access(dag, list));
  dag_store(dag, list, dag_with_const(dag, OP_ADD, next, 4LL * amdgpu_units(dag, type)), list_access(dag, list));
  return dag_load(dag, type, next, (struct access){.align_log2 = 2});
}

static bool asm_constraint(struct dag *dag, struct span code, dag_type type, node_id value,
                           struct asm_constraint *out) {
  unsigned units = type == TYPE_I1 ? 1 : amdgpu_units(dag, type), named_units = units;
  register_id reg = NO_REGISTER;
  if (span_is(code, "VA") || span_is(code, "^VA")) code = SPAN("v"); /* either kind of vector register */
  if (span_take(&code, "{")) {
    reg = code.length ? amdgpu_find_register((struct span){code.data, code.length - 1}, &named_units) : NO_REGISTER;
    if (!reg || named_units != units) return false;
  } else if (code.length == 1 && strchr("IJABC", code.data[0])) {
    *out = (struct asm_constraint){{.type = TYPE_I32, .kind = BIND_IMMEDIATE}, 1, 0};
    return node_op(dag, value) == OP_CONST;
  } else if (!span_is(code, "v") && !span_is(code, "a") && !span_is(code, "s") && !span_is(code, "r")) {
    return false;
  }
  bool is_agpr = reg ? amdgpu_is_agpr(reg) : code.data[0] == 'a',
       is_vgpr = reg ? amdgpu_is_vgpr(reg) : code.data[0] == 'v';
  if (is_agpr && !amdgpu_chip_of(dag->function)->has_accumulators) return false;
  unsigned register_class = amdgpu_class(is_agpr ? AMDGPU_ACCUMULATOR : is_vgpr ? AMDGPU_VECTOR : AMDGPU_SCALAR, units);
  *out = (struct asm_constraint){{amdgpu_tuple_type(dag, units), reg, .register_class = (uint8_t)register_class}, 1, 0};
  return true;
}

static bool asm_clobber(struct dag *dag, struct span name, struct register_set *clobbers) {
  (void)dag;
  unsigned units = 0;
  register_id first = amdgpu_find_register(name, &units);
  for (unsigned reg = first; first && reg < first + units; reg++) clobbers->words[reg / 64] |= 1ULL << reg % 64;
  return first != NO_REGISTER;
}

void amdgpu_init_lowering(struct amdgpu_target *target) {
  amdgpu_legality(&target->subtarget, &target->legality);
  target->base.dag = (struct dag_target){
      .ops = amdgpu_ops,
      .legality = &target->legality,
      .pointer_type = TYPE_I64,
      .stack_pointer_type = TYPE_I32,
      .stack_space = AMDGPU_SPACE_PRIVATE,
      .space_memories = space_memories,
      .word_type = TYPE_I32,
      .has_unaligned_words = true,
      .max_inline_accesses = 64,
      .has_lanes = true,
      .fold = amdgpu_fold,
      .combine = amdgpu_combine,
      .address_input = address_input,
      .lower_entry = amdgpu_lower_entry,
      .lower_return = amdgpu_lower_return,
      .lower_call = amdgpu_lower_call,
      .lower_va_start = lower_va_start,
      .lower_va_arg = lower_va_arg,
      .lower_global = lower_global,
      .lower_return_address = lower_return_address,
      .lower_thread_pointer = lower_thread_pointer,
      .lower_space_cast = lower_space_cast,
      .own_spaces = AMDGPU_FAT_SPACES | 1 << AMDGPU_SPACE_CONSTANT_32,
      .lower_load = lower_load,
      .lower_store = lower_store,
      .lower_atomic = amdgpu_lower_atomic,
      .lower_intrinsic = amdgpu_lower_intrinsic,
      .asm_constraint = asm_constraint,
      .asm_clobber = asm_clobber,
  };
  target->base.select = (struct select_target){.select = amdgpu_select, .class_of = amdgpu_class_of};
}
