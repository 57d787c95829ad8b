/* Kernel arguments, and the standard calling convention: dwords in v0 to v30, or from s16 if inreg, then the stack. */
#include "ir/module.h"
#include "targets/amdgpu/lower.h"

enum { ARGUMENT_VGPRS = 31, RESULT_VGPRS = 32, FIRST_ARGUMENT_SGPR = 16, ARGUMENT_SGPRS = 14 };

struct convention {
  struct dag *dag;
  uint32_t vgprs, vgpr_limit, sgprs, offset;
  node_id stack; /* for moving_argument_base */
};

/* Each lane of a vector has registers of its own, but two of 16 bits share one. */
static bool goes_by_lane(const struct dag *dag, dag_type type) {
  return is_vector(dag, type) && lane_bits(dag, type) != 16 && lane_bits(dag, type) % 32;
}

static uint32_t word_count(const struct dag *dag, dag_type type) {
  return goes_by_lane(dag, type) ? type_lanes(dag, type) * amdgpu_units(dag, element_type(dag, type))
                                 : amdgpu_units(dag, type);
}

static node_id *split(struct dag *dag, const struct abi_value *value) {
  node_id *words = arena_raw(dag->arena, node_id, word_count(dag, value->type));
  if (!goes_by_lane(dag, value->type)) {
    amdgpu_split_words(dag, value->value, value->type == TYPE_I1 && !value->extension ? EXTEND_ZERO : value->extension,
                       words);
    return words;
  }
  size_t each = amdgpu_units(dag, element_type(dag, value->type));
  for (uint32_t lane = 0; lane < type_lanes(dag, value->type); lane++)
    amdgpu_split_words(dag, dag_extract(dag, value->value, lane), EXTEND_ANY, words + lane * each);
  return words;
}

static node_id join(struct dag *dag, const struct abi_value *value, node_id *words) {
  if (value->extension && value->type < TYPE_I32)
    words[0] = dag_op(dag, value->extension == EXTEND_SIGN ? OP_ASSUME_SEXT : OP_ASSUME_ZEXT, TYPE_I32, words[0],
                      value->type, 0);
  if (!goes_by_lane(dag, value->type)) return amdgpu_join_words(dag, value->type, words);
  dag_type element = element_type(dag, value->type);
  uint32_t lanes = type_lanes(dag, value->type);
  size_t each = amdgpu_units(dag, element);
  for (uint32_t lane = 0; lane < lanes; lane++) words[lane] = amdgpu_join_words(dag, element, words + lane * each);
  return dag_make_list(dag, OP_BUILD_VECTOR, value->type, words, lanes, 0);
}

/* NO_REGISTER means the four bytes of stack before `offset`. */
static register_id next_register(struct convention *convention, const struct abi_value *value) {
  bool is_argument = convention->vgpr_limit == ARGUMENT_VGPRS;
  if (value->is_inreg && is_argument && convention->sgprs < ARGUMENT_SGPRS)
    return (register_id)AMDGPU_SGPR(FIRST_ARGUMENT_SGPR + convention->sgprs++);
  if (convention->vgprs < convention->vgpr_limit) return (register_id)AMDGPU_VGPR(convention->vgprs++);
  convention->offset += 4;
  return NO_REGISTER;
}

static uint32_t next_byval(struct convention *convention, const struct abi_value *value) {
  uint64_t start = align_up(convention->offset, 1ULL << value->align_log2);
  uint64_t end = align_up(start + value->pointee_bytes, 4);
  if (end > amdgpu_chip_of(convention->dag->function)->max_scratch)
    dag_fail(convention->dag, FAILURE_UNSUPPORTED, "the arguments of a call do not fit in scratch memory");
  convention->offset = (uint32_t)end;
  return (uint32_t)start;
}

static struct memory_block private_block(struct dag *dag, node_id base, unsigned align_log2, uint64_t offset) {
  struct access access = {.space = AMDGPU_SPACE_PRIVATE, .align_log2 = min_u32(align_log2, MAX_ALIGN_LOG2)};
  return (struct memory_block){dag_with_const(dag, OP_ADD, base, (int64_t)offset), access_at(access, offset)};
}

