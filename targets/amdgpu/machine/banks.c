/* On a chip with accumulation registers, a wave has up to 512 vector registers, of which arithmetic can name only the
 * 256 VGPRs. Matrix multiplies, loads and stores can also use the AGPRs.
 *
 * Values that must lie in one bank form a set: a tuple and its parts, a parameter and its arguments, a product and its
 * addend. Where the VGPRs would overflow, the sets that need the fewest copies for what they free go to the AGPRs. */
#include "targets/amdgpu/machine/banks.h"

#include "base/sort.h"
#include "machine/lives.h"
#include "targets/amdgpu/machine/stream.h"

/* Pressure is known at this many evenly spaced instructions. */
enum { SAMPLES = 256 };

/* VGPRs to leave for the values that live between two samples, and for the gaps between tuples. */
enum { SPARE_VGPRS = 24 };

struct bank_set {
  vreg_id leader, next_member;
  float cost;   /* of the copies that it would need in AGPRs, less those that it would save */
  bool is_able; /* some instruction could use it there */
  bool is_chosen;
};

struct bank_choice {
  struct machine_code *code;
  struct arena *arena;
  struct lives lives;
  struct bank_set *sets; /* by virtual register; all but `leader` and `next_member` are only the leader's */
  uint32_t value_count;
  uint32_t stride; /* between samples */
  int32_t vgprs[SAMPLES], agprs[SAMPLES];
};

static bool is_in_bank(const struct machine_code *code, const struct operand *operand, enum amdgpu_bank bank) {
  return operand->kind == OPERAND_VREG && code->target->classes[code->classes.items[operand->value]].bank == bank;
}

static bool is_in_vgprs(const struct machine_code *code, const struct operand *operand) {
  return is_in_bank(code, operand, AMDGPU_VECTOR);
}

/* Sets */

static vreg_id leader_of(const struct bank_choice *choice, vreg_id id) {
  struct bank_set *sets = choice->sets;
  while (sets[id].leader != id) id = sets[id].leader = sets[sets[id].leader].leader;
  return id;
}

static void unite(const struct bank_choice *choice, vreg_id a, vreg_id b) {
  a = leader_of(choice, a), b = leader_of(choice, b);
  choice->sets[max_u32(a, b)].leader = min_u32(a, b);
}

/* A bit for each operand that may be in AGPRs, and in `together` for those that then all must be. */
static uint64_t able_operands(const struct machine_code *code, const struct instruction *instruction,
                              uint64_t *together) {
  enum { RESULT = 1 << 0, FACTORS = 3 << 1, ADDEND = 1 << 3 };
  *together = 0;
  switch (instruction->opcode) {
  case M_COLLECT:
  case M_EXTRACT: return *together = UINT64_MAX;
  case M_COPY: return is_in_bank(code, instruction_operands(code, instruction), AMDGPU_SCALAR) ? 0 : 3;
  case M_UNDEF:
  case AMDGPU_CONSTANT: return RESULT;
  default:
    if (instruction->opcode < M_FIRST_TARGET) return 0;
  }
  const struct amdgpu_row *row = amdgpu_row(instruction->opcode);
  uint32_t properties = row->info.properties;
  if (properties & AMDGPU_IS_MATRIX) {
    *together = RESULT | (properties & OPCODE_TIES_LAST ? 1ULL << (instruction->operand_count - 1) : ADDEND);
    return *together | FACTORS;
  }
  bool is_access = row->encoding >= ENCODING_DS && row->encoding <= ENCODING_PRIVATE;
  if (!is_access || properties & (OPCODE_EFFECT | OPCODE_TIES_LAST | AMDGPU_LOADS_TO_LDS)) return 0;
  if ((properties & (OPCODE_LOADS | OPCODE_STORES)) == OPCODE_LOADS) {
    bool starts_as_zeros =
        instruction->operand_count > 1 && instruction_operands(code, instruction)[1].flags & OPERAND_TIED;
    return instruction->def_count && !starts_as_zeros ? RESULT : 0;
  }
  if ((properties & (OPCODE_LOADS | OPCODE_STORES)) != OPCODE_STORES) return 0;
  return *together = properties & AMDGPU_IS_PAIRED ? 3 : 1;
}

static bool has_bit(uint64_t bits, unsigned index) { return index < 64 && bits >> index & 1; }

static void form_sets(struct bank_choice *choice) {
  const struct machine_code *code = choice->code;
  choice->sets = arena_new(choice->arena, struct bank_set, choice->value_count);
  for (vreg_id id = 0; id < choice->value_count; id++) choice->sets[id].leader = id;
  array_for_each (instruction, &code->instructions) {
    const struct operand *operands = instruction_operands(code, instruction);
    uint64_t together;
    able_operands(code, instruction, &together);
    for (unsigned i = 1; together && i < instruction->operand_count; i++)
      if (has_bit(together, i) && is_in_vgprs(code, operands) && is_in_vgprs(code, &operands[i]))
        unite(choice, operands->value, operands[i].value);
  }
  array_for_each (edge, &code->edges) {
    struct list params = code->blocks.items[edge->to].params;
    for (uint32_t i = 0; i < params.count; i++)
      if (code->vregs.items[edge->arguments + i])
        unite(choice, code->vregs.items[edge->arguments + i], code->vregs.items[params.first + i]);
  }
  for (vreg_id id = 1; id < choice->value_count; id++) {
    struct bank_set *leader = &choice->sets[choice->sets[id].leader = leader_of(choice, id)];
    if (leader == &choice->sets[id]) continue;
    choice->sets[id].next_member = leader->next_member;
    leader->next_member = id;
  }
}

