#include "machine/frame.h"

#include "base/sort.h"
#include "dag/target.h"
#include "ir/module.h"
#include "object/globals.h"

static bool is_placed_here(const struct slot *slot) {
  return slot->kind != SLOT_INCOMING && slot->kind != SLOT_OUTGOING;
}

/* Smaller for a slot that should be nearer. */
static inline uint64_t slot_rank(const struct slot *slot, unsigned group) {
  /* Within a group, the most aligned come first. */
  return unlikely(slot->kind == SLOT_PROTECTOR) ? UINT16_MAX : group << 6 | (63U - slot->align_log2);
}

/* An access counts once for the code's size, and again each time it runs. */
static float *weigh_slots(const struct machine_code *code) {
  float *weights = arena_new(code->arena->scratch, float, code->frame->slots.count);
  for (block_id id = ENTRY_BLOCK; id < code->blocks.count; id++) {
    const struct machine_block *block = &code->blocks.items[id];
    for (uint32_t i = block->first; i < block->end; i++) {
      const struct instruction *instruction = &code->instructions.items[i];
      const struct operand *operands = instruction_operands(code, instruction);
      for (unsigned j = instruction->def_count; j < instruction->operand_count; j++)
        if (operands[j].kind == OPERAND_SLOT) weights[operands[j].value] += 1 + block->frequency;
    }
  }
  return weights;
}

/* This and rank_by_size list the slots to place, and return how many there are. */
static uint32_t rank_by_density(const struct machine_code *code, struct keyed *ranked) {
  const float *weights = weigh_slots(code);
  uint32_t count = 0;
  for (uint32_t i = 0; i < code->frame->slots.count; i++) {
    const struct slot *slot = &code->frame->slots.items[i];
    if (!is_placed_here(slot) || weights[i] == 0) continue;
    float density = weights[i] / (float)(slot->size + 1);
    uint32_t bits;
    memcpy(&bits, &density, sizeof bits);
    ranked[count++] = (struct keyed){slot_rank(slot, 255 - (bits >> 23 & 255)), i}; /* by its exponent */
  }
  return count;
}

static inline struct keyed sized_slot(struct slot *slots, uint32_t index) {
  slots[index].offset = 0;
  return (struct keyed){slot_rank(&slots[index], log2_floor(slots[index].size + 1)), index};
}

/* Spill slots are made on demand. The search for the others ends with the last one. */
static uint32_t rank_by_size(const struct machine_code *code, struct keyed *ranked) {
  struct slot *slots = code->frame->slots.items;
  uint32_t count = 0, own = 0;
  for (uint32_t i = 0; i < code->frame->slots.count; i++) {
    if (!is_placed_here(&slots[i])) continue;
    own++;
    if (!code->function->level || slots[i].kind == SLOT_SPILL) ranked[count++] = sized_slot(slots, i);
  }
  if (count == own) return count;
  array_for_each (operand, &code->operands) {
    if (likely(operand->kind != OPERAND_SLOT) || slots[operand->value].offset != SLOT_UNPLACED) continue;
    ranked[count++] = sized_slot(slots, operand->value);
    if (count == own) break;
  }
  return count;
}

/* Takes back their offsets. Returns where they may end with any order and padding, or UINT64_MAX if that is far. */
static uint64_t unplace_slots(const struct machine_code *code, uint64_t start) {
  bool is_far = false;
  array_for_each (slot, &code->frame->slots) {
    if (!is_placed_here(slot)) continue;
    slot->offset = SLOT_UNPLACED;
    is_far |= slot->size > INT32_MAX || slot->align_log2 > 30;
    start += slot->size + (1U << slot->align_log2 % 32);
  }
  return is_far ? UINT64_MAX : start;
}

static inline void place_slot(const struct machine_code *code, struct slot *slot, struct frame_extent *extent) {
  if (slot->size >> 60 || extent->end >> 60 || slot->align_log2 > 60)
    dag_fail(code, FAILURE_UNSUPPORTED, "the stack frame is too large");
  slot->offset = (int64_t)align_up(extent->end, 1ULL << slot->align_log2);
  extent->end = (uint64_t)slot->offset + slot->size;
  if (slot->align_log2 > extent->align_log2) extent->align_log2 = slot->align_log2;
}

/* For -O0: the slots as they were made. False, with some placed, if there is a protector to put the arrays next to. */
static bool place_in_order(const struct machine_code *code, struct frame_extent *extent) {
  struct frame_extent grown = *extent;
  array_for_each (slot, &code->frame->slots) {
    if (slot->kind == SLOT_PROTECTOR) return false;
    if (is_placed_here(slot)) place_slot(code, slot, &grown);
  }
  *extent = grown;
  return true;
}

struct frame_extent lay_out_slots(struct machine_code *code, uint64_t start, uint64_t reach) {
  struct frame_extent extent = {start, (uint8_t)forced_stack_align_log2(code)};
  struct slot *slots = code->frame->slots.items;
  uint64_t bound = unplace_slots(code, start);
  if (bound == start || (bound <= reach && !code->function->level && place_in_order(code, &extent))) return extent;

  struct keyed *ranked = arena_raw(code->arena->scratch, struct keyed, code->frame->slots.count);
  uint32_t count = bound <= reach ? rank_by_size(code, ranked) : rank_by_density(code, ranked);
  sort_keyed(code->arena->scratch, ranked, count);

  for (uint32_t i = 0; i < count; i++) place_slot(code, &slots[ranked[i].value], &extent);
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
