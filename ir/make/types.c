#include "ir/make/types.h"

#include <inttypes.h>

#include "ir/limits.h"

static bool has_members(const struct ir_type *type) {
  return type->kind == IR_TYPE_STRUCT || type->kind == IR_TYPE_FUNCTION;
}

static uint32_t hash_type(const struct ir_type *type) {
  uint64_t hash = mix_bits(type->kind + (type->count << 8)) + (uintptr_t)type->element;
  hash = mix_bits(hash) + (type->kind == IR_TYPE_INTEGER ? type->bits : 0);
  hash = mix_bits(hash) + (type->kind == IR_TYPE_POINTER ? type->address_space : 0);
  if (has_members(type))
    for (uint64_t i = 0; i < type->count; i++) hash = mix_bits(hash) + (uintptr_t)type->members[i];
  return (uint32_t)(mix_bits(hash) >> 32);
}

static bool same_structure(const struct ir_type *a, const struct ir_type *b) {
  if (a->kind != b->kind || a->count != b->count || a->element != b->element) return false;
  if (a->kind == IR_TYPE_INTEGER) return a->bits == b->bits;
  if (a->kind == IR_TYPE_POINTER) return a->address_space == b->address_space;
  if (has_members(a))
    for (uint64_t i = 0; i < a->count; i++)
      if (a->members[i] != b->members[i]) return false;
  return a->packed == b->packed && a->variadic == b->variadic;
}

/* The slot that holds the type, or the empty one where it belongs. */
static const struct ir_type **find_slot(const struct ir_types *types, const struct ir_type *key, uint32_t hash) {
  for (uint32_t i = hash;; i++) {
    const struct ir_type **slot = &types->slots[i & (types->capacity - 1)];
    if (!*slot || same_structure(*slot, key)) return slot;
  }
}

static void grow(struct ir_types *types) {
  const struct ir_type **old = types->slots;
  uint32_t old_capacity = types->capacity;
  types->capacity = old_capacity ? old_capacity * 2 : 32;
  types->slots = arena_new(types->arena, const struct ir_type *, types->capacity);
  for (uint32_t i = 0; i < old_capacity; i++)
    if (old[i]) *find_slot(types, old[i], hash_type(old[i])) = old[i];
}

/* Without a rule of its own, an integer is aligned like the next wider one, or else like the widest. */
static const struct ir_layout_rule *find_rule(const struct ir_layout *layout, char letter, uint64_t bits) {
  const struct ir_layout_rule *wider = NULL, *widest = NULL;
  for (const struct ir_layout_rule *rule = layout->rules; rule < layout->rules + layout->rule_count; rule++) {
    if (rule->letter != letter) continue;
    if (rule->key == bits) return rule;
    if (rule->key > bits && (!wider || rule->key < wider->key)) wider = rule;
    if (!widest || rule->key > widest->key) widest = rule;
  }
  if (letter != 'i') return NULL;
  return wider ? wider : widest;
}

static void lay_out_leaf(struct ir_type *type, const struct ir_layout_rule *rule) {
  type->sized = true;
  type->leaves = type->parts = 1;
  type->store_size = ((uint64_t)type->bits * ir_lanes(type) + 7) / 8;
  uint32_t natural = 1U << log2_ceil(type->store_size);
  type->alignment = rule ? rule->alignment : natural;
  type->preferred_alignment = rule ? rule->preferred_alignment : natural;
  type->size = align_up(type->store_size, type->alignment);
}

static uint64_t checked_size(const struct ir_types *types, uint64_t size) {
  if (size > IR_MAX_TYPE_SIZE) unsupported(types->arena, "a type is larger than 2^60 bytes");
  return size;
}

static void lay_out_array(const struct ir_types *types, struct ir_type *type) {
  const struct ir_type *element = type->element;
  type->sized = element->sized;
  type->leaves = saturating_size(type->count, element->leaves);
  type->parts = saturating_size(type->count, max_u64(element->parts, 1));
  type->size = type->store_size = checked_size(types, saturating_size(type->count, element->size));
  type->alignment = element->alignment;
  type->preferred_alignment = element->preferred_alignment;
}

static uint64_t saturating_sum(uint64_t a, uint64_t b) { return a + b < a ? UINT64_MAX : a + b; }

