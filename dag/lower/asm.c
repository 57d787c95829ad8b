/* Inline assembly: its constraints, and the moves between its operands and its registers. The target says what each
 * letter means. */
#include "base/search.h"
#include "dag/lower/lowering.h"

enum { MAX_ALTERNATIVES = 16, MAX_BINDINGS = UINT8_MAX };
enum role { ROLE_INPUT, ROLE_OUTPUT, ROLE_LABEL };

struct operand {
  enum role role;
  bool is_indirect, is_early;
  bool is_tied;               /* an input may want its register */
  struct span codes;          /* alternatives, parted by '|' */
  const struct ir_type *type; /* of the value, or for an indirect operand of what it points to; or NULL */
  ir_value argument;          /* but of a direct output or a label */
  uint32_t successor;         /* of a label */
  node_id value;              /* the argument's */
  const struct operand *tied_to;
  struct asm_constraint chosen;
  uint32_t first; /* among the site's outputs if it is one in registers, or else among its inputs */
};

struct assembly {
  struct lowering *state;
  const struct ir_instruction *instruction;
  struct details *details;
  ARRAY(struct operand) operands;
  struct register_set *clobbers;
  struct site_builder site;
  block_id *doors; /* of a callbr: the block in front of each successor */
};

static _Noreturn void reject(const struct assembly *assembly, const char *problem, struct span text) {
  fail_with(assembly->state->arena->failure, FAILURE_INPUT, assembly->details, "inline assembly: %s '%.*s'", problem,
            SPAN_ARGUMENTS(text));
}

/* Parsing */

static bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

/* The earlier operand whose number starts the code, or NULL. */
static struct operand *tied_operand(const struct assembly *assembly, struct span code, size_t limit) {
  uint64_t index = 0;
  size_t length = 0;
  for (; length < code.length && is_digit(code.data[length]) && index < limit; length++)
    index = index * 10 + (uint64_t)(code.data[length] - '0');
  return length && index < limit ? &assembly->operands.items[index] : NULL;
}

static void add_clobber(struct assembly *assembly, struct span text) {
  static const char *const without_register[] = {"memory", "cc", "dirflag", "fpsr", "flags"};
  struct dag *dag = assembly->state->dag;
  struct span name = text;
  if (!span_take(&name, "{")) reject(assembly, "malformed clobber", text);
  name = span_split(&name, '}');
  for (size_t i = 0; i < COUNT_OF(without_register); i++)
    if (span_is(name, without_register[i])) return;
  if (!assembly->clobbers) assembly->clobbers = arena_new(dag->arena, struct register_set, 1);
  if (!dag->target->asm_clobber(dag, name, assembly->clobbers)) reject(assembly, "unknown clobbered register", name);
}

static struct operand parse_operand(struct span text) {
  struct operand operand = {.role = span_take(&text, "=")   ? ROLE_OUTPUT
                                    : span_take(&text, "!") ? ROLE_LABEL
                                                            : ROLE_INPUT};
  for (;;) {
    if (span_take(&text, "*"))
      operand.is_indirect = true;
    else if (span_take(&text, "&"))
      operand.is_early = true;
    else if (!span_take(&text, "%"))
      break;
  }
  operand.codes = text;
  return operand;
}

/* Before LLVM 15, a label was an argument that held the address of a successor. */
static void recognize_old_label(const struct assembly *assembly, struct operand *operand) {
  const struct lowering *state = assembly->state;
  const struct ir_constant *constant = ir_value_constant(&state->body, operand->argument);
  if (assembly->instruction->opcode != IR_CALLBR || !constant || constant->kind != IR_CONSTANT_BLOCK_ADDRESS) return;
  for (uint32_t i = 1; i < state->block->successor_count; i++)
    if (constant->global == state->body.function && state->block->successors[i].block == ir_addressed_block(constant))
      *operand = (struct operand){.role = ROLE_LABEL, .successor = i};
}

static void take_argument(struct assembly *assembly, struct operand *operand, uint32_t index) {
  const struct ir_instruction *instruction = assembly->instruction;
  operand->argument = instruction->operands[index];
  operand->type = operand_type(assembly->state, instruction, index);
  if (ir_is_aggregate(operand->type) || (operand->is_indirect && operand->type->kind != IR_TYPE_POINTER))
    reject(assembly, "an operand of the wrong type for", operand->codes);
  if (operand->is_indirect) operand->type = ir_parameter_attributes(instruction->call->attributes, index)->type;
  recognize_old_label(assembly, operand);
  if (operand->role != ROLE_LABEL) operand->value = value_of(assembly->state, operand->argument);
}

