/* Encodes a function's items. */
#include "targets/amdgpu/machine/emit.h"

#include "ir/module.h"
#include "machine/layout/entry.h"
#include "machine/layout/labels.h"
#include "machine/layout/relax.h"
#include "targets/amdgpu/debug.h"
#include "targets/amdgpu/machine/assembler.h"
#include "targets/amdgpu/machine/stream.h"
#include "targets/amdgpu/object/kernel.h"
#include "targets/amdgpu/object/lds.h"
#include "targets/amdgpu/pipeline/walk.h"

struct emitter {
  struct amdgpu_stream *stream;
  struct fragment *fragment;
  struct piece *piece;
  bool has_text;
  uint32_t pc; /* the offset that the last s_getpc_b64 gave */
  struct labels labels;
  struct amdgpu_assembler assembler;
};

static uint32_t here(const struct emitter *emitter) { return (uint32_t)emitter->piece->bytes.length; }

/* Far branches */

enum { LONGEST_ITEM = 20, LONGEST_BRANCH = 44, BRANCH_REACH = 1 << 17 };

static void find_far_branches(struct amdgpu_stream *stream) {
  static const struct branch_reach reach = {LONGEST_BRANCH + 1 - BRANCH_REACH, BRANCH_REACH - 1, LONGEST_BRANCH};
  const struct machine_code *code = stream->code;
  if (code->order.count < 2 || (!stream->has_asm && stream->items.count < BRANCH_REACH / LONGEST_BRANCH)) return;
  struct relaxation relaxation = start_relaxation(code, stream->labels.count, reach);
  for (uint32_t i = 0; i < stream->items.count; i++) {
    const struct item *item = &stream->items.items[i];
    if (item->flags & ITEM_IN_ASM) continue;
    if (item->opcode == AMDGPU_LABEL) list_label(&relaxation, item->value);
    if (item->flags & ITEM_BRANCHES)
      list_branch(&relaxation, item->value, i);
    else
      list_bytes(&relaxation, LONGEST_ITEM + (item->opcode == AMDGPU_ASM ? (uint64_t)item->extra : 0));
  }
  keep_far_branches(&relaxation);
  array_for_each (far, &relaxation.branches) {
    struct item *branch = &stream->items.items[far->handle];
    branch->flags |= ITEM_IS_FAR;
    item_set(branch, ITEM_RESULT, amdgpu_scalar_temporary(stream, 0), 2);
  }
}

/* Items */

static inline void put_bytes(struct emitter *emitter, const struct item *item, const char *operand) {
  size_t offset = emitter->piece->bytes.length;
  amdgpu_encode(emitter->stream->chip, item, emitter->piece);
  if (unlikely(emitter->has_text))
    amdgpu_print_item(emitter->stream->chip, emitter->fragment, item, emitter->piece, offset, operand);
}

/* A far branch's fixup is FIXUP_FAR plus the bytes from what its s_getpc_b64 gives. */
enum { FIXUP_NEAR, FIXUP_FAR };

/* Where its literals are, from the first add. */
enum { FAR_LOW = 4, FAR_HIGH = 12, FAR_WORDS = 6 };

/* The passes for hazards have run, so it waits for each of its own writes that could have one. */
static void wait_for_sgprs(struct emitter *emitter) {
  if (amdgpu_has_sgpr_hazards(emitter->stream->chip))
    put_bytes(emitter, &(struct item){.opcode = AMDGPU_S_WAITCNT_DEPCTR, .extra = UINT16_MAX & ~DEPENDENCE_SALU_SGPR},
              NULL);
}

