/* What the runtime learns of kernels: their descriptors and their metadata. Both depend on what a kernel's callees use,
 * so each function leaves a summary, and the last fragment puts them together. */
#pragma once

#include "targets/amdgpu/object/function.h"

static inline bool amdgpu_is_kernel(const struct ir_global *function) {
  return function->convention == IR_CONVENTION_GPU_KERNEL || function->convention == IR_CONVENTION_SPIR_KERNEL;
}

/* As it lies in the kernel argument segment. */
static inline const struct ir_type *amdgpu_argument_type(const struct ir_global *kernel, uint32_t index) {
  const struct ir_attribute_set *attributes = ir_parameter_attributes(kernel->attributes, index);
  return ir_has(attributes, IR_ATTRIBUTE_BYREF) && attributes->type ? attributes->type : kernel->type->members[index];
}

/* A parameter that LLVM has added for one of the first hidden arguments, so that it can be preloaded. */
bool amdgpu_is_hidden_argument(const struct ir_global *kernel, uint32_t index);

/* Number `index` of an attribute such as "1,256". */
uint32_t amdgpu_attribute_number(const struct ir_attribute_set *attributes, struct span key, unsigned index,
                                 uint32_t otherwise);

/* The registers that a kernel starts with; NO_REGISTER for what is not enabled. */
struct amdgpu_preloads {
  register_id inputs[AMDGPU_INPUT_COUNT];
  register_id flat_scratch, wave_offset; /* the latter only if the kernel turns out to have scratch */
  register_id arguments;                 /* the first of those that are preloaded */
  uint8_t user_sgprs, sgprs;
};

struct amdgpu_preloads amdgpu_preloads(const struct amdgpu_chip *chip, const struct amdgpu_function *kernel);

/* Shards store it: add only uint32_t fields, at the end, for which zero says what older code did. */
struct amdgpu_usage {
  uint32_t sgprs, vgprs; /* one more than the highest */
  uint32_t frame_bytes, outgoing_bytes;
  uint32_t scalar_spills, vector_spills;
  uint32_t has_dynamic_stack, calls_indirectly;
  uint32_t agprs;
  uint32_t scalar_loop_spills, vector_loop_spills; /* with the reloads */
  uint32_t max_workgroup, is_cu_mode;
  uint32_t runtime_handle; /* of an enqueued block: its global index plus one */
  uint32_t outside_agprs;  /* of a kernel: what "amdgpu-agpr-alloc" states plus one, or UINT32_MAX */
};

/* The accumulation registers follow the others in one file, from a multiple of four. */
static inline uint32_t amdgpu_total_vgprs(const struct amdgpu_usage *usage) {
  return usage->agprs ? (uint32_t)align_up(max_u32(usage->vgprs, 1), 4) + usage->agprs : usage->vgprs;
}

void amdgpu_summarize(struct function *function, struct amdgpu_usage usage, const symbol_ref *callees,
                      uint32_t callee_count);

/* Module-level assembly has written a note, so an object without other kernels needs no second one. */
void amdgpu_summarize_assembled_metadata(struct fragment *fragment);

void amdgpu_finish_object(const struct options *options, const struct span *summaries, size_t count,
                          struct fragment *fragment);

/* figures.c */

/* Given the usage's other spills. */
void amdgpu_count_loop_spills(const struct machine_code *code, struct amdgpu_usage *usage);

/* Adds a kernel to the summary of the object's last fragment, from its usage with all that it calls. */
void amdgpu_add_figures(struct fragment *last, struct span name, const struct amdgpu_chip *chip,
                        const struct amdgpu_usage *usage, uint32_t lds_bytes);

/* descriptor.c */

enum { AMDGPU_DESCRIPTOR_BYTES = 64 };

/* A descriptor that lacks only what amdgpu_complete_descriptor adds. */
void amdgpu_start_descriptor(struct function *function, uint8_t descriptor[AMDGPU_DESCRIPTOR_BYTES]);

unsigned amdgpu_descriptor_wave_size(const uint8_t descriptor[AMDGPU_DESCRIPTOR_BYTES]);

uint32_t amdgpu_descriptor_lds_bytes(const uint8_t descriptor[AMDGPU_DESCRIPTOR_BYTES]);

/* From the usage of the kernel with all that it calls, its extra SGPRs included. */
void amdgpu_complete_descriptor(const struct amdgpu_chip *chip, const struct amdgpu_usage *usage,
                                uint8_t descriptor[AMDGPU_DESCRIPTOR_BYTES]);

/* metadata.c */

/* MessagePack's entries of a map or items of an array, without their header. */
struct packed_list {
  struct buffer bytes;
  uint32_t count;
};

/* The entries for a kernel that do not depend on its callees. */
struct packed_list amdgpu_describe_kernel(struct function *function);

/* The formats of the function's calls of printf, and for the first kernel those of llvm.printf.fmts. */
struct packed_list amdgpu_describe_formats(struct function *function);

/* The variable through which a device enqueues this kernel, or NULL. */
const struct ir_global *amdgpu_runtime_handle(const struct function *function);

/* Completes a kernel's entries, and adds them to the list of kernels. */
void amdgpu_list_kernel(struct packed_list *kernels, struct packed_list entries, const struct amdgpu_chip *chip,
                        const struct amdgpu_usage *usage);

void amdgpu_emit_metadata(struct fragment *fragment, const struct amdgpu_subtarget *gpu,
                          const struct packed_list *kernels, const struct packed_list *formats, bool has_text);

/* `packed` is the whole of the metadata. */
void amdgpu_emit_note(struct fragment *fragment, struct span packed, bool has_text);