static void parse_constraints(struct assembly *assembly, struct span constraints) {
  struct lowering *state = assembly->state;
  const struct ir_instruction *instruction = assembly->instruction;
  const struct leaf *results = type_leaves(state, instruction->type);
  uint32_t arguments = 0, outputs = 0, labels = 0;
  uint32_t label_count = instruction->opcode == IR_CALLBR ? state->block->successor_count - 1 : 0;
  for (struct span rest = constraints; rest.length;) {
    struct span text = span_split(&rest, ',');
    if (span_take(&text, "~")) {
      add_clobber(assembly, text);
      continue;
    }
    struct operand operand = parse_operand(text);
    bool is_result = operand.role == ROLE_OUTPUT && !operand.is_indirect;
    if (operand.role == ROLE_LABEL && labels < label_count)
      operand.successor = ++labels;
    else if (is_result && outputs < leaf_count(instruction->type))
      operand.type = results[outputs++].type;
    else if (operand.role != ROLE_LABEL && !is_result && arguments < instruction->call->argument_count)
      take_argument(assembly, &operand, arguments++);
    else
      reject(assembly, "too few operands for", constraints);
    struct operand *output = tied_operand(assembly, operand.codes, assembly->operands.count);
    if (output) output->is_tied = true;
    array_push(state->arena, &assembly->operands, operand);
  }
  if (arguments != instruction->call->argument_count || outputs != leaf_count(instruction->type))
    reject(assembly, "too many operands for", constraints);
}

/* Choosing among the codes */

/* A code is a letter, a number, a name in braces, ^ and two letters, or @, a digit and as many letters. */
static struct span take_code(struct span *codes) {
  size_t length = 1;
  if (span_take(codes, "^")) {
    length = 2;
  } else if (codes->length > 1 && codes->data[0] == '@' && is_digit(codes->data[1])) {
    length = (size_t)(codes->data[1] - '0');
    *codes = (struct span){codes->data + 2, codes->length - 2};
  } else if (codes->data[0] == '{') {
    while (length < codes->length && codes->data[length - 1] != '}') length++;
  } else if (is_digit(codes->data[0])) {
    while (length < codes->length && is_digit(codes->data[length])) length++;
  }
  struct span code = {codes->data, min_u64(length, codes->length)};
  *codes = (struct span){code.data + code.length, codes->length - code.length};
  return code;
}

static bool is_register_output(const struct operand *operand) {
  return operand->role == ROLE_OUTPUT && operand->chosen.binding.kind == BIND_REGISTER;
}

static bool has_scalar_type(const struct operand *operand) {
  return operand->type && operand->type->sized && !ir_is_aggregate(operand->type);
}

static bool try_tie(struct assembly *assembly, struct operand *operand, struct span code) {
  const struct operand *output = tied_operand(assembly, code, (size_t)(operand - assembly->operands.items));
  if (operand->role != ROLE_INPUT || !output || !is_register_output(output) || !has_scalar_type(operand)) return false;
  operand->tied_to = output;
  operand->chosen = operand->tied_to->chosen;
  return true;
}

/* How well a kind of binding suits the operand; 0 if not at all. */
static unsigned merit(const struct operand *operand, enum binding_kind kind) {
  if (operand->is_indirect && kind == BIND_REGISTER) return has_scalar_type(operand) ? 1 + 2 * operand->is_tied : 0;
  if (operand->is_indirect) return kind == BIND_MEMORY ? 2 : 0;
  if (operand->role == ROLE_OUTPUT) return kind == BIND_REGISTER;
  return kind == BIND_IMMEDIATE ? 3 : kind == BIND_REGISTER ? 2 : 1;
}

