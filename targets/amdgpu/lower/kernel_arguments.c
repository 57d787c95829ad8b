/* A kernel's arguments. They lie in a segment of constant memory, and some chips copy the first of them, if they are
 * marked inreg, into SGPRs before the kernel starts. */
#include "targets/amdgpu/lower.h"
#include "targets/amdgpu/options.h"

static uint32_t offset_of(const struct dag *dag, const struct abi_value *value) {
  return amdgpu_function_of(dag->function)->arguments[value->index].offset + (uint32_t)value->offset;
}

/* The user SGPRs that are left once the kernel has all else that it may turn out to need. */
static uint32_t preload_room(const struct amdgpu_chip *chip, unsigned inputs) {
  enum { SCRATCH_SGPRS = 4 + 2 };
  uint32_t taken = 2 * count_ones(inputs & (uint32_t)low_mask(AMDGPU_DISPATCH_ID + 1));
  taken += chip->has_flat_scratch ? 0 : SCRATCH_SGPRS;
  return chip->has_argument_preload ? AMDGPU_USER_SGPRS - taken : 0;
}

/* Whether it starts a dword, or lies within one. */
static bool is_simple(uint32_t offset, uint32_t bytes) { return offset % 4 == 0 || offset % 4 + bytes <= 4; }

struct preloaded amdgpu_expect_preloads(struct site_builder *site, const struct abi_signature *signature,
                                        unsigned inputs) {
  const struct dag *dag = site->dag;
  struct preloaded preloaded = {.first_output = site->outputs.count};
  uint32_t room = preload_room(amdgpu_chip_of(dag->function), inputs);
  for (const struct abi_value *value = signature->arguments; value != signature->arguments + signature->argument_count;
       value++) {
    uint32_t offset = offset_of(dag, value), bytes = type_bytes(dag, value->type), end = (offset + bytes + 3) / 4;
    bool is_wanted = value->is_inreg || value->index < amdgpu_options_of(dag->function->options)->preload_count;
    if (!is_wanted || value->is_byref || value->is_byval || end > room || !is_simple(offset, bytes)) break;
    if (bytes == 8 && offset % 8 == 0) preloaded.pairs |= 1U << offset / 4;
    preloaded.dwords = end;
  }
  for (uint32_t at = 0, units; at < preloaded.dwords; at += units) {
    units = 1 + (preloaded.pairs >> at & 1);
    site_output(site, (dag_type)(32 * units), (register_id)(AMDGPU_FIRST_PRELOAD + at));
    array_last(&site->outputs).register_class = (uint8_t)amdgpu_class(AMDGPU_SCALAR, units);
  }
  return preloaded;
}

/* The output of the entry that starts at that dword. */
static node_id preloaded_at(struct dag *dag, node_id entry, struct preloaded preloaded, uint32_t dword) {
  return dag_result(dag, entry,
                    preloaded.first_output + dword - count_ones(preloaded.pairs & (uint32_t)low_mask(dword)));
}

/* A value that lies within one dword. */
static node_id cut_out(struct dag *dag, dag_type type, node_id word, uint32_t offset) {
  word = dag_with_const(dag, OP_LSHR, word, offset % 4 * 8LL);
  return amdgpu_join_words(dag, type, &word);
}

static node_id take_preloaded(struct dag *dag, node_id entry, struct preloaded preloaded, dag_type type,
                              uint32_t offset) {
  uint32_t first = offset / 4;
  if (preloaded.pairs >> first & 1) return amdgpu_from_tuple(dag, type, preloaded_at(dag, entry, preloaded, first));
  if (offset % 4) return cut_out(dag, type, preloaded_at(dag, entry, preloaded, first), offset);
  node_id words[AMDGPU_USER_SGPRS];
  for (uint32_t i = 0; i < amdgpu_units(dag, type); i++) words[i] = preloaded_at(dag, entry, preloaded, first + i);
  return amdgpu_join_words(dag, type, words);
}

/* Scalar loads read whole dwords, so a smaller argument is cut out of one. */
static node_id load_argument(struct dag *dag, const struct abi_value *value) {
  uint32_t offset = offset_of(dag, value), bits = type_bits(dag, value->type);
  node_id base = amdgpu_lowering_of(dag)->inputs[AMDGPU_ARGUMENT_POINTER];
  if (value->is_byval || (value->is_byref && value->type != TYPE_I64))
    dag_fail(dag, FAILURE_INPUT, "a kernel takes a struct only by byref, through a 64-bit pointer");
  if (value->is_byref) return dag_with_const(dag, OP_ADD, base, offset);
  struct access access = {.space = AMDGPU_SPACE_CONSTANT, .align_log2 = 4, .is_invariant = true};
  if (offset % 4 * 8 + bits > 32 || bits == 32)
    return dag_load(dag, value->type, dag_with_const(dag, OP_ADD, base, offset), access_at(access, offset));
  node_id word =
      dag_load(dag, TYPE_I32, dag_with_const(dag, OP_ADD, base, offset & ~3U), access_at(access, offset & ~3U));
  return cut_out(dag, value->type, word, offset);
}

void amdgpu_receive_kernel_arguments(struct dag *dag, struct abi_signature *signature, node_id entry,
                                     struct preloaded preloaded) {
  for (struct abi_value *value = signature->arguments; value != signature->arguments + signature->argument_count;
       value++) {
    uint32_t offset = offset_of(dag, value), bytes = type_bytes(dag, value->type);
    bool is_preloaded =
        offset + bytes <= 4 * preloaded.dwords && !value->is_byref && !value->is_byval && is_simple(offset, bytes);
    value->value =
        is_preloaded ? take_preloaded(dag, entry, preloaded, value->type, offset) : load_argument(dag, value);
  }
}
