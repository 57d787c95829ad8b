/* An instruction, decoded from its disassembly, and the tables that give it meaning. */
#pragma once

#include "code_object.h"

/* One numbering for all registers. */
enum {
  SGPR_COUNT = 106,
  VCC = 106,
  FLAT_SCRATCH = 108,
  M0 = 124,
  EXEC = 126,
  FIRST_VGPR = 128,
  FIRST_AGPR = FIRST_VGPR + 256,
  REGISTER_COUNT = FIRST_AGPR + 256,
};

enum kind { UNTYPED, UNSIGNED, SIGNED, FLOATING, HALF_PAIR, LANE_MASK };

struct type {
  enum kind kind;
  unsigned bits;
};

enum half { WHOLE, LOW_HALF, HIGH_HALF };

/* Registers, or a constant if `count` is zero. `off` and `null` are the constant 0. */
struct operand {
  unsigned first, count;
  uint64_t constant;
  struct type type;
  enum half half;
  bool negate, absolute, sign_extend;
  bool literal;  /* a constant that takes a word of its own */
  bool absent;   /* `off` or `null` */
  bool implicit; /* not in the text */
};

static inline bool is_vector(const struct operand *operand) { return operand->count && operand->first >= FIRST_VGPR; }
static inline bool is_scalar(const struct operand *operand) { return operand->count && operand->first < FIRST_VGPR; }

static inline bool overlap(const struct operand *a, const struct operand *b) {
  return a->count && b->count && a->first < b->first + b->count && b->first < a->first + a->count;
}

/* Each modifier's name in the text, and the bits that each item of its list takes. */
/* clang-format off */
#define MODIFIERS(X) \
  X(OFFSET, "offset", 0) X(OFFSET0, "offset0", 0) X(OFFSET1, "offset1", 0) X(OFFEN, "offen", 0) \
  X(IDXEN, "idxen", 0) X(GLC, "glc", 0) X(SLC, "slc", 0) X(DLC, "dlc", 0) \
  X(SCC, "scc", 0) X(SC0, "sc0", 0) X(SC1, "sc1", 0) X(NT, "nt", 0) \
  X(CLAMP, "clamp", 0) X(MUL, "mul", 0) X(DIV, "div", 0) X(OP_SEL, "op_sel", 1) \
  X(OP_SEL_HI, "op_sel_hi", 1) X(NEG_LO, "neg_lo", 1) X(NEG_HI, "neg_hi", 1) X(DST_SEL, "dst_sel", 0) \
  X(DST_UNUSED, "dst_unused", 0) X(SRC0_SEL, "src0_sel", 0) X(SRC1_SEL, "src1_sel", 0) X(QUAD_PERM, "quad_perm", 2) \
  X(DPP8, "dpp8", 3) X(ROW_SHL, "row_shl", 0) X(ROW_SHR, "row_shr", 0) X(ROW_ROR, "row_ror", 0) \
  X(WAVE_SHL, "wave_shl", 0) X(WAVE_SHR, "wave_shr", 0) X(WAVE_ROL, "wave_rol", 0) X(WAVE_ROR, "wave_ror", 0) \
  X(ROW_MIRROR, "row_mirror", 0) X(ROW_HALF_MIRROR, "row_half_mirror", 0) X(ROW_BCAST, "row_bcast", 0) X(ROW_NEWBCAST, "row_newbcast", 0) \
  X(ROW_SHARE, "row_share", 0) X(ROW_XMASK, "row_xmask", 0) X(ROW_MASK, "row_mask", 0) X(BANK_MASK, "bank_mask", 0) \
  X(BOUND_CTRL, "bound_ctrl", 0) X(FI, "fi", 0) X(CBSZ, "cbsz", 0) X(ABID, "abid", 0) \
  X(BLGP, "blgp", 0) X(VMCNT, "vmcnt", 0) X(LGKMCNT, "lgkmcnt", 0) X(EXPCNT, "expcnt", 0)
/* clang-format on */

#define MODIFIER_CONSTANT(name, text, bits) MOD_##name,
enum modifier { MODIFIERS(MODIFIER_CONSTANT) MODIFIER_COUNT };

/* The values of SDWA's modifiers. */
enum { BYTE_0, BYTE_1, BYTE_2, BYTE_3, WORD_0, WORD_1, DWORD, UNUSED_PAD, UNUSED_SEXT, UNUSED_PRESERVE };

enum unit { SALU, VALU, SMEM, VMEM, FLAT, LDS };

