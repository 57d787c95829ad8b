#include "tests/ir/print.h"

#include <inttypes.h>

#include "base/array.h"
#include "ir/debug_info.h"

/* Metadata nodes are numbered as they are first mentioned, and printed after the global that mentions them. */
struct printer {
  const struct ir_module *module;
  const struct ir_metadata_table *table;
  struct buffer *out;
  struct arena *arena;
  struct number_map shared_numbers, local_numbers;
  index_array mentioned;
  uint32_t printed;
};

#define print(...) buffer_print(printer->out, __VA_ARGS__)

static void print_string(struct printer *printer, struct span text) {
  print("\"");
  for (size_t i = 0; i < text.length; i++) {
    uint8_t byte = (uint8_t)text.data[i];
    print(byte >= ' ' && byte < 127 && byte != '"' && byte != '\\' ? "%c" : "\\%02X", byte);
  }
  print("\"");
}

static void print_field(struct printer *printer, const char *name, uint64_t value) {
  if (value) print(" %s=%" PRIu64, name, value);
}

static void print_flags(struct printer *printer, uint32_t flags) {
  static const char *const names[] = {"nuw",      "nsw",     "exact", "disjoint", "nneg",        "samesign", "inbounds",
                                      "volatile", "",        "nnan",  "ninf",     "nsz",         "arcp",     "contract",
                                      "afn",      "reassoc", "weak",  "cleanup",  "nontemporal", "invariant"};
  for (size_t i = 0; i < COUNT_OF(names); i++)
    if (flags >> i & 1) print(" %s", names[i]);
}

static void print_handle(struct printer *printer, ir_metadata handle);

static void print_constant(struct printer *printer, const struct ir_constant *constant) {
  static const char *const words[] = {[IR_CONSTANT_ZERO] = "zero", "undef", "poison", "", "", "data", "splat"};
  print("%s ", ir_type_name(constant->type).text);
  switch (constant->kind) {
  case IR_CONSTANT_INTEGER:
  case IR_CONSTANT_FLOAT:
    if (constant->kind == IR_CONSTANT_INTEGER && constant->type->bits <= 64) {
      print("%" PRIu64, constant->bits);
      return;
    }
    print("0x");
    for (uint32_t i = (constant->type->bits + 63) / 64; i--;)
      print("%0*" PRIx64, constant->type->bits > 64 ? 16 : 1, ir_constant_word(constant, i));
    return;
  case IR_CONSTANT_GLOBAL: print("@%.*s", SPAN_ARGUMENTS(constant->global->name)); return;
  case IR_CONSTANT_BLOCK_ADDRESS:
    print("@%.*s:b%u", SPAN_ARGUMENTS(constant->global->name), ir_addressed_block(constant));
    return;
  case IR_CONSTANT_METADATA: print_handle(printer, constant->metadata); return;
  case IR_CONSTANT_ASM:
    print("asm%s ", constant->assembly->has_side_effects ? " sideeffect" : "");
    print_string(printer, constant->assembly->text);
    print_string(printer, constant->assembly->constraints);
    return;
  case IR_CONSTANT_EXPRESSION:
    print("%s", ir_opcode_name(ir_as_expression(constant)->opcode));
    print_flags(printer, ir_as_expression(constant)->flags);
    print_field(printer, "predicate", ir_as_expression(constant)->predicate);
    if (ir_as_expression(constant)->source_type)
      print(" %s ", ir_type_name(ir_as_expression(constant)->source_type).text);
    break;
  default: print("%s", words[constant->kind]);
  }
  for (uint64_t i = 0; constant->kind == IR_CONSTANT_DATA && i < constant->type->count; i++)
    print(" %" PRIx64, ir_data_element(constant, i));
  for (uint32_t i = 0; i < constant->operand_count && printer->out->length < 1U << 28; i++) {
    print(i ? ", " : "(");
    print_constant(printer, constant->operands[i]);
  }
  if (constant->operand_count) print(")");
}

