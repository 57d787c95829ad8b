/* Carries the use of registers and stack up the call graph, and completes each kernel with it. */
#include "targets/amdgpu/machine/instructions.h"
#include "targets/amdgpu/object/directives.h"
#include "targets/amdgpu/object/function.h"
#include "targets/amdgpu/object/module.h"

/* Then come the callees' global indices, for a kernel its descriptor and its metadata, and the printf formats.
 * Shards store it. It grows only at its end, and the fields that a stored one lacks are zero. */
struct summary {
  uint32_t size; /* of this struct, plus SIZED */
  uint32_t function, callee_count;
  uint32_t vgpr_limit; /* of a kernel, or else 0 */
  uint32_t entry_count, entry_bytes, format_count, format_bytes;
  struct amdgpu_usage usage;
};

/* Tells a size from the function's index, with which the summaries of version 1 shards start. */
#define SIZED (1U << 31)

_Static_assert(offsetof(struct summary, usage.calls_indirectly) == 60, "add fields only at the end of the usage");

enum { UNKNOWN_CALLEE = UINT32_MAX, ASSEMBLED_METADATA = UINT32_MAX /* in place of a function */ };

static uint32_t callee_index(const struct function *function, symbol_ref symbol) {
  const struct ir_global *global =
      symbol_kind(symbol) == SYMBOL_GLOBAL
          ? &function->module->globals[symbol_index(symbol)]
          : ir_find_global(function->module, fragment_symbol_name(function->fragment, symbol));
  while (global && global->kind == IR_ALIAS && global->initializer->kind == IR_CONSTANT_GLOBAL)
    global = global->initializer->global;
  return global ? global->index : UNKNOWN_CALLEE;
}

void amdgpu_summarize(struct function *function, struct amdgpu_usage usage, const symbol_ref *callees,
                      uint32_t callee_count) {
  const struct amdgpu_function *state = amdgpu_function_of(function);
  struct buffer *out = &function->fragment->summary;
  struct packed_list entries = {0}, formats = amdgpu_describe_formats(function);
  if (state->is_kernel) {
    usage.max_workgroup = state->max_workgroup;
    usage.is_cu_mode = amdgpu_subtarget_of(function)->is_cu_mode;
    uint32_t agprs =
        amdgpu_attribute_number(function->global->attributes->function, SPAN("amdgpu-agpr-alloc"), 0, UINT32_MAX);
    usage.outside_agprs = agprs > 256 ? UINT32_MAX : agprs + 1;
    entries = amdgpu_describe_kernel(function);
    const struct ir_global *handle = amdgpu_runtime_handle(function);
    usage.runtime_handle = handle ? handle->index + 1 : 0;
    usage.sgprs = max_u32(usage.sgprs, amdgpu_preloads(amdgpu_chip_of(function), state).sgprs);
    usage.vgprs = max_u32(usage.vgprs, amdgpu_chip_of(function)->has_packed_ids ? 1 : state->dimensions);
  }
  bool may_point_outside = usage.calls_indirectly && amdgpu_module_of(function)->declares_functions;
  struct summary summary = {SIZED | sizeof summary,
                            function->global->index,
                            callee_count + may_point_outside,
                            state->is_kernel ? state->vgpr_limit : 0,
                            entries.count,
                            (uint32_t)entries.bytes.length,
                            formats.count,
                            (uint32_t)formats.bytes.length,
                            usage};
  buffer_append(out, &summary, sizeof summary);
  for (uint32_t i = 0; i < callee_count; i++) buffer_integer(out, callee_index(function, callees[i]), 4, false);
  if (may_point_outside) buffer_integer(out, UNKNOWN_CALLEE, 4, false);
  if (state->is_kernel) amdgpu_start_descriptor(function, buffer_extend(out, AMDGPU_DESCRIPTOR_BYTES));
  buffer_append(out, entries.bytes.data, entries.bytes.length);
  buffer_append(out, formats.bytes.data, formats.bytes.length);
}

