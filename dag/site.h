/* What the graph and the machine code share: where values meet registers, and the frame's slots. */
#pragma once

#include "dag/node.h"
#include "object/fragment.h"

/* A register, by the target's numbering of its 1 to REGISTER_LIMIT - 1 units. A tuple goes by its first unit. */
typedef uint16_t register_id;
enum { NO_REGISTER, REGISTER_LIMIT = 896 };

struct register_set {
  uint64_t words[REGISTER_LIMIT / 64];
};

enum binding_kind {
  BIND_REGISTER,
  BIND_IMMEDIATE, /* asm only: a constant or a symbol, written into the text */
  BIND_MEMORY,    /* asm only: an address, written as a memory operand */
  BIND_LABEL      /* asm only: the symbol of a successor's label */
};

/* One input or output of a site. */
struct site_binding {
  dag_type type;
  register_id reg;        /* or NO_REGISTER for any of its class */
  uint8_t kind;           /* enum binding_kind */
  uint8_t register_class; /* the target's number for it, or 0 for the one that the type has */
  uint8_t tied_to;        /* of an input: one more than the output whose register it shares, or 0 */
  bool is_early;          /* of an output: written before all inputs are read */
};

/* `$N` in the text of an asm: `count` bindings from `first`, more than one if the value needs several registers. */
struct asm_operand {
  uint16_t first, count;
  bool is_output;
  int64_t number; /* of a constant; its binding has only the low 32 bits */
};

struct site {
  const struct site_binding *inputs; /* one for each input of the node; a call's first is its callee */
  const struct site_binding *outputs;
  uint32_t input_count, output_count;
  const struct register_set *clobbers; /* NULL for none */
  bool never_returns, never_throws;

  /* An invoke's last two outputs are the exception and its selector, defined on edge 1. Its action is one more than
   * an offset into frame.exceptions.actions, or 0 for a cleanup only. */
  uint32_t action;

  struct span text;
  const struct asm_operand *operands;
  uint32_t operand_count;
  const struct details *details; /* of an asm, for its errors */
};

enum slot_kind {
  SLOT_LOCAL,
  SLOT_PROTECTOR, /* the stack protector's, above all other locals */
  SLOT_SPILL,
  SLOT_INCOMING, /* at `offset` from the stack pointer on entry */
  SLOT_OUTGOING  /* at `offset` from the stack pointer at a call; only if the stack is not dynamic */
};

struct slot {
  uint64_t size;
  int64_t offset;
  uint8_t kind, align_log2;
};

/* The parts of the language-specific data area that do not depend on addresses. */
struct exception_tables {
  symbol_ref personality;
  struct buffer actions, filters; /* encoded as the Itanium ABI has them */
  ARRAY(symbol_ref) types;        /* selector N is types[N - 1]; 0 catches all */
};

struct frame {
  ARRAY(struct slot) slots;
  ARRAY(struct site) sites;
  struct exception_tables exceptions;
  uint64_t size;                    /* once it is laid out */
  struct details *size_warning;     /* under "warn-stack-size" or -print-stack-usage, else NULL */
  uint32_t outgoing_bytes;          /* the most that a call needs at the stack pointer */
  uint16_t prefix_nops, entry_nops; /* for a tracer to patch: before and after the function's symbol */
  bool has_dynamic_stack, needs_frame_pointer, calls_returns_twice, is_naked, needs_unwind_table;
};
