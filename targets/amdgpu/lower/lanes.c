/* The intrinsics that look across lanes. Which lanes are active matters to them, so they stay where they are. */
#include <ctype.h>

#include "targets/amdgpu/lower.h"

enum { MAX_WORDS = 32, MAX_OPERANDS = 6 };

/* An instruction for each dword. `operands` gives an argument's index for each of its operands: a digit if the
 * argument is split like the result, a letter from 'a' if it is one dword, and from 'A' if it is an immediate. */
static const struct lane_move {
  const char *name, *operands;
  uint16_t opcode;
} moves[] = {
    {"readfirstlane", "0", AMDGPU_V_READFIRSTLANE_B32},
    {"readlane", "0b", AMDGPU_V_READLANE_B32},
    {"writelane", "0b2", AMDGPU_V_WRITELANE_B32},
    {"ds.bpermute", "a1", AMDGPU_DS_BPERMUTE_B32},
    {"ds.permute", "a1", AMDGPU_DS_PERMUTE_B32},
    {"ds.swizzle", "0B", AMDGPU_DS_SWIZZLE_B32},
    {"update.dpp", "1CDEF0", AMDGPU_V_MOV_B32},
    {"mov.dpp", "0BCDE0", AMDGPU_V_MOV_B32},
    {"mov.dpp8", "0B", AMDGPU_V_MOV_B32},
    {"permlane16", "1cd0EF", AMDGPU_V_PERMLANE16_B32},
    {"permlanex16", "1cd0EF", AMDGPU_V_PERMLANEX16_B32},
    {"permlane64", "0", AMDGPU_V_PERMLANE64_B32},
    {"mbcnt.lo", "ab", AMDGPU_V_MBCNT_LO_U32_B32},
    {"mbcnt.hi", "ab", AMDGPU_V_MBCNT_HI_U32_B32},
};

static node_id argument(struct dag *dag, const struct intrinsic_call *call, uint32_t index, dag_type type) {
  if (index >= call->signature.argument_count || call->signature.arguments[index].type != type)
    dag_fail(dag, FAILURE_INPUT, "'%.*s' is declared with the wrong arguments", SPAN_ARGUMENTS(call->name));
  return call->signature.arguments[index].value;
}

static node_id move_words(struct dag *dag, const struct intrinsic_call *call, const struct lane_move *move) {
  dag_type type = call->signature.results[0].type;
  uint32_t words = amdgpu_units(dag, type), count = (uint32_t)strlen(move->operands);
  amdgpu_tuple_type(dag, words);
  node_id columns[MAX_OPERANDS][MAX_WORDS], results[MAX_WORDS];
  for (uint32_t i = 0; i < count; i++) {
    char code = move->operands[i];
    if (code <= '9') {
      amdgpu_split_words(dag, argument(dag, call, (uint32_t)(code - '0'), type), EXTEND_ANY, columns[i]);
      continue;
    }
    node_id shared = code >= 'a' ? argument(dag, call, (uint32_t)(code - 'a'), TYPE_I32)
                                 : dag_const(dag, TYPE_I32, amdgpu_immediate(dag, call, (uint32_t)(code - 'A')));
    for (uint32_t word = 0; word < words; word++) columns[i][word] = shared;
  }
  bool counts_lanes = move->opcode == AMDGPU_V_MBCNT_LO_U32_B32 || move->opcode == AMDGPU_V_MBCNT_HI_U32_B32;
  for (uint32_t word = 0; word < words; word++) {
    node_id inputs[MAX_OPERANDS];
    for (uint32_t i = 0; i < count; i++) inputs[i] = columns[i][word];
    results[word] = counts_lanes ? dag_make_list(dag, OP_INTRINSIC, TYPE_I32, inputs, count, move->opcode)
                                 : amdgpu_effect(dag, call, move->opcode, TYPE_I32, inputs, count);
  }
  return amdgpu_join_words(dag, type, results);
}

static node_id ballot(struct dag *dag, const struct intrinsic_call *call, node_id condition) {
  node_id lanes = amdgpu_effect(dag, call, AMDGPU_BALLOT, amdgpu_chip_of(dag->function)->wave_size, &condition, 1);
  return dag_resize(dag, lanes, call->signature.results[0].type, EXTEND_ZERO);
}

/* Each lane's own bit of a mask. */
static node_id inverse_ballot(struct dag *dag, const struct intrinsic_call *call) {
  unsigned lanes = amdgpu_chip_of(dag->function)->wave_size;
  node_id mask = argument(dag, call, 0, (dag_type)lanes), lane = dag_const(dag, TYPE_I32, 0);
  for (unsigned half = 0; half < lanes / 32; half++)
    lane = dag_make_list(dag, OP_INTRINSIC, TYPE_I32, (node_id[]){dag_const(dag, TYPE_I32, UINT32_MAX), lane}, 2,
                         AMDGPU_V_MBCNT_LO_U32_B32 + half);
  return dag_cast(dag, OP_TRUNC, TYPE_I1, dag_binary(dag, OP_LSHR, mask, lane));
}

