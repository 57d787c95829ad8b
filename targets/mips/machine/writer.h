/* Encoded instructions into a piece: bytes, relocations and, for assembly output, text. */
#pragma once

#include "targets/mips/machine/instructions.h"

struct mips_writer {
  struct fragment *fragment;
  struct piece *piece;
  bool has_text;
};

/* Each modifier's name in assembly, and the relocation that it asks for. */
struct mips_modifier_info {
  const char *opening, *closing;
  uint32_t type;
};

extern const struct mips_modifier_info mips_modifiers[MIPS_MODIFIER_COUNT];

/* The 16 bits that a modifier takes from a number. */
uint32_t mips_modified_bits(unsigned modifier, int64_t value);

/* As assembly spells it. */
struct span mips_describe(const struct fragment *fragment, unsigned modifier, symbol_ref symbol, int64_t addend);

/* Appends one line. The fields of `word` give the operands, except that `expression`, unless empty, stands for the
 * target or the relocatable one. */
void mips_print_instruction(struct buffer *text, unsigned opcode, uint32_t word, struct span expression);

void mips_write(struct mips_writer *writer, unsigned opcode, uint32_t word);

/* The same, for a word that is to be patched; `expression` says in the text what with. */
void mips_write_described(struct mips_writer *writer, unsigned opcode, uint32_t word, struct span expression);

/* The same, with a relocation of the target or the relocatable field, which holds zero. */
void mips_write_relocated(struct mips_writer *writer, unsigned opcode, uint32_t word, unsigned modifier,
                          symbol_ref symbol, int64_t addend);

/* Tells the linker that the next instruction jumps to `callee`, so that it may branch there instead. */
void mips_write_call_hint(struct mips_writer *writer, symbol_ref callee);

/* Replaces the bits under `mask` in the word at `offset`. */
void mips_patch(const struct fragment *fragment, struct piece *piece, uint64_t offset, uint32_t mask, uint32_t bits);

/* Sets the target of the branch at `offset`. False if it is out of reach. */
bool mips_patch_branch(const struct fragment *fragment, struct piece *piece, uint64_t offset, unsigned opcode,
                       uint64_t target);

/* Relocates it instead. */
void mips_relocate_branch(const struct fragment *fragment, struct piece *piece, uint64_t offset, unsigned opcode,
                          symbol_ref symbol, int64_t addend);

/* For a finished piece. Without addends in the entries, a linker gets the low bits of a high part's addend from the
 * next low part of the same symbol, so this orders them. */
void mips_pair_relocations(const struct fragment *fragment, struct piece *piece);

/* Around a piece's text: sets the CPU, and keeps other assemblers from changing the code. */
void mips_start_text(struct mips_writer *writer, const struct mips_subtarget *cpu);
void mips_end_text(struct mips_writer *writer);
