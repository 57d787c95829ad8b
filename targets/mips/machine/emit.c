#include "targets/mips/machine/emit.h"

#include "machine/stream/entry.h"
#include "machine/stream/writer.h"
#include "targets/mips/debug.h"
#include "targets/mips/machine/assembler.h"
#include "targets/mips/machine/stream.h"
#include "targets/mips/options.h"

struct emitter {
  struct code_writer writer; /* first, so that describe_whole_frame can find the rest */
  struct mips_stream *stream;
  struct mips_writer words;
  struct mips_assembler *assembler; /* NULL without inline asm; at first one that only measures */
  uint32_t far_jumps;
  bool is_big_endian;
};

#include "machine/stream/emit.h"

static uint32_t here(const struct emitter *emitter) { return next_offset(&emitter->writer); }

static const struct instruction *source_of(const struct mips_stream *stream, const struct item *item) {
  return &stream->code->instructions.items[item->source];
}

/* Far branches */

enum { BRANCH_REACH = 1 << 17, LONGEST_JUMP = 9 * 4, BRANCH_AND_SLOT = 8 };

static uint64_t most_bytes(struct emitter *emitter, const struct item *item) {
  const struct mips_stream *stream = emitter->stream;
  if (item->flags & ITEM_IS_LABEL) return 0;
  return 4 +
         (item->flags & ITEM_ASM ? mips_measure_inline(emitter->assembler, stream->code, source_of(stream, item)) : 0);
}

static void lengthen_branch(struct emitter *emitter, struct item *branch) {
  if (branch->opcode == MIPS_BC)
    branch->flags &= ~ITEM_IS_FAR;
  else
    emitter->far_jumps++;
}

static void find_far_branches(struct emitter *emitter) {
  const struct mips_stream *stream = emitter->stream;
  uint64_t asm_bytes = stream->has_asm ? mips_bound_inline(stream->code) : 0;
  uint64_t words = stream->items.count - stream->code->order.count - 1;
  if (likely(4 * words + asm_bytes < BRANCH_REACH)) return;
  if (stream->has_asm) emitter->assembler = mips_new_measurer(stream->code);
  relax_branches(emitter, (struct branch_reach){BRANCH_AND_SLOT - BRANCH_REACH, BRANCH_AND_SLOT + BRANCH_REACH - 17,
                                                4 + LONGEST_JUMP});
}

/* The place of the lui, and of the address that the distance counts from. */
enum { FAR_JUMP_HIGH = 8, FAR_JUMP_LOW = 16, FAR_JUMP_BASE = 20 };

static void write_relative_jump(struct emitter *emitter, label_id label) {
  enum { AT = 1, SP = 29, RA = 31 };
  const struct mips_stream *stream = emitter->stream;
  struct mips_writer *writer = &emitter->words;
  unsigned add = stream->add_immediate;
  await_label(&emitter->writer, label, MIPS_LUI, 0);
  mips_write(writer, add, MIPS_WORD(add, SP, SP, -16));
  mips_write(writer, stream->store_word, MIPS_WORD(stream->store_word, RA, SP, 0));
  mips_write_described(writer, MIPS_LUI, MIPS_WORD(MIPS_LUI, AT), label_text(&emitter->writer, "%hi(", label, "-1f)"));
  mips_write(writer, MIPS_BAL, MIPS_WORD(MIPS_BAL, 4));
  mips_write_described(writer, add, MIPS_WORD(add, AT, AT), label_text(&emitter->writer, "%lo(", label, "-1f)"));
  if (writer->has_text) buffer_text(&writer->piece->text, "1:");
  mips_write(writer, stream->add, MIPS_WORD(stream->add, AT, RA, AT));
  mips_write(writer, stream->load_word, MIPS_WORD(stream->load_word, RA, SP, 0));
  mips_write(writer, MIPS_JR, MIPS_WORD(MIPS_JR, AT));
  mips_write(writer, add, MIPS_WORD(add, SP, SP, 16));
}

static unsigned far_jump_bytes(const struct mips_subtarget *cpu) {
  return cpu->release == 6 ? 4 : cpu->is_pic ? LONGEST_JUMP : 8;
}

static void write_far_jump(struct emitter *emitter, label_id label) {
  const struct mips_subtarget *cpu = emitter->stream->cpu;
  if (cpu->release < 6 && cpu->is_pic) {
    write_relative_jump(emitter, label);
    return;
  }
  unsigned opcode = cpu->release == 6 ? MIPS_BC : MIPS_J;
  await_label(&emitter->writer, label, opcode, 0);
  mips_write_described(&emitter->words, opcode, mips_row(opcode)->encoding,
                       label_text(&emitter->writer, "", label, ""));
  if (opcode == MIPS_J) mips_write(&emitter->words, MIPS_NOP, 0);
}

