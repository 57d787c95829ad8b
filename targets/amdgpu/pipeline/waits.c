/* Waits by need. An instruction waits for the loads into the registers that it names, and for the accesses that it
 * could overtake in memory, with the largest counts that do. Loads stay in flight across branches, back edges and
 * barriers; walk.h says how loops reach their fixed point. */
#include "machine/alias.h"
#include "targets/amdgpu/pipeline/counters.h"
#include "targets/amdgpu/pipeline/pipeline.h"
#include "targets/amdgpu/pipeline/walk.h"

/* More loads than the counters can tell apart. Past it the oldest are waited for, which keeps each step bounded. */
enum { MOST_PENDING = 96 };

/* A load that has not surely arrived, on one of its counters. */
struct pending {
  register_id reg;
  uint8_t units;
  uint8_t event, counter;
  bool is_ordered;
  uint32_t access; /* if others can overtake it in memory: one more than its machine instruction */
  uint32_t ticket; /* in a snapshot, how many ordered events came after it; otherwise how many came up to it */
};

struct state {
  ARRAY(struct pending) loads;
  activity under_way;
};

/* Snapshots. */
struct label_states {
  struct state jumped;   /* all that branches bring */
  struct state fallen;   /* of a loop: what comes from the item before */
  struct state combined; /* of a loop: what it was last walked with */
};

struct waits {
  struct walk walk;
  struct amdgpu_stream *stream;
  struct arena *scratch;
  const struct event_row *events;
  struct label_states **labels; /* made on first use */

  struct state now;
  uint32_t issued[COUNTER_COUNT]; /* ordered events */
  struct register_set filling;    /* at least the registers of `now` */
  bool may_be_overtaken;          /* true if one of `now` has an `access` */
  struct wait owed;               /* to go before the next item */
};

/* What must be waited for */

static unsigned later_events(const struct waits *waits, const struct pending *load) {
  if (!load->is_ordered) return 0;
  uint32_t count = waits->issued[load->counter] - load->ticket;
  enum { ALWAYS_FITS = 14 };
  return count <= ALWAYS_FITS ? count : min_u32(count, amdgpu_largest_count(waits->stream->chip, load->counter));
}

static void need(struct waits *waits, const struct pending *load) {
  wait_for_count(&waits->owed, load->counter, later_events(waits, load));
}

static void need_excess(struct waits *waits) {
  for (uint32_t i = 0; i + MOST_PENDING < waits->now.loads.count; i++) need(waits, &waits->now.loads.items[i]);
}

static void need_activity(struct waits *waits, activity wanted) {
  for (activity rest = waits->now.under_way & wanted; rest; rest &= ~counter_activity(first_counter(rest)))
    wait_for_count(&waits->owed, first_counter(rest), 0);
}

/* `overwriter` is the event that replaces the registers without reading them, or EVENT_NONE. */
static void need_registers(struct waits *waits, unsigned reg, unsigned units, enum event overwriter) {
  bool follows_its_like = waits->events[overwriter].writes_in_order;
  array_for_each (load, &waits->now.loads) {
    if (load->reg >= reg + units || reg >= load->reg + load->units + 0U) continue;
    if (!follows_its_like || load->event != overwriter) need(waits, load);
  }
  if (!follows_its_like) set_exclude(&waits->filling, reg, units);
}

static inline void need_operands(struct waits *waits, const struct item *item) {
  if (unlikely(bitset_has(waits->filling.words, AMDGPU_SCC)) &&
      amdgpu_row(item->opcode)->info.properties & (AMDGPU_READS_SCC | AMDGPU_SETS_SCC))
    need_registers(waits, AMDGPU_SCC, 1, EVENT_NONE);
  for (unsigned place = 0; place < ITEM_PLACES; place++) {
    if (!item->units[place] || likely(!set_meets(&waits->filling, item->regs[place], item->units[place]))) continue;
    bool overwrites = place == ITEM_RESULT && !(item->flags & ITEM_KEEPS_RESULT);
    enum event overwriter = overwrites ? amdgpu_event_of(item, amdgpu_row(item->opcode)) : EVENT_NONE;
    need_registers(waits, item->regs[place], item->units[place], overwriter);
  }
}