/* The argument just assigned, which starts at `offset`. */
static struct memory_block argument_area(struct convention *convention, enum slot_kind kind, uint32_t offset) {
  struct dag *dag = convention->dag;
  if (kind == SLOT_OUTGOING && dag->function->frame.has_dynamic_stack)
    return private_block(dag, moving_argument_base(dag, &convention->stack), 2, offset);
  struct amdgpu_lowering *lowering = amdgpu_lowering_of(dag);
  node_id *area = kind == SLOT_INCOMING ? &lowering->incoming : &lowering->outgoing;
  if (!*area) *area = dag_slot(dag, (struct slot){0, 0, (uint8_t)kind, 2});
  struct slot *slot = &dag->function->frame.slots.items[node_in(dag, *area, 0)];
  slot->size = max_u64(slot->size, convention->offset);
  return private_block(dag, *area, 2, offset);
}

static uint8_t class_at(const struct dag *dag, register_id reg, dag_type type) {
  return (uint8_t)amdgpu_class(amdgpu_is_vgpr(reg) ? AMDGPU_VECTOR : AMDGPU_SCALAR, amdgpu_units(dag, type));
}

static void add_input(struct site_builder *site, node_id value, register_id reg) {
  site_input(site, value, reg);
  array_last(&site->inputs).register_class = class_at(site->dag, reg, node_type(site->dag, value));
}

static void add_output(struct site_builder *site, dag_type type, register_id reg) {
  site_output(site, type, reg);
  array_last(&site->outputs).register_class = class_at(site->dag, reg, type);
}

static void expect(struct site_builder *site, struct convention convention, const struct abi_value *values,
                   uint32_t count) {
  for (const struct abi_value *value = values; value != values + count; value++) {
    for (uint32_t i = value->is_byval ? 0 : word_count(site->dag, value->type); i; i--) {
      register_id reg = next_register(&convention, value);
      if (reg) add_output(site, TYPE_I32, reg);
    }
  }
}

static void receive(struct convention convention, struct abi_value *values, uint32_t count, node_id site,
                    uint32_t output) {
  struct dag *dag = convention.dag;
  for (struct abi_value *value = values; value != values + count; value++) {
    if (value->is_byval) {
      value->value = argument_area(&convention, SLOT_INCOMING, next_byval(&convention, value)).address;
      continue;
    }
    node_id *words = arena_raw(dag->arena, node_id, word_count(dag, value->type));
    for (uint32_t i = 0; i < word_count(dag, value->type); i++) {
      if (next_register(&convention, value)) {
        words[i] = dag_result(dag, site, output++);
      } else {
        struct memory_block place = argument_area(&convention, SLOT_INCOMING, convention.offset - 4);
        words[i] = dag_load(dag, TYPE_I32, place.address, place.access);
      }
    }
    value->value = join(dag, value, words);
  }
}

static void send(struct site_builder *site, struct convention *convention, const struct abi_value *values,
                 uint32_t count) {
  struct dag *dag = site->dag;
  for (const struct abi_value *value = values; value != values + count; value++) {
    if (value->is_byval) {
      struct memory_block to = argument_area(convention, SLOT_OUTGOING, next_byval(convention, value));
      struct memory_block from = private_block(dag, value->value, value->align_log2, 0);
      dag_copy_memory(dag, to, from, dag_const(dag, TYPE_I32, value->pointee_bytes), false, false);
      continue;
    }
    const node_id *words = split(dag, value);
    for (uint32_t i = 0; i < word_count(dag, value->type); i++) {
      register_id reg = next_register(convention, value);
      if (reg) {
        add_input(site, words[i], reg);
      } else {
        struct memory_block place = argument_area(convention, SLOT_OUTGOING, convention->offset - 4);
        dag_store(dag, place.address, words[i], place.access);
      }
    }
  }
}

static bool results_fit(const struct dag *dag, const struct abi_signature *signature) {
  uint64_t words = 0;
  for (uint32_t i = 0; i < signature->result_count; i++) words += word_count(dag, signature->results[i].type);
  return words <= RESULT_VGPRS;
}

/* Variable arguments lie in private memory, each aligned to four bytes, and their address follows the named ones. */
static struct abi_signature with_list_argument(struct dag *dag, const struct abi_signature *signature, node_id list) {
  struct abi_signature extended = *signature;
  extended.arguments = arena_raw(dag->arena, struct abi_value, signature->argument_count + 1);
  extended.argument_count = 0;
  for (uint32_t i = 0; i < signature->argument_count && !signature->arguments[i].is_variadic; i++)
    extended.arguments[extended.argument_count++] = signature->arguments[i];
  extended.arguments[extended.argument_count++] = (struct abi_value){.value = list, .type = TYPE_I32};
  return extended;
}

