/* The backward walk of selection, and what rules call. */
#include "isel/place.h"
#include "isel/selector.h"
#include "rules/support.h"

static uint32_t new_value(struct selector *selector, unsigned register_class) {
  array_push(selector->scratch, &selector->values, (struct selected_value){.register_class = (uint8_t)register_class});
  return selector->values.count - 1;
}

static uint32_t value_of_leaf(struct selector *selector, node_id id) {
  if (likely(id < selector->node_count)) return id;
  while (selector->late_leaves.count <= id - selector->node_count)
    array_push(selector->scratch, &selector->late_leaves, 0);
  uint32_t *value = &selector->late_leaves.items[id - selector->node_count];
  if (!*value) *value = new_value(selector, 0);
  return *value;
}

__attribute__((noinline)) static struct operand use_leaf(struct selector *selector, node_id id, bool is_for_register) {
  struct arena *arena = selector->scratch;
  uint32_t index = value_of_leaf(selector, id);
  struct selected_value *value = value_at(selector, index);
  if (value->kind != VALUE_LEAF) {
    value->kind = VALUE_LEAF;
    value->number = selector->leaves.count;
    array_push(arena, &selector->leaves, (struct leaf){.drafts.node = id});
  }
  array_push(arena, &selector->requests, (struct leaf_request){value->number, is_for_register});
  return vreg_operand(index);
}

static inline struct operand use(struct selection *s, node_id id, bool is_for_register) {
  if (op_is(s->dag, node_op(s->dag, id), OP_LEAF)) return use_leaf(s->selector, id, is_for_register);
  dag_ensure(s->dag, id < s->selector->node_count);
  value_at(s->selector, id)->is_wanted = true;
  return vreg_operand(id);
}

struct operand select_use(struct selection *s, node_id id) {
  return use(s, id, false);
}

struct operand select_fixed_use(struct selection *s, node_id id, register_id reg) {
  struct operand operand = use(s, id, true);
  operand.reg = reg;
  return operand;
}

struct operand select_anchor(struct selection *s, node_id leaf) {
  struct operand operand = use_leaf(s->selector, leaf, false);
  s->selector->anchor = value_at(s->selector, operand.value)->number;
  return operand;
}

bool select_is_wanted(const struct selection *s) { return value_at(s->selector, s->root)->is_wanted; }

struct operand select_result(struct selection *s) {
  uint32_t value = value_of_leaf(s->selector, s->root);
  value_at(s->selector, value)->register_class = (uint8_t)class_of_node(s, s->root);
  return vreg_operand(value);
}

struct operand select_temporary_in(struct selection *s, unsigned register_class) {
  return vreg_operand(new_value(s->selector, register_class));
}

struct operand select_temporary(struct selection *s, dag_type type) {
  return select_temporary_in(s, s->target->class_of(s, type, 0));
}

struct operand select_symbol(struct selection *s, symbol_ref symbol, int32_t offset, unsigned modifier) {
  array_push(s->dag->arena, &s->code->symbols, (struct symbol_use){symbol, offset});
  return (struct operand){OPERAND_SYMBOL, 0, (uint16_t)modifier, s->code->symbols.count - 1};
}

__attribute__((noinline)) static void grow_drafts(struct selector *selector, unsigned operand_count) {
  struct machine_code *code = selector->selection.code;
  array_reserve(code->arena, &code->operands, operand_count);
  array_reserve(selector->scratch, &selector->drafts, 1);
}

static inline struct instruction *add_draft(struct selection *s, unsigned opcode, unsigned def_count,
                                            const struct operand *operands, unsigned count) {
  struct machine_code *code = s->code;
  struct selector *selector = s->selector;
  if (unlikely(code->operands.capacity - code->operands.count < count ||
               selector->drafts.count == selector->drafts.capacity))
    grow_drafts(selector, count);
  uint32_t first = code->operands.count;
  code->operands.count = first + count;
  struct operand *copies = code->operands.items + first;
  for (size_t i = 0; i < count; i++) copies[i] = operands[i];
  struct instruction *draft = &selector->drafts.items[selector->drafts.count++];
  *draft = (struct instruction){(uint16_t)opcode, (uint16_t)count, (uint8_t)def_count, .first_operand = first,
                                .location = s->root};
  return draft;
}

