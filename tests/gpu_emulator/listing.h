/* A code object's instructions, as llvm-objdump prints them. $LLVM_OBJDUMP names another than llvm-objdump-22. */
#pragma once

#include "code_object.h"
#include "instruction.h"

struct line {
  uint64_t address;
  const char *text, *encoding, *function;
  struct instruction *decoded;
};

struct listing {
  struct chip chip;
  char *output;
  struct line *lines; /* by address */
  size_t count;
};

/* The text depends on the wave size, so a code object has a listing for each. */
struct program {
  struct code_object object;
  struct listing listings[2];
};

/* Disassembles on first use. */
const struct listing *program_listing(struct program *program, unsigned lanes);
void program_release(struct program *program);

/* The line that starts at an address, or null. `guess` is tried first. */
struct line *listing_find(const struct listing *listing, uint64_t address, struct line *guess);

/* Decodes on first use. */
const struct instruction *listing_instruction(const struct listing *listing, struct line *line);
