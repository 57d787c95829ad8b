/* Random programs must print the same before and after allocation and layout, and satisfy the checker.
 * `allocation_test FIRST COUNT` tries other seeds, and prints the code of one that fails. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

#include "isel/machine/allocate.h"
#include "isel/machine/allocate/check.h"
#include "isel/machine/layout.h"
#include "tests/regalloc/toy.h"

#include <cmocka.h>
#undef fail /* cmocka's hides ours */

static uint64_t first_seed, seed_count = 1500;

struct trial {
  struct failure failure;
  struct arena arena;
  struct machine_code *code, *before;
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

static void for_each_seed(void (*action)(struct trial *trial)) {
  struct trial trial;
  arena_init(&trial.arena, &system_allocator, &trial.failure);
  for (uint64_t seed = first_seed; seed < first_seed + seed_count; seed++) {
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
}

static void expect_same_output(struct trial *trial) {
  ensure(&trial->failure, toy_run(trial->code) == toy_run(trial->before));
}

static void allocate_and_lay_out(struct trial *trial) {
  allocate_registers(trial->code);
  expect_same_output(trial);
  lay_out_blocks(trial->code);
  expect_same_output(trial);
}

static void programs_keep_their_meaning(void **state) {
  (void)state;
  for_each_seed(allocate_and_lay_out);
}

int main(int argc, char **argv) {
  if (argc == 3) {
    first_seed = strtoull(argv[1], NULL, 0);
    seed_count = strtoull(argv[2], NULL, 0);
  }
  const struct CMUnitTest tests[] = {cmocka_unit_test(programs_keep_their_meaning)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
