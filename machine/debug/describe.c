#include "machine/debug/describe.h"

#include "base/bitset.h"
#include "machine/debug/emitted.h"
#include "machine/target.h"

/* Of a value whose place is a slot. */
struct frame_value {
  uint32_t offset;
  bool is_loaded; /* the value is at that address, rather than being it */
};

struct description {
  struct machine_code *code;
  struct dwarf_function *function;
  const struct dwarf_part *parts; /* by debug record */
  struct emitted_code emitted;
  struct dwarf_code result;
  struct frame_value *frame_values;            /* by debug record */
  ARRAY(struct machine_debug_value) residents; /* what lives in one slot throughout, and so needs no tracking */
  uint32_t *boundaries; /* by instruction: the offset from which all before it in its block has run */
};

static const struct ir_debug_record *record_of(const struct description *description,
                                               const struct machine_debug_value *value) {
  return &description->code->function->body->debug_records[value->record];
}

/* NULL unless it is a number or null. */
static const struct ir_constant *recorded_constant(const struct ir_body *body, const struct ir_debug_record *record) {
  const struct ir_constant *constant = record->value == IR_NO_VALUE ? NULL : ir_value_constant(body, record->value);
  if (!constant || constant->kind > IR_CONSTANT_ZERO) return NULL;
  return constant->type->sized && constant->type->store_size <= 8 ? constant : NULL;
}

static struct dwarf_part part_of(const struct machine_debug_value *value) {
  return (struct dwarf_part){.variable = value->variable - 1,
                             .start = value->bit_offset,
                             .end = value->bits ? value->bit_offset + value->bits : DWARF_WHOLE};
}

static void set_part(struct machine_debug_value *value, struct dwarf_part part) {
  value->variable = part.variable + 1;
  value->bit_offset = part.start;
  value->bits = part.end == DWARF_WHOLE ? 0 : part.end - part.start;
}

/* The value may be only a limb or a leaf of the record's, or a stand-in that a debugger cannot read. */
static struct dwarf_part narrow_part(const struct description *description, struct machine_debug_value *value) {
  const struct ir_body *body = description->code->function->body;
  const struct ir_debug_record *record = record_of(description, value);
  struct dwarf_part part = description->parts[value->record];
  if (record->value == IR_NO_VALUE || ir_is_constant(record->value)) {
    value->place = recorded_constant(body, record) ? immediate_operand(0) : (struct operand){0};
    return part;
  }
  const struct ir_type *type = ir_value_type(body, record->value);
  uint64_t size = ir_is_aggregate(type) ? 8 * type->store_size : (uint64_t)type->bits * ir_lanes(type);
  bool is_widened = value->bits > size && !(ir_holds_integers(type) && !ir_is_vector(type));
  if (is_widened && type->kind != IR_TYPE_POINTER) value->place = (struct operand){0};
  if (!value->bit_offset && (value->bits >= size || !value->place.kind)) return part;
  if (value->bit_offset >= size) return (struct dwarf_part){0};
  if (part.is_computed || size % 8 || size > part.end - part.start || size > UINT16_MAX) {
    value->place = (struct operand){0};
    return part;
  }
  uint32_t bits = min_u32(value->bits ? value->bits : UINT32_MAX, (uint32_t)size - value->bit_offset);
  bool counts_from_end = body->module->layout.big_endian && !ir_is_aggregate(type);
  part.start += counts_from_end ? (uint32_t)size - value->bit_offset - bits : value->bit_offset;
  part.end = part.start + bits;
  return part;
}

/* An address inside a slot, and an argument that the caller left on the stack, have a place even if no register holds
 * them. Both get the slot as their place. */