void select_footprint(struct selection *s, struct instruction *instruction, struct footprint footprint) {
  if (!s->dag->function->level) return;
  array_push(s->code->arena, &s->code->footprints, footprint);
  instruction->footprint = s->code->footprints.count;
}

static void describe_access(struct selection *s, struct instruction *draft) {
  const struct dag *dag = s->dag;
  const struct node *root = node_at(dag, s->root);
  if (root->op >= OP_LOAD && root->op <= OP_COMPARE_SWAP) {
    if (!is_plain_access(node_access(root))) draft->flags |= INSTRUCTION_ORDERED;
    /* Without lanes, only loops are scheduled. */
    if (dag->function->level && (dag->target->has_lanes || block_at(dag, s->block)->loop))
      select_footprint(s, draft, node_footprint(dag, root));
  } else if (op_is(dag, root->op, OP_LEAF)) {
    select_footprint(s, draft, (struct footprint){.access.is_invariant = true});
  }
}

__attribute__((noinline)) static void apply_properties(struct selection *s, struct instruction *draft,
                                                       uint32_t properties) {
  struct operand *operands = instruction_operands(s->code, draft);
  if (properties & OPCODE_TIES_LAST) operands[draft->operand_count - 1].flags |= OPERAND_TIED;
  for (unsigned i = 0; properties & OPCODE_EARLY_DEFS && i < draft->def_count; i++) operands[i].flags |= OPERAND_EARLY;
  if (properties & (OPCODE_LOADS | OPCODE_STORES)) describe_access(s, draft);
}

/* Short, so that the rules that run most can have it inline. */
struct instruction *select_emit(struct selection *s, unsigned opcode, unsigned def_count,
                                const struct operand *operands, unsigned count) {
  struct instruction *draft = add_draft(s, opcode, def_count, operands, count);
  uint32_t properties = opcode_info(s->code->target, opcode)->properties;
  if (properties & (OPCODE_TIES_LAST | OPCODE_EARLY_DEFS | OPCODE_LOADS | OPCODE_STORES))
    apply_properties(s, draft, properties);
  return draft;
}

void select_same(struct selection *s, struct operand same) {
  add_draft(s, DRAFT_SAME, 1, (struct operand[]){select_result(s), same}, 2);
}

static unsigned class_of_binding(struct selection *s, const struct site_binding *binding) {
  return binding->register_class ? binding->register_class : s->target->class_of(s, binding->type, 0);
}

struct operand select_site_output(struct selection *s, uint32_t site, uint32_t output) {
  struct selector *selector = s->selector;
  if (!selector->site_outputs[site]) {
    const struct site *bindings = &s->dag->function->frame.sites.items[site];
    selector->site_outputs[site] = selector->values.count;
    for (uint32_t i = 0; i < bindings->output_count; i++)
      new_value(selector, class_of_binding(s, &bindings->outputs[i]));
  }
  return vreg_operand(selector->site_outputs[site] + output);
}

static struct operand asm_immediate(struct selection *s, node_id id) {
  const struct node *node = node_at(s->dag, id);
  if (node->op == OP_SYMBOL) return select_symbol(s, node->in[0], (int32_t)node->in[1], 0);
  int64_t value = node->op == OP_CONST ? sign_extend(constant_bits(node), node->type) : (int64_t)constant_bits(node);
  if ((node->op != OP_CONST && node->op != OP_FCONST) || value < INT32_MIN || value > UINT32_MAX)
    dag_fail(s->dag, FAILURE_UNSUPPORTED, "an immediate operand of inline assembly is no symbol or 32-bit constant");
  return immediate_operand(value);
}

static struct operand site_input_operand(struct selection *s, const struct site_binding *binding, node_id id) {
  if (binding->kind == BIND_IMMEDIATE || binding->kind == BIND_LABEL) return asm_immediate(s, id);
  struct operand operand = use(s, id, binding->reg || binding->tied_to);
  if (binding->register_class && binding->register_class != class_of_node(s, id)) {
    struct operand copy = select_temporary_in(s, binding->register_class);
    select_emit(s, M_COPY, 1, (struct operand[]){copy, operand}, 2);
    operand = copy;
  }
  operand.reg = binding->reg;
  if (binding->tied_to) operand.flags = (uint8_t)(OPERAND_TIED | (binding->tied_to - 1) << OPERAND_TIE_SHIFT);
  return operand;
}

