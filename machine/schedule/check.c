/* For --verify. It knows nothing of the scheduler's graph, and judges the pairs of instructions that changed places. */
#include "machine/schedule/check.h"

#include "base/map.h"
#include "machine/alias.h"
#include "machine/specials.h"

/* In a long region, an access is compared with only this many of the accesses before it. */
enum { COMPARED_ACCESSES = 512 };

struct schedule_check {
  const struct machine_code *code;
  const struct pipeline *pipeline;
  const struct instruction *old;
  const uint16_t *order;
  uint32_t count;
  uint32_t *places; /* by old index */
  struct arena *arena;
  bool ends_block;
};

static _Noreturn void report(const struct schedule_check *check, uint32_t index, const char *fault) {
  dag_fail(check->code, FAILURE_INTERNAL, "the schedule %s: '%s', instruction %u of its region", fault,
           opcode_info(check->code->target, check->old[index].opcode)->name, index);
}

static void find_places(struct schedule_check *check) {
  memset(check->places, 0xff, check->count * sizeof *check->places);
  for (uint32_t place = 0; place < check->count; place++) {
    uint32_t index = check->order[place];
    dag_ensure(check->code, index < check->count);
    if (check->places[index] != UINT32_MAX) report(check, index, "repeats an instruction");
    check->places[index] = place;
  }
}

static void check_values(const struct schedule_check *check) {
  struct number_map definitions = {0};
  for (uint32_t index = 0; index < check->count; index++) {
    const struct instruction *instruction = &check->old[index];
    const struct operand *operands = instruction_operands(check->code, instruction);
    for (unsigned i = 0; i < instruction->operand_count; i++) {
      if (operands[i].kind != OPERAND_VREG) continue;
      uint32_t *place = number_map_at(check->arena, &definitions, operands[i].value);
      if (i < instruction->def_count)
        *place = check->places[index];
      else if (*place != MAP_ABSENT && *place > check->places[index])
        report(check, index, "reads a value before its definition");
    }
  }
}

/* Each reader must see the same write as before, and so must the code after the region. */
static void check_special(const struct schedule_check *check, unsigned special, uint32_t *sources) {
  uint32_t before = UINT32_MAX, after = UINT32_MAX;
  for (uint32_t index = 0; index < check->count; index++) {
    sources[index] = before;
    if (specials_written_by(check->code, &check->old[index]) & special) before = index;
  }
  for (uint32_t place = 0; before != UINT32_MAX && place < check->count; place++) {
    uint32_t index = check->order[place];
    if (specials_read_by(check->code, &check->old[index]) & special && sources[index] != after)
      report(check, index, "changes what a special register holds");
    if (specials_written_by(check->code, &check->old[index]) & special) after = index;
  }
  bool is_read = !check->ends_block || specials_read_by(check->code, &check->old[check->count]) & special;
  if (is_read && before != after) report(check, before, "changes what a special register is left with");
}

static bool is_effect(const struct machine_code *code, const struct instruction *instruction) {
  return opcode_info(code->target, instruction->opcode)->properties & OPCODE_EFFECT;
}

static bool stops(const struct schedule_check *check, const struct instruction *effect,
                  const struct instruction *access) {
  const struct machine_code *code = check->code;
  if (is_effect(code, access) || access->flags & INSTRUCTION_ORDERED) return true;
  if (reads_constant_memory(code, access)) return false;
  return check->pipeline->timing(code, effect).memories & check->pipeline->timing(code, access).memories;
}

static bool must_keep_order(const struct schedule_check *check, const struct instruction *a,
                            const struct instruction *b) {
  const struct machine_code *code = check->code;
  if (is_effect(code, a)) return stops(check, a, b);
  if (is_effect(code, b)) return stops(check, b, a);
  bool is_plain = !((a->flags | b->flags) & INSTRUCTION_ORDERED);
  if (is_plain && !(check->pipeline->timing(code, a).memories & check->pipeline->timing(code, b).memories))
    return false;
  if (reads_constant_memory(code, a) || reads_constant_memory(code, b)) return false;
  return accesses_conflict(code, a, b);
}

static void check_accesses(const struct schedule_check *check, uint32_t *accesses) {
  for (uint32_t index = 0, count = 0; index < check->count; index++) {
    const struct instruction *instruction = &check->old[index];
    uint32_t properties = opcode_info(check->code->target, instruction->opcode)->properties;
    if (!(properties & (OPCODE_LOADS | OPCODE_STORES | OPCODE_EFFECT))) continue;
    if (instruction_site(check->code, instruction)) report(check, index, "moves a call or inline assembly");
    for (uint32_t i = count - min_u32(count, COMPARED_ACCESSES); i < count; i++)
      if (check->places[accesses[i]] > check->places[index] &&
          must_keep_order(check, &check->old[accesses[i]], instruction))
        report(check, index, "reorders two accesses or effects");
    accesses[count++] = index;
  }
}

/* For one kind: no instruction may be placed before a barrier that it followed, nor a barrier before one of them. */
static void check_barriers(const struct schedule_check *check, unsigned kind) {
  uint32_t after_barriers = 0, after_members = 0;
  for (uint32_t index = 0; index < check->count; index++) {
    struct timing timing = check->pipeline->timing(check->code, &check->old[index]);
    bool is_member = timing.kind == kind;
    if (!is_member &&
        !(timing.role == ROLE_BARRIER && instruction_operands(check->code, &check->old[index])->value & kind))
      continue;
    if (check->places[index] < (is_member ? after_barriers : after_members)) report(check, index, "crosses a barrier");
    uint32_t *after = is_member ? &after_members : &after_barriers;
    *after = max_u32(*after, check->places[index] + 1);
  }
}

void check_schedule(const struct machine_code *code, const struct pipeline *pipeline, const struct instruction *old,
                    const uint16_t *order, uint32_t count, bool ends_block) {
  struct arena *arena = code->arena->scratch;
  struct schedule_check check = {code,  pipeline,  old, order, count, arena_raw(arena, uint32_t, count),
                                 arena, ends_block};
  uint32_t *scratch = arena_raw(arena, uint32_t, count);
  find_places(&check);
  check_values(&check);
  check_accesses(&check, scratch);
  unsigned specials = 0, kinds = 0;
  for (uint32_t index = 0; index < count; index++) {
    unsigned role = is_effect(code, &old[index]) ? pipeline->timing(code, &old[index]).role : ROLE_PLAIN;
    if (role == ROLE_BOUNDARY) report(&check, index, "moves a boundary");
    if (role == ROLE_BARRIER) kinds |= instruction_operands(code, &old[index])->value & UINT8_MAX;
    specials |= specials_written_by(code, &old[index]);
  }
  for (; specials; specials &= specials - 1) check_special(&check, specials & -specials, scratch);
  for (; kinds; kinds &= kinds - 1) check_barriers(&check, kinds & -kinds);
}
