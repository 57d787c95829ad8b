#include "targets/amdgpu/object/lds.h"

#include "base/sort.h"
#include "ir/make/types.h"
#include "targets/amdgpu/object/kernel.h"
#include "targets/amdgpu/object/module.h"

enum { LARGEST_ALIGNMENT_LOG2 = 16, MOST_GDS_BYTES = UINT16_MAX };

/* As LLVM 22's AMDGPULowerExecSync numbers them, from 1. */
enum { FIRST_BARRIER_ADDRESS = 0x802010, MOST_BARRIERS = 16 };

struct amdgpu_lds_layout {
  struct number_map addresses; /* by global index */
  uint32_t bytes, kernel_id;
  bool has_dynamic;
};

/* A variable that some function other than a kernel names. */
struct shared_variable {
  uint32_t global;
  uint32_t address; /* in the first kernel that has it, or MAP_ABSENT */
  bool differs;
};

struct module_lds {
  uint32_t first_kernel;
  uint32_t capacity; /* the bytes that a workgroup may have */
  bool has_variables, has_tables;

  /* Empty if only kernels name variables. */
  const struct amdgpu_lds_layout **layouts; /* by global index */
  index_array kernels;                      /* by kernel id */
  ARRAY(struct shared_variable) shared;
  struct number_map shared_indices;

  struct number_map gds_addresses; /* by global index */
  uint32_t gds_bytes;
};

static bool is_in_lds(const struct ir_global *global) {
  return global->kind == IR_VARIABLE && global->address_space == AMDGPU_SPACE_LDS;
}

/* MAP_ABSENT if it has none. */
static uint32_t absolute_address(const struct ir_module *module, const struct ir_global *variable,
                                 struct arena *arena) {
  ir_metadata range = ir_attachment(variable->attachments, SPAN("absolute_symbol"));
  if (!range) return MAP_ABSENT;
  struct ir_node start =
      ir_node_element(&module->metadata, ir_metadata_node(&module->metadata, range, arena), 0, arena);
  return (uint32_t)min_u64(ir_node_bits(start, MAP_ABSENT), MAP_ABSENT);
}

/* What a function names */

enum { INDIRECT_CALL = UINT32_MAX };

struct uses {
  struct arena *arena;
  index_array globals; /* variables in LDS, functions and INDIRECT_CALL, some repeated */
};

static void add_uses(struct uses *uses, const struct ir_constant *constant, unsigned aliases) {
  enum { LONGEST_CHAIN = 16 };
  if (constant->kind == IR_CONSTANT_AGGREGATE || constant->kind == IR_CONSTANT_SPLAT ||
      constant->kind == IR_CONSTANT_EXPRESSION)
    for (uint32_t i = 0; i < constant->operand_count; i++) add_uses(uses, constant->operands[i], aliases);
  if (constant->kind != IR_CONSTANT_GLOBAL) return;
  const struct ir_global *global = constant->global;
  if (global->kind == IR_ALIAS && aliases == LONGEST_CHAIN)
    fail(uses->arena->failure, FAILURE_UNSUPPORTED, "a chain of more than %d aliases is not supported", LONGEST_CHAIN);
  if (global->kind == IR_ALIAS)
    add_uses(uses, global->initializer, aliases + 1);
  else if (is_in_lds(global) || (global->kind == IR_FUNCTION && ir_is_emitted(global) && !amdgpu_is_kernel(global)))
    array_push(uses->arena, &uses->globals, global->index);
}

static bool calls_indirectly(const struct ir_body *body) {
  for (const struct ir_instruction *at = body->instructions; at < body->instructions + body->instruction_count; at++) {
    if (!ir_is_call(at->opcode) || at->call->callee) continue;
    const struct ir_constant *callee = ir_value_constant(body, ir_callee(at));
    if (!callee || callee->kind != IR_CONSTANT_ASM) return true;
  }
  return false;
}

static struct uses find_uses(const struct ir_body *body, struct arena *arena) {
  struct uses uses = {arena, {0}};
  for (uint32_t i = 0; i < body->constant_count; i++) add_uses(&uses, body->constants[i], 0);
  return uses;
}