enum opcode_flag {
  TRANSCENDENTAL = 1 << 0,
  FLUSHES_F32 = 1 << 1,     /* whatever the mode */
  READS_DENORMALS = 1 << 2, /* whatever the mode */
  KEEPS_HIGH_HALF = 1 << 3, /* on gfx9, where most 16-bit results clear it */
  DOT = 1 << 4,             /* dot products have a pipeline of their own */
  MATRIX = 1 << 5,          /* MFMA and WMMA */
  ONE_LANE = 1 << 6,        /* moves between a lane and an SGPR */
  PERMUTES = 1 << 7,        /* v_permlane */
  DIVIDE_FMAS = 1 << 8,     /* reads VCC early */
  WRITES_EXEC = 1 << 9,     /* besides any result in the text */
  SAVES_EXEC = 1 << 10,     /* the result in the text gets the old EXEC */
  INDEXES_SOURCE = 1 << 11, /* M0 is added to the first source's number */
  INDEXES_RESULT = 1 << 12, /* and to the result's */
  STORES = 1 << 13,         /* or is atomic */
  MAY_RETURN = 1 << 14,     /* an atomic that has a result if it has `glc` or `sc0` */
  SYMBOLIC = 1 << 15,       /* the text's operands are ignored */
  PACING = 1 << 16,         /* waits, or changes the state that hazards and waits depend on */
  ENDS_PATH = 1 << 17,      /* the next instruction to run is never the next in the text */
  HARDWARE_REGISTER = 1 << 18,
  MIXED = 1 << 19,   /* v_fma_mix */
  NO_WORK = 1 << 20, /* v_nop, which never reaches the pipeline */
};

struct wave;
struct instruction;
struct lane;

/* `names` holds shell patterns, without the encoding's suffix; the first opcode that matches is taken.
 * `signature` types the operands, as in "u32 mask = u32 u32": results, then sources, in the text's order. `T` is the
 * last type in the mnemonic, and `T32` is its kind at another width. `label` is a branch target. `dest`, `vcc`, `exec`
 * and `m0` add operands that the text leaves out, and any further operands in the text are untyped sources. */
struct opcode {
  const char *names, *signature;
  enum unit unit;
  unsigned flags;
  void (*execute)(struct wave *wave, const struct instruction *instruction);
  uint64_t (*evaluate)(struct lane *lane);
  /* Reads more facts from the mnemonic. Returns what is wrong, if anything. */
  const char *(*prepare)(struct instruction *instruction, const struct chip *chip);
};

/* Each ends with an empty entry. */
extern const struct opcode scalar_opcodes[], control_opcodes[], integer_opcodes[], float_opcodes[],
    cross_lane_opcodes[], matrix_opcodes[], memory_opcodes[];

enum addressing { BY_SCALAR, BY_SCALAR_BUFFER, BY_GLOBAL, BY_FLAT, BY_SCRATCH, BY_BUFFER, BY_LDS };

struct access {
  enum addressing addressing;
  unsigned size;        /* in bytes */
  unsigned pair_stride; /* for LDS instructions with two addresses */
  unsigned data;        /* which source holds what is stored */
  enum half half;
  bool is_signed;
  const struct atomic *atomic;
};

struct matrix_shape {
  unsigned size, depth, blocks, passes; /* `blocks` products of size x depth by depth x size */
  const struct element *input, *output;
  bool extended; /* runs on the XDL pipeline */
};

struct instruction {
  uint64_t address; /* before loading */
  unsigned size;
  uint32_t word; /* the first of its encoding, for fields that the text gives only by name */
  const char *text, *function;
  const char *problem; /* why it cannot run */
  char name[48];
  const struct opcode *opcode;
  const struct instruction *original; /* itself, unless this is a copy with indexed registers */
  struct instruction *partner;        /* the second half of a dual-issue pair */
  unsigned flags;                     /* the opcode's, and any that the mnemonic adds */
  bool packed, dpp, sdwa;
  unsigned result_count, source_count;
  struct operand results[3], sources[6];
  uint64_t present;
  int32_t modifiers[MODIFIER_COUNT];
  struct access access;
  struct matrix_shape matrix;
};

static inline bool has(const struct instruction *instruction, enum modifier modifier) {
  return bit(instruction->present, modifier);
}

static inline bool is(const struct instruction *instruction, unsigned flags) { return instruction->flags & flags; }

/* Whether the result overlaps one of the reader's first few sources. */
static inline bool clobbers_source(const struct instruction *writer, const struct instruction *reader,
                                   unsigned sources) {
  for (unsigned i = 0; i < sources; i++)
    if (overlap(&writer->results[0], &reader->sources[i])) return true;
  return false;
}

/* Fills in everything else from `text`, or sets `problem`. */
void decode(struct instruction *instruction, const struct chip *chip);

/* What the chip forbids though it can be encoded, or null. */
const char *broken_constraint(const struct instruction *instruction, const struct chip *chip);
