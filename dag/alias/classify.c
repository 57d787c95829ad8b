#include "dag/alias/classify.h"

#include "base/bitset.h"
#include "dag/alias/tbaa.h"

/* How many values the search for a pointer's object may visit. */
enum { MAX_VISITS = 24 };

enum { LIST_BITS = 16, MAX_LISTS = 1 << LIST_BITS };

struct scope_set {
  uint64_t scopes;
  bool is_whole; /* each scope of the list has a number */
};

/* In scratch memory. */
struct classifier {
  struct dag *dag;
  const struct ir_body *body;
  const node_id *addresses;
  object_id *objects; /* by instruction: one more than its object, once that is known */
  bool shares_slots;

  struct number_map classes;        /* by object and TBAA tag */
  struct number_map scoped_classes; /* by such a class and two lists of scopes */
  struct tbaa_reader types;

  struct number_map list_numbers, scope_numbers;
  ARRAY(struct scope_set) lists; /* 0 is empty */
  ARRAY(ir_metadata) scope_domains;
};

/* Objects */

static object_id slot_object(const struct dag *dag, node_id address) {
  const struct node *base = node_at(dag, address_of(dag, address).base);
  bool is_local = base->op == OP_SLOT && dag->function->frame.slots.items[base->in[0]].kind == SLOT_LOCAL;
  return is_local ? make_object(OBJECT_SLOT, base->in[0]) : OBJECT_UNKNOWN;
}

/* Variables without a size, such as dynamic LDS and a linker script's symbols, may be anywhere. */
static object_id constant_object(const struct ir_constant *constant) {
  for (unsigned i = 0; i < MAX_VISITS && constant->kind == IR_CONSTANT_EXPRESSION; i++) {
    enum ir_opcode opcode = ir_as_expression(constant)->opcode;
    if (opcode != IR_GETELEMENTPTR && opcode != IR_BITCAST && opcode != IR_ADDRSPACECAST) break;
    constant = constant->operands[0];
  }
  if (constant->kind != IR_CONSTANT_GLOBAL) return OBJECT_UNKNOWN;
  const struct ir_global *global = constant->global;
  bool is_distinct = global->kind == IR_VARIABLE && global->type->sized && global->type->size;
  return is_distinct ? make_object(OBJECT_GLOBAL, global->index) : OBJECT_OUTSIDE;
}

static object_id argument_object(const struct ir_body *body, uint32_t index) {
  const struct ir_attribute_set *attributes = ir_parameter_attributes(body->function->attributes, index);
  /* The target may copy such an argument to a slot. */
  if (ir_has(attributes, IR_ATTRIBUTE_BYVAL)) return OBJECT_UNKNOWN;
  return ir_has(attributes, IR_ATTRIBUTE_NOALIAS) ? make_object(OBJECT_NOALIAS, index) : OBJECT_OUTSIDE;
}

static bool keeps_object(const struct ir_instruction *instruction) {
  enum ir_opcode opcode = instruction->opcode;
  return opcode == IR_GETELEMENTPTR || opcode == IR_ADDRSPACECAST || opcode == IR_BITCAST;
}

/* Of a pointer that is not made from other pointers. */
static object_id source_object(const struct classifier *classifier, ir_value value) {
  const struct ir_body *body = classifier->body;
  if (ir_is_constant(value)) return constant_object(ir_value_constant(body, value));
  if (value < body->argument_count) return argument_object(body, value);
  bool is_alloca = body->instructions[value].opcode == IR_ALLOCA;
  return is_alloca ? slot_object(classifier->dag, classifier->addresses[value]) : OBJECT_UNKNOWN;
}

static object_id either_object(object_id a, object_id b) {
  if (a == b) return a;
  bool are_outside = a && b && object_kind(a) <= OBJECT_GLOBAL && object_kind(b) <= OBJECT_GLOBAL;
  return are_outside ? OBJECT_OUTSIDE : OBJECT_UNKNOWN;
}