static struct span summarize_uses(const struct ir_body *body, struct arena *arena) {
  struct uses uses = find_uses(body, arena);
  if (calls_indirectly(body)) array_push(arena, &uses.globals, INDIRECT_CALL);
  return (struct span){(const char *)uses.globals.items, sizeof(uint32_t) * uses.globals.count};
}

static index_array globals_in(struct span summary) {
  return (index_array){(uint32_t *)summary.data, (uint32_t)(summary.length / sizeof(uint32_t)), 0};
}

/* One kernel */

struct placer {
  const struct ir_module *module;
  struct arena *arena;
  struct amdgpu_lds_layout *layout;
  ARRAY(struct keyed) waiting;
  index_array dynamic;
  uint64_t end, dynamic_alignment, barriers;
};

static uint64_t size_of(const struct ir_global *variable) { return variable->type->sized ? variable->type->size : 0; }
static bool is_dynamic(const struct ir_global *variable) { return !variable->is_defined && !size_of(variable); }

/* One, or any nest of arrays and structs that starts with one. */
static bool holds_barriers(const struct ir_module *module, const struct ir_type *type) {
  const struct ir_type *barrier = module->types->common->named_barrier;
  while (type != barrier && ir_is_aggregate(type) && type->count) type = ir_member_type(type, 0);
  return type == barrier;
}

/* Raised with the size, so that wide accesses can reach it. */
static unsigned alignment_log2(const struct ir_global *variable) {
  uint64_t stated = variable->alignment ? variable->alignment : variable->type->alignment;
  return min_u32(max_u32(log2_floor(stated), min_u32(log2_ceil(size_of(variable)), 4)), LARGEST_ALIGNMENT_LOG2);
}

static void add_variable(struct placer *placer, uint32_t index) {
  const struct ir_global *variable = &placer->module->globals[index];
  uint32_t *address = number_map_at(placer->arena, &placer->layout->addresses, index);
  if (*address != MAP_ABSENT) return;
  uint32_t absolute = absolute_address(placer->module, variable, placer->arena);
  uint64_t size = min_u64(size_of(variable), UINT32_MAX);
  *address = absolute == MAP_ABSENT ? 0 : absolute;
  placer->layout->has_dynamic |= is_dynamic(variable);
  if (holds_barriers(placer->module, variable->type)) {
    if (absolute != MAP_ABSENT) return;
    *address = FIRST_BARRIER_ADDRESS + (uint32_t)(placer->barriers << AMDGPU_BARRIER_SHIFT);
    placer->barriers += size >> AMDGPU_BARRIER_SHIFT;
  } else if (absolute != MAP_ABSENT) {
    placer->end = max_u64(placer->end, absolute + size);
  } else if (is_dynamic(variable)) {
    placer->dynamic_alignment = max_u64(placer->dynamic_alignment, 1ULL << alignment_log2(variable));
    array_push(placer->arena, &placer->dynamic, index);
  } else {
    uint64_t rank = (uint64_t)(LARGEST_ALIGNMENT_LOG2 - alignment_log2(variable)) << 32 | (UINT32_MAX - size);
    array_push(placer->arena, &placer->waiting, (struct keyed){rank, index});
  }
}

/* Each next variable is the most aligned, and then the largest, of those that need the least padding. */
static void place_waiting(struct placer *placer) {
  enum { QUEUES = LARGEST_ALIGNMENT_LOG2 + 1 };
  uint32_t next[QUEUES] = {0}, end[QUEUES] = {0};
  sort_keyed(placer->arena, placer->waiting.items, placer->waiting.count);
  for (uint32_t i = 0; i < placer->waiting.count; i++) {
    unsigned queue = LARGEST_ALIGNMENT_LOG2 - (unsigned)(placer->waiting.items[i].key >> 32);
    if (!end[queue]) next[queue] = i;
    end[queue] = i + 1;
  }
  for (; placer->waiting.count; placer->waiting.count--) {
    unsigned best = QUEUES;
    for (unsigned queue = 0; queue < QUEUES; queue++)
      if (next[queue] < end[queue] &&
          (best == QUEUES || align_up(placer->end, 1ULL << queue) == align_up(placer->end, 1ULL << best)))
        best = queue;
    struct keyed variable = placer->waiting.items[next[best]++];
    placer->end = align_up(placer->end, 1ULL << best);
    *number_map_at(placer->arena, &placer->layout->addresses, variable.value) =
        (uint32_t)min_u64(placer->end, INT32_MAX);
    placer->end += UINT32_MAX - (uint32_t)variable.key;
  }
}