static void print_handle(struct printer *printer, ir_metadata handle) {
  struct ir_node node = ir_metadata_node(printer->table, handle, printer->arena);
  struct ir_di expression;
  ir_metadata_di(printer->table, handle, &expression, printer->arena);
  if (node.kind == IR_NODE_NULL) {
    print("null");
  } else if (node.kind == IR_NODE_STRING) {
    print_string(printer, node.string);
  } else if (node.kind == IR_NODE_CONSTANT) {
    print_constant(printer, node.constant);
  } else if (expression.kind == IR_DI_EXPRESSION) {
    print("expression(");
    for (uint32_t i = 0; i < expression.operation_count; i++)
      print("%s%" PRIx64, i ? " " : "", expression.operations[i]);
    print(")");
  } else {
    bool is_shared = printer->module->is_text || handle <= printer->table->shared_count;
    uint32_t *number =
        number_map_at(printer->arena, is_shared ? &printer->shared_numbers : &printer->local_numbers, handle);
    if (*number == MAP_ABSENT) {
      *number = printer->mentioned.count;
      array_push(printer->arena, &printer->mentioned, handle);
    }
    print("!%u", *number);
  }
}

static void print_link(struct printer *printer, const char *name, ir_metadata handle) {
  if (!handle) return;
  print(" %s=", name);
  print_handle(printer, handle);
}

static void print_debug_node(struct printer *printer, ir_metadata handle) {
  struct ir_di node;
  ir_metadata_di(printer->table, handle, &node, printer->arena);
#define X(name, spelling, bits) | (bits)
  node.flags &= 0 IR_DI_FLAGS(X);
  node.subprogram_flags &= 0 IR_DI_SUBPROGRAM_FLAGS(X);
#undef X
#define N(field) print_field(printer, #field, node.field)
#define L(field) print_link(printer, #field, node.field)
  N(kind), N(tag), N(encoding), N(line), N(column), N(scope_line), N(flags), N(subprogram_flags), N(index);
  N(alignment), N(is_unsigned), N(is_default), N(address_space), N(size), N(offset), N(value);
  L(name), L(linkage_name), L(directory), L(checksum), L(scope), L(file), L(unit), L(inlined_at), L(type);
  L(containing_type), L(declaration), L(entity), L(extra), L(expression), L(count), L(lower_bound), L(upper_bound);
  L(elements), L(template_parameters), L(retained_types), L(globals), L(imports);
#undef N
#undef L
}

static void print_mentioned(struct printer *printer) {
  for (; printer->printed < printer->mentioned.count; printer->printed++) {
    ir_metadata handle = printer->mentioned.items[printer->printed];
    struct ir_node node = ir_metadata_node(printer->table, handle, printer->arena);
    print("!%u =", printer->printed);
    if (node.kind == IR_NODE_DEBUG) print_debug_node(printer, handle);
    for (uint32_t i = 0; i < node.count; i++) {
      print(i ? ", " : " ");
      print_handle(printer, node.elements[i]);
    }
    print("\n");
  }
}

static void print_attachment(struct printer *printer, const struct ir_attachment *attachment) {
  print(" !%.*s ", SPAN_ARGUMENTS(attachment->name));
  print_handle(printer, attachment->node);
}

static void print_attribute_set(struct printer *printer, const char *place, uint32_t index,
                                const struct ir_attribute_set *set) {
  static const char *const names[] = {
#define X(name, spelling, number) spelling,
      IR_ATTRIBUTES(X)
#undef X
  };
  size_t before = printer->out->length;
  print(index == IR_NO_INDEX ? " %s{" : " %s%u{", place, index);
  size_t start = printer->out->length;
  for (enum ir_attribute i = 0; i < IR_ATTRIBUTE_COUNT; i++)
    if (ir_has(set, i)) print(" %s", names[i]);
  print_field(printer, "align", set->alignment);
  print_field(printer, "alignstack", set->stack_alignment);
  print_field(printer, "dereferenceable", set->dereferenceable);
  print_field(printer, "from", set->range_start);
  print_field(printer, "to", set->range_end);
  print_field(printer, "nofpclass", set->nofpclass);
  if (set->type) print(" %s", ir_type_name(set->type).text);
  for (uint32_t i = 0; i < set->string_count; i++)
    print(" %.*s=%.*s", SPAN_ARGUMENTS(set->strings[i].key), SPAN_ARGUMENTS(set->strings[i].value));
  if (printer->out->length == start)
    printer->out->length = before;
  else
    print(" }");
}

