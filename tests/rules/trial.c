#include "tests/rules/trial.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "combine/combine.h"
#include "combine/loops/loops.h"
#include "dag/known.h"
#include "dag/rebuild.h"

enum { EXHAUSTIVE_BITS = 8, SAMPLES = 16, GARBAGE_KINDS = 500, STEPS = 40 };

uint64_t random_bits(struct trial *trial) {
  trial->random += 0x9e3779b97f4a7c15ULL;
  uint64_t bits = mix_bits(mix_bits(trial->random));
  return bits ^ bits >> 32;
}

uint64_t random_number(struct trial *trial, uint32_t bits) {
  bits = min_u32(bits, 64);
  uint64_t power = 1ULL << random_below(trial, bits), last = trial->last_constant, sign = 1ULL << (bits - 1);
  uint64_t small = random_below(trial, bits), bytes = 8ULL * random_below(trial, bits / 8 + 1);
  uint64_t any = random_bits(trial), nudge = random_below(trial, 3) - 1ULL;
  uint64_t choices[] = {
      0,     1,     ~0ULL,           power,       power - 1,    -power,       sign + nudge,      small,
      small, bytes, low_mask(bytes), bits - last, last + nudge, bits + nudge, any & (power - 1), any};
  return choices[random_below(trial, COUNT_OF(choices))] & low_mask(bits);
}

static node_id leave_alone(struct dag *dag, const struct node *node) {
  (void)dag;
  (void)node;
  return 0;
}

void start_trial(struct trial *trial, struct arena *arena, const struct machine *machine) {
  static const struct dag_rules no_rules = {leave_alone, leave_alone};
  static const struct options options = {0};
  *trial = (struct trial){
      .function = {.target = machine->target, .options = &options, .arena = arena, .level = 2},
      .dag = {.target = machine->target, .rules = &no_rules, .function = &trial->function, .arena = arena},
      .rules = trial->rules,
      .machine = machine,
      .random = trial->random};
  if (machine->state_size) trial->function.target_state = arena_zeroed(arena, machine->state_size);
  dag_init(&trial->dag, 64, 0, false);
  trial->entry = site_finish(&(struct site_builder){.dag = &trial->dag}, OP_ENTRY);
  node_site(&trial->dag, node_at(&trial->dag, trial->entry))->outputs = trial->arguments;
}

node_id new_argument(struct trial *trial, dag_type type) {
  dag_ensure(&trial->dag, trial->argument_count < ARGUMENT_LIMIT);
  trial->arguments[trial->argument_count++] = (struct site_binding){.type = type};
  node_site(&trial->dag, node_at(&trial->dag, trial->entry))->output_count = trial->argument_count;
  return dag_result(&trial->dag, trial->entry, trial->argument_count - 1);
}

void add_result(struct trial *trial, node_id value) { array_push(trial->dag.arena, &trial->results, value); }

void finish_trial(struct trial *trial) {
  struct site_builder builder = {.dag = &trial->dag};
  array_for_each (result, &trial->results) site_input(&builder, *result, NO_REGISTER);
  site_finish(&builder, OP_RETURN);
  dag_finish(&trial->dag);
  dag_verify(&trial->dag, "building");
  dag_count_uses(&trial->dag);
}

static node_id fold_again(struct rebuild *rebuild, node_id id) {
  struct node node = rebuild->old.nodes[id];
  if (op_is(rebuild->dag, node.op, OP_LIST)) return rebuild_copy(rebuild, id);
  for (uint32_t i = 0; i < input_count(rebuild->dag, &node); i++) node.in[i] = rebuild->values[node.in[i]];
  return dag_make(rebuild->dag, node);
}

struct dag rewrite_trial(struct trial *trial, struct rule_log *log) {
  static const struct dag_rules folds = {combine_fold, leave_alone};
  struct dag before = trial->dag, *dag = &trial->dag;
  dag->rules = &folds;
  dag->rule_log = log;
  dag_rebuild(dag, &(struct rebuild_hooks){.node = fold_again}, NULL);
  dag_verify(dag, "folding");
  combine(dag);
  dag_verify(dag, "combining");
  reduce_loops(dag);
  dag_verify(dag, "reducing loops");
  dag_rebuild(dag, NULL, NULL);
  dag_verify(dag, "rebuilding");
  dag_count_uses(dag);
  return before;
}

