/* Random graphs that match a pattern. Types are only guessed: the verifier throws out those that do not fit. */
#include <stdlib.h>

#include "tests/rules/trial.h"

struct binding {
  const void *key; /* a variable, or a class of types */
  uint64_t value;
};

struct instance {
  struct trial *trial;
  const struct source_rule *rule;
  unsigned depth;
  ARRAY(struct binding) bindings;
};

/* What `key` stands for: `value`, unless it has one already. */
static uint64_t bound(struct instance *instance, const void *key, uint64_t value) {
  array_for_each (binding, &instance->bindings) {
    if (binding->key == key) return binding->value;
  }
  if (key) array_push(instance->trial->dag.arena, &instance->bindings, (struct binding){key, value});
  return value;
}

static const char *random_choice(struct trial *trial, const string_array *choices) {
  return choices->items[random_below(trial, choices->count)];
}

dag_type random_integer_type(struct trial *trial) {
  return int_type(&trial->dag,
                  random_of(trial, 1, 2, 3, 4, 4, 7, 8, 8, 16, 16, 24, 32, 32, 32, 32, 64, 64, 64, 65, 128));
}

static dag_type random_float_type(struct trial *trial) {
  return random_of(trial, TYPE_F16, TYPE_F32, TYPE_F64, TYPE_F64);
}

static dag_type random_vector_of(struct trial *trial, dag_type element) {
  return vector_type(&trial->dag, element, random_of(trial, 1, 2, 4, 4));
}

static bool is_among(unsigned op, unsigned first, unsigned last) { return op >= first && op <= last; }

static dag_type result_type(struct trial *trial, unsigned op) {
  bool is_test = op == OP_ICMP || op == OP_FCMP || is_among(op, OP_SADD_OVERFLOWS, OP_IS_FPCLASS);
  bool gives_float = op == OP_FCONST || op == OP_FPEXT || op == OP_FPTRUNC || is_among(op, OP_SITOFP, OP_MATH2);
  bool gives_any = op == OP_BITCAST || op == OP_SELECT || is_among(op, OP_SPLAT, OP_LOAD);
  dag_type type =
      gives_float || (gives_any && one_in(trial, 5)) ? random_float_type(trial) : random_integer_type(trial);
  if (op == OP_EXTRACT || op == OP_PAIR || op == OP_HALF || op >= OP_FIRST_TARGET) return type;
  if (is_among(op, OP_SPLAT, OP_SHUFFLE)) return random_vector_of(trial, type);
  if (one_in(trial, 6)) return random_vector_of(trial, is_test && one_in(trial, 2) ? TYPE_I1 : type);
  return is_test ? TYPE_I1 : type;
}

static dag_type type_of_same_size(struct trial *trial, dag_type type) {
  struct dag *dag = &trial->dag;
  uint32_t lanes = random_of(trial, 1, 1, 2, 4), bits = type_bits(dag, type) / lanes;
  if (bits * lanes != type_bits(dag, type)) return type;
  dag_type element = bits == 32 && one_in(trial, 3) ? TYPE_F32 : int_type(dag, bits);
  return vector_type(dag, element, lanes == 1 ? 0 : lanes);
}

static dag_type input_type(struct trial *trial, unsigned op, dag_type type, uint32_t index) {
  struct dag *dag = &trial->dag;
  switch (op) {
  case OP_SHL ... OP_ROTR: return index && !is_vector(dag, type) && one_in(trial, 3) ? TYPE_I32 : type;
  case OP_SELECT: return index ? type : one_in(trial, 2) ? TYPE_I1 : with_element(dag, type, TYPE_I1);
  case OP_ICMP:
  case OP_SADD_OVERFLOWS ... OP_UMUL_OVERFLOWS:
  case OP_ZEXT ... OP_TRUNC:
  case OP_SITOFP:
  case OP_UITOFP: return with_element(dag, type, random_integer_type(trial));
  case OP_FCMP:
  case OP_IS_FPCLASS:
  case OP_FPEXT ... OP_FPTOUI_SAT: return with_element(dag, type, random_float_type(trial));
  case OP_BITCAST: return type_of_same_size(trial, type);
  case OP_PAIR: return int_type(dag, max_u32(type_bits(dag, type) / 2, 1));
  case OP_HALF: return int_type(dag, type_bits(dag, type) * 2);
  case OP_SPLAT:
  case OP_BUILD_VECTOR: return element_type(dag, type);
  case OP_EXTRACT: return index ? TYPE_I32 : random_vector_of(trial, element_type(dag, type));
  case OP_INSERT: return index == 0 ? type : index == 1 ? element_type(dag, type) : TYPE_I32;
  case OP_SHUFFLE: return random_vector_of(trial, element_type(dag, type));
  case OP_LDEXP: return index ? with_element(dag, type, TYPE_I32) : type;
  case OP_LOAD: return TYPE_I32;
  default: return op >= OP_FIRST_TARGET ? random_of(trial, TYPE_I32, TYPE_I32, TYPE_I64) : type;
  }
}