static void print_attributes(struct printer *printer, const struct ir_attributes *attributes) {
  print_attribute_set(printer, "", IR_NO_INDEX, attributes->function);
  print_attribute_set(printer, "result", IR_NO_INDEX, attributes->result);
  for (uint32_t i = 0; i < attributes->parameter_count; i++)
    print_attribute_set(printer, "", i, attributes->parameters[i]);
}

static void print_value(struct printer *printer, const struct ir_body *body, ir_value value) {
  if (value == IR_NO_VALUE)
    print("none");
  else if (ir_is_constant(value))
    print_constant(printer, ir_value_constant(body, value));
  else
    print("%%%u", value);
}

static void print_location(struct printer *printer, const struct ir_body *body, uint32_t index) {
  if (!index) return;
  print(" at %u:%u", body->locations[index].line, body->locations[index].column);
  print_link(printer, "scope", body->locations[index].scope);
  print_link(printer, "inlined_at", body->locations[index].inlined_at);
}

static void print_call(struct printer *printer, const struct ir_call *call) {
  if (call->intrinsic > IR_INTRINSIC_OTHER) print(" intrinsic=%s", ir_intrinsics[call->intrinsic].name);
  if (call->type->variadic) print_field(printer, "fixed", call->type->count);
  print_field(printer, "convention", call->convention);
  print_field(printer, "tail", call->tail);
  print_attributes(printer, call->attributes);
  for (uint32_t i = 0; i < call->bundle_count; i++)
    print(" bundle %.*s %u+%u", SPAN_ARGUMENTS(call->bundles[i].tag), call->bundles[i].first_operand,
          call->bundles[i].operand_count);
}

static void print_instruction(struct printer *printer, const struct ir_body *body, uint32_t index) {
  const struct ir_instruction *instruction = &body->instructions[index];
  enum ir_opcode opcode = instruction->opcode;
  print("  %%%u = %s %s", index, ir_type_name(instruction->type).text, ir_opcode_name(opcode));
  print_flags(printer, instruction->flags);
  for (uint32_t i = 0; i < instruction->operand_count; i++) {
    print(i ? ", " : " ");
    print_value(printer, body, instruction->operands[i]);
  }
  if (instruction->predicate) print(" %s", ir_predicate_name(instruction->predicate));
  if (instruction->alignment_log2) print(" align=%llu", 1ULL << instruction->alignment_log2);
  if (opcode == IR_GETELEMENTPTR || opcode == IR_ALLOCA) print(" of %s", ir_type_name(instruction->source_type).text);
  if (opcode == IR_ATOMICRMW) print(" %s", ir_rmw_name(instruction->atomic.operation));
  if (opcode >= IR_LOAD && opcode <= IR_FENCE && instruction->atomic.ordering) {
    print(" ordering=%d scope=", instruction->atomic.ordering);
    print_string(printer, body->sync_scopes[instruction->atomic.scope]);
    print_field(printer, "failure", instruction->atomic.failure_ordering);
  }
  if (opcode == IR_EXTRACTVALUE || opcode == IR_INSERTVALUE)
    for (uint32_t i = 0; i < instruction->index_count; i++) print(" .%u", ir_indices(instruction)[i]);
  if (ir_is_call(opcode)) print_call(printer, instruction->call);
  print_location(printer, body, instruction->location);
}

static void print_block(struct printer *printer, const struct ir_body *body, uint32_t index) {
  const struct ir_block *block = &body->blocks[index];
  print("b%u:%s", index, block->address_taken ? " taken" : "");
  for (uint32_t i = 0; i < block->predecessor_count; i++)
    print("%s b%u", i ? "" : " from", block->predecessors[i].block);
  if (block->dominator != IR_NO_INDEX) print(" dominator b%u", block->dominator);
  print(block->position == IR_NO_INDEX ? " unreachable\n" : "\n");
  if (block->position == IR_NO_INDEX) return;
  for (uint32_t i = block->first; i < block->end; i++) {
    print_instruction(printer, body, i);
    if (i + 1 < block->end) print("\n");
  }
  const uint32_t *weights = ir_branch_weights(body, block, printer->arena);
  for (uint32_t i = 0; i < block->successor_count; i++) {
    print("%s b%u", i ? "" : " ->", block->successors[i].block);
    if (weights) print("*%u", weights[i]);
  }
  print("\n");
}

