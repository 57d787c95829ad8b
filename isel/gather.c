/* The forward walk of selection: from drafts to machine code. */
#include "isel/place.h"
#include "isel/selector.h"

/* How far back a copy of a leaf may be and still serve, for each instruction that it saves. A GPU has
 * scalar registers to spare. */
enum { REUSE_DISTANCE = 48, LANES_REUSE_DISTANCE = 256 };

enum { DELAY_LIMIT = 32 };

struct gatherer {
  struct selector *selector;
  struct machine_code *code;
  const struct dag *dag;
  block_id block;
  uint32_t calls; /* so far */
  uint32_t location;
  uint32_t next_debug_value;
  bool is_hoisting;

  /* The block's steps wait for their first use, so that each can take the register of the value before it. */
  struct draft_group delayed[DELAY_LIMIT];
  unsigned delayed_count;
};

static struct operand new_vreg(struct machine_code *code, unsigned register_class) {
  array_push(code->arena, &code->classes, (uint8_t)register_class);
  return vreg_operand(code->classes.count - 1);
}

static struct operand copy_into(struct gatherer *gatherer, struct operand source, unsigned register_class) {
  struct machine_code *code = gatherer->code;
  struct operand copy = new_vreg(code, register_class);
  array_push(code->arena, &code->instructions,
             (struct instruction){.opcode = M_COPY,
                                  .operand_count = 2,
                                  .def_count = 1,
                                  .flags = source.kind == OPERAND_VREG ? 0 : INSTRUCTION_REMAT,
                                  .first_operand = code->operands.count,
                                  .location = gatherer->location});
  array_push(code->arena, &code->operands, copy);
  array_push(code->arena, &code->operands, source);
  return copy;
}

static void copy_leaf(struct gatherer *gatherer, const struct draft_group *group);

static bool latest_copy_serves(const struct gatherer *gatherer, const struct leaf *leaf) {
  const struct leaf_copy *copy = &leaf->latest;
  uint32_t distance = gatherer->dag->target->has_lanes ? LANES_REUSE_DISTANCE : REUSE_DISTANCE;
  if (!copy->block || gatherer->code->instructions.count - copy->position > distance * leaf->cost) return false;
  if (copy->block == gatherer->block) return copy->calls == gatherer->calls || leaf->cost > 1;
  const struct dag *dag = gatherer->dag;
  block_id loop = block_at(dag, copy->block)->loop;
  if (keeps_to_blocks(dag) || (loop && !dag_loop_contains(dag, loop, gatherer->block))) return false;
  return copy->calls == gatherer->calls && dag_dominates(dag, copy->block, gatherer->block);
}

static bool hoisted_copy_serves(const struct gatherer *gatherer, const struct leaf *leaf) {
  block_id block = leaf->hoisted_in;
  return block && block_at(gatherer->dag, gatherer->block)->loop > block &&
         dag_dominates(gatherer->dag, block, gatherer->block);
}

static struct operand provide_leaf(struct gatherer *gatherer, uint32_t index, bool is_for_register) {
  struct leaf *leaf = &gatherer->selector->leaves.items[index];
  if (leaf->latest.block && (index == gatherer->selector->anchor || leaf->latest.place.kind != OPERAND_VREG))
    return leaf->latest.place;
  /* Making it anew in the register that needs it costs no more than a move. */
  bool is_shared = leaf->cost > is_for_register || index == gatherer->selector->anchor;
  if (is_shared && hoisted_copy_serves(gatherer, leaf)) return leaf->hoisted;
  if (is_shared && latest_copy_serves(gatherer, leaf)) return leaf->latest.place;
  copy_leaf(gatherer, &leaf->drafts);
  struct operand place = leaf->place;
  if (is_shared || place.kind != OPERAND_VREG)
    leaf->latest = (struct leaf_copy){place, gatherer->block, gatherer->code->instructions.count, gatherer->calls};
  return place;
}

static inline struct operand place_of(struct gatherer *gatherer, uint32_t id, bool is_for_register) {
  const struct selected_value *value = value_at(gatherer->selector, id);
  if (value->kind == VALUE_VREG) return vreg_operand(value->number);
  if (value->kind == VALUE_LEAF) return provide_leaf(gatherer, value->number, is_for_register);
  dag_ensure(gatherer->dag, value->kind == VALUE_REGISTER);
  return register_operand((register_id)value->number);
}