static node_id store_variable_arguments(struct dag *dag, const struct abi_signature *signature) {
  node_id list = dag_slot(dag, (struct slot){0, 0, SLOT_LOCAL, 2});
  uint64_t start = 0, end = 0;
  for (const struct abi_value *value = signature->arguments; value != signature->arguments + signature->argument_count;
       value++) {
    if (!value->is_variadic) continue;
    if (value->is_first) start = align_up(end, 4);
    struct memory_block to = private_block(dag, list, 2, start + value->offset);
    uint64_t bytes = value->is_byval ? value->pointee_bytes : type_bytes(dag, value->type);
    dag->function->frame.slots.items[node_in(dag, list, 0)].size = end = start + value->offset + bytes;
    if (value->is_byval)
      dag_copy_memory(dag, to, private_block(dag, value->value, value->align_log2, 0), dag_const(dag, TYPE_I32, bytes),
                      false, false);
    else
      dag_store(dag, to.address, value->value, to.access);
  }
  return list;
}

static void check_convention(struct dag *dag, uint32_t convention) {
  if (convention != IR_CONVENTION_C && convention != IR_CONVENTION_FAST && convention != IR_CONVENTION_COLD &&
      convention != IR_CONVENTION_SPIR_FUNCTION)
    dag_fail(dag, FAILURE_UNSUPPORTED, "calling convention %u is not supported on AMDGPU", convention);
}

static dag_type input_type(enum amdgpu_input input) { return (dag_type)(32 * amdgpu_input_units(input)); }

void amdgpu_lower_entry(struct dag *dag, struct abi_signature *signature) {
  struct amdgpu_function *function = amdgpu_function_of(dag->function);
  struct amdgpu_lowering *lowering = function->lowering = arena_new(dag->arena, struct amdgpu_lowering, 1);
  if (!function->is_kernel) check_convention(dag, signature->convention);
  if (signature->is_variadic && function->is_kernel) dag_fail(dag, FAILURE_INPUT, "a kernel has variable arguments");
  struct abi_signature *declared = signature, extended;
  if (signature->is_variadic) *(signature = &extended) = with_list_argument(dag, declared, 0);
  unsigned inputs = amdgpu_inputs_of(dag->function, dag->function->global->attributes->function);
  /* The hardware always gives a kernel these, so compilers do not say whether it needs them. */
  enum { ALWAYS = 1U << AMDGPU_ARGUMENT_POINTER | 1U << AMDGPU_WORKGROUP_X | 1U << AMDGPU_WORKITEM_IDS };
  if (function->is_kernel) inputs = (inputs | ALWAYS) & ~(1U << AMDGPU_KERNEL_ID);
  struct site_builder site = {.dag = dag};
  for (unsigned input = 0; input < AMDGPU_INPUT_COUNT; input++)
    if (inputs >> input & 1) add_output(&site, input_type(input), amdgpu_input_register(input));
  bool has_pointer = !results_fit(dag, signature);
  struct convention convention = {dag, .vgprs = has_pointer, .vgpr_limit = ARGUMENT_VGPRS};
  if (has_pointer) add_output(&site, TYPE_I32, AMDGPU_VGPR(0));
  struct preloaded preloaded = {0};
  if (function->is_kernel)
    preloaded = amdgpu_expect_preloads(&site, signature, inputs);
  else
    expect(&site, convention, signature->arguments, signature->argument_count);

  node_id entry = site_finish(&site, OP_ENTRY);
  uint32_t output = 0;
  for (unsigned input = 0; input < AMDGPU_INPUT_COUNT; input++)
    if (inputs >> input & 1) lowering->inputs[input] = dag_result(dag, entry, output++);
  if (has_pointer) lowering->result_pointer = dag_result(dag, entry, output++);
  if (function->is_kernel)
    amdgpu_receive_kernel_arguments(dag, signature, entry, preloaded);
  else
    receive(convention, signature->arguments, signature->argument_count, entry, output);
  if (signature == declared) return;
  memcpy(declared->arguments, signature->arguments, declared->argument_count * sizeof *declared->arguments);
  lowering->variable_arguments = signature->arguments[declared->argument_count].value;
}

