/* --check: the rules that need no values, along the paths that fall through and for some way past each branch. */
#include "launch.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { PAST_BRANCH = 48 };

struct checker {
  struct dispatch dispatch;
  struct wave *wave, *branched;
  size_t problems;
};

static void follow_branch(const struct checker *checker, const struct instruction *branch) {
  const struct listing *listing = checker->dispatch.listing;
  struct wave *wave = memcpy(checker->branched, checker->wave, offsetof(struct wave, scalar_loads));
  uint64_t address = branch_target(branch);
  struct line *line = NULL;
  for (unsigned left = PAST_BRANCH; left && (line = listing_find(listing, address, line)); left--, line++) {
    const struct instruction *instruction = wave->current = listing_instruction(listing, line);
    if (instruction->problem) return;
    check_instruction(wave, instruction);
    if (is(instruction, ENDS_PATH) && !is(instruction, BRANCHES)) return;
    address = is(instruction, ENDS_PATH) ? branch_target(instruction) : address + instruction->size;
  }
}

static void forget_path(struct wave *wave) {
  memset(&wave->waits, 0, sizeof wave->waits);
  memset(&wave->hazards, 0, sizeof wave->hazards);
}

static void check_function(struct checker *checker, struct line *line) {
  const struct listing *listing = checker->dispatch.listing;
  struct wave *wave = checker->wave;
  forget_path(wave);
  for (const char *function = line->function; line->function == function; line++) {
    if (strtoul(line->encoding, NULL, 16) == 0) continue; /* the linker's padding */
    if (strcmp(line->text, "s_code_end") == 0 && line > listing->lines && strcmp(line[-1].text, line->text) == 0)
      continue;
    const struct instruction *instruction = wave->current = listing_instruction(listing, line);
    if (instruction->problem) {
      fprintf(stderr, "0x%" PRIx64 ": %s: %s (in %s)\n", line->address, line->text, instruction->problem, function);
      checker->problems++;
    } else {
      check_instruction(wave, instruction);
      if (is(instruction, BRANCHES)) follow_branch(checker, instruction);
    }
    if (instruction->problem || is(instruction, ENDS_PATH)) forget_path(wave);
  }
}

/* Code outside a kernel is taken to have the first kernel's wave size, and every register. */
static unsigned enter_function(struct checker *checker, const char *name, unsigned usual_lanes) {
  struct dispatch *dispatch = &checker->dispatch;
  dispatch->sgprs = SGPR_COUNT;
  dispatch->vgprs = dispatch->agprs = FIRST_AGPR - FIRST_VGPR;
  checker->wave->current = NULL;
  if (!code_object_kernel(dispatch->object, name, &dispatch->kernel)) return usual_lanes;
  grant_registers(dispatch);
  return dispatch->kernel.lanes;
}

size_t check_code(struct program *program, unsigned usual_lanes) {
  struct checker checker = {
      {.object = &program->object}, allocate(sizeof(struct wave), 0), allocate(sizeof(struct wave), 0), 0};
  checker.wave->dispatch = &checker.dispatch;
  checker.wave->mode = low_mask(4) << MODE_DENORMALS;
  if (!usual_lanes) usual_lanes = code_object_lanes(&program->object);
  const struct listing *usual = program_listing(program, usual_lanes);
  for (const struct line *line = usual->lines; line < usual->lines + usual->count; line++) {
    if (line > usual->lines && line[-1].function == line->function) continue;
    const struct listing *listing = program_listing(program, enter_function(&checker, line->function, usual_lanes));
    struct line *first = listing_find(listing, line->address, NULL);
    checker.dispatch.listing = listing;
    checker.wave->chip = &listing->chip;
    if (first) check_function(&checker, first);
  }
  free(checker.wave);
  free(checker.branched);
  return checker.problems;
}
