#include "dag/alias/alias.h"
#include "dag/alias/tbaa.h"
#include "dag/target.h"

static const struct alias_class *class_of(const struct alias_table *table, struct access access) {
  static const struct alias_class unknown = {0};
  return access.alias_class ? &table->classes.items[access.alias_class] : &unknown;
}

struct alias_context dag_alias_context(const struct dag *dag) {
  return (struct alias_context){dag->aliases, dag->target->space_memories, &dag->function->frame};
}

static unsigned memories_of(const struct alias_context *context, struct access access) {
  unsigned memories = context->space_memories ? context->space_memories[access.space] : 0;
  return memories ? memories : (uint8_t)~MEMORY_CONSTANT;
}

bool is_read_only(const struct alias_context *context, struct access access) {
  return access.is_invariant || class_of(context->table, access)->is_read_only ||
         memories_of(context, access) == MEMORY_CONSTANT;
}

static bool are_distinct_objects(object_id a, object_id b) {
  if (a == b || a == OBJECT_UNKNOWN || b == OBJECT_UNKNOWN) return false;
  if (a == OBJECT_OUTSIDE) return object_kind(b) != OBJECT_GLOBAL;
  return b != OBJECT_OUTSIDE || object_kind(a) != OBJECT_GLOBAL;
}

static bool passes_through(const struct type_path *path, uint64_t step) {
  for (uint32_t i = 0; i < path->count; i++)
    if (path->steps[i] == step) return true;
  return false;
}

/* Types under different roots come from different languages, which promise each other nothing. */
static bool are_distinct_types(const struct type_path *a, const struct type_path *b) {
  if (!a || !b || a == b || a->steps[a->count - 1] != b->steps[b->count - 1]) return false;
  return !passes_through(a, b->steps[0]) && !passes_through(b, a->steps[0]);
}

/* Whether `noalias` has all of `scopes` that are in some one domain. */
static bool excludes(const struct alias_table *table, uint64_t noalias, uint64_t scopes) {
  for (uint64_t named = noalias & scopes; named;) {
    uint64_t domain = table->domains[trailing_zeros(named)];
    if (!(scopes & domain & ~noalias)) return true;
    named &= ~domain;
  }
  return false;
}

object_id access_object(const struct alias_context *context, struct access access) {
  return class_of(context->table, access)->object;
}

static object_id object_of(const struct alias_context *context, const struct footprint *footprint) {
  uint32_t slot = footprint->base - FIRST_SLOT_BASE;
  if (slot < context->frame->slots.count && context->frame->slots.items[slot].kind == SLOT_LOCAL)
    return make_object(OBJECT_SLOT, slot);
  return access_object(context, footprint->access);
}

static bool may_share_object(const struct alias_context *context, const struct footprint *a,
                             const struct footprint *b) {
  if (!(memories_of(context, a->access) & memories_of(context, b->access))) return false;
  if (are_distinct_objects(object_of(context, a), object_of(context, b))) return false;
  return !is_read_only(context, a->access) && !is_read_only(context, b->access);
}

bool may_ever_alias(const struct alias_context *context, const struct footprint *a, const struct footprint *b) {
  return may_share_object(context, a, b) &&
         !are_distinct_types(class_of(context->table, a->access)->type, class_of(context->table, b->access)->type);
}

bool may_alias(const struct alias_context *context, const struct footprint *a, const struct footprint *b) {
  /* Addresses come first, so that a program that puns types in plain sight gets what it expects. */
  if (a->base && a->base == b->base && a->access.space == b->access.space)
    return a->offset < (int64_t)b->offset + b->bytes && b->offset < (int64_t)a->offset + a->bytes;
  if (!may_ever_alias(context, a, b)) return false;
  const struct alias_class *first = class_of(context->table, a->access), *second = class_of(context->table, b->access);
  return !excludes(context->table, first->noalias, second->scopes) &&
         !excludes(context->table, second->noalias, first->scopes);
}

unsigned add_alias_class(struct dag *dag, struct alias_class alias_class) {
  if (dag->aliases->classes.count > MAX_ALIAS_CLASS) return 0;
  array_push(dag->arena, &dag->aliases->classes, alias_class);
  return dag->aliases->classes.count - 1;
}

static bool are_equal(const struct alias_class *a, const struct alias_class *b) {
  return a->object == b->object && a->type == b->type && a->scopes == b->scopes && a->noalias == b->noalias &&
         a->is_read_only == b->is_read_only;
}

unsigned join_alias_classes(struct dag *dag, unsigned a, unsigned b) {
  enum { RECENT = 4 };
  if (a == b) return a;
  if (!a || !b) return 0;
  const struct alias_class *classes = dag->aliases->classes.items, *first = &classes[a], *second = &classes[b];
  struct alias_class both = {.object = first->object == second->object ? first->object : OBJECT_UNKNOWN,
                             .is_read_only = first->is_read_only && second->is_read_only,
                             .type = first->type == second->type ? first->type : NULL,
                             .scopes = first->scopes == second->scopes ? first->scopes : 0,
                             .noalias = first->noalias & second->noalias};
  if (are_equal(&both, first)) return a;
  if (are_equal(&both, second)) return b;
  if (are_equal(&both, &classes[0])) return 0;
  for (uint32_t count = dag->aliases->classes.count, i = count - min_u32(count, RECENT); i < count; i++)
    if (are_equal(&both, &classes[i])) return i;
  return add_alias_class(dag, both);
}
