/* An instruction, decoded from its disassembly, and the tables that give it meaning. */
#pragma once

#include "formats.h"

/* One numbering for all registers. */
enum {
  SGPR_COUNT = 106,
  VCC = 106,
  FIRST_TTMP = 108,
  M0 = 124,
  EXEC = 126,
  FLAT_SCRATCH = 128,
  SCC = 130,
  VCCZ = 131, /* this and the next are set before each instruction */
  EXECZ = 132,
  FIRST_VGPR = 136,
  FIRST_AGPR = FIRST_VGPR + 256,
  REGISTER_COUNT = FIRST_AGPR + 256,
};

enum kind { UNTYPED, UNSIGNED, SIGNED, FLOATING, BRAIN, HALF_PAIR, BRAIN_PAIR, LANE_MASK };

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
  bool literal; /* a constant that takes a word of its own */
  bool inline_float;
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
  X(IDXEN, "idxen", 0) X(GLC, "glc", 0) X(SC0, "sc0", 0) X(TH, "th", 0) X(LDS, "lds", 0) \
  X(CLAMP, "clamp", 0) X(MUL, "mul", 0) X(DIV, "div", 0) X(OP_SEL, "op_sel", 1) \
  X(OP_SEL_HI, "op_sel_hi", 1) X(NEG_LO, "neg_lo", 1) X(NEG_HI, "neg_hi", 1) X(DST_SEL, "dst_sel", 0) \
  X(DST_UNUSED, "dst_unused", 0) X(SRC0_SEL, "src0_sel", 0) X(SRC1_SEL, "src1_sel", 0) X(QUAD_PERM, "quad_perm", 2) \
  X(DPP8, "dpp8", 3) X(ROW_SHL, "row_shl", 0) X(ROW_SHR, "row_shr", 0) X(ROW_ROR, "row_ror", 0) \
  X(WAVE_SHL, "wave_shl", 0) X(WAVE_SHR, "wave_shr", 0) X(WAVE_ROL, "wave_rol", 0) X(WAVE_ROR, "wave_ror", 0) \
  X(ROW_MIRROR, "row_mirror", 0) X(ROW_HALF_MIRROR, "row_half_mirror", 0) X(ROW_BCAST, "row_bcast", 0) \
  X(ROW_NEWBCAST, "row_newbcast", 0) X(ROW_SHARE, "row_share", 0) X(ROW_XMASK, "row_xmask", 0) \
  X(ROW_MASK, "row_mask", 0) X(BANK_MASK, "bank_mask", 0) X(BOUND_CTRL, "bound_ctrl", 0) X(FI, "fi", 0) \
  X(CBSZ, "cbsz", 0) X(ABID, "abid", 0) X(BLGP, "blgp", 0) X(NEG, "neg", 1) X(INDEX_KEY, "index_key", 0) \
  X(BYTE_SEL, "byte_sel", 0) X(BITOP3, "bitop3", 0) X(VMCNT, "vmcnt", 0) X(LGKMCNT, "lgkmcnt", 0) \
  X(EXPCNT, "expcnt", 0) \
  X(DMASK, "dmask", 0) X(DIM, "dim", 0) X(UNORM, "unorm", 0) X(DA, "da", 0) X(A16, "a16", 0) X(D16, "d16", 0) \
  X(TFE, "tfe", 0) X(LWE, "lwe", 0) X(FORMAT, "format", 0) X(GDS, "gds", 0)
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
  KEEPS_HIGH_HALF = 1 << 3, /* despite CLEARS_HIGH_HALF */
  DOT = 1 << 4,             /* dot products have a pipeline of their own */
  MATRIX = 1 << 5,          /* MFMA and WMMA */
  ONE_LANE = 1 << 6,        /* moves between a lane and an SGPR */
  PERMUTES = 1 << 7,        /* v_permlane */
  ONCE = 1 << 8,            /* a vector opcode that works on scalars, whatever EXEC is */
  WRITES_EXEC = 1 << 9,     /* besides any result in the text */
  SAVES_EXEC = 1 << 10,     /* the result in the text gets the old EXEC */
  INDEXES_SOURCE = 1 << 11, /* M0 is added to the first source's number */
  INDEXES_RESULT = 1 << 12, /* and to the result's */
  STORES = 1 << 13,         /* or is atomic */
  MAY_RETURN = 1 << 14,     /* an atomic that has a result if a modifier asks for it */
  SYMBOLIC = 1 << 15,       /* the text's operands are ignored */
  IDLES = 1 << 16,          /* s_nop */
  ENDS_PATH = 1 << 17,      /* the next instruction to run is never the next in the text */
  BRANCHES = 1 << 18,       /* to a label */
  LEAVES_FUNCTION = 1 << 19,
  MIXED = 1 << 20,         /* v_fma_mix */
  SHIFTS_RESULT = 1 << 21, /* into part of its register */
  SHIFTS_PAIR = 1 << 22,   /* a 64-bit vector shift */
  FUSED = 1 << 23,         /* a multiply-add */
  AWAITS_ALU = 1 << 24,    /* s_waitcnt_depctr */
  AWAITS_BARRIER = 1 << 25,
  SENDS_MESSAGE = 1 << 26,
  FILLS_LDS = 1 << 27, /* a load that has no result in registers */
  SAMPLES = 1 << 28,
  INVALIDATES = 1 << 29, /* a cache that loads in flight would fill again */
  WRITES_BACK = 1 << 30,
};

enum counter { LOAD_COUNT, STORE_COUNT, SAMPLE_COUNT, LDS_COUNT, SCALAR_COUNT, EXPORT_COUNT, COUNTER_COUNT };