static inline void set_place(struct gatherer *gatherer, struct selected_value *value, struct operand place) {
  if (value->kind == VALUE_LEAF) {
    gatherer->selector->leaves.items[value->number].place = place;
  } else if (likely(place.kind == OPERAND_VREG)) {
    value->kind = VALUE_VREG;
    value->number = place.value;
  } else {
    dag_ensure(gatherer->dag, place.kind == OPERAND_REGISTER);
    value->kind = VALUE_REGISTER;
    value->number = place.reg;
  }
}

static struct operand resolve_use(struct gatherer *gatherer, struct operand use) {
  bool is_constrained = use.reg || use.flags;
  struct operand place = place_of(gatherer, use.value, is_constrained);
  if (likely(!is_constrained)) return place;
  if (place.kind != OPERAND_VREG)
    place = copy_into(gatherer, place, value_at(gatherer->selector, use.value)->register_class);
  use.value = place.value;
  return use;
}

/* Gives its definitions their registers, once its uses have theirs, and adds it to the code. */
static inline void finish_draft(struct gatherer *gatherer, const struct instruction *draft, uint32_t first_operand) {
  struct machine_code *code = gatherer->code;
  struct selected_value *values = gatherer->selector->values.items;
  struct operand *operands = code->operands.items + first_operand;
  if (unlikely(draft->opcode == DRAFT_SAME)) {
    set_place(gatherer, &values[operands[0].value], operands[1]);
    return;
  }
  for (struct operand *def = operands, *end = def + draft->def_count; def < end; def++) {
    if (def->kind != OPERAND_VREG) continue;
    struct selected_value *value = &values[def->value];
    struct operand place = new_vreg(code, value->register_class);
    set_place(gatherer, value, place);
    def->value = place.value;
  }
  array_reserve(code->arena, &code->instructions, 1);
  struct instruction *instruction = &code->instructions.items[code->instructions.count++];
  *instruction = *draft;
  instruction->first_operand = first_operand;
  instruction->location = gatherer->location;
}

/* Turns the values of its operands into registers, where they are. */
static inline void gather_draft(struct gatherer *gatherer, const struct instruction *draft) {
  struct machine_code *code = gatherer->code;
  const struct selected_value *values = gatherer->selector->values.items;
  struct operand *operands = code->operands.items;
  for (size_t first = draft->first_operand, i = first + draft->def_count, end = first + draft->operand_count; i < end;
       i++) {
    if (operands[i].kind != OPERAND_VREG) {
      gatherer->calls += operands[i].kind == OPERAND_SITE;
      continue;
    }
    const struct selected_value *value = &values[operands[i].value];
    if (likely(value->kind == VALUE_VREG)) {
      operands[i].value = value->number;
      continue;
    }
    struct operand resolved = resolve_use(gatherer, operands[i]);
    operands = code->operands.items;
    operands[i] = resolved;
  }
  finish_draft(gatherer, draft, draft->first_operand);
}

static void gather_group(struct gatherer *gatherer, const struct draft_group *group) {
  for (uint32_t i = group->end; i-- > group->first;) gather_draft(gatherer, &gatherer->selector->drafts.items[i]);
}

static void copy_leaf_draft(struct gatherer *gatherer, const struct instruction *draft) {
  struct machine_code *code = gatherer->code;
  const struct operand *pattern = gatherer->selector->leaf_operands.items + draft->first_operand;
  size_t first = code->operands.count;
  array_reserve(code->arena, &code->operands, draft->operand_count);
  code->operands.count += draft->operand_count;
  bool repeats = draft->def_count == 1 && draft->opcode != DRAFT_SAME;
  for (size_t i = 0; i < draft->operand_count; i++) {
    struct operand operand = pattern[i];
    if (i >= draft->def_count && operand.kind == OPERAND_VREG) {
      operand = resolve_use(gatherer, operand);
      repeats &= operand.kind != OPERAND_VREG;
    }
    code->operands.items[first + i] = operand;
  }
  finish_draft(gatherer, draft, (uint32_t)first);
  /* Inside a loop, a reload is shorter than a pair. */
  if (repeats && gatherer->is_hoisting)
    repeats = !(opcode_info(code->target, draft->opcode)->properties & OPCODE_IS_PAIR);
  if (repeats) array_last(&code->instructions).flags |= INSTRUCTION_REMAT;
}

static void copy_leaf(struct gatherer *gatherer, const struct draft_group *group) {
  for (uint32_t i = group->first; i < group->end; i++)
    copy_leaf_draft(gatherer, &gatherer->selector->leaf_drafts.items[i]);
}

static bool delay(struct gatherer *gatherer, const struct draft_group *group) {
  const struct dag *dag = gatherer->dag;
  if (!is_step(dag, node_at(dag, group->node)) || gatherer->delayed_count == DELAY_LIMIT) return false;
  gatherer->delayed[gatherer->delayed_count++] = *group;
  value_at(gatherer->selector, group->node)->delayed = (uint8_t)gatherer->delayed_count;
  return true;
}

