/* Random functions for the rewrites that look beyond one pattern. */
#include "tests/rules/trial.h"

/* An address that is aligned to eight bytes. */
static node_id random_base(struct trial *trial) {
  if (one_in(trial, 3)) return dag_slot(&trial->dag, (struct slot){.size = 32, .align_log2 = 3});
  return dag_with_const(&trial->dag, OP_AND, new_argument(trial, TYPE_I32), 8);
}

static struct access aligned_at(struct trial *trial, uint32_t offset) {
  struct access access = {.align_log2 = random_of(trial, 0, 3, 3)};
  access.is_volatile = one_in(trial, 32);
  return access_at(access, offset);
}

static node_id load_at(struct trial *trial, dag_type type, node_id base, uint32_t offset) {
  struct access access = aligned_at(trial, offset);
  return dag_load(&trial->dag, type, dag_with_const(&trial->dag, OP_ADD, base, offset), access);
}

static void store_at(struct trial *trial, node_id value, node_id base, uint32_t offset) {
  struct access access = aligned_at(trial, offset);
  dag_store(&trial->dag, dag_with_const(&trial->dag, OP_ADD, base, offset), value, access);
}

static dag_type random_stored_type(struct trial *trial) {
  return random_of(trial, TYPE_I8, TYPE_I8, TYPE_I16, TYPE_I32, TYPE_I64, TYPE_F32, TYPE_F64, TYPE_V4I8, 24);
}

static void random_access_to(struct trial *trial, node_id base) {
  dag_type type = random_stored_type(trial);
  uint32_t offset = random_of(trial, 0, 0, 1, 2, 4, 4, 6, 8);
  if (one_in(trial, 2))
    add_result(trial, load_at(trial, type, base, offset));
  else
    store_at(trial, random_value(trial, type, 1), base, offset);
}

/* Stores the parts of a value or of a constant, in either order, with other accesses among them. */
void build_accesses(struct trial *trial) {
  struct dag *dag = &trial->dag;
  node_id bases[2];
  for (int i = 0; i < 2; i++) bases[i] = random_base(trial);
  dag_type type = random_of(trial, TYPE_I32, TYPE_I64);
  node_id whole = one_in(trial, 2) ? new_argument(trial, type) : dag_const(dag, type, random_number(trial, type));
  uint32_t size = random_of(trial, 1, 1, 2), count = type / 8 / size, first = random_of(trial, 0, 0, 1, 4);
  bool is_reversed = one_in(trial, 2), falls = one_in(trial, 2);
  for (uint32_t i = 0; i < count; i++) {
    if (one_in(trial, 6)) random_access_to(trial, bases[one_in(trial, 2)]);
    uint32_t place = falls ? count - 1 - i : i, part = is_reversed ? count - 1 - place : place;
    node_id shifted = dag_with_const(dag, one_in(trial, 4) ? OP_ASHR : OP_LSHR, whole, 8LL * size * part);
    store_at(trial, dag_cast(dag, OP_TRUNC, (dag_type)(8 * size), shifted), bases[0], first + place * size);
  }
  for (uint32_t i = random_below(trial, 6); i--;) random_access_to(trial, bases[one_in(trial, 4)]);
}

/* Puts a word together from loads, or from the bytes of another. */
void build_joined_bytes(struct trial *trial) {
  struct dag *dag = &trial->dag;
  dag_type type = random_of(trial, TYPE_I16, TYPE_I32, TYPE_I32, TYPE_I64);
  uint32_t count = type / 8 >> (type > TYPE_I16 && one_in(trial, 4)), first = random_of(trial, 0, 0, 1, 4);
  node_id base = random_base(trial), whole = one_in(trial, 3) ? new_argument(trial, type) : 0, parts[8];
  bool is_reversed = one_in(trial, 2), is_tree = one_in(trial, 3);
  for (uint32_t i = 0; i < count; i++) {
    if (one_in(trial, 16)) random_access_to(trial, base);
    uint32_t from = one_in(trial, 32) ? 0 : i;
    unsigned extension = one_in(trial, 32) ? OP_SEXT : OP_ZEXT;
    node_id byte = whole ? dag_with_const(dag, OP_AND, dag_with_const(dag, OP_LSHR, whole, 8LL * from), 0xff)
                         : dag_cast(dag, extension, type, load_at(trial, TYPE_I8, base, first + from));
    parts[i] = dag_with_const(dag, OP_SHL, byte, 8LL * (is_reversed ? count - 1 - i : i));
    if (one_in(trial, 32)) add_result(trial, byte);
  }
  for (; count > 1; count--) {
    uint32_t into = is_tree ? random_below(trial, count - 1) : count - 2;
    parts[into] = dag_binary(dag, OP_OR, parts[into], parts[count - 1]);
  }
  add_result(trial, parts[0]);
}