struct wave;
struct instruction;
struct batch;

/* `names` holds shell patterns, without the encoding's suffix; the first opcode that matches is taken.
 * `signature` types the operands, as in "u32 mask = u32 u32": results, then sources, in the text's order. `T` is the
 * last type in the mnemonic, and `T32` is its kind at another width. `label` is a branch target. `dest`, `vcc`, `exec`,
 * `scc` and `m0` add operands that the text leaves out, and any further operands in the text are untyped sources. */
struct opcode {
  const char *names, *signature;
  enum unit unit;
  unsigned flags;
  void (*execute)(struct wave *wave, const struct instruction *instruction);
  void (*evaluate)(struct batch *batch);
  /* Reads more facts from the mnemonic. Returns what is wrong, if anything. */
  const char *(*prepare)(struct instruction *instruction, const struct chip *chip);
};

/* Each ends with an empty entry. */
extern const struct opcode scalar_opcodes[], control_opcodes[], synchronizing_opcodes[], integer_opcodes[],
    float_opcodes[], cross_lane_opcodes[], matrix_opcodes[], conversion_opcodes[], texel_opcodes[], image_opcodes[],
    memory_opcodes[];

enum addressing { BY_SCALAR, BY_SCALAR_BUFFER, BY_GLOBAL, BY_FLAT, BY_SCRATCH, BY_BUFFER, BY_LDS, BY_IMAGE };

struct access {
  enum addressing addressing;
  unsigned size;            /* in bytes */
  unsigned pair_stride;     /* for LDS instructions with two addresses */
  unsigned data;            /* which source holds what is stored */
  unsigned transposed_bits; /* the size of the elements that a transposing load moves between lanes */
  enum half half;
  bool is_signed, by_lane; /* `addtid`: the lane's number stands for an address register */
  const struct atomic *atomic;
};

struct matrix_shape {
  unsigned size, depth, blocks, passes; /* `blocks` products of size x depth by depth x size */
  const struct format *a, *b, *output;
  enum { NOT_MATRIX, XDL, SGEMM, DGEMM, WMMA } pipeline;
  bool sparse, scaled, mixed; /* `mixed`: modifiers give the formats of A and B */
};

struct conversion {
  const struct format *from, *to;
  unsigned count, inputs;        /* the elements are dealt out over that many sources */
  unsigned from_start, to_start; /* in bits */
  bool scaled, stochastic;
};

/* Sets of rows of hazards.def. */
enum { MAX_HAZARDS = 64 };
struct hazard_rows {
  uint64_t as_first, as_leader, as_second, ended; /* a leader is first in a hazard that no register carries */
  bool lasting;
};

struct instruction {
  uint64_t address; /* before loading */
  unsigned size;
  uint32_t word, second_word; /* of its encoding, for fields that the text gives only by name */
  const char *text, *function;
  const char *problem; /* why it cannot run */
  char name[48];
  const struct opcode *opcode;
  const struct instruction *original; /* itself, unless this is a copy with indexed registers */
  struct instruction *partner;        /* the second half of a dual-issue pair */
  enum unit unit;
  unsigned flags; /* the opcode's, and any that the mnemonic adds */
  bool packed, dpp, sdwa;
  unsigned result_count, source_count;
  struct operand results[3], sources[16];
  uint64_t present;
  int32_t modifiers[MODIFIER_COUNT];
  unsigned awaited; /* the counters that it waits for, until each has `left` */
  uint8_t left[COUNTER_COUNT];
  struct hazard_rows hazards;
  struct access access;
  struct matrix_shape matrix;
  struct conversion conversion;
};

static inline bool has(const struct instruction *instruction, enum modifier modifier) {
  return bit(instruction->present, modifier);
}

static inline bool is(const struct instruction *instruction, unsigned flags) { return instruction->flags & flags; }

static inline bool is_valu(const struct instruction *instruction) { return instruction->unit == VALU; }
static inline bool is_vmem(const struct instruction *instruction) {
  return instruction->unit == VMEM || instruction->unit == FLAT;
}

static inline bool uses_resource(const struct instruction *instruction) {
  return instruction->access.addressing == BY_BUFFER || instruction->access.addressing == BY_IMAGE;
}

static inline uint64_t branch_target(const struct instruction *instruction) {
  return instruction->address + instruction->size + 4 * sign_extend(instruction->word, 16);
}

/* The fields of s_waitcnt_depctr. */
enum alu_counter { SA_SDST = 0x1, VA_VCC = 0x2, VA_SDST = 0xe00, VA_VDST = 0xf000 };

static inline bool awaits_alu(const struct instruction *instruction, enum alu_counter counter) {
  return is(instruction, AWAITS_ALU) && !(instruction->word & counter);
}

enum { MESSAGE_FREE_VGPRS = 3, TRAP_ABORT = 2 };

static inline bool frees_vgprs(const struct instruction *instruction) {
  return is(instruction, SENDS_MESSAGE) && field(instruction->word, 0, 16) == MESSAGE_FREE_VGPRS;
}

/* Whether the result overlaps one of the reader's first few sources. */
static inline bool clobbers_source(const struct instruction *writer, const struct instruction *reader,
                                   unsigned sources) {
  for (unsigned i = 0; i < sources; i++)
    if (overlap(&writer->results[0], &reader->sources[i])) return true;
  return false;
}

/* Fills in everything else from `text`, or sets `problem`. */
void decode(struct instruction *instruction, const struct chip *chip);

void find_hazards(struct instruction *instruction, const struct chip *chip);

/* What the chip forbids though it can be encoded, or null. */
const char *broken_constraint(const struct instruction *instruction, const struct chip *chip);
