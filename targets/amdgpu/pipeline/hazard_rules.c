#include "targets/amdgpu/pipeline/hazard_rules.h"

#include "targets/amdgpu/pipeline/pipeline.h"

/* Kinds */

static bool writes_part(const struct item *item, uint32_t properties) {
  enum { RESULT_PART_SHIFT = 8, PART_MASK = 7 };
  if (item_is_sdwa(item)) return (item->extra >> RESULT_PART_SHIFT & PART_MASK) != AMDGPU_DWORD;
  return properties & AMDGPU_WRITES_PART || item->modifiers & AMDGPU_HIGH(3);
}

static bool is_exec(unsigned reg) { return reg == AMDGPU_EXEC || reg == AMDGPU_EXEC_HI; }

static uint32_t vector_kinds(const struct item *item, const struct amdgpu_row *row) {
  static const uint32_t of_matrices[] = {
      [AMDGPU_SGEMM] = SGEMM, [AMDGPU_DGEMM] = DGEMM, [AMDGPU_XDL] = XDL, [AMDGPU_WMMA] = WMMA};
  uint32_t properties = row->info.properties, kinds = VALU;
  unsigned result = item->regs[ITEM_RESULT];
  if (row->matrix_kind) return of_matrices[row->matrix_kind];
  if (item->opcode == AMDGPU_V_NOP) return 0;
  if (properties & AMDGPU_IS_TRANSCENDENTAL) kinds |= TRANS;
  if (properties & AMDGPU_IS_DOT) kinds |= DOT;
  if (properties & AMDGPU_ONE_LANE) kinds |= ONE_LANE;
  if (properties & AMDGPU_PERMUTES) kinds |= PERMUTE;
  if (properties & AMDGPU_READS_VCC) kinds |= DIV_FMAS;
  if (properties & AMDGPU_CARRIES || !amdgpu_is_vgpr(result)) kinds |= VALU_SETS_SGPR;
  if (properties & AMDGPU_SETS_EXEC || is_exec(result) || is_exec(item->regs[ITEM_CARRY])) kinds |= VALU_SETS_EXEC;
  if (item->opcode == AMDGPU_V_FMA_F64 || item->opcode == AMDGPU_V_FMAC_F64) kinds |= FMA_F64;
  if (item_is_dpp(item)) kinds |= DPP;
  if (amdgpu_is_vgpr(result) && writes_part(item, properties)) kinds |= WRITES_PART;
  return kinds;
}

static uint32_t memory_kinds(const struct item *item, const struct amdgpu_row *row) {
  uint32_t properties = row->info.properties;
  /* LLVM counts on cache controls to wait too, but they read no VGPR. */
  uint32_t kinds = properties & (OPCODE_LOADS | OPCODE_STORES) || item->units[ITEM_RESULT] ? WAITS_FOR_VALU : 0;
  if (properties & (AMDGPU_READS_M0 | AMDGPU_LOADS_TO_LDS)) kinds |= READS_M0;
  if (row->encoding == ENCODING_DS) return kinds | LDS | (amdgpu_is_always_gds(item->opcode) ? WAVE_SYNC : 0);
  /* A buffer access with its offset in an SGPR takes longer to issue, which is enough. */
  if (item->units[ITEM_DATA] > 2 && !item->units[ITEM_SCALAR_OFFSET]) kinds |= WIDE_STORE;
  if (properties & OPCODE_LOADS && properties & OPCODE_STORES) kinds |= ATOMIC;
  return kinds | VMEM;
}

