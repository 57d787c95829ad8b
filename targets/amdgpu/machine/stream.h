/* AMDGPU's item stream. Expansion makes it, the passes of pipeline/ insert into it, and it is encoded as it then
 * stands. */
#pragma once

#include "base/bitset.h"
#include "targets/amdgpu/machine/item.h"
#include "targets/amdgpu/object/function.h"

/* From the stack pointer on entry, a function's frame holds its stack arguments, the registers that it saves, and then
 * its slots. A kernel's has only slots, from address 0. */
struct amdgpu_frame {
  uint32_t size;                   /* bytes for each lane */
  register_id base, argument_base; /* of slots; NO_REGISTER in a kernel */
  bool moves_stack, is_realigned;
  uint32_t alignment, save_offset, save_end;
  ARRAY(register_id) saved_sgprs; /* in the first lanes */
  ARRAY(register_id) saved_vgprs;
  ARRAY(register_id) whole_vgprs; /* those whose inactive lanes it changes; first come those that hold SGPRs */
  uint32_t
      *slot_lanes; /* by slot: one more than the first lane of a scalar spill, the first AGPR of a vector one, or 0 */
  uint32_t register_lanes; /* those in VGPRs; the later ones are in memory */
  uint32_t scalar_words;   /* of that memory, which ends at `save_end` */
  uint32_t scalar_spills, vector_spills;
};

typedef struct amdgpu_stream {
  STREAM_HEAD;
  const struct amdgpu_subtarget *gpu;
  const struct amdgpu_chip *chip;
  struct amdgpu_function *function;
  struct amdgpu_frame frame;
  bool has_asm;

  /* Temporaries, chosen on first use from the registers that allocation left alone, and added to code->written. */
  register_id scalar_temporaries[2], vector_temporary;

  uint32_t block_end;       /* of the instruction being expanded */
  uint32_t next_scc_access; /* the first instruction after that one that reads or sets SCC, once it is asked for */

  ARRAY(symbol_ref) callees;
  bool calls_indirectly;
} item_stream;

#include "machine/stream/stream.h"

static inline struct amdgpu_stream *amdgpu_stream_of(const struct machine_code *code) {
  return ((const struct amdgpu_function *)code->function->target_state)->stream;
}

/* A source for amdgpu_put: a register, or this. */
#define CONSTANT(bits) (1ULL << 32 | (uint32_t)(bits))

static inline struct item *amdgpu_add_item(struct amdgpu_stream *stream, unsigned opcode) {
  return append_item(stream, opcode);
}

/* What the stack registers are multiplied by, as a shift. */
static inline unsigned amdgpu_stack_shift(const struct amdgpu_chip *chip) {
  return chip->has_flat_scratch ? 0 : log2_floor(chip->wave_size);
}

/* stream.c */

/* The pass that lays out the frame and expands the code. It follows each AMDGPU_ASM with its instructions, flagged
 * ITEM_IN_ASM, and sets its `extra` to the most bytes that it takes. Later passes see those items, but insert nothing
 * among them and do not encode them. */
void amdgpu_make_stream(struct machine_code *code);

/* insert_item and commit_insertions, compiled once for all passes. */
struct item *amdgpu_insert(struct amdgpu_stream *stream, uint32_t position, unsigned opcode);
void amdgpu_commit_insertions(struct amdgpu_stream *stream);

/* expand.c */

void amdgpu_expand(struct amdgpu_stream *stream);

/* Appends an ALU instruction; 0 stands for an operand that it lacks. The item is valid until the next. */
struct item *amdgpu_put(struct amdgpu_stream *stream, unsigned opcode, unsigned result, uint64_t a, uint64_t b);

void amdgpu_put_wait(struct amdgpu_stream *stream, unsigned what);

/* On entry and before a return, for all that the other side of a call does not wait for. */
void amdgpu_put_boundary_wait(struct amdgpu_stream *stream);

void amdgpu_put_trap(struct amdgpu_stream *stream);

/* moves.c */

void amdgpu_copy(struct amdgpu_stream *stream, unsigned to, unsigned from, unsigned units);
void amdgpu_swap(struct amdgpu_stream *stream, unsigned a, unsigned b, unsigned units);
void amdgpu_put_address(struct amdgpu_stream *stream, unsigned to, struct symbol_use use, bool is_in_got);

/* Makes what s_getpc_b64 left in a pair a whole address. It keeps SCC. */
void amdgpu_extend_pc(struct amdgpu_stream *stream, unsigned pair);

/* False if it is not one of the instructions that only move values. */
bool amdgpu_expand_move(struct amdgpu_stream *stream, const struct instruction *instruction,
                        const struct operand *operands);

/* A private address: the sum of those of its parts that are set. */
struct private_place {
  register_id frame, scalar, vector; /* `frame` is scaled as the stack pointer is */
  int64_t offset;
};

/* `opcode` is a PRIVATE_ row, and `data` its result or data. */
void amdgpu_put_private(struct amdgpu_stream *stream, unsigned opcode, unsigned data, struct private_place place,
                        unsigned modifiers);

/* frame.c */

register_id amdgpu_scalar_temporary(struct amdgpu_stream *stream, unsigned pair);
register_id amdgpu_vector_temporary(struct amdgpu_stream *stream);

/* Adds to code->reserved, before allocation. */
void amdgpu_reserve_registers(struct machine_code *code);

void amdgpu_lay_out_frame(struct amdgpu_stream *stream);
struct private_place amdgpu_slot_place(const struct amdgpu_stream *stream, uint32_t slot, int64_t offset);
void amdgpu_put_prologue(struct amdgpu_stream *stream);

/* It keeps the first scalar temporary. */
void amdgpu_put_epilogue(struct amdgpu_stream *stream);

void amdgpu_expand_spill(struct amdgpu_stream *stream, const struct instruction *instruction,
                         const struct operand *operands);

/* preload.c */

/* What comes before the code of a kernel whose arguments are preloaded; for any other function nothing. */
void amdgpu_write_preload_header(const struct amdgpu_stream *stream, struct piece *piece);

/* memory_model.c */

void amdgpu_expand_fence(struct amdgpu_stream *stream, unsigned fence);
