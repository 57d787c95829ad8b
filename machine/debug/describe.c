/* After emission: turns what the tracker found into ranges of addresses. */
#include "machine/debug/description.h"

struct dwarf_place slot_place(const struct description *description, uint32_t slot, enum dwarf_place_kind kind) {
  struct frame_place place = description->emitted.slots[slot];
  uint8_t shift = description->emitted.frame_shift;
  bool is_placed = place.base || (description->emitted.is_frame_at_zero && place.offset >= 0);
  if (!is_placed || (kind == DWARF_MEMORY && (shift || !place.base))) return (struct dwarf_place){0};
  if (place.base == NO_REGISTER) return (struct dwarf_place){.kind = DWARF_CONSTANT, .offset = place.offset};
  unsigned pointer_bytes = ir_layout_pointer(&description->code->function->module->layout, 0)->pointer_bits / 8;
  return (struct dwarf_place){.kind = shift ? DWARF_SCALED : kind,
                              .size = shift ? shift : (uint8_t)pointer_bytes,
                              .reg = (uint16_t)description->emitted.dwarf_register(place.base),
                              .offset = place.offset};
}

static struct dwarf_part part_of(const struct description *description, const struct machine_debug_value *value) {
  return (struct dwarf_part){.variable = description->parts[value->record].variable,
                             .start = value->bit_offset,
                             .end = value->bits ? value->bit_offset + value->bits : DWARF_WHOLE};
}

static uint8_t size_of(const struct description *description, const struct machine_debug_value *value) {
  uint64_t size = ir_value_type(description->code->function->body, record_of(description, value)->value)->store_size;
  if (value->bits && !description->parts[value->record].is_computed) size = min_u64(size, (value->bits + 7) / 8);
  return (uint8_t)min_u64(size, UINT8_MAX);
}

/* Of a constant, or of a value that the frame gives. */
static struct dwarf_place fixed_place(const struct description *description, const struct machine_debug_value *value) {
  const struct ir_constant *constant = constant_of(description->code->function->body, record_of(description, value));
  struct record_facts facts = description->facts[value->record];
  if (!constant && value->place.kind == OPERAND_SLOT) {
    struct dwarf_place place =
        slot_place(description, value->place.value, facts.is_loaded ? DWARF_MEMORY : DWARF_ADDRESS);
    place.offset += facts.addend;
    if (facts.is_loaded) place.size = size_of(description, value);
    return place;
  }
  if (constant && constant->kind == IR_CONSTANT_GLOBAL)
    return (struct dwarf_place){.kind = DWARF_GLOBAL, .offset = constant->global->index};
  struct dwarf_place place = {.kind = DWARF_CONSTANT, .size = size_of(description, value)};
  if (!constant)
    place.offset = (int64_t)(int32_t)value->place.value + facts.addend;
  else if (constant->kind == IR_CONSTANT_INTEGER && constant->type->bits > 1)
    place.offset = sign_extend(constant->bits, constant->type->bits);
  else
    place.offset = (int64_t)constant->bits;
  return place;
}

static struct dwarf_place place_of(const struct description *description, const struct debug_span *span) {
  const struct machine_code *code = description->code;
  const struct machine_debug_value *value = &code->debug_values.items[span->value];
  if (span->place == CONSTANT_PLACE) return fixed_place(description, value);
  uint8_t size = size_of(description, value);
  struct dwarf_place place;
  if (span->place >= FIRST_SLOT_PLACE) {
    uint32_t slot = span->place - FIRST_SLOT_PLACE;
    place = slot_place(description, slot, DWARF_MEMORY);
    /* A narrow integer is at the low end of its spilled register. */
    uint64_t room = code->frame->slots.items[slot].size;
    if (room > size && code->function->module->layout.big_endian) place.offset += (int64_t)(room - size);
  } else {
    place =
        (struct dwarf_place){.kind = size == 8 && description->emitted.pairs_registers ? DWARF_PAIR : DWARF_REGISTER,
                             .reg = (uint16_t)description->emitted.dwarf_register((register_id)span->place)};
  }
  place.size = size;
  place.addend = description->facts[value->record].addend;
  return place;
}

