/* Entries, calls and returns, as ordinary nodes around a site. */
#include "ir/module.h"
#include "targets/mips/lower/convention.h"

enum { FEW_PARTS = 4 };

static node_id *nodes_for_parts(struct convention *convention, node_id few[FEW_PARTS]) {
  uint32_t count = convention->parts.count;
  return count <= FEW_PARTS ? few : arena_raw(convention->dag->arena, node_id, count);
}

static unsigned stack_align_log2(const struct dag *dag) {
  return mips_subtarget_of(dag->function)->abi == MIPS_O32 ? 3 : 4;
}

static struct memory_block block_at_offset(struct dag *dag, node_id base, unsigned align_log2, int64_t offset) {
  struct access access = {.align_log2 = min_u32(align_log2, MAX_ALIGN_LOG2)};
  return (struct memory_block){offset_by(dag, base, offset), access_at(access, (uint64_t)offset)};
}

/* Each area is one slot, which the combiner then sees as one object. Saved argument registers start the incoming one
 * below the entry's stack pointer. Legalization makes calls too, and only the slot's number survives its rebuilds. */
static struct memory_block area_slot(struct dag *dag, enum slot_kind kind, int64_t offset) {
  struct mips_function *function = mips_function_of(dag);
  uint32_t *area = kind == SLOT_INCOMING ? &function->incoming : &function->outgoing;
  if (!*area) {
    int64_t start = offset < 0 ? offset & -16 : 0;
    dag_slot(dag, (struct slot){INT32_MAX, start, (uint8_t)kind, (uint8_t)stack_align_log2(dag)});
    *area = dag->function->frame.slots.count;
  }
  node_id address = dag_op(dag, OP_SLOT, dag->target->stack_pointer_type, *area - 1, 0, 0);
  return block_at_offset(dag, address, stack_align_log2(dag),
                         offset - dag->function->frame.slots.items[*area - 1].offset);
}

static struct memory_block argument_area(struct convention *convention, enum slot_kind kind, int64_t offset) {
  struct dag *dag = convention->dag;
  if (likely(kind == SLOT_INCOMING || !dag->function->frame.has_dynamic_stack)) return area_slot(dag, kind, offset);
  return block_at_offset(dag, moving_argument_base(dag, &convention->stack), stack_align_log2(dag), offset);
}

static void store_word(struct convention *convention, enum slot_kind area, int64_t offset, node_id value) {
  struct dag *dag = convention->dag;
  if (node_type(dag, value) == TYPE_I32) value = dag_resize(dag, value, convention->word, EXTEND_SIGN);
  struct memory_block place = argument_area(convention, area, offset);
  dag_store(dag, place.address, value, place.access);
}

static node_id load_incoming(struct convention *convention, struct abi_part part) {
  if (part.type == TYPE_I32 && convention->cpu->is_big_endian) part.offset += convention->word_bytes - 4;
  struct memory_block place = argument_area(convention, SLOT_INCOMING, part.offset);
  return dag_load(convention->dag, part.type, place.address, place.access);
}

static struct abi_value pointer_value(const struct dag *dag, node_id value) {
  return (struct abi_value){.value = value, .type = dag->target->pointer_type, .is_first = true, .is_pointer = true};
}

static struct memory_block result_place(struct dag *dag, node_id pointer, const struct abi_value *result) {
  return block_at_offset(dag, pointer, min_u32(result->align_log2, stack_align_log2(dag)), (int64_t)result->offset);
}

static void expect_registers(struct site_builder *site, const struct convention *convention) {
  array_for_each (part, &convention->parts)
    if (part->reg) site_output(site, part->type, part->reg);
}

static int64_t assign_argument(struct convention *convention, const struct abi_value *argument) {
  if (argument->is_byval) return assign_byval(convention, argument);
  assign_value(convention, argument);
  return 0;
}

/* Gives a site an output for each register of the next value. */
static void expect(struct convention *convention, const struct abi_value *value, struct site_builder *site) {
  if (is_one_word(convention, value) && likely(!value->is_byval)) {
    struct abi_part part = assign_word(convention, value->type);
    if (part.reg) site_output(site, part.type, part.reg);
    return;
  }
  assign_argument(convention, value);
  expect_registers(site, convention);
}

