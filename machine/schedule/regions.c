/* Cuts blocks into regions, and counts the registers that are live in each. */
#include "machine/schedule/state.h"
#include "machine/specials.h"

/* For an effect, or a write to a reserved register. */
static unsigned role_of(struct scheduler *scheduler, const struct instruction *instruction) {
  const struct machine_code *code = scheduler->code;
  scheduler->written_specials |= specials_written_by(code, instruction);
  if (instruction->opcode == M_ENTRY || instruction_site(code, instruction)) return ROLE_BOUNDARY;
  return scheduler->pipeline->timing(code, instruction).role;
}

/* Ends it with the first boundary, or at `limit`. */
static void extend_region(struct scheduler *scheduler, struct region *region, uint32_t limit) {
  const struct machine_code *code = scheduler->code;
  const struct instruction *next = code->instructions.items + region->first, *end = code->instructions.items + limit;
  unsigned written = 0;
  while (next != end) {
    const struct instruction *instruction = next++;
    const struct opcode_info *info = opcode_info(code->target, instruction->opcode);
    written |= info->writes;
    bool writes_reserved = instruction->def_count && instruction_operands(code, instruction)->kind == OPERAND_REGISTER;
    if (likely(!(info->properties & OPCODE_EFFECT) && !writes_reserved)) continue;
    unsigned role = role_of(scheduler, instruction);
    if (role == ROLE_BOUNDARY) break;
    scheduler->has_barriers |= role == ROLE_BARRIER;
    region->has_groups |= role == ROLE_GROUP && next != end; /* the last one stays, and asks for nothing */
  }
  scheduler->written_specials |= written;
  region->end = (uint32_t)(next - code->instructions.items);
}

/* What outlives a block is written only by effects, which keep their order anyway. */
static void cut_block(struct scheduler *scheduler, const struct machine_block *block) {
  const struct machine_code *code = scheduler->code;
  for (uint32_t first = block->first; first < block->end;) {
    struct region region = {.first = first, .kept_specials = UINT8_MAX};
    extend_region(scheduler, &region, min_u32(block->end, first + LONGEST_REGION));
    if (region.end == block->end)
      region.kept_specials = (uint8_t)specials_read_by(code, &code->instructions.items[region.end - 1]);
    array_push(scheduler->arena, &scheduler->regions, region);
    scheduler->longest = max_u32(scheduler->longest, region.end - first);
    first = region.end;
  }
}

static void count_live(struct scheduler *scheduler, struct lives lives, int32_t (*changes)[PRESSURE_SETS]) {
  array_for_each (value, &lives) {
    if (!value->last) continue;
    changes[value->def][set_of(value)] += value->size;
    changes[value->last / 2][set_of(value)] -= value->size;
  }
  int32_t live[PRESSURE_SETS] = {0};
  uint32_t at = 0;
  array_for_each (region, &scheduler->regions) {
    for (; at < region->first; at++)
      for (unsigned set = 0; set < PRESSURE_SETS; set++) live[set] += changes[at][set];
    memcpy(region->live_in, live, sizeof live);
    int32_t peak[PRESSURE_SETS];
    memcpy(peak, live, sizeof live);
    for (uint32_t last = region->end - 1; at < last; at++) {
      for (unsigned set = 0; set < PRESSURE_SETS; set++) {
        live[set] += changes[at][set];
        if (live[set] > peak[set]) peak[set] = live[set];
      }
    }
    memcpy(region->peak, peak, sizeof peak);
  }
}

/* The block after an innermost loop's run of blocks, or 0 if an inner loop comes first. */
static block_id end_of_innermost(const struct machine_code *code, block_id header) {
  block_id end = header;
  while (end < code->blocks.count && code->blocks.items[end].loop == header) end++;
  return end < code->blocks.count && code->blocks.items[end].outer_loop == header ? 0 : end;
}

