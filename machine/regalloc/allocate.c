#include "machine/regalloc.h"

#include "machine/regalloc/check.h"
#include "machine/regalloc/state.h"

/* A class of tuples that no value has gets no registers, which spares a small function most of the work. */
static void describe_classes(struct allocation *alloc) {
  bool is_used[UINT8_MAX + 1] = {0};
  array_for_each (class_id, &alloc->code->classes) is_used[*class_id] = true;
  const struct machine_target *target = alloc->target;
  alloc->classes = arena_new(alloc->arena, struct class_state, target->class_count);
  for (uint32_t id = 1; id < target->class_count; id++) {
    const struct register_class *source = &target->classes[id];
    struct class_state *state = &alloc->classes[id];
    *state = (struct class_state){source->starts.words, .size = source->size, .bank = source->bank,
                                  .dies_in_calls = source->dies_in_calls};
    if (!(alloc->banks >> source->bank & 1)) continue;
    alloc->has_tuples |= state->size > 1;
    if (state->size > 1 && !is_used[id]) continue;
    uint64_t carried = 0;
    for (unsigned i = 0; i < alloc->set_words; i++) {
      uint64_t starts = state->starts[i], units = starts;
      alloc->tiers[TIER_ALL].words[i] |= carried;
      carried = 0;
      for (unsigned covered = 1, step; starts && covered < state->size; covered += step) {
        step = min_u32(covered, state->size - covered);
        carried |= carried << step | units >> (64 - step);
        units |= units << step;
      }
      alloc->tiers[TIER_ALL].words[i] |= units;
      if (!starts) continue;
      if (!state->end_word) {
        state->first_word = (uint8_t)i;
        state->first_unit = (register_id)(i * 64 + trailing_zeros(starts));
      }
      state->end_word = (uint8_t)(i + 1);
      state->end_unit = (register_id)(i * 64 + log2_floor(starts) + state->size);
    }
  }
}

static void find_usable_registers(struct allocation *alloc) {
  const struct machine_code *code = alloc->code;
  uint64_t *usable = alloc->tiers[TIER_ALL].words;
  if (frame_needs_pointer(code)) bitset_remove(usable, alloc->target->frame_pointer);
  if (code->frame->has_dynamic_stack && frame_is_realigned(code)) bitset_remove(usable, alloc->target->base_pointer);
  for (unsigned i = 0; i < alloc->set_words; i++) {
    usable[i] &= ~code->reserved.words[i];
    alloc->tiers[TIER_OPEN].words[i] = usable[i] & ~(code->has_no_caller ? 0 : alloc->target->callee_saved.words[i]);
  }
  alloc->tiers[TIER_QUIET] = alloc->tiers[TIER_OPEN];
}

/* Returns each edge's source. Flat loops over that have no lengths to mispredict. */
static const block_id *number_blocks(struct allocation *alloc) {
  struct block_state *blocks = alloc->blocks = arena_new(alloc->arena, struct block_state, alloc->block_count);
  block_id *sources = arena_raw(alloc->arena, block_id, alloc->code->edges.count);
  uint64_t position = 0;
  for (block_id id = ENTRY_BLOCK; id < alloc->block_count; id++) {
    const struct machine_block *block = code_block(alloc, id);
    blocks[id].start = (uint32_t)position;
    position += 1 + block->end - block->first;
    blocks[id].end = (uint32_t)position - 1;
    fill_edges(block, sources, id);
  }
  if (position + alloc->code->edges.count >= NO_POSITION / PHASE_COUNT ||
      alloc->code->classes.count > UINT32_MAX / UNIT_LIMIT)
    dag_fail(alloc, FAILURE_UNSUPPORTED, "the function has too many instructions");
  alloc->position_count = (uint32_t)position;
  return sources;
}

static void list_incoming(struct allocation *alloc, const block_id *sources) {
  struct block_state *blocks = alloc->blocks;
  const struct machine_edge *edges = alloc->code->edges.items;
  uint32_t edge_count = alloc->code->edges.count, total = 0;
  for (uint32_t edge = 0; edge < edge_count; edge++) blocks[edges[edge].to].incoming.count++;
  for (block_id id = ENTRY_BLOCK; id < alloc->block_count; id++) {
    uint32_t count = blocks[id].incoming.count;
    blocks[id].merges = (count ^ 1) | code_block(alloc, id)->params.count;
    blocks[id].incoming = (struct list){total, 0};
    total += count;
  }
  alloc->incoming = arena_raw(alloc->arena, struct incoming, total);
  for (uint32_t edge = 0, latest = 0; edge < edge_count; edge++) {
    block_id from = sources[edge], to = edges[edge].to;
    ensure(alloc->arena->failure, from >= latest);
    latest = from;
    alloc->incoming[blocks[to].incoming.first + blocks[to].incoming.count++] = (struct incoming){from, edge};
    blocks[to].has_edge_back = to <= from;
    blocks[to].merges |= to <= from;
    blocks[from].has_arguments |= code_block(alloc, to)->params.count != 0;
  }
}