/* An address at a constant distance from a symbol, as the one node that can be printed; else the value itself. */
static node_id as_symbol(struct dag *dag, node_id value) {
  enum { MOST_STEPS = 8 };
  uint64_t offset = 0, term;
  node_id base = value;
  for (unsigned steps = 0; steps < MOST_STEPS && node_op(dag, base) != OP_SYMBOL; steps++) {
    const struct node *node = node_at(dag, base);
    if ((node->op == OP_ADD || is_sum(node)) && match_const(dag, node->in[1], &term))
      offset += (uint64_t)sign_extend(term, node->type);
    else if (node->op < OP_ZEXT || node->op > OP_TRUNC)
      return value;
    base = node->in[0];
  }
  const struct node symbol = *node_at(dag, base);
  offset += (uint64_t)(int64_t)(int32_t)symbol.in[1];
  if (symbol.op != OP_SYMBOL || !fits_signed((int64_t)offset, 32)) return value;
  return dag_op(dag, OP_SYMBOL, symbol.type, symbol.in[0], (uint32_t)offset, symbol.in[2]);
}

/* The letters for constants mean the same on every target that gives them no other meaning. */
static bool fits_code(struct dag *dag, struct span code, dag_type type, node_id value, struct asm_constraint *out) {
  if (dag->target->asm_constraint(dag, code, type, value, out)) return true;
  if (code.length != 1 || !strchr("ins", code.data[0])) return false;
  const struct node *node = node_at(dag, as_symbol(dag, value));
  *out = (struct asm_constraint){
      .binding = {.type = node->op == OP_SYMBOL ? node->type : TYPE_I32, .kind = BIND_IMMEDIATE}, .count = 1};
  if (node->op == OP_SYMBOL) return code.data[0] != 'n';
  return node->op == OP_CONST && code.data[0] != 's';
}

static bool choose_code(struct assembly *assembly, struct operand *operand, struct span codes) {
  struct dag *dag = assembly->state->dag;
  dag_type type = has_scalar_type(operand) ? lower_type(assembly->state, operand->type) : dag->target->pointer_type;
  unsigned best = 0;
  operand->tied_to = NULL;
  if (span_is(codes, "X") || span_is(codes, "g")) codes = SPAN("imr");
  while (codes.length) {
    struct span code = take_code(&codes);
    struct asm_constraint constraint = {0};
    if (code.length && is_digit(code.data[0])) {
      if (try_tie(assembly, operand, code)) return true;
    } else if (fits_code(dag, code, type, operand->is_indirect ? 0 : operand->value, &constraint) &&
               merit(operand, constraint.binding.kind) > best) {
      best = merit(operand, constraint.binding.kind);
      operand->chosen = constraint;
    }
  }
  return best;
}

/* Returns the first operand that cannot follow the alternative, or NULL. */
static const struct operand *try_alternative(struct assembly *assembly, unsigned alternative) {
  array_for_each (operand, &assembly->operands) {
    struct span rest = operand->codes, codes = span_split(&rest, '|');
    for (unsigned i = 0; i < alternative && rest.length; i++) codes = span_split(&rest, '|');
    if (operand->role != ROLE_LABEL && !choose_code(assembly, operand, codes)) return operand;
  }
  return NULL;
}

static void choose_alternative(struct assembly *assembly) {
  const struct operand *misfit = try_alternative(assembly, 0);
  for (unsigned i = 1; misfit && try_alternative(assembly, i); i++)
    if (i == MAX_ALTERNATIVES) reject(assembly, "an operand does not fit the constraint", misfit->codes);
}

/* Operands and registers */

static node_id as_integer(struct dag *dag, node_id value, uint32_t bits, enum extension extension) {
  value = reinterpret(dag, value, int_type(dag, type_bits(dag, node_type(dag, value))));
  return dag_resize(dag, value, int_type(dag, bits), extension);
}

static node_id split_part(struct dag *dag, node_id value, const struct asm_constraint *chosen, uint32_t part) {
  dag_type type = chosen->binding.type;
  uint32_t bits = type_bits(dag, type);
  if (chosen->count == 1 && bits == type_bits(dag, node_type(dag, value))) return reinterpret(dag, value, type);
  value = as_integer(dag, value, bits * chosen->count, EXTEND_ZERO);
  if (part) value = dag_with_const(dag, OP_LSHR, value, (int64_t)part * bits);
  return reinterpret(dag, as_integer(dag, value, bits, EXTEND_ANY), type);
}