/* The opposite branch, over its slot and the far jump. */
static void write_skip(struct emitter *emitter, const struct item *branch) {
  unsigned opposite = mips_opposite_branch(branch->opcode);
  uint32_t word = branch->word ^ mips_row(branch->opcode)->encoding ^ mips_row(opposite)->encoding;
  mips_write(&emitter->words, opposite, word | (1 + far_jump_bytes(emitter->stream->cpu) / 4));
}

/* A fixup's kind is the opcode that it patches. */
static __attribute__((noinline)) void patch_any_branch(const struct emitter *emitter, const struct fixup *fixup,
                                                       uint32_t to) {
  const struct fragment *fragment = emitter->writer.fragment;
  struct piece *piece = emitter->writer.piece;
  if (fixup->kind == MIPS_LUI) {
    int64_t distance = (int64_t)to - fixup->offset - FAR_JUMP_BASE;
    mips_patch(fragment, piece, fixup->offset + FAR_JUMP_HIGH, 0xffff, mips_modified_bits(MIPS_HI, distance));
    mips_patch(fragment, piece, fixup->offset + FAR_JUMP_LOW, 0xffff, mips_modified_bits(MIPS_LO, distance));
  } else if (fixup->kind == MIPS_J) {
    mips_relocate_branch(fragment, piece, fixup->offset, MIPS_J, emitter->writer.start, to);
  } else if (!mips_patch_branch(fragment, piece, fixup->offset, fixup->kind, to)) {
    dag_fail(emitter->stream->code, FAILURE_UNSUPPORTED, "the function is too large for its branches");
  }
}

static inline void patch_branch(const struct emitter *emitter, const struct fixup *fixup, uint32_t to) {
  int64_t distance = (int64_t)to - fixup->offset - 4;
  bool has_16_bits = mips_is_integer_branch(fixup->kind) || fixup->kind == MIPS_B;
  if (unlikely(!has_16_bits || !mips_field_holds(&mips_fields[FIELD_TARGET16], distance)))
    patch_any_branch(emitter, fixup, to);
  else if (emitter->is_big_endian)
    store_integer(emitter->writer.piece->bytes.data + fixup->offset + 2, (uint16_t)(distance >> 2), 2, true);
  else
    store_integer(emitter->writer.piece->bytes.data + fixup->offset, (uint16_t)(distance >> 2), 2, false);
}

/* Unwind rules */

static void describe_step(struct emitter *emitter, unsigned step) {
  const struct mips_stream *stream = emitter->stream;
  const struct mips_frame *frame = &stream->frame;
  struct unwind *unwind = &emitter->writer.unwind;
  unwind_advance(unwind, here(emitter));
  switch (step) {
  case STEP_OPEN: unwind_frame_size(unwind, frame->opening); return;
  case STEP_GROW: unwind_frame_size(unwind, frame->size); return;
  case STEP_SET_POINTER: unwind_frame_register(unwind, mips_register_number(MIPS_FP)); return;
  default: break;
  }
  /* Under o32 each floating-point column is a word wide, so a double takes two. */
  register_id reg = (register_id)step;
  bool is_pair = mips_is_fpr(reg) && stream->cpu->abi == MIPS_O32 && !stream->cpu->is_single_float;
  unsigned low_word = is_pair && stream->cpu->is_big_endian ? 4 : 0;
  unwind_saved(unwind, reg - 1U, frame->depths[reg] - low_word);
  if (is_pair) unwind_saved(unwind, reg, frame->depths[reg] - (4 - low_word));
}

static void describe_whole_frame(struct code_writer *writer) {
  struct emitter *emitter = (struct emitter *)writer;
  const struct mips_frame *frame = &emitter->stream->frame;
  describe_step(emitter, STEP_GROW);
  if (frame->has_pointer) describe_step(emitter, STEP_SET_POINTER);
  for (resources rest = frame->saved; rest; rest &= rest - 1) describe_step(emitter, trailing_zeros(rest) + 1);
}

/* Code */

/* So that the words from `item` on need no check for room. */
static void reserve_words(struct emitter *emitter, const struct item *item) {
  struct buffer *bytes = &emitter->writer.piece->bytes;
  size_t most = 4 * (size_t)(array_end(&emitter->stream->items) - item) + (size_t)emitter->far_jumps * LONGEST_JUMP;
  buffer_extend(bytes, most);
  bytes->length -= most;
}