static inline node_id receive_part(struct convention *convention, struct abi_part part, node_id site,
                                   uint32_t *output) {
  return part.reg ? dag_result(convention->dag, site, (*output)++) : load_incoming(convention, part);
}

/* Takes the next value from the next outputs of a site, and from the stack. */
static node_id receive(struct convention *convention, const struct abi_value *value, node_id site, uint32_t *output) {
  if (is_one_word(convention, value))
    return receive_part(convention, assign_word(convention, value->type), site, output);
  assign_value(convention, value);
  node_id few[FEW_PARTS], *parts = nodes_for_parts(convention, few);
  for (uint32_t i = 0; i < convention->parts.count; i++)
    parts[i] = receive_part(convention, convention->parts.items[i], site, output);
  return join_value(convention, value, parts);
}

static inline void send_part(struct convention *convention, struct abi_part part, node_id value,
                             struct site_builder *site, enum slot_kind area) {
  if (part.reg)
    site_input(site, value, part.reg);
  else
    store_word(convention, area, part.offset, value);
}

static void send_parts(struct convention *convention, const struct abi_value *value, struct site_builder *site,
                       enum slot_kind area) {
  assign_value(convention, value);
  node_id few[FEW_PARTS], *parts = nodes_for_parts(convention, few);
  split_value(convention, value, parts);
  for (uint32_t i = 0; i < convention->parts.count; i++)
    send_part(convention, convention->parts.items[i], parts[i], site, area);
}

static inline void send(struct convention *convention, const struct abi_value *value, struct site_builder *site,
                        enum slot_kind area) {
  if (is_one_word(convention, value))
    send_part(convention, assign_word(convention, value->type), value->value, site, area);
  else
    send_parts(convention, value, site, area);
}

static struct convention start_arguments(struct dag *dag, const struct abi_signature *signature, bool has_pointer) {
  struct convention convention = convention_for_arguments(dag, signature);
  if (likely(!has_pointer)) return convention;
  struct abi_value pointer = pointer_value(dag, 0);
  assign_value(&convention, &pointer);
  return convention;
}

static void finish_entry(struct site_builder *site) {
  struct dag *dag = site->dag;
  struct mips_function *function = mips_function_of(dag);
  if (mips_subtarget_of(dag->function)->is_pic)
    function->own_address = site_output(site, dag->target->pointer_type, MIPS_T9);
  function->entry = site_finish(site, OP_ENTRY);
}

static void make_entry(struct dag *dag, const struct abi_signature *signature, bool has_pointer) {
  struct mips_function *function = mips_function_of(dag);
  struct site_builder site = {.dag = dag};
  struct convention convention = start_arguments(dag, signature, has_pointer);
  site_expect(&site, 0, signature->argument_count + 1);
  expect_registers(&site, &convention);
  for (uint32_t i = 0; i < signature->argument_count; i++) expect(&convention, &signature->arguments[i], &site);
  function->first_variadic = convention.offset;
  function->incoming_bytes = convention.offset > 0 ? (uint64_t)convention.offset : 0;
  if (signature->is_variadic) {
    assign_remaining_words(&convention);
    expect_registers(&site, &convention);
  }
  finish_entry(&site);
}

static void save_registers(struct convention *convention, uint32_t *output) {
  struct dag *dag = convention->dag;
  array_for_each (part, &convention->parts)
    store_word(convention, SLOT_INCOMING, part->offset, dag_result(dag, mips_function_of(dag)->entry, (*output)++));
}

static uint8_t interrupt_kind(struct dag *dag, struct span name) {
  static const char *const names[] = {"", "sw0", "sw1", "hw0", "hw1", "hw2", "hw3", "hw4", "hw5", "eic"};
  for (size_t kind = 0; kind < COUNT_OF(names); kind++)
    if (span_is(name, names[kind])) return kind ? (uint8_t)kind : INTERRUPT_EXTERNAL;
  dag_fail(dag, FAILURE_INPUT, "unknown kind of interrupt '%.*s'", SPAN_ARGUMENTS(name));
}