/* Takes from `live`, which is at the loop's start, its parameters and the other values that it reads. */
static void leave_bystanders(const struct scheduler *scheduler, block_id header, block_id end, block_id *read_by,
                             int32_t live[PRESSURE_SETS]) {
  const struct machine_code *code = scheduler->code;
  const struct machine_block *first = &code->blocks.items[header];
  for (uint32_t i = 0; i < first->params.count; i++) {
    const struct life *param = &scheduler->values[code->vregs.items[first->params.first + i]];
    if (param->last) live[set_of(param)] -= param->size;
  }
  for (uint32_t at = first->first; at < code->blocks.items[end - 1].end; at++) {
    const struct instruction *instruction = &code->instructions.items[at];
    const struct operand *operands = instruction_operands(code, instruction);
    for (unsigned i = instruction->def_count; i < instruction->operand_count; i++) {
      if (operands[i].kind != OPERAND_VREG) continue;
      const struct life *value = &scheduler->values[operands[i].value];
      if (value->block >= header || read_by[operands[i].value] == header) continue;
      read_by[operands[i].value] = header;
      live[set_of(value)] -= value->size;
    }
  }
}

static void discount_bystanders(struct scheduler *scheduler, int32_t (*changes)[PRESSURE_SETS]) {
  const struct machine_code *code = scheduler->code;
  int32_t room[PRESSURE_SETS], live[PRESSURE_SETS] = {0};
  bool is_crowded = false;
  for (unsigned set = 0; set < PRESSURE_SETS; set++) {
    room[set] = (int32_t)scheduler->pipeline->room(code, set, 0);
    array_for_each (region, &scheduler->regions) is_crowded |= region->live_in[set] >= room[set];
  }
  if (likely(!is_crowded)) return;
  block_id *read_by = arena_new(scheduler->arena, block_id, code->classes.count);
  struct region *region = scheduler->regions.items, *last = array_end(&scheduler->regions);
  uint32_t at = 0;
  for (block_id header = ENTRY_BLOCK; header < code->blocks.count; header++) {
    block_id end = code->blocks.items[header].loop == header ? end_of_innermost(code, header) : 0;
    if (!end) continue;
    for (; at < code->blocks.items[header].first; at++)
      for (unsigned set = 0; set < PRESSURE_SETS; set++) live[set] += changes[at][set];
    while (region < last && region->first < at) region++;
    if (region == last || region->first >= code->blocks.items[end - 1].end) continue;
    int32_t bystanders[PRESSURE_SETS];
    memcpy(bystanders, live, sizeof live);
    leave_bystanders(scheduler, header, end, read_by, bystanders);
    for (; region < last && region->first < code->blocks.items[end - 1].end; region++) {
      for (unsigned set = 0; set < PRESSURE_SETS; set++) {
        if (bystanders[set] < room[set]) continue;
        region->live_in[set] -= bystanders[set];
        region->peak[set] -= bystanders[set];
      }
    }
  }
}

/* Where twice the room is live from the start, as in an interpreter's loop, no order of a short region avoids spills or
 * hides a latency.
 */
static void drop_crowded_regions(struct scheduler *scheduler) {
  enum { SHORT_REGION = 64 };
  int32_t room = (int32_t)scheduler->pipeline->room(scheduler->code, 0, 0);
  uint32_t kept = 0;
  array_for_each (region, &scheduler->regions)
    if (region->live_in[0] <= 2 * room || region->end - region->first > SHORT_REGION)
      scheduler->regions.items[kept++] = *region;
  scheduler->regions.count = kept;
}

void find_regions(struct scheduler *scheduler) {
  const struct machine_code *code = scheduler->code;
  const struct pipeline *pipeline = scheduler->pipeline;
  index_array chosen = {.items = arena_raw(scheduler->arena, block_id, code->blocks.count)};
  for (block_id id = ENTRY_BLOCK; id < code->blocks.count; id++) {
    const struct machine_block *block = &code->blocks.items[id];
    chosen.items[chosen.count] = id;
    chosen.count += (block->frequency >= pipeline->least_frequency) & (block->end - block->first >= pipeline->shortest);
  }
  if (!chosen.count) return;
  array_for_each (id, &chosen) cut_block(scheduler, &code->blocks.items[*id]);
  struct lives lives = pipeline->least_frequency > 0 ? find_lives_around(code, chosen) : find_lives(code);
  int32_t(*changes)[PRESSURE_SETS] = arena_zeroed(scheduler->arena, sizeof *changes * code->instructions.count);
  count_live(scheduler, lives, changes);
  scheduler->values = lives.items;
  if (!pipeline->spills_around_loops) return;
  discount_bystanders(scheduler, changes);
  drop_crowded_regions(scheduler);
}