/* `shared` holds the variables of its callees, and `own` what it names itself. */
static struct amdgpu_lds_layout *lay_out_kernel(const struct ir_module *module, uint32_t capacity,
                                                const struct ir_global *kernel, index_array shared, index_array own,
                                                struct arena *arena) {
  struct placer placer = {.module = module,
                          .arena = arena,
                          .layout = arena_new(arena, struct amdgpu_lds_layout, 1),
                          .dynamic_alignment = 1,
                          .end = amdgpu_attribute_number(kernel->attributes->function, SPAN("amdgpu-lds-size"), 0, 0)};
  array_for_each (index, &shared) add_variable(&placer, *index);
  place_waiting(&placer);
  array_for_each (index, &own)
    if (*index != INDIRECT_CALL && is_in_lds(&module->globals[*index])) add_variable(&placer, *index);
  place_waiting(&placer);
  placer.end = align_up(placer.end, placer.dynamic_alignment);
  if (placer.end > capacity)
    fail(arena->failure, FAILURE_UNSUPPORTED, "the kernel '%.*s' needs %llu bytes of LDS, and a workgroup may have %u",
         SPAN_ARGUMENTS(kernel->name), (unsigned long long)placer.end, capacity);
  if (placer.barriers > MOST_BARRIERS)
    fail(arena->failure, FAILURE_UNSUPPORTED,
         "the kernel '%.*s' needs %llu named barriers, and a workgroup may have %d", SPAN_ARGUMENTS(kernel->name),
         (unsigned long long)placer.barriers, MOST_BARRIERS);
  placer.layout->bytes = (uint32_t)placer.end;
  array_for_each (index, &placer.dynamic)
    *number_map_at(arena, &placer.layout->addresses, *index) = placer.layout->bytes;
  return placer.layout;
}

/* The module */

struct surveyor {
  const struct ir_module *module;
  struct arena *arena;
  struct module_lds *lds;
  struct span *uses;   /* by function */
  bool *leads_to_lds;  /* by global, and last for INDIRECT_CALL */
  index_array callees; /* those of an indirect call: any function that names a variable */
  uint32_t *seen_by;   /* likewise by global: one more than a kernel id */
};

static bool is_not_kernel(const struct ir_global *function) { return !amdgpu_is_kernel(function); }
static uint32_t node_of(const struct surveyor *surveyor, uint32_t use) {
  return min_u32(use, surveyor->module->global_count);
}

static void find_shared_variables(struct surveyor *surveyor) {
  const struct ir_module *module = surveyor->module;
  struct module_lds *lds = surveyor->lds;
  for (uint32_t function = 0; function < module->global_count; function++) {
    index_array uses = globals_in(surveyor->uses[function]);
    array_for_each (use, &uses) {
      if (*use == INDIRECT_CALL || !is_in_lds(&module->globals[*use])) continue;
      if (absolute_address(module, &module->globals[*use], surveyor->arena) != MAP_ABSENT) continue;
      if (!surveyor->callees.count || array_last(&surveyor->callees) != function)
        array_push(surveyor->arena, &surveyor->callees, function);
      uint32_t *index = number_map_at(surveyor->arena, &lds->shared_indices, *use);
      if (*index != MAP_ABSENT) continue;
      *index = lds->shared.count;
      array_push(surveyor->arena, &lds->shared, (struct shared_variable){*use, MAP_ABSENT, false});
    }
  }
}

static index_array uses_of(const struct surveyor *surveyor, uint32_t node) {
  return node == surveyor->module->global_count ? surveyor->callees : globals_in(surveyor->uses[node]);
}

