#include "targets/amdgpu/machine/timing.h"

#include "machine/rematerialize.h"
#include "machine/schedule.h"
#include "targets/amdgpu/machine/item.h"
#include "targets/amdgpu/machine/memory_model.h"
#include "targets/amdgpu/object/function.h"

enum { UNIT_VECTOR = 1, UNIT_MATRIX, UNIT_LDS, UNIT_MEMORY };
enum { IN_GLOBAL = 1 << 0, IN_LDS = 1 << 1, IN_SCRATCH = 1 << 2, ANYWHERE = IN_GLOBAL | IN_LDS | IN_SCRATCH };

enum timing_class { SCALAR, VECTOR, QUARTER_RATE, MATRIX, SCALAR_LOAD, LDS, MEMORY, TIMING_CLASS_COUNT };

/* In cycles. The latencies of memory are typical ones under load, for an access that hits the second-level cache or
 * misses it lightly. A matrix multiply's `busy` is for each of its passes. */
struct class_timing {
  uint8_t issue, unit, busy;
  uint16_t latency;
};

/* A SIMD of 16 lanes visits each wave every fourth cycle, and has a matrix unit beside it. */
static const struct class_timing four_cycle_issue[TIMING_CLASS_COUNT] = {
    [SCALAR] = {4, 0, 0, 4},         [VECTOR] = {4, 0, 0, 4},
    [QUARTER_RATE] = {16, 0, 0, 16}, [MATRIX] = {4, UNIT_MATRIX, 4, 12},
    [SCALAR_LOAD] = {4, 0, 0, 160},  [LDS] = {4, UNIT_LDS, 4, 160},
    [MEMORY] = {4, 0, 0, 800},
};

/* A SIMD of 32 lanes issues in every cycle, and has a result five cycles later. It multiplies matrices itself. */
static const struct class_timing one_cycle_issue[TIMING_CLASS_COUNT] = {
    [SCALAR] = {1, 0, 0, 2},           [VECTOR] = {1, UNIT_VECTOR, 1, 5}, [QUARTER_RATE] = {1, UNIT_VECTOR, 4, 9},
    [MATRIX] = {1, UNIT_VECTOR, 4, 0}, [SCALAR_LOAD] = {1, 0, 0, 160},    [LDS] = {1, 0, 0, 120},
    [MEMORY] = {1, 0, 0, 700},
};

static enum timing_class class_of(const struct amdgpu_row *row, unsigned opcode) {
  if (row->encoding == ENCODING_SMEM || opcode == AMDGPU_GOT_ADDRESS) return SCALAR_LOAD;
  if (row->encoding == ENCODING_DS) return LDS;
  if (is_vector_memory(row)) return MEMORY;
  if (!is_vector_alu(row)) return SCALAR;
  if (row->info.properties & AMDGPU_IS_MATRIX) return MATRIX;
  bool is_wide_product = opcode == AMDGPU_V_MUL_LO_U32 || opcode == AMDGPU_V_MUL_HI_U32 ||
                         opcode == AMDGPU_V_MUL_HI_I32 || opcode == AMDGPU_V_MAD_U64_U32 ||
                         opcode == AMDGPU_V_MAD_I64_I32;
  return is_wide_product || row->info.properties & AMDGPU_IS_TRANSCENDENTAL ? QUARTER_RATE : VECTOR;
}

static unsigned kind_of(const struct amdgpu_row *row, enum timing_class class) {
  uint32_t properties = row->info.properties;
  switch (class) {
  case SCALAR: return properties & OPCODE_EFFECT || row->encoding == ENCODING_PSEUDO ? 0 : AMDGPU_KIND_SALU;
  case MATRIX: return AMDGPU_KIND_MATRIX;
  case SCALAR_LOAD: return 0;
  case LDS: return properties & OPCODE_STORES ? AMDGPU_KIND_LDS_WRITE : AMDGPU_KIND_LDS_READ;
  case MEMORY:
    return properties & OPCODE_STORES && !(properties & AMDGPU_LOADS_TO_LDS) ? AMDGPU_KIND_VMEM_WRITE
                                                                             : AMDGPU_KIND_VMEM_READ;
  default: return properties & AMDGPU_IS_TRANSCENDENTAL ? AMDGPU_KIND_TRANSCENDENTAL : AMDGPU_KIND_VALU;
  }
}