static node_id compare_lanes(struct dag *dag, const struct intrinsic_call *call, bool on_floats) {
  enum { FIRST_INT_PREDICATE = 32 };
  static const uint8_t int_predicates[] = {EQ, NE, UGT, UGE, ULT, ULE, SGT, SGE, SLT, SLE};
  uint32_t number = amdgpu_immediate(dag, call, 2) - (on_floats ? 0 : FIRST_INT_PREDICATE);
  dag_type type = call->signature.arguments[0].type;
  if (number >= (on_floats ? F_TRUE + 1 : COUNT_OF(int_predicates)) || is_float(dag, type) != on_floats ||
      is_vector(dag, type))
    return dag_undef(dag, call->signature.results[0].type);
  node_id left = argument(dag, call, 0, type), right = argument(dag, call, 1, type);
  return ballot(dag, call, dag_compare(dag, on_floats ? number : int_predicates[number], left, right));
}

/* A row is named as its intrinsic is, in capitals and with underscores for dots. */
static unsigned find_matrix_row(struct span name) {
  static const char *const names[] = {
#define ROW(NAME, ...) #NAME,
#include "targets/amdgpu/machine/matrix.def"
#undef ROW
  };
  for (unsigned i = 0; i < COUNT_OF(names); i++) {
    char spelled[48] = {0};
    for (size_t at = 0; names[i][at + 2] && at + 1 < sizeof spelled; at++)
      spelled[at] = (char)(names[i][at + 2] == '_' ? '.' : tolower((unsigned char)names[i][at + 2]));
    if (amdgpu_is_intrinsic(name, spelled)) return AMDGPU_V_MFMA_F32_32X32X1F32 + i;
  }
  return 0;
}

/* The operands become A, B, C and the instruction's modifiers. Integer WMMA gives a sign before each factor and a
 * clamp last; a 16-bit one ends with the half of C to use. */
static node_id multiply_matrices(struct dag *dag, const struct intrinsic_call *call, struct span name) {
  const struct abi_signature *signature = &call->signature;
  unsigned opcode = find_matrix_row(name), modifiers = 0, places[3] = {0, 1, 2};
  if (!opcode || signature->argument_count < 3) return 0;
  if (name.data[0] == 'm') {
    modifiers = AMDGPU_BROADCAST(amdgpu_immediate(dag, call, 3) & 7, amdgpu_immediate(dag, call, 4) & 15,
                                 amdgpu_immediate(dag, call, 5) & 7);
  } else if (signature->argument_count == 6) {
    modifiers = (amdgpu_immediate(dag, call, 0) ? AMDGPU_NEG(0) : 0) |
                (amdgpu_immediate(dag, call, 2) ? AMDGPU_NEG(1) : 0) |
                (amdgpu_immediate(dag, call, 5) ? AMDGPU_CLAMP : 0);
    memcpy(places, (unsigned[]){1, 3, 4}, sizeof places);
  } else if (signature->argument_count == 4 && amdgpu_immediate(dag, call, 3)) {
    modifiers = AMDGPU_HIGH(2);
  }
  node_id inputs[4];
  for (unsigned i = 0; i < 3; i++) {
    inputs[i] = amdgpu_to_tuple(dag, signature->arguments[places[i]].value);
    if (amdgpu_units(dag, node_type(dag, inputs[i])) !=
        amdgpu_operand_units(amdgpu_chip_of(dag->function), amdgpu_row(opcode)->sources[i]))
      return 0;
  }
  inputs[3] = dag_const(dag, TYPE_I32, modifiers);
  dag_type type = signature->results[0].type;
  if (type != signature->arguments[places[2]].type) return 0;
  return amdgpu_from_tuple(dag, type, amdgpu_effect(dag, call, opcode, node_type(dag, inputs[2]), inputs, 4));
}

bool amdgpu_lower_lane_intrinsic(struct dag *dag, struct intrinsic_call *call, struct span name) {
  if (call->signature.result_count != 1) return false;
  node_id *result = &call->signature.results[0].value;
  for (const struct lane_move *move = moves; move != moves + COUNT_OF(moves); move++)
    if (amdgpu_is_intrinsic(name, move->name)) return (*result = move_words(dag, call, move));
  if (call->signature.results[0].type <= TYPE_I64) {
    if (amdgpu_is_intrinsic(name, "ballot")) return (*result = ballot(dag, call, argument(dag, call, 0, TYPE_I1)));
    if (amdgpu_is_intrinsic(name, "inverse.ballot")) return (*result = inverse_ballot(dag, call));
    if (amdgpu_is_intrinsic(name, "icmp") || amdgpu_is_intrinsic(name, "fcmp"))
      return (*result = compare_lanes(dag, call, name.data[0] == 'f'));
  }
  if (!span_starts_with(name, SPAN("mfma.")) && !span_starts_with(name, SPAN("wmma."))) return false;
  return (*result = multiply_matrices(dag, call, name));
}