struct user {
  uint32_t node, next;
};

/* Backward from the shared variables, so that no kernel walks the rest of the call graph. */
static void find_ways_to_lds(struct surveyor *surveyor) {
  struct arena *arena = surveyor->arena;
  uint32_t count = surveyor->module->global_count + 1, *first_user = arena_new(arena, uint32_t, count);
  ARRAY(struct user) users = {0};
  array_push(arena, &users, (struct user){0});
  for (uint32_t node = 0; node < count; node++) {
    index_array uses = uses_of(surveyor, node);
    array_for_each (use, &uses) {
      array_push(arena, &users, (struct user){node, first_user[node_of(surveyor, *use)]});
      first_user[node_of(surveyor, *use)] = users.count - 1;
    }
  }
  index_array work = {0};
  array_for_each (variable, &surveyor->lds->shared) array_push(arena, &work, variable->global);
  while (work.count) {
    uint32_t node = array_pop(&work);
    if (surveyor->leads_to_lds[node]) continue;
    surveyor->leads_to_lds[node] = true;
    for (uint32_t at = first_user[node]; at; at = users.items[at].next) array_push(arena, &work, users.items[at].node);
  }
}

/* The shared variables that a kernel reaches, in the module's order. */
static index_array reached_variables(struct surveyor *surveyor, uint32_t kernel, uint32_t mark) {
  struct arena *arena = surveyor->arena;
  index_array work = {0};
  ARRAY(struct keyed) found = {0};
  array_push(arena, &work, kernel);
  while (work.count) {
    index_array uses = uses_of(surveyor, array_pop(&work));
    array_for_each (use, &uses) {
      uint32_t node = node_of(surveyor, *use);
      if (!surveyor->leads_to_lds[node] || surveyor->seen_by[node] == mark) continue;
      surveyor->seen_by[node] = mark;
      if (*use != INDIRECT_CALL && is_in_lds(&surveyor->module->globals[node]))
        array_push(arena, &found, (struct keyed){node, node});
      else
        array_push(arena, &work, node);
    }
  }
  sort_keyed(arena, found.items, found.count);
  array_for_each (variable, &found) array_push(arena, &work, variable->value);
  return work;
}

static void add_kernel(struct surveyor *surveyor, const struct ir_global *kernel) {
  struct module_lds *lds = surveyor->lds;
  index_array shared = reached_variables(surveyor, kernel->index, lds->kernels.count + 1);
  struct amdgpu_lds_layout *layout = lay_out_kernel(surveyor->module, lds->capacity, kernel, shared,
                                                    uses_of(surveyor, kernel->index), surveyor->arena);
  layout->kernel_id = lds->kernels.count;
  lds->layouts[kernel->index] = layout;
  array_push(surveyor->arena, &lds->kernels, kernel->index);
  array_for_each (global, &shared) {
    struct shared_variable *variable = &lds->shared.items[number_map_get(&lds->shared_indices, *global)];
    uint32_t address = number_map_get(&layout->addresses, *global);
    if (variable->address == MAP_ABSENT) variable->address = address;
    variable->differs |= variable->address != address;
    lds->has_tables |= variable->differs;
  }
}

static bool is_emitted_kernel(const struct ir_global *global) {
  return global->kind == IR_FUNCTION && ir_is_emitted(global) && amdgpu_is_kernel(global);
}

static uint32_t reserved_gds(const struct ir_global *function) {
  return amdgpu_attribute_number(function->attributes->function, SPAN("amdgpu-gds-size"), 0, 0);
}

static bool is_in_gds(const struct ir_global *global) {
  return global->kind == IR_VARIABLE && global->address_space == AMDGPU_SPACE_REGION;
}

