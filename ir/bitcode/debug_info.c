/* Where each version's records keep the fields of the DI* nodes. */
#include "ir/bitcode/tables.h"

#define AT(field) offsetof(struct ir_di, field)

/* The 32-bit field that each operand after the first goes to, or 0. */
static const struct record_layout {
  enum ir_di_kind kind;
  uint8_t fields[17];
} layouts[] = {
    [METADATA_LOCATION] = {IR_DI_LOCATION, {AT(line), AT(column), AT(scope), AT(inlined_at)}},
    [13] = {IR_DI_SUBRANGE, {AT(count), AT(lower_bound), AT(upper_bound)}},
    [14] = {IR_DI_ENUMERATOR, {0, AT(name)}},
    [15] = {IR_DI_BASIC_TYPE, {AT(tag), AT(name), 0, AT(alignment), AT(encoding), AT(flags)}},
    [16] = {IR_DI_FILE, {AT(name), AT(directory), AT(encoding), AT(checksum)}},
    [17] = {IR_DI_DERIVED_TYPE,
            {AT(tag), AT(name), AT(file), AT(line), AT(scope), AT(type), 0, AT(alignment), 0, AT(flags), AT(extra),
             AT(address_space)}},
    [18] = {IR_DI_COMPOSITE_TYPE,
            {AT(tag), AT(name), AT(file), AT(line), AT(scope), AT(type), 0, AT(alignment), 0, AT(flags), AT(elements),
             0, AT(containing_type), AT(template_parameters), 0, AT(entity)}},
    [19] = {IR_DI_SUBROUTINE_TYPE, {AT(flags), AT(type)}},
    [20] = {IR_DI_COMPILE_UNIT,
            {AT(encoding), AT(file), AT(name), AT(is_default), 0, 0, 0, AT(index), AT(elements), AT(retained_types), 0,
             AT(globals), AT(imports)}},
    [21] = {IR_DI_SUBPROGRAM,
            {AT(scope), AT(name), AT(linkage_name), AT(file), AT(line), AT(type), AT(scope_line), AT(containing_type),
             AT(subprogram_flags), AT(index), AT(flags), AT(unit), AT(template_parameters), AT(declaration),
             AT(elements)}},
    [22] = {IR_DI_LEXICAL_BLOCK, {AT(scope), AT(file), AT(line), AT(column)}},
    [23] = {IR_DI_LEXICAL_BLOCK_FILE, {AT(scope), AT(file)}},
    [24] = {IR_DI_NAMESPACE, {AT(scope), AT(name)}},
    [25] = {IR_DI_TEMPLATE_TYPE, {AT(name), AT(type), AT(is_default)}},
    [26] = {IR_DI_TEMPLATE_VALUE, {AT(tag), AT(name), AT(type), AT(is_default), AT(extra)}},
    [27] = {IR_DI_GLOBAL_VARIABLE,
            {AT(scope), AT(name), AT(linkage_name), AT(file), AT(line), AT(type), 0, 0, AT(declaration),
             AT(template_parameters), AT(alignment)}},
    [28] = {IR_DI_LOCAL_VARIABLE,
            {AT(scope), AT(name), AT(file), AT(line), AT(type), AT(index), AT(flags), AT(alignment)}},
    [29] = {IR_DI_EXPRESSION, {0}},
    [31] = {IR_DI_IMPORTED_ENTITY, {AT(tag), AT(scope), AT(entity), AT(line), AT(name), AT(file)}},
    [32] = {IR_DI_MODULE, {AT(file), AT(scope), AT(name)}},
    [37] = {IR_DI_GLOBAL_VARIABLE_EXPRESSION, {AT(entity), AT(expression)}},
    [40] = {IR_DI_LABEL, {AT(scope), AT(name), AT(file), AT(line), AT(column)}},
};