/* A debug value's latest range, which the next block's span usually continues. */
struct latest_range {
  uint32_t range;
  uint32_t end; /* 0 if there is none */
  place_id place;
};

static void add_span(struct description *description, const struct debug_span *span, uint32_t start, uint32_t end,
                     struct latest_range *latest) {
  if (start >= end) return;
  if (latest->end == start && start && latest->place == span->place) {
    latest->end = description->result.ranges.items[latest->range].end = end;
    return;
  }
  const struct machine_debug_value *value = &description->code->debug_values.items[span->value];
  struct dwarf_place place = place_of(description, span);
  if (!place.kind) return;
  *latest = (struct latest_range){description->result.ranges.count, end, span->place};
  array_push(description->code->arena, &description->result.ranges,
             (struct dwarf_range){start, end, value->record, part_of(description, value), place});
}

static void add_tracked_ranges(struct description *description) {
  const struct machine_code *code = description->code;
  const struct progress *progress = description->progress;
  array_expect(code->arena, &description->result.ranges, code->debug_spans.count / 2 + code->debug_values.count);
  struct latest_range *latest = arena_new(code->arena, struct latest_range, code->debug_values.count);
  for (uint32_t position = 0; position < code->order.count; position++) {
    const struct machine_block *block = &code->blocks.items[code->order.items[position]];
    uint32_t end = block_end(description, position);
    if (!block->debug_spans.count) continue;
    /* An epilogue overwrites registers behind the tracker's back. */
    if (opcode_info(code->target, code->instructions.items[block->end - 1].opcode)->properties & OPCODE_RETURN)
      end = min_u32(end, progress[block->end - 1].start + 1);
    for (uint32_t i = 0; i < block->debug_spans.count; i++) {
      const struct debug_span *span = &code->debug_spans.items[block->debug_spans.first + i];
      uint32_t until = span->end < block->end ? progress[span->end].start : end;
      if (unlikely(progress[span->end - 1].first_done < until)) until = cut_short(description, block, span, until);
      add_span(description, span, progress[span->first].start, until, &latest[span->value]);
    }
  }
}

static void add_fixed_ranges(struct description *description) {
  const struct machine_code *code = description->code;
  uint32_t size = description->emitted.size;
  array_reserve(code->arena, &description->result.ranges, description->residents.count);
  array_for_each (value, &description->residents) {
    struct dwarf_place place = fixed_place(description, value);
    if (place.kind)
      array_push(code->arena, &description->result.ranges,
                 (struct dwarf_range){0, size, value->record, part_of(description, value), place});
  }
  for (uint32_t i = 0; description->facts && i < code->function->body->debug_record_count; i++) {
    if (!description->facts[i].entry) continue;
    const struct ir_body *body = code->function->body;
    struct dwarf_place place = {.kind = DWARF_ENTRY,
                                .size = (uint8_t)ir_value_type(body, body->debug_records[i].value)->store_size,
                                .reg = (uint16_t)description->emitted.dwarf_register(description->facts[i].entry)};
    array_push(code->arena, &description->result.ranges,
               (struct dwarf_range){0, size, i, description->parts[i], place});
  }
  array_for_each (value, &code->debug_values) {
    struct dwarf_range range = {
        description->progress[value->position].start, size, value->record, description->parts[value->record], {0}};
    if (record_of(description, value)->kind == IR_DEBUG_LABEL && range.part.end && range.start && range.start < size)
      array_push(code->arena, &description->result.ranges, range);
  }
}

void describe_code(struct description *description) {
  const struct emitted_code *emitted = &description->emitted;
  ensure(description->code->arena->failure, emitted->piece);
  description->result.piece = emitted->piece;
  description->result.size = emitted->size;
  if (!emitted->block_offsets) {
    add_plain_rows(description);
  } else if (description->parts) {
    follow_marks(description);
    if (description->progress) add_tracked_ranges(description);
    if (emitted->find_sum && dwarf_has_call_sites(description->function)) describe_calls(description);
  }
  if (emitted->slots) add_fixed_ranges(description);
  dwarf_describe_function(description->function, &description->result);
}
