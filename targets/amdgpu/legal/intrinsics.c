/* The llvm.amdgcn intrinsics that are functions of one lane's values. */
#include <stdlib.h>

#include "targets/amdgpu/legal/internal.h"
#include "targets/amdgpu/lower.h"

enum form {
  PLAIN,      /* the instruction, on the arguments */
  BY_TYPE,    /* the F16 row of a family of three */
  BY_SHORT,   /* the F16 row of a family without F64 */
  GENERIC,    /* an operation of the graph */
  DOT,        /* its last argument says whether to clamp */
  SIGNED_DOT, /* the same; some chips have only the MIXED_DOT row for it */
  MIXED_DOT,  /* and a flag before each factor says whether it is signed */
  CLASS,
  ON_WORDS, /* the instruction, on its arguments in dwords; a truth table follows them */
  BIT_FIELD,
  SHORT_PRODUCT, /* PLAIN, or with the high half too */
  FLUSHING_MAD,
  DIVIDE_SCALE, /* the F32 row of two */
  DIVIDE_FMAS,
  FAST_DIVIDE,
  CLAMPED_RSQ
};

struct pure_intrinsic {
  const char *name; /* without "llvm.amdgcn." and without types */
  uint8_t form;
  uint16_t opcode;
};

/* Sorted by name. */
static const struct pure_intrinsic intrinsics[] = {
    {"alignbyte", PLAIN, AMDGPU_V_ALIGNBYTE_B32},
    {"ashr.pk.i8.i32", ON_WORDS, AMDGPU_V_ASHR_PK_I8_I32},
    {"ashr.pk.u8.i32", ON_WORDS, AMDGPU_V_ASHR_PK_U8_I32},
    {"bitop3", ON_WORDS, AMDGPU_V_BITOP3_B32},
    {"class", CLASS, AMDGPU_V_CMP_CLASS_F16},
    {"cos", BY_SHORT, AMDGPU_V_COS_F16},
    {"cubeid", PLAIN, AMDGPU_V_CUBEID_F32},
    {"cubema", PLAIN, AMDGPU_V_CUBEMA_F32},
    {"cubesc", PLAIN, AMDGPU_V_CUBESC_F32},
    {"cubetc", PLAIN, AMDGPU_V_CUBETC_F32},
    {"cvt.off.f32.i4", PLAIN, AMDGPU_V_CVT_OFF_F32_I4},
    {"cvt.pk.i16", PLAIN, AMDGPU_V_CVT_PK_I16_I32},
    {"cvt.pk.u16", PLAIN, AMDGPU_V_CVT_PK_U16_U32},
    {"cvt.pk.u8.f32", PLAIN, AMDGPU_V_CVT_PK_U8_F32},
    {"cvt.pknorm.i16", PLAIN, AMDGPU_V_CVT_PKNORM_I16_F32},
    {"cvt.pknorm.u16", PLAIN, AMDGPU_V_CVT_PKNORM_U16_F32},
    {"cvt.pkrtz", PLAIN, AMDGPU_V_CVT_PKRTZ_F16_F32},
    {"div.fixup", BY_TYPE, AMDGPU_V_DIV_FIXUP_F16},
    {"div.fmas", DIVIDE_FMAS, AMDGPU_V_DIV_FMAS_F32},
    {"div.scale", DIVIDE_SCALE, AMDGPU_V_DIV_SCALE_F32},
    {"dot4.f32.bf8.bf8", PLAIN, AMDGPU_V_DOT4_F32_BF8_BF8},
    {"dot4.f32.bf8.fp8", PLAIN, AMDGPU_V_DOT4_F32_BF8_FP8},
    {"dot4.f32.fp8.bf8", PLAIN, AMDGPU_V_DOT4_F32_FP8_BF8},
    {"dot4.f32.fp8.fp8", PLAIN, AMDGPU_V_DOT4_F32_FP8_FP8},
    {"exp2", BY_SHORT, AMDGPU_V_EXP_F16},
    {"fdiv.fast", FAST_DIVIDE, AMDGPU_V_RCP_F32},
    {"fdot2", DOT, AMDGPU_V_DOT2_F32_F16},
    {"fdot2.bf16.bf16", ON_WORDS, AMDGPU_V_DOT2_BF16_BF16},
    {"fdot2.f16.f16", PLAIN, AMDGPU_V_DOT2_F16_F16},
    {"fdot2.f32.bf16", DOT, AMDGPU_V_DOT2_F32_BF16},
    {"fdot2c.f32.bf16", DOT, AMDGPU_V_DOT2_F32_BF16},
    {"fma.legacy", PLAIN, AMDGPU_V_FMA_LEGACY_F32},
    {"fmad.ftz", FLUSHING_MAD, AMDGPU_V_MAD_F16},
    {"fmed3", BY_SHORT, AMDGPU_V_MED3_F16},
    {"fmul.legacy", PLAIN, AMDGPU_V_MUL_LEGACY_F32},
    {"fract", BY_TYPE, AMDGPU_V_FRACT_F16},
    {"frexp.exp", GENERIC, OP_FREXP_EXPONENT},
    {"frexp.mant", GENERIC, OP_FREXP_FRACTION},
    {"ldexp", GENERIC, OP_LDEXP},
    {"lerp", PLAIN, AMDGPU_V_LERP_U8},
    {"log", BY_SHORT, AMDGPU_V_LOG_F16},
    {"mqsad.pk.u16.u8", PLAIN, AMDGPU_V_MQSAD_PK_U16_U8},
    {"mqsad.u32.u8", PLAIN, AMDGPU_V_MQSAD_U32_U8},
    {"msad.u8", PLAIN, AMDGPU_V_MSAD_U8},
    {"mul.i24", SHORT_PRODUCT, AMDGPU_V_MUL_I32_I24},
    {"mul.u24", SHORT_PRODUCT, AMDGPU_V_MUL_U32_U24},
    {"mulhi.i24", PLAIN, AMDGPU_V_MUL_HI_I32_I24},
    {"mulhi.u24", PLAIN, AMDGPU_V_MUL_HI_U32_U24},
    {"perm", PLAIN, AMDGPU_V_PERM_B32},
    {"prng.b32", PLAIN, AMDGPU_V_PRNG_B32},
    {"qsad.pk.u16.u8", PLAIN, AMDGPU_V_QSAD_PK_U16_U8},
    {"rcp", BY_TYPE, AMDGPU_V_RCP_F16},
    {"rsq", BY_TYPE, AMDGPU_V_RSQ_F16},
    {"rsq.clamp", CLAMPED_RSQ, AMDGPU_V_RSQ_F16},
    {"sad.hi.u8", PLAIN, AMDGPU_V_SAD_HI_U8},
    {"sad.u16", PLAIN, AMDGPU_V_SAD_U16},
    {"sad.u8", PLAIN, AMDGPU_V_SAD_U8},
    {"sbfe", BIT_FIELD, AMDGPU_V_BFE_I32},
    {"sdot2", DOT, AMDGPU_V_DOT2_I32_I16},
    {"sdot4", SIGNED_DOT, AMDGPU_V_DOT4_I32_I8},
    {"sdot8", SIGNED_DOT, AMDGPU_V_DOT8_I32_I4},
    {"sffbh", PLAIN, AMDGPU_V_FFBH_I32},
    {"sin", BY_SHORT, AMDGPU_V_SIN_F16},
    {"sqrt", BY_TYPE, AMDGPU_V_SQRT_F16},
    {"sudot4", MIXED_DOT, AMDGPU_V_DOT4_I32_IU8},
    {"sudot8", MIXED_DOT, AMDGPU_V_DOT8_I32_IU4},
    {"trig.preop", PLAIN, AMDGPU_V_TRIG_PREOP_F64},
    {"ubfe", BIT_FIELD, AMDGPU_V_BFE_U32},
    {"udot2", DOT, AMDGPU_V_DOT2_U32_U16},
    {"udot4", DOT, AMDGPU_V_DOT4_U32_U8},
    {"udot8", DOT, AMDGPU_V_DOT8_U32_U4},
};