static void find_in_frame(const struct description *description, const struct dag *dag, node_id id,
                          struct machine_debug_value *value) {
  const struct machine_code *code = description->code;
  while (id && debug_stand_in(dag, id)) id = debug_stand_in(dag, id);
  bool is_loaded = node_op(dag, id) == OP_LOAD;
  const struct node *address = node_at(dag, is_loaded ? node_at(dag, id)->in[0] : id);
  uint64_t offset = 0;
  if (address->op == OP_ADD && node_op(dag, address->in[1]) == OP_CONST) {
    offset = constant_bits(node_at(dag, address->in[1]));
    address = node_at(dag, address->in[0]);
  }
  if (!id || address->op != OP_SLOT || offset >= INT32_MAX) return;
  const struct ir_body *body = dag->function->body;
  ir_value source = body->debug_records[value->record].value;
  if (is_loaded && (code->frame->slots.items[address->in[0]].kind != SLOT_INCOMING || source >= body->argument_count ||
                    type_bits(dag, node_type(dag, id)) != body->instructions[source].type->bits))
    return;
  value->place = slot_operand(address->in[0]);
  description->frame_values[value->record] = (struct frame_value){(uint32_t)offset, is_loaded};
}

static bool meets(struct dwarf_part a, struct dwarf_part b) { return a.start < b.end && b.start < a.end; }

/* Returns, by variable, a part that covers all its residents. */
static const struct dwarf_part *find_residents(struct description *description) {
  struct machine_code *code = description->code;
  struct dwarf_part *covered = arena_new(code->arena, struct dwarf_part, code->function->body->debug_record_count);
  array_for_each (value, &code->debug_values) {
    struct dwarf_part part = description->parts[value->record], *all = &covered[part.variable];
    if (record_of(description, value)->kind != IR_DEBUG_DECLARE || value->place.kind != OPERAND_SLOT) continue;
    if (part.start == part.end || meets(part, *all)) continue;
    all->start = all->end ? min_u32(all->start, part.start) : part.start;
    all->end = max_u32(all->end, part.end);
    array_push(code->arena, &description->residents, *value);
    set_part(&array_last(&description->residents), part);
  }
  return covered;
}

/* By variable: the last block with code in its scope, or 0 if there is none. */
static const uint32_t *find_last_blocks(const struct description *description) {
  const struct machine_code *code = description->code;
  uint32_t *by_location = arena_new(code->arena, uint32_t, code->function->body->location_count);
  for (block_id id = ENTRY_BLOCK; id < code->blocks.count; id++)
    for (uint32_t i = code->blocks.items[id].first; i < code->blocks.items[id].end; i++)
      by_location[code->instructions.items[i].location] = id;
  return dwarf_scope_ends(description->function, by_location);
}

struct description *prepare_description(struct machine_code *code, const struct dag *dag,
                                        const struct dwarf_module *dwarf) {
  struct description *description = arena_new(code->arena, struct description, 1);
  description->code = code;
  description->function = dwarf_start_function(dwarf, code->function->fragment, code->function->body);
  description->parts = dwarf_record_parts(description->function);
  code->emitted = &description->emitted;
  if (!description->parts) code->debug_values.count = 0;
  if (!code->debug_values.count) return description;
  const uint32_t *last_blocks = find_last_blocks(description);
  description->frame_values = arena_new(code->arena, struct frame_value, code->function->body->debug_record_count);
  /* Selection makes one debug value of each of the graph's. */
  for (uint32_t i = 0; i < code->debug_values.count && code->debug_values.count == dag->debug_values.count; i++)
    if (!code->debug_values.items[i].bit_offset)
      find_in_frame(description, dag, dag->debug_values.items[i].value, &code->debug_values.items[i]);
  const struct dwarf_part *covered = find_residents(description);
  array_for_each (value, &code->debug_values) {
    struct dwarf_part part = narrow_part(description, value);
    bool is_label = record_of(description, value)->kind == IR_DEBUG_LABEL;
    if (part.start == part.end || is_label || meets(part, covered[part.variable])) continue;
    value->last_block = last_blocks[part.variable];
    if (value->last_block) set_part(value, part);
  }
  return description;
}

static uint32_t block_end(const struct description *description, uint32_t position) {
  const index_array *order = &description->code->order;
  return position + 1 < order->count ? description->emitted.block_offsets[order->items[position + 1]]
                                     : description->emitted.size;
}

static void add_row(struct description *description, struct code_mark mark) {
  const struct machine_code *code = description->code;
  uint32_t location =
      mark.instruction < code->instructions.count ? code->instructions.items[mark.instruction].location : 0;
  if (location && (!description->result.rows.count || array_last(&description->result.rows).location != location))
    array_push(code->arena, &description->result.rows, (struct dwarf_row){mark.offset, location});
}

