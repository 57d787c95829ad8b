#include "targets/mips/machine/emit.h"

#include "ir/module.h"
#include "machine/frame.h"
#include "machine/layout/entry.h"
#include "machine/layout/labels.h"
#include "machine/layout/relax.h"
#include "machine/unwind/unwind.h"
#include "targets/mips/debug.h"
#include "targets/mips/machine/assembler.h"
#include "targets/mips/machine/stream.h"

struct emitter {
  struct mips_stream *stream;
  struct mips_writer writer;
  struct mips_assembler *assembler; /* NULL without inline asm */
  struct labels labels;
  symbol_ref start;
  index_array table_blocks;
  const struct item_run *run;
  bool is_wordy; /* every instruction needs text or a debug mark */

  bool has_unwind;
  bool is_in_frame; /* as the unwind rules have it */
  struct unwind unwind;
};

static uint32_t here(const struct emitter *emitter) { return (uint32_t)emitter->writer.piece->bytes.length; }

static const struct instruction *source_of(const struct mips_stream *stream, const struct item *item) {
  return &stream->code->instructions.items[item->source];
}

/* Far branches */

enum { BRANCH_REACH = 1 << 17, LONGEST_JUMP = 9 * 4 };

static void find_far_branches(struct mips_stream *stream) {
  static const struct branch_reach reach = {-BRANCH_REACH, BRANCH_REACH - 17, LONGEST_JUMP};
  uint64_t asm_bytes = stream->has_asm ? mips_bound_inline(stream->code) : 0;
  if (4 * (uint64_t)stream->items.count + asm_bytes < BRANCH_REACH) return;
  struct mips_assembler *measurer = stream->has_asm ? mips_new_measurer(stream->code) : NULL;
  struct relaxation relaxation = start_relaxation(stream->code, stream->code->blocks.count, reach);
  array_for_each (run, &stream->runs) {
    if (run->block) list_label(&relaxation, run->block);
    list_bytes(&relaxation, 4 * (uint64_t)(run->end - run->first));
    for (const struct item *item = stream->items.items + run->first; measurer && item < stream->items.items + run->end;
         item++)
      if (item->flags & ITEM_ASM)
        list_bytes(&relaxation, mips_measure_inline(measurer, stream->code, source_of(stream, item)));
    if (run->target) list_branch(&relaxation, run->target, (uint32_t)(run - stream->runs.items));
  }
  keep_far_branches(&relaxation);
  array_for_each (far, &relaxation.branches) {
    struct item_run *run = &stream->runs.items[far->handle];
    run->is_far = stream->items.items[run->branch].opcode != MIPS_BC;
    stream->far_jumps += run->is_far;
  }
}

static struct span target_text(const struct emitter *emitter, const char *before, const char *after) {
  return label_text(&emitter->labels, before, emitter->run->target, after);
}

/* A fixup's kind is the opcode that it patches. */
static void await_target(struct emitter *emitter, unsigned opcode) {
  await_label(&emitter->labels, emitter->run->target, opcode, 4U * emitter->run->skips_first);
}

/* The place of the lui, and of the address that the distance counts from. */
enum { FAR_JUMP_HIGH = 8, FAR_JUMP_LOW = 16, FAR_JUMP_BASE = 20 };

static void write_relative_jump(struct emitter *emitter) {
  enum { AT = 1, SP = 29, RA = 31 };
  const struct mips_stream *stream = emitter->stream;
  struct mips_writer *writer = &emitter->writer;
  unsigned add = stream->add_immediate;
  await_target(emitter, MIPS_LUI);
  mips_write(writer, add, MIPS_WORD(add, SP, SP, -16));
  mips_write(writer, stream->store_word, MIPS_WORD(stream->store_word, RA, SP, 0));
  mips_write_described(writer, MIPS_LUI, MIPS_WORD(MIPS_LUI, AT), target_text(emitter, "%hi(", "-1f)"));
  mips_write(writer, MIPS_BAL, MIPS_WORD(MIPS_BAL, 4));
  mips_write_described(writer, add, MIPS_WORD(add, AT, AT), target_text(emitter, "%lo(", "-1f)"));
  if (writer->has_text) buffer_text(&writer->piece->text, "1:");
  mips_write(writer, stream->add, MIPS_WORD(stream->add, AT, RA, AT));
  mips_write(writer, stream->load_word, MIPS_WORD(stream->load_word, RA, SP, 0));
  mips_write(writer, MIPS_JR, MIPS_WORD(MIPS_JR, AT));
  mips_write(writer, add, MIPS_WORD(add, SP, SP, 16));
}

