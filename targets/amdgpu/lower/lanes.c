/* The intrinsics that look across lanes. Which lanes are active matters to them, so they stay where they are. */
#include "targets/amdgpu/lower.h"
#include "targets/amdgpu/machine/syntax.h"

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
    {"ds.bpermute.fi", "a1", AMDGPU_DS_BPERMUTE_FI_B32},
    {"ds.permute", "a1", AMDGPU_DS_PERMUTE_B32},
    {"ds.swizzle", "0B", AMDGPU_DS_SWIZZLE_B32},
    {"update.dpp", "1CDEF0", AMDGPU_V_MOV_B32},
    {"mov.dpp", "0BCDE0", AMDGPU_V_MOV_B32},
    {"mov.dpp8", "0B", AMDGPU_V_MOV_B32},
    {"permlane16", "1cd0EF", AMDGPU_V_PERMLANE16_B32},
    {"permlanex16", "1cd0EF", AMDGPU_V_PERMLANEX16_B32},
    {"permlane64", "0", AMDGPU_V_PERMLANE64_B32},
    {"set.inactive", "01", AMDGPU_SET_INACTIVE},
    {"strict.wwm", "0", AMDGPU_WHOLE_WAVE},
    {"wwm", "0", AMDGPU_WHOLE_WAVE},
    {"mbcnt.lo", "ab", AMDGPU_V_MBCNT_LO_U32_B32},
    {"mbcnt.hi", "ab", AMDGPU_V_MBCNT_HI_U32_B32},
};

/* What v_permlane64_b32 does, and in a wave of 32 that is nothing. A chip without it moves one lane at a time. */
static node_id swap_halves(struct dag *dag, const struct intrinsic_call *call, node_id word) {
  const struct amdgpu_chip *chip = amdgpu_chip_of(dag->function);
  if (chip->wave_size == 32) return word;
  if (amdgpu_has(chip, AMDGPU_V_PERMLANE64_B32))
    return amdgpu_effect(dag, call, AMDGPU_V_PERMLANE64_B32, TYPE_I32, &word, 1);
  node_id swapped = word;
  for (unsigned lane = 0; lane < 64; lane++) {
    node_id source[] = {word, dag_const(dag, TYPE_I32, lane ^ 32)};
    node_id value = amdgpu_effect(dag, call, AMDGPU_V_READLANE_B32, TYPE_I32, source, COUNT_OF(source));
    node_id inputs[] = {value, dag_const(dag, TYPE_I32, lane), swapped};
    swapped = amdgpu_effect(dag, call, AMDGPU_V_WRITELANE_B32, TYPE_I32, inputs, COUNT_OF(inputs));
  }
  return swapped;
}

/* The second input is the pattern; a move with no more has one of dpp8. */
static bool has_pattern(const struct dag *dag, const node_id *inputs, uint32_t count) {
  enum { QUAD_PATTERNS = 0x100 };
  const struct amdgpu_chip *chip = amdgpu_chip_of(dag->function);
  uint32_t pattern = node_in(dag, inputs[1], 0);
  if (count == 2) return chip->has_dpp8;
  for (const struct dpp_control *kind = amdgpu_dpp_controls; kind->name; kind++)
    if (pattern - kind->base - kind->first <= 0U + kind->last - kind->first && kind->chips >> chip->generation & 1)
      return true;
  return pattern < QUAD_PATTERNS;
}

static node_id move_word(struct dag *dag, const struct intrinsic_call *call, unsigned opcode, const node_id *inputs,
                         uint32_t count) {
  if (opcode == AMDGPU_V_MBCNT_LO_U32_B32 || opcode == AMDGPU_V_MBCNT_HI_U32_B32)
    return dag_make_list(dag, OP_INTRINSIC, TYPE_I32, inputs, count, opcode);
  if (opcode == AMDGPU_V_PERMLANE64_B32) return swap_halves(dag, call, inputs[0]);
  if (opcode == AMDGPU_V_MOV_B32 && !has_pattern(dag, inputs, count)) {
    if (amdgpu_trap_if_foreign(dag)) return inputs[0];
    dag_fail(dag, FAILURE_UNSUPPORTED, "%s does not have the pattern 0x%x of '%.*s'",
             amdgpu_chip_of(dag->function)->name, node_in(dag, inputs[1], 0), SPAN_ARGUMENTS(call->name));
  }
  return amdgpu_effect(dag, call, opcode, TYPE_I32, inputs, count);
}