/* The instructions that have bytes in two places. */
static const uint64_t *find_repeated(const struct description *description) {
  const struct machine_code *code = description->code;
  uint64_t *seen = bitset_new(code->arena, code->instructions.count),
           *repeated = bitset_new(code->arena, code->instructions.count);
  array_for_each (mark, &description->emitted.marks) {
    if (mark->instruction < code->instructions.count)
      bitset_add(bitset_has(seen, mark->instruction) ? repeated : seen, mark->instruction);
  }
  return repeated;
}

/* An instruction out of its order is in a delay slot. A debugger sees it as part of the branch, and takes a return
 * address less one to be inside the call: so it starts no row, and counts as done from its own start. */
static void follow_marks(struct description *description) {
  enum { SLOT_BYTES = 4 };
  const uint64_t *repeated = find_repeated(description);
  const struct machine_code *code = description->code;
  const struct code_mark *mark = description->emitted.marks.items, *last = array_end(&description->emitted.marks);
  uint32_t *boundaries = description->boundaries = arena_new(code->arena, uint32_t, code->instructions.count + 1);
  for (uint32_t position = 0; position < code->order.count; position++) {
    const struct machine_block *block = &code->blocks.items[code->order.items[position]];
    uint32_t start = description->emitted.block_offsets[code->order.items[position]];
    uint32_t end = block_end(description, position), latest = block->first;
    for (; mark != last && mark->offset < end; mark++) {
      if (mark->instruction < block->first || mark->instruction >= block->end) continue;
      bool is_in_order = mark->instruction >= latest;
      if (!is_in_order && bitset_has(repeated, mark->instruction)) continue;
      /* A branch may run its target's first instruction in its slot and jump past it. A breakpoint must not be there.
       */
      bool is_skipped = mark->offset == start && bitset_has(repeated, mark->instruction);
      if (is_in_order)
        add_row(description, (struct code_mark){mark->offset + (is_skipped ? SLOT_BYTES : 0), mark->instruction});
      latest = max_u32(latest, mark->instruction);
      if (mark->instruction + 1 < block->end)
        boundaries[mark->instruction + 1] = !is_in_order ? mark->offset : mark + 1 != last ? mark[1].offset : end;
    }
    if (block->first < block->end) boundaries[block->first] = start;
    for (uint32_t i = block->first + 1; i < block->end; i++) boundaries[i] = max_u32(boundaries[i], boundaries[i - 1]);
  }
}

static struct dwarf_place slot_place(const struct description *description, uint32_t slot, enum dwarf_place_kind kind) {
  struct frame_place place = description->emitted.slots[slot];
  if (place.base == NO_REGISTER) return (struct dwarf_place){0};
  return (struct dwarf_place){
      .kind = kind, .reg = (uint16_t)description->emitted.dwarf_register(place.base), .offset = place.offset};
}

static struct dwarf_place fixed_place(const struct description *description, const struct machine_debug_value *value) {
  struct frame_value found = description->frame_values[value->record];
  struct dwarf_place place =
      slot_place(description, value->place.value, found.is_loaded ? DWARF_MEMORY : DWARF_ADDRESS);
  place.offset += found.offset;
  place.size = (uint8_t)(ir_layout_pointer(&description->code->function->module->layout, 0)->pointer_bits / 8);
  return place;
}