/* Moves lanes between a few vectors. */
void build_lanes(struct trial *trial) {
  struct dag *dag = &trial->dag;
  dag_type type = random_of(trial, TYPE_V4I32, TYPE_V4I8, TYPE_V2I16, TYPE_V2I64), element = element_type(dag, type);
  uint32_t lanes = type_lanes(dag, type);
  node_id sources[3];
  for (int i = 0; i < 3; i++)
    sources[i] = one_in(trial, 4) ? load_at(trial, type, random_base(trial), 0) : new_argument(trial, type);
  node_id vector = one_in(trial, 2) ? random_undef(trial, type) : sources[0];
  bool is_orderly = one_in(trial, 3);
  node_id word = one_in(trial, 4) ? new_argument(trial, int_type(dag, type_bits(dag, type))) : 0;
  for (uint32_t i = 0, count = 1 + random_below(trial, 2 * lanes); i < count; i++) {
    uint32_t from = is_orderly ? i % lanes : random_below(trial, lanes),
             to = is_orderly ? from : random_below(trial, lanes);
    node_id scalar =
        one_in(trial, 6) ? random_value(trial, element, 1) : dag_extract(dag, sources[1 + one_in(trial, 4)], from);
    if (word) scalar = dag_cast(dag, OP_TRUNC, element, dag_with_const(dag, OP_LSHR, word, (int64_t)from * element));
    vector = dag_op(dag, OP_INSERT, type, vector, scalar, dag_const(dag, TYPE_I32, to));
  }
  add_result(trial, one_in(trial, 4) ? dag_extract(dag, vector, random_below(trial, lanes)) : vector);
}

static node_id step_on(struct trial *trial, node_id value) {
  for (uint32_t i = 1 + random_below(trial, 3); i--;) {
    unsigned op = random_of(trial, OP_AND, OP_AND, OP_OR, OP_XOR, OP_ADD, OP_MUL, OP_SHL, OP_LSHR, OP_ASHR);
    value = dag_with_const(&trial->dag, op, value,
                           (int64_t)(op >= OP_SHL ? random_below(trial, 32) : random_number(trial, 32)));
  }
  return value;
}

/* Carries known and wanted bits through the parameters of a loop and of the block after it. */
void build_loop(struct trial *trial) {
  struct dag *dag = &trial->dag;
  static const dag_type types[] = {TYPE_I32, TYPE_I32};
  block_id loop = dag_new_block(dag), after = dag_new_block(dag);
  node_id arguments[] = {step_on(trial, new_argument(trial, TYPE_I32)), 0};
  arguments[1] = dag_const(dag, TYPE_I32, 3);
  dag_jump(dag, loop, arguments, 2);
  dag_start_block(dag, loop, types, 2);
  arguments[0] = step_on(trial, block_param(dag, loop, 0));
  arguments[1] = dag_with_const(dag, OP_ADD, block_param(dag, loop, 1), -1);
  node_id last = step_on(trial, one_in(trial, 2) ? arguments[0] : block_param(dag, loop, 0));
  node_id goes_on = dag_compare_const(dag, NE, arguments[1], 0);
  dag_add_edge(dag, loop, arguments, 2);
  dag_add_edge(dag, after, &last, 1);
  dag_op(dag, OP_BRANCH, TYPE_VOID, goes_on, 0, 0);
  dag_start_block(dag, after, types, 1);
  add_result(trial, step_on(trial, block_param(dag, after, 0)));
}

/* Sums the full products of words. */
void build_products(struct trial *trial) {
  struct dag *dag = &trial->dag;
  node_id sum = new_argument(trial, TYPE_I64);
  for (uint32_t i = 1 + random_below(trial, 3); i--;) {
    node_id words[2], wide[2];
    unsigned extension = random_of(trial, OP_ZEXT, OP_SEXT);
    for (int j = 0; j < 2; j++) {
      words[j] = random_value(trial, TYPE_I32, 1);
      wide[j] = dag_cast(dag, one_in(trial, 8) ? OP_ZEXT : extension, TYPE_I64, words[j]);
    }
    node_id product = dag_binary(dag, OP_MUL, wide[0], wide[1]);
    sum = dag_binary(dag, random_of(trial, OP_ADD, OP_SUB), sum, product);
    if (!one_in(trial, 4)) continue;
    add_result(trial, dag_binary(dag, random_of(trial, OP_MULHU, OP_MULHS), words[0], words[1]));
    add_result(trial, dag_binary(dag, OP_MUL, words[0], words[1]));
  }
  add_result(trial, sum);
}
