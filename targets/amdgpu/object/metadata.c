/* The MessagePack note of code objects 5 and 6. */
#include <msgpack/pack.h>

#include "targets/amdgpu/object/directives.h"
#include "targets/amdgpu/object/lds.h"
#include "targets/amdgpu/object/module.h"

static int append(void *buffer, const char *bytes, size_t size) {
  buffer_append(buffer, bytes, size);
  return 0;
}

static msgpack_packer packer_of(struct packed_list *list) { return (msgpack_packer){&list->bytes, append}; }
static struct packed_list new_list(struct arena *arena) { return (struct packed_list){.bytes.arena = arena}; }

static void pack_text(struct packed_list *list, struct span text) {
  msgpack_packer packer = packer_of(list);
  msgpack_pack_str(&packer, text.length);
  buffer_append(&list->bytes, text.data, text.length);
}

static void pack_nested(struct packed_list *list, const struct packed_list *inner, bool is_map) {
  msgpack_packer packer = packer_of(list);
  (is_map ? msgpack_pack_map : msgpack_pack_array)(&packer, inner->count);
  buffer_append(&list->bytes, inner->bytes.data, inner->bytes.length);
}

/* Starts an entry, whose value comes next. */
static msgpack_packer put_key(struct packed_list *map, const char *key) {
  pack_text(map, span_of(key));
  map->count++;
  return packer_of(map);
}

static void put_number(struct packed_list *map, const char *key, uint64_t number) {
  msgpack_packer packer = put_key(map, key);
  msgpack_pack_uint64(&packer, number);
}

static void put_flag(struct packed_list *map, const char *key, bool is_set) {
  msgpack_packer packer = put_key(map, key);
  (is_set ? msgpack_pack_true : msgpack_pack_false)(&packer);
}

/* Leaves out an empty one. */
static void put_text(struct packed_list *map, const char *key, struct span text) {
  if (!text.length) return;
  put_key(map, key);
  pack_text(map, text);
}

static void put_array(struct packed_list *map, const char *key, const struct packed_list *items) {
  put_key(map, key);
  pack_nested(map, items, false);
}

static void put_numbers(struct packed_list *map, const char *key, const uint32_t *numbers, unsigned count) {
  msgpack_packer packer = put_key(map, key);
  msgpack_pack_array(&packer, count);
  for (unsigned i = 0; i < count; i++) msgpack_pack_uint32(&packer, numbers[i]);
}

static void add_map(struct packed_list *array, const struct packed_list *map) {
  pack_nested(array, map, true);
  array->count++;
}

/* Arguments */

enum { NAMES, TYPES, BASE_TYPES, ACCESSES, QUALIFIERS, ARGUMENT_LISTS };

static struct ir_node attached(const struct function *function, const char *name) {
  return ir_metadata_node(&function->body->metadata, ir_attachment(function->body->attachments, span_of(name)),
                          function->arena);
}

static bool has_word(struct span words, const char *word) {
  while (words.length)
    if (span_is(span_split(&words, ' '), word)) return true;
  return false;
}

static const char *value_kind(const struct ir_type *type, const struct span facts[ARGUMENT_LISTS]) {
  struct span base = facts[BASE_TYPES];
  if (has_word(facts[QUALIFIERS], "pipe")) return "pipe";
  if (span_take(&base, "image") && base.length >= 4 && base.data[1] == 'd' && base.data[base.length - 1] == 't')
    return "image";
  if (span_is(facts[BASE_TYPES], "sampler_t")) return "sampler";
  if (span_is(facts[BASE_TYPES], "queue_t")) return "queue";
  if (type->kind != IR_TYPE_POINTER) return "by_value";
  return type->address_space == AMDGPU_SPACE_LDS ? "dynamic_shared_pointer" : "global_buffer";
}

static bool points_to_lds(const struct ir_type *type) {
  return type->kind == IR_TYPE_POINTER && type->address_space == AMDGPU_SPACE_LDS;
}