static struct bank_set *set_of(const struct bank_choice *choice, vreg_id id) {
  return &choice->sets[choice->sets[id].leader];
}

static void weigh_block(const struct bank_choice *choice, const struct machine_block *block) {
  const struct machine_code *code = choice->code;
  for (uint32_t at = block->first; at < block->end; at++) {
    const struct instruction *instruction = &code->instructions.items[at];
    const struct operand *operands = instruction_operands(code, instruction);
    uint64_t together, able = able_operands(code, instruction, &together);
    bool is_real = instruction->opcode >= M_FIRST_TARGET && instruction->opcode != AMDGPU_CONSTANT;
    for (unsigned i = 0; i < instruction->operand_count; i++) {
      if (!is_in_vgprs(code, &operands[i])) continue;
      struct bank_set *set = set_of(choice, operands[i].value);
      float copies = block->frequency * (float)choice->lives.items[operands[i].value].size;
      if (!has_bit(able, i))
        set->cost += copies;
      else if (instruction->opcode == M_COPY && is_in_bank(code, &operands[!i], AMDGPU_ACCUMULATOR))
        set->cost -= copies;
      else
        set->is_able |= is_real;
    }
  }
}

/* Pressure */

static void add_life(const struct bank_choice *choice, const struct life *life, int32_t changes[SAMPLES + 1]) {
  if (!life->last) return;
  changes[(life->def + choice->stride - 1) / choice->stride] += life->size;
  changes[(life->last / 2 + choice->stride - 1) / choice->stride] -= life->size;
}

static void sum_changes(const int32_t changes[SAMPLES + 1], int32_t live[SAMPLES]) {
  for (int32_t i = 0, sum = 0; i < SAMPLES; i++) live[i] = sum += changes[i];
}

static void sample_bank(const struct bank_choice *choice, unsigned bank, int32_t live[SAMPLES]) {
  int32_t changes[SAMPLES + 1] = {0};
  array_for_each (life, &choice->lives)
    if (life->bank == bank) add_life(choice, life, changes);
  sum_changes(changes, live);
}

/* Returns how much it would relieve the VGPRs where they overflow. */
static uint32_t sample_set(const struct bank_choice *choice, vreg_id leader, int32_t room, int32_t live[SAMPLES]) {
  int32_t changes[SAMPLES + 1] = {0};
  for (vreg_id id = leader; id; id = choice->sets[id].next_member) {
    const struct life *life = &choice->lives.items[id], *holder = &choice->lives.items[life->first_holder];
    /* A part has no block, and its holders are counted with its tuple. */
    for (unsigned i = 0; life->block && i < life->holder_count; i++) add_life(choice, holder + i, changes);
  }
  sum_changes(changes, live);
  uint32_t relief = 0;
  for (unsigned i = 0; i < SAMPLES; i++) relief += choice->vgprs[i] > room ? (uint32_t)live[i] : 0;
  return relief;
}

static bool try_choosing(struct bank_choice *choice, vreg_id leader, int32_t vgpr_room, int32_t agpr_room) {
  int32_t live[SAMPLES];
  if (!sample_set(choice, leader, vgpr_room, live) && choice->sets[leader].cost >= 0) return false;
  for (unsigned i = 0; i < SAMPLES; i++)
    if (choice->agprs[i] + live[i] > agpr_room) return false;
  for (unsigned i = 0; i < SAMPLES; i++) {
    choice->vgprs[i] -= live[i];
    choice->agprs[i] += live[i];
  }
  return choice->sets[leader].is_chosen = true;
}

static bool choose_sets(struct bank_choice *choice, int32_t vgpr_room, int32_t agpr_room) {
  const struct machine_code *code = choice->code;
  form_sets(choice);
  for (block_id id = ENTRY_BLOCK; id < code->blocks.count; id++) weigh_block(choice, &code->blocks.items[id]);
  sample_bank(choice, AMDGPU_VECTOR, choice->vgprs);
  sample_bank(choice, AMDGPU_ACCUMULATOR, choice->agprs);
  ARRAY(struct keyed) turns = {0};
  for (vreg_id id = 1; id < choice->value_count; id++) {
    int32_t live[SAMPLES];
    const struct bank_set *set = &choice->sets[id];
    uint32_t relief = set->is_able ? sample_set(choice, id, vgpr_room, live) : 0;
    if (set->cost < 0)
      array_push(choice->arena, &turns, (struct keyed){0, id});
    else if (relief)
      array_push(choice->arena, &turns, (struct keyed){heaviest_first((float)relief / (set->cost + 1)), id});
  }
  sort_keyed(choice->arena, turns.items, turns.count);
  bool has_chosen = false;
  array_for_each (turn, &turns) has_chosen |= try_choosing(choice, turn->value, vgpr_room, agpr_room);
  return has_chosen;
}