static void lay_out_struct(const struct ir_types *types, struct ir_type *type) {
  uint64_t *offsets = arena_raw(types->arena, uint64_t, type->count);
  uint64_t size = 0;
  uint32_t alignment = 1;
  type->sized = true;
  for (uint64_t i = 0; i < type->count; i++) {
    const struct ir_type *field = type->members[i];
    uint32_t needed = type->packed ? 1 : field->alignment;
    type->sized &= field->sized;
    type->leaves = saturating_sum(type->leaves, field->leaves);
    type->parts = saturating_sum(type->parts, max_u64(field->parts, 1));
    alignment = max_u32(alignment, needed);
    offsets[i] = align_up(size, needed);
    size = checked_size(types, offsets[i] + field->size);
  }
  const struct ir_layout_rule *rule = find_rule(types->layout, 'a', 0);
  type->offsets = offsets;
  type->store_size = align_up(size, alignment);
  type->alignment = type->packed ? 1 : max_u32(alignment, rule->alignment);
  type->preferred_alignment = max_u32(alignment, rule->preferred_alignment);
  type->size = align_up(type->store_size, type->alignment);
}

static void lay_out(const struct ir_types *types, struct ir_type *type) {
  static const uint32_t float_bits[] = {
      [IR_TYPE_HALF] = 16, [IR_TYPE_BFLOAT] = 16, [IR_TYPE_FLOAT] = 32, [IR_TYPE_DOUBLE] = 64, [IR_TYPE_FP128] = 128};
  const struct ir_layout *layout = types->layout;
  type->scalar_kind = ir_scalar_type(type)->kind;
  type->alignment = type->preferred_alignment = 1;
  if (ir_kind_is_float(type->kind)) {
    type->bits = float_bits[type->kind];
    lay_out_leaf(type, find_rule(layout, 'f', type->bits));
  } else if (type->kind == IR_TYPE_INTEGER) {
    lay_out_leaf(type, find_rule(layout, 'i', type->bits));
  } else if (type->kind == IR_TYPE_POINTER) {
    const struct ir_layout_rule *rule = ir_layout_pointer(layout, type->address_space);
    type->bits = rule->pointer_bits;
    lay_out_leaf(type, rule);
  } else if (type->kind == IR_TYPE_VECTOR) {
    type->bits = type->element->bits;
    type->address_space = type->element->address_space;
    lay_out_leaf(type, find_rule(layout, 'v', type->bits * type->count));
  } else if (type->kind == IR_TYPE_ARRAY) {
    lay_out_array(types, type);
  } else if (type->kind == IR_TYPE_STRUCT) {
    lay_out_struct(types, type);
  }
  type->first_class =
      type->sized && type->parts <= IR_MAX_AGGREGATE_VALUE_LEAVES && type->size <= IR_MAX_AGGREGATE_VALUE_BYTES;
}

static const struct ir_type *create(const struct ir_types *types, const struct ir_type *key) {
  struct ir_type *type = arena_copy(types->arena, key, sizeof *key);
  uint32_t depth = type->element ? type->element->depth : 0;
  if (has_members(type)) {
    type->members = arena_copy(types->arena, key->members, key->count * sizeof(const struct ir_type *));
    for (uint64_t i = 0; i < type->count; i++) depth = max_u32(depth, type->members[i]->depth);
  }
  if (depth >= IR_MAX_NESTING) unsupported(types->arena, "a type is nested more than %d deep", IR_MAX_NESTING);
  type->depth = (uint8_t)(depth + 1);
  lay_out(types, type);
  return type;
}

static const struct ir_type *intern(struct ir_types *types, const struct ir_type *key) {
  uint32_t hash = hash_type(key);
  const struct ir_type *shared = types->shared ? *find_slot(types->shared, key, hash) : NULL;
  if (shared) return shared;
  if (types->count * 2 >= types->capacity) grow(types);
  const struct ir_type **slot = find_slot(types, key, hash);
  if (!*slot) {
    *slot = create(types, key);
    types->count++;
  }
  return *slot;
}

struct ir_types *ir_new_types(struct arena *arena, const struct ir_layout *layout) {
  struct ir_common_types *common = arena_new(arena, struct ir_common_types, 1);
  struct ir_types *types = arena_raw(arena, struct ir_types, 1);
  *types = (struct ir_types){.arena = arena, .layout = layout, .common = common};
  for (enum ir_type_kind kind = IR_TYPE_VOID; kind <= IR_TYPE_OPAQUE; kind++)
    if (kind != IR_TYPE_INTEGER && (kind < IR_TYPE_VECTOR || kind > IR_TYPE_FUNCTION))
      common->of_kind[kind] = intern(types, &(struct ir_type){.kind = kind});
  for (uint32_t bits = 1; bits <= 64; bits *= 2) common->integers[bits] = ir_integer_type(types, bits);
  common->named_barrier =
      create(types, &(struct ir_type){.kind = IR_TYPE_ARRAY, .element = common->integers[32], .count = 4});
  return types;
}

const struct ir_type *ir_target_type(const struct ir_types *types, struct span name) {
  return span_is(name, "amdgcn.named.barrier") ? types->common->named_barrier : NULL;
}