/* The variables follow what any function reserves for itself. */
static void lay_out_gds(const struct ir_module *module, struct module_lds *lds, struct arena *arena) {
  const struct ir_global *last = module->globals + module->global_count;
  uint64_t end = 0;
  for (const struct ir_global *global = module->globals; global < last; global++)
    if (global->kind == IR_FUNCTION) end = max_u64(end, reserved_gds(global));
  for (const struct ir_global *global = module->globals; global < last; global++) {
    if (!is_in_gds(global)) continue;
    end = align_up(end, global->alignment ? global->alignment : max_u32(global->type->alignment, 1));
    *number_map_at(arena, &lds->gds_addresses, global->index) = (uint32_t)end;
    end += min_u64(size_of(global), UINT32_MAX);
    if (end > MOST_GDS_BYTES)
      fail(arena->failure, FAILURE_UNSUPPORTED, "the variable '%.*s' ends past the %d bytes of GDS",
           SPAN_ARGUMENTS(global->name), MOST_GDS_BYTES);
  }
  lds->gds_bytes = (uint32_t)end;
}

const struct module_lds *amdgpu_survey_lds(struct survey *survey) {
  const struct ir_module *module = survey->module;
  struct arena *arena = survey->arena;
  struct module_lds *lds = arena_new(arena, struct module_lds, 1);
  lds->first_kernel = IR_NO_INDEX;
  lds->capacity = amdgpu_module_subtarget(survey->options, arena->failure).chip.lds_bytes;
  bool has_gds = false;
  for (const struct ir_global *global = module->globals; global < module->globals + module->global_count; global++) {
    lds->has_variables |= is_in_lds(global);
    has_gds |= is_in_gds(global);
    if (is_emitted_kernel(global)) lds->first_kernel = min_u32(lds->first_kernel, global->index);
  }
  if (has_gds) lay_out_gds(module, lds, arena);
  if (!lds->has_variables || lds->first_kernel == IR_NO_INDEX) return lds;

  struct surveyor surveyor = {
      .module = module, .arena = arena, .lds = lds, .uses = arena_new(arena, struct span, module->global_count)};
  survey->scan(survey, is_not_kernel, summarize_uses, surveyor.uses);
  find_shared_variables(&surveyor);
  if (!lds->shared.count) return lds;

  survey->scan(survey, amdgpu_is_kernel, summarize_uses, surveyor.uses);
  surveyor.leads_to_lds = arena_new(arena, bool, module->global_count + 1);
  surveyor.seen_by = arena_new(arena, uint32_t, module->global_count + 1);
  lds->layouts = arena_new(arena, const struct amdgpu_lds_layout *, module->global_count);
  find_ways_to_lds(&surveyor);
  for (uint32_t i = lds->first_kernel; i < module->global_count; i++)
    if (is_emitted_kernel(&module->globals[i])) add_kernel(&surveyor, &module->globals[i]);
  return lds;
}

/* One function */

static const struct module_lds *lds_of(const struct function *function) { return amdgpu_module_of(function)->lds; }

void amdgpu_bind_lds(struct function *function, struct amdgpu_function *kernel) {
  const struct module_lds *lds = lds_of(function);
  const struct ir_metadata_table *table = &function->body->metadata;
  index_array own =
      lds->has_variables && !lds->layouts ? find_uses(function->body, function->arena).globals : (index_array){0};
  kernel->lds = lds->layouts ? lds->layouts[function->global->index]
                             : lay_out_kernel(function->module, lds->capacity, function->global, (index_array){0}, own,
                                              function->arena);
  struct ir_node given = ir_metadata_node(
      table, ir_attachment(function->body->attachments, SPAN("llvm.amdgcn.lds.kernel.id")), function->arena);
  if (given.count && lds->has_tables)
    dag_fail(function, FAILURE_UNSUPPORTED, "the module mixes lowered and unlowered LDS variables");
  kernel->kernel_id = (uint32_t)ir_node_bits(ir_node_element(table, given, 0, function->arena), kernel->lds->kernel_id);
}

static symbol_ref table_symbol(struct fragment *fragment, uint32_t global) {
  return fragment_format_name(fragment, OWN_LABEL "lds%u", global);
}