static void stop_delaying(struct gatherer *gatherer, struct selected_value *value) {
  if (!value->delayed) return;
  gather_group(gatherer, &gatherer->delayed[value->delayed - 1]);
  value->delayed = 0;
}

/* They go before the whole group, whose instructions may hand on a condition in a reserved register. */
static void gather_steps_for(struct gatherer *gatherer, const struct draft_group *group) {
  for (uint32_t i = group->end; i-- > group->first;) {
    const struct instruction *draft = &gatherer->selector->drafts.items[i];
    for (unsigned j = draft->def_count; j < draft->operand_count; j++) {
      struct operand use = instruction_operands(gatherer->code, draft)[j];
      if (use.kind == OPERAND_VREG) stop_delaying(gatherer, value_at(gatherer->selector, use.value));
    }
  }
}

static void gather_delayed(struct gatherer *gatherer) {
  for (unsigned i = 0; i < gatherer->delayed_count; i++)
    stop_delaying(gatherer, value_at(gatherer->selector, gatherer->delayed[i].node));
  gatherer->delayed_count = 0;
}

static void gather_params(struct gatherer *gatherer, struct machine_block *block) {
  const struct dag *dag = gatherer->dag;
  struct machine_code *code = gatherer->code;
  block->params.first = code->vregs.count;
  for (uint32_t i = 0; i < block_at(dag, gatherer->block)->params.count; i++) {
    node_id param = block_param(dag, gatherer->block, i);
    if (!dag->uses[param]) continue;
    struct operand place = new_vreg(code, class_of_node(&gatherer->selector->selection, param));
    set_place(gatherer, value_at(gatherer->selector, param), place);
    array_push(code->arena, &code->vregs, place.value);
    block->params.count++;
  }
}

static vreg_id gather_argument(struct gatherer *gatherer, node_id argument, node_id param) {
  if (node_op(gatherer->dag, argument) == OP_UNDEF) return 0;
  struct operand place = place_of(gatherer, argument, true);
  unsigned wanted = class_of_node(&gatherer->selector->selection, param);
  bool fits = place.kind == OPERAND_VREG && gatherer->code->classes.items[place.value] == wanted;
  return fits ? place.value : copy_into(gatherer, place, wanted).value;
}

static void gather_edges(struct gatherer *gatherer, struct machine_block *block) {
  const struct dag *dag = gatherer->dag;
  const struct block *source = block_at(dag, gatherer->block);
  struct machine_code *code = gatherer->code;
  block->first_edge = code->edges.count;
  block->edge_count = source->edge_count;
  for (uint32_t index = source->first_edge; index < source->first_edge + source->edge_count; index++) {
    const struct edge *edge = edge_at(dag, index);
    array_push(code->arena, &code->edges, (struct machine_edge){edge->to, code->vregs.count, edge->probability});
    for (uint32_t i = 0; i < block_at(dag, edge->to)->params.count; i++) {
      node_id param = block_param(dag, edge->to, i);
      if (dag->uses[param])
        array_push(code->arena, &code->vregs, gather_argument(gatherer, edge_argument(dag, index, i), param));
    }
  }
}

static void gather_hoisted_leaves(struct gatherer *gatherer) {
  struct selector *selector = gatherer->selector;
  gatherer->is_hoisting = true;
  for (uint32_t at = selector->first_hoisted[gatherer->block]; at; at = selector->hoisted.items[at].next) {
    struct leaf *leaf = &selector->leaves.items[selector->hoisted.items[at].leaf];
    leaf->hoisted = provide_leaf(gatherer, selector->hoisted.items[at].leaf, false);
    leaf->hoisted_in = gatherer->block;
  }
  gatherer->is_hoisting = false;
}

static struct operand debug_place(const struct gatherer *gatherer, node_id id) {
  const struct node *node = node_at(gatherer->dag, id);
  if (node->op == OP_SLOT) return slot_operand(node->in[0]);
  if (node->op == OP_CONST && fits_signed(sign_extend(constant_bits(node), node->type), 32))
    return immediate_operand(node->type == TYPE_I1 ? node->in[0] : sign_extend(constant_bits(node), node->type));
  const struct selected_value *value = value_at(gatherer->selector, id);
  return value->kind == VALUE_VREG ? vreg_operand(value->number) : (struct operand){0};
}