static void print_body(struct printer *printer, const struct ir_body *body) {
  printer->table = &body->metadata;
  printer->local_numbers = (struct number_map){0};
  for (uint32_t i = 0; i < body->attachments.count; i++) print_attachment(printer, &body->attachments.items[i]);
  for (uint32_t i = 0; body->argument_names && i < body->argument_count; i++)
    print(" name%u=%.*s", i, SPAN_ARGUMENTS(body->argument_names[i]));
  print(body->is_irreducible ? " irreducible\n" : "\n");
  for (uint32_t i = 0; i < body->block_count; i++) print_block(printer, body, i);
  for (uint32_t i = 0; i < body->instruction_attachments.count; i++) {
    print("  on %%%u", body->instruction_attachments.items[i].instruction);
    print_attachment(printer, &body->instruction_attachments.items[i]);
    print("\n");
  }
  for (uint32_t i = 0; i < body->debug_record_count; i++) {
    const struct ir_debug_record *record = &body->debug_records[i];
    print("  before %%%u %s ", record->instruction, (const char *[]){"value", "declare", "label"}[record->kind]);
    print_value(printer, body, record->value);
    print_link(printer, "variable", record->variable);
    print_link(printer, "expression", record->expression);
    print_location(printer, body, record->location);
    print("\n");
  }
}

static void print_part(struct printer *printer, const char *name, const struct ir_constant *constant) {
  if (!constant) return;
  print(" %s ", name);
  print_constant(printer, constant);
}

static void print_global(struct printer *printer, const struct ir_global *global) {
  print("%s @%.*s: %s", (const char *[]){"variable", "function", "alias", "ifunc"}[global->kind],
        SPAN_ARGUMENTS(global->name), ir_type_name(global->type).text);
#define N(field) print_field(printer, #field, global->field)
  N(linkage), N(visibility), N(unnamed_addr), N(tls_model), N(dso_local), N(is_constant), N(externally_initialized);
  N(convention), N(address_space), N(alignment), N(type->size), N(type->alignment);
#undef N
  if (global->section.length) print(" section=%.*s", SPAN_ARGUMENTS(global->section));
  if (global->comdat) print(" comdat=%.*s/%d", SPAN_ARGUMENTS(global->comdat->name), global->comdat->kind);
  print_attributes(printer, global->attributes);
  print_part(printer, "=", ir_initializer(printer->module, global, printer->arena));
  print_part(printer, "personality", global->personality);
  print_part(printer, "prefix", global->prefix);
  print_part(printer, "prologue", global->prologue);
  for (uint32_t i = 0; i < global->attachments.count; i++) print_attachment(printer, &global->attachments.items[i]);
}

void print_module(const struct ir_module *module, struct buffer *out, struct arena *arena) {
  struct printer *printer = &(struct printer){.module = module, .table = &module->metadata, .out = out, .arena = arena};
  if (module->triple.length) print("triple %.*s\n", SPAN_ARGUMENTS(module->triple));
  if (module->assembly.length) print("asm\n%.*s", SPAN_ARGUMENTS(module->assembly));
  for (const struct ir_global *global = module->globals; global < module->globals + module->global_count; global++) {
    if (global->intrinsic) continue; /* LLVM's tools add, remove and rename these */
    print_global(printer, global);
    if (global->kind == IR_FUNCTION && global->is_defined)
      print_body(printer, ir_decode(module, global, arena));
    else
      print("\n");
    print_mentioned(printer);
    printer->table = &module->metadata;
  }
  for (uint32_t i = 0; i < module->named_metadata_count; i++) {
    print("!%.*s =", SPAN_ARGUMENTS(module->named_metadata[i].name));
    for (uint32_t j = 0; j < module->named_metadata[i].count; j++) {
      print(" ");
      print_handle(printer, module->named_metadata[i].nodes[j]);
    }
    print("\n");
  }
  print_mentioned(printer);
}
