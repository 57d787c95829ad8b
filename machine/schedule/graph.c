/* The dependences within a region, in one forward walk that adds a bounded number for each instruction. */
#include "machine/alias.h"
#include "machine/schedule/state.h"

/* Beyond the special registers, each kind of instruction is a state that it reads and that a barrier writes. */
enum { KIND_SHIFT = SPECIAL_LIMIT, STATE_LIMIT = KIND_SHIFT + 8 };

enum { ORDERED_PROPERTIES = OPCODE_LOADS | OPCODE_STORES | OPCODE_EFFECT };

/* How many stores to one memory a load may pass, in either direction. */
enum { PASSED_STORES = 12 };

/* Most writes of a condition bit are never read. Those keep no order among themselves, and only stay out of the
 * stretches between a write and its readers. */
struct state_users {
  uint32_t readers, writers; /* since the last write, and since the last read */
  uint16_t source;           /* the write that readers see */
  uint16_t gate;             /* what writers must follow */
};

/* The stores to one memory keep their order. */
struct memory_users {
  uint32_t stores;
  uint32_t loads; /* those that no store follows yet */
};

struct graph_builder {
  struct scheduler *scheduler;
  uint32_t end;        /* as `last` in a life: what lives longer does not end in the region */
  uint32_t sole_reads; /* a value with so many reads needs no ending */
  uint16_t node;
  uint16_t last_effect;
  struct state_users states[STATE_LIMIT];
  struct memory_users memories[MEMORY_LIMIT];
};

/* There must be room for it. */
static inline void link_nodes(struct scheduler *scheduler, unsigned from, unsigned to, unsigned latency, bool is_data) {
  struct schedule_node *source = &scheduler->nodes[from], *target = &scheduler->nodes[to];
  uint32_t index = scheduler->dependences.count++;
  scheduler->dependences.items[index] = (struct dependence){target->first_in, source->first_out, (uint16_t)from,
                                                            (uint16_t)to,     (uint16_t)latency, is_data};
  target->first_in = source->first_out = index;
  target->waiting++;
}

static void add_dependence(struct scheduler *scheduler, unsigned from, unsigned to, bool is_data) {
  const struct timing *source = &scheduler->nodes[from].timing, *target = &scheduler->nodes[to].timing;
  unsigned turn = source->unit == target->unit ? source->busy : 0;
  array_reserve(scheduler->arena, &scheduler->dependences, 1);
  link_nodes(scheduler, from, to, is_data ? source->latency + target->lead : turn, is_data);
}

static void await(struct scheduler *scheduler, unsigned from, unsigned to) {
  array_reserve(scheduler->arena, &scheduler->dependences, 1);
  link_nodes(scheduler, from, to, scheduler->nodes[from].timing.latency, false);
}

/* Keeps the current node after another, if there is one. */
static void follow(const struct graph_builder *builder, unsigned from) {
  if (from != NO_NODE && from != builder->node) add_dependence(builder->scheduler, from, builder->node, false);
}

static void push_node(struct graph_builder *builder, uint32_t *list) {
  array_push(builder->scheduler->arena, &builder->scheduler->links, (struct link){*list, builder->node, 0});
  *list = builder->scheduler->links.count - 1;
}

/* Values */

static inline uint16_t definer_of(const struct scheduler *scheduler, const struct life *value) {
  uint32_t node = value->def - scheduler->region->first;
  return node < scheduler->count ? (uint16_t)node : NO_NODE;
}

static inline void add_read(const struct graph_builder *builder, struct life *holder) {
  struct scheduler *scheduler = builder->scheduler;
  if (holder->mark < scheduler->first_ending) {
    holder->mark = scheduler->first_ending + scheduler->endings.count;
    array_push(scheduler->arena, &scheduler->endings,
               (struct ending){.last_reader = NO_NODE,
                               .definer = definer_of(scheduler, holder),
                               .size = holder->size,
                               .set = set_of(holder)});
  }
  uint32_t index = holder->mark - scheduler->first_ending;
  struct ending *ending = &scheduler->endings.items[index];
  if (ending->last_reader == builder->node) return;
  array_push(scheduler->arena, &scheduler->reads, (struct read){index, ending->latest_read, builder->node});
  ending->latest_read = scheduler->reads.count - 1;
  ending->last_reader = builder->node;
  ending->reader_count++;
  ending->readers ^= builder->node;
}