static unsigned far_jump_bytes(const struct mips_subtarget *cpu) {
  return cpu->release == 6 ? 4 : cpu->is_pic ? LONGEST_JUMP : 8;
}

static void write_far_jump(struct emitter *emitter) {
  const struct mips_subtarget *cpu = emitter->stream->cpu;
  if (cpu->release < 6 && cpu->is_pic) {
    write_relative_jump(emitter);
    return;
  }
  unsigned opcode = cpu->release == 6 ? MIPS_BC : MIPS_J;
  await_target(emitter, opcode);
  mips_write_described(&emitter->writer, opcode, mips_row(opcode)->encoding, target_text(emitter, "", ""));
  if (opcode == MIPS_J) mips_write(&emitter->writer, MIPS_NOP, 0);
}

/* The opposite branch, over its slot and the far jump. */
static void write_skip(struct emitter *emitter, const struct item *branch) {
  unsigned opposite = mips_opposite_branch(branch->opcode);
  uint32_t word = branch->word ^ mips_row(branch->opcode)->encoding ^ mips_row(opposite)->encoding;
  mips_write(&emitter->writer, opposite, word | (1 + far_jump_bytes(emitter->stream->cpu) / 4));
}

static void patch_branch(const void *context, const struct fixup *fixup, uint32_t to) {
  const struct emitter *emitter = context;
  const struct fragment *fragment = emitter->writer.fragment;
  struct piece *piece = emitter->writer.piece;
  if (unlikely(fixup->kind == MIPS_LUI)) {
    int64_t distance = (int64_t)to - fixup->offset - FAR_JUMP_BASE;
    mips_patch(fragment, piece, fixup->offset + FAR_JUMP_HIGH, 0xffff, mips_modified_bits(MIPS_HI, distance));
    mips_patch(fragment, piece, fixup->offset + FAR_JUMP_LOW, 0xffff, mips_modified_bits(MIPS_LO, distance));
  } else if (unlikely(fixup->kind == MIPS_J)) {
    mips_relocate_branch(fragment, piece, fixup->offset, MIPS_J, emitter->start, to);
  } else if (!mips_patch_branch(fragment, piece, fixup->offset, fixup->kind, to)) {
    dag_fail(emitter->stream->code, FAILURE_UNSUPPORTED, "the function is too large for its branches");
  }
}

/* Unwind rules */

static void describe_step(struct emitter *emitter, enum frame_step step, register_id reg) {
  const struct mips_stream *stream = emitter->stream;
  const struct mips_frame *frame = &stream->frame;
  struct unwind *unwind = &emitter->unwind;
  unwind_advance(unwind, here(emitter));
  switch (step) {
  case STEP_OPEN: unwind_frame_size(unwind, frame->opening); return;
  case STEP_GROW: unwind_frame_size(unwind, frame->size); return;
  case STEP_SET_POINTER: unwind_frame_register(unwind, mips_register_number(MIPS_FP)); return;
  case STEP_SAVE: break;
  }
  /* Under o32 each floating-point column is a word wide, so a double takes two. */
  bool is_pair = mips_is_fpr(reg) && stream->cpu->abi == MIPS_O32 && !stream->cpu->is_single_float;
  unsigned low_word = is_pair && stream->cpu->is_big_endian ? 4 : 0;
  unwind_saved(unwind, reg - 1U, frame->depths[reg] - low_word);
  if (is_pair) unwind_saved(unwind, reg, frame->depths[reg] - (4 - low_word));
}