/* Since LLVM 21 a size or an offset is metadata, which a bit of the first operand tells. */
static uint64_t bit_count(const struct ir_metadata_table *table, const struct bit_block *block, uint32_t index,
                          uint64_t marker) {
  uint64_t operand = bit_optional(block, index);
  if (!(block->operands[0] & marker)) return operand;
  return ir_node_bits(ir_metadata_node(table, (ir_metadata)operand, block->arena), 0);
}

static void read_other_fields(const struct ir_metadata_table *table, const struct bit_block *block,
                              struct ir_di *node) {
  uint64_t first = block->operands[0];
  switch (node->kind) {
  case IR_DI_LOCATION: node->scope++; break;
  case IR_DI_ENUMERATOR:
    node->is_unsigned = first >> 1 & 1;
    node->value = bit_signed(bit_optional(block, 3));
    if (!node->is_unsigned && bit_optional(block, 1) - 1 < 64)
      node->value = (uint64_t)sign_extend(node->value, (unsigned)block->operands[1]);
    break;
  case IR_DI_BASIC_TYPE: node->size = bit_count(table, block, 3, 2); break;
  case IR_DI_DERIVED_TYPE:
  case IR_DI_COMPOSITE_TYPE:
    node->size = bit_count(table, block, 7, node->kind == IR_DI_DERIVED_TYPE ? 2 : 4);
    node->offset = bit_count(table, block, 9, node->kind == IR_DI_DERIVED_TYPE ? 2 : 4);
    break;
  case IR_DI_NAMESPACE: node->flags = first & 2 ? IR_DI_EXPORT_SYMBOLS : 0; break;
  case IR_DI_GLOBAL_VARIABLE:
    node->subprogram_flags =
        (bit_optional(block, 7) ? IR_DI_IS_LOCAL : 0) | (bit_optional(block, 8) ? IR_DI_IS_DEFINITION : 0);
    break;
  case IR_DI_EXPRESSION:
    node->operation_count = block->count - 1;
    node->operations = arena_copy(block->arena, block->operands + 1, node->operation_count * sizeof(uint64_t));
    break;
  default: break;
  }
}

void bitcode_read_di(const struct ir_metadata_table *table, ir_metadata handle, struct ir_di *node,
                     struct arena *arena) {
  struct bit_block block;
  if (!bitcode_metadata_record(table, handle, &block, arena) || block.code >= COUNT_OF(layouts)) return;
  const struct record_layout *layout = &layouts[block.code];
  if (!layout->kind) return;
  bit_need(&block, 1);
  uint32_t count = min_u32(block.count - 1, COUNT_OF(layout->fields));
  for (uint32_t i = 0; i < count; i++) {
    uint32_t value = (uint32_t)block.operands[i + 1];
    memcpy((char *)node + layout->fields[i], &value, sizeof value);
  }
  node->kind = layout->kind; /* last, as unwanted operands went here */
  read_other_fields(table, &block, node);
}

static enum ir_di_kind kind_of(uint64_t code) { return code < COUNT_OF(layouts) ? layouts[code].kind : IR_DI_NONE; }

enum ir_di_kind bitcode_di_kind(const struct ir_metadata_table *table, ir_metadata handle, struct arena *arena) {
  return kind_of(bitcode_metadata_code(table, handle, arena));
}

void bitcode_di_kinds(const struct ir_metadata_table *table, ir_metadata first, uint32_t count, uint8_t *kinds,
                      struct arena *arena) {
  const struct ir_metadata_index *index = bitcode_index_of(table, first);
  uint32_t before = first - 1 - index->first;
  uint32_t strings = min_u32(count, index->string_count - min_u32(before, index->string_count));
  memset(kinds, IR_DI_NONE, strings);
  for (uint32_t i = strings; i < count; i++) {
    uint64_t code = index->positions.items[before + i - index->string_count] >> METADATA_CODE_SHIFT;
    kinds[i] = (uint8_t)kind_of(code ? code : bitcode_metadata_code(table, first + i, arena));
  }
}