void select_site(struct selection *s, unsigned opcode, const struct operand *lead, unsigned lead_count,
                 unsigned first_input) {
  enum { FEW = 24 };
  struct dag *dag = s->dag;
  const struct node node = *node_at(dag, s->root);
  const struct site *site = node_site(dag, &node);
  uint32_t total = site->output_count + lead_count + site->input_count + 1, count = 0;
  if (site->output_count > UINT8_MAX || total > UINT16_MAX)
    dag_fail(dag, FAILURE_UNSUPPORTED, "a call or inline assembly has too many operands in registers");
  struct operand few[FEW];
  struct operand *operands = total <= FEW ? few : arena_raw(dag->arena, struct operand, total);
  for (; count < site->output_count; count++) {
    operands[count] = select_site_output(s, node.in[2], count);
    operands[count].reg = site->outputs[count].reg;
    operands[count].flags = site->outputs[count].is_early ? OPERAND_EARLY : 0;
  }
  for (unsigned i = 0; i < lead_count; i++) operands[count++] = lead[i];
  for (uint32_t i = first_input; i < site->input_count; i++)
    operands[count++] = site_input_operand(s, &site->inputs[i], node_inputs(dag, &node)[i]);
  if (node.op != OP_ENTRY) operands[count++] = (struct operand){OPERAND_SITE, 0, 0, node.in[2]};
  add_draft(s, opcode, site->output_count, operands, count);
  s->code->has_calls |= node.op == OP_CALL || node.op == OP_INVOKE;
}

symbol_ref select_jump_table(struct selection *s) {
  struct machine_code *code = s->code;
  struct machine_block *block = &code->blocks.items[s->block];
  uint32_t numbers = node_in(s->dag, s->root, 1);
  block->table = (struct list){code->words.count, number_count(s->dag, numbers)};
  for (uint32_t i = 0; i < block->table.count; i++)
    array_push(code->arena, &code->words, number_items(s->dag, numbers)[i]);
  return block->table_label = fragment_label(s->dag->function->fragment);
}

/* The root has the value of `source`, which may be in another class. */
static void pass_on(struct selection *s, struct operand source, unsigned source_class) {
  if (source_class == class_of_node(s, s->root))
    select_same(s, source);
  else
    select_emit(s, M_COPY, 1, (struct operand[]){select_result(s), source}, 2);
}

/* What nothing reads must still be computed, for its exception flags. Lanes have none that a program can read. */
static void select_barrier(struct selection *s, node_id input) {
  struct operand source = select_use(s, input);
  if (select_is_wanted(s) || s->dag->target->has_lanes)
    pass_on(s, source, class_of_node(s, input));
  else
    select_emit(s, M_COPY, 1, (struct operand[]){select_result(s), source}, 2)->flags |= INSTRUCTION_ORDERED;
}

static _Noreturn void fail_to_select(struct selection *s) {
  struct buffer text = {.arena = s->dag->arena};
  dag_print_node(s->dag, s->root, &text);
  dag_fail(s->dag, FAILURE_UNSUPPORTED, "no instruction for '%.*s'", SPAN_ARGUMENTS(buffer_span(&text)));
}

static void select_node(struct selection *s, node_id id) {
  /* A new leaf may move the array, but the old one stays readable. */
  const struct node *node = node_at(s->dag, id);
  s->root = id;
  switch (node->op) {
  case OP_UNDEF: select_emit(s, M_UNDEF, 1, (struct operand[]){select_result(s)}, 1); break;
  case OP_BARRIER: select_barrier(s, node->in[0]); break;
  case OP_FREEZE:
  case OP_ASSUME_ZEXT:
  case OP_ASSUME_SEXT: pass_on(s, select_use(s, node->in[0]), class_of_node(s, node->in[0])); break;
  case OP_RESULT: {
    struct operand output = select_site_output(s, node_in(s->dag, node->in[0], 2), node->in[1]);
    pass_on(s, output, value_at(s->selector, output.value)->register_class);
    break;
  }
  case OP_ENTRY: select_site(s, M_ENTRY, NULL, 0, 0); break;
  case OP_ASM:
  case OP_ASM_GOTO: select_site(s, M_ASM, NULL, 0, 0); break;
  case OP_JUMP: select_emit(s, M_JUMP, 0, NULL, 0); break;
  case OP_UNREACHABLE: select_emit(s, M_UNREACHABLE, 0, NULL, 0); break;
  default:
    s->rule = NULL;
    if (!s->target->select(s, node)) fail_to_select(s);
    if (is_watching(s->dag->rule_log) && s->rule) rule_fired(s->dag, s->rule, node, 0);
  }
}