static void describe_pointer(struct packed_list *map, const struct ir_type *type,
                             const struct ir_attribute_set *attributes, const char *kind) {
  static const char *const spaces[] = {"generic", "global", "region", "local", "constant", "private"};
  bool is_plain = strcmp(kind, "global_buffer") == 0 || strcmp(kind, "dynamic_shared_pointer") == 0;
  if (is_plain && type->address_space < COUNT_OF(spaces))
    put_text(map, ".address_space", span_of(spaces[type->address_space]));
  if (points_to_lds(type)) put_number(map, ".pointee_align", max_u64(attributes->alignment, 1));
  if (!ir_has(attributes, IR_ATTRIBUTE_NOALIAS)) return;
  if (ir_has(attributes, IR_ATTRIBUTE_READONLY) || ir_has(attributes, IR_ATTRIBUTE_READNONE))
    put_text(map, ".actual_access", SPAN("read_only"));
  else if (ir_has(attributes, IR_ATTRIBUTE_WRITEONLY))
    put_text(map, ".actual_access", SPAN("write_only"));
}

static void add_argument(struct function *function, struct packed_list *arguments, uint32_t index,
                         const struct span facts[ARGUMENT_LISTS]) {
  static const char *const qualifiers[][2] = {
      {"const", ".is_const"}, {"restrict", ".is_restrict"}, {"volatile", ".is_volatile"}, {"pipe", ".is_pipe"}};
  const struct amdgpu_argument *argument = &amdgpu_function_of(function)->arguments[index];
  const struct ir_type *type = amdgpu_argument_type(function->global, index);
  const char *kind = value_kind(type, facts);
  struct packed_list map = new_list(function->arena);
  put_text(&map, ".name",
           facts[NAMES].length || !function->body->argument_names ? facts[NAMES]
                                                                  : function->body->argument_names[index]);
  put_text(&map, ".type_name", facts[TYPES]);
  put_number(&map, ".offset", argument->offset);
  put_number(&map, ".size", argument->size);
  put_text(&map, ".value_kind", span_of(kind));
  if (type->kind == IR_TYPE_POINTER)
    describe_pointer(&map, type, ir_parameter_attributes(function->global->attributes, index), kind);
  if (!span_is(facts[ACCESSES], "none")) put_text(&map, ".access", facts[ACCESSES]);
  for (size_t i = 0; i < COUNT_OF(qualifiers); i++)
    if (has_word(facts[QUALIFIERS], qualifiers[i][0])) put_flag(&map, qualifiers[i][1], true);
  add_map(arguments, &map);
}

enum condition { ALWAYS, IF_PRINTS, IF_DYNAMIC_LDS };

static const struct hidden_argument {
  const char *kind;
  uint8_t offset, size, condition;
  const char *unless; /* an attribute */
} hidden_arguments[] = {{"hidden_block_count_x", 0, 4, ALWAYS, NULL},
                        {"hidden_block_count_y", 4, 4, ALWAYS, NULL},
                        {"hidden_block_count_z", 8, 4, ALWAYS, NULL},
                        {"hidden_group_size_x", 12, 2, ALWAYS, NULL},
                        {"hidden_group_size_y", 14, 2, ALWAYS, NULL},
                        {"hidden_group_size_z", 16, 2, ALWAYS, NULL},
                        {"hidden_remainder_x", 18, 2, ALWAYS, NULL},
                        {"hidden_remainder_y", 20, 2, ALWAYS, NULL},
                        {"hidden_remainder_z", 22, 2, ALWAYS, NULL},
                        {"hidden_global_offset_x", 40, 8, ALWAYS, NULL},
                        {"hidden_global_offset_y", 48, 8, ALWAYS, NULL},
                        {"hidden_global_offset_z", 56, 8, ALWAYS, NULL},
                        {"hidden_grid_dims", 64, 2, ALWAYS, NULL},
                        {"hidden_printf_buffer", 72, 8, IF_PRINTS, NULL},
                        {"hidden_hostcall_buffer", 80, 8, ALWAYS, "amdgpu-no-hostcall-ptr"},
                        {"hidden_multigrid_sync_arg", 88, 8, ALWAYS, "amdgpu-no-multigrid-sync-arg"},
                        {"hidden_heap_v1", 96, 8, ALWAYS, "amdgpu-no-heap-ptr"},
                        {"hidden_default_queue", 104, 8, ALWAYS, "amdgpu-no-default-queue"},
                        {"hidden_completion_action", 112, 8, ALWAYS, "amdgpu-no-completion-action"},
                        {"hidden_dynamic_lds_size", 120, 4, IF_DYNAMIC_LDS, NULL},
                        {"hidden_queue_ptr", 200, 8, ALWAYS, "amdgpu-no-queue-ptr"}};

