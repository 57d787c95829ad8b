/* Accesses through buffer fat pointers. From its lowest bits, such a pointer has a 32-bit offset; in the strided space
 * a 32-bit index; and then a buffer resource. */
#include "legalize/expand.h"
#include "targets/amdgpu/lower.h"
#include "targets/amdgpu/machine/memory_model.h"

enum { RESOURCE_WORDS = 4, WIDEST_ACCESS = 16 };

struct fat_access {
  struct dag *dag;
  struct amdgpu_buffer_address place;
  struct access access;
};

static void put_fence(struct dag *dag, struct access access, unsigned ordering) {
  struct access fence = {.ordering = ordering & 7, .scope = access.scope, .is_one_space = access.is_one_space};
  dag_op(dag, OP_FENCE, TYPE_VOID, pack_access(fence), 0, 0);
}

struct amdgpu_buffer_address amdgpu_fat_place(struct dag *dag, node_id pointer, uint32_t space) {
  bool is_strided = space == AMDGPU_SPACE_STRIDED_BUFFER;
  if (type_bits(dag, node_type(dag, pointer)) != 32U * (RESOURCE_WORDS + 1 + is_strided))
    dag_fail(dag, FAILURE_INPUT, "the datalayout gives address space %u pointers of the wrong size", space);
  node_id words[RESOURCE_WORDS + 2];
  amdgpu_split_words(dag, pointer, EXTEND_ANY, words);
  node_id resource = amdgpu_join_words(dag, amdgpu_tuple_type(dag, RESOURCE_WORDS), words + 1 + is_strided);
  return (struct amdgpu_buffer_address){resource, is_strided ? words[1] : 0, words[0], dag_const(dag, TYPE_I32, 0), 0};
}

static struct fat_access begin_access(struct dag *dag, node_id pointer, struct access access,
                                      enum amdgpu_access_kind kind) {
  struct amdgpu_buffer_address place = amdgpu_fat_place(dag, pointer, access.space);
  access.space = AMDGPU_SPACE_GLOBAL;
  place.modifiers = amdgpu_cache_bits(amdgpu_subtarget_of(dag->function), access, kind);
  if (access.ordering >= ORDER_RELEASE)
    put_fence(dag, access, access.ordering == ORDER_SEQUENTIAL ? ORDER_SEQUENTIAL : ORDER_RELEASE);
  return (struct fat_access){dag, place, access};
}

static void end_access(const struct fat_access *fat, enum amdgpu_access_kind kind) {
  unsigned ordering = fat->access.ordering;
  if (kind != AMDGPU_STORE && (ordering == ORDER_ACQUIRE || ordering >= ORDER_ACQUIRE_RELEASE))
    put_fence(fat->dag, fat->access, ORDER_ACQUIRE);
}

static uint32_t piece_bytes(uint32_t left) { return left >= 4 ? min_u32(left & ~3U, WIDEST_ACCESS) : min_u32(left, 2); }

/* Loads the words, or stores them. Only the last can be in part. */
static void move_words(struct fat_access *fat, node_id *words, uint32_t bytes, bool is_store) {
  struct dag *dag = fat->dag;
  struct amdgpu_buffer_address place = fat->place;
  for (uint32_t done = 0, step; done < bytes; done += step) {
    step = piece_bytes(bytes - done);
    node_id *first = &words[done / 4];
    dag_type tuple = amdgpu_tuple_type(dag, (step + 3) / 4);
    unsigned opcode = amdgpu_sized_buffer_row(step, is_store), shift = 8 * (done % 4);
    place.offset = offset_by(dag, fat->place.offset, done);
    if (is_store) {
      node_id data = shift ? dag_with_const(dag, OP_LSHR, *first, shift) : amdgpu_join_words(dag, tuple, first);
      amdgpu_access_buffer(dag, opcode, TYPE_VOID, &place, data);
      continue;
    }
    node_id piece = amdgpu_access_buffer(dag, opcode, tuple, &place, 0);
    if (shift)
      *first = dag_binary(dag, OP_OR, *first, dag_with_const(dag, OP_SHL, piece, shift));
    else
      amdgpu_split_words(dag, piece, EXTEND_ANY, first);
  }
}

node_id amdgpu_load_fat(struct dag *dag, dag_type type, node_id pointer, struct access access) {
  struct fat_access fat = begin_access(dag, pointer, access, AMDGPU_LOAD);
  node_id *words = arena_raw(dag->arena, node_id, amdgpu_units(dag, type));
  move_words(&fat, words, type_bytes(dag, type), false);
  end_access(&fat, AMDGPU_LOAD);
  return amdgpu_join_words(dag, type, words);
}

void amdgpu_store_fat(struct dag *dag, node_id pointer, node_id value, struct access access) {
  dag_type type = node_type(dag, value);
  node_id *words = arena_raw(dag->arena, node_id, amdgpu_units(dag, type));
  amdgpu_split_words(dag, value, EXTEND_ZERO, words);
  struct fat_access fat = begin_access(dag, pointer, access, AMDGPU_STORE);
  move_words(&fat, words, type_bytes(dag, type), true);
}

static node_id update_at_once(struct dag *dag, const struct atomic_update *update, unsigned opcode) {
  dag_type type = node_type(dag, update->value);
  struct abi_value data[] = {{update->value, .type = type}, {update->expected, .type = type}};
  node_id tuple = amdgpu_atomic_data(dag, data, update->expected ? 2 : 1);
  struct fat_access fat = begin_access(dag, update->address, update->access, AMDGPU_ATOMIC);
  node_id old = amdgpu_access_buffer(dag, opcode, amdgpu_tuple_type(dag, amdgpu_units(dag, type)), &fat.place, tuple);
  end_access(&fat, AMDGPU_ATOMIC);
  return amdgpu_from_tuple(dag, type, old);
}

static node_id compare_swap(struct dag *dag, node_id pointer, node_id expected, node_id value, struct access access) {
  struct atomic_update swap = {ATOMIC_SWAP, pointer, expected, value, access};
  return update_at_once(dag, &swap, amdgpu_buffer_atomic_row(dag, ATOMIC_SWAP, true, node_type(dag, value)));
}

static node_id update_in_loop(struct dag *dag, const struct atomic_update *update) {
  uint32_t bits = type_bits(dag, node_type(dag, update->value));
  if (bits > 64 || !is_pow2(bits) || (bits == 16 && !update->access.align_log2))
    dag_fail(dag, FAILURE_UNSUPPORTED,
             "an atomic update through a buffer fat pointer must be aligned and have 8, 16, 32 or 64 bits");
  return update_by_primitives(dag, update, &(struct atomic_primitives){amdgpu_load_fat, compare_swap});
}

node_id amdgpu_update_fat(struct dag *dag, const struct atomic_update *update, bool reaches_memory) {
  unsigned opcode = amdgpu_buffer_atomic_row(dag, update->operation, update->expected, node_type(dag, update->value));
  bool is_direct = opcode && amdgpu_has(amdgpu_chip_of(dag->function), opcode) && (update->expected || reaches_memory);
  return is_direct ? update_at_once(dag, update, opcode) : update_in_loop(dag, update);
}

/* A resource becomes a pointer to its first byte. */
node_id amdgpu_fat_pointer_to(struct dag *dag, node_id resource, dag_type type) {
  node_id wide = dag_resize(dag, resource, type, EXTEND_ZERO);
  return dag_with_const(dag, OP_SHL, wide, type_bits(dag, type) - 32 * RESOURCE_WORDS);
}
