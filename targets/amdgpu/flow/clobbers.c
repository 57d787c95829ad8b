#include "targets/amdgpu/flow/clobbers.h"

#include "targets/amdgpu/lower/buffers.h"

static void occur(const struct dag *dag, struct occurrence *occurrence, node_id id) {
  if (!occurrence->first) occurrence->first = id;
  occurrence->is_in_loop |= block_at(dag, dag->homes[id])->loop != 0;
}

static bool may_precede(const struct dag *dag, struct occurrence occurrence, node_id id) {
  if (!occurrence.first) return false;
  return occurrence.first < id || (occurrence.is_in_loop && block_at(dag, dag->homes[id])->loop);
}

/* The last writer stands for all that do not fit. */
static void note_write(const struct dag *dag, struct clobbers *clobbers, node_id id, unsigned alias_class) {
  uint32_t at = 0;
  while (at < clobbers->writer_count && clobbers->writers[at].access.alias_class != alias_class) at++;
  if (at == MAX_WRITERS)
    clobbers->writers[--at].access.alias_class = 0;
  else if (at == clobbers->writer_count)
    clobbers->writers[clobbers->writer_count++] = (struct writer){.access.alias_class = alias_class};
  occur(dag, &clobbers->writers[at].when, id);
}

static void note_order(const struct dag *dag, struct clobbers *clobbers, node_id id, enum scope scope) {
  occur(dag, &clobbers->order, id);
  clobbers->has_wide_order |= scope < SCOPE_WORKGROUP;
}

static void note_unknown(const struct dag *dag, struct clobbers *clobbers, node_id id) {
  note_write(dag, clobbers, id, 0);
  note_order(dag, clobbers, id, SCOPE_SYSTEM);
}

static void note_intrinsic(const struct dag *dag, struct clobbers *clobbers, node_id id) {
  const struct node *node = node_at(dag, id);
  unsigned opcode = node->in[2];
  if (opcode == AMDGPU_BARRIER || opcode == AMDGPU_S_BARRIER_WAIT)
    note_order(dag, clobbers, id, SCOPE_WORKGROUP);
  else if (opcode == AMDGPU_BALLOT ||
           (amdgpu_row(opcode)->info.properties & (OPCODE_STORES | AMDGPU_LOADS_TO_LDS)) != OPCODE_STORES)
    return;
  else if (amdgpu_is_plain_buffer_access(dag, node))
    note_write(dag, clobbers, id, 0);
  else
    note_unknown(dag, clobbers, id);
}

void find_clobbers(const struct dag *dag, struct clobbers *clobbers) {
  *clobbers = (struct clobbers){.is_known = amdgpu_function_of(dag->function)->is_kernel && !dag->is_irreducible};
  for (node_id id = 1; clobbers->is_known && id < dag->node_count; id++) {
    const struct node *node = node_at(dag, id);
    if (!op_is(dag, node->op, OP_PINNED)) continue;
    if (node->op >= OP_LOAD && node->op <= OP_FENCE) {
      struct access access = node_access(node);
      bool is_global = access.space <= AMDGPU_SPACE_GLOBAL;
      if (access.ordering) note_order(dag, clobbers, id, is_global ? access.scope : SCOPE_WORKGROUP);
      if (node->op != OP_LOAD && node->op != OP_FENCE && is_global) note_write(dag, clobbers, id, access.alias_class);
    } else if (node->op == OP_EFFECT_INTRINSIC) {
      note_intrinsic(dag, clobbers, id);
    } else if (op_is(dag, node->op, OP_SITE) && node->op != OP_ENTRY && node->op != OP_RETURN) {
      note_unknown(dag, clobbers, id);
    }
  }
}

bool is_clobbered(const struct dag *dag, const struct clobbers *clobbers, node_id load) {
  struct alias_context aliases = dag_alias_context(dag);
  struct footprint read = {.access = node_access(node_at(dag, load))};
  if (!clobbers->is_known) return true;
  if (is_read_only(&aliases, read.access)) return false;
  /* Other waves may be further on, and so may have run any store. */
  bool is_ordered = may_precede(dag, clobbers->order, load);
  bool is_own = object_kind(access_object(&aliases, read.access)) == OBJECT_NOALIAS;
  if (is_ordered && clobbers->has_wide_order && !is_own) return true;
  for (const struct writer *writer = clobbers->writers; writer != clobbers->writers + clobbers->writer_count; writer++)
    if ((is_ordered || may_precede(dag, writer->when, load)) &&
        may_ever_alias(&aliases, &read, &(struct footprint){.access = writer->access}))
      return true;
  return false;
}