/* The bits are those of AMDGPUUsage, under llvm.amdgcn.sched.barrier. */
unsigned amdgpu_kinds_of_mask(uint32_t mask) {
  static const uint8_t kinds[] = {AMDGPU_KIND_VALU | AMDGPU_KIND_SALU | AMDGPU_KIND_MATRIX | AMDGPU_KIND_TRANSCENDENTAL,
                                  AMDGPU_KIND_VALU,
                                  AMDGPU_KIND_SALU,
                                  AMDGPU_KIND_MATRIX,
                                  AMDGPU_KIND_VMEM_READ | AMDGPU_KIND_VMEM_WRITE,
                                  AMDGPU_KIND_VMEM_READ,
                                  AMDGPU_KIND_VMEM_WRITE,
                                  AMDGPU_KIND_LDS_READ | AMDGPU_KIND_LDS_WRITE,
                                  AMDGPU_KIND_LDS_READ,
                                  AMDGPU_KIND_LDS_WRITE,
                                  AMDGPU_KIND_TRANSCENDENTAL};
  unsigned all = 0;
  for (unsigned bit = 0; bit < COUNT_OF(kinds); bit++) all |= mask >> bit & 1 ? kinds[bit] : 0;
  return all;
}

static unsigned memories_of(const struct amdgpu_row *row) {
  if (!(row->info.properties & (OPCODE_LOADS | OPCODE_STORES))) return 0;
  if (row->info.properties & AMDGPU_LOADS_TO_LDS) return IN_GLOBAL | IN_LDS;
  switch (row->encoding) {
  case ENCODING_DS: return IN_LDS;
  case ENCODING_PRIVATE: return IN_SCRATCH;
  case ENCODING_SMEM:
  case ENCODING_MUBUF:
  case ENCODING_GLOBAL: return IN_GLOBAL;
  default: return ANYWHERE;
  }
}

static struct timing timing_of_effect(const struct machine_code *code, const struct instruction *instruction,
                                      struct timing timing) {
  enum { HARDWARE_REGISTER_BITS = 0x3f, MODE_REGISTER = 1 };
  const struct operand *operands = instruction_operands(code, instruction);
  switch (instruction->opcode) {
  case AMDGPU_SCHEDULING_BARRIER:
    if (!instruction->operand_count) return (struct timing){.memories = ANYWHERE};
    if (instruction->operand_count > 1)
      return (struct timing){.role = instruction->operand_count == 2 ? ROLE_SPREAD : ROLE_GROUP};
    return (struct timing){.role = operands->value == AMDGPU_ALL_KINDS ? ROLE_BOUNDARY : ROLE_BARRIER};
  case AMDGPU_FENCE: {
    unsigned spaces = amdgpu_awaited_spaces(amdgpu_subtarget_of(code->function), operands->value);
    timing.awaits = (spaces & AMDGPU_FENCE_GLOBAL ? IN_GLOBAL : 0) | (spaces & AMDGPU_FENCE_LDS ? IN_LDS : 0);
    timing.memories = IN_GLOBAL | IN_LDS;
    return timing;
  }
  case AMDGPU_S_WAITCNT:
  case AMDGPU_BARRIER: timing.memories = IN_GLOBAL | IN_LDS; return timing;
  case AMDGPU_S_SETREG_IMM32_B32:
    timing.role = (operands->value & HARDWARE_REGISTER_BITS) == MODE_REGISTER ? ROLE_PLAIN : ROLE_BOUNDARY;
    return timing;
  case AMDGPU_S_DENORM_MODE: return timing;
  default: timing.role = ROLE_BOUNDARY; return timing;
  }
}

