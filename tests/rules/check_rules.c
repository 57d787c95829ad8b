/* check-rules SEED ROUNDS WHAT [OPS_DEF]: checks rewrites against the interpreter, from the root of the sources.
 *
 * WHAT is a rules file, each of whose rewrites must fire and be right, or the name of a kind of random program. A rule
 * is checked on ROUNDS functions, which depend on the seed and its text, and not on the compiler that built this. */
#include <stdio.h>
#include <stdlib.h>

#include "rules/support.h"
#include "tests/rules/trial.h"

enum { ATTEMPTS = 40000, PROGRAMS_PER_ROUND = 40, DIVISORS_PER_ROUND = 10 };

struct checker {
  struct rule_log log; /* first */
  uint64_t seed;
  uint32_t rounds;
  const struct source_rule *watched;
  bool has_fired;
  bool has_legal_types; /* for a rule that others pre-empt until then */
  struct arena lasting, arena;
  struct failure failure;
  struct compiler rules;
  struct trial trial;
  machine_array machines;
};

static void ignore_declining(struct rule_log *log, const struct rule *rule) {
  (void)log;
  (void)rule;
}

static void note_firing(struct rule_log *log, const struct rule *rule, struct dag *dag, const struct node *node,
                        node_id result) {
  (void)dag;
  (void)node;
  (void)result;
  struct checker *checker = (struct checker *)log;
  const struct source_rule *watched = checker->watched;
  checker->has_fired |= watched && rule->line == watched->line && same_text(rule->file, watched->path);
}

static void start(struct checker *checker) {
  arena_reset(&checker->arena, SIZE_MAX);
  start_trial(&checker->trial, &checker->arena,
              &checker->machines.items[random_below(&checker->trial, checker->machines.count)]);
}

static uint32_t check(struct checker *checker) {
  if (setjmp(checker->failure.jump)) {
    struct buffer text = {.arena = &checker->lasting};
    dag_print(&checker->trial.dag, &text);
    printf("%s\n%.*s", checker->failure.message, SPAN_ARGUMENTS(buffer_span(&text)));
    exit(1);
  }
  checker->trial.dag.has_legal_types = checker->has_legal_types;
  struct dag before = rewrite_trial(&checker->trial, &checker->log);
  return checker->watched && !checker->has_fired ? 0 : compare_trial(&checker->trial, &before);
}

static bool build_well_typed(struct checker *checker, const struct source_rule *rule) {
  if (setjmp(checker->failure.jump)) return false;
  start(checker);
  build_instance(&checker->trial, rule);
  finish_trial(&checker->trial);
  return true;
}

static bool run_program(struct checker *checker, void (*build)(struct trial *)) {
  if (setjmp(checker->failure.jump)) return false;
  start(checker);
  build(&checker->trial);
  finish_trial(&checker->trial);
  return check(checker);
}

static const struct {
  const char *name;
  void (*build)(struct trial *trial);
} programs[] = {{"accesses", build_accesses}, {"bytes", build_joined_bytes}, {"lanes", build_lanes},
                {"parameters", build_loop},   {"products", build_products},  {"loops", build_counted_loop}};

/* A rule whose C looks beyond its pattern needs whole programs to fire. */
static bool check_rule_fires(struct checker *checker, const struct source_rule *rule) {
  uint32_t firings = 0;
  checker->watched = rule;
  checker->trial.random = checker->seed + hash_bytes(rule->text, strlen(rule->text));
  for (uint32_t i = 0; i < ATTEMPTS && firings < checker->rounds; i++) {
    checker->has_fired = false;
    checker->has_legal_types = i > ATTEMPTS * 3 / 4 && (!firings || checker->has_legal_types);
    bool is_compared = i % 2 && (array_last(&rule->steps).is_try || (!firings && i > ATTEMPTS / 2))
                           ? run_program(checker, programs[i / 2 % COUNT_OF(programs)].build)
                           : build_well_typed(checker, rule) && check(checker);
    firings += is_compared;
  }
  if (!firings)
    printf("%s:%u: never fires: %s\nTeach tests/rules/instance.c to build what it needs.\n", rule->path, rule->line,
           rule->text);
  return firings;
}

static bool check_file(struct checker *checker, const char *path, const char *target_ops) {
  struct compiler *rules = &checker->rules;
  if (setjmp(checker->failure.jump)) {
    printf("%s:%u: %s\n", rules->path, rules->line, checker->failure.message);
    return false;
  }
  read_operations(rules, "dag/ops.def");
  if (target_ops) read_operations(rules, target_ops);
  read_rules(rules, path);
  uint32_t failures = 0;
  array_for_each (group, &rules->groups) {
    if (group->is_selection) continue;
    array_for_each (rule, &group->rules) failures += !check_rule_fires(checker, *rule);
  }
  return !failures;
}

static bool check_programs(struct checker *checker, void (*build)(struct trial *)) {
  uint32_t compared = 0, count = PROGRAMS_PER_ROUND * checker->rounds;
  for (uint32_t i = 0; i < count; i++) compared += run_program(checker, build);
  printf("%u of %u programs compared\n", compared, count);
  return compared > count / 2;
}

/* Every divisor of up to 8 bits on every dividend, and a sample of wider ones. */
static bool check_divisions(struct checker *checker) {
  struct trial *trial = &checker->trial;
  for (uint32_t i = 0; i < 4 * (255 + DIVISORS_PER_ROUND * checker->rounds); i++) {
    start(checker);
    dag_type type =
        i / 4 < 255 ? TYPE_I8 : random_of(trial, 2, 3, 4, 5, TYPE_I16, TYPE_I32, TYPE_I32, TYPE_I64, TYPE_I64);
    uint64_t divisor = i / 4 < 255        ? i / 4 + 1
                       : one_in(trial, 2) ? random_below(trial, 1000)
                                          : random_number(trial, type);
    node_id x = new_argument(trial, type);
    unsigned shift = random_of(trial, OP_LSHR, OP_ASHR);
    if (type != TYPE_I8 && one_in(trial, 2)) x = dag_with_const(&trial->dag, shift, x, random_below(trial, type));
    /* Errors show first just below the largest multiple of the divisor. */
    trial->last_constant = divisor ? (low_mask(type - i % 2) / divisor) * divisor - 1 : 0;
    add_result(trial, dag_with_const(&trial->dag, OP_UDIV + i % 4, x, (int64_t)divisor));
    finish_trial(trial);
    check(checker);
  }
  return true;
}

static bool check_named(struct checker *checker, const char *what, const char *target_ops) {
  for (size_t i = 0; i < COUNT_OF(programs); i++)
    if (same_text(what, programs[i].name)) return check_programs(checker, programs[i].build);
  return same_text(what, "divisions") ? check_divisions(checker) : check_file(checker, what, target_ops);
}

int main(int argc, char **argv) {
  if (argc < 4) return 2;
  static struct checker checker = {.log = {ignore_declining, note_firing}};
  arena_init(&checker.lasting, &system_allocator, &checker.failure);
  arena_init(&checker.arena, &system_allocator, &checker.failure);
  checker.rules.arena = &checker.lasting;
  checker.seed = strtoull(argv[1], NULL, 0) << 32;
  checker.rounds = (uint32_t)strtoul(argv[2], NULL, 0);
  checker.trial = (struct trial){.rules = &checker.rules, .random = checker.seed};
  checker.machines = test_machines(&checker.lasting, argv[4]);
  bool has_passed = check_named(&checker, argv[3], argv[4]);
  arena_destroy(&checker.arena);
  arena_destroy(&checker.lasting);
  return !has_passed;
}
