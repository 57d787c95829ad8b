/* MSA and DSP.
 *
 * Lane 0 of an MSA register is its least significant, whatever the byte order, so on a big-endian target a bitcast
 * moves bytes. A DSP vector is the word that memory holds, in a general register, so its bitcasts are free. */
#pragma once

#include "targets/mips/select/select.h"

enum { MSA_BYTES = 16 };

static inline bool is_msa_type(dag_type type) { return type >= TYPE_V16I8 && type <= TYPE_V2F64; }
static inline bool is_dsp_type(dag_type type) { return type == TYPE_V4I8 || type == TYPE_V2I16; }

/* The log2 of a lane's bytes, which is also the distance of its opcode from that for bytes. */
static inline unsigned lane_size(dag_type type) { return log2_floor(fixed_types[type].bits) - 3; }

/* Each is false for a node that is not its own. */
bool select_msa(struct selection *s, const struct node *node);
bool select_dsp(struct selection *s, const struct node *node);

/* intrinsics.c. The immediate of an intrinsic node is an opcode, and its inputs are the instruction's. */
bool mips_lower_intrinsic(struct dag *dag, struct intrinsic_call *call);
bool select_intrinsic(struct selection *s, const struct node *node);

/* packed_lanes.c: rewrites all that moves the lanes of DSP vectors as arithmetic on words. */
void lower_packed_lanes(struct dag *dag);

/* constants.c */

/* The bytes of a register, from the least significant. */
struct vector_bytes {
  uint8_t bytes[MSA_BYTES];
  uint16_t defined; /* a bit for each; the others are zero */
};

/* Fills in the constant lanes, and returns whether all others are undefined. */
bool find_vector_bytes(const struct dag *dag, node_id id, struct vector_bytes *found);

/* Whether all lanes are one constant, and its value. */
bool match_splat(const struct dag *dag, node_id id, uint64_t *value);

struct operand make_vector_bytes(struct selection *s, struct operand result, const struct vector_bytes *constant);

/* lanes.c */
bool select_splat(struct selection *s, node_id scalar);
bool select_build_vector(struct selection *s, const struct node *node);
bool select_extract(struct selection *s, node_id vector, node_id index, bool zero_extends);
bool select_insert(struct selection *s, node_id vector, node_id scalar, node_id index);
bool select_shuffle(struct selection *s, node_id a, node_id b, const uint32_t *lanes);

/* Reverses the lanes of the size `narrow` within each of the size `wide`. */
bool select_reversal(struct selection *s, node_id vector, unsigned narrow, unsigned wide);