static void add_hidden_arguments(struct function *function, struct packed_list *arguments) {
  const struct amdgpu_function *state = amdgpu_function_of(function);
  bool holds[] = {true,
                  ir_find_named_metadata(function->module, SPAN("llvm.printf.fmts")).count ||
                      amdgpu_module_of(function)->printf,
                  amdgpu_uses_dynamic_lds(state)};
  for (uint32_t i = 0; i < function->global->type->count; i++)
    holds[IF_DYNAMIC_LDS] |= points_to_lds(function->global->type->members[i]);
  struct packed_list map = new_list(function->arena);
  for (const struct hidden_argument *hidden = hidden_arguments; hidden < hidden_arguments + COUNT_OF(hidden_arguments);
       hidden++) {
    if (!holds[hidden->condition]) continue;
    if (hidden->unless && ir_string_attribute(function->global->attributes->function, span_of(hidden->unless)).data)
      continue;
    map.bytes.length = map.count = 0;
    put_number(&map, ".offset", state->hidden_offset + hidden->offset);
    put_number(&map, ".size", hidden->size);
    put_text(&map, ".value_kind", span_of(hidden->kind));
    add_map(arguments, &map);
  }
}

static void put_arguments(struct function *function, struct packed_list *kernel) {
  static const char *const names[ARGUMENT_LISTS] = {"kernel_arg_name", "kernel_arg_type", "kernel_arg_base_type",
                                                    "kernel_arg_access_qual", "kernel_arg_type_qual"};
  struct ir_node lists[ARGUMENT_LISTS];
  for (unsigned i = 0; i < ARGUMENT_LISTS; i++) lists[i] = attached(function, names[i]);
  struct packed_list arguments = new_list(function->arena);
  for (uint32_t index = 0; index < function->global->type->count; index++) {
    if (amdgpu_is_hidden_argument(function->global, index)) break;
    struct span facts[ARGUMENT_LISTS];
    for (unsigned i = 0; i < ARGUMENT_LISTS; i++)
      facts[i] = ir_node_element(&function->body->metadata, lists[i], index, function->arena).string;
    add_argument(function, &arguments, index, facts);
  }
  if (amdgpu_function_of(function)->has_hidden_arguments) add_hidden_arguments(function, &arguments);
  put_array(kernel, ".args", &arguments);
}

/* Kernels */

static void put_tuple(const struct ir_metadata_table *table, struct packed_list *map, const char *key,
                      struct ir_node tuple, unsigned count) {
  uint32_t numbers[3];
  if (tuple.count < count) return;
  for (unsigned i = 0; i < count; i++)
    numbers[i] = (uint32_t)ir_node_bits(ir_node_element(table, tuple, i, map->bytes.arena), 0);
  put_numbers(map, key, numbers, count);
}