static node_id move_words(struct dag *dag, const struct intrinsic_call *call, const struct lane_move *move) {
  dag_type type = call->signature.results[0].type;
  uint32_t words = amdgpu_units(dag, type), count = (uint32_t)strlen(move->operands);
  amdgpu_tuple_type(dag, words);
  node_id columns[MAX_OPERANDS][MAX_WORDS], results[MAX_WORDS];
  for (uint32_t i = 0; i < count; i++) {
    char code = move->operands[i];
    if (code <= '9') {
      amdgpu_split_words(dag, amdgpu_argument(dag, call, (uint32_t)(code - '0'), type), EXTEND_ANY, columns[i]);
      continue;
    }
    node_id shared = code >= 'a' ? amdgpu_argument(dag, call, (uint32_t)(code - 'a'), TYPE_I32)
                                 : dag_const(dag, TYPE_I32, amdgpu_immediate(dag, call, (uint32_t)(code - 'A')));
    for (uint32_t word = 0; word < words; word++) columns[i][word] = shared;
  }
  for (uint32_t word = 0; word < words; word++) {
    node_id inputs[MAX_OPERANDS] = {0};
    for (uint32_t i = 0; i < count; i++) inputs[i] = columns[i][word];
    results[word] = move_word(dag, call, move->opcode, inputs, count);
  }
  return amdgpu_join_words(dag, type, results);
}

static node_id ballot(struct dag *dag, const struct intrinsic_call *call, node_id condition) {
  node_id lanes = amdgpu_effect(dag, call, AMDGPU_BALLOT, amdgpu_chip_of(dag->function)->wave_size, &condition, 1);
  return dag_resize(dag, lanes, call->signature.results[0].type, EXTEND_ZERO);
}

static node_id own_lane(struct dag *dag) {
  unsigned lanes = amdgpu_chip_of(dag->function)->wave_size;
  node_id lane = dag_const(dag, TYPE_I32, 0);
  for (unsigned half = 0; half < lanes / 32; half++)
    lane = dag_make_list(dag, OP_INTRINSIC, TYPE_I32, (node_id[]){dag_const(dag, TYPE_I32, UINT32_MAX), lane}, 2,
                         AMDGPU_V_MBCNT_LO_U32_B32 + half);
  return lane;
}

/* Each lane's own bit of a mask. */
static node_id own_bit(struct dag *dag, node_id mask) {
  return dag_cast(dag, OP_TRUNC, TYPE_I1, dag_binary(dag, OP_LSHR, mask, own_lane(dag)));
}

/* The mask may be wider than the wave. */
static node_id unpack_mask(struct dag *dag, const struct intrinsic_call *call) {
  dag_type wave = amdgpu_chip_of(dag->function)->wave_size;
  bool is_wide = call->signature.argument_count && call->signature.arguments[0].type == TYPE_I64;
  return own_bit(dag, dag_resize(dag, amdgpu_argument(dag, call, 0, is_wide ? TYPE_I64 : wave), wave, EXTEND_ZERO));
}

/* Whether the condition holds in any lane of each lane's group of four. */
static node_id vote_in_quads(struct dag *dag, const struct intrinsic_call *call) {
  const struct amdgpu_chip *chip = amdgpu_chip_of(dag->function);
  node_id condition = amdgpu_argument(dag, call, 0, TYPE_I1);
  node_id lanes = amdgpu_effect(dag, call, AMDGPU_BALLOT, chip->wave_size, &condition, 1);
  return own_bit(dag, amdgpu_effect(dag, call, amdgpu_for_mask(chip, AMDGPU_S_WQM_B32), chip->wave_size, &lanes, 1));
}

static node_id in_all_lanes(struct dag *dag, const struct intrinsic_call *call, node_id word) {
  return amdgpu_effect(dag, call, AMDGPU_SET_INACTIVE, TYPE_I32, (node_id[]){word, dag_const(dag, TYPE_I32, 0)}, 2);
}