/* Besides those that its instructions name, for the sake of any that are given as data. */
static void need_asm_operands(struct waits *waits, const struct item *item) {
  const struct machine_code *code = waits->stream->code;
  const struct instruction *instruction = &code->instructions.items[item->source];
  const struct operand *operands = instruction_operands(code, instruction);
  const struct register_set *clobbers = instruction_site(code, instruction)->clobbers;
  for (unsigned i = 0; i < instruction->operand_count; i++)
    if (operands[i].kind == OPERAND_REGISTER)
      need_registers(waits, operands[i].reg, max_u32(amdgpu_class_units(operands[i].value), 1), EVENT_NONE);
  array_for_each (load, &waits->now.loads)
    if (clobbers && set_meets(clobbers, load->reg, load->units)) need(waits, load);
}

static bool is_barrier(const struct item *item) {
  return item->opcode == AMDGPU_S_BARRIER || item->opcode == AMDGPU_S_BARRIER_SIGNAL ||
         item->opcode == AMDGPU_S_BARRIER_SIGNAL_ISFIRST;
}

/* A scalar load goes through another cache than vector stores, our own or those that a barrier lets others make. */
static bool overtakes_scalar_load(const struct machine_code *code, const struct item *item,
                                  const struct pending *load) {
  const struct amdgpu_row *row = amdgpu_row(item->opcode);
  if (is_barrier(item)) return true;
  if (!is_vector_memory(row) || !(row->info.properties & OPCODE_STORES)) return false;
  if (row->info.properties & AMDGPU_LOADS_TO_LDS) return false;
  const struct instruction *instructions = code->instructions.items;
  unsigned opcode = instructions[item->source].opcode;
  if (opcode == M_SPILL || row->encoding == ENCODING_SCRATCH) return false;
  return opcode != item->opcode ||
         instructions_may_ever_alias(code, &instructions[load->access - 1], &instructions[item->source]);
}

/* As in LLVM, scopes hold here across the turns of a loop: that is how a kernel says that it counts these itself. */
static bool overtakes_load_to_lds(const struct machine_code *code, const struct item *item,
                                  const struct pending *load) {
  const struct amdgpu_row *row = amdgpu_row(item->opcode);
  if (row->encoding != ENCODING_DS && row->encoding != ENCODING_FLAT) return false;
  if (!(row->info.properties & (OPCODE_LOADS | OPCODE_STORES)) || item->flags & ITEM_IN_ASM) return false;
  const struct footprint *touched = instruction_footprint(code, &code->instructions.items[item->source]);
  if (!touched) return true;
  const struct instruction *filler = &code->instructions.items[load->access - 1];
  uint8_t alias_class = (uint8_t)instruction_operands(code, filler)[filler->operand_count - 1].value;
  struct footprint written = {.access = {.space = AMDGPU_SPACE_LDS, .alias_class = alias_class}};
  return may_alias(&code->aliases, &written, touched);
}

static void need_memory(struct waits *waits, const struct item *item) {
  const struct machine_code *code = waits->stream->code;
  array_for_each (load, &waits->now.loads) {
    if (!load->access) continue;
    bool overtakes =
        load->event == EVENT_SCALAR ? overtakes_scalar_load(code, item, load) : overtakes_load_to_lds(code, item, load);
    if (overtakes) need(waits, load);
  }
}

static void need_kinds(struct waits *waits, unsigned kinds) {
  need_activity(waits, kind_activity(kinds & ~(unsigned)WAIT_EXPOSED));
  if (!(kinds & WAIT_EXPOSED) || !waits->may_be_overtaken) return;
  array_for_each (load, &waits->now.loads)
    if (load->access) need(waits, load);
}

/* An atomic one has had its fence. */
static bool is_system_store(const struct waits *waits, const struct item *item) {
  const unsigned system = AMDGPU_SCOPE(AMDGPU_SCOPE_SYSTEM);
  const struct machine_code *code = waits->stream->code;
  const struct amdgpu_row *row = amdgpu_row(item->opcode);
  if (!is_vector_memory(row) || (item->modifiers & system) != system) return false;
  if ((row->info.properties & (OPCODE_LOADS | OPCODE_STORES)) != OPCODE_STORES) return false;
  const struct footprint *footprint = instruction_footprint(code, &code->instructions.items[item->source]);
  return !footprint || !footprint->access.ordering;
}

/* What happens */