static void describe_whole_frame(struct emitter *emitter) {
  const struct mips_frame *frame = &emitter->stream->frame;
  describe_step(emitter, STEP_GROW, NO_REGISTER);
  if (frame->has_pointer) describe_step(emitter, STEP_SET_POINTER, NO_REGISTER);
  for (resources rest = frame->saved; rest; rest &= rest - 1)
    describe_step(emitter, STEP_SAVE, (register_id)(trailing_zeros(rest) + 1));
}

/* Blocks with and without the frame may follow each other in any order. */
static void describe_block(struct emitter *emitter, const struct machine_block *block) {
  bool starts_in_frame = !block->is_frameless && !block->opens_frame;
  if (starts_in_frame && !emitter->is_in_frame) describe_whole_frame(emitter);
  if (!starts_in_frame && emitter->is_in_frame) {
    unwind_advance(&emitter->unwind, here(emitter));
    unwind_restore(&emitter->unwind);
    unwind_remember(&emitter->unwind);
  }
  emitter->is_in_frame = !block->is_frameless;
}

/* Until the code is written, a call's landing pad is a block. */
static void describe_call(struct emitter *emitter, const struct item *item) {
  const struct machine_code *code = emitter->stream->code;
  const struct machine_block *block = &code->blocks.items[emitter->run->block];
  uint32_t bytes = mips_properties(item->opcode) & MIPS_HAS_DELAY_SLOT ? 8 : 4;
  struct unwind_call call = {.start = here(emitter), .end = here(emitter) + bytes};
  if (item->source + 1 == block->end && block->edge_count == 2) {
    const struct instruction *invoke = source_of(emitter->stream, item);
    call.landing_pad = code->edges.items[block->first_edge + 1].to;
    call.action = code->frame->sites.items[instruction_operands(code, invoke)[invoke->operand_count - 1].value].action;
  }
  array_push(code->arena, &emitter->unwind.calls, call);
}

static void start_unwind(struct emitter *emitter) {
  const struct machine_code *code = emitter->stream->code;
  emitter->has_unwind = code->frame->needs_unwind_table || code->function->has_locations;
  if (!emitter->has_unwind) return;
  if (emitter->assembler) mips_share_unwind(emitter->assembler, &emitter->unwind);
  emitter->unwind = (struct unwind){.convention = &mips_unwind_convention,
                                    .rules.arena = code->arena,
                                    .is_big_endian = emitter->stream->cpu->is_big_endian};
  if (code->blocks.items[code->order.items[0]].is_frameless) unwind_remember(&emitter->unwind);
}

static void finish_unwind(struct emitter *emitter) {
  array_for_each (call, &emitter->unwind.calls)
    if (call->landing_pad) call->landing_pad = emitter->labels.offsets[call->landing_pad];
  unwind_emit(&emitter->unwind, emitter->stream->code, &emitter->writer.piece->section, emitter->start, here(emitter));
}

/* Code */

static void write_special(struct emitter *emitter, const struct item *item) {
  const struct machine_code *code = emitter->stream->code;
  struct mips_writer *writer = &emitter->writer;
  mark_source(&emitter->labels, item->source);
  if (code->emitted) mips_note_jump(emitter->stream, item, here(emitter));
  if (item->flags & ITEM_HINT) mips_write_call_hint(writer, code->symbols.items[item->extra].symbol);
  if (item->flags & ITEM_CALL && code->frame->exceptions.personality) describe_call(emitter, item);
  if (item->flags & ITEM_SYMBOL) {
    struct symbol_use use = code->symbols.items[item->extra];
    if (item->flags & ITEM_FROM_START) use.offset = (int32_t)here(emitter) - (item->modifier == MIPS_LO ? 4 : 0);
    mips_write_relocated(writer, item->opcode, item->word, item->modifier, use.symbol, use.offset);
  } else if (item->flags & ITEM_ASM) {
    mips_assemble_inline(emitter->assembler, code, source_of(emitter->stream, item));
  } else {
    mips_write(writer, item->opcode, item->word);
  }
  if (item->flags & ITEM_FRAME && emitter->has_unwind) describe_step(emitter, item->modifier, (register_id)item->extra);
}