/* The type that a pattern spells, or else `otherwise`. */
static dag_type spelled_type(struct trial *trial, const char *word, dag_type otherwise) {
  char *rest = (char *)word;
  uint32_t lanes = word[0] == 'v' ? (uint32_t)strtoul(word + 1, &rest, 10) : 0;
  uint32_t bits = *rest ? (uint32_t)strtoul(rest + 1, NULL, 10) : 0;
  if (same_text(word, "special")) return TYPE_SPECIAL;
  if (same_text(word, "scalar")) return element_type(&trial->dag, otherwise);
  if (!bits) return otherwise;
  dag_type element = *rest == 'i' ? int_type(&trial->dag, bits)
                     : bits == 16 ? TYPE_F16
                     : bits == 32 ? TYPE_F32
                                  : TYPE_F64;
  return vector_type(&trial->dag, element, lanes);
}

static dag_type settled_type(struct instance *instance, const struct term *term, dag_type guess) {
  const struct type_class *type = class_root(term->type);
  array_for_each (choices, &term->types)
    guess = spelled_type(instance->trial, random_choice(instance->trial, choices), guess);
  return (dag_type)bound(instance, type, type->concrete ? spelled_type(instance->trial, type->concrete, guess) : guess);
}

static uint64_t spelled_number(const char *word) {
#define NAMED(name) \
  { #name, name }
  static const struct {
    const char *name;
    unsigned value;
  } names[] = {
      NAMED(EQ),       NAMED(NE),       NAMED(UGT),        NAMED(UGE),           NAMED(ULT),      NAMED(ULE),
      NAMED(SGT),      NAMED(SGE),      NAMED(SLT),        NAMED(SLE),           NAMED(F_FALSE),  NAMED(F_TRUE),
      NAMED(FLAG_NSW), NAMED(FLAG_NUW), NAMED(FLAG_EXACT), NAMED(FLAG_DISJOINT), NAMED(FLAG_NSZ), NAMED(FLAG_CONTRACT),
      NAMED(POISON)};
  for (size_t i = 0; i < COUNT_OF(names); i++)
    if (same_text(names[i].name, word)) return names[i].value;
  return strtoull(word, NULL, 0);
}

static uint64_t number_for(struct instance *instance, const struct term *term, uint64_t guess) {
  if (term && term->kind == TERM_CODE) return spelled_number(random_choice(instance->trial, &term->choices));
  return bound(instance, term && term->name ? find_variable(instance->rule, term->name) : NULL, guess);
}

static uint32_t random_shuffle(struct trial *trial, const struct node *node) {
  uint32_t lanes[16], count = type_lanes(&trial->dag, node->type);
  uint32_t limit = max_u32(type_lanes(&trial->dag, node_type(&trial->dag, node->in[0])), 1) << one_in(trial, 2);
  for (uint32_t i = 0; i < count; i++) lanes[i] = one_in(trial, 6) ? LANE_UNDEF : random_below(trial, limit);
  return dag_numbers(&trial->dag, lanes, count);
}

static uint32_t random_access(struct trial *trial, dag_type type) {
  struct access access = {.is_volatile = one_in(trial, 16)};
  if (type > TYPE_I16 && type <= TYPE_I64 && one_in(trial, 4)) {
    access.narrow = random_of(trial, 1, 2);
    access.extension = random_below(trial, 3);
  }
  return pack_access(access);
}

/* Of the operation's one immediate, if it has one. */
static uint32_t random_immediate(struct trial *trial, const struct node *node) {
  uint32_t bits = lane_bits(&trial->dag, node->type),
           fewer = one_in(trial, 2) ? 8 : 1 + random_below(trial, max_u32(bits, 1));
  switch (node->op) {
  case OP_ASSUME_ZEXT:
  case OP_ASSUME_SEXT:
  case OP_SEXT_IN: return min_u32(fewer, bits);
  case OP_ICMP: return random_of(trial, EQ, EQ, NE, NE, UGT, UGE, ULT, ULE, SGT, SGE, SLT, SLE);
  case OP_FCMP: return random_below(trial, F_TRUE + 1);
  case OP_UNDEF:
  case OP_HALF: return random_below(trial, 2);
  case OP_SHUFFLE: return random_shuffle(trial, node);
  case OP_LOAD: return random_access(trial, node->type);
  default: return 0;
  }
}

static uint8_t random_flags(struct trial *trial, unsigned op) {
  static const uint8_t possible[OP_LIMIT] = {[OP_ADD] = FLAG_NSW | FLAG_NUW,
                                             [OP_SUB] = FLAG_NSW | FLAG_NUW,
                                             [OP_MUL] = FLAG_NSW | FLAG_NUW,
                                             [OP_SHL] = FLAG_NSW | FLAG_NUW,
                                             [OP_TRUNC] = FLAG_NSW | FLAG_NUW,
                                             [OP_UDIV] = FLAG_EXACT,
                                             [OP_SDIV] = FLAG_EXACT,
                                             [OP_LSHR] = FLAG_EXACT,
                                             [OP_ASHR] = FLAG_EXACT,
                                             [OP_OR] = FLAG_DISJOINT,
                                             [OP_ZEXT] = FLAG_NNEG,
                                             [OP_UITOFP] = FLAG_NNEG};
  return one_in(trial, 3) ? possible[op] & random_bits(trial) : 0;
}

static unsigned find_op(struct trial *trial, const char *name) {
  return (unsigned)(find_operation(trial->rules, name) - trial->rules->operations.items);
}

node_id random_undef(struct trial *trial, dag_type type) {
  return one_in(trial, 2) ? dag_undef(&trial->dag, type) : dag_poison(&trial->dag, type);
}

static node_id build_term(struct instance *instance, const struct term *term, dag_type type);

static node_id build_list(struct instance *instance, const struct term *form, dag_type type) {
  struct dag *dag = &instance->trial->dag;
  node_id lanes[16];
  for (uint32_t i = 0; i < type_lanes(dag, type); i++) {
    if (form && i + 1 < form->operands.count)
      lanes[i] = build_term(instance, form->operands.items[i + 1], element_type(dag, type));
    else if (i && one_in(instance->trial, 2))
      lanes[i] = lanes[i - 1];
    else if (one_in(instance->trial, 8) && instance->rule)
      lanes[i] = random_undef(instance->trial, element_type(dag, type));
    else
      lanes[i] = random_value(instance->trial, element_type(dag, type), instance->depth);
  }
  return dag_make_list(dag, OP_BUILD_VECTOR, type, lanes, type_lanes(dag, type), 0);
}

static node_id build_form(struct instance *instance, const struct term *form, dag_type type) {
  struct trial *trial = instance->trial;
  struct dag *dag = &trial->dag;
  unsigned op = find_op(trial, random_choice(trial, &form->choices));
  if (is_constant_form(form)) {
    dag_ensure(dag, is_float(dag, type) == (op == OP_FCONST));
    uint64_t guess = one_in(trial, 4) ? random_below(trial, 4) : random_number(trial, lane_bits(dag, type));
    return dag_const(dag, type, trial->last_constant = number_for(instance, form->operands.items[0], guess));
  }
  dag_ensure(dag, op == OP_EXTRACT || !is_among(op, OP_SPLAT, OP_SHUFFLE) || is_vector(dag, type));
  dag_ensure(dag, !is_among(op, OP_PAIR, OP_HALF) || !is_vector(dag, type));
  dag_ensure(dag, op != OP_BSWAP || lane_bits(dag, type) % 16 == 0);
  if (op == OP_BUILD_VECTOR) return build_list(instance, form, type);
  struct node node = {(uint8_t)op, random_flags(trial, op), type, {0}};
  array_for_each (flag, &form->flags) node.flags |= spelled_number(*flag);
  trial->may_fuse |= is_float(dag, type) && node.flags & FLAG_CONTRACT;
  uint32_t count = dag->ops[op].inputs;
  for (uint32_t i = 0; i < count; i++)
    node.in[i] = build_term(instance, form->operands.items[i], input_type(trial, op, type, i));
  if (count < 3) {
    const struct term *immediate = count < form->operands.count ? form->operands.items[count] : NULL;
    node.in[count] = (uint32_t)number_for(instance, immediate, random_immediate(trial, &node));
  }
  return dag_make(dag, node);
}

static node_id build_term(struct instance *instance, const struct term *term, dag_type type) {
  type = settled_type(instance, term, type);
  const struct variable *variable = term->name ? find_variable(instance->rule, term->name) : NULL;
  array_for_each (binding, &instance->bindings) {
    if (binding->key == variable) return (node_id)binding->value;
  }
  node_id id =
      term->kind == TERM_FORM ? build_form(instance, term, type) : random_value(instance->trial, type, instance->depth);
  if (term != instance->rule->pattern && one_in(instance->trial, 16)) add_result(instance->trial, id);
  return (node_id)bound(instance, variable, id);
}

static node_id with_random_constant(struct trial *trial, unsigned op, node_id a) {
  dag_type type = node_type(&trial->dag, a);
  uint32_t bits = lane_bits(&trial->dag, type);
  uint64_t number = is_among(op, OP_SHL, OP_ASHR) ? random_below(trial, bits) : random_number(trial, bits);
  return dag_binary(&trial->dag, op, a, dag_const(&trial->dag, type, number));
}

static node_id small_whole_float(struct trial *trial, dag_type type) {
  return dag_cast(&trial->dag, OP_SITOFP, type, new_argument(trial, with_element(&trial->dag, type, 4)));
}

static node_id random_integer(struct trial *trial, dag_type type, unsigned depth) {
  struct dag *dag = &trial->dag;
  if (one_in(trial, 3)) {
    node_id other = random_value(trial, with_element(dag, type, random_integer_type(trial)), depth);
    return dag_resize(dag, other, type, random_of(trial, EXTEND_ZERO, EXTEND_SIGN));
  }
  node_id a = random_value(trial, type, depth);
  if (one_in(trial, 2))
    return with_random_constant(trial, random_of(trial, OP_AND, OP_OR, OP_SHL, OP_LSHR, OP_ASHR), a);
  if (one_in(trial, 8)) return dag_unary(dag, random_of(trial, OP_CTLZ, OP_CTTZ, OP_CTPOP, OP_ABS), a);
  unsigned op = one_in(trial, 4) ? random_of(trial, OP_SMIN, OP_SMAX, OP_UMIN, OP_UMAX, OP_USUB_SAT)
                                 : OP_ADD + random_below(trial, OP_ASHR + 1 - OP_ADD);
  return dag_binary(dag, op, a, random_value(trial, type, depth));
}

node_id random_value(struct trial *trial, dag_type type, unsigned depth) {
  struct dag *dag = &trial->dag;
  if (is_float(dag, type) && trial->may_fuse) return small_whole_float(trial, type);
  if (!depth || type == TYPE_SPECIAL || one_in(trial, 2)) return new_argument(trial, type);
  if (is_vector(dag, type) && one_in(trial, 8)) return random_undef(trial, type);
  if (one_in(trial, 8)) return dag_const(dag, type, random_number(trial, lane_bits(dag, type)));
  if (is_float(dag, type) && one_in(trial, 4)) return small_whole_float(trial, type);
  if (is_vector(dag, type) && one_in(trial, 2))
    return build_list(&(struct instance){.trial = trial, .depth = depth - 1}, NULL, type);
  return is_float(dag, type) ? new_argument(trial, type) : random_integer(trial, type, depth - 1);
}

/* One that reads all its bits, or only some, or takes it as an address. */
static void add_user(struct trial *trial, node_id value) {
  struct dag *dag = &trial->dag;
  dag_type type = node_type(dag, value);
  if (type == TYPE_I32 && one_in(trial, 4))
    value = dag_load(dag, TYPE_I8, value, (struct access){0});
  else if (type <= TYPE_I64 && one_in(trial, 2))
    value = with_random_constant(trial, random_of(trial, OP_AND, OP_AND, OP_SHL, OP_LSHR, OP_ASHR, OP_OR), value);
  add_result(trial, value);
}

void build_instance(struct trial *trial, const struct source_rule *rule) {
  struct instance instance = {.trial = trial, .rule = rule, .depth = random_of(trial, 0, 1, 1, 3)};
  dag_type type = result_type(trial, find_op(trial, random_choice(trial, &rule->pattern->choices)));
  add_user(trial, build_term(&instance, rule->pattern, type));
}
