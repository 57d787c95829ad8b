/* A code object's instructions, as llvm-objdump prints them. $LLVM_OBJDUMP names another than llvm-objdump-22. */
#pragma once

#include "instruction.h"

struct line {
  uint64_t address;
  const char *text, *encoding, *function;
  struct instruction *decoded;
};

struct listing {
  const struct chip *chip;
  char *output;
  struct line *lines; /* by address */
  size_t count;
};

void listing_read(struct listing *listing, const struct code_object *object);
void listing_release(struct listing *listing);

/* The line that starts at an address, or null. `guess` is tried first. */
struct line *listing_find(const struct listing *listing, uint64_t address, struct line *guess);

/* Decodes on first use. */
const struct instruction *listing_instruction(const struct listing *listing, struct line *line);