/* The current node's result should take the value's register, which it can only after the other readers. */
static void follow_readers(const struct graph_builder *builder, vreg_id id) {
  struct scheduler *scheduler = builder->scheduler;
  const struct life *holder = &scheduler->values[scheduler->values[id].first_holder];
  if (holder->mark < scheduler->first_ending) return;
  uint32_t *latest = &scheduler->endings.items[holder->mark - scheduler->first_ending].latest_read;
  for (; *latest; *latest = scheduler->reads.items[*latest].previous)
    follow(builder, scheduler->reads.items[*latest].node);
}

static void add_reads(const struct graph_builder *builder, const struct operand *use) {
  struct life *values = builder->scheduler->values, *holder = &values[values[use->value].first_holder];
  for (unsigned count = values[use->value].holder_count; count--; holder++)
    if (holder->last < builder->end) add_read(builder, holder);
  if (unlikely(use->flags & OPERAND_TIED)) follow_readers(builder, use->value);
}

static inline void add_use(const struct graph_builder *builder, struct schedule_node *node, const struct operand *use) {
  struct scheduler *scheduler = builder->scheduler;
  const struct life *value = &scheduler->values[use->value];
  uint32_t definer = value->def - scheduler->region->first;
  if (definer < scheduler->count) {
    array_reserve(scheduler->arena, &scheduler->dependences, 1);
    link_nodes(scheduler, definer, builder->node, scheduler->nodes[definer].timing.latency + node->timing.lead, true);
  }
  if (value->reads != builder->sole_reads)
    add_reads(builder, use);
  else if (value->last < builder->end)
    node->growth[set_of(value)] -= value->size;
}

static inline void add_def(const struct graph_builder *builder, struct schedule_node *node, vreg_id id) {
  struct scheduler *scheduler = builder->scheduler;
  struct life *value = &scheduler->values[id];
  value->def = scheduler->region->first + builder->node;
  if (likely(value->first_holder == id)) {
    if (value->last) node->growth[set_of(value)] += value->size;
  } else {
    for (struct life *unit = &scheduler->values[value->first_holder], *end = unit + value->holder_count; unit < end;
         unit++) {
      unit->def = value->def;
      node->growth[set_of(unit)] += unit->last != 0;
    }
  }
  if (unlikely(value->passed_to)) follow_readers(builder, value->passed_to);
}

/* A part of a tuple only gives its registers another name. */
static void add_part(const struct graph_builder *builder, const struct operand *operands) {
  struct scheduler *scheduler = builder->scheduler;
  struct life *part = &scheduler->values[operands[0].value];
  uint16_t definer = definer_of(scheduler, &scheduler->values[operands[1].value]);
  if (definer != NO_NODE) add_dependence(scheduler, definer, builder->node, true);
  part->def = scheduler->region->first + builder->node;
  if (part->passed_to) follow_readers(builder, part->passed_to);
}

/* Special registers, and kinds */

static void read_state(struct graph_builder *builder, struct state_users *state) {
  if (state->writers) {
    const struct link *links = builder->scheduler->links.items;
    state->source = links[state->writers].node;
    for (uint32_t at = links[state->writers].next; at; at = links[at].next)
      add_dependence(builder->scheduler, links[at].node, state->source, false);
    state->writers = 0;
  }
  if (state->source != NO_NODE) {
    bool is_special = state < builder->states + KIND_SHIFT;
    add_dependence(builder->scheduler, state->source, builder->node, is_special);
  }
  push_node(builder, &state->readers);
}

static void write_state(struct graph_builder *builder, struct state_users *state) {
  const struct link *links = builder->scheduler->links.items;
  if (state->readers && links[state->readers].next) {
    for (uint32_t at = state->readers; at; at = links[at].next) follow(builder, links[at].node);
    state->gate = builder->node;
  } else if (state->readers) {
    state->gate = links[state->readers].node;
  }
  state->readers = 0;
  follow(builder, state->gate);
  push_node(builder, &state->writers);
}