const struct ir_type *ir_integer_type(struct ir_types *types, uint64_t bits) {
  if (bits <= 64 && types->common->integers[bits]) return types->common->integers[bits];
  if (!bits) invalid(types->arena, "an integer type has no bits");
  if (bits > IR_MAX_INTEGER_BITS)
    unsupported(types->arena, "i%" PRIu64 " is wider than the limit of %d bits", bits, IR_MAX_INTEGER_BITS);
  return intern(types, &(struct ir_type){.kind = IR_TYPE_INTEGER, .bits = (uint32_t)bits});
}

const struct ir_type *ir_pointer_type(struct ir_types *types, uint64_t address_space) {
  if (!address_space) return ir_simple_type(types, IR_TYPE_POINTER);
  if (address_space > IR_MAX_ADDRESS_SPACE) invalid(types->arena, "an address space is out of range");
  return intern(types, &(struct ir_type){.kind = IR_TYPE_POINTER, .address_space = (uint32_t)address_space});
}

void ir_refuse_large_value(struct arena *arena, const struct ir_type *type) {
  if (type->sized && !type->first_class)
    unsupported(arena, "a value of type %s is over the limit of %d members or %d bytes", ir_type_name(type).text,
                IR_MAX_AGGREGATE_VALUE_LEAVES, IR_MAX_AGGREGATE_VALUE_BYTES);
}

const struct ir_type *ir_vector_type(struct ir_types *types, const struct ir_type *element, uint64_t count) {
  if (!count || element->kind < IR_TYPE_INTEGER || element->kind > IR_TYPE_POINTER)
    invalid(types->arena, "a vector cannot hold %" PRIu64 " of %s", count, ir_type_name(element).text);
  if (count > IR_MAX_VECTOR_LENGTH)
    unsupported(types->arena, "a vector of %" PRIu64 " elements is over the limit of %d", count, IR_MAX_VECTOR_LENGTH);
  if (count * element->bits / 8 > IR_MAX_VECTOR_BYTES)
    unsupported(types->arena, "a vector of %" PRIu64 " %s is over the limit of %d bytes", count,
                ir_type_name(element).text, IR_MAX_VECTOR_BYTES);
  return intern(types, &(struct ir_type){.kind = IR_TYPE_VECTOR, .element = element, .count = count});
}

static void check_member(const struct ir_types *types, const struct ir_type *member) {
  if (!member->sized && !ir_is_aggregate(member) && member->kind != IR_TYPE_OPAQUE)
    invalid(types->arena, "an aggregate cannot hold %s", ir_type_name(member).text);
}

const struct ir_type *ir_array_type(struct ir_types *types, const struct ir_type *element, uint64_t count) {
  check_member(types, element);
  return intern(types, &(struct ir_type){.kind = IR_TYPE_ARRAY, .element = element, .count = count});
}

const struct ir_type *ir_struct_type(struct ir_types *types, const struct ir_type *const *fields, uint32_t count,
                                     bool packed) {
  for (uint32_t i = 0; i < count; i++) check_member(types, fields[i]);
  return intern(types, &(struct ir_type){.kind = IR_TYPE_STRUCT, .members = fields, .count = count, .packed = packed});
}

const struct ir_type *ir_function_type(struct ir_types *types, const struct ir_type *result,
                                       const struct ir_type *const *parameters, uint32_t count, bool variadic) {
  if (result->kind >= IR_TYPE_FUNCTION && result->kind <= IR_TYPE_METADATA)
    invalid(types->arena, "a function cannot return %s", ir_type_name(result).text);
  for (uint32_t i = 0; i < count; i++)
    if (parameters[i]->kind == IR_TYPE_VOID || parameters[i]->kind == IR_TYPE_FUNCTION)
      invalid(types->arena, "a parameter cannot be of type %s", ir_type_name(parameters[i]).text);
  struct ir_type key = {
      .kind = IR_TYPE_FUNCTION, .element = result, .members = parameters, .count = count, .variadic = variadic};
  return intern(types, &key);
}

const struct ir_type *ir_exchange_type(struct ir_types *types, const struct ir_type *value) {
  const struct ir_type *fields[] = {value, types->common->integers[1]};
  return ir_struct_type(types, fields, 2, false);
}

const struct ir_type *ir_indexed_type(struct arena *arena, const struct ir_type *type, const uint32_t *indices,
                                      uint32_t count) {
  if (!count) invalid(arena, "an aggregate operation has no index");
  for (uint32_t i = 0; i < count; i++) {
    if (!ir_is_aggregate(type) || indices[i] >= type->count)
      invalid(arena, "%s has no member %u", ir_type_name(type).text, indices[i]);
    type = ir_member_type(type, indices[i]);
  }
  return type;
}
