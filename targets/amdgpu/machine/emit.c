/* Encodes a function's items. */
#include "targets/amdgpu/machine/emit.h"

#include "machine/stream/entry.h"
#include "machine/stream/writer.h"
#include "targets/amdgpu/debug.h"
#include "targets/amdgpu/machine/assembler.h"
#include "targets/amdgpu/machine/stream.h"
#include "targets/amdgpu/object/kernel.h"
#include "targets/amdgpu/object/lds.h"
#include "targets/amdgpu/pipeline/walk.h"

struct emitter {
  struct code_writer writer;
  struct amdgpu_stream *stream;
  uint32_t pc; /* the offset that the last s_getpc_b64 gave */
  struct amdgpu_assembler assembler;
};

#include "machine/stream/emit.h"

static uint32_t here(const struct emitter *emitter) { return next_offset(&emitter->writer); }

/* Far branches */

enum { LONGEST_ITEM = 20, LONGEST_BRANCH = 44, BRANCH_REACH = 1 << 17 };

static uint64_t most_bytes(struct emitter *emitter, const struct item *item) {
  (void)emitter;
  if (item->flags & ITEM_IN_ASM) return 0;
  return LONGEST_ITEM + (item->opcode == AMDGPU_ASM ? (uint64_t)item->extra : 0);
}

static void lengthen_branch(struct emitter *emitter, struct item *branch) {
  item_set(branch, ITEM_RESULT, amdgpu_scalar_temporary(emitter->stream, 0), 2);
}

static void find_far_branches(struct emitter *emitter) {
  const struct amdgpu_stream *stream = emitter->stream;
  if (stream->code->order.count < 2 || (!stream->has_asm && stream->items.count < BRANCH_REACH / LONGEST_BRANCH))
    return;
  relax_branches(emitter, (struct branch_reach){LONGEST_BRANCH + 1 - BRANCH_REACH, BRANCH_REACH - 1, LONGEST_BRANCH});
}

/* Items */

static inline void put_bytes(struct emitter *emitter, const struct item *item, const char *operand) {
  amdgpu_encode(emitter->stream->chip, item, emitter->writer.piece);
  if (unlikely(emitter->writer.has_text))
    amdgpu_print_item(emitter->stream->chip, emitter->writer.fragment, item, emitter->writer.piece, operand);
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
  if (emitter->writer.has_text) buffer_text(&emitter->writer.piece->text, "1:");
  wait_for_sgprs(emitter);
  if (chip->zero_extends_pc) {
    put_bytes(emitter, &(struct item){.opcode = AMDGPU_S_SEXT_I32_I16, .regs = {high, NO_REGISTER, high}}, NULL);
    wait_for_sgprs(emitter);
  }
  await_label(&emitter->writer, branch->value, FIXUP_FAR + here(emitter) - origin, 0);
  for (unsigned half = 0; half < 2; half++) {
    register_id reg = (register_id)(pair + half);
    struct item add = {.opcode = half ? AMDGPU_S_ADDC_U32 : AMDGPU_S_ADD_U32,
                       .regs = {reg, NO_REGISTER, reg, AMDGPU_LITERAL_SOURCE},
                       .flags = ITEM_HAS_LITERAL};
    put_bytes(emitter, &add,
              label_text(&emitter->writer, "(", branch->value, half ? "-1b)>>32" : "-1b)&4294967295").data);
  }
  wait_for_sgprs(emitter);
  put_bytes(emitter, &(struct item){.opcode = AMDGPU_S_SETPC_B64, .regs[ITEM_A] = pair}, NULL);
}

static const struct item *put_branch(struct emitter *emitter, const struct item *branch) {
  if (branch->flags & ITEM_IS_FAR) {
    put_far_branch(emitter, branch);
  } else {
    await_label(&emitter->writer, branch->value, FIXUP_NEAR, 0);
    put_bytes(emitter, branch, label_text(&emitter->writer, "", branch->value, "").data);
  }
  return branch + 1;
}

static void patch_branch(const struct emitter *emitter, const struct fixup *fixup, uint32_t to) {
  if (fixup->kind == FIXUP_NEAR) {
    dag_ensure(emitter->stream->code, amdgpu_patch_branch(emitter->writer.piece, fixup->offset, to));
    return;
  }
  uint64_t distance = (uint64_t)to - (fixup->offset - (fixup->kind - FIXUP_FAR));
  store_integer(emitter->writer.piece->bytes.data + fixup->offset + FAR_LOW, distance, 4, false);
  store_integer(emitter->writer.piece->bytes.data + fixup->offset + FAR_HIGH, distance >> 32, 4, false);
}

static void put_asm(struct emitter *emitter, const struct item *item) {
  const struct machine_code *code = emitter->stream->code;
  const struct instruction *instruction = &code->instructions.items[item->source];
  if (item->value)
    amdgpu_assemble_inline(&emitter->assembler, code, instruction);
  else if (emitter->writer.has_text)
    buffer_print(&emitter->writer.piece->text, "\t%.*s\n", SPAN_ARGUMENTS(amdgpu_inline_text(code, instruction)));
}

static void put_dual(struct emitter *emitter, const struct item *first) {
  amdgpu_encode_dual(emitter->stream->chip, first, first + 1, emitter->writer.piece);
  if (emitter->writer.has_text)
    amdgpu_print_dual(emitter->stream->chip, emitter->writer.fragment, first, first + 1, emitter->writer.piece);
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

static inline const struct item *put_items(struct emitter *emitter, const struct item *item) {
  if (item->opcode < AMDGPU_CONSTANT && !(item->flags & ITEM_IN_ASM))
    put_instruction(emitter, item);
  else if (item->opcode == AMDGPU_ASM)
    put_asm(emitter, item);
  return item + (item->flags & ITEM_IS_DUAL ? 2 : 1);
}

/* The function */

static void write_function(struct emitter *emitter) {
  const struct amdgpu_stream *stream = emitter->stream;
  struct code_writer *writer = &emitter->writer;
  struct piece *piece = start_function_piece(stream->code->function, stream->function->is_kernel ? 256 : 4, 0);
  amdgpu_write_preload_header(stream, piece);
  start_code_writer(writer, stream->code, piece, stream->labels.count, stream->branches.count);
  buffer_grow(&piece->bytes, 8 * (size_t)stream->items.count + 16);
  if (stream->has_asm)
    amdgpu_start_assembler(&emitter->assembler, stream->chip, writer->fragment, piece, writer->has_text);
  write_items(emitter);
  if (stream->has_asm) amdgpu_finish_assembler(&emitter->assembler);
  end_code(emitter);
  stream->function->code_bytes = here(emitter);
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
  struct emitter emitter; /* its assembler is large, and seldom needed */
  emitter.stream = stream;
  emitter.pc = 0;
  find_far_branches(&emitter);
  write_function(&emitter);
  if (code->emitted) amdgpu_record_places(stream);
  amdgpu_emit_lds_tables(code->function);
  summarize(stream);
}