/* It goes through a temporary, and so keeps the return address. */
static void put_far_branch(struct emitter *emitter, const struct item *branch) {
  const struct amdgpu_chip *chip = emitter->stream->chip;
  register_id pair = branch->regs[ITEM_RESULT], high = (register_id)(pair + 1);
  unsigned opposite = AMDGPU_S_CBRANCH_SCC0 + ((branch->opcode - AMDGPU_S_CBRANCH_SCC0) ^ 1);
  unsigned words = FAR_WORDS + chip->zero_extends_pc + amdgpu_has_sgpr_hazards(chip) * (2U + chip->zero_extends_pc);
  if (branch->opcode != AMDGPU_S_BRANCH)
    put_bytes(emitter, &(struct item){.opcode = (uint16_t)opposite, .extra = words}, NULL);
  put_bytes(emitter, &(struct item){.opcode = AMDGPU_S_GETPC_B64, .regs = {pair}}, NULL);
  uint32_t origin = here(emitter);
  if (emitter->has_text) buffer_text(&emitter->piece->text, "1:");
  wait_for_sgprs(emitter);
  if (chip->zero_extends_pc) {
    put_bytes(emitter, &(struct item){.opcode = AMDGPU_S_SEXT_I32_I16, .regs = {high, NO_REGISTER, high}}, NULL);
    wait_for_sgprs(emitter);
  }
  await_label(&emitter->labels, branch->value, FIXUP_FAR + here(emitter) - origin, 0);
  for (unsigned half = 0; half < 2; half++) {
    register_id reg = (register_id)(pair + half);
    struct item add = {.opcode = half ? AMDGPU_S_ADDC_U32 : AMDGPU_S_ADD_U32,
                       .regs = {reg, NO_REGISTER, reg, AMDGPU_LITERAL_SOURCE},
                       .flags = ITEM_HAS_LITERAL};
    put_bytes(emitter, &add,
              label_text(&emitter->labels, "(", branch->value, half ? "-1b)>>32" : "-1b)&4294967295").data);
  }
  wait_for_sgprs(emitter);
  put_bytes(emitter, &(struct item){.opcode = AMDGPU_S_SETPC_B64, .regs[ITEM_A] = pair}, NULL);
}

static void put_branch(struct emitter *emitter, const struct item *branch) {
  if (branch->flags & ITEM_IS_FAR) {
    put_far_branch(emitter, branch);
  } else {
    await_label(&emitter->labels, branch->value, FIXUP_NEAR, 0);
    put_bytes(emitter, branch, label_text(&emitter->labels, "", branch->value, "").data);
  }
}

static void patch_branch(const void *context, const struct fixup *fixup, uint32_t to) {
  const struct emitter *emitter = context;
  if (fixup->kind == FIXUP_NEAR) {
    dag_ensure(emitter->stream->code, amdgpu_patch_branch(emitter->piece, fixup->offset, to));
    return;
  }
  uint64_t distance = (uint64_t)to - (fixup->offset - (fixup->kind - FIXUP_FAR));
  store_integer(emitter->piece->bytes.data + fixup->offset + FAR_LOW, distance, 4, false);
  store_integer(emitter->piece->bytes.data + fixup->offset + FAR_HIGH, distance >> 32, 4, false);
}

static void put_asm(struct emitter *emitter, const struct item *item) {
  const struct machine_code *code = emitter->stream->code;
  const struct instruction *instruction = &code->instructions.items[item->source];
  if (item->value)
    amdgpu_assemble_inline(&emitter->assembler, code, instruction);
  else if (emitter->has_text)
    buffer_print(&emitter->piece->text, "\t%.*s\n", SPAN_ARGUMENTS(amdgpu_inline_text(code, instruction)));
}

static void put_dual(struct emitter *emitter, const struct item *first) {
  amdgpu_encode_dual(emitter->stream->chip, first, first + 1, emitter->piece);
  if (emitter->has_text) amdgpu_print_dual(emitter->stream->chip, emitter->fragment, first, first + 1, emitter->piece);
}

/* Its relocation counts from its literal, but it is added to what s_getpc_b64 gave. */
static void put_pc_relative(struct emitter *emitter, const struct item *item) {
  enum { LITERAL_OFFSET = 4 };
  struct item moved = *item;
  moved.value += here(emitter) + LITERAL_OFFSET - emitter->pc;
  put_bytes(emitter, &moved, NULL);
}