static inline void put_word(const struct emitter *emitter, uint32_t word) {
  struct buffer *bytes = &emitter->writer.piece->bytes;
  bytes->length += 4;
  store_integer(bytes->data + bytes->length - 4, word, 4, emitter->is_big_endian);
}

static void mark_call(struct emitter *emitter, const struct item *item) {
  struct code_writer *writer = &emitter->writer;
  uint32_t bytes = mips_properties(item->opcode) & MIPS_HAS_DELAY_SLOT ? 8 : 4;
  if (item->flags & ITEM_CALLS)
    array_push(writer->code->arena, &writer->emitted->calls, (struct code_mark){here(emitter) + bytes, item->source});
  if (item->flags & ITEM_THROWS) mark_throwing_call(writer, item->source, bytes);
}

/* For a symbol with no addend. Only j and jal take one with no modifier. */
static inline uint32_t bare_relocation(unsigned modifier) {
  _Static_assert(R_MIPS_NONE == 0, "it is the type of no modifier");
  return mips_modifiers[modifier].type | !modifier * R_MIPS_26;
}

static void put_relocated(struct emitter *emitter, const struct item *item) {
  struct symbol_use use = emitter->writer.code->symbols.items[item->value];
  unsigned modifier = item->word & ITEM_MODIFIER_MASK;
  if (item->flags & ITEM_FROM_START) use.offset = (int32_t)here(emitter) - (modifier == MIPS_LO ? 4 : 0);
  if (unlikely(use.offset || emitter->writer.has_text)) {
    mips_write_relocated(&emitter->words, item->opcode, item->word - modifier, modifier, use.symbol, use.offset);
    return;
  }
  piece_relocate(emitter->writer.piece, here(emitter), bare_relocation(modifier), use.symbol, 0);
  put_word(emitter, item->word - modifier);
}

static const struct item *put_items(struct emitter *emitter, const struct item *item) {
  const struct machine_code *code = emitter->writer.code;
  if (item->flags & (ITEM_CALLS | ITEM_THROWS)) mark_call(emitter, item);
  if (item->flags & ITEM_HINT) mips_write_call_hint(&emitter->words, code->symbols.items[item->value].symbol);
  if (item->flags & ITEM_SYMBOL) {
    put_relocated(emitter, item);
  } else if (unlikely(item->flags & ITEM_ASM)) {
    mips_assemble_inline(emitter->assembler, code, source_of(emitter->stream, item));
    reserve_words(emitter, item);
  } else if (unlikely(emitter->writer.has_text)) {
    mips_write(&emitter->words, item->opcode, item->word);
  } else {
    put_word(emitter, item->word);
  }
  if (item->flags & ITEM_FRAME && has_unwind(&emitter->writer)) describe_step(emitter, item->value);
  return item + 1;
}

/* A far branch always has a slot. */
static __attribute__((noinline)) const struct item *put_far_branch(struct emitter *emitter, const struct item *branch) {
  if (branch->opcode != MIPS_B) write_skip(emitter, branch);
  mark_source(&emitter->writer, here(emitter), branch[1].source);
  put_items(emitter, &branch[1]);
  write_far_jump(emitter, branch->value);
  return branch + 2;
}

static inline const struct item *put_branch(struct emitter *emitter, const struct item *branch) {
  if (unlikely(branch->flags & ITEM_IS_FAR)) return put_far_branch(emitter, branch);
  bool skips_first = branch->flags & ITEM_SKIPS_FIRST;
  await_label(&emitter->writer, branch->value, branch->opcode, 4U * skips_first);
  if (unlikely(emitter->writer.has_text))
    mips_write_described(&emitter->words, branch->opcode, branch->word,
                         format_label(&emitter->writer, "", branch->value, skips_first ? "+4" : ""));
  else
    put_word(emitter, branch->word);
  return branch + 1;
}

/* Code of single words
 *
 * Without text, asm or far branches, each item is one word or none. One loop then stores them all with no branch on
 * what they are, and lists the few that need more. */

enum { HAS_NO_WORD = ITEM_IS_LABEL | ITEM_IS_DROPPED };

struct listed_items {
  index_array relocated, marked; /* their positions */
};