struct comparison {
  struct trial *trial;
  struct dag before;
  struct arena *scratch;
  struct value arguments[ARGUMENT_LIMIT];
  bool has_garbage;
};

static void print_value(const struct dag *dag, const char *label, struct value value) {
  printf("%s:", label);
  for (uint32_t i = 0; i < lane_count(dag, value.type); i++) {
    printf(value.lanes[i].is_poison ? " poison " : " ");
    for (uint32_t word = value.lanes[i].bits.count; word--;) printf("%08" PRIx32, value.lanes[i].bits.words[word]);
  }
  printf("\n");
}

static _Noreturn void report(const struct comparison *comparison, const char *complaint) {
  struct buffer text = {.arena = comparison->scratch};
  dag_print(&comparison->before, &text);
  buffer_text(&text, "became\n");
  dag_print(&comparison->trial->dag, &text);
  printf("%s (%s)\n%.*s", complaint, comparison->trial->machine->name, SPAN_ARGUMENTS(buffer_span(&text)));
  for (uint32_t i = 0; i < comparison->trial->argument_count; i++)
    print_value(&comparison->before, "argument", comparison->arguments[i]);
  exit(1);
}

static enum run_outcome run(const struct comparison *comparison, const struct dag *dag, uint64_t garbage,
                            struct interpreter *interpreter) {
  *interpreter = (struct interpreter){.evaluator = {.dag = dag, .arena = comparison->scratch, .garbage = garbage},
                                      .arguments = comparison->arguments,
                                      .steps = STEPS,
                                      .evaluate_other = comparison->trial->machine->evaluate_other};
  return interpret(interpreter);
}

static void check_known_bits(struct comparison *comparison, const struct interpreter *run) {
  struct dag *dag = &comparison->before;
  for (node_id id = 1; id < dag->node_count; id++) {
    const struct value *value = run->values[id];
    if (!value || !value->lanes || op_is(dag, node_op(dag, id), OP_SITE)) continue;
    struct known known = known_bits(dag, id);
    for (uint32_t i = 0; i < lane_count(dag, value->type); i++) {
      struct big bits = value->lanes[i].bits;
      uint32_t width = lane_bits(dag, value->type);
      if (value->lanes[i].is_poison || width > 64) continue;
      if (!(big_low(bits) & known.zeros) && !(~big_low(bits) & known.ones) &&
          fits_signed(sign_extend(big_low(bits), width), width + 1 - known.sign_bits))
        continue;
      printf("node %" PRIu32 ": ", id);
      report(comparison, "its known bits are wrong");
    }
  }
}

/* All that a run shows, as one list of lanes: its results, then the bytes that either version wrote. */
typedef ARRAY(struct lane) lane_array;

static lane_array observe(const struct interpreter *run, const struct interpreter *versions) {
  struct arena *arena = run->evaluator.arena;
  lane_array lanes = {0};
  for (uint32_t i = 0; i < run->result_count; i++)
    for (uint32_t j = 0; j < lane_count(run->evaluator.dag, run->results[i].type); j++)
      array_push(arena, &lanes, run->results[i].lanes[j]);
  for (int version = 0; version < 2; version++) {
    array_for_each (address, &versions[version].written) {
      uint32_t byte = interpreted_byte(run, *address);
      array_push(arena, &lanes, (struct lane){big_of(arena, byte), byte == POISON_BYTE});
    }
  }
  return lanes;
}

