/* AMDGPU's part in the graph: its operations, and the hooks of lowering and selection. */
#pragma once

#include "dag/call.h"
#include "targets/amdgpu/machine/instructions.h"
#include "targets/amdgpu/object/function.h"

enum amdgpu_op {
  OP_BEFORE_GPU = OP_FIRST_TARGET - 1,
#define OP(NAME, name, inputs, properties) OP_##NAME,
#include "targets/amdgpu/ops.def"
#undef OP
};

/* An effect intrinsic with this number gives the lanes in which an i1 holds. */
enum { AMDGPU_BALLOT = AMDGPU_OPCODE_LIMIT };

/* amdgpu_function.lowering */
struct amdgpu_lowering {
  node_id inputs[AMDGPU_INPUT_COUNT]; /* or 0 */
  node_id incoming, outgoing;         /* the addresses of the argument areas, once made */
  node_id variable_arguments;         /* their address */
  node_id result_pointer;             /* for results that do not fit in registers */

  const char *last_matrix_name;
  unsigned last_matrix_row;

  bool is_split; /* merging accesses has done the work of amdgpu_split_wide */

  /* From amdgpu_find_divergence. */
  uint8_t *uniformities;
  uint32_t uniformity_count;
};

static inline struct amdgpu_lowering *amdgpu_lowering_of(const struct dag *dag) {
  return ((const struct amdgpu_function *)dag->function->target_state)->lowering;
}

static inline unsigned amdgpu_units(const struct dag *dag, dag_type type) { return (type_bits(dag, type) + 31) / 32; }

/* Fills base.dag, base.select and the passes around selection. */
void amdgpu_init_lowering(struct amdgpu_target *target);

void amdgpu_lower_entry(struct dag *dag, struct abi_signature *signature);
void amdgpu_lower_return(struct dag *dag, const struct abi_signature *signature);
void amdgpu_lower_call(struct dag *dag, struct abi_call *call);

/* False if it is not a call of OpenCL's printf. */
bool amdgpu_lower_printf(struct dag *dag, struct abi_call *call);

/* The first dwords of a kernel's arguments, as outputs of its entry. */
struct preloaded {
  uint32_t first_output, dwords;
  uint32_t pairs; /* a bit for each dword that makes one output with the next */
};

/* `inputs` has a bit for each amdgpu_input that the kernel may use. */
struct preloaded amdgpu_expect_preloads(struct site_builder *site, const struct abi_signature *signature,
                                        unsigned inputs);
void amdgpu_receive_kernel_arguments(struct dag *dag, struct abi_signature *signature, node_id entry,
                                     struct preloaded preloaded);

/* As a callee would get it; undefined if the function's attributes promise not to need it. */
node_id amdgpu_input(struct dag *dag, enum amdgpu_input input);

bool amdgpu_lower_intrinsic(struct dag *dag, struct intrinsic_call *call);
bool amdgpu_lower_lane_intrinsic(struct dag *dag, struct intrinsic_call *call, struct span name);
node_id amdgpu_multiply_matrices(struct dag *dag, const struct intrinsic_call *call, struct span name);
bool amdgpu_lower_buffer_intrinsic(struct dag *dag, struct intrinsic_call *call, struct span name);
bool amdgpu_lower_image_intrinsic(struct dag *dag, struct intrinsic_call *call, struct span name);
bool amdgpu_lower_barrier_intrinsic(struct dag *dag, struct intrinsic_call *call, struct span name);
bool amdgpu_lower_counter_intrinsic(struct dag *dag, struct intrinsic_call *call, struct span name);
bool amdgpu_lower_flow_annotation(struct dag *dag, struct intrinsic_call *call, struct span name);
bool amdgpu_lower_mode_intrinsic(struct dag *dag, struct intrinsic_call *call);
node_id amdgpu_reduce_wave(struct dag *dag, const struct intrinsic_call *call, struct span name);
bool amdgpu_lower_old_atomic(struct dag *dag, struct intrinsic_call *call, struct span name); /* up to LLVM 19 */

node_id amdgpu_lower_atomic(struct dag *dag, const struct atomic_update *update, uint32_t instruction);