static void put_type_hint(const struct function *function, struct packed_list *map) {
  static const char *const integers[] = {"char", "short", "int", "long"};
  struct ir_node hint = attached(function, "vec_type_hint"),
                 sample = ir_node_element(&function->body->metadata, hint, 0, function->arena);
  if (sample.kind != IR_NODE_CONSTANT) return;
  const struct ir_type *type = sample.constant->type;
  if (!is_pow2(type->bits) || type->bits < 8 || type->bits > 64) return;
  struct buffer name = {.arena = function->arena};
  if (ir_holds_floats(type))
    buffer_text(&name, type->bits == 16 ? "half" : type->bits == 32 ? "float" : "double");
  else
    buffer_print(&name, "%s%s",
                 ir_node_bits(ir_node_element(&function->body->metadata, hint, 1, function->arena), 1) ? "" : "u",
                 integers[log2_floor(type->bits) - 3]);
  if (ir_is_vector(type)) buffer_print(&name, "%u", ir_lanes(type));
  put_text(map, ".vec_type_hint", buffer_span(&name));
}

static void put_language(const struct function *function, struct packed_list *map) {
  struct ir_named_metadata versions = ir_find_named_metadata(function->module, SPAN("opencl.ocl.version"));
  if (!versions.count) return;
  put_text(map, ".language", SPAN("OpenCL C"));
  put_tuple(&function->module->metadata, map, ".language_version",
            ir_metadata_node(&function->module->metadata, versions.nodes[0], function->arena), 2);
}

static void put_grid_limits(const struct ir_attribute_set *attributes, struct packed_list *map) {
  static const char *const keys[] = {".max_num_workgroups_x", ".max_num_workgroups_y", ".max_num_workgroups_z"};
  for (unsigned i = 0; i < COUNT_OF(keys); i++) {
    uint32_t most = amdgpu_attribute_number(attributes, SPAN("amdgpu-max-num-workgroups"), i, 0);
    if (most && most != UINT32_MAX) put_number(map, keys[i], most);
  }
}

const struct ir_global *amdgpu_runtime_handle(const struct function *function) {
  struct ir_node other =
      ir_node_element(&function->body->metadata, attached(function, "associated"), 0, function->arena);
  if (other.kind != IR_NODE_CONSTANT || other.constant->kind != IR_CONSTANT_GLOBAL) return NULL;
  return span_is(other.constant->global->section, ".amdgpu.kernel.runtime.handle") ? other.constant->global : NULL;
}

struct packed_list amdgpu_describe_kernel(struct function *function) {
  const struct amdgpu_function *state = amdgpu_function_of(function);
  const struct amdgpu_subtarget *gpu = amdgpu_subtarget_of(function);
  const struct ir_attribute_set *attributes = function->global->attributes->function;
  struct packed_list map = new_list(function->arena);
  struct buffer symbol = {.arena = function->arena};
  buffer_print(&symbol, "%.*s.kd", SPAN_ARGUMENTS(function->global->name));
  put_text(&map, ".name", function->global->name);
  put_text(&map, ".symbol", buffer_span(&symbol));
  put_language(function, &map);
  put_arguments(function, &map);
  put_number(&map, ".kernarg_segment_size", state->argument_bytes);
  put_number(&map, ".kernarg_segment_align", state->argument_alignment);
  put_number(&map, ".group_segment_fixed_size", amdgpu_static_lds_bytes(function));
  put_number(&map, ".wavefront_size", gpu->chip.wave_size);
  put_number(&map, ".max_flat_workgroup_size", state->max_workgroup);
  put_tuple(&function->body->metadata, &map, ".reqd_workgroup_size", attached(function, "reqd_work_group_size"), 3);
  put_tuple(&function->body->metadata, &map, ".workgroup_size_hint", attached(function, "work_group_size_hint"), 3);
  put_type_hint(function, &map);
  put_grid_limits(attributes, &map);
  const struct ir_global *handle = amdgpu_runtime_handle(function);
  put_text(&map, ".device_enqueue_symbol",
           handle ? handle->name : ir_string_attribute(attributes, SPAN("runtime-handle")));
  if (gpu->chip.has_workgroup_processors) put_number(&map, ".workgroup_processor_mode", !gpu->is_cu_mode);
  if (span_is(ir_string_attribute(attributes, SPAN("uniform-work-group-size")), "true"))
    put_number(&map, ".uniform_work_group_size", 1);
  if (ir_string_attribute(attributes, SPAN("device-init")).data)
    put_text(&map, ".kind", SPAN("init"));
  else if (ir_string_attribute(attributes, SPAN("device-fini")).data)
    put_text(&map, ".kind", SPAN("fini"));
  return map;
}