static struct timing timing_of_class(const struct amdgpu_chip *chip, enum timing_class class) {
  const struct class_timing *row = &(chip->has_wave32 ? one_cycle_issue : four_cycle_issue)[class];
  return (struct timing){.latency = row->latency, .issue = row->issue, .unit = row->unit, .busy = row->busy};
}

static struct timing timing_of_generic(const struct amdgpu_chip *chip, unsigned opcode,
                                       const struct operand *operands) {
  if (opcode == M_COPY || opcode == M_SWAP) return timing_of_class(chip, VECTOR);
  if (opcode != M_SPILL && opcode != M_RELOAD) return (struct timing){0};
  return amdgpu_is_vgpr(operands->reg) ? timing_of_class(chip, MEMORY) : (struct timing){.issue = 1};
}

/* Each slot between the two ends of a hazard that the schedule does not fill takes an s_nop; see pipeline/. */
static void allow_for_wait_states(const struct amdgpu_chip *chip, const struct amdgpu_row *row,
                                  const struct instruction *instruction, struct timing *timing) {
  uint32_t properties = row->info.properties;
  bool is_dpp = instruction->opcode == AMDGPU_V_MOV_B32 && instruction->operand_count > 2;
  if (is_dpp || properties & (AMDGPU_IS_MATRIX | AMDGPU_ONE_LANE | AMDGPU_PERMUTES)) timing->lead = 8;
  if (!chip->has_forwarding_hazards) return;
  if (row->result == AMDGPU_MASK || properties & AMDGPU_CARRIES) timing->latency += 8;
  if (properties & AMDGPU_IS_TRANSCENDENTAL) timing->latency += 4;
}

static struct timing find_timing(const struct machine_code *code, const struct instruction *instruction) {
  const struct amdgpu_chip *chip = amdgpu_chip_of(code->function);
  const struct operand *operands = instruction_operands(code, instruction);
  unsigned opcode = instruction->opcode;
  if (instruction->def_count && operand_specials(code, operands) & AMDGPU_SPECIAL_EXEC)
    return (struct timing){.role = ROLE_BOUNDARY};
  if (opcode < M_FIRST_TARGET) return timing_of_generic(chip, opcode, operands);
  const struct amdgpu_row *row = amdgpu_row(opcode);
  enum timing_class class = class_of(row, opcode);
  struct timing timing = timing_of_class(chip, class);
  timing.memories = memories_of(row);
  timing.kind = (uint8_t)kind_of(row, class);
  if (class == MATRIX) {
    timing.busy *= amdgpu_matrix_passes(chip, opcode);
    timing.latency += timing.busy;
  } else if (class == LDS) {
    unsigned words = amdgpu_operand_units(chip, row->result ? row->result : row->sources[0]);
    timing.busy *= 2 * (row->info.properties & AMDGPU_IS_PAIRED && !row->result ? 2 * words : words);
  } else if (class == MEMORY && !instruction->def_count) {
    timing.unit = UNIT_MEMORY;
    timing.busy = (uint8_t)(4 * timing.issue * min_u32(amdgpu_operand_units(chip, row->sources[0]), 4));
  }
  if (chip->has_wait_states && is_vector_alu(row)) allow_for_wait_states(chip, row, instruction, &timing);
  if (unlikely(row->info.properties & OPCODE_EFFECT)) return timing_of_effect(code, instruction, timing);
  return timing;
}

struct known_timing {
  struct timing timing;
  uint16_t shape; /* one more than the count of its operands, or 0 */
};

struct known_timing *amdgpu_start_timings(struct arena *arena) {
  return arena_new(arena, struct known_timing, AMDGPU_OPCODE_LIMIT);
}

static __attribute__((noinline)) struct timing
learn_timing(const struct machine_code *code, const struct instruction *instruction, struct known_timing *known) {
  struct timing timing = find_timing(code, instruction);
  bool is_effect = opcode_info(code->target, instruction->opcode)->properties & OPCODE_EFFECT;
  if (!is_effect) *known = (struct known_timing){timing, instruction->operand_count + 1U};
  return timing;
}