static int compare_name(const void *key, const void *entry) {
  const struct span *name = key;
  const char *other = ((const struct pure_intrinsic *)entry)->name;
  int order = strncmp(name->data, other, name->length);
  return order ? order : -(other[name->length] != 0);
}

/* Drops one type after another from the end of the name. */
static const struct pure_intrinsic *find_intrinsic(struct span name) {
  if (!span_take(&name, "llvm.amdgcn.")) return NULL;
  for (;;) {
    const struct pure_intrinsic *found =
        bsearch(&name, intrinsics, COUNT_OF(intrinsics), sizeof *intrinsics, compare_name);
    const char *dot = memrchr(name.data, '.', name.length);
    if (found || !dot) return found;
    struct span type = {dot + 1, name.length - (size_t)(dot + 1 - name.data)};
    if (!span_is(type, "f16") && !span_is(type, "f32") && !span_is(type, "f64") && !span_is(type, "i16") &&
        !span_is(type, "i32") && !span_is(type, "i64"))
      return NULL;
    name.length -= type.length + 1;
  }
}

struct use {
  struct dag *dag;
  struct span name;
  dag_type type;
  node_id in[6];
  uint32_t count;
};

static _Noreturn void refuse(const struct use *use, const char *why) {
  dag_fail(use->dag, FAILURE_UNSUPPORTED, "'%.*s' %s on %s", SPAN_ARGUMENTS(use->name), why,
           amdgpu_chip_of(use->dag->function)->name);
}

