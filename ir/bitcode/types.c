/* The type table. With typed pointers a struct can be used before it is defined, so records are kept first and
 * turned into types afterwards. */
#include "ir/bitcode/tables.h"

enum type_code {
  TYPE_COUNT = 1,
  TYPE_VOID,
  TYPE_FLOAT,
  TYPE_DOUBLE,
  TYPE_LABEL,
  TYPE_OPAQUE,
  TYPE_INTEGER,
  TYPE_TYPED_POINTER,
  TYPE_HALF = 10,
  TYPE_ARRAY,
  TYPE_VECTOR,
  TYPE_X86_FP80,
  TYPE_FP128,
  TYPE_PPC_FP128,
  TYPE_METADATA,
  TYPE_X86_MMX,
  TYPE_STRUCT,
  TYPE_NAME,
  TYPE_NAMED_STRUCT,
  TYPE_FUNCTION,
  TYPE_TOKEN,
  TYPE_BFLOAT,
  TYPE_X86_AMX,
  TYPE_POINTER,
  TYPE_TARGET,
};

struct type_record {
  uint32_t code, count;
  const uint64_t *operands;
  const struct ir_type *known; /* of a target extension type, which goes by its name */
};

struct type_reader {
  struct arena *arena;
  struct ir_types *types;
  ARRAY(struct type_record) records;
  const struct ir_type **made; /* NULL for one that is refused, or holds one that is */
  const char **refusals;
  const char *refusal; /* for the last type that was not made */
};

/* Zig lists types that it never uses, so only a use is refused. */
static const struct ir_type *refuse(struct type_reader *reader, const char *refusal) {
  reader->refusal = refusal;
  return NULL;
}

static const struct ir_type *resolve(struct type_reader *reader, uint64_t number, unsigned depth);

static uint64_t operand(const struct type_reader *reader, const struct type_record *record, uint32_t index) {
  if (index >= record->count) bit_corrupt(reader->arena, "a type's record is too short");
  return record->operands[index];
}

static const struct ir_type *make_with_members(struct type_reader *reader, const struct type_record *record,
                                               unsigned depth) {
  bool flag = operand(reader, record, 0);
  uint32_t count = record->count - 1;
  const struct ir_type **members = arena_raw(reader->arena, const struct ir_type *, count);
  for (uint32_t i = 0; i < count; i++) {
    members[i] = resolve(reader, record->operands[i + 1], depth);
    if (!members[i]) return NULL;
  }
  if (record->code != TYPE_FUNCTION) return ir_struct_type(reader->types, members, count, flag);
  if (!count) bit_corrupt(reader->arena, "a function type has no result");
  return ir_function_type(reader->types, members[0], members + 1, count - 1, flag);
}

static const struct ir_type *make(struct type_reader *reader, const struct type_record *record, unsigned depth) {
  struct ir_types *types = reader->types;
  switch (record->code) {
  case TYPE_VOID: return ir_simple_type(types, IR_TYPE_VOID);
  case TYPE_HALF: return ir_simple_type(types, IR_TYPE_HALF);
  case TYPE_BFLOAT: return ir_simple_type(types, IR_TYPE_BFLOAT);
  case TYPE_FLOAT: return ir_simple_type(types, IR_TYPE_FLOAT);
  case TYPE_DOUBLE: return ir_simple_type(types, IR_TYPE_DOUBLE);
  case TYPE_FP128: return ir_simple_type(types, IR_TYPE_FP128);
  case TYPE_LABEL: return ir_simple_type(types, IR_TYPE_LABEL);
  case TYPE_METADATA: return ir_simple_type(types, IR_TYPE_METADATA);
  case TYPE_TOKEN: return ir_simple_type(types, IR_TYPE_TOKEN);
  case TYPE_OPAQUE: return ir_simple_type(types, IR_TYPE_OPAQUE);
  case TYPE_INTEGER: return ir_integer_type(types, operand(reader, record, 0));
  case TYPE_POINTER: return ir_pointer_type(types, operand(reader, record, 0));
  case TYPE_TYPED_POINTER: return ir_pointer_type(types, record->count > 1 ? record->operands[1] : 0);
  case TYPE_ARRAY:
  case TYPE_VECTOR: {
    const struct ir_type *element = resolve(reader, operand(reader, record, 1), depth);
    if (!element) return NULL;
    if (record->code == TYPE_ARRAY) return ir_array_type(types, element, record->operands[0]);
    if (record->count > 2 && record->operands[2]) return refuse(reader, "scalable vectors are not supported");
    return ir_vector_type(types, element, record->operands[0]);
  }
  case TYPE_STRUCT:
  case TYPE_NAMED_STRUCT:
  case TYPE_FUNCTION: return make_with_members(reader, record, depth);
  case TYPE_X86_FP80: return refuse(reader, "the type x86_fp80 is not supported");
  case TYPE_X86_MMX: return refuse(reader, "the type x86_mmx is not supported");
  case TYPE_X86_AMX: return refuse(reader, "the type x86_amx is not supported");
  case TYPE_PPC_FP128: return refuse(reader, "the type ppc_fp128 is not supported");
  case TYPE_TARGET: return record->known ? record->known : refuse(reader, "target extension types are not supported");
  default: bit_corrupt(reader->arena, "a kind of type is unknown");
  }
}

static const struct ir_type *resolve(struct type_reader *reader, uint64_t number, unsigned depth) {
  if (number >= reader->records.count) bit_corrupt(reader->arena, "a type is not defined");
  if (reader->made[number]) return reader->made[number];
  if (depth >= IR_MAX_NESTING)
    unsupported(reader->arena, "a type contains itself, or is nested more than %d deep", IR_MAX_NESTING);
  if (reader->refusals[number]) return refuse(reader, reader->refusals[number]);
  reader->made[number] = make(reader, &reader->records.items[number], depth + 1);
  if (!reader->made[number]) reader->refusals[number] = reader->refusal;
  return reader->made[number];
}

/* A name comes in a record of its own, before the type that has it. */
static const struct ir_type *find_target_type(const struct ir_types *types, const struct bit_block *block) {
  char name[24];
  if (block->count > sizeof name) return NULL;
  for (uint32_t i = 0; i < block->count; i++) name[i] = (char)block->operands[i];
  return ir_target_type(types, (struct span){name, block->count});
}

void bitcode_read_types(struct ir_module *module, struct bit_place place, struct arena *arena) {
  struct bitcode_module *bitcode = module->bitcode;
  struct type_reader reader = {.arena = arena, .types = module->types};
  struct bit_block block;
  bit_open(&block, &bitcode->stream, place, arena);
  const struct ir_type *known = NULL;
  while (bit_next(&block)) {
    if (block.code == TYPE_NAME) known = find_target_type(module->types, &block);
    if (block.code == CODE_SUBBLOCK || block.code == TYPE_COUNT || block.code == TYPE_NAME) continue;
    const uint64_t *operands = arena_copy(arena, block.operands, block.count * sizeof *operands);
    array_push(arena, &reader.records, (struct type_record){block.code, block.count, operands, known});
  }
  reader.made = arena_new(arena, const struct ir_type *, reader.records.count);
  bitcode->refused_types = reader.refusals = arena_new(arena, const char *, reader.records.count);
  for (uint32_t i = 0; i < reader.records.count; i++) resolve(&reader, i, 0);
  bitcode->types.items = reader.made;
  bitcode->types.count = reader.records.count;
}
