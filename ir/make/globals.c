#include "ir/make/globals.h"

#include <inttypes.h>

#include "base/bitset.h"
#include "base/sort.h"
#include "ir/make/attributes.h"
#include "ir/make/constants.h"

static struct span numbered_name(struct arena *arena, struct span prefix, uint32_t number) {
  enum { MOST_DIGITS = 10 };
  char *end = (char *)arena_allocate(arena, prefix.length + MOST_DIGITS) + prefix.length + MOST_DIGITS, *at = end;
  do *--at = (char)('0' + number % 10);
  while (number /= 10);
  at = memcpy(at - prefix.length, prefix.data, prefix.length);
  return (struct span){at, (size_t)(end - at)};
}

bool ir_start_global(const struct ir_module *module, struct ir_global *global, struct span name, struct arena *arena) {
  global->index = (uint32_t)(global - module->globals);
  global->address =
      (struct ir_constant){ir_simple_type(module->types, IR_TYPE_POINTER), IR_CONSTANT_GLOBAL, .global = global};
  if (name.length && memchr(name.data, 0, name.length)) invalid(arena, "the name of a global contains a zero byte");
  if (global->kind == IR_FUNCTION) global->intrinsic = ir_intrinsic_named(name);
  span_take(&name, "\1");
  if (!name.length && global->kind != IR_FUNCTION) name = numbered_name(arena, SPAN("__unnamed_data_"), global->index);
  global->name = name;
  return name.length && !global->address_space;
}

void ir_complete_global(struct ir_module *module, struct ir_global *global, struct arena *arena) {
  global->address.type = ir_pointer_type(module->types, global->address_space);
  /* Functions count from 1 on their own, so that symbol lists read like llc's. */
  if (!global->name.length) global->name = numbered_name(arena, SPAN("__unnamed_"), ++module->unnamed_functions);
}

void ir_register_global(struct ir_module *module, uint32_t global, struct span name, struct arena *arena) {
  if (!name.length) return;
  uint32_t *index = name_map_at(arena, &module->global_names, name);
  if (*index != MAP_ABSENT) invalid(arena, "'%.*s' is defined twice", SPAN_ARGUMENTS(name));
  *index = global;
}

void ir_name_global(struct ir_module *module, struct ir_global *global, struct span name, struct arena *arena) {
  if (!ir_start_global(module, global, name, arena)) ir_complete_global(module, global, arena);
  ir_register_global(module, global->index, name, arena);
}

_Noreturn static void reject(struct arena *arena, const struct ir_global *global, const char *reason) {
  invalid(arena, "'%.*s' %s", SPAN_ARGUMENTS(global->name), reason);
}

static void check_variable(const struct ir_module *module, const struct ir_global *global, struct arena *arena) {
  const struct ir_type *type = global->type;
  if (!type->sized && (global->is_defined || (!ir_is_aggregate(type) && type->kind != IR_TYPE_OPAQUE)))
    reject(arena, global, "has a type that a variable cannot have");
  if (global->initializer && global->initializer->type != type)
    reject(arena, global, "has an initializer of another type");
  uint32_t address_bits = ir_layout_pointer(&module->layout, global->address_space)->pointer_bits;
  if (global->is_defined && type->size > low_mask(address_bits))
    invalid(arena, "'%.*s' is %" PRIu64 " bytes, too large for %u-bit addresses", SPAN_ARGUMENTS(global->name),
            type->size, address_bits);
  if (global->linkage == IR_LINKAGE_COMMON && global->initializer && !ir_constant_is_zero(global->initializer))
    reject(arena, global, "is common, so its initializer must be zero");
}

static void check_function(const struct ir_global *global, struct arena *arena) {
  const struct ir_type *type = global->type;
  if (type->kind != IR_TYPE_FUNCTION) reject(arena, global, "has a type that a function cannot have");
  if (global->linkage == IR_LINKAGE_COMMON || global->linkage == IR_LINKAGE_APPENDING)
    reject(arena, global, "has a linkage that a function cannot have");
  if (global->is_defined && global->intrinsic) reject(arena, global, "is an intrinsic, so it cannot have a body");
  if (global->is_defined) ir_refuse_large_value(arena, type->element);
  if (global->is_defined && !type->element->first_class && type->element->kind != IR_TYPE_VOID)
    reject(arena, global, "has a result type that no value can have");
  for (uint32_t i = 0; i < type->count; i++) {
    if (global->is_defined) ir_refuse_large_value(arena, type->members[i]);
    if (global->is_defined && !type->members[i]->first_class)
      reject(arena, global, "has a parameter type that no value can have");
    if (type->members[i]->kind != IR_TYPE_POINTER &&
        ir_passes_in_memory(ir_parameter_attributes(global->attributes, i)))
      reject(arena, global, "has byval, byref or sret on a parameter that is no pointer");
  }
  if (global->personality && global->personality->type->kind != IR_TYPE_POINTER)
    reject(arena, global, "has a personality that is no pointer");
  if ((global->prefix && !global->prefix->type->sized) || (global->prologue && !global->prologue->type->sized))
    reject(arena, global, "has prefix or prologue data without a size");
}

