/* What tells one AMDGPU chip from another. chips.def has a row for each. Code asks a chip for a feature, an erratum or
 * an encoding; only tables go by its generation. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Instruction sets. Each has the opcodes of the one before, but for the changes that the rows name; GFX90A and GFX10_3
 * both descend from the original gfx9. GFX9_4 is what gfx942 and gfx950 have in common. */
enum amdgpu_generation {
  AMDGPU_GFX90A,
  AMDGPU_GFX9_4,
  AMDGPU_GFX942,
  AMDGPU_GFX950,
  AMDGPU_GFX10_3,
  AMDGPU_GFX11,
  AMDGPU_GFX11_5,
  AMDGPU_GFX12,
  AMDGPU_GENERATION_COUNT
};

/* Where the fields of an instruction lie. */
enum amdgpu_encodings {
  AMDGPU_GFX9_ENCODINGS,
  AMDGPU_GFX10_ENCODINGS,
  AMDGPU_GFX11_ENCODINGS,
  AMDGPU_GFX12_ENCODINGS,
  AMDGPU_ENCODINGS_COUNT
};

/* Those of AMDGPUUsage, "Memory Model". */
enum amdgpu_memory_model {
  AMDGPU_GFX90A_MODEL,
  AMDGPU_GFX942_MODEL,
  AMDGPU_GFX10_MODEL,
  AMDGPU_GFX11_MODEL,
  AMDGPU_GFX12_MODEL,
  AMDGPU_MODEL_COUNT
};

/* In quotes is the name that LLVM 22's AMDGPU.td or GCNSubtarget.h has for each. */
enum amdgpu_erratum {
  /* "shift64-high-reg": a 64-bit shift misreads an amount in the last VGPR of a block of eight. */
  AMDGPU_BUG_SHIFT64_HIGH_REGISTER = 1 << 0,
  /* "cvt-fp8-vop1-bug": a conversion from an 8-bit float misreads its source unless SDWA selects it. */
  AMDGPU_BUG_CVT_FP8_VOP1 = 1 << 1,
  /* "user-sgpr-init16-bug": in wave32, a kernel's SGPRs are filled wrongly unless there are at least 16. */
  AMDGPU_BUG_USER_SGPR_INIT16 = 1 << 2,
  /* "mad-intra-fwd-bug": v_mad_u64_u32 may write half its result before it has read its sources. */
  AMDGPU_BUG_MAD_INTRA_FORWARDING = 1 << 3,
  /* "priv-enabled-trap2-nop-bug": s_trap 2 does nothing in a wave that runs with privileges. */
  AMDGPU_BUG_TRAP2_IS_NOP = 1 << 4,
  /* "FlatScratchSVSSwizzleBug": a scratch access with two registers loses the carry out of the low two bits. */
  AMDGPU_BUG_SCRATCH_SWIZZLE = 1 << 5,
  /* "valu-trans-use-hazard": a transcendental's result may be read before it arrives. */
  AMDGPU_BUG_TRANS_USE = 1 << 6,
  /* "vcmpx-permlane-hazard": a permutation may not see the EXEC of the v_cmpx before it. */
  AMDGPU_BUG_VCMPX_PERMLANE = 1 << 7,
  /* "msaa-load-dst-sel-bug": image_msaa_load ignores the resource's choice of components. */
  AMDGPU_BUG_MSAA_LOAD_SELECT = 1 << 8,
  /* "VALUMaskWriteHazard": in wave64, a write to an SGPR that was read as a lane mask may not be seen. */
  AMDGPU_BUG_MASK_WRITE = 1 << 9,
  /* "VALUReadSGPRHazard": likewise for any SGPR that the vector unit has read. */
  AMDGPU_BUG_VALU_READS_SGPR = 1 << 10,
  /* "waits-before-system-scope-stores": such a store must not start while other accesses are under way. */
  AMDGPU_BUG_SYSTEM_STORE = 1 << 11,
};