static node_id join_parts(struct dag *dag, const node_id *parts, uint32_t count, dag_type type) {
  uint32_t bits = type_bits(dag, node_type(dag, parts[0]));
  if (count == 1 && bits == type_bits(dag, type)) return reinterpret(dag, parts[0], type);
  node_id whole = as_integer(dag, parts[0], bits * count, EXTEND_ZERO);
  for (uint32_t i = 1; i < count; i++) {
    node_id part = as_integer(dag, parts[i], bits * count, EXTEND_ZERO);
    whole = dag_binary(dag, OP_OR, whole, dag_with_const(dag, OP_SHL, part, (int64_t)i * bits));
  }
  return reinterpret(dag, as_integer(dag, whole, type_bits(dag, type), EXTEND_ANY), type);
}

static struct site_binding part_binding(const struct operand *operand, uint32_t part) {
  struct site_binding binding = operand->chosen.binding;
  if (binding.reg) binding.reg = (register_id)(binding.reg + (int32_t)part * operand->chosen.stride);
  if (operand->tied_to) binding.tied_to = (uint8_t)(operand->tied_to->first + part + 1);
  binding.is_early = operand->role == ROLE_OUTPUT && operand->is_early;
  return binding;
}

static void add_input(struct assembly *assembly, node_id value, struct site_binding binding) {
  site_input(&assembly->site, value, binding.reg);
  binding.type = node_type(assembly->state->dag, value);
  array_last(&assembly->site.inputs) = binding;
}

static struct access pointee_access(const struct assembly *assembly, const struct operand *operand) {
  return plain_access(ir_value_type(&assembly->state->body, operand->argument), 0);
}

static node_id memory_address(struct lowering *state, const struct operand *operand) {
  if (operand->is_indirect) return usual_address(state, operand->value, "an operand of inline assembly");
  node_id slot = temporary_slot(state, operand->type);
  dag_store(state->dag, slot, operand->value, stack_access(state, log2_floor(operand->type->alignment)));
  return slot;
}

static void bind_registers(struct assembly *assembly, struct operand *operand) {
  struct dag *dag = assembly->state->dag;
  node_id value = operand->value;
  if (operand->role == ROLE_INPUT && operand->is_indirect)
    value = dag_load(dag, lower_type(assembly->state, operand->type), value, pointee_access(assembly, operand));
  for (uint32_t i = 0; i < operand->chosen.count; i++) {
    struct site_binding binding = part_binding(operand, i);
    if (operand->role == ROLE_INPUT) {
      add_input(assembly, split_part(dag, value, &operand->chosen, i), binding);
    } else {
      site_output(&assembly->site, binding.type, binding.reg);
      array_last(&assembly->site.outputs) = binding;
    }
  }
}

/* Returns its value, if it is a number. */
static int64_t bind_immediate(struct assembly *assembly, const struct operand *operand) {
  struct dag *dag = assembly->state->dag;
  node_id value = as_symbol(dag, operand->value);
  const struct node node = *node_at(dag, value);
  int64_t number = (int64_t)constant_bits(&node);
  if (node.op == OP_CONST && node.type != TYPE_I1) number = sign_extend((uint64_t)number, node.type);
  if (node.op == OP_CONST || node.op == OP_FCONST) value = dag_signed_const(dag, TYPE_I32, (int32_t)number);
  add_input(assembly, value, operand->chosen.binding);
  return number;
}

static struct asm_operand bind_operand(struct assembly *assembly, struct operand *operand) {
  struct dag *dag = assembly->state->dag;
  struct site_binding binding = operand->chosen.binding;
  bool is_output = is_register_output(operand);
  uint32_t count = 1;
  int64_t number = 0;
  operand->first = is_output ? assembly->site.outputs.count : assembly->site.inputs.count;
  if (operand->role == ROLE_LABEL) {
    symbol_ref label = block_at(dag, assembly->doors[operand->successor])->label;
    add_input(assembly, dag_symbol(dag, dag->target->pointer_type, label), (struct site_binding){.kind = BIND_LABEL});
  } else if (binding.kind == BIND_MEMORY) {
    add_input(assembly, memory_address(assembly->state, operand), binding);
  } else if (binding.kind == BIND_IMMEDIATE) {
    number = bind_immediate(assembly, operand);
  } else {
    bind_registers(assembly, operand);
    count = operand->chosen.count;
  }
  if (operand->first + count > MAX_BINDINGS) refuse(assembly->state, "inline assembly has too many operands");
  return (struct asm_operand){(uint16_t)operand->first, (uint16_t)count, is_output, number};
}