static const struct ir_global *plain_variable(const struct function *function, uint32_t global, const char *memory) {
  const struct ir_global *variable = &function->module->globals[global];
  if (variable->kind != IR_VARIABLE)
    dag_fail(function, FAILURE_UNSUPPORTED, "'%.*s' is an alias in %s", SPAN_ARGUMENTS(variable->name), memory);
  if (variable->initializer && !ir_constant_is_undefined(variable->initializer))
    dag_fail(function, FAILURE_UNSUPPORTED, "the %s variable '%.*s' has an initializer", memory,
             SPAN_ARGUMENTS(variable->name));
  return variable;
}

uint32_t amdgpu_gds_address(const struct function *function, uint32_t global) {
  return number_map_get(&lds_of(function)->gds_addresses, plain_variable(function, global, "GDS")->index);
}

uint32_t amdgpu_gds_bytes(const struct function *function) {
  uint32_t bytes = max_u32(lds_of(function)->gds_bytes, reserved_gds(function->global));
  return bytes ? min_u32(bytes, MOST_GDS_BYTES) : MOST_GDS_BYTES;
}

struct amdgpu_lds_place amdgpu_lds_place(struct function *function, uint32_t global) {
  const struct ir_global *variable = plain_variable(function, global, "LDS");
  const struct amdgpu_function *state = amdgpu_function_of(function);
  uint32_t address = state->is_kernel ? number_map_get(&state->lds->addresses, global)
                                      : absolute_address(function->module, variable, function->arena);
  if (address != MAP_ABSENT) return (struct amdgpu_lds_place){address, 0};

  const struct module_lds *lds = lds_of(function);
  uint32_t index = number_map_get(&lds->shared_indices, global);
  const struct shared_variable *shared = index == MAP_ABSENT ? NULL : &lds->shared.items[index];
  if (shared && shared->differs) return (struct amdgpu_lds_place){0, table_symbol(function->fragment, global)};
  if (shared && shared->address != MAP_ABSENT) return (struct amdgpu_lds_place){shared->address, 0};
  amdgpu_function_of(function)->names_missing_lds = true;
  return (struct amdgpu_lds_place){0, 0};
}

uint32_t amdgpu_static_lds_bytes(struct function *function) {
  const struct amdgpu_function *state = amdgpu_function_of(function);
  if (!state->is_kernel) dag_fail(function, FAILURE_UNSUPPORTED, "only a kernel knows the size of its LDS");
  return state->lds->bytes;
}

bool amdgpu_uses_dynamic_lds(const struct amdgpu_function *kernel) { return kernel->lds->has_dynamic; }
bool amdgpu_has_lds_tables(const struct function *function) { return lds_of(function)->has_tables; }
bool amdgpu_is_first_kernel(const struct function *function) {
  return lds_of(function)->first_kernel == function->global->index;
}

/* The tables of a module that is already lowered name its variables. */
static void define_absolute_variables(struct function *function) {
  const struct ir_module *module = function->module;
  for (uint32_t i = 0; i < module->global_count && module->globals[i].kind == IR_VARIABLE; i++) {
    uint32_t address =
        is_in_lds(&module->globals[i]) ? absolute_address(module, &module->globals[i], function->arena) : MAP_ABSENT;
    if (address == MAP_ABSENT) continue;
    fragment_add_definition(function->fragment, (struct symbol_definition){.value = address,
                                                                           .symbol = global_symbol(i),
                                                                           .place = PLACE_ABSOLUTE,
                                                                           .attributes.binding = BINDING_LOCAL});
  }
}

void amdgpu_emit_lds_tables(struct function *function) {
  const struct module_lds *lds = lds_of(function);
  if (!lds->has_variables || !amdgpu_is_first_kernel(function)) return;
  define_absolute_variables(function);
  if (!lds->has_tables) return;
  struct piece *piece = fragment_piece(function->fragment, standard_section(SECTION_READ_ONLY), 4);
  array_for_each (variable, &lds->shared) {
    if (!variable->differs) continue;
    fragment_define(function->fragment, table_symbol(function->fragment, variable->global), piece, piece->bytes.length,
                    0);
    array_for_each (kernel, &lds->kernels)
      fragment_integer(function->fragment, piece, number_map_get(&lds->layouts[*kernel]->addresses, variable->global),
                       4);
  }
}