/* Whether it has an instruction is in the instruction table: see amdgpu_has. */
struct amdgpu_chip {
  const char *name;
  uint8_t generation;   /* enum amdgpu_generation */
  uint8_t encodings;    /* enum amdgpu_encodings */
  uint8_t memory_model; /* enum amdgpu_memory_model */
  uint8_t elf_machine;
  uint8_t generic_version; /* of a target that stands for a family of chips, or 0 */
  uint32_t errata;         /* enum amdgpu_erratum */

  /* A row has the default wave size. Each function has a copy of the row, with its own size and the VGPRs for that. */
  uint8_t wave_size;
  uint8_t max_waves, vgpr_granule;
  uint16_t vgpr_file;         /* of one SIMD */
  uint8_t sgprs, extra_sgprs; /* that code may name, and that a wave gets beyond those it uses */
  uint32_t max_scratch;       /* bytes for each lane */
  uint32_t lds_bytes;         /* for a workgroup */

  /* Registers and operands */
  uint8_t constant_bus;   /* the SGPRs and literals that one vector instruction may read */
  bool has_long_literals; /* in the three-address encoding */
  bool has_sdwa;          /* see AMDGPU_SDWA */
  bool has_dpp8;          /* see AMDGPU_DPP8; such a chip can also fetch from inactive lanes */
  bool has_even_tuples;   /* of VGPRs */
  bool has_accumulators;
  bool has_packed_f32;
  bool has_scalar_floats;
  bool has_null_register;
  bool has_half_registers; /* a 16-bit operand names either half of a VGPR */
  bool has_dual_issue;
  bool compares_only_to_exec; /* v_cmpx has no other result */
  bool negates_dgemm_sources; /* with the bits that are BLGP in other MFMAs */
  bool zero_extends_pc;       /* s_getpc_b64 gives 48 bits */
  bool shares_sgprs;          /* waves take theirs from one file, so fewer let more waves run; otherwise each has all */

  /* Waves */
  bool has_wave32;
  bool has_workgroup_processors; /* a workgroup may span two compute units */
  bool has_ieee_mode;            /* and the DX10 clamp bit; otherwise minima and maxima always quiet a NaN */
  bool has_packed_ids;           /* a kernel gets its work-item's three ids in one VGPR */
  bool has_architected_ids;      /* the workgroup's ids are in trap registers */
  bool has_argument_preload;
  bool frees_vgprs_early;      /* on a message, so that a new wave need not wait for the last stores */
  uint8_t most_prefetch_lines; /* of a kernel's code, fetched before it starts */
  bool has_wait_states;        /* software keeps dependent instructions apart */
  bool has_forwarding_hazards; /* between neighbouring vector instructions */
  bool counts_stores_apart;    /* from loads */
  bool has_split_counters;     /* one for each kind of access, with a wait instruction of its own */

  /* Memory */
  uint8_t flat_offset_bits, global_offset_bits, buffer_offset_bits; /* a global one has a sign too */
  bool has_flat_scratch; /* scratch_* reach private memory; otherwise a buffer in s[0:3] does */
  bool has_xnack, has_sramecc;
  bool has_fine_grained_atomics; /* even float updates work in such memory, if it is not remote or they are within an
                                    agent */
  bool flushes_atomic_sums;      /* of f32 outside LDS, whatever the mode */
  bool has_scope_bits;           /* sc0, sc1 and nt, in place of glc, dlc and slc */
  bool has_temporal_hints;       /* th and scope, in place of those */
  bool has_lds_cmpstore;         /* a compare-and-swap in LDS takes the new value first */
  bool needs_offset_register;    /* a buffer's scalar offset cannot be a constant */
  bool has_images;
  bool has_gds; /* the global data share, which LDS instructions reach with AMDGPU_GDS */
};

bool amdgpu_is_named(const struct amdgpu_chip *chip, struct span name);

/* 32 or 64. A lane of a wider wave has half as much of what a wave has. */
void amdgpu_set_wave_size(struct amdgpu_chip *chip, unsigned lanes);