static struct dwarf_place place_of(const struct description *description, const struct debug_span *span) {
  const struct machine_code *code = description->code;
  const struct machine_debug_value *value = &code->debug_values.items[span->value];
  const struct ir_debug_record *record = record_of(description, value);
  uint64_t size = ir_value_type(code->function->body, record->value)->store_size;
  if (value->bits && !description->parts[value->record].is_computed) size = min_u64(size, (value->bits + 7) / 8);
  const struct ir_constant *constant = recorded_constant(code->function->body, record);
  struct dwarf_place place = {.kind = DWARF_CONSTANT, .offset = (int32_t)span->place.value};
  if (constant) {
    bool is_signed = constant->kind == IR_CONSTANT_INTEGER && constant->type->bits > 1;
    place.offset = is_signed ? sign_extend(constant->bits, constant->type->bits) : (int64_t)constant->bits;
  } else if (span->place.kind == OPERAND_REGISTER) {
    place =
        (struct dwarf_place){.kind = size == 8 && description->emitted.pairs_registers ? DWARF_PAIR : DWARF_REGISTER,
                             .reg = (uint16_t)description->emitted.dwarf_register(span->place.reg)};
  } else if (span->place.kind == OPERAND_SLOT && !span->is_in_memory) {
    place = fixed_place(description, value);
  } else if (span->place.kind == OPERAND_SLOT) {
    place = slot_place(description, span->place.value, DWARF_MEMORY);
    /* A narrow integer is at the low end of its spilled register. */
    uint64_t room = code->frame->slots.items[span->place.value].size;
    if (room > size && code->function->module->layout.big_endian) place.offset += (int64_t)(room - size);
  }
  place.size = (uint8_t)min_u64(size, UINT8_MAX);
  return place;
}

/* A debug value's latest range, which the next block's span usually continues. */
struct latest_range {
  const struct debug_span *span; /* or NULL */
  uint32_t range;
};

static bool same_place(const struct debug_span *a, const struct debug_span *b) {
  return a->place.kind == b->place.kind && a->place.reg == b->place.reg && a->is_in_memory == b->is_in_memory &&
         (a->place.kind == OPERAND_REGISTER || a->place.value == b->place.value);
}

static void add_span(struct description *description, const struct debug_span *span, uint32_t start, uint32_t end,
                     struct latest_range *latest) {
  if (start >= end) return;
  if (latest->span && description->result.ranges.items[latest->range].end == start && same_place(latest->span, span)) {
    description->result.ranges.items[latest->range].end = end;
    return;
  }
  const struct machine_debug_value *value = &description->code->debug_values.items[span->value];
  struct dwarf_place place = place_of(description, span);
  if (!place.kind) return;
  *latest = (struct latest_range){span, description->result.ranges.count};
  array_push(description->code->arena, &description->result.ranges,
             (struct dwarf_range){start, end, value->record, part_of(value), place});
}

static void add_tracked_ranges(struct description *description) {
  const struct machine_code *code = description->code;
  const uint32_t *boundaries = description->boundaries;
  array_expect(code->arena, &description->result.ranges, code->debug_spans.count / 2 + code->debug_values.count);
  struct latest_range *latest = arena_new(code->arena, struct latest_range, code->debug_values.count);
  for (uint32_t position = 0; position < code->order.count; position++) {
    const struct machine_block *block = &code->blocks.items[code->order.items[position]];
    uint32_t end = block_end(description, position);
    if (!block->debug_spans.count) continue;
    /* An epilogue overwrites registers behind the tracker's back. */
    if (opcode_info(code->target, code->instructions.items[block->end - 1].opcode)->properties & OPCODE_RETURN)
      end = min_u32(end, boundaries[block->end - 1] + 1);
    for (uint32_t i = 0; i < block->debug_spans.count; i++) {
      const struct debug_span *span = &code->debug_spans.items[block->debug_spans.first + i];
      add_span(description, span, boundaries[span->first], span->end < block->end ? boundaries[span->end] : end,
               latest);
    }
  }
}

static void add_fixed_ranges(struct description *description) {
  const struct machine_code *code = description->code;
  uint32_t size = description->emitted.size;
  array_for_each (value, &description->residents) {
    struct dwarf_place place = fixed_place(description, value);
    if (place.kind)
      array_push(code->arena, &description->result.ranges,
                 (struct dwarf_range){0, size, value->record, part_of(value), place});
  }
  array_for_each (value, &code->debug_values) {
    struct dwarf_range range = {
        description->boundaries[value->position], size, value->record, description->parts[value->record], {0}};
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
    array_for_each (mark, &emitted->marks) add_row(description, *mark);
  } else if (description->parts) {
    follow_marks(description);
    add_tracked_ranges(description);
    add_fixed_ranges(description);
  }
  dwarf_describe_function(description->function, &description->result);
}
