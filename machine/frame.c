#include "machine/frame.h"

#include "base/sort.h"
#include "dag/target.h"
#include "ir/module.h"
#include "object/globals.h"

static bool is_placed_here(const struct slot *slot) {
  return slot->kind != SLOT_INCOMING && slot->kind != SLOT_OUTGOING;
}

/* An access counts once for the code's size, and again each time it runs. */
static void weigh_slots(const struct machine_code *code, float *weights) {
  for (block_id id = ENTRY_BLOCK; id < code->blocks.count; id++) {
    const struct machine_block *block = &code->blocks.items[id];
    for (uint32_t i = block->first; i < block->end; i++) {
      const struct instruction *instruction = &code->instructions.items[i];
      const struct operand *operands = instruction_operands(code, instruction);
      for (unsigned j = instruction->def_count; j < instruction->operand_count; j++)
        if (operands[j].kind == OPERAND_SLOT) weights[operands[j].value] += 1 + block->frequency;
    }
  }
}

/* Gives 1 to each slot that is named, and stops at the last that was in doubt. Spill slots are made on demand. */
static void find_named_slots(const struct machine_code *code, float *weights) {
  uint32_t doubtful = 0;
  for (uint32_t i = 0; i < code->frame->slots.count; i++) {
    const struct slot *slot = &code->frame->slots.items[i];
    if (code->function->level && (slot->kind == SLOT_LOCAL || slot->kind == SLOT_PROTECTOR))
      doubtful++;
    else
      weights[i] = 1;
  }
  if (!doubtful) return;
  array_for_each (operand, &code->operands) {
    if (likely(operand->kind != OPERAND_SLOT) || weights[operand->value] != 0) continue;
    weights[operand->value] = 1;
    if (!--doubtful) return;
  }
}

/* Smaller for a slot that should be nearer. */
static uint64_t slot_rank(const struct slot *slot, float weight) {
  if (slot->kind == SLOT_PROTECTOR) return UINT16_MAX;
  float density = weight / (float)(slot->size + 1);
  uint32_t bits;
  memcpy(&bits, &density, sizeof bits);
  /* The exponent alone, so that slots of like density can be grouped by alignment. */
  return (255 - (bits >> 23 & 255)) << 6 | (63 - slot->align_log2);
}

/* With any order and padding, or UINT64_MAX if that is far beyond any reach; `start` if there are no slots. */
static uint64_t bound_slots(const struct machine_code *code, uint64_t start) {
  array_for_each (slot, &code->frame->slots) {
    if (!is_placed_here(slot)) continue;
    if (slot->size > INT32_MAX || slot->align_log2 > 30) return UINT64_MAX;
    start += slot->size + (1U << slot->align_log2);
  }
  return start;
}

struct frame_extent lay_out_slots(struct machine_code *code, uint64_t start, uint64_t reach) {
  struct frame_extent extent = {start, (uint8_t)forced_stack_align_log2(code)};
  struct slot *slots = code->frame->slots.items;
  uint64_t bound = bound_slots(code, start);
  if (bound == start) return extent;

  float *weights = arena_new(code->arena->scratch, float, code->frame->slots.count);
  (bound <= reach ? find_named_slots : weigh_slots)(code, weights);
  struct keyed *ranked = arena_raw(code->arena->scratch, struct keyed, code->frame->slots.count);
  uint32_t count = 0;
  for (uint32_t i = 0; i < code->frame->slots.count; i++) {
    if (!is_placed_here(&slots[i])) continue;
    slots[i].offset = SLOT_UNPLACED;
    if (weights[i] != 0) ranked[count++] = (struct keyed){slot_rank(&slots[i], weights[i]), i};
  }
  sort_keyed(code->arena->scratch, ranked, count);

  for (uint32_t i = 0; i < count; i++) {
    struct slot *slot = &slots[ranked[i].value];
    if (slot->size >> 60 || extent.end >> 60 || slot->align_log2 > 60)
      dag_fail(code, FAILURE_UNSUPPORTED, "the stack frame is too large");
    slot->offset = (int64_t)align_up(extent.end, 1ULL << slot->align_log2);
    extent.end = (uint64_t)slot->offset + slot->size;
    if (slot->align_log2 > extent.align_log2) extent.align_log2 = slot->align_log2;
  }
  return extent;
}

void check_frame_size(const struct machine_code *code, uint64_t size) {
  code->frame->size = size;
  struct details *warning = code->frame->size_warning;
  /* A target may lay a frame out twice. */
  if (likely(!warning) || size <= warning->frame_limit || warning->frame_size) return;
  warning->frame_size = size;
  fragment_warn(code->function->fragment, warning, "stack frame size (%llu) exceeds limit (%llu)",
                (unsigned long long)size, (unsigned long long)warning->frame_limit);
}

static void print_stack_usage(const struct function *function) {
  const struct details *place = function->frame.size_warning;
  struct buffer *log = &function->fragment->log;
  if (place->line)
    buffer_print(log, "%.*s:%llu", SPAN_ARGUMENTS(place->file), (unsigned long long)place->line);
  else
    buffer_print(log, "%.*s", SPAN_ARGUMENTS(function->module->source_filename));
  buffer_print(log, ":%.*s\t%llu\t%s\n", SPAN_ARGUMENTS(function->global->name),
               (unsigned long long)function->frame.size, function->frame.has_dynamic_stack ? "dynamic" : "static");
}

/* An entry is an address and a ULEB128, in a section that the linker drops with the code. */
static void emit_stack_size(const struct function *function) {
  struct fragment *fragment = function->fragment;
  symbol_ref symbol = global_symbol(function->global->index);
  struct section section = section_of_global(fragment, function->options, function->global, SECTION_TEXT);
  section.name = SPAN(".stack_sizes");
  section.flags = 0;
  link_section(&section, fragment_symbol_name(fragment, symbol));
  struct piece *piece = fragment_piece(fragment, section, 1);
  fragment_reference(fragment, piece, REFERENCE_ABSOLUTE, function->target->pointer_type / 8, symbol, 0);
  buffer_uleb(&piece->bytes, function->frame.size);
}

void report_frame_size(const struct function *function) {
  if (unlikely(function->options->print_stack_usage)) print_stack_usage(function);
  if (unlikely(function->options->stack_size_section) && !function->frame.has_dynamic_stack) emit_stack_size(function);
}