/* Its drafts and operands are moved aside: only their copies belong in the code. */
static struct draft_group select_pattern(struct selector *selector, node_id id) {
  struct machine_code *code = selector->selection.code;
  uint32_t first_draft = selector->drafts.count, first = code->operands.count;
  struct draft_group pattern = {.node = id, .first = selector->leaf_drafts.count};
  select_node(&selector->selection, id);
  for (uint32_t i = first_draft; i < selector->drafts.count; i++) {
    selector->drafts.items[i].first_operand += selector->leaf_operands.count - first;
    array_push(selector->scratch, &selector->leaf_drafts, selector->drafts.items[i]);
  }
  for (uint32_t i = first; i < code->operands.count; i++)
    array_push(selector->scratch, &selector->leaf_operands, code->operands.items[i]);
  selector->drafts.count = first_draft;
  code->operands.count = first;
  pattern.end = selector->leaf_drafts.count;
  return pattern;
}

static unsigned cost_of(const struct selector *selector, unsigned opcode) {
  if (opcode == DRAFT_SAME || opcode == M_UNDEF) return 0;
  return opcode_info(selector->selection.code->target, opcode)->properties & OPCODE_IS_PAIR ? 2 : 1;
}

static void draft_leaf(struct selector *selector, uint32_t index) {
  uint32_t outer_requests = selector->requests.count;
  struct draft_group drafts = select_pattern(selector, selector->leaves.items[index].drafts.node);
  uint32_t cost = 0;
  bool needs_anchor = index == selector->anchor;
  for (uint32_t i = drafts.first; i < drafts.end; i++) cost += cost_of(selector, selector->leaf_drafts.items[i].opcode);
  while (selector->requests.count > outer_requests) {
    uint32_t inner = array_pop(&selector->requests).leaf;
    if (!selector->leaves.items[inner].drafts.end) draft_leaf(selector, inner);
    needs_anchor |= selector->leaves.items[inner].needs_anchor;
    if (inner != selector->anchor) cost += selector->leaves.items[inner].cost;
  }
  struct leaf *leaf = &selector->leaves.items[index];
  leaf->drafts = drafts;
  leaf->cost = (uint8_t)min_u32(cost, UINT8_MAX);
  leaf->needs_anchor = needs_anchor;
}

static void hoist_leaf(struct selector *selector, uint32_t leaf, block_id to) {
  if (selector->leaves.items[leaf].hoisted_to == to) return;
  selector->leaves.items[leaf].hoisted_to = to;
  array_push(selector->scratch, &selector->hoisted, (struct hoisted_leaf){leaf, selector->first_hoisted[to]});
  selector->first_hoisted[to] = selector->hoisted.count - 1;
}

static void serve_requests(struct selector *selector, block_id outside_loops) {
  const struct dag *dag = selector->selection.dag;
  while (selector->requests.count) {
    struct leaf_request request = array_pop(&selector->requests);
    if (!selector->leaves.items[request.leaf].drafts.end) draft_leaf(selector, request.leaf);
    const struct leaf *leaf = &selector->leaves.items[request.leaf];
    block_id block = selector->selection.block;
    if (outside_loops != block && request.leaf != selector->anchor && leaf->cost > request.is_for_register)
      hoist_leaf(selector, request.leaf, block = outside_loops);
    if (leaf->needs_anchor && selector->anchor_block != block)
      selector->anchor_block =
          selector->anchor_block ? dag_common_dominator(dag, selector->anchor_block, block) : block;
  }
}

static void want_arguments(struct selection *s, block_id id) {
  const struct dag *dag = s->dag;
  const struct block *block = block_at(dag, id);
  for (uint32_t edge = block->first_edge; edge < block->first_edge + block->edge_count; edge++) {
    block_id to = edge_at(dag, edge)->to;
    for (uint32_t i = 0; i < block_at(dag, to)->params.count; i++)
      if (dag->uses[block_param(dag, to, i)]) use(s, edge_argument(dag, edge, i), true);
  }
}

static void reverse_drafts(struct instruction *first, struct instruction *last) {
  for (; first < last; first++, last--) {
    struct instruction draft = *first;
    *first = *last;
    *last = draft;
  }
}