/* Of a phi or a select: the one that all its sources have. */
static object_id merged_object(const struct classifier *classifier, ir_value root) {
  ir_value seen[MAX_VISITS] = {root};
  object_id object = OBJECT_UNKNOWN;
  for (uint32_t next = 0, count = 1; next < count; next++) {
    ir_value value = seen[next];
    const struct ir_instruction *instruction = ir_is_constant(value) ? NULL : &classifier->body->instructions[value];
    bool is_known = instruction && classifier->objects[value];
    uint32_t first = instruction && instruction->opcode == IR_SELECT, end = 0;
    if (instruction && !is_known)
      end = first || instruction->opcode == IR_PHI ? instruction->operand_count : keeps_object(instruction);
    if (end > MAX_VISITS) return OBJECT_UNKNOWN;
    if (!end) {
      object_id found = is_known ? classifier->objects[value] - 1 : source_object(classifier, value);
      object = object ? either_object(object, found) : found;
      if (!object) return OBJECT_UNKNOWN;
    }
    for (uint32_t i = first; i < end; i++) {
      uint32_t at = 0;
      while (at < count && seen[at] != instruction->operands[i]) at++;
      if (at == MAX_VISITS) return OBJECT_UNKNOWN;
      if (at == count) seen[count++] = instruction->operands[i];
    }
  }
  return object;
}

static object_id object_of(struct classifier *classifier, ir_value pointer) {
  const struct ir_instruction *instructions = classifier->body->instructions;
  object_id *objects = classifier->objects;
  ir_value value = pointer;
  for (unsigned i = 0; i < MAX_VISITS; i++) {
    if (ir_is_constant(value) || objects[value] || !keeps_object(&instructions[value])) break;
    value = instructions[value].operands[0];
  }
  if (ir_is_constant(value)) return source_object(classifier, value);
  if (!objects[value]) {
    bool merges = instructions[value].opcode == IR_PHI || instructions[value].opcode == IR_SELECT;
    objects[value] = 1 + (merges ? merged_object(classifier, value) : source_object(classifier, value));
  }
  objects[pointer] = objects[value];
  return objects[value] - 1;
}

static bool is_read_only_object(const struct ir_body *body, object_id object) {
  uint32_t index = object >> OBJECT_KIND_BITS;
  if (object_kind(object) == OBJECT_GLOBAL) return body->module->globals[index].is_constant;
  return object_kind(object) == OBJECT_NOALIAS &&
         ir_has(ir_parameter_attributes(body->function->attributes, index), IR_ATTRIBUTE_READONLY);
}

static bool shares_slots(const struct classifier *classifier) {
  const struct dag *dag = classifier->dag;
  const struct ir_block *entry = &classifier->body->blocks[0];
  if (!dag->function->frame.slots.count) return false;
  uint64_t *taken = bitset_new(dag->arena->scratch, dag->function->frame.slots.count);
  for (uint32_t i = entry->first; i < entry->end; i++) {
    if (classifier->body->instructions[i].opcode != IR_ALLOCA) continue;
    object_id object = slot_object(dag, classifier->addresses[i]);
    if (!object) continue;
    if (bitset_has(taken, object >> OBJECT_KIND_BITS)) return true;
    bitset_add(taken, object >> OBJECT_KIND_BITS);
  }
  return false;
}

/* Scopes */

/* Its bit, or 0 if it is malformed or all are taken. */
static uint64_t scope_bit(struct classifier *classifier, ir_metadata scope) {
  struct dag *dag = classifier->dag;
  struct arena *scratch = dag->arena->scratch;
  uint32_t number = number_map_get(&classifier->scope_numbers, scope);
  if (number != MAP_ABSENT) return 1ULL << number;
  number = classifier->scope_domains.count;
  if (number == MAX_SCOPES) return 0;
  struct ir_node node = ir_metadata_node(&classifier->body->metadata, scope, scratch);
  if (node.count < 2) return 0;
  *number_map_at(scratch, &classifier->scope_numbers, scope) = number;
  array_push(scratch, &classifier->scope_domains, node.elements[1]);
  if (!number) dag->aliases->domains = arena_new(dag->arena, uint64_t, MAX_SCOPES);
  for (uint32_t other = 0; other <= number; other++) {
    if (classifier->scope_domains.items[other] != node.elements[1]) continue;
    dag->aliases->domains[other] |= 1ULL << number;
    dag->aliases->domains[number] |= 1ULL << other;
  }
  return 1ULL << number;
}

