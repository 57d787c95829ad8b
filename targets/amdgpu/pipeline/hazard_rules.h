/* The rows of hazards.def, and the terms in which they speak of instructions. */
#pragma once

#include "targets/amdgpu/pipeline/walk.h"

/* An instruction may be of several kinds. */
enum hazard_kind {
  VALU = 1 << 0, /* but no matrix multiply */
  TRANS = 1 << 1,
  DOT = 1 << 2,
  WRITES_PART = 1 << 3,
  VALU_SETS_SGPR = 1 << 4,
  VALU_SETS_EXEC = 1 << 5,
  DPP = 1 << 6,
  ONE_LANE = 1 << 7,
  PERMUTE = 1 << 8,
  DIV_FMAS = 1 << 9,
  FMA_F64 = 1 << 10,
  SGEMM = 1 << 11,
  DGEMM = 1 << 12,
  XDL = 1 << 13,
  WMMA = 1 << 14,
  VMEM = 1 << 15,
  LDS = 1 << 16,
  WIDE_STORE = 1 << 17,
  ATOMIC = 1 << 18,
  WAVE_SYNC = 1 << 19,
  SALU_SETS_M0 = 1 << 20,
  SALU_SETS_EXEC = 1 << 21,
  READS_M0 = 1 << 22,
  SETREG = 1 << 23,
  GETREG = 1 << 24,
  DENORM_MODE = 1 << 25,
  ENDS = 1 << 26,
  WAITS_FOR_VALU = 1 << 27,

  /* These stand for code that is out of sight. */
  CALL = 1 << 28,
  RETURN = 1 << 29,
  OPAQUE_ASM = 1 << 30,
  KIND_COUNT = 31,

  MFMA = SGEMM | DGEMM | XDL,
  ANY_VALU = VALU | MFMA | WMMA,
  MEMORY = VMEM | LDS,
  UNSEEN = CALL | RETURN | OPAQUE_ASM
};

enum hazard_operands {
  NONE,
  OPERANDS,
  RESULTS,
  SCALAR_RESULTS,
  VECTOR_RESULTS,
  SOURCES,
  SOURCE_A,
  SOURCE_B,
  SOURCE_D,
  DATA,
  FACTORS, /* all sources but the addend */
  ADDEND
};

/* REMEDY_DRAIN waits for all vector results. */
enum remedy { REMEDY_S_NOP, REMEDY_V_NOP, REMEDY_V_MOV, REMEDY_DRAIN };

/* What lies between two instructions, as seen from the second. */
struct gap {
  unsigned states, valus, transcendentals;
  uint32_t kinds;
  bool writes_a_source; /* kept by straddles_exec */
};

struct hazard_pair {
  const struct item *first, *second;
  uint32_t first_kinds, second_kinds;
  unsigned first_passes, second_passes; /* of matrix multiplies */
  struct gap *gap;
};

struct hazard_rule {
  uint32_t chips;
  uint32_t first_kinds, second_kinds;
  uint8_t first_operands, second_operands;
  uint8_t distances[4]; /* by the first one's passes: 2, 4, 8 or 16 */
  uint8_t remedy;
  uint32_t between_kinds;
  bool (*condition)(const struct hazard_pair *pair);
};

extern const struct hazard_rule amdgpu_hazard_rules[];

/* A bit for each row. */
typedef uint64_t rule_set;

enum { LONGEST_HAZARD = 20 };

struct hazard_index {
  struct kind_rules {
    rule_set starts, ends, spans;
  } by_kind[KIND_COUNT];
  uint32_t threatened_by[KIND_COUNT]; /* the second kinds of the rows that each starts */
  rule_set without_operands, spanning, ended_by_drain;

  /* Those that reach beyond so many wait states, or vector instructions. */
  rule_set beyond_states[LONGEST_HAZARD + 1], beyond_valus[LONGEST_HAZARD + 1];
};

/* What surely comes between an UNSEEN item and the next instruction that could have a hazard: a call is followed by
 * the callee's wait. */
static inline unsigned unseen_states(uint32_t kinds) {
  if (kinds & CALL) return 2;
  return kinds & RETURN ? 1 : 0;
}

uint32_t amdgpu_hazard_kinds(const struct item *item);

/* Whether the row's operands overlap, and its condition holds. */
bool amdgpu_hazard_applies(const struct hazard_rule *rule, const struct hazard_pair *pair);