void amdgpu_summarize_assembled_metadata(struct fragment *fragment) {
  struct summary summary = {SIZED | sizeof summary, .function = ASSEMBLED_METADATA};
  buffer_append(&fragment->summary, &summary, sizeof summary);
}

/* The call graph */

enum visit { UNSEEN, OPEN, DONE };

struct call_node {
  struct summary own;
  const uint8_t *rest; /* what follows the summary */
  uint32_t next_callee;
  uint8_t visit;
  bool may_call_any, calls_outside; /* by recursion or a pointer; a function that the module does not define */
  uint32_t sgprs, vgprs, agprs, callee_bytes;
  bool has_dynamic_stack;
};

struct call_graph {
  struct arena *arena;
  ARRAY(struct call_node) nodes;
  struct number_map indices;
  index_array stack;
  uint32_t most_sgprs, most_vgprs, most_agprs; /* of any function that can be called */
  bool any_calls_outside, has_assembled_metadata;
  struct packed_list formats; /* of all functions */
};

/* Summaries may come from a shard. */
static void require(struct arena *arena, bool condition) {
  if (!condition) fail(arena->failure, FAILURE_INPUT, "a stored function summary is damaged");
}

static size_t read_first_summary(struct arena *arena, struct span text, struct summary *summary) {
  struct {
    uint32_t head[2], usage[8], rest[5];
  } old;
  require(arena, text.length >= sizeof old);
  memcpy(&old, text.data, sizeof old);
  memcpy((char *)summary + offsetof(struct summary, function), old.head, sizeof old.head);
  memcpy((char *)summary + offsetof(struct summary, vgpr_limit), old.rest, sizeof old.rest);
  memcpy(&summary->usage, old.usage, sizeof old.usage);
  return sizeof old;
}

/* Fills in a zeroed summary, and returns its stored size. */
static size_t read_summary(struct arena *arena, struct span text, struct summary *summary) {
  uint32_t size;
  require(arena, text.length >= sizeof size);
  memcpy(&size, text.data, sizeof size);
  if (!(size & SIZED)) return read_first_summary(arena, text, summary);
  size -= SIZED;
  require(arena, size >= offsetof(struct summary, usage) && size <= sizeof *summary && size <= text.length);
  memcpy(summary, text.data, size);
  return size;
}

/* Later sums and quotients rely on these bounds. */
static bool is_possible(const struct amdgpu_usage *usage) {
  enum { MOST_REGISTERS = 512 };
  return usage->sgprs <= MOST_REGISTERS && usage->vgprs <= MOST_REGISTERS && usage->agprs <= MOST_REGISTERS &&
         usage->max_workgroup <= AMDGPU_LARGEST_WORKGROUP;
}

/* A fragment may hold several functions. */
static void read_summaries(struct call_graph *graph, struct span text) {
  while (text.length) {
    struct call_node node = {0};
    size_t head = read_summary(graph->arena, text, &node.own);
    node.rest = (const uint8_t *)text.data + head;
    const struct summary *own = &node.own;
    uint64_t size = head + 4 * (uint64_t)own->callee_count + (own->vgpr_limit ? AMDGPU_DESCRIPTOR_BYTES : 0) +
                    own->entry_bytes + own->format_bytes;
    require(graph->arena, text.length >= size && is_possible(&own->usage));
    buffer_append(&graph->formats.bytes, text.data + size - own->format_bytes, own->format_bytes);
    graph->formats.count += own->format_count;
    text = (struct span){text.data + size, text.length - size};
    if (own->function == ASSEMBLED_METADATA) {
      graph->has_assembled_metadata = true;
      continue;
    }
    node.sgprs = own->usage.sgprs;
    node.vgprs = own->usage.vgprs;
    node.agprs = own->usage.agprs;
    node.callee_bytes = own->usage.outgoing_bytes;
    node.may_call_any = own->usage.calls_indirectly;
    node.has_dynamic_stack = own->usage.has_dynamic_stack;
    if (!own->vgpr_limit) {
      graph->most_sgprs = max_u32(graph->most_sgprs, node.sgprs);
      graph->most_vgprs = max_u32(graph->most_vgprs, node.vgprs);
      graph->most_agprs = max_u32(graph->most_agprs, node.agprs);
    }
    *number_map_at(graph->arena, &graph->indices, own->function) = graph->nodes.count;
    array_push(graph->arena, &graph->nodes, node);
  }
}