static void expect(const struct use *use, bool holds) {
  if (!holds) refuse(use, "does not take these arguments");
}

static bool flag_of(const struct use *use, uint32_t index) {
  uint64_t value = 0;
  expect(use, match_const(use->dag, use->in[index], &value));
  return value;
}

static uint32_t bits_of_operand(unsigned type) {
  if (type == AMDGPU_X4) return 128;
  return type == AMDGPU_B64 || type == AMDGPU_F64 ? 64 : type == AMDGPU_F16 ? 16 : 32;
}

/* The first `count` arguments are the sources. */
static node_id make(const struct use *use, unsigned opcode, uint32_t count, unsigned modifiers) {
  struct dag *dag = use->dag;
  if (!amdgpu_has(amdgpu_chip_of(dag->function), opcode)) {
    if (amdgpu_trap_if_foreign(dag)) return dag_undef(dag, use->type);
    refuse(use, "is not available");
  }
  const struct amdgpu_row *row = amdgpu_row(opcode);
  expect(use, count <= COUNT_OF(row->sources) && (count == COUNT_OF(row->sources) || !row->sources[count]));
  expect(use, row->result == AMDGPU_MASK
                  ? use->type == TYPE_I1
                  : is_legal_type(dag, use->type) && type_bits(dag, use->type) == bits_of_operand(row->result));
  node_id sources[3];
  for (uint32_t i = 0; i < count; i++) {
    dag_type type = node_type(dag, use->in[i]);
    expect(use, row->sources[i] && type_bits(dag, type) == bits_of_operand(row->sources[i]));
    sources[i] =
        is_legal_type(dag, type) ? use->in[i] : reinterpret(dag, use->in[i], int_type(dag, type_bits(dag, type)));
  }
  return dag_make_list(dag, OP_INTRINSIC, use->type, sources, count, opcode | modifiers << AMDGPU_MODIFIER_SHIFT);
}

static node_id on_words(struct use *use, unsigned opcode) {
  struct dag *dag = use->dag;
  dag_type type = use->type;
  bool has_table = amdgpu_row(opcode)->controls == AMDGPU_TRUTH_TABLE;
  uint64_t table = 0;
  expect(use, use->count == 3U + has_table && type_bits(dag, type) <= 32 &&
                  (!has_table || match_const(dag, use->in[3], &table)));
  for (uint32_t i = 0; i < 3; i++) use->in[i] = amdgpu_to_tuple(dag, use->in[i]);
  use->type = TYPE_I32;
  return amdgpu_from_tuple(dag, type, make(use, opcode, 3, AMDGPU_TRUTH((unsigned)table)));
}

static node_id dot_product(struct use *use, const struct pure_intrinsic *intrinsic) {
  unsigned opcode = intrinsic->opcode, modifiers = 0;
  if (intrinsic->form == MIXED_DOT) {
    expect(use, use->count == 6);
    modifiers = (flag_of(use, 0) ? AMDGPU_NEG(0) : 0) | (flag_of(use, 2) ? AMDGPU_NEG(1) : 0);
    node_id kept[] = {use->in[1], use->in[3], use->in[4], use->in[5]};
    memcpy(use->in, kept, sizeof kept);
  } else {
    expect(use, use->count == 4);
  }
  if (intrinsic->form == SIGNED_DOT && !amdgpu_has(amdgpu_chip_of(use->dag->function), opcode)) {
    opcode = opcode == AMDGPU_V_DOT4_I32_I8 ? AMDGPU_V_DOT4_I32_IU8 : AMDGPU_V_DOT8_I32_IU4;
    modifiers = AMDGPU_NEG(0) | AMDGPU_NEG(1);
  }
  return make(use, opcode, 3, modifiers | (flag_of(use, 3) ? AMDGPU_CLAMP : 0));
}