static void start_interrupt(struct dag *dag, const struct abi_signature *signature, struct span name) {
  const struct mips_subtarget *cpu = mips_subtarget_of(dag->function);
  const char *need = signature->argument_count || signature->result_count ? "have no arguments and no result"
                     : cpu->release < 2                                   ? "be for release 2 or later"
                     : cpu->is_pic                                        ? "not be position-independent"
                     : cpu->has_dsp                                       ? "be built without DSP"
                                                                          : NULL;
  if (need) dag_fail(dag, FAILURE_UNSUPPORTED, "an interrupt handler must %s", need);
  mips_function_of(dag)->interrupt = interrupt_kind(dag, name);
  /* That keeps the prologue in front of everything. */
  dag->function->frame.needs_frame_pointer = true;
}

static void receive_plain_arguments(struct dag *dag, struct abi_signature *signature) {
  struct mips_function *function = mips_function_of(dag);
  struct site_builder site = {.dag = dag};
  site_expect(&site, 0, signature->argument_count + 1);
  for (uint32_t i = 0; i < signature->argument_count; i++)
    site_output(&site, signature->arguments[i].type, (register_id)(MIPS_A0 + i));
  finish_entry(&site);
  for (uint32_t i = 0; i < signature->argument_count; i++) {
    struct abi_value *argument = &signature->arguments[i];
    argument->value = dag_result(dag, function->entry, i);
    if (argument->is_sret) function->result_pointer = argument->value;
  }
}

static void receive_arguments(struct dag *dag, struct abi_signature *signature) {
  struct mips_function *function = mips_function_of(dag);
  bool has_pointer = !results_fit_in_registers(dag, signature);
  function->overwrites_arguments = function->is_variadic = signature->is_variadic;
  make_entry(dag, signature, has_pointer);

  uint32_t output = 0;
  struct convention convention = start_arguments(dag, signature, has_pointer);
  if (has_pointer) function->result_pointer = dag_result(dag, function->entry, output++);
  for (uint32_t i = 0; i < signature->argument_count; i++) {
    struct abi_value *argument = &signature->arguments[i];
    if (unlikely(argument->is_byval)) {
      argument->value = area_slot(dag, SLOT_INCOMING, assign_byval(&convention, argument)).address;
      function->overwrites_arguments = true;
      save_registers(&convention, &output);
    } else {
      argument->value = receive(&convention, argument, function->entry, &output);
    }
    if (argument->is_sret) function->result_pointer = argument->value;
  }
  if (!signature->is_variadic || dag->function->frame.is_naked) return;
  assign_remaining_words(&convention);
  save_registers(&convention, &output);
}

void mips_lower_entry(struct dag *dag, struct abi_signature *signature) {
  dag->function->target_state = arena_new(dag->arena, struct mips_function, 1);
  struct span interrupt = ir_string_attribute(dag->function->global->attributes->function, SPAN("interrupt"));
  if (unlikely(interrupt.data) && !dag->function->frame.is_naked) start_interrupt(dag, signature, interrupt);
  if (likely(!signature->is_variadic && is_plain_signature(dag, signature)))
    receive_plain_arguments(dag, signature);
  else
    receive_arguments(dag, signature);
}

node_id mips_lower_return_address(struct dag *dag) {
  struct mips_function *function = mips_function_of(dag);
  if (!function->return_address) {
    struct site *entry = node_site(dag, node_at(dag, function->entry));
    struct site_binding *outputs = arena_raw(dag->arena, struct site_binding, entry->output_count + 1);
    memcpy(outputs, entry->outputs, entry->output_count * sizeof *outputs);
    outputs[entry->output_count] = (struct site_binding){.type = dag->target->pointer_type, .reg = MIPS_RA};
    entry->outputs = outputs;
    function->return_address = ++entry->output_count;
  }
  return dag_result(dag, function->entry, function->return_address - 1);
}

