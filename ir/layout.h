/* A parsed `target datalayout`. */
#pragma once

#include "base/arena.h"

/* Alignments are in bytes. */
struct ir_layout_rule {
  char letter;  /* 'i', 'f', 'v', 'a' or 'p' */
  uint32_t key; /* the width, or a pointer's address space */
  uint32_t pointer_bits, index_bits;
  uint32_t alignment, preferred_alignment;
};

struct ir_layout {
  bool big_endian;
  uint32_t stack_alignment; /* or 0 */
  uint32_t alloca_space, global_space, program_space;
  uint32_t rule_count;
  struct ir_layout_rule rules[64];
};

/* A module's own datalayout, which may be partial or empty, with what it leaves out from the target's. */
struct span ir_layout_complete(struct span own, struct span target, struct arena *arena);

void ir_layout_parse(struct ir_layout *layout, struct span text, struct failure *failure);

/* The rule for pointers into an address space. Never NULL. */
const struct ir_layout_rule *ir_layout_pointer(const struct ir_layout *layout, uint32_t address_space);
