/* Matrix multiplies. The effect's inputs are A, B, C and the instruction's modifiers; then a sparse one has its index,
 * and a scaled one its two scales and the numbers of their bytes. */
#include "base/search.h"
#include "targets/amdgpu/lower.h"

struct multiply {
  struct dag *dag;
  const struct intrinsic_call *call;
  unsigned opcode, modifiers;
  uint32_t taken; /* arguments */
  node_id inputs[7];
  uint32_t count;
};

static _Noreturn void refuse(const struct multiply *multiply) {
  const struct amdgpu_chip *chip = amdgpu_chip_of(multiply->dag->function);
  dag_fail(multiply->dag, FAILURE_INPUT, "'%.*s' does not take these arguments on %s, in a wave of %u",
           SPAN_ARGUMENTS(multiply->call->name), chip->name, chip->wave_size);
}

static node_id take_value(struct multiply *multiply) {
  const struct abi_signature *signature = &multiply->call->signature;
  if (multiply->taken == signature->argument_count) refuse(multiply);
  return signature->arguments[multiply->taken++].value;
}

static uint32_t take_number(struct multiply *multiply) {
  return amdgpu_immediate(multiply->dag, multiply->call, multiply->taken++);
}

static void add_number(struct multiply *multiply, uint32_t number) {
  multiply->inputs[multiply->count++] = dag_const(multiply->dag, TYPE_I32, number);
}

static void add_value(struct multiply *multiply, node_id value, enum amdgpu_type type, unsigned source) {
  struct dag *dag = multiply->dag;
  unsigned units = amdgpu_units(dag, node_type(dag, value));
  bool fits = type == AMDGPU_XF ? units >= amdgpu_format_units(multiply->modifiers, source) && units <= 8
                                : units == amdgpu_operand_units(amdgpu_chip_of(dag->function), type);
  if (!fits) refuse(multiply);
  multiply->inputs[multiply->count++] = amdgpu_to_tuple(dag, value);
}

/* A sign comes before each integer factor of a WMMA. */
static node_id take_factor(struct multiply *multiply, unsigned source) {
  const struct abi_signature *signature = &multiply->call->signature;
  bool has_sign = multiply->taken < signature->argument_count && signature->arguments[multiply->taken].type == TYPE_I1;
  if (has_sign && take_number(multiply)) multiply->modifiers |= AMDGPU_NEG(source);
  return take_value(multiply);
}

/* An integer one ends with whether to clamp, and a 16-bit one with the half of C to use. */
static void take_wmma_options(struct multiply *multiply) {
  const struct abi_signature *signature = &multiply->call->signature;
  if (multiply->taken == signature->argument_count || !take_number(multiply)) return;
  bool has_halves = amdgpu_row(multiply->opcode)->sources[0] == AMDGPU_X8;
  if (signature->arguments[0].type != TYPE_I1 && !has_halves) refuse(multiply);
  multiply->modifiers |= has_halves ? AMDGPU_HIGH(2) : AMDGPU_CLAMP;
}

static void take_mfma_options(struct multiply *multiply, const struct amdgpu_row *row) {
  uint32_t cbsz = take_number(multiply) & 7, abid = row->controls == AMDGPU_SCALES ? 0 : take_number(multiply) & 15;
  uint32_t blgp = amdgpu_is_sparse(row) ? 0 : take_number(multiply) & 7;
  multiply->modifiers = AMDGPU_BROADCAST(cbsz, abid, blgp);
}

/* Two scales of zero ask for the instruction without them. */
static void add_scales(struct multiply *multiply) {
  uint32_t bytes = 0, zeros = 0;
  for (unsigned i = 0; i < 2; i++) {
    bytes |= (take_number(multiply) & 3) << 2 * i;
    node_id scale = take_value(multiply);
    uint64_t constant;
    zeros += match_const(multiply->dag, scale, &constant) && !constant;
    add_value(multiply, scale, AMDGPU_B32, 0);
  }
  add_number(multiply, bytes);
  if (zeros < 2) return;
  bool is_small = multiply->opcode == AMDGPU_V_MFMA_SCALE_F32_16X16X128_F8F6F4;
  multiply->opcode = is_small ? AMDGPU_V_MFMA_F32_16X16X128_F8F6F4 : AMDGPU_V_MFMA_F32_32X32X64_F8F6F4;
  multiply->count -= 3;
}

/* A kernel mostly calls one of them many times. */
static unsigned find_matrix_row(struct dag *dag, struct span name) {
  struct amdgpu_lowering *lowering = amdgpu_lowering_of(dag);
  if (name.data != lowering->last_matrix_name) {
    lowering->last_matrix_name = name.data;
    lowering->last_matrix_row =
        amdgpu_find_row(amdgpu_chip_of(dag->function), AMDGPU_V_MFMA_F32_32X32X1F32, AMDGPU_DS_READ_U8 - 1, name);
  }
  return lowering->last_matrix_row;
}

/* A tied multiply keeps the half of each word of C that it does not use. */
static node_id keep_other_halves(const struct multiply *multiply, node_id product) {
  struct dag *dag = multiply->dag;
  dag_type tuple = node_type(dag, product);
  uint32_t used = multiply->modifiers & AMDGPU_HIGH(2) ? 0xffff0000 : 0xffff;
  node_id words[8], old[8];
  if (amdgpu_row(multiply->opcode)->sources[0] != AMDGPU_X8 || amdgpu_units(dag, tuple) > COUNT_OF(words))
    refuse(multiply);
  amdgpu_split_words(dag, product, EXTEND_ANY, words);
  amdgpu_split_words(dag, multiply->inputs[2], EXTEND_ANY, old);
  for (unsigned i = 0; i < amdgpu_units(dag, tuple); i++)
    words[i] =
        dag_binary(dag, OP_OR, dag_with_const(dag, OP_AND, words[i], used), dag_with_const(dag, OP_AND, old[i], ~used));
  return amdgpu_join_words(dag, tuple, words);
}

node_id amdgpu_multiply_matrices(struct dag *dag, const struct intrinsic_call *call, struct span name) {
  const char *tied = span_find(name, ".tied");
  if (tied) name.length = (size_t)(tied - name.data);
  struct multiply multiply = {dag, call, .opcode = find_matrix_row(dag, name)};
  if (!multiply.opcode) return 0;
  amdgpu_require(dag, call, multiply.opcode);
  const struct amdgpu_row *row = amdgpu_row(multiply.opcode);
  node_id a = take_factor(&multiply, 0), b = take_factor(&multiply, 1), sum = take_value(&multiply);
  node_id index = amdgpu_is_sparse(row) ? take_value(&multiply) : 0;
  if (row->matrix_kind == AMDGPU_WMMA)
    take_wmma_options(&multiply);
  else
    take_mfma_options(&multiply, row);
  dag_type type = call->signature.results[0].type;
  if (type != node_type(dag, sum)) refuse(&multiply);

  add_value(&multiply, a, row->sources[0], 0);
  add_value(&multiply, b, row->sources[1], 1);
  add_value(&multiply, sum, row->result, 2);
  add_number(&multiply, multiply.modifiers);
  if (index) add_value(&multiply, index, AMDGPU_B32, 2);
  if (row->controls == AMDGPU_SCALES) add_scales(&multiply);
  dag_type tuple = node_type(dag, multiply.inputs[2]);
  node_id product = amdgpu_effect(dag, call, multiply.opcode, tuple, multiply.inputs, multiply.count);
  return amdgpu_from_tuple(dag, type, tied ? keep_other_halves(&multiply, product) : product);
}