static void note_wait(struct waits *waits, struct wait wait) {
  for (unsigned rest = wait.counters; rest; rest &= rest - 1) {
    unsigned counter = trailing_zeros(rest);
    if (!wait.counts[counter]) waits->now.under_way &= ~counter_activity(counter);
  }
  struct pending *kept = waits->now.loads.items;
  waits->may_be_overtaken = false;
  array_for_each (load, &waits->now.loads) {
    if (wait.counters >> load->counter & 1) {
      uint32_t later = load->is_ordered ? waits->issued[load->counter] - load->ticket : 0;
      if (later >= wait.counts[load->counter]) continue;
    }
    waits->may_be_overtaken |= load->access != 0;
    *kept++ = *load;
  }
  waits->now.loads.count = (uint32_t)(kept - waits->now.loads.items);
}

static inline void pay(struct waits *waits, uint32_t position) {
  if (!waits->owed.counters) return;
  amdgpu_insert_wait(waits->stream, position, waits->owed);
  note_wait(waits, waits->owed);
  waits->owed.counters = 0;
}

static void add_pending(struct waits *waits, struct pending load) {
  array_push(waits->scratch, &waits->now.loads, load);
  set_include(&waits->filling, load.reg, load.units);
  waits->may_be_overtaken |= load.access != 0;
}

/* An asm that loads into LDS counts such loads itself, as llc does not see them. */
static bool can_be_overtaken(const struct machine_code *code, const struct item *item, enum event event) {
  if (event == EVENT_LOAD_TO_LDS) return !(item->flags & ITEM_IN_ASM);
  if (event != EVENT_SCALAR || !(amdgpu_row(item->opcode)->info.properties & OPCODE_LOADS)) return false;
  const struct instruction *instruction = &code->instructions.items[item->source];
  unsigned origin = instruction->opcode;
  bool reads_offset_table = origin == AMDGPU_GOT_ADDRESS || origin == AMDGPU_CALL || origin == AMDGPU_TAIL_CALL;
  return !reads_offset_table && !reads_constant_memory(code, instruction);
}

static void note_event(struct waits *waits, const struct item *item, enum event event) {
  const struct event_row *row = &waits->events[event];
  bool is_ordered = row->is_ordered && !(item->flags & ITEM_IS_OPAQUE);
  bool is_exposed = can_be_overtaken(waits->stream->code, item, event);
  bool answers_in_scc = item->opcode == AMDGPU_S_BARRIER_SIGNAL_ISFIRST || item->opcode == AMDGPU_S_BARRIER_LEAVE;
  uint8_t units = answers_in_scc ? 1 : item->units[ITEM_RESULT];
  waits->now.under_way |= row->starts;
  for (activity rest = row->starts; rest; rest &= ~counter_activity(first_counter(rest))) {
    unsigned counter = first_counter(rest);
    waits->issued[counter] += is_ordered;
    if (!units && !is_exposed) continue;
    add_pending(waits, (struct pending){.reg = answers_in_scc ? AMDGPU_SCC : item->regs[ITEM_RESULT],
                                        .units = units,
                                        .event = (uint8_t)event,
                                        .counter = (uint8_t)counter,
                                        .is_ordered = is_ordered,
                                        .access = is_exposed ? item->source + 1 : 0,
                                        .ticket = waits->issued[counter]});
  }
}

static void forget_all(struct waits *waits) {
  waits->now.loads.count = 0;
  waits->now.under_way = 0;
  waits->may_be_overtaken = false;
}

/* A callee waits for everything on entry and before it returns, but for stores that are counted apart. */
static void note_call(struct waits *waits) {
  forget_all(waits);
  activity left = waits->events[EVENT_STORE].starts & counter_activity(COUNTER_STORE);
  waits->now.under_way = left | waits->events[EVENT_INVALIDATE].starts;
}

static void note_instruction(struct waits *waits, const struct item *item, const struct amdgpu_row *row) {
  enum event event = amdgpu_event_of(item, row);
  if (event) {
    note_event(waits, item, event);
  } else if (ends_path(item)) {
    forget_all(waits);
  } else if (item->flags & ITEM_CALLS) {
    note_call(waits);
  } else if (!(item->flags & (ITEM_IS_OPAQUE | ITEM_BRANCHES))) {
    struct wait wait = amdgpu_wait_of(waits->stream->chip, item);
    if (wait.counters) note_wait(waits, wait);
  }
}

/* Snapshots */

static bool is_same_load(const struct pending *a, const struct pending *b) {
  bool same_registers = a->reg == b->reg && a->units == b->units;
  bool same_kind = a->event == b->event && a->counter == b->counter && a->is_ordered == b->is_ordered;
  return same_registers && same_kind && a->access == b->access;
}