static void bound_claims(struct allocation *alloc, uint32_t used_banks) {
  uint32_t first_unit = alloc->unit_count, end_unit = 0;
  for (const struct class_state *state = alloc->classes; state < alloc->classes + alloc->target->class_count; state++) {
    if (!state->end_word || !(used_banks >> state->bank & 1)) continue;
    first_unit = min_u32(first_unit, state->first_unit);
    end_unit = max_u32(end_unit, state->end_unit);
  }
  alloc->first_claimable = min_u32(first_unit, end_unit);
  alloc->claimable = end_unit - alloc->first_claimable;
  alloc->first_held_word = alloc->first_claimable / 64;
  alloc->end_held_word = (uint32_t)bitset_words(end_unit);
}

static void make_values(struct allocation *alloc) {
  const struct machine_code *code = alloc->code;
  struct live_value *values = alloc->values = arena_raw(alloc->arena, struct live_value, code->classes.count);
  uint32_t used_banks = 0;
  bool is_fragile = false;
  values[0] = (struct live_value){0};
  for (vreg_id id = 1, count = code->classes.count; id < count; id++) {
    uint8_t class_id = code->classes.items[id];
    const struct class_state *state = &alloc->classes[class_id];
    values[id] = (struct live_value){.class_id = class_id,
                                     .size = state->size,
                                     .flags = state->end_word ? 0 : VALUE_FOREIGN,
                                     .next_use = NO_POSITION};
    is_fragile |= state->dies_in_calls;
    used_banks |= 1U << state->bank;
  }
  alloc->has_fragile_values = is_fragile;
  bound_claims(alloc, used_banks);
}

/* So that a later run sees which banks are left. */
static void forget_allocated(const struct allocation *alloc) {
  array_for_each (class_id, &alloc->code->classes)
    if (alloc->classes[*class_id].end_word) *class_id = 0;
}

static void make_plan(struct allocation *alloc) {
  find_ranges(alloc);
  find_early_blocks(alloc);
  arena_collect(alloc->arena);
  struct arena_mark mark = arena_mark(alloc->arena);
  form_webs(alloc);
  arena_rewind(alloc->arena, mark);
  plan_registers(alloc);
  alloc->has_claims = true;
  arena_rewind(alloc->arena, mark);
}

void allocate_on_budget(struct machine_code *code, uint32_t banks, int64_t liveness_budget) {
  struct allocation alloc = {
      .code = code,
      .target = code->target,
      .arena = code->arena->scratch,
      .banks = banks,
      .liveness_budget = liveness_budget,
      .set_words = (uint32_t)bitset_words(code->target->register_count),
      .unit_count = code->target->register_count,
      .block_count = code->blocks.count,
      .uses_intervals = !code->function->level && code->target->spills_cheaply,
  };
  const struct machine_code *before = code->function->options->verify ? remember_code(code) : NULL;
  describe_classes(&alloc);
  find_usable_registers(&alloc);
  make_values(&alloc);
  simplify_tuples(&alloc);
  list_incoming(&alloc, number_blocks(&alloc));

  scan_code(&alloc);
  delay_debug_values(&alloc);
  if (alloc.uses_intervals)
    find_cycles(&alloc);
  else
    make_plan(&alloc);
  assign_registers(&alloc);
  resolve_edges(&alloc);
  arena_drop(alloc.arena, alloc.held_words.items);
  arena_drop(alloc.arena, alloc.old_holders.items);
  arena_drop(alloc.arena, alloc.next_uses);
  arena_drop(alloc.arena, alloc.claims);
  arena_drop(alloc.arena, alloc.live_out_units);
  arena_collect(alloc.arena);
  rewrite_code(&alloc);
  narrow_part_reads(&alloc);
  if (before) check_allocation(before, code, banks);
  if (banks != UINT32_MAX) forget_allocated(&alloc);
}

void allocate_banks(struct machine_code *code, uint32_t banks) {
  enum { LIVENESS_BUDGET = 2000000 };
  allocate_on_budget(code, banks, LIVENESS_BUDGET);
}

void allocate_registers(struct machine_code *code) { allocate_banks(code, UINT32_MAX); }