/* The type of an OP_ATOMIC on such a value. Two bfloats have no legal type, so they are an ATOMIC_FADD on a v2i16. */
dag_type amdgpu_atomic_type(struct dag *dag, dag_type type);

/* The FLAT_ row for an OP_ATOMIC, or 0. */
unsigned amdgpu_atomic_row(unsigned operation, dag_type type);

/* buffers.c */

struct amdgpu_buffer_address {
  node_id resource, index, offset, scalar_offset; /* the index may be 0 */
  unsigned modifiers;
};

/* `data` is a tuple, or 0 for a load. */
node_id amdgpu_access_buffer(struct dag *dag, unsigned opcode, dag_type type, const struct amdgpu_buffer_address *place,
                             node_id data);

/* Each gives 0 if there is no such row. */
unsigned amdgpu_sized_buffer_row(uint32_t bytes, bool is_store);
unsigned amdgpu_buffer_atomic_row(struct dag *dag, unsigned operation, bool compares, dag_type type);

/* One value, or the new and the expected one of a compare-and-swap, as a tuple. */
node_id amdgpu_atomic_data(struct dag *dag, const struct abi_value *data, uint32_t count);

/* What the result of a load that may report a missing page starts as. */
node_id amdgpu_zero_tuple(struct dag *dag, unsigned units);

/* The modifiers for the last argument of a buffer's or an image's intrinsic. */
unsigned amdgpu_auxiliary_bits(const struct dag *dag, uint32_t auxiliary, bool is_atomic);

/* fat_pointers.c */
struct amdgpu_buffer_address amdgpu_fat_place(struct dag *dag, node_id pointer, uint32_t space);
node_id amdgpu_load_fat(struct dag *dag, dag_type type, node_id pointer, struct access access);
void amdgpu_store_fat(struct dag *dag, node_id pointer, node_id value, struct access access);

/* In a compare-and-swap loop, unless the chip has an instruction and that would reach the memory. */
node_id amdgpu_update_fat(struct dag *dag, const struct atomic_update *update, bool reaches_memory);
node_id amdgpu_fat_pointer_to(struct dag *dag, node_id resource, dag_type type);

enum { AMDGPU_FAT_SPACES = 1 << AMDGPU_SPACE_BUFFER | 1 << AMDGPU_SPACE_STRIDED_BUFFER };

node_id amdgpu_is_in_aperture(struct dag *dag, node_id pointer, register_id aperture);

/* Whether `name` is `wanted`, perhaps with type suffixes. */
bool amdgpu_is_intrinsic(struct span name, const char *wanted);

_Noreturn void amdgpu_refuse_arguments(struct dag *dag, const struct intrinsic_call *call);

/* An argument that must have that type. */
node_id amdgpu_argument(struct dag *dag, const struct intrinsic_call *call, uint32_t index, dag_type type);

/* An argument that must be a constant. */
uint32_t amdgpu_immediate(struct dag *dag, const struct intrinsic_call *call, uint32_t index);

/* Fails, naming the intrinsic, if the chip lacks the row. */
void amdgpu_require(struct dag *dag, const struct intrinsic_call *call, unsigned opcode);

/* For an instruction that the chip lacks: whether the function says that it is for another chip, and now traps. */
bool amdgpu_trap_if_foreign(struct dag *dag);

/* An instruction with effects, which it requires. */
node_id amdgpu_effect(struct dag *dag, const struct intrinsic_call *call, unsigned opcode, dag_type type,
                      const node_id *inputs, uint32_t count);

/* Between any value and its dwords, lowest first. `words` has room for amdgpu_units. */
void amdgpu_split_words(struct dag *dag, node_id value, enum extension extension, node_id *words);
node_id amdgpu_join_words(struct dag *dag, dag_type type, const node_id *words);

/* The same with all dwords in one legal value. */
dag_type amdgpu_tuple_type(struct dag *dag, unsigned units);
node_id amdgpu_to_tuple(struct dag *dag, node_id value);
node_id amdgpu_from_tuple(struct dag *dag, dag_type type, node_id tuple);