/* Beyond the opcode and the count of operands, only effects and real registers have a say. */
static struct timing timing_of(const struct machine_code *code, const struct instruction *instruction) {
  struct known_timing *known = &amdgpu_of(code->function)->timings[instruction->opcode];
  if (unlikely(!instruction->def_count || instruction_operands(code, instruction)->kind != OPERAND_VREG))
    return find_timing(code, instruction);
  return likely(known->shape == instruction->operand_count + 1U) ? known->timing
                                                                 : learn_timing(code, instruction, known);
}

/* Registers */

enum { LEAST_MARGIN = 3 };

/* For what allocation cannot pack, and for the temporaries of expansions. */
static uint32_t margin_of(uint32_t registers) { return LEAST_MARGIN + registers / 32; }

/* The waves that a SIMD gains or loses together. Only a kernel with matrices is taken to be launched at its largest. An
 * RDNA SIMD holds more waves, so there a lost workgroup matters less than loads that start late. */
static unsigned company_of(const struct machine_code *code) {
  const struct amdgpu_function *function = amdgpu_function_of(code->function);
  const struct amdgpu_chip *chip = amdgpu_chip_of(code->function);
  unsigned lanes = 4U * chip->wave_size;
  return function->has_matrices && !chip->has_wave32 ? max_u32((function->max_workgroup + lanes - 1) / lanes, 1) : 1;
}

/* The most VGPRs that keep as many waves resident as `needed` do. The step from two workgroups to one is worth a tight
 * fit, which keep_occupancy enforces. */
static uint32_t occupancy_step(const struct machine_code *code, uint32_t needed, uint32_t limit) {
  const struct amdgpu_chip *chip = amdgpu_chip_of(code->function);
  unsigned company = company_of(code);
  for (unsigned waves = chip->max_waves / company * company; waves > company; waves -= company) {
    uint32_t registers = chip->vgpr_file / waves / chip->vgpr_granule * chip->vgpr_granule;
    if (registers >= limit) break;
    bool halves = company > 1 && waves == 2 * company;
    if (registers - (halves ? LEAST_MARGIN : margin_of(registers)) >= needed) return registers;
  }
  return limit;
}

static uint32_t room(const struct machine_code *code, unsigned set, uint32_t needed) {
  enum { SCALAR_ROOM = 72 };
  if (set == AMDGPU_SCALAR) return SCALAR_ROOM;
  const struct amdgpu_function *function = amdgpu_function_of(code->function);
  uint32_t limit = function->vgpr_limit + (needed > function->vgpr_limit ? function->agpr_limit : 0);
  uint32_t registers = occupancy_step(code, needed, limit);
  uint32_t usual = registers - margin_of(registers);
  return registers < limit ? max_u32(usual, needed) : usual;
}

/* A wave that keeps the matrix unit busy by itself gains more from registers than from other waves beside it. That
 * does not hold where a step would cost several waves. */
static uint32_t slack(const struct machine_code *code, unsigned set, uint32_t needed) {
  const struct amdgpu_function *function = amdgpu_function_of(code->function);
  if (set == AMDGPU_SCALAR || !function->has_matrices || needed >= function->vgpr_limit) return 0;
  if (company_of(code) > 1) return 0;
  return min_u32(8 + needed / 8, function->vgpr_limit - needed);
}

/* With XNACK, a load that overwrote its own address would need an s_nop between it and its neighbour. */
static void keep_addresses(struct machine_code *code) {
  unsigned previous = ENCODING_PSEUDO;
  array_for_each (instruction, &code->instructions) {
    if (instruction->opcode < M_FIRST_TARGET) {
      if (instruction->opcode == M_COPY) previous = ENCODING_PSEUDO;
      continue;
    }
    const struct amdgpu_row *row = amdgpu_row(instruction->opcode);
    bool is_load = instruction->def_count && (row->info.properties & (OPCODE_LOADS | OPCODE_STORES)) == OPCODE_LOADS &&
                   row->encoding != ENCODING_DS;
    if (is_load && row->encoding == previous) {
      const struct instruction *before = instruction - 1;
      while (before->opcode < M_FIRST_TARGET) before--;
      instruction_operands(code, before)->flags |= OPERAND_EARLY;
      instruction_operands(code, instruction)->flags |= OPERAND_EARLY;
    }
    previous = is_load ? row->encoding : ENCODING_PSEUDO;
  }
}