void mips_lower_return(struct dag *dag, const struct abi_signature *signature) {
  node_id pointer = mips_function_of(dag)->result_pointer;
  struct site_builder site = {.dag = dag};
  site_expect(&site, signature->result_count, 0);
  if (likely(!pointer && has_plain_results(dag, signature))) {
    if (signature->result_count) site_input(&site, signature->results[0].value, MIPS_V0);
    site_finish(&site, OP_RETURN);
    return;
  }
  struct convention convention = convention_for_results(dag);
  bool fits = results_fit_in_registers(dag, signature);
  for (uint32_t i = 0; i < signature->result_count; i++) {
    const struct abi_value *result = &signature->results[i];
    if (fits) {
      send(&convention, result, &site, SLOT_OUTGOING);
    } else {
      struct memory_block place = result_place(dag, pointer, result);
      dag_store(dag, place.address, result->value, place.access);
    }
  }
  if (pointer && !convention.integers) site_input(&site, pointer, MIPS_V0);
  site_finish(&site, OP_RETURN);
}

/* The last word of a struct may be short, and memory may end with it. */
static node_id load_byval_word(struct convention *convention, const struct abi_value *argument, uint64_t offset) {
  struct dag *dag = convention->dag;
  uint32_t bytes = (uint32_t)min_u64(argument->pointee_bytes - offset, convention->word_bytes);
  struct memory_block place = block_at_offset(dag, argument->value, argument->align_log2, (int64_t)offset);
  node_id word = dag_load(dag, (dag_type)(8 * bytes), place.address, place.access);
  word = dag_resize(dag, word, convention->word, EXTEND_ZERO);
  if (bytes == convention->word_bytes || !convention->cpu->is_big_endian) return word;
  return dag_with_const(dag, OP_SHL, word, 8LL * (convention->word_bytes - bytes));
}

static void send_byval(struct convention *convention, const struct abi_value *argument, struct site_builder *site,
                       enum slot_kind area) {
  struct dag *dag = convention->dag;
  int64_t start = assign_byval(convention, argument);
  uint64_t sent = (uint64_t)convention->parts.count * convention->word_bytes;
  if (sent < argument->pointee_bytes) {
    struct memory_block to = argument_area(convention, area, start + (int64_t)sent);
    struct memory_block from = block_at_offset(dag, argument->value, argument->align_log2, (int64_t)sent);
    node_id size = dag_const(dag, dag->target->pointer_type, argument->pointee_bytes - sent);
    dag_copy_memory(dag, to, from, size, area == SLOT_INCOMING, false);
  }
  for (uint32_t i = 0; i < convention->parts.count; i++)
    site_input(site, load_byval_word(convention, argument, (uint64_t)i * convention->word_bytes),
               convention->parts.items[i].reg);
}

static uint64_t stack_bytes(const struct convention *convention) {
  int64_t least = convention->cpu->abi == MIPS_O32 ? O32_HOME_BYTES : 0;
  return (uint64_t)(convention->offset > least ? convention->offset : least);
}

/* Whether an ordinary call may be a tail call, should it need no stack. */
static bool allows_tail(struct dag *dag, const struct abi_call *call) {
  const struct mips_function *function = mips_function_of(dag);
  return call->may_be_tail && dag->function->level && !function->interrupt && !function->result_pointer;
}

static bool can_be_tail(struct dag *dag, const struct abi_call *call, bool has_pointer) {
  const struct mips_function *function = mips_function_of(dag);
  const struct abi_signature *signature = &call->signature;
  if (unlikely(function->interrupt) && call->must_be_tail)
    dag_fail(dag, FAILURE_UNSUPPORTED, "a musttail call in an interrupt handler");
  if (!call->must_be_tail && (has_pointer || !allows_tail(dag, call))) return false;
  struct convention convention = start_arguments(dag, signature, has_pointer);
  uint64_t least = stack_bytes(&convention);
  for (uint32_t i = 0; i < signature->argument_count; i++) assign_argument(&convention, &signature->arguments[i]);
  if (!call->must_be_tail) return stack_bytes(&convention) == least;
  if (function->is_variadic) dag_fail(dag, FAILURE_UNSUPPORTED, "a musttail call that passes on variable arguments");
  if (stack_bytes(&convention) > max_u64(function->incoming_bytes, least))
    dag_fail(dag, FAILURE_UNSUPPORTED, "a musttail call with more stack arguments than its caller has");
  return true;
}