/* Returns the size. The last item is a dropped one, so there is room for a word too many. */
ALWAYS_INLINE uint32_t store_words(const struct emitter *emitter, struct listed_items *lists, bool is_big_endian) {
  unsigned marks = has_unwind(&emitter->writer) ? ITEM_FRAME : 0;
  marks |= ITEM_IS_ANNOUNCED | ITEM_CALLS | ITEM_THROWS;
  uint8_t *bytes = emitter->writer.piece->bytes.data;
  uint32_t *relocated = lists->relocated.items, *marked = lists->marked.items, offset = here(emitter);
  struct item *item = emitter->stream->items.items;
  for (uint32_t position = 0, count = emitter->stream->items.count; position < count; position++, item++) {
    unsigned flags = item->flags;
    store_integer(bytes + offset, item->word, 4, is_big_endian);
    item->offset = offset;
    offset += 4 * !(flags & HAS_NO_WORD);
    *relocated = *marked = position;
    relocated += (flags & (ITEM_SYMBOL | ITEM_HINT)) != 0;
    marked += (flags & marks) != 0;
  }
  lists->relocated.count = (uint32_t)(relocated - lists->relocated.items);
  lists->marked.count = (uint32_t)(marked - lists->marked.items);
  return offset;
}

/* This and the next move the end of the code back to each item, as if it were being written. */
static void relocate_words(struct emitter *emitter, index_array positions) {
  struct piece *piece = emitter->writer.piece;
  const struct symbol_use *symbols = emitter->writer.code->symbols.items;
  const struct item *items = emitter->stream->items.items;
  array_for_each (position, &positions) {
    const struct item *item = &items[*position];
    const struct symbol_use *use = &symbols[item->value];
    uint32_t if_hint = -(uint32_t) !(item->flags & ITEM_SYMBOL), modifier = item->word & ITEM_MODIFIER_MASK & ~if_hint;
    piece->bytes.length = item->offset;
    if (unlikely((item->flags & (ITEM_FROM_START | ITEM_IS_DROPPED)) | ((uint32_t)use->offset & ~if_hint))) {
      if (!(item->flags & ITEM_IS_DROPPED)) put_relocated(emitter, item);
      continue;
    }
    uint32_t type = bare_relocation(modifier) ^ (if_hint & (R_MIPS_26 ^ R_MIPS_JALR));
    piece_relocate(piece, item->offset, type, use->symbol, 0);
    piece->bytes.data[item->offset + 3U * emitter->is_big_endian] -= (uint8_t)modifier;
  }
}

static void mark_words(struct emitter *emitter, index_array positions) {
  struct code_writer *writer = &emitter->writer;
  array_for_each (position, &positions) {
    const struct item *item = &emitter->stream->items.items[*position];
    writer->piece->bytes.length = item->offset;
    if (item->flags & ITEM_FRAME) {
      writer->piece->bytes.length += 4;
      describe_step(emitter, item->value);
    } else if (item->flags & ITEM_IS_LABEL) {
      place_code_label(writer, item->value);
    } else {
      mark_call(emitter, item);
    }
  }
}

static void mark_sources(const struct emitter *emitter) {
  struct emitted_code *emitted = emitter->writer.emitted;
  array_reserve(emitter->writer.code->arena, &emitted->marks, emitter->stream->items.count);
  struct code_mark *mark = emitted->marks.items;
  uint32_t source = NO_SOURCE - 1;
  array_for_each (item, &emitter->stream->items) {
    uint32_t change = (item->source ^ source) & -(uint32_t) !(item->flags & HAS_NO_WORD);
    *mark = (struct code_mark){item->offset, item->source};
    mark += change != 0;
    source ^= change;
  }
  emitted->marks.count = (uint32_t)(mark - emitted->marks.items);
}

/* The labels get their offsets first, so that branches need no fixups. */
static void write_words(struct emitter *emitter) {
  const struct mips_stream *stream = emitter->stream;
  const struct item *items = stream->items.items;
  uint32_t *offsets = emitter->writer.offsets;
  struct listed_items lists = {.relocated.items = arena_raw(stream->arena, uint32_t, stream->items.count),
                               .marked.items = arena_raw(stream->arena, uint32_t, stream->items.count)};
  uint32_t size = emitter->is_big_endian ? store_words(emitter, &lists, true) : store_words(emitter, &lists, false);
  array_for_each (id, &stream->code->order) offsets[*id] = items[stream->labels.items[*id]].offset;
  array_for_each (position, &stream->branches) {
    const struct item *branch = &items[*position];
    uint32_t to = offsets[branch->value] + 4 * ((branch->flags & ITEM_SKIPS_FIRST) != 0);
    patch_branch(emitter, &(struct fixup){.offset = branch->offset, .kind = branch->opcode}, to);
  }
  relocate_words(emitter, lists.relocated);
  mark_words(emitter, lists.marked);
  if (unlikely(emitter->writer.emitted)) mark_sources(emitter);
  emitter->writer.piece->bytes.length = size;
}