static uint32_t stack_bytes(const struct call_node *node) {
  return (uint32_t)min_u64((uint64_t)node->own.usage.frame_bytes + node->callee_bytes, UINT32_MAX);
}

static void add_callee(struct call_node *caller, const struct call_node *callee) {
  caller->sgprs = max_u32(caller->sgprs, callee->sgprs);
  caller->vgprs = max_u32(caller->vgprs, callee->vgprs);
  caller->agprs = max_u32(caller->agprs, callee->agprs);
  caller->may_call_any |= callee->may_call_any || callee->visit == OPEN;
  caller->calls_outside |= callee->calls_outside;
  caller->has_dynamic_stack |= callee->has_dynamic_stack;
  if (callee->visit == DONE) caller->callee_bytes = max_u32(caller->callee_bytes, stack_bytes(callee));
}

static void visit_callees(struct call_graph *graph, uint32_t root) {
  if (graph->nodes.items[root].visit == UNSEEN) array_push(graph->arena, &graph->stack, root);
  while (graph->stack.count) {
    struct call_node *node = &graph->nodes.items[array_last(&graph->stack)];
    node->visit = node->next_callee < node->own.callee_count ? OPEN : DONE;
    if (node->visit == DONE) {
      graph->stack.count--;
      continue;
    }
    uint32_t callee =
        number_map_get(&graph->indices, load_integer(node->rest + 4 * (size_t)node->next_callee, 4, false));
    if (callee != MAP_ABSENT && graph->nodes.items[callee].visit == UNSEEN) {
      array_push(graph->arena, &graph->stack, callee);
      continue;
    }
    node->next_callee++;
    if (callee != MAP_ABSENT)
      add_callee(node, &graph->nodes.items[callee]);
    else
      node->calls_outside = graph->any_calls_outside = true;
  }
}

/* Code outside the module has the registers of a function without attributes. A kernel fixes the border between VGPRs
 * and AGPRs. Unless it states one, they are all VGPRs, and half as many AGPRs follow as far as there is room. Returns
 * false if a workgroup does not fit. */
static bool allow_for_outside(struct amdgpu_usage *usage, const struct amdgpu_chip *chip) {
  uint32_t plain = amdgpu_register_room(chip, AMDGPU_LARGEST_WORKGROUP, usage->is_cu_mode, 1);
  uint32_t room = amdgpu_register_room(chip, usage->max_workgroup, usage->is_cu_mode, 1);
  uint32_t vgprs = min_u32(plain, 256), agprs = chip->has_accumulators ? plain / 2 : 0;
  if (agprs && (!usage->outside_agprs || usage->outside_agprs == UINT32_MAX)) {
    agprs = usage->max_workgroup ? min_u32(agprs, room - plain) : 0;
  } else if (agprs) {
    agprs = (uint32_t)align_up(usage->outside_agprs - 1, 4);
    vgprs = agprs < plain ? plain - agprs : plain;
  }
  usage->sgprs = chip->sgprs;
  usage->vgprs = max_u32(usage->vgprs, vgprs);
  usage->agprs = max_u32(usage->agprs, agprs);
  /* A stored summary, which lacks the field, must not be refused. */
  return !usage->outside_agprs || amdgpu_total_vgprs(usage) <= room;
}

static _Noreturn void refuse_outside(const struct fragment *fragment, const struct summary *kernel) {
  fail(fragment->arena->failure, FAILURE_UNSUPPORTED,
       "the kernel '%.*s' calls a function outside the module, and a workgroup of %u leaves no room for the registers "
       "that it may use; link the bitcode first, or limit \"amdgpu-flat-work-group-size\" to 512",
       SPAN_ARGUMENTS(fragment->context->symbols[kernel->function].name), kernel->usage.max_workgroup);
}

