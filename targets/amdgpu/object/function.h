/* What lowering and emission share about one function: its inputs, its kernel arguments, its modes and its LDS. */
#pragma once

#include "ir/function.h"
#include "targets/amdgpu/subtarget.h"

/* What a function gets besides its arguments. Lowering binds those it may need as outputs of the entry, in the
 * registers of amdgpu_input_register, even in a kernel: amdgpu_prepare_allocation later enables just those that are
 * used, and moves them to where the hardware puts them. */
enum amdgpu_input {
  AMDGPU_DISPATCH_POINTER,
  AMDGPU_QUEUE_POINTER,
  AMDGPU_ARGUMENT_POINTER, /* a kernel's arguments; elsewhere the hidden ones, which are `hidden_offset` further */
  AMDGPU_DISPATCH_ID,
  AMDGPU_WORKGROUP_X,
  AMDGPU_WORKGROUP_Y,
  AMDGPU_WORKGROUP_Z,
  AMDGPU_KERNEL_ID,    /* not in a kernel, where it is the constant `kernel_id` */
  AMDGPU_WORKITEM_IDS, /* ten bits for each of `dimensions`, x lowest; in a kernel the rest are zero */
  AMDGPU_INPUT_COUNT
};

enum { AMDGPU_WORKGROUP_IDS = 7 << AMDGPU_WORKGROUP_X }; /* as a set of those */

static inline unsigned amdgpu_input_units(enum amdgpu_input input) { return input <= AMDGPU_DISPATCH_ID ? 2 : 1; }

/* Under the standard ABI. */
static inline register_id amdgpu_input_register(enum amdgpu_input input) {
  if (input == AMDGPU_WORKITEM_IDS) return AMDGPU_VGPR(31);
  return (register_id)AMDGPU_SGPR(input <= AMDGPU_DISPATCH_ID ? 4 + 2 * input : 8 + input);
}

/* A bit for each input that a function with these attributes may read. */
unsigned amdgpu_inputs_of(const struct function *function, const struct ir_attribute_set *attributes);

struct amdgpu_argument {
  uint32_t offset, size, alignment; /* of a byref one, those of what it points to */
};

/* Lowering binds preloaded arguments from the first SGPR after the inputs', and they are moved as those are. */
enum { AMDGPU_USER_SGPRS = 16, AMDGPU_FIRST_PRELOAD = AMDGPU_SGPR(16) };

enum { AMDGPU_LARGEST_WORKGROUP = 1024 };
enum { AMDGPU_FEWEST_VGPRS = 64 }; /* calls need some of each kind beyond their arguments */

struct amdgpu_function {
  bool is_kernel;
  bool is_ieee, has_dx10_clamp;
  bool flushes_f32;                  /* denormal results */
  bool has_dynamic_f32_mode;         /* its caller decides whether denormals are flushed */
  uint8_t denormal_mode;             /* the four bits of the mode register */
  uint8_t dimensions;                /* 1 to 3 */
  uint32_t max_workgroup;            /* work-items */
  uint32_t required_workgroup[3];    /* or zeros */
  struct amdgpu_argument *arguments; /* a kernel's, by the IR's index */
  uint32_t hidden_offset, argument_bytes, argument_alignment;
  uint32_t kernel_id;
  uint8_t waterfall_sgprs;    /* set by selection if a resource, or what goes with one, is in VGPRs */
  ARRAY(struct span) formats; /* set by lowering: the metadata's entry for each call of printf */

  /* The rest is not for lowering. */
  const struct amdgpu_lds_layout *lds;
  unsigned enabled_inputs;
  uint8_t preloaded_dwords;
  bool initializes_flat_scratch, has_hidden_arguments;
  bool names_missing_lds; /* a variable that no kernel of the module reaches, so the function traps if it is called */
  uint32_t vgpr_limit, agpr_limit;
  uint32_t live_vectors; /* the most vector registers that are live at once, as the scheduler leaves the code */
  bool has_matrices, uses_whole_wave;
  ARRAY(uint16_t) whole_wave_vgprs; /* the registers that it writes in all lanes */

  struct amdgpu_stream *stream; /* from expansion on */
  uint32_t code_bytes;          /* once it is encoded */

  void *lowering; /* lowering's own */
};

/* Made on first use, and kept in function->target_state. */
struct amdgpu_function *amdgpu_function_of(struct function *function);

/* The vector registers, of both kinds, that each wave of a whole workgroup can have while a SIMD holds at least
 * `waves`. */
uint32_t amdgpu_register_room(const struct amdgpu_chip *chip, uint32_t workgroup, bool is_cu_mode, uint32_t waves);

/* Where a variable in LDS is. */
struct amdgpu_lds_place {
  uint32_t address;
  symbol_ref table; /* if set, the address differs by kernel: it is the constant 32 bits at table + 4 * kernel id */
};

struct amdgpu_lds_place amdgpu_lds_place(struct function *function, uint32_t global);

/* The bytes of a kernel's LDS before the dynamic part. */
uint32_t amdgpu_static_lds_bytes(struct function *function);