void ir_finish_global(const struct ir_module *module, struct ir_global *global, struct arena *arena) {
  bool is_weak_reference = global->linkage == IR_LINKAGE_EXTERN_WEAK;
  if (global->is_defined ? is_weak_reference : !is_weak_reference && global->linkage != IR_LINKAGE_EXTERNAL)
    reject(arena, global,
           global->is_defined ? "is extern_weak, so it cannot be defined" : "has a linkage that needs a definition");
  global->dso_local |= ir_is_local(global) || (global->visibility != IR_VISIBILITY_DEFAULT && !is_weak_reference);
  if (global->kind == IR_VARIABLE)
    check_variable(module, global, arena);
  else if (global->kind == IR_FUNCTION)
    check_function(global, arena);
  else if (global->initializer->type->kind != IR_TYPE_POINTER)
    reject(arena, global, "must stand for a pointer");
}

struct ir_block_address *ir_make_block_address(struct arena *arena, const struct ir_global *function, uint32_t block) {
  if (function->kind != IR_FUNCTION || !function->is_defined)
    reject(arena, function, "is in a blockaddress, but is no function with a body");
  struct ir_block_address *address = arena_raw(arena, struct ir_block_address, 1);
  *address = (struct ir_block_address){{function->address.type, IR_CONSTANT_BLOCK_ADDRESS, .global = function}, block};
  return address;
}

/* A cycle shows as a chain that never ends. */
static void follow_aliases(struct arena *arena, const struct ir_constant *constant, uint64_t *followed,
                           unsigned depth) {
  for (uint32_t i = 0; i < constant->operand_count; i++)
    follow_aliases(arena, constant->operands[i], followed, depth + 1);
  if (constant->kind != IR_CONSTANT_GLOBAL) return;
  const struct ir_global *global = constant->global;
  if (global->kind != IR_ALIAS || bitset_has(followed, global->index)) return;
  if (depth >= IR_MAX_NESTING) reject(arena, global, "is in a cycle of aliases, or too long a chain of them");
  follow_aliases(arena, global->initializer, followed, depth + 1);
  bitset_add(followed, global->index);
}

static void sort_taken_blocks(struct ir_module *module, const taken_block_array *taken, struct arena *arena) {
  struct ir_taken_block *sorted = arena_raw(arena, struct ir_taken_block, taken->count);
  struct keyed *keys = arena_raw(arena, struct keyed, taken->count);
  for (uint32_t i = 0; i < taken->count; i++)
    keys[i] = (struct keyed){(uint64_t)taken->items[i].function << 32 | taken->items[i].block, i};
  sort_keyed(arena, keys, taken->count);
  for (uint32_t i = 0; i < taken->count; i++)
    if (!i || keys[i].key != keys[i - 1].key) sorted[module->taken_block_count++] = taken->items[keys[i].value];
  module->taken_blocks = sorted;
}

static void read_flags(struct ir_module *module, struct arena *arena) {
  struct ir_named_metadata list = ir_find_named_metadata(module, SPAN("llvm.module.flags"));
  struct ir_module_flag *flags = arena_raw(arena, struct ir_module_flag, list.count);
  for (uint32_t i = 0; i < list.count; i++) {
    struct ir_node flag = ir_metadata_node(&module->metadata, list.nodes[i], arena);
    flags[i].name = ir_node_element(&module->metadata, flag, 1, arena).string;
    flags[i].value = ir_node_element(&module->metadata, flag, 2, arena);
  }
  module->flags = flags;
  module->flag_count = list.count;
}

void ir_finish_module(struct ir_module *module, const taken_block_array *taken_blocks, struct arena *arena) {
  enum { DEBUG_INFO_VERSION = 3 };
  uint64_t *followed = bitset_new(arena, module->global_count);
  for (uint32_t i = module->global_count; i-- && module->globals[i].kind >= IR_ALIAS;)
    follow_aliases(arena, &module->globals[i].address, followed, 0);
  sort_taken_blocks(module, taken_blocks, arena);
  read_flags(module, arena);
  module->stack_alignment = ir_node_bits(ir_module_flag(module, SPAN("override-stack-alignment")), 0);
  module->has_debug_info = ir_find_named_metadata(module, SPAN("llvm.dbg.cu")).count &&
                           ir_node_bits(ir_module_flag(module, SPAN("Debug Info Version")), 0) == DEBUG_INFO_VERSION;
}