static uint32_t scalar_kinds(const struct item *item, const struct amdgpu_row *row) {
  uint32_t kinds = row->info.properties & AMDGPU_READS_M0 ? READS_M0 : 0;
  if (item->regs[ITEM_RESULT] == AMDGPU_M0) kinds |= SALU_SETS_M0;
  if (row->info.properties & AMDGPU_SETS_EXEC || is_exec(item->regs[ITEM_RESULT])) kinds |= SALU_SETS_EXEC;
  switch (item->opcode) {
  case AMDGPU_S_SET_GPR_IDX_ON: return SALU_SETS_M0;
  case AMDGPU_S_SETREG_B32:
  case AMDGPU_S_SETREG_IMM32_B32: return SETREG;
  case AMDGPU_S_GETREG_B32: return kinds | GETREG;
  case AMDGPU_S_DENORM_MODE: return DENORM_MODE;
  case AMDGPU_S_ENDPGM: return ENDS;
  case AMDGPU_S_WAITCNT_DEPCTR: return item->extra & DEPENDENCE_VALU_VGPR ? 0 : WAITS_FOR_VALU;
  default: return kinds;
  }
}

uint32_t amdgpu_hazard_kinds(const struct item *item) {
  const struct amdgpu_row *row = amdgpu_row(item->opcode);
  if (is_vector_alu(row)) return vector_kinds(item, row);
  if (item->flags & (ITEM_CALLS | ITEM_RETURNS)) return item->flags & ITEM_CALLS ? CALL : RETURN;
  if (row->encoding < ENCODING_VALU) return scalar_kinds(item, row);
  if (row->encoding == ENCODING_DS || is_vector_memory(row)) return memory_kinds(item, row);
  return item->opcode == AMDGPU_ASM && item->flags & ITEM_IS_OPAQUE ? OPAQUE_ASM : 0;
}

/* Operands */

static unsigned addend_place(const struct item *item) {
  return amdgpu_is_sparse(amdgpu_row(item->opcode)) ? ITEM_RESULT : ITEM_C;
}

static unsigned results_in(const struct item *item, bool is_vector) {
  unsigned places = 0;
  for (unsigned place = ITEM_RESULT; place <= ITEM_CARRY; place++)
    if (amdgpu_is_vgpr(item->regs[place]) == is_vector) places |= 1U << place;
  return places;
}

/* A bit for each place. */
static unsigned places_of(const struct item *item, enum hazard_operands operands) {
  enum { ALL_RESULTS = 1 << ITEM_RESULT | 1 << ITEM_CARRY, ALL_SOURCES = (1 << ITEM_PLACES) - 1 - ALL_RESULTS };
  switch (operands) {
  case RESULTS: return ALL_RESULTS;
  case SCALAR_RESULTS: return results_in(item, false);
  case VECTOR_RESULTS: return results_in(item, true);
  case SOURCES: return ALL_SOURCES | (item->flags & ITEM_KEEPS_RESULT ? 1U << ITEM_RESULT : 0);
  case SOURCE_A: return 1U << ITEM_A;
  case SOURCE_B: return 1U << ITEM_B;
  case SOURCE_D: return 1U << ITEM_D;
  case DATA: return 1U << ITEM_DATA;
  case FACTORS: return ALL_SOURCES & ~(1U << addend_place(item));
  case ADDEND: return 1U << addend_place(item);
  default: return ALL_RESULTS | ALL_SOURCES;
  }
}

static bool share_registers(const struct hazard_rule *rule, const struct hazard_pair *pair) {
  for (unsigned firsts = places_of(pair->first, rule->first_operands); firsts; firsts &= firsts - 1) {
    unsigned place = trailing_zeros(firsts);
    if (!pair->first->units[place]) continue;
    for (unsigned seconds = places_of(pair->second, rule->second_operands); seconds; seconds &= seconds - 1)
      if (operands_overlap(pair->first, place, pair->second, trailing_zeros(seconds))) return true;
  }
  return false;
}

bool amdgpu_hazard_applies(const struct hazard_rule *rule, const struct hazard_pair *pair) {
  bool may_name_any = (pair->first_kinds | pair->second_kinds) & UNSEEN;
  if (rule->first_operands != NONE && !may_name_any && !share_registers(rule, pair)) return false;
  if (rule->condition && !rule->condition(pair)) return false;
  return !rule->between_kinds || pair->gap->kinds & rule->between_kinds;
}

