/* The words of the text format that stand for a number. The parser compares the other few by their spelling. */
#pragma once

#include "base/arena.h"
#include "base/span.h"

enum keyword_kind {
  KEYWORD_NONE,
  KEYWORD_OPCODE,
  KEYWORD_FLAG,
  KEYWORD_TAIL,
  KEYWORD_TYPE,
  KEYWORD_FOREIGN_TYPE,
  KEYWORD_FILLER, /* enum ir_constant_kind */
  KEYWORD_ORDERING,
  KEYWORD_LINKAGE,
  KEYWORD_VISIBILITY,
  KEYWORD_UNNAMED_ADDR,
  KEYWORD_CONVENTION,
  KEYWORD_ATTRIBUTE,       /* enum ir_attribute */
  KEYWORD_OTHER_ATTRIBUTE, /* enum other_attribute */
  KEYWORD_FUNCLET,
  KEYWORD_DI_KIND,
  KEYWORD_DI_NUMBER,
  KEYWORD_DI_FIELD,  /* spelt with its colon; the offset of a 32-bit number in struct ir_di */
  KEYWORD_DI_HANDLE, /* the same, of a handle */
};

enum other_attribute {
  ATTRIBUTE_IGNORED,
  ATTRIBUTE_ALIGN,
  ATTRIBUTE_ALIGNSTACK,
  ATTRIBUTE_DEREFERENCEABLE,
  ATTRIBUTE_MEMORY,
  ATTRIBUTE_NOFPCLASS,
};

struct keyword {
  const char *spelling;
  uint32_t value;
  uint8_t length;
  enum keyword_kind kind : 8;
};

enum { KEYWORD_SLOT_BITS = 11 };

struct keywords {
  struct keyword slots[1 << KEYWORD_SLOT_BITS];
};

const struct keywords *text_make_keywords(struct arena *arena);

static inline uint32_t keyword_hash_step(uint32_t hash, char letter) { return hash * 33 + (uint8_t)letter; }

/* An empty slot, of KEYWORD_NONE, if the word is none. */
static inline const struct keyword *find_keyword(const struct keywords *keywords, struct span word, uint32_t hash) {
  for (uint32_t i = hash * 0x9e3779b1U >> (32 - KEYWORD_SLOT_BITS);; i++) {
    const struct keyword *slot = &keywords->slots[i % COUNT_OF(keywords->slots)];
    if (!slot->length || (slot->length == word.length && memcmp(slot->spelling, word.data, word.length) == 0))
      return slot;
  }
}

const struct keyword *text_keyword(const struct keywords *keywords, struct span word);