/* Up to the first that needs more than its word, which it returns. */
static const struct item *write_plain_items(struct buffer *bytes, const struct item *item, const struct item *end,
                                            bool is_big_endian) {
  uint8_t *next = buffer_extend(bytes, 4 * (size_t)(end - item));
  for (; item < end && !(item->flags & ITEM_IS_SPECIAL); item++, next += 4)
    store_integer(next, item->word, 4, is_big_endian);
  bytes->length = (size_t)(next - bytes->data);
  return item;
}

static inline void write_items(struct emitter *emitter, uint32_t first, uint32_t limit) {
  const struct item *item = emitter->stream->items.items + first, *end = emitter->stream->items.items + limit;
  while (item < end) {
    if (!emitter->is_wordy)
      item = write_plain_items(&emitter->writer.piece->bytes, item, end, emitter->stream->cpu->is_big_endian);
    if (item < end) write_special(emitter, item++);
  }
}

static void write_run(struct emitter *emitter, const struct item_run *run) {
  emitter->run = run;
  if (run->block) {
    const struct machine_block *block = &emitter->stream->code->blocks.items[run->block];
    place_code_label(&emitter->labels, run->block);
    if (emitter->has_unwind) describe_block(emitter, block);
    if (block->table_label) array_push(emitter->stream->code->arena, &emitter->table_blocks, run->block);
  }
  write_items(emitter, run->first, run->target ? run->branch : run->end);
  if (!run->target) return;

  const struct item *branch = &emitter->stream->items.items[run->branch];
  mark_source(&emitter->labels, branch->source);
  if (!run->is_far) {
    await_target(emitter, branch->opcode);
    mips_write_described(&emitter->writer, branch->opcode, branch->word,
                         target_text(emitter, "", run->skips_first ? "+4" : ""));
  } else if (branch->opcode != MIPS_B) {
    write_skip(emitter, branch);
  }
  write_items(emitter, run->branch + 1, run->end);
  if (run->is_far) write_far_jump(emitter);
}

static void write_jump_table(const struct emitter *emitter, const struct machine_block *block) {
  const struct mips_stream *stream = emitter->stream;
  const struct machine_code *code = stream->code;
  struct fragment *fragment = emitter->writer.fragment;
  unsigned size = mips_pointer_bytes(stream->cpu);
  enum reference_kind kind = stream->cpu->is_pic ? REFERENCE_BASE_RELATIVE : REFERENCE_ABSOLUTE;
  struct section section = section_beside(fragment->arena, SECTION_READ_ONLY, &emitter->writer.piece->section);
  struct piece *table = fragment_piece(fragment, section, size);
  fragment_define(fragment, block->table_label, table, 0, 0);
  array_reserve(fragment->arena, &table->relocations, block->table.count);
  for (uint32_t i = 0; i < block->table.count; i++) {
    block_id to = code->edges.items[block->first_edge + code->words.items[block->table.first + i]].to;
    uint32_t offset = emitter->labels.offsets[to];
    /* GNU as takes no addend in a .gpword. */
    if (emitter->writer.has_text)
      fragment_reference(fragment, table, kind, size, fragment_label_at(fragment, emitter->writer.piece, offset), 0);
    else
      fragment_reference(fragment, table, kind, size, emitter->start, offset);
  }
}