static struct amdgpu_usage total_usage(const struct call_graph *graph, const struct call_node *kernel,
                                       const struct amdgpu_chip *chip, const struct fragment *fragment) {
  struct amdgpu_usage usage = kernel->own.usage;
  bool reaches_any = kernel->may_call_any || kernel->calls_outside; /* which may call back */
  usage.sgprs = max_u32(kernel->sgprs, reaches_any ? graph->most_sgprs : 0);
  usage.vgprs = max_u32(kernel->vgprs, reaches_any ? graph->most_vgprs : 0);
  usage.agprs = max_u32(kernel->agprs, reaches_any ? graph->most_agprs : 0);
  bool reaches_outside = kernel->calls_outside || (kernel->may_call_any && graph->any_calls_outside);
  if (reaches_outside && !allow_for_outside(&usage, chip)) refuse_outside(fragment, &kernel->own);
  usage.sgprs += chip->extra_sgprs;
  usage.frame_bytes = stack_bytes(kernel);
  usage.has_dynamic_stack = kernel->has_dynamic_stack || reaches_any;
  return usage;
}

/* The object */

/* The runtime looks up an enqueued block's kernel and its handle by name, whatever their linkage was. */
static struct symbol_attributes export_block(struct fragment *fragment, uint32_t function, uint32_t handle) {
  struct symbol_attributes attributes = {.binding = BINDING_GLOBAL, .other = STV_PROTECTED};
  fragment_declare(fragment, global_symbol(function), attributes);
  fragment_declare(fragment, global_symbol(handle), (struct symbol_attributes){.binding = BINDING_GLOBAL});
  return attributes;
}

static void emit_descriptor(struct fragment *fragment, uint32_t function, struct symbol_attributes attributes,
                            const uint8_t descriptor[AMDGPU_DESCRIPTOR_BYTES]) {
  enum { ENTRY_OFFSET = 16 };
  const struct module_symbol *kernel = &fragment->context->symbols[function];
  struct piece *piece = fragment_piece(fragment, standard_section(SECTION_READ_ONLY), AMDGPU_DESCRIPTOR_BYTES);
  buffer_append(&piece->bytes, descriptor, ENTRY_OFFSET);
  fragment_reference(fragment, piece, REFERENCE_RELATIVE, 8, global_symbol(function), ENTRY_OFFSET);
  buffer_append(&piece->bytes, descriptor + ENTRY_OFFSET + 8, AMDGPU_DESCRIPTOR_BYTES - ENTRY_OFFSET - 8);
  symbol_ref symbol = fragment_format_name(fragment, "%.*s.kd", SPAN_ARGUMENTS(kernel->name));
  fragment_define(fragment, symbol, piece, 0, AMDGPU_DESCRIPTOR_BYTES);
  fragment_declare(fragment, symbol,
                   (struct symbol_attributes){attributes.binding, STT_OBJECT, attributes.other, false});

  /* The linker must resolve the entry's offset. */
  if (attributes.other == STV_DEFAULT && attributes.binding != BINDING_LOCAL)
    fragment_declare(fragment, global_symbol(function), (struct symbol_attributes){.other = STV_PROTECTED});
}

/* Instructions are fetched ahead, so some must follow the last. */
static void pad_code(struct fragment *fragment, const struct amdgpu_chip *chip) {
  enum { S_NOP = 0xbf800000, S_CODE_END = 0xbf9f0000 };
  bool marks_end = amdgpu_has(chip, AMDGPU_S_CODE_END);
  struct piece *piece = fragment_piece(fragment, standard_section(SECTION_TEXT), marks_end ? 4 : 64);
  for (unsigned i = 0; i < (marks_end ? 128 : 256); i++)
    fragment_integer(fragment, piece, marks_end ? S_CODE_END : S_NOP, 4);
  buffer_print(&piece->text, "\t.fill\t%zu, 4, %#x\n", piece->bytes.length / 4, marks_end ? S_CODE_END : S_NOP);
}