/* Among the first `count`. Two lists mostly have one order, so it starts at `*next` and leaves that after its find. */
static struct pending *find_load(const struct state *state, uint32_t count, const struct pending *load,
                                 uint32_t *next) {
  for (uint32_t step = 0; step < count; step++) {
    if (*next >= count) *next = 0;
    struct pending *other = &state->loads.items[(*next)++];
    if (is_same_load(other, load)) return other;
  }
  return NULL;
}

static void add_to_snapshot(struct waits *waits, struct state *snapshot) {
  uint32_t count = snapshot->loads.count, next = 0;
  snapshot->under_way |= waits->now.under_way;
  array_reserve(waits->scratch, &snapshot->loads, count ? 0 : waits->now.loads.count);
  array_for_each (load, &waits->now.loads) {
    struct pending saved = *load, *same = find_load(snapshot, count, load, &next);
    saved.ticket = later_events(waits, load);
    if (same)
      same->ticket = min_u32(same->ticket, saved.ticket);
    else
      array_push(waits->scratch, &snapshot->loads, saved);
  }
}

static void take_snapshot(struct waits *waits, struct state *snapshot) {
  snapshot->loads.count = 0;
  snapshot->under_way = 0;
  add_to_snapshot(waits, snapshot);
}

static void add_from_snapshot(struct waits *waits, const struct state *snapshot) {
  uint32_t count = waits->now.loads.count, next = 0;
  waits->now.under_way |= snapshot->under_way;
  array_for_each (saved, &snapshot->loads) {
    struct pending load = *saved, *same = find_load(&waits->now, count, saved, &next);
    load.ticket = waits->issued[load.counter] - saved->ticket;
    if (!same)
      add_pending(waits, load);
    else if (saved->ticket < later_events(waits, same))
      same->ticket = load.ticket;
  }
}

static bool snapshot_covers(const struct waits *waits, const struct state *snapshot) {
  uint32_t next = 0;
  if (waits->now.under_way & ~snapshot->under_way) return false;
  array_for_each (load, &waits->now.loads) {
    const struct pending *saved = find_load(snapshot, snapshot->loads.count, load, &next);
    if (!saved || saved->ticket > later_events(waits, load)) return false;
  }
  return true;
}

static struct label_states *states_of(struct waits *waits, block_id label) {
  if (!waits->labels[label]) waits->labels[label] = arena_new(waits->scratch, struct label_states, 1);
  return waits->labels[label];
}

/* Control flow */

/* A wait in the loop for a load from before it would, in every turn, also wait for the loop's own accesses. */
static void need_before_loop(struct waits *waits, const struct state *turning) {
  uint32_t next = 0;
  array_for_each (load, &waits->now.loads) {
    bool shares_counter = turning->under_way & counter_activity(load->counter);
    if (!load->is_ordered || (shares_counter && !find_load(turning, turning->loads.count, load, &next)))
      need(waits, load);
  }
}

static void enter_label(struct waits *waits, block_id label, uint32_t position) {
  if (!loop_end(&waits->walk, label)) {
    if (!waits->labels[label]) return;
    need_excess(waits);
    pay(waits, position);
    add_from_snapshot(waits, &waits->labels[label]->jumped);
    return;
  }
  struct label_states *states = states_of(waits, label);
  take_snapshot(waits, &states->fallen);
  need_before_loop(waits, &states->jumped);
  need_excess(waits);
  pay(waits, position);
  add_from_snapshot(waits, &states->jumped);
  take_snapshot(waits, &states->combined);
}

/* True if the walk goes back to the target. */
static bool follow_branch(struct waits *waits, const struct item *branch, uint32_t position) {
  if (!waits->now.under_way) return false;
  struct label_states *states = states_of(waits, branch->value);
  bool goes_back = is_backward(waits->stream, branch);
  if (goes_back && snapshot_covers(waits, &states->combined)) return false;
  bool has_room = states->jumped.loads.count <= MOST_PENDING;
  if (!has_room || (goes_back && !amdgpu_walk_again(&waits->walk, position))) {
    need_activity(waits, ~(activity)0);
    pay(waits, position);
    return false;
  }
  add_to_snapshot(waits, &states->jumped);
  if (!goes_back) return false;
  forget_all(waits);
  add_from_snapshot(waits, &states->fallen);
  return true;
}

/* The pass */