/* Copies */

static void add_copy(struct machine_code *code, vreg_id to, vreg_id from, uint32_t location) {
  array_push(code->arena, &code->instructions,
             (struct instruction){M_COPY, 2, 1, .first_operand = code->operands.count, .location = location});
  array_push(code->arena, &code->operands, vreg_operand(to));
  array_push(code->arena, &code->operands, vreg_operand(from));
}

/* Gives an operand a new value in VGPRs if it must have one, and returns the old value or else 0. */
static vreg_id replace_operand(const struct bank_choice *choice, uint32_t index, bool is_able) {
  struct machine_code *code = choice->code;
  struct operand *operand = &code->operands.items[index];
  vreg_id id = operand->value;
  if (is_able || operand->kind != OPERAND_VREG || !set_of(choice, id)->is_chosen) return 0;
  array_push(code->arena, &code->classes, code->classes.items[id]);
  operand->value = code->classes.count - 1;
  return id;
}

static void rewrite_instruction(void *context, struct instruction instruction, uint32_t block_start) {
  (void)block_start;
  const struct bank_choice *choice = context;
  struct machine_code *code = choice->code;
  uint64_t together, able = able_operands(code, &instruction, &together);
  for (uint32_t i = instruction.def_count, at = instruction.first_operand + i; i < instruction.operand_count;
       i++, at++) {
    vreg_id old = replace_operand(choice, at, has_bit(able, i));
    if (old) add_copy(code, code->operands.items[at].value, old, instruction.location);
  }
  array_push(code->arena, &code->instructions, instruction);
  for (uint32_t i = 0, at = instruction.first_operand; i < instruction.def_count; i++, at++) {
    vreg_id old = replace_operand(choice, at, has_bit(able, i));
    if (old) add_copy(code, old, code->operands.items[at].value, instruction.location);
  }
}

static void move_chosen_sets(struct bank_choice *choice) {
  struct machine_code *code = choice->code;
  rewrite_instructions(code, rewrite_instruction, choice);
  for (vreg_id id = 1; id < choice->value_count; id++)
    if (set_of(choice, id)->is_chosen)
      code->classes.items[id] = (uint8_t)amdgpu_class(AMDGPU_ACCUMULATOR, choice->lives.items[id].size);
}

/* Limits */

static bool has_agprs(const struct site_binding *bindings, uint32_t count) {
  for (uint32_t i = 0; i < count; i++)
    if (bindings[i].register_class > 2 * AMDGPU_CLASS_SIZES) return true;
  return false;
}

static bool assembly_names_agprs(const struct machine_code *code) {
  array_for_each (site, &code->frame->sites) {
    if (!site->text.data) continue;
    if (has_agprs(site->inputs, site->input_count) || has_agprs(site->outputs, site->output_count)) return true;
    for (unsigned reg = AMDGPU_AGPR(0); site->clobbers && reg < AMDGPU_AGPR(256); reg++)
      if (bitset_has(site->clobbers->words, reg)) return true;
  }
  return false;
}

/* With room for results beside their sources, and for gaps between tuples. */
static uint32_t agprs_needed(const struct machine_code *code) {
  uint32_t live = find_peak(code, find_lives(code), AMDGPU_ACCUMULATOR).live;
  return (uint32_t)align_up(live + live / 4 + 1, 32);
}

static void fill_agprs(struct machine_code *code, int32_t vgpr_room, uint32_t agpr_room) {
  struct bank_choice choice = {code, code->arena->scratch, find_lives(code), .value_count = code->classes.count,
                               .stride = code->instructions.count / SAMPLES + 1};
  if (choose_sets(&choice, vgpr_room, (int32_t)agpr_room)) move_chosen_sets(&choice);
}

void amdgpu_choose_banks(struct machine_code *code) {
  struct amdgpu_function *function = amdgpu_function_of(code->function);
  uint32_t total = function->vgpr_limit + function->agpr_limit, most = max_u32(total / 2, 32);
  bool overflows = function->agpr_limit && function->live_vectors > function->vgpr_limit;
  bool is_asked = amdgpu_chip_of(code->function)->has_accumulators && assembly_names_agprs(code);
  if (overflows) fill_agprs(code, (int32_t)function->vgpr_limit - SPARE_VGPRS, function->agpr_limit);
  if (is_asked && !overflows && code->function->level) fill_agprs(code, INT32_MAX, most);
  if (is_asked) {
    function->agpr_limit = max_u32(function->agpr_limit, min_u32(agprs_needed(code), most));
    function->vgpr_limit = max_u32(min_u32(total - function->agpr_limit, function->vgpr_limit), AMDGPU_FEWEST_VGPRS);
  }
  if (overflows || is_asked) code->target = &amdgpu_of(code->function)->machine_with_agprs;
  amdgpu_reserve_registers(code);
}