/* X is in TTMP9, and Y and Z are the halves of TTMP7. */
static node_id architected_id(struct dag *dag, enum amdgpu_input input) {
  node_id word = dag_op(dag, OP_GPU_APERTURE, TYPE_I32, AMDGPU_TTMP(input == AMDGPU_WORKGROUP_X ? 9 : 7), 0, 0);
  if (input == AMDGPU_WORKGROUP_X) return word;
  return input == AMDGPU_WORKGROUP_Y ? dag_with_const(dag, OP_AND, word, 0xffff)
                                     : dag_with_const(dag, OP_LSHR, word, 16);
}

node_id amdgpu_input(struct dag *dag, enum amdgpu_input input) {
  if (amdgpu_chip_of(dag->function)->has_architected_ids && AMDGPU_WORKGROUP_IDS >> input & 1)
    return architected_id(dag, input);
  const struct amdgpu_function *function = amdgpu_function_of(dag->function);
  node_id value = amdgpu_lowering_of(dag)->inputs[input];
  if (function->is_kernel && input == AMDGPU_KERNEL_ID) return dag_const(dag, TYPE_I32, function->kernel_id);
  if (function->is_kernel && input == AMDGPU_ARGUMENT_POINTER)
    return dag_with_const(dag, OP_ADD, value, function->hidden_offset);
  return value ? value : dag_undef(dag, input_type(input));
}

void amdgpu_lower_return(struct dag *dag, const struct abi_signature *signature) {
  node_id pointer = amdgpu_lowering_of(dag)->result_pointer;
  struct site_builder site = {.dag = dag};
  if (!pointer)
    send(&site, &(struct convention){dag, .vgpr_limit = RESULT_VGPRS}, signature->results, signature->result_count);
  for (uint32_t i = 0; pointer && i < signature->result_count; i++) {
    struct memory_block place = private_block(dag, pointer, 2, signature->results[i].offset);
    dag_store(dag, place.address, signature->results[i].value, place.access);
  }
  site_finish(&site, OP_RETURN);
}

static void pass_inputs(struct site_builder *site, node_id callee) {
  struct dag *dag = site->dag;
  unsigned inputs = ~0U;
  if (node_op(dag, callee) == OP_SYMBOL && symbol_kind(node_in(dag, callee, 0)) == SYMBOL_GLOBAL) {
    const struct ir_global *global = &dag->function->module->globals[symbol_index(node_in(dag, callee, 0))];
    if (global->convention == IR_CONVENTION_GPU_KERNEL)
      dag_fail(dag, FAILURE_INPUT, "it calls the kernel '%.*s'", SPAN_ARGUMENTS(global->name));
    inputs = amdgpu_inputs_of(dag->function, global->attributes->function);
  }
  if (amdgpu_chip_of(dag->function)->has_architected_ids) inputs &= ~(unsigned)AMDGPU_WORKGROUP_IDS;
  for (unsigned input = 0; input < AMDGPU_INPUT_COUNT; input++) {
    node_id value = inputs >> input & 1 ? amdgpu_input(dag, input) : 0;
    if (value && node_op(dag, value) != OP_UNDEF) add_input(site, value, amdgpu_input_register(input));
  }
}

static node_id make_call(struct dag *dag, unsigned op, const struct abi_signature *signature, node_id callee,
                         node_id pointer) {
  struct site_builder site = {.dag = dag,
                              .site = {.clobbers = &amdgpu_of(dag->function)->call_clobbers, .never_throws = true}};
  struct convention arguments = {dag, .vgprs = pointer != 0, .vgpr_limit = ARGUMENT_VGPRS};
  site_input(&site, callee, NO_REGISTER);
  if (pointer) add_input(&site, pointer, AMDGPU_VGPR(0));
  send(&site, &arguments, signature->arguments, signature->argument_count);
  dag->function->frame.outgoing_bytes = max_u32(dag->function->frame.outgoing_bytes, arguments.offset);
  pass_inputs(&site, callee);
  if (!pointer && op == OP_CALL)
    expect(&site, (struct convention){dag, .vgpr_limit = RESULT_VGPRS}, signature->results, signature->result_count);
  return site_finish(&site, op);
}

/* The whole wave leaves, so no lane may be waiting for another path. */
static bool can_be_tail(struct dag *dag, const struct abi_call *call) {
  const struct abi_signature *signature = &call->signature;
  uint64_t words = 0;
  for (uint32_t i = 0; i < signature->argument_count; i++)
    words += signature->arguments[i].is_byval ? ARGUMENT_VGPRS + 1 : word_count(dag, signature->arguments[i].type);
  return dag->function->body->block_count == 1 && !amdgpu_function_of(dag->function)->is_kernel &&
         node_op(dag, call->callee) == OP_SYMBOL && !signature->is_variadic && words <= ARGUMENT_VGPRS &&
         results_fit(dag, signature);
}

