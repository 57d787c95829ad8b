/* What the object writer and the assembly printer must know of a target. */
#pragma once

#include "base/bits.h"

/* What a 4- or 8-byte data field holds, given symbol + addend. */
enum reference_kind {
  REFERENCE_NONE,          /* not a data field: part of an instruction */
  REFERENCE_ABSOLUTE,      /* the address */
  REFERENCE_RELATIVE,      /* minus the field's own address */
  REFERENCE_BASE_RELATIVE, /* minus the global pointer */
  REFERENCE_TLS_OFFSET,    /* the offset in the module's thread-local block */
  REFERENCE_DIFFERENCE,    /* minus another symbol of the same section; the writer computes it */
  REFERENCE_KINDS
};

/* Relocation types that apply in turn to one place, for formats that compose them. */
#define COMPOSED_RELOCATION(first, second, third) ((first) | (second) << 8 | (third) << 16)

struct data_relocation {
  uint32_t type;         /* 0 if the target has none */
  const char *directive; /* such as ".gpword"; NULL for a plain ".4byte" or ".8byte" */
};

/* The variables that go in .sdata and .sbss, within reach of a global pointer. */
struct small_data {
  uint32_t limit; /* in bytes; 0 if there are none */
  uint32_t section_flags;
  bool omits_local, omits_external, omits_constants;
};

struct object_format {
  uint16_t machine;
  uint8_t os_abi, abi_version;
  uint32_t flags;
  bool is_64_bit, is_big_endian;
  bool has_addends; /* RELA rather than REL */
  /* r_info is a 32-bit symbol and three type bytes. Without this, composed types become consecutive entries. */
  bool packs_composed_types;
  uint32_t code_padding;       /* the word that fills gaps between functions */
  uint32_t debug_section_type; /* 0 for SHT_PROGBITS */
  uint32_t tls_offset_bias;    /* what the linker takes off a REFERENCE_TLS_OFFSET */
  const char *assembly_header; /* starts assembly output; may be NULL */
  /* A table with an entry for each global symbol that certain relocations name, such as a GOT with short offsets: a bit
   * for each such type, the entries that fit, and the warning for an object that needs more. */
  uint64_t table_relocations;
  uint32_t table_capacity;
  const char *table_advice;
  /* A bit for each address space whose variables take no room in the object, and for each where a null pointer cast
   * from another space has all bits set. */
  uint32_t unallocated_spaces, all_ones_null_spaces;
  struct small_data small_data;
  bool emulates_tls; /* a thread-local variable's symbol is that of its record for __emutls_get_address */
  struct data_relocation data_relocations[REFERENCE_KINDS][2]; /* by kind, then 4 or 8 bytes */
};

static inline unsigned format_word_size(const struct object_format *format) { return format->is_64_bit ? 8 : 4; }