/* A constant field is shifts, which other rules understand. */
static node_id bit_field(const struct use *use, unsigned opcode) {
  struct dag *dag = use->dag;
  node_id general = make(use, opcode, use->count, 0);
  uint64_t offset, width;
  if (!match_const(dag, use->in[1], &offset) || !match_const(dag, use->in[2], &width)) return general;
  offset %= 32;
  width = min_u64(width % 32, 32 - offset);
  if (!width) return dag_const(dag, TYPE_I32, 0);
  node_id raised = shift_by(dag, OP_SHL, use->in[0], (uint32_t)(32 - offset - width));
  return shift_by(dag, opcode == AMDGPU_V_BFE_I32 ? OP_ASHR : OP_LSHR, raised, (uint32_t)(32 - width));
}

static node_id short_product(struct use *use, unsigned opcode) {
  if (use->type != TYPE_I64) return make(use, opcode, use->count, 0);
  use->type = TYPE_I32;
  node_id low = make(use, opcode, use->count, 0);
  node_id high =
      make(use, opcode == AMDGPU_V_MUL_I32_I24 ? AMDGPU_V_MUL_HI_I32_I24 : AMDGPU_V_MUL_HI_U32_U24, use->count, 0);
  return dag_op(use->dag, OP_PAIR, TYPE_I64, low, high, 0);
}

/* Of a constant, the same with a subnormal number flushed to zero; of anything else, 0. */
static node_id flushed(struct dag *dag, node_id a) {
  if (!a || node_op(dag, a) != OP_FCONST) return 0;
  struct float_format format = float_format(dag, node_type(dag, a));
  uint64_t bits = constant_bits(node_at(dag, a)), sign = 1ULL << (format.bits - 1);
  return (bits & ~sign) >> format.fraction_bits ? a : dag_const(dag, node_type(dag, a), bits & sign);
}

static node_id flushed_step(struct dag *dag, unsigned op, node_id a, node_id b) {
  a = flushed(dag, a);
  b = flushed(dag, b);
  return a && b ? flushed(dag, dag_binary(dag, op, a, b)) : 0;
}

static node_id flushing_mad(const struct use *use, unsigned opcode) {
  node_id general = make(use, opcode, use->count, 0);
  node_id folded = flushed_step(use->dag, OP_FADD, flushed_step(use->dag, OP_FMUL, use->in[0], use->in[1]), use->in[2]);
  return folded ? folded : general;
}

static node_id clamp_to_finite(struct dag *dag, node_id a) {
  node_id largest = dag_with_const(dag, OP_ADD, infinity_bits(dag, node_type(dag, a)), -1);
  largest = reinterpret(dag, largest, node_type(dag, a));
  a = dag_binary(dag, OP_MINNUM, a, largest);
  return dag_binary(dag, OP_MAXNUM, a, dag_unary(dag, OP_FNEG, largest));
}

static node_id generic(const struct use *use, unsigned op) {
  struct dag *dag = use->dag;
  expect(use, use->count == dag->ops[op].inputs && (op != OP_LDEXP || node_type(dag, use->in[1]) == TYPE_I32));
  expect(use, op == OP_FREXP_EXPONENT ? use->type <= TYPE_I64 : use->type == node_type(dag, use->in[0]));
  if (op != OP_FREXP_EXPONENT) return dag_op(dag, op, use->type, use->in[0], use->in[1], 0);
  return dag_resize(dag, dag_cast(dag, op, TYPE_I32, use->in[0]), use->type, EXTEND_SIGN);
}

static node_id on_floats(const struct use *use, const struct pure_intrinsic *intrinsic) {
  struct dag *dag = use->dag;
  dag_type real = node_type(dag, use->in[0]);
  bool has_double = intrinsic->form != BY_SHORT && intrinsic->form != FLUSHING_MAD;
  expect(use, real == TYPE_F16 || real == TYPE_F32 || (real == TYPE_F64 && has_double));
  if (intrinsic->form == GENERIC) return generic(use, intrinsic->opcode);
  unsigned opcode = opcode_for(intrinsic->opcode, real);
  if (intrinsic->form == FLUSHING_MAD) return flushing_mad(use, opcode);
  if (intrinsic->form == CLAMPED_RSQ) return clamp_to_finite(dag, make(use, opcode, use->count, 0));
  uint64_t classes;
  if (intrinsic->form == CLASS && use->count == 2 && use->type == TYPE_I1 && match_const(dag, use->in[1], &classes))
    return dag_op(dag, OP_IS_FPCLASS, TYPE_I1, use->in[0], classes & 0x3ff, 0);
  return make(use, opcode, use->count, 0);
}