/* The function */

static void start_function(struct emitter *emitter) {
  const struct mips_stream *stream = emitter->stream;
  const struct function *function = stream->code->function;
  struct code_writer *writer = &emitter->writer;
  struct piece *piece = start_function_piece(function, 4, 4U * function->frame.prefix_nops);
  start_code_writer(writer, stream->code, piece, stream->labels.count, stream->branches.count);
  writer->start = fragment_label_at(writer->fragment, piece, 0);
  emitter->words = (struct mips_writer){writer->fragment, piece, writer->has_text};
  array_expect(function->arena, &piece->relocations, (size_t)stream->code->symbols.count * 3 / 2);
  mips_start_text(&emitter->words, stream->cpu);
  start_unwind(writer, &mips_unwind_convention, describe_whole_frame);
  if (stream->has_asm) emitter->assembler = mips_new_assembler(stream->cpu, &emitter->words);
  if (stream->has_asm && has_unwind(writer)) mips_share_unwind(emitter->assembler, &writer->unwind);
  if (unlikely(function->frame.prefix_nops || function->frame.entry_nops)) {
    list_patchable_entry(writer, 4U * function->frame.prefix_nops);
    for (unsigned i = 0; i < function->frame.entry_nops; i++) mips_write(&emitter->words, MIPS_NOP, 0);
  }
  reserve_words(emitter, stream->items.items);
}

static void write_function(struct emitter *emitter) {
  struct mips_stream *stream = emitter->stream;
  struct code_writer *writer = &emitter->writer;
  start_function(emitter);
  if (unlikely(writer->has_text || stream->has_asm || emitter->far_jumps))
    write_items(emitter);
  else
    write_words(emitter);
  /* Distinct functions have distinct addresses. */
  if (!here(emitter)) mips_write(&emitter->words, MIPS_BREAK, mips_row(MIPS_BREAK)->encoding);
  end_code(emitter);
  write_jump_tables(writer, stream->cpu->is_pic ? REFERENCE_BASE_RELATIVE : REFERENCE_ABSOLUTE);
  if (emitter->assembler) mips_finish_assembler(emitter->assembler);
  mips_end_text(&emitter->words);
  arena_drop(stream->arena, stream->items.items);
  arena_collect(stream->arena);
  mips_pair_relocations(writer->fragment, writer->piece);
  finish_unwind(writer);
  if (writer->emitted) mips_record_places(stream, writer->offsets);
}

static uint8_t find_exceptions(const struct function *function, const struct mips_subtarget *cpu) {
  uint8_t exceptions = EXCEPT_FIELDS;
  if (ir_has(function->global->attributes->function, IR_ATTRIBUTE_STRICTFP)) exceptions |= EXCEPT_STATUS;
  if (cpu->level && cpu->level < 4) exceptions |= EXCEPT_TIED;
  if (mips_options_of(function->options)->no_double_memory_access) exceptions |= EXCEPT_DOUBLE;
  return exceptions;
}

void mips_emit(struct machine_code *code) {
  const struct function *function = code->function;
  const struct mips_subtarget *cpu = mips_subtarget_of(function);
  bool has_wide_pointers = cpu->abi == MIPS_N64;
  struct mips_stream stream = {.code = code,
                               .arena = code->arena->scratch,
                               .cpu = cpu,
                               .add_immediate = has_wide_pointers ? MIPS_DADDIU : MIPS_ADDIU,
                               .add = has_wide_pointers ? MIPS_DADDU : MIPS_ADDU,
                               .load_word = cpu->has_64_bit_registers ? MIPS_LD : MIPS_LW,
                               .store_word = cpu->has_64_bit_registers ? MIPS_SD : MIPS_SW,
                               .exceptions = find_exceptions(function, cpu),
                               .fills_slots = function->level > 0,
                               .tracks_resources = function->level > 0 || mips_has_exposed_delays(cpu)};
  struct emitter emitter; /* start_function sets the rest */
  emitter.stream = &stream;
  emitter.assembler = NULL;
  emitter.far_jumps = 0;
  emitter.is_big_endian = cpu->is_big_endian;
  stream_lay_out_frame(&stream);
  stream_expand(&stream);
  find_far_branches(&emitter);
  if (stream.facts) stream_fill_slots(&stream);
  write_function(&emitter);
  fragment_count(function->fragment, "delay slots filled from before", stream.filled_slots.from_before);
  fragment_count(function->fragment, "delay slots filled from the target", stream.filled_slots.from_target);
  fragment_count(function->fragment, "delay slots filled from the fall-through", stream.filled_slots.from_next);
}