static void add_states(struct graph_builder *builder, unsigned reads, unsigned writes) {
  for (; reads; reads &= reads - 1) read_state(builder, &builder->states[trailing_zeros(reads)]);
  for (; writes; writes &= writes - 1) write_state(builder, &builder->states[trailing_zeros(writes)]);
}

/* Memory */

static bool may_pass(const struct scheduler *scheduler, unsigned load, unsigned store) {
  const struct machine_code *code = scheduler->code;
  const struct instruction *other = node_instruction(scheduler, store);
  if (opcode_info(code->target, other->opcode)->properties & OPCODE_EFFECT) return false;
  return !accesses_conflict(code, node_instruction(scheduler, load), other);
}

static void add_load(struct graph_builder *builder, struct memory_users *memory) {
  unsigned passed = 0;
  for (uint32_t at = memory->stores; at; at = builder->scheduler->links.items[at].next) {
    unsigned store = builder->scheduler->links.items[at].node;
    if (passed++ < PASSED_STORES && may_pass(builder->scheduler, builder->node, store)) continue;
    follow(builder, store);
    break;
  }
  push_node(builder, &memory->loads);
}

static void add_store(struct graph_builder *builder, struct memory_users *memory) {
  if (memory->stores) follow(builder, builder->scheduler->links.items[memory->stores].node);
  for (uint32_t *at = &memory->loads; *at;) {
    struct link *load = &builder->scheduler->links.items[*at];
    if (load->passed++ < PASSED_STORES && may_pass(builder->scheduler, load->node, builder->node)) {
      at = &load->next;
    } else {
      follow(builder, load->node);
      *at = load->next;
    }
  }
  push_node(builder, &memory->stores);
}

/* A wait is as late as the accesses before it, so they are worth starting early and other work fills the time. */
static void add_wait(const struct graph_builder *builder, const struct memory_users *memory) {
  struct scheduler *scheduler = builder->scheduler;
  const struct link *links = scheduler->links.items;
  for (uint32_t at = memory->loads; at; at = links[at].next) await(scheduler, links[at].node, builder->node);
  if (memory->stores) await(scheduler, links[memory->stores].node, builder->node);
}

static void add_access(struct graph_builder *builder, const struct instruction *instruction, uint32_t properties) {
  struct scheduler *scheduler = builder->scheduler;
  unsigned memories = scheduler->nodes[builder->node].timing.memories;
  bool is_ordered = instruction->flags & INSTRUCTION_ORDERED;
  bool is_plain_load = !is_ordered && !(properties & (OPCODE_STORES | OPCODE_EFFECT));
  if (is_plain_load && reads_constant_memory(scheduler->code, instruction)) return;
  if (is_ordered || properties & OPCODE_EFFECT) {
    follow(builder, builder->last_effect);
    builder->last_effect = builder->node;
  }
  for (unsigned awaits = scheduler->nodes[builder->node].timing.awaits; awaits; awaits &= awaits - 1)
    add_wait(builder, &builder->memories[trailing_zeros(awaits)]);
  if (is_ordered) memories = low_mask(MEMORY_LIMIT);
  for (; memories; memories &= memories - 1)
    (is_plain_load ? add_load : add_store)(builder, &builder->memories[trailing_zeros(memories)]);
}

/* Nodes */

/* The special registers and kinds that a node reads and writes. */
struct states {
  unsigned read, written;
};

static inline void add_operands(const struct graph_builder *builder, struct schedule_node *node,
                                const struct instruction *instruction, struct states *states) {
  const struct machine_code *code = builder->scheduler->code;
  const struct operand *operands = instruction_operands(code, instruction), *uses = operands + instruction->def_count;
  if (instruction->opcode == M_EXTRACT && uses->kind == OPERAND_VREG) {
    add_part(builder, operands);
    return;
  }
  for (const struct operand *use = operands + instruction->operand_count; use != uses;) {
    if ((--use)->kind == OPERAND_VREG)
      add_use(builder, node, use);
    else
      states->read |= operand_specials(code, use);
  }
  for (const struct operand *def = uses; def != operands;) {
    if (likely((--def)->kind == OPERAND_VREG))
      add_def(builder, node, def->value);
    else
      states->written |= operand_specials(code, def);
  }
}