/* A tail call writes its arguments over the caller's, which may be where they come from. */
static void protect_byval_sources(struct dag *dag, struct abi_signature *signature) {
  for (uint32_t i = 0; i < signature->argument_count; i++) {
    struct abi_value *argument = &signature->arguments[i];
    if (!argument->is_byval) continue;
    node_id copy = dag_slot(dag, (struct slot){argument->pointee_bytes, 0, SLOT_LOCAL, argument->align_log2});
    struct memory_block from = block_at_offset(dag, argument->value, argument->align_log2, 0);
    node_id size = dag_const(dag, dag->target->pointer_type, argument->pointee_bytes);
    dag_copy_memory(dag, (struct memory_block){copy, from.access}, from, size, false, false);
    argument->value = copy;
  }
}

static void reserve_outgoing(struct dag *dag, uint64_t bytes) {
  struct frame *frame = &dag->function->frame;
  if (bytes <= frame->outgoing_bytes) return;
  frame->outgoing_bytes =
      (uint32_t)align_up(bytes, 1U << max_u32(stack_align_log2(dag), dag->function->module_stack_align_log2));
}

static void send_arguments(struct site_builder *site, const struct abi_signature *signature, node_id pointer,
                           bool is_tail) {
  struct dag *dag = site->dag;
  enum slot_kind area = is_tail ? SLOT_INCOMING : SLOT_OUTGOING;
  struct convention convention = convention_for_arguments(dag, signature);
  uint64_t least = stack_bytes(&convention);
  if (unlikely(pointer)) {
    struct abi_value hidden = pointer_value(dag, pointer);
    send_parts(&convention, &hidden, site, area);
  }
  for (uint32_t i = 0; i < signature->argument_count; i++) {
    const struct abi_value *argument = &signature->arguments[i];
    if (unlikely(argument->is_byval))
      send_byval(&convention, argument, site, area);
    else
      send(&convention, argument, site, area);
  }
  uint64_t bytes = stack_bytes(&convention);
  if (bytes > INT32_MAX / 2) dag_fail(dag, FAILURE_UNSUPPORTED, "a call passes more than 1 GiB on the stack");
  if (is_tail)
    mips_function_of(dag)->overwrites_arguments |= bytes > least;
  else
    reserve_outgoing(dag, bytes);
}

static void finish_call(struct site_builder *site, struct abi_call *call) {
  struct dag *dag = site->dag;
  site->site.clobbers = &mips_of(dag->function)->call_clobbers;
  site->site.never_returns = call->never_returns;
  site->site.never_throws = call->never_throws;
  site->site.action = call->action;
  if (!call->unwind) {
    call->node = site_finish(site, OP_CALL);
    return;
  }
  site_output(site, dag->target->pointer_type, MIPS_A0);
  site_output(site, TYPE_I32, MIPS_A1);
  dag_add_edge(dag, call->normal, NULL, 0);
  dag_add_edge(dag, call->unwind, NULL, 0);
  call->node = site_finish(site, OP_INVOKE);
  dag_start_block(dag, call->normal, NULL, 0);
}

/* The profiler's routine has a convention of its own, in which it also gets its caller's return address. */
static bool calls_profiler(const struct dag *dag, const struct abi_call *call) {
  if (call->signature.argument_count || node_op(dag, call->callee) != OP_SYMBOL) return false;
  return span_equal(fragment_symbol_name(dag->function->fragment, node_in(dag, call->callee, 0)), SPAN("_mcount"));
}

