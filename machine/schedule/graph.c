/* The dependences within a region, in one forward walk that adds a bounded number for each instruction. */
#include "machine/alias.h"
#include "machine/schedule/state.h"

/* Beyond the special registers, each kind of instruction is a state that it reads and that a barrier writes. */
enum { KIND_SHIFT = SPECIAL_LIMIT, STATE_LIMIT = KIND_SHIFT + 8 };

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
  uint16_t node;
  uint16_t last_effect;
  struct state_users states[STATE_LIMIT];
  struct memory_users memories[MEMORY_LIMIT];
};

static inline void add_dependence(struct scheduler *scheduler, unsigned from, unsigned to, bool is_data) {
  struct schedule_node *source = &scheduler->nodes[from], *target = &scheduler->nodes[to];
  uint16_t turn = source->timing.unit == target->timing.unit ? source->timing.busy : 0;
  uint16_t latency = is_data ? source->timing.latency + target->timing.lead : turn;
  array_reserve(scheduler->arena, &scheduler->dependences, 1);
  uint32_t index = scheduler->dependences.count++;
  scheduler->dependences.items[index] =
      (struct dependence){target->first_in, source->first_out, (uint16_t)from, (uint16_t)to, latency, is_data};
  target->first_in = source->first_out = index;
  target->waiting++;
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

static inline bool ends_here(const struct scheduler *scheduler, const struct life *holder) {
  return holder->last < 2 * (scheduler->region->end - 1);
}

static inline uint16_t definer_of(const struct scheduler *scheduler, const struct life *value) {
  uint32_t node = value->def - scheduler->region->first;
  return node < scheduler->count ? (uint16_t)node : NO_NODE;
}

static inline void add_read(const struct graph_builder *builder, struct life *holder, uint16_t definer) {
  struct scheduler *scheduler = builder->scheduler;
  if (holder->mark < scheduler->first_ending) {
    holder->mark = scheduler->first_ending + scheduler->endings.count;
    array_push(
        scheduler->arena, &scheduler->endings,
        (struct ending){.last_reader = NO_NODE, .definer = definer, .size = holder->size, .set = set_of(holder)});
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

static inline void add_use(const struct graph_builder *builder, const struct operand *use, bool only_renames) {
  struct scheduler *scheduler = builder->scheduler;
  const struct life *value = &scheduler->values[use->value];
  uint16_t definer = definer_of(scheduler, value);
  if (definer != NO_NODE) add_dependence(scheduler, definer, builder->node, true);
  if (only_renames) return;
  struct life *holder = &scheduler->values[value->first_holder];
  for (unsigned count = value->holder_count; count--; holder++)
    if (ends_here(scheduler, holder)) add_read(builder, holder, definer_of(scheduler, holder));
  if (unlikely(use->flags & OPERAND_TIED)) follow_readers(builder, use->value);
}

static inline void add_def(const struct graph_builder *builder, vreg_id id, bool only_renames) {
  struct scheduler *scheduler = builder->scheduler;
  struct life *value = &scheduler->values[id], *holder = &scheduler->values[value->first_holder];
  value->def = scheduler->region->first + builder->node;
  for (unsigned count = only_renames ? 0 : value->holder_count; count--; holder++) {
    holder->def = value->def;
    if (holder->last) scheduler->nodes[builder->node].born[set_of(holder)] += holder->size;
  }
  if (value->passed_to) follow_readers(builder, value->passed_to);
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
  if (is_ordered) memories = low_mask(MEMORY_LIMIT);
  for (; memories; memories &= memories - 1)
    (is_plain_load ? add_load : add_store)(builder, &builder->memories[trailing_zeros(memories)]);
}

/* Nodes */

static void add_node(struct graph_builder *builder) {
  struct scheduler *scheduler = builder->scheduler;
  const struct machine_code *code = scheduler->code;
  const struct instruction *instruction = node_instruction(scheduler, builder->node);
  const struct operand *operands = instruction_operands(code, instruction);
  const struct opcode_info *info = opcode_info(code->target, instruction->opcode);
  struct timing timing = scheduler->pipeline->timing(code, instruction);
  scheduler->nodes[builder->node] = (struct schedule_node){.first_read = scheduler->reads.count, .timing = timing};

  bool only_renames = instruction->opcode == M_EXTRACT && operands[1].kind == OPERAND_VREG;
  unsigned states[2] = {info->reads, info->writes};
  for (unsigned i = instruction->operand_count; i--;) {
    bool is_def = i < instruction->def_count;
    states[is_def] |= operand_specials(code, &operands[i]);
    if (operands[i].kind != OPERAND_VREG) continue;
    if (is_def)
      add_def(builder, operands[i].value, only_renames);
    else
      add_use(builder, &operands[i], only_renames);
  }
  states[0] &= scheduler->written_specials;
  if (unlikely(scheduler->has_barriers)) {
    states[0] |= (unsigned)timing.kind << KIND_SHIFT;
    if (timing.role == ROLE_BARRIER) states[1] |= (operands[0].value & 0xff) << KIND_SHIFT;
  }
  scheduler->has_tuples |= instruction->opcode == M_COLLECT;
  scheduler->has_groups |= timing.role == ROLE_GROUP;

  if (builder->node + 1U == scheduler->count) {
    for (unsigned i = 0; i < SPECIAL_LIMIT; i++)
      if (builder->states[i].writers && scheduler->region->kept_specials >> i & 1)
        read_state(builder, &builder->states[i]);
    return;
  }
  if (states[0] | states[1]) add_states(builder, states[0], states[1]);
  if (info->properties & (OPCODE_LOADS | OPCODE_STORES | OPCODE_EFFECT))
    add_access(builder, instruction, info->properties);
}

void build_graph(struct scheduler *scheduler, const struct region *region) {
  scheduler->region = region;
  scheduler->count = region->end - region->first;
  scheduler->first_ending += scheduler->endings.count;
  scheduler->endings.count = scheduler->placed = 0;
  scheduler->dependences.count = scheduler->reads.count = scheduler->links.count = 1;
  scheduler->has_groups = scheduler->has_tuples = false;
  memcpy(scheduler->live, region->live_in, sizeof scheduler->live);
  memcpy(scheduler->peak, region->live_in, sizeof scheduler->peak);

  struct graph_builder builder = {scheduler, .last_effect = NO_NODE};
  for (unsigned i = 0; i < STATE_LIMIT; i++) builder.states[i].source = builder.states[i].gate = NO_NODE;
  for (; builder.node < scheduler->count; builder.node++) add_node(&builder);
  scheduler->nodes[scheduler->count].first_read = scheduler->reads.count;
}
