#include "ir/make/builder.h"

#include "ir/make/check.h"

void ir_start_body(struct ir_builder *builder, const struct ir_module *module, const struct ir_global *function,
                   uint32_t expected_instructions, struct arena *arena) {
  uint32_t argument_count = (uint32_t)function->type->count;
  *builder = (struct ir_builder){.arena = arena,
                                 .body = arena_raw(arena, struct ir_body, 1),
                                 .types = ir_overlay_types(module->types, arena),
                                 .block_start = argument_count};
  *builder->body = (struct ir_body){
      .module = module, .function = function, .argument_count = argument_count, .metadata = module->metadata};
  array_expect(arena, &builder->instructions, (size_t)argument_count + expected_instructions);
  array_expect(arena, &builder->constants, expected_instructions / 2);
  for (uint32_t i = 0; i < argument_count; i++)
    ir_add_instruction(builder, IR_ARGUMENT, 0)->type = function->type->members[i];
  if (ir_is_kernel(function)) builder->body->argument_names = arena_new(arena, struct span, argument_count);
  if (module->has_debug_info) {
    array_expect(arena, &builder->locations, expected_instructions);
    ir_add_location(builder, (struct ir_location){0});
  }
}

void ir_doubt(struct ir_builder *builder) {
  uint32_t last = builder->instructions.count - 1;
  if (builder->doubts.count && array_last(&builder->doubts).instruction == last) return;
  array_push(builder->arena, &builder->doubts, (struct ir_doubt){last, builder->blocks.count});
}

/* The first of the module's taken blocks that is not in an earlier function. */
static uint32_t first_taken(const struct ir_module *module, uint32_t function) {
  uint32_t low = 0;
  for (uint32_t high = module->taken_block_count; low < high;) {
    uint32_t middle = low + (high - low) / 2;
    if (module->taken_blocks[middle].function < function)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

static void mark_taken_blocks(struct ir_builder *builder) {
  const struct ir_module *module = builder->body->module;
  uint32_t function = builder->body->function->index;
  for (uint32_t i = first_taken(module, function);
       i < module->taken_block_count && module->taken_blocks[i].function == function; i++)
    array_push(builder->arena, &builder->taken_blocks, module->taken_blocks[i].block);
  array_for_each (block, &builder->taken_blocks) {
    if (!*block || *block >= builder->blocks.count)
      invalid(builder->arena, "a blockaddress names the entry block, or one that does not exist");
    builder->blocks.items[*block].address_taken = true;
  }
}

uint32_t ir_attachment_flag(struct span name) {
  static const struct {
    struct span name;
    uint32_t flag;
  } known[] = {
#define KIND(name, flag) {{name, sizeof(name) - 1}, flag}
      KIND("tbaa", IR_HAS_TYPE_TAG),
      KIND("prof", IR_HAS_ATTACHMENTS),
      KIND("range", IR_HAS_ATTACHMENTS),
      KIND("fpmath", IR_HAS_ATTACHMENTS),
      KIND("srcloc", IR_HAS_ATTACHMENTS),
      KIND("pcsections", IR_HAS_ATTACHMENTS),
      KIND("nontemporal", IR_NONTEMPORAL),
      KIND("invariant.load", IR_INVARIANT_LOAD),
      KIND("invariant.group", 0),
      KIND("tbaa.struct", 0),
      KIND("alias.scope", IR_HAS_ATTACHMENTS),
      KIND("noalias", IR_HAS_ATTACHMENTS),
#undef KIND
  };
  for (size_t i = 0; i < COUNT_OF(known); i++)
    if (span_equal(name, known[i].name)) return known[i].flag;
  return name.length && memchr(name.data, '.', name.length) && !span_starts_with(name, SPAN("llvm."))
             ? IR_HAS_ATTACHMENTS
             : 0;
}

const struct ir_body *ir_finish_body(struct ir_builder *builder) {
  struct ir_body *body = builder->body;
  builder->checking = IR_NO_INDEX;
  if (!builder->blocks.count || builder->block_start != builder->instructions.count)
    invalid(builder->arena, "the last block has no terminator");
  if (builder->instructions.count >= IR_CONSTANT_BIT || builder->constants.count >= IR_CONSTANT_BIT ||
      builder->edge_count >= IR_CONSTANT_BIT)
    unsupported(builder->arena, "the function has more than 2^31 values or edges");
  if (unlikely(builder->taken_blocks.count || body->module->taken_block_count)) mark_taken_blocks(builder);
  body->instructions = builder->instructions.items;
  body->instruction_count = builder->instructions.count;
  body->instruction_capacity = builder->instructions.capacity;
  body->constants = builder->constants.items;
  body->constant_count = builder->constants.count;
  body->blocks = builder->blocks.items;
  body->block_count = builder->blocks.count;
  body->edge_count = (uint32_t)builder->edge_count;
  body->locations = builder->locations.items;
  body->location_count = builder->locations.count;
  body->debug_records = builder->debug_records.items;
  body->debug_record_count = builder->debug_records.count;
  body->attachments = (struct ir_attachments){builder->attachments.items, builder->attachments.count};
  body->instruction_attachments =
      (struct ir_attachments){builder->instruction_attachments.items, builder->instruction_attachments.count};
  ir_analyze_flow(builder);
  ir_check_body(builder);
  return body;
}