/* Its special registers, its place among barriers, and its accesses. */
static void add_effects(struct graph_builder *builder, const struct instruction *instruction, struct states states,
                        uint32_t properties) {
  struct scheduler *scheduler = builder->scheduler;
  struct timing timing = scheduler->nodes[builder->node].timing;
  if (builder->node + 1U == scheduler->count) return;
  if (unlikely(scheduler->has_barriers)) {
    states.read |= (unsigned)timing.kind << KIND_SHIFT;
    if (timing.role == ROLE_BARRIER)
      states.written |= (instruction_operands(scheduler->code, instruction)->value & UINT8_MAX) << KIND_SHIFT;
  }
  if (timing.role == ROLE_SPREAD) scheduler->spread = builder->node;
  add_states(builder, states.read, states.written);
  if (properties & ORDERED_PROPERTIES) add_access(builder, instruction, properties);
}

static void add_nodes(struct graph_builder *builder) {
  struct scheduler *scheduler = builder->scheduler;
  const struct machine_code *code = scheduler->code;
  const struct instruction *instruction = node_instruction(scheduler, 0);
  unsigned written_specials = scheduler->written_specials, has_barriers = scheduler->has_barriers, units = 0;
  struct schedule_node *node = scheduler->nodes, *end = node + scheduler->count;
  for (; node < end; node++, instruction++, builder->node++) {
    *node = (struct schedule_node){.first_read = scheduler->reads.count};
    node->timing = scheduler->pipeline->timing(code, instruction);
    units |= 1U << node->timing.unit;
    if (instruction->opcode == M_COLLECT) scheduler->has_tuples = true;
    const struct opcode_info *info = opcode_info(code->target, instruction->opcode);
    struct states states = {info->reads, info->writes};
    add_operands(builder, node, instruction, &states);
    states.read &= written_specials;
    if (states.read | states.written | has_barriers | (info->properties & ORDERED_PROPERTIES))
      add_effects(builder, instruction, states, info->properties);
  }
  end->first_read = scheduler->reads.count;
  scheduler->units = units;
}

/* The last node reads the special registers that outlive the others. */
static void keep_specials(struct graph_builder *builder) {
  const struct scheduler *scheduler = builder->scheduler;
  builder->node = (uint16_t)(scheduler->count - 1);
  for (unsigned kept = scheduler->region->kept_specials & scheduler->written_specials; kept; kept &= kept - 1) {
    struct state_users *state = &builder->states[trailing_zeros(kept)];
    if (state->writers) read_state(builder, state);
  }
}

void build_graph(struct scheduler *scheduler, const struct region *region, enum listed_reads listed) {
  scheduler->region = region;
  scheduler->count = region->end - region->first;
  scheduler->first_ending += scheduler->endings.count;
  scheduler->endings.count = scheduler->placed = 0;
  scheduler->dependences.count = scheduler->reads.count = scheduler->links.count = 1;
  scheduler->spread = NO_NODE;
  scheduler->has_tuples = false;
  memcpy(scheduler->live, region->live_in, sizeof scheduler->live);
  memcpy(scheduler->peak, region->live_in, sizeof scheduler->peak);

  struct graph_builder builder = {scheduler, 2 * (region->end - 1), listed == ALL_READS ? UINT32_MAX : 1,
                                  .last_effect = NO_NODE,
                                  .states = {[0 ... STATE_LIMIT - 1] = {.source = NO_NODE, .gate = NO_NODE}}};
  add_nodes(&builder);
  keep_specials(&builder);
  for (uint32_t i = 0; i < region->requests.count; i++) {
    struct request request = scheduler->requests.items[region->requests.first + i];
    add_dependence(scheduler, request.from, request.to, false);
  }
}