/* What the permutation gives once the wave's halves have changed places. The lanes on the way may be inactive. */
static node_id from_other_half(struct dag *dag, const struct intrinsic_call *call, node_id address, node_id word) {
  node_id swapped = swap_halves(dag, call, in_all_lanes(dag, call, word));
  node_id inputs[] = {in_all_lanes(dag, call, address), swapped};
  node_id pulled = amdgpu_effect(dag, call, AMDGPU_DS_BPERMUTE_B32, TYPE_I32, inputs, 2);
  return amdgpu_effect(dag, call, AMDGPU_WHOLE_WAVE, TYPE_I32, &pulled, 1);
}

/* On RDNA 2 and 3, ds_bpermute_b32 stays within each half of a wave of 64 (supportsWaveWideBPermute in LLVM 22). */
static node_id shuffle(struct dag *dag, const struct intrinsic_call *call) {
  const struct amdgpu_chip *chip = amdgpu_chip_of(dag->function);
  bool has_halves = chip->wave_size == 64 && chip->has_wave32 && !amdgpu_has(chip, AMDGPU_DS_BPERMUTE_FI_B32);
  dag_type type = call->signature.results[0].type;
  node_id lane = amdgpu_argument(dag, call, 1, TYPE_I32), address = dag_with_const(dag, OP_SHL, lane, 2);
  node_id words[MAX_WORDS], crosses = 0;
  amdgpu_tuple_type(dag, amdgpu_units(dag, type));
  amdgpu_split_words(dag, amdgpu_argument(dag, call, 0, type), EXTEND_ANY, words);
  if (has_halves)
    crosses =
        dag_compare_const(dag, NE, dag_with_const(dag, OP_AND, dag_binary(dag, OP_XOR, lane, own_lane(dag)), 32), 0);
  for (unsigned i = 0; i < amdgpu_units(dag, type); i++) {
    node_id pulled = amdgpu_effect(dag, call, AMDGPU_DS_BPERMUTE_B32, TYPE_I32, (node_id[]){address, words[i]}, 2);
    words[i] = crosses ? dag_select(dag, crosses, from_other_half(dag, call, address, words[i]), pulled) : pulled;
  }
  return amdgpu_join_words(dag, type, words);
}

static node_id compare_lanes(struct dag *dag, const struct intrinsic_call *call, bool on_floats) {
  enum { FIRST_INT_PREDICATE = 32 };
  static const uint8_t int_predicates[] = {EQ, NE, UGT, UGE, ULT, ULE, SGT, SGE, SLT, SLE};
  uint32_t number = amdgpu_immediate(dag, call, 2) - (on_floats ? 0 : FIRST_INT_PREDICATE);
  dag_type type = call->signature.arguments[0].type;
  if (number >= (on_floats ? F_TRUE + 1 : COUNT_OF(int_predicates)) || is_float(dag, type) != on_floats ||
      is_vector(dag, type))
    return dag_undef(dag, call->signature.results[0].type);
  node_id left = amdgpu_argument(dag, call, 0, type), right = amdgpu_argument(dag, call, 1, type);
  return ballot(dag, call, dag_compare(dag, on_floats ? number : int_predicates[number], left, right));
}

/* Their last two arguments say whether to fetch from inactive lanes, and whether to fill with zero. */
static node_id permute(struct dag *dag, const struct intrinsic_call *call, unsigned opcode, dag_type type,
                       node_id *inputs, uint32_t count) {
  uint32_t last = call->signature.argument_count - 1;
  uint32_t options = (amdgpu_immediate(dag, call, last - 1) ? AMDGPU_HIGH(0) : 0) |
                     (amdgpu_immediate(dag, call, last) ? AMDGPU_HIGH(1) : 0);
  inputs[count] = dag_const(dag, TYPE_I32, options);
  return amdgpu_effect(dag, call, opcode, type, inputs, count + 1);
}

static node_id permute_by_lane(struct dag *dag, const struct intrinsic_call *call, unsigned opcode) {
  node_id inputs[4];
  for (uint32_t i = 0; i < 3; i++) inputs[i] = amdgpu_argument(dag, call, i, TYPE_I32);
  return permute(dag, call, opcode, TYPE_I32, inputs, 3);
}