struct packed_list amdgpu_describe_formats(struct function *function) {
  const struct ir_metadata_table *table = &function->module->metadata;
  struct ir_named_metadata nodes = {0};
  if (amdgpu_is_first_kernel(function)) nodes = ir_find_named_metadata(function->module, SPAN("llvm.printf.fmts"));
  struct packed_list formats = new_list(function->arena);
  for (; formats.count < nodes.count; formats.count++)
    pack_text(&formats, ir_node_element(table, ir_metadata_node(table, nodes.nodes[formats.count], function->arena), 0,
                                        function->arena)
                            .string);
  array_for_each (format, &amdgpu_function_of(function)->formats) {
    pack_text(&formats, *format);
    formats.count++;
  }
  return formats;
}

void amdgpu_list_kernel(struct packed_list *kernels, struct packed_list entries, const struct amdgpu_chip *chip,
                        const struct amdgpu_usage *usage) {
  put_number(&entries, ".private_segment_fixed_size", usage->frame_bytes);
  put_flag(&entries, ".uses_dynamic_stack", usage->has_dynamic_stack);
  put_number(&entries, ".sgpr_count", usage->sgprs);
  put_number(&entries, ".vgpr_count", amdgpu_total_vgprs(usage));
  if (chip->has_accumulators) put_number(&entries, ".agpr_count", usage->agprs);
  put_number(&entries, ".sgpr_spill_count", usage->scalar_spills);
  put_number(&entries, ".vgpr_spill_count", usage->vector_spills);
  add_map(kernels, &entries);
}

void amdgpu_emit_metadata(struct fragment *fragment, const struct amdgpu_subtarget *gpu,
                          const struct packed_list *kernels, const struct packed_list *formats, bool has_text) {
  struct packed_list map = new_list(fragment->arena), whole = map;
  put_array(&map, "amdhsa.kernels", kernels);
  if (formats->count) put_array(&map, "amdhsa.printf", formats);
  put_text(&map, "amdhsa.target", span_of(amdgpu_target_id(gpu, fragment->arena)));
  put_numbers(&map, "amdhsa.version", (const uint32_t[]){1, 2}, 2);
  add_map(&whole, &map);
  amdgpu_emit_note(fragment, buffer_span(&whole.bytes), has_text);
}

void amdgpu_emit_note(struct fragment *fragment, struct span packed, bool has_text) {
  enum { NOTE_METADATA = 32 };
  struct piece *note =
      fragment_piece(fragment, (struct section){.name = SPAN(".note"), .type = SHT_NOTE, .flags = SHF_ALLOC}, 4);
  fragment_integer(fragment, note, sizeof "AMDGPU", 4);
  fragment_integer(fragment, note, packed.length, 4);
  fragment_integer(fragment, note, NOTE_METADATA, 4);
  buffer_append(&note->bytes, "AMDGPU\0", 8);
  buffer_append(&note->bytes, packed.data, packed.length);
  buffer_zeros(&note->bytes, -packed.length % 4);
  if (!has_text) return;
  buffer_text(&note->text, "\t.amdgpu_metadata\n");
  if (amdgpu_print_yaml(&note->text, packed))
    buffer_text(&note->text, "\t.end_amdgpu_metadata\n");
  else
    note->text.length = 0;
}