/* Integer arithmetic of one cycle, within each lane. */
static bool is_cheap(const struct machine_code *code, const struct instruction *instruction) {
  const struct operand *operands = instruction_operands(code, instruction);
  if (instruction->opcode < M_FIRST_TARGET) return false;
  const struct amdgpu_row *row = amdgpu_row(instruction->opcode);
  if (row->encoding != ENCODING_VALU || row->result != AMDGPU_B32 || row->sources[0] != AMDGPU_B32) return false;
  uint32_t unusual = row->info.properties & ~(OPCODE_COMMUTES | AMDGPU_REVERSES);
  unsigned sources = 1U + !!row->sources[1] + !!row->sources[2];
  if (unusual || instruction->operand_count != 1 + sources || class_of(row, instruction->opcode) != VECTOR)
    return false;
  for (unsigned i = 1; i <= sources; i++)
    if (operands[i].kind == OPERAND_REGISTER || row->sources[i - 1] != AMDGPU_B32) return false;
  return true;
}

/* The most VGPRs that are worth saving for a step of occupancy. Without matrices it is LICM that leaves cheap values
 * with long lives. */
static uint32_t reach_for_step(const struct machine_code *code) {
  enum { FOR_A_WAVE = 12, FOR_A_WORKGROUP = 20 };
  if (amdgpu_function_of(code->function)->has_matrices) return company_of(code) > 1 ? FOR_A_WORKGROUP : 0;
  array_for_each (block, &code->blocks)
    if (block->loop) return FOR_A_WAVE;
  return 0;
}

/* Where the VGPRs run out, a few more instructions cost less than spills, or than loads that cannot start early.
 * So they do where a SIMD is just short of room for another wave, or another large workgroup. */
static bool economize(struct machine_code *code, uint32_t needed) {
  enum { ROOM_TO_SCHEDULE = 24, ROOM_BELOW_STEP = 4 };
  uint32_t limit = amdgpu_function_of(code->function)->vgpr_limit;
  uint32_t goal = room(code, AMDGPU_VECTOR, limit) - min_u32(ROOM_TO_SCHEDULE, limit / 8);
  uint32_t reach = reach_for_step(code);
  if (reach && needed > reach) {
    uint32_t lower = room(code, AMDGPU_VECTOR, needed - reach);
    if (lower < needed) goal = min_u32(goal, lower - ROOM_BELOW_STEP);
  }
  return needed > goal && !code->is_irreducible && rematerialize(code, AMDGPU_VECTOR, goal, is_cheap);
}

/* Half of the waves are lost to one tuple placed too high, so allocation must keep to the step that the schedule fits.
 */
static void keep_occupancy(struct machine_code *code) {
  struct amdgpu_function *function = amdgpu_function_of(code->function);
  if (company_of(code) == 1 || code->has_calls) return;
  uint32_t half = function->vgpr_limit / 2;
  if (half >= AMDGPU_FEWEST_VGPRS && function->live_vectors + LEAST_MARGIN <= half) function->vgpr_limit = half;
}

void amdgpu_schedule(struct machine_code *code) {
  const struct pipeline pipeline = {timing_of,          room, slack, economize, .shortest = 3, .reserve = {0, 12},
                                    .overdraft = {0, 8}};
  struct amdgpu_function *function = amdgpu_function_of(code->function);
  function->live_vectors = schedule_code(code, &pipeline);
  keep_occupancy(code);
  if (amdgpu_may_replay(amdgpu_subtarget_of(code->function))) keep_addresses(code);
}

void amdgpu_lift_reloads(struct machine_code *code) { lift_reloads(code, &(struct pipeline){.timing = timing_of}); }