/* Conditions. Either instruction may be UNSEEN. */

/* The immediate of s_setreg and s_getreg. */
enum { HARDWARE_ID_MASK = 63, FIELD_OFFSET_SHIFT = 6, FIELD_SIZE_SHIFT = 11, FIELD_MASK = 31 };

static bool same_hardware_register(const struct hazard_pair *pair) {
  return pair->second_kinds & UNSEEN || !((pair->first->extra ^ pair->second->extra) & HARDWARE_ID_MASK);
}

static bool sets_vskip(const struct hazard_pair *pair) {
  enum { MODE = 1, VSKIP_BIT = 28 };
  uint32_t field = pair->first->extra;
  unsigned lowest = field >> FIELD_OFFSET_SHIFT & FIELD_MASK,
           highest = lowest + (field >> FIELD_SIZE_SHIFT & FIELD_MASK);
  return (field & HARDWARE_ID_MASK) == MODE && lowest <= VSKIP_BIT && VSKIP_BIT <= highest;
}

static bool names_exec(const struct hazard_pair *pair) {
  for (unsigned place = ITEM_A; place < ITEM_PLACES; place++)
    if (is_exec(pair->second->regs[place])) return true;
  return pair->second_kinds & UNSEEN;
}

static bool leaves_transcendentals(const struct hazard_pair *pair) { return !(pair->second_kinds & TRANS); }
static bool differ_in_opcode(const struct hazard_pair *pair) { return pair->first->opcode != pair->second->opcode; }
static bool sets_m0(const struct hazard_pair *pair) { return pair->first->regs[ITEM_RESULT] == AMDGPU_M0; }
static bool spans_few_transcendentals(const struct hazard_pair *pair) { return pair->gap->transcendentals <= 1; }

/* The guide also wants the same unit and the same number of passes, which LLVM does not check. */
static bool breaks_chain(const struct hazard_pair *pair) {
  const struct item *first = pair->first, *second = pair->second;
  unsigned addend = addend_place(second);
  bool same_registers =
      first->regs[ITEM_RESULT] == second->regs[addend] && first->units[ITEM_RESULT] == second->units[addend];
  return !same_registers || pair->first_kinds != pair->second_kinds || pair->first_passes != pair->second_passes;
}

/* One source is written before a scalar write of EXEC, and one after. The later is met first. */
static bool straddles_exec(const struct hazard_pair *pair) {
  struct gap *gap = pair->gap;
  if (gap->writes_a_source || pair->second_kinds & UNSEEN) return true;
  gap->writes_a_source = true;
  gap->kinds &= ~(uint32_t)SALU_SETS_EXEC;
  return false;
}

/* The table */

/* A row's chips are a set of generations. Above that is what else it needs: wave64, and errata. */
enum { WAVE64_SHIFT = AMDGPU_GENERATION_COUNT, ERRATA_SHIFT };

enum {
  CDNA2 = 1 << AMDGPU_GFX90A,
  CDNA3 = 1 << AMDGPU_GFX942,
  CDNA4 = 1 << AMDGPU_GFX950 | 1 << AMDGPU_GFX9_4, /* code for the whole family must run on its latest */
  CDNA3_UP = CDNA3 | CDNA4,
  CDNA = CDNA2 | CDNA3_UP,
  RDNA2 = 1 << AMDGPU_GFX10_3,
  RDNA3 = 1 << AMDGPU_GFX11 | 1 << AMDGPU_GFX11_5,
  RDNA3_WAVE64 = RDNA3 | 1 << WAVE64_SHIFT,
  RDNA3_UP = RDNA3 | 1 << AMDGPU_GFX12,
  ALL = (1 << AMDGPU_GENERATION_COUNT) - 1
};

