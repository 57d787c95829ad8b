/* Random programs must print the same before and after allocation and layout, and satisfy the checker.
 * `allocation_test FIRST COUNT` tries other seeds, and prints the code of one that fails. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

#include "machine/layout.h"
#include "machine/regalloc.h"
#include "machine/regalloc/check.h"
#include "machine/regalloc/state.h"
#include "tests/machine/toy.h"

#include <cmocka.h>
#undef fail /* cmocka's hides ours */

static uint64_t first_seed, seed_count = 1500;

struct trial {
  struct failure failure;
  struct arena arena;
  struct machine_code *code, *before;
  uint64_t seed;
  uint32_t variables_seen, frameless_returns, faults_caught;
};

/* False, with a message in the trial, if the action fails. */
static bool attempt(struct trial *trial, void (*action)(struct trial *trial)) {
  if (setjmp(trial->failure.jump)) return false;
  action(trial);
  return true;
}

static void print_code(const struct machine_code *code) {
  struct buffer text = {.arena = code->arena};
  machine_print(code, &text);
  printf("%.*s\n", SPAN_ARGUMENTS(buffer_span(&text)));
}

static struct trial for_each_seed(void (*action)(struct trial *trial)) {
  struct trial trial = {0};
  arena_init(&trial.arena, &system_allocator, &trial.failure);
  for (uint64_t seed = first_seed; seed < first_seed + seed_count; seed++) {
    trial.seed = seed;
    trial.code = &toy_generate(&trial.arena, seed)->code;
    trial.before = remember_code(trial.code);
    if (!attempt(&trial, action)) {
      print_code(trial.before);
      print_code(trial.code);
      printf("seed %llu\n", (unsigned long long)seed);
      assert_string_equal(trial.failure.message, "");
    }
    arena_reset(&trial.arena, SIZE_MAX);
  }
  arena_destroy(&trial.arena);
  return trial;
}

static void expect_same_output(struct trial *trial) {
  struct toy_result result = toy_run(trial->code);
  ensure(&trial->failure, result.printed == toy_run(trial->before).printed);
  trial->variables_seen += result.variables_seen;
  trial->frameless_returns += result.frameless_returns;
}

static void allocate_and_lay_out(struct trial *trial) {
  allocate_registers(trial->code);
  expect_same_output(trial);
  lay_out_blocks(trial->code);
  expect_same_output(trial);
}

static void programs_keep_their_meaning(void **state) {
  (void)state;
  struct trial totals = for_each_seed(allocate_and_lay_out);
  assert_true(totals.variables_seen > (first_seed ? 0 : seed_count / 8)); /* a few programs hold most of them */
  assert_true(totals.frameless_returns > 0);
}

static void allocate_by_intervals(struct trial *trial) {
  trial->code->function->level = 0;
  allocate_and_lay_out(trial);
}

static void intervals_may_stand_for_liveness(void **state) {
  (void)state;
  for_each_seed(allocate_by_intervals);
}

/* As in a giant function, some values or all of them stay in memory between blocks. */
static void allocate_with_little_liveness(struct trial *trial) {
  int64_t allowance = 2048 + 6 * (int64_t)(trial->code->instructions.count + trial->code->blocks.count);
  allocate_on_budget(trial->code, UINT32_MAX, (int64_t)(trial->seed % 97) - allowance);
  expect_same_output(trial);
}

static void liveness_may_run_out(void **state) {
  (void)state;
  for_each_seed(allocate_with_little_liveness);
}

/* The first run leaves the blocks that split edges last, which is no order for a second run. */
static void allocate_in_two_runs(struct trial *trial) {
  allocate_banks(trial->code, 1 << TOY_TUPLES);
  expect_same_output(trial);
  if (trial->code->blocks.count > trial->before->blocks.count) return;
  allocate_banks(trial->code, 1 << TOY_INTEGERS | 1 << TOY_ACCUMULATORS);
  expect_same_output(trial);
}

static void banks_are_allocated_apart(void **state) {
  (void)state;
  for_each_seed(allocate_in_two_runs);
}

static void check(struct trial *trial) { check_allocation(trial->before, trial->code, UINT32_MAX); }

/* Makes one inserted move read the wrong register. If that changes the output, the checker must object. */
static void spoil_a_move(struct trial *trial) {
  struct machine_code *code = trial->code;
  allocate_registers(code);
  for (uint32_t i = (uint32_t)(trial->seed % code->instructions.count); i < code->instructions.count; i++) {
    const struct instruction *move = &code->instructions.items[i];
    if (move->opcode != M_COPY && move->opcode != M_SPILL) continue;
    instruction_operands(code, move)[move->def_count].reg ^= 1;
    break;
  }
  if (toy_run(code).printed == toy_run(trial->before).printed) return;
  jmp_buf outer;
  memcpy(outer, trial->failure.jump, sizeof outer);
  bool passes = attempt(trial, check);
  memcpy(trial->failure.jump, outer, sizeof outer);
  ensure(&trial->failure, !passes);
  trial->faults_caught++;
}

static void checker_catches_faults(void **state) {
  (void)state;
  assert_true(for_each_seed(spoil_a_move).faults_caught > seed_count / 10);
}

int main(int argc, char **argv) {
  if (argc == 3) {
    first_seed = strtoull(argv[1], NULL, 0);
    seed_count = strtoull(argv[2], NULL, 0);
  }
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(programs_keep_their_meaning),      cmocka_unit_test(banks_are_allocated_apart),
      cmocka_unit_test(intervals_may_stand_for_liveness), cmocka_unit_test(liveness_may_run_out),
      cmocka_unit_test(checker_catches_faults),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
