/* Allocas whose lifetimes never overlap share a slot. Only the largest 64 take part, so a set of them is one word and
 * the data flow is linear; it gives up if the sets have not settled after a few rounds. */
#include "base/bitset.h"
#include "base/sort.h"
#include "dag/lower/lowering.h"

enum { MAX_CANDIDATES = 64, MAX_ROUNDS = 8, MAX_CASTS = 8 };

struct marker {
  uint32_t position; /* of its block */
  uint32_t alloca;
  bool is_start;
};

struct sharing {
  struct lowering *state;
  ARRAY(struct marker) markers; /* in reverse postorder */
  uint8_t *numbers;             /* by instruction of the entry block: one more than its candidate's, or 0 */
  uint32_t allocas[MAX_CANDIDATES], count;
  uint64_t conflicts[MAX_CANDIDATES];
};

static bool has_several_allocas(const struct ir_body *body) {
  const struct ir_instruction *first = &body->instructions[body->blocks[0].first];
  return first[0].opcode == IR_ALLOCA && first[1].opcode == IR_ALLOCA;
}

/* The alloca that a marker names, through the casts of typed pointers, or IR_NO_VALUE. */
static ir_value marked_alloca(const struct ir_body *body, ir_value value) {
  for (unsigned i = 0; i < MAX_CASTS && !ir_is_constant(value); i++) {
    const struct ir_instruction *instruction = &body->instructions[value];
    if (instruction->opcode == IR_ALLOCA) return value;
    if (instruction->opcode != IR_BITCAST && instruction->opcode != IR_GETELEMENTPTR) break;
    for (uint32_t k = 1; k < instruction->operand_count; k++) {
      const struct ir_constant *index = ir_value_constant(body, instruction->operands[k]);
      if (!index || !ir_constant_is_zero(index)) return IR_NO_VALUE;
    }
    value = instruction->operands[0];
  }
  return IR_NO_VALUE;
}

/* False if lifetimes cannot be trusted: a marker may name any alloca, or a longjmp may return into one that ended. */
static bool find_markers(struct sharing *sharing) {
  const struct ir_body *body = &sharing->state->body;
  for (uint32_t i = 0; i < body->reachable_count; i++) {
    const struct ir_block *block = &body->blocks[body->order[i]];
    for (const struct ir_instruction *call = &body->instructions[block->first], *end = &body->instructions[block->end];
         call != end; call++) {
      if (!ir_is_call(call->opcode)) continue;
      enum ir_intrinsic intrinsic = call->call->intrinsic;
      if (ir_call_has(call->call, IR_ATTRIBUTE_RETURNS_TWICE) || intrinsic == IR_INTRINSIC_EH_SJLJ_SETJMP) return false;
      if (intrinsic != IR_INTRINSIC_LIFETIME_START && intrinsic != IR_INTRINSIC_LIFETIME_END) continue;
      ir_value alloca = marked_alloca(body, call->operands[0]);
      if (alloca == IR_NO_VALUE) return false;
      if (alloca < body->blocks[0].end)
        array_push(sharing->state->arena, &sharing->markers,
                   (struct marker){i, alloca, intrinsic == IR_INTRINSIC_LIFETIME_START});
    }
  }
  return true;
}

/* Those that some marker starts, the largest first. */
static void choose_candidates(struct sharing *sharing) {
  struct lowering *state = sharing->state;
  ARRAY(struct keyed) started = {0};
  sharing->numbers = arena_new(state->arena, uint8_t, state->body.blocks[0].end);
  array_for_each (marker, &sharing->markers) {
    struct slot slot;
    if (!marker->is_start || sharing->numbers[marker->alloca]) continue;
    if (!is_static_alloca(state, &state->body.instructions[marker->alloca], &slot)) continue;
    sharing->numbers[marker->alloca] = 1;
    array_push(state->arena, &started, (struct keyed){~slot.size, marker->alloca});
  }
  sort_keyed(state->arena, started.items, started.count);
  array_for_each (item, &started) {
    sharing->numbers[item->value] = 0;
    if (sharing->count == MAX_CANDIDATES) continue;
    sharing->allocas[sharing->count++] = item->value;
    sharing->numbers[item->value] = (uint8_t)sharing->count;
  }
}

/* One pass over the blocks. Returns whether a block that it had passed gained a live alloca. */
static bool spread_liveness(struct sharing *sharing, uint64_t *live_in) {
  const struct ir_body *body = &sharing->state->body;
  const struct marker *marker = sharing->markers.items, *end = array_end(&sharing->markers);
  bool has_changed = false;
  for (uint32_t i = 0; i < body->reachable_count; i++) {
    const struct ir_block *block = &body->blocks[body->order[i]];
    uint64_t live = live_in[i];
    for (; marker != end && marker->position == i; marker++) {
      unsigned number = sharing->numbers[marker->alloca];
      if (!number--) continue;
      if (marker->is_start) sharing->conflicts[number] |= live;
      live = (live & ~(1ULL << number)) | (uint64_t)marker->is_start << number;
    }
    for (uint32_t k = 0; live && k < block->successor_count; k++) {
      uint32_t position = body->blocks[block->successors[k].block].position;
      has_changed |= position <= i && live & ~live_in[position];
      live_in[position] |= live;
    }
  }
  return has_changed;
}

static void assign_slots(struct sharing *sharing) {
  struct lowering *state = sharing->state;
  uint64_t unassigned = low_mask(sharing->count);
  while (unassigned) {
    uint64_t members = 0, conflicts = 0;
    struct slot shared = {.kind = SLOT_LOCAL}, own = {0};
    bitset_for_each (i, &unassigned, sharing->count) {
      if (conflicts >> i & 1 || sharing->conflicts[i] & members) continue;
      members |= 1ULL << i;
      conflicts |= sharing->conflicts[i];
      is_static_alloca(state, &state->body.instructions[sharing->allocas[i]], &own);
      shared.size = max_u64(shared.size, own.size);
      shared.align_log2 = (uint8_t)max_u32(shared.align_log2, own.align_log2);
    }
    unassigned &= ~members;
    node_id address = dag_slot(state->dag, shared);
    bitset_for_each (i, &members, sharing->count) state->values[sharing->allocas[i]] = address;
  }
}

void share_slots(struct lowering *state) {
  if (!has_several_allocas(&state->body)) return;
  struct sharing sharing = {.state = state};
  if (!find_markers(&sharing) || !sharing.markers.count) return;
  choose_candidates(&sharing);
  if (sharing.count < 2) return;
  uint64_t *live_in = arena_new(state->arena, uint64_t, state->body.reachable_count);
  for (unsigned round = 0; round < MAX_ROUNDS; round++) {
    if (spread_liveness(&sharing, live_in)) continue;
    assign_slots(&sharing);
    return;
  }
}
