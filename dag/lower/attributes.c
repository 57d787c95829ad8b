/* What a function's attributes, attachments and convention ask of its code. */
#include "dag/lower/lowering.h"
#include "ir/meanings.h"
#include "object/globals.h"

enum { DEFAULT_PROTECTED_BUFFER_SIZE = 8 };

static uint64_t parse_size(struct span text) {
  uint64_t size = 0;
  for (size_t i = 0; i < text.length; i++) size = size * 10 + (uint64_t)(text.data[i] - '0');
  return size;
}

#define IS(span, literal) span_equal(span, SPAN(literal))

static void limit_frame_size(struct lowering *state, uint64_t limit) {
  struct details *warning = state->dag->function->frame.size_warning = arena_raw(state->arena, struct details, 1);
  *warning = function_details(state, TOPIC_FRAME_SIZE);
  warning->frame_limit = limit;
}

static uint16_t count_nops(struct lowering *state, struct span value) {
  if (value.length > 5 || parse_size(value) > UINT16_MAX) refuse(state, "a patchable entry has at most 65535 no-ops");
  return (uint16_t)parse_size(value);
}

static void read_string_attribute(struct lowering *state, struct span key, struct span value) {
  if (IS(key, "frame-pointer") && !state->frame_pointer)
    state->frame_pointer = IS(value, "all")                            ? FRAME_POINTER_ALL
                           : span_starts_with(value, SPAN("non-leaf")) ? FRAME_POINTER_NON_LEAF
                                                                       : FRAME_POINTER_NONE;
  else if (IS(key, "disable-tail-calls"))
    state->forbids_tail_calls = IS(value, "true");
  else if (IS(key, "no-jump-tables"))
    state->forbids_jump_tables = IS(value, "true");
  else if (IS(key, "stack-protector-buffer-size"))
    state->protected_buffer_size = parse_size(value);
  else if (IS(key, "warn-stack-size"))
    limit_frame_size(state, parse_size(value));
  else if (IS(key, "stackrealign"))
    state->dag->function->stack_align_log2 = 1;
  else if (IS(key, "instrument-function-entry-inlined"))
    state->entry_profiler = value;
  else if (IS(key, "instrument-function-exit-inlined"))
    state->exit_profiler = value;
  else if (IS(key, "patchable-function-entry"))
    state->dag->function->frame.entry_nops = count_nops(state, value);
  else if (IS(key, "patchable-function-prefix"))
    state->dag->function->frame.prefix_nops = count_nops(state, value);
}

static void read_stack_alignment(struct lowering *state, uint64_t own) {
  enum { LARGEST = 1 << 14 };
  struct function *function = state->dag->function;
  uint64_t shared = state->body.module->stack_alignment;
  if (max_u64(own, shared) > LARGEST || (shared && !is_pow2(shared)))
    refuse(state, "the stack's alignment must be a power of two, at most %d", LARGEST);
  if (own) function->stack_align_log2 = (uint8_t)log2_floor(max_u64(own, 2));
  if (shared) function->module_stack_align_log2 = (uint8_t)log2_floor(max_u64(shared, 2));
}

/* The 32-bit numbers of a node, as data. */
static struct span words_of(struct lowering *state, ir_metadata handle) {
  const struct ir_metadata_table *table = &state->body.metadata;
  struct ir_node tuple = ir_metadata_node(table, handle, state->arena);
  struct buffer words = {.arena = state->arena};
  for (uint32_t i = 0; i < tuple.count; i++) {
    struct ir_node word = ir_node_element(table, tuple, i, state->arena);
    if (word.kind != IR_NODE_CONSTANT || !ir_is_integer(word.constant->type, 32))
      refuse(state, "!kcfi_type and !func_sanitize may hold only i32 constants");
    buffer_integer(&words, ir_node_bits(word, 0), 4, state->dag->target->is_big_endian);
  }
  return buffer_span(&words);
}

static void read_attachments(struct lowering *state) {
  struct function *function = state->dag->function;
  struct ir_attachments attachments = state->body.attachments;
  for (const struct ir_attachment *item = attachments.items; item < attachments.items + attachments.count; item++) {
    if (IS(item->name, "kcfi_type"))
      function->type_hash = words_of(state, item->node);
    else if (IS(item->name, "func_sanitize"))
      function->signature = words_of(state, item->node);
    else if (IS(item->name, "associated"))
      function->associated = associated_symbol(function->fragment, &state->body.metadata, item->node);
  }
}

static void refuse_attachments(struct lowering *state, struct span names) {
  while (names.length) {
    struct span name = span_split(&names, ',');
    if (ir_attachment(state->body.attachments, name) || ir_attachment(state->body.instruction_attachments, name))
      refuse(state, "!%.*s is not supported", SPAN_ARGUMENTS(name));
  }
}

void check_convention(struct lowering *state, uint16_t convention) {
  struct span spelling = SPAN("");
  enum ir_verdict verdict = ir_verdict_on_convention(convention, &spelling);
  if (verdict == IR_HONOURED || verdict == IR_SAFE) return;
  refuse(state, "calling convention %u%s%.*s%s is not supported on %s", convention, spelling.length ? " (" : "",
         SPAN_ARGUMENTS(spelling), spelling.length ? ")" : "", state->dag->function->options->triple);
}

void lower_attributes(struct lowering *state) {
  const struct ir_global *function = state->body.function;
  const struct ir_attribute_set *set = function->attributes->function;
  struct frame *frame = &state->dag->function->frame;
  if (unlikely(function->convention > IR_CONVENTION_COLD)) check_convention(state, function->convention);
  frame->has_dynamic_stack = state->body.moves_stack;
  frame->is_naked = ir_has(set, IR_ATTRIBUTE_NAKED);
  frame->needs_unwind_table =
      ir_has(set, IR_ATTRIBUTE_UWTABLE) || !ir_has(set, IR_ATTRIBUTE_NOUNWIND) || function->personality;
  state->frame_pointer = state->dag->function->options->frame_pointer;
  /* No limit: this only notes where the function is in the source. */
  if (unlikely(state->dag->function->options->print_stack_usage)) limit_frame_size(state, UINT64_MAX);
  state->protected_buffer_size = DEFAULT_PROTECTED_BUFFER_SIZE;
  for (uint32_t i = 0; i < set->string_count; i++)
    read_string_attribute(state, set->strings[i].key, set->strings[i].value);
  if (unlikely(set->stack_alignment | state->body.module->stack_alignment))
    read_stack_alignment(state, set->stack_alignment);
  if (state->body.attachments.count) read_attachments(state);
  if (!state->body.attachments.count && !state->body.instruction_attachments.count) return;
#define MEANING(kind, verdict, names, remark) \
  if (IR_NAME_##kind == IR_NAME_ATTACHMENT && IR_##verdict == IR_REFUSED) refuse_attachments(state, SPAN(names));
#include "ir/meanings.def"
#undef MEANING
}