/* From these lines an assembler makes all that emit_descriptor does. */
static void print_descriptor(struct fragment *fragment, uint32_t function, const struct amdgpu_chip *chip,
                             const struct amdgpu_usage *usage, const uint8_t descriptor[AMDGPU_DESCRIPTOR_BYTES]) {
  struct piece *piece = fragment_piece(fragment, standard_section(SECTION_READ_ONLY), AMDGPU_DESCRIPTOR_BYTES);
  buffer_append(&piece->bytes, descriptor, AMDGPU_DESCRIPTOR_BYTES);
  buffer_text(&piece->text, "\t.amdhsa_kernel ");
  fragment_print_symbol(fragment, &piece->text, global_symbol(function));
  buffer_byte(&piece->text, '\n');
  amdgpu_print_descriptor(&piece->text, chip, usage, descriptor);
  buffer_text(&piece->text, "\t.end_amdhsa_kernel\n");
}

void amdgpu_finish_object(const struct options *options, const struct span *summaries, size_t count,
                          struct fragment *fragment) {
  struct arena *arena = fragment->arena;
  struct amdgpu_subtarget gpu = amdgpu_module_subtarget(options, arena->failure);
  struct call_graph graph = {.arena = arena, .formats.bytes.arena = arena};
  for (size_t i = 0; i < count; i++) read_summaries(&graph, summaries[i]);
  for (uint32_t i = 0; i < graph.nodes.count; i++) visit_callees(&graph, i);

  struct packed_list kernels = {.bytes.arena = arena};
  bool has_text = options->file_type == FILE_ASSEMBLY;
  array_for_each (node, &graph.nodes) {
    const struct summary *own = &node->own;
    if (!own->vgpr_limit) continue;
    require(arena, own->function < fragment->context->symbol_count &&
                       own->usage.runtime_handle <= fragment->context->symbol_count);
    const uint8_t *next = node->rest + 4 * (size_t)own->callee_count;
    struct amdgpu_chip chip = gpu.chip;
    amdgpu_set_wave_size(&chip, amdgpu_descriptor_wave_size(next));
    struct amdgpu_usage usage = total_usage(&graph, node, &chip, fragment);
    if (usage.frame_bytes > chip.max_scratch)
      fail(arena->failure, FAILURE_UNSUPPORTED, "the kernel '%.*s' needs %u bytes of stack, and %s allows %u",
           SPAN_ARGUMENTS(fragment->context->symbols[own->function].name), usage.frame_bytes, gpu.chip.name,
           chip.max_scratch);
    uint8_t descriptor[AMDGPU_DESCRIPTOR_BYTES];
    memcpy(descriptor, next, sizeof descriptor);
    amdgpu_complete_descriptor(&chip, &usage, descriptor);
    struct symbol_attributes attributes = fragment->context->symbols[own->function].attributes;
    if (usage.runtime_handle) attributes = export_block(fragment, own->function, usage.runtime_handle - 1);
    if (has_text)
      print_descriptor(fragment, own->function, &chip, &usage, descriptor);
    else
      emit_descriptor(fragment, own->function, attributes, descriptor);
    amdgpu_add_figures(fragment, fragment->context->symbols[own->function].name, &chip, &usage,
                       amdgpu_descriptor_lds_bytes(descriptor));

    struct packed_list entries = {.bytes.arena = arena, .count = own->entry_count};
    buffer_append(&entries.bytes, next + sizeof descriptor, own->entry_bytes);
    amdgpu_list_kernel(&kernels, entries, &gpu.chip, &usage);
  }
  if (graph.nodes.count) pad_code(fragment, &gpu.chip);
  if (kernels.count || graph.formats.count || !graph.has_assembled_metadata)
    amdgpu_emit_metadata(fragment, &gpu, &kernels, &graph.formats, has_text);
}