/* Stores the indirect outputs, and returns the leaves of the others. */
static node_id *take_outputs(struct assembly *assembly, node_id site) {
  struct lowering *state = assembly->state;
  struct dag *dag = state->dag;
  node_id *parts = arena_raw(state->arena, node_id, assembly->site.outputs.count);
  for (uint32_t i = 0; i < assembly->site.outputs.count; i++) parts[i] = dag_result(dag, site, i);
  node_id *leaves = arena_raw(state->arena, node_id, leaf_count(assembly->instruction->type)), *next = leaves;
  array_for_each (operand, &assembly->operands) {
    if (!is_register_output(operand)) continue;
    node_id value = join_parts(dag, parts + operand->first, operand->chosen.count, lower_type(state, operand->type));
    if (operand->is_indirect)
      dag_store(dag, operand->value, value, pointee_access(assembly, operand));
    else
      *next++ = value;
  }
  return leaves;
}

static void make_doors(struct assembly *assembly) {
  struct dag *dag = assembly->state->dag;
  uint32_t count = assembly->state->block->successor_count;
  assembly->doors = arena_raw(dag->arena, block_id, count);
  for (uint32_t i = 0; i < count; i++) {
    assembly->doors[i] = dag_new_block(dag);
    if (i) block_at(dag, assembly->doors[i])->label = fragment_label(dag->function->fragment);
  }
}

/* Each successor gets the outputs anew, and its uses may be where they meet again, so the result is kept in memory. */
static void finish_goto(struct assembly *assembly) {
  struct lowering *state = assembly->state;
  const struct ir_type *type = assembly->instruction->type;
  node_id slot = type->sized ? keep_in_memory(state, assembly->instruction) : 0;
  for (uint32_t i = 0; i < state->block->successor_count; i++) add_exit(state, exit_to(assembly->doors[i]), 0);
  node_id site = site_finish(&assembly->site, OP_ASM_GOTO);
  for (uint32_t i = 0; i < state->block->successor_count; i++) {
    start_block(state, assembly->doors[i]);
    const node_id *leaves = take_outputs(assembly, site);
    if (slot) store_leaves(state, type, slot, leaves, stack_access(state, log2_floor(type->alignment)));
    jump_to(state, prepare_exit(state, i));
  }
}

/* Such assembly may call out by itself, which the function's attributes do not know. */
static bool describes_frame(struct span text) { return span_find(text, ".cfi_") && !span_find(text, ".cfi_startproc"); }

uint32_t lower_asm(struct lowering *state, const struct ir_instruction *instruction) {
  const struct ir_inline_asm *source = called_asm(state, instruction);
  if (!source) refuse(state, "'callbr' of anything but inline assembly is not supported");
  if (!state->dag->target->asm_constraint)
    refuse(state, "inline assembly is not supported on %s", state->dag->function->options->triple);
  struct assembly assembly = {.state = state, .instruction = instruction, .site = {.dag = state->dag}};
  assembly.details = arena_raw(state->arena, struct details, 1);
  *assembly.details = instruction_details(state, instruction, TOPIC_ASSEMBLY);
  state->dag->function->frame.needs_unwind_table |= describes_frame(source->text);
  parse_constraints(&assembly, source->constraints);
  choose_alternative(&assembly);
  if (instruction->opcode == IR_CALLBR) make_doors(&assembly);
  struct asm_operand *operands = arena_raw(state->arena, struct asm_operand, assembly.operands.count);
  for (uint32_t i = 0; i < assembly.operands.count; i++)
    operands[i] = bind_operand(&assembly, &assembly.operands.items[i]);
  assembly.site.site = (struct site){.clobbers = assembly.clobbers,
                                     .never_throws = true,
                                     .text = arena_copy_span(state->arena, source->text),
                                     .operands = operands,
                                     .details = assembly.details,
                                     .operand_count = assembly.operands.count};
  if (instruction->opcode != IR_CALLBR)
    return pack_leaves(state, instruction->type, take_outputs(&assembly, site_finish(&assembly.site, OP_ASM)));
  finish_goto(&assembly);
  return 0;
}