static void lower_plain_call(struct dag *dag, struct abi_call *call) {
  const struct abi_signature *signature = &call->signature;
  struct site_builder site = {.dag = dag};
  site_expect(&site, 1 + signature->argument_count, signature->result_count + (call->unwind ? 2 : 0));
  site_input(&site, call->callee, MIPS_T9);
  for (uint32_t i = 0; i < signature->argument_count; i++)
    site_input(&site, signature->arguments[i].value, (register_id)(MIPS_A0 + i));
  if (allows_tail(dag, call)) {
    call->node = site_finish(&site, OP_TAIL_CALL);
    return;
  }
  if (mips_subtarget_of(dag->function)->abi == MIPS_O32) reserve_outgoing(dag, O32_HOME_BYTES);
  if (signature->result_count) site_output(&site, signature->results[0].type, MIPS_V0);
  finish_call(&site, call);
  if (signature->result_count) signature->results[0].value = dag_result(dag, call->node, 0);
}

static __attribute__((noinline)) void lower_any_call(struct dag *dag, struct abi_call *call, bool is_profiler) {
  struct abi_signature *signature = &call->signature;
  bool has_pointer = !results_fit_in_registers(dag, signature);
  bool is_tail = !is_profiler && can_be_tail(dag, call, has_pointer);
  node_id pointer = 0;
  if (has_pointer)
    pointer =
        is_tail ? mips_function_of(dag)->result_pointer
                : dag_slot(dag, (struct slot){signature->result_bytes, 0, SLOT_LOCAL, (uint8_t)stack_align_log2(dag)});
  if (call->must_be_tail) protect_byval_sources(dag, signature);
  struct site_builder site = {.dag = dag};
  site_expect(&site, 1 + signature->argument_count, signature->result_count + (call->unwind ? 2 : 0));
  site_input(&site, call->callee, MIPS_T9);
  send_arguments(&site, signature, pointer, is_tail);
  if (unlikely(is_profiler)) site_input(&site, mips_lower_return_address(dag), MIPS_RA);
  if (is_tail) {
    call->node = site_finish(&site, OP_TAIL_CALL);
    return;
  }

  if (!signature->result_count) {
    finish_call(&site, call);
    return;
  }
  struct convention convention = convention_for_results(dag);
  for (uint32_t i = 0; !has_pointer && i < signature->result_count; i++)
    expect(&convention, &signature->results[i], &site);
  finish_call(&site, call);
  convention.integers = convention.floats = 0;
  for (uint32_t i = 0, output = 0; i < signature->result_count; i++) {
    struct abi_value *result = &signature->results[i];
    if (has_pointer) {
      struct memory_block place = result_place(dag, pointer, result);
      result->value = dag_load(dag, result->type, place.address, place.access);
    } else {
      result->value = receive(&convention, result, call->node, &output);
    }
  }
}

void mips_lower_call(struct dag *dag, struct abi_call *call) {
  bool is_profiler = calls_profiler(dag, call);
  if (likely(!is_profiler && !call->must_be_tail && is_plain_signature(dag, &call->signature)))
    lower_plain_call(dag, call);
  else
    lower_any_call(dag, call, is_profiler);
}

static struct access pointer_access(const struct dag *dag) {
  return (struct access){.align_log2 = log2_floor(type_bytes(dag, dag->target->pointer_type))};
}

void mips_lower_va_start(struct dag *dag, node_id list) {
  node_id first = area_slot(dag, SLOT_INCOMING, mips_function_of(dag)->first_variadic).address;
  dag_store(dag, list, first, pointer_access(dag));
}

node_id mips_lower_va_arg(struct dag *dag, node_id list, dag_type type, unsigned align_log2) {
  const struct mips_subtarget *cpu = mips_subtarget_of(dag->function);
  uint32_t word = mips_register_bytes(cpu), bytes = type_bytes(dag, type);
  unsigned aligned = min_u32(max_u32(align_log2, log2_floor(word)), stack_align_log2(dag));
  node_id next = dag_load(dag, dag->target->pointer_type, list, pointer_access(dag));
  if (1U << aligned > word)
    next = dag_with_const(dag, OP_AND, offset_by(dag, next, (1 << aligned) - 1), -(1 << aligned));
  dag_store(dag, list, offset_by(dag, next, (int64_t)align_up(bytes, word)), pointer_access(dag));
  struct memory_block place =
      block_at_offset(dag, next, aligned, cpu->is_big_endian && bytes < word ? word - bytes : 0);
  return dag_load(dag, type, place.address, place.access);
}