static bool swap_lanes(struct dag *dag, struct intrinsic_call *call, struct span name) {
  if (!span_is(name, "permlane16.swap") && !span_is(name, "permlane32.swap")) return false;
  unsigned opcode = span_is(name, "permlane16.swap") ? AMDGPU_V_PERMLANE16_SWAP_B32 : AMDGPU_V_PERMLANE32_SWAP_B32;
  node_id inputs[2] = {dag_op(dag, OP_PAIR, TYPE_I64, amdgpu_argument(dag, call, 0, TYPE_I32),
                              amdgpu_argument(dag, call, 1, TYPE_I32), 0)};
  node_id both = permute(dag, call, opcode, TYPE_I64, inputs, 1);
  for (uint32_t i = 0; i < 2; i++) call->signature.results[i].value = dag_op(dag, OP_HALF, TYPE_I32, both, i, 0);
  return true;
}

/* The effect's input is the address. */
static node_id load_transposed(struct dag *dag, const struct intrinsic_call *call, struct span name) {
  static const struct {
    const char *name;
    uint16_t opcode;
  } loads[] = {{"ds.read.tr4.b64", AMDGPU_DS_READ_B64_TR_B4},     {"ds.read.tr6.b96", AMDGPU_DS_READ_B96_TR_B6},
               {"ds.read.tr8.b64", AMDGPU_DS_READ_B64_TR_B8},     {"ds.read.tr16.b64", AMDGPU_DS_READ_B64_TR_B16},
               {"global.load.tr.b64", AMDGPU_GLOBAL_LOAD_TR_B64}, {"global.load.tr.b128", AMDGPU_GLOBAL_LOAD_TR_B128}};
  for (size_t i = 0; i < COUNT_OF(loads); i++) {
    if (!amdgpu_is_intrinsic(name, loads[i].name)) continue;
    const struct amdgpu_row *row = amdgpu_row(loads[i].opcode);
    unsigned units = amdgpu_operand_units(amdgpu_chip_of(dag->function), row->result);
    node_id address = amdgpu_argument(dag, call, 0, row->encoding == ENCODING_DS ? TYPE_I32 : TYPE_I64);
    node_id tile = amdgpu_effect(dag, call, loads[i].opcode, amdgpu_tuple_type(dag, units), &address, 1);
    dag_type type = call->signature.results[0].type;
    return amdgpu_units(dag, type) == units ? amdgpu_from_tuple(dag, type, tile) : tile;
  }
  return 0;
}

bool amdgpu_lower_lane_intrinsic(struct dag *dag, struct intrinsic_call *call, struct span name) {
  if (call->signature.result_count != 1) return call->signature.result_count == 2 && swap_lanes(dag, call, name);
  node_id *result = &call->signature.results[0].value;
  if (span_starts_with(name, SPAN("set.inactive.chain.arg"))) return false;
  if (span_starts_with(name, SPAN("mfma.")) || span_starts_with(name, SPAN("wmma.")) ||
      span_starts_with(name, SPAN("smfmac.")) || span_starts_with(name, SPAN("swmmac.")))
    return (*result = amdgpu_multiply_matrices(dag, call, name));
  for (const struct lane_move *move = moves; move != moves + COUNT_OF(moves); move++)
    if (amdgpu_is_intrinsic(name, move->name)) return (*result = move_words(dag, call, move));
  if (call->signature.results[0].type <= TYPE_I64) {
    if (amdgpu_is_intrinsic(name, "ballot"))
      return (*result = ballot(dag, call, amdgpu_argument(dag, call, 0, TYPE_I1)));
    if (amdgpu_is_intrinsic(name, "inverse.ballot")) return (*result = unpack_mask(dag, call));
    if (amdgpu_is_intrinsic(name, "icmp") || amdgpu_is_intrinsic(name, "fcmp"))
      return (*result = compare_lanes(dag, call, name.data[0] == 'f'));
  }
  if (span_take(&name, "wave.reduce.")) return (*result = amdgpu_reduce_wave(dag, call, name));
  if (amdgpu_is_intrinsic(name, "wave.shuffle")) return (*result = shuffle(dag, call));
  if (span_is(name, "wqm.vote")) return (*result = vote_in_quads(dag, call));
  if (span_is(name, "permlane16.var")) return (*result = permute_by_lane(dag, call, AMDGPU_V_PERMLANE16_VAR_B32));
  if (span_is(name, "permlanex16.var")) return (*result = permute_by_lane(dag, call, AMDGPU_V_PERMLANEX16_VAR_B32));
  return (*result = load_transposed(dag, call, name));
}