/* A waterfall loop. Lanes may call different functions, so the first lane's is called by all that agree with it, until
 * none is left. Returns the callee, in the block where it is called. */
static node_id start_waterfall(struct dag *dag, node_id callee, block_id *loop, block_id *after) {
  block_id chosen = dag_new_block(dag);
  *loop = dag_new_block(dag);
  *after = dag_new_block(dag);
  dag_jump(dag, *loop, NULL, 0);
  dag_start_block(dag, *loop, NULL, 0);
  node_id words[2];
  amdgpu_split_words(dag, callee, EXTEND_ANY, words);
  for (unsigned i = 0; i < 2; i++)
    words[i] = dag_make_list(dag, OP_EFFECT_INTRINSIC, TYPE_I32, &words[i], 1, AMDGPU_V_READFIRSTLANE_B32);
  node_id first = amdgpu_join_words(dag, TYPE_I64, words);
  dag_branch(dag, dag_compare(dag, EQ, callee, first), chosen, *after);
  dag_start_block(dag, chosen, NULL, 0);
  return first;
}

/* The way out of the loop is a branch of its own, as a call on the exit would be made once, by all lanes together. */
static void end_turns(struct dag *dag, struct abi_signature *signature, block_id loop, block_id after) {
  uint32_t count = signature->result_count + 1;
  node_id *values = arena_raw(dag->arena, node_id, count);
  dag_type *types = arena_raw(dag->arena, dag_type, count);
  block_id joined = dag_new_block(dag), done = dag_new_block(dag);
  for (unsigned is_skipped = 0; is_skipped < 2; is_skipped++) {
    if (is_skipped) dag_start_block(dag, after, NULL, 0);
    values[0] = dag_const(dag, types[0] = TYPE_I32, is_skipped);
    for (uint32_t i = 1; i < count; i++) {
      types[i] = signature->results[i - 1].type;
      values[i] = is_skipped ? dag_undef(dag, types[i]) : signature->results[i - 1].value;
    }
    dag_jump(dag, joined, values, count);
  }
  dag_start_block(dag, joined, types, count);
  for (uint32_t i = 1; i < count; i++) signature->results[i - 1].value = block_param(dag, joined, i);
  dag_branch(dag, dag_compare_const(dag, NE, block_param(dag, joined, 0), 0), loop, done);
  dag_start_block(dag, done, NULL, 0);
}

void amdgpu_lower_call(struct dag *dag, struct abi_call *call) {
  struct abi_signature *signature = &call->signature;
  if (call->unwind) dag_fail(dag, FAILURE_UNSUPPORTED, "exceptions are not supported on AMDGPU");
  if (amdgpu_lower_printf(dag, call)) return;
  if (signature->convention != IR_CONVENTION_GPU_KERNEL) check_convention(dag, signature->convention);
  if (call->may_be_tail && can_be_tail(dag, call)) {
    call->node = make_call(dag, OP_TAIL_CALL, signature, call->callee, 0);
    return;
  }
  if (call->must_be_tail)
    dag_fail(dag, FAILURE_UNSUPPORTED,
             "on AMDGPU a musttail call must be direct, pass all in registers, and be in a function of one block");
  struct abi_signature passed = *signature;
  if (signature->is_variadic) passed = with_list_argument(dag, signature, store_variable_arguments(dag, signature));
  node_id pointer =
      results_fit(dag, signature) ? 0 : dag_slot(dag, (struct slot){signature->result_bytes, 0, SLOT_LOCAL, 4});
  block_id loop = 0, after = 0;
  node_id callee =
      node_op(dag, call->callee) == OP_SYMBOL ? call->callee : start_waterfall(dag, call->callee, &loop, &after);
  call->node = make_call(dag, OP_CALL, &passed, callee, pointer);
  if (!pointer)
    receive((struct convention){dag, .vgpr_limit = RESULT_VGPRS}, signature->results, signature->result_count,
            call->node, 0);
  for (uint32_t i = 0; pointer && i < signature->result_count; i++) {
    struct memory_block place = private_block(dag, pointer, 2, signature->results[i].offset);
    signature->results[i].value = dag_load(dag, signature->results[i].type, place.address, place.access);
  }
  if (loop) end_turns(dag, signature, loop, after);
}