static void gather_debug_values(struct gatherer *gatherer, node_id up_to) {
  enum { MAX_SALVAGES = 4 };
  const struct dag *dag = gatherer->dag;
  struct machine_code *code = gatherer->code;
  for (; gatherer->next_debug_value < dag->debug_values.count; gatherer->next_debug_value++) {
    struct debug_value *debug = &dag->debug_values.items[gatherer->next_debug_value];
    if (debug->position > up_to) return;
    /* A sum may have gone into the offsets of its users. */
    for (unsigned steps = 0; steps < MAX_SALVAGES && debug->value && !debug_place(gatherer, debug->value).kind;
         steps++) {
      struct debug_value source = *debug;
      salvage_debug_value(dag, &source);
      if (!source.value) break;
      *debug = source;
    }
    array_push(code->arena, &code->debug_values,
               (struct machine_debug_value){.position = code->instructions.count,
                                            .place = debug_place(gatherer, debug->value),
                                            .record = debug->record,
                                            .bit_offset = debug->bit_offset,
                                            .bits = type_bits(dag, node_type(dag, debug->value))});
  }
}

/* A value that is computed after its record, or has sunk to its uses, has a register only now. */
static void place_late_values(const struct gatherer *gatherer) {
  struct machine_code *code = gatherer->code;
  for (uint32_t i = 0; i < code->debug_values.count; i++) {
    node_id id = gatherer->dag->debug_values.items[i].value;
    if (id && !code->debug_values.items[i].place.kind) code->debug_values.items[i].place = debug_place(gatherer, id);
  }
}

static inline void enter_node(struct gatherer *gatherer, const struct block *block, node_id id) {
  const struct dag *dag = gatherer->dag;
  if (likely(!dag->locations) || id >= block->end) return;
  gather_debug_values(gatherer, id);
  /* Code from another block would make a debugger jump about. */
  if (id >= block->first) gatherer->location = dag->locations[id];
}

/* Takes the whole group whose first draft lies just below `end`, and returns the end of the next. */
static uint32_t gather_among_steps(struct gatherer *gatherer, uint32_t end) {
  const struct instruction *drafts = gatherer->selector->drafts.items;
  struct draft_group group = {drafts[end - 1].location, end - 1, end};
  while (drafts[group.first - 1].location == group.node) group.first--;
  if (gatherer->delayed_count) gather_steps_for(gatherer, &group);
  if (!delay(gatherer, &group)) gather_group(gatherer, &group);
  return group.first;
}

static void gather_block(struct gatherer *gatherer, block_id id) {
  struct selector *selector = gatherer->selector;
  const struct dag *dag = gatherer->dag;
  const struct block *source = block_at(dag, id);
  struct machine_block *block = &gatherer->code->blocks.items[id];
  gatherer->block = id;
  block->first = gatherer->code->instructions.count;
  block->label = source->label;
  block->dominator = source->dominator;
  block->loop = source->loop;
  block->outer_loop = source->outer_loop;
  block->loop_depth = source->loop_depth;
  block->frequency = source->frequency;
  block->is_cold = source->is_cold;
  gather_params(gatherer, block);

  const struct instruction *drafts = selector->drafts.items;
  bool has_steps = source->loop && dag->function->level;
  uint32_t end = selector->draft_ends[id].block, terminator = selector->draft_ends[id].terminator;
  while (end > terminator) {
    node_id node = drafts[end - 1].location;
    enter_node(gatherer, source, node);
    if (has_steps && (gatherer->delayed_count || is_step(dag, node_at(dag, node))))
      end = gather_among_steps(gatherer, end);
    else
      gather_draft(gatherer, &drafts[--end]);
  }
  enter_node(gatherer, source, source->end - 1);
  gather_delayed(gatherer);
  gather_hoisted_leaves(gatherer);
  gather_edges(gatherer, block);
  gather_group(gatherer, &(struct draft_group){.first = selector->draft_ends[id + 1].block, .end = terminator});
  block->end = gatherer->code->instructions.count;
}

void gather_code(struct selector *selector) {
  struct machine_code *code = selector->selection.code;
  struct gatherer gatherer = {.selector = selector, .code = code, .dag = selector->selection.dag};
  uint32_t drafts = selector->drafts.count + selector->leaf_drafts.count, expected = drafts + drafts / 4;
  array_expect(code->arena, &code->instructions, expected);
  array_expect(code->arena, &code->classes, expected);
  array_reserve(code->arena, &code->edges, gatherer.dag->edges.count);
  array_push(code->arena, &code->classes, 0);
  for (block_id id = ENTRY_BLOCK; id < gatherer.dag->blocks.count; id++) gather_block(&gatherer, id);
  place_late_values(&gatherer);
}