static inline bool is_plain_arithmetic(const struct amdgpu_row *row) {
  return row->encoding <= ENCODING_VOP3P && !(row->info.properties & OPCODE_EFFECT);
}

/* Of an item and those attached to it, which cannot wait for themselves. */
static void need_group(struct waits *waits, uint32_t position) {
  const struct item *item = &waits->stream->items.items[position];
  const struct item *end = waits->stream->items.items + group_end(waits->stream, position);
  if (item->opcode == AMDGPU_ASM && item->value) need_asm_operands(waits, item);
  for (; item < end; item++) {
    need_operands(waits, item);
    if (waits->may_be_overtaken) need_memory(waits, item);
  }
  need_excess(waits);
}

/* Lets the next wave start while stores drain, if it is VGPRs that limit the waves. A store to scratch must end first,
 * as that is freed too. The message needs an s_nop before it (LLVM 22's SIInsertWaitcnts). */
static void free_vgprs_early(struct waits *waits, uint32_t position) {
  enum { DEALLOCATE_VGPRS = 3 };
  struct amdgpu_stream *stream = waits->stream;
  const struct amdgpu_chip *chip = stream->chip;
  const struct machine_code *code = stream->code;
  if (!chip->frees_vgprs_early || !code->function->level || !stream->function->is_kernel) return;
  if (stream->frame.size || stream->frame.moves_stack) return;
  if (waits->now.loads.count || !(waits->now.under_way & counter_activity(COUNTER_STORE))) return;
  unsigned enough_for_all = chip->vgpr_file / chip->max_waves, end = AMDGPU_VGPR(256);
  if (bitset_next(code->written.words, end, AMDGPU_VGPR(enough_for_all)) == end) return;
  amdgpu_insert(stream, position, AMDGPU_S_NOP);
  amdgpu_insert(stream, position, AMDGPU_S_SENDMSG)->extra = DEALLOCATE_VGPRS;
}

/* Returns the position of the next item to visit. */
static uint32_t visit(struct waits *waits, uint32_t position) {
  const struct amdgpu_stream *stream = waits->stream;
  const struct item *item = &stream->items.items[position];
  if (item->opcode == AMDGPU_LABEL) {
    enter_label(waits, item->value, position);
    return position + 1;
  }
  if (item->opcode == AMDGPU_WAIT) {
    /* It joins the next item's wait. One before a label would be taken for that label's own. */
    need_kinds(waits, item->value);
    if (position + 1 == stream->items.count || item[1].opcode == AMDGPU_LABEL) pay(waits, position);
    return position + 1;
  }
  uint32_t end = group_end(stream, position);
  if (waits->now.loads.count) need_group(waits, position);
  if (stream->chip->errata & AMDGPU_BUG_SYSTEM_STORE && is_system_store(waits, item))
    need_kinds(waits, WAIT_LOADS | WAIT_STORES | WAIT_SCALAR | WAIT_INVALIDATIONS);
  pay(waits, position);
  if (item->opcode == AMDGPU_S_ENDPGM) free_vgprs_early(waits, position);
  if (item->flags & ITEM_BRANCHES && follow_branch(waits, item, position)) return stream->labels.items[item->value];
  for (; item < stream->items.items + end; item++) {
    const struct amdgpu_row *row = amdgpu_row(item->opcode);
    if (!is_plain_arithmetic(row)) note_instruction(waits, item, row);
  }
  return end;
}

void amdgpu_insert_waits(struct machine_code *code) {
  struct amdgpu_stream *stream = amdgpu_stream_of(code);
  struct waits waits = {.walk = amdgpu_start_walk(stream),
                        .stream = stream,
                        .scratch = code->arena->scratch,
                        .events = amdgpu_event_rows(stream->chip),
                        .labels = arena_new(code->arena->scratch, struct label_states *, stream->labels.count)};
  for (unsigned event = 0; !stream->function->is_kernel && event < EVENT_COUNT; event++)
    waits.now.under_way |= waits.events[event].starts;

  const struct item *items = stream->items.items;
  for (uint32_t position = 0; position < stream->items.count;) {
    const struct item *item = &items[position];
    if (!is_plain_arithmetic(amdgpu_row(item->opcode)) || item->flags & ITEM_IS_DUAL) {
      position = visit(&waits, position);
      continue;
    }
    if (waits.now.loads.count) need_operands(&waits, item);
    pay(&waits, position++);
  }
  amdgpu_commit_insertions(stream);
}
