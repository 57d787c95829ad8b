/* Before allocation: which variable each debug value belongs to, and which need no tracking. */
#include "dag/target.h"
#include "machine/debug/description.h"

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
    value->place = recorded_number(body, record) ? immediate_operand(0) : (struct operand){0};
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
static void find_in_frame(const struct description *description, const struct dag *dag, const struct debug_value *known,
                          struct machine_debug_value *value) {
  const struct machine_code *code = description->code;
  node_id id = known->value;
  description->facts[value->record].addend = known->addend;
  while (id && debug_stand_in(dag, id)) id = debug_stand_in(dag, id);
  bool is_loaded = node_op(dag, id) == OP_LOAD;
  const struct node *address = node_at(dag, is_loaded ? node_at(dag, id)->in[0] : id);
  uint64_t offset = 0;
  if (address->op == OP_ADD && node_op(dag, address->in[1]) == OP_CONST) {
    offset = constant_bits(node_at(dag, address->in[1]));
    address = node_at(dag, address->in[0]);
  }
  if (!id || address->op != OP_SLOT || (is_loaded && known->addend)) return;
  offset += (uint64_t)known->addend;
  if (offset >= INT32_MAX) return;
  const struct ir_body *body = dag->function->body;
  ir_value source = body->debug_records[value->record].value;
  if (is_loaded && (code->frame->slots.items[address->in[0]].kind != SLOT_INCOMING || source >= body->argument_count ||
                    type_bits(dag, node_type(dag, id)) != body->instructions[source].type->bits))
    return;
  value->place = slot_operand(address->in[0]);
  description->facts[value->record] = (struct record_facts){.addend = (int32_t)offset, .is_loaded = is_loaded};
}

static bool meets(struct dwarf_part a, struct dwarf_part b) { return a.start < b.end && b.start < a.end; }

/* A variable that is declared in a slot, or whose only value is a constant or an address. */
static bool is_resident(const struct description *description, const struct machine_debug_value *value) {
  const struct ir_body *body = description->code->function->body;
  const struct ir_debug_record *record = record_of(description, value);
  if (record->later_arguments || record->argument || value->bit_offset) return false;
  if (record->kind == IR_DEBUG_DECLARE && value->place.kind == OPERAND_SLOT) return true;
  if (!description->parts[value->record].is_steady) return false;
  const struct ir_constant *constant = constant_of(body, record);
  if (constant)
    return recorded_number(body, record) ||
           (constant->kind == IR_CONSTANT_GLOBAL && constant->global->index != IR_NO_INDEX);
  return value->place.kind == OPERAND_SLOT && !description->facts[value->record].is_loaded;
}

/* Returns, by variable, a part that covers all its residents. */
static const struct dwarf_part *find_residents(struct description *description) {
  struct machine_code *code = description->code;
  struct dwarf_part *covered = arena_new(code->arena, struct dwarf_part, code->function->body->debug_record_count);
  array_expect(code->arena, &description->residents, code->function->level ? 0 : code->debug_values.count);
  array_for_each (value, &code->debug_values) {
    struct dwarf_part part = description->parts[value->record], *all = &covered[part.variable];
    if (!is_resident(description, value)) continue;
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

/* A variable that only ever holds an argument has that value wherever it has no place. */
static void find_entry_values(struct description *description, const struct dwarf_part *covered) {
  const struct function *function = description->code->function;
  for (uint32_t i = 0; i < function->body->debug_record_count && function->argument_registers; i++) {
    const struct ir_debug_record *record = &function->body->debug_records[i];
    struct dwarf_part part = description->parts[i];
    if (record->value < function->body->argument_count && part.is_steady && part.end && !covered[part.variable].end)
      description->facts[i].entry = function->argument_registers[record->value];
  }
}

/* Of the others, only a label's position matters. Unoptimized code seldom keeps any, and then needs no tracking. */
static void keep_tracked_values(const struct description *description) {
  struct machine_code *code = description->code;
  uint32_t kept = 0;
  array_for_each (value, &code->debug_values)
    if (value->variable || record_of(description, value)->kind == IR_DEBUG_LABEL)
      code->debug_values.items[kept++] = *value;
  code->debug_values.count = kept;
}

struct description *prepare_description(struct machine_code *code, const struct dag *dag,
                                        struct dwarf_function *function) {
  struct description *description = arena_new(code->arena, struct description, 1);
  description->code = code;
  description->function = function;
  description->parts = dwarf_read_variables(function);
  code->emitted = &description->emitted;
  if (!description->parts) code->debug_values.count = 0;
  if (!code->debug_values.count) return description;
  description->facts = arena_new(code->arena, struct record_facts, code->function->body->debug_record_count);
  /* Selection makes one debug value of each of the graph's. */
  for (uint32_t i = 0; i < code->debug_values.count && code->debug_values.count == dag->debug_values.count; i++)
    if (!code->debug_values.items[i].bit_offset)
      find_in_frame(description, dag, &dag->debug_values.items[i], &code->debug_values.items[i]);
  const struct dwarf_part *covered = find_residents(description);
  /* Divergent control flow and tuples reorder the code under the tracker. */
  if (dag->target->has_lanes) code->debug_values.count = 0;
  if (!dag->target->has_lanes && dwarf_has_call_sites(description->function)) find_entry_values(description, covered);
  const uint32_t *last_blocks = NULL;
  array_for_each (value, &code->debug_values) {
    struct dwarf_part whole = description->parts[value->record], resident = covered[whole.variable];
    if (resident.start <= whole.start && whole.end <= resident.end) continue;
    struct dwarf_part part = narrow_part(description, value);
    bool is_label = record_of(description, value)->kind == IR_DEBUG_LABEL;
    if (part.start == part.end || is_label || meets(part, covered[part.variable])) continue;
    if (!last_blocks) last_blocks = find_last_blocks(description);
    value->last_block = last_blocks[part.variable];
    if (value->last_block) set_part(value, part);
    /* The later arguments of an expression count only together with the first, so nothing need replace them. */
    if (value->variable && record_of(description, value)->argument) value->variable = UINT32_MAX - value->record;
  }
  keep_tracked_values(description);
  return description;
}