/* The index in `lists` of an instruction's list of scopes. */
static uint32_t scope_list(struct classifier *classifier, uint32_t instruction, struct span name) {
  struct arena *scratch = classifier->dag->arena->scratch;
  ir_metadata handle = ir_instruction_attachment(classifier->body, instruction, name);
  if (!handle || classifier->lists.count == MAX_LISTS) return 0;
  if (!classifier->lists.count) array_push(scratch, &classifier->lists, (struct scope_set){0});
  uint32_t *number = number_map_at(scratch, &classifier->list_numbers, handle);
  if (*number != MAP_ABSENT) return *number;
  struct ir_node list = ir_metadata_node(&classifier->body->metadata, handle, scratch);
  struct scope_set set = {.is_whole = true};
  for (uint32_t i = 0; i < list.count; i++) {
    uint64_t bit = scope_bit(classifier, list.elements[i]);
    set.scopes |= bit;
    set.is_whole &= bit != 0;
  }
  array_push(scratch, &classifier->lists, set);
  return *number = classifier->lists.count - 1;
}

/* Classes */

static unsigned typed_class(struct classifier *classifier, object_id object, ir_metadata tag) {
  struct dag *dag = classifier->dag;
  if (!object && !tag) return 0;
  uint32_t *number = number_map_at(dag->arena->scratch, &classifier->classes, (uint64_t)tag << 32 | object);
  if (*number != MAP_ABSENT) return *number;
  if (dag->aliases->classes.count > MAX_ALIAS_CLASS) return *number = 0;
  struct alias_class added = {.object = object, .is_read_only = is_read_only_object(classifier->body, object)};
  if (tag) added.type = read_type_path(&classifier->types, tag);
  return *number = add_alias_class(dag, added);
}

static unsigned with_scopes(struct classifier *classifier, unsigned plain, uint32_t instruction) {
  struct dag *dag = classifier->dag;
  uint32_t scopes = scope_list(classifier, instruction, SPAN("alias.scope"));
  uint32_t noalias = scope_list(classifier, instruction, SPAN("noalias"));
  if (!scopes && !noalias) return plain;
  uint64_t key = (uint64_t)plain << 2 * LIST_BITS | scopes << LIST_BITS | noalias;
  uint32_t *number = number_map_at(dag->arena->scratch, &classifier->scoped_classes, key);
  if (*number != MAP_ABSENT) return *number;
  struct alias_class added = dag->aliases->classes.items[plain];
  /* Leaving a scope out of `noalias` only weakens the promise, but leaving one out of `scopes` would strengthen it. */
  if (classifier->lists.items[scopes].is_whole) added.scopes = classifier->lists.items[scopes].scopes;
  added.noalias = classifier->lists.items[noalias].scopes;
  unsigned scoped = add_alias_class(dag, added);
  return *number = scoped ? scoped : plain;
}

static void start_classifier(struct dag *dag, const struct ir_body *body, const node_id *addresses) {
  struct arena *scratch = dag->arena->scratch;
  dag->aliases = arena_new(dag->arena, struct alias_table, 1);
  array_push(dag->arena, &dag->aliases->classes, (struct alias_class){0});
  struct classifier *classifier = dag->aliases->classifier = arena_raw(scratch, struct classifier, 1);
  *classifier = (struct classifier){.dag = dag, .body = body, .addresses = addresses};
  classifier->objects = arena_new(scratch, object_id, body->instruction_count);
  classifier->shares_slots = shares_slots(classifier);
  classifier->types = (struct tbaa_reader){&body->metadata, dag->tbaa_cache, {.arena = dag->arena}};
}

unsigned classify_access(struct dag *dag, const struct ir_body *body, const node_id *addresses,
                         const struct ir_instruction *instruction, ir_value pointer) {
  if (!dag->aliases) start_classifier(dag, body, addresses);
  struct classifier *classifier = dag->aliases->classifier;
  object_id object = object_of(classifier, pointer);
  /* Metadata holds two allocas to be apart even if they share a slot. */
  if (classifier->shares_slots && (!object || object_kind(object) == OBJECT_SLOT))
    return typed_class(classifier, object, 0);
  ir_metadata tag = instruction->flags & IR_HAS_TYPE_TAG ? instruction->atomic.type_tag : 0;
  unsigned plain = typed_class(classifier, object, tag);
  if (likely(!(instruction->flags & IR_HAS_ATTACHMENTS))) return plain;
  return with_scopes(classifier, plain, (uint32_t)(instruction - body->instructions));
}