static inline void put_instruction(struct emitter *emitter, const struct item *item) {
  if (unlikely(item->relocation >= RELOCATE_GOTPCREL32_LO && item->relocation <= RELOCATE_REL32_HI)) {
    put_pc_relative(emitter, item);
  } else if (item->flags & ITEM_IS_DUAL) {
    put_dual(emitter, item);
  } else {
    put_bytes(emitter, item, NULL);
    if (unlikely(item->opcode == AMDGPU_S_GETPC_B64)) emitter->pc = here(emitter);
  }
}

static inline void write_item(struct emitter *emitter, const struct item *item) {
  if (item->opcode == AMDGPU_LABEL) {
    place_code_label(&emitter->labels, item->value);
    return;
  }
  mark_source(&emitter->labels, item->source);
  if (item->flags & ITEM_BRANCHES)
    put_branch(emitter, item);
  else if (item->opcode < AMDGPU_CONSTANT && !(item->flags & ITEM_IN_ASM))
    put_instruction(emitter, item);
  else if (item->opcode == AMDGPU_ASM)
    put_asm(emitter, item);
}

/* The function */

static void write_function(struct amdgpu_stream *stream) {
  struct machine_code *code = stream->code;
  const struct function *function = code->function;
  struct emitter emitter;
  emitter.stream = stream;
  emitter.fragment = function->fragment;
  emitter.piece = start_function_piece(function, stream->function->is_kernel ? 256 : 4, 0);
  amdgpu_write_preload_header(stream, emitter.piece);
  emitter.has_text = function->options->file_type == FILE_ASSEMBLY;
  emitter.labels = start_labels(code, emitter.piece, stream->labels.count);
  buffer_grow(&emitter.piece->bytes, 8 * (size_t)stream->items.count + 16);
  if (stream->has_asm)
    amdgpu_start_assembler(&emitter.assembler, stream->chip, emitter.fragment, emitter.piece, emitter.has_text);

  emitter.pc = 0;
  for (const struct item *item = stream->items.items; item < array_end(&stream->items); item++) {
    write_item(&emitter, item);
    if (item->flags & ITEM_IS_DUAL) item++;
  }
  if (stream->has_asm) amdgpu_finish_assembler(&emitter.assembler);
  patch_labels(&emitter.labels, &emitter, patch_branch);
  stream->function->code_bytes = here(&emitter);
}

/* One more than the highest number of a written register from `first`, before `end`. */
static uint32_t registers_used(const struct register_set *written, unsigned first, unsigned end) {
  for (unsigned word = (end - 1) / 64 + 1; word-- > first / 64;) {
    uint64_t bits = written->words[word] & low_mask(end - 64 * word);
    if (bits) return max_u32(64 * word + log2_floor(bits) + 1, first) - first;
  }
  return 0;
}

static void summarize(const struct amdgpu_stream *stream) {
  const struct machine_code *code = stream->code;
  const struct amdgpu_frame *frame = &stream->frame;
  bool names_stack = frame->moves_stack || !stream->function->is_kernel;
  struct amdgpu_usage usage = {
      .sgprs = max_u32(registers_used(&code->written, AMDGPU_SGPR(0), AMDGPU_SGPR(stream->chip->sgprs + 0U)),
                       !names_stack          ? 0
                       : frame->is_realigned ? 35
                                             : 34),
      .vgprs = registers_used(&code->written, AMDGPU_VGPR(0), AMDGPU_AGPR(0)),
      .agprs = registers_used(&code->written, AMDGPU_AGPR(0), AMDGPU_AGPR(256)),
      .frame_bytes = frame->size,
      .outgoing_bytes = code->frame->outgoing_bytes,
      .scalar_spills = frame->scalar_spills,
      .vector_spills = frame->vector_spills,
      .has_dynamic_stack = code->frame->has_dynamic_stack,
      .calls_indirectly = stream->calls_indirectly};
  amdgpu_count_loop_spills(code, &usage);
  amdgpu_summarize(code->function, usage, stream->callees.items, stream->callees.count);
}

void amdgpu_emit(struct machine_code *code) {
  struct amdgpu_stream *stream = amdgpu_stream_of(code);
  find_far_branches(stream);
  write_function(stream);
  if (code->emitted) amdgpu_record_places(stream);
  amdgpu_emit_lds_tables(code->function);
  summarize(stream);
}