static void select_block(struct selector *selector, const struct placement *placement, block_id id) {
  struct selection *s = &selector->selection;
  struct dag *dag = s->dag;
  block_id outside_loops = dag->function->level && !dag->function->prefers_size ? 0 : id; /* 0 until a leaf needs it */
  s->block = id;
  want_arguments(s, id);
  uint32_t *end = &selector->draft_ends[id].terminator;
  node_id at = block_terminator(dag, id), next = placement->last[id];
  while (at) {
    uint32_t first = selector->drafts.count;
    select_node(s, at);
    if (unlikely(selector->drafts.count - first > 1))
      reverse_drafts(selector->drafts.items + first, &array_last(&selector->drafts));
    *end = selector->drafts.count;
    end = &selector->draft_ends[id].block;
    if (selector->requests.count) {
      if (!outside_loops) outside_loops = hoisted_block(dag, id, ENTRY_BLOCK);
      serve_requests(selector, outside_loops);
    }
    at = next;
    while (!value_at(selector, at)->is_wanted && !has_effect(dag, node_at(dag, at))) at = placement->previous[at];
    next = placement->previous[at];
  }
  selector->draft_ends[id].block = selector->drafts.count;
}

static void start_selector(struct selector *selector) {
  struct dag *dag = selector->selection.dag;
  struct arena *arena = selector->scratch = dag->arena->scratch;
  uint32_t count = selector->node_count = dag->node_count;
  array_expect(arena, &selector->values, count + count / 2 + 16);
  array_reserve(arena, &selector->values, count);
  selector->values.count = count;
  memset(selector->values.items, 0, count * sizeof(struct selected_value));
  value_at(selector, 0)->is_wanted = true; /* it ends each list of nodes */
  array_expect(arena, &selector->drafts, count + 16);
  array_expect(dag->arena, &selector->selection.code->operands, 4 * (size_t)count + 16);
  struct machine_code *code = selector->selection.code;
  array_expect(dag->arena, &code->blocks, dag->blocks.count + dag->blocks.count / 2);
  array_reserve(dag->arena, &code->blocks, dag->blocks.count);
  code->blocks.count = dag->blocks.count;
  memset(code->blocks.items, 0, dag->blocks.count * sizeof(struct machine_block));
  if (dag->function->level) array_expect(dag->arena, &code->footprints, count / 2);
  array_expect(dag->arena, &code->symbols, count / 4 + 4);
  array_expect(dag->arena, &code->vregs, count / 4 + 4);
  array_expect(arena, &selector->leaves, count / 4 + 4);
  array_expect(arena, &selector->leaf_drafts, count / 2 + 8);
  array_expect(arena, &selector->leaf_operands, (size_t)count + 16);
  array_push(arena, &selector->leaves, (struct leaf){0});
  array_push(arena, &selector->hoisted, (struct hoisted_leaf){0});
  selector->draft_ends = arena_new(arena, struct draft_ends, dag->blocks.count + 1);
  if (!dag->target->has_lanes)
    selector->integer_class = (uint8_t)selector->selection.target->class_of(&selector->selection, TYPE_I32, 0);
  selector->first_hoisted = arena_new(arena, uint32_t, dag->blocks.count);
  selector->site_outputs = arena_new(arena, uint32_t, dag->function->frame.sites.count);
}

struct machine_code *select_function(struct dag *dag, const struct select_target *target,
                                     const struct machine_target *machine) {
  struct machine_code *code = arena_raw(dag->arena, struct machine_code, 1);
  *code = (struct machine_code){.function = dag->function,
                                .frame = &dag->function->frame,
                                .target = machine,
                                .aliases = dag_alias_context(dag),
                                .arena = dag->arena,
                                .is_irreducible = dag->is_irreducible};
  struct selector selector = {.selection = {.dag = dag, .code = code, .target = target, .selector = &selector}};
  struct placement placement = place_nodes(dag);
  if (target->begin) target->begin(&selector.selection);
  start_selector(&selector);
  for (block_id id = dag->blocks.count - 1; id; id--) select_block(&selector, &placement, id);
  if (selector.anchor_block)
    hoist_leaf(&selector, selector.anchor, hoisted_block(dag, selector.anchor_block, ENTRY_BLOCK));
  arena_drop(selector.scratch, placement.previous);
  arena_collect(selector.scratch);
  gather_code(&selector);
  return code;
}