/* A tracer finds the first no-op through a list, whose entry lives and dies with the function. */
static void write_patchable_entry(struct emitter *emitter) {
  const struct function *function = emitter->stream->code->function;
  const struct section *code = &emitter->writer.piece->section;
  struct fragment *fragment = function->fragment;
  struct span name =
      ir_string_attribute(function->global->attributes->function, SPAN("patchable-function-entry-section"));
  struct section section = {.name = name.length ? name : SPAN("__patchable_function_entries"),
                            .group = code->group,
                            .is_plain_group = code->is_plain_group,
                            .type = SHT_PROGBITS,
                            .flags = SHF_ALLOC | SHF_WRITE};
  link_section(&section, fragment_symbol_name(fragment, global_symbol(function->global->index)));
  unsigned size = mips_pointer_bytes(emitter->stream->cpu);
  fragment_reference(fragment, fragment_piece(fragment, section, size), REFERENCE_ABSOLUTE, size, emitter->start,
                     -4 * (int64_t)function->frame.prefix_nops);
  for (unsigned i = 0; i < function->frame.entry_nops; i++) mips_write(&emitter->writer, MIPS_NOP, 0);
}

static void write_function(struct mips_stream *stream) {
  const struct function *function = stream->code->function;
  struct piece *piece = start_function_piece(function, 4, 4U * function->frame.prefix_nops);
  struct emitter emitter = {.stream = stream,
                            .writer = {function->fragment, piece, function->options->file_type == FILE_ASSEMBLY},
                            .start = fragment_label_at(function->fragment, piece, 0)};
  emitter.labels = start_labels(stream->code, piece, stream->code->blocks.count);
  emitter.is_wordy = emitter.writer.has_text || stream->code->emitted;
  buffer_grow(&piece->bytes, 4 * (size_t)stream->items.count + 4 + (size_t)stream->far_jumps * LONGEST_JUMP);
  array_expect(function->arena, &piece->relocations, (size_t)stream->code->symbols.count * 3 / 2);
  mips_start_text(&emitter.writer, stream->cpu);
  if (stream->has_asm) emitter.assembler = mips_new_assembler(stream->cpu, &emitter.writer);
  start_unwind(&emitter);
  if (unlikely(function->frame.prefix_nops || function->frame.entry_nops)) write_patchable_entry(&emitter);

  array_for_each (run, &stream->runs) write_run(&emitter, run);
  /* Distinct functions have distinct addresses. */
  if (!here(&emitter)) mips_write(&emitter.writer, MIPS_BREAK, mips_row(MIPS_BREAK)->encoding);
  patch_labels(&emitter.labels, &emitter, patch_branch);
  array_for_each (id, &emitter.table_blocks) write_jump_table(&emitter, &stream->code->blocks.items[*id]);
  if (emitter.assembler) mips_finish_assembler(emitter.assembler);
  mips_end_text(&emitter.writer);
  arena_drop(function->arena->scratch, stream->items.items);
  arena_collect(function->arena->scratch);
  mips_pair_relocations(function->fragment, piece);
  if (emitter.has_unwind) finish_unwind(&emitter);
  if (stream->code->emitted) mips_record_places(stream, emitter.labels.offsets);
}

void mips_emit(struct machine_code *code) {
  const struct function *function = code->function;
  const struct mips_subtarget *cpu = mips_subtarget_of(function);
  bool has_wide_pointers = cpu->abi == MIPS_N64;
  bool is_strict = ir_has(function->global->attributes->function, IR_ATTRIBUTE_STRICTFP);
  struct mips_stream stream = {.code = code,
                               .cpu = cpu,
                               .add_immediate = has_wide_pointers ? MIPS_DADDIU : MIPS_ADDIU,
                               .add = has_wide_pointers ? MIPS_DADDU : MIPS_ADDU,
                               .load_word = cpu->has_64_bit_registers ? MIPS_LD : MIPS_LW,
                               .store_word = cpu->has_64_bit_registers ? MIPS_SD : MIPS_SW,
                               .is_strict = is_strict,
                               .fills_slots = function->level > 0};
  stream_lay_out_frame(&stream);
  stream_expand(&stream);
  find_far_branches(&stream);
  if (stream.fills_slots && stream.runs.count > 1) stream_fill_slots(&stream);
  write_function(&stream);
}