/* A bit may differ only if the original's is poison, or depends on what is unspecified. */
static bool compare(struct comparison *comparison) {
  struct interpreter versions[2], other;
  if (run(comparison, &comparison->before, 0, &versions[0]) != RUN_RETURNED) return false;
  check_known_bits(comparison, &versions[0]);
  bool has_returned =
      run(comparison, &comparison->trial->dag, -(uint64_t)one_in(comparison->trial, 2), &versions[1]) == RUN_RETURNED;
  lane_array expected = observe(&versions[0], versions),
             wrong = has_returned ? observe(&versions[1], versions) : expected;
  bool differs = !has_returned;
  for (uint32_t i = 0; has_returned && i < expected.count; i++) {
    struct lane *lane = &wrong.items[i];
    lane->is_poison &= !expected.items[i].is_poison;
    lane->bits = big_xor(lane->bits, expected.items[i].is_poison ? lane->bits : expected.items[i].bits);
    differs |= lane->is_poison || !big_is_zero(lane->bits);
  }
  for (uint32_t kind = 0; differs && comparison->has_garbage && kind < GARBAGE_KINDS; kind++) {
    if (run(comparison, &comparison->before, kind ? kind : ~0ULL, &other) != RUN_RETURNED) return false;
    lane_array seen = observe(&other, versions);
    differs = !has_returned;
    for (uint32_t i = 0; has_returned && i < expected.count; i++) {
      struct lane *lane = &wrong.items[i];
      struct big varies = seen.items[i].is_poison ? lane->bits : big_xor(seen.items[i].bits, expected.items[i].bits);
      *lane =
          (struct lane){big_xor(lane->bits, big_and(lane->bits, varies)), lane->is_poison && !seen.items[i].is_poison};
      differs |= lane->is_poison || !big_is_zero(lane->bits);
    }
  }
  if (!differs) return true;
  for (int version = 0; version < 2; version++)
    for (uint32_t i = 0; i < versions[version].result_count; i++)
      print_value(&comparison->before, version ? "got" : "expected", versions[version].results[i]);
  report(comparison, has_returned ? "the rewritten function differs" : "the rewritten function does not return");
}

static struct big random_lane(struct trial *trial, struct arena *arena, uint32_t bits) {
  struct big number = big_of(arena, 0);
  for (uint32_t done = 0; done < bits; done += 64)
    number = big_or(number, big_shift(big_of_unsigned(arena, random_number(trial, bits - done)), done));
  return number;
}

/* Takes the bits of `*counter` if there is one. */
static void choose_arguments(struct comparison *comparison, uint32_t *counter) {
  struct trial *trial = comparison->trial;
  struct evaluator evaluator = {.dag = &trial->dag, .arena = comparison->scratch};
  for (uint32_t i = 0; i < trial->argument_count; i++) {
    struct value value = comparison->arguments[i] = new_value(&evaluator, trial->arguments[i].type);
    uint32_t bits = lane_bits(&trial->dag, value.type);
    for (uint32_t j = 0; j < lane_count(&trial->dag, value.type); j++) {
      value.lanes[j].bits = counter ? big_of_unsigned(evaluator.arena, *counter & low_mask(bits))
                                    : random_lane(trial, evaluator.arena, bits);
      value.lanes[j].is_poison = !counter && one_in(trial, 16);
      if (counter) *counter >>= bits;
    }
  }
}

uint32_t compare_trial(struct trial *trial, const struct dag *before) {
  struct arena scratch;
  arena_init(&scratch, &system_allocator, trial->dag.arena->failure);
  struct comparison comparison = {.trial = trial, .before = *before, .scratch = &scratch};
  for (node_id id = 1; id < comparison.before.node_count; id++) {
    const struct node *node = node_at(&comparison.before, id);
    comparison.has_garbage |= node->op == OP_UNDEF || node->op == OP_ANYEXT || node->op == OP_FREEZE ||
                              node->op == OP_EXTRACT || is_float(before, node->type) ||
                              (node->op == OP_LOAD && node_access(node).narrow);
  }
  uint32_t bits = 0, compared = 0;
  for (uint32_t i = 0; i < trial->argument_count; i++) bits += type_bits(&trial->dag, trial->arguments[i].type);
  uint32_t all = bits <= EXHAUSTIVE_BITS ? 1U << bits : 0;
  for (uint32_t i = 0; i < all + SAMPLES; i++) {
    uint32_t counter = i;
    choose_arguments(&comparison, i < all ? &counter : NULL);
    compared += compare(&comparison);
    arena_reset(&scratch, SIZE_MAX);
  }
  arena_destroy(&scratch);
  return compared;
}