static unsigned division_row(const struct use *use, unsigned on_singles, uint32_t floats) {
  expect(use, (use->type == TYPE_F32 || use->type == TYPE_F64) && use->count == floats + 1 &&
                  node_type(use->dag, use->in[floats]) == TYPE_I1);
  for (uint32_t i = 0; i < floats; i++) expect(use, node_type(use->dag, use->in[i]) == use->type);
  return on_singles + (use->type == TYPE_F64);
}

/* The arguments are the dividend, the divisor, and whether to scale the first. Each result is a node of its own. */
static void divide_scale(const struct use *use, unsigned on_singles, struct abi_value *results) {
  unsigned opcode = division_row(use, on_singles, 2);
  node_id sources[] = {use->in[!flag_of(use, 2)], use->in[1], use->in[0]};
  results[0].value = dag_make_list(use->dag, OP_INTRINSIC, use->type, sources, 3, opcode);
  results[1].value = dag_make_list(use->dag, OP_INTRINSIC, TYPE_I1, sources, 3, opcode);
}

/* A divisor above 2^96 is scaled by 2^-32, so that its reciprocal is not flushed. */
static node_id fast_divide(struct use *use, unsigned reciprocal) {
  enum { TWO_TO_96 = 0x6f800000, TWO_TO_MINUS_32 = 0x2f800000, ONE = 0x3f800000 };
  struct dag *dag = use->dag;
  expect(use, use->count == 2 && node_type(dag, use->in[0]) == TYPE_F32 && node_type(dag, use->in[1]) == TYPE_F32);
  node_id dividend = use->in[0], divisor = use->in[1];
  node_id is_large = dag_compare(dag, F_OGT, dag_unary(dag, OP_FABS, divisor), dag_const(dag, TYPE_F32, TWO_TO_96));
  node_id scale = dag_select(dag, is_large, dag_const(dag, TYPE_F32, TWO_TO_MINUS_32), dag_const(dag, TYPE_F32, ONE));
  use->in[0] = dag_binary(dag, OP_FMUL, divisor, scale);
  return dag_binary(dag, OP_FMUL, scale, dag_binary(dag, OP_FMUL, dividend, make(use, reciprocal, 1, 0)));
}

bool amdgpu_lower_pure_intrinsic(struct dag *dag, struct intrinsic_call *call) {
  const struct pure_intrinsic *intrinsic = find_intrinsic(call->name);
  if (!intrinsic) return false;
  struct abi_signature *signature = &call->signature;
  struct use use = {.dag = dag, .name = call->name, .count = signature->argument_count};
  expect(&use, signature->result_count == 1U + (intrinsic->form == DIVIDE_SCALE) && use.count &&
                   use.count <= COUNT_OF(use.in));
  use.type = signature->results[0].type;
  for (uint32_t i = 0; i < use.count; i++) expect(&use, (use.in[i] = signature->arguments[i].value) != 0);
  node_id *result = &signature->results[0].value;
  switch (intrinsic->form) {
  case PLAIN: *result = make(&use, intrinsic->opcode, use.count, 0); break;
  case DOT ... MIXED_DOT: *result = dot_product(&use, intrinsic); break;
  case ON_WORDS: *result = on_words(&use, intrinsic->opcode); break;
  case DIVIDE_SCALE: divide_scale(&use, intrinsic->opcode, signature->results); break;
  case DIVIDE_FMAS:
    *result = dag_make_list(dag, OP_INTRINSIC, use.type, use.in, 4, division_row(&use, intrinsic->opcode, 3));
    break;
  case FAST_DIVIDE: *result = fast_divide(&use, intrinsic->opcode); break;
  case BIT_FIELD: *result = bit_field(&use, intrinsic->opcode); break;
  case SHORT_PRODUCT: *result = short_product(&use, intrinsic->opcode); break;
  default: *result = on_floats(&use, intrinsic);
  }
  return true;
}
