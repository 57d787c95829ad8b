/* Loads and stores of some of a vector's lanes. Each lane whose mask is not known gets a branch. */
#include "dag/lower/lowering.h"

#define ID(NAME) IR_INTRINSIC_##NAME

enum addressing { CONSECUTIVE, PACKED, SCATTERED, STRIDED };

/* The arguments are: the stored vector, the address, the stride, the mask, then the length or the loaded vector's
 * other lanes; each only where it applies. */
static const struct form {
  enum ir_intrinsic intrinsic;
  enum addressing addressing;
  bool is_store, has_length;
} forms[] = {
    {ID(MASKED_LOAD), CONSECUTIVE, false, false},  {ID(MASKED_STORE), CONSECUTIVE, true, false},
    {ID(MASKED_EXPANDLOAD), PACKED, false, false}, {ID(MASKED_COMPRESSSTORE), PACKED, true, false},
    {ID(MASKED_GATHER), SCATTERED, false, false},  {ID(MASKED_SCATTER), SCATTERED, true, false},
    {ID(VP_LOAD), CONSECUTIVE, false, true},       {ID(VP_STORE), CONSECUTIVE, true, true},
    {ID(VP_GATHER), SCATTERED, false, true},       {ID(VP_SCATTER), SCATTERED, true, true},
    {ID(VP_STRIDED_LOAD), STRIDED, false, true},   {ID(VP_STRIDED_STORE), STRIDED, true, true},
};

/* Stores `lane`, or loads what replaces it. */
static node_id access_lane(struct lowering *state, bool is_store, struct memory_block place, node_id is_active,
                           node_id lane) {
  struct dag *dag = state->dag;
  uint64_t known = 0;
  bool is_known = match_const(dag, is_active, &known);
  if (is_known && !known) return lane;
  block_id join = is_known ? 0 : begin_if(state, is_active, is_store ? 0 : lane, 0);
  if (is_store) dag_store(dag, place.address, lane, place.access);
  node_id loaded = is_store ? 0 : dag_load(dag, node_type(dag, lane), place.address, place.access);
  return join ? end_if(state, join, loaded) : loaded;
}

static node_id access_lanes(struct lowering *state, const struct ir_instruction *instruction, struct form form,
                            const node_id *in) {
  struct dag *dag = state->dag;
  const struct ir_type *type = form.is_store ? operand_type(state, instruction, 0) : instruction->type;
  if (form.addressing <= PACKED && type->bits % 8)
    refuse(state, "a masked access to %s, whose lanes are not whole bytes, is not supported", ir_type_name(type).text);
  const node_id *rest = in + form.is_store + 1 + (form.addressing == STRIDED);
  node_id mask = form.has_length ? active_lanes(state, rest[0], rest[1]) : rest[0];
  node_id vector = form.is_store ? in[0] : form.has_length ? dag_undef(dag, lower_type(state, type)) : rest[1];
  node_id next = in[form.is_store];
  dag_type pointer = element_type(dag, node_type(dag, next));
  uint64_t bytes = type->element->store_size;
  node_id step =
      form.addressing == STRIDED ? dag_resize(dag, rest[-1], pointer, EXTEND_SIGN) : dag_const(dag, pointer, bytes);
  struct access access = plain_access(operand_type(state, instruction, form.is_store), instruction->alignment_log2);
  if (form.addressing != SCATTERED) access = access_at(access, bytes);
  node_id *lanes = arena_raw(state->arena, node_id, type->count);
  for (uint32_t i = 0; i < type->count; i++) {
    node_id is_active = dag_extract(dag, mask, i);
    struct memory_block place = {form.addressing == SCATTERED ? dag_extract(dag, next, i) : next, access};
    lanes[i] = access_lane(state, form.is_store, place, is_active, dag_extract(dag, vector, i));
    if (form.addressing == SCATTERED) continue;
    node_id advanced = dag_binary(dag, OP_ADD, next, step);
    next = form.addressing == PACKED ? dag_select(dag, is_active, advanced, next) : advanced;
  }
  return form.is_store ? 0 : dag_make_list(dag, OP_BUILD_VECTOR, node_type(dag, vector), lanes, ir_lanes(type), 0);
}

bool lower_masked_access(struct lowering *state, const struct ir_instruction *instruction, const node_id *in,
                         node_id *result) {
  for (size_t i = 0; i < COUNT_OF(forms); i++) {
    if (forms[i].intrinsic != instruction->call->intrinsic) continue;
    *result = access_lanes(state, instruction, forms[i], in);
    return true;
  }
  return false;
}