#define WITH(erratum) (ALL | AMDGPU_BUG_##erratum << ERRATA_SHIFT)
#define STATES(n) {n, n, n, n}, REMEDY_S_NOP
#define PASSES(a, b, c, d) {a, b, c, d}, REMEDY_S_NOP
#define ALWAYS 0, NULL
#define IF(condition) 0, condition
#define ACROSS(kinds, condition) kinds, condition
#define VALUS(n, remedy) {n, n, n, n}, REMEDY_##remedy

const struct hazard_rule amdgpu_hazard_rules[] = {
#define HAZARD(name, chips, first, first_operands, second, second_operands, distance, condition, source) \
  {chips, first, second, first_operands, second_operands, distance, condition},
#include "targets/amdgpu/pipeline/hazards.def"
#undef HAZARD
};

_Static_assert(COUNT_OF(amdgpu_hazard_rules) <= 8 * sizeof(rule_set), "a rule_set has a bit for each row");

static bool holds_for(const struct hazard_rule *rule, const struct amdgpu_chip *chip) {
  uint32_t has = chip->errata << ERRATA_SHIFT | (uint32_t)(chip->wave_size == 64) << WAVE64_SHIFT;
  uint32_t needs = rule->chips & ~(uint32_t)ALL;
  return rule->chips >> chip->generation & 1 && !(needs & ~has);
}

static unsigned reach_of(const struct hazard_rule *rule) {
  unsigned reach = 0;
  for (size_t i = 0; i < COUNT_OF(rule->distances); i++) reach = max_u32(reach, rule->distances[i]);
  return reach;
}

/* Nothing that a callee starts outlasts its return, except that plain results are left for the caller to wait for. An
 * opaque asm may end with a plain or a partial write, as LLVM takes any asm to. */
static void add_rule(struct hazard_index *index, const struct hazard_rule *rule, rule_set bit) {
  uint32_t firsts = rule->first_kinds, seconds = rule->second_kinds | OPAQUE_ASM;
  unsigned reach = reach_of(rule);
  bool counts_states = rule->remedy == REMEDY_S_NOP;
  if (firsts & VALU) firsts |= CALL;
  if (firsts & (VALU | WRITES_PART)) firsts |= OPAQUE_ASM;
  if (!counts_states || reach > unseen_states(CALL)) seconds |= CALL;
  if (!counts_states || (reach > unseen_states(RETURN) && !(firsts & VALU))) seconds |= RETURN;
  /* It needs a register that is safe to touch, and EXEC is whole again before a call or a return. */
  if (rule->remedy == REMEDY_V_MOV) seconds = rule->second_kinds;
  for (uint32_t rest = firsts; rest; rest &= rest - 1) {
    index->by_kind[trailing_zeros(rest)].starts |= bit;
    index->threatened_by[trailing_zeros(rest)] |= seconds;
  }
  for (uint32_t rest = seconds; rest; rest &= rest - 1) index->by_kind[trailing_zeros(rest)].ends |= bit;
  for (uint32_t rest = rule->between_kinds; rest; rest &= rest - 1) index->by_kind[trailing_zeros(rest)].spans |= bit;
  for (unsigned distance = 0; distance < (counts_states ? reach : LONGEST_HAZARD + 1); distance++)
    index->beyond_states[distance] |= bit;
  for (unsigned distance = 0; distance < (counts_states ? LONGEST_HAZARD + 1 : reach); distance++)
    index->beyond_valus[distance] |= bit;
  if (rule->first_operands == NONE) index->without_operands |= bit;
  if (rule->between_kinds) index->spanning |= bit;
  if (rule->remedy == REMEDY_DRAIN) index->ended_by_drain |= bit;
}

const struct hazard_index *amdgpu_index_hazards(const struct amdgpu_subtarget *gpu, struct arena *arena) {
  struct hazard_index *index = arena_new(arena, struct hazard_index, 1);
  for (size_t i = 0; i < COUNT_OF(amdgpu_hazard_rules); i++)
    if (holds_for(&amdgpu_hazard_rules[i], &gpu->chip)) add_rule(index, &amdgpu_hazard_rules[i], 1ULL << i);
  return index;
}
